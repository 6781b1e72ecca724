//! Where did this id go? Its records in the order of time, and what became of each topic that was asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::dead_letter::Failures;
use crate::model::{Problem, Record, text};
use crate::projection::evidence::is_dead_letter_topic;
use crate::records::ReadSummary;

const MAX_HIT_BYTES: usize = 64_000_000;

/// The topics of a trace.
#[derive(Clone, Debug, Default)]
pub struct TraceTopics {
    pub readable: Vec<Arc<str>>,
    /// Not even their partitions could be had.
    pub closed: Vec<(Arc<str>, Problem)>,
}

/// Whether a trace found its value in a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Presence {
    Found,
    /// Nothing was found, and some of the topic could not be seen.
    Unreadable,
    Absent,
}

impl Presence {
    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        self.into()
    }
}

/// What a trace found in one topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicStatus {
    pub topic: Arc<str>,
    pub hits: u64,
    /// The code and the words of the first thing that could not be seen.
    pub unseen: Option<(&'static str, String)>,
}

impl TopicStatus {
    pub fn presence(&self) -> Presence {
        match self {
            Self { hits: 1.., .. } => Presence::Found,
            Self { unseen: Some(_), .. } => Presence::Unreadable,
            _ => Presence::Absent,
        }
    }
}

/// One record of a trace.
#[derive(Clone, Debug)]
pub struct Hop {
    pub record: Arc<Record>,
    /// Milliseconds since the hop before. `None` for the first, and where a time is missing.
    pub delay: Option<u64>,
    /// It has the error headers of an earlier failure, and has not failed again.
    pub resent: bool,
}

/// A record with no time comes last.
type HitOrder = (bool, Option<i64>, Arc<str>, i32, i64);

/// A trace's records in the order of time. Keeps the oldest hits, and counts all.
pub struct Timeline {
    most: usize,
    hits: BTreeMap<HitOrder, Arc<Record>>,
    bytes: usize,
    /// The oldest that was dropped. Nothing after it is kept, so the timeline has no holes.
    horizon: Option<HitOrder>,
    counts: BTreeMap<Arc<str>, u64>,
}

impl Timeline {
    pub fn new(most: usize) -> Self {
        Self { most, hits: BTreeMap::new(), bytes: 0, horizon: None, counts: BTreeMap::new() }
    }

    pub fn add(&mut self, records: &[Arc<Record>]) {
        for record in records {
            *self.counts.entry(record.topic.clone()).or_default() += 1;
            let millis = record.millis();
            let order = (millis.is_none(), millis, record.topic.clone(), record.partition, record.offset);
            if self.horizon.as_ref().is_none_or(|horizon| order < *horizon) {
                self.bytes += record.footprint();
                self.hits.insert(order, record.clone());
            }
            while self.hits.len() > self.most || (self.bytes > MAX_HIT_BYTES && self.hits.len() > 1) {
                let Some((order, dropped)) = self.hits.pop_last() else { break };
                self.bytes -= dropped.footprint();
                self.horizon = Some(order);
            }
        }
    }

    /// With those that were not kept.
    pub fn found(&self) -> u64 {
        self.counts.values().sum()
    }

    pub fn hops(&self) -> Vec<Hop> {
        let mut before = None;
        let mut failures = Failures::default();
        let hop = |record: &Arc<Record>| {
            let delay = std::mem::replace(&mut before, record.millis()).zip(record.millis());
            let resent = failures.is_resent(&record.view(), is_dead_letter_topic(&record.topic));
            Hop { record: record.clone(), delay: delay.map(|(before, now)| now.abs_diff(before)), resent }
        };
        self.hits.values().map(hop).collect()
    }

    /// Completes the summary of the read, and gives each topic's status, those with hits first. Holding as many hits
    /// as were `asked` for is complete.
    pub fn conclude(&self, route: &TraceTopics, asked: Option<usize>, summary: &mut ReadSummary) -> Vec<TopicStatus> {
        let found = self.found();
        let kept = self.hits.len();
        (summary.records, summary.limited) = (kept as u64, self.horizon.is_some());
        if summary.limited && asked != Some(kept) {
            summary.cut_short(format!(
                "only the oldest {kept} of {found} hits are shown, since a trace holds at most {}, or {}; narrow the \
                 time or the topics, or search for the value instead",
                self.most,
                text::size(MAX_HIT_BYTES as u64)
            ));
        }
        summary.partial |= !route.closed.is_empty();
        let first_gaps: BTreeMap<_, _> = summary.gaps.iter().rev().map(|gap| (&gap.topic, gap)).collect();
        let read = route.readable.iter().map(|topic| TopicStatus {
            topic: topic.clone(),
            hits: self.counts.get(topic).copied().unwrap_or(0),
            unseen: first_gaps.get(topic).map(|gap| (gap.reason.code(), gap.detail.clone())),
        });
        let closed = route.closed.iter().map(|(topic, problem)| TopicStatus {
            topic: topic.clone(),
            hits: 0,
            unseen: Some((problem.code.as_str(), problem.to_string())),
        });
        let mut statuses: Vec<TopicStatus> = read.chain(closed).collect();
        statuses.sort_by_key(|status| (status.presence(), status.topic.clone()));
        statuses
    }
}

/// `38ms`, `4.210s`, `12m 05s`, `3h 20m`, `2d 04h`.
pub fn delay_in_words(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis}ms"),
        seconds @ 1..60 => format!("{seconds}.{:03}s", millis % 1000),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
