//! Seeded random clusters, with each plan judged by brute force or by counting.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::super::layout::{rack_count, without};
use super::*;

const SEEDS: u64 = 600;

struct Case {
    brokers: Brokers,
    partitions: Vec<PartitionState>,
    placement: Placement,
}

/// Some brokers are down, some disks nearly full and some replicas behind.
fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let ids: Vec<i32> = (1..=random.i32(3..=7)).collect();
    let racks = ["", "a", "b", "c"];
    let racks = if random.bool() { &racks[..1] } else { &racks[1..random.usize(3..=4)] };
    let mut brokers = Brokers::new();
    for &id in &ids {
        let gigabytes = if random.u8(..8) == 0 { random.u64(850..950) } else { random.u64(..500) };
        brokers.extend((random.u8(..12) > 0).then(|| (id, broker(racks[random.usize(..racks.len())], gigabytes))));
    }
    let factor = random.usize(1..=3);
    let min_in_sync = random.usize(1..=factor.min(2));
    let mut partitions = Vec::new();
    for id in 0..random.i32(1..25) {
        let mut replicas = ids.clone();
        random.shuffle(&mut replicas);
        replicas.truncate(factor);
        let in_sync: Vec<i32> =
            replicas.iter().copied().filter(|id| brokers.contains_key(id) && random.u8(..10) > 0).collect();
        let leader = in_sync.first().copied();
        let state = partition(id, &replicas, random.u64(..20));
        partitions.extend(leader.map(|_| PartitionState { in_sync, leader, min_in_sync: Some(min_in_sync), ..state }));
    }
    let mut placement = match random.u8(..3) {
        0 => draining(ids[random.usize(..ids.len())]),
        1 => with_factor(random.usize(1..=4)),
        _ => Placement { to: ids.iter().copied().filter(|_| random.u8(..4) > 0).collect(), ..Placement::default() },
    };
    placement.balance = random.u8(..4) == 0;
    Case { brokers, partitions, placement }
}

/// Each case that has a plan. Most must, or the properties would say little.
fn planned() -> Vec<(u64, Case, Vec<Move>)> {
    let plan = |seed| {
        let case = case(seed);
        let moves = place(&case.brokers, case.partitions.clone(), &case.placement, 90).ok()?;
        Some((seed, case, moves))
    };
    let all: Vec<_> = (0..SEEDS).filter_map(plan).collect();
    assert!(all.iter().filter(|(_, _, moves)| !moves.is_empty()).count() as u64 > SEEDS / 3);
    all
}

fn afterwards(case: &Case, moves: &[Move]) -> Vec<PartitionState> {
    let moved = |partition: &PartitionState| match moves.iter().find(|one| one.partition.id == partition.id) {
        Some(one) => PartitionState { replicas: one.target.clone(), ..partition.clone() },
        None => partition.clone(),
    };
    case.partitions.iter().map(moved).collect()
}

/// Every way to choose so many of these brokers.
fn subsets(brokers: &[i32], size: usize) -> impl Iterator<Item = Vec<i32>> {
    let subset = |mask: u32| (0..brokers.len()).filter(|bit| mask & 1 << bit != 0).map(|bit| brokers[bit]).collect();
    (0..1_u32 << brokers.len()).filter(move |mask| mask.count_ones() as usize == size).map(subset)
}

#[test]
fn a_plan_meets_its_placement_and_is_safe() {
    for (seed, case, moves) in planned() {
        for (before, after) in case.partitions.iter().zip(afterwards(&case, &moves)) {
            let factor = case.placement.replication_factor.unwrap_or(before.replicas.len());
            assert_eq!(BTreeSet::from_iter(&after.replicas).len(), factor, "seed {seed}");
            assert!(case.placement.is_met_by(&after.replicas), "seed {seed}");
            assert!(Some(factor) >= before.min_in_sync, "seed {seed}");
        }
        let mut incoming: BTreeMap<i32, u64> = BTreeMap::new();
        for one in &moves {
            one.adding().into_iter().for_each(|id| *incoming.entry(id).or_default() += one.partition.size());
        }
        for (id, bytes) in incoming {
            let broker = case.brokers.get(&id).unwrap_or_else(|| panic!("seed {seed}: broker {id} is down"));
            assert!(bytes == 0 || broker.bytes + bytes <= 900 * GB, "seed {seed}");
        }
    }
}

