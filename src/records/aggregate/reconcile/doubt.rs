//! What could hide a counterpart: a gap in the read of TO, or records that Kafka has removed from it.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::Reconciled;
use super::row::Doubt;
use crate::model::{Gap, GapReason, RecordRef};
use crate::payload::Side;
use crate::query::{Facet, MatchResult};
use crate::records::aggregate::question::{PlannedRead, Reads};
use crate::records::{GapCause, PlannedLog, ReadSummary, Sink, WindowEnd};

/// Each time is the latest that a removed record of TO may have had.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubts {
    /// The times of what was not seen are not known, so it could hide any counterpart.
    pub about_all: Option<Doubt>,
    pub expired_until: Option<i64>,
    /// A later record with the same key may have taken its place.
    pub replaced_until: Option<i64>,
    /// Nothing with its id may be left.
    pub compacted_until: Option<i64>,
}

impl Doubts {
    pub fn about_all(doubt: Doubt) -> Self {
        Self { about_all: Some(doubt), ..Self::default() }
    }

    pub fn about_gaps(gaps: &[Gap]) -> Self {
        let is_undecodable = gaps.iter().all(|gap| gap.reason == GapReason::Undecodable);
        Self::about_all(if is_undecodable { Doubt::Undecodable } else { Doubt::Gap })
    }

    /// After a read of TO that had no gaps.
    pub fn about_cleanup(
        reads: &Reads<Reconciled>,
        to: &PlannedRead,
        field: &Facet,
        summary: &ReadSummary,
        now: i64,
    ) -> Self {
        let mut doubts = Self { expired_until: expired_until(reads, to), ..Self::default() };
        // Where every offset has a record, nothing was compacted.
        if summary.scanned >= to.width() {
            return doubts;
        }
        let names: Vec<Arc<str>> = to.plan.topics.iter().map(|topic| topic.name.clone()).collect();
        let configs = reads.records.runtime.block_on(reads.records.client.topic_configs(&names)).unwrap_or_default();
        let config = |log: &PlannedLog, name: &str| configs.get(log.topic)?.as_ref().ok()?.get(name);
        let may_compact =
            |log: &PlannedLog| config(log, "cleanup.policy").is_none_or(|policy| policy.contains("compact"));
        let logs = to.plan.logs.iter().enumerate().filter(|(_, log)| may_compact(log));
        let mut finders: Vec<HoleFinder> = logs
            .filter_map(|(place, log)| Some(HoleFinder::new(place, log.extent.as_ref().ok()?.wanted.clone())))
            .collect();
        if reads.scanner(to).scan(&mut finders, None).iter().any(|ending| *ending != WindowEnd::Finished) {
            return Self::about_all(Doubt::Gap);
        }

        let keeps_every_id = *field == Side::Key.into() && to.selection.query.is_none();
        for finder in finders {
            let log = &to.plan.logs[finder.log];
            let ago = |name| now.saturating_sub(config(log, name).and_then(|millis| millis.parse().ok()).unwrap_or(0));
            let replaced = finder.holes_until().map(|until| until.min(ago("min.compaction.lag.ms")));
            // A key leaves the topic only with its tombstone, which stays for a while.
            let gone_before = if keeps_every_id { ago("delete.retention.ms") } else { i64::MAX };
            doubts.replaced_until = doubts.replaced_until.max(replaced);
            doubts.compacted_until = doubts.compacted_until.max(replaced.map(|until| until.min(gone_before)));
        }
        doubts
    }
}

/// What is left of a partition tells how new the removed records can have been. If nothing is left, they may be of any time.
fn expired_until(reads: &Reads<Reconciled>, to: &PlannedRead) -> Option<i64> {
    let trimmed = |(place, log): (usize, &PlannedLog)| {
        let extent = log.extent.as_ref().ok()?;
        // A query that starts after the log's start has no interest in what came before it.
        (extent.start > 0 && extent.wanted.start <= extent.start).then_some((place, extent.start..extent.end))
    };
    let ranges = to.plan.logs.iter().enumerate().filter_map(trimmed).collect();
    let firsts = reads.scanner(to).firsts(ranges, |record| record.millis());
    firsts.into_iter().map(|first| first.ok().flatten().flatten().unwrap_or(i64::MAX)).max()
}

/// Finds the last offset that has no record. Transactions leave such offsets too, and cannot be told from compaction.
struct HoleFinder {
    log: usize,
    unread: Range<i64>,
    newest: Option<i64>,
    newest_at_hole: Option<i64>,
}

impl HoleFinder {
    fn new(log: usize, unread: Range<i64>) -> Self {
        Self { log, unread, newest: None, newest_at_hole: None }
    }

    fn holes_until(&self) -> Option<i64> {
        if self.unread.is_empty() { self.newest_at_hole } else { self.newest.or(Some(i64::MAX)) }
    }
}

impl Sink for HoleFinder {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    fn offer(&mut self, record: &RecordRef, _: MatchResult) -> ControlFlow<()> {
        self.newest = self.newest.max(record.millis());
        if record.offset > self.unread.start {
            self.newest_at_hole = self.newest.or(Some(i64::MAX));
        }
        self.unread.start = record.offset + 1;
        ControlFlow::Continue(())
    }

    fn lose(&mut self, _: Range<i64>, _: &GapCause) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}
