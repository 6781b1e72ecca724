//! A topic's records, or a search's matches, a page at a time.

mod draw;
mod histogram;
mod index_status;
mod limits;
mod sorted;
mod state;
mod tasks;
mod view;
mod window;

pub use limits::{go_to, limit, toggle_offline};
pub use view::open;
#[cfg(test)]
pub use {state::RecordsView, tasks::HitEvent};
