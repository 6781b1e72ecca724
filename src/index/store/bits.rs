//! A set of the docs of one segment.

use std::ops::Range;

/// Some of one segment's docs, as a bit for each.
#[derive(Clone, Debug)]
pub struct DocSet {
    /// There are none until a doc is inserted, since a look-up finds nothing in most segments.
    words: Vec<u64>,
    docs: u32,
}

impl DocSet {
    pub fn none(docs: u32) -> Self {
        Self { words: Vec::new(), docs }
    }

    #[inline]
    fn allocated(&mut self) -> &mut [u64] {
        if self.words.is_empty() {
            self.words = vec![0; self.docs.div_ceil(64) as usize];
        }
        &mut self.words
    }

    #[inline]
    pub fn insert(&mut self, doc: u32) {
        if let Some(word) = self.allocated().get_mut(doc as usize / 64) {
            *word |= 1 << (doc % 64);
        }
    }

    pub fn insert_all(&mut self, docs: Range<u32>) {
        let words = self.allocated();
        masks(docs).for_each(|(word, mask)| words[word] |= mask);
    }

    #[inline]
    pub fn contains(&self, doc: u32) -> bool {
        self.words.get(doc as usize / 64).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn add(&mut self, other: &Self) {
        if !other.words.is_empty() {
            self.allocated().iter_mut().zip(&other.words).for_each(|(mine, theirs)| *mine |= theirs);
        }
    }

    pub fn keep(&mut self, other: &Self) {
        if other.words.is_empty() {
            self.words = Vec::new();
        }
        self.words.iter_mut().zip(&other.words).for_each(|(mine, theirs)| *mine &= theirs);
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.words.iter_mut().zip(&other.words).for_each(|(mine, theirs)| *mine &= !theirs);
        rest
    }

    pub fn count(&self, docs: Range<u32>) -> u64 {
        self.words_among(docs).map(|(_, bits)| u64::from(bits.count_ones())).sum()
    }

    /// Rising.
    pub fn among(&self, docs: Range<u32>) -> impl Iterator<Item = u32> {
        self.words_among(docs).flat_map(|(word, mut left)| {
            std::iter::from_fn(move || {
                let bit = (left != 0).then(|| left.trailing_zeros())?;
                left &= left - 1;
                Some(word as u32 * 64 + bit)
            })
        })
    }

    fn words_among(&self, docs: Range<u32>) -> impl Iterator<Item = (usize, u64)> {
        masks(if self.words.is_empty() { 0..0 } else { docs }).map(|(word, mask)| (word, self.words[word] & mask))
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
