//! One message from librdkafka's queue: a record, or news of a partition.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::Arc;

use rdkafka::bindings as sys;

use crate::model::{Headers, RecordRef, Timestamp, TimestampKind};

// The crate's enumeration of these is closed, and a newer broker's code would not fit it.
const BAD_MESSAGE: i32 = -199;
const BAD_COMPRESSION: i32 = -198;
const CORRUPT_MESSAGE: i32 = 2;
const PARTITION_EOF: i32 = -191;
const AUTO_OFFSET_RESET: i32 = -140;
const LOG_TRUNCATION: i32 = -139;
const OFFSET_OUT_OF_RANGE: i32 = 1;
const TOPIC_AUTHORIZATION_FAILED: i32 = 29;

/// What one poll gave for one partition.
pub enum ConsumerEvent<'a> {
    /// With the epoch of the leader that wrote it.
    Record(RecordRef<'a>, Option<i32>),
    /// The reader has caught up with the log, which ends at this offset for now.
    End(i64),
    Error(PartitionError),
}

/// Why librdkafka cannot read a partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartitionError {
    /// The offset is not in the log, and fetching has stopped.
    OutOfRange,
    /// It is reported only once.
    Denied,
    /// A batch failed its checksum or could not be parsed. librdkafka may pass over it, or fetch it for ever.
    Damaged,
    Other(String),
}

/// Owns the message.
pub(super) struct Message(*mut sys::rd_kafka_message_t);

impl Message {
    /// # Safety
    /// `raw` comes from a consume call, has no other owner, and its client outlives the result.
    pub unsafe fn own(raw: *mut sys::rd_kafka_message_t) -> Self {
        Self(raw)
    }

    pub fn origin(&self) -> (*mut sys::rd_kafka_topic_t, i32) {
        // SAFETY: the message is live. Fields are read one by one, so that `err` is never taken as the enumeration.
        unsafe { ((*self.0).rkt, (*self.0).partition) }
    }

    pub fn event<'a>(&'a self, topic: &'a Arc<str>) -> ConsumerEvent<'a> {
        // SAFETY: the message is live, `err` is a C int, and the payload and key live as long as the message.
        let (code, offset, key, payload) = unsafe {
            let raw = self.0;
            let code = (&raw const (*raw).err).cast::<i32>().read();
            (code, (*raw).offset, bytes((*raw).key, (*raw).key_len), bytes((*raw).payload, (*raw).len))
        };
        match code {
            0 => ConsumerEvent::Record(
                RecordRef {
                    topic,
                    partition: self.origin().1,
                    offset,
                    timestamp: self.timestamp(),
                    key,
                    value: payload,
                    headers: self,
                    masked: None,
                    producer: None,
                },
                self.leader_epoch(),
            ),
            BAD_MESSAGE | BAD_COMPRESSION | CORRUPT_MESSAGE => ConsumerEvent::Error(PartitionError::Damaged),
            PARTITION_EOF => ConsumerEvent::End(offset),
            AUTO_OFFSET_RESET | LOG_TRUNCATION | OFFSET_OUT_OF_RANGE => {
                ConsumerEvent::Error(PartitionError::OutOfRange)
            }
            TOPIC_AUTHORIZATION_FAILED => ConsumerEvent::Error(PartitionError::Denied),
            _ => {
                let words = String::from_utf8_lossy(payload.unwrap_or_default());
                ConsumerEvent::Error(PartitionError::Other(format!("{words} (error {code})")))
            }
        }
    }

    fn leader_epoch(&self) -> Option<i32> {
        // SAFETY: the message is live.
        Some(unsafe { sys::rd_kafka_message_leader_epoch(self.0) }).filter(|&epoch| epoch >= 0)
    }

    fn timestamp(&self) -> Option<Timestamp> {
        use sys::rd_kafka_timestamp_type_t::*;
        let mut kind = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
        // SAFETY: the message is live, and librdkafka writes one of the enumeration's three values.
        let millis = unsafe { sys::rd_kafka_message_timestamp(self.0, &raw mut kind) };
        let kind = match kind {
            RD_KAFKA_TIMESTAMP_NOT_AVAILABLE => return None,
            RD_KAFKA_TIMESTAMP_CREATE_TIME => TimestampKind::Create,
            RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME => TimestampKind::LogAppend,
        };
        (millis != -1).then_some(Timestamp { millis, kind })
    }
}

/// librdkafka's `rd_kafka_header_t`. Its calls give a name as a C string, which would end at a NUL within it.
#[repr(C)]
struct StoredHeader {
    serialized_size: usize,
    value_size: usize,
    name_size: usize,
    value: *const c_char,
    name: [c_char; 1],
}

/// The crate's own accessor panics on a name that is not UTF-8.
impl Headers for Message {
    fn at(&self, position: usize) -> Option<(&[u8], Option<&[u8]>)> {
        use sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR as FOUND;
        let mut headers = ptr::null_mut();
        let mut name = ptr::null();
        let mut value = ptr::null();
        let mut length = 0;
        // SAFETY: the message is live and owns the headers, which it parses once. The name lies within its
        // `StoredHeader`, and the value has the length given. Both calls return only codes that the enumeration has.
        unsafe {
            let found = sys::rd_kafka_message_headers(self.0, &raw mut headers) == FOUND
                && sys::rd_kafka_header_get_all(headers, position, &raw mut name, &raw mut value, &raw mut length)
                    == FOUND;
            found.then(|| {
                let stored = name.byte_sub(std::mem::offset_of!(StoredHeader, name)).cast::<StoredHeader>();
                (bytes(name.cast(), (*stored).name_size).unwrap_or_default(), bytes(value, length))
            })
        }
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and nothing borrowed from it remains.
        unsafe { sys::rd_kafka_message_destroy(self.0) }
    }
}

/// # Safety
/// `start` is null, or points at `length` bytes that stay unchanged for `'a`.
unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
}
