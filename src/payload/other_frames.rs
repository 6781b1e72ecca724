//! Records from AWS Glue's and Apicurio's own serializers, which name their schemas in other ways than Confluent's.

use std::borrow::Cow;

use super::decoded::DecodeError;
use super::decoder::is_object_shaped;
use super::frame::{SchemaFrame, may_be_plain_key};
use super::protobuf::ProtoSchema;
use super::schema::{CompiledSchema, FrameCertainty, Schema, SchemaMissing};
use super::wire::WireReader;
use super::{Decoded, Decoder, Format, FormatChoice, SchemaTag, Side, gzip, typed};
use crate::model::RecordRef;
use crate::model::masked::{ApicurioId, OtherId};

const CONFLUENT_FRAME: usize = 5;
const APICURIO_FRAME: usize = 9;
const GLUE_FRAME: usize = 18;
const GLUE_ZLIB: u8 = 5;

/// A record's headers, as names and values.
pub type HeaderRef<'a> = (&'a [u8], Option<&'a [u8]>);

/// Which schema such a record names, and where its payload is.
#[derive(Clone, Copy)]
pub struct OtherFrame<'a> {
    pub id: OtherId,
    /// 0 if the id is in a header.
    pub length: usize,
    pub is_zlib: bool,
    /// The headers that name a Protobuf message's Java class, and the message itself.
    message_headers: [Option<&'a [u8]>; 2],
}

/// What follows `apicurio.key.` or `apicurio.value.` in a header's name.
#[inline]
fn apicurio_header(side: Side, name: &[u8]) -> Option<&[u8]> {
    name.strip_prefix(if side == Side::Key { &b"apicurio.key."[..] } else { b"apicurio.value." })
}

#[inline]
pub fn id_in_header(side: Side, (name, value): HeaderRef) -> Option<OtherId> {
    let kind = match apicurio_header(side, name)? {
        b"globalId" => ApicurioId::Global,
        b"contentId" => ApicurioId::Content,
        _ => return None,
    };
    let id = u64::from_be_bytes(value?.try_into().ok()?);
    Some(OtherId::Apicurio(Some(kind), id.try_into().ok()?))
}

impl<'a> OtherFrame<'a> {
    /// A header wins over a frame.
    #[inline]
    pub fn find(side: Side, headers: impl Iterator<Item = HeaderRef<'a>>, bytes: &[u8]) -> Option<Self> {
        let mut id = None;
        let mut class = None;
        let mut message = None;
        for (name, value) in headers {
            match apicurio_header(side, name) {
                Some(b"msgType") => class = value,
                Some(_) => id = id_in_header(side, (name, value)).or(id),
                // A key and a value each add one of this name, in that order.
                None if name == b"apicurio.protobuf.type" && (side == Side::Value || message.is_none()) => {
                    message = value
                }
                None => {}
            }
        }
        id.map(|id| Self { id, length: 0, is_zlib: false, message_headers: [class, message] })
            .or_else(|| Self::in_front(side, bytes))
    }

    #[inline]
    pub fn in_front(side: Side, bytes: &[u8]) -> Option<Self> {
        let (id, length) = match *bytes {
            _ if may_be_plain_key(side, bytes) => return None,
            [0, 0, 0, 0, 0, 0, a, b, c, _, ..] if a | b | c != 0 => {
                (OtherId::Apicurio(None, u32::from_be_bytes([0, a, b, c])), APICURIO_FRAME)
            }
            // After the compression byte comes a random UUID, which has its version and variant bits.
            [3, 0 | GLUE_ZLIB, ref id @ ..] if id.len() >= 16 && id[6] >> 4 == 4 && id[8] >> 6 == 2 => {
                (OtherId::Glue(*id.first_chunk()?), GLUE_FRAME)
            }
            _ => return None,
        };
        Some(Self { id, length, is_zlib: bytes[1] == GLUE_ZLIB, message_headers: [None; 2] })
    }

    /// Apicurio's frame with a 4-byte id is Confluent's, except that a Protobuf message is named and not numbered.
    pub fn naming_a_message(side: Side, bytes: &[u8]) -> Option<Self> {
        let frame = SchemaFrame::in_front(side, bytes)?;
        let SchemaTag::Id(id) = frame.tag else { return None };
        message_name(frame.payload)?;
        Some(Self {
            id: OtherId::Apicurio(None, id),
            length: CONFLUENT_FRAME,
            is_zlib: false,
            message_headers: [None; 2],
        })
    }

    /// The frame, and then the payload with no compression.
    pub fn inflated<'b>(&self, bytes: &'b [u8]) -> Result<Cow<'b, [u8]>, String> {
        if !self.is_zlib {
            return Ok(bytes.into());
        }
        let (frame, payload) = bytes.split_at(self.length);
        Ok([frame, &gzip::inflate_zlib(payload)?].concat().into())
    }

    /// Which of a Protobuf schema's messages the inflated bytes hold, and where its fields start.
    pub(super) fn content<'b>(
        &self,
        schema: &Schema,
        bytes: &'b [u8],
    ) -> Result<(usize, WireReader<'b>), &'static str> {
        let mut payload = WireReader::within(bytes, self.length..bytes.len());
        let CompiledSchema::Protobuf(proto) = &schema.compiled else { return Ok((0, payload)) };
        let message = match (self.id, message_name(payload)) {
            (OtherId::Glue(_), _) => payload.varint().ok().and_then(|index| proto.message_in_name_order(index)),
            (_, Some((name, rest))) if self.message_headers == [None; 2] => {
                payload = rest;
                proto.message_named(name)
            }
            _ => self.message_of_header(proto).or(proto.only_message()),
        };
        Ok((message.ok_or("it names no message of the schema")?, payload))
    }

    fn message_of_header(&self, proto: &ProtoSchema) -> Option<usize> {
        let mut names = self.message_headers.into_iter().filter_map(|header| str::from_utf8(header?).ok());
        names.find_map(|name| proto.message_named(name.rsplit(['.', '$']).next()?))
    }

    fn decode<'b>(&self, schema: &Schema, bytes: &'b [u8]) -> Result<Decoded<'b>, DecodeError> {
        let (message, payload) =
            self.content(schema, bytes).map_err(|cause| DecodeError::new(format!("not Protobuf: {cause}")))?;
        typed::whole(schema, message, payload)
    }
}

