//! Which decoder reads a topic: the caller's formats, then the remembered ones, then the config file's.

mod remembered;
mod unmatched;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use globset::GlobMatcher;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::config::decoding::WrittenFormats;
use crate::config::{Paths, Protection, Settings};
use crate::model::{ErrorCode, Problem};
use crate::payload::registry::{BlockingSchemas, NonBlockingSchemas, RegistryTimeouts, SchemaStore};
use crate::payload::{
    Decoder, FormatChoice, Formats, FrameCertainty, Mask, SchemaKey, SchemaPlace, SchemaSource, Side,
};
use crate::projection::{LaneId, Projection, Topic};
use remembered::RememberedFormats;

/// When there are this many, all are dropped. Their schemas stay in the store.
const MAX_DECODERS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Reading,
    Writing,
    Showing,
}

/// Gives each topic's decoder, with its formats and masking rules.
pub struct Decoders {
    configured: Vec<(GlobMatcher, Formats)>,
    remembered: RememberedFormats,
    protection: Arc<Protection>,
    blocking: Arc<BlockingSchemas>,
    non_blocking: Arc<NonBlockingSchemas>,
    changes: DecoderEpoch,
    cache: Mutex<HashMap<DecoderKey, Arc<Decoder>>>,
}

/// The topic comes first, and the generation of the masking rules last.
type DecoderKey = (String, Formats, Purpose, u64);

#[derive(Clone)]
struct DecoderEpoch {
    count: Arc<AtomicU64>,
    projection: Arc<Projection>,
}

impl DecoderEpoch {
    fn announce(&self) {
        self.count.fetch_add(1, Relaxed);
        self.projection.commit(LaneId::Subjects);
    }
}

impl Decoders {
    pub fn new(settings: &Settings, projection: Arc<Projection>, _: &Handle) -> Result<Self, Problem> {
        let configured = settings.decoding.topics.iter().map(|entry| {
            let placed = |problem: Problem| {
                Problem::new(ErrorCode::BadConfig, format!("{}: {}", entry.source, problem.cause), problem.next_step)
            };
            Ok((entry.topics.clone(), parse(&entry.formats, &settings.paths).map_err(placed)?))
        });
        let store = Arc::new(SchemaStore::new(&settings.decoding, RegistryTimeouts::USUAL));
        let changes = DecoderEpoch { count: Arc::default(), projection };
        let notifier = changes.clone();
        Ok(Self {
            configured: configured.collect::<Result<_, Problem>>()?,
            remembered: RememberedFormats::open(&settings.paths, &settings.cluster_name),
            protection: settings.connection.protection.clone(),
            blocking: Arc::new(BlockingSchemas(store.clone())),
            non_blocking: Arc::new(NonBlockingSchemas::new(store, move || notifier.announce())),
            changes,
            cache: Mutex::default(),
        })
    }

    pub fn store(&self) -> &Arc<SchemaStore> {
        &self.blocking.0
    }

    /// For masking, queries and the index. It may wait for a schema.
    pub fn for_reading(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.get(topic, formats, Purpose::Reading)
    }

    pub fn for_reading_each(&self, topics: &[Arc<Topic>], formats: &Formats) -> Vec<Arc<Decoder>> {
        topics.iter().map(|topic| self.for_reading(&topic.name, formats)).collect()
    }

    /// For output, which `base64` changes. It may wait for a schema.
    pub fn for_writing(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.get(topic, formats, Purpose::Writing)
    }

    /// Never waits.
    pub fn for_showing(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.get(topic, formats, Purpose::Showing)
    }

    /// Rises, with a commit, whenever a record on the screen may decode differently.
    pub fn epoch(&self) -> u64 {
        self.changes.count.load(Relaxed) + self.protection.generation()
    }

    pub fn remembered(&self, topic: &str) -> Formats {
        self.remembered.get(topic)
    }

    /// Why the remembered formats are not in use, if they are not.
    pub fn store_problem(&self) -> Option<Problem> {
        self.remembered.problem()
    }

    /// They hold for this run even if they cannot be stored. It waits for the disk.
    pub fn remember(&self, topic: &str, formats: &Formats) -> Result<(), Problem> {
        let stored = self.remembered.set(topic, formats);
        self.cache.lock().retain(|(name, ..), _| name != topic);
        self.changes.announce();
        stored
    }

