//! Collects the ids of one side, each with the place of its first record.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use xxhash_rust::xxh3::xxh3_64;

use super::JoinFields;
use crate::model::{Problem, Record, text};
use crate::payload::FieldMasking;
use crate::query::indexed::{TermRef, TermTag};
use crate::query::{Facet, FacetReader};
use crate::records::aggregate::amount::Amount;
use crate::records::aggregate::count::group::value_in_words;
use crate::records::aggregate::spill::{Entry, Sorted, Sorter, SpillSpace, codec};
use crate::records::aggregate::{Aggregate, Aggregation, FieldsOfRecord, IndexedFields, ScannedRecord, Undecodable};

/// 4 MB, which lets through 3% of other ids beside a million of its own.
const FILTER_WORDS: usize = 1 << 19;
const WIDEST_EXAMPLE: usize = 60;

/// A bit for the hash of each id of the side that is read first. An id whose bit is not set is surely not there.
struct IdFilter(Vec<AtomicU64>);

impl IdFilter {
    #[inline]
    fn word_and_bit(&self, hash: u64) -> (&AtomicU64, u64) {
        (&self.0[(hash / 64) as usize % FILTER_WORDS], 1 << (hash % 64))
    }
}

/// Collects FROM's ids, or TO's.
pub struct IdCollector {
    field: [Facet; 1],
    is_of_sources: bool,
    is_first: bool,
    masking: FieldMasking,
    filter: Arc<IdFilter>,
    space: Arc<SpillSpace>,
}

/// What one side's records were like.
#[derive(Default)]
pub struct IdNotes {
    pub without_id: u64,
    pub masked: u64,
    /// One of its ids, for a message.
    pub example: Option<String>,
}

/// One thread's share of the ids.
pub struct IdPart {
    reader: FacetReader,
    ids: Ids,
    /// Sources that are sure to have no counterpart, as far as there is room. They need not be fetched again.
    records: Vec<Arc<Record>>,
    record_bytes: usize,
}

struct Ids {
    sorter: Sorter,
    notes: IdNotes,
    value: Vec<u8>,
}

/// Where a record is, as it is sorted: the earliest first. Its topic goes by its place in the plan.
#[derive(Clone, Copy)]
pub struct StoredPlace {
    pub millis: Option<i64>,
    pub topic: usize,
    pub partition: i32,
    pub offset: i64,
}

impl StoredPlace {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        codec::write_time(out, self.millis);
        codec::write_number(out, self.topic as u64);
        codec::write_number(out, self.partition as u64);
        codec::write_number(out, self.offset as u64);
    }

    pub fn read(input: &mut &[u8]) -> Option<Self> {
        Some(Self {
            millis: codec::read_time(input)?,
            topic: codec::read_number(input)? as usize,
            partition: codec::read_number(input)? as i32,
            offset: codec::read_number(input)? as i64,
        })
    }
}

