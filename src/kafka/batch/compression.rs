//! Decompresses batches into one buffer that is used again and again.

use std::io::Read;
use std::ops::Range;

use bytes::Buf;
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::{Batch, BatchError, StoredRecord};

/// What a reader holds at a time, and so the most for one batch.
pub const MOST_DECOMPRESSED_BYTES: usize = 256_000_000;
/// A buffer that grew past this is given back.
const MOST_KEPT_BYTES: usize = 16_000_000;
const READ_BYTES: usize = 64 << 10;

/// Java frames snappy as the xerial library does: this, two version numbers, then blocks with their lengths.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_BYTES: usize = 16;

const LZ4_MAGIC: u32 = 0x184D_2204;
const LZ4_INDEPENDENT_BLOCKS: u8 = 1 << 5;
const LZ4_BLOCK_CHECKSUMS: u8 = 1 << 4;
const LZ4_CONTENT_SIZE: u8 = 1 << 3;
const LZ4_CONTENT_CHECKSUM: u8 = 1 << 2;
const LZ4_STORED_BLOCK: u32 = 1 << 31;
const LZ4_LIKELY_RATIO: usize = 8;

/// How a batch is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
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
        self.into()
    }

    pub(super) fn from_bits(bits: u16) -> Self {
        let known = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];
        known.get(usize::from(bits)).copied().unwrap_or(Self::Unknown)
    }
}

/// Where a batch's records are, once they are not compressed.
pub enum RecordBytes<'a> {
    InBatch(&'a [u8]),
    InBuffer(Range<usize>),
}

/// Holds the decompressed records of the batches given to it since it was last cleared.
pub struct Decompressor {
    /// Longer than `used`, so that no byte is zeroed twice.
    buffer: Vec<u8>,
    used: usize,
    /// For all that it holds.
    limit: usize,
    zstd: Option<DCtx<'static>>,
}

impl Default for Decompressor {
    fn default() -> Self {
        Self::with_limit(MOST_DECOMPRESSED_BYTES)
    }
}

impl Decompressor {
    pub fn with_limit(limit: usize) -> Self {
        Self { buffer: Vec::new(), used: 0, limit, zstd: None }
    }