    /// Fails if a schema that the formats name cannot be used. It may wait for the registry.
    pub fn check_schemas(&self, formats: &Formats) -> Result<(), Problem> {
        for choice in [&formats.key, &formats.value] {
            let FormatChoice::Schema(chosen) = choice else { continue };
            let schema = self.blocking.schema(&SchemaKey::Chosen(chosen.place.clone()), FrameCertainty::Firm);
            let checked = schema.map_err(|missing| missing.problem()).and_then(|schema| schema.check_choice(chosen));
            checked.map_err(|problem| match chosen.place {
                SchemaPlace::File(_) => problem,
                _ => Problem { cause: format!("{choice}: {}", problem.cause), ..problem },
            })?;
        }
        Ok(())
    }

    /// Fails if the formats would change how a masked part is read.
    pub fn check_masking(&self, topic: &str, formats: &Formats) -> Result<(), Problem> {
        let Some(mask) = self.mask(topic) else { return Ok(()) };
        let asked = formats.for_queries().or(&Formats::default());
        if unmasked_only(asked.clone(), &mask) == asked {
            return Ok(());
        }
        let cause = format!("masking rules apply to that part of {topic}, and another format could bypass them");
        let next_step = "Set its format in the config file, under the cluster's `topics`, and use -c.";
        Err(Problem::new(ErrorCode::Masked, cause, next_step))
    }

    fn mask(&self, topic: &str) -> Option<Mask> {
        Mask::for_topic(&self.protection.in_force().rules, topic)
    }

    fn get(&self, topic: &str, formats: &Formats, purpose: Purpose) -> Arc<Decoder> {
        let mut cache = self.cache.lock();
        if cache.len() >= MAX_DECODERS {
            cache.clear();
        }
        let entry = cache.entry((topic.to_owned(), formats.clone(), purpose, self.protection.generation()));
        entry.or_insert_with(|| Arc::new(self.make(topic, formats, purpose))).clone()
    }

    fn make(&self, topic: &str, asked: &Formats, purpose: Purpose) -> Decoder {
        let mask = self.mask(topic);
        let chosen = [asked.clone(), self.remembered.get(topic)].map(|formats| match &mask {
            Some(mask) => unmasked_only(formats, mask),
            None => formats,
        });
        let configured = self.configured.iter().filter(|(topics, _)| topics.is_match(topic)).map(|(_, it)| it.clone());
        let layers = chosen.into_iter().chain(configured);
        let layers = layers.map(|formats| if purpose == Purpose::Reading { formats.for_queries() } else { formats });
        let formats = layers.fold(Formats::default(), |stronger, weaker| stronger.or(&weaker));
        let source: Arc<dyn SchemaSource> =
            if purpose == Purpose::Showing { self.non_blocking.clone() } else { self.blocking.clone() };
        Decoder::for_topic(topic, formats, source, mask)
    }
}

/// Under another format a hidden field would have another name, and its rule would miss it.
fn unmasked_only(mut formats: Formats, mask: &Mask) -> Formats {
    for (side, choice) in [(Side::Key, &mut formats.key), (Side::Value, &mut formats.value)] {
        if mask.touches(side) && *choice != FormatChoice::Base64 {
            *choice = FormatChoice::Auto;
        }
    }
    formats.headers.retain(|name, _| !mask.touches_header(name.as_bytes()));
    formats
}

fn parse(written: &WrittenFormats, paths: &Paths) -> Result<Formats, Problem> {
    let side = |text: &Option<String>| {
        let mut choice = text.as_deref().map_or(Ok(FormatChoice::Auto), str::parse)?;
        if let FormatChoice::Schema(chosen) = &mut choice
            && let SchemaPlace::File(path) = &mut chosen.place
        {
            *path = paths.locate(path);
        }
        Ok::<_, Problem>(choice)
    };
    let headers = written.headers.iter().map(|(name, text)| Ok((name.clone(), FormatChoice::parse_for_header(text)?)));
    Ok(Formats {
        key: side(&written.key)?,
        value: side(&written.value)?,
        headers: headers.collect::<Result<_, Problem>>()?,
    })
}
