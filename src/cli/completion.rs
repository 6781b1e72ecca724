//! Completion of clusters, topics and groups, from the config file and from what klane last saw. It never asks Kafka.
//!
//! clap's scripts complete commands and flags. A few lines in front of each first ask klane whether a name is being typed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command};
use clap_complete::Shell;

use crate::config::CliOverrides;
use crate::model::text;

/// The variable that holds the command line up to the cursor. As an argument, a password in it would show in `ps`.
pub const LINE: &str = "KLANE_COMPLETE_LINE";
/// The variable that holds the text which bash will replace.
const WORD: &str = "KLANE_COMPLETE_WORD";
/// Marks the cursor while the line is parsed.
const CURSOR: char = '\u{1}';

#[derive(Clone, Copy, PartialEq, Eq)]
enum NameKind {
    Cluster,
    Topic,
    Group,
}

pub fn script(shell: Shell, mut definition: Command) -> String {
    let mut bytes = Vec::new();
    clap_complete::generate(shell, &mut definition, "klane", &mut bytes);
    let script = String::from_utf8_lossy(&bytes).into_owned();
    let with = |hook: &str| script.replacen("_klane() {\n", &format!("_klane() {{\n{hook}"), 1);
    match shell {
        Shell::Bash => with(include_str!("completion/names.bash")),
        Shell::Zsh => with(include_str!("completion/names.zsh")),
        Shell::Fish => {
            let flags: String =
                naming_flags(&definition).into_iter().map(|flag| format!("__klane_flag {flag}\n")).collect();
            [&script, include_str!("completion/names.fish"), &flags].concat()
        }
        _ => script,
    }
}

/// As fish's `complete` takes them, since it looks for a flag's values only under that flag.
fn naming_flags(command: &Command) -> BTreeSet<String> {
    let naming = command.get_arguments().filter(|arg| kind_of(&[], arg).is_some());
    let own = naming.flat_map(|arg| {
        [arg.get_short().map(|short| format!("-s {short}")), arg.get_long().map(|long| format!("-l {long}"))]
    });
    own.flatten().chain(command.get_subcommands().flat_map(naming_flags)).collect()
}

/// `commands` are the words that lead to the argument.
fn kind_of(commands: &[&str], arg: &Arg) -> Option<NameKind> {
    let value_name = arg.get_value_names().and_then(<[_]>::first).map(|name| name.to_lowercase()).unwrap_or_default();
    let is = |names: [&str; 2]| names.contains(&arg.get_id().as_str()) || names.contains(&value_name.as_str());
    let is_its_name = arg.is_positional() && is(["name", "names"]) && commands.first() != Some(&"create");
    match commands.last().filter(|_| is_its_name) {
        _ if !arg.get_action().takes_values() => None,
        _ if arg.get_long() == Some("cluster") => Some(NameKind::Cluster),
        _ if is(["topic", "topics"]) => Some(NameKind::Topic),
        _ if is(["group", "groups"]) => Some(NameKind::Group),
        Some(&("topic" | "config")) => Some(NameKind::Topic),
        Some(&"group") => Some(NameKind::Group),
        _ => None,
    }
}

