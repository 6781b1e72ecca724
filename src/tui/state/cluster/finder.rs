//! The findings of the latest snapshot: at once on a small cluster, and from another thread on a large one.

use super::is_same;
use crate::insight::{self, Findings, PATIENCE};
use crate::projection::Snapshot;
use crate::tui::state::{Answers, Effects};

/// Of topics, and of groups.
const MOST_INSTANT_PARTITIONS: usize = 2_000;

/// It lists `MOST` findings, and counts the rest.
#[derive(Default)]
pub struct Finder<const MOST: usize> {
    /// `None` until the first have come.
    pub found: Option<Findings>,
    seen: Snapshot,
    work: Option<Answers<Findings>>,
}

impl<const MOST: usize> Finder<MOST> {
    /// Returns whether there are new findings.
    pub fn settle(&mut self, snapshot: &Snapshot, effects: &mut Effects) -> bool {
        let mut fresh = Answers::take(&mut self.work);
        if self.work.is_none() && !same_grounds(&self.seen, snapshot) {
            self.seen = snapshot.clone();
            let snapshot = snapshot.clone();
            if is_large(&snapshot) {
                self.work = Some(effects.compute(move || insight::findings(&snapshot, PATIENCE, MOST)));
            } else {
                fresh = Some(insight::findings(&snapshot, PATIENCE, MOST));
            }
        }
        fresh.map(|fresh| self.found = Some(fresh)).is_some()
    }
}

fn same_grounds(left: &Snapshot, right: &Snapshot) -> bool {
    is_same(&left.topology, &right.topology)
        && is_same(&left.watermarks, &right.watermarks)
        && is_same(&left.configs, &right.configs)
        && is_same(&left.groups, &right.groups)
        && is_same(&left.offsets, &right.offsets)
        && is_same(&left.evidence, &right.evidence)
}

fn is_large(snapshot: &Snapshot) -> bool {
    let of_topics = snapshot.topology.iter().flat_map(|it| it.topics.values()).map(|it| it.partitions.len());
    let of_groups = snapshot.offsets.iter().flat_map(|it| it.groups.values()).map(|it| it.partitions.len());
    let sizes = of_topics.chain(of_groups).map(|partitions| partitions.max(1));
    sizes.take(MOST_INSTANT_PARTITIONS + 1).sum::<usize>() > MOST_INSTANT_PARTITIONS
}
