//! From a key or a value as it was written to its bytes.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde_json::value::RawValue;

use super::matching::{SchemaMatches, SchemaNote};
use crate::model::{Advice, AdvicePart, ErrorCode, Header, Named, Problem, advice};
use crate::payload::encode::{
    self, BranchTypes, Encoder, Framing, Sample, has_id_header, parse_uuid, schema_in_header, schema_named,
};
use crate::payload::json::{minified, validate};
use crate::payload::registry::BlockingSchemas;
use crate::payload::{
    ChosenSchema, FormatChoice, Formats, FrameCertainty, SchemaKey, SchemaLabel, SchemaMissing, SchemaPlace,
    SchemaSource, SchemaTag, Side, digest,
};
use crate::records::Decoders;

const EXACT: AdvicePart =
    AdvicePart::CommandLineOnly("For the exact bytes, export with --key-format base64 --value-format base64.");

/// A key, a value or a header's value in klane's JSON.
pub struct Part<'a> {
    pub json: &'a RawValue,
    pub format: Option<String>,
    pub schema: Option<SchemaNote>,
    /// The schema that its bytes name, if it was read with another.
    pub frame: Option<SchemaNote>,
    pub compression: Option<String>,
    pub types: Vec<(String, String)>,
    pub bytes: Option<String>,
    pub digest: Option<String>,
    /// Its line has an offset, so klane printed it.
    pub is_printed: bool,
}

pub fn bad_input(cause: impl Into<String>, next_step: impl Into<Advice>) -> Problem {
    Problem::new(ErrorCode::BadInput, cause, advice!["Nothing was sent. ", next_step.into()])
}

impl<'a> Part<'a> {
    pub fn new(json: &'a RawValue) -> Self {
        let (format, schema, frame, compression, bytes, digest) = Default::default();
        Self { json, format, schema, frame, compression, types: Vec::new(), bytes, digest, is_printed: false }
    }

    /// Whether it is as it was printed, as far as its digest tells.
    fn is_unedited(&self, format: &FormatChoice) -> bool {
        let id = self.schema.as_ref().and_then(|note| note.id);
        let now = || digest(self.json.get(), &self.types, &format.to_string(), self.compression.is_some(), id);
        self.digest.as_ref().is_some_and(|printed| *printed == now())
    }

    pub fn choice(&self) -> Result<FormatChoice, Problem> {
        match self.format.as_deref() {
            None | Some("null") => Ok(FormatChoice::Auto),
            Some("masked") => Err(Problem::new(ErrorCode::Masked, "it is masked", "klane never sends a masked part.")),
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
            Err(_) if json.contains('\n') => Some(minified(json).into()),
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
        FormatChoice::ConnectJson => {
            encode::connect_json(text()?).map_err(|cause| bad_input(cause, "Correct it, or choose the format json."))
        }
        FormatChoice::Int32 => {
            text()?.trim().parse().map(|number| i32::to_be_bytes(number).into()).map_err(|_| unfit("an int32"))
        }
        FormatChoice::Int64 => {
            text()?.trim().parse().map(|number| i64::to_be_bytes(number).into()).map_err(|_| unfit("an int64"))
        }
        FormatChoice::Uuid => parse_uuid(text()?.trim()).map(Vec::from).ok_or_else(|| unfit("a UUID")),
        other => Err(bad_input(format!("klane reads {other}, but does not write it"), EXACT)),
    }
}

/// Encodes the keys, values and headers of one topic's new records.
pub struct Parts {
    decoders: Arc<Decoders>,
    topic: String,
    asked: Formats,
    /// What `auto` turned out to mean.
    resolved: HashMap<Side, FormatChoice>,
    chosen: HashMap<ChosenSchema, (Encoder, Arc<SchemaLabel>)>,
    pub matches: SchemaMatches,
    /// The sides whose consumers expect AWS Glue's or Apicurio's own frames.
    pub of_other_serializers: Vec<Side>,
    pub notes: BTreeSet<String>,
}

impl Parts {
    pub fn new(decoders: Arc<Decoders>, topic: &str, asked: &Formats, matches: SchemaMatches) -> Self {
        let (resolved, chosen, notes) = Default::default();
        Self {
            decoders,
            topic: topic.to_owned(),
            asked: asked.clone(),
            resolved,
            chosen,
            matches,
            of_other_serializers: Vec::new(),
            notes,
        }
    }

