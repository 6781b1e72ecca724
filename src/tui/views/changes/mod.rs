//! Changes to the cluster. Each is a form, and all go the same way from there: plan, consent, progress, outcome.

mod draw;
mod forms;
mod journal;
mod meaning;
mod menu;
mod start;
mod step_table;
mod tasks;
mod unlock;
mod view;

pub use start::start;
#[cfg(test)]
pub use tasks::Planned;
pub use unlock::{lock, unlock};
