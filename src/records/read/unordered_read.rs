//! A count or an export: every partition read once, forwards, with no merge.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cursor::{self, Bookmark, Cursor, CursorOffsets};
use super::job::ReadMeter;
use super::plan::{GapCause, PlannedLog};
use super::scan::{Scanner, total_width};
use super::window::{Direction, Sink, UndecodableRanges, UnreadOffsets, WindowEnd};
use super::worker::TestedRecord;
use crate::model::{GapReason, Record, RecordRef};
use crate::payload::Decoder;
use crate::payload::export::ExportWriter;
use crate::query::MatchResult;
use crate::records::{Deliver, Order, ReadSummary};

/// What a partition gathers, at most, before it is handed on.
const BATCH_BYTES: usize = 128_000;

/// What becomes of the matches.
#[derive(Clone, Copy, Default)]
pub enum MatchOutput<'a> {
    #[default]
    Count,
    Deliver(Deliver<'a>),
    /// It is given the place of the records' topic in the plan, and may find that some do not decode.
    Aggregate(&'a (dyn Fn(usize, &mut [TestedRecord]) + Sync)),
    /// With a decoder for each of the plan's topics.
    Write(&'a ExportWriter, &'a [Arc<Decoder>], Deliver<'a, Vec<u8>>),
}

impl MatchOutput<'_> {
    /// The part of the work that needs no order. Gives the lines that it wrote.
    fn prepare(self, topic: usize, records: &mut [TestedRecord]) -> Vec<u8> {
        let mut lines = Vec::new();
        match self {
            Self::Aggregate(add) => add(topic, records),
            Self::Write(writer, decoders, _) => {
                let mut matches = records.iter().filter(|record| record.verdict == MatchResult::Match);
                matches.next().iter().for_each(|first| writer.write(&mut lines, &first.view(), &decoders[topic]));
                let others: Vec<_> = matches.collect();
                lines.reserve((lines.len() * others.len() * 5 / 4).min(32 * BATCH_BYTES));
                others.iter().for_each(|record| writer.write(&mut lines, &record.view(), &decoders[topic]));
            }
            Self::Count | Self::Deliver(_) => {}
        }
        lines
    }
}

#[derive(Default)]
struct PartitionSink<'a> {
    log: usize,
    unread: Range<i64>,
    meter: Arc<ReadMeter>,
    output: MatchOutput<'a>,
    batch: Vec<Arc<Record>>,
    batch_bytes: usize,
    matched: u64,
    /// How many of those the meter has been told of.
    reported: u64,
    undecodable: UndecodableRanges,
    lost: UnreadOffsets,
}

impl Sink for PartitionSink<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    #[inline]
    fn offer(&mut self, record: &RecordRef, verdict: MatchResult) -> ControlFlow<()> {
        self.unread.start = record.offset + 1;
        self.undecodable.note(record.offset, verdict);
        self.matched += u64::from(verdict == MatchResult::Match);
        if let (MatchOutput::Deliver(_), MatchResult::Match) = (self.output, verdict) {
            let record = record.to_record();
            self.batch_bytes += record.footprint();
            self.batch.push(Arc::new(record));
            if self.batch_bytes >= BATCH_BYTES {
                self.flush(Vec::new());
            }
        }
        ControlFlow::Continue(())
    }

    fn skip(&mut self, to: i64, matches: u64, _: Option<i64>) {
        self.unread.start = to;
        self.undecodable.note(to, MatchResult::NoMatch);
        self.matched += matches;
    }

    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.unread.start = offsets.end;
        self.lost.add(offsets, cause);
        ControlFlow::Continue(())
    }

    fn flush(&mut self, lines: Vec<u8>) {
        self.meter.matched.fetch_add(self.matched - self.reported, Relaxed);
        (self.batch_bytes, self.reported) = (0, self.matched);
        // If nobody listens, the job has been dropped, which cancels the scan.
        match self.output {
            MatchOutput::Deliver(deliver) if !self.batch.is_empty() => _ = deliver(std::mem::take(&mut self.batch)),
            MatchOutput::Write(.., deliver) if !lines.is_empty() => _ = deliver(lines),
            _ => {}
        }
    }
}

/// If it has to stop, the summary's `next` resumes it.
pub fn run(scanner: &mut Scanner, output: MatchOutput) -> ReadSummary {
    let plan = scanner.plan();
    let meter = scanner.meter();
    let resume = scanner.selection().resume.clone();
    let earlier = |log: &PlannedLog| resume.as_ref().map(|cursor| cursor.bookmark(&log.id)).unwrap_or_default();
    let mut bookmarks: Vec<Bookmark> = plan.logs.iter().map(earlier).collect();
    let mut summary = ReadSummary::default();
    let mut sinks = Vec::new();
    for (index, log) in plan.logs.iter().enumerate() {
        let extent = match &log.extent {
            Ok(extent) => extent,
            Err(cause) => {
                summary.gaps.push(log.id.gap(None, cause));
                continue;
            }
        };
        let mut sink = PartitionSink {
            log: index,
            unread: extent.wanted.clone(),
            meter: meter.clone(),
            output,
            ..PartitionSink::default()
        };
        if let Some(CursorOffsets { boundary, floor }) = bookmarks[index].place {
            sink.lost.add(boundary.max(floor)..extent.start, &GapCause::expired());
            sink.unread.start = boundary.clamp(sink.unread.start, sink.unread.end);
        }
        sinks.push(sink);
    }
    meter.total.fetch_add(total_width(sinks.iter().map(|sink| sink.unread.clone())), Relaxed);

    // A pass goes round again only if retention overtook it.
    while !sinks.is_empty() {
        let prepare = |topic, records: &mut [TestedRecord]| output.prepare(topic, records);
        let mut endings = scanner.scan_preparing(&mut sinks, None, Some(&prepare)).into_iter();
        sinks.retain_mut(|sink| {
            let log = &plan.logs[sink.log];
            sink.flush(Vec::new());
            match endings.next() {
                Some(WindowEnd::Expired { start }) => {
                    let _ = sink.lose(sink.unread.start..start.min(sink.unread.end), &GapCause::expired());
                    return true;
                }
                Some(WindowEnd::Failed(cause)) => summary.gaps.push(log.id.gap(Some(sink.unread.clone()), &cause)),
                _ => sink.unread.start = sink.unread.end,
            }
            let place = CursorOffsets { boundary: sink.unread.start, floor: sink.unread.start };
            bookmarks[sink.log] = Bookmark { place: Some(place), late: None, mark: log.mark() };
            summary.records += sink.matched;
            summary.undecodable += sink.undecodable.records;
            summary.gaps.extend(sink.lost.gaps(&log.id, 0..i64::MAX));
            let undecodable = sink.undecodable.runs.drain(..);
            summary.gaps.extend(undecodable.map(|run| log.id.gap(Some(run), &GapCause::undecodable())));
            false
        });
    }
    let has_stopped = summary.gaps.iter().any(|gap| gap.reason.is_resumable() || gap.reason == GapReason::Failed);
    if has_stopped && scanner.selection().is_resumable {
        let query = cursor::query_hash(scanner.selection());
        summary.next = Some(Cursor::new(&plan, query, Order::Oldest, Direction::Forward, &bookmarks));
    }
    summary
}
