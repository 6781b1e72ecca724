//! What a segment holds and where: its fields, each with the first term of every block, and its rows.

use std::ops::Range;

use super::error::Result;
use super::wire::{ByteReader, ByteWriter, FrameLocation, malformed};
use crate::query::indexed::{BlockSummary, FieldName};

/// What was done with a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldStorage {
    LeftOut = 0,
    Kept = 1,
    /// Kept, and split into words as well.
    Words = 2,
}

/// Where one block of terms and its postings lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockEntry {
    pub terms: FrameLocation,
    pub postings: FrameLocation,
    pub summary: BlockSummary,
}

impl BlockEntry {
    pub fn encode(&self, separator: &[u8], out: &mut Vec<u8>) {
        out.string(separator);
        self.terms.encode(out);
        out.number(self.postings.length.into());
        out.push(self.summary.tags);
        out.fixed(self.summary.characters);
        out.number(self.summary.longest.into());
        for spread in [self.summary.numbers, self.summary.dates] {
            out.push(spread.is_some().into());
            spread.into_iter().flat_map(<[f64; 2]>::from).for_each(|end| out.fixed(end.to_bits()));
        }
    }

    #[inline]
    fn decode<'a>(input: &mut ByteReader<'a>) -> Result<(&'a [u8], Self)> {
        let separator = input.string()?;
        let terms = FrameLocation::decode(input)?;
        let postings = FrameLocation { at: terms.at + u64::from(terms.length), length: input.small()? };
        let tags = input.byte()?;
        let characters = input.fixed()?;
        let longest = input.small()?;
        let mut spread = || -> Result<_> {
            (input.byte()? != 0)
                .then(|| Ok((f64::from_bits(input.fixed()?), f64::from_bits(input.fixed()?))))
                .transpose()
        };
        let summary = BlockSummary { tags, characters, longest, numbers: spread()?, dates: spread()? };
        Ok((separator, Self { terms, postings, summary }))
    }
}

/// One field of a segment, and its blocks of terms.
#[derive(Debug)]
pub struct IndexedField {
    pub name: FieldName,
    pub storage: FieldStorage,
    /// Pairs of a term and a doc.
    pub postings: u64,
    pub disk_bytes: u64,
    /// The most frequent stored terms, with their counts.
    pub frequent: Vec<(Vec<u8>, u64)>,
    /// Block entries are decoded when a query needs them, so that opening costs nothing for other fields.
    pub blocks: Vec<u8>,
}

impl IndexedField {
    /// Each with a bound at or below its first term.
    pub fn blocks(&self) -> Result<Vec<(&[u8], BlockEntry)>> {
        let mut input = ByteReader(&self.blocks);
        let mut blocks = Vec::new();
        while !input.0.is_empty() {
            blocks.push(BlockEntry::decode(&mut input)?);
        }
        Ok(blocks)
    }
}

/// Where everything in a segment's file lies.
#[derive(Debug, Default)]
pub struct SegmentDirectory {
    pub docs: u32,
    /// By name.
    pub fields: Vec<IndexedField>,
    pub facts: Vec<FrameLocation>,
    pub rows: Vec<FrameLocation>,
    /// The fields that were taken out of the rows.
    pub hidden: Vec<FieldName>,
}

impl SegmentDirectory {
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.number(self.docs.into());
        for frames in [&self.facts, &self.rows] {
            out.number(frames.len() as u64);
            frames.iter().for_each(|frame| frame.encode(out));
        }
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
    }

    pub fn decode(input: &mut ByteReader) -> Result<Self> {
        let docs = input.small()?;
        let facts = list(input, FrameLocation::decode)?;
        let rows = list(input, FrameLocation::decode)?;
        let fields = list(input, |input| {
            Ok(IndexedField {
                name: FieldName::from_stored(input.string()?),
                storage: match input.byte()? {
                    0 => FieldStorage::LeftOut,
                    1 => FieldStorage::Kept,
                    _ => FieldStorage::Words,
                },
                postings: input.number()?,
                disk_bytes: input.number()?,
                frequent: list(input, |input| Ok((input.string()?.to_vec(), input.number()?)))?,
                blocks: input.string()?.to_vec(),
            })
        })?;
        let mut hidden = Vec::new();
        while !input.0.is_empty() {
            hidden.push(FieldName::from_stored(input.string()?));
        }
        Ok(Self { docs, fields, facts, rows, hidden })
    }
}

fn list<T>(input: &mut ByteReader, mut item: impl FnMut(&mut ByteReader) -> Result<T>) -> Result<Vec<T>> {
    (0..input.number()?).map(|_| item(input)).collect()
}

/// The last record that a sync read. While Kafka still has the same one, the log was not cut short before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub offset: i64,
    pub hash: u64,
}

/// Offsets of one partition, every record of which is among these docs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OffsetSpan {
    pub partition: i32,
    pub offsets: Range<i64>,
    pub docs: Range<u32>,
    pub anchor: Option<Anchor>,
    pub newest_millis: Option<i64>,
    /// The offset of the last record that did not decode.
    pub undecodable: Option<i64>,
}

impl OffsetSpan {
    pub fn encode_all(spans: &[Self], out: &mut Vec<u8>) {
        out.number(spans.len() as u64);
        for span in spans {
            [span.partition.into(), span.offsets.start, span.offsets.end]
                .into_iter()
                .for_each(|number| out.signed(number));
            [span.docs.start, span.docs.end].into_iter().for_each(|doc| out.number(doc.into()));
            out.optional(span.anchor.map(|anchor| anchor.offset));
            span.anchor.into_iter().for_each(|anchor| out.fixed(anchor.hash));
            out.optional(span.newest_millis);
            out.optional(span.undecodable);
        }
    }

    pub fn decode_all(input: &mut ByteReader) -> Result<Vec<Self>> {
        list(input, |input| {
            let span = Self {
                partition: input.signed()? as i32,
                offsets: input.signed()?..input.signed()?,
                docs: input.small()?..input.small()?,
                anchor: input
                    .optional()?
                    .map(|offset| input.fixed().map(|hash| Anchor { offset, hash }))
                    .transpose()?,
                newest_millis: input.optional()?,
                undecodable: input.optional()?,
            };
            let is_sound = (0..=span.offsets.end).contains(&span.offsets.start) && span.docs.start <= span.docs.end;
            if is_sound { Ok(span) } else { Err(malformed()) }
        })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.partition == other.partition
            && self.offsets.start < other.offsets.end
            && other.offsets.start < self.offsets.end
    }
}
