//! The `:` line: commands by name, their arguments, and completion of both.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::arguments::{self, Place, bad};
use super::{Effect, Feedback, Purpose, Scope, State, ranges};
use crate::model::Problem;
use crate::model::text::topic_list;
use crate::payload::Content;
use crate::query::Query;
use crate::records::{Order, Start};
use crate::tui::files::suggest;
use crate::tui::keys::{Argument, Command, Context, Invocation};
use crate::tui::sheets;

const MAX_COMPLETIONS: usize = 200;

pub struct Completion {
    /// The whole line once it is taken.
    pub line: String,
    pub label: String,
    pub note: Cow<'static, str>,
    pub key: Option<String>,
}

impl From<Problem> for Feedback {
    fn from(problem: Problem) -> Self {
        Self::Fault { text: problem.to_string(), column: None, refused: false }
    }
}

/// Those that are what was typed, then those that start with it, then those that hold it.
fn ranked<T>(typed: &str, candidates: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> Vec<T> {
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
                let ending = match decoded.content {
                    _ if !matches!(&decoded.content, Content::Json(it) | Content::Text(it) if Some(it.as_bytes()) == record.value.as_deref()) => "bin",
                    Content::Json(_) => "json",
                    _ => "txt",
                };
                format!("{}-{}-{}.{ending}", record.topic, record.partition, record.offset)
            }),
            Some(Command::Columns) => Some(self.column_list()),
            Some(Command::Search) => Some(self.topics_at_hand().join(",") + " "),
            _ => None,
        };
        let line = command.map(|command| format!("{} {}", command.name(), argument.unwrap_or_default().trim_start()));
        self.open_prompt(Purpose::Command, line.unwrap_or_default());
    }

    pub fn topics_at_hand(&self) -> Vec<String> {
        let open = self.scope().filter(|_| !self.views.is_empty());
        open.map_or_else(|| self.home.chosen_topics(), |scope| scope.selection.topics.clone())
    }

    fn commands_here(&self) -> impl Iterator<Item = Command> {
        Command::ALL.iter().copied().filter(|command| command.applies_in(self.context()))
    }

    /// The command of that name, or the only one here that starts with it.
    fn command_called(&self, word: &str) -> Result<Command, Problem> {
        if matches!(word, "q" | "q!" | "qa" | "qa!" | "wq" | "exit") {
            return Ok(Command::Quit);
        }
        let begun: Vec<Command> = self.commands_here().filter(|command| command.name().starts_with(word)).collect();
        match (Command::named(word), begun.as_slice()) {
            (Some(command), _) if !command.applies_in(self.context()) => {
                let places: Vec<_> = command.spec().contexts.iter().copied().map(Context::name).collect();
                Err(bad(format!("`{word}` does not work here"), format!("It works in: {}.", places.join(", "))))
            }
            (Some(command), _) | (None, &[command]) => Ok(command),
            _ => {
                let next_step = suggest(
                    word,
                    self.commands_here().map(|it| -> &str { it.name() }),
                    "Tab goes through the commands.",
                );
                Err(bad(format!("There is no command `{word}`"), next_step))
            }
        }
    }

    pub(super) fn review_command(&self, line: &str) -> (Feedback, Vec<Completion>) {
        let (word, Some(rest)) = split(line) else {
            let complete = |command: Command| Completion {
                line: format!("{}{}", command.name(), if command.spec().argument.is_some() { " " } else { "" }),
                label: command.usage(),
                note: command.spec().description.into(),
                key: self.setup.keymap.hint(self.context(), command),
            };
            let commands = ranked(split(line).0, self.commands_here(), |command| command.name());
            return (Feedback::None, commands.into_iter().map(complete).collect());
        };
        let command = match self.command_called(word) {
            Ok(command) => command,
            Err(problem) => return (problem.into(), Vec::new()),
        };
        let of_sheets = command.spec().argument.map(|argument| sheets::names(self, argument)).unwrap_or_default();
        let (names, typed): (Vec<&str>, &str) = match (command.spec().argument, rest.split_once(' ')) {
            (Some(Argument::TopicsAndQuery), Some((_, query))) => {
                return (self.review_query(query, line.chars().count() - query.chars().count()), Vec::new());
            }
            (Some(Argument::Topic | Argument::AnyTopic | Argument::Topics | Argument::TopicsAndQuery), _) => {
                (self.topic_names().collect(), rest.rsplit(',').next().unwrap_or_default())
            }
            (Some(Argument::Group), _) => (self.group_names().collect(), rest),
            (Some(Argument::Theme), _) => (self.setup.theme_names.iter().map(String::as_str).collect(), rest),
            _ => (of_sheets.iter().map(String::as_str).collect(), rest),
        };
        let stem = &line[..line.len() - typed.len()];
        let complete =
            |name: &str| Completion { line: format!("{stem}{name}"), label: name.into(), note: "".into(), key: None };
        let completions = ranked(typed, names.into_iter(), |name| name).into_iter().map(complete).collect();
        (Feedback::Hint(command.spec().description.into()), completions)
    }

    fn topic_names(&self) -> impl Iterator<Item = &str> {
        self.snapshot.topology.iter().flat_map(|topology| topology.topics.keys()).map(AsRef::as_ref)
    }

    fn group_names(&self) -> impl Iterator<Item = &str> {
        self.snapshot.groups.iter().flat_map(|groups| groups.by_name.keys()).map(AsRef::as_ref)
    }

    pub(super) fn run_line(&mut self, line: &str) -> Result<(), Feedback> {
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
            None => return Err(bad(format!("`{}` takes nothing after it", command.name()), "Remove the rest.").into()),
            Some(argument) if rest.is_empty() && !argument.usage().starts_with('[') => {
                return Err(bad("Something is missing", format!("Write :{}", command.usage())).into());
            }
            Some(Argument::TopicsAndQuery) => {
                let (topics, text) = rest.split_once(' ').unwrap_or((rest, ""));
                let query = Query::parse(text, self.clock.now.epoch_millis).map_err(|_| match text.trim() {
                    "" => bad("The query is missing", "Write :search TOPICS QUERY, such as :search orders,pay* o-7")
                        .into(),
                    _ => self.review_query(text, line.chars().count() - text.chars().count()),
                })?;
                self.browse(Scope::of(topic_list(topics)).with_query(text, Some(query)), Order::Newest, Start::Edge);
            }
            Some(_) => self.run_with(command, rest.trim())?,
        }
        Ok(())
    }

    fn run_with(&mut self, command: Command, argument: &str) -> Result<(), Problem> {
        if let Some(outcome) = sheets::run(self, command, argument) {
            return outcome;
        }
        let must_exist = |noun: &str, names: Vec<&str>| match names.is_empty() || names.contains(&argument) {
            true => Ok(argument.to_owned()),
            false => {
                let next_step = suggest(argument, names.into_iter(), "Tab goes through those that are visible to you.");
                Err(bad(format!("There is no {noun} `{argument}`"), next_step))
            }
        };
        match command {
            Command::Read => self.browse(Scope::of(topic_list(argument)), Order::Newest, Start::Edge),
            Command::Topic => self.show_topic(must_exist("topic", self.topic_names().collect())?),
            Command::Group => self.show_group(must_exist("group", self.group_names().collect())?),
            Command::Theme => self.effects.push(Effect::LoadTheme(argument.to_owned())),
            Command::Goto => self.go_to(arguments::place(argument, &self.clock)?)?,
            Command::Columns => self.set_columns(argument)?,
            Command::Save if self.selected_hit().is_some_and(|hit| hit.preview().is_some()) => {
                return Err(bad("This row comes from the index", "Open the record first, which fetches it."));
            }
            Command::Save => {
                let record = self.selected_record().filter(|record| record.value.is_some());
                let record = record.ok_or_else(|| bad("There is no value here", "Select a record that has one."))?;
                self.effects.push(Effect::SaveValue(PathBuf::from(argument), record));
            }
            _ => self.limit(command, argument)?,
        }
        Ok(())
    }

    fn limit(&mut self, command: Command, argument: &str) -> Result<(), Problem> {
        let Some(mut scope) = self.scope().cloned() else { return Ok(()) };
        let time = || (!argument.is_empty()).then(|| arguments::moment(argument, &self.clock)).transpose();
        match command {
            Command::Partitions => {
                scope.selection.partitions = arguments::partitions(argument)?;
                self.check_partitions(&scope, &scope.selection.partitions)?;
            }
            _ if self.browser().is_none() => return Err(not_in_a_tail()),
            Command::Since => scope.selection.since = time()?,
            _ => scope.selection.until = time()?,
        }
        if let Some((since, until)) =
            scope.selection.since.zip(scope.selection.until).filter(|(since, until)| since >= until)
        {
            let cause =
                format!("No time is since {} and before {}", self.clock.in_full(since), self.clock.in_full(until));
            return Err(bad(cause, "Lift one limit with :since or :until and no time."));
        }
        self.rescope(scope);
        Ok(())
    }

    fn check_partitions(&self, scope: &Scope, wanted: &BTreeSet<i32>) -> Result<(), Problem> {
        let topic = self.snapshot.topology.as_ref().and_then(|topology| topology.topics.get(scope.title().as_str()));
        let Some(topic) = topic else { return Ok(()) };
        let known: BTreeSet<i32> = topic.partitions.iter().map(|partition| partition.id).collect();
        match wanted.difference(&known).next() {
            Some(id) => {
                Err(bad(format!("{} has no partition {id}", topic.name), format!("It has {}.", ranges(&known))))
            }
            None => Ok(()),
        }
    }

    fn go_to(&mut self, place: Place) -> Result<(), Problem> {
        let scope = &self.browser().ok_or_else(not_in_a_tail)?.scope;
        let start = match place {
            Place::Time(millis) => Start::Time(millis),
            Place::Offset { .. } if scope.spans_topics() => {
                return Err(bad("An offset belongs to one topic", "Go to a time, or open a single topic."));
            }
            Place::Offset { partition, offset } => {
                let chosen = &scope.selection.partitions;
                let selected = self.selected_hit().map(|hit| hit.partition);
                let partition = partition.or(selected).or(chosen.first().copied()).unwrap_or(0);
                self.check_partitions(scope, &BTreeSet::from([partition]))?;
                if !chosen.is_empty() && !chosen.contains(&partition) {
                    return Err(bad(format!("Partition {partition} is left out"), "Lift the limit with :partitions."));
                }
                Start::Offset { partition, offset }
            }
        };
        self.close_inspector();
        self.browser_mut().into_iter().for_each(|browser| browser.jump(start.clone()));
        Ok(())
    }
}

fn not_in_a_tail() -> Problem {
    bad("A tail shows only what is new", "Open the topic's records to move in time.")
}
