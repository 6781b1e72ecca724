//! Planted causes and pure chance, on records in memory. Every row of every test is counted again by its own query.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::model::{Header, Record, RecordRef, Timestamp, TimestampKind};
use crate::payload::Decoder;
use crate::query::{MatchResult, Matcher, Query};
use crate::records::aggregate::{Aggregate, ScannedRecord};

const START: i64 = 1_790_000_000_000;

fn record(number: usize, value: impl ToString) -> Record {
    Record {
        topic: "t".into(),
        partition: (number % 3) as i32,
        offset: (number / 3) as i64,
        timestamp: Some(Timestamp { millis: START + number as i64 * 1000, kind: TimestampKind::Create }),
        key: Some(format!("o-{number}").into_bytes()),
        value: Some(value.to_string().into_bytes()),
        ..Record::default()
    }
}

/// With ids, clocks and a counter, none of which may ever be a row.
fn order(number: usize, random: &mut Rng) -> Value {
    let millis = START + number as i64 * 1000;
    json!({
        "id": format!("{:032x}", random.u128(..)),
        "sequence": number + random.usize(..5),
        "batch": format!("b{:04}", number.max(59) / 20),
        "at": millis + random.i64(..).rem_euclid(9000),
        "minute": crate::model::time::format_rfc3339(millis / 600_000 * 600_000),
        "status": "OK",
        "region": random.choice(["eu", "us", "asia", "africa"]),
        "amount": f64::from(random.u32(100..50_000)) / 100.0,
        "customer": {"id": format!("c{}", random.u32(..100_000)), "vip": random.u8(..10) == 0},
        "items": (0..random.u8(..3)).map(|_| json!({"price": random.u32(1..100)})).collect::<Vec<_>>(),
    })
}

/// `plant` changes the one order in `every` that fails.
fn orders(count: usize, every: usize, mut plant: impl FnMut(&mut Value, &mut Rng)) -> Vec<Record> {
    let random = &mut Rng::with_seed(count as u64);
    let make = |number| {
        let mut value = order(number, random);
        if random.usize(..every) == 0 {
            value["status"] = "FAILED".into();
            plant(&mut value, random);
        }
        record(number, value)
    };
    (0..count).map(make).collect()
}

fn matching(query: &str) -> Selection {
    Selection { query: Some(Arc::new(Query::parse(query, 0).unwrap())), ..Selection::default() }
}

fn since(number: usize, until: usize) -> Selection {
    let [since, until] = [number, until].map(|number| Some(START + number as i64 * 1000));
    Selection { since, until, ..Selection::default() }
}

/// The header `producer` stands in for a batch's producer id.
fn view(record: &Record) -> RecordRef<'_> {
    let header = record.headers.iter().find(|header| header.name == b"producer");
    match header {
        Some(header) => {
            static NONE: Vec<Header> = Vec::new();
            RecordRef { producer: Some(header.value.as_ref().unwrap()[0].into()), headers: &NONE, ..record.view() }
        }
        None => record.view(),
    }
}

/// On two threads' parts, in batches.
fn count(counter: SideCounter, records: &[Record]) -> Arc<Aggregation<SideCounter>> {
    let (counting, decoder) = (Aggregation::new(counter, 2), Decoder::default());
    let add_all = |parts: [&mut counter::SidePart; 2]| {
        for (number, record) in records.iter().enumerate() {
            let scanned = ScannedRecord { record: view(record), decoder: &decoder, topic: 0 };
            counting.aggregate.add(parts[number / 50 % 2], &scanned).unwrap();
        }
    };
    counting.with_part(|first| counting.with_part(|second| add_all([first, second])));
    counting
}

#[track_caller]
fn explain_as(records: &[Record], selection: Selection, contrast: Contrast) -> Explanation {
    let question = Explain { selection, contrast };
    let mut study = Study::of(&question, &count(question.counter(FieldTree::default(), None), records));
    if let Some(recounted) = to_recount(&study.findings()) {
        let second = count(question.counter(study.tree.clone(), Some(recounted)), records);
        assert!(study.take_recount(second.sum_up().counts));
    }
    study.explanation()
}

#[track_caller]
fn explain(records: &[Record], selection: Selection) -> Explanation {
    let contrast = Contrast::of(&selection, 0).unwrap();
    let explanation = explain_as(records, selection, contrast);
    let decoder = Decoder::default();
    let found = |text: &str| {
        let mut matcher = Matcher::new(Arc::new(Query::parse(text, 0).unwrap()));
        records.iter().filter(|record| matcher.test(&view(record), &decoder) == MatchResult::Match).count() as u64
    };
    for row in &explanation.differences {
        assert_eq!([found(&row.query), found(&row.term)], [row.count, row.count + row.baseline_count], "{row:?}");
    }
    explanation
}

fn terms(explanation: &Explanation) -> Vec<&str> {
    explanation.differences.iter().map(|row| row.term.as_str()).collect()
}

