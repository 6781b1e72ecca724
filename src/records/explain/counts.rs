//! Exact counts, for each side, of the records that have each field and each of its values.
//!
//! A field's table takes in values until it is full, and counts those to the end. So ids cost no more memory than the
//! table, and every count in it is exact.

use std::borrow::Cow;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::numbers::{NumberCounts, NumberRank};
use super::statistics::{BASELINE, BySide, CHOSEN};
use crate::model::number::Decimal;
use crate::query::flat::{FieldId, FieldSource, FieldTree, FlatRecord, JsonKind, Leaf};

/// A longer value is never a row.
const MAX_VALUE_BYTES: usize = 1024;
const BYTES_PER_ENTRY: usize = 56;
/// So many fields get large tables. The others get small ones, which bounds the memory for very wide records.
const LARGE_TABLES: usize = 128;

/// A value as `=` compares it. The number `5.0` and the string `"5"` have the same text, since `n=5` finds both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldValue<'a> {
    pub kind: JsonKind,
    pub text: Cow<'a, [u8]>,
}

impl<'a> FieldValue<'a> {
    #[inline]
    pub fn of(record: &'a FlatRecord, leaf: &Leaf) -> Option<Self> {
        let written = record.text(leaf);
        let (kind, text) = match leaf.kind {
            _ if written.len() > MAX_VALUE_BYTES => return None,
            // A whole key is compared as it was written.
            JsonKind::Object | JsonKind::Array if leaf.field() == FieldSource::Key.root() => {
                (JsonKind::String, written.into())
            }
            JsonKind::Object | JsonKind::Array => return None,
            JsonKind::Number => (JsonKind::Number, shortest(written)?),
            kind => (kind, written.into()),
        };
        Some(Self { kind, text })
    }

    /// Tables tell values apart by this alone. Two of a read's values share one about once in a billion reads.
    #[inline]
    pub fn hash(&self) -> u64 {
        xxh3_64_with_seed(&self.text, u64::from(self.kind == JsonKind::Null))
    }

    pub fn into_owned(self) -> FieldValue<'static> {
        FieldValue { kind: self.kind, text: self.text.into_owned().into() }
    }
}

/// One spelling for all the JSON numbers that are equal.
#[inline]
fn shortest(number: &[u8]) -> Option<Cow<'_, [u8]>> {
    if number.starts_with(b"-0") || number.iter().any(|byte| matches!(byte, b'e' | b'E')) {
        return Some(Decimal::parse(str::from_utf8(number).ok()?)?.plain()?.into_bytes().into());
    }
    if !number.ends_with(b"0") || !number.contains(&b'.') {
        return Some(number.into());
    }
    let trimmed = &number[..=number.iter().rposition(|&byte| byte != b'0')?];
    Some(trimmed.strip_suffix(b".").unwrap_or(trimmed).into())
}

/// The field under which a leaf is counted, if a query can name it.
#[inline]
pub fn counted_field(tree: &FieldTree, leaf: &Leaf) -> Option<FieldId> {
    let field = &tree[leaf.field()];
    let is_unnamed = field.is_in_map || (leaf.is_element && field.parent.is_none());
    (!is_unnamed).then_some(field.spelled_as)
}

/// The records of each side that have something, each counted once however often it has it.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecordCount {
    pub records: BySide,
    last_record: u64,
}

impl RecordCount {
    /// Returns whether the record is new to it.
    #[inline]
    fn note(&mut self, side: usize, record: u64) -> bool {
        let is_new = self.last_record != record;
        self.records[side] += u64::from(is_new);
        self.last_record = record;
        is_new
    }

    fn merge(&mut self, other: &Self) {
        add(&mut self.records, other.records);
    }
}

fn add(sum: &mut BySide, other: BySide) {
    sum[CHOSEN] += other[CHOSEN];
    sum[BASELINE] += other[BASELINE];
}

/// One entry of a field's table.
#[derive(Clone)]
pub struct ValueCount {
    pub value: FieldValue<'static>,
    pub count: RecordCount,
}

/// What is known of one field.
#[derive(Clone)]
pub struct FieldCounts {
    /// With any value, even null.
    pub present: RecordCount,
    pub not_null: RecordCount,
    pub strings: RecordCount,
    /// All its values in all records, with repeats.
    pub occurrences: u64,
    /// By [`FieldValue::hash`].
    pub values: HashMap<u64, ValueCount>,
    /// Some value is not in the table.
    pub is_full: bool,
    pub numbers: NumberCounts,
    room_bytes: usize,
    /// The least and the greatest number in the record at hand.
    extremes: Option<(NumberRank, NumberRank)>,
}

impl FieldCounts {
    fn new(id: FieldId) -> Self {
        let (room_bytes, buckets) = if id < LARGE_TABLES { (256_000, 3500) } else { (4000, 200) };
        Self {
            present: RecordCount::default(),
            not_null: RecordCount::default(),
            strings: RecordCount::default(),
            occurrences: 0,
            values: HashMap::default(),
            is_full: false,
            numbers: NumberCounts::new(buckets),
            room_bytes,
            extremes: None,
        }
    }

