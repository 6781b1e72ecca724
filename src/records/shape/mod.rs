//! Which fields do the records have, and when did that change?

mod changes;
mod edge;
mod log;
mod origin;
mod series;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

pub use changes::{ChangeKind, ShapeChange};

use super::aggregate::{Aggregate, Question, Reads, ScannedRecord, Undecodable};
use super::{ReadSummary, Selection};
use crate::model::Problem;
use crate::query::flat::{FieldId, FieldSource, FieldTree, FlatRecord, Flattener, JsonKind, MAX_PASSES, SharedTree};
use changes::TopicShape;
use log::{Feature, LogShape};

/// A field counts once for each partition that has it, and takes about 3 kB there.
const MAX_FIELDS_OF_LOGS: usize = 100_000;

/// The question of `shape`.
pub struct Shape(pub Selection);

/// One field of one topic.
#[derive(Clone, Debug)]
pub struct FieldUse {
    pub topic: Arc<str>,
    /// As a query spells it, with `*` for a map's keys.
    pub field: String,
    /// Each type's name and its records, the commonest first. The elements of an array have `[]` after theirs.
    pub types: Vec<(String, u64)>,
    pub count: u64,
    /// Of the topic's records, from 0 to 1.
    pub share: f64,
    /// The least and the greatest time of its records.
    pub times: Option<(i64, i64)>,
    /// For its records, unless it is in a map.
    pub query: Option<String>,
}

