//! What makes a move unsafe, whether klane chose its brokers or a file did. Kafka itself would accept all of these.

use std::collections::BTreeMap;

use super::layout::{BrokerState, Brokers, Move, PartitionState};
use crate::changes::{counted, listed};
use crate::model::{ErrorCode, Named, Problem, advice, text};

pub fn check(brokers: &Brokers, moves: &[Move], max_disk: u8) -> Result<(), Problem> {
    let mut incoming: BTreeMap<i32, u64> = BTreeMap::new();
    for one in moves {
        match one.partition.moving_to {
            Some(_) if one.cancels() => can_cancel(&one.partition)?,
            Some(_) => return Err(moving_already(&one.partition)),
            None => can_move(brokers, one)?,
        }
        for broker in one.adding() {
            let sum = incoming.entry(broker).or_default();
            *sum = sum.saturating_add(one.partition.size());
        }
    }
    match incoming.into_iter().find(|(id, bytes)| !brokers[id].has_room(*bytes, max_disk)) {
        Some((id, bytes)) => Err(too_full(id, &brokers[&id], bytes, max_disk)),
        None => Ok(()),
    }
}

pub fn can_take_replicas(brokers: &Brokers, id: i32) -> Result<(), Problem> {
    let why = match brokers.get(&id) {
        Some(BrokerState { obstacle: None, .. }) => return Ok(()),
        Some(BrokerState { obstacle: Some(obstacle), .. }) => obstacle.as_str(),
        None => "it is down, or not in this cluster",
    };
    let next_step = format!("The brokers that are up are {}.", listed(brokers.keys().map(i32::to_string)));
    Err(Problem::new(ErrorCode::Unavailable, format!("broker {id} cannot take a replica: {why}"), next_step))
}

/// Where a topic allows unclean elections, Kafka would make a replica the leader that lacks the newest records.
pub fn can_cancel(partition: &PartitionState) -> Result<(), Problem> {
    if partition.has_replica_in_sync() {
        return Ok(());
    }
    let cause = format!("none of the old replicas of {} is in sync, so a cancel could lose records", partition.label());
    Err(Problem::new(ErrorCode::Refused, cause, "Start one of their brokers first, or let the move end."))
}

fn can_move(brokers: &Brokers, one: &Move) -> Result<(), Problem> {
    let Move { partition, target } = one;
    let label = partition.label();
    let adding = one.adding();
    adding.iter().try_for_each(|&id| can_take_replicas(brokers, id))?;
    if partition.leader.is_none() || partition.bytes.is_none() && !adding.is_empty() {
        let cause = format!("{label} has no leader that answers, so it cannot be moved");
        return Err(Problem::new(ErrorCode::Unavailable, cause, "Bring back a broker that was in sync."));
    }
    if target.len() < partition.replicas.len() {
        let Some(least) = partition.min_in_sync else {
            let cause = format!("this user needs DescribeConfigs on {}, to see min.insync.replicas", partition.topic);
            return Err(Problem::new(ErrorCode::Denied, cause, "Ask for that ACL, or log in as another user."));
        };
        if target.len() < least {
            let replicas = counted(target.len(), "replica");
            let cause = format!("{label} would have {replicas}, which is below its min.insync.replicas of {least}");
            return Err(Problem::new(ErrorCode::Refused, cause, "Keep more replicas, or lower that config first."));
        }
    }
    keeps_enough_in_sync(one)
}

/// It is asked again just before a plan is applied, since replicas fall behind by themselves.
pub fn keeps_enough_in_sync(one: &Move) -> Result<(), Problem> {
    let Move { partition, target } = one;
    if one.cancels() {
        return can_cancel(partition);
    }
    let in_sync = target.iter().filter(|id| partition.in_sync.contains(id)).count() + one.adding().len();
    let least = partition.min_in_sync.unwrap_or(1).min(partition.in_sync.len());
    if in_sync >= least {
        return Ok(());
    }
    let cause =
        format!("{} would be left with {} in sync, and needs {least}", partition.label(), counted(in_sync, "replica"));
    Err(Problem::new(ErrorCode::Refused, cause, "Wait for its replicas to catch up, or keep those that are in sync."))
}

pub fn moving_already(partition: &PartitionState) -> Problem {
    let to = super::replica_list(partition.assignment());
    let next_step = advice!["Wait for that to end, or stop it with ", Named::CancelMove, "."];
    Problem::new(ErrorCode::Busy, format!("{} is being moved to {to} already", partition.label()), next_step)
}

pub fn too_full(id: i32, broker: &BrokerState, incoming: u64, max_disk: u8) -> Problem {
    let free = broker.volume.map(|volume| format!("{} free of {}", text::size(volume.free), text::size(volume.total)));
    let cause = format!(
        "broker {id} would be over {max_disk}% full: it has {}, and would get {}",
        free.unwrap_or_default(),
        text::size(incoming.saturating_add(broker.arriving))
    );
    let next_step = advice!["Name other brokers, free some space, or raise ", Named::MaxDiskOption, "."];
    Problem::new(ErrorCode::DiskFull, cause, next_step)
}
