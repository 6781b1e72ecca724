//! Paging, checked against a model log: seeded, with holes, ties, times that go backwards, expiry and errors.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fastrand::Rng;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::job::ReadMeter;
use super::merged_read::{MergedRead, ReadOrigin};
use super::plan::{Extent, GapCause, LogId, PlannedLog, ReadPlan};
use super::window::{Sink, Window, WindowEnd, WindowSource};
use crate::config::Tuning;
use crate::kafka::batch::BatchError;
use crate::model::{GapReason, Hit, Record, Timestamp, TimestampKind};
use crate::projection::{Topic, TopicId};
use crate::query::MatchResult;
use crate::records::{Cursor, Order, ReadDeadline, ReadRequest, ReadStart, ReadSummary, Selection};

const SEEDS: u64 = 400;

/// A partition and an offset.
type Spot = (i32, i64);

struct Model {
    logs: Vec<ModelLog>,
    rng: Rng,
    /// The share of windows, in percent, that time out part-way.
    flakiness: u8,
    scanned: u64,
    /// In every log. The offsets from there on count as many.
    late_from: Option<i64>,
    /// Offsets that are damaged in every log.
    damaged: Range<i64>,
}

struct ModelLog {
    start: i64,
    end: i64,
    records: Vec<(Record, MatchResult)>,
}

fn record(partition: i32, offset: i64, millis: i64, bytes: usize) -> Record {
    let timestamp = Some(Timestamp { millis, kind: TimestampKind::Create });
    Record { topic: "t".into(), partition, offset, timestamp, value: Some(vec![0; bytes]), ..Record::default() }
}

impl Model {
    fn new(logs: Vec<ModelLog>) -> Self {
        Self { logs, rng: Rng::with_seed(0), flakiness: 0, scanned: 0, late_from: None, damaged: 0..0 }
    }

    fn random(rng: &mut Rng, times_rise: bool) -> Self {
        let matching = [100, 50, 3][rng.usize(..3)];
        let widest_hole = [1, 3, 5_000][rng.usize(..3)];
        let longest_step = rng.i64(0..20);
        let mut log = |partition| {
            let start = rng.i64(0..50);
            let mut offset = start;
            let mut millis = 0;
            let records = (0..rng.usize(0..80)).map(|_| {
                offset += rng.i64(1..=widest_hole);
                millis += rng.i64(if times_rise { 0 } else { -longest_step }..=longest_step);
                let verdict = match rng.u8(0..100) {
                    roll if roll < matching => MatchResult::Match,
                    96.. => MatchResult::Undecodable,
                    _ => MatchResult::NoMatch,
                };
                (record(partition, offset - 1, millis, if rng.u8(..20) == 0 { 30_000 } else { 10 }), verdict)
            });
            let records = records.collect();
            ModelLog { start, end: offset + rng.i64(0..3), records }
        };
        let logs = (0..5).map(&mut log).collect::<Vec<_>>();
        Self { rng: rng.fork(), ..Self::new(logs.into_iter().take(rng.usize(1..=5)).collect()) }
    }

    fn plan(&self) -> ReadPlan {
        let topic = Topic { name: "t".into(), id: TopicId([7; 16]), internal: false, partitions: Vec::new() };
        let logs = self.logs.iter().zip(0..).map(|(log, partition)| PlannedLog {
            id: LogId { topic: topic.name.clone(), topic_id: topic.id, partition },
            topic: 0,
            leader: Some(1),
            leader_epoch: None,
            extent: Ok(Extent { late_from: self.late_from, ..Extent::whole(log.start..log.end) }),
        });
        ReadPlan { logs: logs.collect(), topics: vec![Arc::new(topic.clone())], ..ReadPlan::default() }
    }

    /// In the order that is promised where times rise with offsets.
    fn with(&self, wanted: MatchResult, order: Order) -> Vec<Spot> {
        let records =
            self.logs.iter().flat_map(|log| log.records.iter().filter(|(record, _)| record.offset >= log.start));
        let mut found: Vec<_> = records.filter(|(_, verdict)| *verdict == wanted).map(|(record, _)| record).collect();
        found.sort_by_key(|record| (record.millis(), record.partition, record.offset));
        if order == Order::Newest {
            found.reverse();
        }
        found.iter().map(|record| (record.partition, record.offset)).collect()
    }
}

