//! From the threads' entries to whole groups, largest first.

use super::Counted;
use super::counter::{Counter, FacetNotes, MAX_GROUPS_PER_RECORD, TOTALS};
use super::group::{CountedGroup, GroupTotals};
use crate::model::{Problem, Warning, WarningKind};
use crate::records::ReadSummary;
use crate::records::aggregate::Aggregation;
use crate::records::aggregate::spill::{Entry, Sorted, SortedEntries, Sorter, codec, damaged};

impl Aggregation<Counter> {
    /// Of the records that have been added until now.
    pub fn sum_up(&self, limit: Option<usize>) -> Result<Counted, Problem> {
        let counter = &self.aggregate;
        let mut records = 0;
        let mut runs = Vec::new();
        self.each_part(|part| {
            records += part.groups.records;
            runs.extend(counter.runs(&mut part.groups));
        });
        let mut entries = Sorted::new(&counter.space, runs)?.entries()?;

        let limit = limit.unwrap_or(usize::MAX);
        let mut by_size = Sorter::of_first(&counter.space, limit);
        let mut groups = 0;
        let mut all_groups = 0;
        let mut value = Vec::new();
        let mut is_total_owed = counter.fields.group_by.is_empty();
        while std::mem::take(&mut is_total_owed) || entries.current().is_some() {
            let CountedGroup { key, totals, distinct } = counter.next_group(&mut entries)?;
            all_groups += 1;
            if totals.seen.count >= counter.fields.at_least.unwrap_or(0) {
                groups += 1;
                value.clear();
                codec::write_value(&mut value, &(&totals, distinct));
                by_size.push(Entry { rank: !totals.seen.count, key: &key, value: &value });
            }
        }
        let rows = by_size.into_sorted()?.rows(|entry| {
            let (totals, distinct) = codec::read_value(entry.value)?;
            Some(CountedGroup { key: entry.key.into(), totals, distinct })
        })?;
        Ok(Counted { records, groups, all_groups, rows: Box::new(rows.take(limit)) })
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
