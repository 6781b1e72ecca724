//! The offsets for which a segment answers.

use std::ops::Range;

use super::error::Result;
use super::wire::{ByteReader, ByteWriter, malformed};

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
        input.list(|input| {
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

    /// Whether two segments share an offset. The spans of each rise by partition and offset.
    pub fn any_overlap(mut left: &[Self], mut right: &[Self]) -> bool {
        let lies_below =
            |one: &Self, other: &Self| (one.partition, one.offsets.end) <= (other.partition, other.offsets.start);
        while let (Some(one), Some(other)) = (left.first(), right.first()) {
            if lies_below(one, other) {
                left = &left[1..];
            } else if lies_below(other, one) {
                right = &right[1..];
            } else {
                return true;
            }
        }
        false
    }
}
