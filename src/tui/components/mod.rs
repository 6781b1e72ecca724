//! What more than one view draws or does. Unlike widgets, these know of Kafka and of the state.

pub mod connector_text;
pub mod figures;
pub mod finding_text;
pub mod group_table;
pub mod lists;
pub mod read_gaps;
mod record_table;
mod scan;
mod text_pane;
pub mod time_chart;

pub use record_table::{RecordTable, TableLine, shift_values, spans, time_pattern, visible};
#[cfg(test)]
pub use scan::ScanUpdate;
pub use scan::{RunningScan, Scan, ScanContext, line_for, off_thread, scope_note, topic_scope};
pub use text_pane::{TextLines, TextPane};
