//! Asks the segments about a query while the brokers are still being asked for the offsets.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::index::store::{IndexSnapshot, Segment, SegmentMatches, evaluate};
use crate::query::Query;
use crate::query::indexed::Condition;
use crate::records::Selection;

/// Segments' ids, with their answers.
pub type Answers = Vec<(u64, SegmentMatches)>;

/// What was worked out for the read that began last. Whatever is missing here, the read works out itself.
#[derive(Default)]
pub struct EarlyAnswers(Mutex<Vec<AskedIndex>>);

struct AskedIndex {
    query: Arc<Query>,
    times: (Option<i64>, Option<i64>),
    /// Weak, so that a read which never begins keeps no deleted file open.
    snapshot: Weak<IndexSnapshot>,
    answers: Answers,
}

impl EarlyAnswers {
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// From the newest segment back, as most reads go.
    pub fn work_out(
        &self,
        selection: &Selection,
        snapshot: &Arc<IndexSnapshot>,
        is_waiting: &(dyn Fn() -> bool + Sync),
    ) {
        let Some(query) = selection.query.clone() else { return };
        let condition = Condition::new(Some(&query), selection.since, selection.until);
        let is_recent = |segment: &&Segment| segment.spans.iter().any(|span| span.newest_millis >= selection.since);
        let answer = |segment: &Segment| Some((segment.id, evaluate(segment, &condition, is_waiting).ok()?));
        let segments = snapshot.segments().iter().rev().filter(is_recent);
        let answers = segments.take_while(|_| is_waiting()).filter_map(answer).collect();
        let times = (selection.since, selection.until);
        self.0.lock().push(AskedIndex { query, times, snapshot: Arc::downgrade(snapshot), answers });
    }

    pub fn take(&self, selection: &Selection, snapshot: &Arc<IndexSnapshot>) -> Answers {
        let is_same = |asked: &mut AskedIndex| {
            selection.query.as_ref().is_some_and(|query| Arc::ptr_eq(query, &asked.query))
                && asked.times == (selection.since, selection.until)
                && asked.snapshot.as_ptr() == Arc::as_ptr(snapshot)
        };
        self.0.lock().extract_if(.., is_same).next().map(|asked| asked.answers).unwrap_or_default()
    }
}
