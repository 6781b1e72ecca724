//! Numbers and byte strings as they are stored, and the checksummed frames that hold them.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use xxhash_rust::xxh3::xxh3_64;
use zstd::zstd_safe::CParameter;

use super::error::{IndexError, Result};
use crate::model::varint;

const ZSTD_LEVEL: i32 = 1;
/// The checksum of all that follows it, then the length before compression.
const FRAME_HEADER: usize = 12;

/// Appends numbers and strings as an index's files hold them.
pub trait ByteWriter {
    fn number(&mut self, number: u64);
    fn signed(&mut self, number: i64);
    fn optional(&mut self, number: Option<i64>);
    fn fixed(&mut self, number: u64);
    fn string(&mut self, bytes: &[u8]);
}

impl ByteWriter for Vec<u8> {
    #[inline]
    fn number(&mut self, number: u64) {
        varint::write(self, number);
    }

    #[inline]
    fn signed(&mut self, number: i64) {
        varint::write_signed(self, number);
    }

    fn optional(&mut self, number: Option<i64>) {
        self.push(number.is_some().into());
        number.into_iter().for_each(|number| self.signed(number));
    }

    fn fixed(&mut self, number: u64) {
        self.extend(number.to_le_bytes());
    }

    #[inline]
    fn string(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// Takes what a [`ByteWriter`] wrote from the front of some bytes.
#[derive(Clone, Copy)]
pub struct ByteReader<'a>(pub &'a [u8]);

#[cold]
pub fn malformed() -> IndexError {
    IndexError::damaged("a block is malformed")
}

impl<'a> ByteReader<'a> {
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(malformed)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        varint::read(&mut self.0).ok_or_else(malformed)
    }

    #[inline]
    pub fn small<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number()?.try_into().map_err(|_| malformed())
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(varint::unzigzag)
    }

    pub fn optional(&mut self) -> Result<Option<i64>> {
        (self.byte()? != 0).then(|| self.signed()).transpose()
    }

    #[inline]
    pub fn fixed(&mut self) -> Result<u64> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(u64::from_le_bytes(*bytes))
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let length = self.small()?;
        self.take(length)
    }

    /// A count, and then so many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut ByteReader) -> Result<T>) -> Result<Vec<T>> {
        let count: usize = self.small()?;
        let mut items = Vec::with_capacity(count.min(self.0.len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// A frame's place in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameLocation {
    pub at: u64,
    pub length: u32,
}

impl FrameLocation {
    pub fn encode(self, out: &mut Vec<u8>) {
        out.number(self.at);
        out.number(self.length.into());
    }

    #[inline]
    pub fn decode(input: &mut ByteReader) -> Result<Self> {
        Ok(Self { at: input.number()?, length: input.small()? })
    }

    /// The frame's bytes, still compressed, once they have passed their checksum.
    pub fn fetch(self, file: &File) -> Result<Vec<u8>> {
        let bytes = read_at(file, self.at, self.length as usize)?;
        let mut input = ByteReader(&bytes);
        if bytes.len() < FRAME_HEADER || input.fixed()? != xxh3_64(input.0) {
            return Err(IndexError::damaged("a block fails its checksum"));
        }
        Ok(bytes)
    }

    pub fn read(self, file: &File, out: &mut Vec<u8>) -> Result<()> {
        thread_local!(static ZSTD: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default());
        let bytes = self.fetch(file)?;
        out.clear();
        out.reserve(u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize);
        ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&bytes[FRAME_HEADER..], out)).map_err(|_| malformed())?;
        Ok(())
    }
}

pub fn read_at(file: &File, at: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    match file.read_exact_at(&mut bytes, at) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(IndexError::damaged("a file is cut short")),
        Err(error) => Err(error.into()),
    }
}

/// Writes compressed, checksummed frames one after another.
pub struct FrameWriter<W> {
    pub out: W,
    pub written: u64,
    zstd: zstd::bulk::Compressor<'static>,
    packed: Vec<u8>,
    checked: Vec<u8>,
}

impl<W: Write> FrameWriter<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut zstd = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
        // Short matches in ids are chance, and cost time for no gain.
        zstd.set_parameter(CParameter::MinMatch(7))?;
        zstd.set_parameter(CParameter::HashLog(12))?;
        Ok(Self { out, written: 0, zstd, packed: Vec::new(), checked: Vec::new() })
    }

    pub fn write(&mut self, content: &[u8]) -> io::Result<FrameLocation> {
        let length = |bytes: usize| u32::try_from(bytes).map_err(io::Error::other);
        self.packed.clear();
        self.packed.reserve(zstd::zstd_safe::compress_bound(content.len()));
        self.zstd.compress_to_buffer(content, &mut self.packed)?;
        self.checked.clear();
        self.checked.extend(length(content.len())?.to_le_bytes());
        self.checked.extend_from_slice(&self.packed);
        self.out.write_all(&xxh3_64(&self.checked).to_le_bytes())?;
        self.out.write_all(&self.checked)?;
        let frame = FrameLocation { at: self.written, length: length(FRAME_HEADER + self.packed.len())? };
        self.written += u64::from(frame.length);
        Ok(frame)
    }
}
