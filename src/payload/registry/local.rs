//! Schemas in the user's files: `.avsc`, `.proto`, descriptor sets and JSON Schemas.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{ErrorCode, Problem, text};
use crate::payload::{ChosenSchema, ProtoFile, Schema, SchemaPlace, avro_name};

const MOST_FILES: usize = 2000;
const MOST_FOLDER_DEPTH: usize = 16;
const MOST_SET_BYTES: u64 = 64_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaFileKind {
    Avro,
    Proto,
    DescriptorSet,
}

fn kind_of(path: &Path) -> Option<SchemaFileKind> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "avsc" => Some(SchemaFileKind::Avro),
        "proto" => Some(SchemaFileKind::Proto),
        "desc" | "dsc" | "pb" | "binpb" | "protoset" | "fds" => Some(SchemaFileKind::DescriptorSet),
        _ => None,
    }
}

/// What it imports or refers to is looked for beside it and, for Protobuf, in the folders above. Then it is looked
/// for among the cluster's files and folders, which are `places`.
pub fn file(path: &Path, places: &[PathBuf]) -> Result<Schema, Problem> {
    let schema = load(path, places)?;
    if kind_of(path) == Some(SchemaFileKind::Proto) && schema.message_names().is_empty() {
        let cause = format!("{} defines no message", path.display());
        return Err(Problem::new(ErrorCode::BadSchema, cause, "Name the file that has the record's message."));
    }
    Ok(schema)
}

/// An Avro type or a Protobuf message, by its full name or its last part, among these files and folders.
pub fn named(name: &str, places: &[PathBuf]) -> Result<Schema, Problem> {
    let files = files_in(places)?;
    let avro = avro_documents(&files);
    let is_short_for = |full: &String| full.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
    let longer = avro.iter().filter_map(|document| avro_name(document, "")).find(is_short_for);
    let mut spellings = [Some(name.to_owned()), longer].into_iter().flatten();
    if let Some(schema) = spellings.find_map(|name| Schema::avro(&name.into(), &avro).ok()) {
        return Ok(schema);
    }

    let chosen = ChosenSchema { place: SchemaPlace::Type(name.into()), message: None };
    let last_part = name.rsplit('.').next().unwrap_or(name);
    let mut first_failure = None;
    // A file that only mentions the name would find it too, among the others. The one that declares it goes first.
    let declares = |path: &PathBuf| {
        let mut names = proto_files(path).into_iter().flat_map(|file| file.message_names());
        names.any(|full| full == name || is_short_for(&full))
    };
    let (declaring, others): (Vec<_>, Vec<_>) = files.iter().partition(|path| declares(path));
    for path in declaring.into_iter().chain(others) {
        if kind_of(path) != Some(SchemaFileKind::DescriptorSet)
            && text::read_user_file(path).is_ok_and(|text| !text.contains(last_part))
        {
            continue;
        }
        match load(path, places) {
            Ok(schema) if !schema.message_names().is_empty() && schema.check_choice(&chosen).is_ok() => {
                return Ok(schema);
            }
            Ok(_) => {}
            Err(problem) => first_failure = first_failure.or(Some(problem)),
        }
    }
    Err(first_failure.unwrap_or_else(|| {
        let names = type_names(places);
        let next_step = match text::near_misses(name, names.iter().map(String::as_str)).first() {
            Some(near) => format!("Did you mean {near}?"),
            None => "List its file or folder under the cluster's `schemas`, or use file:PATH.".into(),
        };
        Problem::new(ErrorCode::BadSchema, format!("no local schema defines {name}"), next_step)
    }))
}

/// The outermost types of the files that can be read, sorted.
pub fn type_names(places: &[PathBuf]) -> Vec<String> {
    let files = files_in(places).unwrap_or_default();
    let mut names: Vec<_> = avro_documents(&files).iter().filter_map(|document| avro_name(document, "")).collect();
    let protos = files.iter().flat_map(|path| proto_files(path)).filter(|file| !file.name.starts_with("google/"));
    names.extend(protos.flat_map(|file| file.message_names()));
    names.sort();
    names.dedup();
    names
}

/// The Avro schema that has this fingerprint, among these files and folders. Several may be versions of one type.
pub fn with_fingerprint(fingerprint: u64, places: &[PathBuf]) -> Result<Option<Schema>, Problem> {
    let documents = avro_documents(&files_in(places)?);
    // A file may hold a list of types.
    let listed = documents.iter().filter_map(Value::as_array).flatten();
    let compile = |root| Schema::avro(root, &[]).or_else(|_| Schema::avro(root, &documents)).ok();
    let mut schemas = documents.iter().chain(listed).filter_map(compile);
    Ok(schemas.find(|schema| schema.avro_fingerprint() == Some(fingerprint)))
}