#[track_caller]
fn why_failed(records: &[Record]) -> Explanation {
    explain(records, matching("status=FAILED"))
}

#[test]
fn chance_gives_no_row_however_small_the_sample() {
    for count in (2..60).chain([300, 3000]) {
        let records = orders(count, 4, |_, _| {});
        assert_eq!(terms(&why_failed(&records)), [""; 0], "{count} records");
        let halves = &records[..count / 2 * 2];
        assert_eq!(terms(&explain(halves, since(count / 2, count / 2 * 2))), [""; 0], "{count} records over time");
    }
}

#[test]
fn chance_gives_no_row_however_many_the_fields() {
    for seed in 0..4 {
        let random = &mut Rng::with_seed(seed);
        let mut wide = |number| {
            let fields = (0..400).filter_map(|field| {
                let value = if field % 2 == 0 { json!(random.u8(..3)) } else { json!(random.f32()) };
                (field % 3 > 0 || random.bool()).then(|| (format!("f{field}"), value))
            });
            record(number, Value::Object(fields.collect()))
        };
        let records: Vec<_> = (0..20 << seed).map(&mut wide).collect();
        assert_eq!(explain(&records, matching("f2=0")).why_empty().unwrap().0, "no_difference");
    }
}

#[test]
fn a_planted_cause_comes_first() {
    type Plant = fn(&mut Value, &mut Rng);
    let plants: [(&str, Plant); 8] = [
        ("region=asia", |order, _| order["region"] = "asia".into()),
        ("not (customer=* or customer=null)", |order, _| drop(order.as_object_mut().unwrap().remove("customer"))),
        ("region=null", |order, _| order["region"] = Value::Null),
        ("amount>=1000", |order, random| order["amount"] = random.u32(1000..5000).into()),
        ("amount<0", |order, random| order["amount"] = (-random.f64() * 50.0).into()),
        ("amount>=\"\"", |order, _| order["amount"] = order["amount"].to_string().into()),
        ("coupon=*", |order, random| order["coupon"] = format!("x{}", random.u32(..)).into()),
        ("items.price>=100", |order, random| order["items"] = json!([{"price": 5}, {"price": random.u32(100..999)}])),
    ];
    for (term, plant) in plants {
        assert_eq!(terms(&why_failed(&orders(1500, 15, plant))).first(), Some(&term));
    }
}

#[test]
fn a_range_between_two_edges_is_found() {
    let explanation = why_failed(&orders(3000, 10, |order, random| order["amount"] = random.u32(200..220).into()));
    let FieldCondition::Within(range) = explanation.differences[0].condition else { panic!("{explanation:?}") };
    let [from, to] = [range.from, range.to].map(|edge| edge.unwrap().spelled().parse::<f64>().unwrap());
    assert!((199.0..=200.0).contains(&from) && (219.0..=221.0).contains(&to), "{explanation:?}");
}

