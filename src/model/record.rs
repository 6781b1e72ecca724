//! A Kafka record as raw bytes, owned or borrowed from the reader's buffer.

use std::sync::Arc;

use super::Masked;

/// Who set a record's timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampKind {
    Create,
    LogAppend,
}

/// A record's time, and who set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// Milliseconds since the epoch. A producer may send any value.
    pub millis: i64,
    pub kind: TimestampKind,
}

/// Kafka does not check that a header's name is UTF-8, and allows a name to repeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

/// A Kafka record that owns its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(Default))]
pub struct Record {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
    pub key: Option<Vec<u8>>,
    /// `None` is a tombstone, which differs from zero bytes.
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
    /// Present if a masking rule has replaced some of its bytes, so that they are not those in Kafka.
    pub masked: Option<Box<Masked>>,
}

/// A record's headers, by position. The reader parses them on first use, so a scan that never asks pays nothing.
pub trait Headers {
    /// The name and value of one header, or `None` past the last.
    fn at(&self, position: usize) -> Option<(&[u8], Option<&[u8]>)>;
}

impl Headers for Vec<Header> {
    fn at(&self, position: usize) -> Option<(&[u8], Option<&[u8]>)> {
        self.get(position).map(|header| (header.name.as_slice(), header.value.as_deref()))
    }
}

/// What a scan tests: only the records that match are copied into a [`Record`].
#[derive(Clone, Copy)]
pub struct RecordRef<'a> {
    pub topic: &'a Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a dyn Headers,
    pub masked: Option<&'a Masked>,
    /// The producer id of its batch. Only a scan knows it, and only an idempotent producer has one.
    pub producer: Option<i64>,
}

impl<'a> RecordRef<'a> {
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a> {
        let headers = self.headers;
        (0..).map_while(move |position| headers.at(position))
    }

    pub fn millis(&self) -> Option<i64> {
        self.timestamp.map(|timestamp| timestamp.millis)
    }

    /// The bytes of the key, the value and the headers' names and values.
    pub fn size(&self) -> usize {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        let headers: usize = self.headers().map(|(name, value)| name.len() + length(value)).sum();
        length(self.key) + length(self.value) + headers
    }

    pub fn to_record(self) -> Record {
        Record {
            topic: self.topic.clone(),
            partition: self.partition,
            offset: self.offset,
            timestamp: self.timestamp,
            key: self.key.map(<[u8]>::to_vec),
            value: self.value.map(<[u8]>::to_vec),
            headers: self
                .headers()
                .map(|(name, value)| Header { name: name.to_vec(), value: value.map(<[u8]>::to_vec) })
                .collect(),
            masked: self.masked.cloned().map(Box::new),
        }
    }
}

impl Record {
    pub fn view(&self) -> RecordRef<'_> {
        RecordRef {
            topic: &self.topic,
            partition: self.partition,
            offset: self.offset,
            timestamp: self.timestamp,
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            headers: &self.headers,
            masked: self.masked.as_deref(),
            producer: None,
        }
    }

    pub fn millis(&self) -> Option<i64> {
        self.view().millis()
    }

    /// Roughly the memory that holding this record takes: what byte budgets count.
    pub fn footprint(&self) -> usize {
        const PER_ALLOCATION: usize = 24;
        let per_header = size_of::<Header>() + 2 * PER_ALLOCATION;
        size_of::<Self>() + 4 * PER_ALLOCATION + self.headers.len() * per_header + self.view().size()
    }
}
