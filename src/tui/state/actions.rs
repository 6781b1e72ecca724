//! What each command does. Those about records go on to `record_actions`.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::{AnyList, Cursor, Details, Effect, Motion, Page, Pane, Scope, State, Subject, Tone, View};
use crate::diagnosis::LagRow;
use crate::records::{Order, Start};
use crate::tui::keys::{Argument, Command, Context, Invocation};
use crate::tui::{Exit, sheets};

impl State {
    pub(super) fn run(&mut self, invocation: Invocation) {
        let command = invocation.command;
        if self.with_top_sheet(|sheet, desk| sheet.run(invocation, desk)) == Some(true) {
            return;
        }
        if self.waits_for_record(invocation) {
            return;
        }
        if command.spec().argument.is_some_and(|argument| argument != Argument::AnyTopic) {
            return self.open_palette(Some(command));
        }
        if let Some(outcome) = sheets::run(self, command, "") {
            return outcome.unwrap_or_else(|problem| self.say(Tone::Error, problem.to_string()));
        }
        match command {
            Command::Quit => self.effects.push(Effect::Exit(Exit::Quit)),
            Command::Suspend => self.effects.push(Effect::Suspend),
            Command::Redraw => {
                self.effects.push(Effect::Redraw);
                self.effects.push(Effect::RefreshLanes);
            }
            Command::Palette => self.open_palette(None),
            Command::Find => self.open_find(),
            Command::Help => self.toggle_page(Subject::Help(self.context())),
            Command::Notices => self.toggle_page(Subject::Notices),
            Command::TimeZone => self.toggle_time_zone(),
            Command::Stop => self.stop(),
            Command::Back | Command::Cancel => self.back(),
            Command::ShowTopics => self.go_home(Pane::Topics),
            Command::ShowGroups => self.go_home(Pane::Groups),
            Command::ShowLanes => self.go_home(Pane::Lanes),
            Command::ShowTail => self.go_home(Pane::Tail),
            Command::NextPane | Command::PreviousPane if self.views.is_empty() => {
                let step = if command == Command::NextPane { 1 } else { Pane::ALL.len() - 1 };
                self.home.focus = Pane::ALL[(self.home.focus as usize + step) % Pane::ALL.len()];
            }
            Command::Zoom if self.views.is_empty() => self.home.zoomed = !self.home.zoomed,
            _ if matches!(self.views.last(), Some(View::Sheet(_))) => self.run_on_list(invocation),
            _ => match self.context() {
                Context::Topics | Context::Groups | Context::Lanes => self.run_on_home(invocation),
                Context::Details => self.run_on_details(invocation),
                Context::Records | Context::Tail | Context::Inspector => self.run_on_records(invocation),
                _ => self.scroll_page(invocation),
            },
        }
    }

    /// How to run a command from here, for a message: its key, or else its name.
    pub fn way_to(&self, command: Command) -> String {
        self.setup.keymap.hint(self.context(), command).unwrap_or_else(|| format!(":{}", command.name()))
    }

    pub fn focused_list(&mut self) -> Option<&mut dyn AnyList> {
        match (self.views.last_mut(), self.home.focus) {
            (None, Pane::Topics) => Some(&mut self.home.topics),
            (None, Pane::Groups) => Some(&mut self.home.groups),
            (None, Pane::Lanes) => Some(&mut self.home.lanes),
            (Some(View::Topic(details)), _) => Some(details.focused()),
            (Some(View::Group(details)), _) => Some(details.focused()),
            (Some(View::Sheet(sheet)), _) => sheet.list(),
            _ => None,
        }
    }

    pub fn show_topic(&mut self, name: String) {
        let mut details: super::TopicDetails = Details::new(name);
        details.refresh(&self.snapshot);
        self.push(View::Topic(Box::new(details)));
    }

    pub fn show_group(&mut self, name: String) {
        let mut details: super::GroupDetails = Details::new(name);
        details.refresh(&self.snapshot);
        self.push(View::Group(Box::new(details)));
    }

    fn go_home(&mut self, pane: Pane) {
        self.views.clear();
        self.home.focus = pane;
    }

    fn toggle_page(&mut self, subject: Subject) {
        let is_open = |view: &mut View| matches!(view, View::Page(page) if page.subject == subject || subject != Subject::Notices);
        if self.views.pop_if(is_open).is_none() {
            self.push(View::Page(Page { subject, first_line: Cell::new(0), cursor: Cursor::default() }));
        }
    }

    fn toggle_time_zone(&mut self) {
        self.clock.shows_local = !self.clock.shows_local;
        let zone = self.clock.format(self.clock.now.epoch_millis, "%Z");
        self.say(
            Tone::Plain,
            if self.clock.shows_local { format!("Times are local ({zone})") } else { "Times are in UTC".into() },
        );
    }

    /// A `stop` that comes just after a search has ended must not throw its results away, so quitting takes two.
    fn stop(&mut self) {
        let browser =
            self.views.iter_mut().rev().find_map(|view| if let View::Records(it) = view { Some(it) } else { None });
        if browser.is_some_and(|browser| browser.stop(&mut self.effects)) {
            self.quit_armed = false;
        } else if std::mem::replace(&mut self.quit_armed, true) {
            self.effects.push(Effect::Exit(Exit::Signal(signal_hook::consts::SIGINT)));
        } else {
            self.say(Tone::Plain, format!("Press {} again to quit", self.way_to(Command::Stop)));
        }
    }

