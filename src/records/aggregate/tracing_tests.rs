//! Timelines, histories and latest values, from records alone.

use std::sync::Arc;

use super::Aggregation;
use super::latest::LatestOfKeys;
use super::spill::SpillSpace;
use super::versions::{self, VersionKind};
use crate::model::{ErrorCode, Gap, GapReason, Header, Problem, Record, Timestamp, TimestampKind};
use crate::payload::{Decoder, FormatChoice, Formats};
use crate::query::Query;
use crate::records::{Presence, ReadSummary, Timeline, TraceTopics};

fn record(topic: &str, offset: i64, millis: Option<i64>) -> Record {
    let timestamp = millis.map(|millis| Timestamp { millis, kind: TimestampKind::Create });
    let key = None;
    let value = None;
    let headers = Vec::new();
    Record { topic: topic.into(), partition: 0, offset, timestamp, key, value, headers, masked: None }
}

/// Each key with its value, at rising offsets and times.
fn written(writes: &[(&str, Option<&str>)]) -> Vec<Arc<Record>> {
    let write = |(&(key, value), offset): (&(&str, Option<&str>), i64)| {
        Arc::new(Record { key: Some(key.into()), value: value.map(Into::into), ..record("t", offset, Some(offset)) })
    };
    writes.iter().zip(0..).map(write).collect()
}

#[test]
fn a_timeline_keeps_the_oldest_hits_and_counts_them_all() {
    let hits = [("b", 0, Some(90)), ("a", 0, None), ("a", 1, Some(10)), ("b", 1, Some(45)), ("c", 0, Some(99))];
    let hits = hits.map(|(topic, offset, millis)| Arc::new(record(topic, offset, millis)));
    let readable = ["a", "b", "c", "empty", "slow"].map(Arc::from).into();
    let route =
        TraceTopics { readable, closed: vec![("secret".into(), Problem::new(ErrorCode::Denied, "no", "Ask."))] };
    let mut timeline = Timeline::new(3);
    timeline.add(&hits);
    assert_eq!(Vec::from_iter(timeline.hops().iter().map(|hop| hop.delay)), [None, Some(35), Some(45)]);

    let reason = GapReason::Timeout;
    let detail = String::new();
    let gap = Gap { topic: "slow".into(), partition: 0, from: None, to: None, reason, detail };
    let mut summary = ReadSummary { gaps: vec![gap], ..ReadSummary::default() };
    let statuses = timeline.conclude(&route, None, &mut summary);
    let statuses = Vec::from_iter(statuses.iter().map(|it| (&*it.topic, it.presence(), it.hits)));
    use Presence::*;
    let expected = [
        ("a", Found, 2),
        ("b", Found, 2),
        ("c", Found, 1),
        ("secret", Unreadable, 0),
        ("slow", Unreadable, 0),
        ("empty", Absent, 0),
    ];
    assert_eq!(statuses, expected);
    assert!(summary.warnings[0].message.contains("oldest 3 of 5"));

    for (asked, is_complete) in [(Some(3), true), (None, false)] {
        let mut summary = ReadSummary::default();
        timeline.conclude(&TraceTopics::default(), asked, &mut summary);
        assert_eq!((summary.limited, summary.complete()), (true, is_complete));
    }
}

#[test]
fn a_history_names_each_change_and_keeps_null_absent_and_digits_apart() {
    let values = [
        Some(r#"{"a":1.10,"b":null,"c":{"d":[1,{"e":"\u00e9"}]},"x.y":1}"#),
        Some(r#"{"c":{"d":[1,{"e":"é"}]},"a":1.10,"x.y":1, "b":null}"#),
        Some(r#"{"a":1.1,"c":{"d":[2,{}]},"x":{"y":1}}"#),
        None,
        Some("[]"),
        Some("{"),
    ];
    let mut records = written(&values.map(|value| ("k", value)));
    records.reverse();
    let decoder = Decoder::new(Formats { value: FormatChoice::Json, ..Formats::default() });
    let history = versions::conclude(records, &decoder, &mut ReadSummary::default());
    use VersionKind::*;
    assert_eq!(
        Vec::from_iter(history.iter().map(|it| it.step)),
        [First, Unchanged, Changed, Deleted, Created, Unknown]
    );
    let changes = Vec::from_iter(history[2].changes.iter().map(|change| change.in_words(20)));
    let expected = ["a: 1.10 -> 1.1", "c.d[0]: 1 -> 2", "+c.d[1]: {}", "+x.y: 1", "-c.d[1].e", "-\"x.y\"", "-b"];
    assert_eq!(changes, expected);
}

fn latest(budget: usize, records: &[Record], query: Option<&str>) -> (Vec<Record>, ReadSummary) {
    let folder = tempfile::tempdir().unwrap();
    let query = query.map(|text| Arc::new(Query::parse(text, 0).unwrap()));
    let keys =
        Aggregation::new(LatestOfKeys { space: SpillSpace::new(folder.path(), budget, 2), query, only: None }, 2);
    keys.add_all(records, &Decoder::default());
    let mut latest = keys.sum_up("t".into(), Arc::default()).unwrap();
    let found = latest.by_ref().map(|record| Arc::unwrap_or_clone(record.unwrap())).collect();
    let mut summary = ReadSummary::default();
    latest.conclude(&mut summary);
    (found, summary)
}

#[test]
fn a_replaced_value_is_never_shown_as_the_latest() {
    let writes = [("b", Some("old")), ("a", Some("old")), ("c", Some("old")), ("b", Some("new")), ("a", None)];
    let mut records: Vec<Record> = written(&writes).into_iter().map(Arc::unwrap_or_clone).collect();
    let offsets = |found: Vec<Record>| Vec::from_iter(found.iter().map(|record| record.offset));
    assert_eq!(offsets(latest(1_000_000, &records, None).0), [4, 3, 2]);
    assert_eq!(offsets(latest(1_000_000, &records, Some("old")).0), [2]);

    records.push(Record { partition: 1, key: Some("c".into()), ..record("t", 0, Some(9)) });
    let (found, summary) = latest(1_000_000, &records, None);
    assert_eq!(offsets(found), [4, 3, 0]);
    assert!(summary.warnings[0].message.contains("several partitions"));
}

#[test]
fn latest_values_come_back_whole_and_by_key_with_any_budget() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut make = |offset: i64| Record {
        key: Some((0..random.usize(..11)).map(|_| [0, 0, 255][random.usize(..3)]).collect()),
        value: (offset % 7 > 0).then(|| offset.to_string().into()),
        headers: vec![Header { name: "h".into(), value: random.bool().then(Vec::new) }; random.usize(..3)],
        ..record("t", offset, random.bool().then(|| random.i64(..)))
    };
    let records: Vec<Record> = (0..2000).map(&mut make).collect();
    let by_key = std::collections::BTreeMap::from_iter(records.iter().map(|record| (&record.key, record.clone())));
    let expected: Vec<Record> = by_key.into_values().collect();
    for budget in [5_000, 100_000_000] {
        let (found, summary) = latest(budget, &records, None);
        assert!(found == expected && summary.complete(), "with {budget} bytes");
    }
}
