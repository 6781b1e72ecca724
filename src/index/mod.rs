//! The local index: its files, the syncs that fill it, and the planner that uses it to speed a search.

pub mod planner;
pub mod store;
pub mod sync;
