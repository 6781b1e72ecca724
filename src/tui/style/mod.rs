//! Colours and symbols, fitted to what the terminal can show.

mod color;
mod glyphs;
mod theme;

pub use color::Display;
pub use glyphs::Glyphs;
pub use theme::Theme;
