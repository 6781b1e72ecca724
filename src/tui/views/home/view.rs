//! Home's keys, and what it tells the state.

use super::state::{HomeView, Pane};
use super::{draw, topics};
use crate::config::user_state::places::Place;
use crate::tui::prelude::*;
use crate::tui::views::tail;

/// Closes every other view.
pub fn show(state: &mut State, pane: Pane) {
    state.views.truncate(1);
    if let Some(home) = state.top_mut().downcast_mut::<HomeView>() {
        home.focus = pane;
    }
}

impl HomeView {
    /// Undoes one thing at a time: a filter, the zoom, the focus, the marks.
    fn back(&mut self, cx: &ViewContext) -> bool {
        if self.list().is_some_and(|list| !list.filter().is_empty()) {
            return false;
        }
        if let Some(tail) = self.tail.as_mut().filter(|tail| self.focus == Pane::Tail && tail.scope.is_search()) {
            tail.rescope(tail.scope.with_query("", None), &cx.setup.decoders);
        } else if self.zoomed {
            self.zoomed = false;
        } else if self.focus != Pane::Topics {
            self.focus = Pane::Topics;
        } else {
            self.marked.clear();
        }
        true
    }
}

impl View for HomeView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn hints(&self, state: &State) -> Hints {
        match self.focus {
            _ if state.snapshot.topology.is_none() => hints![
                Redraw => "try now", Quit => "quit", ShowChanges => "change",
            ],
            Pane::Topics => hints![
                Open => "records", Find => "filter", ShowChanges => "change", Follow => "follow", Describe => "details",
                NextPane => "pane", Sort => "sort", Jump => "jump", IndexTopic => "index", Mark => "mark",
                Zoom => "zoom", ShowAll => "internal", Quit => "quit",
            ],
            Pane::Groups => hints![
                Open => "details", Find => "filter", ShowChanges => "change",
                ShowAll => if self.shows_all_groups { "this topic" } else { "all groups" }, NextPane => "pane",
                Sort => "sort", Zoom => "zoom", Quit => "quit",
            ],
            Pane::Lanes => hints![
                Open => "in full", Redraw => "read now", NextPane => "pane", Zoom => "zoom", Quit => "quit",
            ],
            Pane::Tail => [tail::common_hints(self.tail.as_ref()), hints![Zoom => "zoom", NextPane => "pane"]].concat(),
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        draw::draw(self, state, canvas, area);
    }

    fn key_context(&self) -> KeyContext {
        self.focus.key_context()
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let selected = self.list().and_then(|list| list.selected_name());
        let topics = Some(self.chosen_topics()).filter(|topics| !topics.is_empty()).map(Scope::of);
        match (invocation.command, self.focus, selected, topics) {
            (command @ (Command::NextPane | Command::PreviousPane), ..) => {
                let step = if command == Command::NextPane { 1 } else { Pane::ALL.len() - 1 };
                self.focus = Pane::ALL[(self.focus as usize + step) % Pane::ALL.len()];
            }
            (Command::Zoom, ..) => self.zoomed ^= true,
            (Command::Back, ..) => return self.back(cx),
            (Command::Pause, ..) | (_, Pane::Tail, ..) => {
                return self.tail.as_mut().is_some_and(|tail| tail.run(invocation, cx));
            }
            (Command::Open, Pane::Topics, _, Some(scope)) => cx.then(|state| state.open_records(scope)),
            (Command::Follow, Pane::Topics, _, Some(scope)) => cx.open(ViewRequest::Tail(scope)),
            (Command::Describe, Pane::Topics, Some(name), _) => cx.open(ViewRequest::Topic(name)),
            (Command::Open | Command::Describe, Pane::Groups, Some(name), _) => cx.open(ViewRequest::Group(name)),
            (Command::Open, Pane::Lanes, ..) => cx.then(|state| state.run(Command::Notices.into())),
            (Command::Mark, ..) => self.toggle_mark(),
            (Command::ShowAll, pane, ..) => {
                *(if pane == Pane::Topics { &mut self.shows_internal } else { &mut self.shows_all_groups }) ^= true;
                self.refresh_lists(cx.snapshot);
            }
            _ => return false,
        }
        true
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        match self.focus {
            Pane::Topics => Some(&mut self.topics),
            Pane::Groups => Some(&mut self.groups),
            Pane::Lanes => Some(&mut self.lanes),
            Pane::Tail => None,
        }
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        self.refresh_lists(snapshot);
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        self.shows_groups = self.focus == Pane::Groups || !(self.zoomed || is_cramped(cx.size));
        self.follow_selection(cx);
        self.tail.iter_mut().for_each(|tail| tail.settle(cx));
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        if let ViewEvent::SelectTopic(name) = event {
            self.topics.select(name);
        }
        self.tail.iter_mut().for_each(|tail| tail.notify(event, cx));
    }

    fn deadline(&self) -> Option<Instant> {
        self.tail_due
    }

    fn header_figure(&self, state: &State, canvas: &Canvas) -> Text {
        topics::throughput(self, state, canvas)
    }

    fn target(&self) -> Target {
        let topic = self.topics.selected_name();
        match (self.focus, self.groups.selected_name(), &self.tail) {
            (Pane::Topics, ..) => Target::Topic(topic),
            (Pane::Groups, Some(group), _) => Target::Group { group, topic: topic.filter(|_| !self.shows_all_groups) },
            (Pane::Tail, _, Some(tail)) => tail.target(),
            _ => Target::Nothing,
        }
    }

    fn topics(&self) -> Vec<String> {
        self.chosen_topics()
    }

    fn record_list(&self) -> Option<&dyn RecordList> {
        self.tail.as_ref()?.record_list()
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        let shown = self.groups.on_screen().chain(self.groups.selected()).filter(|_| self.shows_groups);
        shown.map(|row| row.group.name.clone()).collect()
    }

    fn place(&self, _: &Clock, _: TimeBounds, _: bool) -> Option<Place> {
        let lines = Vec::from_iter((self.focus == Pane::Groups).then(|| Command::ShowGroups.name().to_owned()));
        Some(Place { selected: self.topics.selected_name(), lines, ..Place::default() })
    }
}
