//! From a key press to a command: the command table, keymaps, and sequences with counts.

mod command;
mod hints;
mod key;
mod keymap;
#[cfg(test)]
mod manual;
mod sequence;

pub use command::{Argument, Command, KeyContext, Section};
pub use hints::Hints;
pub(crate) use hints::hints;
pub use key::Key;
pub use keymap::{Keymap, Lookup};
pub use sequence::{Invocation, Sequence};
