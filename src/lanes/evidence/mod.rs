//! The evidence for findings: lag as time, open transactions and recent writes. Each request is batched by broker.

mod ages;
mod transactions;

use std::sync::Arc;

use crate::kafka::{Admin, At, Fault, PartitionRef};
use crate::model::Problem;
use crate::projection::evidence::{Evidence, PARTS, RECENT, Recent, is_dead_letter_topic};
use crate::projection::{Snapshot, Topic, TopicMarks, Topology};

const RECOUNT_MS: i64 = 60_000;
const MOST_COUNTED_PARTITIONS: usize = 5_000;

/// One round. The inquests are those of the round before, less the groups that have gone.
pub async fn gather(admin: &Admin, snapshot: &Snapshot, now_ms: i64) -> Evidence {
    let before = snapshot.evidence.clone().unwrap_or_default();
    let (topology, offsets) =
        (snapshot.topology.clone().unwrap_or_default(), snapshot.offsets.clone().unwrap_or_default());
    let ((backlogs, of_ages), (transactions, of_transactions), recent) = tokio::join!(
        ages::date(admin, &topology, &offsets, &before),
        transactions::find(admin, snapshot, &topology, &before, now_ms),
        count_recent(admin, snapshot, &before.recent, now_ms),
    );
    let lacks = PARTS.into_iter().zip([of_ages, of_transactions, recent.lack.clone()]);
    let lacks = lacks.filter_map(|(what, problem)| Some((what, problem?))).collect();
    let mut inquests = before.inquests.clone();
    inquests.retain(|group, _| backlogs.contains_key(group));
    Evidence { read_at_ms: now_ms, backlogs, inquests, transactions, recent, lacks }
}

/// A topic that has just been deleted, or a partition with no leader, is told of elsewhere.
fn first_news<T>(answers: &[Result<T, Fault>]) -> Option<Problem> {
    let mut faults = answers.iter().filter_map(|answer| answer.as_ref().err());
    faults.find(|fault| !matches!(fault, Fault::NoTopic(_) | Fault::NoLeader)).cloned().map(Problem::from)
}

fn locate(topology: &Topology, topic: &Arc<str>, partition: i32) -> Option<PartitionRef> {
    let partitions = &topology.topics.get(topic)?.partitions;
    let leader = partitions[partitions.binary_search_by_key(&partition, |it| it.id).ok()?].leader;
    Some(PartitionRef { topic: topic.clone(), partition, leader })
}

/// Each topic whose watermarks have been read, by name.
fn marked(snapshot: &Snapshot) -> Vec<(&Topic, &TopicMarks)> {
    let (Some(topology), Some(watermarks)) = (&snapshot.topology, &snapshot.watermarks) else { return Vec::new() };
    let with_marks = topology.topics.values().filter_map(|topic| Some((&**topic, watermarks.topics.get(&topic.name)?)));
    with_marks.filter(|(topic, marks)| topic.id == marks.id).collect()
}

async fn count_recent(admin: &Admin, snapshot: &Snapshot, before: &Arc<Recent>, now_ms: i64) -> Arc<Recent> {
    if before.lack.is_none() && (0..RECOUNT_MS).contains(&(now_ms - before.read_at_ms)) {
        return before.clone();
    }
    let mut topics = marked(snapshot);
    topics.retain(|(topic, marks)| {
        let holds_any = marks.partitions.iter().any(|marks| marks.records() > Some(0));
        let may_be_skewed = !topic.internal && topic.partitions.len() > 1 && marks.rate() != Some(0.0);
        holds_any && (may_be_skewed || is_dead_letter_topic(&topic.name))
    });
    topics.sort_by_cached_key(|(topic, marks)| {
        (!is_dead_letter_topic(&topic.name), std::cmp::Reverse(marks.rate().unwrap_or(0.0) as u64))
    });
    let mut count = 0;
    topics.retain(|(topic, _)| {
        count += topic.partitions.len();
        count <= MOST_COUNTED_PARTITIONS
    });
    let partitions: Vec<PartitionRef> = topics.iter().flat_map(|(topic, _)| PartitionRef::all_of(topic)).collect();
    let answers = admin.log_offsets(&partitions, At::Time(now_ms - RECENT.as_millis() as i64)).await;

    let mut recent = Recent { read_at_ms: now_ms, lack: first_news(&answers), ..Recent::default() };
    let mut rest = answers.as_slice();
    for (topic, marks) in topics {
        let (firsts, others) = rest.split_at(topic.partitions.len());
        rest = others;
        let gained = firsts
            .iter()
            .zip(&marks.partitions)
            .map(|(first, marks)| Some(u64::try_from(marks.end?.saturating_sub(*first.as_ref().ok()?)).unwrap_or(0)));
        recent.topics.extend(gained.collect::<Option<Vec<u64>>>().map(|gained| (topic.name.clone(), gained)));
    }
    Arc::new(recent)
}
