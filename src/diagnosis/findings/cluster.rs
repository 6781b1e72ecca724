//! Findings about brokers and topics.

use std::collections::BTreeMap;

use super::Severity::{Critical, Warning};
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted, some_of};
use crate::diagnosis::forecast::per_second;
use crate::diagnosis::topics::topic_watermarks;
use crate::diagnosis::{Replication, UnhealthyRow, unhealthy_rows};
use crate::model::text;
use crate::projection::evidence::{MIN_HOT, RECENT, is_dead_letter_topic};
use crate::projection::{LaneId, Snapshot, Topic};

/// A hot partition takes this many times the mean of the others.
const HOT_RATIO: u64 = 4;

pub(super) fn find<'a>(snapshot: &'a Snapshot, candidates: &mut Candidates<'a>) {
    let Some(topology) = &snapshot.topology else { return };
    let unhealthy = unhealthy_rows(snapshot);
    // Only then can a broker be missing, and looking takes a walk through every replica.
    let is_whole = unhealthy.is_empty() && topology.reassignments.as_ref().is_none_or(|all| all.is_empty());
    for id in if is_whole { Default::default() } else { topology.absent_brokers() } {
        let affected = unhealthy.iter().filter(|row| row.partition.replicas.contains(&id)).count() as u64;
        candidates.add((FindingKind::BrokerDown, Critical), FindingSubject::Broker(id), affected, move || {
            FindingText {
                summary: format!("is down, which leaves {} short of a replica", counted(affected, "partition")),
                evidence: vec!["partitions have replicas on it, but the cluster does not list it".to_owned()],
                next_step: "Start it again, or move its replicas with `klane drain broker ID`.",
                ..FindingText::default()
            }
        });
    }
    let mut by_topic: BTreeMap<_, Vec<UnhealthyRow>> = BTreeMap::new();
    for row in unhealthy {
        by_topic.entry((row.topic.clone(), row.replication)).or_default().push(row);
    }
    for ((topic, replication), rows) in by_topic {
        let (label, next_step) = match replication {
            Replication::Offline => ((FindingKind::Offline, Critical), "Bring back a broker that was in sync."),
            Replication::UnderMinimum => {
                ((FindingKind::UnderMinimum, Critical), "Writes with acks=all fail until a replica is back in sync.")
            }
            _ => ((FindingKind::UnderReplicated, Warning), "Look at the brokers whose replicas are out of sync."),
        };
        if replication == Replication::UnderReplicated && rows[0].min_in_sync.is_none() {
            candidates.note_missing(FindingKind::UnderMinimum, LaneId::Configs, &topic);
        }
        candidates.add(label, FindingSubject::Topic(topic.clone()), rows.len() as u64, move || {
            let line = |UnhealthyRow { partition, .. }: &UnhealthyRow| match partition.leader {
                Some(_) => format!("p{} has {:?} of {:?} in sync", partition.id, partition.in_sync, partition.replicas),
                None => format!("p{} has no leader among {:?}", partition.id, partition.replicas),
            };
            let minimum = rows[0].min_in_sync.map(|least| format!("min.insync.replicas is {least}"));
            let may_move = (topology.reassignments.is_none() && replication != Replication::Offline)
                .then(|| "reassignments could not be listed, so a replica may only be new".to_owned());
            FindingText {
                summary: format!("{} {}", counted(rows.len() as u64, "partition"), replication.name()),
                place: Some((topic, rows[0].partition.id)),
                evidence: [some_of(rows.iter().map(line))].into_iter().chain(minimum).chain(may_move).collect(),
                next_step,
                since: None,
            }
        });
    }
    for (name, gained) in snapshot.evidence.iter().flat_map(|evidence| &evidence.recent.topics) {
        if let Some(topic) = topology.topics.get(name).filter(|topic| !is_dead_letter_topic(&topic.name)) {
            hot_partition(topic, gained, candidates);
        }
    }
    for topic in topology.topics.values().filter(|topic| is_dead_letter_topic(&topic.name)) {
        dead_letters(snapshot, topic, candidates);
    }
}

fn hot_partition<'a>(topic: &'a Topic, gained: &[u64], candidates: &mut Candidates<'a>) {
    let Some((partition, &most)) = topic.partitions.iter().zip(gained).max_by_key(|(_, gained)| **gained) else {
        return;
    };
    let total = gained.iter().copied().fold(0, u64::saturating_add);
    let others = gained.len() as u64 - 1;
    let mean = (total - most) / others.max(1);
    if others == 0 || most < MIN_HOT || most / HOT_RATIO < mean {
        return;
    }
    candidates.add((FindingKind::HotPartition, Warning), FindingSubject::Topic(topic.name.clone()), most, move || {
        let share = most as f64 / total as f64 * 100.0;
        let span = text::span(RECENT);
        let most = counted(most, "record");
        let mean = text::count(mean);
        FindingText {
            summary: format!("p{} takes {share:.0}% of the writes to {} partitions", partition.id, others + 1),
            place: Some((topic.name.clone(), partition.id)),
            evidence: vec![format!("it gained {most} in {span}, and the others {mean} each on average")],
            next_step: "Look at that partition's most frequent keys.",
            since: None,
        }
    });
}

/// A dead letter may keep its original's timestamp, so growth that was watched counts too.
fn dead_letters<'a>(snapshot: &'a Snapshot, topic: &'a Topic, candidates: &mut Candidates<'a>) {
    let recent = snapshot.evidence.as_ref().and_then(|evidence| evidence.recent.topics.get(&topic.name));
    let gained = recent.into_iter().flatten().copied().fold(0, u64::saturating_add);
    let rates = topic_watermarks(snapshot, topic).into_iter().flat_map(|marks| marks.trend.samples().flatten());
    let peak = rates.fold(0.0, f32::max);
    if gained == 0 && peak <= 0.0 {
        return;
    }
    candidates.add((FindingKind::DeadLetters, Warning), FindingSubject::Topic(topic.name.clone()), gained, move || {
        let counted =
            (gained > 0).then(|| format!("gained {} in {}", counted(gained, "dead letter"), text::span(RECENT)));
        let watched = (peak > 0.0).then(|| format!("it grew while watched, by up to {}/s", per_second(peak.into())));
        FindingText {
            summary: counted.unwrap_or_else(|| "is gaining dead letters".to_owned()),
            evidence: ["its name is that of a dead-letter topic".to_owned()].into_iter().chain(watched).collect(),
            next_step: "Group its records by cause.",
            ..FindingText::default()
        }
    });
}
