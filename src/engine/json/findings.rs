//! What is wrong, with its evidence.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnosis::{Coverage, Finding, FindingSubject, StallStart};

/// Something that is wrong, with its evidence.
#[derive(Serialize, JsonSchema)]
pub struct FindingJson<'a> {
    kind: &'static str,
    severity: &'static str,
    group: Option<&'a str>,
    topic: Option<&'a str>,
    partition: Option<i32>,
    broker: Option<i32>,
    /// Only in a finding about a connector.
    #[serde(skip_serializing_if = "Option::is_none")]
    connector: Option<&'a str>,
    summary: &'a str,
    since: Option<SinceJson>,
    evidence: &'a [String],
    next_step: &'a str,
}

pub fn finding_json(Finding { kind, severity, subject, text }: &Finding) -> FindingJson<'_> {
    let (group, topic, broker) = match subject {
        FindingSubject::Group(name) => (Some(&**name), None, None),
        FindingSubject::Topic(name) => (None, Some(&**name), None),
        FindingSubject::Broker(id) => (None, None, Some(*id)),
        FindingSubject::Connector { group, .. } => (group.as_deref(), None, None),
    };
    FindingJson {
        kind: kind.name(),
        severity: severity.name(),
        group,
        topic: text.place.as_ref().map(|place| &*place.0).or(topic),
        partition: text.place.as_ref().map(|place| place.1),
        broker,
        connector: if let FindingSubject::Connector { id, .. } = subject { Some(id) } else { None },
        summary: &text.summary,
        since: text.since.map(since_json),
        evidence: &text.evidence,
        next_step: text.next_step,
    }
}

/// When a stall began, and how that is known.
#[derive(Serialize, JsonSchema)]
pub struct SinceJson {
    time: i64,
    exact: bool,
    source: &'static str,
}

pub fn since_json(since: StallStart) -> SinceJson {
    SinceJson { time: since.onset.millis, exact: since.onset.is_exact, source: since.source.name() }
}

/// What a check has left open.
#[derive(Serialize, JsonSchema)]
pub struct CoverageJson<'a> {
    /// If false, no findings does not mean that all is well.
    complete: bool,
    /// The groups that too little is known of to judge them.
    pub undecided: Vec<&'a str>,
    /// What could not be checked.
    pub unseen: Vec<String>,
}

pub fn coverage_json(coverage: &Coverage) -> CoverageJson<'_> {
    CoverageJson {
        complete: coverage.is_complete(),
        undecided: coverage.undecided.iter().map(|(group, _)| &**group).collect(),
        unseen: coverage.gaps.iter().map(ToString::to_string).collect(),
    }
}
