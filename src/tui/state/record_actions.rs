//! What commands do in a list of records, a tail and the inspector.

use std::sync::Arc;

use super::live::BACKLOG;
use super::{Browser, Effect, Inspector, Live, Scope, State, Tab, Tone, View};
use crate::codec::{Content, Side};
use crate::model::{Problem, Record};
use crate::query::Query;
use crate::records::{Order, Start, TailStart};
use crate::text;
use crate::tui::content;
use crate::tui::keys::{Command, Context, Invocation};

/// 100 kB once encoded. Several terminals silently drop a longer OSC 52 sequence.
const MAX_COPY_BYTES: usize = 74_994;
const SHIFT_CELLS: usize = 16;
const MAX_SHIFT_CELLS: usize = 1200;

impl State {
    pub fn browse(&mut self, scope: Scope, order: Order, start: Start) {
        self.push(View::Records(Box::new(Browser::new(scope, order, start, self.setup.tuning.page_bytes))));
    }

    pub fn follow(&mut self, scope: Scope) {
        let live = Live::new(scope, TailStart::Last(BACKLOG), self.setup.tuning.scrollback_bytes);
        self.push(View::Tail(Box::new(live)));
    }

    pub fn selected_record(&self) -> Option<Arc<Record>> {
        match self.views.last() {
            Some(View::Inspector(inspector)) => Some(inspector.record.clone()),
            _ => self.selected_in_list(),
        }
    }

    fn selected_in_list(&self) -> Option<Arc<Record>> {
        self.browser().and_then(Browser::selected).or_else(|| self.live()?.selected()).cloned()
    }

    pub(super) fn inspect(&self, record: Arc<Record>, tab: Tab) -> Inspector {
        let (decoder, query) =
            ((self.setup.decoders)(&record.topic), self.scope().and_then(|it| it.selection.query.clone()));
        Inspector::new(record, decoder, query, tab, &self.clock)
    }

    pub(super) fn close_inspector(&mut self) {
        self.views.pop_if(|view| matches!(view, View::Inspector(_)));
    }

    /// Changes what the list on screen is about.
    pub(super) fn rescope(&mut self, scope: Scope) {
        self.close_inspector();
        match self.views.last_mut() {
            Some(View::Records(browser)) => {
                browser.scope = scope;
                browser.restart(Start::Edge);
            }
            Some(View::Tail(live)) => live.rescope(scope, &self.setup.decoders),
            None => self.home.tail.iter_mut().for_each(|live| live.rescope(scope.clone(), &self.setup.decoders)),
            Some(_) => {}
        }
    }

    /// A first search lies over its list, so that `back` returns to the same row. A later one takes its place.
    pub(super) fn search(&mut self, text: &str, query: Option<Query>) {
        let Some(scope) = self.scope().map(|scope| scope.with_query(text, query)) else { return };
        self.close_inspector();
        match self.browser().map(|browser| (browser.scope.is_search(), browser.order)) {
            Some((false, order)) if scope.is_search() => self.browse(scope, order, Start::Edge),
            Some((false, _)) => {}
            _ => self.rescope(scope),
        }
    }

    pub(super) fn run_on_records(&mut self, invocation: Invocation) {
        let inspecting = self.context() == Context::Inspector;
        match invocation.command {
            Command::Open => self.open_inspector(),
            Command::Follow => self.follow_from_here(),
            Command::FindValue => self.find_value(),
            Command::Copy if inspecting => self.copy_pointed(),
            Command::Copy => self.copy_side(Side::Value),
            Command::CopyKey => self.copy_side(Side::Key),
            Command::Describe => {
                let topic = self.selected_record().map(|record| record.topic.to_string());
                let named = || self.scope().filter(|scope| !scope.spans_topics()).map(Scope::title);
                topic.or_else(named).into_iter().for_each(|name| self.show_topic(name));
            }
            Command::Order | Command::Reload => {
                if self.browser().is_some() {
                    self.close_inspector();
                }
                let Some(browser) = self.browser_mut() else { return };
                if invocation.command == Command::Order {
                    browser.order = if browser.order == Order::Newest { Order::Oldest } else { Order::Newest };
                }
                browser.restart(Start::Edge);
            }
            Command::Zoom => self.browser_mut().into_iter().for_each(|browser| browser.zoomed ^= true),
            Command::Pause => match self.views.last_mut() {
                Some(View::Tail(live)) => live.toggle_pause(&mut self.effects),
                _ => self.home.tail.iter_mut().for_each(|live| live.toggle_pause(&mut self.effects)),
            },
            Command::NextMatch | Command::PreviousMatch if !self.scope().is_some_and(Scope::is_search) => {
                self.say(Tone::Plain, format!("There is no search yet: {} starts one", self.way_to(Command::Find)));
            }
            _ if inspecting => self.run_in_inspector(invocation),
            _ => self.run_in_list(invocation),
        }
    }

    fn run_in_list(&mut self, invocation: Invocation) {
        let cells = SHIFT_CELLS.saturating_mul(invocation.count.unwrap_or(1));
        let shifted = |shift: usize| match invocation.command {
            Command::Left => shift.saturating_sub(cells),
            Command::Right => shift.saturating_add(cells).min(MAX_SHIFT_CELLS),
            _ => shift,
        };
        if let Some(browser) = self.browser_mut() {
            browser.shift = shifted(browser.shift);
            browser.travel(invocation);
        } else if let Some(live) = self.live_mut() {
            live.shift = shifted(live.shift);
            live.run(invocation);
        }
    }

