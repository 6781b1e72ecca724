//! Chooses brokers for replicas. It is a pure function of the layout.
//!
//! A replica that may stay where it is does stay, in its place in the order, so the least is copied and the preferred
//! leader changes only if it has to go. A new replica goes to a rack that the partition is not in yet, and among those
//! to the broker with the emptiest disk.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::balance::balance;
use super::checks;
use super::layout::{Brokers, Move, PartitionState, rack_of, without};
use super::loads::Loads;
use crate::changes::{counted, usage};
use crate::model::Problem;

/// What is to be true of the partitions afterwards.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// The only brokers that may hold them. None means any.
    pub to: BTreeSet<i32>,
    /// The brokers that may not.
    pub from: BTreeSet<i32>,
    /// With `None`, each keeps its own.
    pub replication_factor: Option<usize>,
    /// Also moves replicas that could stay, until the brokers hold about as much of these partitions each.
    pub balance: bool,
}

impl Placement {
    pub(super) fn allows(&self, broker: i32) -> bool {
        !self.from.contains(&broker) && (self.to.is_empty() || self.to.contains(&broker))
    }

    pub(super) fn is_met_by(&self, replicas: &[i32]) -> bool {
        replicas.iter().all(|&id| self.allows(id))
            && self.replication_factor.is_none_or(|factor| factor == replicas.len())
    }
}

/// The moves that meet the placement, in the order of the partitions. No disk is filled past `max_disk` percent.
pub fn place(
    brokers: &Brokers,
    partitions: Vec<PartitionState>,
    placement: &Placement,
    max_disk: u8,
) -> Result<Vec<Move>, Problem> {
    placement.to.iter().try_for_each(|&id| checks::can_take_replicas(brokers, id))?;
    let can_take = |id: &i32| placement.allows(*id) && brokers[id].obstacle.is_none();
    let targets: Vec<i32> = brokers.keys().copied().filter(can_take).collect();
    let mut planner = Planner { brokers, placement, targets, loads: Loads::new(brokers, max_disk) };

    let unmoved = |partition: PartitionState| Move { target: partition.assignment().to_vec(), partition };
    let mut moves: Vec<Move> = partitions.into_iter().map(unmoved).collect();
    let mut unmet: Vec<&mut Move> = moves.iter_mut().filter(|one| !placement.is_met_by(&one.target)).collect();
    // The small ones come last, and even out what the large ones leave.
    unmet.sort_by_key(|one| Reverse(one.partition.size()));
    for one in unmet {
        one.target = planner.choose(&one.partition)?;
    }
    if placement.balance {
        balance(brokers, &planner.targets, &mut planner.loads, &mut moves);
    }
    moves.retain(|one| one.target != one.partition.assignment());
    checks::check(brokers, &moves, max_disk)?;
    Ok(moves)
}

struct Planner<'a> {
    brokers: &'a Brokers,
    placement: &'a Placement,
    /// The brokers that may be given a replica.
    targets: Vec<i32>,
    loads: Loads<'a>,
}

impl Planner<'_> {
    fn choose(&mut self, partition: &PartitionState) -> Result<Vec<i32>, Problem> {
        if partition.moving_to.is_some() {
            return Err(checks::moving_already(partition));
        }
        let factor = self.placement.replication_factor.unwrap_or(partition.replicas.len());
        let kept = self.keep(partition, factor);
        let mut chosen = kept.clone();
        while chosen.len() < factor {
            let broker = self.add(partition, &chosen, factor)?;
            self.loads.add(broker, partition);
            chosen.push(broker);
        }
        without(&partition.replicas, &kept).into_iter().for_each(|broker| self.loads.remove(broker, partition));

        let mut added = chosen[kept.len()..].iter().copied();
        let in_place = |id: &i32| if kept.contains(id) { Some(*id) } else { added.next() };
        let mut target: Vec<i32> = partition.replicas.iter().filter_map(in_place).collect();
        target.extend(added);
        Ok(target)
    }

    /// If more may stay than are wanted, those in sync come first, then more racks, the leaders and emptier disks.
    fn keep(&self, partition: &PartitionState, factor: usize) -> Vec<i32> {
        let allowed: Vec<i32> = partition.replicas.iter().copied().filter(|&id| self.placement.allows(id)).collect();
        let mut kept = Vec::new();
        while kept.len() < factor {
            let rank = |&id: &i32| {
                let is_behind = !partition.in_sync.contains(&id);
                let is_preferred = partition.replicas.first() == Some(&id);
                (is_behind, self.in_rack_of(id, &kept), !is_preferred, partition.leader != Some(id), self.loads.of(id))
            };
            let Some(best) = without(&allowed, &kept).into_iter().min_by_key(rank) else { break };
            kept.push(best);
        }
        kept
    }

    /// A rack is never given up for want of space: the user can name the brokers that are to be used instead.
    fn add(&self, partition: &PartitionState, chosen: &[i32], factor: usize) -> Result<i32, Problem> {
        let mut by_crowding: BTreeMap<usize, Vec<i32>> = BTreeMap::new();
        for id in without(&self.targets, chosen) {
            by_crowding.entry(self.in_rack_of(id, chosen)).or_default().push(id);
        }
        let (_, mut candidates) = by_crowding.pop_first().ok_or_else(|| self.too_few(partition, chosen, factor))?;
        candidates.sort_by_key(|&id| self.loads.of(id));
        let with_room = candidates.iter().copied().find(|&id| self.loads.has_room(id, partition));
        with_room.ok_or_else(|| self.loads.too_full(candidates[0], partition))
    }

    /// How many of these replicas are in the broker's rack.
    fn in_rack_of(&self, broker: i32, replicas: &[i32]) -> usize {
        let rack = rack_of(self.brokers, broker);
        replicas.iter().filter(|&&id| rack.is_some() && rack_of(self.brokers, id) == rack).count()
    }

    fn too_few(&self, partition: &PartitionState, chosen: &[i32], factor: usize) -> Problem {
        let unused = self.brokers.keys().filter(|&&id| self.placement.allows(id) && !chosen.contains(&id));
        let obstacle = unused.filter_map(|&id| checks::can_take_replicas(self.brokers, id).err()).next();
        obstacle.unwrap_or_else(|| {
            let cause = format!(
                "{} needs {}, and only {} can hold one",
                partition.label(),
                counted(factor, "replica"),
                counted(chosen.len(), "broker")
            );
            usage(cause, "Use more brokers, or a lower replication factor.")
        })
    }
}