    /// Whether a typed key may be stored as other bytes, since the user has chosen no format for it.
    pub fn leaves_key_open(&self) -> bool {
        matches!(self.asked.key, FormatChoice::Auto | FormatChoice::Json | FormatChoice::Avro | FormatChoice::Protobuf)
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
            FormatChoice::Auto | FormatChoice::Avro | FormatChoice::Protobuf
                if self.of_other_serializers.contains(&side) =>
            {
                return Err(super::other_serializers::refusal(side));
            }
            FormatChoice::Avro | FormatChoice::Protobuf => latest()?,
            FormatChoice::Auto => {
                match self
                    .decoders
                    .store()
                    .registry()
                    .and_then(|registry| registry.version_numbers(&self.subject(side)))
                {
                    Ok(versions) if !versions.is_empty() => latest()?,
                    Ok(_) | Err(SchemaMissing::NoRegistry | SchemaMissing::Missing) => FormatChoice::Auto,
                    Err(lack) => {
                        let next_step =
                            format!("To send it as it is, with no schema, give --{}-format text.", side.name());
                        return Err(Problem { next_step: next_step.into(), ..lack.problem() });
                    }
                }
            }
            choice => choice.clone(),
        };
        Ok(self.resolved.entry(side).or_insert(choice).clone())
    }

    /// What a user typed, in the format that was chosen for the topic.
    pub fn typed(&mut self, side: Side, bytes: &[u8]) -> Result<Vec<u8>, Problem> {
        self.in_chosen_format(side, bytes, &[]).map_err(|problem| placed(side, problem))
    }

    /// What another tool printed. Bytes that name a schema are copied, with the translation that its id needs.
    pub fn copied(
        &mut self,
        side: Side,
        bytes: &[u8],
        headers: &[Header],
    ) -> Result<(Vec<u8>, Option<usize>), Problem> {
        match schema_named(side, bytes, headers) {
            Some((tag, FrameCertainty::Firm)) if *self.asked.of(side) == FormatChoice::Auto => {
                let translation = self.matches.translate(side, &SchemaNote::of_tag(tag));
                Ok((bytes.to_vec(), translation.map_err(|problem| placed(side, problem))?))
            }
            _ => Ok((self.typed(side, bytes)?, None)),
        }
    }

    /// JSON that fits the schema with which this side is encoded, if it has one.
    pub fn sample(&mut self, side: Side) -> Result<Option<Sample>, Problem> {
        let FormatChoice::Schema(chosen) = self.choice(side)? else { return Ok(None) };
        self.load_once(side, &chosen).map(|()| Some(self.chosen[&chosen].0.sample()))
    }

    fn load_once(&mut self, side: Side, chosen: &ChosenSchema) -> Result<(), Problem> {
        if !self.chosen.contains_key(chosen) {
            let named = |problem: Problem| Problem { cause: format!("{}: {}", chosen.place, problem.cause), ..problem };
            self.chosen.insert(chosen.clone(), self.load(side, chosen).map_err(named)?);
        }
        Ok(())
    }

    fn in_chosen_format(&mut self, side: Side, bytes: &[u8], types: &BranchTypes) -> Result<Vec<u8>, Problem> {
        let chosen = match self.choice(side)? {
            FormatChoice::Schema(chosen) => chosen,
            choice => return plain(&choice, bytes),
        };
        let text = str::from_utf8(bytes).map_err(|_| bad_input("it is not UTF-8", EXACT))?;
        self.load_once(side, &chosen)?;
        let (encoder, label) = &self.chosen[&chosen];
        self.notes.insert(format!("The {}s are encoded as {} with {label}.", side.name(), encoder.kind()));
        let encoded = encoder.encode(&encoder.as_json(text), types, label.id.map_or(Framing::None, Framing::Id));
        encoded.map_err(|cause| unfit(side, &label.to_string(), &cause))
    }

