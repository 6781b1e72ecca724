//! Finds the schema of an exported record in this cluster's registry. An id means nothing outside its own registry, so
//! only the content decides.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::input::present;
use super::parts::bad_input;
use super::registering::{MissingSchema, TargetSchemaId};
use crate::model::masked::{ApicurioId, OtherId};
use crate::model::{ErrorCode, Problem};
use crate::payload::encode::{Encoder, parse_uuid};
use crate::payload::registry::{BlockingSchemas, Definition, SchemaFinder, SchemaStore};
use crate::payload::{
    FormatChoice, FrameCertainty, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaSource, SchemaTag, Side, uuid,
};

const MOST_SCHEMAS: usize = 10_000;
const UNCHECKED: &str = "Some records name a schema that klane could not look up. They keep its id.";

/// A line's `key_schema` or `value_schema`.
#[derive(Default, Deserialize)]
pub struct SchemaNote {
    pub id: Option<u32>,
    /// klane always prints one, if only `null`. With none, the user wrote the note, and means this registry's id.
    #[serde(default, deserialize_with = "present")]
    subject: Option<Option<String>>,
    version: Option<u32>,
    guid: Option<String>,
    id_type: Option<String>,
    local: Option<String>,
    #[serde(default)]
    chosen: bool,
    fingerprint: Option<String>,
    definition: Option<Box<RawValue>>,
}

impl SchemaNote {
    pub fn of_tag(tag: SchemaTag) -> Self {
        let (id, guid) = match tag {
            SchemaTag::Id(id) => (Some(id), None),
            SchemaTag::Guid(guid) => (None, Some(uuid(&guid))),
            SchemaTag::Other(_) | SchemaTag::Chosen => (None, None),
        };
        Self { id, guid, subject: Some(None), ..Self::default() }
    }

    /// Whether the user chose it for reading, so that the record does not name it.
    pub fn is_chosen(&self) -> bool {
        self.chosen || self.local.is_some()
    }

    /// Its id, if that is one of AWS Glue's or Apicurio's own.
    pub fn other_id(&self) -> Option<OtherId> {
        let glue = self.guid.as_deref().and_then(parse_uuid).map(OtherId::Glue);
        let kinds = [None, Some(ApicurioId::Global), Some(ApicurioId::Content)];
        let apicurio = kinds.into_iter().filter_map(|kind| Some(OtherId::Apicurio(kind, self.id?)));
        apicurio.chain(glue).find(|id| Some(id.type_name()) == self.id_type.as_deref())
    }

    pub fn is_of_values(&self) -> bool {
        matches!(&self.subject, Some(Some(subject)) if subject.ends_with("-value"))
    }

    pub fn is_about(&self, tag: SchemaTag) -> bool {
        match tag {
            SchemaTag::Id(id) => self.id == Some(id),
            SchemaTag::Guid(guid) => self.guid.as_deref().and_then(parse_uuid) == Some(guid),
            SchemaTag::Other(_) | SchemaTag::Chosen => false,
        }
    }
}

impl fmt::Display for SchemaNote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, version, .. } = *self;
        let subject = self.subject.clone().flatten();
        let guid = self.guid.clone();
        let local = self.local.clone();
        SchemaLabel { id, subject, version, guid, local, other_id: None }.fmt(out)
    }
}

enum Place {
    /// This registry means the same by the id, or nothing at all.
    Same,
    Id(u32),
    Lacking(Definition),
    /// An id must not be copied, for this reason.
    Unknown(Problem),
}

struct Match {
    schema: Option<Arc<Schema>>,
    place: Place,
    encoder: Option<Encoder>,
    translation: Option<usize>,
}

/// A side, an id, a GUID or local name, a fingerprint, and whether klane printed them.
type Key = (Side, Option<u32>, Option<String>, Option<String>, bool);

/// Remembers which schema in this registry stands for each exported one.
pub struct SchemaMatches {
    store: Arc<SchemaStore>,
    finder: Option<SchemaFinder>,
    topic: String,
    keeps_ids: bool,
    found: HashMap<Key, Match>,
    /// What each translated id becomes.
    pub targets: Vec<TargetSchemaId>,
    pub wanted: Vec<MissingSchema>,
    pub notes: BTreeSet<String>,
}

