//! Reads a `FileDescriptorProto`. The field numbers are those of `google/protobuf/descriptor.proto`.
//!
//! The generated types that crates offer are older than editions, and drop their features.

use super::declarations::{
    EnumDeclaration, Features, FieldDeclaration, FileDeclaration, Import, MessageDeclaration, Presence, SCALARS, Syntax,
};
use super::raw::WireValue::{Sized, Varint};
use super::raw::{WireValue, entry};
use crate::payload::wire::{WireError, WireReader};

const EDITION_2023: u64 = 1000;
const EDITION_2024: u64 = 1001;
const LABEL_REQUIRED: u64 = 2;
const LABEL_REPEATED: u64 = 3;
const TYPE_GROUP: u64 = 10;

/// The descriptors in a `FileDescriptorSet`, each with its name.
pub fn files_in_set(bytes: &[u8]) -> Result<Vec<(String, &[u8])>, WireError> {
    let mut files = Vec::new();
    for (number, wire) in entries(WireReader::new(bytes))? {
        if let (1, Sized(file)) = (number, wire) {
            files.push((name_of(file)?, file.rest()));
        }
    }
    Ok(files)
}

pub fn read(bytes: &[u8]) -> Result<FileDeclaration, WireError> {
    let mut file = FileDeclaration::default();
    let mut public = Vec::new();
    for entry in entries(WireReader::new(bytes))? {
        match entry {
            (2, Sized(package)) => file.package = text(package)?,
            (3, Sized(name)) => file.imports.push(Import { name: text(name)?, is_public: false }),
            (4, Sized(inner)) => file.messages.push(message(inner, 0)?),
            (5, Sized(inner)) => file.enums.push(enumeration(inner)?),
            (8, Sized(options)) => file.features = features(options, 50)?,
            (10, Varint(place)) => public.push(place),
            (10, Sized(mut places)) => {
                while !places.is_empty() {
                    public.push(places.varint()?);
                }
            }
            (12, Sized(syntax)) if syntax.rest() == b"proto3" => file.syntax = Syntax::Proto3,
            (14, Varint(EDITION_2023)) => file.syntax = Syntax::Edition("2023".into()),
            (14, Varint(EDITION_2024)) => file.syntax = Syntax::Edition("2024".into()),
            (14, Varint(EDITION_2024..)) => file.syntax = Syntax::Edition("after 2024".into()),
            _ => {}
        }
    }
    for place in public {
        if let Some(import) = file.imports.get_mut(place as usize) {
            import.is_public = true;
        }
    }
    Ok(file)
}

fn message(input: WireReader, depth: usize) -> Result<MessageDeclaration, WireError> {
    let depth = input.deeper(depth)?;
    let mut declared = MessageDeclaration::default();
    for entry in entries(input)? {
        match entry {
            (1, Sized(name)) => declared.name = text(name)?,
            (2, Sized(inner)) => declared.fields.push(field(inner)?),
            (3, Sized(inner)) => declared.messages.push(message(inner, depth)?),
            (4, Sized(inner)) => declared.enums.push(enumeration(inner)?),
            (7, Sized(options)) => {
                declared.is_map_entry = number_at(options, 7)? == Some(1);
                declared.features = features(options, 12)?;
            }
            (8, Sized(oneof)) => declared.oneofs.push(name_of(oneof)?),
            _ => {}
        }
    }
    Ok(declared)
}

fn field(input: WireReader) -> Result<FieldDeclaration, WireError> {
    let mut field = FieldDeclaration::default();
    for entry in entries(input)? {
        match entry {
            (1, Sized(name)) => field.name = text(name)?,
            (3, Varint(number)) => field.number = number.cast_signed(),
            (4, Varint(LABEL_REQUIRED)) => field.features.presence = Some(Presence::Required),
            (4, Varint(LABEL_REPEATED)) => field.is_repeated = true,
            (5, Varint(TYPE_GROUP)) => field.features.is_delimited = Some(true),
            (5, Varint(code)) => {
                if let Some((_, name, _)) = SCALARS.iter().find(|(.., known)| *known == code) {
                    field.type_name = (*name).into();
                }
            }
            (6, Sized(name)) if !name.is_empty() => field.type_name = text(name)?,
            (8, Sized(options)) => {
                field.features.is_packed = number_at(options, 2)?.map(|packed| packed != 0);
                field.features = features(options, 21)?.or(field.features);
            }
            (9, Varint(place)) => field.oneof = Some(place as usize),
            (10, Sized(name)) => field.json_name = Some(text(name)?),
            _ => {}
        }
    }
    // An `optional` field of proto3 lies in a oneof of its own, which its source does not have.
    if number_at(input, 17)? == Some(1) {
        field.oneof = None;
        field.features.presence = Some(Presence::Explicit);
    }
    Ok(field)
}

fn enumeration(input: WireReader) -> Result<EnumDeclaration, WireError> {
    let mut declared = EnumDeclaration::default();
    for entry in entries(input)? {
        match entry {
            (1, Sized(name)) => declared.name = text(name)?,
            (2, Sized(value)) => declared.values.push((name_of(value)?, number_at(value, 2)?.unwrap_or(0) as i32)),
            (3, Sized(options)) => declared.features = features(options, 7)?,
            _ => {}
        }
    }
    Ok(declared)
}

/// Each kind of options has its `FeatureSet` under another number.
fn features(options: WireReader, number: u32) -> Result<Features, WireError> {
    let mut features = Features::default();
    for (own, wire) in entries(options)? {
        let (true, Sized(set)) = (own == number, wire) else { continue };
        for entry in entries(set)? {
            match entry {
                (1, Varint(1)) => features.presence = Some(Presence::Explicit),
                (1, Varint(2)) => features.presence = Some(Presence::Implicit),
                (1, Varint(3)) => features.presence = Some(Presence::Required),
                (2, Varint(kind @ 1..=2)) => features.is_closed = Some(kind == 2),
                (3, Varint(encoding @ 1..=2)) => features.is_packed = Some(encoding == 1),
                (5, Varint(encoding @ 1..=2)) => features.is_delimited = Some(encoding == 2),
                _ => {}
            }
        }
    }
    Ok(features)
}

fn entries(mut input: WireReader<'_>) -> Result<Vec<(u32, WireValue<'_>)>, WireError> {
    let mut entries = Vec::new();
    while !input.is_empty() {
        let entry = entry(&mut input, 0)?;
        entries.push((entry.number, entry.wire));
    }
    Ok(entries)
}

fn number_at(input: WireReader, wanted: u32) -> Result<Option<u64>, WireError> {
    Ok(entries(input)?.into_iter().rev().find_map(|entry| match entry {
        (number, Varint(value)) if number == wanted => Some(value),
        _ => None,
    }))
}

/// Every kind of descriptor has its name first.
fn name_of(input: WireReader) -> Result<String, WireError> {
    match entries(input)?.into_iter().find(|(number, _)| *number == 1) {
        Some((_, Sized(name))) => text(name),
        _ => Ok(String::new()),
    }
}

fn text(input: WireReader) -> Result<String, WireError> {
    str::from_utf8(input.rest()).map(str::to_owned).or_else(|_| input.fail("a name is not UTF-8"))
}
