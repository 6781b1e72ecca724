//! What a dead letter's headers say of where it came from and why it failed.
//!
//! A record that fails again keeps its earlier headers, perhaps another framework's. The latest failure counts.

mod names;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use names::{Framework, added_headers, is_dead_letter_topic, is_error_header, is_retry_header};

use super::{RecordRef, time};
use names::{Fields, Name, OLD_KARAFKA, SPRING_CAUSE, SPRING_GROUP, SPRING_RETRY, WRITERS, classify, error_headers};

/// The texts are outside text, and a field is `None` where its header is missing or malformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter<'a> {
    pub framework: Framework,
    pub origin: DeadLetterOrigin<'a>,
    pub exception: Exception<'a>,
    /// The innermost exception, which is `exception` itself if that wraps none.
    pub root_cause: Exception<'a>,
    pub stack_trace: Option<Cow<'a, str>>,
    /// How many deliveries have failed, where the framework counts them.
    pub attempts: Option<i64>,
    /// Connect's connector, and the stage that failed, such as `VALUE_CONVERTER`.
    pub connector: Option<Cow<'a, str>>,
    pub stage: Option<Cow<'a, str>>,
    pub kept: Kept,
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

/// How much of the record that failed a dead letter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    Whole,
    /// Earlier versions of Karafka put the partition's number in its place.
    WithoutKey,
    /// A share group copies the key and the value only if it is told to.
    Nothing,
}

/// One of the error headers that a record has.
#[derive(Clone, Copy)]
struct ErrorHeader<'a> {
    name: Name<'a>,
    value: Option<&'a [u8]>,
    /// Among all of the record's headers.
    position: usize,
}

/// Whose failure was the last, as a place among the `WRITERS`.
fn latest_writer(topic: &str, headers: &[ErrorHeader]) -> Option<usize> {
    let is_smallrye = |header: &&ErrorHeader| header.name.framework() == Framework::SmallRye;
    let others = || headers.iter().filter(|header| !is_smallrye(header));
    // Retry topics write the group with the plain recoverer's prefix, so it says nothing of who wrote last.
    let last = others().rfind(|header| header.name.field != SPRING_GROUP).or_else(|| others().next_back());
    // SmallRye puts its headers first and the others put theirs last, so between them only the topic's name can tell.
    let names_origin = |header: &ErrorHeader| {
        header.name.field == "topic"
            && header.value.is_some_and(|origin| topic.contains(&*String::from_utf8_lossy(origin)))
    };
    let is_its_topic =
        || topic.starts_with("dead-letter-topic") || headers.iter().filter(is_smallrye).any(names_origin);
    let first = headers.iter().find(is_smallrye).filter(|_| last.is_none() || is_its_topic());
    first.or(last).map(|header| header.name.writer)
}

impl<'a> DeadLetter<'a> {
    /// `None` if the record has no error header.
    pub fn read(record: &RecordRef<'a>) -> Option<Self> {
        let headers = error_headers(record);
        let writer = latest_writer(record.topic, &headers)?;
        let mut letter = match WRITERS[writer].1 {
            Framework::SmallRye => Self::of_smallrye(&headers, writer),
            _ => Self::of_appended(record, &headers, writer),
        };
        let partition = || letter.origin.partition.map(|partition| partition.to_string().into_bytes());
        letter.kept = match (letter.framework, record.key, record.value) {
            (Framework::ShareGroup, None, None) => Kept::Nothing,
            (Framework::Karafka, Some(key), _)
                if WRITERS[writer].0 == OLD_KARAFKA && partition().as_deref() == Some(key) =>
            {
                Kept::WithoutKey
            }
            _ => Kept::Whole,
        };
        Some(letter)
    }

