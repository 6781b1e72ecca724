//! Decodes with a schema: the one that a record names, or the one that the user chose.

use super::avro::{CONTAINER_MAGIC, SINGLE_OBJECT_HEADER, fingerprint_in};
use super::decoded::DecodeError;
use super::format::ChosenSchema;
use super::frame::{self, SchemaFrame};
use super::output::JsonWriter;
use super::protobuf::ProtoSchema;
use super::schema::{CompiledSchema, FrameCertainty, Schema, SchemaMissing};
use super::schema_cache::SchemaCache;
use super::self_described::SelfDescribed;
use super::wire::{WireError, WireReader};
use super::{Decoded, Format, SchemaPlace, SchemaTag, Side};
use crate::model::{ErrorCode, Problem};

/// Which kind of schema a format accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WantedKind {
    Any,
    Avro,
    Protobuf,
}

pub fn framed<'a>(
    schemas: &SchemaCache,
    side: Side,
    frame: &SchemaFrame<'a>,
    wanted: WantedKind,
) -> Result<Decoded<'a>, DecodeError> {
    let outcome = schemas.with(side, frame.tag, frame.certainty, |schema| match (&schema.compiled, wanted) {
        (CompiledSchema::Avro(avro), WantedKind::Any | WantedKind::Avro) if avro.is_plain_bytes() => {
            let mut out = JsonWriter::new(&frame.payload);
            out.base64(frame.payload.rest());
            Ok(Decoded::typed(out.finish(), Format::Avro, &frame.payload, 0))
        }
        (CompiledSchema::Protobuf(proto), WantedKind::Any | WantedKind::Protobuf) => by_indexes(proto, frame),
        (CompiledSchema::Avro(_), WantedKind::Any | WantedKind::Avro) | (CompiledSchema::Json(_), WantedKind::Any) => {
            whole(schema, 0, frame.payload)
        }
        (CompiledSchema::Avro(_), _) => Err(DecodeError::new("the schema is Avro")),
        (CompiledSchema::Protobuf(_), _) => Err(DecodeError::new("the schema is Protobuf")),
        (CompiledSchema::Json(_), _) => Err(DecodeError::new("the schema is a JSON Schema")),
    });
    let outcome = outcome.unwrap_or_else(|missing| {
        // JSON needs no schema to be read.
        let is_json = missing == SchemaMissing::NoRegistry && wanted == WantedKind::Any;
        is_json
            .then(|| Decoded::guessed_json(frame.payload.rest()))
            .flatten()
            .ok_or_else(|| DecodeError::lacking(missing))
    });
    tagged(outcome, schemas, side, frame.tag)
}

/// The bytes are tried whole, and then without a frame if they seem to have one.
pub fn chosen<'a>(
    schemas: &SchemaCache,
    side: Side,
    chosen: &ChosenSchema,
    frame: Option<SchemaFrame<'a>>,
    bytes: &'a [u8],
) -> Result<Decoded<'a>, DecodeError> {
    // A container's records were written with the schema in its header, whichever was chosen.
    if bytes.starts_with(CONTAINER_MAGIC) {
        return SelfDescribed::container(bytes)?.decode();
    }
    let outcome = schemas.with(side, SchemaTag::Chosen, FrameCertainty::Firm, |schema| {
        let fingerprints = fingerprint_in(bytes).and_then(|written| Some((written, schema.avro_fingerprint()?)));
        match fingerprints {
            Some((written, own)) if written == own => {
                return whole(schema, 0, WireReader::within(bytes, SINGLE_OBJECT_HEADER..bytes.len()));
            }
            // A bare record can start like a single object.
            Some((_, own)) => return whole(schema, 0, WireReader::new(bytes)).map_err(|_| written_with_another(own)),
            None => {}
        }
        if let (CompiledSchema::Protobuf(proto), None, Some(frame)) = (&schema.compiled, chosen.message_name(), &frame)
        {
            return by_indexes(proto, frame);
        }
        let message = schema.chosen_message(chosen).map_err(|problem| DecodeError::new(problem.to_string()))?;
        whole(schema, message, WireReader::new(bytes)).or_else(|error| {
            let payload = match (frame, frame::foreign_length(side, bytes)) {
                (Some(frame), _) if matches!(schema.compiled, CompiledSchema::Protobuf(_)) => {
                    frame.protobuf().map_err(not_protobuf)?.1
                }
                (Some(frame), _) if frame.certainty == FrameCertainty::Doubtful => {
                    return whole(schema, message, frame.payload).or(Err(error));
                }
                (Some(frame), _) => frame.payload,
                (None, Some(length)) => WireReader::within(bytes, length..bytes.len()),
                (None, None) => return Err(error),
            };
            whole(schema, message, payload)
        })
    });
    tagged(outcome.unwrap_or_else(|missing| Err(DecodeError::lacking(missing))), schemas, side, SchemaTag::Chosen)
}