/// All the Protobuf files among a cluster's `schemas` that can be read.
pub struct LocalTypes {
    pub files: Vec<ProtoFile>,
    /// `None` if there are none.
    pub digest: Option<u64>,
}

impl LocalTypes {
    pub fn read(places: &[PathBuf]) -> Self {
        let files: Vec<_> = files_in(places).unwrap_or_default().iter().flat_map(|path| proto_files(path)).collect();
        let digest = files.iter().fold(0, |seed, file| xxh3_64_with_seed(&file.content(), seed));
        Self { digest: (!files.is_empty()).then_some(digest), files }
    }
}

/// Those in a source file or a descriptor set. Any other file, or one that cannot be read, has none.
fn proto_files(path: &Path) -> Vec<ProtoFile> {
    match kind_of(path) {
        Some(SchemaFileKind::Proto) => Vec::from_iter(source_file(&path.to_string_lossy(), path).ok()),
        Some(SchemaFileKind::Avro) => Vec::new(),
        Some(SchemaFileKind::DescriptorSet) | None => descriptor_set(path).unwrap_or_default(),
    }
}

fn source_file(name: &str, path: &Path) -> Result<ProtoFile, Problem> {
    Ok(ProtoFile::new(name, &text::read_with_comments(path, &["//"])?))
}

fn descriptor_set(path: &Path) -> Result<Vec<ProtoFile>, Problem> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_SET_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, &error))?;
    ProtoFile::from_set(&bytes).ok_or_else(|| {
        let cause = format!("{} is not a schema", path.display());
        let next_step = "Give an .avsc or .proto file, a JSON Schema, or a descriptor set of up to 64 MB.";
        Problem::new(ErrorCode::BadSchema, cause, next_step)
    })
}

/// The cluster's other files join the schema if it lacks a type, or has an `Any`, whose type may be in any of them.
fn protobuf(mut files: Vec<ProtoFile>, main: usize, places: &[PathBuf]) -> Result<Schema, String> {
    let alone = Schema::protobuf(&files, main);
    if alone.as_ref().is_ok_and(|schema| !schema.uses_any()) {
        return alone;
    }
    let own: HashSet<_> = files.iter().map(ProtoFile::content).collect();
    files.extend(LocalTypes::read(places).files.into_iter().filter(|file| !own.contains(&file.content())));
    Schema::protobuf(&files, main)
}

fn load(path: &Path, roots: &[PathBuf]) -> Result<Schema, Problem> {
    let unusable = |cause: String| {
        Problem::new(ErrorCode::BadSchema, format!("{}: {cause}", path.display()), "Correct the schema.")
    };
    let kind = kind_of(path).unwrap_or_else(|| match text::read_user_file(path) {
        Ok(text) if text.trim_start().starts_with(['{', '[', '"']) => SchemaFileKind::Avro,
        // These are JSON Schemas, which are told from Avro below.
        Ok(text) if matches!(text.trim(), "true" | "false") => SchemaFileKind::Avro,
        Ok(text) if (text.contains("message") || text.contains("import")) && !text.contains('\x12') => {
            SchemaFileKind::Proto
        }
        _ => SchemaFileKind::DescriptorSet,
    });
    match kind {
        SchemaFileKind::Avro => {
            let root =
                avro_json(&text::read_user_file(path)?).map_err(|error| unusable(format!("not JSON: {error}")))?;
            if is_json_schema(path, &root) {
                return Ok(Schema::json(Some((root.clone(), json_references(path, root)?))));
            }
            let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
            let with_neighbours = |_| Schema::avro(&root, &avro_documents(&entries(folder).unwrap_or_default()));
            let with_all = |_| {
                let all = [entries(folder).unwrap_or_default(), files_in(roots).unwrap_or_default()].concat();
                Schema::avro(&root, &avro_documents(&all))
            };
            Schema::avro(&root, &[]).or_else(with_neighbours).or_else(with_all).map_err(unusable)
        }
        SchemaFileKind::Proto => protobuf(with_imports(path, roots)?, 1, roots).map_err(unusable),
        SchemaFileKind::DescriptorSet => {
            let files = descriptor_set(path)?;
            let main = files.len();
            let next_step = "Write the set with `protoc --include_imports`.".into();
            protobuf(files, main, roots).map_err(|cause| Problem { next_step, ..unusable(cause) })
        }
    }
}

/// By what Avro has no word for.
fn is_json_schema(path: &Path, root: &Value) -> bool {
    let has_own_type = matches!(root["type"].as_str(), Some("object" | "integer" | "number"));
    let has_own_word = ["$schema", "$ref", "$id"].iter().any(|word| root.get(word).is_some());
    let is_named_so = path.to_string_lossy().ends_with(".schema.json");
    kind_of(path).is_none()
        && (root.is_boolean()
            || has_own_type
            || has_own_word
            || is_named_so
            || root.is_object() && root.get("type").is_none())
}

