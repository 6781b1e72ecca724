//! What is kept for the user between runs, or handed to another: columns, places and the jump list.

mod columns;
mod hand_over;
mod jump_list;
mod jumps;
mod place;
mod resume;

pub use columns::{MAX_COLUMNS, SavedColumns};
pub use hand_over::{command_line, hand_over};
pub use jump_list::JumpList;
pub use place::{check_place, position_of};
