//! A row of a count: the records that have the same values, and what they add up to.

use serde::{Deserialize, Serialize};

use super::stats::NumberStats;
use crate::model::number::Decimal;
use crate::model::text;
use crate::query::indexed::TermRef;
use crate::query::{Facet, Scalar, quote};

/// Some records: how many, and the least and the greatest of their times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountAndTimes {
    pub count: u64,
    pub times: Option<(i64, i64)>,
}

impl CountAndTimes {
    #[inline]
    pub fn one(millis: Option<i64>) -> Self {
        Self { count: 1, times: millis.map(|millis| (millis, millis)) }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.times = match (self.times, other.times) {
            (Some((first, last)), Some((from, to))) => Some((first.min(from), last.max(to))),
            (mine, theirs) => mine.or(theirs),
        };
    }
}

/// What a group's records add up to.
#[derive(Clone, Serialize, Deserialize)]
pub struct GroupTotals<Stats = Vec<NumberStats>> {
    pub seen: CountAndTimes,
    /// For each field of `stats`.
    pub stats: Stats,
}

impl GroupTotals {
    pub(super) fn new(stats: usize) -> Self {
        Self { seen: CountAndTimes::default(), stats: vec![NumberStats::default(); stats] }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.seen.add(other.seen);
        self.stats.iter_mut().zip(&other.stats).for_each(|(own, other)| own.merge(other));
    }
}

/// The records that have the same value for each field of `group_by`.
#[derive(Clone)]
pub struct CountedGroup {
    /// For each field, the length of a stored term and its bytes. With no bytes, there is no value.
    pub(super) key: Box<[u8]>,
    pub totals: GroupTotals,
    /// For each field of `distinct`, how many different values it has.
    pub distinct: Vec<u64>,
}

impl CountedGroup {
    pub fn values(&self) -> impl Iterator<Item = Option<TermRef<'_>>> {
        let mut rest = &*self.key;
        std::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            let stored;
            (stored, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
            Some((!stored.is_empty()).then(|| TermRef::from_stored(stored)))
        })
    }

    /// Of so many records, as a percentage. The elements of arrays can add up to more than 100.
    pub fn share(&self, records: u64) -> String {
        match self.totals.seen.count as f64 * 100.0 / records.max(1) as f64 {
            ..0.05 => "<0.1%".into(),
            share => format!("{share:.1}%"),
        }
    }

    /// For its records among those that were counted. It is blank if only the topic tells them apart.
    pub fn query(&self, facets: &[Facet]) -> String {
        let terms = facets.iter().zip(self.values()).filter_map(|(facet, value)| facet.term(value));
        terms.collect::<Vec<_>>().join(" ")
    }
}

/// A group's value in a table. Text that could be taken for something else is quoted.
pub fn value_in_words(value: Option<TermRef>) -> String {
    let Some(term) = value else { return "(absent)".into() };
    let is_ambiguous = |text: &str| {
        matches!(text, "" | "null" | "true" | "false" | "(absent)")
            || text.trim() != text
            || Decimal::parse(text).is_some()
    };
    match term.scalar() {
        Some(Scalar::Null) => "null".into(),
        Some(Scalar::String(text)) if is_ambiguous(text) => quote(text),
        Some(_) => String::from_utf8_lossy(term.bytes).into_owned(),
        None => format!("hex {}", text::hex(term.bytes)),
    }
}
