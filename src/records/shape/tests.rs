//! Planted changes and fields that never changed, on records in memory.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::model::{Header, Record, Timestamp, TimestampKind};
use crate::payload::Decoder;

const PARTITIONS: usize = 4;

/// Record `number` is that many seconds after the first, and the partitions take turns.
fn records(count: usize, mut value: impl FnMut(usize, &mut Rng) -> Value) -> Vec<Record> {
    let random = &mut Rng::with_seed(count as u64);
    let make = |number: usize| Record {
        topic: "t".into(),
        partition: (number % PARTITIONS) as i32,
        offset: (number / PARTITIONS) as i64,
        timestamp: Some(Timestamp { millis: number as i64 * 1000, kind: TimestampKind::Create }),
        value: Some(value(number, random)).filter(|value| !value.is_null()).map(|value| value.to_string().into()),
        ..Record::default()
    };
    (0..count).map(make).collect()
}

/// An object with those of the fields that are wanted.
fn object<const N: usize>(fields: [(&str, bool, Value); N]) -> Value {
    Value::Object(fields.into_iter().filter(|field| field.1).map(|(name, _, value)| (name.into(), value)).collect())
}

fn shapes(records: &[Record]) -> Shapes {
    let decoder = Decoder::default();
    let mut tree = FieldTree::default();
    loop {
        let watcher = ShapeWatcher::new(tree);
        let mut parts = [watcher.part(), watcher.part()];
        for (number, record) in records.iter().enumerate() {
            let scanned = ScannedRecord { record: record.view(), decoder: &decoder, topic: 0 };
            watcher.add(&mut parts[number / 7 % 2], &scanned).unwrap();
        }
        match watcher.with_found_maps() {
            Some(with_maps) => tree = with_maps,
            None => return watcher.shapes(),
        }
    }
}

/// Each with the number of its record.
fn changes(records: &[Record]) -> Vec<String> {
    let words = |change: &ShapeChange| {
        let number = change.offset as usize * PARTITIONS + change.partition as usize;
        format!("{number} {} {:?} {}", change.field, change.kind, change.type_names())
    };
    shapes(records).changes.iter().map(words).collect()
}

#[test]
fn fields_are_counted_once_a_record_with_their_types_and_times() {
    let shapes = shapes(&records(10, |number, _| match number {
        0 => Value::Null,
        1..4 => json!({"a": null, "items": [{"sku": "x"}, {"sku": 1}, {"sku": "y"}]}),
        _ => json!({"a": 1, "items": []}),
    }));
    let row = |row: &FieldUse| format!("{} {:?} {} {:?}", row.field, row.types, row.count, row.times.unwrap());
    let expected = [
        r#"a [("number", 6), ("null", 3)] 9 (1000, 9000)"#,
        r#"items [("array", 9), ("object[]", 3)] 9 (1000, 9000)"#,
        r#"items.sku [("string", 3), ("number", 3)] 3 (1000, 3000)"#,
    ];
    assert_eq!(shapes.fields.iter().map(row).collect::<Vec<_>>(), expected);
    assert_eq!((shapes.records, shapes.fields[0].share), (10, 0.9));
}

#[test]
fn what_was_always_optional_rare_or_mixed_is_no_change() {
    for count in (1..40).chain((1..9).map(|step| step * 700)) {
        let records = records(count, |number, random| {
            object([
                ("half", random.bool(), json!({"inner": 1})),
                ("rare", random.u32(..300) == 0, json!(1)),
                ("once", number == count * 2 / 3, json!(1)),
                ("nearly_always", random.u32(..300) > 0, json!(1)),
                ("grown", random.u32(..20) == 0 || (number > count / 2 && count > 100), json!(1)),
                ("bursts", count > 100 && number / 100 % 2 == 1, json!(1)),
                ("one_burst", (count / 2..count / 2 + 4).contains(&number) && count > 100, json!(1)),
                ("one_partition", number % PARTITIONS == 2, json!(1)),
                ("union", true, [json!(1), json!(2.5), json!("x"), Value::Null][random.usize(..4)].clone()),
                ("seldom_text", true, if random.u32(..300) == 0 { json!("x") } else { json!(1) }),
            ])
        });
        assert_eq!(changes(&records), [""; 0], "{count} records");
    }
}

#[test]
fn in_a_long_partition_one_kept_time_does_not_date_the_records_after_it() {
    let (mut log, tree) = (LogShape::default(), FieldTree::default());
    for offset in 0..40_000 {
        log.add(offset, Some(offset), &FlatRecord::default(), &tree, true);
    }
    assert_eq!(log.share_of_times(0..50, |millis| millis < 1), 0.02);
    assert!((0.49..=0.5).contains(&log.share_of_times(0..20_000, |millis| millis < 10_000)));
}

#[test]
fn each_change_is_found_at_its_first_record() {
    let records = records(2000, |number, random| {
        object([
            ("added", number >= 301, json!({"with": {"children": true}})),
            ("removed", number < 702, json!({"with": "a child"})),
            ("amount", true, if number < 903 { json!(1.5) } else { json!("1.5") }),
            ("tags", true, if number < 1100 { json!(["a"]) } else { json!([1]) }),
            ("optional", number == 1205 || (number > 1205 && random.u8(..5) == 0), json!(1)),
            ("rolled_back", (1300..1500).contains(&number), json!(1)),
            ("dropped_option", number == 1600 || (number < 1600 && random.bool()), json!(1)),
            ("late", number >= 1995, json!(1)),
        ])
    });
    let expected = [
        "301 added Added object",
        "702 removed Removed object",
        "903 amount Retyped number -> string",
        "1100 tags Retyped string[] -> number[]",
        "1205 optional Added number",
        "1300 rolled_back Added number",
        "1500 rolled_back Removed number",
        "1604 dropped_option Removed number",
        "1995 late Added number",
    ];
    let mut found = changes(&records);
    // Any record soon after the last with an optional field could be the first without it.
    let number: usize = found[7][..4].parse().unwrap();
    assert!((1601..=1604).contains(&number), "{found:?}");
    found[7].replace_range(..4, "1604");
    assert_eq!(found, expected);
}

