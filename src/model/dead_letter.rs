//! What a dead letter's headers say of where it came from and why it failed.
//!
//! Spring Kafka adds a set of headers at each hop through its retry topics. The first set names the origin, and the
//! last the latest failure.

use std::borrow::Cow;

use super::RecordRef;

/// Whose headers they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Spring,
    Connect,
}

/// The texts are outside text, and a field is `None` where its header is missing or malformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter<'a> {
    pub dialect: Dialect,
    pub origin: Origin<'a>,
    pub exception: Exception<'a>,
    /// The innermost exception, which is `exception` itself if that wraps none.
    pub root_cause: Exception<'a>,
    pub stack_trace: Option<Cow<'a, str>>,
    /// Spring's count of deliveries, and when its next is due in epoch milliseconds.
    pub attempts: Option<i64>,
    pub due: Option<i64>,
    /// Connect's connector, and the stage that failed, such as `VALUE_CONVERTER`.
    pub connector: Option<Cow<'a, str>>,
    pub stage: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin<'a> {
    pub topic: Option<Cow<'a, str>>,
    pub partition: Option<i32>,
    pub offset: Option<i64>,
    /// Epoch milliseconds.
    pub timestamp: Option<i64>,
    pub group: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exception<'a> {
    pub class: Option<Cow<'a, str>>,
    pub message: Option<Cow<'a, str>>,
}

/// What the rest of a header's name follows. `kafka_` is for retry topics, and `x-` is Spring Cloud Stream's.
const SPRING: [&str; 4] = ["kafka_dlt-key-", "kafka_dlt-", "kafka_", "x-"];
const SPRING_FIELDS: [&str; 10] = [
    "original-topic",
    "original-partition",
    "original-offset",
    "original-timestamp",
    "original-timestamp-type",
    "original-consumer-group",
    "exception-fqcn",
    "exception-cause-fqcn",
    "exception-message",
    "exception-stacktrace",
];
const RETRY: &str = "retry_topic-";
const CONNECT: &str = "__connect.errors.";

/// The header's dialect, and its name within that.
fn classify(name: &[u8]) -> Option<(Dialect, &str)> {
    let name = str::from_utf8(name).ok()?;
    let spring = || SPRING.iter().find_map(|prefix| name.strip_prefix(prefix).filter(|it| SPRING_FIELDS.contains(it)));
    match name.strip_prefix(CONNECT) {
        Some(field) => Some((Dialect::Connect, field)),
        None if name.starts_with(RETRY) => Some((Dialect::Spring, name)),
        None => spring().map(|field| (Dialect::Spring, field)),
    }
}

/// Whether the failure added this header, so that the original record did not have it.
pub fn is_error_header(name: &[u8]) -> bool {
    classify(name).is_some()
}

