//! Decides what a key, a value or a header holds.

use std::borrow::Cow;
use std::sync::Arc;

use super::connect_json;
use super::decoded::DecodeError;
use super::frame::{self, SchemaFrame};
use super::mask::Mask;
use super::output::uuid;
use super::schema::{FrameCertainty, NoSchemas, Schema, SchemaLabel, SchemaSource};
use super::schema_cache::SchemaCache;
use super::self_described::{SelfDescribed, may_be_self_described};
use super::typed::{self, WantedKind};
use super::wire::{WireError, WireReader};
use super::{Content, Decoded, Format, FormatChoice, Formats, SchemaTag, Side, gzip, msgpack, offsets, protobuf};
use super::{internal, window};
use crate::model::masked::MaskedPart;
use crate::model::{Record, RecordRef};

/// Raised whenever the same bytes and settings come to decode differently. `index::store::changed_decoding` then finds
/// which parts of an older index that touches.
const DECODING_VERSION: u32 = 2;

/// One topic's way of reading its records.
pub struct Decoder {
    pub(super) formats: Formats,
    pub(super) schemas: SchemaCache,
    mask: Option<Mask>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new(Formats::default())
    }
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Decoder").field("formats", &self.formats).finish_non_exhaustive()
    }
}

impl Decoder {
    /// With no schemas and no masking.
    pub fn new(formats: Formats) -> Self {
        Self::for_topic("", formats, Arc::new(NoSchemas), None)
    }

    /// With no schemas, for records whose format is detected.
    pub fn with_mask(mask: Option<Mask>) -> Self {
        Self { mask, ..Self::default() }
    }

    pub fn for_topic(topic: &str, mut formats: Formats, source: Arc<dyn SchemaSource>, mask: Option<Mask>) -> Self {
        if topic == offsets::TOPIC {
            let own = FormatChoice::ConsumerOffsets;
            formats = formats.or(&Formats { key: own.clone(), value: own, ..Formats::default() });
        }
        Self { schemas: SchemaCache::new(topic, &formats, source), formats, mask }
    }

    /// Those in force: the caller's, the remembered ones and the config file's.
    pub fn formats(&self) -> &Formats {
        &self.formats
    }

