//! One thread's groups. They are kept in a table, which is emptied into a sorter whenever it is full.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::RandomState;
use xxhash_rust::xxh3::xxh3_64;

use super::CountFields;
use super::group::CountAndTimes;
use super::table::GroupTable;
use crate::model::Problem;
use crate::payload::{Decoder, FieldMasking};
use crate::query::indexed::{TermRef, TermTag};
use crate::query::{Enclosing, Facet, FacetReader, FacetValues, Scalar};
use crate::records::aggregate::spill::{Entry, Run, Sorter, SpillSpace, codec};
use crate::records::aggregate::{Aggregate, FieldsOfRecord, IndexedFields, ScannedRecord, Undecodable};

/// The elements of its arrays, multiplied out.
pub const MAX_GROUPS_PER_RECORD: usize = 1000;
/// What an entry of a map takes beside its key's bytes, with the room that the map keeps free.
const DISTINCT_BYTES: usize = 70;
/// A table that holds all groups is far quicker than sorting, so it gets several times a buffer's memory.
const BUFFERS_PER_TABLE: usize = 4;
/// For all threads together, whatever the budget, since a table counts its bytes in 32 bits.
const MOST_TABLE_BYTES: usize = 2_000_000_000;
/// In an entry's key, the byte after the group's key. Any other is one more than the place of a distinct field.
pub const TOTALS: u8 = 0;
/// A value's length takes this much of a group's key.
const LENGTH_BYTES: usize = 4;

/// Counts records into groups.
pub struct Counter {
    pub(super) fields: CountFields,
    /// Those of `group_by`, then `distinct`, then `stats`.
    pub(super) facets: Vec<Facet>,
    /// For each facet.
    pub(super) masking: Vec<FieldMasking>,
    pub(super) space: Arc<SpillSpace>,
    /// What one thread may hold before it sorts.
    most_bytes: usize,
    /// Tells apart the totals of one group that were sorted at different times.
    flushes: AtomicU64,
}

/// What the values of one facet were like.
#[derive(Clone, Copy, Default)]
pub struct FacetNotes {
    pub has_value: bool,
    pub masked: u64,
    pub not_numbers: u64,
}

/// One thread's share of a count.
pub struct CountPart {
    reader: FacetReader,
    pub(super) groups: Groups,
}

pub struct Groups {
    pub records: u64,
    /// Records that would be in too many groups.
    pub too_varied: u64,
    pub notes: Vec<FacetNotes>,
    pub totals: GroupTable,
    /// A group's key, a field and a value, with the length of the first.
    distinct: HashMap<Box<[u8]>, usize, RandomState>,
    distinct_bytes: usize,
    sorter: Sorter,
    keys: GroupKeys,
}

/// The groups that one record is in. It is used again for the next record.
#[derive(Default)]
struct GroupKeys {
    /// Values as they stand in a group's key.
    pieces: Vec<u8>,
    /// For each facet, its different values.
    of_facets: Vec<Vec<Range<usize>>>,
    key: Vec<u8>,
    /// For each facet, where the record has the value that is in `key`.
    places: Vec<Vec<Enclosing>>,
}

/// A value as it stands in a group's key.
#[inline]
fn write_piece(out: &mut Vec<u8>, value: TermRef) {
    out.extend_from_slice(&(1 + value.bytes.len() as u32).to_be_bytes());
    out.push(value.tag.0);
    out.extend_from_slice(value.bytes);
}

impl GroupKeys {
    /// Gives the number of groups.
    #[inline]
    fn load(&mut self, values: &FacetValues) -> usize {
        self.pieces.clear();
        let mut combinations = 1_usize;
        for (facet, known) in self.of_facets.iter_mut().enumerate() {
            known.clear();
            for value in values.of(facet) {
                let is_known = |piece: &Range<usize>| self.pieces[piece.clone()][LENGTH_BYTES..] == *value.stored;
                if known.len() <= MAX_GROUPS_PER_RECORD && !known.iter().any(is_known) {
                    let start = self.pieces.len();
                    write_piece(&mut self.pieces, value.term());
                    known.push(start..self.pieces.len());
                }
            }
            combinations = combinations.saturating_mul(known.len().max(1));
        }
        combinations
    }

