//! Gathers records in memory, as they arrive from any partitions, until they are written as one segment.

mod column;
mod dictionary;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::policy::Policy;
use super::rows::{KEY_BYTES, VALUE_BYTES, encode_excerpt, mark_if_key_is_exact};
use super::span::{Anchor, OffsetSpan};
use super::write::{Footer, SegmentWriter};
use crate::model::{RecordRef, TimestampKind};
use crate::payload::Decoder;
use crate::query::indexed::{RecordFacts, ShownPart, TermRef, TermSink, extract};
use dictionary::FieldDictionary;

pub use dictionary::MAX_FIELDS;

pub fn record_hash(record: &RecordRef) -> u64 {
    let parts = [record.key, record.value].into_iter().flatten();
    parts.fold(record.millis().unwrap_or(0) as u64, |seed, part| xxh3_64_with_seed(part, seed))
}

struct BufferedDoc {
    facts: RecordFacts,
    row: Range<u32>,
}

/// A span so far, and its docs by their order of arrival.
struct OpenSpan {
    span: OffsetSpan,
    arrivals: Vec<u32>,
}

/// Collects records in memory until they are written as one segment.
pub struct SegmentBuilder {
    dictionary: FieldDictionary,
    runs: BTreeMap<i32, OpenSpan>,
    docs: Vec<BufferedDoc>,
    rows: Vec<u8>,
    path: Vec<u8>,
}

struct DocCollector<'a> {
    dictionary: &'a mut FieldDictionary,
    rows: &'a mut Vec<u8>,
    excerpt_bytes: usize,
}

impl TermSink for DocCollector<'_> {
    #[inline]
    fn term(&mut self, field: &[u8], term: TermRef) {
        self.dictionary.add(field, term);
    }

    fn rewind(&mut self) {
        self.dictionary.rewind();
    }

    fn show(&mut self, part: ShownPart) {
        self.dictionary.mark();
        encode_excerpt(part, std::mem::replace(&mut self.excerpt_bytes, VALUE_BYTES), self.rows);
    }
}

impl SegmentBuilder {
    pub fn new(policy: &Policy) -> Self {
        let dictionary = FieldDictionary::new(policy.rules());
        Self { dictionary, runs: BTreeMap::new(), docs: Vec::new(), rows: Vec::new(), path: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Roughly.
    pub fn memory(&self) -> usize {
        self.dictionary.memory() + self.rows.len() + self.docs.len() * (size_of::<BufferedDoc>() + 8)
    }

    /// Notes that these offsets hold no record. They follow on from what the builder has of the partition.
    pub fn cover(&mut self, partition: i32, offsets: Range<i64>) {
        if !offsets.is_empty() {
            self.run(partition, offsets);
        }
    }

    fn run(&mut self, partition: i32, offsets: Range<i64>) -> &mut OpenSpan {
        let run = self.runs.entry(partition).or_insert_with(|| {
            let offsets = offsets.start..offsets.start;
            let span =
                OffsetSpan { partition, offsets, docs: 0..0, anchor: None, newest_millis: None, undecodable: None };
            OpenSpan { span, arrivals: Vec::new() }
        });
        debug_assert_eq!(run.span.offsets.end, offsets.start);
        run.span.offsets.end = offsets.end;
        run
    }

    /// The record is the first at or after `from`, which follows on from what the builder has of its partition.
    pub fn add(&mut self, from: i64, record: &RecordRef, decoder: &Decoder) {
        let arrival = self.docs.len() as u32;
        let row_start = self.rows.len() as u32;
        let mut collector =
            DocCollector { dictionary: &mut self.dictionary, rows: &mut self.rows, excerpt_bytes: KEY_BYTES };
        let decoded = extract(record, decoder, &mut self.path, &mut collector);
        self.dictionary.finish_doc(arrival, decoded);
        mark_if_key_is_exact(&mut self.rows[row_start as usize..], record.key);
        self.rows.push(record.timestamp.is_some_and(|timestamp| timestamp.kind == TimestampKind::LogAppend).into());
        let facts = RecordFacts { offset: record.offset, millis: record.millis(), size: record.size() as u64 };
        self.docs.push(BufferedDoc { facts, row: row_start..self.rows.len() as u32 });

        let OpenSpan { span, arrivals } = self.run(record.partition, from..record.offset + 1);
        arrivals.push(arrival);
        span.anchor = Some(Anchor { offset: record.offset, hash: record_hash(record) });
        span.newest_millis = span.newest_millis.max(record.millis());
        span.undecodable = if decoded { span.undecodable } else { Some(record.offset) };
    }

    /// Gives the footer and the size of the whole.
    pub fn write(self, out: impl Write) -> io::Result<(Footer, u64)> {
        let mut segment = SegmentWriter::new(out, self.dictionary.rules.left_out())?;
        let mut spans = Vec::new();
        let mut doc_of = vec![0; self.docs.len()];
        for OpenSpan { span, arrivals } in self.runs.into_values() {
            let first = segment.docs();
            for arrival in arrivals {
                let BufferedDoc { facts, row } = &self.docs[arrival as usize];
                doc_of[arrival as usize] = segment.docs();
                segment.add_row(*facts, &self.rows[row.start as usize..row.end as usize])?;
            }
            spans.push(OffsetSpan { docs: first..segment.docs(), ..span });
        }
        drop((self.docs, self.rows));
        self.dictionary.write(&doc_of, &mut segment)?;
        segment.finish(&spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::store::{Segment, evaluate};
    use crate::model::Record;
    use crate::payload::tests::record;
    use crate::query::Query;
    use crate::query::indexed::Condition;

    #[test]
    fn a_value_that_comes_again_among_ids_has_all_its_records() {
        let mut builder = SegmentBuilder::new(&Policy::default());
        let folder = tempfile::tempdir().unwrap();
        for offset in 0..7_000 {
            let record = Record { offset, ..record(format!(r#"{{"id":"order-{}"}}"#, offset % 3_000)) };
            builder.add(offset, &record.view(), &Decoder::default());
        }
        builder.write(std::fs::File::create(Segment::path(folder.path(), 1)).unwrap()).unwrap();
        let segment = Segment::open(folder.path(), 1).unwrap();
        for (query, docs) in [("id=order-7", &[7, 3_007, 6_007][..]), ("id=order-2999", &[2_999, 5_999])] {
            let condition = Condition::new(Query::parse(query, 0).ok().as_ref(), None, None);
            assert_eq!(
                Vec::from_iter(evaluate(&segment, &condition, &|| true).unwrap().possible.among(0..7_000)),
                docs
            );
        }
    }
}
