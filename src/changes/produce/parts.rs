//! From a key or a value as it was written to its bytes.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::codec::encode::{Encoder, Framing, id_header, parse_uuid};
use crate::codec::json::validate;
use crate::codec::{Claim, FormatChoice, Formats, Lack, SchemaKey, SchemaLabel, SchemaPlace, SchemaSource, Side};
use crate::model::{Header, Problem};
use crate::records::Decoders;
use crate::registry::Patient;

const EXACT: &str = "For the exact bytes, export with --key-format base64 --value-format base64.";

/// A key, a value or a header's value in klane's JSON.
pub struct Part<'a> {
    pub json: &'a RawValue,
    pub format: Option<String>,
    pub schema: Option<SchemaNote>,
    pub compression: Option<String>,
}

#[derive(Deserialize)]
pub struct SchemaNote {
    id: Option<u32>,
    guid: Option<String>,
    local: Option<String>,
}

pub fn bad_input(cause: impl Into<String>, next_step: impl Into<String>) -> Problem {
    Problem::new("bad_input", cause, format!("Nothing was sent. {}", next_step.into()))
}

impl Part<'_> {
    pub fn choice(&self) -> Result<FormatChoice, Problem> {
        match self.format.as_deref() {
            None | Some("null") => Ok(FormatChoice::Auto),
            Some("masked") => Err(Problem::new("masked", "it is masked", "klane never sends a masked part.")),
            Some(word) => word.parse(),
        }
    }

    /// A string's content, or any other JSON as it stands. In a structured format, strings and `null` are JSON too.
    pub fn text(&self) -> Result<Option<Cow<'_, str>>, Problem> {
        let json = self.json.get();
        if matches!(self.choice()?, FormatChoice::Json | FormatChoice::Avro | FormatChoice::Protobuf) {
            return Ok(Some(json.into()));
        }
        Ok(match serde_json::from_str::<Option<String>>(json) {
            Ok(text) => text.map(Cow::Owned),
            Err(_) if json.starts_with('"') => return Err(bad_input("a string holds half a surrogate pair", EXACT)),
            Err(_) => Some(json.into()),
        })
    }
}

pub fn from_base64(text: &[u8]) -> Result<Vec<u8>, Problem> {
    // The `base64` tool wraps its lines.
    let mut digits: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    while digits.pop_if(|last| *last == b'=').is_some() {}
    let failed = |error| bad_input(format!("it is not base64: {error}"), "Check the format.");
    BASE64_STANDARD_NO_PAD.decode(digits).map_err(failed)
}

/// For the formats that need no schema.
pub fn plain(choice: &FormatChoice, bytes: &[u8]) -> Result<Vec<u8>, Problem> {
    let text = || str::from_utf8(bytes).map_err(|_| bad_input("it is not UTF-8", "Save it as UTF-8."));
    let unfit = |what: &str| bad_input(format!("it is not {what}"), "Correct it, or choose another format.");
    match choice {
        FormatChoice::Auto | FormatChoice::Text | FormatChoice::Bytes => Ok(bytes.to_vec()),
        FormatChoice::Base64 => from_base64(bytes),
        FormatChoice::Json => (validate(text()?).map(|()| bytes.to_vec()))
            .map_err(|error| unfit(&format!("JSON: {} at byte {}", error.cause, error.offset))),
        FormatChoice::Int32 => {
            text()?.trim().parse().map(|it| i32::to_be_bytes(it).into()).map_err(|_| unfit("an int32"))
        }
        FormatChoice::Int64 => {
            text()?.trim().parse().map(|it| i64::to_be_bytes(it).into()).map_err(|_| unfit("an int64"))
        }
        FormatChoice::Uuid => parse_uuid(text()?.trim()).map(Vec::from).ok_or_else(|| unfit("a UUID")),
        other => Err(bad_input(format!("klane reads {other}, but does not write it"), EXACT)),
    }
}

/// A schema, and for Protobuf one of its messages.
type Wanted = (SchemaKey, Option<String>);

pub struct Parts {
    decoders: Arc<Decoders>,
    topic: String,
    asked: Formats,
    /// What `auto` turned out to mean.
    resolved: HashMap<Side, FormatChoice>,
    encoders: HashMap<Wanted, (Encoder, Arc<SchemaLabel>)>,
    notes: BTreeSet<String>,
}