#[test]
fn no_other_plan_copies_less_or_with_as_little_reaches_more_racks() {
    for (seed, case, moves) in planned().into_iter().filter(|(_, case, _)| !case.placement.balance) {
        for (before, after) in case.partitions.iter().zip(afterwards(&case, &moves)) {
            let up = Vec::from_iter(case.brokers.keys().copied());
            let mut usable = [before.replicas.clone(), without(&up, &before.replicas)].concat();
            usable.retain(|&id| case.placement.allows(id));
            let copies = |replicas: &[i32]| without(replicas, &before.replicas).len();
            let behind = |replicas: &[i32]| without(replicas, &before.in_sync).len() - copies(replicas);
            let merit = |replicas: &[i32]| {
                (copies(replicas), behind(replicas), std::cmp::Reverse(rack_count(&case.brokers, replicas)))
            };
            let best = subsets(&usable, after.replicas.len()).map(|replicas| merit(&replicas)).min();
            assert_eq!(Some(merit(&after.replicas)), best, "seed {seed}: {before:?} to {:?}", after.replicas);
        }
    }
}

#[test]
fn a_preferred_leader_that_may_stay_stays_first() {
    for (seed, case, moves) in planned() {
        for Move { partition, target } in moves {
            let preferred = partition.replicas[0];
            let may_stay = case.placement.allows(preferred) && partition.in_sync.contains(&preferred);
            let must_stay = may_stay && !case.placement.balance;
            assert!(target[0] == preferred || !must_stay && !target.contains(&preferred), "seed {seed}");
        }
    }
}

#[test]
fn a_second_plan_has_nothing_to_do() {
    for (seed, case, moves) in planned() {
        let placement = Placement { balance: false, ..case.placement.clone() };
        assert!(place(&case.brokers, afterwards(&case, &moves), &placement, 90).unwrap().is_empty(), "seed {seed}");
    }
}

#[test]
fn balancing_loses_no_rack_and_never_makes_the_brokers_less_even() {
    for (seed, case, balanced) in planned().into_iter().filter(|(_, case, _)| case.placement.balance) {
        let forced = Placement { balance: false, ..case.placement.clone() };
        let forced = place(&case.brokers, case.partitions.clone(), &forced, 90).unwrap();
        let [plain, even] = [&forced, &balanced].map(|moves| afterwards(&case, moves));
        for (plain, even) in plain.iter().zip(&even) {
            assert!(
                rack_count(&case.brokers, &even.replicas) >= rack_count(&case.brokers, &plain.replicas),
                "seed {seed}"
            );
        }
        let fullest = |partitions: &[PartitionState]| {
            let held =
                |id: &i32| partitions.iter().filter(|it| it.replicas.contains(id)).map(PartitionState::size).sum();
            case.brokers.keys().map(held).max().unwrap_or(0_u64)
        };
        assert!(fullest(&even) <= fullest(&plain), "seed {seed}");
    }
}

#[test]
fn a_drain_leaves_no_receiver_fuller_than_another_by_more_than_one_partition() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut brokers: Brokers = (1..=random.i32(3..=8)).map(|id| (id, broker("", random.u64(..200)))).collect();
        let partitions: Vec<_> = (0..random.i32(1..40)).map(|id| partition(id, &[1], random.u64(1..=20))).collect();
        let moves = place(&brokers, partitions, &draining(1), 90).unwrap();
        brokers.remove(&1);
        moves.iter().for_each(|one| brokers.get_mut(&one.target[0]).unwrap().bytes += one.partition.size());
        let emptiest = brokers.values().map(|broker| broker.bytes).min().unwrap();
        for one in &moves {
            assert!(brokers[&one.target[0]].bytes - one.partition.size() <= emptiest, "seed {seed}");
        }
    }
}
