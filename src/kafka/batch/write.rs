//! Writes a batch. kafka-protocol's encoder keeps headers in a map of strings, which would lose a repeated name.

use std::io::Write;

use bytes::{BufMut, Bytes};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{HEADER_BYTES, PREFIX_BYTES};
use crate::model::{Header, varint};

const GZIP: i16 = 1;
/// The checksum covers all from here on.
const CHECKED_FROM: usize = 21;

/// A record on its way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutgoingRecord {
    pub millis: i64,
    /// The key, the value and the headers, as a batch holds them.
    pub body: Vec<u8>,
}

/// What a broker knows a batch by. It drops a batch that repeats one of its producer's last five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct BatchIdentity {
    pub producer: i64,
    pub epoch: i16,
    pub sequence: i32,
}

/// What a batch says besides its records.
#[derive(Clone, Copy, Default)]
pub struct BatchOptions {
    /// Only an idempotent producer gives one.
    pub identity: Option<BatchIdentity>,
    /// Only a broker gives one.
    pub leader_epoch: Option<i32>,
    pub gzip: bool,
}

impl OutgoingRecord {
    /// What a batch needs besides its records.
    pub const BATCH_OVERHEAD: usize = HEADER_BYTES;

    pub fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header], millis: i64) -> Self {
        let mut body = Vec::new();
        put_sized(&mut body, key);
        put_sized(&mut body, value);
        varint::write_signed(&mut body, headers.len() as i64);
        for header in headers {
            put_sized(&mut body, Some(&header.name));
            put_sized(&mut body, header.value.as_deref());
        }
        Self { millis, body }
    }

    /// At least what it adds to a batch.
    pub fn size(&self) -> usize {
        self.body.len() + 21
    }
}

fn put_sized(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    varint::write_signed(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend(bytes.unwrap_or_default());
}

/// One batch of format 2. Each record comes with its offset; a producer counts from 0, and the broker moves the batch.
pub fn encode(records: &[(i64, &OutgoingRecord)], options: BatchOptions) -> Bytes {
    let (base_offset, base_millis) = records.first().map_or((0, -1), |(offset, record)| (*offset, record.millis));
    let mut payload = Vec::with_capacity(records.iter().map(|(_, record)| record.size()).sum());
    let mut deltas = Vec::new();
    for (offset, record) in records {
        deltas.clear();
        deltas.push(0);
        varint::write_signed(&mut deltas, record.millis.wrapping_sub(base_millis));
        varint::write_signed(&mut deltas, offset - base_offset);
        varint::write_signed(&mut payload, (deltas.len() + record.body.len()) as i64);
        payload.extend(&deltas);
        payload.extend(&record.body);
    }
    let compress = || {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&payload).and_then(|()| encoder.finish()).ok()
    };
    let (attributes, payload) =
        options.gzip.then(compress).flatten().map_or((0, payload), |compressed| (GZIP, compressed));
    let identity = options.identity.unwrap_or(BatchIdentity { producer: -1, epoch: -1, sequence: -1 });

    let mut batch = Vec::with_capacity(HEADER_BYTES + payload.len());
    batch.put_i64(base_offset);
    batch.put_i32((HEADER_BYTES - PREFIX_BYTES + payload.len()) as i32);
    batch.put_i32(options.leader_epoch.unwrap_or(-1));
    // The format's version, and room for the checksum.
    batch.put_i8(2);
    batch.put_u32(0);
    batch.put_i16(attributes);
    batch.put_i32(records.last().map_or(-1, |(offset, _)| (offset - base_offset) as i32));
    batch.put_i64(base_millis);
    batch.put_i64(records.iter().map(|(_, record)| record.millis).max().unwrap_or(base_millis));
    batch.put_i64(identity.producer);
    batch.put_i16(identity.epoch);
    batch.put_i32(identity.sequence);
    batch.put_i32(records.len() as i32);
    batch.extend(payload);
    let checksum = crc32c::crc32c(&batch[CHECKED_FROM..]);
    (&mut batch[CHECKED_FROM - 4..]).put_u32(checksum);
    batch.into()
}
