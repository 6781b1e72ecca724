//! The registry's subjects, their versions, and the schema ids in use.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::resume_unwind;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Lane, LaneContext, ReadOutcome};
use crate::model::{Problem, off_thread};
use crate::payload::SchemaMissing;
use crate::payload::registry::{RegisteredSchema, Registry, SchemaStore};
use crate::projection::subjects::{Subject, SubjectVersion, Subjects};
use crate::projection::{LaneId, Topology};
use crate::records::Decoders;

/// Requests at once, to a registry that can only be asked subject by subject.
const WORKERS: usize = 4;

/// Each subject's versions, or why they could not be read.
type SubjectListing = BTreeMap<String, Result<Vec<SubjectVersion>, SchemaMissing>>;

/// What the lane reads from. The engine makes it.
#[derive(Clone)]
pub struct SubjectsLane {
    store: Arc<SchemaStore>,
}

impl SubjectsLane {
    pub fn new(decoders: &Arc<Decoders>) -> Self {
        Self { store: decoders.store().clone() }
    }
}

impl Lane for SubjectsLane {
    const ID: LaneId = LaneId::Subjects;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let Ok(registry) = self.store.registry().cloned() else { return Ok(ReadOutcome::Off) };
        let previous = context.projection.subjects.load_full().unwrap_or_default();
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        let listing = move || list(&registry, &previous, &abandoned).map_err(|missing| missing.problem());
        let (listing, cut) = off_thread(listing).await?;
        let failure = listing.iter().find_map(|(name, versions)| {
            let problem = versions.as_ref().err()?.problem();
            Some(Problem { cause: format!("{name}: {}", problem.cause), ..problem })
        });
        let topology = context.projection.topology.load_full();
        context.projection.subjects.store(Some(table(listing, topology.as_deref(), self.store.ids_seen()).into()));
        Ok(cut.or(failure).map_or(ReadOutcome::Whole, ReadOutcome::Partial))
    }
}

/// With the reason why there may be more.
fn list(
    registry: &Registry,
    previous: &Subjects,
    abandoned: &CancellationToken,
) -> Result<(SubjectListing, Option<Problem>), SchemaMissing> {
    let (names, cut) = registry.list_subjects()?;
    let mut in_bulk: HashMap<String, Vec<SubjectVersion>> = HashMap::new();
    let all = registry.all_versions().unwrap_or_default();
    // A registry that ignores paging may have cut the last subject short.
    let doubtful = all.last().and_then(|last| last.subject.clone());
    for reply in all.into_iter().filter(|reply| reply.subject != doubtful) {
        if let (Some(subject), Some(number)) = (&reply.subject, reply.version) {
            in_bulk.entry(subject.clone()).or_default().push(summary(number, &reply));
        }
    }
    let (listed, rest): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| in_bulk.contains_key(name));
    let mut listing: SubjectListing =
        listed.into_iter().filter_map(|name| in_bulk.remove_entry(&name)).map(|(name, it)| (name, Ok(it))).collect();
    std::thread::scope(|scope| {
        let ask = |names: &[String]| -> Vec<_> {
            let names = names.iter().take_while(|_| !abandoned.is_cancelled());
            names.map(|name| (name.clone(), versions_of(registry, name, previous.get(name)))).collect()
        };
        let shares = rest.chunks(rest.len().div_ceil(WORKERS).max(1));
        let workers: Vec<_> = shares.map(|names| scope.spawn(move || ask(names))).collect();
        // A subject that is missing was deleted since it was listed.
        let answers = workers.into_iter().flat_map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
        listing.extend(answers.filter(|(_, versions)| !matches!(versions, Err(SchemaMissing::Missing))));
    });
    Ok((listing, cut))
}

/// A version never changes, so only new ones are fetched.
fn versions_of(
    registry: &Registry,
    name: &str,
    before: Option<&Arc<Subject>>,
) -> Result<Vec<SubjectVersion>, SchemaMissing> {
    let known = before.and_then(|subject| subject.versions.as_deref()).unwrap_or_default();
    let mut numbers = registry.version_numbers(name)?;
    numbers.sort_unstable();
    let version = |number: u32| match known.iter().find(|known| known.version == number) {
        Some(known) => Some(Ok(known.clone())),
        None => match registry.version(name, Some(number)) {
            Err(SchemaMissing::Missing) => None,
            reply => Some(reply.map(|reply| summary(number, &reply))),
        },
    };
    numbers.into_iter().filter_map(version).collect()
}

fn summary(version: u32, reply: &RegisteredSchema) -> SubjectVersion {
    SubjectVersion {
        version,
        id: reply.id,
        kind: reply.kind(),
        references: reply.references().to_vec(),
        seen_in: Vec::new(),
    }
}

fn table(listing: SubjectListing, topology: Option<&Topology>, ids_seen: Vec<(String, u32)>) -> Subjects {
    let mut seen: HashMap<u32, BTreeSet<Arc<str>>> = HashMap::new();
    for (topic, id) in ids_seen {
        seen.entry(id).or_default().insert(topic.into());
    }
    let mut referrers: HashMap<String, BTreeSet<Arc<str>>> = HashMap::new();
    for (name, versions) in &listing {
        for reference in versions.iter().flatten().flat_map(|version| &version.references) {
            referrers.entry(reference.subject.clone()).or_default().insert(name.as_str().into());
        }
    }
    let subjects = listing.into_iter().map(|(name, versions)| {
        let mut versions = versions.ok();
        let mut topics: BTreeSet<_> = topology.and_then(|topology| named_topic(&name, topology)).into_iter().collect();
        for version in versions.iter_mut().flatten() {
            version.seen_in = version.id.and_then(|id| seen.get(&id)).into_iter().flatten().cloned().collect();
            topics.extend(version.seen_in.iter().cloned());
        }
        let referenced_by = referrers.remove(&name).into_iter().flatten().collect();
        Arc::new(Subject { name: name.into(), versions, topics: topics.into_iter().collect(), referenced_by })
    });
    Subjects { subjects: subjects.collect() }
}

/// Serializers name a subject `TOPIC-key`, `TOPIC-value` or `TOPIC-RECORD`, and a record's name has no hyphen.
fn named_topic(subject: &str, topology: &Topology) -> Option<Arc<str>> {
    let (topic, ending) = subject.rsplit(':').next()?.rsplit_once('-')?;
    let is_record = ending.rsplit('.').next()?.starts_with(char::is_uppercase);
    let topic = topology.topics.get(topic)?;
    (is_record || matches!(ending, "key" | "value")).then(|| topic.name.clone())
}
