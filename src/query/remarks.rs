//! What was noticed while a query was read.

use std::ops::Range;

use super::Query;
use super::expr::QueryField;
use crate::model::{Warning, WarningKind};

/// One slip tends to cause several.
const MAX_DOUBTS: usize = 3;

/// What was noticed while a query was read.
#[derive(Debug, Default)]
pub(super) struct Remarks {
    doubts: Vec<String>,
    /// What to say if nothing matches although records have the field.
    pub hints: Vec<(QueryField, String)>,
    /// The fields of terms that may as well be pasted text, such as `user:42`.
    pub guessed: Vec<QueryField>,
    /// From left to right, the times that depend on the day or the zone, each with a spelling that does not.
    pub pins: Vec<(Range<usize>, String)>,
}

impl Remarks {
    pub fn doubt(&mut self, message: String) {
        if self.doubts.len() < MAX_DOUBTS && !self.doubts.contains(&message) {
            self.doubts.push(message);
        }
    }
}

impl Query {
    /// For each part that may have been meant in another way: how it was read, and what to write.
    pub fn doubts(&self) -> Vec<Warning> {
        self.remarks.doubts.iter().map(|message| Warning::new(WarningKind::Ambiguous, message)).collect()
    }

    /// Its source, with each time written so that it means the same on any day and in any zone.
    pub fn pinned(&self) -> String {
        let mut text = self.source.clone();
        for (span, time) in self.remarks.pins.iter().rev() {
            text.replace_range(span.clone(), time);
        }
        text
    }
}
