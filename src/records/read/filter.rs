//! Whether one record belongs to a selection.

use std::sync::Arc;

use crate::model::{Record, RecordRef};
use crate::payload::Decoder;
use crate::projection::Topic;
use crate::query::{FieldReport, MatchResult, Matcher};
use crate::records::{Records, Selection};

/// Masks records and tests them against a selection. One per thread.
pub struct RecordFilter {
    matcher: Option<Matcher>,
    since: Option<i64>,
    until: Option<i64>,
    /// In the order of the plan's topics.
    decoders: Vec<Arc<Decoder>>,
}

impl RecordFilter {
    pub fn new(records: &Records, selection: &Selection, topics: &[Arc<Topic>]) -> Self {
        Self {
            matcher: selection.query.clone().map(Matcher::new),
            since: selection.since,
            until: selection.until,
            decoders: records.decoders.for_reading_each(topics, &selection.formats),
        }
    }

    /// Gives the masked record too, if rules apply. Nothing else may then see the one that was passed in.
    #[inline]
    pub fn test(&mut self, topic: usize, record: &RecordRef) -> (Option<Box<Record>>, MatchResult) {
        match self.decoders[topic].conceal(record) {
            Some(masked) => {
                let verdict = self.evaluate(topic, &RecordRef { producer: record.producer, ..masked.view() });
                (Some(masked.into()), verdict)
            }
            None => (None, self.evaluate(topic, record)),
        }
    }

    fn evaluate(&mut self, topic: usize, record: &RecordRef) -> MatchResult {
        let early = self.since.is_some_and(|since| record.millis().is_none_or(|millis| millis < since));
        let late = self.until.is_some_and(|until| record.millis().is_none_or(|millis| millis >= until));
        match &mut self.matcher {
            _ if early || late => MatchResult::NoMatch,
            Some(matcher) => matcher.test(record, &self.decoders[topic]),
            None => MatchResult::Match,
        }
    }

    pub fn fields(&self) -> Option<&FieldReport> {
        self.matcher.as_ref().map(Matcher::fields)
    }
}

impl Selection {
    /// Whether a record of a chosen partition can fail to belong.
    pub(in crate::records) fn filters(&self) -> bool {
        self.query.is_some() || self.since.is_some() || self.until.is_some()
    }
}