impl ChosenSchema {
    pub fn message_name(&self) -> Option<&str> {
        if let SchemaPlace::Type(name) = &self.place { Some(name) } else { self.message.as_deref() }
    }
}

impl Schema {
    /// Fails if the choice names a message that the schema lacks.
    pub fn check_choice(&self, chosen: &ChosenSchema) -> Result<(), Problem> {
        chosen.message_name().map_or(Ok(()), |_| self.chosen_message(chosen).map(drop))
    }

    /// With no name, a file's only message: taking the first of several would put wrong names on the fields.
    pub(super) fn chosen_message(&self, chosen: &ChosenSchema) -> Result<usize, Problem> {
        let CompiledSchema::Protobuf(proto) = &self.compiled else {
            let misplaced =
                || Problem::new(ErrorCode::BadSchema, "only Protobuf has messages", "Leave out the # and its name.");
            return if chosen.message.is_some() { Err(misplaced()) } else { Ok(0) };
        };
        let found = chosen.message_name().map_or_else(|| proto.only_message(), |name| proto.message_named(name));
        found.ok_or_else(|| {
            let cause = chosen.message_name().map_or("it is not clear which message is meant".into(), |name| {
                format!("the schema has no single message named {name}")
            });
            let names: Vec<_> = proto.message_names().into_iter().take(10).collect();
            let next_step = format!("End the format with # and one of: {}.", names.join(", "));
            Problem::new(ErrorCode::BadSchema, cause, next_step)
        })
    }
}

#[inline]
fn tagged<'a>(
    outcome: Result<Decoded<'a>, DecodeError>,
    schemas: &SchemaCache,
    side: Side,
    tag: SchemaTag,
) -> Result<Decoded<'a>, DecodeError> {
    match outcome {
        Ok(decoded) => Ok(Decoded { schema: Some(tag), ..decoded }),
        Err(error) => Err(error.under(&schemas.key(side, tag), tag)),
    }
}

pub(super) fn whole<'a>(schema: &Schema, message: usize, input: WireReader<'a>) -> Result<Decoded<'a>, DecodeError> {
    match &schema.compiled {
        CompiledSchema::Avro(avro) => match avro.decode(input) {
            Ok(json) => Ok(Decoded::typed(json, Format::Avro, &input, 0)),
            Err(error) => Err(DecodeError::new(format!("not Avro: {error}"))),
        },
        CompiledSchema::Protobuf(proto) => Ok(Decoded::typed(
            proto.decode(message, input).map_err(not_protobuf)?.json,
            Format::Protobuf,
            &input,
            message,
        )),
        CompiledSchema::Json(_) => Decoded::chosen_json(input.rest(), input.position()),
    }
}

/// Where the two ways of counting nested messages differ, the one that explains every field is taken.
fn by_indexes<'a>(proto: &ProtoSchema, frame: &SchemaFrame) -> Result<Decoded<'a>, DecodeError> {
    let (indexes, payload) = frame.protobuf().map_err(not_protobuf)?;
    let [java, python] = [false, true].map(|hidden| proto.message_at(indexes.as_deref().unwrap_or(&[0]), hidden));
    let Some(first) = java.or(python) else {
        let error = WireError { at: frame.payload.position(), cause: "the schema has no message at the indexes" };
        return Err(not_protobuf(error));
    };
    let mut message = first;
    let mut reading = proto.decode(first, payload);
    if let Some(second) = python.filter(|&second| second != first)
        && !reading.as_ref().is_ok_and(|reading| !reading.has_unknown_fields)
        && let Ok(other) = proto.decode(second, payload)
        && (reading.is_err() || !other.has_unknown_fields)
    {
        (message, reading) = (second, Ok(other));
    }
    Ok(Decoded::typed(reading.map_err(not_protobuf)?.json, Format::Protobuf, &payload, message))
}

fn written_with_another(own_fingerprint: u64) -> DecodeError {
    DecodeError::new(format!(
        "it is in Avro's single-object encoding, and has another fingerprint than this schema's {own_fingerprint:016x}. \
         Choose the version that it was written with."
    ))
}

fn not_protobuf(error: WireError) -> DecodeError {
    DecodeError::new(format!("not Protobuf: {error}"))
}
