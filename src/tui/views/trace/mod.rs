//! Following an id or a key: a trace's timeline, a key's versions, and the latest value of each key.

mod entry;
mod ids;
mod key_history;
mod latest;
mod others;
mod timeline;
mod topics;

pub use key_history::open_key_history;
pub use latest::open_latest;
#[cfg(test)]
pub use timeline::Traced;
pub use timeline::{open_trace, open_typed, value_at_hand};