/// The files that its `$ref`s name, each by its path from the schema's folder. The validator names what is missing.
fn json_references(path: &Path, root: Value) -> Result<Vec<(String, Value)>, Problem> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(PathBuf::new(), root)];
    while let Some((base, value)) = pending.pop() {
        let target =
            value["$ref"].as_str().and_then(|target| target.split('#').next()).filter(|target| !target.is_empty());
        if let Some(name) = target.map(|target| without_dots(&base.join(target)))
            && folder.join(&name).is_file()
            && seen.len() < MOST_FILES
            && seen.insert(name.clone())
        {
            let schema: Value = serde_json::from_str(&text::read_user_file(&folder.join(&name))?).map_err(|error| {
                let next_step = "Correct the schema.";
                Problem::new(ErrorCode::BadSchema, format!("{}: not JSON: {error}", name.display()), next_step)
            })?;
            pending.push((name.parent().unwrap_or(&base).to_owned(), schema.clone()));
            found.push((name.to_string_lossy().into_owned(), schema));
        }
        match value {
            Value::Array(items) => pending.extend(items.into_iter().map(|item| (base.clone(), item))),
            Value::Object(members) => pending.extend(members.into_iter().map(|(_, member)| (base.clone(), member))),
            _ => {}
        }
    }
    Ok(found)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

/// An import that is nowhere on disk is left to the compiler, which has the standard ones and names the rest.
fn with_imports(path: &Path, roots: &[PathBuf]) -> Result<Vec<ProtoFile>, Problem> {
    let absolute = std::path::absolute(path).map_err(|error| unreadable(path, &error))?;
    let folders: Vec<_> = absolute.ancestors().skip(1).chain(roots.iter().map(PathBuf::as_path)).collect();
    // The name is one that no import has, so that a `common.proto` can import another folder's.
    let name = format!("({})", path.file_name().unwrap_or_default().to_string_lossy());
    let mut files = vec![source_file(&name, path)?];
    let listed = LazyCell::new(|| files_in(roots).unwrap_or_default());
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(file) = files.get(next).filter(|_| next <= MOST_FILES) {
        next += 1;
        for import in file.imports().into_iter().filter(|import| seen.insert(import.clone())) {
            let stays_inside = Path::new(&import).components().all(|part| matches!(part, Component::Normal(_)));
            let found = folders.iter().map(|folder| folder.join(&import)).find(|path| stays_inside && path.is_file());
            if let Some(found) = found.or_else(|| listed.iter().find(|path| path.ends_with(&import)).cloned()) {
                files.push(source_file(&import, &found)?);
            }
        }
    }
    Ok(files)
}

/// Java's Avro tools allow comments, so many files begin with a licence. Lines keep their numbers.
fn avro_json(text: &str) -> serde_json::Result<Value> {
    static STRING_OR_COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/"#).expect("the pattern is valid"));
    serde_json::from_str(&STRING_OR_COMMENT.replace_all(text, |found: &Captures| match found.get(1) {
        Some(string) => string.as_str().to_owned(),
        None => found[0].replace(|character| character != '\n', " "),
    }))
}

fn avro_documents(files: &[PathBuf]) -> Vec<Value> {
    let avro = files.iter().filter(|path| kind_of(path) == Some(SchemaFileKind::Avro)).take(MOST_FILES);
    avro.filter_map(|path| avro_json(&text::read_user_file(path).ok()?).ok()).collect()
}

fn files_in(places: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    let mut folders = HashSet::new();
    let mut pending: Vec<_> = places.iter().rev().map(|place| (place.clone(), 0)).collect();
    while let Some((path, depth)) = pending.pop() {
        if !path.is_dir() {
            if depth == 0 {
                path.metadata().map_err(|error| unreadable(&path, &error))?;
            }
            files.extend(Some(path).filter(|path| depth == 0 || kind_of(path).is_some()));
        } else if depth < MOST_FOLDER_DEPTH && folders.insert(path.canonicalize().unwrap_or_default()) {
            pending.extend(entries(&path)?.into_iter().rev().map(|entry| (entry, depth + 1)));
        }
        if files.len() > MOST_FILES {
            let cause = format!("the cluster's `schemas` hold more than {MOST_FILES} files");
            return Err(Problem::new(ErrorCode::BadConfig, cause, "List narrower folders."));
        }
    }
    Ok(files)
}

/// Sorted, and without hidden ones.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let entries = std::fs::read_dir(folder).map_err(|error| unreadable(folder, &error))?.flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

fn unreadable(path: &Path, error: &std::io::Error) -> Problem {
    let next_step = "Check the path and its permissions.";
    Problem::new(ErrorCode::BadFile, format!("Cannot read {}: {error}", path.display()), next_step)
}