    fn open_inspector(&mut self) {
        let Some(record) = self.selected_record() else { return };
        self.live_mut().into_iter().for_each(|live| live.following = false);
        let inspector = self.preview.take().unwrap_or_else(|| self.inspect(record, Tab::Value).at_first_match());
        self.push(View::Inspector(Box::new(inspector)));
    }

    fn run_in_inspector(&mut self, invocation: Invocation) {
        let Some(View::Inspector(inspector)) = self.views.last_mut() else { return };
        match invocation.command {
            Command::NextPane | Command::Right => inspector.show(inspector.tab.step(true), &self.clock),
            Command::PreviousPane | Command::Left => inspector.show(inspector.tab.step(false), &self.clock),
            Command::NextRecord | Command::PreviousRecord => self.inspect_neighbour(invocation, false),
            command @ (Command::NextMatch | Command::PreviousMatch) => {
                if invocation.count.is_some() || !inspector.go_to_match(command == Command::NextMatch) {
                    self.inspect_neighbour(invocation, true);
                }
            }
            _ => inspector.travel(invocation),
        }
    }

    fn inspect_neighbour(&mut self, invocation: Invocation, at_match: bool) {
        self.run_in_list(invocation);
        self.live_mut().into_iter().for_each(|live| live.following = false);
        let (Some(record), Some(View::Inspector(shown))) = (self.selected_in_list(), self.views.last()) else { return };
        if Arc::ptr_eq(&record, &shown.record) {
            return self.say(Tone::Plain, "There are no more records that way");
        }
        let next = self.inspect(record, shown.tab).in_place_of(shown);
        self.views.pop();
        self.push(View::Inspector(Box::new(if at_match { next.at_first_match() } else { next })));
    }

    fn follow_from_here(&mut self) {
        self.close_inspector();
        let Some(browser) = self.browser() else {
            return match self.views.last_mut() {
                Some(View::Tail(live)) => live.jump_to_now(&mut self.effects),
                _ => self.home.tail.iter_mut().for_each(|live| live.jump_to_now(&mut self.effects)),
            };
        };
        let mut scope = browser.scope.clone();
        let holds_the_newest = browser.order == Order::Newest && browser.window.rows_above == Some(0);
        let unbounded = scope.selection.until.take().is_none();
        let ends = browser.ends.clone().filter(|_| scope.is_search() && holds_the_newest && unbounded);
        let Some(ends) = ends.filter(|_| browser.findings.gaps.is_empty()) else { return self.follow(scope) };
        let found = browser.window.rows.iter().rev().map(|row| row.record.clone()).collect();
        let mut live = Live::new(scope, TailStart::After(ends), self.setup.tuning.scrollback_bytes);
        live.seed(found, &self.setup.decoders);
        self.push(View::Tail(Box::new(live)));
    }

    fn find_value(&mut self) {
        let (Some(record), Some(scope)) = (self.selected_record(), self.scope()) else { return };
        let term = match self.views.last() {
            Some(View::Inspector(inspector)) => inspector.pointed().and_then(|pointed| pointed.term),
            _ => content::key_term(&(self.setup.decoders)(&record.topic).key(&record.view())),
        };
        let Some(term) = term else {
            return self
                .say(Tone::Plain, "This cannot be searched for: choose a single value that is text or a number");
        };
        match Query::parse(&term, self.clock.now.epoch_millis) {
            Ok(query) => {
                let scope = scope.with_query(&term, Some(query));
                self.remember(crate::history::Kind::Query, &term);
                self.browse(scope, Order::Newest, Start::Edge);
            }
            Err(error) => self.say(Tone::Error, Problem::from(error).to_string()),
        }
    }

    fn copy_pointed(&mut self) {
        let Some(View::Inspector(inspector)) = self.views.last() else { return };
        let whole = if inspector.tab == Tab::Key { "the key" } else { "the value" };
        let pointed = inspector.pointed().unwrap_or_default();
        self.copy(if pointed.place.is_empty() { whole } else { &pointed.place }, pointed.text);
    }

    fn copy_side(&mut self, side: Side) {
        let Some(record) = self.selected_record() else { return };
        let what = if side == Side::Key { "the key" } else { "the value" };
        match (self.setup.decoders)(&record.topic).decode(side, &record.view()).content {
            Content::Null => self.copy(what, String::new()),
            Content::Json(text) | Content::Text(text) => self.copy(what, text.into_owned()),
            Content::Bytes(bytes) => self.copy(&format!("{what} as hex"), text::hex(&bytes)),
        }
    }

    pub fn copy(&mut self, what: &str, text: String) {
        let size = text::size(text.len() as u64);
        if text.is_empty() {
            self.say(Tone::Plain, format!("Nothing to copy: {what} is empty or absent"));
        } else if text.len() > MAX_COPY_BYTES {
            self.open_palette(Some(Command::Save));
            let limit = text::size(MAX_COPY_BYTES as u64);
            self.advise(format!(
                "{size} is over the clipboard's {limit}. Save the record's value to this file instead?"
            ));
        } else {
            self.effects.push(Effect::Copy(text));
            self.say(Tone::Plain, format!("Copied {what} ({size})"));
        }
    }
}
