//! What a dead letter's headers say of where it came from and why it failed.
//!
//! A record that fails again keeps its earlier headers, perhaps another framework's. The latest failure counts.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::RecordRef;

/// Whose headers they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Spring,
    Connect,
    Streams,
}

impl Framework {
    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spring => "spring",
            Self::Connect => "connect",
            Self::Streams => "streams",
        }
    }

    /// Of the origin's topic, partition and offset, and of the exception's class, message and stack trace.
    fn fields(self) -> [&'static str; 6] {
        match self {
            Self::Spring => [
                "original-topic",
                "original-partition",
                "original-offset",
                "exception-fqcn",
                "exception-message",
                "exception-stacktrace",
            ],
            Self::Connect => {
                ["topic", "partition", "offset", "exception.class.name", "exception.message", "exception.stacktrace"]
            }
            Self::Streams => ["topic", "partition", "offset", "exception", "message", "stacktrace"],
        }
    }
}

/// The texts are outside text, and a field is `None` where its header is missing or malformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter<'a> {
    pub framework: Framework,
    pub origin: DeadLetterOrigin<'a>,
    pub exception: Exception<'a>,
    /// The innermost exception, which is `exception` itself if that wraps none.
    pub root_cause: Exception<'a>,
    pub stack_trace: Option<Cow<'a, str>>,
    /// How many deliveries have failed, through Spring's retry topics.
    pub attempts: Option<i64>,
    /// Connect's connector, and the stage that failed, such as `VALUE_CONVERTER`.
    pub connector: Option<Cow<'a, str>>,
    pub stage: Option<Cow<'a, str>>,
}

/// Where the record that failed was read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeadLetterOrigin<'a> {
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

/// The start of each writer's headers. `kafka_` is for retry topics, and `x-` is Spring Cloud Stream's.
const WRITERS: [(&str, Framework); 5] = [
    ("kafka_dlt-", Framework::Spring),
    ("kafka_", Framework::Spring),
    ("x-", Framework::Spring),
    ("__connect.errors.", Framework::Connect),
    ("__streams.errors.", Framework::Streams),
];
/// Spring's prefixes start other headers too, so its fields are listed.
const SPRING_FIELDS: [&str; 10] = [
    "original-topic",
    "original-partition",
    "original-offset",
    "original-timestamp",
    "original-timestamp-type",
    GROUP,
    "exception-fqcn",
    CAUSE,
    "exception-message",
    "exception-stacktrace",
];
const GROUP: &str = "original-consumer-group";
const CAUSE: &str = "exception-cause-fqcn";
const RETRY: &str = "retry_topic-";

/// An error header's name, taken apart.
#[derive(Clone, Copy)]
struct Name<'a> {
    /// A place among the `WRITERS`.
    writer: usize,
    field: &'a str,
}

fn classify(name: &[u8]) -> Option<Name<'_>> {
    let name = str::from_utf8(name).ok()?;
    WRITERS.iter().enumerate().find_map(|(writer, &(prefix, framework))| {
        let field = name.strip_prefix(prefix)?;
        if framework != Framework::Spring {
            return Some(Name { writer, field });
        }
        // A key that could not be read has exception headers of its own.
        let field = field.strip_prefix("key-").filter(|rest| rest.starts_with("exception-")).unwrap_or(field);
        SPRING_FIELDS.contains(&field).then_some(Name { writer, field })
    })
}

/// Whether the failure added this header, so that the original record did not have it.
pub fn is_error_header(name: &[u8]) -> bool {
    is_retry_header(name) || classify(name).is_some()
}

/// Spring counts a record's deliveries in these. One that is sent again with them has no retries left.
pub fn is_retry_header(name: &[u8]) -> bool {
    name.starts_with(RETRY.as_bytes())
}

