//! The brokers, and one broker in detail.

mod detail;
mod list;

pub use detail::{ids, open};
pub use list::BrokersView;
