//! Several runs read as one.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::run::{Entry, Run, RunWriter};
use super::{Rows, SpillSpace, damaged};
use crate::model::Problem;

/// Entries in order, which can be read any number of times.
pub struct Sorted(Vec<Arc<Run>>);

impl Sorted {
    /// While one block of each run would take too much memory, some runs are merged into a longer one.
    pub fn new(space: &Arc<SpillSpace>, runs: Vec<Arc<Run>>) -> Result<Self, Problem> {
        let mut runs = VecDeque::from(runs);
        let mut writer = RunWriter::new(space);
        loop {
            space.check()?;
            let mut bytes = 0;
            let fits = |run: &&Arc<Run>| {
                bytes += run.largest_block;
                bytes <= space.budget / 8
            };
            let fitting = runs.iter().take_while(fits).count().max(2);
            if fitting >= runs.len() {
                return Ok(Self(runs.into()));
            }
            let mut entries = Self(runs.drain(..fitting).collect()).entries()?;
            while let Some(entry) = entries.current() {
                writer.push(entry);
                entries.advance()?;
            }
            runs.push_back(writer.end_run());
        }
    }

    pub fn entries(&self) -> Result<SortedEntries, Problem> {
        let mut heap = BinaryHeap::new();
        for run in &self.0 {
            let place = RunPlace { run: run.clone(), next_block: 0, block: Bytes::new(), key: 0..0, value: 0..0 };
            let mut reader = RunReader { rank: 0, place: Box::new(place) };
            if reader.advance()? {
                heap.push(reader);
            }
        }
        Ok(SortedEntries { heap, passed_key: Vec::new() })
    }

    /// `decode` gives `None` for an entry that it cannot read.
    pub fn rows<Row>(
        &self,
        mut decode: impl FnMut(Entry) -> Option<Row> + Send + 'static,
    ) -> Result<Rows<Row>, Problem> {
        let mut entries = self.entries()?;
        Ok(Box::new(std::iter::from_fn(move || {
            let row = decode(entries.current()?).ok_or_else(damaged);
            Some(entries.advance().and(row))
        })))
    }
}

/// A position in [`Sorted`] entries.
pub struct SortedEntries {
    heap: BinaryHeap<RunReader>,
    passed_key: Vec<u8>,
}

impl SortedEntries {
    /// `None` at the end.
    #[inline]
    pub fn current(&self) -> Option<Entry<'_>> {
        self.heap.peek().map(RunReader::entry)
    }

    /// To the next entry with another identity.
    #[inline]
    pub fn advance(&mut self) -> Result<(), Problem> {
        let Some(Entry { rank, key, .. }) = self.heap.peek().map(RunReader::entry) else { return Ok(()) };
        key.clone_into(&mut self.passed_key);
        let is_passed = |first: &PeekMut<RunReader>| first.rank == rank && first.entry().key == self.passed_key;
        while let Some(mut first) = self.heap.peek_mut().filter(is_passed) {
            match first.advance() {
                Ok(true) => {}
                ended => {
                    PeekMut::pop(first);
                    ended?;
                }
            }
        }
        Ok(())
    }
}

/// Small, since the heap moves it about.
struct RunReader {
    rank: u64,
    place: Box<RunPlace>,
}

struct RunPlace {
    run: Arc<Run>,
    next_block: usize,
    block: Bytes,
    key: Range<usize>,
    value: Range<usize>,
}

impl RunReader {
    #[inline]
    fn entry(&self) -> Entry<'_> {
        let RunPlace { block, key, value, .. } = &*self.place;
        Entry { rank: self.rank, key: &block[key.clone()], value: &block[value.clone()] }
    }

    /// Says whether there is another entry.
    #[inline]
    fn advance(&mut self) -> Result<bool, Problem> {
        let place = &mut *self.place;
        let mut start = place.value.end;
        if start == place.block.len() {
            let Some(block) = place.run.block(place.next_block)? else { return Ok(false) };
            place.block = block;
            place.next_block += 1;
            start = 0;
        }
        let mut rest = &place.block[start..];
        let entry = Entry::read(&mut rest).ok_or_else(damaged)?;
        let end = place.block.len() - rest.len();
        self.rank = entry.rank;
        place.value = end - entry.value.len()..end;
        place.key = place.value.start - entry.key.len()..place.value.start;
        Ok(true)
    }
}

/// Reversed, since the heap gives the greatest first.
impl Ord for RunReader {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank).then_with(|| other.entry().cmp(&self.entry()))
    }
}

impl PartialOrd for RunReader {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RunReader {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RunReader {}
