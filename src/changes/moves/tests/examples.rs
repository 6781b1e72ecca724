use std::time::Duration;

use super::super::checks::check;
use super::super::figures::MoveFigures;
use super::super::traffic::{self, Transfer};
use super::super::{ThrottleChoice, parse_rate};
use super::*;
use crate::model::Problem;
use crate::projection::{Reassignment, ThrottleSide};

fn cluster(brokers: &[(&str, u64)]) -> Brokers {
    (1..).zip(brokers).map(|(id, &(rack, gigabytes))| (id, broker(rack, gigabytes))).collect()
}

fn targets(brokers: &Brokers, partitions: &[PartitionState], placement: &Placement) -> Vec<Vec<i32>> {
    place(brokers, partitions.to_vec(), placement, 90).unwrap().into_iter().map(|one| one.target).collect()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T, Problem>, code: &str, words: &str) {
    let problem = outcome.unwrap_err();
    assert!(problem.code == code && problem.cause.contains(words), "{problem:?}");
}

#[test]
fn a_rack_comes_before_an_emptier_disk_and_a_replica_keeps_its_place() {
    let brokers = cluster(&[("a", 100), ("b", 100), ("a", 0), ("b", 500), ("c", 600)]);
    assert_eq!(targets(&brokers, &[partition(0, &[1, 2, 5], 10)], &draining(2)), [[1, 4, 5]]);
    assert_eq!(targets(&brokers, &[partition(0, &[2, 5], 10)], &draining(2)), [[3, 5]]);
}

#[test]
fn a_larger_disk_takes_more() {
    let mut brokers = cluster(&[("", 300), ("", 0), ("", 0)]);
    brokers.get_mut(&3).unwrap().volume = Some(Volume { total: 2000 * GB, free: 2000 * GB });
    let partitions: Vec<_> = (0..30).map(|id| partition(id, &[1], 10)).collect();
    assert_eq!(targets(&brokers, &partitions, &draining(1)).iter().filter(|target| **target == [3]).count(), 20);
}

#[test]
fn empty_partitions_are_spread_by_their_number() {
    let partitions: Vec<_> = (0..4).map(|id| partition(id, &[1], 0)).collect();
    assert_eq!(targets(&cluster(&[("", 0); 3]), &partitions, &draining(1)), [[2], [3], [2], [3]]);
}

#[test]
fn fewer_replicas_keep_those_in_sync_then_the_racks_and_the_preferred_leader() {
    let brokers = cluster(&[("a", 900), ("a", 0), ("b", 500)]);
    let whole = partition(0, &[1, 2, 3], 1);
    assert_eq!(targets(&brokers, std::slice::from_ref(&whole), &with_factor(2)), [[1, 3]]);
    let behind = PartitionState { in_sync: vec![2, 3], leader: Some(2), ..whole };
    assert_eq!(targets(&brokers, &[behind], &with_factor(2)), [[2, 3]]);
}

#[test]
fn a_new_broker_gets_its_share_only_when_that_is_asked_for() {
    let brokers = cluster(&[("", 80), ("", 80), ("", 80), ("", 0)]);
    let partitions: Vec<_> = (0..12).map(|id| partition(id, &[id % 3 + 1, (id + 1) % 3 + 1], 10)).collect();
    let on_all = Placement { to: [1, 2, 3, 4].into(), ..Placement::default() };
    assert!(targets(&brokers, &partitions, &on_all).is_empty());
    let moves = place(&brokers, partitions, &Placement { balance: true, ..on_all }, 90).unwrap();
    assert!(moves.iter().all(|one| one.target == [one.partition.replicas[0], 4]));
    let figures = MoveFigures::of(&brokers, &moves);
    assert_eq!(Vec::from_iter(figures.brokers.iter().map(|disk| disk.size_after)), [Some(60 * GB); 4]);
    assert_eq!((figures.bytes_to_copy, figures.brokers[3].volume_free_after), (60 * GB, Some(940 * GB)));
}

