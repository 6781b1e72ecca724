//! The commands for the selected record, which work alike in a list, a tail and the inspector.

mod actions;
mod columns;
mod dispatch;
mod original;

pub use dispatch::run;
