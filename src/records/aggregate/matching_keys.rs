//! The keys that have a record which matches a query. Only their latest values can match it.

use std::sync::Arc;

use super::aggregation::{Aggregate, FieldsOfRecord, IndexedFields, ScannedRecord, Undecodable};
use super::question::{PlannedRead, Reads};
use crate::model::Problem;
use crate::payload::Side;
use crate::query::indexed::KeyTerms;
use crate::query::{Facet, FacetReader, FacetValues, Query};
use crate::records::{IndexUse, ReadSummary, Selection};

/// For each thread. With more keys, looking them up would spare little.
const MOST_BYTES: usize = 8_000_000;
/// What a key takes in a set beside its bytes.
const KEY_BYTES: usize = 64;

/// The keys of a query's matches, and what the read that found them had to say.
pub struct MatchingKeys {
    pub terms: Arc<KeyTerms>,
    pub summary: ReadSummary,
}

impl MatchingKeys {
    /// `None` unless an index covers most of the read, the keys are few, and every record could be tested.
    pub fn find<Answer>(reads: &Reads<Answer>, read: &PlannedRead, query: Arc<Query>) -> Result<Option<Self>, Problem> {
        if reads.unindexed(read) >= read.width().div_ceil(2) {
            return Ok(None);
        }
        // A key too many does no harm, so nothing need be checked for compaction.
        let selection = Selection { query: Some(query), index: IndexUse::Rows, ..read.selection.clone() };
        let collecting = reads.aggregation(KeyCollector([Side::Key.into()]));
        let summary = reads.run(&read.with_selection(selection), &collecting, || None)?;
        let mut terms = KeyTerms::new();
        let mut is_whole = summary.complete();
        collecting.each_part(|part| {
            is_whole &= part.keys.bytes <= MOST_BYTES;
            terms.append(&mut part.keys.terms);
        });
        Ok(is_whole.then(|| Self { terms: terms.into(), summary }))
    }
}

struct KeyCollector([Facet; 1]);

struct CollectorPart {
    reader: FacetReader,
    keys: CollectedKeys,
}

#[derive(Default)]
struct CollectedKeys {
    terms: KeyTerms,
    bytes: usize,
}

impl CollectedKeys {
    fn add(&mut self, values: &FacetValues) {
        for key in values.of(0) {
            if self.bytes <= MOST_BYTES && self.terms.insert(key.stored.to_vec()) {
                self.bytes += KEY_BYTES + key.stored.len();
            }
        }
    }
}

impl Aggregate for KeyCollector {
    type Part = CollectorPart;

    fn part(&self) -> CollectorPart {
        CollectorPart { reader: FacetReader::new(&self.0), keys: CollectedKeys::default() }
    }

    fn add(&self, part: &mut CollectorPart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        part.keys.add(part.reader.read(&scanned.record, scanned.decoder).ok_or(Undecodable)?);
        Ok(())
    }

    fn indexed_fields(&self) -> Option<IndexedFields<'_>> {
        Some(IndexedFields { facets: &self.0, scans_if_absent: true })
    }

    fn add_fields(&self, part: &mut CollectorPart, fields: &FieldsOfRecord) {
        part.keys.add(fields.values);
    }
}
