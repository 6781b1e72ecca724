//! What the headers of stored record batches say, and how large their records were before compression.

use std::io::{self, Read};

use bytes::Buf;

const HEADER_BYTES: usize = 61;
/// The base offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;
const MAGIC_AT: usize = 16;
const CODEC_BITS: u16 = 0b111;
const TRANSACTIONAL_BIT: u16 = 1 << 4;
const CONTROL_BIT: u16 = 1 << 5;
/// For one reply. What is inflated is counted and not kept, so this bounds the time alone.
const MOST_INFLATED_BYTES: u64 = 64_000_000;
/// Java's producer frames snappy as the xerial library does: this, two version numbers, then blocks with their lengths.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Codec {
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
    Unknown,
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Unknown => "unknown",
        }
    }

    fn from_bits(bits: u16) -> Self {
        [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd]
            .get(usize::from(bits))
            .map_or(Self::Unknown, |it| *it)
    }
}

/// One that a producer wrote: neither a transaction's marker nor what compaction has emptied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    pub records: u32,
    /// With its header, as `batch.size` and `max.message.bytes` count.
    pub bytes: u64,
    pub codec: Codec,
    /// Of its records before compression. `None` if they do not inflate, or only past the limit.
    pub inflated: Option<u64>,
    pub idempotent: bool,
    pub transactional: bool,
}

impl Batch {
    /// Of its records as stored.
    pub fn payload(&self) -> u64 {
        self.bytes.saturating_sub(HEADER_BYTES as u64)
    }
}

/// Stops at a batch that is cut short, as the last of a reply may be. Formats before Kafka 0.11 are passed over.
pub fn parse(mut log: &[u8]) -> Vec<Batch> {
    let (mut batches, mut allowance) = (Vec::new(), MOST_INFLATED_BYTES);
    while let Some((whole, rest)) = split_first(log) {
        log = rest;
        if whole.len() >= HEADER_BYTES && whole[MAGIC_AT] == 2 {
            batches.extend(describe(whole, &mut allowance));
        }
    }
    batches
}

fn split_first(log: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = usize::try_from(log.get(8..PREFIX_BYTES)?.get_i32()).ok()?;
    log.split_at_checked(PREFIX_BYTES + length)
}

fn describe(whole: &[u8], allowance: &mut u64) -> Option<Batch> {
    let at = |place: usize| &whole[place..];
    let (attributes, producer_id, count) = (at(21).get_u16(), at(43).get_i64(), at(57).get_i32());
    let records = u32::try_from(count).ok().filter(|&records| records > 0 && attributes & CONTROL_BIT == 0)?;
    let codec = Codec::from_bits(attributes & CODEC_BITS);
    Some(Batch {
        records,
        bytes: whole.len() as u64,
        codec,
        inflated: inflated_size(codec, at(HEADER_BYTES), allowance),
        idempotent: producer_id >= 0,
        transactional: attributes & TRANSACTIONAL_BIT != 0,
    })
}

fn inflated_size(codec: Codec, payload: &[u8], allowance: &mut u64) -> Option<u64> {
    let mut drain = |inflating: &mut dyn Read| {
        let mut limited = inflating.take(*allowance);
        let outcome = io::copy(&mut limited, &mut io::sink());
        *allowance = limited.limit();
        outcome.ok().filter(|_| *allowance > 0)
    };
    match codec {
        Codec::None => Some(payload.len() as u64),
        Codec::Gzip => drain(&mut flate2::read::MultiGzDecoder::new(payload)),
        Codec::Snappy => snappy_size(payload),
        Codec::Lz4 => drain(&mut lz4_flex::frame::FrameDecoder::new(payload)),
        Codec::Zstd => drain(&mut zstd::Decoder::with_buffer(payload).ok()?),
        Codec::Unknown => None,
    }
}

/// Each block states its size, so none is inflated.
fn snappy_size(payload: &[u8]) -> Option<u64> {
    let stated = |block: &[u8]| snap::raw::decompress_len(block).ok().map(|size| size as u64);
    if !payload.starts_with(XERIAL_MAGIC) {
        return stated(payload);
    }
    let (mut blocks, mut total) = (payload.get(XERIAL_HEADER_BYTES..)?, 0);
    while !blocks.is_empty() {
        let length = blocks.try_get_u32().ok()?;
        let (block, rest) = blocks.split_at_checked(length as usize)?;
        (blocks, total) = (rest, total + stated(block)?);
    }
    Some(total)
}
