//! Writes a segment from start to end: all rows in doc order, then each field's terms in order.

use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_64;

use super::directory::{BlockEntry, FieldStorage, RowFrames};
use super::rows::{FACTS_PER_BLOCK, ROWS_PER_BLOCK, encode_facts, without_fields};
use super::span::OffsetSpan;
use super::term_block::BlockBuilder;
use super::wire::{ByteWriter, FrameWriter};
use crate::query::indexed::{FieldName, RecordFacts, TermRef};

const FREQUENT_VALUES: usize = 24;
const MAX_FREQUENT_BYTES: usize = 80;

/// One field, with all that a footer says of it.
pub struct WrittenField {
    pub name: FieldName,
    pub storage: FieldStorage,
    pub postings: u64,
    pub disk_bytes: u64,
    pub frequent: Vec<(Vec<u8>, u64)>,
    /// The encoded [`BlockEntry`] of each block.
    pub blocks: Vec<u8>,
}

/// A segment's footer but for its spans, as [`SegmentDirectory::of_footer`](super::directory::SegmentDirectory) reads it.
#[derive(Default)]
pub struct Footer {
    pub docs: u32,
    pub frames: RowFrames,
    pub fields: Vec<WrittenField>,
    pub hidden: Vec<FieldName>,
}

impl Footer {
    pub fn encode(&self, spans: &[OffsetSpan]) -> Vec<u8> {
        let mut out = Vec::new();
        OffsetSpan::encode_all(spans, &mut out);
        out.number(self.docs.into());
        self.frames.encode(&mut out);
        out.number(self.fields.len() as u64);
        for field in &self.fields {
            out.string(field.name.stored());
            out.push(field.storage as u8);
            out.number(field.postings);
            out.number(field.disk_bytes);
            out.number(field.frequent.len() as u64);
            for (term, count) in &field.frequent {
                out.string(term);
                out.number(*count);
            }
            out.string(&field.blocks);
        }
        self.hidden.iter().for_each(|name| out.string(name.stored()));
        out
    }
}

/// Writes one segment's file.
pub struct SegmentWriter<W> {
    frames: FrameWriter<W>,
    footer: Footer,
    facts: Vec<RecordFacts>,
    rows: Vec<u8>,
}

impl<W: Write> SegmentWriter<W> {
    /// The fields in `hidden` are taken out of every row.
    pub fn new(out: W, hidden: &[FieldName]) -> io::Result<Self> {
        let frames = FrameWriter::new(out)?;
        let footer = Footer { hidden: hidden.to_vec(), ..Footer::default() };
        Ok(Self { frames, footer, facts: Vec::new(), rows: Vec::new() })
    }

    pub fn docs(&self) -> u32 {
        self.footer.docs
    }

    pub fn add_row(&mut self, facts: RecordFacts, row: &[u8]) -> io::Result<()> {
        self.facts.push(facts);
        match &self.footer.hidden[..] {
            [] => self.rows.string(row),
            hidden => self.rows.string(&without_fields(row, hidden)),
        }
        self.footer.docs += 1;
        self.flush_rows(false)
    }

    fn flush_rows(&mut self, is_end: bool) -> io::Result<()> {
        let is_due = |per_block| is_end || self.footer.docs.is_multiple_of(per_block);
        if is_due(ROWS_PER_BLOCK) && !self.rows.is_empty() {
            self.footer.frames.rows.push(self.frames.write(&self.rows)?);
            self.rows.clear();
        }
        if is_due(FACTS_PER_BLOCK) && !self.facts.is_empty() {
            self.footer.frames.facts.push(self.frames.write(&encode_facts(&self.facts))?);
            self.facts.clear();
        }
        Ok(())
    }

    pub fn field(&mut self, name: FieldName, storage: FieldStorage) -> FieldWriter<'_, W> {
        let field =
            WrittenField { name, storage, postings: 0, disk_bytes: 0, frequent: Vec::new(), blocks: Vec::new() };
        FieldWriter { segment: self, field, block: BlockBuilder::default(), least_frequent: 1 }
    }

    /// Gives the footer and the size of the whole.
    pub fn finish(mut self, spans: &[OffsetSpan]) -> io::Result<(Footer, u64)> {
        self.flush_rows(true)?;
        self.footer.fields.sort_by(|left, right| left.name.cmp(&right.name));
        let mut footer = self.footer.encode(spans);
        let length = footer.len() as u64;
        let checksum = xxh3_64(&footer);
        footer.fixed(length);
        footer.fixed(checksum);
        self.frames.out.write_all(&footer)?;
        self.frames.out.flush()?;
        Ok((self.footer, self.frames.written + footer.len() as u64))
    }
}

/// Writes one field's terms, in order, into a segment.
pub struct FieldWriter<'a, W> {
    segment: &'a mut SegmentWriter<W>,
    field: WrittenField,
    block: BlockBuilder,
    /// A term must be more frequent than this to be listed.
    least_frequent: u64,
}

impl<W: Write> FieldWriter<'_, W> {
    /// Terms and docs both rise. A term with no docs is dropped.
    #[inline]
    pub fn add(&mut self, term: &[u8], docs: &[u32]) -> io::Result<()> {
        let count = docs.len() as u64;
        if count == 0 {
            return Ok(());
        }
        self.field.postings += count;
        if count > self.least_frequent && term.len() <= MAX_FREQUENT_BYTES {
            self.note_frequent(term, count);
        }
        self.block.add(term, docs);
        if self.block.is_full() { self.flush() } else { Ok(()) }
    }

    fn note_frequent(&mut self, term: &[u8], count: u64) {
        let frequent = &mut self.field.frequent;
        if TermRef::from_stored(term).scalar().is_some() {
            frequent.insert(frequent.partition_point(|(_, other)| *other >= count), (term.to_vec(), count));
            frequent.truncate(FREQUENT_VALUES);
            self.least_frequent = frequent.get(FREQUENT_VALUES - 1).map_or(1, |(_, least)| *least);
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let frames = &mut self.segment.frames;
        let terms = frames.write(&self.block.terms())?;
        let postings = frames.write(&self.block.postings)?;
        BlockEntry { terms, postings, summary: self.block.summary }
            .encode(&self.block.separator, &mut self.field.blocks);
        self.field.disk_bytes += u64::from(terms.length) + u64::from(postings.length);
        self.block.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.block.is_empty() {
            self.flush()?;
        }
        if self.field.postings > 0 {
            self.segment.footer.fields.push(self.field);
        }
        Ok(())
    }
}
