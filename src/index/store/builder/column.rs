//! The terms of one field, and the records that have each.

use std::io::{self, Write};

use crate::index::store::write::FieldWriter;
use crate::query::indexed::{TermRef, TermTable};

/// So many terms show whether a field repeats itself.
const TRIAL_TERMS: usize = 2_048;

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
        // A counting sort by term. Afterwards a term's docs lie between its bound and the next.
        let mut bounds = vec![0u32; self.terms.len() + 1];
        self.postings.iter().for_each(|&(term, _)| bounds[term as usize + 1] += 1);
        bounds.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut docs = vec![0; self.postings.len()];
        for (term, arrival) in self.postings {
            let end = &mut bounds[term as usize + 1];
            docs[*end as usize] = doc_of[arrival as usize];
            *end += 1;
        }
        let docs_of = |term: u32| &docs[bounds[term as usize] as usize..bounds[term as usize + 1] as usize];
        let mut distinct = Vec::new();
        self.terms.each_in_order(|stored, same| {
            if let [only] = same
                && let own @ [_] = docs_of(only.number)
            {
                return out.add(stored, own);
            }
            distinct.clear();
            same.iter().for_each(|term| distinct.extend_from_slice(docs_of(term.number)));
            // Partitions arrive in long runs, which the stable sort merges.
            distinct.sort();
            distinct.dedup();
            out.add(stored, &distinct)
        })
    }
}
