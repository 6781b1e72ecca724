//! From the threads' entries to whole groups, largest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Counted;
use super::counter::{Counter, FacetNotes, MAX_GROUPS_PER_RECORD, TOTALS};
use super::group::{CountedGroup, GroupTotals};
use super::table::GroupTable;
use crate::model::{Problem, Warning, WarningKind};
use crate::records::ReadSummary;
use crate::records::aggregate::Aggregation;
use crate::records::aggregate::spill::{Entry, Sorted, SortedEntries, Sorter, codec, damaged};

/// Under a limit of at most so many groups, their sizes are kept to turn smaller ones away unsorted.
const MOST_SIZES_KEPT: usize = 100_000;

/// Puts whole groups in the order of their size.
struct Ranking {
    by_size: Sorter,
    limit: usize,
    at_least: u64,
    largest: BinaryHeap<Reverse<u64>>,
    groups: u64,
    all_groups: u64,
    value: Vec<u8>,
}

impl Ranking {
    fn new(counter: &Counter, limit: Option<usize>) -> Self {
        let limit = limit.unwrap_or(usize::MAX);
        let by_size = Sorter::of_first(&counter.space, limit);
        let at_least = counter.fields.at_least.unwrap_or(0);
        Self { by_size, limit, at_least, largest: BinaryHeap::new(), groups: 0, all_groups: 0, value: Vec::new() }
    }

    #[inline]
    fn add(&mut self, key: &[u8], totals: &GroupTotals<impl serde::Serialize>, distinct: &[u64]) {
        let size = totals.seen.count;
        self.all_groups += 1;
        self.groups += u64::from(size >= self.at_least);
        if size >= self.at_least && self.may_be_given(size) {
            self.value.clear();
            codec::write_value(&mut self.value, &(totals, distinct));
            self.by_size.push(Entry { rank: !size, key, value: &self.value });
        }
    }

    #[inline]
    fn may_be_given(&mut self, size: u64) -> bool {
        if self.limit > MOST_SIZES_KEPT {
            return true;
        }
        if self.largest.len() == self.limit && self.largest.peek().is_none_or(|least| size < least.0) {
            return false;
        }
        self.largest.push(Reverse(size));
        if self.largest.len() > self.limit {
            self.largest.pop();
        }
        true
    }

    fn finish(self, records: u64) -> Result<Counted, Problem> {
        let rows = self.by_size.into_sorted()?.rows(|entry| {
            let (totals, distinct) = codec::read_value(entry.value)?;
            Some(CountedGroup { key: entry.key.into(), totals, distinct })
        })?;
        Ok(Counted { records, groups: self.groups, all_groups: self.all_groups, rows: Box::new(rows.take(self.limit)) })
    }
}

impl Aggregation<Counter> {
    /// Of the records that have been added until now.
    pub fn sum_up(&self, limit: Option<usize>) -> Result<Counted, Problem> {
        let mut ranking = Ranking::new(&self.aggregate, limit);
        let records = self.rank_tables(&mut ranking).map_or_else(|| self.rank_runs(&mut ranking), Ok)?;
        ranking.finish(records)
    }

    /// Gives the number of records, or `None` if the tables do not hold every group whole.
    fn rank_tables(&self, ranking: &mut Ranking) -> Option<u64> {
        let counter = &self.aggregate;
        if counter.fields.group_by.is_empty() || !counter.fields.distinct.is_empty() || counter.has_flushed() {
            return None;
        }
        let mut records = 0;
        let mut all = GroupTable::new(counter.fields.stats.len());
        self.each_part(|part| {
            records += part.groups.records;
            all.absorb(part.groups.totals.take());
        });
        // A read that goes on may have filled a table meanwhile.
        let is_whole = !counter.has_flushed();
        if is_whole {
            all.groups().for_each(|(key, totals)| ranking.add(key, &totals, &[]));
        }
        self.with_part(|part| part.groups.totals.absorb(all));
        is_whole.then_some(records)
    }

    /// Gives the number of records.
    fn rank_runs(&self, ranking: &mut Ranking) -> Result<u64, Problem> {
        let counter = &self.aggregate;
        let mut records = 0;
        let mut runs = Vec::new();
        self.each_part(|part| {
            records += part.groups.records;
            runs.extend(counter.runs(&mut part.groups));
        });
        let mut entries = Sorted::new(&counter.space, runs)?.entries()?;
        let mut is_total_owed = counter.fields.group_by.is_empty();
        while std::mem::take(&mut is_total_owed) || entries.current().is_some() {
            let CountedGroup { key, totals, distinct } = counter.next_group(&mut entries)?;
            ranking.add(&key, &totals, &distinct);
        }
        Ok(records)
    }

    /// Says what was left out of the figures.
    pub fn conclude(&self, summary: &mut ReadSummary) {
        let counter = &self.aggregate;
        let mut records = 0;
        let mut too_varied = 0;
        let mut notes = vec![FacetNotes::default(); counter.facets.len()];
        self.each_part(|part| {
            records += part.groups.records;
            too_varied += part.groups.too_varied;
            for (all, own) in notes.iter_mut().zip(&part.groups.notes) {
                all.has_value |= own.has_value;
                all.masked += own.masked;
                all.not_numbers += own.not_numbers;
            }
        });
        if too_varied > 0 {
            summary.cut_short(format!(
                "{too_varied} records have over {MAX_GROUPS_PER_RECORD} combinations of values each, and are in no group"
            ));
        }
        for (place, FacetNotes { has_value, masked, not_numbers }) in notes.into_iter().enumerate() {
            let facet = &counter.facets[place];
            let mut warn = |kind, message: String| summary.warnings.push(Warning::new(kind, message));
            if not_numbers > 0 {
                warn(
                    WarningKind::NotNumbers,
                    format!("values of {facet} that are no numbers are left out: {not_numbers}"),
                );
            }
            if let Err(problem) = counter.masking[place].check_comparable(&facet.to_string()) {
                warn(WarningKind::Masked, format!("{}, so the groups are not those in Kafka", problem.cause));
            } else if !has_value && records > 0 && too_varied == 0 {
                warn(WarningKind::UnknownField, format!("No record counted has a value at {facet}."));
            } else if masked > 0 && counter.needs_exact_values(place) {
                summary.cut_short(format!("values of {facet} that a masking rule hides cannot be counted: {masked}"));
            } else if masked > 0 {
                warn(WarningKind::Masked, format!("masked values of {facet} that look alike share a group: {masked}"));
            }
        }
    }
}

impl Counter {
    /// Takes all entries of the group that comes next. At the end it gives an empty group.
    fn next_group(&self, entries: &mut SortedEntries) -> Result<CountedGroup, Problem> {
        let first = entries.current().and_then(|entry| self.split_key(entry.key));
        let mut group = CountedGroup {
            key: first.map(|(key, _)| key.into()).unwrap_or_default(),
            totals: GroupTotals::new(self.fields.stats.len()),
            distinct: vec![0; self.fields.distinct.len()],
        };
        while let Some(entry) = entries.current() {
            match self.split_key(entry.key).ok_or_else(damaged)? {
                (key, _) if *key != *group.key => break,
                (_, TOTALS) => group.totals.merge(&codec::read_value(entry.value).ok_or_else(damaged)?),
                (_, marker) => *group.distinct.get_mut(usize::from(marker - 1)).ok_or_else(damaged)? += 1,
            }
            entries.advance()?;
        }
        Ok(group)
    }
}
