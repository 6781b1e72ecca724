//! Where a record came from: its headers, its schema and its producer.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::query::flat::{FieldId, FlatRecord, JsonKind};

/// A longer header is a stack trace or the like, and says nothing of the producer.
const MAX_VALUE_BYTES: usize = 256;
const MAX_VALUES: usize = 64;
const MAX_FIELDS: usize = 256;

/// A record, with as much of it as a change reports.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// How many of its partition's records were read before it.
    pub index: u64,
    pub offset: i64,
    pub millis: Option<i64>,
    /// With the end of each one's text.
    values: Vec<(FieldId, JsonKind, usize)>,
    text: Vec<u8>,
}

impl Witness {
    /// It keeps its buffers.
    pub fn set(&mut self, (index, offset, millis): (u64, i64, Option<i64>), record: &FlatRecord) {
        (self.index, self.offset, self.millis) = (index, offset, millis);
        self.values.clear();
        self.text.clear();
        for leaf in record.origin().iter().filter(|leaf| record.text(leaf).len() <= MAX_VALUE_BYTES).take(MAX_VALUES) {
            self.text.extend_from_slice(record.text(leaf));
            self.values.push((leaf.field(), leaf.kind, self.text.len()));
        }
    }

    pub fn origin(&self) -> impl Iterator<Item = (FieldId, JsonKind, &[u8])> {
        let mut start = 0;
        self.values
            .iter()
            .map(move |&(field, kind, end)| (field, kind, &self.text[std::mem::replace(&mut start, end)..end]))
    }
}

struct Sighting {
    first_index: u64,
    is_repeated: bool,
}

/// When each value of a header, each schema and each producer first came to one partition.
#[derive(Default)]
pub struct Arrivals {
    /// `None` for a field with so many values that they are ids.
    by_field: HashMap<FieldId, Option<HashMap<u64, Sighting>>>,
}

impl Arrivals {
    pub fn add(&mut self, index: u64, record: &FlatRecord) {
        for leaf in record.origin() {
            if self.by_field.len() >= MAX_FIELDS && !self.by_field.contains_key(&leaf.field()) {
                continue;
            }
            let field = self.by_field.entry(leaf.field()).or_insert_with(|| Some(HashMap::default()));
            if let Some(values) = field {
                let entry = values.entry(xxh3_64(record.text(leaf))).and_modify(|seen| seen.is_repeated = true);
                entry.or_insert(Sighting { first_index: index, is_repeated: false });
            }
            field.take_if(|values| values.len() > MAX_VALUES);
        }
    }

    /// Whether a value of the record at this index had only just begun to come, and came again.
    pub fn is_new_at(&self, index: u64, field: FieldId, text: &[u8]) -> bool {
        let seen = self.by_field.get(&field).and_then(|values| values.as_ref()?.get(&xxh3_64(text)));
        // An optional field shows a little after the producer that writes it.
        seen.is_some_and(|seen| seen.is_repeated && seen.first_index >= index - index / 4)
    }
}
