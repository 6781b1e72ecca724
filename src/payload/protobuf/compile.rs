//! Compiles `.proto` text and descriptors, with no protoc.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::Message;
use prost_reflect::prost_types::{FileDescriptorProto, FileDescriptorSet};
use protox::file::{File, FileResolver, GoogleFileResolver};
use protox::{Compiler, Error};

use super::{ProtoSchema, bundled};

/// The compiler recurses once for each import in a chain.
const MAX_FILES: usize = 2000;
/// It also recurses once for each bracket.
const MAX_NESTING: usize = 100;
const COMPILER_STACK: usize = 256 << 20;

/// One file, under the name that others import it by.
#[derive(Clone, Debug)]
pub struct ProtoFile {
    pub name: String,
    body: FileContent,
}

#[derive(Clone, Debug)]
enum FileContent {
    Source(String),
    Descriptor(Box<FileDescriptorProto>),
}

impl ProtoFile {
    /// `text` is source, or a descriptor in base64, which some registries give whatever was asked for.
    pub fn new(name: &str, text: &str) -> Self {
        let body = match descriptor(text) {
            Some(file) => FileContent::Descriptor(Box::new(FileDescriptorProto { name: Some(name.into()), ..file })),
            None => FileContent::Source(text.into()),
        };
        Self { name: name.into(), body }
    }

    /// The files of a descriptor set, as `protoc -o` and `buf build` write one.
    pub fn from_set(bytes: &[u8]) -> Option<Vec<Self>> {
        let files = FileDescriptorSet::decode(bytes).ok()?.file.into_iter();
        let files = files.map(|file| Self { name: file.name().into(), body: FileContent::Descriptor(file.into()) });
        Some(files.collect::<Vec<_>>()).filter(|files| !files.is_empty())
    }

    fn open(&self) -> Result<File, Error> {
        match &self.body {
            FileContent::Source(text) if nesting(text) > MAX_NESTING => {
                Err(Error::new(format!("{} nests more than {MAX_NESTING} deep", self.name)))
            }
            FileContent::Source(text) => File::from_source(&self.name, text),
            FileContent::Descriptor(file) => Ok(File::from_file_descriptor_proto((**file).clone())),
        }
    }

    /// Bytes that differ whenever the file does.
    pub fn content(&self) -> Vec<u8> {
        match &self.body {
            FileContent::Source(text) => text.clone().into_bytes(),
            FileContent::Descriptor(file) => file.encode_to_vec(),
        }
    }
}

/// How deep its brackets go, outside comments and strings.
fn nesting(source: &str) -> usize {
    let mut rest = source.as_bytes();
    let mut depth = 0_usize;
    let mut deepest = 0;
    let after = |text: &'_ [u8], end: &[u8]| memchr::memmem::find(text, end).map_or(text.len(), |at| at + end.len());
    while let Some((&first, tail)) = rest.split_first() {
        rest = match (first, tail) {
            (b'/', [b'/', comment @ ..]) | (b'#', comment) => &comment[after(comment, b"\n")..],
            (b'/', [b'*', comment @ ..]) => &comment[after(comment, b"*/")..],
            (b'"' | b'\'', _) => {
                let mut escaped = false;
                let is_end = |&byte: &u8| {
                    let is_end = byte == b'\n' || (byte == first && !escaped);
                    escaped = byte == b'\\' && !escaped;
                    is_end
                };
                tail.iter().position(is_end).map_or(&[], |at| &tail[at + 1..])
            }
            _ => tail,
        };
        depth = (depth + usize::from(b"{[<".contains(&first))).saturating_sub(usize::from(b"}]>".contains(&first)));
        deepest = deepest.max(depth);
    }
    deepest
}

pub(super) fn descriptor(text: &str) -> Option<FileDescriptorProto> {
    let bytes = BASE64_STANDARD.decode(text.trim()).ok().filter(|bytes| !bytes.is_empty())?;
    FileDescriptorProto::decode(bytes.as_slice()).ok()
}

pub fn imports_of(file: &ProtoFile) -> Result<Vec<String>, String> {
    on_deep_stack(|| Ok(file.open().map_err(describe)?.file_descriptor_proto().dependency.clone()))
}

/// The first `main` files are the schema, and the rest are there to be imported.
pub fn compile(files: &[ProtoFile], main: usize) -> Result<ProtoSchema, String> {
    if files.len() > MAX_FILES {
        return Err(format!("it is made of more than {MAX_FILES} files"));
    }
    on_deep_stack(|| {
        let by_name = files.iter().rev().map(|file| (file.name.clone(), file.clone())).collect();
        let mut compiler = Compiler::with_file_resolver(FileSet(by_name));
        let names = || files.iter().take(main).map(|file| file.name.as_str());
        compiler.open_files(names()).map_err(describe)?;
        let pool = compiler.descriptor_pool();
        let own = names().filter(|name| main == 1 || !name.starts_with("google/"));
        Ok(ProtoSchema::new(&pool, own.filter_map(|name| pool.get_file_by_name(name))))
    })
}

/// A thread of its own gives the compiler room to recurse, and keeps its panics on odd descriptors from spreading.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| format!("the compiler could not start: {error}"))?;
        thread.join().unwrap_or_else(|_| Err("the compiler could not make sense of it".into()))
    })
}

/// Only the debug form has the file, line and column.
fn describe(error: Error) -> String {
    format!("{error:?}")
}

struct FileSet(HashMap<String, ProtoFile>);

impl FileResolver for FileSet {
    fn open_file(&self, name: &str) -> Result<File, Error> {
        GoogleFileResolver::new().open_file(name).or_else(|missing| match self.0.get(name) {
            Some(file) => file.open(),
            None => File::from_source(name, &bundled::source(name).ok_or(missing)?),
        })
    }
}