impl Parts {
    pub fn new(decoders: Arc<Decoders>, topic: &str, asked: &Formats) -> Self {
        let (topic, asked) = (topic.to_owned(), asked.clone());
        Self { decoders, topic, asked, resolved: HashMap::new(), encoders: HashMap::new(), notes: BTreeSet::new() }
    }

    pub fn notes(self) -> impl Iterator<Item = String> {
        self.notes.into_iter()
    }

    fn subject(&self, side: Side) -> String {
        format!("{}-{}", self.topic, side.name())
    }

    /// Plain JSON in a topic that has a schema is the very record that stops its consumers.
    fn choice(&mut self, side: Side) -> Result<FormatChoice, Problem> {
        if let Some(choice) = self.resolved.get(&side) {
            return Ok(choice.clone());
        }
        let configured = self.decoders.for_reading(&self.topic, &Formats::default());
        let latest = || format!("subject:{}", self.subject(side)).parse();
        let choice = match self.asked.or(configured.formats()).of(side) {
            FormatChoice::Avro | FormatChoice::Protobuf => latest()?,
            FormatChoice::Auto => {
                match self.decoders.store().registry().and_then(|it| it.version_numbers(&self.subject(side))) {
                    Ok(versions) if !versions.is_empty() => latest()?,
                    Ok(_) | Err(Lack::NoRegistry | Lack::Missing) => FormatChoice::Auto,
                    Err(lack) => {
                        let next_step =
                            format!("To send it as it is, with no schema, give --{}-format text.", side.name());
                        return Err(Problem { next_step, ..lack.problem() });
                    }
                }
            }
            choice => choice.clone(),
        };
        Ok(self.resolved.entry(side).or_insert(choice).clone())
    }

    /// What a user typed, in the format that was chosen for the topic.
    pub fn typed(&mut self, side: Side, bytes: &[u8]) -> Result<Vec<u8>, Problem> {
        let encoded = match self.choice(side)? {
            FormatChoice::Schema(chosen) => {
                str::from_utf8(bytes).map_err(|_| bad_input("it is not UTF-8", EXACT)).and_then(|text| {
                    let wanted = (SchemaKey::Chosen(chosen.place), chosen.message);
                    // A schema may be a plain string, which nobody would put in quotes.
                    self.encode(side, &wanted, text, false).or_else(|problem| {
                        match text.trim_start().starts_with(['{', '[']) {
                            true => Err(problem),
                            false => self
                                .encode(side, &wanted, &serde_json::Value::from(text).to_string(), false)
                                .or(Err(problem)),
                        }
                    })
                })
            }
            choice => plain(&choice, bytes),
        };
        encoded.map_err(|problem| placed(side, problem))
    }