impl SchemaMatches {
    pub fn new(store: Arc<SchemaStore>, topic: &str, keeps_ids: bool) -> Self {
        let (found, targets, wanted, notes) = Default::default();
        let finder = store.registry().ok().cloned().map(SchemaFinder::new);
        Self { store, finder, topic: topic.to_owned(), keeps_ids, found, targets, wanted, notes }
    }

    pub fn finder(&mut self) -> Option<&mut SchemaFinder> {
        self.finder.as_mut()
    }

    /// `None` if the schema is nowhere to be had.
    pub fn encoder(&mut self, side: Side, note: &SchemaNote) -> Result<Option<&Encoder>, Problem> {
        let found = self.find(side, note)?;
        match (&found.schema, &found.place) {
            (Some(schema), _) if found.encoder.is_none() => {
                let chosen = note.local.as_deref().and_then(|local| local.parse().ok());
                let message =
                    if let Some(FormatChoice::Schema(chosen)) = &chosen { chosen.message_name() } else { None };
                found.encoder = Some(Encoder::new(schema.clone(), message)?);
            }
            (None, Place::Unknown(problem)) => return Err(problem.clone()),
            _ => {}
        }
        Ok(found.encoder.as_ref())
    }

    /// The place among `targets` of the id that the record must be given. `None` if its own is right.
    pub fn translate(&mut self, side: Side, note: &SchemaNote) -> Result<Option<usize>, Problem> {
        if self.keeps_ids {
            return Ok(None);
        }
        let subject = format!("{}-{}", self.topic, side.name());
        let next = self.targets.len();
        let found = self.find(side, note)?;
        let (target, wanted) = match (&found.place, &found.schema) {
            _ if found.translation.is_some() => return Ok(found.translation),
            (Place::Unknown(problem), _) => return Err(problem.clone()),
            (Place::Id(id), _) => (TargetSchemaId::Id(*id), None),
            (Place::Lacking(definition), Some(schema)) => {
                let definition = definition.clone();
                let source = note.to_string();
                (
                    TargetSchemaId::Unregistered(schema.clone()),
                    Some(MissingSchema { target: next, subject, definition, source, version: note.version }),
                )
            }
            _ => return Ok(None),
        };
        found.translation = Some(next);
        if let TargetSchemaId::Id(id) = target {
            self.notes
                .insert(format!("The {}s' schema ({note}) has the id {id} here, which they are given.", side.name()));
        }
        self.targets.push(target);
        self.wanted.extend(wanted);
        Ok(Some(next))
    }

    fn find(&mut self, side: Side, note: &SchemaNote) -> Result<&mut Match, Problem> {
        let key = (
            side,
            note.id,
            note.guid.clone().or(note.local.clone()).or(note.id_type.clone()),
            note.fingerprint.clone(),
            note.subject.is_some(),
        );
        let found = match self.found.remove(&key) {
            Some(found) => found,
            None if self.found.len() >= MOST_SCHEMAS => {
                return Err(bad_input(
                    format!("the input names more than {MOST_SCHEMAS} schemas"),
                    "Send it in parts.",
                ));
            }
            None => {
                let named = |problem: Problem| Problem { cause: format!("{note}: {}", problem.cause), ..problem };
                let (schema, place) = self.search(side, note).map_err(named)?;
                Match { schema, place, encoder: None, translation: None }
            }
        };
        Ok(self.found.entry(key).or_insert(found))
    }