    #[inline]
    fn choose(&mut self, mut combination: usize, values: &FacetValues) {
        self.key.clear();
        for (facet, known) in self.of_facets.iter().enumerate() {
            let mut chosen = known.first();
            if known.len() > 1 {
                chosen = known.get(combination % known.len());
                combination /= known.len();
            }
            let piece = chosen.map_or(&[0; LENGTH_BYTES][..], |piece| &self.pieces[piece.clone()]);
            self.key.extend_from_slice(piece);
            if let Some(places) = self.places.get_mut(facet) {
                let occurrences = values.of(facet).filter(|value| *value.stored == piece[LENGTH_BYTES..]);
                places.clear();
                places.extend(occurrences.map(|value| value.object));
            }
        }
    }

    /// In a group by `items.sku`, only the prices of the items with that sku count.
    #[inline]
    fn owns(&self, number: Enclosing, values: &FacetValues) -> bool {
        let is_beside = |places: &Vec<Enclosing>| places.iter().any(|&place| !values.are_apart(place, number));
        self.places.iter().all(|places| places.is_empty() || is_beside(places))
    }
}

impl Counter {
    /// Fails if masks would make a figure wrong. The decoders are those of the topics that are read.
    pub fn new(fields: CountFields, decoders: &[Arc<Decoder>], space: &Arc<SpillSpace>) -> Result<Self, Problem> {
        let facets = [&fields.group_by[..], &fields.distinct, &fields.stats].concat();
        let masking_of = |facet: &Facet| {
            FieldMasking::of(&Vec::from_iter(decoders.iter().map(|decoder| facet.mask_effect(decoder))))
        };
        let masking = facets.iter().map(masking_of).collect();
        let most_bytes = (BUFFERS_PER_TABLE * space.buffer_bytes()).min(MOST_TABLE_BYTES / space.threads());
        let counter = Self { fields, facets, masking, space: space.clone(), most_bytes, flushes: AtomicU64::new(0) };
        for (place, (facet, masking)) in counter.facets.iter().zip(&counter.masking).enumerate() {
            if counter.stats_places().contains(&place) {
                masking.check_numbers(&facet.to_string())?;
            } else if counter.needs_exact_values(place) {
                masking.check_comparable(&facet.to_string())?;
            }
        }
        Ok(counter)
    }

    fn distinct_places(&self) -> Range<usize> {
        self.fields.group_by.len()..self.stats_places().start
    }

    fn stats_places(&self) -> Range<usize> {
        self.facets.len() - self.fields.stats.len()..self.facets.len()
    }

    /// A group named `***` shows what it is, unless it is taken for a duplicate.
    pub(super) fn needs_exact_values(&self, facet: usize) -> bool {
        facet >= self.fields.group_by.len() || self.fields.at_least.is_some()
    }

    #[inline]
    fn count(&self, groups: &mut Groups, values: &FacetValues, millis: Option<i64>) {
        groups.records += 1;
        for (facet, notes) in groups.notes.iter_mut().enumerate().take(self.stats_places().start) {
            for value in values.of(facet) {
                notes.has_value = true;
                notes.masked += u64::from(self.masking[facet].obscures(value.term().bytes));
            }
        }
        let combinations = groups.keys.load(values);
        if combinations > MAX_GROUPS_PER_RECORD {
            groups.too_varied += 1;
            return;
        }
        for combination in 0..combinations {
            groups.keys.choose(combination, values);
            self.add_totals(groups, values, millis);
            self.add_distinct(groups, values);
            self.make_room(groups);
        }
    }

    #[inline]
    fn make_room(&self, groups: &mut Groups) {
        if groups.totals.memory() + groups.distinct_bytes > self.most_bytes {
            self.flush(groups);
        }
    }

    /// Whether some groups have left the tables.
    pub(super) fn has_flushed(&self) -> bool {
        self.flushes.load(Relaxed) > 0
    }

    #[inline]
    fn add_totals(&self, groups: &mut Groups, values: &FacetValues, millis: Option<i64>) {
        let Groups { totals, keys, notes, .. } = groups;
        totals.add(&keys.key, CountAndTimes::one(millis), |place, stats| {
            let facet = self.stats_places().start + place;
            for value in values.of(facet).filter(|value| keys.owns(value.object, values)) {
                notes[facet].has_value = true;
                match value.term().scalar() {
                    Some(Scalar::Null) => {}
                    // Avro's decimals and Protobuf's 64-bit numbers may be shown as strings.
                    Some(Scalar::Number(text) | Scalar::String(text)) if stats.add(text) => {}
                    _ if self.masking[facet].replaced(value.term().bytes) => notes[facet].masked += 1,
                    _ => notes[facet].not_numbers += 1,
                }
            }
        });
    }

