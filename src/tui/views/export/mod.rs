//! Writes a view to a file: as a report, as a table, or as the records that it lists.

mod capture;
mod document;
mod form;
mod status;

#[cfg(test)]
pub use capture::capture;

use crate::tui::prelude::*;

/// One export of records runs at a time. A report or a table of another view can be written meanwhile.
pub fn open(state: &mut State) {
    match state.export.as_ref().map(|export| &export.stage) {
        Some(ExportStage::Running(..)) if form::records_in_focus(state).is_none() => form::open(state),
        Some(_) => state.push(status::ExportStatusView),
        None => form::open(state),
    }
}
