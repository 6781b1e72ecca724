//! Home: topics, groups, findings, lanes and a tail.

mod draw;
mod findings;
mod lanes;
mod state;
mod topics;
mod view;

pub use state::{HomeView, Pane};
pub use view::{show, show_groups};
