//! The terminal UI.
//!
//! A key becomes a command (`keys`). The `state` offers it to the view on top (`views`), which changes itself and may
//! start a `task`. The `session` runs the tasks, feeds their answers back, and draws a `frame` when something changed.

mod components;
mod content;
mod editor;
mod files;
mod frame;
mod keys;
mod launch;
mod open_cluster;
mod prelude;
mod session;
mod settings;
mod state;
mod style;
mod task;
mod terminal;
#[cfg(test)]
mod tests;
mod views;
mod widgets;
mod writer;

pub use launch::{Launch, run};
pub use state::Exit;
