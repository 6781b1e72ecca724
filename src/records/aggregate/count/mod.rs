//! How many records there are, in all or by the values of some fields, and what their numbers add up to.

mod counter;
pub mod group;
pub mod stats;
mod sum_up;
mod table;
#[cfg(test)]
pub mod tests;

pub use counter::Counter;
use group::CountedGroup;

use super::question::{Question, Reads};
use super::spill::Rows;
use crate::model::Problem;
use crate::payload::Side;
use crate::query::Facet;
use crate::records::{ReadSummary, Selection};

/// What a count gives for its records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CountFields {
    /// With none, all records are one group.
    pub group_by: Vec<Facet>,
    pub stats: Vec<Facet>,
    pub distinct: Vec<Facet>,
    /// Smaller groups are left out.
    pub at_least: Option<u64>,
}

impl CountFields {
    /// Fields as a query spells them. With `at_least` and nothing to group by, it finds the keys that repeat.
    pub fn parse(
        group_by: &[impl AsRef<str>],
        stats: &[impl AsRef<str>],
        distinct: &[impl AsRef<str>],
        at_least: Option<u64>,
    ) -> Result<Self, Problem> {
        let mut group_by = facets(group_by)?;
        if group_by.is_empty() && at_least.is_some() {
            group_by.push(Side::Key.into());
        }
        Ok(Self { group_by, stats: facets(stats)?, distinct: facets(distinct)?, at_least })
    }

    pub fn by(group_by: Vec<Facet>) -> Self {
        Self { group_by, ..Self::default() }
    }
}

fn facets(names: &[impl AsRef<str>]) -> Result<Vec<Facet>, Problem> {
    if names.is_empty() { Ok(Vec::new()) } else { Facet::parse_all(names.iter().map(AsRef::as_ref)) }
}

/// The question of `count`.
pub struct Count {
    pub selection: Selection,
    pub fields: CountFields,
    /// Only this many groups are given.
    pub limit: Option<usize>,
}

/// The answer of `count`.
pub struct Counted {
    pub records: u64,
    /// How many groups have at least `at_least` records.
    pub groups: u64,
    /// How many there are of any size.
    pub all_groups: u64,
    /// Largest first. With nothing to group by there is always one.
    pub rows: Rows<CountedGroup>,
}

impl Question for Count {
    type Answer = Counted;

    fn answer(self, reads: &Reads<Counted>) -> Result<(Counted, ReadSummary), Problem> {
        let read = reads.plan(self.selection)?;
        let counting = reads.aggregation(Counter::new(self.fields, &read.decoders, &reads.space)?);
        let mut summary = reads.run(&read, &counting, || counting.sum_up(self.limit).ok())?;
        let counted = counting.sum_up(self.limit)?;
        counting.conclude(&mut summary);
        summary.records = counted.records;
        summary.limited = self.limit.is_some_and(|limit| counted.groups > limit as u64);
        Ok((counted, summary))
    }
}
