//! Kafka Connect's connectors: the list, one connector, and the stack trace of what has failed.

mod detail;
mod list;
mod rows;
mod trace;

pub use detail::{ids, open};
pub use list::open_list;
