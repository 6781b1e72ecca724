//! Text on its way in from a user's file, and on its way out to a terminal.

mod command_line;
mod escape;
mod file;
mod list;
mod near;
mod units;
mod width;

pub use command_line::CommandLine;
pub use escape::{escape, escape_bytes, hex, is_invisible};
pub use file::{line_and_column, read_user_file, read_with_comments};
pub use list::topic_list;
pub use near::near_misses;
pub use units::{count, percent, size, span};
pub use width::{truncate, width};
