//! Home's keys, and what it tells the state.

use super::state::{HomeView, Pane};
use super::{draw, topics};
use crate::config::user_state::places::Place;
use crate::diagnosis::FindingKind;
use crate::tui::prelude::*;
use crate::tui::views::tail;

/// Closes every other view.
pub fn show(state: &mut State, pane: Pane) {
    state.views.truncate(1);
    if let Some(home) = state.top_mut().downcast_mut::<HomeView>() {
        home.focus = pane;
    }
}

/// Every group on a screen of its own, or one topic's in their pane.
pub fn show_groups(state: &mut State, topic: &str) -> Result<(), Problem> {
    if !topic.is_empty() {
        let name = existing("topic", topic, state.topic_names())?;
        state.broadcast(&ViewEvent::SelectTopic(&name));
    }
    show(state, Pane::Groups);
    if let Some(home) = state.top_mut().downcast_mut::<HomeView>() {
        home.zoomed = topic.is_empty();
        home.show_all_groups(topic.is_empty());
        if home.wanted_topic.is_some() {
            home.topics.set_filter("");
        }
    }
    Ok(())
}

impl HomeView {
    /// Undoes one thing at a time: a filter, the zoom, the focus, the marks.
    fn back(&mut self, cx: &mut ViewContext) -> bool {
        if self.list().is_some_and(|list| !list.filter().is_empty()) {
            return false;
        }
        if let Some(tail) = self.tail.as_mut().filter(|tail| self.focus == Pane::Tail && tail.scope.is_search()) {
            tail.rescope(tail.scope.with_query("", None), &cx.setup.decoders);
        } else if self.zoomed {
            self.zoomed = false;
            if is_cramped(cx.size) {
                self.focus = Pane::Topics;
            }
        } else if self.focus != Pane::Topics {
            self.focus = Pane::Topics;
        } else if !self.marked.is_empty() {
            self.marked.clear();
        } else {
            cx.then(|state| state.say(format!("This is Home; {} quits", state.shortcut(Command::Close))));
        }
        true
    }
}

impl View for HomeView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn hints(&self, state: &State) -> Hints {
        let close = if self.zoomed { "back" } else { "quit" };
        match self.focus {
            _ if state.snapshot.topology.is_none() => hints![
                Redraw => "try now", Close => close, ShowChanges => "change",
            ],
            Pane::Topics => hints![
                Open => "records", Find => "filter", ShowChanges => "change", Follow => "follow", Describe => "details",
                NextPane => "pane", Sort => "sort", Jump => "jump", IndexTopic => "index", Mark => "mark",
                Zoom => "zoom", ShowAll => "internal", Close => close,
            ],
            Pane::Groups => hints![
                Open => "details", Find => "filter", ShowChanges => "change",
                ShowAll => if self.shows_all_groups { "this topic" } else { "all groups" }, NextPane => "pane",
                Sort => "sort", Zoom => "zoom", Close => close,
            ],
            Pane::Lanes => hints![
                Open => "in full", Redraw => "read now", NextPane => "pane", Zoom => "zoom", Close => close,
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
        self.wanted_topic.take_if(|_| invocation.command.takes_count() || invocation.command == Command::Find);
        let by_number = [Command::ShowTopics, Command::ShowGroups, Command::ShowLanes, Command::ShowTail];
        match (invocation.command, self.focus, selected, topics) {
            (command, focus, ..) if let Some(number) = by_number.iter().position(|own| *own == command) => {
                self.focus = Pane::ALL[number];
                return self.focus != focus || cx.stay();
            }
            (command @ (Command::NextPane | Command::PreviousPane), ..) => {
                let step = if command == Command::NextPane { 1 } else { Pane::ALL.len() - 1 };
                self.focus = Pane::ALL[(self.focus as usize + step) % Pane::ALL.len()];
            }
            (Command::Zoom, ..) if is_cramped(cx.size) => cx.say("This screen has room for only one pane"),
            (Command::Zoom, ..) => self.zoomed ^= true,
            (Command::Back, ..) => return self.back(cx),
            (Command::Pause, ..) if self.tail.is_none() => cx.say("No tail is running"),
            (Command::Pause, ..) | (_, Pane::Tail, ..) => {
                return self.tail.as_mut().is_some_and(|tail| tail.run(invocation, cx));
            }
            (Command::Open, Pane::Topics, _, Some(scope)) => cx.then(|state| state.open_records(scope)),
            (Command::Follow, Pane::Topics, _, Some(scope)) => cx.open(ViewRequest::Tail(scope)),
            (Command::Describe, Pane::Topics, Some(name), _) => cx.open(ViewRequest::Topic(name)),
            (Command::Open | Command::Describe, Pane::Groups, Some(name), _) => cx.open(ViewRequest::Group(name)),
            (Command::Open, Pane::Lanes, ..) => cx.then(|state| state.run(Command::Notices.into())),
            (Command::Mark, _, Some(_), _) => self.toggle_mark(),
            (Command::ShowAll, Pane::Topics, ..) if self.internal_topics == 0 => {
                cx.say("No internal topics are visible to you")
            }
            (Command::ShowAll, Pane::Topics, ..) => self.show_internal(!self.shows_internal),
            (Command::ShowAll, ..) => self.show_all_groups(!self.shows_all_groups),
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
        self.fill_lists(cx);
        self.follow_selection(cx);
        self.tail.iter_mut().for_each(|tail| tail.settle(cx));
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        match *event {
            ViewEvent::SelectTopic(name) => self.wanted_topic = (!self.topics.select(name)).then(|| name.into()),
            ViewEvent::Returned { to_home } => {
                (self.focus, self.zoomed) = (Pane::Topics, false);
                if to_home {
                    self.reset_lists();
                }
            }
            _ => {}
        }
        self.tail.iter_mut().for_each(|tail| tail.notify(event, cx));
    }

    fn is_zoomed(&self) -> bool {
        self.zoomed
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

    fn demo_tip(&self, state: &State) -> Option<String> {
        let gravest = state.health.findings.found.as_ref().and_then(|found| found.value.listed.first());
        let [findings, open, find] =
            [Command::ShowFindings, Command::Open, Command::Find].map(|command| state.shortcut(command));
        Some(match gravest.filter(|finding| finding.kind == FindingKind::Stuck) {
            Some(finding) => {
                format!("{findings}, then {open}, to see the record that {} is stuck at.", finding.subject.name())
            }
            None => format!("{open} on orders, then {find} to search its records for \"card declined\"."),
        })
    }

    fn arrangement(&mut self) -> Vec<String> {
        let lines = |list: &dyn AnyList, shows_all: bool| {
            shows_all.then(|| Command::ShowAll.name().to_owned()).into_iter().chain(list_lines(list)).collect()
        };
        let panes = [lines(&self.topics, self.shows_internal), lines(&self.groups, self.shows_all_groups)];
        let focus = usize::from(self.focus == Pane::Groups);
        pane_lines(panes, focus, focus)
    }

    fn place(&self, _: &Clock, _: TimeBounds, _: bool) -> Option<Place> {
        let lines = Vec::from_iter((self.focus == Pane::Groups).then(|| Command::ShowGroups.name().to_owned()));
        Some(Place { selected: self.topics.selected_name(), lines, ..Place::default() })
    }
}
