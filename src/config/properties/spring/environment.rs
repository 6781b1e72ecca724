//! Spring's ordered sources of properties, and its relaxed way of matching their names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::config::PropertySource;

/// The environment variables, by name.
pub type Variables = BTreeMap<String, String>;

/// One property as it was written. Its value may be anybody's secret.
#[derive(Clone)]
pub struct Entry {
    /// Parts joined by dots, with no brackets.
    pub name: String,
    pub value: Value,
    pub source: PropertySource,
}

/// A property's text, or the file of a config tree that holds it, which is opened only if it is needed.
#[derive(Clone)]
pub enum Value {
    Text(String),
    File(PathBuf),
}

impl Entry {
    pub fn new(name: &str, value: Value, source: PropertySource) -> Self {
        Self { name: dotted(name), value, source }
    }
}

fn dotted(name: &str) -> String {
    name.replace(".[", ".").replace('[', ".").replace(']', "")
}

/// One document of a file, or one other place that properties come from. A later entry wins.
#[derive(Clone)]
pub struct Source {
    entries: Vec<Entry>,
    /// What does not count in a name.
    separators: &'static [char],
}

impl Source {
    /// A list is also entered under its own name, with commas between its items.
    pub fn new(mut entries: Vec<Entry>) -> Self {
        let mut lists: BTreeMap<&str, BTreeMap<usize, (&str, &PropertySource)>> = BTreeMap::new();
        for entry in &entries {
            if let (Some((list, index)), Value::Text(text)) = (list_item(&entry.name), &entry.value) {
                lists.entry(list).or_default().insert(index, (text, &entry.source));
            }
        }
        let joined = lists.into_iter().filter_map(|(name, items)| {
            let text = items.values().map(|(text, _)| *text).collect::<Vec<_>>().join(",");
            Some(Entry::new(name, Value::Text(text), items.values().next()?.1.clone()))
        });
        let joined: Vec<Entry> = joined.collect();
        entries.extend(joined);
        Self { entries, separators: &['-', '_'] }
    }

    /// In a variable's name, `_` stands for a dot or a dash, and a dash may be left out.
    pub fn of_variables(variables: &Variables) -> Self {
        let own = variables.iter().filter(|(name, _)| name.to_ascii_lowercase().starts_with("spring"));
        let entries = own.map(|(name, text)| {
            let lower = name.trim_end_matches('_').to_ascii_lowercase().replace('_', ".");
            Entry::new(&lower, Value::Text(text.clone()), PropertySource::Variable(name.clone()))
        });
        Self { separators: &['-', '_', '.'], ..Self::new(entries.collect()) }
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| self.after(&entry.name, name) == Some(""))
    }

    /// The entries below this name, each with the rest of its own.
    pub fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let whole = self.entries.iter().filter(|entry| list_item(&entry.name).is_none());
        let below = whole.filter_map(move |entry| Some((self.after(&entry.name, prefix)?, entry)));
        below.filter(|(rest, _)| !rest.is_empty())
    }

    fn after<'a>(&self, name: &'a str, prefix: &str) -> Option<&'a str> {
        let mut rest = name;
        for wanted in prefix.chars().filter(|symbol| !self.separators.contains(symbol)) {
            rest = rest.trim_start_matches(self.separators);
            rest = rest.strip_prefix(|found: char| found.eq_ignore_ascii_case(&wanted))?;
        }
        if rest.is_empty() || prefix.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
    }
}

fn list_item(name: &str) -> Option<(&str, usize)> {
    let (list, index) = name.rsplit_once('.')?;
    Some((list, index.parse().ok()?))
}

/// A `spring.config.import` of a server, or of a file that is not on this host.
pub struct UnreadImport {
    pub source: PropertySource,
    pub is_optional: bool,
}

/// All of a service's properties. In each list, a later source wins.
pub struct Environment<'a> {
    pub files: Vec<Source>,
    /// Those that win over every file.
    pub overrides: Vec<Source>,
    pub variables: &'a Variables,
    pub unread: Vec<UnreadImport>,
    /// The profiles that have settings of their own and are not active.
    pub other_profiles: BTreeSet<String>,
}

impl Environment<'_> {
    pub fn sources(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.files.iter().chain(&self.overrides)
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.sources().rev().find_map(|source| source.get(name))
    }

    /// The winner of each name comes last.
    pub fn under<'a>(&'a self, prefix: &str) -> Vec<(&'a str, &'a Entry)> {
        self.sources().flat_map(|source| source.under(prefix)).collect()
    }

    /// What a placeholder names. As in Spring, only a name in lower case and with no `_` matches other spellings.
    pub(super) fn for_placeholder(&self, name: &str) -> Option<Entry> {
        let name = dotted(name);
        let is_canonical = !name.contains(|symbol: char| symbol.is_uppercase() || symbol == '_');
        let among = |sources: &[Source]| {
            sources.iter().rev().find_map(|source| {
                let exact = || source.entries.iter().rfind(|entry| entry.name == name);
                if is_canonical { source.get(&name).cloned() } else { exact().cloned() }
            })
        };
        let underscored = name.replace(['.', '-'], "_");
        let joined = name.replace('.', "_").replace('-', "");
        let spellings = [name.clone(), joined.to_uppercase(), underscored.to_uppercase(), underscored];
        let variable = || {
            let (variable, text) = spellings.iter().find_map(|spelling| self.variables.get_key_value(spelling))?;
            Some(Entry::new(variable, Value::Text(text.clone()), PropertySource::Variable(variable.clone())))
        };
        among(&self.overrides).or_else(variable).or_else(|| among(&self.files))
    }
}
