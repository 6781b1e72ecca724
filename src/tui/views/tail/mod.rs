//! A tail: new records as they come, on Home or on a screen of its own.

mod draw;
mod state;
mod task;
mod view;

pub use state::TailView;
pub use view::{common_hints, follow_selection};
