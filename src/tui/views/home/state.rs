//! Home's lists, and its tail.

use crate::diagnosis::{self, GroupRow, TopicRow};
use crate::projection::LaneHealth;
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
    pub shows_internal: bool,
    pub hidden_internal: usize,
    pub marked: BTreeSet<Arc<str>>,
    pub groups: List<GroupRow>,
    pub shows_all_groups: bool,
    /// The pane of groups is on screen.
    pub shows_groups: bool,
    pub lanes: List<Arc<LaneHealth>>,

    /// The topic that Groups and Tail are about.
    pub selected_topic: Option<Arc<str>>,
    pub tail: Option<TailView>,
    /// When the tail is to start.
    pub tail_due: Option<Instant>,

    /// What the lists were made from, and with which `shows_internal` and `shows_all_groups`.
    seen: (Snapshot, bool, bool),
}

impl HomeView {
    /// On a large cluster a list takes milliseconds to make, so it is made only when one of its own tables has changed.
    pub fn refresh_lists(&mut self, snapshot: &Snapshot) {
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

    /// Makes the groups and the tail those of the selected topic.
    pub fn follow_selection(&mut self, cx: &mut ViewContext) {
        let selected = self.topics.selected().map(|topic| topic.name.clone());
        if selected != self.selected_topic {
            self.selected_topic = selected;
            (self.tail, self.tail_due) = (None, None);
            self.refresh_groups(cx.snapshot);
        }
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
