//! The stored format, and records that could swell an index.

use super::*;
use crate::index::store::Vocabulary;

fn shop() -> Model {
    let mut model = Model::new(2, Decoder::default());
    for number in 0..60 {
        let status = ["NEW", "PAID", "SENT"][number % 3];
        let day = 1 + number % 28;
        let value = format!(
            r#"{{"id":{number},"status":"{status}","day":"2024-05-{day:02}","items":[{{"sku":"A-{}"}}],"note":"ring {number} times","secret":"s{number}","coupon":null}}"#,
            number % 7
        );
        let headers = vec![Header { name: "trace".into(), value: Some(format!("t{number:03}").into()) }];
        model.append(number % 2, 1000 + number as i64, Some(format!("o-{number}").into()), Some(value.into()), headers);
    }
    model
}

/// The fixture was written once, with `note` split into words and `secret` left out. It is never written again.
#[test]
fn an_index_of_format_1_opens_and_answers() {
    let model = shop();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/index-v1");
    copy(&fixture, model.folder.path());
    let expected = [
        ("id=41", 1),
        ("status=PAID", 20),
        ("items.sku=A-*", 60),
        ("id>=50", 10),
        ("day<2024-05-02", 3),
        ("note~=41", 1),
        ("\"g 5\"", 11),
        ("@key~^o-1", 11),
        ("@header.trace=t007", 1),
        ("coupon=null @time>=1058 @size>9", 2),
        ("items[0].sku=A-1", 9),
        ("day=2024-05-01", 3),
        ("secret=s9", 1),
    ];
    for (query, hits) in expected {
        let (found, summary) = model.check(query, 1000);
        assert_eq!((found.matches.len(), summary.warnings), (hits, Vec::new()), "{query}");
        let needs_secret = query.starts_with(['s', '"']) && !query.starts_with("status");
        assert_eq!(summary.scanned == 0, !needs_secret && !query.contains('['), "{query}");
    }
    let snapshot = model.store.load().unwrap();
    assert_eq!((snapshot.records(), &snapshot.state().damage), (60, &None));
}

#[test]
fn names_and_frequent_values_complete() {
    let model = shop();
    model.sync(&model.writer(), 100);
    let vocabulary = Vocabulary::of(&model.store.load().unwrap());
    let offers = |typed| vocabulary.complete(typed).into_iter().map(|it| (it.from, it.text)).collect::<Vec<_>>();
    assert_eq!(offers("id=1 sta"), [(5, "status".to_owned())]);
    assert_eq!(offers("sku"), [(0, "items.sku".to_owned())]);
    assert_eq!(offers("(status!=p"), [(9, "PAID".to_owned())]);
}

#[test]
fn a_record_with_countless_names_or_a_huge_scalar_is_found_and_takes_no_room() {
    let mut model = shop();
    let names = |count: usize| (0..count).map(|it| format!("\"f{it}\":{it}")).collect::<Vec<_>>().join(",");
    let huge = format!(r#"{{"blob":"{}needle"}}"#, "x".repeat(5_000_000));
    for value in [format!("{{{}}}", names(100_000)), huge, format!("{{{}}}", names(1500))] {
        model.append(0, 0, None, Some(value.into()), Vec::new());
    }
    model.sync(&model.writer(), 100);
    let snapshot = model.store.load().unwrap();
    let segment = &snapshot.segments()[0].data;
    assert!(segment.bytes < 200_000 && segment.directory.fields.len() < 1100, "{} bytes", segment.bytes);
    for (query, hits) in [("f99999=99999", 1), ("f1499=1499", 2), ("needle", 1)] {
        let (found, summary) = model.check(query, 1000);
        assert_eq!((found.matches.len(), summary.scanned <= 2), (hits, true), "{query}");
    }
}
