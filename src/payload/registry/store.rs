//! Every schema that has been asked for, compiled once, and two ways to ask: one that waits and one that never does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::single_flight::SingleFlight;
use super::{RegisteredSchema, Registry, RegistryTimeouts, local};
use crate::config::decoding::{DecodingSettings, RegistrySettings};
use crate::model::{ErrorCode, Problem};
use crate::payload::{FrameCertainty, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaPlace, SchemaSource};
use crate::projection::subjects::SchemaKind;

/// For one topic's keys or values. Binary keys that start with a zero would otherwise cost a request each.
const MOST_DOUBTFUL_MISSES: usize = 64;
const MOST_IN_BACKGROUND: usize = 4;
/// A name is only a nicety, so a registry that withholds it is asked again this many times less often.
const LABEL_PATIENCE: u32 = 12;

/// A schema, and what its reply said of its name.
type LabelledSchema = (Arc<Schema>, Arc<SchemaLabel>);

/// One cluster's schemas, from its registry and from files.
pub struct SchemaStore {
    registry: Option<Arc<Registry>>,
    identity: String,
    folders: Vec<PathBuf>,
    local_types: OnceLock<local::LocalTypes>,
    schemas: SingleFlight<SchemaKey, LabelledSchema>,
    labels: SingleFlight<SchemaKey, Arc<SchemaLabel>>,
    /// By `TOPIC-key` or `TOPIC-value`, so that numbers in one topic do not hide the schemas of another.
    doubtful_misses: Mutex<BTreeMap<String, usize>>,
    /// The ids that records have named, by `TOPIC-key` or `TOPIC-value`.
    seen: Mutex<BTreeMap<String, BTreeSet<u32>>>,
}

impl SchemaStore {
    pub fn new(settings: &DecodingSettings, timeouts: RegistryTimeouts) -> Self {
        Self {
            registry: settings.registry.as_ref().map(|registry| Arc::new(Registry::new(registry, timeouts))),
            identity: settings.registry.as_ref().map(RegistrySettings::identity).unwrap_or_default(),
            folders: settings.schemas.clone(),
            local_types: OnceLock::new(),
            schemas: SingleFlight::new(timeouts.outage),
            labels: SingleFlight::new(timeouts.outage * LABEL_PATIENCE),
            doubtful_misses: Mutex::default(),
            seen: Mutex::default(),
        }
    }

    pub fn registry(&self) -> Result<&Arc<Registry>, SchemaMissing> {
        self.registry.as_ref().ok_or(SchemaMissing::NoRegistry)
    }

    fn local_types(&self) -> &local::LocalTypes {
        self.local_types.get_or_init(|| local::LocalTypes::read(&self.folders))
    }

    /// Of the local Protobuf files, from which a registry's schema takes the type of an `Any`. `None` if there are none.
    pub fn local_types_digest(&self) -> Option<u64> {
        self.registry.as_ref().and_then(|_| self.local_types().digest)
    }

    /// Each topic whose records have named a schema since klane started, with that schema's id.
    pub fn ids_seen(&self) -> Vec<(String, u32)> {
        let seen = self.seen.lock();
        let topic = |subject: &str| subject.rsplit_once('-').map_or(subject, |(topic, _)| topic).to_owned();
        seen.iter().flat_map(|(subject, ids)| ids.iter().map(move |&id| (topic(subject), id))).collect()
    }

    /// The answers that need no work.
    fn at_once(&self, key: &SchemaKey, certainty: FrameCertainty) -> Option<Result<LabelledSchema, SchemaMissing>> {
        let is_local = matches!(
            key,
            SchemaKey::Chosen(SchemaPlace::File(_) | SchemaPlace::Type(_)) | SchemaKey::AvroFingerprint(_)
        );
        if self.registry.is_none() && !is_local {
            return Some(Err(SchemaMissing::NoRegistry));
        }
        let has_had_enough = certainty == FrameCertainty::Doubtful && self.count_misses(key, 0) >= MOST_DOUBTFUL_MISSES;
        has_had_enough.then(|| self.schemas.known(key).filter(Result::is_ok).unwrap_or(Err(SchemaMissing::Missing)))
    }