#[test]
fn a_change_shows_in_a_few_dozen_records() {
    let records = records(24, |number, _| if number < 12 { json!({"a": 1}) } else { json!({"a": 1, "b": 2}) });
    assert_eq!(changes(&records), ["12 b Added number"]);
}

#[test]
fn a_rolling_deploy_is_dated_by_its_first_record_and_names_what_came_with_it() {
    type IsNew = fn(usize, &mut Rng) -> bool;
    let deploys: [IsNew; 5] = [
        |number, _| (1001..1050).contains(&number) || (1450..1500).contains(&number) || number >= 1900,
        |number, random| number >= 1001 + random.usize(..1000),
        |_, random| random.u8(..10) == 0,
        |number, random| number >= 2000 || random.u8(..30) == 0,
        |number, _| number >= 1001 + (number + 3) % PARTITIONS * 600,
    ];
    for is_new in deploys {
        let mut records =
            records(3000, |number, random| match number == 1001 || (number > 1001 && is_new(number, random)) {
                true => json!({"id": "7", "new": 1}),
                false => json!({"id": 7, "old": 1}),
            });
        for (number, record) in records.iter_mut().enumerate() {
            let version = if record.value.as_ref().unwrap().starts_with(br#"{"id":""#) { "2.0.1" } else { "1.9.0" };
            let headers = [("version", version.to_owned()), ("trace", number.to_string()), ("app", "shop".into())];
            record.headers =
                headers.map(|(name, value)| Header { name: name.into(), value: Some(value.into()) }).into();
        }
        let expected = ["1001 id Retyped number -> string", "1001 new Added number", "1001 old Removed number"];
        assert_eq!(changes(&records), expected);
        let change = &shapes(&records).changes[0];
        assert_eq!((change.origin().as_str(), change.headers.len()), ("@header.version=2.0.1", 3));
    }
}

#[test]
fn offsets_decide_within_a_partition_whatever_the_times_say() {
    let make = || {
        records(2000, |number, random| object([("new", number >= 1000, json!(1)), ("maybe", random.bool(), json!(1))]))
    };
    let retimed = |time: &mut dyn FnMut(usize) -> Option<i64>| {
        let mut records = make();
        for (number, record) in records.iter_mut().enumerate() {
            record.timestamp = time(number).map(|millis| Timestamp { millis, kind: TimestampKind::Create });
        }
        records
    };
    let random = &mut Rng::with_seed(5);
    let clocks = [
        retimed(&mut |_| Some(random.i64(0..1_000_000))),
        retimed(&mut |number| Some(5_000_000 - number as i64)),
        retimed(&mut |_| Some(7)),
        retimed(&mut |_| None),
        retimed(&mut |number| Some(if number == 1500 { 0 } else { 1000 + number as i64 })),
    ];
    for records in clocks {
        let changes = shapes(&records).changes;
        let found: Vec<_> = changes.iter().map(|change| (change.field.as_str(), change.kind, change.offset)).collect();
        assert_eq!(found, [("new", ChangeKind::Added, 250)]);
    }
}

#[test]
fn a_new_producer_may_write_in_bursts_and_by_a_wrong_clock() {
    let is_new = |number: usize| number >= 600 && (number / 100).is_multiple_of(2);
    let mut records = records(1200, |number, _| object([("a", true, json!(1)), ("old", !is_new(number), json!(1))]));
    for (_, record) in records.iter_mut().enumerate().filter(|(number, _)| is_new(*number)) {
        record.timestamp.as_mut().unwrap().millis -= 86_400_000;
    }
    assert_eq!(changes(&records), ["600 old Removed number"]);
}

#[test]
fn the_keys_of_a_map_are_one_field() {
    let word = |random: &mut Rng| (0..6).map(|_| random.lowercase()).collect::<String>();
    let records = records(1500, |number, random| {
        let price = if number < 900 { json!(1) } else { json!("1") };
        json!({
            "by_uuid": {format!("{:032x}", random.u128(..)): 1, format!("{:032x}", random.u128(..)): 2},
            "by_sku": {format!("sku-{}", random.u32(..500)): {"price": price}, "total": 3},
            "by_name": {word(random): {format!("u{}", random.u32(..200_000)): true}},
            "address": {"line1": "a", "line2": "b"},
        })
    });
    let fields = shapes(&records).fields;
    let names = "address address.line1 address.line2 by_name by_name.* by_name.*.* by_sku by_sku.* by_sku.*.price \
                 by_sku.total by_uuid by_uuid.*";
    assert_eq!(fields.iter().map(|row| row.field.as_str()).collect::<Vec<_>>().join(" "), names);
    assert!(fields.iter().all(|row| row.count == 1500 && row.query.is_some() != row.field.contains('*')));
    assert_eq!(changes(&records), ["900 by_sku.*.price Retyped number -> string"]);
}

#[test]
fn a_value_that_stops_being_an_object_is_one_change_and_tombstones_are_none() {
    let records = records(900, |number, _| match number {
        300..400 => Value::Null,
        601.. => json!("text"),
        _ => json!({"a": 1}),
    });
    assert_eq!(changes(&records), ["601 @value Retyped object -> string"]);
}
