//! How many offsets each partition gained lately, in the topics where that could be a finding.

use std::sync::Arc;

use super::{first_new_problem, topics_with_watermarks};
use crate::kafka::{Client, KafkaError, OffsetSpec, PartitionRef};
use crate::projection::Snapshot;
use crate::projection::evidence::{MIN_HOT, RECENT, RecentWrites, is_dead_letter_topic};

const RECOUNT_MS: i64 = 60_000;
const PARTITIONS_AT_ONCE: usize = 5_000;
/// A record that is stamped further ahead than this does not say when it was written.
const MAX_SKEW_MS: i64 = 60_000;

pub async fn count(client: &Client, snapshot: &Snapshot, before: &Arc<RecentWrites>, now_ms: i64) -> Arc<RecentWrites> {
    if before.error.is_none() && (0..RECOUNT_MS).contains(&(now_ms - before.read_at_ms)) {
        return before.clone();
    }
    let mut topics = topics_with_watermarks(snapshot);
    topics.retain(|(topic, marks)| {
        let holds = |least| marks.partitions.iter().any(|marks| marks.records() >= Some(least));
        let may_be_skewed = !topic.internal && topic.partitions.len() > 1 && marks.rate() != Some(0.0);
        (may_be_skewed && holds(MIN_HOT)) || (is_dead_letter_topic(&topic.name) && holds(1))
    });
    let partitions: Vec<PartitionRef> = topics.iter().flat_map(|(topic, _)| PartitionRef::all_of(topic)).collect();
    let mut firsts = Vec::new();
    for batch in partitions.chunks(PARTITIONS_AT_ONCE) {
        firsts.extend(first_recent(client, batch, now_ms).await);
    }

    let mut recent = RecentWrites { read_at_ms: now_ms, error: first_new_problem(&firsts), ..RecentWrites::default() };
    let mut rest = firsts.as_slice();
    for (topic, marks) in topics {
        let (firsts, others) = rest.split_at(topic.partitions.len());
        rest = others;
        let gained = firsts.iter().zip(&marks.partitions).map(|(first, marks)| {
            Some(u64::try_from(marks.end?.saturating_sub((*first.as_ref().ok()?)?)).unwrap_or(0))
        });
        recent.topics.extend(gained.collect::<Option<Vec<u64>>>().map(|gained| (topic.name.clone(), gained)));
    }
    Arc::new(recent)
}

/// The first offset with a recent timestamp. `None` where that is a record from the future, which may be of any age.
async fn first_recent(
    client: &Client,
    partitions: &[PartitionRef],
    now_ms: i64,
) -> Vec<Result<Option<i64>, KafkaError>> {
    let (firsts, futures) = tokio::join!(
        client.log_offsets(partitions, OffsetSpec::Time(now_ms - RECENT.as_millis() as i64)),
        client.log_offsets(partitions, OffsetSpec::Time(now_ms + MAX_SKEW_MS))
    );
    let trusted = |first: i64, future: i64| (first == i64::MAX || first < future).then_some(first);
    firsts.into_iter().zip(futures).map(|(first, future)| Ok(trusted(first?, future?))).collect()
}
