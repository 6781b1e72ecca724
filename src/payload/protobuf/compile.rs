//! Gathers the files of a schema, from `.proto` text and descriptors, with no protoc.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::DescriptorPool;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;

use super::declarations::{FileDeclaration, qualified};
use super::link::{FileRole, ParsedFile, link};
use super::{ProtoSchema, bundled, descriptor, parser};

const MAX_FILES: usize = 20_000;
/// Every Protobuf library knows their types, so a writer puts those in an `Any` with no import.
const WELL_KNOWN_FILES: [&str; 6] = ["duration", "empty", "field_mask", "struct", "timestamp", "wrappers"];

/// One file, under the name that others import it by.
#[derive(Clone, Debug)]
pub struct ProtoFile {
    pub name: String,
    body: FileContent,
}

#[derive(Clone, Debug)]
enum FileContent {
    Source(String),
    Descriptor(Vec<u8>),
}

impl ProtoFile {
    /// `text` is source, or a descriptor in base64, which some registries give whatever was asked for.
    pub fn new(name: &str, text: &str) -> Self {
        let body = descriptor_in(text).map_or_else(|| FileContent::Source(text.into()), FileContent::Descriptor);
        Self { name: name.into(), body }
    }

    /// The files of a descriptor set, as `protoc -o` and `buf build` write one.
    pub fn from_set(bytes: &[u8]) -> Option<Vec<Self>> {
        let files = descriptor::files_in_set(bytes).ok()?.into_iter();
        let files = files.map(|(name, bytes)| Self { name, body: FileContent::Descriptor(bytes.into()) });
        Some(files.collect::<Vec<_>>()).filter(|files| !files.is_empty())
    }

    fn parse(&self) -> Result<FileDeclaration, String> {
        let name = &self.name;
        match &self.body {
            FileContent::Source(text) => parser::parse(text).map_err(|error| format!("{name}:{error}")),
            FileContent::Descriptor(bytes) => descriptor::read(bytes).map_err(|error| format!("{name}: {error}")),
        }
    }

    /// Empty if it does not parse.
    pub fn imports(&self) -> Vec<String> {
        self.parse().into_iter().flat_map(|file| file.imports).map(|import| import.name).collect()
    }

    /// The full names of its outermost messages. Empty if it does not parse.
    pub fn message_names(&self) -> Vec<String> {
        let file = self.parse().unwrap_or_default();
        file.messages.iter().map(|message| qualified(&file.package, &message.name)).collect()
    }

    /// Bytes that differ whenever what the file declares does. Indexes are stored under their digest.
    pub fn content(&self) -> Vec<u8> {
        match &self.body {
            FileContent::Source(text) => text.clone().into_bytes(),
            FileContent::Descriptor(bytes) => match FileDescriptorProto::decode(bytes.as_slice()) {
                Ok(file) if file.syntax() != "editions" => {
                    FileDescriptorProto { name: Some(self.name.clone()), ..file }.encode_to_vec()
                }
                _ => bytes.clone(),
            },
        }
    }
}

pub(super) fn descriptor_in(base64: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64.trim()).ok().filter(|bytes| !bytes.is_empty() && descriptor::read(bytes).is_ok())
}

/// The first `main` files are the schema. The rest are there to be imported, or to have a type that no import has.
///
/// An import that is missing or broken matters only if a field needs one of its types.
pub fn compile(files: &[ProtoFile], main: usize) -> Result<ProtoSchema, String> {
    if files.len() > MAX_FILES {
        return Err(format!("it is made of more than {MAX_FILES} files"));
    }
    let by_name: HashMap<&str, &ProtoFile> = files.iter().rev().map(|file| (file.name.as_str(), file)).collect();
    let mut seen = HashSet::new();
    let mut parsed = Vec::new();
    for file in files.iter().take(main).filter(|file| seen.insert(file.name.clone())) {
        let role = if main > 1 && file.name.starts_with("google/") { FileRole::Imported } else { FileRole::Main };
        parsed.push(ParsedFile { name: file.name.clone(), role, declared: file.parse()? });
    }

    let mut unread = Vec::new();
    let mut next = 0;
    while let Some(file) = parsed.get(next) {
        next += 1;
        let imports: Vec<_> = file.declared.imports.iter().map(|import| import.name.clone()).collect();
        for name in imports.into_iter().filter(|name| seen.insert(name.clone())) {
            let found = standard(&name).or_else(|| by_name.get(name.as_str()).copied().cloned());
            let found = found.or_else(|| Some(ProtoFile::new(&name, &bundled::source(&name)?)));
            match found.map_or_else(|| Err(format!("the import {name} was not found")), |file| file.parse()) {
                Ok(declared) => parsed.push(ParsedFile { name, role: FileRole::Imported, declared }),
                Err(cause) => unread.push(cause),
            }
        }
    }

    let needed = if seen.contains("google/protobuf/any.proto") { &WELL_KNOWN_FILES[..] } else { &[] };
    let well_known: Vec<_> =
        needed.iter().filter_map(|stem| standard(&format!("google/protobuf/{stem}.proto"))).collect();
    for file in well_known.iter().chain(files).filter(|file| seen.insert(file.name.clone())) {
        let other = |declared| ParsedFile { name: file.name.clone(), role: FileRole::Other, declared };
        parsed.extend(file.parse().ok().map(other));
    }
    link(&parsed).map_err(|cause| unread.iter().take(3).fold(cause, |all, more| format!("{all}; {more}")))
}

/// A file under `google/protobuf/`.
fn standard(name: &str) -> Option<ProtoFile> {
    let bytes = DescriptorPool::global().get_file_by_name(name)?.encode_to_vec();
    Some(ProtoFile { name: name.into(), body: FileContent::Descriptor(bytes) })
}
