//! The command that was typed, without the flags that say how to connect, for a report.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use super::flags::CONNECTING;
use crate::model::text::CommandLine;
use crate::model::time;

/// A command with its own arguments.
#[derive(Default)]
pub struct Question {
    /// The command's line of help.
    pub about: String,
    commands: Vec<String>,
    positionals: Vec<String>,
    /// A switch has no value.
    flags: Vec<(String, Option<String>)>,
}

impl Question {
    /// The command is the one that parsed the matches.
    pub fn of(mut command: &Command, mut matches: &ArgMatches) -> Self {
        let mut question = Self::default();
        while let Some((name, own_matches)) = matches.subcommand()
            && let Some(subcommand) = command.find_subcommand(name)
        {
            command = subcommand;
            matches = own_matches;
            question.commands.push(name.into());
            question.about = command.get_about().map(ToString::to_string).unwrap_or_default();
            question.take_arguments(command, matches);
        }
        question
    }

    fn take_arguments(&mut self, command: &Command, matches: &ArgMatches) {
        let is_own = |argument: &&Arg| !argument.is_global_set() && argument.get_help_heading() != Some(CONNECTING);
        for argument in command.get_arguments().filter(is_own) {
            let id = argument.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let values = matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned());
            let short = argument.get_short().map(|letter| format!("-{letter}"));
            match argument.get_long().map(|name| format!("--{name}")).or(short) {
                None => self.positionals.extend(values),
                Some(flag) if !argument.get_action().takes_values() => self.flags.push((flag, None)),
                Some(flag) => self.flags.extend(values.map(|value| (flag.clone(), Some(value)))),
            }
        }
    }

    pub fn title(&self) -> String {
        [&self.commands[..], &self.positionals].concat().join(" ")
    }

    /// A time such as `-1h` would mean something else to whoever repeats the command.
    pub fn pin_times(&mut self, since: Option<i64>, until: Option<i64>) {
        for (name, millis) in [("--since", since), ("--until", until)] {
            let value = self.flags.iter_mut().find(|(flag, _)| flag == name).map(|(_, value)| value);
            if let Some((value, millis)) = value.zip(millis) {
                *value = Some(time::format_rfc3339(millis));
            }
        }
    }

    /// Unless it was typed.
    pub fn add_flag(&mut self, name: &str, value: String) {
        if self.typed(name).is_none() {
            self.flags.push((name.to_owned(), Some(value)));
        }
    }

    pub fn typed(&self, name: &str) -> Option<&str> {
        self.flags.iter().find(|(flag, _)| flag == name)?.1.as_deref()
    }

    /// Wherever it is a whole argument.
    pub fn replace(&mut self, typed: &str, replacement: &str) {
        let values = self.flags.iter_mut().filter_map(|(_, value)| value.as_mut()).chain(&mut self.positionals);
        values.filter(|value| *value == typed).for_each(|value| replacement.clone_into(value));
    }

    pub fn write(&self, line: &mut CommandLine) {
        self.commands.iter().for_each(|name| line.word(name));
        let could_be_flags = self.positionals.iter().any(|word| word.starts_with('-'));
        if !could_be_flags {
            self.positionals.iter().for_each(|word| line.word(word));
        }
        for (flag, value) in &self.flags {
            line.switch(flag, value.is_none());
            line.flag(flag, value.as_ref());
        }
        line.flag("-o", Some("markdown"));
        if could_be_flags {
            line.word("--");
            self.positionals.iter().for_each(|word| line.word(word));
        }
    }
}
