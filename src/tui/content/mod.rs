//! How a record reads: as one row of a list, or as a document to inspect. Neither depends on the theme.

mod advice;
mod document;
mod excerpt;
mod inked;
mod layout;
mod outline;
mod row;

use std::sync::Arc;

pub use advice::{advice_text, problem_text};
pub use document::{Document, Fold, GUTTER, Piece, Pointed, field_path, key_term};
pub use excerpt::{bytes_of, decode};
pub use inked::{Ink, Inked};
pub use layout::{Body, Layout, Spec, Tab, letter};
pub use outline::Shape;
pub use row::{FieldColumns, Row, fits, one_line};

use crate::payload::Decoder;

/// Gives a topic's decoder.
pub type Decoders = dyn Fn(&str) -> Arc<Decoder>;

/// `1,204,551`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 gap`, `2 gaps`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { one } else { many })
}