/// One candidate a line, in the form that this shell's script expects. `None` if no name is being typed.
pub fn names(shell: Shell, line: &str, definition: Command) -> Option<String> {
    let closed = |quote: &'static str| Some((quote, shlex::split(&format!("{line}{CURSOR}{quote}"))?));
    let (open_quote, words) = ["", "'", "\""].into_iter().find_map(closed)?;
    let word = words.last()?.strip_suffix(CURSOR)?;
    if word.starts_with('-') && !word.contains('=') {
        return None;
    }
    let mut definition = definition.ignore_errors(true);
    let matches = definition.try_get_matches_from_mut(&words).ok()?;
    let (kind, value) = at_cursor(&definition, &matches, &mut Vec::new())?;
    // Topics come in lists, and the name of a group may hold a comma.
    let typed = if kind == NameKind::Topic { value.rsplit(',').next()? } else { value.as_str() };
    let candidate = |rest: &str| match shell {
        Shell::Bash => Some(std::env::var(WORD).unwrap_or_default() + &for_bash(rest, open_quote)?),
        Shell::Fish if word.starts_with('-') => Some(format!("{}{rest}", word.split_once('=')?.1)),
        _ => Some(format!("{word}{rest}")),
    };
    // Such a name would act on the terminal, or pass for a flag.
    let is_safe = |name: &&String| {
        !name.starts_with('-') && !name.contains(char::is_control) && !name.contains(text::is_invisible)
    };
    let known = known(kind, &overrides(&matches)).unwrap_or_default();
    let candidates = known.iter().filter(is_safe).filter_map(|name| candidate(name.strip_prefix(typed)?));
    Some(candidates.map(|candidate| candidate + "\n").collect())
}

/// The kind of name that the cursor is in, and what is typed of its argument.
fn at_cursor<'a>(
    command: &Command,
    matches: &'a ArgMatches,
    commands: &mut Vec<&'a str>,
) -> Option<(NameKind, String)> {
    let own = command.get_arguments().find_map(|arg| {
        let mut values = matches.try_get_raw(arg.get_id().as_str()).ok()??;
        let typed = values.find_map(|value| value.to_str()?.strip_suffix(CURSOR))?;
        Some((kind_of(commands, arg)?, typed.to_owned()))
    });
    own.or_else(|| {
        let (name, inner) = matches.subcommand()?;
        commands.push(name);
        at_cursor(command.find_subcommand(name)?, inner, commands)
    })
}

/// The flags that say which cluster is meant.
fn overrides(matches: &ArgMatches) -> CliOverrides {
    let levels = || std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1));
    let all = |id: &str| -> Vec<String> {
        let values = levels().flat_map(|level| level.try_get_raw(id).ok().flatten().into_iter().flatten());
        values.map(|value| value.to_string_lossy().into_owned()).collect()
    };
    let path = |id: &str| {
        let written = all(id).pop()?;
        // The shell has not expanded the line.
        let in_home = written.strip_prefix("~/").and_then(|rest| Some(etcetera::home_dir().ok()?.join(rest)));
        Some(in_home.unwrap_or_else(|| PathBuf::from(written)))
    };
    CliOverrides {
        bootstrap: all("bootstrap").pop(),
        cluster: all("cluster").pop(),
        client_config: path("client_config"),
        properties: all("property"),
        config_file: path("config").or_else(|| std::env::var_os("KLANE_CONFIG").map(PathBuf::from)),
        data_dir: path("data_dir").or_else(|| std::env::var_os("KLANE_DATA_DIR").map(PathBuf::from)),
        ..CliOverrides::default()
    }
}

fn known(kind: NameKind, overrides: &CliOverrides) -> Option<Vec<String>> {
    let stored = || overrides.name_store().ok()?.load().ok();
    let names = match kind {
        NameKind::Cluster => return Some(overrides.clusters().ok()?.into_iter().map(|entry| entry.name).collect()),
        NameKind::Topic => stored()?.topics,
        NameKind::Group => stored()?.groups,
    };
    Some(names.iter().map(ToString::to_string).collect())
}

/// bash puts a candidate on the line as it is. `None` if the text cannot stand inside the quote that is open.
fn for_bash(text: &str, open_quote: &str) -> Option<String> {
    match open_quote {
        "'" => (!text.contains('\'')).then(|| text.to_owned()),
        "\"" => (!text.contains(['"', '$', '`', '\\', '!'])).then(|| text.to_owned()),
        _ => {
            let is_plain = |symbol: char| symbol.is_alphanumeric() || "._-/+%,".contains(symbol);
            Some(
                text.chars()
                    .flat_map(|symbol| (!is_plain(symbol)).then_some('\\').into_iter().chain([symbol]))
                    .collect(),
            )
        }
    }
}