/// What is compared: an id's text, whatever its type. A whole number is the same however it is written.
#[inline]
fn comparable(id: TermRef<'_>) -> Cow<'_, [u8]> {
    let is_plain = id.tag.class() != TermTag::NUMBER || !id.bytes.iter().any(|byte| b".eE".contains(byte));
    let whole = || {
        let written = Amount::parse(str::from_utf8(id.bytes).ok()?)?.to_string();
        let (whole, fraction) = written.split_once('.').unwrap_or((&written, ""));
        fraction.bytes().all(|digit| digit == b'0').then(|| whole.as_bytes().to_vec())
    };
    if is_plain { id.bytes.into() } else { whole().map_or(id.bytes.into(), Cow::Owned) }
}

impl IdCollector {
    /// FROM's and TO's. One must have all of its records before the other gets any.
    pub fn pair(on: &JoinFields, to_is_first: bool, masking: FieldMasking, space: &Arc<SpillSpace>) -> [Self; 2] {
        let filter = Arc::new(IdFilter((0..FILTER_WORDS).map(|_| AtomicU64::new(0)).collect()));
        [(&on.from, true), (&on.to, false)].map(|(field, is_of_sources)| Self {
            field: [field.clone()],
            is_of_sources,
            is_first: is_of_sources != to_is_first,
            masking,
            filter: filter.clone(),
            space: space.clone(),
        })
    }

    pub fn field(&self) -> &Facet {
        &self.field[0]
    }

    /// Each element of an array is an id.
    #[inline]
    fn collect(&self, ids: &mut Ids, fields: &FieldsOfRecord) -> Collected {
        let &FieldsOfRecord { topic, partition, offset, millis, values } = fields;
        let mut collected = Collected::NoId;
        for id in values.of(0).map(|value| value.term()).filter(|id| !id.bytes.is_empty()) {
            collected = collected.max(Collected::Id);
            if self.masking.obscures(id.bytes) {
                ids.notes.masked += 1;
                continue;
            }
            if ids.notes.example.is_none() {
                ids.notes.example = Some(text::truncate(&value_in_words(Some(id)), WIDEST_EXAMPLE, "…").into_owned());
            }
            let key = comparable(id);
            let rank = xxh3_64(&key);
            let (word, bit) = self.filter.word_and_bit(rank);
            if self.is_first {
                word.fetch_or(bit, Relaxed);
            } else if word.load(Relaxed) & bit == 0 {
                if !self.is_of_sources {
                    continue;
                }
                collected = Collected::Unmatched;
            }
            ids.value.clear();
            StoredPlace { millis, topic, partition, offset }.write(&mut ids.value);
            ids.value.extend(self.is_of_sources.then_some(id.tag.0));
            ids.sorter.push(Entry { rank, key: &key, value: &ids.value });
        }
        collected
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Collected {
    NoId,
    Id,
    /// A source with an id that TO lacks.
    Unmatched,
}

impl Aggregate for IdCollector {
    type Part = IdPart;

    fn part(&self) -> IdPart {
        let ids = Ids { sorter: Sorter::new(&self.space), notes: IdNotes::default(), value: Vec::new() };
        IdPart { reader: FacetReader::new(&self.field).stopping_early(), ids, records: Vec::new(), record_bytes: 0 }
    }

    #[inline]
    fn add(&self, part: &mut IdPart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        let values = part.reader.read(&scanned.record, scanned.decoder).ok_or(Undecodable)?;
        match self.collect(&mut part.ids, &scanned.with_values(values)) {
            Collected::NoId if values.may_hide_fields => return Err(Undecodable),
            // A tombstone has no fields, and nobody expects any.
            Collected::NoId => part.ids.notes.without_id += u64::from(scanned.record.value.is_some()),
            Collected::Unmatched if part.record_bytes < self.space.buffer_bytes() => {
                let record = scanned.record.to_record();
                part.record_bytes += record.footprint();
                part.records.push(Arc::new(record));
            }
            Collected::Id | Collected::Unmatched => {}
        }
        Ok(())
    }

    /// Only Kafka can tell a record that lacks the field from one whose JSON is broken.
    fn indexed_fields(&self) -> Option<IndexedFields<'_>> {
        Some(IndexedFields { facets: &self.field, scans_if_absent: true })
    }

    fn add_fields(&self, part: &mut IdPart, fields: &FieldsOfRecord) {
        let collected = self.collect(&mut part.ids, fields);
        part.ids.notes.without_id += u64::from(collected == Collected::NoId);
    }
}

impl Aggregation<IdCollector> {
    /// Each id once. Its value is the place of its first record, and for a source the id's tag.
    pub fn sorted(&self) -> Result<Sorted, Problem> {
        let mut runs = Vec::new();
        self.each_part(|part| runs.extend(part.ids.sorter.runs()));
        Sorted::new(&self.aggregate.space, runs)
    }

    pub fn take_records(&self) -> Vec<Arc<Record>> {
        let mut records = Vec::new();
        self.each_part(|part| records.append(&mut part.records));
        records
    }

    pub fn notes(&self) -> IdNotes {
        let mut all = IdNotes::default();
        self.each_part(|IdPart { ids, .. }| {
            all.without_id += ids.notes.without_id;
            all.masked += ids.notes.masked;
            all.example = all.example.take().or_else(|| ids.notes.example.clone());
        });
        all
    }
}
