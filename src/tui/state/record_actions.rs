//! What commands do in a list of records, a tail and the inspector.

use std::sync::Arc;

use super::live::BACKLOG;
use super::{Browser, Inspector, Live, Scope, State, Tone, View};
use crate::model::Hit;
use crate::model::Record;
use crate::payload::Side;
use crate::query::Query;
use crate::records::{IndexUse, Order, Start, TailStart};
use crate::tui::content::{Shape, Spec, Tab};
use crate::tui::keys::{Command, Context, Invocation};

const SHIFT_CELLS: usize = 16;
const MAX_SHIFT_CELLS: usize = 1200;

impl State {
    pub fn browse(&mut self, scope: Scope, order: Order, start: Start) {
        let is_open = self.browser().is_some_and(|open| open.scope.selection.topics == scope.selection.topics);
        let mut browser = Browser::new(scope, order, start, self.setup.tuning.page_bytes);
        browser.wants_sync = !is_open;
        browser.shows_chart = is_open && self.browser().is_some_and(|open| open.shows_chart);
        self.push(View::Records(Box::new(browser)));
    }

    pub fn follow(&mut self, mut scope: Scope) {
        scope.selection.index = IndexUse::Rows;
        let live = Live::new(scope, TailStart::Last(BACKLOG), self.setup.tuning.scrollback_bytes);
        self.push(View::Tail(Box::new(live)));
    }

    /// `None` also for a preview. A command that needs the record waits for it in `waits_for_record`.
    pub fn selected_record(&self) -> Option<Arc<Record>> {
        self.selected_hit()?.record().cloned()
    }

    pub fn selected_hit(&self) -> Option<Hit> {
        match self.views.last() {
            Some(View::Inspector(inspector)) => Some(inspector.spec.hit.clone()),
            _ => self.selected_in_list(),
        }
    }

    fn selected_in_list(&self) -> Option<Hit> {
        self.browser().and_then(Browser::selected).or_else(|| self.live()?.selected()).cloned()
    }

    /// An inspector learns its width and its time when the state settles.
    pub fn spec_of(&self, hit: impl Into<Hit>, tab: Tab) -> Spec {
        let hit = hit.into();
        let decoder = (self.setup.decoders)(&hit.topic);
        let shape = Shape::default();
        let query = self.scope().and_then(|scope| scope.selection.query.clone());
        Spec { hit, decoder, tab, shape, query, sought: None, time: String::new(), width: 0 }
    }

    pub(super) fn inspector_mut(&mut self) -> Option<&mut Inspector> {
        if let View::Inspector(inspector) = self.views.last_mut()? { Some(inspector) } else { None }
    }

    /// The width of the pane beside a list: the inspector's if it has the focus, or else the preview's.
    pub fn side_width(&self, is_focused: bool) -> u16 {
        if is_focused { self.size.width / 2 } else { (self.size.width / 5 * 2).min(80) }
    }

    pub(super) fn settle_inspectors(&mut self) {
        /// A border and a space on each side.
        const FRAME: u16 = 4;
        let record = self.browser().filter(|_| self.is_split()).and_then(Browser::selected);
        let record = record.filter(|record| !super::inspector::is_large(record));
        if !record.zip(self.preview.as_ref()).is_some_and(|(hit, shown)| hit.is_clone_of(&shown.spec.hit)) {
            self.preview = record.map(|record| Inspector::new(self.spec_of(record.clone(), Tab::Value)));
        }
        let own = if self.is_split() { self.side_width(true) } else { self.size.width };
        let [own, beside] = [own, self.side_width(false)].map(|width| width.saturating_sub(FRAME));
        self.preview.iter_mut().for_each(|preview| preview.settle(beside, &self.clock, &mut self.effects));
        if let Some(View::Inspector(inspector)) = self.views.last_mut() {
            inspector.settle(own, &self.clock, &mut self.effects);
        }
    }

