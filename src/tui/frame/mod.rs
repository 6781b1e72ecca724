//! Draws one frame: the header, the view on top, and the footer or the prompt.

mod footer;
mod header;
mod layout;
mod prompt;

pub use layout::draw_frame;
