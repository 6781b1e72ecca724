//! The pieces that panes are drawn from. They know nothing of Kafka.

mod canvas;
mod meters;
mod table;

pub use canvas::{Canvas, Panel, Text, row_of, span, width_of, wrap};
pub use meters::{progress_bar, sparkline};
pub use table::{Column, Table, TableRow};
