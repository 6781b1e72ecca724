//! What an index would cost, from a trial build of a topic's newest records.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Indexer;
use crate::index::store::{IndexError, Policy, SegmentBuilder};
use crate::model::{Problem, RecordRef};
use crate::payload::{Decoder, Formats};
use crate::query::MatchResult;
use crate::query::indexed::FieldName;
use crate::records::{GapCause, OFFSETS_PER_THREAD, Scanner, Selection, Sink, WindowEnd};

const SAMPLE_OFFSETS: i64 = 12_000;
const SAMPLE_PARTITIONS: usize = 32;
const SAMPLE_BYTES: u64 = 24_000_000;
const SAMPLE_TIME: Duration = Duration::from_secs(3);

/// What an index of a topic would cost.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// In the whole topic, judging by how many of the sampled offsets held one.
    pub records: u64,
    pub sampled: u64,
    /// Of those sampled.
    pub undecodable: u64,
    pub raw_bytes: u64,
    /// With every field indexed.
    pub bytes: u64,
    pub time: Duration,
    /// How many sampled records had each, commonest first.
    pub key_formats: Vec<(&'static str, u64)>,
    pub value_formats: Vec<(&'static str, u64)>,
    /// Largest first. What their shares leave is the rows.
    pub fields: Vec<FieldShare>,
    /// From the oldest record sampled to the newest.
    sample_span: Duration,
}

#[derive(Clone, Debug)]
pub struct FieldShare {
    /// As a query spells it.
    pub name: String,
    pub bytes: u64,
    /// Of the whole index, from 0 to 1.
    pub share: f64,
}

impl Estimate {
    /// The size and the time with this policy. A greatest age is judged by the rate at which the sample was written.
    pub fn under(&self, policy: &Policy) -> (u64, Duration) {
        let rules = policy.rules();
        let is_left_out = |field: &&FieldShare| FieldName::parse(&field.name).is_ok_and(|name| rules.leaves_out(&name));
        let left_out: f64 = self.fields.iter().filter(is_left_out).map(|field| field.share).sum();
        let by_age = policy.max_age.map(|age| (age.div_duration_f64(self.sample_span) * self.sampled as f64) as u64);
        let by_age = by_age.filter(|_| !self.sample_span.is_zero());
        let records = policy.max_records.into_iter().chain(by_age).fold(self.records, u64::min);
        let part = records as f64 / self.records.max(1) as f64;
        ((self.bytes as f64 * part * (1.0 - left_out)) as u64, self.time.mul_f64(part))
    }
}

struct SampleBuild {
    builder: SegmentBuilder,
    formats: [BTreeMap<&'static str, u64>; 2],
    records: u64,
    undecodable: u64,
    raw_bytes: u64,
    times: Option<(i64, i64)>,
    first_heard: Option<Instant>,
}

struct SampleSink<'a> {
    build: &'a Mutex<SampleBuild>,
    decoder: &'a Decoder,
    log: usize,
    start: i64,
    unread: Range<i64>,
}

impl Sink for SampleSink<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    fn lose(&mut self, _: Range<i64>, _: &GapCause) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn offer(&mut self, record: &RecordRef, _: MatchResult) -> ControlFlow<()> {
        let mut build = self.build.lock();
        build.first_heard.get_or_insert_with(Instant::now);
        build.builder.add(self.unread.start, record, self.decoder);
        self.unread.start = record.offset + 1;
        let parts = [self.decoder.key(record), self.decoder.value(record)];
        build.undecodable += u64::from(parts.iter().any(|part| part.error.is_some()));
        build.formats.iter_mut().zip(parts).for_each(|(seen, part)| *seen.entry(part.format.name()).or_default() += 1);
        build.records += 1;
        build.raw_bytes += record.size() as u64;
        if let Some(now) = record.millis() {
            build.times = Some(build.times.map_or((now, now), |(oldest, newest)| (oldest.min(now), newest.max(now))));
        }
        if build.raw_bytes < SAMPLE_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

impl Indexer {
    pub fn estimate(&self, topic: &str, formats: &Formats) -> Result<Estimate, Problem> {
        let records = &self.context.records;
        let selection = Selection { topics: vec![topic.to_owned()], formats: formats.clone(), ..Selection::default() };
        let plan = Arc::new(records.runtime.block_on(records.plan(&selection))?);
        let extents = plan
            .logs
            .iter()
            .enumerate()
            .filter_map(|(log, planned)| Some((log, planned.extent.as_ref().ok()?.wanted.clone())));
        let mut extents: Vec<(usize, Range<i64>)> = extents.filter(|(_, offsets)| !offsets.is_empty()).collect();
        let offsets: u64 = extents.iter().map(|(_, offsets)| offsets.end.abs_diff(offsets.start)).sum();
        let threads = records.tuning.scan_threads.min((offsets / OFFSETS_PER_THREAD) as usize).max(1);
        extents.sort_by_key(|(_, offsets)| offsets.start - offsets.end);
        extents.truncate(SAMPLE_PARTITIONS);

        let builder = SegmentBuilder::new(&Policy::default());
        let decoder = records.decoders.for_reading(topic, formats);
        let formats = Default::default();
        let build =
            SampleBuild { builder, formats, records: 0, undecodable: 0, raw_bytes: 0, times: None, first_heard: None };
        let build = Mutex::new(build);
        let width = SAMPLE_OFFSETS / extents.len().max(1) as i64;
        let sink = |(log, offsets): (usize, Range<i64>)| {
            let start = offsets.start.max(offsets.end - width);
            SampleSink { build: &build, decoder: &decoder, log, start, unread: start..offsets.end }
        };
        let mut sinks: Vec<SampleSink> = extents.into_iter().map(sink).collect();
        let mut scanner = Scanner::new(records.clone(), selection, plan.clone(), Arc::default()).one_of(1, None);
        let endings = scanner.scan(&mut sinks, Some(Instant::now() + SAMPLE_TIME));
        let tasted: u64 = sinks.iter().map(|sink| sink.unread.start.abs_diff(sink.start)).sum();

        let build = build.into_inner();
        let failed = endings
            .into_iter()
            .filter_map(|ending| if let WindowEnd::Failed(cause) = ending { Some(cause) } else { None });
        match failed.chain(plan.logs.iter().filter_map(|log| log.extent.clone().err())).next() {
            Some(cause) if build.records == 0 => Err(Problem::new(
                cause.reason.error_code(),
                format!("no record of `{topic}` could be read"),
                cause.detail,
            )),
            _ => build.scaled(offsets as f64 / tasted.max(1) as f64, threads).map_err(|error| error.problem(topic)),
        }
    }
}

impl SampleBuild {
    fn scaled(self, factor: f64, threads: usize) -> Result<Estimate, IndexError> {
        let (footer, bytes) = self.builder.write(std::io::sink())?;
        let took = self.first_heard.map(|then| then.elapsed()).unwrap_or_default();
        let scale = |amount: u64| (amount as f64 * factor) as u64;
        let mut sizes: BTreeMap<String, u64> = BTreeMap::new();
        footer.fields.iter().for_each(|field| *sizes.entry(field.name.to_string()).or_default() += field.disk_bytes);
        let share =
            |(name, own): (String, u64)| FieldShare { name, bytes: scale(own), share: own as f64 / bytes as f64 };
        let mut fields: Vec<FieldShare> = sizes.into_iter().map(share).collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.bytes));
        let [key_formats, value_formats] = self.formats.map(|seen| {
            let mut seen: Vec<_> = seen.into_iter().collect();
            seen.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            seen
        });
        Ok(Estimate {
            records: scale(self.records),
            sampled: self.records,
            undecodable: self.undecodable,
            raw_bytes: scale(self.raw_bytes),
            bytes: scale(bytes),
            time: Duration::try_from_secs_f64(took.as_secs_f64() * factor / threads as f64).unwrap_or(Duration::ZERO),
            key_formats,
            value_formats,
            fields,
            sample_span: Duration::from_millis(self.times.map_or(0, |(oldest, newest)| newest.abs_diff(oldest))),
        })
    }
}
