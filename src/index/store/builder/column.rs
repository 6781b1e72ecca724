//! The terms of one field, and the records that have each.

use std::hash::BuildHasher;
use std::io::{self, Write};

use crate::index::store::write::FieldWriter;
use crate::query::indexed::TermRef;

/// So many terms show whether a field repeats itself.
const TRIAL_TERMS: usize = 2_048;

/// One field's terms and the docs that have them, while a segment is built.
#[derive(Default)]
pub struct TermColumn {
    /// The stored terms, end to end: one allocation, where a map of boxed terms would make millions.
    bytes: Vec<u8>,
    ends: Vec<u32>,
    /// Open addressing. A slot holds half of a term's hash above its number plus one, or zero.
    slots: Vec<u64>,
    /// Its terms seldom repeat, as with ids. Looking each up would miss the cache for nothing, so they are only
    /// appended, and equal ones meet when they are sorted.
    is_scattered: bool,
    hasher: foldhash::fast::RandomState,
    /// A term's number above a record's arrival.
    postings: Vec<u64>,
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl TermColumn {
    #[inline]
    fn term(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[number as usize] as usize]
    }

    /// The term's number. What it allocates is added to `memory`.
    #[inline]
    pub fn intern(&mut self, term: TermRef, memory: &mut usize) -> u32 {
        if !self.is_scattered && self.ends.len() * 2 >= self.slots.len() {
            self.grow(memory);
        }
        if self.is_scattered {
            return self.append(term, memory);
        }
        let hash = self.hasher.hash_one(term.bytes) as u32 ^ u32::from(term.tag.0);
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        while self.slots[at] != 0 {
            let number = self.slots[at] as u32 - 1;
            if (self.slots[at] >> 32) as u32 == hash && TermRef::from_stored(self.term(number)) == term {
                return number;
            }
            at = (at + 1) & mask;
        }
        self.slots[at] = pair(hash, self.ends.len() as u32 + 1);
        self.append(term, memory)
    }

    #[inline]
    fn append(&mut self, term: TermRef, memory: &mut usize) -> u32 {
        self.bytes.push(term.tag.0);
        self.bytes.extend_from_slice(term.bytes);
        self.ends.push(self.bytes.len() as u32);
        *memory += 1 + term.bytes.len() + size_of::<u32>();
        self.ends.len() as u32 - 1
    }

    #[cold]
    fn grow(&mut self, memory: &mut usize) {
        if self.ends.len() >= TRIAL_TERMS && self.ends.len() * 4 > self.postings.len() * 3 {
            *memory -= std::mem::take(&mut self.slots).len() * size_of::<u64>();
            self.is_scattered = true;
            return;
        }
        let mut slots = vec![0; (self.slots.len() * 2).max(16)];
        let mask = slots.len() - 1;
        for &slot in self.slots.iter().filter(|&&slot| slot != 0) {
            let mut at = (slot >> 32) as usize & mask;
            while slots[at] != 0 {
                at = (at + 1) & mask;
            }
            slots[at] = slot;
        }
        *memory += (slots.len() - self.slots.len()) * size_of::<u64>();
        self.slots = slots;
    }

    #[inline]
    pub fn post(&mut self, term: u32, arrival: u32) {
        self.postings.push(pair(term, arrival));
    }

    /// The terms' numbers in their order. Eight bytes from where the terms begin to differ settle most comparisons.
    fn sorted(&self) -> Vec<(u64, u32)> {
        let numbers = 0..self.ends.len() as u32;
        let Some(first) = numbers.clone().next().map(|number| self.term(number)) else { return Vec::new() };
        let common = numbers.clone().fold(first.len(), |common, number| {
            first[..common].iter().zip(self.term(number)).take_while(|(mine, theirs)| mine == theirs).count()
        });
        let keyed = |number| {
            let rest = &self.term(number)[common..];
            let mut key = [0; 8];
            key[..rest.len().min(8)].copy_from_slice(&rest[..rest.len().min(8)]);
            (u64::from_be_bytes(key), number)
        };
        let mut order: Vec<(u64, u32)> = numbers.map(keyed).collect();
        order.sort_unstable_by_key(|&(key, _)| key);
        for tied in order.chunk_by_mut(|left, right| left.0 == right.0) {
            tied.sort_unstable_by(|left, right| self.term(left.1).cmp(self.term(right.1)));
        }
        order
    }

    pub fn write(mut self, doc_of: &[u32], out: &mut FieldWriter<impl Write>) -> io::Result<()> {
        self.slots = Vec::new();
        // A counting sort by term: `ends` holds where each term's docs start, until they have been placed.
        let mut ends = vec![0u32; self.ends.len()];
        self.postings.iter().for_each(|posting| ends[(posting >> 32) as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut docs = vec![0; self.postings.len()];
        for posting in std::mem::take(&mut self.postings) {
            let end = &mut ends[(posting >> 32) as usize];
            docs[*end as usize] = doc_of[posting as u32 as usize];
            *end += 1;
        }
        let mut distinct = Vec::new();
        let is_same =
            |left: &(u64, u32), right: &(u64, u32)| left.0 == right.0 && self.term(left.1) == self.term(right.1);
        for same in self.sorted().chunk_by(is_same) {
            distinct.clear();
            for &(_, number) in same {
                let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
                distinct.extend_from_slice(&docs[start as usize..ends[number as usize] as usize]);
            }
            // Partitions arrive in long runs, which the stable sort merges.
            distinct.sort();
            distinct.dedup();
            out.add(self.term(same[0].1), distinct.iter().copied())?;
        }
        Ok(())
    }
}