#[test]
fn a_rare_cause_beats_a_common_value_that_leans_a_little() {
    let explanation = why_failed(&orders(6000, 10, |order, random| {
        if random.u8(..10) == 0 {
            order["customer"]["id"] = "c-bad".into();
        }
        if random.u8(..5) == 0 {
            order["region"] = "eu".into();
        }
    }));
    assert_eq!(terms(&explanation), ["customer.id=c-bad", "region=eu"]);

    let mut records = orders(6000, usize::MAX, |_, _| {});
    for number in (3000..6000).step_by(120) {
        records[number].headers.push(Header { name: b"retry".into(), value: Some(vec![0xFF, 1]) });
    }
    assert_eq!(terms(&explain(&records, since(3000, 6000))), [r#"@header.retry~"(?-iu)^\xFF\x01$""#]);
}

#[test]
fn a_value_that_comes_after_its_table_is_full_is_counted_exactly() {
    let random = &mut Rng::with_seed(1);
    let make = |number: usize| {
        let is_planted = number > 15_000 && number.is_multiple_of(10);
        let customer = if is_planted { "late".to_owned() } else { format!("c{}", random.u64(..)) };
        record(
            number,
            json!({"customer": customer, "failed": (is_planted && !number.is_multiple_of(100)) || random.u8(..20) == 0}),
        )
    };
    let explanation = explain(&(0..18_000).map(make).collect::<Vec<_>>(), matching("failed=true"));
    assert_eq!(terms(&explanation), ["customer=late"]);
}

#[test]
fn a_producer_a_partition_and_a_hot_key_are_causes() {
    let mut records = orders(900, 6, |_, _| {});
    for (number, record) in records.iter_mut().enumerate() {
        let has_failed = String::from_utf8_lossy(record.value.as_ref().unwrap()).contains("FAILED");
        let producer = if has_failed { 7 } else { number as u8 % 8 };
        record.headers.push(Header { name: b"producer".into(), value: Some(vec![producer]) });
    }
    assert_eq!(terms(&why_failed(&records)), ["@producer=7"]);
    assert_eq!(terms(&explain(&records, matching("@producer=7"))), ["status=FAILED"]);

    let mut records = orders(900, 6, |_, _| {});
    records.iter_mut().step_by(6).for_each(|record| record.key = Some(b"hot".into()));
    let partition = Selection { partitions: [0].into(), ..Selection::default() };
    assert_eq!(terms(&explain(&records, partition)), ["@key=hot"]);
    assert_eq!(terms(&explain(&records, matching("@key=hot"))), ["@partition=0"]);
}

#[test]
fn copies_of_a_row_are_folded_into_it_and_its_consequences_follow_a_second_cause() {
    let random = &mut Rng::with_seed(3);
    let make = |number| {
        let country = random.usize(..8);
        let version = random.usize(..40);
        let has_failed = random.u8(..100) < if country == 0 || version == 0 { 60 } else { 1 };
        let value = json!({
            "error": if has_failed { json!({"text": "card declined"}) } else { Value::Null },
            "country": format!("c{country}"), "country_name": format!("Country {country}"),
            "zone": format!("z{}", country / 2), "version": format!("v{version}"),
        });
        record(number, value)
    };
    let explanation = explain(&(0..4000).map(make).collect::<Vec<_>>(), matching("declined"));
    assert_eq!(explanation.query_fields, ["error.text"]);
    assert_eq!(terms(&explanation), ["country=c0", "version=v0", "zone=z0"]);
    assert_eq!(explanation.differences[0].similar, ["country_name=\"Country 0\""]);
    assert_eq!(explanation.differences[2].follows.as_deref(), Some("country=c0"));
}

#[test]
fn over_time_a_value_that_stopped_is_named_and_sessions_are_not() {
    let random = &mut Rng::with_seed(4);
    let make = |number: usize| {
        let regions = if number < 2000 { 6 } else { 5 };
        let session = Rng::with_seed(number as u64 / 50).u32(..);
        record(number, json!({"region": format!("r{}", random.u8(..regions)), "session": format!("s{session:x}")}))
    };
    let explanation = explain(&(0..4000).map(make).collect::<Vec<_>>(), since(2000, 4000));
    assert_eq!(terms(&explanation), ["region=r5"]);
    assert_eq!(explanation.differences[0].count, 0);
}

#[test]
fn awkward_names_and_values_are_counted_as_their_queries_find_them() {
    let payloads = [
        r#"{"n":1.50,"a":{"b":"x"},"first name":"null","t":[1,1,"1",true],"e":"é \"q\"","z":-0.0}"#,
        r#"{"n":15e-1,"a.b":"x","first name":null,"t":[[null,"true"]],"e":"é \"q\"","z":0,"":"*"}"#,
        r#"{"n":"1.5","a":[{"b":"x"},{"b":"x"}],"first name":"null","t":[],"z":"0.0","m":{"1234567":1}}"#,
        r#"{"n":"1.50","nan":NaN,"9":9007199254740993,"@x":"or"}"#,
        r#"[{"n":1.5},7]"#,
        "plain text",
    ];
    let mut rows = 0;
    for chosen in 0..payloads.len() {
        let make = |number: usize| {
            let mut record =
                record(number, if number.is_multiple_of(3) { payloads[(chosen + number / 3 % 2) % 6] } else { "{}" });
            record.key = number.is_multiple_of(6).then(|| br#"{"id": 1}"#.into());
            record
        };
        let records: Vec<_> = (0..300).map(make).collect();
        let explanation = explain(&records, matching("@partition=0"));
        let mut matcher_of = |term: &String| Matcher::new(Arc::new(Query::parse(term, 0).unwrap()));
        for row in &explanation.differences {
            for mut matcher in row.similar.iter().map(&mut matcher_of) {
                let found = records
                    .iter()
                    .filter(|record| matcher.test(&record.view(), &Decoder::default()) == MatchResult::Match);
                assert_eq!(found.count() as u64, row.count + row.baseline_count, "{row:?}");
                rows += 1;
            }
        }
    }
    assert!(rows > 10, "{rows}");
}

#[test]
fn listed_records_are_compared_with_their_own_baseline() {
    let make = |number: usize| record(number, json!({"kind": (["lost", "sent", "other", "other"][number % 4])}));
    let records: Vec<_> = (0..400).map(make).collect();
    let set = |first: usize| {
        let mut set = RecordSet::default();
        records[first..]
            .iter()
            .step_by(4)
            .for_each(|record| set.insert(&record.topic, record.partition, record.offset));
        set
    };
    let listed = ListedRecords { name: "missing".into(), chosen: set(0), baseline: Some(set(1)) };
    let explanation = explain_as(&records, Selection::default(), Contrast::Listed(Arc::new(listed)));
    assert_eq!((explanation.records, explanation.baseline_records), (100, 100));
    assert_eq!(terms(&explanation), ["kind=lost"]);
}