    fn search(&mut self, side: Side, note: &SchemaNote) -> Result<(Option<Arc<Schema>>, Place), Problem> {
        if let Some(local) = &note.local {
            return self.local(local, note).map(|schema| (Some(schema), Place::Same));
        }
        let subject = format!("{}-{}", self.topic, side.name());
        if let Some(id) = note.other_id() {
            return self.by_other_id(id, &subject, note);
        }
        let own = match (&self.finder, note.guid.as_deref().and_then(parse_uuid), note.id) {
            (Some(finder), Some(guid), _) => finder.by_guid(&guid)?,
            (Some(finder), None, Some(id)) => finder.by_id(id, &subject)?,
            _ => None,
        };
        let Some(fingerprint) = &note.fingerprint else {
            return match own {
                Some(own) if self.keeps_ids || note.subject.is_none() => Ok((Some(own?), Place::Same)),
                Some(_) => Ok((None, Place::Unknown(unproven(note)))),
                None => {
                    self.notes.insert(UNCHECKED.to_owned());
                    Ok((None, Place::Same))
                }
            };
        };
        if let Some(Ok(own)) =
            own.filter(|own| own.as_ref().is_ok_and(|schema| schema.fingerprint() == Some(fingerprint)))
        {
            return Ok((Some(own), Place::Same));
        }
        if let Some(finder) = &mut self.finder {
            let likely = [Some(subject), note.subject.clone().flatten()].into_iter().flatten();
            if let Some(found) = finder.anywhere(fingerprint, likely)? {
                return Ok((Some(found.schema), Place::Id(found.id)));
            }
        }
        let Some(definition) = &note.definition else { return Ok((None, Place::Unknown(self.lacking(side, note)))) };
        let damaged =
            |cause: String| bad_input(format!("its definition is damaged: {cause}"), "Export the records again.");
        let definition: Definition =
            serde_json::from_str(definition.get()).map_err(|error| damaged(error.to_string()))?;
        let schema = Arc::new(definition.compile()?);
        if schema.fingerprint() != Some(fingerprint) {
            return Err(damaged("it does not have the fingerprint beside it".into()));
        }
        let can_register = self.finder.is_some() && !definition.encrypts;
        Ok((
            Some(schema),
            if can_register { Place::Lacking(definition) } else { Place::Unknown(self.lacking(side, note)) },
        ))
    }

    /// klane cannot give such a record another id, so its own must mean the same here.
    fn by_other_id(
        &mut self,
        id: OtherId,
        subject: &str,
        note: &SchemaNote,
    ) -> Result<(Option<Arc<Schema>>, Place), Problem> {
        // No other schema can have one of Glue's ids.
        let needs_no_check = matches!(id, OtherId::Glue(_)) && note.fingerprint.is_none();
        let finder = self.finder.as_ref().filter(|_| !needs_no_check);
        let own = finder.map(|finder| finder.by_other_id(id, subject)).transpose()?.flatten();
        Ok(match (own, &note.fingerprint) {
            (Some(Ok(own)), Some(printed)) if own.fingerprint() == Some(printed) => (Some(own), Place::Same),
            (Some(_), None) => (None, Place::Unknown(unproven(note))),
            (None, None) => {
                self.notes.insert(UNCHECKED.to_owned());
                (None, Place::Same)
            }
            (_, Some(_)) => {
                let cause =
                    format!("its id ({note}) does not lead to the same schema here, and klane cannot change it");
                let next_step = "Nothing was sent. Give --registry with the one that it came from, or --keep-schema-ids \
                                 if this topic's consumers use that.";
                (None, Place::Unknown(Problem::new(ErrorCode::SchemaMissing, cause, next_step)))
            }
        })
    }

    fn local(&self, name: &str, note: &SchemaNote) -> Result<Arc<Schema>, Problem> {
        let FormatChoice::Schema(chosen) = name.parse()? else {
            return Err(bad_input("that is not a schema", "Name it as file:PATH or type:NAME."));
        };
        let schema = BlockingSchemas(self.store.clone()).schema(&SchemaKey::Chosen(chosen.place), FrameCertainty::Firm);
        let schema = schema.map_err(|lack: SchemaMissing| lack.problem())?;
        if note.fingerprint.is_some() && note.fingerprint.as_deref() != schema.fingerprint() {
            return Err(bad_input("it is not the schema that the record was read with", "Export the records again."));
        }
        Ok(schema)
    }

    fn lacking(&self, side: Side, note: &SchemaNote) -> Problem {
        if self.finder.is_none() {
            let cause = format!("it names a schema ({note}), and no registry is set in which to find that");
            let next_step =
                "Nothing was sent. Give --registry URL, or --keep-schema-ids if both clusters use one registry.";
            return Problem::new(ErrorCode::NoRegistry, cause, next_step);
        }
        let next_step = format!(
            "Nothing was sent. Register it with `klane create schema {}-{} FILE`. A whole `klane export` holds its \
             schemas, and then klane offers to do that, unless they have rules for encryption.",
            self.topic,
            side.name()
        );
        Problem::new(
            ErrorCode::SchemaMissing,
            format!("this registry lacks its schema ({note} at its source)"),
            next_step,
        )
    }
}

fn unproven(note: &SchemaNote) -> Problem {
    let cause =
        format!("the line does not say what its schema ({note}) holds, and this registry may mean another by that");
    let next_step =
        "Nothing was sent. Export it again with --registry, or give --keep-schema-ids if it came from this registry.";
    Problem::new(ErrorCode::SchemaUnproven, cause, next_step)
}