impl FieldUse {
    pub fn type_names(&self) -> String {
        self.types.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// The answer of `shape`.
#[derive(Clone, Debug, Default)]
pub struct Shapes {
    pub records: u64,
    /// By topic and name.
    pub fields: Vec<FieldUse>,
    /// The oldest first.
    pub changes: Vec<ShapeChange>,
}

impl Question for Shape {
    type Answer = Shapes;

    fn answer(self, reads: &Reads<Shapes>) -> Result<(Shapes, ReadSummary), Problem> {
        let read = reads.plan(self.0)?;
        let mut tree = FieldTree::default();
        let mut passes = 0;
        let (watching, mut summary) = loop {
            let watching = reads.aggregation(ShapeWatcher::new(tree));
            let summary = reads.run(&read, &watching, || Some(watching.aggregate.shapes()))?;
            passes += 1;
            let may_repeat = passes < MAX_PASSES && !reads.is_cancelled();
            match may_repeat.then(|| watching.aggregate.with_found_maps()).flatten() {
                Some(with_maps) => tree = with_maps,
                None => break (watching, summary),
            }
            reads.plan_again(&read);
        };
        let watcher = &watching.aggregate;
        if watcher.tree.lock().has_overflowed {
            summary.cut_short(FieldTree::overflow_message());
        }
        if !watcher.has_room() {
            summary.cut_short(format!(
                "some fields are left out: all partitions together may have {MAX_FIELDS_OF_LOGS}; read fewer of them"
            ));
        }
        let shapes = watcher.shapes();
        summary.records = shapes.records;
        Ok((shapes, summary))
    }
}

type SharedLog = Arc<Mutex<LogShape>>;

/// The aggregate of `shape`. What it learns belongs to a partition, not to a thread.
struct ShapeWatcher {
    tree: SharedTree,
    logs: Mutex<BTreeMap<(Arc<str>, i32), SharedLog>>,
    fields_of_logs: AtomicUsize,
}

struct ShapePart {
    flattener: Flattener,
    flat: FlatRecord,
    /// The last record's topic, partition and log.
    latest: Option<(usize, i32, SharedLog)>,
}

impl Aggregate for ShapeWatcher {
    type Part = ShapePart;

    const NEEDS_ORDER: bool = true;

    fn part(&self) -> ShapePart {
        ShapePart { flattener: Flattener::new(self.tree.clone()), flat: FlatRecord::default(), latest: None }
    }

    fn add(&self, part: &mut ShapePart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        let ScannedRecord { record, decoder, topic } = scanned;
        part.flattener.read(record, decoder, &mut part.flat);
        part.latest.take_if(|(latest_topic, partition, _)| (*latest_topic, *partition) != (*topic, record.partition));
        let (.., log) = part.latest.get_or_insert_with(|| {
            let log = self.logs.lock().entry((record.topic.clone(), record.partition)).or_default().clone();
            (*topic, record.partition, log)
        });
        let new = log.lock().add(record.offset, record.millis(), &part.flat, part.flattener.tree(), self.has_room());
        if new > 0 {
            self.fields_of_logs.fetch_add(new, Relaxed);
        }
        if part.flat.is_decoded() { Ok(()) } else { Err(Undecodable) }
    }
}

impl ShapeWatcher {
    fn new(tree: FieldTree) -> Self {
        Self { tree: Arc::new(Mutex::new(tree)), logs: Mutex::default(), fields_of_logs: AtomicUsize::new(0) }
    }

    fn has_room(&self) -> bool {
        self.fields_of_logs.load(Relaxed) < MAX_FIELDS_OF_LOGS
    }

    /// The read waits meanwhile.
    fn with_topics<T>(&self, look: impl FnOnce(&[TopicShape], &FieldTree) -> T) -> T {
        let logs = self.logs.lock();
        let locked: Vec<_> = logs.iter().map(|((topic, partition), log)| (topic, *partition, log.lock())).collect();
        let tree = self.tree.lock().clone();
        let topics = locked.chunk_by(|(left, ..), (right, ..)| left == right).map(|logs| TopicShape {
            name: logs[0].0,
            logs: logs.iter().map(|(_, partition, log)| (*partition, &**log)).collect(),
            tree: &tree,
        });
        look(&topics.collect::<Vec<_>>(), &tree)
    }

    fn with_found_maps(&self) -> Option<FieldTree> {
        self.with_topics(|topics, tree| {
            let shapes = |field| topics.iter().flat_map(move |topic| topic.shapes(field));
            tree.with_found_maps(|field| shapes(field).map(|shape| shape.present.count).sum())
        })
    }

    fn shapes(&self) -> Shapes {
        self.with_topics(|topics, tree| {
            let mut all = Shapes::default();
            for topic in topics {
                let records = topic.logs.iter().map(|(_, log)| log.records).sum();
                all.records += records;
                all.fields.extend((0..tree.fields().len()).filter_map(|field| field_use(topic, field, records)));
                all.changes.extend(topic.changes());
            }
            all.fields.sort_by(|left, right| (&left.topic, &left.field).cmp(&(&right.topic, &right.field)));
            all.changes
                .sort_by_cached_key(|change| (change.millis, change.partition, change.offset, change.field.clone()));
            all
        })
    }
}

fn field_use(topic: &TopicShape, id: FieldId, records: u64) -> Option<FieldUse> {
    let field = &topic.tree[id];
    let features = topic.features(id);
    // A whole key or value is listed only where its fields do not say what it is.
    let is_plain_key = field.source == FieldSource::Key && features.len() == 1;
    let is_object = features.iter().all(|feature| *feature == Feature::Type(JsonKind::Object));
    if features.is_empty() || (field.parent.is_none() && (is_object || is_plain_key)) {
        return None;
    }
    let with_records = |feature: Feature| {
        let tracks = topic.shapes(id).filter_map(|shape| shape.track(feature));
        Some((feature.type_name()?, tracks.map(|track| track.series.count).sum::<u64>()))
    };
    let mut types: Vec<_> = features.into_iter().filter_map(with_records).collect();
    types.sort_by_key(|(_, records)| std::cmp::Reverse(*records));
    let count = topic.shapes(id).map(|shape| shape.present.count).sum();
    let times = topic.shapes(id).filter_map(|shape| shape.times);
    let has_nulls = types.iter().any(|(name, _)| name == JsonKind::Null.name());
    let query = if has_nulls { format!("({field}=* or {field}=null)") } else { format!("{field}=*") };
    Some(FieldUse {
        topic: topic.name.clone(),
        field: field.to_string(),
        types,
        count,
        share: count as f64 / records as f64,
        times: times.reduce(|(first, last), (from, to)| (first.min(from), last.max(to))),
        query: (!field.is_in_map).then_some(query),
    })
}
