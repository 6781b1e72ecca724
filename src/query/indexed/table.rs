//! Gives each term a number, for those who keep something beside every different one.

use std::hash::{BuildHasher, Hasher};

use super::term::TermRef;

/// Terms, numbered from zero as they first come. It holds at most 4 GB of them, which its user must see to.
#[derive(Default)]
pub struct TermTable {
    /// The stored terms, end to end: one allocation, where a map of boxed terms would make millions.
    bytes: Vec<u8>,
    ends: Vec<u32>,
    /// Open addressing. A slot holds half of a term's hash above its number plus one, or zero.
    slots: Vec<u64>,
    hasher: foldhash::fast::RandomState,
}

impl TermTable {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.ends) + size_of_val(&*self.slots)
    }

    /// As it is stored.
    #[inline]
    pub fn stored(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[number as usize] as usize]
    }

    /// The term's number, and whether it is new.
    #[inline]
    pub fn intern(&mut self, term: TermRef) -> (u32, bool) {
        if self.ends.len() * 2 >= self.slots.len() {
            self.grow();
        }
        let mut hasher = self.hasher.build_hasher();
        hasher.write(term.bytes);
        let hash = hasher.finish() as u32 ^ u32::from(term.tag.0);
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        while self.slots[at] != 0 {
            let number = self.slots[at] as u32 - 1;
            if (self.slots[at] >> 32) as u32 == hash && TermRef::from_stored(self.stored(number)) == term {
                return (number, false);
            }
            at = (at + 1) & mask;
        }
        let number = self.append(term);
        self.slots[at] = u64::from(hash) << 32 | u64::from(number + 1);
        (number, true)
    }

    /// Gives the term a new number even if it has one. `intern` will not find that.
    #[inline]
    pub fn append(&mut self, term: TermRef) -> u32 {
        self.bytes.push(term.tag.0);
        self.bytes.extend_from_slice(term.bytes);
        self.ends.push(self.bytes.len() as u32);
        self.ends.len() as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = vec![0; (self.slots.len() * 2).max(16)];
        let mask = slots.len() - 1;
        for &slot in self.slots.iter().filter(|&&slot| slot != 0) {
            let mut at = (slot >> 32) as usize & mask;
            while slots[at] != 0 {
                at = (at + 1) & mask;
            }
            slots[at] = slot;
        }
        self.slots = slots;
    }

    /// The different stored terms in their order, and for each number the place of its term among those.
    pub fn sorted(&self) -> (Vec<&[u8]>, Vec<u32>) {
        let mut terms = Vec::from_iter((0..self.len() as u32).map(|number| SortedTerm { key: 0, number }));
        let mut distinct = Vec::with_capacity(terms.len());
        let mut places = vec![0; terms.len()];
        self.sort_from(0, &mut terms, &mut |same| {
            same.iter().for_each(|term| places[term.number as usize] = distinct.len() as u32);
            distinct.push(self.stored(same[0].number));
        });
        (distinct, places)
    }

    /// The terms agree in their first `depth` bytes. It sorts by seven more at a time, which compare as one number.
    fn sort_from(&self, depth: usize, terms: &mut [SortedTerm], visit_equal: &mut impl FnMut(&[SortedTerm])) {
        const GOES_ON: u8 = 8;
        for term in terms.iter_mut() {
            let rest = &self.stored(term.number)[depth..];
            // The last byte sorts a term before those that it begins.
            term.key = match rest.first_chunk() {
                Some(chunk) => u64::from_be_bytes(*chunk) & !0xFF | u64::from(GOES_ON),
                None => rest.iter().rev().fold(0, |key, &byte| key >> 8 | u64::from(byte) << 56) | rest.len() as u64,
            };
        }
        terms.sort_unstable_by_key(|term| term.key);
        for tied in terms.chunk_by_mut(|left, right| left.key == right.key) {
            if tied.len() > 1 && tied[0].key as u8 == GOES_ON {
                self.sort_from(depth + 7, tied, visit_equal);
            } else {
                visit_equal(tied);
            }
        }
    }
}

struct SortedTerm {
    key: u64,
    number: u32,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::query::indexed::term::MAX_TERM_BYTES;

    #[test]
    fn terms_keep_their_numbers_and_come_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut interned, mut appended) = (TermTable::default(), TermTable::default());
        let mut expected = BTreeMap::<Vec<u8>, u32>::new();
        for _ in 0..5_000 {
            let mut bytes = vec![0; [0, 0, 5, MAX_TERM_BYTES - 12][random.usize(..4)]];
            bytes.extend((0..random.usize(..12)).map(|_| [0, 0, 8, 255][random.usize(..4)]));
            let term = TermRef::text(&bytes);
            let next = expected.len() as u32;
            let number = *expected.entry(term.to_stored()).or_insert(next);
            assert_eq!(interned.intern(term), (number, number == next));
            appended.append(term);
        }
        let (distinct, places) = appended.sorted();
        assert!(distinct.iter().copied().eq(expected.keys().map(Vec::as_slice)));
        assert!(places.into_iter().zip(0..).all(|(place, number)| distinct[place as usize] == appended.stored(number)));
    }
}
