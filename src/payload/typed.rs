//! Decodes with a schema: the one that a record names, or the one that the user chose.

use super::decoded::DecodeError;
use super::format::ChosenSchema;
use super::frame::{self, SchemaFrame};
use super::output::Output;
use super::protobuf::ProtoSchema;
use super::schema::{Compiled, FrameCertainty, Schema, SchemaMissing};
use super::schema_cache::SchemaCache;
use super::wire::{WireError, WireReader};
use super::{Decoded, Format, SchemaPlace, SchemaTag, Side};
use crate::model::ErrorCode;
use crate::model::Problem;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Any,
    Avro,
    Protobuf,
}

pub fn framed<'a>(
    shelf: &SchemaCache,
    side: Side,
    frame: &SchemaFrame<'a>,
    wanted: Wanted,
) -> Result<Decoded<'a>, DecodeError> {
    let outcome = shelf.with(side, frame.tag, frame.claim, |schema| match (&schema.compiled, wanted) {
        (Compiled::Avro(avro), Wanted::Any | Wanted::Avro) if avro.is_plain_bytes() => {
            let mut out = Output::new(&frame.payload);
            out.base64(frame.payload.rest());
            Ok(Decoded::typed(out.finish(), Format::Avro, &frame.payload, 0))
        }
        (Compiled::Protobuf(proto), Wanted::Any | Wanted::Protobuf) => by_indexes(proto, frame),
        (Compiled::Avro(_), Wanted::Any | Wanted::Avro) | (Compiled::Json(_), Wanted::Any) => {
            whole(schema, 0, frame.payload)
        }
        (Compiled::Avro(_), _) => Err(DecodeError::new("the schema is Avro")),
        (Compiled::Protobuf(_), _) => Err(DecodeError::new("the schema is Protobuf")),
        (Compiled::Json(_), _) => Err(DecodeError::new("the schema is a JSON Schema")),
    });
    let outcome = outcome.unwrap_or_else(|lack| {
        // JSON needs no schema to be read.
        let is_json = lack == SchemaMissing::NoRegistry && wanted == Wanted::Any;
        is_json.then(|| Decoded::guessed_json(frame.payload.rest())).flatten().ok_or_else(|| DecodeError::lacking(lack))
    });
    tagged(outcome, shelf, side, frame.tag)
}

/// The bytes are tried whole, and then without a frame if they seem to have one.
pub fn chosen<'a>(
    shelf: &SchemaCache,
    side: Side,
    chosen: &ChosenSchema,
    frame: Option<SchemaFrame<'a>>,
    bytes: &'a [u8],
) -> Result<Decoded<'a>, DecodeError> {
    let outcome = shelf.with(side, SchemaTag::Chosen, FrameCertainty::Firm, |schema| {
        if let (Compiled::Protobuf(proto), None, Some(frame)) = (&schema.compiled, chosen.message_name(), &frame) {
            return by_indexes(proto, frame);
        }
        let message = schema.chosen_message(chosen).map_err(|problem| DecodeError::new(problem.to_string()))?;
        whole(schema, message, WireReader::new(bytes)).or_else(|refusal| {
            let payload = match (frame, frame::foreign_length(side, bytes)) {
                (Some(frame), _) if matches!(schema.compiled, Compiled::Protobuf(_)) => {
                    frame.protobuf().map_err(not_protobuf)?.1
                }
                (Some(frame), _) if frame.claim == FrameCertainty::Doubtful => {
                    return whole(schema, message, frame.payload).or(Err(refusal));
                }
                (Some(frame), _) => frame.payload,
                (None, Some(length)) => WireReader::within(bytes, length..bytes.len()),
                (None, None) => return Err(refusal),
            };
            whole(schema, message, payload)
        })
    });
    tagged(outcome.unwrap_or_else(|lack| Err(DecodeError::lacking(lack))), shelf, side, SchemaTag::Chosen)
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
        let Compiled::Protobuf(proto) = &self.compiled else {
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
            Problem::new(
                ErrorCode::BadSchema,
                cause,
                format!("End the format with # and one of: {}.", names.join(", ")),
            )
        })
    }
}

#[inline]
fn tagged<'a>(
    outcome: Result<Decoded<'a>, DecodeError>,
    shelf: &SchemaCache,
    side: Side,
    tag: SchemaTag,
) -> Result<Decoded<'a>, DecodeError> {
    match outcome {
        Ok(decoded) => Ok(Decoded { schema: Some(tag), ..decoded }),
        Err(refusal) => Err(refusal.under(&shelf.key(side, tag), tag)),
    }
}

pub(super) fn whole<'a>(schema: &Schema, message: usize, input: WireReader<'a>) -> Result<Decoded<'a>, DecodeError> {
    match &schema.compiled {
        Compiled::Avro(avro) => match avro.decode(input) {
            Ok(json) => Ok(Decoded::typed(json, Format::Avro, &input, 0)),
            Err(fault) => Err(DecodeError::new(format!("not Avro: {fault}"))),
        },
        Compiled::Protobuf(proto) => Ok(Decoded::typed(
            proto.decode(message, input).map_err(not_protobuf)?.json,
            Format::Protobuf,
            &input,
            message,
        )),
        Compiled::Json(_) => Decoded::chosen_json(input.rest(), input.position()),
    }
}

/// Where the two ways of counting nested messages differ, the one that explains every field is taken.
fn by_indexes<'a>(proto: &ProtoSchema, frame: &SchemaFrame) -> Result<Decoded<'a>, DecodeError> {
    let (indexes, payload) = frame.protobuf().map_err(not_protobuf)?;
    let [java, python] = [false, true].map(|hidden| proto.message_at(indexes.as_deref().unwrap_or(&[0]), hidden));
    let Some(first) = java.or(python) else {
        let fault = WireError { at: frame.payload.position(), cause: "the schema has no message at the indexes" };
        return Err(not_protobuf(fault));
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

fn not_protobuf(fault: WireError) -> DecodeError {
    DecodeError::new(format!("not Protobuf: {fault}"))
}
