//! How a read is spared offsets of which something else already knows the answer.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::job::ReadMeter;
use super::plan::ReadPlan;
use super::window::Sink;
use crate::model::Problem;
use crate::query::FieldReport;
use crate::query::indexed::KeyTerms;
use crate::records::aggregate::FieldSink;
use crate::records::{ReadSummary, Selection};

/// What a read does with its matches.
#[derive(Clone)]
pub enum MatchUse {
    Records,
    Count,
    /// What the scan plan skips as counted, it has added to this.
    Fields(Arc<dyn FieldSink>),
    /// It needs only the last record of each key in each partition, and only of these keys if there are any.
    Latest(Option<Arc<KeyTerms>>),
}

/// Makes scan plans, as the index does. Every call may block.
pub trait ScanPlanner: Send + Sync {
    /// Loads what the selection will probably need, and works ahead for as long as the brokers are still being asked.
    fn prepare(&self, selection: &Selection, is_waiting: &(dyn Fn() -> bool + Sync));

    fn plan_offline(&self, selection: &Selection) -> Result<ReadPlan, Problem>;

    fn scan_plan(
        &self,
        selection: &Selection,
        plan: &Arc<ReadPlan>,
        meter: &Arc<ReadMeter>,
        need: MatchUse,
    ) -> Arc<dyn ScanPlan>;
}

/// Says which offsets a read may skip. For one read.
pub trait ScanPlan: Send + Sync {
    /// One for each thread.
    fn scan_cursor(self: Arc<Self>) -> Box<dyn ScanCursor>;

    /// With no broker to ask: the offset of a log's first record with this time or a later one.
    fn offset_since(&self, _log: usize, _millis: i64) -> Option<i64> {
        None
    }

    /// About how many of these offsets it would leave to a scan.
    fn unindexed(&self, _log: usize, offsets: Range<i64>) -> u64 {
        offsets.end.abs_diff(offsets.start)
    }

    /// Adds what it covered, and what it knows of the query's fields.
    fn conclude(&self, _summary: &mut ReadSummary, _fields: &mut FieldReport) {}
}

/// One thread's way through a scan plan.
pub trait ScanCursor: Send {
    /// Tells the sink what is known from `left.start` on, and moves that up to the first offset that must be read.
    fn advance(&mut self, log: usize, left: &mut Range<i64>, sink: &mut dyn Sink) -> ScanStep;
}

/// What a scan does next in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanStep {
    /// Read and test the records below this offset, then ask again.
    Scan {
        until: i64,
    },
    /// The record at `left.start` is known to match, if Kafka still has it.
    Fetch,
    /// Nothing is left.
    Finished,
    Declined,
}

/// Leads a read to some offsets of each log, and past all others.
pub struct FixedOffsets(pub BTreeMap<usize, BTreeSet<i64>>);

impl FixedOffsets {
    /// Each position is a partition and an offset, in a plan of one topic.
    pub fn new(plan: &ReadPlan, positions: &[(i32, i64)]) -> Self {
        let offsets = |partition| {
            positions.iter().filter(|position| position.0 == partition).map(|position| position.1).collect()
        };
        Self(plan.logs.iter().map(|log| offsets(log.id.partition)).enumerate().collect())
    }
}

impl ScanPlan for FixedOffsets {
    fn scan_cursor(self: Arc<Self>) -> Box<dyn ScanCursor> {
        Box::new(self)
    }
}

impl ScanCursor for Arc<FixedOffsets> {
    fn advance(&mut self, log: usize, left: &mut Range<i64>, sink: &mut dyn Sink) -> ScanStep {
        left.start =
            self.0.get(&log).and_then(|offsets| offsets.range(left.clone()).next()).map_or(left.end, |offset| *offset);
        sink.skip(left.start, 0, None);
        if left.is_empty() { ScanStep::Finished } else { ScanStep::Fetch }
    }
}
