//! The views of the cluster's state: Home's lists, and one topic or one group in detail.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::cursor::Motion;
use super::list::{AnyList, Item, List, Sort};
use super::live::Live;
use crate::insight::{self, GroupRow, LagRow, PartitionRow, TopicRow};
use crate::projection::{LaneHealth, LaneState, Member, Snapshot};
use crate::tui::keys::Context;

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

/// Two lists about one thing. `row` is `None` while the cluster does not list it.
pub struct Details<Row, Upper: 'static, Lower: 'static> {
    pub name: String,
    pub row: Option<Row>,
    pub upper: List<Upper>,
    pub lower: List<Lower>,
    pub on_lower: bool,
}

pub type TopicDetails = Details<TopicRow, PartitionRow, GroupRow>;
pub type GroupDetails = Details<GroupRow, LagRow, Member>;

impl<Row, Upper: Item, Lower: Item> Details<Row, Upper, Lower> {
    pub fn new(name: String) -> Self {
        Self { name, row: None, upper: List::default(), lower: List::default(), on_lower: false }
    }

    pub fn focused(&mut self) -> &mut dyn AnyList {
        if self.on_lower { &mut self.lower } else { &mut self.upper }
    }
}

impl TopicDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let (row, partitions) = insight::topic_detail(snapshot, &self.name).map(|it| (it.row, it.partitions)).unzip();
        self.row = row;
        self.upper.replace(partitions.unwrap_or_default());
        self.lower.replace(insight::group_rows(snapshot, Some(&self.name)));
    }
}

impl GroupDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let (row, partitions) = insight::group_detail(snapshot, &self.name).map(|it| (it.row, it.partitions)).unzip();
        self.upper.replace(partitions.unwrap_or_default());
        self.lower.replace(row.as_ref().and_then(|row| row.group.members.clone()).unwrap_or_default());
        self.row = row;
    }
}

fn by_rate(left: Option<f32>, right: Option<f32>) -> std::cmp::Ordering {
    left.unwrap_or(-1.0).total_cmp(&right.unwrap_or(-1.0))
}

impl Item for TopicRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "NAME", descending: false, compare: |a, b| a.name.cmp(&b.name) },
        Sort { column: "REC/S", descending: true, compare: |a, b| by_rate(a.rate, b.rate) },
        Sort { column: "RECORDS", descending: true, compare: |a, b| a.records.value.cmp(&b.records.value) },
        Sort { column: "PART", descending: true, compare: |a, b| a.partitions.cmp(&b.partitions) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

impl Item for GroupRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "LAG", descending: true, compare: |a, b| a.lag.value.cmp(&b.lag.value) },
        Sort { column: "NAME", descending: false, compare: |a, b| a.group.name.cmp(&b.group.name) },
        Sort { column: "STATE", descending: false, compare: |a, b| a.group.state.cmp(&b.group.state) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.group.name)
    }
}

impl Item for Arc<LaneHealth> {
    const SORTS: &[Sort<Self>] = &[Sort {
        column: "",
        descending: false,
        compare: |a, b| {
            let fine = |lane: &LaneHealth| matches!(lane.state, LaneState::Ok | LaneState::Pending);
            fine(a).cmp(&fine(b))
        },
    }];

    fn name(&self) -> Cow<'_, str> {
        self.id.name().into()
    }
}

impl Item for PartitionRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "P", descending: false, compare: |a, b| a.partition.id.cmp(&b.partition.id) },
        Sort { column: "RECORDS", descending: true, compare: |a, b| a.marks.records().cmp(&b.marks.records()) },
        Sort { column: "REC/S", descending: true, compare: |a, b| by_rate(a.marks.rate, b.marks.rate) },
        Sort { column: "LEADER", descending: false, compare: |a, b| a.partition.leader.cmp(&b.partition.leader) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.partition.id.to_string().into()
    }
}

impl Item for LagRow {
    const SORTS: &[Sort<Self>] = &[
        Sort {
            column: "P",
            descending: false,
            compare: |a, b| (&a.offsets.topic, a.offsets.partition).cmp(&(&b.offsets.topic, b.offsets.partition)),
        },
        Sort { column: "LAG", descending: true, compare: |a, b| a.offsets.lag().cmp(&b.offsets.lag()) },
        Sort {
            column: "MEMBER",
            descending: false,
            compare: |a, b| a.owner.as_ref().map(|owner| &owner.id).cmp(&b.owner.as_ref().map(|owner| &owner.id)),
        },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.offsets.topic, self.offsets.partition).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let owner = self.owner.as_deref().map(Item::filtered_text).unwrap_or_default();
        format!("{} {owner}", self.name()).into()
    }
}

impl Item for Member {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "CLIENT", descending: false, compare: |a, b| a.client_id.cmp(&b.client_id) },
        Sort { column: "HOST", descending: false, compare: |a, b| a.host.cmp(&b.host) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.id)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.id, self.client_id, self.host).into()
    }
}
