//! The groups that one thread holds in memory, with their totals.

use super::group::{CountAndTimes, GroupTotals};
use super::stats::NumberStats;
use crate::query::indexed::{TermRef, TermTable};

/// Groups by their keys. A group takes no allocation of its own, since there may be millions.
pub struct GroupTable {
    keys: TermTable,
    /// By the key's number.
    seen: Vec<CountAndTimes>,
    /// The same, with `stats_each` for a group.
    stats: Vec<NumberStats>,
    stats_each: usize,
    /// What the statistics have allocated.
    stats_bytes: usize,
}

impl GroupTable {
    pub fn new(stats_each: usize) -> Self {
        Self { keys: TermTable::default(), seen: Vec::new(), stats: Vec::new(), stats_each, stats_bytes: 0 }
    }

    /// Leaves it empty.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.stats_each))
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.keys.memory() + size_of_val(&*self.seen) + size_of_val(&*self.stats) + self.stats_bytes
    }

    /// `update` is given each of the group's statistics, with its place.
    #[inline]
    pub fn add(&mut self, key: &[u8], seen: CountAndTimes, mut update: impl FnMut(usize, &mut NumberStats)) {
        let (number, is_new) = self.keys.intern(TermRef::text(key));
        let number = number as usize;
        if is_new {
            self.seen.push(seen);
            self.stats.resize_with(self.seen.len() * self.stats_each, NumberStats::default);
        } else {
            self.seen[number].add(seen);
        }
        for (place, stats) in self.stats[number * self.stats_each..][..self.stats_each].iter_mut().enumerate() {
            let before = stats.footprint();
            update(place, stats);
            self.stats_bytes += stats.footprint().saturating_sub(before);
        }
    }

    pub fn absorb(&mut self, mut other: Self) {
        if other.seen.len() > self.seen.len() {
            std::mem::swap(self, &mut other);
        }
        for (key, totals) in other.groups() {
            self.add(key, totals.seen, |place, stats| stats.merge(&totals.stats[place]));
        }
    }

    /// In no order.
    pub fn groups(&self) -> impl Iterator<Item = (&[u8], GroupTotals<&[NumberStats]>)> {
        self.seen.iter().enumerate().map(|(number, &seen)| {
            let stats = &self.stats[number * self.stats_each..][..self.stats_each];
            (TermRef::from_stored(self.keys.stored(number as u32)).bytes, GroupTotals { seen, stats })
        })
    }
}
