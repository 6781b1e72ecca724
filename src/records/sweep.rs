//! A count or an export: every partition read once, forwards, with no merge.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::job::Meter;
use super::plan::Obstacle;
use super::scan::{MOST_FETCHING, Scanner};
use super::window::{Ending, Sink, Undecodable};
use super::{Deliver, Summary, Tally, Values};
use crate::codec::Decoder;
use crate::export::Writer;
use crate::model::{Record, RecordRef};
use crate::query::Verdict;

/// What a partition gathers before it is handed on. With many partitions it is their share of the second figure.
const BATCH_BYTES: usize = 128_000;
const ALL_BATCHES_BYTES: usize = 8_000_000;

/// What becomes of the matches.
#[derive(Clone, Copy)]
pub enum Outlet<'a> {
    Count,
    Deliver(Deliver<'a>),
    /// With a decoder for each of the plan's topics.
    Tally(&'a Tally, &'a [Arc<Decoder>]),
    Write(&'a Writer, &'a [Arc<Decoder>], Deliver<'a, Vec<u8>>),
}

struct Pass<'a> {
    log: usize,
    topic: usize,
    unread: Range<i64>,
    meter: &'a Meter,
    outlet: Outlet<'a>,
    values: Values,
    batch: Vec<Arc<Record>>,
    batch_bytes: usize,
    lines: Vec<u8>,
    most_bytes: usize,
    matched: u64,
    undecodable: Undecodable,
}

impl Pass<'_> {
    fn flush(&mut self) {
        self.batch_bytes = 0;
        // If nobody listens, the job has been dropped, which cancels the scan.
        match self.outlet {
            Outlet::Deliver(deliver) if !self.batch.is_empty() => _ = deliver(std::mem::take(&mut self.batch)),
            Outlet::Write(.., deliver) if !self.lines.is_empty() => _ = deliver(std::mem::take(&mut self.lines)),
            _ => {}
        }
    }
}

impl Sink for Pass<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    fn offer(&mut self, record: &RecordRef, mut verdict: Verdict) -> ControlFlow<()> {
        if let (Outlet::Tally(tally, decoders), Verdict::Match) = (self.outlet, verdict)
            && !tally.take(record, &decoders[self.topic], &mut self.values)
        {
            verdict = Verdict::Undecodable;
        }
        self.unread.start = record.offset + 1;
        self.undecodable.note(record.offset, verdict);
        if verdict == Verdict::Match {
            self.matched += 1;
            self.meter.matched.fetch_add(1, Relaxed);
            match self.outlet {
                Outlet::Deliver(_) => {
                    let record = record.to_record();
                    self.batch_bytes += record.footprint();
                    self.batch.push(Arc::new(record));
                }
                Outlet::Write(writer, decoders, _) => {
                    if self.lines.is_empty() {
                        // With room for the line that fills it.
                        self.lines.reserve(self.most_bytes + self.most_bytes / 8);
                    }
                    writer.write(&mut self.lines, record, &decoders[self.topic]);
                    self.batch_bytes = self.lines.len();
                }
                Outlet::Count | Outlet::Tally(..) => {}
            }
        }
        if self.batch_bytes >= self.most_bytes || self.unread.is_empty() {
            self.flush();
        }
        ControlFlow::Continue(())
    }

    fn skip(&mut self, to: i64, matches: u64, _: Option<i64>) {
        self.unread.start = to;
        self.undecodable.note(to, Verdict::NoMatch);
        self.matched += matches;
        self.meter.matched.fetch_add(matches, Relaxed);
    }
}

pub fn sweep(scanner: &mut Scanner, outlet: Outlet) -> Summary {
    let (plan, meter) = (scanner.plan(), scanner.meter());
    let mut summary = Summary::default();
    let mut passes = Vec::new();
    let most_bytes = (ALL_BATCHES_BYTES / plan.logs.len().clamp(1, MOST_FETCHING)).min(BATCH_BYTES);
    for (index, log) in plan.logs.iter().enumerate() {
        match &log.extent {
            Ok(extent) => {
                meter.total.fetch_add(extent.wanted.end.abs_diff(extent.wanted.start), Relaxed);
                passes.push(Pass {
                    log: index,
                    unread: extent.wanted.clone(),
                    meter: &meter,
                    topic: log.topic,
                    outlet,
                    values: Values::default(),
                    batch: Vec::new(),
                    batch_bytes: 0,
                    lines: Vec::new(),
                    most_bytes,
                    matched: 0,
                    undecodable: Undecodable::default(),
                });
            }
            Err(obstacle) => summary.gaps.push(log.id.gap(None, obstacle)),
        }
    }

    // A pass goes round again only if retention overtook it.
    while !passes.is_empty() {
        let mut endings = scanner.scan(&mut passes, None).into_iter();
        passes.retain_mut(|pass| {
            let log = &plan.logs[pass.log].id;
            pass.flush();
            match endings.next() {
                Some(Ending::Expired { start }) => {
                    let start = start.min(pass.unread.end);
                    summary.gaps.push(log.gap(Some(pass.unread.start..start), &Obstacle::expired()));
                    pass.unread.start = start;
                    return true;
                }
                Some(Ending::Failed(obstacle)) => summary.gaps.push(log.gap(Some(pass.unread.clone()), &obstacle)),
                _ => {}
            }
            summary.records += pass.matched;
            summary.undecodable += pass.undecodable.records;
            summary
                .gaps
                .extend(pass.undecodable.runs.drain(..).map(|run| log.gap(Some(run), &Obstacle::undecodable())));
            false
        });
    }
    summary
}
