//! A cursor over binary input, and the limits that every binary decoder keeps.

use std::fmt;
use std::ops::Range;

use crate::model::varint;

/// How deep records, messages, arrays and maps may nest. A level is at most two in JSON, whose own limit is 512.
pub const MAX_DEPTH: usize = 200;
const MAX_OUTPUT: usize = 64_000_000;

/// Where and why bytes were refused. It holds nothing of them, so it is safe to show for a masked value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WireError {
    pub at: usize,
    pub cause: &'static str,
}

impl fmt::Display for WireError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at byte {}", self.cause, self.at)
    }
}

/// Positions count from the start of the whole key or value, however small a part is being read.
#[derive(Clone, Copy)]
pub struct WireReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> WireReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn within(whole: &'a [u8], part: Range<usize>) -> Self {
        Self { bytes: &whole[..part.end], at: part.start }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.at >= self.bytes.len()
    }

    #[cold]
    pub fn fail<T>(&self, cause: &'static str) -> Result<T, WireError> {
        Err(WireError { at: self.at, cause })
    }

    pub fn finish(&self) -> Result<(), WireError> {
        if self.is_empty() { Ok(()) } else { self.fail("bytes are left over") }
    }

    #[inline]
    pub fn take(&mut self, length: u64) -> Result<&'a [u8], WireError> {
        let Some(taken) = usize::try_from(length).ok().and_then(|length| self.rest().get(..length)) else {
            return self.fail("a length runs past the end");
        };
        self.at += taken.len();
        Ok(taken)
    }

    /// A reader of the next `length` bytes, which this one skips.
    #[inline]
    pub fn part(&mut self, length: u64) -> Result<Self, WireError> {
        let start = self.at;
        self.take(length)?;
        Ok(Self { bytes: &self.bytes[..self.at], at: start })
    }

    /// The same reader, ending at the position `end`.
    pub fn until(&self, end: usize) -> Self {
        Self { bytes: &self.bytes[..end], at: self.at }
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], WireError> {
        let Some(&array) = self.rest().first_chunk() else { return self.fail("unexpected end") };
        self.at += N;
        Ok(array)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, WireError> {
        let Some(&byte) = self.bytes.get(self.at) else { return self.fail("unexpected end") };
        self.at += 1;
        Ok(byte)
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, WireError> {
        match self.bytes.get(self.at) {
            Some(&small @ ..0x80) => {
                self.at += 1;
                Ok(small.into())
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u64, WireError> {
        let mut rest = self.rest();
        let cause = if rest.len() < 10 { "unexpected end" } else { "a number is longer than 64 bits" };
        let number = varint::read(&mut rest);
        self.at = self.bytes.len() - rest.len();
        number.ok_or(WireError { at: self.at, cause })
    }

    #[inline(always)]
    pub fn zigzag(&mut self) -> Result<i64, WireError> {
        self.varint().map(varint::unzigzag)
    }

    /// Whether the varint that was read last, from the position `start`, has no byte to spare.
    #[inline]
    pub fn was_shortest(&self, start: usize) -> bool {
        self.at == start + 1 || self.bytes[self.at - 1] != 0
    }

    /// The depth of what is inside a container at `depth`.
    #[inline]
    pub fn deeper(&self, depth: usize) -> Result<usize, WireError> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { self.fail("nested more than 200 deep") }
    }

    /// The most JSON that these bytes may become. Nulls and defaults take no input, so it cannot bound them alone.
    pub fn output_limit(&self) -> usize {
        self.rest().len().saturating_mul(1000).saturating_add(1_000_000).min(MAX_OUTPUT)
    }
}