    fn count_misses(&self, key: &SchemaKey, more: usize) -> usize {
        let (SchemaKey::Framed { subject, .. } | SchemaKey::Other { subject, .. }) = key else { return 0 };
        let mut misses = self.doubtful_misses.lock();
        if more > 0 {
            *misses.entry(subject.clone()).or_default() += more;
        }
        misses.get(subject).copied().unwrap_or(0)
    }

    fn load(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<LabelledSchema, SchemaMissing> {
        let label = SchemaLabel::of(key);
        let reply = match key {
            SchemaKey::Chosen(SchemaPlace::File(path)) => {
                return Ok((local::file(path, &self.folders)?.into(), label.into()));
            }
            SchemaKey::AvroFingerprint(fingerprint) => {
                let schema = local::with_fingerprint(*fingerprint, &self.folders)?.ok_or(SchemaMissing::Missing)?;
                return Ok((schema.into(), label.into()));
            }
            SchemaKey::Chosen(SchemaPlace::Type(name)) => {
                return Ok((local::named(name, &self.folders)?.into(), label.into()));
            }
            SchemaKey::Chosen(SchemaPlace::Subject(name, version)) => self.registry()?.version(name, *version),
            SchemaKey::Chosen(SchemaPlace::Id(id)) => self.registry()?.by_id(*id, None),
            SchemaKey::Framed { id, subject } => self.registry()?.by_framed_id(*id, subject),
            SchemaKey::Other { id, subject } => self.registry()?.by_other_id(*id, subject),
            SchemaKey::Guid(guid) => self.registry()?.by_guid(guid),
        };
        if certainty == FrameCertainty::Doubtful
            && matches!(reply, Err(SchemaMissing::Missing))
            && self.schemas.known(key).is_none()
        {
            self.count_misses(key, 1);
        }
        let reply = reply?;
        let schema = self.compile(&reply)?;
        if let (SchemaKey::Framed { id, subject }, FrameCertainty::Firm, None) = (key, certainty, reply.other_id) {
            self.seen.lock().entry(subject.clone()).or_default().insert(*id);
        }
        let subject = reply.subject.or(label.subject);
        let version = reply.version.or(label.version);
        Ok((
            schema.into(),
            SchemaLabel { id: label.id.or(reply.id), subject, version, other_id: reply.other_id, ..label }.into(),
        ))
    }

    fn compile(&self, root: &RegisteredSchema) -> Result<Schema, SchemaMissing> {
        match self.registry()?.definition(root) {
            // JSON is read without its schema.
            Err(_) if root.kind() == SchemaKind::Json => Ok(Schema::json(None)),
            definition => {
                let definition = definition?;
                let schema = definition.compile()?;
                let local = if schema.uses_any() { &self.local_types().files[..] } else { &[] };
                Ok(if local.is_empty() { schema } else { definition.compile_among(local)? })
            }
        }
    }

    /// Older registries give a schema by id with no name, which then takes a request of its own.
    fn name(&self, key: &SchemaKey, known: Arc<SchemaLabel>) -> Result<Arc<SchemaLabel>, SchemaMissing> {
        let hint = if let SchemaKey::Framed { subject, .. } = key { Some(subject.as_str()) } else { None };
        let lacks_name = known.subject.is_none() || known.version.is_none();
        let Some(id) = known.id.filter(|_| lacks_name && known.other_id.is_none()) else {
            return Ok(known);
        };
        let uses = self.registry()?.uses_of(id, hint)?;
        let is_hinted = |subject: &str| hint.is_some_and(|hint| subject.rsplit(':').next() == Some(hint));
        let best = uses
            .into_iter()
            .max_by_key(|found| (is_hinted(&found.subject), found.version))
            .ok_or(SchemaMissing::Missing)?;
        Ok(SchemaLabel { subject: Some(best.subject), version: Some(best.version), ..SchemaLabel::clone(&known) }
            .into())
    }
}

/// For scans and headless output.
pub struct BlockingSchemas(pub Arc<SchemaStore>);

impl BlockingSchemas {
    fn found(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<LabelledSchema, SchemaMissing> {
        self.0.at_once(key, certainty).unwrap_or_else(|| self.0.schemas.get(key, || self.0.load(key, certainty)))
    }
}

impl SchemaSource for BlockingSchemas {
    fn schema(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        self.found(key, certainty).map(|(schema, _)| schema)
    }

