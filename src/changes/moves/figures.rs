//! What a plan's moves copy, and how they leave each broker's disk.

use std::collections::BTreeMap;

use serde::Serialize;

use super::layout::{Brokers, Move, rack_count};
use super::replica_list;
use crate::changes::{Item, ItemValue, PlanSummary, Step, counted, listed};
use crate::model::{Named, advice, text};
use crate::projection::Volume;

/// The sums of a plan that moves replicas. Scripts read them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MoveFigures {
    pub bytes_to_copy: u64,
    pub new_replicas: usize,
    /// Bytes per second on each broker.
    pub throttle: Option<u64>,
    pub brokers: Vec<DiskChange>,
}

/// One broker's disk before and after the moves. A figure is `None` where the broker did not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DiskChange {
    pub broker: i32,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// Of its logs.
    pub size: Option<u64>,
    /// Once the moves that are under way have ended too.
    pub size_after: Option<u64>,
    pub volume_total: Option<u64>,
    pub volume_free: Option<u64>,
    pub volume_free_after: Option<u64>,
}

impl MoveFigures {
    pub(super) fn of(brokers: &Brokers, moves: &[Move]) -> Self {
        let blank = |broker| DiskChange { broker, ..DiskChange::default() };
        let mut disks: BTreeMap<i32, DiskChange> = brokers.keys().map(|&id| (id, blank(id))).collect();
        for one in moves {
            for id in one.adding() {
                let disk = disks.entry(id).or_insert_with(|| blank(id));
                disk.bytes_in = disk.bytes_in.saturating_add(one.partition.size());
            }
            for id in one.removing() {
                let disk = disks.entry(id).or_insert_with(|| blank(id));
                disk.bytes_out = disk.bytes_out.saturating_add(one.partition.size());
            }
        }
        for disk in disks.values_mut() {
            let Some(broker) = brokers.get(&disk.broker).filter(|broker| broker.obstacle.is_none()) else { continue };
            let gained = disk.bytes_in.saturating_add(broker.arriving);
            let after =
                broker.bytes.saturating_add(gained).saturating_sub(disk.bytes_out.saturating_add(broker.leaving));
            disk.size = Some(broker.bytes);
            disk.size_after = Some(after);
            disk.volume_total = broker.volume.map(|volume| volume.total);
            disk.volume_free = broker.volume.map(|volume| volume.free);
            disk.volume_free_after =
                disk.volume_free.map(|free| free.saturating_add(broker.bytes).saturating_sub(after));
        }
        Self {
            bytes_to_copy: moves.iter().map(Move::bytes_to_copy).fold(0, u64::saturating_add),
            new_replicas: moves.iter().map(|one| one.adding().len()).sum(),
            throttle: None,
            brokers: disks.into_values().collect(),
        }
    }
}

impl DiskChange {
    fn in_words(&self) -> String {
        let Some((size, after)) = self.size.zip(self.size_after) else {
            return format!("Broker {} gave no sizes.", self.broker);
        };
        let logs = match [size, after].map(text::size) {
            [size, after] if size == after => format!("stays at {size}"),
            [size, after] => format!("goes from {size} to {after}"),
        };
        let volume = self.volume_total.zip(self.volume_free_after).map(|(total, free)| {
            let percent = Volume { total, free }.used_share() * 100.0;
            format!(", and its disk is then {percent:.0}% full with {} free", text::size(free))
        });
        format!("Broker {} {logs}{}.", self.broker, volume.unwrap_or_default())
    }
}

pub(super) fn step(one: &Move) -> Step {
    let Move { partition, target } = one;
    let note = match (one.adding().as_slice(), one.removing().as_slice()) {
        _ if one.cancels() => "cancels the move".to_owned(),
        ([], []) => "changes only the order".to_owned(),
        ([], removing) => format!("deletes the copy on {}", replica_list(removing)),
        (adding, _) => format!("copies {} to {}", text::size(partition.size()), replica_list(adding)),
    };
    let item = Item::Replicas { topic: partition.topic.to_string(), partition: partition.id };
    let [before, after] = [partition.assignment(), target].map(|replicas| ItemValue::Text(replica_list(replicas)));
    Step::new(item, before, after).noting(note)
}

pub(super) fn note_disks(summary: &mut PlanSummary, figures: &MoveFigures, moves: &[Move]) {
    if moves.iter().all(|one| one.adding().is_empty() && one.removing().is_empty()) {
        return;
    }
    summary.add_note(match figures.new_replicas {
        0 => "Nothing is copied.".to_owned(),
        count => format!("It copies {} into {}.", text::size(figures.bytes_to_copy), counted(count, "new replica")),
    });
    summary.add_notes(figures.brokers.iter().map(DiskChange::in_words));
}

/// What is allowed, and that the user may not have meant.
pub(super) fn note_risks(summary: &mut PlanSummary, brokers: &Brokers, moves: &[Move]) {
    let those = |test: &dyn Fn(&Move) -> bool| {
        let labels = listed(moves.iter().filter(|one| test(one)).map(|one| one.partition.label()));
        Some(labels).filter(|labels| !labels.is_empty())
    };
    let loses_a_rack = |one: &Move| {
        rack_count(brokers, &one.target) < rack_count(brokers, &one.partition.replicas).min(one.target.len())
    };
    if let Some(labels) = those(&loses_a_rack) {
        summary.add_note(format!("These will be in fewer racks than they are now: {labels}."));
    }
    if let Some(labels) = those(&|one| one.target.len() == 1 && one.partition.replicas.len() > 1) {
        summary.add_note(format!("These will have a single copy, which one failed disk loses: {labels}."));
    }
    if let Some(labels) = those(&|one| !one.cancels() && one.target.iter().any(|id| !brokers.contains_key(id))) {
        summary.add_note(format!("These keep a replica on a broker that is down, and may wait for it: {labels}."));
    }
    let keeps_another_leader = |one: &Move| {
        let leader = one.partition.leader.filter(|leader| one.target.contains(leader));
        leader.is_some_and(|leader| one.target[0] != leader) && one.target[0] != one.partition.replicas[0]
    };
    if let Some(labels) = those(&keeps_another_leader) {
        let words = format!("These get a new preferred leader: {labels}. Afterwards, ");
        summary.add_note(advice![words, Named::ElectLeaders, " makes it lead."]);
    }
}
