//! The records of `__transaction_state` and of MirrorMaker's topics, whose leading zero bytes are no schema's frame.

use super::decoded::DecodeError;
use super::offsets::FieldType::{Int16, Int32, Int64, Name, Text, Time};
use super::offsets::{ALL, BY_NAME, LayoutField, LayoutReader, TaggedField};
use super::wire::{WireError, WireReader};
use super::{Decoded, Format, Side};
use crate::model::RecordRef;

const TRANSACTION_TOPIC: &str = "__transaction_state";
const TRANSACTION_KEY: &[LayoutField] = &[("transactional_id", ALL, Text)];
/// By number.
const TRANSACTION_STATES: &[&str] = &[
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];
const TRANSACTION: &[LayoutField] = &[
    ("producer_id", ALL, Int64),
    ("producer_epoch", ALL, Int16),
    ("timeout_ms", ALL, Int32),
    ("state", ALL, Name(TRANSACTION_STATES)),
    ("partitions", ALL, BY_NAME),
    ("updated", ALL, Time),
    ("started", ALL, Time),
];
const TRANSACTION_TAGS: &[TaggedField] = &[
    ("previous_producer_id", Int64),
    ("next_producer_id", Int64),
    ("transaction_version", Int16),
    ("next_producer_epoch", Int16),
];

/// One of MirrorMaker's kinds of record. Its key does not say which, but no record fits two.
struct MirrorLayout {
    name: &'static str,
    key: &'static [LayoutField],
    /// What comes before the value's fields.
    version: &'static [u8],
    value: &'static [LayoutField],
}

const MIRROR_LAYOUTS: [MirrorLayout; 3] = [
    MirrorLayout {
        name: "heartbeat",
        key: &[("source", ALL, Text), ("target", ALL, Text)],
        version: &[0, 0],
        value: &[("time", ALL, Time)],
    },
    MirrorLayout {
        name: "checkpoint",
        key: &[("group", ALL, Text), ("topic", ALL, Text), ("partition", ALL, Int32)],
        version: &[0, 0],
        value: &[("upstream_offset", ALL, Int64), ("offset", ALL, Int64), ("metadata", ALL, Text)],
    },
    MirrorLayout {
        name: "offset_sync",
        key: &[("topic", ALL, Text), ("partition", ALL, Int32)],
        version: &[],
        value: &[("upstream_offset", ALL, Int64), ("offset", ALL, Int64)],
    },
];

/// By the topic's name, if the record also fits: an application may well call a topic of its own `heartbeats`.
#[inline]
pub fn detect(side: Side, record: &RecordRef) -> Option<Result<Decoded<'static>, DecodeError>> {
    let [0, ..] = record.key? else { return None };
    let topic: &str = record.topic;
    // The separators in these names are a setting.
    let is_internal =
        || topic.ends_with("internal") && (topic.contains("checkpoints") || topic.contains("offset-syncs"));
    if topic == TRANSACTION_TOPIC {
        Some(transaction(side, record))
    } else if topic.ends_with("heartbeats") || is_internal() {
        mirror_maker(side, record).ok().map(Ok)
    } else {
        None
    }
}

pub fn transaction(side: Side, record: &RecordRef) -> Result<Decoded<'static>, DecodeError> {
    let read = || {
        let mut input = WireReader::new(side.bytes(record).unwrap_or_default());
        let version = i16::from_be_bytes(input.array()?);
        match (side, version) {
            (Side::Key, 0) => LayoutReader::new(input, 0, false).record("transaction", TRANSACTION_KEY, &[]),
            (Side::Value, 0 | 1) => {
                LayoutReader::new(input, version, version > 0).record("transaction", TRANSACTION, TRANSACTION_TAGS)
            }
            _ => Err(WireError { at: 0, cause: "the version is unknown" }),
        }
    };
    let json = read().map_err(|error| DecodeError::new(format!("not a record of {TRANSACTION_TOPIC}: {error}")))?;
    Ok(Decoded::json(json, Format::TransactionState))
}

pub fn mirror_maker(side: Side, record: &RecordRef) -> Result<Decoded<'static>, DecodeError> {
    let read = |layout: &MirrorLayout| {
        let part =
            |bytes, fields| LayoutReader::new(WireReader::new(bytes), 0, false).record(layout.name, fields, &[]).ok();
        let key = part(record.key?, layout.key)?;
        let value = match record.value {
            Some(bytes) => Some(part(bytes.strip_prefix(layout.version)?, layout.value)?),
            None => None,
        };
        if side == Side::Key { Some(key) } else { value }
    };
    let json = MIRROR_LAYOUTS.iter().find_map(read);
    let unfit = || DecodeError::new("not a heartbeat, checkpoint or offset sync of MirrorMaker");
    Ok(Decoded::json(json.ok_or_else(unfit)?, Format::MirrorMaker))
}
