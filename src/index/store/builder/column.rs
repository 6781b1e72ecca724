//! The terms of one field, and the records that have each.

use std::hint::black_box;
use std::io::{self, Write};

use crate::index::store::write::FieldWriter;
use crate::query::indexed::{TermRef, TermTable};

/// So many terms show whether a field repeats itself.
const TRIAL_TERMS: usize = 2_048;
/// Sorted terms lie scattered in memory. Touching so many in one loop lets their cache misses overlap.
const TERMS_FETCHED_AHEAD: usize = 32;

/// One field's terms and the docs that have them, while a segment is built.
#[derive(Default)]
pub struct TermColumn {
    terms: TermTable,
    /// Its terms seldom repeat, as with ids. Looking each up would miss the cache for nothing, so they are only
    /// appended, and equal ones meet when they are sorted.
    is_scattered: bool,
    /// A term's number and a record's arrival.
    postings: Vec<(u32, u32)>,
}

impl TermColumn {
    /// The term's number. What it allocates is added to `memory`.
    #[inline]
    pub fn intern(&mut self, term: TermRef, memory: &mut usize) -> u32 {
        let before = self.terms.memory();
        let number = if self.is_scattered {
            self.terms.append(term)
        } else {
            let (number, is_new) = self.terms.intern(term);
            let terms = self.terms.len();
            self.is_scattered = is_new && terms >= TRIAL_TERMS && terms * 8 > self.postings.len() * 7;
            number
        };
        *memory += self.terms.memory() - before;
        number
    }

    #[inline]
    pub fn post(&mut self, term: u32, arrival: u32) {
        self.postings.push((term, arrival));
    }

    pub fn write(self, doc_of: &[u32], out: &mut FieldWriter<impl Write>) -> io::Result<()> {
        let (terms, places) = self.terms.sorted();
        // A counting sort by term: `ends` holds where each term's docs start, until they have been placed.
        let mut ends = vec![0u32; terms.len()];
        self.postings.iter().for_each(|&(term, _)| ends[places[term as usize] as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut docs = vec![0; self.postings.len()];
        for (term, arrival) in self.postings {
            let end = &mut ends[places[term as usize] as usize];
            docs[*end as usize] = doc_of[arrival as usize];
            *end += 1;
        }
        let mut start = 0;
        let mut distinct = Vec::new();
        for (terms, ends) in terms.chunks(TERMS_FETCHED_AHEAD).zip(ends.chunks(TERMS_FETCHED_AHEAD)) {
            black_box(terms.iter().fold(0, |touched, term| touched ^ term[0] ^ term[term.len() - 1]));
            for (term, &end) in terms.iter().zip(ends) {
                let mut own = &docs[std::mem::replace(&mut start, end as usize)..end as usize];
                if own.len() > 1 {
                    own.clone_into(&mut distinct);
                    // Partitions arrive in long runs, which the stable sort merges.
                    distinct.sort();
                    distinct.dedup();
                    own = &distinct;
                }
                out.add(term, own)?;
            }
        }
        Ok(())
    }
}