    pub fn key<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        self.decode(Side::Key, record)
    }

    pub fn value<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        self.decode(Side::Value, record)
    }

    pub fn decode<'a>(&self, side: Side, record: &RecordRef<'a>) -> Decoded<'a> {
        let Some(bytes) = side.bytes(record) else { return Decoded::NULL };
        match masked_part(side, record) {
            Some(part) => as_masked(part, bytes, self.formats.of(side)),
            None => self
                .read(self.formats.of(side), side, record, bytes)
                .unwrap_or_else(|error| Decoded::refused(bytes, &error)),
        }
    }

    pub fn header<'a>(&self, name: &[u8], value: Option<&'a [u8]>) -> Decoded<'a> {
        // A header that rules apply to became text when its record was read.
        let is_masked = self.mask.as_ref().is_some_and(|mask| mask.touches_header(name));
        match value {
            None => Decoded::NULL,
            Some(bytes) if is_masked => Decoded::text_or_bytes(bytes),
            Some(bytes) => self.read_header(name, bytes).unwrap_or_else(|error| Decoded::refused(bytes, &error)),
        }
    }

    /// A header's value as a query reads it: its bytes, or the text of the number or UUID that they were said to be.
    #[inline]
    pub fn header_for_query<'a>(&self, name: &[u8], bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.formats.headers.is_empty() {
            return bytes.into();
        }
        match self.header(name, Some(bytes)).content {
            Content::Json(Cow::Owned(text)) | Content::Text(Cow::Owned(text)) => text.into_bytes().into(),
            _ => bytes.into(),
        }
    }

    /// The bytes, if a query may read them with no decoding: nothing transforms them and nothing can fail.
    /// They are then JSON if [`super::json_candidate`] gives valid JSON, and otherwise stand for themselves.
    #[inline]
    pub fn verbatim<'a>(&self, side: Side, record: &RecordRef<'a>) -> Option<&'a [u8]> {
        let bytes = side.bytes(record).filter(|_| masked_part(side, record).is_none())?;
        let stands_for_itself = match self.formats.of(side) {
            FormatChoice::Auto if connect_json::may_have_logical_types(bytes) => false,
            FormatChoice::Auto if window::may_be_window(side, bytes) => false,
            FormatChoice::Auto => {
                is_object_shaped(bytes) || (!may_be_encoded(bytes) && !frame::is_announced(side, record))
            }
            choice => matches!(choice, FormatChoice::Base64 | FormatChoice::Bytes),
        };
        stands_for_itself.then_some(bytes)
    }

    /// If not, [`Decoded::schema`] is `None`. It decodes nothing.
    #[inline]
    pub fn may_name_schema(&self, side: Side, record: &RecordRef) -> bool {
        self.verbatim(side, record).is_none() || frame::is_announced(side, record)
    }

    /// The id, subject and version of [`Decoded::schema`]. The first call for a schema may ask the registry.
    pub fn label(&self, side: Side, tag: SchemaTag) -> Arc<SchemaLabel> {
        self.schemas.label(side, tag)
    }

    pub fn mask(&self) -> Option<&Mask> {
        self.mask.as_ref()
    }

    /// The record with its topic's masking rules applied, or `None` if they hide nothing of it.
    #[inline]
    pub fn conceal(&self, record: &RecordRef) -> Option<Record> {
        self.mask.as_ref().filter(|_| record.masked.is_none()).and_then(|mask| mask.apply(record, self))
    }

    /// Stable across runs. It changes with any setting that changes what a query sees. It may wait for a chosen schema.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint_with(DECODING_VERSION, "")
    }

    /// What the first release made of the same settings.
    pub fn first_release_fingerprint(&self) -> u64 {
        self.fingerprint_with(1, "")
    }

    /// What version 1 made of them once it took a schema's references first to last.
    pub fn first_version_fingerprint(&self) -> u64 {
        self.fingerprint_with(1, if self.schemas.identity().is_empty() { "" } else { "\x002" })
    }

    /// [`Schema::customary_records`] of the schemas that the user chose. It may wait for them.
    pub fn customary_records(&self) -> Vec<Vec<String>> {
        let sides = [Side::Key, Side::Value].into_iter();
        let chosen = sides.filter(|&side| matches!(self.formats.of(side), FormatChoice::Schema(_)));
        let records = |schema: &Schema| schema.customary_records().to_vec();
        let of_side = |side| self.schemas.with(side, SchemaTag::Chosen, FrameCertainty::Firm, records).ok();
        chosen.filter_map(of_side).flatten().collect()
    }

    fn fingerprint_with(&self, version: u32, registry_version: &str) -> u64 {
        let Formats { key, value, headers } = &self.formats;
        let headers: String = headers.iter().map(|(name, choice)| format!("{name}\0{choice}\0")).collect();
        let [key_schema, value_schema] = [Side::Key, Side::Value].map(|side| self.schemas.chosen_digest(side));
        let registry = self.schemas.identity();
        let mask = self.mask.as_ref().map_or(0, Mask::fingerprint);
        let registry = format!("{registry}{registry_version}");
        let all = format!("{version}\0{key}\0{key_schema}\0{value}\0{value_schema}\0{headers}{registry}\0{mask}");
        xxhash_rust::xxh3::xxh3_64(all.as_bytes())
    }

    pub(super) fn read_header<'a>(&self, name: &[u8], bytes: &'a [u8]) -> Result<Decoded<'a>, DecodeError> {
        let choice = str::from_utf8(name).ok().and_then(|name| self.formats.headers.get(name));
        choice.and_then(|choice| plain(choice, bytes)).unwrap_or_else(|| Ok(Decoded::text_or_bytes(bytes)))
    }

    pub(super) fn read<'a>(
        &self,
        choice: &FormatChoice,
        side: Side,
        record: &RecordRef<'a>,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        if *choice == FormatChoice::Auto && !gzip::is_gzip(bytes) {
            let usual = || self.or_window(self.read_any_frame(choice, side, record, bytes), side, record, bytes);
            return internal::detect(side, record).unwrap_or_else(usual);
        }
        if !gzip::is_gzip(bytes) || matches!(choice, FormatChoice::Base64 | FormatChoice::Bytes) {
            return self.read_any_frame(choice, side, record, bytes);
        }
        let inflated = gzip::inflate(bytes).map_err(|cause| DecodeError::new(format!("not gzip: {cause}")))?;
        let inside = self.read_any_frame(choice, side, record, &inflated);
        let inside = inside.map_err(|error| DecodeError { cause: format!("inside gzip: {}", error.cause), ..error })?;
        Ok(Decoded { gzip: true, ..inside.into_owned() })
    }

    pub(super) fn read_inflated<'a>(
        &self,
        choice: &FormatChoice,
        side: Side,
        record: &RecordRef<'a>,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        let frame = || SchemaFrame::find(side, record, bytes);
        let json = |result: Result<String, WireError>, format: Format, name: &str| {
            result
                .map(|json| Decoded::json(json, format))
                .map_err(|error| DecodeError::new(format!("not {name}: {error}")))
        };
        let by_number = |input| json(protobuf::decode_raw(input), Format::ProtobufRaw, "Protobuf");
        match choice {
            FormatChoice::ConnectJson => read_connect_json(bytes).map_or_else(|| Decoded::chosen_json(bytes, 0), Ok),
            FormatChoice::Json => match SchemaFrame::in_front(side, bytes) {
                Some(frame) => {
                    Ok(Decoded { schema: Some(frame.tag), ..Decoded::chosen_json(frame.payload.rest(), 5)? })
                }
                None => Decoded::chosen_json(bytes, 0),
            },
            FormatChoice::Avro => {
                let unframed = || DecodeError::new("not Avro from a registry: it names no schema. Choose file:SCHEMA.");
                match frame() {
                    Some(frame) => typed::framed(&self.schemas, side, &frame, WantedKind::Avro),
                    None => SelfDescribed::open(side, bytes, self.schemas.source()).ok_or_else(unframed)??.decode(),
                }
            }
            FormatChoice::Protobuf | FormatChoice::ProtobufRaw => {
                let Some(frame) = frame() else { return by_number(WireReader::new(bytes)) };
                if *choice == FormatChoice::Protobuf && !self.schemas.identity().is_empty() {
                    return typed::framed(&self.schemas, side, &frame, WantedKind::Protobuf);
                }
                let (_, message) =
                    frame.protobuf().map_err(|error| DecodeError::new(format!("not Protobuf: {error}")))?;
                Ok(Decoded { schema: Some(frame.tag), ..by_number(message)? })
            }
            FormatChoice::Msgpack => json(msgpack::decode(WireReader::new(bytes)), Format::Msgpack, "MessagePack"),
            // Each Kafka release adds kinds of record, and those are no failure.
            FormatChoice::ConsumerOffsets if **record.topic == *offsets::TOPIC && !offsets::is_known(record.key) => {
                Ok(Decoded::bytes(bytes))
            }
            FormatChoice::ConsumerOffsets => {
                let decoded = offsets::decode(record.key, (side == Side::Value).then_some(bytes));
                json(decoded, Format::ConsumerOffsets, "a record of __consumer_offsets")
            }
            FormatChoice::TransactionState => internal::transaction(side, record),
            FormatChoice::MirrorMaker => internal::mirror_maker(side, record),
            FormatChoice::Window(kind, inner) => self.read_window((*kind, inner.as_deref()), side, record, bytes),
            FormatChoice::Schema(chosen) => typed::chosen(&self.schemas, side, chosen, frame(), bytes),
            _ => plain(choice, bytes).unwrap_or_else(|| self.detect(side, record, bytes)),
        }
    }

    fn detect<'a>(&self, side: Side, record: &RecordRef<'a>, bytes: &'a [u8]) -> Result<Decoded<'a>, DecodeError> {
        if let Some(json) = read_connect_json(bytes).filter(|_| !frame::is_announced(side, record)) {
            return Ok(json);
        }
        if is_object_shaped(bytes) {
            let schema = SchemaFrame::in_header(side, record, bytes).map(|frame| frame.tag);
            return Ok(Decoded::guessed_json(bytes)
                .map_or_else(|| Decoded::text_or_bytes(bytes), |json| Decoded { schema, ..json }));
        }
        if let Some(frame) = SchemaFrame::find(side, record, bytes) {
            return match typed::framed(&self.schemas, side, &frame, WantedKind::Any) {
                Err(error) if frame.certainty == FrameCertainty::Doubtful && !error.may_pass() => {
                    Ok(Decoded::bytes(bytes))
                }
                outcome => outcome,
            };
        }
        if let Some(json) = Decoded::guessed_json(bytes) {
            return Ok(json);
        }
        if let Some(opened) = SelfDescribed::open(side, bytes, self.schemas.source()) {
            return opened?.decode();
        }
        let plain = Decoded::text_or_bytes(bytes);
        let packed = match bytes {
            // A few small numbers after one byte make an array, which a binary key can be by chance.
            [0x91..=0x9F, ..] if frame::may_be_plain_key(side, bytes) => None,
            &[first, ..] if plain.format == Format::Base64 && msgpack::starts_container(first) => {
                msgpack::decode(WireReader::new(bytes)).ok()
            }
            _ => None,
        };
        Ok(packed.map_or(plain, |json| Decoded::json(json, Format::Msgpack)))
    }
}

