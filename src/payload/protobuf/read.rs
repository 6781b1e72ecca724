//! Reads a message by its schema.
//!
//! Fields may come in any order and more than once, so a message is first cut into entries and then written.

use std::mem::discriminant;
use std::ops::Range;

use super::raw::{WireField, WireValue, entry, numbered_field};
use super::schema::{Cardinality, ProtoField, ProtoSchema, ProtoType};
use crate::model::varint::unzigzag;
use crate::payload::output::{JsonKey, JsonWriter};
use crate::payload::wire::{WireError, WireReader};

const WRONG_TYPE: &str = "a field's wire type differs from the schema's";

pub struct DecodedMessage {
    pub json: String,
    /// They are in the JSON, by number.
    pub has_unknown_fields: bool,
}

impl ProtoSchema {
    pub fn decode(&self, message: usize, input: WireReader) -> Result<DecodedMessage, WireError> {
        let mut entries = Vec::with_capacity(24);
        entries.push(WireField { number: 0, at: input.position(), wire: WireValue::Sized(input) });
        let mut walk = ProtoDecoder { schema: self, out: JsonWriter::new(&input), entries, has_unknown_fields: false };
        walk.message(message, 0..1, 0)?;
        Ok(DecodedMessage { json: walk.out.finish(), has_unknown_fields: walk.has_unknown_fields })
    }

    pub fn field_names(&self, message: usize) -> impl Iterator<Item = &JsonKey> {
        self.messages[message].fields.iter().map(|field| &field.name)
    }

    /// Only the fields for which `wanted` is set. `None` for anything unusual, such as a field out of order or unknown.
    pub fn excerpt(&self, message: usize, wanted: &[bool], mut input: WireReader) -> Option<String> {
        let message = Some(&self.messages[message]).filter(|message| message.known.is_none())?;
        let mut walk =
            ProtoDecoder { schema: self, out: JsonWriter::new(&input), entries: Vec::new(), has_unknown_fields: false };
        // The entries of the wanted fields are gathered first. Both they and the fields rise by number.
        let mut place = 0;
        while !input.is_empty() {
            let entry = entry(&mut input, 1).ok()?;
            place += message.fields[place..].iter().position(|field| field.number == entry.number)?;
            let field = &message.fields[place];
            let fits = discriminant(&entry.wire) == discriminant(&default(field.kind));
            if !(fits || field.shape == Cardinality::List && matches!(entry.wire, WireValue::Sized(_))) {
                return None;
            }
            if wanted[place] {
                walk.entries.push(entry);
            }
        }
        let all = 0..walk.entries.len();
        walk.out.push(b'{');
        for (field, _) in message.fields.iter().zip(wanted).filter(|(_, is_wanted)| **is_wanted) {
            // Which member of a oneof holds depends on the others.
            (!matches!(field.shape, Cardinality::OneOf(_))).then_some(())?;
            walk.fields(std::slice::from_ref(field), walk.numbered(&all, field.number), 1).ok()?;
        }
        walk.out.close(b'}');
        Some(walk.out.finish())
    }
}

/// Writes one Protobuf message as JSON.
pub(super) struct ProtoDecoder<'a> {
    pub schema: &'a ProtoSchema,
    pub out: JsonWriter,
    /// Those of every message that is being written, the innermost last.
    pub entries: Vec<WireField<'a>>,
    has_unknown_fields: bool,
}

impl<'a> ProtoDecoder<'a> {
    /// `parts` are the entries that hold it: a message that was written twice is merged.
    pub fn message(&mut self, place: usize, parts: Range<usize>, depth: usize) -> Result<(), WireError> {
        let message = &self.schema.messages[place];
        let (own, depth) = self.cut(parts, depth)?;
        let is_known = match message.known {
            Some(known) => self.known(known, &message.fields, own.clone(), depth)?,
            None => false,
        };
        if !is_known {
            self.out.push(b'{');
            self.fields(&message.fields, own.clone(), depth)?;
            self.out.close(b'}');
        }
        self.entries.truncate(own.start);
        Ok(())
    }