impl<'a> DeadLetter<'a> {
    /// `None` if the record has no error header.
    pub fn read(record: &RecordRef<'a>) -> Option<Self> {
        let names = || record.headers().map(|(name, _)| classify(name));
        // Retry topics write the group with the plain recoverer's prefix, so it says nothing of who wrote last.
        let latest = names().flatten().filter(|name| name.field != GROUP).last();
        let writer = latest.or_else(|| names().flatten().last())?.writer;
        let framework = WRITERS[writer].1;
        let [topic, partition, offset, class, message, stack_trace] = framework.fields();
        let is = move |name: Option<Name>, field: &str| {
            name.is_some_and(|name| name.field == field && (name.writer == writer || field == GROUP))
        };
        let all = |field: &'static str| {
            record.headers().filter(move |(name, _)| is(classify(name), field)).filter_map(|(_, value)| value)
        };
        // Retry headers from before this writer's first origin are those of an earlier failure.
        let first_origin = names().position(|name| is(name, topic)).unwrap_or(0);
        let retry = |field: &'static str| {
            let own = record.headers().skip(first_origin).filter(|_| framework == Framework::Spring);
            own.filter(move |(name, _)| name.strip_prefix(RETRY.as_bytes()) == Some(field.as_bytes()))
                .filter_map(|header| header.1)
        };
        // Along retry topics, the later sets of origin headers name only those topics.
        let is_retried = retry("attempts").next().is_some();
        let origin = |field| if is_retried { all(field).next() } else { all(field).last() };
        let number = |field| origin(field).and_then(|bytes| written(bytes).or_else(|| big_endian(bytes)));
        let last_text = |field| all(field).last().map(String::from_utf8_lossy);
        // Those do not replace a group that an earlier failure left, which may then be another's.
        let earlier_origins = || names().take(first_origin).flatten().any(|name| name.field == topic);
        let has_own_group = framework == Framework::Spring && !(is_retried && earlier_origins());

        let exception = Exception { class: last_text(class), message: last_text(message) };
        let named_cause = || Some(Exception { class: Some(last_text(CAUSE)?), message: None });
        Some(Self {
            framework,
            origin: DeadLetterOrigin {
                topic: origin(topic).map(String::from_utf8_lossy),
                partition: number(partition).and_then(|number| number.try_into().ok()),
                offset: number(offset),
                timestamp: number("original-timestamp").or_else(|| big_endian(retry("original-timestamp").next()?)),
                group: origin(GROUP).filter(|_| has_own_group).map(String::from_utf8_lossy),
            },
            root_cause: all(stack_trace).last().and_then(innermost).or_else(named_cause).unwrap_or(exception.clone()),
            exception,
            stack_trace: last_text(stack_trace),
            // The header has the number of the next delivery.
            attempts: retry("attempts").last().and_then(big_endian).map(|next| (next - 1).max(0)),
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
        let parts: Vec<&str> =
            class.into_iter().chain(self.reason().and_then(|reason| reason.lines().next())).collect();
        if parts.is_empty() { "cause unknown".into() } else { parts.join(": ") }
    }
}

/// Tells a record that failed from one that was sent again with its old error headers. It takes them in order of time.
#[derive(Default)]
pub struct Failures {
    /// The topic in which each failure was first seen, by a hash of its headers.
    seen: HashMap<u64, Arc<str>>,
}

impl Failures {
    /// `is_for_failures` says whether the record's topic is, by its name, one of dead letters.
    pub fn is_resent(&mut self, record: &RecordRef, is_for_failures: bool) -> bool {
        let Some(letter) = DeadLetter::read(record) else { return false };
        let own = record.headers().filter(|(name, _)| classify(name).is_some());
        let failure = own.fold(0, |seed, (_, value)| xxh3_64_with_seed(value.unwrap_or_default(), seed));
        let first = self.seen.entry(failure).or_insert_with(|| record.topic.clone());
        let is_home = letter.origin.topic.as_deref() == Some(record.topic);
        is_home || first != record.topic && letter.attempts.is_none() && !is_for_failures
    }
}

/// Connect and Streams write digits, as do some ports of Spring's headers. No real binary number consists of digits alone.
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
}