    /// A part that says how it was read is written back that way, unless the user has chosen a schema.
    pub fn written(&mut self, side: Side, part: &Part, headers: &[Header]) -> Result<Option<Vec<u8>>, Problem> {
        let Some(text) = part.text().map_err(|problem| placed(side, problem))? else { return Ok(None) };
        let own = part.choice()?;
        let is_structured = matches!(own, FormatChoice::Json | FormatChoice::Avro | FormatChoice::Protobuf);
        let is_overruled =
            matches!(self.asked.of(side), FormatChoice::Schema(_) | FormatChoice::Avro | FormatChoice::Protobuf);
        let in_header = headers.iter().any(|header| header.name == id_header(side));
        let bytes = match &part.schema {
            _ if own == FormatChoice::Auto => return self.typed(side, text.as_bytes()).map(Some),
            _ if is_structured && is_overruled && !in_header => return self.typed(side, text.as_bytes()).map(Some),
            Some(note) if is_structured => {
                let mut wanted = self.wanted(side, note)?;
                if let FormatChoice::Schema(chosen) = self.asked.of(side) {
                    wanted.1 = chosen.message.clone().or(wanted.1);
                }
                self.encode(side, &wanted, &text, in_header)
            }
            None if own != FormatChoice::Json && is_structured => return self.typed(side, text.as_bytes()).map(Some),
            _ if own == FormatChoice::Json => {
                self.notes.insert(format!("JSON is sent without white space. {EXACT}"));
                let mut minified = Vec::new();
                crate::codec::json::minify(&text, &mut minified);
                Ok(minified)
            }
            _ => plain(&own, text.as_bytes()),
        };
        let bytes = bytes.map_err(|problem| placed(side, problem))?;
        match part.compression.as_deref() {
            None => Ok(Some(bytes)),
            Some("gzip") => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                let compressed = encoder.write_all(&bytes).and_then(|()| encoder.finish());
                compressed.map(Some).map_err(|error| bad_input(format!("cannot compress it: {error}"), EXACT))
            }
            Some(other) => Err(bad_input(format!("`{other}` is not a compression"), "Use gzip, or leave it out.")),
        }
    }

    fn wanted(&self, side: Side, note: &SchemaNote) -> Result<Wanted, Problem> {
        match (note.guid.as_deref().and_then(parse_uuid), note.id, note.local.as_deref().map(str::parse)) {
            (.., Some(Ok(FormatChoice::Schema(chosen)))) => Ok((SchemaKey::Chosen(chosen.place), chosen.message)),
            (Some(guid), ..) => Ok((SchemaKey::Guid(guid), None)),
            (_, Some(id), _) => Ok((SchemaKey::Framed { id, subject: self.subject(side) }, None)),
            _ => Err(bad_input(format!("the {}'s schema has no id", side.name()), "Give it one, or leave it out.")),
        }
    }

    fn encode(&mut self, side: Side, wanted: &Wanted, json: &str, in_header: bool) -> Result<Vec<u8>, Problem> {
        if !self.encoders.contains_key(wanted) {
            let named = |problem: Problem| Problem { cause: format!("{}: {}", wanted.0, problem.cause), ..problem };
            let (encoder, label) = self.load(wanted).map_err(named)?;
            self.notes.insert(format!("The {}s are encoded as {} with {label}.", side.name(), encoder.kind()));
            self.encoders.insert(wanted.clone(), (encoder, label));
        }
        let (encoder, label) = &self.encoders[wanted];
        let framing = match label.id {
            _ if in_header => Framing::InHeader,
            Some(id) => Framing::Id(id),
            None => Framing::None,
        };
        encoder.encode(json, framing).map_err(|cause| {
            let next_step = format!("Correct it, or give --{}-format with another schema or `text`.", side.name());
            bad_input(format!("it does not fit {label}: {cause}"), next_step)
        })
    }

    fn load(&self, (key, message): &Wanted) -> Result<(Encoder, Arc<SchemaLabel>), Problem> {
        let (store, problem) = (self.decoders.store(), |lack: Lack| lack.problem());
        let source = Patient(store.clone());
        // The store may hold an earlier "latest".
        let key = &match key {
            SchemaKey::Chosen(SchemaPlace::Subject(name, None)) => {
                let latest = store.registry().and_then(|registry| registry.version(name, None)).map_err(problem)?;
                SchemaKey::Chosen(SchemaPlace::Subject(name.clone(), latest.version))
            }
            other => other.clone(),
        };
        let schema = source.schema(key, Claim::Firm).map_err(problem)?;
        let label = source.label(key).unwrap_or_else(|| SchemaLabel::of(key).into());
        if matches!(key, SchemaKey::Chosen(SchemaPlace::Subject(..))) && label.id.is_none() {
            return Err(Problem::new("registry", "the registry did not give its id", "Choose it as id:NUMBER."));
        }
        let name = if let SchemaKey::Chosen(SchemaPlace::Type(name)) = key { Some(name) } else { message.as_ref() };
        let encoder = Encoder::new(&schema, name.map(String::as_str), || {
            let registry = store.registry().map_err(problem)?;
            let root = match key {
                SchemaKey::Guid(guid) => registry.by_guid(guid),
                _ => registry.by_id(label.id.unwrap_or(0), label.subject.as_deref()),
            };
            let root = root.map_err(problem)?;
            let others = registry.references_of(&root).map_err(problem)?.into_iter();
            Ok((root.schema, others.map(|(name, other)| (name, other.schema.clone())).collect()))
        })?;
        Ok((encoder, label))
    }
}

fn placed(side: Side, problem: Problem) -> Problem {
    Problem { cause: format!("the {}: {}", side.name(), problem.cause), ..problem }
}
