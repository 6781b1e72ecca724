//! Where a command goes: to the top view, then to the registry, then to what works the same in every view.

use std::path::PathBuf;

use super::{Effect, Exit, RefreshLanes, Setup, State};
use crate::model::Problem;
use crate::tui::keys::{Command, Invocation, KeyContext};
use crate::tui::style::{Display, Theme};
use crate::tui::task::{Task, TaskContext, blocking};
use crate::tui::terminal::TerminalRequest;

impl State {
    pub fn run(&mut self, invocation: Invocation) {
        let command = invocation.command;
        // With no cluster chosen, the list of them stands in for Home.
        let is_first_view = self.views.len() == 1 + usize::from(self.setup.cluster.is_unchosen);
        match command {
            Command::Close if is_first_view && !self.top().is_zoomed() => return self.run(Command::Quit.into()),
            Command::Close => return self.run(Command::Back.into()),
            Command::Top | Command::Bottom if self.key_context() == KeyContext::Records => self.jumps.note_jump(),
            _ => {}
        }
        if self.waits_for_record(invocation) || self.with_top(|view, cx| view.run(invocation, cx)) {
            self.quit_armed = false;
            return;
        }
        if command.spec().argument.is_some_and(|argument| argument.is_asked_for()) {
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
        match command {
            Command::Sort if argument.is_empty() => self.run(command.into()),
            Command::Sort => self.sort_by(argument)?,
            Command::Filter => self.filter_by(argument)?,
            Command::Theme => self.load_theme(argument),
            _ if (self.registry.run)(self, command, argument)? => {}
            _ => self.refuse(command),
        }
        Ok(())
    }

    fn load_theme(&mut self, name: &str) {
        let Setup { config_dir, cluster, .. } = &self.setup;
        let task = LoadTheme { name: name.to_owned(), config_dir: config_dir.clone(), display: cluster.display };
        self.run_task(task, |state, theme| match theme {
            Ok(theme) => state.theme = theme,
            Err(problem) => state.report(&problem),
        });
    }

    fn run_anywhere(&mut self, invocation: Invocation) {
        match invocation.command {
            Command::Quit => self.leave(Effect::Exit(Exit::Quit)),
            command @ (Command::JumpBack | Command::JumpForward) => {
                self.jump(command == Command::JumpBack).unwrap_or_else(|problem| self.report(&problem))
            }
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
        let command = invocation.command;
        let Some(list) = self.top_mut().list() else { return self.refuse(command) };
        match list.selected_name() {
            Some(name) if command == Command::Copy => self.copy("the name", name),
            _ if !list.run(invocation) => self.refuse(command),
            _ if matches!(command, Command::Sort | Command::Reverse) => self.tell_of_sort(),
            _ => {}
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
