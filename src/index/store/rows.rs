//! What a result line shows of each record. Offsets, times and sizes are kept apart, since queries test them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::error::Result;
use super::excerpt::without_paths;
use super::segment::{Segment, SegmentFile};
use super::span::OffsetSpan;
use super::wire::{ByteReader, ByteWriter, malformed};
use crate::model::preview::Excerpt;
use crate::model::{Hit, HitContent, Preview, Timestamp, TimestampKind};
use crate::payload::{Format, Side, json};
use crate::query::indexed::{FieldName, RecordFacts, ShownPart};

pub const ROWS_PER_BLOCK: u32 = 256;
pub const FACTS_PER_BLOCK: u32 = 1024;
pub const KEY_BYTES: usize = 512;
pub const VALUE_BYTES: usize = 128;
/// Of each kind. A walk reads at one place in each partition.
const CACHED_BLOCKS: usize = 128;

const PRESENT: u8 = 1;
const JSON: u8 = 2;
const CUT: u8 = 4;
/// No other key has this format and excerpt, unless it is also cut. Earlier releases never set it.
const EXACT: u8 = 8;

/// The first bytes, up to a character's end, and whether there are more.
pub fn excerpt_of(bytes: &[u8], is_json: bool, most_bytes: usize) -> (Cow<'_, [u8]>, bool) {
    let is_indented = is_json && memchr::memchr(b'\n', &bytes[..bytes.len().min(most_bytes)]).is_some();
    if let Some(Ok(text)) = is_indented.then(|| str::from_utf8(bytes)) {
        let minified = json::minified(text);
        let (excerpt, is_cut) = excerpt_of(minified.as_bytes(), false, most_bytes);
        return (excerpt.into_owned().into(), is_cut);
    }
    let mut end = bytes.len().min(most_bytes);
    while end < bytes.len() && end + 3 > most_bytes && bytes[end] & 0xC0 == 0x80 {
        end -= 1;
    }
    (bytes[..end].into(), end < bytes.len())
}

/// A row is the key's excerpt, the value's, and a byte that says who set the timestamp.
pub fn encode_excerpt(part: ShownPart, most_bytes: usize, out: &mut Vec<u8>) {
    let (bytes, is_cut) = excerpt_of(part.bytes.unwrap_or_default(), part.is_json, most_bytes);
    let flag = |is_set, bit| if is_set { bit } else { 0 };
    out.push(flag(part.bytes.is_some(), PRESENT) | flag(part.is_json, JSON) | flag(is_cut, CUT));
    out.string(part.format.name().as_bytes());
    out.string(&bytes);
}

/// `key` is the record's, as Kafka has it. Most formats decode several keys to the same text.
#[inline]
pub fn mark_if_key_is_exact(row: &mut [u8], key: Option<&[u8]>) {
    let (Some((flags, rest)), Some(key)) = (row.split_first_mut(), key) else { return };
    let mut input = ByteReader(rest);
    let (Ok(format), Ok(excerpt)) = (input.string(), input.string()) else { return };
    let has_one_spelling = |(own, bytes): (Format, usize)| key.len() == bytes && own.name().as_bytes() == format;
    if excerpt == key || [(Format::Int32, 4), (Format::Int64, 8), (Format::Uuid, 16)].into_iter().any(has_one_spelling)
    {
        *flags |= EXACT;
    }
}

/// The row with the values of these fields taken out. A row that does not parse comes back empty.
pub fn without_fields(row: &[u8], hidden: &[FieldName]) -> Vec<u8> {
    let mut input = ByteReader(row);
    let mut out = Vec::with_capacity(row.len());
    for side in [Side::Key, Side::Value] {
        let (Ok(flags), Ok(format), Ok(bytes)) = (input.byte(), input.string(), input.string()) else {
            return Vec::new();
        };
        let paths: Vec<&[u8]> = hidden.iter().filter_map(|name| name.path_in(side)).collect();
        let shown = match str::from_utf8(bytes) {
            _ if paths.is_empty() => bytes.to_vec(),
            Ok(json) if flags & JSON != 0 && paths.iter().all(|path| !path.is_empty()) => {
                without_paths(json, &paths).into()
            }
            // Broken JSON, or bytes that did not decode, may hold the field in some form.
            _ => Vec::new(),
        };
        out.push(if shown == bytes { flags } else { flags | CUT });
        out.string(format);
        out.string(&shown);
    }
    out.extend(input.0);
    out
}

