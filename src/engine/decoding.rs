//! Decoders, formats and schemas. Nothing here waits unless it is `async` or says so.
//!
//! The verdicts on a record come from its decoder: `trials`, `suggestions`, `header_suggestions` and `label`.

mod export;

use std::sync::Arc;

pub use export::{ExportEvent, ExportRequest, ExportSource, Exported};

use super::Engine;
use crate::model::{ErrorCode, Problem};
pub use crate::payload::registry::DiffLine;
use crate::payload::registry::{self, local};
use crate::payload::{ChosenSchema, Decoder, FormatChoice, Formats, SchemaMissing, SchemaPlace};
use crate::projection::subjects::{Reference, SchemaKind};

/// One line of a format picker.
#[derive(Clone, Debug)]
pub struct FormatOption {
    /// Its `Display` is its name, and parsing what a user types gives one too.
    pub choice: FormatChoice,
    pub meaning: &'static str,
}

/// One version of a subject, ready to show. Its texts are outside text.
#[derive(Clone, Debug)]
pub struct SchemaText {
    pub version: Option<u32>,
    pub id: Option<u32>,
    pub kind: SchemaKind,
    pub references: Vec<Reference>,
    /// Indented JSON, or `.proto` source.
    pub text: String,
}

impl Engine {
    /// The decoder to show this topic's records with. It never waits: a record whose schema has yet to come is
    /// `pending`, the schema is fetched in the background, and [`Self::decoding_epoch`] rises when it lands.
    pub fn decoder(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.0.decoders.for_showing(topic, formats)
    }

    /// The same, but it may wait for a schema.
    pub fn waiting_decoder(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.0.decoders.for_writing(topic, formats)
    }

    /// Look at it after each commit. If it has risen, take decoders anew and drop what was drawn with the old ones.
    pub fn decoding_epoch(&self) -> u64 {
        self.0.decoders.epoch()
    }

    /// The plain formats, then the cluster's local types, then the registry's subjects as the lane last saw them.
    pub async fn format_options(&self) -> Vec<FormatOption> {
        let words = FormatChoice::WORDS.into_iter().map(|(choice, _, meaning)| FormatOption { choice, meaning });
        let types = self.off_thread(|engine| Ok(local::type_names(&engine.settings().decoding.schemas))).await;
        let subjects = self.snapshot().subjects.unwrap_or_default();
        let option = |place, meaning| FormatOption {
            choice: FormatChoice::Schema(ChosenSchema { place, message: None }),
            meaning,
        };
        let types = types.into_iter().flatten().map(|name| option(SchemaPlace::Type(name), "a local schema"));
        let latest = |name: &str| option(SchemaPlace::Subject(name.into(), None), "the subject's latest version");
        words.chain(types).chain(subjects.subjects.iter().map(|subject| latest(&subject.name))).collect()
    }

    /// What the user chose for this topic earlier. [`Decoder::formats`] has those in force, with the config file's.
    pub fn remembered_formats(&self, topic: &str) -> Formats {
        self.0.decoders.remembered(topic)
    }

    /// Why no formats could be read from the store, if none could.
    pub fn remembered_formats_problem(&self) -> Option<Problem> {
        self.0.decoders.store_problem()
    }

    /// Fails if a schema that the formats name cannot be used, or if they would change how a masked part is read.
    pub async fn check_formats(&self, topics: Vec<String>, formats: Formats) -> Result<(), Problem> {
        if formats == Formats::default() {
            return Ok(());
        }
        // Only for the message: the decoders pass over such a format in any case.
        self.0.indexing.learn_cluster_id().await;
        self.off_thread(move |engine| {
            topics.iter().try_for_each(|topic| engine.0.decoders.check_masking(topic, &formats))?;
            engine.0.decoders.check_schemas(&formats)
        })
        .await
    }

    /// Checks the formats, and makes them this topic's for later reads and later runs. The default ones forget.
    /// With the code `store`, they hold for this run but could not be saved.
    pub async fn remember_formats(&self, topic: String, formats: Formats) -> Result<(), Problem> {
        self.check_formats(vec![topic.clone()], formats.clone()).await?;
        self.off_thread(move |engine| engine.0.decoders.remember(&topic, &formats)).await
    }

    /// How many subjects the registry lists, or `None` if there is no registry.
    pub async fn check_registry(&self) -> Option<Result<usize, Problem>> {
        let registry = self.0.decoders.store().registry().ok()?.clone();
        Some(self.off_thread(move |_| registry.subjects().map(|all| all.len()).map_err(|lack| lack.problem())).await)
    }

    /// With no version, the latest. A subject's versions, references and topics are in the snapshot's `subjects`.
    pub async fn schema_text(&self, subject: String, version: Option<u32>) -> Result<SchemaText, Problem> {
        self.off_thread(move |engine| {
            let reply = engine.0.decoders.store().registry().and_then(|registry| registry.version(&subject, version));
            let reply = reply.map_err(|lack| match (lack, version) {
                (SchemaMissing::Missing, Some(number)) => {
                    not_found(format!("the registry has no version {number} of {subject}"))
                }
                (SchemaMissing::Missing, None) => not_found(format!("the registry has no subject {subject}")),
                (lack, _) => lack.problem(),
            })?;
            let kind = reply.kind();
            let references = reply.references().to_vec();
            let text = registry::readable(&reply);
            Ok(SchemaText { version: reply.version.or(version), id: reply.id, kind, references, text })
        })
        .await
    }

    /// Every line of two versions, and of their lists of references, each marked as kept, removed or added.
    pub async fn schema_diff(&self, subject: String, old: u32, new: Option<u32>) -> Result<Vec<DiffLine>, Problem> {
        let both = tokio::try_join!(self.schema_text(subject.clone(), Some(old)), self.schema_text(subject, new))?;
        let [old, new] = <[SchemaText; 2]>::from(both).map(|schema| {
            let line = |reference: &Reference| {
                format!("// {} is {} v{}\n", reference.name, reference.subject, reference.version)
            };
            schema.references.iter().map(line).collect::<String>() + &schema.text
        });
        self.off_thread(move |_| Ok(registry::diff(&old, &new))).await
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let engine = self.clone();
        self.0.records.off_thread(move || work(&engine)).await?
    }
}

fn not_found(cause: String) -> Problem {
    Problem::new(ErrorCode::NotFound, cause, "`klane subjects` lists them, with their versions.")
}
