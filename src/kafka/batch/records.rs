//! The records of a batch, borrowed from its decompressed bytes.

use std::cell::Cell;
use std::sync::Arc;

use bytes::Buf;

use super::{Batch, BatchError, Codec, LOG_APPEND_TIME_BIT, MAGIC_AT};
use crate::model::{Headers, RecordRef, Timestamp, TimestampKind, varint};

/// A record as its batch holds it.
pub struct StoredRecord<'a> {
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub producer: Option<i64>,
    headers: StoredHeaders<'a>,
}

impl StoredRecord<'_> {
    #[inline]
    pub fn view<'a>(&'a self, topic: &'a Arc<str>, partition: i32) -> RecordRef<'a> {
        let &Self { offset, timestamp, key, value, producer, .. } = self;
        RecordRef { topic, partition, offset, timestamp, key, value, headers: &self.headers, masked: None, producer }
    }
}

#[derive(Default)]
struct StoredHeaders<'a> {
    bytes: &'a [u8],
    /// The position after the header that was asked for last, and its first byte, so that a walk is linear.
    next: Cell<(u32, u32)>,
}

impl Headers for StoredHeaders<'_> {
    fn at(&self, position: usize) -> Option<(&[u8], Option<&[u8]>)> {
        let (known, start) = Some(self.next.get()).filter(|&(known, _)| known as usize <= position).unwrap_or((0, 0));
        let mut rest = &self.bytes[start as usize..];
        for _ in known as usize..position {
            header(&mut rest)?;
        }
        let found = header(&mut rest)?;
        self.next.set((position as u32 + 1, (self.bytes.len() - rest.len()) as u32));
        Some(found)
    }
}

impl<'a> Batch<'a> {
    /// Appends the records in `body`, which an [`Inflater`](super::Inflater) made of this batch: all, or none.
    pub fn records(self, body: &'a [u8], records: &mut Vec<StoredRecord<'a>>) -> Result<(), BatchError> {
        let before = records.len();
        let parsed = if self.is_legacy() { self.parse_legacy(body, records) } else { self.parse(body, records) };
        let own = &records[before..];
        let in_order = own.is_sorted_by(|earlier, later| earlier.offset < later.offset)
            && own.first().is_none_or(|first| Some(first.offset) >= self.first_offset())
            && own.last().is_none_or(|last| last.offset < self.end_offset());
        parsed.filter(|()| in_order).ok_or_else(|| {
            records.truncate(before);
            BatchError::Records
        })
    }

    fn timestamp(self, created: i64, appended: i64) -> Option<Timestamp> {
        let timestamp = match self.attributes() & LOG_APPEND_TIME_BIT {
            0 => Timestamp { millis: created, kind: TimestampKind::Create },
            _ => Timestamp { millis: appended, kind: TimestampKind::LogAppend },
        };
        (timestamp.millis != -1).then_some(timestamp)
    }

    fn parse(self, mut body: &'a [u8], records: &mut Vec<StoredRecord<'a>>) -> Option<()> {
        let base_offset = self.at(0).get_i64();
        let base_millis = self.at(27).get_i64();
        let greatest_millis = self.at(35).get_i64();
        let producer = self.producer_id();
        for _ in 0..self.record_count() {
            let mut record = sized(&mut body)??;
            let _attributes = record.split_off_first()?;
            let timestamp =
                self.timestamp(base_millis.wrapping_add(varint::read_signed(&mut record)?), greatest_millis);
            let offset = base_offset.checked_add(varint::read_signed(&mut record)?)?;
            let (key, value) = (sized(&mut record)?, sized(&mut record)?);
            let header_count = varint::read_signed(&mut record)?;
            let headers = StoredHeaders { bytes: record, next: Cell::default() };
            for _ in 0..header_count {
                header(&mut record)?;
            }
            record.is_empty().then_some(())?;
            records.push(StoredRecord { offset, timestamp, key, value, producer, headers });
        }
        body.is_empty().then_some(())
    }

    fn parse_legacy(self, mut body: &'a [u8], records: &mut Vec<StoredRecord<'a>>) -> Option<()> {
        let before = records.len();
        let outer = self.legacy_record()?;
        while !body.is_empty() {
            let (inner, rest) = Batch::split_first(body)?;
            let inner = inner.ok().filter(|inner| inner.is_legacy() && inner.codec() == Codec::None)?;
            let mut record = inner.legacy_record()?;
            if outer.timestamp.is_some_and(|timestamp| timestamp.kind == TimestampKind::LogAppend) {
                record.timestamp = outer.timestamp;
            }
            records.push(record);
            body = rest;
        }
        // Inner offsets are relative in format 1 (KIP-31), and in both the outer one is that of the last.
        let shift = outer.offset.checked_sub(records[before..].last()?.offset)?;
        for record in &mut records[before..] {
            record.offset = record.offset.checked_add(shift)?;
        }
        Some(())
    }

    pub(super) fn legacy_record(self) -> Option<StoredRecord<'a>> {
        let mut rest = self.at(18);
        let millis = if self.0[MAGIC_AT] == 0 { -1 } else { rest.get_i64() };
        let mut field = || match usize::try_from(rest.try_get_i32().ok()?) {
            Ok(length) => rest.split_off(..length).map(Some),
            Err(_) => Some(None),
        };
        let (key, value) = (field()?, field()?);
        let offset = self.at(0).get_i64();
        let timestamp = self.timestamp(millis, millis);
        Some(StoredRecord { offset, timestamp, key, value, producer: None, headers: StoredHeaders::default() })
    }
}

#[inline(always)]
fn header<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    Some((sized(bytes)??, sized(bytes)?))
}

/// The inner `None` is a null.
#[inline(always)]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(varint::read_signed(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}
