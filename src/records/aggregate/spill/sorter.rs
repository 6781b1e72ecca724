//! One thread's entries, sorted a buffer at a time.

use std::sync::Arc;

use super::SpillSpace;
use super::merge::Sorted;
use super::run::{Entry, Run, RunWriter};
use crate::model::Problem;

/// An entry's rank, and where it starts in the buffer.
type Slot = (u64, usize);

/// Takes entries in any order. If the disk fails it goes on taking them, and [`Sorted::new`] gives the error.
pub struct Sorter {
    space: Arc<SpillSpace>,
    buffer_bytes: usize,
    /// Entries after this many in the order are of no interest.
    wanted: usize,
    buffer: Vec<u8>,
    slots: Vec<Slot>,
    writer: RunWriter,
    runs: Vec<Arc<Run>>,
}

impl Sorter {
    pub fn new(space: &Arc<SpillSpace>) -> Self {
        Self::of_first(space, usize::MAX)
    }

    /// It may drop all but the first `wanted` entries. No two may have the same identity.
    pub fn of_first(space: &Arc<SpillSpace>, wanted: usize) -> Self {
        Self {
            space: space.clone(),
            buffer_bytes: space.buffer_bytes(),
            wanted,
            buffer: Vec::new(),
            slots: Vec::new(),
            writer: RunWriter::new(space),
            runs: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.slots.push((entry.rank, self.buffer.len()));
        entry.write(&mut self.buffer);
        if self.buffer.len() + self.slots.len() * size_of::<Slot>() >= self.buffer_bytes {
            self.make_room();
        }
    }

    /// All that it has taken until now. It can go on afterwards.
    pub fn runs(&mut self) -> Vec<Arc<Run>> {
        if !self.slots.is_empty() {
            self.sort();
            self.write_run();
        }
        (self.buffer, self.slots) = Default::default();
        self.runs.clone()
    }

    pub fn into_sorted(mut self) -> Result<Sorted, Problem> {
        let runs = self.runs();
        Sorted::new(&self.space, runs)
    }

    fn make_room(&mut self) {
        let before = self.slots.len();
        self.sort();
        if self.slots.len() > before / 2 {
            return self.write_run();
        }
        // Few are left, so they stay in the buffer, where later entries can still replace them.
        let mut kept = Vec::new();
        for (_, at) in &mut self.slots {
            let entry = Entry::read(&mut &self.buffer[*at..]);
            *at = kept.len();
            entry.into_iter().for_each(|entry| entry.write(&mut kept));
        }
        self.buffer.clear();
        self.buffer.extend_from_slice(&kept);
        if kept.len() > self.buffer_bytes / 2 {
            self.write_run();
        }
    }

    fn sort(&mut self) {
        let entry = |slot: &Slot| Entry::read(&mut &self.buffer[slot.1..]);
        let key = |slot: &Slot| entry(slot).map(|entry| entry.key);
        if self.slots.len() > self.wanted {
            let order = |left: &Slot, right: &Slot| left.0.cmp(&right.0).then_with(|| entry(left).cmp(&entry(right)));
            self.slots.select_nth_unstable_by(self.wanted, order);
            self.slots.truncate(self.wanted);
        }
        self.slots.sort_unstable_by_key(|slot| slot.0);
        for same_rank in self.slots.chunk_by_mut(|left, right| left.0 == right.0).filter(|slots| slots.len() > 1) {
            same_rank.sort_unstable_by_key(entry);
        }
        self.slots.dedup_by(|later, earlier| later.0 == earlier.0 && key(later) == key(earlier));
    }

    fn write_run(&mut self) {
        for entry in self.slots.drain(..).filter_map(|(_, at)| Entry::read(&mut &self.buffer[at..])) {
            self.writer.push(entry);
        }
        self.buffer.clear();
        self.runs.push(self.writer.end_run());
    }
}
