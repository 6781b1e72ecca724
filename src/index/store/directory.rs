//! What a segment holds and where: its fields, each with the first term of every block, and its rows.
//!
//! Only an outline of a segment's footer is kept in memory. The long lists in it are read when they are needed.

use std::fs::File;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::error::{IndexError, Result};
use super::rows::ROWS_PER_BLOCK;
use super::span::OffsetSpan;
use super::wire::{ByteReader, ByteWriter, FrameLocation, malformed, read_at};
use crate::query::indexed::{BlockSummary, FieldName};

/// What was done with a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldStorage {
    LeftOut = 0,
    Kept = 1,
    /// Kept, and split into words as well.
    Words = 2,
}

impl FieldStorage {
    fn decode(input: &mut ByteReader) -> Result<Self> {
        Ok(match input.byte()? {
            0 => Self::LeftOut,
            1 => Self::Kept,
            _ => Self::Words,
        })
    }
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

    /// What follows the separator.
    #[inline]
    fn decode(input: &mut ByteReader) -> Result<Self> {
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
        Ok(Self { terms, postings, summary })
    }
}

/// One list in a segment's footer. It has a checksum of its own, so that it can be read without the rest.
#[derive(Clone, Copy, Debug)]
struct FooterPart {
    location: FrameLocation,
    checksum: u64,
}

impl FooterPart {
    /// Takes what `pass` moves past. The input ends at `end` in the file.
    fn take<T>(input: &mut ByteReader, end: u64, pass: impl FnOnce(&mut ByteReader) -> Result<T>) -> Result<(Self, T)> {
        let before = input.0;
        let passed = pass(input)?;
        let bytes = &before[..before.len() - input.0.len()];
        let length = bytes.len().try_into().map_err(|_| malformed())?;
        let location = FrameLocation { at: end - before.len() as u64, length };
        Ok((Self { location, checksum: xxh3_64(bytes) }, passed))
    }

    fn read(self, file: &File) -> Result<Vec<u8>> {
        let bytes = read_at(file, self.location.at, self.location.length as usize)?;
        if xxh3_64(&bytes) == self.checksum { Ok(bytes) } else { Err(damaged_footer()) }
    }

    fn encode(self, out: &mut Vec<u8>) {
        self.location.encode(out);
        out.fixed(self.checksum);
    }

    fn decode(input: &mut ByteReader) -> Result<Self> {
        Ok(Self { location: FrameLocation::decode(input)?, checksum: input.fixed()? })
    }
}

pub fn damaged_footer() -> IndexError {
    IndexError::damaged("a footer fails its checksum")
}

/// One field of a segment.
#[derive(Debug)]
pub struct IndexedField {
    pub name: FieldName,
    pub storage: FieldStorage,
    /// Pairs of a term and a doc.
    pub postings: u64,
    pub disk_bytes: u64,
    frequent: FooterPart,
    blocks: FooterPart,
}

/// A field's blocks of terms, in order.
pub struct FieldBlocks {
    pub entries: Vec<BlockEntry>,
    stored: Vec<u8>,
    /// For each block, where `stored` has a bound at or below its first term.
    separators: Vec<Range<usize>>,
}

impl FieldBlocks {
    /// Each block's stored terms are at least the first bound, and less than the second.
    pub fn with_bounds(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>, &BlockEntry)> {
        let separators = self.separators.iter().map(|place| &self.stored[place.clone()]);
        let following = separators.clone().skip(1).map(Some).chain([None]);
        separators.zip(following).zip(&self.entries).map(|((first, next), block)| (first, next, block))
    }
}

impl IndexedField {
    pub fn blocks(&self, file: &File) -> Result<FieldBlocks> {
        let stored = self.blocks.read(file)?;
        let mut input = ByteReader(ByteReader(&stored).string()?);
        let mut entries = Vec::new();
        let mut separators = Vec::new();
        while !input.0.is_empty() {
            let length = input.string()?.len();
            let end = stored.len() - input.0.len();
            separators.push(end - length..end);
            entries.push(BlockEntry::decode(&mut input)?);
        }
        Ok(FieldBlocks { entries, stored, separators })
    }

