//! What must be printed beside a decoded key or value, for it to tell its record apart and to write the same one back.

use xxhash_rust::xxh3::Xxh3;

use super::decoded::PayloadStart;
use super::frame::SchemaFrame;
use super::json::Tokens;
use super::other_frames::OtherFrame;
use super::schema::{CompiledSchema, FrameCertainty, Schema};
use super::self_described::SelfDescribed;
use super::wire::WireReader;
use super::{Content, Decoded, Decoder, Format, FormatChoice, SchemaPlace, SchemaTag, Side, connect_json, gzip};
use crate::model::RecordRef;
use crate::model::masked::OtherId;

/// A level may be two in JSON, and the encoder takes 200 of those.
pub(super) const MOST_EXACT_DEPTH: usize = 90;

/// What an export needs besides the JSON to give the same bytes again.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ExactDetail {
    /// JSON pointers, each with the Avro branch or Protobuf message there, where the JSON alone would fit several.
    pub types: Vec<(String, String)>,
    /// Encoding the content with those types gives the same bytes.
    pub is_exact: bool,
}

impl ExactDetail {
    fn plain(is_exact: bool) -> Self {
        Self { types: Vec::new(), is_exact }
    }
}

impl Decoder {
    /// `decoded` is this side of this record. A masked record or a preview has no types, and no bytes to give.
    #[inline]
    pub fn detail(&self, side: Side, record: &RecordRef, decoded: &Decoded) -> ExactDetail {
        let Some(bytes) = side.bytes(record).filter(|_| record.masked.is_none()) else {
            return ExactDetail::plain(true);
        };
        let mut detail = match (decoded.format, &decoded.content, decoded.schema.zip(decoded.payload)) {
            (.., Some((tag, payload))) => {
                let inflated = decoded.gzip.then(|| gzip::inflate(bytes).ok()).flatten();
                let bytes = inflated.as_deref().unwrap_or(bytes);
                let frame = OtherFrame::in_front(side, bytes).filter(|frame| frame.is_zlib && payload.start > 0);
                let without_zlib = frame.and_then(|frame| frame.inflated(bytes).ok());
                let bytes = without_zlib.as_deref().filter(|own| payload.start <= own.len()).unwrap_or(bytes);
                let detail = |schema: &Schema| self.typed_detail(side, record, (tag, schema), payload, bytes);
                self.schemas.with(side, tag, FrameCertainty::Firm, detail).unwrap_or_default()
            }
            (Format::Avro, ..) => {
                let inflated = decoded.gzip.then(|| gzip::inflate(bytes).ok()).flatten();
                let opened = SelfDescribed::open(side, inflated.as_deref().unwrap_or(bytes), self.schemas.source());
                let types = opened.and_then(Result::ok).map(|opened| opened.types());
                ExactDetail { types: types.unwrap_or_default(), is_exact: false }
            }
            (Format::ConnectJson, Content::Json(json), _) => {
                ExactDetail::plain(connect_json::encode(json).is_ok_and(|written| written == bytes))
            }
            (Format::Json, Content::Json(json), _) => {
                let frame = match decoded.schema {
                    Some(SchemaTag::Id(_)) if SchemaFrame::in_header(side, record, bytes).is_none() => 5,
                    Some(SchemaTag::Chosen) if !self.is_local(side) => return ExactDetail::plain(false),
                    _ => 0,
                };
                ExactDetail::plain(bytes.len() == frame + json.len())
            }
            (Format::Msgpack | Format::ProtobufRaw | Format::ConsumerOffsets, ..) => ExactDetail::plain(false),
            (Format::TransactionState | Format::MirrorMaker, ..) => ExactDetail::plain(false),
            (format, ..) => ExactDetail::plain(!format.is_window()),
        };
        // `produce` must be able to tell this from a value that was edited to make a tombstone.
        let is_null = matches!(&decoded.content, Content::Json(json) if json == "null");
        detail.is_exact &= !decoded.gzip && !is_null;
        detail
    }

    /// Such as `payload: OrderCancelled`, for people. It holds outside text.
    pub fn types_in_words(&self, side: Side, record: &RecordRef, decoded: &Decoded) -> Option<String> {
        const MOST_NAMED: usize = 8;
        let types = self.detail(side, record, decoded).types;
        let words = types.iter().take(MOST_NAMED).map(|(path, name)| match path.strip_prefix('/') {
            Some(path) => format!("{}: {name}", path.replace('/', ".")),
            None => name.clone(),
        });
        let more = (types.len() > MOST_NAMED).then(|| format!("{} more", types.len() - MOST_NAMED));
        (!types.is_empty()).then(|| words.chain(more).collect::<Vec<_>>().join(", "))
    }

