//! The fields of a segment in the making, and the limits that keep one record from swelling it.

use std::collections::HashMap;
use std::io::{self, Write};

use super::column::TermColumn;
use crate::index::store::directory::FieldStorage;
use crate::index::store::policy::FieldRules;
use crate::index::store::write::SegmentWriter;
use crate::query::indexed::{FieldName, TermRef, TermTag, words};

/// In one segment. The values of further fields are kept together, under no name.
pub const MAX_FIELDS: usize = 2000;
const MAX_NAME_BYTES: usize = 512;
/// A record with more is not taken apart, so every search reads it from Kafka.
const MAX_TERMS_PER_RECORD: usize = 50_000;
/// So that one odd record leaves room for the fields of those that follow it.
const MAX_NEW_FIELDS_PER_RECORD: usize = MAX_FIELDS / 2;

struct FieldBuffer {
    name: FieldName,
    storage: FieldStorage,
    column: TermColumn,
    /// The field that came after this one last time. Most records repeat the order, which spares a hash.
    successor: usize,
}

/// Every field of a segment that is being built.
pub struct FieldDictionary {
    pub rules: FieldRules,
    fields: Vec<FieldBuffer>,
    places: HashMap<FieldName, usize, foldhash::fast::RandomState>,
    latest: usize,
    /// The current record's fields and terms, and how many of them can no longer be rewound.
    pending: Vec<(u32, u32)>,
    marked: usize,
    fields_before_record: usize,
    memory: usize,
}

impl FieldDictionary {
    pub fn new(rules: FieldRules) -> Self {
        let (fields, places, pending) = Default::default();
        Self { rules, fields, places, latest: 0, pending, marked: 0, fields_before_record: 0, memory: 0 }
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    #[inline]
    fn place(&mut self, name: &[u8]) -> usize {
        let guess = self.fields.get(self.latest).map_or(0, |field| field.successor);
        if self.fields.get(guess).is_some_and(|field| field.name.stored() == name) {
            self.latest = guess;
            return guess;
        }
        let place = self.find_or_add(name);
        if let Some(latest) = self.fields.get_mut(self.latest) {
            latest.successor = place;
        }
        self.latest = place;
        place
    }

    fn find_or_add(&mut self, name: &[u8]) -> usize {
        if let Some(&place) = (name.len() <= MAX_NAME_BYTES).then(|| self.places.get(name)).flatten() {
            return place;
        }
        let room = MAX_FIELDS.min(self.fields_before_record + MAX_NEW_FIELDS_PER_RECORD);
        if FieldName::is_named(name) && (name.len() > MAX_NAME_BYTES || self.fields.len() >= room) {
            return self.find_or_add(FieldName::overflow(name).stored());
        }
        let name = FieldName::from_stored(name);
        self.places.insert(name.clone(), self.fields.len());
        self.fields.push(FieldBuffer {
            storage: self.rules.storage(&name),
            name,
            column: TermColumn::default(),
            successor: 0,
        });
        self.fields.len() - 1
    }

    #[inline]
    pub fn add(&mut self, field: &[u8], term: TermRef) {
        if self.pending.len() > MAX_TERMS_PER_RECORD {
            return;
        }
        let place = self.place(field);
        let FieldBuffer { storage, column, .. } = &mut self.fields[place];
        let room = MAX_TERMS_PER_RECORD - self.pending.len();
        let mut note = |term| self.pending.push((place as u32, column.intern(term, &mut self.memory)));
        note(if *storage == FieldStorage::LeftOut { term.left_out() } else { term.bounded() });
        if *storage == FieldStorage::Words && term.tag == TermTag::TEXT {
            words(term.bytes).take(room).for_each(|word| note(word.bounded()));
        }
    }

    pub fn mark(&mut self) {
        self.marked = self.pending.len();
    }

    pub fn rewind(&mut self) {
        self.pending.truncate(self.marked);
    }

    pub fn finish_doc(&mut self, arrival: u32, decoded: bool) {
        if !decoded || self.pending.len() > MAX_TERMS_PER_RECORD {
            self.pending.clear();
            for field in self.fields.drain(self.fields_before_record..) {
                self.places.remove(&field.name);
            }
            self.add(FieldName::unread().stored(), TermRef::bare(TermTag::OMITTED));
        }
        self.memory += self.pending.len() * size_of::<u64>();
        for (place, term) in self.pending.drain(..) {
            self.fields[place as usize].column.post(term, arrival);
        }
        (self.marked, self.fields_before_record) = (0, self.fields.len());
    }

    /// `doc_of` gives the doc for each arrival.
    pub fn write(self, doc_of: &[u32], segment: &mut SegmentWriter<impl Write>) -> io::Result<()> {
        for FieldBuffer { name, storage, column, .. } in self.fields {
            let mut writer = segment.field(name, storage);
            column.write(doc_of, &mut writer)?;
            writer.finish()?;
        }
        Ok(())
    }
}
