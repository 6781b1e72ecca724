//! The `:` line: commands by name, their arguments, and completion of both.

use super::line::{Completion, Feedback, Purpose};
use crate::model::Problem;
use crate::model::text::topic_list;
use crate::payload::Content;
use crate::query::Query;
use crate::tui::files::suggest;
use crate::tui::keys::{Argument, Command, Invocation, KeyContext};
use crate::tui::state::{Scope, State, bad_command};

const MAX_COMPLETIONS: usize = 200;

/// Those that are what was typed, then those that start with it, then those that hold it.
pub(super) fn ranked<T>(typed: &str, candidates: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> Vec<T> {
    let typed = typed.to_lowercase();
    let rank = |name: &str| name.to_lowercase().find(&typed).map(|at| (at > 0, name.len() != typed.len()));
    let mut found: Vec<_> = candidates.filter_map(|candidate| Some((rank(name(&candidate))?, candidate))).collect();
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().take(MAX_COMPLETIONS).map(|(_, candidate)| candidate).collect()
}

/// The first word, and the rest if a space follows it.
fn split(line: &str) -> (&str, Option<&str>) {
    let line = line.trim_start_matches([' ', ':']);
    line.split_once(' ').map_or((line, None), |(word, rest)| (word, Some(rest.trim_start())))
}

impl State {
    pub fn open_palette(&mut self, command: Option<Command>) {
        let argument = match command {
            Some(Command::Save) => self.selected_record().map(|record| {
                let decoded = (self.setup.decoders)(&record.topic).value(&record.view());
                let is_exact = |text: &str| Some(text.as_bytes()) == record.value.as_deref();
                let ending = match decoded.content {
                    Content::Json(json) if is_exact(&json) => "json",
                    Content::Text(text) if is_exact(&text) => "txt",
                    _ => "bin",
                };
                format!("{}-{}-{}.{ending}", record.topic, record.partition, record.offset)
            }),
            Some(Command::Columns) => Some(self.scope().map(|scope| self.columns.written(scope)).unwrap_or_default()),
            Some(Command::Search | Command::Reconcile) => Some(self.topics_at_hand().join(",") + " "),
            _ => None,
        };
        let line = command.map(|command| format!("{} {}", command.name(), argument.unwrap_or_default().trim_start()));
        self.open_prompt(Purpose::Command, line.unwrap_or_default());
    }

    fn commands_here(&self) -> impl Iterator<Item = Command> {
        Command::ALL.iter().copied().filter(|command| command.applies_in(self.key_context()))
    }

    /// The command of that name, or the only one here that starts with it.
    fn command_called(&self, word: &str) -> Result<Command, Problem> {
        if matches!(word, "q" | "q!" | "qa" | "qa!" | "wq" | "wq!" | "x" | "exit") {
            return Ok(Command::Quit);
        }
        let begun: Vec<Command> = self.commands_here().filter(|command| command.name().starts_with(word)).collect();
        match (Command::named(word), begun.as_slice()) {
            (Some(command), _) if !command.applies_in(self.key_context()) => {
                let places: Vec<_> = command.spec().contexts.iter().copied().map(KeyContext::name).collect();
                Err(bad_command(format!("`{word}` does not work here"), format!("It works in: {}.", places.join(", "))))
            }
            (Some(command), _) | (None, &[command]) => Ok(command),
            _ => {
                let names = self.commands_here().map(|known| -> &str { known.name() });
                let next_step = suggest(word, names, "Tab goes through the commands.");
                Err(bad_command(format!("There is no command `{word}`"), next_step))
            }
        }
    }

    /// For a command that has options: the kind of its argument, and what has been typed of that.
    pub(super) fn with_options<'a>(&self, line: &'a str) -> Option<(Argument, &'a str)> {
        let (word, rest) = split(line);
        let argument = self.command_called(word).ok()?.spec().argument?;
        Some((argument, rest?)).filter(|_| !argument.options().is_empty())
    }

    pub(super) fn review_command(&mut self, line: &str) -> (Feedback, Vec<Completion>) {
        let (word, Some(rest)) = split(line) else {
            let complete = |command: Command| Completion {
                line: format!("{}{}", command.name(), if command.spec().argument.is_some() { " " } else { "" }),
                label: command.usage(),
                note: command.spec().description.into(),
                key: self.setup.keymap.hint(self.key_context(), command),
            };
            let commands = ranked(split(line).0, self.commands_here(), |command| command.name());
            return (Feedback::None, commands.into_iter().map(complete).collect());
        };
        let command = match self.command_called(word) {
            Ok(command) => command,
            Err(problem) => return (problem.into(), Vec::new()),
        };
        let of_views = match command.spec().argument {
            Some(Argument::SortColumn) => self.sort_names(),
            argument => argument.map(|argument| (self.registry.complete)(self, argument)).unwrap_or_default(),
        };
        let (names, typed): (Vec<&str>, &str) = match (command.spec().argument, rest.split_once(' ')) {
            (Some(Argument::TopicsAndQuery), Some((_, query))) => {
                return (self.review_query(query, line.chars().count() - query.chars().count()), Vec::new());
            }
            (Some(Argument::Topic | Argument::AnyTopic | Argument::Topics | Argument::TopicsAndQuery), _) => {
                (self.topic_names().collect(), rest.rsplit(',').next().unwrap_or_default())
            }
            (Some(Argument::Group), _) => (self.group_names().collect(), rest),
            (Some(Argument::Theme), _) => (self.setup.theme_names.iter().map(String::as_str).collect(), rest),
            _ => (of_views.iter().map(String::as_str).collect(), rest),
        };
        let stem = &line[..line.len() - typed.len()];
        let complete =
            |name: &str| Completion { line: format!("{stem}{name}"), label: name.into(), note: "".into(), key: None };
        let completions = ranked(typed, names.into_iter(), |name| name).into_iter().map(complete).collect();
        (Feedback::Hint(command.spec().description.into()), completions)
    }

    pub fn topic_names(&self) -> impl Iterator<Item = &str> {
        self.snapshot.topology.iter().flat_map(|topology| topology.topics.keys()).map(AsRef::as_ref)
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.snapshot.groups.iter().flat_map(|groups| groups.by_name.keys()).map(AsRef::as_ref)
    }

    pub fn run_line(&mut self, line: &str) -> Result<(), Feedback> {
        let (word, rest) = split(line);
        let rest = rest.unwrap_or_default();
        let (command, count) = match word.parse() {
            _ if word.is_empty() => return Ok(()),
            Ok(row) => (Command::Top, Some(row)),
            Err(_) => (self.command_called(word)?, None),
        };
        match command.spec().argument {
            None if rest.is_empty() => self.run(Invocation { command, count }),
            // Its key charts what is in view with no prompt, so the table gives it no argument.
            None if command == Command::Chart => self.run_with(command, rest)?,
            None => {
                return Err(
                    bad_command(format!("`{}` takes nothing after it", command.name()), "Remove the rest.").into()
                );
            }
            Some(argument) if rest.is_empty() && !argument.usage().starts_with('[') => {
                return Err(bad_command("An argument is missing", format!("Write :{}", command.usage())).into());
            }
            Some(Argument::TopicsAndQuery) => {
                let (topics, text) = rest.split_once(' ').unwrap_or((rest, ""));
                let example = "Write :search TOPICS QUERY, such as :search orders,pay* o-7";
                let query = Query::parse(text, self.clock.here()).map_err(|_| match text.trim() {
                    "" => bad_command("The query is missing", example).into(),
                    _ => self.review_query(text, line.chars().count() - text.chars().count()),
                })?;
                self.open_records(Scope::of(topic_list(topics)).with_query(text, Some(query)));
            }
            Some(_) => self.run_with(command, rest.trim())?,
        }
        Ok(())
    }
}
