//! Resolves the names and features in some files, and makes the decoder's table of them.

use std::collections::{HashMap, HashSet};

use super::declarations::{
    EnumDeclaration, Features, FieldDeclaration, FileDeclaration, MessageDeclaration, Presence, SCALARS, camel_case,
    qualified,
};
use super::known::WellKnownType;
use super::raw::MAX_FIELD_NUMBER;
use super::schema::{Cardinality, DeclaredMessage, ProtoEnum, ProtoField, ProtoMessage, ProtoSchema, ProtoType};
use crate::payload::output::JsonKey;

/// Of all full names together. Each repeats those of the messages around it.
const MAX_NAME_BYTES: usize = 64_000_000;

/// Why a file is part of a schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    Main,
    Imported,
    /// Nothing imports it.
    Other,
}

/// A file with its declarations.
pub struct ParsedFile {
    pub name: String,
    pub role: FileRole,
    pub declared: FileDeclaration,
}

struct FoundMessage<'a> {
    name: String,
    file: usize,
    /// With all that it inherits.
    features: Features,
    declared: &'a MessageDeclaration,
}

#[derive(Default)]
struct Linker<'a> {
    files: &'a [ParsedFile],
    file_places: HashMap<&'a str, usize>,
    /// By full name, each type of that name with the place of its file.
    types: HashMap<String, Vec<(usize, ProtoType)>>,
    messages: Vec<FoundMessage<'a>>,
    enums: Vec<ProtoEnum>,
    name_bytes: usize,
}

/// The main files come first. It fails only for a mistake in a message that theirs lead to.
pub fn link(files: &[ParsedFile]) -> Result<ProtoSchema, String> {
    let file_places = files.iter().map(|file| file.name.as_str()).zip(0..).collect();
    let mut linker = Linker { files, file_places, ..Linker::default() };
    let mut outermost = Vec::new();
    for (file, ParsedFile { declared, .. }) in files.iter().enumerate() {
        let features = declared.features.or(Features::of(&declared.syntax));
        outermost.push(linker.add(file, &declared.package, features, &declared.messages, &declared.enums)?);
    }

    let mut messages = Vec::new();
    let mut mistakes = Vec::new();
    for in_one_file in linker.messages.chunk_by(|left, right| left.file == right.file) {
        let visible = linker.visible_from(in_one_file[0].file);
        for found in in_one_file {
            let (message, mistake) = linker.message(found, &visible);
            messages.push(message);
            mistakes.push(mistake);
        }
    }

    let mut own: Vec<usize> = (0..files.len()).filter(|&file| files[file].role == FileRole::Main).collect();
    if own.iter().all(|&file| outermost[file].is_empty()) {
        own = linker.with_public_imports(own);
    }
    let declared = own.into_iter().flat_map(|file| std::mem::take(&mut outermost[file])).collect();
    let schema = ProtoSchema::new(messages, linker.enums, declared);
    schema.used_messages().into_iter().find_map(|place| mistakes[place].take()).map_or(Ok(schema), Err)
}

impl<'a> Linker<'a> {
    fn add(
        &mut self,
        file: usize,
        scope: &str,
        outer: Features,
        messages: &'a [MessageDeclaration],
        enums: &[EnumDeclaration],
    ) -> Result<Vec<DeclaredMessage>, String> {
        for declared in enums {
            let name = self.define(file, qualified(scope, &declared.name), ProtoType::Enum(self.enums.len()))?;
            let is_closed = declared.features.or(outer).is_closed == Some(true);
            self.enums.push(ProtoEnum::new(name, declared.values.clone(), is_closed));
        }
        let mut added = Vec::new();
        for declared in messages {
            let place = self.messages.len();
            let name = self.define(file, qualified(scope, &declared.name), ProtoType::Message(place))?;
            let features = declared.features.or(outer);
            self.messages.push(FoundMessage { name: name.clone(), file, features, declared });
            let nested = self.add(file, &name, features, &declared.messages, &declared.enums)?;
            added.push(DeclaredMessage { name, place, is_map_entry: declared.is_map_entry, nested });
        }
        Ok(added)
    }

    fn define(&mut self, file: usize, name: String, kind: ProtoType) -> Result<String, String> {
        self.name_bytes += name.len();
        if self.name_bytes > MAX_NAME_BYTES {
            return Err("the names of its types take more than 64 MB".into());
        }
        let alike = self.types.entry(name.clone()).or_default();
        if self.files[file].role == FileRole::Main && alike.last().is_some_and(|(other, _)| *other == file) {
            return Err(format!("{}: {name} is defined twice", self.files[file].name));
        }
        alike.push((file, kind));
        Ok(name)
    }