fn decode_excerpt(input: &mut ByteReader) -> Result<Excerpt> {
    let flags = input.byte()?;
    let format = input.string()?;
    let bytes = input.string()?;
    let format = String::from_utf8_lossy(format).into_owned();
    let bytes = (flags & PRESENT != 0).then(|| bytes.to_vec());
    Ok(Excerpt { bytes, format, is_json: flags & JSON != 0, is_cut: flags & CUT != 0 })
}

pub fn encode_facts(block: &[RecordFacts]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut offset = 0;
    let mut millis = 0;
    for facts in block {
        out.signed(facts.offset.wrapping_sub(std::mem::replace(&mut offset, facts.offset)));
        out.optional(facts.millis.map(|now| now.wrapping_sub(std::mem::replace(&mut millis, now))));
        out.number(facts.size);
    }
    out
}

fn read_facts(segment: &Segment, number: u32) -> Result<Vec<RecordFacts>> {
    let mut bytes = Vec::new();
    segment
        .data
        .row_frames()?
        .facts
        .get(number as usize)
        .ok_or_else(malformed)?
        .read(&segment.data.file, &mut bytes)?;
    let mut input = ByteReader(&bytes);
    let mut block = Vec::with_capacity(FACTS_PER_BLOCK as usize);
    let mut offset = 0i64;
    let mut last = 0i64;
    while !input.0.is_empty() {
        offset = offset.wrapping_add(input.signed()?);
        let millis = input.optional()?.map(|step| last.wrapping_add(step));
        last = millis.unwrap_or(last);
        block.push(RecordFacts { offset, millis, size: input.number()? });
    }
    Ok(block)
}

/// Reads the facts of many rising docs more quickly than a [`RowReader`], and keeps only one block.
pub(super) struct FactsWalk<'a> {
    segment: &'a Segment,
    number: Option<u32>,
    block: Vec<RecordFacts>,
}

impl<'a> FactsWalk<'a> {
    pub fn new(segment: &'a Segment) -> Self {
        Self { segment, number: None, block: Vec::new() }
    }

    #[inline]
    pub fn of(&mut self, doc: u32) -> Result<&RecordFacts> {
        let number = doc / FACTS_PER_BLOCK;
        if self.number != Some(number) {
            (self.block, self.number) = (read_facts(self.segment, number)?, Some(number));
        }
        self.block.get((doc % FACTS_PER_BLOCK) as usize).ok_or_else(malformed)
    }
}

struct RowBlock {
    bytes: Vec<u8>,
    rows: Vec<Range<usize>>,
}

/// By the place of the segment's file in memory, which unlike its id tells the segments of two topics apart. The
/// file is held, so that no other takes that place.
type BlockCache<T> = HashMap<(usize, u32), (Arc<SegmentFile>, T), foldhash::fast::RandomState>;

/// Reads segments' rows, and remembers the blocks that it read last.
#[derive(Default)]
pub struct RowReader {
    facts: BlockCache<Vec<RecordFacts>>,
    rows: BlockCache<RowBlock>,
}

fn cached<'a, T>(
    cache: &'a mut BlockCache<T>,
    segment: &Segment,
    number: u32,
    load: impl FnOnce() -> Result<T>,
) -> Result<&'a T> {
    use std::collections::hash_map::Entry;
    if cache.len() >= CACHED_BLOCKS {
        cache.clear();
    }
    let (_, block) = match cache.entry((Arc::as_ptr(&segment.data).addr(), number)) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert((segment.data.clone(), load()?)),
    };
    Ok(block)
}

impl RowReader {
    pub fn facts(&mut self, segment: &Segment, doc: u32) -> Result<RecordFacts> {
        let number = doc / FACTS_PER_BLOCK;
        let block = cached(&mut self.facts, segment, number, || read_facts(segment, number))?;
        block.get((doc % FACTS_PER_BLOCK) as usize).copied().ok_or_else(malformed)
    }

