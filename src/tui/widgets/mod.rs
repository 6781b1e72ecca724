//! The pieces that views are built from. They know nothing of Kafka.

mod canvas;
mod cursor;
mod filter;
mod form;
mod list;
mod meters;
mod scroll;
mod table;
mod text_input;
mod transcript;

pub use canvas::{Canvas, Panel, Placeholder, Text, row_of, span, width_of, wrap};
pub use cursor::{Cursor, Motion};
pub use filter::Filter;
pub use form::{Field, Form, FormChange};
pub use list::{AnyList, Arranged, List, ListItem, Sort};
pub use meters::{progress_bar, sparkline};
pub use scroll::Scroll;
pub use table::{Column, Table, TableCell, TableRow};
pub use text_input::{TextInput, edit_request, scroll_to_cursor};
pub use transcript::{Transcribed, Transcript};
