//! Record batches as Kafka stores them, read in place and written.
//!
//! In formats 0 and 1 each outer message counts as a batch.

mod compression;
mod records;
#[cfg(test)]
mod tests;
mod write;

use bytes::Buf;

pub use compression::{Codec, Decompressor, MOST_DECOMPRESSED_BYTES};
pub use records::StoredRecord;
pub use write::{BatchIdentity, BatchOptions, OutgoingRecord, encode};

/// The offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;
/// Every format has its number here.
const MAGIC_AT: usize = 16;
/// Of format 2.
pub const HEADER_BYTES: usize = 61;
/// Of format 0, with a null key and value.
const SHORTEST_MESSAGE_BYTES: usize = 26;

const CODEC_BITS: u16 = 0b111;
const LOG_APPEND_TIME_BIT: u16 = 1 << 3;
const TRANSACTIONAL_BIT: u16 = 1 << 4;
const CONTROL_BIT: u16 = 1 << 5;

/// Why a batch gives no records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("a batch fails its checksum")]
    Checksum,
    #[error("a batch has a length, format or offset that cannot be right")]
    Header,
    #[error("a batch cannot be decompressed")]
    Compression,
    #[error("a batch takes more than {} MB once decompressed", MOST_DECOMPRESSED_BYTES / 1_000_000)]
    TooLarge,
    #[error("a batch holds records that cannot be parsed")]
    Records,
    #[error("the broker reports a corrupt batch")]
    Reported,
}

/// One whole batch of a known format, whose checksum has yet to be verified.
#[derive(Clone, Copy)]
pub struct Batch<'a>(&'a [u8]);

impl<'a> Batch<'a> {
    /// The first batch and what follows it. `None` if the bytes end within it, as those of a reply may.
    pub fn split_first(log: &'a [u8]) -> Option<(Result<Self, BatchError>, &'a [u8])> {
        let Ok(length) = usize::try_from(log.get(8..PREFIX_BYTES)?.get_i32()) else {
            return Some((Err(BatchError::Header), &[]));
        };
        let (bytes, rest) = log.split_at_checked(PREFIX_BYTES + length)?;
        let shortest = match bytes.get(MAGIC_AT) {
            Some(0) => SHORTEST_MESSAGE_BYTES,
            Some(1) => SHORTEST_MESSAGE_BYTES + 8,
            Some(2) => HEADER_BYTES,
            _ => usize::MAX,
        };
        Some((if bytes.len() >= shortest { Ok(Self(bytes)) } else { Err(BatchError::Header) }, rest))
    }

    /// The whole batches at the start of these bytes.
    pub fn all_in(mut log: &'a [u8]) -> impl Iterator<Item = Result<Self, BatchError>> {
        std::iter::from_fn(move || {
            let (batch, rest) = Self::split_first(log)?;
            log = rest;
            Some(batch)
        })
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    fn at(self, position: usize) -> &'a [u8] {
        &self.0[position..]
    }

    /// Format 0 or 1, from before Kafka 0.11.
    pub fn is_legacy(self) -> bool {
        self.0[MAGIC_AT] < 2
    }

    /// The checksum covers neither the offset nor the length.
    pub fn verify(self) -> Result<Self, BatchError> {
        let matches = if self.is_legacy() {
            let mut sum = flate2::Crc::new();
            sum.update(self.at(MAGIC_AT));
            sum.sum() == self.at(12).get_u32()
        } else {
            crc32c::crc32c(self.at(21)) == self.at(17).get_u32()
        };
        if matches { Ok(self) } else { Err(BatchError::Checksum) }
    }

    /// `None` for a compressed legacy message, which states only its last offset.
    pub fn first_offset(self) -> Option<i64> {
        (!self.is_legacy() || self.codec() == Codec::None).then(|| self.at(0).get_i64())
    }

    /// The offset after its last. Compaction keeps this even when it removes the last record.
    pub fn end_offset(self) -> i64 {
        let delta = if self.is_legacy() { 0 } else { self.at(23).get_i32() };
        self.at(0).get_i64().saturating_add(delta.into()).saturating_add(1)
    }

    /// 1 for a legacy message, which does not say.
    pub fn record_count(self) -> i32 {
        if self.is_legacy() { 1 } else { self.at(57).get_i32() }
    }

    /// Of the leader that wrote it.
    pub fn leader_epoch(self) -> Option<i32> {
        (!self.is_legacy()).then(|| self.at(12).get_i32()).filter(|&epoch| epoch >= 0)
    }

    pub fn producer_id(self) -> Option<i64> {
        (!self.is_legacy()).then(|| self.at(43).get_i64()).filter(|&id| id >= 0)
    }

    /// `None` unless its producer is idempotent.
    pub fn identity(self) -> Option<BatchIdentity> {
        Some(BatchIdentity {
            producer: self.producer_id()?,
            epoch: self.at(51).get_i16(),
            sequence: self.at(53).get_i32(),
        })
    }

    fn attributes(self) -> u16 {
        if self.is_legacy() {
            u16::from(self.0[17]) & (CODEC_BITS | LOG_APPEND_TIME_BIT)
        } else {
            self.at(21).get_u16()
        }
    }

    pub fn codec(self) -> Codec {
        Codec::from_bits(self.attributes() & CODEC_BITS)
    }

    pub fn is_transactional(self) -> bool {
        self.attributes() & TRANSACTIONAL_BIT != 0
    }

    /// A marker that ends a transaction.
    pub fn is_control(self) -> bool {
        self.attributes() & CONTROL_BIT != 0
    }

    /// Its records as they are stored, compressed or not.
    pub fn payload(self) -> Result<&'a [u8], BatchError> {
        match self.codec() {
            _ if !self.is_legacy() => Ok(self.at(HEADER_BYTES)),
            Codec::None => Ok(self.0),
            _ => self.legacy_record().and_then(|wrapper| wrapper.value).ok_or(BatchError::Records),
        }
    }
}