    fn label(&self, key: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        let (_, known) = self.found(key, FrameCertainty::Firm).ok()?;
        self.0.labels.get(key, || self.0.name(key, known)).ok()
    }

    fn identity(&self) -> &str {
        &self.0.identity
    }
}

/// For the screen: it gives what is there, fetches the rest in the background, and calls back when that has come.
#[derive(Clone)]
pub struct NonBlockingSchemas {
    store: Arc<SchemaStore>,
    running: Arc<AtomicUsize>,
    on_landing: Arc<dyn Fn() + Send + Sync>,
}

impl NonBlockingSchemas {
    pub fn new(store: Arc<SchemaStore>, on_landing: impl Fn() + Send + Sync + 'static) -> Self {
        Self { store, running: Arc::default(), on_landing: Arc::new(on_landing) }
    }

    /// What cannot start now is asked for again after the next landing.
    fn ask<V: Clone + 'static>(
        &self,
        cache_of: fn(&SchemaStore) -> &SingleFlight<SchemaKey, V>,
        key: &SchemaKey,
        work: impl FnOnce(&SchemaStore, &SchemaKey) -> Result<V, SchemaMissing> + Send + 'static,
    ) -> Result<V, SchemaMissing> {
        let may_start = self.running.load(Relaxed) < MOST_IN_BACKGROUND;
        let cache = cache_of(&self.store);
        let (answer, is_mine) = cache.peek(key, may_start);
        // If a scan is fetching it, that landing must reach the screen too.
        if !(is_mine || (may_start && matches!(answer, Err(SchemaMissing::Pending)) && cache.watch(key))) {
            return answer;
        }
        self.running.fetch_add(1, Relaxed);
        let this = self.clone();
        let own_key = key.clone();
        let started = std::thread::Builder::new().name("schema".into()).spawn(move || {
            let cache = cache_of(&this.store);
            let work = || work(&this.store, &own_key);
            drop(if is_mine { cache.fly(&own_key, work) } else { cache.get(&own_key, work) });
            this.running.fetch_sub(1, Relaxed);
            (this.on_landing)();
        });
        if let Err(error) = started {
            self.running.fetch_sub(1, Relaxed);
            let problem =
                Problem::new(ErrorCode::Internal, format!("cannot start a thread: {error}"), "Check `ulimit -u`.");
            return if is_mine { cache.fly(key, || Err(problem.into())) } else { answer };
        }
        answer
    }

    fn found(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<LabelledSchema, SchemaMissing> {
        let fetch = || self.ask(|store| &store.schemas, key, move |store, key| store.load(key, certainty));
        self.store.at_once(key, certainty).unwrap_or_else(fetch)
    }
}

impl SchemaSource for NonBlockingSchemas {
    fn schema(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        self.found(key, certainty).map(|(schema, _)| schema)
    }

    fn label(&self, key: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        let (_, known) = self.found(key, FrameCertainty::Firm).ok()?;
        self.ask(|store| &store.labels, key, move |store, key| store.name(key, known)).ok()
    }

    fn identity(&self) -> &str {
        &self.store.identity
    }
}
