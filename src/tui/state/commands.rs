//! Where a command goes: to the top view, then to the registry, then to what works the same in every view.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Effect, Exit, RefreshLanes, Setup, State};
use crate::model::{Problem, Record, text};
use crate::tui::keys::{Argument, Command, Invocation};
use crate::tui::style::{Display, Theme};
use crate::tui::task::{Task, TaskContext, blocking};
use crate::tui::terminal::TerminalRequest;

/// 100 kB once encoded. Several terminals silently drop a longer OSC 52 sequence.
const MAX_COPY_BYTES: usize = 74_994;

impl State {
    pub fn run(&mut self, invocation: Invocation) {
        let command = invocation.command;
        if self.waits_for_record(invocation) || self.with_top(|view, cx| view.run(invocation, cx)) {
            self.quit_armed = false;
            return;
        }
        if command.spec().argument.is_some_and(|argument| argument != Argument::AnyTopic) {
            return self.open_palette(Some(command));
        }
        match (self.registry.run)(self, command, "") {
            Ok(true) => {}
            Ok(false) => self.run_anywhere(invocation),
            Err(problem) => self.report(&problem),
        }
    }

    /// Runs a command as if its argument had been typed after it.
    pub fn run_with(&mut self, command: Command, argument: &str) -> Result<(), Problem> {
        if command != Command::Theme {
            return (self.registry.run)(self, command, argument).map(drop);
        }
        let Setup { config_dir, cluster, .. } = &self.setup;
        let task = LoadTheme { name: argument.to_owned(), config_dir: config_dir.clone(), display: cluster.display };
        self.run_task(task, |state, theme| match theme {
            Ok(theme) => state.theme = theme,
            Err(problem) => state.report(&problem),
        });
        Ok(())
    }

    fn run_anywhere(&mut self, invocation: Invocation) {
        match invocation.command {
            Command::Quit if self.warns_of_export() => {}
            Command::Quit => self.effects.push(Effect::Exit(Exit::Quit)),
            Command::Suspend => self.effects.terminal(TerminalRequest::Suspend),
            Command::Redraw => {
                self.effects.terminal(TerminalRequest::Redraw);
                self.effects.detach(RefreshLanes);
            }
            Command::Palette => self.open_palette(None),
            Command::Find => self.open_find(),
            Command::TimeZone => self.toggle_time_zone(),
            Command::Stop => self.stop(),
            Command::Back | Command::Cancel => match self.top_mut().list().filter(|list| !list.filter().is_empty()) {
                Some(list) => list.set_filter(""),
                None => self.close_top(),
            },
            _ => self.run_on_list(invocation),
        }
    }

    /// How to run a command from here, for a message: its key, or else its name.
    pub fn shortcut(&self, command: Command) -> String {
        self.setup.keymap.hint(self.key_context(), command).unwrap_or_else(|| format!(":{}", command.name()))
    }

    fn run_on_list(&mut self, invocation: Invocation) {
        let Some(list) = self.top_mut().list() else { return };
        match list.selected_name() {
            Some(name) if invocation.command == Command::Copy => self.copy("the name", name),
            _ => list.run(invocation),
        }
    }

    fn toggle_time_zone(&mut self) {
        self.clock.shows_local = !self.clock.shows_local;
        let zone = self.clock.format(self.clock.now.epoch_millis, "%Z");
        self.say(if self.clock.shows_local { format!("Times are local ({zone})") } else { "Times are in UTC".into() });
    }

    /// A `stop` that comes just after a search has ended must not throw its results away, so quitting takes two.
    fn stop(&mut self) {
        let list = self.views.iter().rposition(|view| view.record_list().is_some_and(|list| list.order().is_some()));
        if list.is_some_and(|index| self.with_view(index, |view, cx| view.run(Command::Stop.into(), cx))) {
            self.quit_armed = false;
        } else if std::mem::replace(&mut self.quit_armed, true) {
            self.effects.push(Effect::Exit(Exit::Signal(signal_hook::consts::SIGINT)));
        } else {
            self.say(format!("Press {} again to quit", self.shortcut(Command::Stop)));
        }
    }

    pub fn copy(&mut self, what: &str, text: String) {
        let (size, limit) = (text::size(text.len() as u64), text::size(MAX_COPY_BYTES as u64));
        let is_of_a_record = Command::Save.applies_in(self.key_context());
        if text.is_empty() {
            self.say(format!("Nothing to copy: {} is empty or absent", what.trim()));
        } else if text.len() <= MAX_COPY_BYTES {
            let is_masked = |record: Arc<Record>| record.masked.is_some();
            let note =
                if is_of_a_record && self.selected_record().is_some_and(is_masked) { ", with masking" } else { "" };
            self.effects.terminal(TerminalRequest::Copy(text));
            self.say(format!("Copied {what} ({size}{note})"));
        } else if is_of_a_record {
            self.open_palette(Some(Command::Save));
            self.advise(format!(
                "{size} is over the clipboard's {limit}. Save the record's value to this file instead?"
            ));
        } else {
            self.warn(format!("{size} is over the clipboard's {limit}. Open it in the pager instead."));
        }
    }
}

struct LoadTheme {
    name: String,
    config_dir: PathBuf,
    display: Display,
}

impl Task for LoadTheme {
    type Output = Result<Theme, Problem>;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || Theme::load(Some(&self.name), &self.config_dir, self.display)).await
    }
}
