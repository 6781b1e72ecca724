//! Chooses the partitioner for new records, by where the topic's recent keys are.

use std::collections::HashMap;

use crate::changes::{Changes, counted};
use crate::kafka::change::Partitioner;
use crate::model::{ErrorCode, Problem, Record};
use crate::records::{IndexUse, Order, ReadDeadline, ReadEvent, ReadRequest, ReadStart, Selection};

const RECENT_RECORDS: usize = 500;
const RECENT_BYTES: usize = 16_000_000;
/// How unlikely it must be that a partitioner explains the keys by chance.
const LEAST_ODDS: f64 = 1000.0;
/// Java's, librdkafka's and Sarama's.
const USUAL: [Partitioner; 3] = [Partitioner::Murmur2Random, Partitioner::ConsistentRandom, Partitioner::Fnv1aRandom];

/// The partitioner chosen for a topic, and what its recent keys showed.
pub struct Placement {
    pub partitioner: Partitioner,
    pub note: Option<String>,
    /// The recent keys that the partitioner would move, each with its partition. Empty if the user chose it.
    strays: HashMap<Vec<u8>, i32>,
    /// What to pass instead.
    advice: String,
}

impl Placement {
    pub fn unchecked(partitioner: Option<Partitioner>) -> Self {
        Self { partitioner: partitioner.unwrap_or(USUAL[0]), note: None, strays: HashMap::new(), advice: String::new() }
    }

    /// Fails if the key's earlier records are in another partition, since consumers would see the two out of order.
    pub fn check(&self, key: &[u8], partition: i32) -> Result<(), Problem> {
        self.strays.get(key).map_or(Ok(()), |stored| {
            let cause =
                format!("a key was last written to p{stored}, but {} puts it in p{partition}", self.partitioner.name());
            Err(Problem::new(ErrorCode::Placement, cause, self.advice.as_str()))
        })
    }

    fn judge(mut keys: HashMap<Vec<u8>, i32>, width: usize, asked: Option<Partitioner>) -> Self {
        let total = keys.len();
        let fits = |partitioner: Partitioner, key: &[u8], partition: i32| {
            partitioner.place(Some(key), width) == Some(partition)
        };
        let agreeing = |partitioner| keys.iter().filter(|(key, partition)| fits(partitioner, key, **partition)).count();
        let best = USUAL.into_iter().rev().max_by_key(|&partitioner| agreeing(partitioner)).unwrap_or(USUAL[0]);
        let is_proven = agreeing(best) * 10 >= total * 9 && (width as f64).powf(agreeing(best) as f64) >= LEAST_ODDS;
        let partitioner = asked.unwrap_or(if is_proven { best } else { USUAL[0] });
        let name = partitioner.name();
        let agreed = agreeing(partitioner);
        let recent = counted(total, "recent key");
        let hint = (agreeing(best) > agreed).then(|| format!("; {} agrees with {}", best.name(), agreeing(best)));
        let finding = format!("{name}, which agrees with {agreed} of the topic's {recent}{}", hint.unwrap_or_default());
        let advice = format!(
            "Nothing was sent. Give -X partitioner={} or another, or -p N, or --keep-partitions for an export.",
            best.name()
        );
        let doubt = if agreed * 10 < total * 9 { " Its producers may place keys in another way." } else { "" };
        keys.retain(|key, partition| asked.is_none() && !fits(partitioner, key, *partition));
        Self { partitioner, note: Some(format!("Keys are placed by {finding}.{doubt}")), strays: keys, advice }
    }
}

impl Changes {
    /// The partitioner of the client properties, or else the one that the recent keys prove, or else Java's.
    pub(in crate::changes) async fn placement(&self, topic: &str, width: usize) -> Placement {
        let asked = self.client.partitioner();
        let unchecked = |why: &str| {
            let placement = Placement::unchecked(asked);
            Placement { note: Some(format!("Keys are placed by {}. {why}", placement.partitioner.name())), ..placement }
        };
        match self.recent_keys(topic).await {
            Ok(keys) if keys.is_empty() => unchecked("The topic has no recent keys to check that against."),
            Ok(keys) => Placement::judge(keys, width, asked),
            Err(problem) => unchecked(&format!("That was not checked, since {}.", problem.cause)),
        }
    }

    /// Each with the partition of its newest record.
    async fn recent_keys(&self, topic: &str) -> Result<HashMap<Vec<u8>, i32>, Problem> {
        let mut job = self.records.read(ReadRequest {
            selection: Selection { topics: vec![topic.to_owned()], index: IndexUse::Never, ..Selection::default() },
            order: Order::Newest,
            start: ReadStart::Edge,
            limit: Some(RECENT_RECORDS),
            byte_limit: Some(RECENT_BYTES),
            deadline: ReadDeadline::Page,
        });
        let mut keys = HashMap::new();
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => {
                    // A tombstone may have been sent to a partition that never had its key.
                    for record in records.iter().filter(|record| record.value.is_some()) {
                        if let Some(key) = true_key(record)?.filter(|key| !key.is_empty()) {
                            keys.entry(key.to_vec()).or_insert(record.partition);
                        }
                    }
                }
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(summary) if keys.is_empty() => crate::changes::skip::refuse_gaps(&summary)?,
                _ => {}
            }
        }
        Ok(keys)
    }
}

pub fn true_key(record: &Record) -> Result<Option<&[u8]>, Problem> {
    match record.masked.as_deref() {
        Some(masked) if masked.key.is_some() => Err(Problem::new(ErrorCode::Masked, "the topic's keys are masked", "")),
        _ => Ok(record.key.as_deref()),
    }
}
