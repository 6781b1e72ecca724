//! Record batches. kafka-protocol's encoder keeps headers in a map of strings, which would lose a repeated name.

use std::io::Write;

use bytes::{BufMut, Bytes};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use crate::model::Header;

const GZIP: i16 = 1;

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

impl OutgoingRecord {
    /// What a batch needs besides its records.
    pub const BATCH_OVERHEAD: usize = 61;

    pub fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header], millis: i64) -> Self {
        let mut body = Vec::new();
        put_sized(&mut body, key);
        put_sized(&mut body, value);
        put_zigzag(&mut body, headers.len() as i64);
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

fn put_zigzag(out: &mut Vec<u8>, number: i64) {
    let mut rest = (number << 1 ^ number >> 63).cast_unsigned();
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn put_sized(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put_zigzag(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend(bytes.unwrap_or_default());
}

pub(super) fn encode(records: &[OutgoingRecord], stamp: Option<BatchIdentity>, gzip: bool) -> Bytes {
    let first = records.first().map_or(-1, |record| record.millis);
    let mut packed = Vec::with_capacity(records.iter().map(OutgoingRecord::size).sum());
    let mut lead = Vec::new();
    for (record, place) in records.iter().zip(0..) {
        lead.clear();
        lead.push(0);
        put_zigzag(&mut lead, record.millis.wrapping_sub(first));
        put_zigzag(&mut lead, place);
        put_zigzag(&mut packed, (lead.len() + record.body.len()) as i64);
        packed.extend(&lead);
        packed.extend(&record.body);
    }
    let compress = || {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&packed).and_then(|()| encoder.finish()).ok()
    };
    let compressed = gzip.then(compress).flatten();
    let stamp = stamp.unwrap_or(BatchIdentity { producer: -1, epoch: -1, sequence: -1 });

    let mut checked = Vec::new();
    checked.put_i16(if compressed.is_some() { GZIP } else { 0 });
    checked.put_i32(records.len() as i32 - 1);
    checked.put_i64(first);
    checked.put_i64(records.iter().map(|record| record.millis).max().unwrap_or(first));
    checked.put_i64(stamp.producer);
    checked.put_i16(stamp.epoch);
    checked.put_i32(stamp.sequence);
    checked.put_i32(records.len() as i32);
    checked.extend(compressed.unwrap_or(packed));

    // The base offset, the length of the rest, the leader's epoch, the format's version and the checksum.
    let mut batch = Vec::with_capacity(21 + checked.len());
    batch.put_i64(0);
    batch.put_i32(9 + checked.len() as i32);
    batch.put_i32(-1);
    batch.put_i8(2);
    batch.put_u32(crc32c::crc32c(&checked));
    batch.extend(checked);
    batch.into()
}