    /// For the frameworks that add each failure's headers after the earlier ones, or in their place.
    fn of_appended(record: &RecordRef<'a>, headers: &[ErrorHeader<'a>], writer: usize) -> Self {
        let framework = WRITERS[writer].1;
        let Fields { topic, partition, offset, group, class, message, stack_trace, attempts } = framework.fields();
        let named = |field: &'static str| {
            let is_own = move |name: Name| name.field == field && (name.writer == writer || field == SPRING_GROUP);
            headers.iter().filter(move |header| is_own(header.name))
        };
        let all = |field: &'static str| named(field).filter_map(|header| header.value);
        // Retry headers from before this writer's first origin are those of an earlier failure.
        let first_origin = named(topic).next().map_or(0, |header| header.position);
        let retry = |field: &'static str| {
            let own = record.headers().skip(first_origin).filter(|_| framework == Framework::Spring);
            own.filter(move |(name, _)| name.strip_prefix(SPRING_RETRY.as_bytes()) == Some(field.as_bytes()))
                .filter_map(|header| header.1)
        };
        // Along retry topics, the later sets of origin headers name only those topics.
        let is_retried = retry("attempts").next().is_some();
        let origin = |field| if is_retried { all(field).next() } else { all(field).next_back() };
        let number = |field| origin(field).and_then(|bytes| written(bytes).or_else(|| big_endian(bytes)));
        let last_text = |field: Option<&'static str>| all(field?).next_back().map(String::from_utf8_lossy);
        // Those do not replace a group that an earlier failure left, which may then be another's.
        let has_earlier_origin =
            headers.iter().any(|header| header.position < first_origin && header.name.field == topic);
        let has_own_group = !(is_retried && has_earlier_origin);

        let exception = Exception { class: last_text(class), message: last_text(message) };
        let named_cause = || Some(Exception { class: Some(last_text(Some(SPRING_CAUSE))?), message: None });
        let root_cause = stack_trace.and_then(|field| all(field).next_back()).and_then(innermost).or_else(named_cause);
        // Spring's header has the number of the next delivery.
        let retried = || retry("attempts").last().and_then(big_endian).map(|next| (next - 1).max(0));
        Self {
            framework,
            origin: DeadLetterOrigin {
                topic: origin(topic).map(String::from_utf8_lossy),
                partition: number(partition).and_then(|number| number.try_into().ok()),
                offset: number(offset),
                timestamp: number("original-timestamp").or_else(|| big_endian(retry("original-timestamp").next()?)),
                group: group.and_then(origin).filter(|_| has_own_group).map(String::from_utf8_lossy),
            },
            root_cause: root_cause.unwrap_or(exception.clone()),
            exception,
            stack_trace: last_text(stack_trace),
            attempts: attempts.and_then(number).or_else(retried),
            connector: last_text(Some("connector.name")),
            stage: last_text(Some("stage")),
            kept: Kept::Whole,
        }
    }

    /// Each failure puts its headers before the earlier ones, and ends them with the offset.
    fn of_smallrye(headers: &[ErrorHeader<'a>], writer: usize) -> Self {
        let own: Vec<ErrorHeader> = headers.iter().copied().filter(|header| header.name.writer == writer).collect();
        let value =
            |headers: &[ErrorHeader<'a>], field: &str| headers.iter().find(|header| header.name.field == field)?.value;
        let text = |headers: &[ErrorHeader<'a>], field: &str| value(headers, field).map(String::from_utf8_lossy);
        let number = |headers: &[ErrorHeader<'a>], field: &str| value(headers, field).and_then(written);
        let failures: Vec<&[ErrorHeader]> = own.split_inclusive(|header| header.name.field == "offset").collect();
        let latest = failures.first().copied().unwrap_or_default();
        // A retry topic's name ends in its delay. The failure before the retries is the one in the main topic.
        let retries = number(&own, "count");
        let is_retry = |failure: &[ErrorHeader<'a>]| {
            let topic = text(failure, "topic").unwrap_or_default();
            topic.rsplit_once('_').is_some_and(|(_, delay)| written(delay.as_bytes()).is_some())
        };
        let later = failures.iter().take(retries.unwrap_or(0) as usize).take_while(|failure| is_retry(failure)).count();
        let first = failures.get(later).copied().unwrap_or(latest);

        let exception = Exception { class: text(latest, "exception-class-name"), message: text(latest, "reason") };
        let cause = Exception { class: text(latest, "cause-class-name"), message: text(latest, "cause") };
        Self {
            framework: Framework::SmallRye,
            origin: DeadLetterOrigin {
                topic: text(first, "topic"),
                partition: number(first, "partition").and_then(|number| number.try_into().ok()),
                offset: number(first, "offset"),
                timestamp: number(&own, "original-timestamp"),
                group: None,
            },
            root_cause: if cause == Exception::default() { exception.clone() } else { cause },
            exception,
            stack_trace: None,
            attempts: retries.map(|retries| retries.saturating_add(1)),
            connector: None,
            stage: None,
            kept: Kept::Whole,
        }
    }

    fn may_be_in_retry_topic(&self) -> bool {
        self.attempts.is_some() && matches!(self.framework, Framework::Spring | Framework::SmallRye)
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
        is_home || first != record.topic && !letter.may_be_in_retry_topic() && !is_for_failures
    }
}

/// The number or the time in one of Spring's headers, which hold them as bytes.
pub fn binary_header_text(name: &[u8], value: &[u8]) -> Option<String> {
    let of_failure = || classify(name).filter(|name| name.framework() == Framework::Spring).map(|name| name.field);
    let text = str::from_utf8(name).ok()?;
    let field = text.strip_prefix(SPRING_RETRY).or_else(of_failure).unwrap_or(text);
    let number = big_endian(value).filter(|_| written(value).is_none())?;
    match field {
        "kafka_deliveryAttempt" => Some(number.to_string()),
        _ if field == text => None,
        "original-partition" | "original-offset" | "attempts" => Some(number.to_string()),
        "original-timestamp" | "backoff-timestamp" => Some(time::format_rfc3339(number)),
        _ => None,
    }
}

/// All but Spring write digits, as do some ports of Spring's headers. No real binary number consists of digits alone.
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