    /// After a change to how records are read, which changes what a query matches.
    pub fn search_again(&mut self) {
        if let Some(scope) = self.scope().filter(|scope| scope.is_search()).cloned() {
            self.rescope(scope);
        }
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
        let is_seeking = self.inspector_mut().is_some_and(|inspector| !inspector.sought.is_empty());
        let has_matches = is_seeking || self.scope().is_some_and(Scope::is_search);
        match invocation.command {
            Command::Open => self.open_inspector(),
            Command::Follow => self.follow_from_here(),
            command @ (Command::FindValue | Command::Narrow | Command::Exclude) => self.find_value(command),
            Command::Column => self.make_column(),
            Command::CopyPath => self.copy_path(),
            Command::Pager => self.open_pager(),
            Command::Mark => self.toggle_record_mark(),
            Command::Unmark => self.marks.clear(),
            Command::Offline => self.toggle_offline(),
            Command::Copy if inspecting => self.copy_pointed(),
            Command::Copy => self.copy_side(Side::Value),
            Command::CopyKey => self.copy_side(Side::Key),
            Command::Describe => {
                let topic = self.selected_hit().map(|hit| hit.topic.to_string());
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
                browser.wants_sync = invocation.command == Command::Reload;
                browser.chart.take_if(|_| browser.wants_sync);
            }
            Command::Zoom => self.browser_mut().into_iter().for_each(|browser| browser.zoomed ^= true),
            Command::Pause => match self.views.last_mut() {
                Some(View::Tail(live)) => live.toggle_pause(&mut self.effects),
                _ => self.home.tail.iter_mut().for_each(|live| live.toggle_pause(&mut self.effects)),
            },
            Command::NextMatch | Command::PreviousMatch if !has_matches => {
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
        let Some(record) = self.selected_hit() else { return };
        self.live_mut().into_iter().for_each(|live| live.following = false);
        self.push(View::Inspector(Box::new(Inspector::new(self.spec_of(record, Tab::Value)))));
    }

    fn run_in_inspector(&mut self, invocation: Invocation) {
        let Some(inspector) = self.inspector_mut() else { return };
        match invocation.command {
            Command::NextPane | Command::Right => inspector.show_tab(inspector.spec.tab.step(true)),
            Command::PreviousPane | Command::Left => inspector.show_tab(inspector.spec.tab.step(false)),
            Command::Fold => inspector.toggle_fold(),
            command @ (Command::FoldAll | Command::UnfoldAll) => inspector.fold_all(command == Command::FoldAll),
            Command::NextRecord | Command::PreviousRecord => self.inspect_neighbour(invocation, false),
            command @ (Command::NextMatch | Command::PreviousMatch) => {
                let leaves = invocation.count.is_some() && inspector.sought.is_empty();
                if leaves || !inspector.go_to_match(command == Command::NextMatch) {
                    self.inspect_neighbour(invocation, true);
                }
            }
            _ => inspector.travel(invocation),
        }
    }

    fn inspect_neighbour(&mut self, invocation: Invocation, at_match: bool) {
        if let Some(View::Sheet(_)) = self.base() {
            // A sheet that lists records opens the next one itself.
            let inspector = self.views.pop();
            if at_match || self.with_top_sheet(|sheet, desk| sheet.run(invocation, desk)) != Some(true) {
                self.views.extend(inspector);
            }
            return;
        }
        self.run_in_list(invocation);
        self.live_mut().into_iter().for_each(|live| live.following = false);
        let Some(record) = self.selected_in_list() else { return };
        let decoder = (self.setup.decoders)(&record.topic);
        match self.inspector_mut().filter(|shown| !record.is_clone_of(&shown.spec.hit)) {
            Some(inspector) => inspector.show_record(record, decoder, at_match),
            None => self.say(Tone::Plain, "There are no more records that way"),
        }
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
        let unbounded = scope.selection.until.take().is_none() && !scope.is_offline();
        let ends = browser.ends.clone().filter(|_| scope.is_search() && holds_the_newest && unbounded);
        let Some(ends) = ends.filter(|_| browser.findings.gaps.is_empty()) else { return self.follow(scope) };
        let found = browser.window.rows.iter().rev().map(|row| row.hit.clone()).collect();
        let mut live = Live::new(scope, TailStart::After(ends), self.setup.tuning.scrollback_bytes);
        live.seed(found, &self.setup.decoders);
        self.push(View::Tail(Box::new(live)));
    }
}
