//! What a list of records is about, and what its reads could not see.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::config::user_state::places::RecordsPlace;
use crate::model::{Gap, GapReason, Warning};
use crate::query::Query;
use crate::records::{IndexUse, Selection};

const MAX_GAPS: usize = 1000;

/// Which records a list is about.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub selection: Selection,
    /// As it was typed. Empty with no query.
    pub query_text: String,
}

impl Scope {
    pub fn of(topics: Vec<String>) -> Self {
        let selection = Selection { topics, index: IndexUse::Rows, ..Selection::default() };
        Self { selection, query_text: String::new() }
    }

    pub fn of_topic(topic: &str) -> Self {
        Self::of(vec![topic.to_owned()])
    }

    pub fn of_partition(topic: &str, partition: i32) -> Self {
        let mut scope = Self::of_topic(topic);
        scope.selection.partitions.insert(partition);
        scope
    }

    pub fn with_query(&self, text: &str, query: Option<Query>) -> Self {
        let selection = Selection { query: query.map(Arc::new), ..self.selection.clone() };
        Self { selection, query_text: text.trim().to_owned() }
    }

    /// The text of a query for those of its records that also match `terms`.
    pub fn narrowed_by(&self, terms: &str) -> String {
        let has_choice = self.selection.query.as_ref().is_some_and(|query| query.explain().contains(" OR "));
        match self.query_text.as_str() {
            "" => terms.into(),
            earlier if terms.is_empty() => earlier.into(),
            earlier if has_choice => format!("({earlier}) {terms}"),
            earlier => format!("{earlier} {terms}"),
        }
    }

    /// For a count, which unlike a list's rows cannot be checked against Kafka later.
    pub fn verified(mut self) -> Self {
        if !self.is_offline() {
            self.selection.index = IndexUse::Auto;
        }
        self
    }

    pub fn is_search(&self) -> bool {
        self.selection.query.is_some()
    }

    pub fn is_offline(&self) -> bool {
        self.selection.index == IndexUse::Offline
    }

    /// The topic, if there is just one.
    pub fn topic(&self) -> Option<&str> {
        self.selection.topics.first().filter(|_| !self.spans_topics()).map(String::as_str)
    }

    pub fn spans_topics(&self) -> bool {
        self.selection.topics.len() > 1 || self.selection.topics.iter().any(|name| name.contains(['*', '?', '[', '{']))
    }

    /// Whether it may hold records of any of these topics.
    pub fn may_include(&self, topics: &BTreeSet<&str>) -> bool {
        self.topic().map_or(!topics.is_empty(), |topic| topics.contains(topic))
    }

    pub fn place(&self, bounds: TimeBounds) -> RecordsPlace {
        let selection = &self.selection;
        let text =
            |query: &Arc<Query>| if bounds == TimeBounds::Fixed { query.pinned() } else { query.source().into() };
        RecordsPlace {
            topics: selection.topics.clone(),
            query: selection.query.as_ref().map(|query| text(query).trim().to_owned()),
            partitions: selection.partitions.clone(),
            since: selection.since,
            until: selection.until,
            ..RecordsPlace::default()
        }
    }

    pub fn title(&self) -> String {
        match self.selection.topics.as_slice() {
            [first, second, rest @ ..] if rest.len() > 1 => format!("{first}, {second} and {} more", rest.len()),
            topics => topics.join(", "),
        }
    }

    /// The limits on partitions and time, in words.
    pub fn limits(&self, time: impl Fn(i64) -> String) -> Vec<String> {
        let Selection { partitions, since, until, .. } = &self.selection;
        let noun = if partitions.len() == 1 { "partition" } else { "partitions" };
        let partitions = (!partitions.is_empty()).then(|| format!("{noun} {}", ranges(partitions)));
        let since = since.map(|millis| format!("since {}", time(millis)));
        let until = until.map(|millis| format!("until {}", time(millis)));
        [partitions, since, until].into_iter().flatten().collect()
    }
}

/// `0,3-5`.
pub fn ranges(numbers: &BTreeSet<i32>) -> String {
    let numbers: Vec<i32> = numbers.iter().copied().collect();
    let runs = numbers.chunk_by(|earlier, later| later.checked_sub(*earlier) == Some(1)).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(i32::to_string).collect::<Vec<_>>().join(","),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// Whether a view that is opened again is to reach up to that later time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeBounds {
    /// For coming back: what is new by then shows too.
    Open,
    /// For another person or another day: the same records.
    Fixed,
}

/// What the reads of a list could not see.
#[derive(Default)]
pub struct ReadGaps {
    pub list: Vec<Gap>,
    /// There were more gaps than are kept.
    pub overflowed: bool,
    pub warnings: Vec<Warning>,
}

impl ReadGaps {
    pub fn add(&mut self, gaps: Vec<Gap>, warnings: Vec<Warning>) {
        for gap in gaps {
            if self.list.len() == MAX_GAPS {
                self.overflowed = true;
                break;
            }
            if !self.list.contains(&gap) {
                self.list.push(gap);
            }
        }
        for warning in warnings {
            if self.warnings.len() < MAX_GAPS && !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// Whether all that is missing is the check for records that came late, which the end of the list makes.
    pub fn is_only_unchecked(&self) -> bool {
        !self.list.is_empty() && self.list.iter().all(|gap| gap.reason == GapReason::Unchecked)
    }

    /// A partition that could not be read keeps its place in the cursor, so the next read covers it or names it again.
    pub fn forget_passing_gaps(&mut self) {
        self.list.retain(|gap| !gap.reason.is_resumable());
    }
}
