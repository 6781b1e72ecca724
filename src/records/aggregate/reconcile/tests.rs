//! Joins of records alone, in memory and through temporary files.

use std::collections::BTreeMap;

use super::row::{Outcome, ReconciledId};
use super::*;
use crate::model::{Record, Timestamp, TimestampKind};
use crate::payload::Decoder;
use crate::payload::tests::record;

const NOW: i64 = 1_000_000;
const ROOMY: usize = 100_000_000;

/// Each is an id's JSON, and a time.
fn records(written: &[(impl std::fmt::Display, i64)]) -> Vec<Record> {
    let timed = |((id, millis), offset): (&(_, i64), i64)| Record {
        offset,
        timestamp: Some(Timestamp { millis: *millis, kind: TimestampKind::Create }),
        ..record(format!(r#"{{"id":{id},"n":1}}"#))
    };
    written.iter().zip(0..).map(timed).collect()
}

fn collectors(to_is_first: bool, space: &Arc<SpillSpace>) -> [Arc<Aggregation<IdCollector>>; 2] {
    IdCollector::pair(&"id".parse().unwrap(), to_is_first, FieldMasking::default(), space)
        .map(|ids| Aggregation::new(ids, 2))
}

/// With 100 ms allowed.
fn reconcile(from: &[Record], to: &[Record], doubts: Doubts, budget: usize, limit: Option<usize>) -> Reconciled {
    let folder = tempfile::tempdir().unwrap();
    let space = SpillSpace::new(folder.path(), budget, 2);
    // Either order must give the same.
    let to_is_first = budget == ROOMY;
    let [sources, counterparts] = collectors(to_is_first, &space);
    let mut sides = [(&sources, from), (&counterparts, to)];
    sides.rotate_left(to_is_first.into());
    sides.iter().for_each(|(ids, records)| assert_eq!(ids.add_all(records, &Decoder::default()), 0));
    let from_topics = vec!["from".into()];
    let join = Join { space, from_topics, to_topics: vec!["to".into()], within: Some(100), now: NOW, all: true, limit };
    join.run(&sources.sorted().unwrap(), &counterparts.sorted().unwrap(), doubts).unwrap()
}

fn outcomes(reconciled: Reconciled) -> String {
    let words = |row: ReconciledId| {
        format!("{}:{}", String::from_utf8_lossy(row.id().bytes), row.doubt.map_or(row.outcome.code(), Doubt::code))
    };
    reconciled.rows.map(|row| words(row.unwrap())).collect::<Vec<_>>().join(" ")
}

#[test]
fn any_budget_gives_what_a_join_of_plain_maps_gives() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut side = || Vec::from_iter((0..2500).map(|_| (random.u32(..1500), NOW - random.i64(0..600))));
    let from = side();
    let to = side();
    let firsts = |side: &[(u32, i64)]| {
        let mut firsts = BTreeMap::new();
        for (&(id, millis), offset) in side.iter().zip(0_i64..) {
            let first = firsts.entry(id).or_insert((millis, offset));
            *first = (millis, offset).min(*first);
        }
        firsts
    };
    let arrivals = firsts(&to);
    let row = |(id, (sent, offset)): (u32, (i64, i64))| {
        let delay = arrivals.get(&id).map(|(arrived, _)| arrived - sent);
        let outcome = match delay {
            Some(101..) => Outcome::Late,
            Some(_) => Outcome::Matched,
            None if NOW - sent <= 100 => Outcome::Pending,
            None => Outcome::Missing,
        };
        (sent, offset, outcome, delay)
    };
    let mut expected: Vec<_> = firsts(&from).into_iter().map(row).collect();
    expected.sort();
    for budget in [8_000, ROOMY] {
        let reconciled = reconcile(&records(&from), &records(&to), Doubts::default(), budget, None);
        for outcome in [Outcome::Missing, Outcome::Late, Outcome::Pending, Outcome::Matched] {
            let count = expected.iter().filter(|row| row.2 == outcome).count() as u64;
            assert!(count > 0 && reconciled.count(outcome) == count, "{outcome:?}");
        }
        assert_eq!(reconciled.delays.map(|delays| delays.max), expected.iter().filter_map(|row| row.3).max());
        let brief = |row: ReconciledId| (row.source.millis.unwrap(), row.source.offset, row.outcome, row.delay());
        assert!(reconciled.rows.map(|row| brief(row.unwrap())).eq(expected.iter().copied()), "with {budget} bytes");
    }
}

#[test]
fn an_id_matches_whatever_its_type_but_keeps_its_digits() {
    let from = ["7", r#""8""#, "9.0", "9007199254740993", r#""007""#, "[10,11]", "null", r#""""#];
    let to = [r#""7""#, "8", r#""9""#, "9007199254740992", "[1e1,5]", "null", r#""""#];
    let timed = |ids: &[&str]| records(&Vec::from_iter(ids.iter().zip(0..)));
    assert_eq!(
        outcomes(reconcile(&timed(&from), &timed(&to), Doubts::default(), ROOMY, None)),
        "7:matched 8:matched 9:matched 9007199254740993:missing 007:missing 10:matched 11:missing"
    );
}

#[test]
fn what_cleanup_could_hide_is_unknown_and_a_clock_that_is_behind_widens_that() {
    let from = records(&[(1, 500), (2, 510), (3, 1020), (4, 2000), (5, 3000)]);
    let judged = |doubts, arrival| outcomes(reconcile(&from, &records(&[(2, 900), (5, arrival)]), doubts, ROOMY, None));
    let expired = Doubts { expired_until: Some(1000), ..Doubts::default() };
    assert_eq!(judged(expired, 3001), "1:retention 2:late 3:missing 4:missing 5:matched");
    assert_eq!(judged(expired, 2950), "1:retention 2:late 3:retention 4:missing 5:matched");
    let compacted = Doubts { replaced_until: Some(1500), compacted_until: Some(600), ..Doubts::default() };
    assert_eq!(judged(compacted, 3001), "1:compaction 2:compaction 3:missing 4:missing 5:matched");
    assert_eq!(judged(Doubts::about_all(Doubt::Gap), 3001), "1:gap 2:late 3:gap 4:gap 5:matched");
}

#[test]
fn a_limit_keeps_the_worse_outcomes() {
    let from = records(&[(1, 10), (2, 20), (3, 30), (4, 2000), (5, 3000)]);
    let expired = Doubts { expired_until: Some(1000), ..Doubts::default() };
    let reconciled = reconcile(&from, &records(&[(1, 11)]), expired, ROOMY, Some(3));
    assert_eq!(reconciled.ids(), 5);
    assert_eq!(outcomes(reconciled), "2:retention 4:missing 5:missing");
}

#[test]
fn what_may_hold_the_id_unseen_is_undecodable() {
    let space = SpillSpace::new("unused".as_ref(), ROOMY, 1);
    let [ids, _] = collectors(false, &space);
    let undecodable = |value: &[u8]| ids.add_all(&[record(value)], &Decoder::default());
    assert_eq!([&br#"{"n":1,"i"#[..], b"\xff\xfe\x01", b"heartbeat", b"{}", b""].map(undecodable), [1, 1, 0, 0, 0]);
}

#[test]
fn join_fields_are_one_or_a_pair() {
    for text in ["@key", "order_id=order.ref", r#"."a=b"=@header.id"#] {
        assert_eq!(text.parse::<JoinFields>().unwrap().to_string(), text);
    }
    assert!(["", "a=", "a=b=c", "@time"].iter().all(|text| text.parse::<JoinFields>().is_err()));
}
