//! Client properties, by librdkafka's names, each with the place that it came from.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::model::Problem;
use crate::text;

/// Other spellings of a property, which must not escape the order of precedence.
const ALIASES: [(&str, &str); 2] =
    [("metadata.broker.list", "bootstrap.servers"), ("sasl.mechanisms", "sasl.mechanism")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Flag,
    /// A properties file is often an application's, so it may hold keys that mean nothing to klane.
    PropertiesFile {
        path: PathBuf,
        line: usize,
    },
    ConfigFile {
        path: PathBuf,
        line: usize,
    },
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => out.write_str("-X"),
            Self::PropertiesFile { path, line } | Self::ConfigFile { path, line } => {
                write!(out, "{}:{line}", path.display())
            }
        }
    }
}

/// Any value may be a secret, so none prints.
#[derive(Clone)]
pub struct Property {
    value: String,
    pub source: Source,
}

impl Property {
    pub fn expose(&self) -> &str {
        &self.value
    }

    /// A problem with this property, led by the place where the user wrote it.
    pub fn problem(&self, cause: impl fmt::Display, next_step: impl Into<String>) -> Problem {
        Problem::new("bad_config", format!("{}: {cause}", self.source), next_step)
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<set by {}>", self.source)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Properties(BTreeMap<String, Property>);

impl Properties {
    /// A later call wins.
    pub fn set(&mut self, key: &str, value: &str, source: Source) {
        let key = key.trim().to_ascii_lowercase();
        let key = ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| (*name).to_owned());
        self.0.insert(key, Property { value: value.to_owned(), source });
    }

    pub(super) fn extend(&mut self, winners: Self) {
        self.0.extend(winners.0);
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.0.get(key)
    }

    pub fn take(&mut self, key: &str) -> Option<Property> {
        self.0.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.0.iter().map(|(key, property)| (key.as_str(), property))
    }

    pub(super) fn set_from_flag(&mut self, assignment: &str) -> Result<(), Problem> {
        // The text is not repeated: a stray word here is often half of a password.
        let (key, value) = assignment.split_once('=').ok_or_else(|| {
            Problem::new("bad_config", "an -X option has no `=`", "Write -X key=value, quoted if it holds spaces.")
        })?;
        self.set(key, value, Source::Flag);
        Ok(())
    }

    pub(super) fn set_from_file(&mut self, path: &Path) -> Result<(), Problem> {
        let text = text::read_user_file(path)?;
        for line in java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(|error| {
                Problem::new(
                    "bad_config",
                    format!("{}:{}: a malformed \\u escape", path.display(), error.line_number().unwrap_or(1)),
                    "Write a backslash in a value as two, and an emoji as itself.",
                )
            })?;
            let source = Source::PropertiesFile { path: path.to_owned(), line: line.line_number() };
            if let java_properties::LineContent::KVPair(key, value) = line.consume_content() {
                // Java's clients trim values too.
                self.set(&key, value.trim(), source);
            }
        }
        Ok(())
    }
}
