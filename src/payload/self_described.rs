//! Avro that needs no registry: a container file has its schema, and a single object the fingerprint of a local one.

use std::sync::Arc;

use serde_json::{Value, json};

use super::avro::{CONTAINER_MAGIC, Container, SINGLE_OBJECT_HEADER, SINGLE_OBJECT_MARKER, fingerprint_in};
use super::decoded::DecodeError;
use super::encode::{BranchTypes, Encoder, Framing};
use super::recent::RecentSchemas;
use super::schema::{CompiledSchema, FrameCertainty, Schema, SchemaKey, SchemaMissing, SchemaSource};
use super::wire::WireReader;
use super::{Decoded, Format, Side, frame, gzip};

thread_local! {
    /// With whether it is the schema of a list of such records.
    static RECENT: RecentSchemas<(bool, Arc<Schema>)> = const { RecentSchemas::new() };
}

/// A key or value in one of the two encodings, with its schema.
pub struct SelfDescribed<'a> {
    schema: Arc<Schema>,
    encoding: Encoding<'a>,
}

enum Encoding<'a> {
    SingleObject(&'a [u8]),
    Container(Container<'a>),
}

/// A quick test, which all bytes in these encodings pass.
#[inline]
pub fn may_be_self_described(bytes: &[u8]) -> bool {
    bytes.starts_with(SINGLE_OBJECT_MARKER) || bytes.starts_with(CONTAINER_MAGIC)
}

impl<'a> SelfDescribed<'a> {
    /// `None` if the bytes start as neither encoding does.
    pub fn open(side: Side, bytes: &'a [u8], source: &dyn SchemaSource) -> Option<Result<Self, DecodeError>> {
        if bytes.starts_with(CONTAINER_MAGIC) {
            return Some(Self::container(bytes));
        }
        let key = SchemaKey::AvroFingerprint(fingerprint_in(bytes)?);
        let error = match source.schema(&key, FrameCertainty::Firm) {
            Ok(schema) => return Some(Ok(Self { schema, encoding: Encoding::SingleObject(bytes) })),
            Err(SchemaMissing::Missing | SchemaMissing::NoRegistry) if frame::may_be_plain_key(side, bytes) => {
                return None;
            }
            Err(SchemaMissing::Missing | SchemaMissing::NoRegistry) => DecodeError::new(
                "it is in Avro's single-object encoding, and no local schema has its fingerprint. Add the writer's \
                 schema to the cluster's `schemas`, or choose the format file:SCHEMA.",
            ),
            Err(missing) => DecodeError::lacking(missing),
        };
        Some(Err(DecodeError { about: Some(key.to_string()), ..error }))
    }

    pub fn container(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let file =
            Container::read(bytes).map_err(|error| DecodeError::new(format!("not an Avro container: {error}")))?;
        let same = |text: &str, (is_list, schema): &(bool, Arc<Schema>)| {
            (text == file.schema && *is_list == file.is_list).then(|| schema.clone())
        };
        let schema = match RECENT.with(|recent| recent.find(same)) {
            Some(schema) => schema,
            None => compile(&file).map_err(|cause| DecodeError {
                about: Some(cause),
                ..DecodeError::new("the schema in the Avro container cannot be used")
            })?,
        };
        Ok(Self { schema, encoding: Encoding::Container(file) })
    }

    fn datum(&self) -> WireReader<'_> {
        match &self.encoding {
            Encoding::SingleObject(bytes) => WireReader::within(bytes, SINGLE_OBJECT_HEADER..bytes.len()),
            Encoding::Container(file) => WireReader::new(&file.datum),
        }
    }

    pub fn decode(&self) -> Result<Decoded<'static>, DecodeError> {
        let CompiledSchema::Avro(avro) = &self.schema.compiled else { return Err(DecodeError::new("it is not Avro")) };
        let json = avro.decode(self.datum()).map_err(|error| match self.encoding {
            Encoding::SingleObject(_) => DecodeError::new(format!("not Avro: {error}")),
            Encoding::Container(_) => DecodeError::new(format!("not Avro: {error} of the container's records")),
        })?;
        Ok(Decoded::json(json, Format::Avro))
    }

    /// The branches that its JSON leaves open.
    pub fn types(&self) -> Vec<(String, String)> {
        if let CompiledSchema::Avro(avro) = &self.schema.compiled {
            avro.detail(self.datum()).types
        } else {
            Vec::new()
        }
    }

    fn with_edit(&self, side: Side, json: &str, types: &BranchTypes) -> Result<Vec<u8>, String> {
        let encoder = Encoder::new(self.schema.clone(), None).map_err(|problem| problem.cause)?;
        let datum = encoder.encode_edit((side, self.datum().rest()), json, types, Framing::None)?;
        match &self.encoding {
            Encoding::SingleObject(bytes) => Ok([&bytes[..SINGLE_OBJECT_HEADER], &datum].concat()),
            Encoding::Container(file) => file.with_datum(&datum).map_err(|error| error.to_string()),
        }
    }
}

fn compile(file: &Container) -> Result<Arc<Schema>, String> {
    let record: Value = serde_json::from_str(file.schema).map_err(|error| error.to_string())?;
    let root = if file.is_list { json!({"type": "array", "items": record}) } else { record };
    let schema = Arc::new(Schema::avro(&root, &[])?);
    RECENT.with(|recent| recent.keep(file.schema, (file.is_list, schema.clone())));
    Ok(schema)
}

/// Encodes edited JSON as its original was encoded. `None` if that is in neither encoding.
pub fn edit_self_described(
    (side, original): (Side, &[u8]),
    json: &str,
    types: &BranchTypes,
    source: &dyn SchemaSource,
) -> Option<Result<Vec<u8>, String>> {
    let inflated = if gzip::is_gzip(original) { gzip::inflate(original).ok() } else { None };
    let opened = SelfDescribed::open(side, inflated.as_deref().unwrap_or(original), source)?;
    let edited = opened.map_err(|error| error.to_string()).and_then(|opened| opened.with_edit(side, json, types));
    Some(if inflated.is_some() { edited.and_then(|bytes| gzip::deflate(&bytes)) } else { edited })
}