    /// A part that says how it was read is written back that way, unless the user has chosen a schema. With its bytes
    /// comes the translation that its schema's id needs, if any.
    pub fn written(
        &mut self,
        side: Side,
        part: &Part,
        headers: &[Header],
    ) -> Result<(Option<Vec<u8>>, Option<usize>), Problem> {
        self.written_back(side, part, headers).map_err(|problem| placed(side, problem))
    }

    fn written_back(
        &mut self,
        side: Side,
        part: &Part,
        headers: &[Header],
    ) -> Result<(Option<Vec<u8>>, Option<usize>), Problem> {
        let own = part.choice()?;
        let in_header = has_id_header(side, headers);
        let is_structured = matches!(own, FormatChoice::Json | FormatChoice::Avro | FormatChoice::Protobuf);
        let is_overruled =
            matches!(self.asked.of(side), FormatChoice::Schema(_) | FormatChoice::Avro | FormatChoice::Protobuf)
                && is_structured;
        if is_overruled && in_header {
            let cause =
                format!("a header such as __{}_schema_id names its schema, and so does the format", side.name());
            return Err(bad_input(cause, "Remove the header, or leave out the format."));
        }
        let original = part.bytes.as_ref().map(|text| from_base64(text.as_bytes())).transpose()?;
        let bytes = match original {
            Some(bytes) if part.is_unedited(&own) && !is_overruled => bytes,
            original => {
                let Some(text) = part.text()? else { return Ok((None, None)) };
                if is_structured && text == "null" {
                    let next_step = format!(
                        "Set {0}_format to \"null\" for no {0} at all, or give the encoded null in base64.",
                        side.name()
                    );
                    return Err(bad_input(
                        format!("null could mean that there is none, or a null in {own}"),
                        next_step,
                    ));
                }
                let lacks_schema = part.schema.is_none() && matches!(own, FormatChoice::Avro | FormatChoice::Protobuf);
                let source = BlockingSchemas(self.decoders.store().clone());
                if let Some(original) = original.as_deref().filter(|_| lacks_schema && !is_overruled)
                    && let Some(edited) = encode::edit_self_described((side, original), &text, &part.types, &source)
                {
                    return Ok((Some(edited.map_err(|cause| unfit(side, "its own schema", &cause))?), None));
                }
                if own == FormatChoice::Auto || is_overruled || lacks_schema {
                    return Ok((Some(self.in_chosen_format(side, text.as_bytes(), &part.types)?), None));
                }
                let bytes = match &part.schema {
                    Some(note) if is_structured => self.encode_again(side, part, note, original, headers)?,
                    _ if own == FormatChoice::Json => encode::on_one_line(&text),
                    _ => plain(&own, text.as_bytes())?,
                };
                match part.compression.as_deref() {
                    None => bytes,
                    Some("gzip") => encode::deflate(&bytes)
                        .map_err(|error| bad_input(format!("cannot compress it: {error}"), EXACT))?,
                    Some(other) => {
                        return Err(bad_input(format!("`{other}` is not a compression"), "Use gzip, or leave it out."));
                    }
                }
            }
        };
        let note = part.frame.as_ref().or(part.schema.as_ref().filter(|note| !note.is_chosen()));
        let translation = match (schema_named(side, &bytes, headers), note) {
            (_, Some(note)) if note.other_id().is_some() => self.matches.translate(side, note)?,
            (Some((tag, claim)), Some(note)) if note.is_about(tag) => match self.matches.translate(side, note)? {
                Some(_) if claim == FrameCertainty::Doubtful && side == Side::Key && note.is_of_values() => {
                    let cause = format!("it may be a number or a UUID that only starts like the id of {note}");
                    let next_step = advice![
                        "Export it with --key-format int64 or uuid. If it does have that schema, set ",
                        Named::KeyFormatOption,
                        " to subject:NAME here."
                    ];
                    return Err(bad_input(cause, next_step));
                }
                translation => translation,
            },
            // Earlier releases printed no schema beside exact bytes.
            (Some((tag @ (SchemaTag::Id(_) | SchemaTag::Guid(_)), FrameCertainty::Firm)), _)
                if part.is_printed && part.schema.is_none() =>
            {
                self.matches.translate(side, &SchemaNote::of_tag(tag))?
            }
            _ => None,
        };
        Ok((Some(bytes), translation))
    }

