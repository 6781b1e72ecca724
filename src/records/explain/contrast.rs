//! Which records are to be explained, and which they are compared with.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::statistics::{BASELINE, CHOSEN};
use crate::model::{ErrorCode, Problem, RecordRef, time};
use crate::records::Selection;

/// How a selection's records are parted into the chosen ones and a baseline.
#[derive(Clone)]
pub enum Contrast {
    /// The query's matches, against the other records of the same partitions and times.
    Matches,
    /// The records from `since` to before `until`, against those of the same span before it.
    Window {
        since: i64,
        until: i64,
    },
    /// These partitions, against the others.
    Partitions(BTreeSet<i32>),
    Listed(Arc<ListedRecords>),
}

/// Records that another answer has picked from among a selection's matches.
pub struct ListedRecords {
    /// One word for them, such as `missing`.
    pub name: String,
    pub chosen: RecordSet,
    /// With `None`, all the other matches.
    pub baseline: Option<RecordSet>,
}

/// The positions of some records, as one bit for each offset.
#[derive(Clone, Default)]
pub struct RecordSet(HashMap<Arc<str>, HashMap<(i32, i64), u64>>);

impl RecordSet {
    pub fn insert(&mut self, topic: &Arc<str>, partition: i32, offset: i64) {
        *self.0.entry(topic.clone()).or_default().entry((partition, offset >> 6)).or_default() |= 1 << (offset & 63);
    }

    fn contains(&self, record: &RecordRef) -> bool {
        let bits = self.0.get(record.topic).and_then(|words| words.get(&(record.partition, record.offset >> 6)));
        bits.is_some_and(|bits| bits >> (record.offset & 63) & 1 == 1)
    }
}

impl Contrast {
    /// A query comes first, then a start in time, then partitions. `None` if the selection has none of them.
    pub fn of(selection: &Selection, now_ms: i64) -> Option<Self> {
        match selection {
            Selection { query: Some(_), .. } => Some(Self::Matches),
            Selection { since: Some(since), until, .. } => {
                Some(Self::Window { since: *since, until: until.unwrap_or(now_ms).max(*since) })
            }
            Selection { partitions, .. } => (!partitions.is_empty()).then(|| Self::Partitions(partitions.clone())),
        }
    }

    /// The same, for a command or a call. `prefix` stands before a parameter's name.
    pub fn required(selection: &Selection, prefix: &str) -> Result<Self, Problem> {
        Self::of(selection, time::now_ms()).ok_or_else(|| {
            let next_step = format!(
                "Give a query to compare its matches with the other records, or {prefix}since to compare a span of time \
                 with the one before it."
            );
            Problem::new(ErrorCode::Usage, "nothing says which records to explain", next_step)
        })
    }

    /// From when to when the baseline runs, if it is a span of time.
    pub fn baseline_span(&self) -> Option<(i64, i64)> {
        let &Self::Window { since, until } = self else { return None };
        Some((since.saturating_sub(until.saturating_sub(since)), since))
    }

    /// The selection, with an end if it is a span of time that had none.
    pub fn bounded(&self, selection: &Selection) -> Selection {
        let until = if let Self::Window { until, .. } = self { Some(*until) } else { selection.until };
        Selection { until, ..selection.clone() }
    }

    /// The records of both sides.
    pub(super) fn to_read(&self, selection: &Selection) -> Selection {
        let selection = selection.clone();
        match self {
            Self::Matches => Selection { query: None, ..selection },
            Self::Window { until, .. } => {
                Selection { since: self.baseline_span().map(|(since, _)| since), until: Some(*until), ..selection }
            }
            Self::Partitions(_) => Selection { partitions: BTreeSet::new(), ..selection },
            Self::Listed(_) => selection,
        }
    }

    /// `None` for a record on neither side. Only a query's matcher can tell its sides.
    #[inline]
    pub(super) fn side(&self, record: &RecordRef) -> Option<usize> {
        let is_chosen = match self {
            Self::Matches => return None,
            Self::Window { since, .. } => record.millis()? >= *since,
            Self::Partitions(partitions) => partitions.contains(&record.partition),
            Self::Listed(listed) if listed.chosen.contains(record) => true,
            Self::Listed(listed) if listed.baseline.as_ref().is_none_or(|baseline| baseline.contains(record)) => false,
            Self::Listed(_) => return None,
        };
        Some(if is_chosen { CHOSEN } else { BASELINE })
    }

    /// A query for the chosen records that needs no other bounds and means the same later. For listed records it is
    /// that of the selection.
    pub(super) fn query(&self, selection: &Selection) -> String {
        let bracketed = |text: String| if text.contains([' ', '|']) { format!("({text})") } else { text };
        let query = selection.query.as_ref().map(|query| bracketed(query.pinned().trim().to_owned()));
        let partitions: Vec<_> =
            selection.partitions.iter().map(|partition| format!("@partition={partition}")).collect();
        let partitions = (!partitions.is_empty()).then(|| bracketed(partitions.join(" or ")));
        let Selection { since, until, .. } = self.bounded(selection);
        let since = since.map(|since| format!("@time>={}", time::format_rfc3339(since)));
        let until = until.map(|until| format!("@time<{}", time::format_rfc3339(until)));
        [query, partitions, since, until].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// What to call the chosen records and the baseline, in a word or two each.
    pub fn names(&self) -> [&str; 2] {
        match self {
            Self::Matches => ["matches", "others"],
            Self::Window { .. } => ["this span", "before"],
            Self::Partitions(partitions) if partitions.len() == 1 => ["partition", "others"],
            Self::Partitions(_) => ["partitions", "others"],
            Self::Listed(listed) => [&listed.name, "others"],
        }
    }
}
