use super::*;
use crate::model::{Header, Record};
use crate::payload::Decoder;

const USUAL: &str = r#"{"id":7,"amount":1.5,"to":{"city":"Lyon"},"items":[{"sku":"a"}]}"#;

fn record(value: impl AsRef<[u8]>) -> Record {
    Record {
        topic: "orders".into(),
        key: Some(b"k".to_vec()),
        value: Some(value.as_ref().to_vec()),
        ..Record::default()
    }
}

fn examined(before: &[&str], unread: Vec<Record>) -> Examination {
    let before: Vec<_> = before.iter().map(|value| Arc::new(record(value))).collect();
    examine(&before, &unread.into_iter().map(Arc::new).collect::<Vec<_>>(), &Decoder::default()).unwrap()
}

fn differences(commit: Record) -> Vec<String> {
    examined(&[USUAL; 3], vec![commit]).first.differences.into_iter().map(|it| it.words).collect()
}

#[test]
fn broken_json_among_json_is_malformed_at_its_byte_and_field() {
    let parse_failure = examined(&[USUAL], vec![record(r#"{"to":{"café":184,10}}"#)]).first.parse_failure.unwrap();
    assert_eq!((parse_failure.at, parse_failure.field.as_deref()), (Some(19), Some("to.café")));
    assert_eq!(parse_failure.excerpt, Some((r#"{"to":{"café":184,"#.into(), "10}}".into())));
    assert_eq!(examined(&[USUAL], vec![record(b"{\"a\":\"\xff\"}")]).first.parse_failure.unwrap().at, Some(6));
}

#[test]
fn text_among_text_is_not_malformed() {
    let found = examined(&["[INFO] started"], vec![record("[WARN] stopped"), record("{half")]);
    assert_eq!((found.first.oddity(), found.odd_ahead), (None, 0));
}

#[test]
fn only_the_topmost_difference_of_a_field_is_told() {
    let odd = record(r#"{"id":7.5,"amount":2,"to":"Lyon","items":[],"gift":{"note":"x"}}"#);
    let expected = [
        "`gift` is new",
        "`id` is a decimal number, not a whole number",
        "`items` is empty",
        "`to` is a string, not an object",
    ];
    assert_eq!(differences(odd), expected);
    assert_eq!(differences(record(USUAL.replace(r#""id":7,"#, ""))), ["`id` is missing"]);
    assert!(differences(record(USUAL)).is_empty());
}

#[test]
fn a_tombstone_a_lost_key_a_new_header_and_a_huge_value_are_differences() {
    assert_eq!(differences(Record { value: None, ..record("") }), ["the value is a tombstone, not json"]);
    let headers = vec![Header { name: b"v".to_vec(), value: None }];
    assert_eq!(differences(Record { key: None, headers, ..record(USUAL) }), ["it has no key", "the header `v` is new"]);
    assert_eq!(
        differences(record(USUAL.replace("Lyon", &"x".repeat(5000)))),
        ["the value takes 5.1 kB, not about 64 B"]
    );
}

#[test]
fn an_optional_field_is_no_difference() {
    assert_eq!(examined(&[r#"{"a":1,"b":null}"#, r#"{"a":1}"#], vec![record(r#"{"a":2}"#)]).first.oddity(), None);
}

#[test]
fn the_culprit_may_lie_ahead_of_a_sound_record() {
    let unread =
        [USUAL, USUAL, "{", &USUAL.replace('7', "\"7\""), &USUAL.replace("\"id", "\"new\":1,\"id")].map(record);
    let found = examined(&[USUAL], unread.into());
    assert_eq!((found.first.oddity(), found.odd_ahead, found.read_ahead), (None, 2, 4));
}

#[test]
fn where_no_record_decodes_an_error_says_nothing_of_one() {
    let framed = || record(b"\0\0\0\0\x07\x02a");
    let found = examined(&[], vec![framed(), framed(), framed()]);
    assert_eq!((found.first.oddity(), found.odd_ahead), (None, 0));
    assert!(found.all_clear().starts_with("unknown whether it parses"), "{}", found.all_clear());
}
