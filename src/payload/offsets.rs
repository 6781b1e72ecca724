//! The records of `__consumer_offsets`. A key's first number says what the record is, and a value's is its version.

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::output::JsonWriter;
use super::wire::{WireError, WireReader};
use FieldType::{Assignment, Bytes, Int8, Int16, Int32, Int64, List, Name, Struct, Text, Time, TopicId};

pub const TOPIC: &str = "__consumer_offsets";

/// A type of Kafka's own protocol.
pub enum FieldType {
    Int8,
    /// An `Int8` that is a place among these names.
    Name(&'static [&'static str]),
    Int16,
    Int32,
    Int64,
    Time,
    Text,
    Bytes,
    TopicId,
    /// Bytes that hold a consumer's partitions, if the group is one of consumers.
    Assignment,
    List(&'static FieldType),
    Struct(&'static [LayoutField]),
}

/// A name, the versions that have it, and its type.
pub type LayoutField = (&'static str, RangeInclusive<i16>, FieldType);
/// A name and a type. Its place in a list is its tag.
pub type TaggedField = (&'static str, FieldType);

struct Layout {
    name: &'static str,
    key: &'static [LayoutField],
    value: &'static [LayoutField],
    newest: i16,
    /// From this version on, a value has varint lengths and tagged fields (KIP-482).
    flexible: i16,
}

pub const ALL: RangeInclusive<i16> = 0..=i16::MAX;
const GROUP: &[LayoutField] = &[("group", ALL, Text)];
const MEMBER: &[LayoutField] = &[("group", ALL, Text), ("member", ALL, Text)];
const BY_ID: FieldType = List(&Struct(&[("topic_id", ALL, TopicId), ("partitions", ALL, List(&Int32))]));
pub const BY_NAME: FieldType = List(&Struct(&[("topic", ALL, Text), ("partitions", ALL, List(&Int32))]));

const OFFSET: Layout = Layout {
    name: "offset",
    key: &[("group", ALL, Text), ("topic", ALL, Text), ("partition", ALL, Int32)],
    value: &[
        ("offset", ALL, Int64),
        ("leader_epoch", 3..=4, Int32),
        ("metadata", ALL, Text),
        ("committed", ALL, Time),
        ("expires", 1..=1, Time),
    ],
    newest: 4,
    flexible: 4,
};

const CLASSIC_MEMBER: &[LayoutField] = &[
    ("member", ALL, Text),
    ("instance", 3..=4, Text),
    ("client_id", ALL, Text),
    ("host", ALL, Text),
    ("rebalance_timeout_ms", 1..=4, Int32),
    ("session_timeout_ms", ALL, Int32),
    ("subscription", ALL, Bytes),
    ("assignment", ALL, Assignment),
];

const CLASSIC_GROUP: Layout = Layout {
    name: "group",
    key: GROUP,
    value: &[
        ("protocol_type", ALL, Text),
        ("generation", ALL, Int32),
        ("protocol", ALL, Text),
        ("leader", ALL, Text),
        ("changed", 2..=4, Time),
        ("members", ALL, List(&Struct(CLASSIC_MEMBER))),
    ],
    newest: 4,
    flexible: 4,
};

const CONSUMER_MEMBER: &[LayoutField] = &[
    ("instance", ALL, Text),
    ("rack", ALL, Text),
    ("client_id", ALL, Text),
    ("host", ALL, Text),
    ("topics", ALL, List(&Text)),
    ("topic_pattern", ALL, Text),
    ("rebalance_timeout_ms", ALL, Int32),
    ("assignor", ALL, Text),
];

const CURRENT_ASSIGNMENT: &[LayoutField] = &[
    ("epoch", ALL, Int32),
    ("previous_epoch", ALL, Int32),
    ("state", ALL, Int8),
    ("assigned", ALL, BY_ID),
    ("revoking", ALL, BY_ID),
];

/// Kinds 3 to 8 belong to the consumer protocol of KIP-848.
fn layout(kind: i16) -> Option<Layout> {
    const EPOCH: &[LayoutField] = &[("epoch", ALL, Int32)];
    const TARGET: &[LayoutField] = &[("assigned", ALL, BY_ID)];
    let consumer = |name, key, value| Layout { name, key, value, newest: 0, flexible: 0 };
    Some(match kind {
        0 | 1 => OFFSET,
        2 => CLASSIC_GROUP,
        3 => consumer("consumer_group", GROUP, EPOCH),
        5 => consumer("member", MEMBER, CONSUMER_MEMBER),
        6 => consumer("target_epoch", GROUP, EPOCH),
        7 => consumer("target_assignment", MEMBER, TARGET),
        8 => consumer("current_assignment", MEMBER, CURRENT_ASSIGNMENT),
        _ => return None,
    })
}

fn layout_of(key: &[u8]) -> Option<Layout> {
    layout(i16::from_be_bytes(*key.first_chunk()?))
}

/// Whether this is the key of a kind of record that can be read.
pub fn is_known(key: Option<&[u8]>) -> bool {
    key.and_then(layout_of).is_some()
}

/// The key itself, or the value if one is given.
pub fn decode(key: Option<&[u8]>, value: Option<&[u8]>) -> Result<String, WireError> {
    let mut input = WireReader::new(value.or(key).unwrap_or_default());
    let Some(layout) = key.and_then(layout_of) else { return input.fail("the key is of no known kind") };
    let version = i16::from_be_bytes(input.array()?);
    if value.is_some() && !(0..=layout.newest).contains(&version) {
        return Err(WireError { at: 0, cause: "the value's version is unknown" });
    }
    let flexible = value.is_some() && version >= layout.flexible;
    let fields = if value.is_some() { layout.value } else { layout.key };
    LayoutReader::new(input, version, flexible).record(layout.name, fields, &[])
}

/// Writes the JSON of bytes in Kafka's own protocol.
pub struct LayoutReader<'a> {
    input: WireReader<'a>,
    out: JsonWriter,
    version: i16,
    flexible: bool,
}

impl<'a> LayoutReader<'a> {
    pub fn new(input: WireReader<'a>, version: i16, flexible: bool) -> Self {
        Self { out: JsonWriter::new(&input), input, version, flexible }
    }

    /// All of the input, as an object whose `type` is this name.
    pub fn record(mut self, name: &str, fields: &[LayoutField], tagged: &[TaggedField]) -> Result<String, WireError> {
        self.out.raw(b"{\"type\":");
        self.out.text(name);
        self.out.push(b',');
        self.fields(fields, tagged)?;
        self.input.finish()?;
        Ok(self.out.finish())
    }

    /// The rest of an object that has been opened.
    fn fields(&mut self, fields: &[LayoutField], tagged: &[TaggedField]) -> Result<(), WireError> {
        for (name, versions, kind) in fields {
            if versions.contains(&self.version) {
                self.out.key(name);
                self.value(kind)?;
                self.out.push(b',');
            }
        }
        for _ in 0..if self.flexible { self.input.varint()? } else { 0 } {
            let tag = self.input.varint()?;
            let length = self.input.varint()?;
            let part = self.input.part(length)?;
            if let Some((name, kind)) = usize::try_from(tag).ok().and_then(|tag| tagged.get(tag)) {
                self.out.key(name);
                let rest = std::mem::replace(&mut self.input, part);
                self.value(kind)?;
                self.input = rest;
            } else {
                self.out.key(&format!("tag_{tag}"));
                self.out.base64(part.rest());
            }
            self.out.push(b',');
        }
        self.out.close(b'}');
        self.out.check_size(&self.input)
    }

    fn value(&mut self, kind: &FieldType) -> Result<(), WireError> {
        match kind {
            Int8 => self.out.integer(self.input.byte()?.cast_signed()),
            Name(names) => {
                let number = self.input.byte()?;
                match names.get(usize::from(number)) {
                    Some(name) => self.out.text(name),
                    None => self.out.integer(number.cast_signed()),
                }
            }
            Int16 => self.out.integer(i16::from_be_bytes(self.input.array()?)),
            Int32 => self.out.integer(i32::from_be_bytes(self.input.array()?)),
            Int64 => self.out.integer(i64::from_be_bytes(self.input.array()?)),
            Time => {
                let millis = i64::from_be_bytes(self.input.array()?);
                if millis < 0 || !self.out.timestamp(millis / 1000, millis % 1000, 3, b"Z") {
                    self.out.integer(millis);
                }
            }
            TopicId => self.out.text(&BASE64_URL_SAFE_NO_PAD.encode(self.input.array::<16>()?)),
            Struct(fields) => {
                self.out.push(b'{');
                self.fields(fields, &[])?;
            }
            Text | Bytes | Assignment | List(_) => match self.length(matches!(kind, Text))? {
                Some(length) => self.sized(kind, length)?,
                None => self.out.raw(b"null"),
            },
        }
        Ok(())
    }

    /// `None` for null.
    fn length(&mut self, is_short: bool) -> Result<Option<u64>, WireError> {
        Ok(match (self.flexible, is_short) {
            (true, _) => self.input.varint()?.checked_sub(1),
            (false, true) => i16::from_be_bytes(self.input.array()?).try_into().ok(),
            (false, false) => i32::from_be_bytes(self.input.array()?).try_into().ok(),
        })
    }

    fn sized(&mut self, kind: &FieldType, length: u64) -> Result<(), WireError> {
        if let List(item) = kind {
            self.out.push(b'[');
            for _ in 0..length {
                self.value(item)?;
                self.out.push(b',');
            }
            self.out.close(b']');
            return Ok(());
        }
        let part = self.input.part(length)?;
        match (kind, matches!(kind, Assignment).then(|| assignment(part).ok()).flatten()) {
            (Text, _) => self.out.utf8(part)?,
            (_, Some(partitions)) => self.out.raw(partitions.as_bytes()),
            _ => self.out.base64(part.rest()),
        }
        Ok(())
    }
}

/// A version, the partitions, and the assignor's own data, which is left out.
fn assignment(mut input: WireReader) -> Result<String, WireError> {
    input.array::<2>()?;
    let mut walk = LayoutReader::new(input, 0, false);
    walk.value(&BY_NAME)?;
    let own_data = walk.length(false)?.unwrap_or(0);
    walk.input.take(own_data)?;
    walk.input.finish()?;
    Ok(walk.out.finish())
}
