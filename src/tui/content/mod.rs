//! How a record reads: as one row of a list, or as a document to inspect. Neither depends on the theme.

mod advice;
mod builder;
mod column;
mod decode;
mod document;
mod event;
mod layout;
mod numbers;
mod row;
mod sort;
mod styled;

pub use advice::{advice_text, problem_text};
pub use builder::key_term;
pub use column::ColumnField;
pub use decode::{Decoders, bytes_of, decode};
pub use document::{Document, Fold, GUTTER, SelectedValue, WrappedRow, field_path};
pub use event::event_in_words;
pub use layout::{Body, LayoutSpec, RecordLayout, Tab, letter};
pub use numbers::{counted, exact_span, grouped};
pub use row::{FieldColumns, RecordRow, fits, one_line};
pub use sort::{RecordSort, SortColumn, SortKey};
pub use styled::{Role, StyledText};
