//! Plans that add records. The whole input is checked and encoded first, so that a bad line sends nothing.

mod draft;
mod input;
mod matching;
mod other_serializers;
mod parts;
mod placement;
mod preview;
mod registering;
mod resume;
mod router;
mod sending;
mod spool;
#[cfg(test)]
mod tests;
mod tombstones;

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

pub use draft::SampleRequest;
pub use input::{InputFormat, LineFields, parse_separator};
pub(super) use placement::Placement;
pub(super) use preview::first_record;

use super::offsets::partitions_of;
use super::{ChangePlan, Changes, Item, ItemValue, PlanSummary, Step, counted, off_thread, usage};
use crate::model::{Advice, ErrorCode, Header, Problem, text};
use crate::payload::{Formats, Side};
use input::DraftRecord;
use matching::SchemaMatches;
use parts::Parts;
use registering::{Registrations, TargetSchemaId};
use resume::UnfinishedRuns;
use router::{PartitionOptions, RecordRouter, awaits_key_id, translate};
use sending::ProduceExecutor;
use spool::{Spool, SpoolWriter};
use tombstones::KeyLookup;

/// What to write, where, and how to encode it.
pub struct ProduceOptions {
    pub topic: String,
    /// It is read to its end while planning, on a thread that may block.
    pub input: Box<dyn Read + Send>,
    /// Where the input is from. Its name may tell its layout.
    pub path: Option<PathBuf>,
    pub layout: InputFormat,
    /// For records that have none.
    pub key: Option<String>,
    /// A line has its key before this.
    pub key_separator: Option<String>,
    /// The field of each value that is also its key.
    pub key_field: Option<String>,
    /// For the console consumer's lines, if they do not show it.
    pub line_fields: Option<LineFields>,
    /// Every value is null, and each line is a key.
    pub tombstones: bool,
    /// Added after a record's own.
    pub headers: Vec<Header>,
    /// `auto` is the topic's format in the config file, or else its subject's latest schema, or else the bytes given.
    pub formats: Formats,
    pub partition: Option<i32>,
    /// A record that names its partition goes there, whatever its key.
    pub keep_partitions: bool,
    /// A record's own timestamp is not kept.
    pub now: bool,
    /// Records a second.
    pub rate: Option<u32>,
    /// The records came from this cluster's registry, so their schema ids are copied unchecked.
    pub keep_schema_ids: bool,
    /// The plan may register the schemas that exported records need. Otherwise their lack is an error.
    pub register_schemas: bool,
    /// Tombstones go where their keys are found. Otherwise they are placed as any record is.
    pub look_up_keys: bool,
    /// An unfinished change whose records are left out.
    pub resumes: Option<u64>,
}

impl ProduceOptions {
    pub fn new(topic: &str, input: impl Read + Send + 'static, layout: InputFormat) -> Self {
        Self {
            topic: topic.to_owned(),
            input: Box::new(input),
            path: None,
            layout,
            key: None,
            key_separator: None,
            key_field: None,
            line_fields: None,
            tombstones: false,
            headers: Vec::new(),
            formats: Formats::default(),
            partition: None,
            keep_partitions: false,
            now: false,
            rate: None,
            keep_schema_ids: false,
            register_schemas: true,
            look_up_keys: true,
            resumes: None,
        }
    }

