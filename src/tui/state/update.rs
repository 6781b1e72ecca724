//! One event in, effects out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::live::BACKLOG;
use super::{AnyList, Effect, Event, JobId, Live, Message, Moment, Pane, Scope, State, Subject, Tone, View};
use crate::projection::Snapshot;
use crate::records::TailStart;
use crate::tui::keys::{Command, Context, Invocation, Key, Lookup, Sequence};

const TAIL_DELAY: Duration = Duration::from_millis(300);
const MAX_PAST_MESSAGES: usize = 50;
/// The demo's tour begins at its most telling topic.
const DEMO_TOPIC: &str = "orders";

impl State {
    pub fn update(&mut self, event: Event, now: Moment) -> Vec<Effect> {
        self.clock.now = now;
        match event {
            Event::Key(key) => self.on_key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Resize(size) => self.size = size,
            Event::Tick => self.on_tick(),
            Event::Commit(snapshot) => self.on_commit(snapshot),
            Event::Read(id, event) => {
                let owner = self.views.iter_mut().find_map(|view| match view {
                    View::Records(browser) if browser.owns(id) => Some(browser),
                    _ => None,
                });
                if let Some(browser) = owner {
                    browser.on_event(id, event, &self.setup.decoders, now, &mut self.effects);
                }
            }
            Event::Tail(id, event) => {
                let tails = self.views.iter_mut().filter_map(|view| match view {
                    View::Tail(live) => Some(&mut **live),
                    _ => None,
                });
                if let Some(live) = tails.chain(&mut self.home.tail).find(|live| live.owns(id)) {
                    live.on_event(event, &self.setup.decoders, now.instant);
                }
            }
            Event::Answered => {}
            Event::Theme(theme) => self.theme = *theme,
            Event::Report(Ok(text)) => self.say(Tone::Plain, text),
            Event::Report(Err(problem)) => self.say(Tone::Error, problem.to_string()),
        }
        self.settle();
        self.effects.take()
    }

    /// Whether the event can change what is on screen. The header's figures wait for the next tick.
    pub fn is_affected_by(&self, event: &Event) -> bool {
        match event {
            Event::Commit(_) => match self.views.last() {
                Some(View::Records(_) | View::Tail(_) | View::Inspector(_)) => false,
                Some(View::Page(page)) => page.subject == Subject::Notices,
                Some(View::Topic(_) | View::Group(_) | View::Sheet(_)) | None => true,
            },
            Event::Read(id, _) => self.browser().is_some_and(|browser| browser.owns(*id)),
            Event::Tail(id, _) => {
                !matches!(self.context(), Context::Inspector | Context::Page)
                    && self.live().is_some_and(|live| live.owns(*id))
            }
            _ => true,
        }
    }

    /// Whether a view still waits for this read or tail.
    pub fn wants(&self, id: JobId) -> bool {
        self.home.tail.as_ref().is_some_and(|live| live.owns(id))
            || self.views.iter().any(|view| match view {
                View::Records(browser) => browser.owns(id),
                View::Tail(live) => live.owns(id),
                _ => false,
            })
    }

    /// When it needs a tick, besides the one each second.
    pub fn deadline(&self) -> Option<Instant> {
        self.digit_due.into_iter().chain(self.home.tail_due).min()
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        let message = Message { tone, text: text.into(), at: self.clock.now };
        if tone != Tone::Plain {
            self.past_messages.retain(|past| past.text != message.text);
            self.past_messages.push_front(message.clone());
            self.past_messages.truncate(MAX_PAST_MESSAGES);
        }
        self.message = Some(message);
    }

    fn on_key(&mut self, key: Key) {
        self.message = None;
        self.recall.arrival = None;
        let context = if self.prompt.is_some() { Context::Prompt } else { self.context() };
        if let Some(pair) =
            key.as_escape_pair().filter(|_| !self.sequence.continues_with(&self.setup.keymap, context, key))
        {
            return pair.into_iter().for_each(|key| self.on_key(key));
        }
        if self.prompt.is_some() {
            return self.on_prompt_key(key);
        }
        if context == Context::Prompt {
            return match self.setup.keymap.lookup(context, &[key]) {
                Lookup::Found(command) => self.run(Invocation { command, count: None }),
                Lookup::More | Lookup::Unbound => self.paste(&key.character().map(String::from).unwrap_or_default()),
            };
        }
        if let Some(command) = self.sequence.settle_before(&self.setup.keymap, context, key) {
            self.run(Invocation { command, count: None });
            self.settle();
            return self.on_key(key);
        }
        let invocation = self.sequence.press(&self.setup.keymap, context, key);
        self.digit_due = self.sequence.digit_waits().then(|| self.clock.now.instant + Sequence::DIGIT_PATIENCE);
        self.quit_armed &= invocation.is_some_and(|invocation| invocation.command == Command::Stop);
        if let Some(invocation) = invocation {
            self.run(invocation);
        }
    }