    #[inline]
    fn count_value(&mut self, value: FieldValue, side: usize, record: u64) {
        self.occurrences += 1;
        let hash = value.hash();
        if let Some(known) = self.values.get_mut(&hash) {
            known.count.note(side, record);
            known.value.kind = known.value.kind.max(value.kind);
        } else if !self.is_full {
            let room = self.room_bytes.checked_sub(BYTES_PER_ENTRY + value.text.len());
            (self.is_full, self.room_bytes) = (room.is_none(), room.unwrap_or(0));
            if !self.is_full {
                let mut count = RecordCount::default();
                count.note(side, record);
                self.values.insert(hash, ValueCount { value: value.into_owned(), count });
            }
        }
    }

    /// It keeps only the values that both have counted throughout.
    fn merge(&mut self, other: &Self) {
        self.present.merge(&other.present);
        self.not_null.merge(&other.not_null);
        self.strings.merge(&other.strings);
        self.occurrences += other.occurrences;
        self.numbers.merge(&other.numbers);
        self.values.retain(|hash, _| !other.is_full || other.values.contains_key(hash));
        for (hash, added) in &other.values {
            if let Some(known) = self.values.get_mut(hash) {
                known.count.merge(&added.count);
                known.value.kind = known.value.kind.max(added.value.kind);
            } else if !self.is_full {
                self.values.insert(*hash, added.clone());
            }
        }
        self.is_full |= other.is_full;
    }
}

/// The counts of one thread, or of all of them.
#[derive(Clone, Default)]
pub struct Counts {
    pub records: BySide,
    /// For the key and for the value: the records in which it does not decode, and so neither has nor lacks a field.
    pub undecodable: [BySide; 2],
    /// By field.
    pub fields: Vec<FieldCounts>,
    /// The fields in which the record at hand has numbers.
    numeric: Vec<FieldId>,
}

impl Counts {
    fn cover(&mut self, fields: usize) {
        self.fields.extend((self.fields.len()..fields).map(FieldCounts::new));
    }

    /// For a second pass, which counts these values and no others.
    pub fn of_only(values: &[(FieldId, FieldValue<'static>)]) -> Self {
        let mut counts = Self::default();
        for (field, value) in values {
            counts.cover(field + 1);
            let entry = ValueCount { value: value.clone(), count: RecordCount::default() };
            counts.fields[*field].values.insert(value.hash(), entry);
            counts.fields[*field].is_full = true;
        }
        counts
    }

    /// Gives the record's number, which is never 0.
    fn begin_record(&mut self, side: usize) -> u64 {
        self.records[side] += 1;
        self.records[CHOSEN] + self.records[BASELINE]
    }

    /// For counts made by [`Self::of_only`].
    pub fn recount(&mut self, side: usize, record: &FlatRecord, tree: &FieldTree) {
        let number = self.begin_record(side);
        for leaf in record.leaves() {
            let counts = counted_field(tree, leaf).and_then(|field| self.fields.get_mut(field));
            if let Some(counts) = counts.filter(|counts| counts.is_full)
                && let Some(value) = FieldValue::of(record, leaf)
            {
                counts.count_value(value, side, number);
            }
        }
    }

    pub fn add(&mut self, side: usize, record: &FlatRecord, tree: &FieldTree) {
        let number = self.begin_record(side);
        self.cover(tree.fields().len());
        for (count, is_undecodable) in self.undecodable.iter_mut().zip(record.is_undecodable) {
            count[side] += u64::from(is_undecodable);
        }
        for leaf in record.leaves() {
            let Some(field) = counted_field(tree, leaf) else { continue };
            let counts = &mut self.fields[field];
            counts.present.note(side, number);
            if leaf.kind != JsonKind::Null {
                counts.not_null.note(side, number);
            }
            if leaf.kind == JsonKind::String {
                counts.strings.note(side, number);
            }
            if let Some(value) = FieldValue::of(record, leaf) {
                counts.count_value(value, side, number);
            }
            if let Some(rank) = number_of(record, leaf) {
                self.numeric.extend(counts.extremes.is_none().then_some(field));
                let (least, greatest) = counts.extremes.unwrap_or((rank, rank));
                counts.extremes = Some((least.min(rank), greatest.max(rank)));
            }
        }
        for field in self.numeric.drain(..) {
            let counts = &mut self.fields[field];
            if let Some((least, greatest)) = counts.extremes.take() {
                counts.numbers.add(side, least, greatest);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        add(&mut self.records, other.records);
        self.undecodable.iter_mut().zip(other.undecodable).for_each(|(sum, added)| add(sum, added));
        self.cover(other.fields.len());
        self.fields.iter_mut().zip(&other.fields).for_each(|(sum, added)| sum.merge(added));
    }
}

/// A query orders a string that spells a number as that number.
#[inline]
pub fn number_of(record: &FlatRecord, leaf: &Leaf) -> Option<NumberRank> {
    matches!(leaf.kind, JsonKind::Number | JsonKind::String).then(|| NumberRank::of(record.text(leaf))).flatten()
}