    fn is_named_csv(&self) -> bool {
        let name = self.path.as_ref().map(|path| path.to_string_lossy().to_ascii_lowercase()).unwrap_or_default();
        [".csv", ".tsv"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
    }
}

/// `NAME=VALUE`. With no `=`, the value is null.
pub fn parse_header(text: &str) -> Header {
    match text.split_once('=') {
        Some((name, value)) => Header { name: name.into(), value: Some(value.into()) },
        None => Header { name: text.into(), value: None },
    }
}

/// The input, encoded and checked, before any record has a partition.
struct Prepared {
    spool: Spool,
    total: u64,
    targets: Vec<TargetSchemaId>,
    registrations: Registrations,
    lookup: KeyLookup,
    /// Some record is placed by its key.
    has_keys: bool,
    /// And that key's bytes wait for a schema's id.
    awaits_ids: bool,
    /// How the input was read.
    reading: Vec<Advice>,
    notes: Vec<String>,
}

impl Changes {
    pub(super) async fn plan_produce(&self, produce: ProduceOptions) -> Result<ChangePlan, Problem> {
        let topic = self.open_topic(&produce.topic).await?;
        partitions_of(&topic, produce.partition.as_slice())?;
        let name = produce.topic.clone();
        let width = topic.partitions.len();
        let ProduceOptions { now, rate, resumes, .. } = produce;
        let partition_options =
            PartitionOptions { partition: produce.partition, keeps_partitions: produce.keep_partitions };
        let unfinished = UnfinishedRuns::new(&self.data_dir, &self.cluster().await?);
        let mut of_others = self.sides_of_other_serializers(&name).await?;
        // A tombstone takes its key's bytes from the topic.
        of_others.retain(|_| !(produce.tombstones && produce.look_up_keys));
        let changes = self.clone();
        let lists = unfinished.clone();
        let Prepared { spool, total, targets, registrations, lookup, has_keys, awaits_ids, reading, mut notes } =
            off_thread(move || changes.prepare(produce, partition_options, of_others, &lists)).await?;

        let mut tombstone_targets = HashMap::new();
        if !lookup.is_empty() {
            let note;
            (tombstone_targets, note) = self.look_up(lookup, partition_options.partition).await?;
            notes.push(note);
        }
        let mut placement = match has_keys && width > 1 {
            true => self.placement(&name, width).await,
            false => Placement::unchecked(self.client.partitioner()),
        };
        notes.extend(placement.note.take());
        let first_turn = fastrand::u64(..width as u64);
        let routes = Arc::new(RecordRouter {
            topic: name.clone(),
            spool,
            width,
            partition_options,
            placement,
            tombstone_targets,
            first_turn,
        });
        let changes = self.clone();
        let own_routes = routes.clone();
        let own_targets = targets.clone();
        let (counts, first) =
            off_thread(move || Ok((own_routes.count(&own_targets)?, changes.first_record(&own_routes, &own_targets)?)))
                .await?;

        let counts = Some(counts).filter(|_| !awaits_ids);
        let partitions: Vec<i32> = counts
            .as_ref()
            .map_or_else(|| (0..width as i32).collect(), |by_partition| by_partition.keys().copied().collect());
        let adding = partitions.iter().map(|&partition| {
            let item = Item::Records { topic: name.clone(), partition };
            match counts.as_ref().map(|counts| counts[&partition]) {
                Some((count, bytes)) => {
                    Step::new(item, ItemValue::Absent, ItemValue::Number(count as i64)).noting(text::size(bytes))
                }
                None => Step::new(item, ItemValue::Absent, ItemValue::Text("by key".into()))
                    .noting("once the keys have their id".to_owned()),
            }
        });
        let summary = PlanSummary {
            steps: registrations.steps.iter().cloned().chain(adding).collect(),
            notes: reading.into_iter().chain(notes.into_iter().chain(first).map(Into::into)).collect(),
            ..PlanSummary::new(format!("Produce {} to {name}", counted(total, "record")), &name)
        };
        let registrations = registrations.into();
        let work =
            ProduceExecutor { routes, targets, registrations, partitions, counts, now, rate, unfinished, resumes };
        self.plan_of(summary, work).await
    }