impl<'a> DeadLetter<'a> {
    /// `None` if the record has no error header.
    pub fn read(record: &RecordRef<'a>) -> Option<Self> {
        let (dialect, _) = record.headers().find_map(|(name, _)| classify(name))?;
        let all = |field: &'static str| {
            record.headers().filter(move |(name, _)| classify(name) == Some((dialect, field))).filter_map(|it| it.1)
        };
        let first_text = |field| all(field).next().map(String::from_utf8_lossy);
        let last_text = |field| all(field).last().map(String::from_utf8_lossy);
        let number = |field| all(field).next().and_then(|bytes| written(bytes).or_else(|| big_endian(bytes)));
        let [topic, partition, offset, class, message, stack_trace] = match dialect {
            Dialect::Spring => [
                "original-topic",
                "original-partition",
                "original-offset",
                "exception-fqcn",
                "exception-message",
                "exception-stacktrace",
            ],
            Dialect::Connect => {
                ["topic", "partition", "offset", "exception.class.name", "exception.message", "exception.stacktrace"]
            }
        };
        let exception = Exception { class: last_text(class), message: last_text(message) };
        let named_cause = || Some(Exception { class: Some(last_text("exception-cause-fqcn")?), message: None });
        Some(Self {
            dialect,
            origin: Origin {
                topic: first_text(topic),
                partition: number(partition).and_then(|number| number.try_into().ok()),
                offset: number(offset),
                timestamp: number("original-timestamp").or_else(|| number("retry_topic-original-timestamp")),
                group: first_text("original-consumer-group"),
            },
            root_cause: all(stack_trace).last().and_then(innermost).or_else(named_cause).unwrap_or(exception.clone()),
            exception,
            stack_trace: last_text(stack_trace),
            attempts: all("retry_topic-attempts").last().and_then(big_endian),
            due: all("retry_topic-backoff-timestamp").last().and_then(big_endian),
            connector: last_text("connector.name"),
            stage: last_text("stage"),
        })
    }

    /// The root cause's message, or else the one that there is.
    pub fn reason(&self) -> Option<&str> {
        self.root_cause.message.as_deref().or(self.exception.message.as_deref())
    }

    /// The root cause on one line, with no package before its class.
    pub fn in_short(&self) -> String {
        let class = self.root_cause.class.as_deref().and_then(|class| class.rsplit('.').next());
        let parts: Vec<&str> = class.into_iter().chain(self.reason().and_then(|it| it.lines().next())).collect();
        if parts.is_empty() { "cause unknown".into() } else { parts.join(": ") }
    }
}

/// Connect writes digits, as do some ports of Spring's headers. No real binary number consists of digits alone.
fn written(bytes: &[u8]) -> Option<i64> {
    str::from_utf8(bytes).ok().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

/// An `int`, a `long`, or as few bytes as a `BigInteger` needs. A negative one stands for "unknown".
fn big_endian(bytes: &[u8]) -> Option<i64> {
    let fits = bytes.len() <= 8 && bytes.first().is_some_and(|&first| first < 0x80);
    fits.then(|| bytes.iter().fold(0, |number, &byte| number << 8 | i64::from(byte)))
}

/// The last `Caused by:` of a Java stack trace. Those of suppressed exceptions are indented.
fn innermost(stack_trace: &[u8]) -> Option<Exception<'_>> {
    let line = stack_trace.rsplit(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"Caused by: "))?;
    let mut parts = line.splitn(2, |&byte| byte == b':').map(|part| String::from_utf8_lossy(part.trim_ascii()));
    Some(Exception { class: parts.next(), message: parts.next() })
}

#[cfg(test)]
mod tests {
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
            stand_in: None,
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
        let origin = Origin {
            topic: Some("orders".into()),
            partition: Some(3),
            offset: Some(5_000_000_049),
            timestamp: Some(1_700_000_000_000),
            group: Some("billing".into()),
        };
        assert_eq!((letter.dialect, letter.origin), (Dialect::Spring, origin));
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
        assert_eq!((letter.attempts, letter.due), (Some(3), Some(1_700_000_002_000)));
        assert_eq!(letter.root_cause, exception("a.Second", None));
    }

    #[test]
    fn connects_numbers_are_text() {
        let record = record(&[
            ("__connect.errors.topic", b"orders"),
            ("__connect.errors.partition", b"1024"),
            ("__connect.errors.offset", b"12345678"),
            ("__connect.errors.connector.name", b"warehouse"),
            ("__connect.errors.stage", b"VALUE_CONVERTER"),
            ("__connect.errors.exception.class.name", b"a.DataException"),
        ]);
        let letter = DeadLetter::read(&record.view()).unwrap();
        assert_eq!((letter.origin.partition, letter.origin.offset), (Some(1024), Some(12_345_678)));
        assert_eq!((letter.connector.unwrap(), letter.stage.unwrap()), ("warehouse".into(), "VALUE_CONVERTER".into()));
        assert_eq!((letter.dialect, letter.root_cause), (Dialect::Connect, exception("a.DataException", None)));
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
}