/// The formats that need nothing but the bytes. `None` for the others.
pub(super) fn plain<'a>(choice: &FormatChoice, bytes: &'a [u8]) -> Option<Result<Decoded<'a>, DecodeError>> {
    let wrong_size = |size: usize| DecodeError::new(format!("not {choice}: it has {} bytes, not {size}", bytes.len()));
    let number = |number: i64, format| Decoded::json(number.to_string(), format);
    Some(match choice {
        FormatChoice::Text => Decoded::text(bytes),
        FormatChoice::Base64 | FormatChoice::Bytes => Ok(Decoded::bytes(bytes)),
        FormatChoice::Int32 => bytes
            .try_into()
            .map(|array| number(i32::from_be_bytes(array).into(), Format::Int32))
            .map_err(|_| wrong_size(4)),
        FormatChoice::Int64 => {
            bytes.try_into().map(|array| number(i64::from_be_bytes(array), Format::Int64)).map_err(|_| wrong_size(8))
        }
        FormatChoice::Uuid => {
            let text = bytes.try_into().map(uuid).map_err(|_| wrong_size(16));
            text.map(|text| Decoded::new(Content::Text(text.into()), Format::Uuid))
        }
        _ => return None,
    })
}

fn read_connect_json(bytes: &[u8]) -> Option<Decoded<'static>> {
    connect_json::decode(bytes).map(|json| Decoded::json(json, Format::ConnectJson))
}