    pub(super) fn row(&mut self, segment: &Segment, doc: u32) -> Result<&[u8]> {
        let number = doc / ROWS_PER_BLOCK;
        let block = cached(&mut self.rows, segment, number, || {
            let frame = segment.data.row_frames()?.rows.get(number as usize).ok_or_else(malformed)?;
            let mut bytes = Vec::new();
            let mut rows = Vec::with_capacity(ROWS_PER_BLOCK as usize);
            frame.read(&segment.data.file, &mut bytes)?;
            let mut input = ByteReader(&bytes);
            while !input.0.is_empty() {
                let length = input.string()?.len();
                let end = bytes.len() - input.0.len();
                rows.push(end - length..end);
            }
            Ok(RowBlock { bytes, rows })
        })?;
        Ok(&block.bytes[block.rows.get((doc % ROWS_PER_BLOCK) as usize).ok_or_else(malformed)?.clone()])
    }

    /// Bytes that two records share only if Kafka has the same key for both. `None` if the row cannot tell.
    pub fn key_identity(&mut self, segment: &Segment, doc: u32) -> Result<Option<&[u8]>> {
        let mut input = ByteReader(self.row(segment, doc)?);
        let is_exact = input.byte()? & (EXACT | CUT) == EXACT;
        let identity = input.0;
        input.string()?;
        input.string()?;
        Ok(is_exact.then(|| &identity[..identity.len() - input.0.len()]))
    }

    /// The key's and the value's.
    pub(super) fn excerpts(&mut self, segment: &Segment, doc: u32) -> Result<[Excerpt; 2]> {
        let mut row = ByteReader(self.row(segment, doc)?);
        Ok([decode_excerpt(&mut row)?, decode_excerpt(&mut row)?])
    }

    /// Whether the format and the first bytes of any key or value pass the test.
    pub(super) fn any_excerpt(segment: &Segment, test: impl Fn(&str, &[u8]) -> bool) -> Result<bool> {
        let mut rows = Self::default();
        for doc in 0..segment.data.directory.docs {
            for excerpt in rows.excerpts(segment, doc)? {
                if test(&excerpt.format, &excerpt.bytes.unwrap_or_default()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The first doc of a span that lies at this offset or after it.
    pub fn doc_at(&mut self, segment: &Segment, span: &OffsetSpan, offset: i64) -> Result<u32> {
        // No two docs share an offset, so only the span's missing offsets leave any doubt.
        let docs = span.docs.len() as i64;
        let offset = offset.clamp(span.offsets.start, span.offsets.end);
        let mut low = span.docs.end - (span.offsets.end - offset).min(docs) as u32;
        let mut high = span.docs.start + (offset - span.offsets.start).min(docs) as u32;
        while low < high {
            let middle = low.midpoint(high);
            if self.facts(segment, middle)?.offset < offset {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    /// The offset of a span's first record with this time or a later one.
    pub fn first_since(&mut self, segment: &Segment, span: &OffsetSpan, millis: i64) -> Result<Option<i64>> {
        for doc in span.docs.clone().take_while(|_| span.newest_millis >= Some(millis)) {
            let facts = self.facts(segment, doc)?;
            if facts.millis >= Some(millis) {
                return Ok(Some(facts.offset));
            }
        }
        Ok(None)
    }

    /// `complete` adds what the row does not know.
    pub fn preview(
        &mut self,
        segment: &Segment,
        doc: u32,
        (topic, partition): (&Arc<str>, i32),
        complete: impl FnOnce(&mut Preview),
    ) -> Result<Hit> {
        let RecordFacts { offset, millis, size } = self.facts(segment, doc)?;
        let mut row = ByteReader(self.row(segment, doc)?);
        let key = decode_excerpt(&mut row)?;
        let value = decode_excerpt(&mut row)?;
        let kind = if row.byte()? == 0 { TimestampKind::Create } else { TimestampKind::LogAppend };
        let mut preview = Preview { key, value, size, fields: Vec::new(), may_be_gone: false };
        complete(&mut preview);
        Ok(Hit {
            topic: topic.clone(),
            partition,
            offset,
            timestamp: millis.map(|millis| Timestamp { millis, kind }),
            content: HitContent::Preview(preview.into()),
        })
    }
}