    fn prepare(
        &self,
        mut produce: ProduceOptions,
        partition_options: PartitionOptions,
        of_other_serializers: Vec<Side>,
        unfinished: &UnfinishedRuns,
    ) -> Result<Prepared, Problem> {
        let input = std::mem::replace(&mut produce.input, Box::new(std::io::empty()));
        let topic = &produce.topic;
        let matches = SchemaMatches::new(self.decoders.store().clone(), topic, produce.keep_schema_ids);
        let mut parts = Parts::new(self.decoders.clone(), topic, &produce.formats, matches);
        parts.of_other_serializers = of_other_serializers;
        let mut sent = produce.resumes.map(|change| unfinished.load(change)).transpose()?;
        let mut spool_writer = SpoolWriter::new(&self.data_dir)?;
        let mut total = 0;
        let mut tombstones = 0_u64;
        let mut left_out = 0_u64;
        let reading = input::read(input, &produce, &mut parts, &self.data_dir, &mut |mut draft: DraftRecord| {
            draft.headers.extend_from_slice(&produce.headers);
            if sent.as_mut().is_some_and(|sent| sent.take(resume::hash(topic, &draft))) {
                left_out += 1;
                return Ok(());
            }
            (total, tombstones) = (total + 1, tombstones + u64::from(draft.value.is_none()));
            spool_writer.add(&draft)
        })?;

        let mut notes = Vec::new();
        if let Some(change) = produce.resumes {
            if left_out == 0 {
                let cause = format!("the input has none of the records that change {change} wrote");
                return Err(usage(cause, "Give the same topic, input and options as then, or leave out --resume."));
            }
            notes.push(format!("It leaves out the {} that change {change} wrote.", counted(left_out, "record")));
        }
        let Parts { mut matches, notes: of_encoding, .. } = parts;
        notes.extend(of_encoding.into_iter().chain(std::mem::take(&mut matches.notes)));
        let registrations = plan_registrations(&mut matches, produce.register_schemas, &mut notes)?;
        if tombstones > 0 {
            let tombstones = counted(tombstones, "tombstone");
            notes.push(format!("It holds {tombstones}; on a compacted topic each deletes its key's records."));
        }

        let spool = spool_writer.finish()?;
        let targets = matches.targets;
        let mut lookup = KeyLookup::new(topic, self.decoders.for_reading(topic, &Formats::default()));
        let mut has_keys = false;
        let mut awaits_ids = false;
        spool.replay(|draft| {
            let is_by_key = draft.key.is_some() && partition_options.partition_of(&draft).is_none();
            let is_open = is_by_key || partition_options.partition.is_some() && !draft.is_copy;
            let awaits = awaits_key_id(&draft, &targets);
            let is_sought = draft.value.is_none() && is_open && produce.look_up_keys;
            // A tombstone that must find its key has no use for the partitioner.
            has_keys |= is_by_key && (!is_sought || draft.is_copy);
            awaits_ids |= is_by_key && awaits;
            if is_sought && awaits && !draft.is_copy {
                let cause = "the registry lacks the schema of a tombstone's key, so the topic cannot hold that key";
                let next_step = "Nothing was sent. Check the cluster, or give --no-key-lookup.";
                return Err(Problem::new(ErrorCode::Tombstone, cause, next_step));
            }
            if is_sought && !awaits {
                lookup.seek(&translate(draft, &targets)?)?;
            }
            Ok(true)
        })?;
        if !lookup.is_empty() && tombstones < total {
            spool.replay(|draft| translate(draft, &targets).map(|draft| lookup.see_in_input(&draft)).map(|()| true))?;
        }
        Ok(Prepared { spool, total, targets, registrations, lookup, has_keys, awaits_ids, reading, notes })
    }

    fn first_record(&self, routes: &RecordRouter, targets: &[TargetSchemaId]) -> Result<Vec<String>, Problem> {
        let decoder = self.decoders.for_reading(&routes.topic, &Formats::default());
        let mut lines = Vec::new();
        routes.replay(targets, |_, draft, partitions| {
            let unregistered = draft.schemas.map(|place| match &targets[place?] {
                TargetSchemaId::Unregistered(schema) => Some(schema.clone()),
                TargetSchemaId::Id(_) => None,
            });
            lines = first_record(&preview::as_record(&routes.topic, partitions[0], draft), &decoder, unregistered);
            Ok(false)
        })?;
        Ok(lines)
    }
}

fn plan_registrations(
    matches: &mut SchemaMatches,
    may_register: bool,
    notes: &mut Vec<String>,
) -> Result<Registrations, Problem> {
    let wanted = std::mem::take(&mut matches.wanted);
    let Some(finder) = matches.finder().filter(|_| !wanted.is_empty()) else { return Ok(Registrations::default()) };
    let lacking = format!(
        "{} that the records need ({} at their source)",
        counted(wanted.len(), "schema"),
        super::listed(wanted.iter().map(|missing| missing.source.clone()))
    );
    if !may_register {
        let next_step = "Nothing was sent. Add --register-schemas to register what is lacking; --dry-run shows where.";
        return Err(Problem::new(ErrorCode::SchemaMissing, format!("this registry lacks {lacking}"), next_step));
    }
    notes.push(format!(
        "This registry lacks {lacking}. Applying the plan registers what is lacking first; with --yes that takes \
         --register-schemas."
    ));
    Registrations::plan(wanted, finder)
}