impl WindowSource for Model {
    fn fill(&mut self, windows: &mut [Window], _: Option<Instant>) -> Vec<WindowEnd> {
        let fill = |window: &mut Window| {
            let (log, range) = window.wants();
            let log = &self.logs[log];
            if range.start < log.start {
                return WindowEnd::Expired { start: log.start };
            }
            let fails_at = (self.rng.u8(0..100) < self.flakiness).then(|| self.rng.i64(range.clone()));
            let mut damaged = Some(self.damaged.start.max(range.start)..self.damaged.end.min(range.end));
            let cause = GapCause::damaged(BatchError::Checksum);
            for (record, verdict) in log.records.iter().filter(|(record, _)| range.contains(&record.offset)) {
                if let Some(offsets) = damaged.take_if(|offsets| offsets.contains(&record.offset)) {
                    let _ = window.lose(offsets, &cause);
                }
                if self.damaged.contains(&record.offset) {
                    continue;
                }
                if fails_at.is_some_and(|offset| record.offset >= offset) {
                    break;
                }
                self.scanned += 1;
                if window.offer(&record.view(), *verdict).is_break() {
                    return WindowEnd::Declined;
                }
            }
            fails_at.map_or(WindowEnd::Finished, |_| WindowEnd::Failed(GapCause::new(GapReason::Timeout, "slow")))
        };
        windows.iter_mut().map(fill).collect()
    }

    fn unindexed(&self, _: usize, _: Range<i64>) -> u64 {
        u64::MAX
    }
}

struct Reader {
    request: ReadRequest,
    tuning: Tuning,
}

struct Page {
    positions: Vec<Spot>,
    summary: ReadSummary,
}

impl Reader {
    fn new(order: Order, limit: Option<usize>) -> Self {
        let selection = Selection::default();
        let deadline = ReadDeadline::Search;
        Self {
            request: ReadRequest { selection, order, start: ReadStart::Edge, limit, byte_limit: None, deadline },
            tuning: Tuning::default(),
        }
    }

    fn random(rng: &mut Rng) -> Self {
        let order = if rng.bool() { Order::Newest } else { Order::Oldest };
        let mut reader = Self::new(order, (rng.u8(..5) > 0).then(|| rng.usize(1..40)));
        reader.request.selection.since = rng.bool().then_some(i64::MIN);
        reader.request.byte_limit = (rng.u8(..4) == 0).then(|| rng.usize(1..50_000));
        reader.tuning = Tuning {
            page_bytes: [1_000, 16_000_000][rng.usize(..2)],
            min_window: rng.usize(1..6),
            ..Tuning::default()
        };
        reader
    }

    fn page_of(&self, plan: &ReadPlan, model: &mut Model, cursor: Option<&Cursor>) -> Page {
        // Through its text, as a script would hand it back.
        let origin = cursor.map_or(ReadOrigin::Edge, |cursor| ReadOrigin::Cursor(cursor.to_string().parse().unwrap()));
        let positions = Mutex::new(Vec::new());
        let deliver = |batch: Vec<Hit>| {
            positions.lock().extend(batch.iter().map(|record| (record.partition, record.offset)));
            true
        };
        let summary = MergedRead::new(plan, &self.request, &origin, &self.tuning, model).unwrap().run(
            model,
            &ReadMeter::default(),
            &deliver,
        );
        let positions: Vec<Spot> = positions.into_inner();
        assert!(
            positions.len() as u64 == summary.records
                && self.request.limit.is_none_or(|limit| positions.len() <= limit)
        );
        Page { positions, summary }
    }

    fn page(&self, model: &mut Model, cursor: Option<&Cursor>) -> Page {
        self.page_of(&model.plan(), model, cursor)
    }

    /// `first`, and every page that one kind of cursor leads to from it.
    fn pages(&self, model: &mut Model, first: Page, turn: fn(&ReadSummary) -> &Option<Cursor>) -> Vec<Page> {
        let next = |page: &Page| Some(self.page(model, Some(turn(&page.summary).as_ref()?)));
        let pages: Vec<Page> = std::iter::successors(Some(first), next).take(5_000).collect();
        assert!(pages.len() < 5_000, "the cursors never end");
        pages
    }

    fn all_pages(&self, model: &mut Model) -> Vec<Page> {
        let first = self.page(model, None);
        self.pages(model, first, |summary| &summary.next)
    }
}

fn positions<'a>(pages: impl IntoIterator<Item = &'a Page>) -> Vec<Spot> {
    pages.into_iter().flat_map(|page| page.positions.clone()).collect()
}

fn in_gap(pages: &[Page], reason: GapReason, (partition, offset): Spot) -> bool {
    let mut gaps = pages.iter().flat_map(|page| &page.summary.gaps);
    gaps.any(|gap| {
        gap.reason == reason && gap.partition == partition && gap.from <= Some(offset) && Some(offset) < gap.to
    })
}

