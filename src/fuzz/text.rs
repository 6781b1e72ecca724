//! What users type.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{run, run_on_text};
use crate::config::Address;
use crate::model::number::{Decimal, parse_size};
use crate::model::{Record, time};
use crate::payload::export::{Column, ExportFormat, ExportWriter};
use crate::payload::tests::{decoder, header, record};
use crate::payload::{Decoder, FormatChoice};
use crate::query::indexed::{Condition, FieldName};
use crate::query::{Facet, Matcher, Query, quote};
use crate::records::Cursor;

const NOW: i64 = 1_714_521_600_000;
const ORDER: &str = r#"{"id":7,"status":"PAID","at":"2024-05-01T00:00:00Z","note":"é \"東\"","items":[{"n":1.5e3}]}"#;

fn order() -> Record {
    Record { key: Some(b"o-7".into()), headers: vec![header("trace", "ab12")], ..record(ORDER) }
}

#[test]
fn queries() {
    let samples = [
        r#"status=PAID and (id>=7 or not items.n<1e3) "é \"東\"""#,
        r"/^pa\w+d$/ note~=x status!=P* id=null",
        "@time>-15m at<=2024-05-01T10:00+02:00 @offset<9 @partition=0 @size>1KB @key=o-*",
        r#""status": "PAID" @header.trace=ab12"#,
    ];
    let order = order();
    let decoder = Decoder::default();
    let verdict = |query: Query| Matcher::new(Arc::new(query)).test(&order.view(), &decoder);
    run_on_text(&samples, |text| {
        if let Ok(literal) = Query::literal(text) {
            assert!(Query::parse(&quote(text), NOW).is_ok_and(|quoted| verdict(quoted) == verdict(literal)));
        }
        let query = match Query::parse(text, NOW) {
            Ok(query) => query,
            Err(error) => {
                assert!((1..=text.chars().count() + 1).contains(&error.column));
                return false;
            }
        };
        assert!(query.highlights(ORDER).into_iter().all(|range| ORDER.get(range).is_some()));
        let _ = (query.explain(), query.narrowing(), Condition::new(Some(&query), None, None));
        let pinned = Query::parse(&query.pinned(), NOW + 1_000_000).unwrap();
        assert_eq!(verdict(pinned), verdict(query));
        true
    });
}

#[test]
fn times_numbers_and_names() {
    let samples = [
        "2024-05-01T10:00:00.123+02:00",
        "2024-05-01 10:00",
        "-1h30m",
        "1714521600000",
        "250ms",
        "1.5GB",
        "-1.50e+3",
        "a:1,[::1]:9092",
        "subject:a@3#M",
        "@header.trace",
        "items.sku",
    ];
    run_on_text(&samples, |text| {
        let moment = time::parse_time(text, NOW).map(time::format_rfc3339);
        let number = Decimal::parse(text).inspect(|number| assert!(number == number));
        let name = FieldName::parse(text).map(|name| name.to_string());
        let others = [
            time::date_nanos(text).is_some(),
            time::parse_duration(text).is_ok(),
            parse_size(text).is_some(),
            Address::parse_list(text).is_ok(),
            text.parse::<FormatChoice>().is_ok(),
            Facet::parse_all(text.split(',')).is_ok(),
        ];
        moment.is_ok() || number.is_some() || name.is_ok() || others.contains(&true)
    });
}

#[test]
fn cursors() {
    let sample = [&[1, 0, 1][..], &[7; 32], &[2, 1, 0x85, 1, 0, 2]].concat();
    run(&[sample], |body| {
        let _ = String::from_utf8_lossy(body).parse::<Cursor>();
        let checksum = (xxhash_rust::xxh3::xxh3_64(body) as u32).to_be_bytes();
        let cursor = BASE64_URL_SAFE_NO_PAD.encode([body, &checksum].concat()).parse::<Cursor>();
        cursor.inspect(|cursor| assert_eq!(cursor.to_string().parse().as_ref(), Ok(cursor))).is_ok()
    });
}

#[test]
fn export_templates_and_columns() {
    let order = order();
    let decoder = decoder("auto", None);
    run_on_text(&[r"%t %p %o %T %k %K %s %S %R %h %% %{items.n}\t\x41\\\n", "@time,@key,status,items.n"], |text| {
        let layouts = [text.parse().map(ExportFormat::Template), Column::parse_list(text).map(ExportFormat::Csv)];
        let written = layouts.into_iter().flatten().map(|layout| {
            let writer = ExportWriter::new(layout, true);
            let mut out = Vec::new();
            writer.begin(&mut out);
            writer.write(&mut out, &order.view(), &decoder);
        });
        written.count() > 0
    });
}
