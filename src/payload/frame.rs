//! How a record names its schema: in front of the payload, or in a header.

use super::other_frames::{OtherFrame, id_in_header};
use super::schema::FrameCertainty;
use super::wire::{WireError, WireReader};
use super::{SchemaTag, Side, gzip};
use crate::model::{Header, RecordRef};

/// Registries count ids up from 1 or from 100,000. A higher one is more likely the start of other binary data.
const USUAL_IDS: u32 = 1 << 24;
const MAX_INDEXES: i64 = 100;

/// The bytes or header by which a record names its schema, and the payload.
pub struct SchemaFrame<'a> {
    pub tag: SchemaTag,
    pub certainty: FrameCertainty,
    /// What follows the id in a header: a Protobuf message's indexes. In a frame they lead the payload.
    header_rest: Option<&'a [u8]>,
    pub payload: WireReader<'a>,
}

impl<'a> SchemaFrame<'a> {
    /// A header wins over a frame.
    #[inline]
    pub fn find(side: Side, record: &RecordRef<'a>, bytes: &'a [u8]) -> Option<Self> {
        Self::in_header(side, record, bytes).or_else(|| Self::in_front(side, bytes))
    }

    #[inline]
    pub fn in_header(side: Side, record: &RecordRef<'a>, bytes: &'a [u8]) -> Option<Self> {
        let (_, header) = record.headers().filter(|(name, _)| *name == id_header(side)).last()?;
        let (tag, rest) = header_id(header?)?;
        Some(Self { tag, certainty: FrameCertainty::Firm, header_rest: Some(rest), payload: WireReader::new(bytes) })
    }

    #[inline]
    pub fn in_front(side: Side, bytes: &'a [u8]) -> Option<Self> {
        let &[0, a, b, c, d, ..] = bytes else { return None };
        let id @ 1..=0x7FFF_FFFF = u32::from_be_bytes([a, b, c, d]) else { return None };
        let certainty = if id >= USUAL_IDS || may_be_plain_key(side, bytes) {
            FrameCertainty::Doubtful
        } else {
            FrameCertainty::Firm
        };
        Some(Self {
            tag: SchemaTag::Id(id),
            certainty,
            header_rest: None,
            payload: WireReader::within(bytes, 5..bytes.len()),
        })
    }

    /// Which Protobuf message it is, and that message's bytes.
    #[inline]
    pub fn protobuf(&self) -> Result<(Option<Vec<usize>>, WireReader<'a>), WireError> {
        let mut payload = self.payload;
        let indexes = match self.header_rest {
            Some([]) => None,
            Some(rest) => indexes(&mut WireReader::new(rest))?,
            None => indexes(&mut payload)?,
        };
        Ok((indexes, payload))
    }
}

/// `None` stands for the first message.
#[inline]
fn indexes(input: &mut WireReader) -> Result<Option<Vec<usize>>, WireError> {
    let malformed = WireError { at: input.position(), cause: "the message indexes are malformed" };
    match input.zigzag()? {
        0 => Ok(None),
        count @ 1..=MAX_INDEXES => {
            let indexes = (0..count).map(|_| usize::try_from(input.zigzag()?).or(Err(malformed)));
            indexes.collect::<Result<_, _>>().map(Some)
        }
        _ => Err(malformed),
    }
}

fn id_header(side: Side) -> &'static [u8] {
    match side {
        Side::Key => b"__key_schema_id",
        Side::Value => b"__value_schema_id",
    }
}

fn header_id(header: &[u8]) -> Option<(SchemaTag, &[u8])> {
    match header.split_first()? {
        (0, rest) => rest.split_first_chunk().map(|(id, rest)| (SchemaTag::Id(u32::from_be_bytes(*id)), rest)),
        (1, rest) => rest.split_first_chunk().map(|(guid, rest)| (SchemaTag::Guid(*guid), rest)),
        _ => None,
    }
}

/// The schema that a key or value on its way out names, in a header or in front, also inside gzip.
pub fn schema_named(side: Side, bytes: &[u8], headers: &[Header]) -> Option<(SchemaTag, FrameCertainty)> {
    let in_front = |bytes: &[u8]| SchemaFrame::in_front(side, bytes).map(|frame| (frame.tag, frame.certainty));
    match schema_in_header(side, headers) {
        Some(tag) => Some((tag, FrameCertainty::Firm)),
        None if gzip::is_gzip(bytes) => in_front(&gzip::inflate(bytes).ok()?),
        None => in_front(bytes),
    }
}

/// The message indexes in a record's header, if it has any.
pub(super) fn indexes_in_header(side: Side, headers: &[Header]) -> Option<Vec<usize>> {
    let header = headers.iter().rfind(|header| header.name == id_header(side))?;
    let (_, rest) = header_id(header.value.as_deref()?)?;
    indexes(&mut WireReader::new(rest)).ok()?
}

pub fn schema_in_header(side: Side, headers: &[Header]) -> Option<SchemaTag> {
    let header = headers.iter().rfind(|header| header.name == id_header(side))?;
    header_id(header.value.as_deref()?).map(|(tag, _)| tag)
}

/// Makes a record name another schema, in the place where it names one now. `None` if it names none.
pub fn set_schema_id(side: Side, bytes: &mut Vec<u8>, headers: &mut [Header], id: u32) -> Option<()> {
    let header =
        headers.iter_mut().rfind(|header| header.name == id_header(side)).and_then(|header| header.value.as_mut());
    if let Some(header) = header
        && let Some((_, rest)) = header_id(header)
    {
        *header = [&[0][..], &id.to_be_bytes(), rest].concat();
        return Some(());
    }
    let mut inflated = if gzip::is_gzip(bytes) { Some(gzip::inflate(bytes).ok()?) } else { None };
    let [0, rest @ ..] = &mut inflated.as_mut().unwrap_or(bytes)[..] else { return None };
    *rest.first_chunk_mut()? = id.to_be_bytes();
    if let Some(inflated) = inflated {
        *bytes = gzip::deflate(&inflated).ok()?;
    }
    Some(())
}

/// Whether a header is a serializer's note of the schema, and none of the record's data.
pub fn is_id_header(name: &[u8], value: &[u8]) -> bool {
    [Side::Key, Side::Value].into_iter().any(|side| is_id_header_of(side, name, value))
}

pub fn is_id_header_of(side: Side, name: &[u8], value: &[u8]) -> bool {
    name == id_header(side) && header_id(value).is_some() || id_in_header(side, (name, Some(value))).is_some()
}

pub fn has_id_header(side: Side, headers: &[Header]) -> bool {
    headers.iter().any(|header| header.value.as_ref().is_some_and(|value| is_id_header_of(side, &header.name, value)))
}

/// A key of this length is often a number or a UUID, whatever it starts with.
#[inline]
pub fn may_be_plain_key(side: Side, bytes: &[u8]) -> bool {
    side == Side::Key && matches!(bytes.len(), 4 | 8 | 16)
}

/// Whether a header says that a serializer wrote this side.
#[inline]
pub fn is_announced(side: Side, record: &RecordRef) -> bool {
    record.headers().any(|header| header.0 == id_header(side) || id_in_header(side, header).is_some())
}

/// Of the frame that AWS Glue's or Apicurio's own serializer has put in front.
pub fn foreign_length(side: Side, bytes: &[u8]) -> Option<usize> {
    OtherFrame::in_front(side, bytes).map(|frame| frame.length)
}
