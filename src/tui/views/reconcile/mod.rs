//! The records of one topic that never arrived in another, and when that began.

mod draw;
mod line;
mod state;
mod view;

pub use view::open;
