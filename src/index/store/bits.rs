//! A set of the docs of one segment.

use std::ops::Range;

/// Some of one segment's docs, as a bit for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DocSet(Vec<u64>);

impl DocSet {
    pub fn none(docs: u32) -> Self {
        Self(vec![0; docs.div_ceil(64) as usize])
    }

    #[inline]
    pub fn insert(&mut self, doc: u32) {
        if let Some(word) = self.0.get_mut(doc as usize / 64) {
            *word |= 1 << (doc % 64);
        }
    }

    pub fn insert_all(&mut self, docs: Range<u32>) {
        masks(docs).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn contains(&self, doc: u32) -> bool {
        self.0.get(doc as usize / 64).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine |= theirs);
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine &= theirs);
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(mine, theirs)| mine & !theirs).collect())
    }

    pub fn count(&self, docs: Range<u32>) -> u64 {
        masks(docs).map(|(word, mask)| u64::from((self.0[word] & mask).count_ones())).sum()
    }

    /// Rising.
    pub fn among(&self, docs: Range<u32>) -> impl Iterator<Item = u32> {
        masks(docs).flat_map(|(word, mask)| {
            let mut left = self.0[word] & mask;
            std::iter::from_fn(move || {
                let bit = (left != 0).then(|| left.trailing_zeros())?;
                left &= left - 1;
                Some(word as u32 * 64 + bit)
            })
        })
    }
}

/// Each word that a range touches, with the range's bits in it.
fn masks(docs: Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    let words = if docs.is_empty() { 0..0 } else { docs.start / 64..docs.end.div_ceil(64) };
    words.map(move |word| {
        let below = docs.start.saturating_sub(word * 64);
        let above = ((word + 1) * 64).saturating_sub(docs.end);
        (word as usize, u64::MAX << below & u64::MAX >> above)
    })
}