    /// Pushes the entries inside `parts`, by number and then in the order written. Gives them and their depth.
    #[inline]
    fn cut(&mut self, parts: Range<usize>, depth: usize) -> Result<(Range<usize>, usize), WireError> {
        let start = self.entries.len();
        let mut inner = depth + 1;
        let mut previous = 0;
        let mut is_sorted = true;
        for part in parts {
            let WireField { wire: WireValue::Sized(mut input) | WireValue::Group(mut input), .. } = self.entries[part]
            else {
                return Err(WireError { at: self.entries[part].at, cause: WRONG_TYPE });
            };
            inner = input.deeper(depth)?;
            self.out.check_size(&input)?;
            while !input.is_empty() {
                let entry = entry(&mut input, inner)?;
                is_sorted &= previous <= entry.number;
                previous = entry.number;
                self.entries.push(entry);
            }
        }
        if !is_sorted {
            self.entries[start..].sort_by_key(|entry| entry.number);
        }
        Ok((start..self.entries.len(), inner))
    }

    /// Those of a message's entries that have this number.
    #[inline]
    pub fn numbered(&self, own: &Range<usize>, number: u32) -> Range<usize> {
        let entries = &self.entries[own.clone()];
        let start = entries.iter().take_while(|entry| entry.number < number).count();
        let count = entries[start..].iter().take_while(|entry| entry.number == number).count();
        own.start + start..own.start + start + count
    }

    fn fields(&mut self, fields: &[ProtoField], own: Range<usize>, depth: usize) -> Result<(), WireError> {
        let mut next = own.start;
        for field in fields {
            let same = self.numbered(&(next..own.end), field.number);
            if next < same.start {
                self.unknown(next..same.start, depth)?;
            }
            next = same.end;
            let is_shown = match field.shape {
                Cardinality::Optional => !same.is_empty(),
                Cardinality::OneOf(_) => !same.is_empty() && !self.is_overruled(field, &same, fields, &own),
                Cardinality::Plain | Cardinality::List | Cardinality::Map => true,
            };
            if is_shown {
                self.out.name(&field.name);
                self.field(field, same, depth)?;
                self.out.push(b',');
            }
        }
        if next < own.end { self.unknown(next..own.end, depth) } else { Ok(()) }
    }

    fn is_overruled(&self, field: &ProtoField, same: &Range<usize>, fields: &[ProtoField], own: &Range<usize>) -> bool {
        let written = self.entries[same.end - 1].at;
        self.entries[own.clone()].iter().filter(|entry| entry.at > written).any(|later| {
            fields
                .binary_search_by_key(&later.number, |other| other.number)
                .is_ok_and(|place| fields[place].shape == field.shape)
        })
    }

    #[cold]
    fn unknown(&mut self, entries: Range<usize>, depth: usize) -> Result<(), WireError> {
        self.has_unknown_fields = true;
        let mut runs = self.entries[entries].chunk_by(|left, right| left.number == right.number);
        runs.try_for_each(|same| numbered_field(same, &mut self.out, depth))
    }

    #[inline]
    pub fn field(&mut self, field: &ProtoField, same: Range<usize>, depth: usize) -> Result<(), WireError> {
        match (field.shape, field.kind) {
            (Cardinality::List, kind) => self.list(kind, same, depth),
            (Cardinality::Map, ProtoType::Message(pair)) => self.map(pair, same, depth),
            (_, ProtoType::Message(_)) if same.is_empty() => {
                self.out.raw(b"null");
                Ok(())
            }
            (_, ProtoType::Message(place)) => self.message(place, same, depth),
            (_, kind) if same.is_empty() => self.scalar(kind, default(kind), 0),
            (_, kind) => {
                let WireField { wire, at, .. } = self.entries[same.end - 1];
                self.scalar(kind, wire, at)
            }
        }
    }