#[track_caller]
fn assert_each_once_by_offset(found: &[Spot], expected: &[Spot], order: Order, seed: u64) {
    let of = |positions: &[Spot], partition| {
        positions.iter().filter(|position| position.0 == partition).map(|position| position.1).collect::<Vec<_>>()
    };
    for partition in 0..5 {
        let mut offsets = of(expected, partition);
        offsets.sort_by_key(|&offset| if order == Order::Newest { -offset } else { offset });
        assert_eq!(of(found, partition), offsets, "seed {seed}, partition {partition}");
    }
}

#[test]
fn where_times_rise_pages_follow_the_sorted_log_there_and_back() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model::random(rng, true);
        let reader = Reader::random(rng);
        let expected = model.with(MatchResult::Match, reader.request.order);
        let mut pages = reader.all_pages(&mut model);
        assert_eq!(positions(&pages), expected, "seed {seed}");
        assert!(pages[0].summary.prev.is_none(), "seed {seed}");
        for position in model.with(MatchResult::Undecodable, Order::Oldest) {
            assert!(in_gap(&pages, GapReason::Undecodable, position), "seed {seed}: {position:?} went unreported");
        }
        assert!(expected.iter().all(|&position| !in_gap(&pages, GapReason::Undecodable, position)), "seed {seed}");

        let back = reader.pages(&mut model, pages.pop().unwrap(), |summary| &summary.prev);
        assert_eq!(positions(back.iter().rev()), expected, "seed {seed}");
    }
}

#[test]
fn whatever_the_times_each_record_comes_once_in_each_direction() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model::random(rng, false);
        let reader = Reader::random(rng);
        let order = reader.request.order;
        let expected = model.with(MatchResult::Match, Order::Oldest);
        let mut pages = reader.all_pages(&mut model);
        assert_each_once_by_offset(&positions(&pages), &expected, order, seed);
        let back = reader.pages(&mut model, pages.pop().unwrap(), |summary| &summary.prev);
        assert_each_once_by_offset(&positions(back.iter().rev()), &expected, order, seed);
    }
}

#[test]
fn a_partition_that_times_out_is_a_gap_and_later_pages_make_it_good() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model { flakiness: 10, ..Model::random(rng, true) };
        let reader = Reader::random(rng);
        let expected = model.with(MatchResult::Match, reader.request.order);
        let pages = reader.all_pages(&mut model);
        assert_each_once_by_offset(&positions(&pages), &expected, reader.request.order, seed);

        let timed_out = |page: &&Page| page.summary.gaps.iter().any(|gap| gap.reason == GapReason::Timeout);
        let sound = positions(pages.iter().take_while(|page| !timed_out(page)));
        assert_eq!(sound, expected[..sound.len()], "seed {seed}: a page with no gap left a record out");
    }
}

#[test]
fn every_match_is_given_or_reported_as_expired() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model::random(rng, true);
        let reader = Reader::random(rng);
        let expected = model.with(MatchResult::Match, Order::Oldest);
        let mut pages = vec![reader.page(&mut model, None)];
        while let Some(cursor) = pages.last().unwrap().summary.next.clone() {
            // Retention strikes between two pages, or between a page's plan and its reads.
            let stale = model.plan();
            let log = rng.usize(..model.logs.len());
            let log = &mut model.logs[log];
            log.start += rng.i64(0..=(log.end - log.start) / 3);
            let plan = if rng.bool() { stale } else { model.plan() };
            pages.push(reader.page_of(&plan, &mut model, Some(&cursor)));
        }
        let given: BTreeSet<Spot> = positions(&pages).into_iter().collect();
        assert_eq!(given.len(), positions(&pages).len(), "seed {seed}: a record came twice");
        for position in expected {
            assert_ne!(
                given.contains(&position),
                in_gap(&pages, GapReason::Expired, position),
                "seed {seed}: {position:?}"
            );
        }
    }
}

#[test]
fn late_records_come_after_all_others_and_no_page_is_complete_before_they_are_checked() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model::random(rng, false);
        let reader = Reader::random(rng);
        let late_from = rng.i64(0..=model.logs[0].end);
        model.late_from = Some(late_from);
        let order = reader.request.order;
        let expected = model.with(MatchResult::Match, Order::Oldest);
        let mut pages = reader.all_pages(&mut model);
        let found = positions(&pages);
        assert!(found.is_sorted_by_key(|position| position.1 >= late_from), "seed {seed}");
        for is_late in [false, true] {
            let part = |positions: &[Spot]| {
                Vec::from_iter(positions.iter().copied().filter(|position| (position.1 >= late_from) == is_late))
            };
            assert_each_once_by_offset(&part(&found), &part(&expected), order, seed);
        }
        for (place, page) in pages.iter().enumerate() {
            let mut to_come = positions(&pages[place + 1..]).into_iter().filter(|position| position.1 >= late_from);
            assert!(
                to_come.all(|position| in_gap(std::slice::from_ref(page), GapReason::Unchecked, position)),
                "seed {seed}"
            );
        }
        assert!(pages.last().unwrap().summary.gaps.iter().all(|gap| gap.reason != GapReason::Unchecked), "seed {seed}");
        let mut back = positions(&reader.pages(&mut model, pages.pop().unwrap(), |summary| &summary.prev));
        back.sort_unstable();
        assert!(back.iter().eq(&BTreeSet::from_iter(expected)), "seed {seed}");
    }
}

