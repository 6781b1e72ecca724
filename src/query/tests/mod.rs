mod habits;
mod meaning;
mod payloads;
pub mod properties;
mod reports;
mod syntax;

use std::sync::Arc;

use super::{MatchResult, Matcher, Query};
use crate::model::{Header, Record, Timestamp, TimestampKind};
use crate::payload::Decoder;

/// 2024-05-01T00:00:00Z.
const NOW: i64 = 1_714_521_600_000;

fn query(text: &str) -> Arc<Query> {
    Arc::new(Query::parse(text, NOW).unwrap_or_else(|error| panic!("{text}: {error:?}")))
}

fn record(value: impl Into<Vec<u8>>) -> Record {
    Record {
        topic: "orders".into(),
        partition: 3,
        offset: 1001,
        timestamp: Some(Timestamp { millis: NOW - 60_000, kind: TimestampKind::Create }),
        key: None,
        value: Some(value.into()),
        headers: Vec::new(),
        masked: None,
    }
}

fn header(name: &str, value: Option<&str>) -> Header {
    Header { name: name.into(), value: value.map(Into::into) }
}

fn result(text: &str, record: &Record, decoder: &Decoder) -> MatchResult {
    Matcher::new(query(text)).test(&record.view(), decoder)
}

/// Each of `matching` must match the record, and none of `others` may.
#[track_caller]
fn check(record: &Record, matching: &[&str], others: &[&str]) {
    for (texts, expected) in [(matching, MatchResult::Match), (others, MatchResult::NoMatch)] {
        for text in texts {
            assert_eq!(result(text, record, &Decoder::default()), expected, "{text} as {}", query(text).explain());
        }
    }
}
