//! Home's lists.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::{Finder, is_same};
use crate::diagnosis::{self, GroupRow, Replication, TopicRow};
use crate::projection::{LaneHealth, Snapshot};
use crate::tui::keys::Context;
use crate::tui::state::cursor::Motion;
use crate::tui::state::{AnyList, List, Live};

/// The rest are only counted.
const MOST_FINDINGS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Topics,
    Groups,
    Lanes,
    Tail,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Topics, Self::Groups, Self::Lanes, Self::Tail];

    pub fn context(self) -> Context {
        match self {
            Self::Topics => Context::Topics,
            Self::Groups => Context::Groups,
            Self::Lanes => Context::Lanes,
            Self::Tail => Context::Tail,
        }
    }
}

#[derive(Default)]
pub struct Home {
    pub focus: Pane,
    pub zoomed: bool,
    pub topics: List<TopicRow>,
    pub shows_internal: bool,
    pub hidden_internal: usize,
    pub marked: BTreeSet<Arc<str>>,
    pub groups: List<GroupRow>,
    pub shows_all_groups: bool,
    pub lanes: List<Arc<LaneHealth>>,
    pub findings: Finder<MOST_FINDINGS>,
    /// The topic that Groups and Tail are about.
    pub driver: Option<Arc<str>>,
    pub tail: Option<Live>,
    /// The tail waits for the selection to rest, so that scrolling opens no readers.
    pub tail_due: Option<Instant>,
    /// The gravest state that any partition is in, and how many are in it.
    pub worst: Option<(Replication, usize)>,
    /// The doctor has opened by itself, which it does once.
    pub called_doctor: bool,
    /// What the lists were made from, and with which `shows_internal` and `shows_all_groups`.
    seen: (Snapshot, bool, bool),
}

/// How many of a topic's partitions are in each bad state, the gravest first.
pub fn ailments(topic: &TopicRow) -> impl Iterator<Item = (Replication, usize)> + use<> {
    let counts = [
        (Replication::Offline, topic.offline),
        (Replication::UnderMinimum, topic.under_minimum),
        (Replication::UnderReplicated, topic.under_replicated),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0)
}

impl Home {
    /// On a large cluster a list takes milliseconds to make, so it is made only when one of its own tables has changed.
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let now = (snapshot.clone(), self.shows_internal, self.shows_all_groups);
        let (before, showed_internal, showed_all_groups) = std::mem::replace(&mut self.seen, now);
        let same_topics = is_same(&before.topology, &snapshot.topology)
            && is_same(&before.watermarks, &snapshot.watermarks)
            && is_same(&before.log_dirs, &snapshot.log_dirs)
            && is_same(&before.configs, &snapshot.configs);
        if !same_topics || showed_internal != self.shows_internal {
            self.refresh_topics(snapshot);
        }
        let same_groups = is_same(&before.groups, &snapshot.groups)
            && is_same(&before.offsets, &snapshot.offsets)
            && is_same(&before.evidence, &snapshot.evidence)
            && before.lanes.iter().map(|lane| lane.stale).eq(snapshot.lanes.iter().map(|lane| lane.stale));
        if !same_groups || showed_all_groups != self.shows_all_groups {
            self.refresh_groups(snapshot);
        }
        self.lanes.replace(snapshot.lanes.clone());
    }

    fn refresh_topics(&mut self, snapshot: &Snapshot) {
        let mut topics = diagnosis::topic_rows(snapshot);
        let counts = topics.iter().flat_map(ailments);
        self.worst = counts.reduce(|a, b| if a.0 == b.0 { (a.0, a.1 + b.1) } else { a.max(b) });
        self.marked.retain(|name| snapshot.topology.as_ref().is_some_and(|known| known.topics.contains_key(name)));
        let all = topics.len();
        topics.retain(|topic| self.shows_internal || !topic.internal);
        self.hidden_internal = all - topics.len();
        self.topics.replace(topics);
    }

    pub fn refresh_groups(&mut self, snapshot: &Snapshot) {
        self.groups.replace(diagnosis::group_rows(snapshot, self.groups_topic()));
        if self.focus != Pane::Groups && self.groups.filter().is_empty() {
            // With nobody choosing among them, the worst groups stay in view.
            self.groups.cursor.apply(Motion::To(0), self.groups.len());
        }
    }

    pub fn groups_topic(&self) -> Option<&str> {
        self.driver.as_deref().filter(|_| !self.shows_all_groups)
    }

    /// The marked topics, or else the selected one.
    pub fn chosen_topics(&self) -> Vec<String> {
        match self.marked.is_empty() {
            true => self.topics.selected_name().into_iter().collect(),
            false => self.marked.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn toggle_mark(&mut self) {
        let Some(name) = self.topics.selected().map(|topic| topic.name.clone()) else { return };
        if !self.marked.remove(&name) {
            self.marked.insert(name);
        }
        self.topics.cursor.apply(Motion::By(1), self.topics.len());
    }
}
