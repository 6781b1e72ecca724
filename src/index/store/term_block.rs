//! Sorted terms with their docs. Terms and docs are compressed apart, so a walk that finds nothing reads no docs.

use std::fs::File;

use super::directory::BlockEntry;
use super::error::Result;
use super::wire::{ByteReader, ByteWriter, malformed};
use crate::query::indexed::{BlockSummary, TermRef};

const BLOCK_BYTES: usize = 16_384;

/// Packs sorted terms into one block.
#[derive(Default)]
pub struct BlockBuilder {
    /// For each term: the bytes that it shares with the one before, the bytes that follow, and the bytes of its docs.
    lengths: Vec<u8>,
    suffixes: Vec<u8>,
    pub postings: Vec<u8>,
    pub summary: BlockSummary,
    /// The shortest start of the first term that sorts after all of the block before.
    pub separator: Vec<u8>,
    last: Vec<u8>,
}

impl BlockBuilder {
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.lengths.len() + self.suffixes.len() + self.postings.len() >= BLOCK_BYTES
    }

    /// Terms and docs both rise.
    #[inline]
    pub fn add(&mut self, term: &[u8], docs: &[u32]) {
        let mut shared = term.iter().zip(&self.last).take_while(|(mine, theirs)| mine == theirs).count();
        if self.is_empty() {
            self.separator = term[..term.len().min(shared + 1)].to_vec();
            shared = 0;
        }
        let before = self.postings.len();
        let mut previous = 0;
        for &doc in docs {
            self.postings.number((doc - previous).into());
            previous = doc;
        }
        self.lengths.number(shared as u64);
        self.lengths.number((term.len() - shared) as u64);
        self.lengths.number((self.postings.len() - before) as u64);
        self.suffixes.extend_from_slice(&term[shared..]);
        self.summary.add(TermRef::from_stored(term), shared.saturating_sub(1));
        self.last.truncate(shared);
        self.last.extend_from_slice(&term[shared..]);
    }

    pub fn terms(&self) -> Vec<u8> {
        let mut terms = Vec::with_capacity(self.lengths.len() + self.suffixes.len() + 4);
        terms.string(&self.lengths);
        terms.extend_from_slice(&self.suffixes);
        terms
    }

    /// For the next block of the same field.
    pub fn clear(&mut self) {
        self.lengths.clear();
        self.suffixes.clear();
        self.postings.clear();
        self.summary = BlockSummary::default();
    }
}

/// Steps through one block after another, reusing its buffers.
#[derive(Default)]
pub struct BlockReader {
    entry: BlockEntry,
    terms: Vec<u8>,
    lengths: std::ops::Range<usize>,
    suffix_at: usize,
    postings: Vec<u8>,
    has_postings: bool,
    posting: std::ops::Range<usize>,
    term: Vec<u8>,
}

impl BlockReader {
    pub fn open(&mut self, file: &File, entry: BlockEntry) -> Result<()> {
        entry.terms.read(file, &mut self.terms)?;
        let mut input = ByteReader(&self.terms);
        let lengths = input.string()?.len();
        self.suffix_at = self.terms.len() - input.0.len();
        self.lengths = self.suffix_at - lengths..self.suffix_at;
        (self.entry, self.has_postings, self.posting) = (entry, false, 0..0);
        Ok(())
    }

    /// Says whether there was another term.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.lengths.is_empty() {
            return Ok(false);
        }
        let mut lengths = ByteReader(&self.terms[self.lengths.clone()]);
        let (shared, suffix, posting): (usize, usize, u32) = (lengths.small()?, lengths.small()?, lengths.small()?);
        self.lengths.start = self.lengths.end - lengths.0.len();
        self.term.truncate(shared);
        self.term.extend_from_slice(ByteReader(&self.terms[self.suffix_at..]).take(suffix)?);
        self.suffix_at += suffix;
        self.posting = self.posting.end..self.posting.end + posting as usize;
        Ok(true)
    }

    /// As it is stored.
    #[inline]
    pub fn term(&self) -> &[u8] {
        &self.term
    }

    #[inline]
    pub fn docs(&mut self, file: &File, mut visit: impl FnMut(u32)) -> Result<()> {
        if !self.has_postings {
            self.entry.postings.read(file, &mut self.postings)?;
            self.has_postings = true;
        }
        let mut input = ByteReader(self.postings.get(self.posting.clone()).ok_or_else(malformed)?);
        let mut doc = 0u32;
        while !input.0.is_empty() {
            doc = doc.wrapping_add(input.small()?);
            visit(doc);
        }
        Ok(())
    }
}
