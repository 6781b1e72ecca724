//! One event in, effects out.

use std::time::{Duration, Instant};

use super::{Effect, Event, Message, MessageLevel, Moment, State, ViewEvent, WatchGroups, first_failure};
use crate::projection::Snapshot;
use crate::tui::keys::{Command, Key, KeyContext, Lookup, Sequence};

const MAX_PAST_MESSAGES: usize = 50;
/// Far more than any chain of views that open or answer each other needs.
const MAX_SETTLE_PASSES: usize = 8;
/// The demo's tour begins at its most telling topic.
const DEMO_TOPIC: &str = "orders";

impl State {
    pub fn update(&mut self, event: Event, now: Moment) -> Vec<Effect> {
        self.clock.now = now;
        self.needs_frame |= match event {
            Event::Answered => false,
            // Over records, only the header's figures change, and they can wait for the next tick.
            Event::Commit(_) => self.is_on_home() || !self.key_context().is_of_records(),
            _ => true,
        };
        match event {
            Event::Key(key) => self.on_key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Resize(size) => self.size = size,
            Event::Tick => self.on_tick(),
            Event::Commit(snapshot) => self.on_commit(snapshot),
            Event::Answered => {}
            Event::Report(Ok(text)) => self.say(text),
            Event::Report(Err(problem)) => self.report(&problem),
        }
        self.settle();
        std::mem::take(&mut self.effects.queued)
    }

    /// When it needs a tick, besides the one each second.
    pub fn deadline(&self) -> Option<Instant> {
        self.views.iter().filter_map(|view| view.deadline()).chain(self.digit_due).min()
    }

    pub fn say_as(&mut self, level: MessageLevel, text: impl ToString) {
        let message = Message { level, text: text.to_string(), at: self.clock.now };
        if level != MessageLevel::Plain {
            self.past_messages.retain(|past| past.text != message.text);
            self.past_messages.push_front(message.clone());
            self.past_messages.truncate(MAX_PAST_MESSAGES);
        }
        self.message = Some(message);
    }

    pub fn say(&mut self, text: impl ToString) {
        self.say_as(MessageLevel::Plain, text);
    }

    pub fn warn(&mut self, text: impl ToString) {
        self.say_as(MessageLevel::Warning, text);
    }

    pub fn report(&mut self, text: impl ToString) {
        self.say_as(MessageLevel::Error, text);
    }

    fn on_key(&mut self, key: Key) {
        self.message = None;
        self.arrival = None;
        let context = if self.prompt.is_some() { KeyContext::Prompt } else { self.key_context() };
        if let Some(pair) =
            key.as_escape_pair().filter(|_| !self.sequence.continues_with(&self.setup.keymap, context, key))
        {
            return pair.into_iter().for_each(|key| self.on_key(key));
        }
        if self.prompt.is_some() {
            return self.on_prompt_key(key);
        }
        if context == KeyContext::Prompt {
            return match self.setup.keymap.lookup(context, &[key]) {
                Lookup::Found(command) => self.run(command.into()),
                Lookup::More | Lookup::Unbound => self.paste(&key.character().map(String::from).unwrap_or_default()),
            };
        }
        if let Some(command) = self.sequence.settle_before(&self.setup.keymap, context, key) {
            self.run(command.into());
            self.settle();
            return self.on_key(key);
        }
        // Esc calls off a sequence that was begun.
        let is_back = self.setup.keymap.lookup(context, &[key]) == Lookup::Found(Command::Back);
        if let Some(keys) = self.sequence.unbound_with(&self.setup.keymap, context, key).filter(|_| !is_back) {
            self.refuse_keys(&keys);
        }
        let invocation = self.sequence.press(&self.setup.keymap, context, key);
        self.digit_due = self.sequence.digit_waits().then(|| self.clock.now.instant + Sequence::DIGIT_WAIT);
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
            self.run(command.into());
        }
        let lasts = |message: &Message| Duration::from_secs(if message.level == MessageLevel::Plain { 3 } else { 12 });
        if self.message.take_if(|message| self.clock.age(message.at.instant) >= lasts(message)).is_some() {
            self.quit_armed = false;
        }
    }

    fn on_commit(&mut self, snapshot: Snapshot) {
        self.tell_of_attachment(&snapshot);
        let before = std::mem::replace(&mut self.snapshot, snapshot);
        self.health.refresh(&before, &self.snapshot);
        self.views.iter_mut().for_each(|view| view.refresh(&self.snapshot));
        if before.topology.is_none_or(|topology| topology.topics.is_empty()) {
            let opened = self.scope().and_then(|scope| scope.selection.topics.first().cloned());
            if let Some(name) = opened.as_deref().or(self.setup.demo.then_some(DEMO_TOPIC)) {
                self.broadcast(&ViewEvent::SelectTopic(name));
            }
        }
    }

    /// Says so when the tables begin to come from somewhere else.
    fn tell_of_attachment(&mut self, next: &Snapshot) {
        let Some(now) = &next.attachment else { return };
        let before =
            self.snapshot.attachment.as_ref().and_then(|attachment| attachment.problem()).map(|problem| problem.code);
        match now.problem() {
            Some(problem) if before != Some(problem.code) => {
                self.warn(format!("Reading the cluster directly: {problem}"))
            }
            None if before.is_some() => self.say(format!("Attached to {}", now.topic)),
            _ => {}
        }
    }

    /// Brings about what follows from the state as it now is, so that no command has to remember to.
    fn settle(&mut self) {
        let now = self.clock.now.instant;
        for _ in 0..MAX_SETTLE_PASSES {
            self.replace_empty_home();
            self.collect_answers();
            self.settle_typing();
            if let Some(problem) = self.columns.settle(&mut self.effects) {
                self.warn(&problem);
            }
            self.health.settle(&self.snapshot, now, &mut self.effects);
            self.is_unsettled = false;
            self.settle_views();
            self.settle_arrival();
            if !self.is_unsettled {
                break;
            }
        }
        self.watch_groups(now);
        self.track_jumps();
    }

    /// Where Home would have nothing to show, the list of clusters or the doctor takes its place.
    fn replace_empty_home(&mut self) {
        if !self.is_on_home() || self.prompt.is_some() {
            return;
        }
        let command = if self.setup.cluster.is_unchosen {
            Command::Switch
        } else if first_failure(&self.snapshot).is_some()
            && !std::mem::replace(&mut self.health.has_opened_doctor, true)
        {
            Command::Doctor
        } else {
            return;
        };
        self.run_with(command, "").unwrap_or_else(|problem| self.report(&problem));
    }

    fn watch_groups(&mut self, now: Instant) {
        let mut names = self.top().watched_groups();
        names.sort();
        names.dedup();
        let renew_after = self.setup.tuning.interest_ttl / 3;
        let known = self.watched_groups.as_ref().is_some_and(|(known, at)| *known == names && now < *at + renew_after);
        if !known && !names.is_empty() {
            self.effects.detach(WatchGroups(names.clone()));
            self.watched_groups = Some((names, now));
        }
    }
}
