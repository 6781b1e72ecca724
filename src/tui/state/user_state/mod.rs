//! What is kept for the user between runs, or handed to another: columns and places.

mod columns;
mod hand_over;
mod place;
mod resume;

pub use columns::{MAX_COLUMNS, SavedColumns};
pub use hand_over::{command_line, hand_over};
pub use place::{check_place, position_of};
