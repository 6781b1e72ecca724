//! The schemas that one decoder has used, kept where its threads reach them with no lock.

use std::sync::Arc;

use arc_swap::ArcSwap;
use foldhash::HashMap;

use super::schema::{FrameCertainty, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaSource};
use super::{FormatChoice, Formats, SchemaPlace, SchemaTag, Side};

/// Past this many, each use asks the source's own cache.
const MOST_KEPT: usize = 512;

type ByTag<T> = ArcSwap<HashMap<(Side, SchemaTag), Arc<T>>>;

/// The schemas that one topic's decoder has met.
pub struct SchemaCache {
    topic: String,
    chosen: [Option<SchemaPlace>; 2],
    source: Arc<dyn SchemaSource>,
    schemas: ByTag<Schema>,
    labels: ByTag<SchemaLabel>,
}

impl SchemaCache {
    pub fn new(topic: &str, formats: &Formats, source: Arc<dyn SchemaSource>) -> Self {
        let chosen = [&formats.key, &formats.value].map(|choice| match choice {
            FormatChoice::Schema(chosen) => Some(chosen.place.clone()),
            _ => None,
        });
        Self { topic: topic.into(), chosen, source, schemas: ByTag::default(), labels: ByTag::default() }
    }

    /// Empty with no registry.
    pub fn identity(&self) -> &str {
        self.source.identity()
    }

    pub fn source(&self) -> &dyn SchemaSource {
        &*self.source
    }

    pub fn key(&self, side: Side, tag: SchemaTag) -> SchemaKey {
        let subject = || format!("{}-{}", self.topic, side.name());
        let framed = |id| SchemaKey::Framed { id, subject: subject() };
        match tag {
            SchemaTag::Id(id) => framed(id),
            SchemaTag::Guid(guid) => SchemaKey::Guid(guid),
            SchemaTag::Other(id) => SchemaKey::Other { id, subject: subject() },
            SchemaTag::Chosen => self.chosen[side as usize].clone().map_or_else(|| framed(0), SchemaKey::Chosen),
        }
    }

    #[inline]
    pub fn with<T>(
        &self,
        side: Side,
        tag: SchemaTag,
        certainty: FrameCertainty,
        then: impl FnOnce(&Schema) -> T,
    ) -> Result<T, SchemaMissing> {
        if let Some(schema) = self.schemas.load().get(&(side, tag)) {
            return Ok(then(schema));
        }
        let schema = self.source.schema(&self.key(side, tag), certainty)?;
        keep(&self.schemas, (side, tag), &schema);
        Ok(then(&schema))
    }

    /// One that has been used already. It never asks the source.
    pub fn known<T>(&self, side: Side, tag: SchemaTag, then: impl FnOnce(&Schema) -> T) -> Option<T> {
        self.schemas.load().get(&(side, tag)).map(|schema| then(schema))
    }

    pub fn label(&self, side: Side, tag: SchemaTag) -> Arc<SchemaLabel> {
        if let Some(label) = self.labels.load().get(&(side, tag)) {
            return label.clone();
        }
        let key = self.key(side, tag);
        let label = self.source.label(&key).inspect(|label| keep(&self.labels, (side, tag), label));
        label.unwrap_or_else(|| SchemaLabel::of(&key).into())
    }

    /// Of the text of the schema that the user chose for this side; 0 if there is none.
    pub fn chosen_digest(&self, side: Side) -> u64 {
        let digest = || self.with(side, SchemaTag::Chosen, FrameCertainty::Firm, |schema| schema.digest).ok();
        self.chosen[side as usize].as_ref().and_then(|_| digest()).unwrap_or(0)
    }
}

fn keep<T>(kept: &ByTag<T>, key: (Side, SchemaTag), value: &Arc<T>) {
    if kept.load().len() < MOST_KEPT {
        kept.rcu(|old| {
            old.iter()
                .map(|(key, value)| (*key, value.clone()))
                .chain([(key, value.clone())])
                .collect::<HashMap<_, _>>()
        });
    }
}
