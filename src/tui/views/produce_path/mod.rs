//! The produce path: where a produce request spends its time, stage by stage.

mod detail;
mod overview;
mod view;

pub use view::open;