    fn on_tick(&mut self) {
        let now = self.clock.now.instant;
        if self.digit_due.take_if(|due| now >= *due).is_some()
            && let Some(command) = self.sequence.settle()
        {
            self.run(Invocation { command, count: None });
        }
        let lasts = |message: &Message| Duration::from_secs(if message.tone == Tone::Plain { 3 } else { 12 });
        if self.message.take_if(|message| self.clock.age(message.at.instant) >= lasts(message)).is_some() {
            self.quit_armed = false;
        }
    }

    fn on_commit(&mut self, snapshot: Snapshot) {
        let first_topics = self.home.topics.unfiltered().is_empty();
        if snapshot.topology.as_ref().map(Arc::as_ptr) != self.snapshot.topology.as_ref().map(Arc::as_ptr) {
            self.absent_brokers = snapshot.topology.as_ref().map_or(0, |topology| topology.absent_brokers().len());
        }
        self.tell_of_attachment(&snapshot);
        self.snapshot = snapshot;
        self.home.refresh(&self.snapshot);
        if first_topics {
            let opened = self.scope().and_then(|scope| scope.selection.topics.first().cloned());
            if let Some(name) = opened.as_deref().or(self.setup.demo.then_some(DEMO_TOPIC)) {
                self.home.topics.select(name);
            }
        }
        for view in &mut self.views {
            match view {
                View::Topic(details) => details.refresh(&self.snapshot),
                View::Group(details) => details.refresh(&self.snapshot),
                View::Sheet(sheet) => sheet.refresh(&self.snapshot),
                _ => {}
            }
        }
    }

    /// Brings about what follows from the state as it now is, so that no command has to remember to.
    fn settle(&mut self) {
        let now = self.clock.now.instant;
        self.settle_cluster();
        self.settle_chores();
        self.settle_recall();
        self.settle_sheets();
        self.settle_typing();
        self.settle_indexed();
        self.home.findings.settle(&self.snapshot, now, &mut self.effects);
        self.settle_home(now);
        for view in &mut self.views {
            match view {
                View::Records(browser) => browser.settle(now, &mut self.effects),
                View::Tail(live) => live.settle(now, &mut self.effects),
                _ => {}
            }
        }
        self.settle_columns();
        self.settle_inspectors();
        self.settle_interest(now);
    }

    fn settle_home(&mut self, now: Instant) {
        let one_pane = self.home.zoomed || self.is_cramped();
        let wants_tail = self.home.focus == Pane::Tail || (self.base().is_none() && !one_pane);
        let home = &mut self.home;
        let selected = home.topics.selected().map(|topic| topic.name.clone());
        if selected != home.driver {
            (home.driver, home.tail, home.tail_due) = (selected, None, None);
            home.refresh_groups(&self.snapshot);
        }
        match (&mut home.tail, home.driver.as_ref().filter(|_| wants_tail)) {
            (Some(live), _) if wants_tail || live.paused || live.scope.is_search() => {
                live.settle(now, &mut self.effects)
            }
            (None, Some(topic)) => {
                if now >= *home.tail_due.get_or_insert(now + TAIL_DELAY) || home.focus == Pane::Tail {
                    let scope = Scope::of(vec![topic.to_string()]);
                    let mut live = Live::new(scope, TailStart::Last(BACKLOG), self.setup.tuning.scrollback_bytes);
                    live.settle(now, &mut self.effects);
                    (home.tail, home.tail_due) = (Some(live), None);
                }
            }
            _ => (home.tail, home.tail_due) = (None, None),
        }
    }

    fn settle_interest(&mut self, now: Instant) {
        let name = |row: &crate::diagnosis::GroupRow| row.group.name.clone();
        let mut names: Vec<Arc<str>> = match self.views.last() {
            None if self.home.focus != Pane::Groups && (self.home.zoomed || self.is_cramped()) => Vec::new(),
            None => self.home.groups.on_screen().chain(self.home.groups.selected()).map(name).collect(),
            Some(View::Topic(details)) => details.lower.on_screen().map(name).collect(),
            Some(View::Group(details)) => vec![details.name.as_str().into()],
            Some(View::Sheet(sheet)) => sheet.watched_groups(),
            Some(_) => Vec::new(),
        };
        names.sort();
        names.dedup();
        let renew_after = self.setup.tuning.interest_ttl / 3;
        let known = self.interest.as_ref().is_some_and(|(known, at)| *known == names && now < *at + renew_after);
        if !known && !names.is_empty() {
            self.effects.push(Effect::LookAtGroups(names.clone()));
            self.interest = Some((names, now));
        }
    }
}
