use super::*;
use crate::model::{Header, Record};

fn record(headers: &[(&str, &[u8])]) -> Record {
    let headers = headers.iter().map(|&(name, value)| Header { name: name.into(), value: Some(value.into()) });
    Record {
        topic: "orders.DLT".into(),
        partition: 0,
        offset: 0,
        timestamp: None,
        key: None,
        value: None,
        headers: headers.collect(),
        masked: None,
    }
}

fn exception(class: &'static str, message: Option<&'static str>) -> Exception<'static> {
    Exception { class: Some(class.into()), message: message.map(Into::into) }
}

#[test]
fn springs_numbers_are_bytes_and_its_root_cause_is_the_last_unindented_one() {
    let trace = b"a.Outer: failed\r\n\tat A.b(A.java:1)\r\nCaused by: a.Middle\r\nCaused by: a.Inner: id: 7\r\n\
                  \tSuppressed: a.Other\r\n\tCaused by: a.Aside: no\r\n";
    let record = record(&[
        ("kafka_dlt-original-topic", b"orders"),
        ("kafka_dlt-original-partition", &3_i32.to_be_bytes()),
        ("kafka_dlt-original-offset", &5_000_000_049_i64.to_be_bytes()),
        ("kafka_dlt-original-timestamp", &1_700_000_000_000_i64.to_be_bytes()),
        ("kafka_dlt-original-consumer-group", b"billing"),
        ("kafka_dlt-exception-fqcn", b"a.Outer"),
        ("kafka_dlt-exception-cause-fqcn", b"a.Middle"),
        ("kafka_dlt-exception-message", b"failed"),
        ("kafka_dlt-exception-stacktrace", trace),
    ]);
    let letter = DeadLetter::read(&record.view()).unwrap();
    let origin = DeadLetterOrigin {
        topic: Some("orders".into()),
        partition: Some(3),
        offset: Some(5_000_000_049),
        timestamp: Some(1_700_000_000_000),
        group: Some("billing".into()),
    };
    assert_eq!((letter.framework, letter.origin), (Framework::Spring, origin));
    assert_eq!(letter.exception, exception("a.Outer", Some("failed")));
    assert_eq!(letter.root_cause, exception("a.Inner", Some("id: 7")));
}

#[test]
fn after_retry_topics_the_first_origin_and_the_last_failure_hold() {
    let record = record(&[
        ("kafka_original-topic", b"orders"),
        ("kafka_exception-cause-fqcn", b"a.First"),
        ("retry_topic-attempts", &[2]),
        ("retry_topic-original-timestamp", &1_700_000_000_000_i64.to_be_bytes()[2..]),
        ("kafka_original-topic", b"orders-retry-0"),
        ("kafka_exception-cause-fqcn", b"a.Second"),
        ("retry_topic-attempts", &3_i32.to_be_bytes()),
        ("retry_topic-backoff-timestamp", &1_700_000_002_000_i64.to_be_bytes()[2..]),
    ]);
    let letter = DeadLetter::read(&record.view()).unwrap();
    assert_eq!((letter.origin.topic.unwrap(), letter.origin.timestamp), ("orders".into(), Some(1_700_000_000_000)));
    assert_eq!(letter.attempts, Some(2));
    assert_eq!(letter.root_cause, exception("a.Second", None));
}

#[test]
fn malformed_numbers_are_unknown_and_look_alike_headers_are_the_records_own() {
    for bytes in [&b""[..], &[0xFF; 4], &[1; 9], &[1; 8]] {
        let record = record(&[("kafka_dlt-original-partition", bytes)]);
        assert_eq!(DeadLetter::read(&record.view()).unwrap().origin.partition, None, "{bytes:?}");
    }
    let own = record(&[("kafka_correlationId", b"1"), ("x-original-url", b"/"), ("trace", b"ab")]);
    assert_eq!(DeadLetter::read(&own.view()), None);
}

#[test]
fn karafkas_headers_count_unless_they_only_say_where_a_record_was_piped_from() {
    let headers = |prefix: &str, last: &[(&str, &str)]| {
        let all = [("topic", "orders"), ("partition", "3"), ("offset", "17"), ("consumer_group", "app")];
        let all: Vec<_> = all.iter().chain(last).map(|(field, value)| (format!("{prefix}{field}"), *value)).collect();
        record(&Vec::from_iter(all.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))))
    };
    for prefix in ["source_", "original_"] {
        let dead = Record { topic: "dead_messages".into(), ..headers(prefix, &[("attempts", "4")]) };
        let letter = DeadLetter::read(&dead.view()).unwrap();
        let DeadLetterOrigin { topic, partition, offset, group, .. } = letter.origin;
        assert_eq!(
            (topic.unwrap(), partition, offset, group.unwrap()),
            ("orders".into(), Some(3), Some(17), "app".into())
        );
        assert_eq!((letter.framework, letter.attempts, letter.kept), (Framework::Karafka, Some(4), Kept::Whole));
        assert!(dead.headers.iter().all(|header| added_headers(&dead.view())(&header.name)));

        let piped = Record { topic: "invoices".into(), ..headers(prefix, &[]) };
        assert_eq!(DeadLetter::read(&piped.view()), None);
        assert!(piped.headers.iter().all(|header| !added_headers(&piped.view())(&header.name)));
        assert!(DeadLetter::read(&headers(prefix, &[]).view()).is_some(), "its topic is one of dead letters");
    }
    let rekeyed = Record { key: Some("3".into()), ..headers("original_", &[]) };
    assert_eq!(DeadLetter::read(&rekeyed.view()).unwrap().kept, Kept::WithoutKey);

    let mut failed_in_spring = headers("source_", &[]);
    failed_in_spring.headers.extend(record(&[("kafka_dlt-original-topic", b"invoices")]).headers);
    assert!(!added_headers(&failed_in_spring.view())(b"source_topic"));
}

#[test]
fn springs_binary_headers_read_as_numbers_and_times() {
    let millis = 1_700_000_000_000_i64.to_be_bytes();
    for (name, bytes, expected) in [
        ("kafka_dlt-original-partition", &[0, 0, 0, 3][..], Some("3")),
        ("kafka_original-offset", &[0, 0, 0, 0, 0, 0, 1, 0], Some("256")),
        ("x-original-timestamp", &millis, Some("2023-11-14T22:13:20.000Z")),
        ("retry_topic-backoff-timestamp", &millis[2..], Some("2023-11-14T22:13:20.000Z")),
        ("retry_topic-attempts", &[2], Some("2")),
        ("kafka_dlt-original-offset", b"256", None),
        ("kafka_dlt-original-topic", b"a", None),
        ("partition", &[0, 0, 0, 3], None),
    ] {
        assert_eq!(binary_header_text(name.as_bytes(), bytes).as_deref(), expected, "{name}");
    }
}