    /// The most frequent stored terms, with their counts.
    pub fn frequent(&self, file: &File) -> Result<Vec<(Vec<u8>, u64)>> {
        decode_frequent(&mut ByteReader(&self.frequent.read(file)?))
    }
}

fn decode_frequent(input: &mut ByteReader) -> Result<Vec<(Vec<u8>, u64)>> {
    input.list(|input| Ok((input.string()?.to_vec(), input.number()?)))
}

/// Where a segment's blocks of facts and of rows lie.
#[derive(Debug, Default)]
pub struct RowFrames {
    pub facts: Vec<FrameLocation>,
    pub rows: Vec<FrameLocation>,
}

impl RowFrames {
    pub fn encode(&self, out: &mut Vec<u8>) {
        for frames in [&self.facts, &self.rows] {
            out.number(frames.len() as u64);
            frames.iter().for_each(|frame| frame.encode(out));
        }
    }

    fn decode(input: &mut ByteReader) -> Result<Self> {
        Ok(Self { facts: input.list(FrameLocation::decode)?, rows: input.list(FrameLocation::decode)? })
    }
}

/// The outline of a segment's footer.
#[derive(Debug)]
pub struct SegmentDirectory {
    pub docs: u32,
    /// By name.
    pub fields: Vec<IndexedField>,
    /// The fields that were taken out of the rows.
    pub hidden: Vec<FieldName>,
    row_frames: FooterPart,
}

impl SegmentDirectory {
    /// The footer ends at `end` in its file. Also gives the spans with which the segment was written.
    pub fn of_footer(footer: &[u8], end: u64) -> Result<(Self, Vec<OffsetSpan>)> {
        let input = &mut ByteReader(footer);
        let spans = OffsetSpan::decode_all(input)?;
        let docs: u32 = input.small()?;
        let (row_frames, frames) = FooterPart::take(input, end, RowFrames::decode)?;
        if docs.div_ceil(ROWS_PER_BLOCK) as usize != frames.rows.len() {
            return Err(malformed());
        }
        let fields = input.list(|input| {
            Ok(IndexedField {
                name: FieldName::from_stored(input.string()?),
                storage: FieldStorage::decode(input)?,
                postings: input.number()?,
                disk_bytes: input.number()?,
                frequent: FooterPart::take(input, end, decode_frequent)?.0,
                blocks: FooterPart::take(input, end, |input| input.string().map(drop))?.0,
            })
        })?;
        let mut hidden = Vec::new();
        while !input.0.is_empty() {
            hidden.push(FieldName::from_stored(input.string()?));
        }
        Ok((Self { docs, fields, hidden, row_frames }, spans))
    }

    pub fn row_frames(&self, file: &File) -> Result<RowFrames> {
        RowFrames::decode(&mut ByteReader(&self.row_frames.read(file)?))
    }

    /// For the catalogue's copy.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.number(self.docs.into());
        out.number(self.fields.len() as u64);
        for field in &self.fields {
            out.string(field.name.stored());
            out.push(field.storage as u8);
            out.number(field.postings);
            out.number(field.disk_bytes);
            field.frequent.encode(out);
            field.blocks.encode(out);
        }
        out.number(self.hidden.len() as u64);
        self.hidden.iter().for_each(|name| out.string(name.stored()));
        self.row_frames.encode(out);
    }

    pub fn decode(input: &mut ByteReader) -> Result<Self> {
        let field = |input: &mut ByteReader| {
            Ok(IndexedField {
                name: FieldName::from_stored(input.string()?),
                storage: FieldStorage::decode(input)?,
                postings: input.number()?,
                disk_bytes: input.number()?,
                frequent: FooterPart::decode(input)?,
                blocks: FooterPart::decode(input)?,
            })
        };
        Ok(Self {
            docs: input.small()?,
            fields: input.list(field)?,
            hidden: input.list(|input| input.string().map(FieldName::from_stored))?,
            row_frames: FooterPart::decode(input)?,
        })
    }
}