    pub fn clear(&mut self) {
        self.used = 0;
        if self.buffer.len() > MOST_KEPT_BYTES {
            self.buffer = Vec::new();
        }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn bytes<'a>(&'a self, body: &RecordBytes<'a>) -> &'a [u8] {
        match body {
            RecordBytes::InBatch(bytes) => bytes,
            RecordBytes::InBuffer(range) => &self.buffer[range.clone()],
        }
    }

    pub fn decompress<'a>(&mut self, batch: Batch<'a>) -> Result<RecordBytes<'a>, BatchError> {
        let payload = batch.payload()?;
        let start = self.used;
        match batch.codec() {
            Codec::None => return Ok(RecordBytes::InBatch(payload)),
            Codec::Gzip => self.read_all(flate2::bufread::MultiGzDecoder::new(payload)),
            Codec::Snappy => self.snappy(payload),
            Codec::Lz4 => self.lz4(payload),
            Codec::Zstd => self.zstd(payload),
            Codec::Unknown => Err(BatchError::Compression),
        }?;
        Ok(RecordBytes::InBuffer(start..self.used))
    }

    /// For a caller that takes one batch at a time.
    pub fn records<'a>(&'a mut self, batch: Batch<'a>) -> Result<Vec<StoredRecord<'a>>, BatchError> {
        let body = self.decompress(batch)?;
        let mut records = Vec::new();
        batch.records(self.bytes(&body), &mut records)?;
        Ok(records)
    }

    /// What is written so far, and room for this many bytes after it.
    fn reserve(&mut self, bytes: usize) -> Result<(&[u8], &mut [u8]), BatchError> {
        let end = self.used.checked_add(bytes).filter(|&end| end <= self.limit).ok_or(BatchError::TooLarge)?;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let (written, room) = self.buffer[..end].split_at_mut(self.used);
        Ok((written, room))
    }

    fn read_all(&mut self, mut decoder: impl Read) -> Result<(), BatchError> {
        loop {
            match decoder.read(self.reserve(READ_BYTES)?.1).map_err(corrupt)? {
                0 => return Ok(()),
                read => self.used += read,
            }
        }
    }

    fn zstd(&mut self, payload: &[u8]) -> Result<(), BatchError> {
        let mut context = self.zstd.take().unwrap_or_else(DCtx::create);
        context.reset(ResetDirective::SessionOnly).map_err(corrupt)?;
        let outcome = self.read_all(zstd::Decoder::with_context(payload, &mut context));
        self.zstd = Some(context);
        outcome
    }

    fn snappy(&mut self, payload: &[u8]) -> Result<(), BatchError> {
        if !payload.starts_with(XERIAL_MAGIC) {
            return self.snappy_block(payload);
        }
        let mut blocks = payload;
        take(&mut blocks, XERIAL_HEADER_BYTES)?;
        while !blocks.is_empty() {
            let length = blocks.try_get_u32().map_err(corrupt)?;
            self.snappy_block(take(&mut blocks, length as usize)?)?;
        }
        Ok(())
    }

    fn snappy_block(&mut self, block: &[u8]) -> Result<(), BatchError> {
        let (_, room) = self.reserve(snap::raw::decompress_len(block).map_err(corrupt)?)?;
        let written = snap::raw::Decoder::new().decompress(block, room).map_err(corrupt)?;
        self.used += written;
        Ok(())
    }

    /// The frame's own checksums are passed over: the batch's covers them, and format 0 got one of them wrong (KIP-57).
    fn lz4(&mut self, mut frames: &[u8]) -> Result<(), BatchError> {
        while !frames.is_empty() {
            let mut header = take(&mut frames, 6)?;
            let magic = header.get_u32_le();
            let flags = header.get_u8();
            let size_code = header.get_u8() >> 4 & 0b111;
            if magic != LZ4_MAGIC {
                return Err(BatchError::Compression);
            }
            let bytes_if = |flag: u8, bytes: usize| if flags & flag == 0 { 0 } else { bytes };
            take(&mut frames, bytes_if(LZ4_CONTENT_SIZE, 8) + 1)?;
            let start = self.used;
            let block_bytes = 1 << (8 + 2 * size_code);
            while let length @ 1.. = frames.try_get_u32_le().map_err(corrupt)? {
                let block = take(&mut frames, (length & !LZ4_STORED_BLOCK) as usize)?;
                take(&mut frames, bytes_if(LZ4_BLOCK_CHECKSUMS, 4))?;
                if length & LZ4_STORED_BLOCK != 0 {
                    self.reserve(block.len())?.1.copy_from_slice(block);
                    self.used += block.len();
                } else {
                    let history = if flags & LZ4_INDEPENDENT_BLOCKS == 0 { start } else { self.used };
                    // Go's clients declare blocks of 4 MB for any batch, and zeroing those is a fifth of a look-up.
                    let likely = (block.len() * LZ4_LIKELY_RATIO).max(self.buffer.len() - self.used).min(block_bytes);
                    self.lz4_block(block, history, likely).or_else(|_| self.lz4_block(block, history, block_bytes))?;
                }
            }
            take(&mut frames, bytes_if(LZ4_CONTENT_CHECKSUM, 4))?;
        }
        Ok(())
    }

    /// The block may repeat what was written from `history` on.
    fn lz4_block(&mut self, block: &[u8], history: usize, most_bytes: usize) -> Result<(), BatchError> {
        let (earlier, room) = self.reserve(most_bytes)?;
        let written = match &earlier[history..] {
            [] => lz4_flex::block::decompress_into(block, room),
            earlier => lz4_flex::block::decompress_into_with_dict(block, room, earlier),
        };
        self.used += written.map_err(corrupt)?;
        Ok(())
    }
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], BatchError> {
    bytes.split_off(..length).ok_or(BatchError::Compression)
}

fn corrupt<E>(_: E) -> BatchError {
    BatchError::Compression
}