    fn list(&mut self, kind: ProtoType, same: Range<usize>, depth: usize) -> Result<(), WireError> {
        self.out.push(b'[');
        for place in same {
            let WireField { wire, at, .. } = self.entries[place];
            match (kind, wire, default(kind)) {
                (ProtoType::Message(message), ..) => self.message(message, place..place + 1, depth)?,
                (
                    _,
                    WireValue::Sized(mut packed),
                    like @ (WireValue::Varint(_) | WireValue::Fixed32(_) | WireValue::Fixed64(_)),
                ) => {
                    while !packed.is_empty() {
                        let wire = match like {
                            WireValue::Fixed32(_) => WireValue::Fixed32(u32::from_le_bytes(packed.array()?)),
                            WireValue::Fixed64(_) => WireValue::Fixed64(u64::from_le_bytes(packed.array()?)),
                            _ => WireValue::Varint(packed.varint()?),
                        };
                        self.out.check_size(&packed)?;
                        self.scalar(kind, wire, at)?;
                        self.out.push(b',');
                    }
                    continue;
                }
                _ => self.scalar(kind, wire, at)?,
            }
            self.out.push(b',');
        }
        self.out.close(b']');
        Ok(())
    }

    fn map(&mut self, pair: usize, same: Range<usize>, depth: usize) -> Result<(), WireError> {
        self.out.push(b'{');
        for place in same {
            let [key, value] = &self.schema.messages[pair].fields[..] else {
                return Err(WireError { at: self.entries[place].at, cause: "the schema's map has no key and value" });
            };
            let (own, depth) = self.cut(place..place + 1, depth)?;
            let start = self.out.len();
            self.field(key, self.numbered(&own, key.number), depth)?;
            self.out.end_key(start);
            self.field(value, self.numbered(&own, value.number), depth)?;
            self.out.push(b',');
            self.entries.truncate(own.start);
        }
        self.out.close(b'}');
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self, kind: ProtoType, wire: WireValue, at: usize) -> Result<(), WireError> {
        let out = &mut self.out;
        match (kind, wire) {
            (ProtoType::String, WireValue::Sized(text)) => out.utf8(text)?,
            (ProtoType::Bytes, WireValue::Sized(bytes)) => out.base64(bytes.rest()),
            (ProtoType::Int32, WireValue::Varint(raw)) => out.integer(raw as i32),
            (ProtoType::Uint32, WireValue::Varint(raw)) => out.integer(raw as u32),
            (ProtoType::Sint32, WireValue::Varint(raw)) => out.integer(unzigzag(raw & u64::from(u32::MAX))),
            (ProtoType::Sint64, WireValue::Varint(raw)) => out.integer(unzigzag(raw)),
            (ProtoType::Int64, WireValue::Varint(raw)) | (ProtoType::Sfixed64, WireValue::Fixed64(raw)) => {
                out.integer(raw.cast_signed())
            }
            (ProtoType::Uint64, WireValue::Varint(raw)) | (ProtoType::Fixed64, WireValue::Fixed64(raw)) => {
                out.integer(raw)
            }
            (ProtoType::Fixed32, WireValue::Fixed32(raw)) => out.integer(raw),
            (ProtoType::Sfixed32, WireValue::Fixed32(raw)) => out.integer(raw.cast_signed()),
            (ProtoType::Float, WireValue::Fixed32(bits)) => out.float(f32::from_bits(bits)),
            (ProtoType::Double, WireValue::Fixed64(bits)) => out.float(f64::from_bits(bits)),
            (ProtoType::Bool, WireValue::Varint(raw)) => out.boolean(raw != 0),
            (ProtoType::Enum(place), WireValue::Varint(raw)) => {
                let values = &self.schema.enums[place].shown;
                match values.binary_search_by_key(&(raw as i32), |(number, _)| *number) {
                    Ok(found) => out.raw(&values[found].1),
                    Err(_) => out.integer(raw as i32),
                }
            }
            _ => return Err(WireError { at, cause: WRONG_TYPE }),
        }
        Ok(())
    }
}

/// What an absent field of this type stands for.
#[inline]
fn default(kind: ProtoType) -> WireValue<'static> {
    match kind {
        ProtoType::Double | ProtoType::Fixed64 | ProtoType::Sfixed64 => WireValue::Fixed64(0),
        ProtoType::Float | ProtoType::Fixed32 | ProtoType::Sfixed32 => WireValue::Fixed32(0),
        ProtoType::String | ProtoType::Bytes | ProtoType::Message(_) => WireValue::Sized(WireReader::new(&[])),
        _ => WireValue::Varint(0),
    }
}