    /// These files, then those that they import publicly, at any remove.
    fn with_public_imports(&self, mut files: Vec<usize>) -> Vec<usize> {
        let mut seen: HashSet<usize> = files.iter().copied().collect();
        let mut next = 0;
        while let Some(&file) = files.get(next) {
            next += 1;
            let public = self.files[file].declared.imports.iter().filter(|import| import.is_public);
            let places = public.filter_map(|import| self.file_places.get(import.name.as_str()).copied());
            files.extend(places.filter(|&place| seen.insert(place)));
        }
        files
    }

    fn visible_from(&self, file: usize) -> HashSet<usize> {
        let imports = self.files[file].declared.imports.iter();
        let direct = imports.filter_map(|import| self.file_places.get(import.name.as_str()).copied());
        self.with_public_imports(direct.chain([file]).collect()).into_iter().collect()
    }

    /// From the innermost scope outwards, as protoc does. Only then do the files that it would not look at count.
    fn resolve(&self, name: &str, user: &FoundMessage, visible: &HashSet<usize>) -> Option<ProtoType> {
        if let Some((scalar, ..)) = SCALARS.iter().find(|(_, scalar, _)| *scalar == name) {
            return Some(*scalar);
        }
        let (innermost, name) = name.strip_prefix('.').map_or((user.name.as_str(), name), |full| ("", full));
        let among = |is_allowed: &dyn Fn(usize) -> bool| {
            let outer = innermost.rmatch_indices('.').map(|(end, _)| &innermost[..end]);
            [innermost].into_iter().chain(outer).chain([""]).find_map(|scope| {
                let alike = self.types.get(&qualified(scope, name))?;
                let allowed = alike.iter().filter(|(file, _)| is_allowed(*file));
                allowed.min_by_key(|(file, _)| *file != user.file).map(|(_, kind)| *kind)
            })
        };
        among(&|file| visible.contains(&file)).or_else(|| among(&|_| true))
    }

    /// With its first mistake. A field that has one is left out, and so would be shown by its number.
    fn message(&self, found: &FoundMessage, visible: &HashSet<usize>) -> (ProtoMessage, Option<String>) {
        let file = &self.files[found.file];
        let mut fields = Vec::new();
        let mut mistake = None;
        let mut numbers = HashSet::new();
        let mut names = HashSet::new();
        for declared in &found.declared.fields {
            let FieldDeclaration { name, number, type_name, line, .. } = declared;
            let cause = match self.resolve(type_name, found, visible) {
                None => format!("the type {type_name} is not defined"),
                Some(_) if !(1..=MAX_FIELD_NUMBER).contains(&number.cast_unsigned()) => {
                    format!("the number of {name} is out of range")
                }
                Some(_) if !numbers.insert(number) => format!("two fields have the number {number}"),
                Some(_) if !names.insert(name) => format!("two fields are named {name}"),
                Some(kind) => {
                    fields.push(self.field(declared, kind, found));
                    continue;
                }
            };
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            mistake.get_or_insert_with(|| format!("{}{line}: in {}, {cause}", file.name, found.name));
        }
        fields.sort_by_key(|field| field.number);
        let message = ProtoMessage {
            known: WellKnownType::of(&found.name, &fields),
            fields,
            name: found.name.clone(),
            oneofs: found.declared.oneofs.clone(),
            is_imported: file.role != FileRole::Other,
            indexes: None,
        };
        (message, mistake)
    }

    fn field(&self, declared: &FieldDeclaration, kind: ProtoType, parent: &FoundMessage) -> ProtoField {
        let features = declared.features.or(parent.features);
        let is_message = matches!(kind, ProtoType::Message(_));
        let is_map = matches!(kind, ProtoType::Message(place) if self.messages[place].declared.is_map_entry);
        let shape = match declared.oneof {
            _ if declared.is_repeated && is_map => Cardinality::Map,
            _ if declared.is_repeated => Cardinality::List,
            Some(place) => Cardinality::OneOf(place),
            None if is_message || features.presence != Some(Presence::Implicit) => Cardinality::Optional,
            None => Cardinality::Plain,
        };
        let can_be_packed = !is_message && !matches!(kind, ProtoType::String | ProtoType::Bytes);
        let can_be_delimited = is_message && !is_map && !parent.declared.is_map_entry;
        ProtoField {
            number: declared.number as u32,
            name: JsonKey::new(&declared.name),
            json_name: declared.json_name.clone().unwrap_or_else(|| camel_case(&declared.name)).into(),
            kind,
            shape,
            is_packed: shape == Cardinality::List && can_be_packed && features.is_packed == Some(true),
            is_group: can_be_delimited && features.is_delimited == Some(true),
            is_required: shape == Cardinality::Optional && features.presence == Some(Presence::Required),
        }
    }
}
