//! Records that hold what was asked for in another type, form or wrapping.

use super::*;
use crate::model::WarningKind;
use crate::query::quote;

#[test]
fn a_field_may_hold_a_time_in_any_unit() {
    let values =
        ["1714521630", "1714521630.5", "1.71452163E9", "\"1714521630000\"", "1714521630000000", "1714521630000000000"];
    for value in values.into_iter().chain(["\"2024-05-01T00:00:30Z\""]) {
        check(
            &record(format!(r#"{{"at":{value}}}"#)),
            &["at>2024-05-01", "at<2024-05-01 00:01", "at=2024-05-01", "at='2024-05-01 00:00'", "at>00:00"],
            &["at>2024-05-02", "at=2024-04-30", "at!=2024-05-01", r#"at="2024-05-01""#],
        );
    }
    check(&record(r#"{"opens":"09:30:00","day":"2024/05/01"}"#), &["opens>09:00", "day<2024/05/02"], &["opens>10:00"]);
}

#[test]
fn an_accent_is_found_in_either_form() {
    for stored in ["José", "Jose\u{301}", r"Jos\u00e9", r"Jose\u0301"] {
        let json = format!(r#"{{"name":"{stored}"}}"#);
        for value in [json.clone(), json.replace('}', r#","x":NaN}"#), quote(&json)] {
            for typed in ["José", "Jose\u{301}"] {
                let forms = ["{}", "name={}", "name=\"{}\"", "name={}*", "name~={}", "name LIKE '%{}'"];
                let texts = forms.map(|form| form.replace("{}", typed));
                check(&record(value.as_str()), &texts.each_ref().map(String::as_str), &[&format!("name!={typed}")]);
            }
            check(&record(value), &["josé", "name~^José$"], &["name=Jose", "Josè"]);
        }
    }
    check(&record(r#"{"a":"card declined"}"#), &["\"card\u{a0}declined\"", "a=\"card\u{a0}declined\""], &[]);
}

#[test]
fn numbers_that_json_lacks_hide_no_field() {
    check(
        &record(r#"{"status": "PAID", "x": NaN, "low": -Infinity, "note": "\"NaN\" Infinity"}"#),
        &["status=PAID", "x=NaN", "low<0", r#"note="\"NaN\" Infinity""#, r#""status": "PAID""#],
        &["status=NEW", "status!=PAID", "x>0", "gone=*"],
    );
}

#[test]
fn a_path_leads_into_json_in_a_string() {
    let order = r#"{"status": "PAID", "n": [1, NaN]}"#;
    for value in [quote(order), quote(&quote(order)), format!("[{}]", quote(order))] {
        check(
            &record(value),
            &["status=PAID", "n=1", "n[1]=NaN", r#""status":"PAID""#],
            &["status=NEW", "status!=PAID"],
        );
    }
    check(
        &record(format!(r#"{{"payload":{},"list":"[4,5]"}}"#, quote(order))),
        &["payload.status=PAID", "payload.status!=NEW", r#""status":"PAID""#, "payload={*", "list[1]=5"],
        &["status=PAID", "payload.status=NEW", "list[0]=5"],
    );
}

#[test]
fn json_that_does_not_parse_is_undecodable_if_it_could_match() {
    let broken: [&[u8]; 8] = [
        br#"{"status":"PAID","#,
        br#"{"status":"PA"#,
        br#"{"status":"PAID",}"#,
        br#"{"a":1}{"status":"PAID"}"#,
        b"{\"status\":\"PAID\",\"name\":\"Jos\xE9\"}",
        b"{'status': 'PAID'}",
        b"[{status: \"PAID\"}]",
        br#""{\"status\":\"PAID\",""#,
    ];
    for value in broken {
        for text in ["status=PAID", "not status=PAID"] {
            assert_eq!(
                result(text, &record(value), &Decoder::default()),
                MatchResult::Undecodable,
                "{}",
                value.escape_ascii()
            );
        }
        check(&record(value), &["pa"], &["other=PAID"]);
    }
    for value in [r#"{"status":"NEW","x":"\u00e9"#, "{'status': 'NEW'}", r"[INFO] status: PAID C:\users"] {
        check(&record(value), &["not status=PAID"], &["status=PAID"]);
    }
}

#[test]
fn a_comparison_that_the_field_cannot_meet_is_explained() {
    let order =
        r#"{"id":9007199254740993,"day":19844,"price":"12 EUR","customer":{"id":1},"raw":"{\"sku\":1}","gone":null}"#;
    let records = vec![Record { key: Some(vec![0, 0, 0, 42]), ..record(order) }; 100];
    let warnings = |text: &str, records: &[Record]| {
        let mut matcher = Matcher::new(query(text));
        records.iter().for_each(|record| _ = matcher.test(&record.view(), &Decoder::default()));
        [query(text).unknown_fields(matcher.fields()), query(text).hints(matcher.fields())].concat()
    };
    for (text, kind, words) in [
        (r#"id="9007199254740993""#, WarningKind::TypeMismatch, "Write 9007199254740993 without double quotes"),
        ("day>2024-01-01", WarningKind::TypeMismatch, "compared with a time"),
        ("price>10", WarningKind::TypeMismatch, "compared with a number"),
        ("id>10k", WarningKind::TypeMismatch, "compared with text"),
        ("customer=1", WarningKind::TypeMismatch, "Name a field inside it"),
        ("@key=42", WarningKind::TypeMismatch, "int32"),
        ("sku=1", WarningKind::UnknownField, "Did you mean raw.sku?"),
        ("value.price=1", WarningKind::UnknownField, "Did you mean price?"),
        ("offset>1", WarningKind::UnknownField, "Did you mean @offset?"),
        ("prcie:EUR", WarningKind::UnknownField, "Did you mean price?"),
        ("price:EUR", WarningKind::Ambiguous, "price~=EUR"),
    ] {
        let warnings = warnings(text, &records);
        assert!(
            matches!(&warnings[..], [only] if only.kind == kind && only.message.contains(words)),
            "{text}: {warnings:?}"
        );
    }
    let with_a_late_number = [records, vec![record(r#"{"price":11}"#)]].concat();
    for text in ["price>10", "gone=1", "id='9007199254740993'", "urn:x"] {
        assert_eq!(warnings(text, &with_a_late_number), [], "{text}");
    }
}