    fn typed_detail(
        &self,
        side: Side,
        record: &RecordRef,
        (tag, schema): (SchemaTag, &Schema),
        PayloadStart { start, message }: PayloadStart,
        bytes: &[u8],
    ) -> ExactDetail {
        let input = WireReader::within(bytes, start..bytes.len());
        let is_chosen = tag == SchemaTag::Chosen;
        let mut detail = match &schema.compiled {
            CompiledSchema::Avro(avro) if avro.is_plain_bytes() && !is_chosen => ExactDetail::plain(true),
            CompiledSchema::Avro(avro) => avro.detail(input),
            CompiledSchema::Protobuf(proto) => {
                let mut detail = proto.detail(message, input);
                detail.is_exact &=
                    start == 0 || matches!(tag, SchemaTag::Other(_)) || bytes.get(5..start) == proto.indexes(message);
                detail
            }
            CompiledSchema::Json(_) => ExactDetail::plain(false),
        };
        // Only the bytes say how a record is framed that was read with a schema of the user's choice.
        detail.is_exact &= !schema.encrypts && (!is_chosen || start == 0 && self.is_local(side));
        detail.is_exact &= !is_chosen || SchemaFrame::in_header(side, record, bytes).is_none();
        detail
    }

    fn is_local(&self, side: Side) -> bool {
        let FormatChoice::Schema(chosen) = self.formats.of(side) else { return false };
        matches!(chosen.place, SchemaPlace::File(_) | SchemaPlace::Type(_))
    }

    /// The schema that the bytes name, where the chosen format has passed over that. A copy must still translate it.
    #[inline]
    pub(super) fn unread_frame(&self, side: Side, record: &RecordRef, decoded: &Decoded) -> Option<SchemaTag> {
        match self.formats.of(side) {
            FormatChoice::Auto | FormatChoice::Int32 | FormatChoice::Int64 | FormatChoice::Uuid => return None,
            FormatChoice::Window(_, Some(_)) | FormatChoice::TransactionState | FormatChoice::MirrorMaker => {
                return None;
            }
            _ if record.masked.is_some() || decoded.schema.is_some_and(|tag| tag != SchemaTag::Chosen) => {
                return None;
            }
            _ => {}
        }
        let bytes = side.bytes(record)?;
        let other = OtherFrame::find(side, record.headers(), bytes);
        if let Some(frame) = other.filter(|frame| frame.length == 0 || matches!(frame.id, OtherId::Glue(_))) {
            return Some(SchemaTag::Other(frame.id));
        }
        if decoded.payload.is_some_and(|payload| payload.start == 0) {
            return SchemaFrame::in_header(side, record, bytes).map(|frame| frame.tag);
        }
        match SchemaFrame::find(side, record, bytes) {
            Some(frame) if frame.certainty == FrameCertainty::Firm => Some(frame.tag),
            None if other.is_none() && !gzip::is_gzip(bytes) => None,
            _ => self
                .read(&FormatChoice::Auto, side, record, bytes)
                .map_or_else(|error| error.tag, |decoded| decoded.schema),
        }
    }
}

/// Of what is printed of a key or value, so that an edit shows. White space and the spelling of escapes do not count.
pub fn digest(content: &str, types: &[(String, String)], format: &str, gzip: bool, id: Option<u32>) -> String {
    let mut hasher = Xxh3::new();
    let mut add = |kind: u8, text: &str| {
        hasher.update(&[kind]);
        hasher.update(text.as_bytes());
        // No UTF-8 has this byte.
        hasher.update(&[0xFF]);
    };
    for token in Tokens::new(content).flatten() {
        add(token.raw().starts_with('"').into(), &token.text());
    }
    types.iter().flat_map(|(path, name)| [path, name]).for_each(|text| add(2, text));
    add(3 + u8::from(gzip), format);
    add(5, itoa::Buffer::new().format(id.unwrap_or(0)));
    format!("{:016x}", hasher.digest())
}

/// A name as a part of a JSON pointer (RFC 6901).
pub(super) fn pointer_part(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// Of a big-endian two's complement integer.
pub(super) fn is_shortest_integer(bytes: &[u8]) -> bool {
    !matches!(bytes, [] | [0, 0..0x80, ..] | [0xFF, 0x80..=0xFF, ..])
}

/// Every NaN is shown alike, and written as this one, which is Java's.
pub(super) const FLOAT_NAN: u32 = 0x7FC0_0000;
pub(super) const DOUBLE_NAN: u64 = 0x7FF8_0000_0000_0000;

pub(super) fn is_usual_float(bits: u32) -> bool {
    !f32::from_bits(bits).is_nan() || bits == FLOAT_NAN
}

pub(super) fn is_usual_double(bits: u64) -> bool {
    !f64::from_bits(bits).is_nan() || bits == DOUBLE_NAN
}
