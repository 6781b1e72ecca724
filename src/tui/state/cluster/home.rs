//! Home's lists.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use crate::insight::{self, GroupRow, TopicRow};
use crate::projection::{LaneHealth, LaneState, Snapshot};
use crate::tui::keys::Context;
use crate::tui::state::cursor::Motion;
use crate::tui::state::{AnyList, List, Live};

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
    /// The topic that Groups and Tail are about.
    pub driver: Option<Arc<str>>,
    pub tail: Option<Live>,
    /// The tail waits for the selection to rest, so that scrolling opens no readers.
    pub tail_due: Option<Instant>,
}

impl Home {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let mut topics = insight::topic_rows(snapshot);
        self.marked.retain(|name| snapshot.topology.as_ref().is_some_and(|known| known.topics.contains_key(name)));
        let all = topics.len();
        topics.retain(|topic| self.shows_internal || !topic.internal);
        self.hidden_internal = all - topics.len();
        self.topics.replace(topics);
        // A lane with nothing to read, such as that of a registry which was not set, has no health.
        self.lanes.replace(snapshot.lanes.iter().filter(|lane| lane.state != LaneState::Off).cloned().collect());
        self.refresh_groups(snapshot);
    }

    pub fn refresh_groups(&mut self, snapshot: &Snapshot) {
        self.groups.replace(insight::group_rows(snapshot, self.groups_topic()));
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
