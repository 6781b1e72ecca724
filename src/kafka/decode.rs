//! Decoding that a false array length cannot abort.
//!
//! kafka-protocol allocates for as many elements as a message claims, so four stray bytes can ask for hundreds of
//! gigabytes. A trial run, which can read no length above two million, fails on such a claim first. Only a message
//! with a larger number in it is decoded a second time.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;

/// Three bytes of a varint hold two million, far above any count or length in the messages that klane reads.
const MAX_VARINT_BYTES: usize = 3;
const MAX_LENGTH: i32 = 1 << (7 * MAX_VARINT_BYTES);

pub fn decode<M: Decodable>(bytes: &mut Bytes, version: i16) -> Result<M, String> {
    let mut trial = BoundedBuffer { bytes: bytes.clone(), continued: 0, has_capped: false };
    let message = M::decode(&mut trial, version).map_err(|error| error.to_string())?;
    if trial.has_capped {
        drop(message);
        return M::decode(bytes, version).map_err(|error| error.to_string());
    }
    *bytes = trial.bytes;
    Ok(message)
}

struct BoundedBuffer {
    bytes: Bytes,
    /// How many bytes of the current varint have announced another.
    continued: usize,
    has_capped: bool,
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
        let number = self.bytes.try_get_i32()?;
        self.has_capped |= number > MAX_LENGTH;
        Ok(number.min(MAX_LENGTH))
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

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::{BrokerId, MetadataResponse};
    use kafka_protocol::protocol::Encodable;

    use super::*;

    #[test]
    fn a_number_above_any_length_keeps_its_value() {
        for id in [1, MAX_LENGTH, i32::MAX] {
            let sent = MetadataResponse::default().with_controller_id(BrokerId(id));
            let mut encoded = Vec::new();
            sent.encode(&mut encoded, 4).unwrap();
            let mut bytes = Bytes::from(encoded);
            assert_eq!((decode(&mut bytes, 4), bytes.len()), (Ok(sent), 0));
        }
    }
}