/// Apicurio puts a small message before the real one, whose only field is the real one's name.
fn message_name(mut payload: WireReader<'_>) -> Option<(&str, WireReader<'_>)> {
    let length = payload.varint().ok()?;
    let mut own = payload.part(length).ok()?;
    let length = own.byte().ok().filter(|&tag| tag == 0x0A).and_then(|_| own.varint().ok())?;
    let name = str::from_utf8(own.take(length).ok()?).ok()?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && own.is_empty()).then_some((name, payload))
}

impl Decoder {
    /// What the usual decoders make of the bytes, unless one of these serializers wrote them.
    #[inline]
    pub(super) fn read_any_frame<'a>(
        &self,
        choice: &FormatChoice,
        side: Side,
        record: &RecordRef<'a>,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        let usual = || self.read_inflated(choice, side, record, bytes);
        let is_chosen = matches!(choice, FormatChoice::Schema(_));
        if !is_chosen && !matches!(choice, FormatChoice::Auto | FormatChoice::Avro | FormatChoice::Protobuf) {
            return usual();
        }
        let Some(frame) = OtherFrame::find(side, record.headers(), bytes) else {
            return usual().or_else(|error| {
                let frame = OtherFrame::naming_a_message(side, bytes).filter(|_| *choice != FormatChoice::Avro);
                frame.zip(error.tag).and_then(|(frame, tag)| self.read_other(side, frame, tag, bytes).ok()).ok_or(error)
            });
        };
        if is_chosen {
            return usual().or_else(|error| self.read_other(side, frame, SchemaTag::Chosen, bytes).or(Err(error)));
        }
        // A service that writes a record anew may pass the old one's headers on.
        if SchemaFrame::find(side, record, bytes).is_some()
            && let Ok(decoded @ Decoded { schema: Some(_), .. }) = usual()
        {
            return Ok(decoded);
        }
        let decoded = match self.read_other(side, frame, SchemaTag::Other(frame.id), bytes) {
            // A scan reads such bytes as they are, whatever the headers say.
            Err(_) if is_object_shaped(bytes) => return usual(),
            outcome => outcome?,
        };
        match (choice, decoded.format) {
            (FormatChoice::Auto, _)
            | (FormatChoice::Avro, Format::Avro)
            | (FormatChoice::Protobuf, Format::Protobuf) => Ok(decoded),
            (_, format) => Err(DecodeError::new(format!("it is {}", format.name()))),
        }
    }

    fn read_other<'a>(
        &self,
        side: Side,
        frame: OtherFrame,
        tag: SchemaTag,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        let outcome = match frame.inflated(bytes) {
            Ok(Cow::Borrowed(bytes)) => self.read_payload(side, frame, tag, bytes),
            Ok(Cow::Owned(bytes)) => self.read_payload(side, frame, tag, &bytes).map(Decoded::into_owned),
            Err(cause) => Err(DecodeError::new(format!("not zlib: {cause}"))),
        };
        match outcome {
            Ok(decoded) => Ok(Decoded { schema: Some(tag), ..decoded }),
            Err(error) => Err(error.under(&self.schemas.key(side, tag), tag)),
        }
    }

    fn read_payload<'a>(
        &self,
        side: Side,
        frame: OtherFrame,
        tag: SchemaTag,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        // JSON needs no schema. After Apicurio's frame it may be Avro's JSON, whose unions would slip past a mask.
        let is_doubtful = frame.length == APICURIO_FRAME;
        if let Some(json) = Decoded::guessed_json(&bytes[frame.length..]).filter(|_| !is_doubtful) {
            return Ok(json);
        }
        let certainty = if is_doubtful { FrameCertainty::Doubtful } else { FrameCertainty::Firm };
        self.schemas.with(side, tag, certainty, |schema| frame.decode(schema, bytes)).unwrap_or_else(|missing| {
            Err(match (frame.id, &missing) {
                (OtherId::Glue(_), SchemaMissing::NoRegistry) => {
                    let cause =
                        "no schema registry is set. Give --registry glue:REGION, or choose the format file:SCHEMA.";
                    DecodeError { missing: Some(missing), ..DecodeError::new(cause) }
                }
                _ => DecodeError::lacking(missing),
            })
        })
    }

    /// Whether the consumers of this side expect one of these serializers. It may wait for a schema.
    pub fn is_of_another_serializer(&self, side: Side, record: &RecordRef) -> bool {
        let decoded = self.decode(side, record);
        let names_a_message = side.bytes(record).and_then(|bytes| OtherFrame::naming_a_message(side, bytes)).is_some();
        decoded.schema.is_some_and(|tag| self.label(side, tag).other_id.is_some())
            || names_a_message && decoded.format == Format::Protobuf
    }
}
