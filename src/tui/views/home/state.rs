//! Home's lists, and its tail.

use crate::diagnosis::{self, Coverage, GroupRow, TopicRow, coverage};
use crate::projection::LaneHealth;
use crate::tui::components::group_table::GroupsCoverage;
use crate::tui::prelude::*;
use crate::tui::views::tail::TailView;

/// The tail waits so long for the selection to rest, so that scrolling opens no readers.
const TAIL_DELAY: Duration = Duration::from_millis(300);

/// The panes that can have the focus, in the order of their numbers.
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

    pub fn key_context(self) -> KeyContext {
        match self {
            Self::Topics => KeyContext::Topics,
            Self::Groups => KeyContext::Groups,
            Self::Lanes => KeyContext::Lanes,
            Self::Tail => KeyContext::Tail,
        }
    }
}

/// The view that all others lie over.
#[derive(Default)]
pub struct HomeView {
    pub focus: Pane,
    pub zoomed: bool,
    pub topics: List<TopicRow>,
    pub topics_coverage: Coverage,
    pub shows_internal: bool,
    pub internal_topics: usize,
    pub marked: BTreeSet<Arc<str>>,
    pub groups: List<GroupRow>,
    pub groups_coverage: GroupsCoverage,
    pub shows_all_groups: bool,
    /// The pane of groups is on screen.
    pub shows_groups: bool,
    pub lanes: List<Arc<LaneHealth>>,

    /// The topic that Groups and Tail are about.
    pub selected_topic: Option<Arc<str>>,
    pub tail: Option<TailView>,
    /// When the tail is to start.
    pub tail_due: Option<Instant>,

    /// It is selected as soon as the list has it.
    pub wanted_topic: Option<String>,

    /// What the lists are made from.
    seen: Snapshot,
    topics_rebuild: ListRebuild<TopicRow, Coverage>,
    groups_rebuild: ListRebuild<GroupRow, GroupsCoverage>,
}

impl HomeView {
    /// A list is made again only when one of its own tables has changed.
    pub fn refresh_lists(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        let same_topology = is_same(&before.topology, &snapshot.topology);
        if let Some(topology) = snapshot.topology.as_ref().filter(|_| !same_topology) {
            self.marked.retain(|name| topology.topics.contains_key(name));
            self.internal_topics = topology.topics.values().filter(|topic| topic.internal).count();
        }
        let same_lanes = same_lane_states(&before, snapshot);
        let same_topics = same_lanes
            && same_topology
            && is_same(&before.watermarks, &snapshot.watermarks)
            && is_same(&before.log_dirs, &snapshot.log_dirs)
            && is_same(&before.configs, &snapshot.configs);
        if !same_topics {
            self.topics_rebuild.mark_stale();
        }
        let same_groups = is_same(&before.groups, &snapshot.groups)
            && is_same(&before.offsets, &snapshot.offsets)
            && is_same(&before.evidence, &snapshot.evidence)
            && same_lanes;
        if !same_groups {
            self.groups_rebuild.mark_stale();
        }
        self.lanes.replace(snapshot.lanes.clone());
    }

    pub fn show_internal(&mut self, shows: bool) {
        self.shows_internal = shows;
        self.topics_rebuild.restart();
    }

    pub fn show_all_groups(&mut self, shows: bool) {
        self.shows_all_groups = shows;
        self.groups_rebuild.restart();
    }

    /// Puts the lists' sorts and filters back to what they are at the start.
    pub fn reset_lists(&mut self) {
        for list in [&mut self.topics as &mut dyn AnyList, &mut self.groups] {
            list.set_filter("");
            list.sort_by(0, None);
        }
        self.show_internal(false);
        self.show_all_groups(false);
    }

    pub fn fill_lists(&mut self, cx: &mut ViewContext) {
        let shows_internal = self.shows_internal;
        let made = cx.fill_with(&mut self.topics, &mut self.topics_rebuild, move |snapshot| {
            let mut topics = diagnosis::topic_rows(snapshot);
            topics.retain(|topic| shows_internal || !topic.internal);
            (topics, coverage::topics(snapshot))
        });
        if let Some(coverage) = made {
            self.topics_coverage = coverage;
        }
        self.wanted_topic.take_if(|name| self.topics.select(name));

        let selected = self.topics.selected().map(|topic| topic.name.clone());
        let has_moved = selected != self.selected_topic;
        if has_moved {
            (self.selected_topic, self.tail, self.tail_due) = (selected, None, None);
        }
        let topic = self.selected_topic.clone().filter(|_| !self.shows_all_groups);
        if has_moved && !self.shows_all_groups {
            self.groups.replace(Vec::new());
            self.groups_rebuild.restart();
        }
        let rows = move |snapshot: &Snapshot| group_table::rows(snapshot, topic.as_deref());
        let Some(coverage) = cx.fill_with(&mut self.groups, &mut self.groups_rebuild, rows) else { return };
        self.groups_coverage = coverage;
        if self.focus != Pane::Groups && self.groups.filter().is_empty() {
            // With nobody choosing among them, the worst groups stay in view.
            self.groups.cursor.apply(Motion::To(0), self.groups.len());
        }
    }

    /// Makes the tail that of the selected topic.
    pub fn follow_selection(&mut self, cx: &mut ViewContext) {
        let shows_tail = self.focus == Pane::Tail || (cx.is_base && !self.zoomed && !is_cramped(cx.size));
        let now = cx.clock.now.instant;
        match (&self.tail, self.selected_topic.as_ref().filter(|_| shows_tail)) {
            (Some(tail), _) if shows_tail || tail.paused || tail.scope.is_search() => {}
            (None, Some(topic)) => {
                if now >= *self.tail_due.get_or_insert(now + TAIL_DELAY) || self.focus == Pane::Tail {
                    self.tail = Some(TailView::from_now(Scope::of_topic(topic)));
                    self.tail_due = None;
                }
            }
            _ => (self.tail, self.tail_due) = (None, None),
        }
    }

    pub fn groups_topic(&self) -> Option<&str> {
        self.selected_topic.as_deref().filter(|_| !self.shows_all_groups)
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

impl ListItem for TopicRow {
    const DRIVES_OTHER_PANES: bool = true;
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("NAME", |a, b| a.name.cmp(&b.name)),
        Sort::descending("REC/S", |a, b| figures::by_rate(a.rate, b.rate)),
        Sort::descending("RECORDS", |a, b| a.records.value.cmp(&b.records.value)),
        Sort::descending("SIZE", |a, b| a.size.value.cmp(&b.size.value)),
        Sort::descending("PART", |a, b| a.partitions.cmp(&b.partitions)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

impl ListItem for Arc<LaneHealth> {
    const SORTS: &[Sort<Self>] = &[Sort::descending("", |a, b| a.is_troubled().cmp(&b.is_troubled()))];

    fn name(&self) -> Cow<'_, str> {
        self.id.name().into()
    }
}