#[test]
fn what_is_unsafe_is_refused_with_its_cause() {
    let mut brokers = cluster(&[("a", 100), ("b", 100), ("c", 850)]);
    let guarded = PartitionState { min_in_sync: Some(2), ..partition(0, &[1, 2], 60) };
    let plan = |brokers: &Brokers, placement: Placement| place(brokers, vec![guarded.clone()], &placement, 90);
    refused(plan(&brokers, with_factor(1)), "refused", "below its min.insync.replicas of 2");
    refused(plan(&brokers, draining(2)), "disk_full", "broker 3 would be over 90% full");
    refused(plan(&brokers, Placement { to: [1, 9].into(), ..Placement::default() }), "unavailable", "broker 9");
    refused(plan(&brokers, Placement { to: [1].into(), ..Placement::default() }), "usage", "needs 2 replicas");

    brokers.insert(3, BrokerState { arriving: 800 * GB, ..broker("c", 50) });
    refused(plan(&brokers, draining(2)), "disk_full", "would get 860 GB");
    brokers.insert(3, BrokerState { obstacle: Some("it is asleep".into()), ..BrokerState::default() });
    refused(plan(&brokers, draining(2)), "unavailable", "it is asleep");
}

#[test]
fn a_file_is_held_to_the_same_rules() {
    let brokers = cluster(&[("", 0); 3]);
    let checked =
        |partition: PartitionState, target: &[i32]| check(&brokers, &[Move { partition, target: target.to_vec() }], 90);
    let plain = || partition(0, &[1, 2], 1);
    refused(checked(PartitionState { in_sync: vec![1], ..plain() }, &[2]), "refused", "0 replicas in sync");
    refused(checked(PartitionState { leader: None, ..plain() }, &[1, 3]), "unavailable", "no leader");
    refused(checked(PartitionState { min_in_sync: None, ..plain() }, &[1]), "denied", "min.insync.replicas");
    assert!(checked(PartitionState { min_in_sync: Some(3), ..plain() }, &[1, 3]).is_ok());

    let moving = || PartitionState { moving_to: Some(vec![3, 2]), ..plain() };
    assert!(checked(moving(), &[2, 1]).is_ok());
    refused(checked(moving(), &[1, 3]), "busy", "being moved to 3,2 already");
    refused(checked(PartitionState { in_sync: vec![3], ..moving() }, &[1, 2]), "refused", "could lose records");
}

#[test]
fn the_default_rate_outruns_what_a_leader_sends_to_all_its_followers() {
    let transfer = |id, leader| Transfer {
        name: ("orders".into(), id),
        reassignment: Reassignment { replicas: vec![4, 1, 2, 3], adding: vec![4], removing: vec![3] },
        leader: Some(leader),
        bytes: 8 * GB,
        traffic: 10_000_000,
    };
    let transfers = [transfer(0, 1), transfer(1, 1), transfer(2, 2)];
    assert_eq!((traffic::busiest(&transfers), traffic::default_rate(&transfers)), (60_000_000, 140_000_000));
    let at = |rate: u64| {
        let rates = (1..=4).flat_map(|broker| ThrottleSide::BOTH.map(|side| ((broker, side), rate)));
        traffic::duration(&transfers, &rates.collect())
    };
    // Broker 4 takes 24 GB at 140 less 30 MB/s.
    assert_eq!([at(140_000_000), at(60_000_000)], [Some(Duration::from_secs(219)), None]);
}

#[test]
fn a_rate_is_read_as_people_write_it() {
    assert_eq!(["50MB", "50 mb/s", "50000000"].map(|text| parse_rate(text).unwrap()), [50_000_000; 3]);
    assert!(["0", "50", "-1", "fast", "50Mbit", "9223372036854775807"].iter().all(|text| parse_rate(text).is_err()));
    assert_eq!("None".parse(), Ok(ThrottleChoice::Off));
}