/// Such bytes are JSON or text whatever the headers say, so a scan of JSON never has to parse those.
#[inline]
pub(super) fn is_object_shaped(bytes: &[u8]) -> bool {
    matches!(bytes, [b'{', b'"', .., b'}'])
}

/// Whether they start as a frame, gzip, MessagePack or Avro without a registry does.
#[inline]
fn may_be_encoded(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|&first| matches!(first, 0 | 3 | 0x1F) || msgpack::starts_container(first))
        || may_be_self_described(bytes)
}

#[inline]
pub(super) fn masked_part<'a>(side: Side, record: &RecordRef<'a>) -> Option<&'a MaskedPart> {
    let masked = record.masked?;
    if side == Side::Key { masked.key.as_ref() } else { masked.value.as_ref() }
}

fn as_masked<'a>(part: &MaskedPart, bytes: &'a [u8], choice: &FormatChoice) -> Decoded<'a> {
    let text = simdutf8::basic::from_utf8(bytes).unwrap_or_default().into();
    let (content, format) = match choice {
        FormatChoice::Base64 => (Content::Bytes(bytes.into()), Format::Base64),
        _ if part.is_json => (Content::Json(text), part.format),
        _ => (Content::Text(text), part.format),
    };
    Decoded { schema: part.schema, gzip: part.gzip, error: part.error.clone(), ..Decoded::new(content, format) }
}
