//! From a key press to a command: the command table, keymaps, and sequences with counts.

mod command;
mod key;
mod keymap;
#[cfg(test)]
mod manual;
mod sequence;

pub use command::{Argument, Command, Context, Section};
pub use key::Key;
pub use keymap::{Keymap, Lookup};
pub use sequence::{Invocation, Sequence};
