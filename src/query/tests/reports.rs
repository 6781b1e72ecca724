//! What a query tells its callers besides whether it matches.

use super::*;
use crate::query::{FieldReport, Narrowing, Root, Scalar, term_for};

fn report(text: &str, records: &[Record]) -> FieldReport {
    let mut matcher = Matcher::new(query(text));
    for record in records {
        matcher.test(&record.view(), &Decoder::default());
    }
    matcher.fields().clone()
}

fn warnings(text: &str, report: &FieldReport) -> Vec<String> {
    query(text).unknown_fields(report).into_iter().map(|warning| warning.message).collect()
}

#[test]
fn only_top_level_conjuncts_narrow() {
    let narrowing =
        query("x (@offset>10 @offset<=20) @time>=-1m @time<now (@partition=1 or @partition>4) @partition!=6")
            .narrowing();
    assert_eq!((narrowing.offsets.clone(), narrowing.since, narrowing.until), (11..21, Some(NOW - 60_000), Some(NOW)));
    assert_eq!((0..8).filter(|&partition| narrowing.allows_partition(partition)).collect::<Vec<_>>(), [1, 5, 7]);
    for text in
        ["@partition=1 or x", "not @offset>5", "@offset!=5", "@offset<=9223372036854775807", "@offset=1 or @offset=2"]
    {
        assert_eq!(query(text).narrowing(), Narrowing::default(), "{text}");
    }
    assert_eq!(query("@offset>9 @offset<3").narrowing().offsets, 10..10);
}

#[test]
fn an_unknown_field_is_named_with_near_misses() {
    let records = [Record { headers: vec![header("trace", None)], ..record(r#"{"user":{"email":1},"status":1}"#) }];
    let text = "stauts=1 email=2 @header.trce=3 zzz=4 zzz=5 status=6 @key=7";
    let expected = [
        "No record searched has the field stauts. Did you mean status?",
        "No record searched has the field email. Did you mean user.email?",
        "No record searched has the field @header.trce. Did you mean @header.trace?",
        "No record searched has the field zzz.",
    ];
    assert_eq!(warnings(text, &report(text, &records)), expected);
    assert!(warnings(text, &report(text, &[])).is_empty());
}

#[test]
fn a_field_that_one_skipped_record_had_is_known() {
    let text = "@partition=9 rare=wanted";
    let mut records = vec![record(r#"{"a":{"rare":1}}"#); 500];
    let mut merged = report(text, &records);
    assert_eq!(warnings(text, &merged).len(), 1);
    records.push(record(r#"{"r\u0061re":null}"#));
    merged.merge(&report(text, &records));
    assert!(warnings(text, &merged).is_empty());
}

#[test]
fn highlights_are_sorted_disjoint_and_never_negated() {
    let marked = |text, shown: &'static str| {
        query(text).highlights(shown).into_iter().map(|range| &shown[range]).collect::<Vec<_>>()
    };
    assert_eq!(marked("lined card decl", "東 Card DECLINED"), ["Card", "DECLINED"]);
    assert_eq!(marked("a=7 b=an* c~=x d!=z not \"y\"", "77 7 ann xx x y z"), ["7", "an", "x"]);
    assert_eq!(marked(r"/b*/ /(?-u:\xE6)/", "東b"), ["b"]);
}

#[test]
fn compared_value_fields_become_columns() {
    let paths = query(r#"x items.sku=1 @key.id=2 "n": 3 items.sku=4 @offset=5"#).value_paths();
    assert_eq!(paths.iter().map(ToString::to_string).collect::<Vec<_>>(), ["items.sku", "n"]);
    let json = r#"{"items":[{"sku":"a\/b"},{"sku":[1.10,null],"n":3}]}"#;
    assert_eq!(paths[0].extract(json), ["a/b", "1.10", "null"]);
    assert_eq!(paths[1].extract(json), ["3"]);
}

#[test]
fn composed_terms_quote_only_what_needs_it() {
    assert_eq!(term_for(Root::Value, &["items", "sku"], Scalar::String("A-1")), "items.sku=A-1");
    assert_eq!(term_for(Root::Value, &["a b", "0"], Scalar::String("7")), r#"."a b".0="7""#);
    assert_eq!(term_for(Root::Key, &[], Scalar::Null), "@key=null");
    assert_eq!(term_for(Root::Header("a=b"), &[], Scalar::String("x*")), r#"@header."a=b"="x*""#);
}
