//! What each framework calls its error headers.

use super::ErrorHeader;
use crate::model::RecordRef;

/// Whose headers they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Spring,
    Connect,
    Streams,
    /// The broker itself writes these (KIP-1191).
    ShareGroup,
    SmallRye,
    Karafka,
}

/// What follows a framework's prefix.
pub(super) struct Fields {
    pub topic: &'static str,
    pub partition: &'static str,
    pub offset: &'static str,
    pub group: Option<&'static str>,
    pub class: Option<&'static str>,
    pub message: Option<&'static str>,
    pub stack_trace: Option<&'static str>,
    pub attempts: Option<&'static str>,
}

const ORIGIN_ONLY: Fields = Fields {
    topic: "topic",
    partition: "partition",
    offset: "offset",
    group: None,
    class: None,
    message: None,
    stack_trace: None,
    attempts: None,
};

impl Framework {
    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spring => "spring",
            Self::Connect => "connect",
            Self::Streams => "streams",
            Self::ShareGroup => "share-group",
            Self::SmallRye => "smallrye",
            Self::Karafka => "karafka",
        }
    }

    pub(super) fn fields(self) -> Fields {
        let java = |class, message, stack_trace| Fields {
            class: Some(class),
            message: Some(message),
            stack_trace: Some(stack_trace),
            ..ORIGIN_ONLY
        };
        match self {
            Self::Spring => Fields {
                topic: "original-topic",
                partition: "original-partition",
                offset: "original-offset",
                group: Some(SPRING_GROUP),
                ..java("exception-fqcn", "exception-message", "exception-stacktrace")
            },
            Self::Connect => java("exception.class.name", "exception.message", "exception.stacktrace"),
            Self::Streams => java("exception", "message", "stacktrace"),
            Self::ShareGroup => Fields {
                group: Some("group"),
                message: Some("message"),
                attempts: Some("delivery.count"),
                ..ORIGIN_ONLY
            },
            Self::Karafka => Fields { group: Some("consumer_group"), attempts: Some("attempts"), ..ORIGIN_ONLY },
            Self::SmallRye => ORIGIN_ONLY,
        }
    }

    /// Where a prefix starts other headers too, all that may follow it.
    fn only_fields(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Spring => Some(&[
                "original-topic",
                "original-partition",
                "original-offset",
                "original-timestamp",
                "original-timestamp-type",
                SPRING_GROUP,
                "exception-fqcn",
                SPRING_CAUSE,
                "exception-message",
                "exception-stacktrace",
            ]),
            Self::SmallRye => Some(&[
                "topic",
                "partition",
                "offset",
                "exception-class-name",
                "reason",
                "cause-class-name",
                "cause",
                "count",
                "original-timestamp",
                "first-processing-timestamp",
            ]),
            Self::Karafka => Some(&["topic", "partition", "offset", "consumer_group", "attempts", "trace_id"]),
            Self::Connect | Self::Streams | Self::ShareGroup => None,
        }
    }
}

/// The start of each writer's headers. `kafka_` is for Spring's retry topics, and `x-` is Spring Cloud Stream's.
pub(super) const WRITERS: [(&str, Framework); 10] = [
    ("kafka_dlt-", Framework::Spring),
    ("kafka_", Framework::Spring),
    ("x-", Framework::Spring),
    ("__connect.errors.", Framework::Connect),
    ("__streams.errors.", Framework::Streams),
    ("__dlq.errors.", Framework::ShareGroup),
    ("dead-letter-", Framework::SmallRye),
    (SMALLRYE_RETRY, Framework::SmallRye),
    ("source_", Framework::Karafka),
    (OLD_KARAFKA, Framework::Karafka),
];
pub(super) const OLD_KARAFKA: &str = "original_";
pub(super) const SPRING_GROUP: &str = "original-consumer-group";
pub(super) const SPRING_CAUSE: &str = "exception-cause-fqcn";
pub(super) const SPRING_RETRY: &str = "retry_topic-";
const SMALLRYE_RETRY: &str = "delayed-retry-";

/// An error header's name, taken apart.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    /// A place among the `WRITERS`.
    pub writer: usize,
    pub field: &'a str,
}

impl Name<'_> {
    pub fn framework(self) -> Framework {
        WRITERS[self.writer].1
    }
}

pub(super) fn classify(name: &[u8]) -> Option<Name<'_>> {
    let name = str::from_utf8(name).ok()?;
    WRITERS.iter().enumerate().find_map(|(writer, &(prefix, framework))| {
        let field = name.strip_prefix(prefix)?;
        // In Spring, a key that could not be read has exception headers of its own.
        let field = field.strip_prefix("key-").filter(|rest| rest.starts_with("exception-")).unwrap_or(field);
        framework.only_fields().is_none_or(|fields| fields.contains(&field)).then_some(Name { writer, field })
    })
}

/// Karafka's names are also those of a record that it, or any pipeline, has merely passed on. They mean a failure
/// if they count attempts, or if nothing else explains why the record is in a topic of dead letters.
pub(super) fn error_headers<'a>(record: &RecordRef<'a>) -> Vec<ErrorHeader<'a>> {
    let headers = record.headers().enumerate();
    let mut headers: Vec<ErrorHeader> = headers
        .filter_map(|(position, (name, value))| Some(ErrorHeader { name: classify(name)?, value, position }))
        .collect();
    let is_karafka = |header: &ErrorHeader| header.name.framework() == Framework::Karafka;
    for writer in (0..WRITERS.len()).filter(|&writer| WRITERS[writer].1 == Framework::Karafka) {
        let has = |field: &str| headers.iter().any(|header| header.name.writer == writer && header.name.field == field);
        let is_failure = || has("attempts") || headers.iter().all(is_karafka) && is_dead_letter_topic(record.topic);
        if !(["topic", "partition", "offset"].into_iter().all(has) && is_failure()) {
            headers.retain(|header| header.name.writer != writer);
        }
    }
    headers
}

/// Whether a failure may have added this header.
pub fn is_error_header(name: &[u8]) -> bool {
    is_retry_header(name) || classify(name).is_some()
}

/// Tells the headers that failures added to this record, and that the original so did not have.
pub fn added_headers(record: &RecordRef) -> impl Fn(&[u8]) -> bool + use<> {
    let writers: Vec<usize> = error_headers(record).iter().map(|header| header.name.writer).collect();
    move |name| is_retry_header(name) || classify(name).is_some_and(|name| writers.contains(&name.writer))
}

/// Spring and SmallRye count a record's deliveries in these. One that is sent again with them has no retries left.
pub fn is_retry_header(name: &[u8]) -> bool {
    let of_smallrye = name.strip_prefix(SMALLRYE_RETRY.as_bytes());
    name.starts_with(SPRING_RETRY.as_bytes())
        || matches!(of_smallrye, Some(b"count" | b"original-timestamp" | b"first-processing-timestamp"))
}

/// By its name: `orders.DLT`, `dlq-orders`, `orders_dead_letters`.
pub fn is_dead_letter_topic(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(['.', '-', '_']).any(|word| matches!(word, "dlq" | "dlt"))
        || name.replace(['.', '-', '_'], "").contains("deadletter")
}
