//! Decoding that a false array length cannot abort.
//!
//! kafka-protocol allocates for as many elements as a message claims, so four stray bytes can ask for hundreds of
//! gigabytes. A trial run, which can read no length above two million, fails on such a claim first.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;

/// Three bytes of a varint hold two million, far above any count or length in the messages that klane reads.
const MAX_VARINT_BYTES: usize = 3;
const MAX_LENGTH: i32 = 1 << (7 * MAX_VARINT_BYTES);

pub fn decode<M: Decodable>(bytes: &mut Bytes, version: i16) -> Result<M, String> {
    M::decode(&mut BoundedBuffer { bytes: bytes.clone(), continued: 0 }, version).map_err(|error| error.to_string())?;
    M::decode(bytes, version).map_err(|error| error.to_string())
}

struct BoundedBuffer {
    bytes: Bytes,
    /// How many bytes of the current varint have announced another.
    continued: usize,
}

impl Buf for BoundedBuffer {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    /// Capping leaves an ordinary field valid, and a false length still too long to be met.
    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        Ok(self.bytes.try_get_i32()?.min(MAX_LENGTH))
    }

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let byte = self.bytes.try_get_u8()?;
        self.continued = if byte & 0x80 == 0 { 0 } else { self.continued + 1 };
        if self.continued == MAX_VARINT_BYTES {
            return Err(TryGetError { requested: 1 << (7 * MAX_VARINT_BYTES), available: self.remaining() });
        }
        Ok(byte)
    }
}

impl ByteBuf for BoundedBuffer {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.slice(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.split_to(size)
    }
}