    fn encode_again(
        &mut self,
        side: Side,
        part: &Part,
        note: &SchemaNote,
        original: Option<Vec<u8>>,
        headers: &[Header],
    ) -> Result<Vec<u8>, Problem> {
        let original =
            original.map(|bytes| encode::inflate(&bytes).ok().filter(|_| part.compression.is_some()).unwrap_or(bytes));
        if let Some(encoded) = self.encode_in_other_frame(side, part, note, original.as_deref(), headers)? {
            return Ok(encoded);
        }
        let framing = match note.id {
            _ if note.is_chosen() => Framing::None,
            _ if schema_in_header(side, headers).is_some() => Framing::InHeader,
            Some(id) => Framing::Id(id),
            None => return Err(bad_input("its schema has no id", "Give it one, or leave it out.")),
        };
        let json = part.json.get();
        let encoder = match self.matches.encoder(side, note)? {
            Some(encoder) => encoder,
            // JSON was read without its schema, and so is written without.
            None if part.choice()? == FormatChoice::Json => {
                let frame =
                    if let Framing::Id(id) = framing { [&[0][..], &id.to_be_bytes()].concat() } else { Vec::new() };
                return Ok([frame, encode::on_one_line(json)].concat());
            }
            None => {
                let lack = self.decoders.store().registry().err().unwrap_or(SchemaMissing::Missing).problem();
                return Err(Problem { cause: format!("{note}: {}", lack.cause), ..lack });
            }
        };
        if framing == Framing::InHeader {
            let checked = encoder.check_header(side, headers, &part.types);
            checked.map_err(|cause| bad_input(cause, "Make them agree, or remove the header."))?;
        }
        match &original {
            Some(original) => encoder.encode_edit((side, original), json, &part.types, framing),
            None => encoder.encode(json, &part.types, framing),
        }
        .map_err(|cause| unfit(side, &note.to_string(), &cause))
    }

    /// From the registry itself, since the store may hold an earlier "latest".
    fn load(&self, side: Side, chosen: &ChosenSchema) -> Result<(Encoder, Arc<SchemaLabel>), Problem> {
        let store = self.decoders.store();
        let problem = |lack: SchemaMissing| lack.problem();
        let key = SchemaKey::Chosen(chosen.place.clone());
        let source = BlockingSchemas(store.clone());
        let registry = || store.registry().map_err(problem);
        let version = match &chosen.place {
            SchemaPlace::Subject(name, version) => registry()?.version(name, *version).map_err(problem)?,
            SchemaPlace::Id(id) => registry()?.by_id(*id, Some(&self.subject(side))).map_err(problem)?,
            SchemaPlace::File(_) | SchemaPlace::Type(_) => {
                let schema = source.schema(&key, FrameCertainty::Firm).map_err(problem)?;
                return Ok((Encoder::new(schema, chosen.message_name())?, SchemaLabel::of(&key).into()));
            }
        };
        let known = SchemaLabel::of(&key);
        let id = known.id.or(version.id);
        let subject = version.subject.clone().or(known.subject);
        if id.is_none() {
            let next_step = "Choose it as id:NUMBER.";
            return Err(Problem::new(ErrorCode::Registry, "the registry did not give its id", next_step));
        }
        let schema = registry()?.definition(&version).map_err(problem)?.compile()?;
        let label = SchemaLabel { id, subject, version: version.version.or(known.version), ..SchemaLabel::default() };
        Ok((Encoder::new(schema.into(), chosen.message_name())?, label.into()))
    }
}

pub fn unfit(side: Side, schema: &str, cause: &str) -> Problem {
    let next_step = format!("Correct it, or give --{}-format with another schema or `text`.", side.name());
    bad_input(format!("it does not fit {schema}: {cause}"), next_step)
}

fn placed(side: Side, problem: Problem) -> Problem {
    Problem { cause: format!("the {}: {}", side.name(), problem.cause), ..problem }
}