    fn back(&mut self) {
        if let Some(inspector) = self.inspector_mut().filter(|inspector| !inspector.sought.is_empty()) {
            return inspector.seek("");
        }
        if let Some(list) = self.focused_list().filter(|list| !list.filter().is_empty()) {
            return list.set_filter("");
        }
        if self.views.pop().is_some() {
            return;
        }
        let filtered_tail = self.scope().filter(|scope| self.home.focus == Pane::Tail && scope.is_search());
        if let Some(scope) = filtered_tail.map(|scope| scope.with_query("", None)) {
            self.rescope(scope);
        } else if self.home.zoomed {
            self.home.zoomed = false;
        } else if self.home.focus != Pane::Topics {
            self.home.focus = Pane::Topics;
        } else {
            self.home.marked.clear();
        }
    }

    fn run_on_list(&mut self, invocation: Invocation) {
        let Some(list) = self.focused_list() else { return };
        match list.selected_name() {
            Some(name) if invocation.command == Command::Copy => self.copy("the name", name),
            _ => list.run(invocation),
        }
    }

    fn run_on_home(&mut self, invocation: Invocation) {
        let topics = Some(self.home.chosen_topics()).filter(|topics| !topics.is_empty());
        let selected = self.focused_list().and_then(|list| list.selected_name());
        match (invocation.command, self.home.focus, selected, topics) {
            (Command::Open, Pane::Topics, _, Some(topics)) => {
                self.browse(Scope::of(topics), Order::Newest, Start::Edge)
            }
            (Command::Follow, Pane::Topics, _, Some(topics)) => self.follow(Scope::of(topics)),
            (Command::Describe, Pane::Topics, Some(name), _) => self.show_topic(name),
            (Command::Open | Command::Describe, Pane::Groups, Some(name), _) => self.show_group(name),
            (Command::Open, Pane::Lanes, ..) => self.toggle_page(Subject::Notices),
            (Command::Mark, ..) => self.home.toggle_mark(),
            (Command::Pause, ..) => self.home.tail.iter_mut().for_each(|live| live.toggle_pause(&mut self.effects)),
            (Command::ShowAll, pane, ..) => {
                let home = &mut self.home;
                *(if pane == Pane::Topics { &mut home.shows_internal } else { &mut home.shows_all_groups }) ^= true;
                home.refresh(&self.snapshot);
            }
            _ => self.run_on_list(invocation),
        }
    }

    fn run_on_details(&mut self, invocation: Invocation) {
        let one_partition = |topic: &str, partition: i32| {
            let mut scope = Scope::of(vec![topic.to_owned()]);
            scope.selection.partitions = BTreeSet::from([partition]);
            scope
        };
        match (invocation.command, self.views.last_mut()) {
            (Command::NextPane | Command::PreviousPane, Some(View::Topic(details))) => details.on_lower ^= true,
            (Command::NextPane | Command::PreviousPane, Some(View::Group(details))) => details.on_lower ^= true,
            (Command::Follow, Some(View::Topic(details))) => {
                let scope = Scope::of(vec![details.name.clone()]);
                self.follow(scope);
            }
            (Command::Open, Some(View::Topic(details))) if details.on_lower => {
                details.lower.selected_name().into_iter().for_each(|name| self.show_group(name));
            }
            (Command::Open, Some(View::Topic(details))) => {
                let scope = details.upper.selected().map(|row| one_partition(&details.name, row.partition.id));
                scope.into_iter().for_each(|scope| self.browse(scope, Order::Newest, Start::Edge));
            }
            (Command::Open, Some(View::Group(details))) if details.on_lower => {
                let member = details.lower.selected_name().unwrap_or_default();
                details.upper.set_filter(&member);
                details.on_lower = false;
            }
            (Command::Open, Some(View::Group(details))) if details.upper.selected().is_some_and(LagRow::is_blocked) => {
                self.run(Invocation { command: Command::Blockage, count: None });
            }
            (command @ (Command::Open | Command::Follow), Some(View::Group(details))) => {
                let Some(offsets) = details.upper.selected().map(|row| row.offsets.clone()) else { return };
                let scope = one_partition(&offsets.topic, offsets.partition);
                let partition = offsets.partition;
                // The record at the commit is the next that the group will read, and so the one that it may be stuck on.
                let start = offsets.committed.map_or(Start::Edge, |offset| Start::Offset { partition, offset });
                if command == Command::Open { self.browse(scope, Order::Oldest, start) } else { self.follow(scope) }
            }
            _ => self.run_on_list(invocation),
        }
    }

    fn scroll_page(&mut self, invocation: Invocation) {
        let Some(View::Page(page)) = self.views.last() else { return };
        match page.cursor.motion(invocation) {
            Some(Motion::By(lines)) => page.first_line.update(|first| first.saturating_add_signed(lines)),
            Some(Motion::To(line)) => page.first_line.set(line),
            Some(Motion::Last) => page.first_line.set(usize::MAX),
            None => {}
        }
    }
}
