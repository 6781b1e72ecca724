//! Evens out how much of the chosen partitions each broker holds, as after a broker was added.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Brokers, Move, rack_count};
use super::loads::{Loads, weight};

/// Two brokers that differ by less than the mean over this are even enough.
const TOLERANCE: u128 = 10;

/// What one broker holds of the chosen partitions.
#[derive(Default)]
struct Share {
    weight: u128,
    /// Their places in the list of moves.
    partitions: BTreeSet<usize>,
}

/// Moves one replica at a time from a broker above the mean to one below it. Each narrows their gap, so it ends.
pub fn balance(brokers: &Brokers, among: &[i32], loads: &mut Loads, moves: &mut [Move]) {
    let mut shares: BTreeMap<i32, Share> = among.iter().map(|&id| (id, Share::default())).collect();
    for (place, one) in moves.iter().enumerate() {
        one.target.iter().for_each(|id| shares.entry(*id).or_default().add(place, one));
    }
    shares.retain(|id, _| among.contains(id));
    let mean = shares.values().map(|share| share.weight).sum::<u128>() / among.len().max(1) as u128;
    let mut exhausted = BTreeSet::new();
    while let Some((from, to)) = widest_gap(&shares, mean, &exhausted) {
        let gap = shares[&from].weight - shares[&to].weight;
        let ideal = (shares[&from].weight - mean).min(mean - shares[&to].weight);
        let is_fit = |&place: &usize| {
            let Move { partition, target } = &moves[place];
            // A replica of nearly the whole gap would be copied only to turn the gap around.
            u128::from(weight(partition)) * 4 <= gap * 3
                && partition.moving_to.is_none()
                && partition.leader.is_some()
                && !target.contains(&to)
                && rack_count(brokers, &swapped(target, from, to)) >= rack_count(brokers, target)
                && loads.has_room(to, partition)
        };
        let rank = |&place: &usize| {
            let partition = &moves[place].partition;
            let is_copied_anyway = !partition.replicas.contains(&from);
            let is_preferred = partition.replicas.first() == Some(&from);
            (!is_copied_anyway, is_preferred, u128::from(weight(partition)).abs_diff(ideal))
        };
        let Some(place) = shares[&from].partitions.iter().copied().filter(is_fit).min_by_key(rank) else {
            exhausted.insert((from, to));
            continue;
        };
        let one = &mut moves[place];
        one.target = swapped(&one.target, from, to);
        loads.remove(from, &one.partition);
        loads.add(to, &one.partition);
        shares.entry(from).or_default().remove(place, one);
        shares.entry(to).or_default().add(place, one);
    }
    for one in moves.iter_mut().filter(|one| one.partition.moving_to.is_none()) {
        // A preferred leader that was moved away and then back would have lost its place.
        if let Some(place) = one.target.iter().position(|id| one.partition.replicas.first() == Some(id)) {
            one.target.swap(0, place);
        }
    }
}

impl Share {
    fn add(&mut self, place: usize, one: &Move) {
        self.weight += u128::from(weight(&one.partition));
        self.partitions.insert(place);
    }

    fn remove(&mut self, place: usize, one: &Move) {
        self.weight -= u128::from(weight(&one.partition));
        self.partitions.remove(&place);
    }
}

fn swapped(replicas: &[i32], from: i32, to: i32) -> Vec<i32> {
    replicas.iter().map(|&id| if id == from { to } else { id }).collect()
}

/// The broker to take from and the one to give to.
fn widest_gap(shares: &BTreeMap<i32, Share>, mean: u128, exhausted: &BTreeSet<(i32, i32)>) -> Option<(i32, i32)> {
    let above = shares.iter().filter(|(_, share)| share.weight > mean).map(|(&id, _)| id);
    let below = || shares.iter().filter(|(_, share)| share.weight < mean).map(|(&id, _)| id);
    let gap = |(from, to): &(i32, i32)| shares[from].weight - shares[to].weight;
    let pairs = above.flat_map(|from| below().map(move |to| (from, to)));
    pairs.filter(|pair| gap(pair) > mean / TOLERANCE && !exhausted.contains(pair)).min_by_key(|pair| Reverse(gap(pair)))
}
