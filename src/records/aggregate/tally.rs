//! The shape of a result: its records over time, and by the values of some fields.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use parking_lot::{Mutex, MutexGuard};

use crate::model::histogram::Histogram;
use crate::model::number::Decimal;
use crate::model::{RecordRef, Warning, WarningKind, text};
use crate::payload::Decoder;
use crate::query::indexed::TermRef;
use crate::query::{Facet, Scalar, quote};
use crate::records::ReadSummary;

const MAX_GROUPS: usize = 1_000_000;
const MAX_GROUP_BYTES: usize = 64_000_000;
/// The elements of its arrays, multiplied out.
const MAX_GROUPS_PER_RECORD: usize = 1000;

/// Some records: how many, and the least and the greatest of their times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// The records that have the same value for each facet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TallyGroup {
    /// For each facet, the length of a stored term and its bytes. With no bytes, there is no value.
    key: Box<[u8]>,
    pub seen: CountAndTimes,
}

impl TallyGroup {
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
        match self.seen.count as f64 * 100.0 / records.max(1) as f64 {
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

/// One record's distinct values for each facet. It is used again for the next record.
#[derive(Default)]
pub struct FacetValues {
    /// As they stand in a group's key.
    parts: Vec<u8>,
    of_facets: Vec<Vec<Range<usize>>>,
    key: Vec<u8>,
}

impl FacetValues {
    pub fn clear(&mut self, facets: usize) {
        self.parts.clear();
        self.of_facets.resize_with(facets, Vec::new);
        self.of_facets.iter_mut().for_each(Vec::clear);
    }

    pub fn push(&mut self, facet: usize, term: TermRef) {
        let start = self.parts.len();
        let known = &mut self.of_facets[facet];
        self.parts.extend((term.bytes.len() as u32 + 1).to_be_bytes());
        self.parts.push(term.tag.0);
        self.parts.extend_from_slice(term.bytes);
        let is_known = |range: &Range<usize>| self.parts[range.clone()] == self.parts[start..];
        if known.len() > MAX_GROUPS_PER_RECORD || known.iter().any(is_known) {
            self.parts.truncate(start);
        } else {
            known.push(start..self.parts.len());
        }
    }

    fn combinations(&self) -> usize {
        self.of_facets.iter().fold(1, |product, values| values.len().max(1).saturating_mul(product))
    }

    fn key(&mut self, mut combination: usize) -> &[u8] {
        self.key.clear();
        for values in &self.of_facets {
            let value = values.get(combination % values.len().max(1));
            self.key.extend_from_slice(value.map_or(&[0; 4], |range| &self.parts[range.clone()]));
            combination /= values.len().max(1);
        }
        &self.key
    }
}

/// A tally's counts so far.
#[derive(Default)]
pub struct Counts {
    pub records: u64,
    /// Those of them that have no timestamp, and so no bar.
    pub untimed: u64,
    pub histogram: Histogram,
    groups: HashMap<Box<[u8]>, CountAndTimes, foldhash::fast::RandomState>,
    group_bytes: usize,
    /// Records with a value for which there was no room. No group is begun after the first, so all counts are exact.
    crowded_out: u64,
    /// Records that would be in too many groups.
    too_varied: u64,
}

impl Counts {
    #[inline]
    pub fn add_record(&mut self, millis: Option<i64>) {
        self.records += 1;
        match millis {
            Some(millis) => self.histogram.add(millis),
            None => self.untimed += 1,
        }
    }

    /// Puts records that were added, and that all have these values, in their groups.
    pub fn group(&mut self, values: &mut FacetValues, seen: CountAndTimes) {
        let combinations = values.combinations();
        if combinations > MAX_GROUPS_PER_RECORD {
            self.too_varied += seen.count;
            return;
        }
        let mut is_left_out = false;
        for combination in 0..combinations {
            let key = values.key(combination);
            if let Some(group) = self.groups.get_mut(key) {
                group.add(seen);
            } else if self.groups.len() < MAX_GROUPS && self.group_bytes < MAX_GROUP_BYTES {
                self.group_bytes += key.len();
                self.groups.insert(key.into(), seen);
            } else {
                is_left_out = true;
            }
        }
        self.crowded_out += if is_left_out { seen.count } else { 0 };
    }

    pub fn distinct(&self) -> usize {
        self.groups.len()
    }

    /// The largest groups, largest first.
    pub fn top(&self, most: usize) -> Vec<TallyGroup> {
        let mut groups: Vec<(&[u8], CountAndTimes)> = self.groups.iter().map(|(key, seen)| (&**key, *seen)).collect();
        if most < groups.len() {
            groups.select_nth_unstable_by_key(most, |&(key, seen)| (Reverse(seen.count), key));
            groups.truncate(most);
        }
        groups.sort_unstable_by_key(|&(key, seen)| (Reverse(seen.count), key));
        groups.into_iter().map(|(key, seen)| TallyGroup { key: key.into(), seen }).collect()
    }
}

/// What all the threads of one read count into. It can be looked at while they do.
pub struct Tally {
    pub facets: Vec<Facet>,
    counts: Mutex<Counts>,
}

impl Tally {
    pub fn by(facets: Vec<Facet>) -> Self {
        Self { facets, counts: Mutex::default() }
    }

    /// With bars of at least `step` milliseconds.
    pub fn over_time(step: i64) -> Self {
        Self { facets: Vec::new(), counts: Counts { histogram: Histogram::new(step), ..Counts::default() }.into() }
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock()
    }

    /// Says whether it could: a record whose values do not decode is not counted.
    pub fn take(&self, record: &RecordRef, decoder: &Decoder, values: &mut FacetValues) -> bool {
        values.clear(self.facets.len());
        if !Facet::read(&self.facets, record, decoder, |facet, term| values.push(facet, term)) {
            return false;
        }
        let mut counts = self.counts();
        counts.add_record(record.millis());
        if !self.facets.is_empty() {
            counts.group(values, CountAndTimes::one(record.millis()));
        }
        true
    }

    pub(in crate::records) fn conclude(&self, summary: &mut ReadSummary) {
        let counts = self.counts();
        summary.records = counts.records;
        if counts.crowded_out > 0 {
            summary.cut_short(format!(
                "there are more values than the {MAX_GROUPS}, or {}, that can be counted, so {} records with other \
                 values are in no group; narrow the query or the time",
                text::size(MAX_GROUP_BYTES as u64),
                counts.crowded_out
            ));
        }
        if counts.too_varied > 0 {
            summary.cut_short(format!(
                "{} records have over {MAX_GROUPS_PER_RECORD} combinations of values each, and are in no group",
                counts.too_varied
            ));
        }
        for (index, facet) in self.facets.iter().enumerate().filter(|_| counts.records > 0 && !summary.partial) {
            let has_value = |key: &[u8]| {
                TallyGroup { key: key.into(), seen: CountAndTimes::default() }.values().nth(index).flatten().is_some()
            };
            if !counts.groups.keys().any(|key| has_value(key)) {
                let message = format!("No record counted has a value at {facet}.");
                summary.warnings.push(Warning::new(WarningKind::UnknownField, message));
            }
        }
    }
}
