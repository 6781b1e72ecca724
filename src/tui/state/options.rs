//! The options of a `:` line, which are written as on the command line.

use super::bad_command;
use crate::model::Problem;
use crate::tui::keys::Argument;

/// One option of a command.
pub struct LineOption {
    pub name: &'static str,
    pub meaning: &'static str,
    /// What is offered for its value, unless that is a field.
    pub examples: &'static [&'static str],
}

const fn option(name: &'static str, meaning: &'static str, examples: &'static [&'static str]) -> LineOption {
    LineOption { name, meaning, examples }
}

const OF_COUNT: &[LineOption] = &[
    option("--stats", "the sum, mean and percentiles of a field", &[]),
    option("--distinct", "how many different values a field has", &[]),
    option("--at-least", "only groups of so many records; 2 finds duplicates", &["2"]),
];

const OF_RECONCILE: &[LineOption] = &[
    option("--on", "the id's field, or FIELD=FIELD; by default the key", &[]),
    option("--within", "how long a counterpart may take", &["1m", "10m", "1h", "1d"]),
    option("--since", "the first topic's records from this time on", &["-15m", "-1h", "-1d"]),
    option("--until", "the first topic's records before this time", &["-15m", "-1h", "-1d"]),
    option("--to-query", "which records of the second topic count", &[]),
    option("--partition", "only these partitions of the first topic", &[]),
    option("--all", "list the matched too", &[]),
];

impl Argument {
    pub fn options(self) -> &'static [LineOption] {
        match self {
            Self::Count => OF_COUNT,
            Self::Reconcile => OF_RECONCILE,
            _ => &[],
        }
    }
}

/// What follows a command's name, cut at each word outside quotes that starts with `--`. Values keep their quotes.
pub struct OptionLine<'a> {
    /// What comes before the first option.
    pub head: &'a str,
    pub given: Vec<(&'a str, &'a str)>,
}

impl<'a> OptionLine<'a> {
    pub fn split(text: &'a str) -> Self {
        let mut is_quoted = false;
        let mut before = ' ';
        let mut starts = Vec::new();
        for (at, character) in text.char_indices() {
            starts.extend((!is_quoted && before == ' ' && text[at..].starts_with("--")).then_some(at));
            is_quoted ^= character == '"' && before != '\\';
            before = if before == '\\' { '_' } else { character };
        }
        starts.push(text.len());
        let option = |bounds: &[usize]| {
            let written = text[bounds[0]..bounds[1]].trim();
            written.split_once([' ', '=']).map_or((written, ""), |(name, value)| (name, value.trim()))
        };
        Self { head: text[..starts[0]].trim(), given: starts.windows(2).map(option).collect() }
    }

    /// Fails for an option that the command does not have, or that lacks its value.
    pub fn parse(text: &'a str, argument: Argument) -> Result<Self, Problem> {
        let line = Self::split(text);
        for &(name, value) in &line.given {
            if argument.options().iter().all(|option| option.name != name) {
                let names = Vec::from_iter(argument.options().iter().map(|option| option.name));
                return Err(bad_command(format!("There is no option `{name}`"), format!("Use {}.", names.join(", "))));
            }
            match (name == "--all", value.is_empty()) {
                (true, false) => {
                    return Err(bad_command("`--all` takes nothing after it", "Put the query before the options."));
                }
                (false, true) => {
                    return Err(bad_command(format!("`{name}` lacks its value"), "Write it after the option."));
                }
                _ => {}
            }
        }
        Ok(line)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |given| given.0 == name).map(|given| given.1)
    }

    /// The last one holds.
    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.values(name).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_keeps_its_quotes_and_may_hold_dashes() {
        let text = r#"a b note="x \" --on y" --to-query n=1 or m="--all" --since=-1h --all"#;
        let line = OptionLine::parse(text, Argument::Reconcile).unwrap();
        assert_eq!(line.head, r#"a b note="x \" --on y""#);
        assert_eq!(line.given, [("--to-query", r#"n=1 or m="--all""#), ("--since", "-1h"), ("--all", "")]);
        for wrong in ["a --stats n", "a --on", "a --all x"] {
            assert!(OptionLine::parse(wrong, Argument::Reconcile).is_err(), "{wrong}");
        }
    }
}