    #[inline]
    fn add_distinct(&self, groups: &mut Groups, values: &FacetValues) {
        let key = &mut groups.keys.key;
        let group_length = key.len();
        for (facet, marker) in self.distinct_places().zip(TOTALS + 1..) {
            for value in values.of(facet) {
                if value.term().tag == TermTag::NULL || self.masking[facet].obscures(value.term().bytes) {
                    continue;
                }
                key.truncate(group_length);
                key.push(marker);
                key.extend_from_slice(value.stored);
                if !groups.distinct.contains_key(&**key) {
                    groups.distinct_bytes += DISTINCT_BYTES + key.len();
                    groups.distinct.insert(key.as_slice().into(), group_length);
                }
            }
        }
    }

    /// All entries of a group have the same rank and begin with its key, so they are sorted together, totals first.
    fn flush(&self, groups: &mut Groups) {
        let flush = self.flushes.fetch_add(1, Relaxed);
        let mut key = Vec::new();
        let mut value = Vec::new();
        for (group, totals) in groups.totals.take().groups() {
            key.clear();
            key.extend_from_slice(group);
            key.push(TOTALS);
            codec::write_number(&mut key, flush);
            value.clear();
            codec::write_value(&mut value, &totals);
            groups.sorter.push(Entry { rank: xxh3_64(group), key: &key, value: &value });
        }
        for (key, group_length) in groups.distinct.drain() {
            groups.sorter.push(Entry { rank: xxh3_64(&key[..group_length]), key: &key, value: &[] });
        }
        groups.distinct_bytes = 0;
    }

    pub(super) fn runs(&self, groups: &mut Groups) -> Vec<Arc<Run>> {
        self.flush(groups);
        groups.sorter.runs()
    }

    /// Splits an entry's key into its group's key and the byte after that.
    pub(super) fn split_key<'a>(&self, key: &'a [u8]) -> Option<(&'a [u8], u8)> {
        let mut end = 0;
        for _ in &self.fields.group_by {
            end += LENGTH_BYTES + u32::from_be_bytes(*key.get(end..)?.first_chunk()?) as usize;
        }
        Some((key.get(..end)?, *key.get(end)?))
    }
}

impl Aggregate for Counter {
    type Part = CountPart;

    fn part(&self) -> CountPart {
        let grouped = self.fields.group_by.len();
        let placed = if self.fields.stats.is_empty() { 0 } else { grouped };
        let keys =
            GroupKeys { of_facets: vec![Vec::new(); grouped], places: vec![Vec::new(); placed], ..Default::default() };
        let groups = Groups {
            records: 0,
            too_varied: 0,
            notes: vec![FacetNotes::default(); self.facets.len()],
            totals: GroupTable::new(self.fields.stats.len()),
            distinct: HashMap::default(),
            distinct_bytes: 0,
            sorter: Sorter::new(&self.space),
            keys,
        };
        CountPart { reader: FacetReader::new(&self.facets), groups }
    }

    #[inline]
    fn add(&self, part: &mut CountPart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        let values = part.reader.read(&scanned.record, scanned.decoder).ok_or(Undecodable)?;
        self.count(&mut part.groups, values, scanned.record.millis());
        Ok(())
    }

    /// A sum needs every element of an array, and the index holds equal ones once.
    fn indexed_fields(&self) -> Option<IndexedFields<'_>> {
        self.fields.stats.is_empty().then_some(IndexedFields { facets: &self.facets, scans_if_absent: false })
    }

    fn add_fields(&self, part: &mut CountPart, fields: &FieldsOfRecord) {
        self.count(&mut part.groups, fields.values, fields.millis);
    }

    fn takes_value_totals(&self) -> bool {
        self.facets.len() == 1 && self.fields.group_by.len() == 1
    }

    #[inline]
    fn add_value_totals(&self, CountPart { groups, .. }: &mut CountPart, value: TermRef, seen: CountAndTimes) {
        groups.records += seen.count;
        groups.notes[0].has_value = true;
        groups.notes[0].masked += seen.count * u64::from(self.masking[0].obscures(value.bytes));
        let key = &mut groups.keys.key;
        key.clear();
        write_piece(key, value);
        groups.totals.add(key, seen, |_, _| {});
        self.make_room(groups);
    }
}