#[test]
fn every_match_is_given_or_reported_as_damaged() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model::random(rng, true);
        let reader = Reader::random(rng);
        let start = rng.i64(0..=model.logs[0].end);
        model.damaged = start..start + rng.i64(1..40);
        let pages = reader.all_pages(&mut model);
        let given = positions(&pages);
        for position in model.with(MatchResult::Match, Order::Oldest) {
            let is_damaged = model.damaged.contains(&position.1);
            let told = (given.contains(&position), in_gap(&pages, GapReason::Damaged, position));
            assert_eq!(told, (!is_damaged, is_damaged), "seed {seed}: {position:?}");
        }
    }
}

fn even_logs(partitions: i32, records: i64, verdict: impl Fn(i32, i64) -> MatchResult) -> Model {
    let log = |partition: i32| {
        let entry = |offset| {
            (
                record(partition, offset, offset * i64::from(partitions) + i64::from(partition), 1),
                verdict(partition, offset),
            )
        };
        ModelLog { start: 0, end: records, records: (0..records).map(entry).collect() }
    };
    Model::new((0..partitions).map(log).collect())
}

#[test]
fn a_page_of_many_partitions_reads_little_of_each() {
    let mut model = even_logs(500, 200, |_, _| MatchResult::Match);
    assert_eq!(Reader::new(Order::Newest, Some(50)).page(&mut model, None).positions.len(), 50);
    assert_eq!(model.scanned, 500 * Tuning::default().min_window as u64);
}

#[test]
fn a_recent_hit_does_not_wait_for_partitions_that_have_none() {
    let mut model = even_logs(4, 20_000, |partition, offset| {
        if (partition, offset) == (2, 19_990) { MatchResult::Match } else { MatchResult::NoMatch }
    });
    assert_eq!(Reader::new(Order::Newest, Some(1)).page(&mut model, None).positions, [(2, 19_990)]);
    assert!(model.scanned < 1_000, "{} scanned", model.scanned);
}

#[test]
fn a_hole_of_a_trillion_offsets_is_crossed() {
    let records = [0, 1 << 40].map(|offset| (record(0, offset, offset, 1), MatchResult::Match)).to_vec();
    let mut model = Model::new(vec![ModelLog { start: 0, end: (1 << 40) + 1, records }]);
    assert_eq!(Reader::new(Order::Newest, Some(3)).page(&mut model, None).positions, [(0, 1 << 40), (0, 0)]);
}

#[test]
fn a_cursor_of_version_1_still_leads_on() {
    let mut model = even_logs(1, 5, |_, _| MatchResult::Match);
    let reader = Reader::new(Order::Newest, Some(2));
    let mut bytes = vec![1, 0, 0];
    bytes.extend(super::cursor::query_hash(&reader.request.selection).to_be_bytes());
    // The topic's name and id, then one partition: number 0 with a place, at boundary 3 above floor 0.
    bytes.extend([&xxh3_64(b"t").to_be_bytes()[..], &[7; 16], &[1, 1, 3, 0]].concat());
    bytes.extend((xxh3_64(&bytes) as u32).to_be_bytes());
    let cursor = URL_SAFE_NO_PAD.encode(bytes).parse().unwrap();
    assert_eq!(reader.page(&mut model, Some(&cursor)).positions, [(0, 2), (0, 1)]);
}

#[test]
fn a_changed_cursor_is_refused() {
    let cursor = Reader::new(Order::Newest, Some(1))
        .page(&mut even_logs(3, 5, |_, _| MatchResult::Match), None)
        .summary
        .next
        .unwrap();
    let text = cursor.to_string();
    assert_eq!(text.parse(), Ok(cursor));
    for place in 0..text.len() {
        let other = if &text[place..=place] == "A" { "Q" } else { "A" };
        for damaged in [text[..place].to_owned(), format!("{}{other}{}", &text[..place], &text[place + 1..])] {
            assert_eq!(
                damaged.parse::<Cursor>().map_err(|problem| problem.code.as_str()),
                Err("bad_cursor"),
                "{damaged}"
            );
        }
    }
}
