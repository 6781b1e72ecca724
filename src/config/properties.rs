//! Client properties, in Java's spelling or librdkafka's, each with the place that it came from.

mod file;
mod jaas;
mod providers;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Secret, bad_config};
use crate::model::{Advice, Problem};

/// Other spellings of a property, which must not escape the order of precedence.
const ALIASES: [(&str, &str); 5] = [
    ("metadata.broker.list", "bootstrap.servers"),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
    ("sasl.oauthbearer.client.credentials.scope", "sasl.oauthbearer.scope"),
];

/// A key with one of these endings can be followed by `.env`, `.file` or `.command`.
const SECRET_ENDINGS: [&str; 11] = [
    "password",
    "username",
    "secret",
    "passphrase",
    ".token",
    "user.info",
    "jaas.config",
    "oauthbearer.client.id",
    "key.pem",
    "keystore.key",
    "aws.credentials",
];

/// These run out, so they are fetched when they are needed, again and again.
const SHORT_LIVED: [&str; 2] = ["sasl.oauthbearer.token", "sasl.aws.credentials"];

/// Where the user wrote a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PropertySource {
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

impl fmt::Display for PropertySource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => out.write_str("-X"),
            Self::PropertiesFile { path, line } | Self::ConfigFile { path, line } => {
                write!(out, "{}:{line}", path.display())
            }
        }
    }
}

/// What a property's text is: the value itself, or the way to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueForm {
    Value,
    Env,
    File,
    Command,
}

/// One client property's value, and where it was written. Any value may be a secret, so none prints.
#[derive(Clone)]
pub struct Property {
    text: String,
    form: ValueForm,
    /// Between two keys that mean the same, the higher rank wins.
    rank: usize,
    pub source: PropertySource,
}

impl Property {
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// The value as it is now. Only a short-lived one differs from [`Self::expose`], and then this may block.
    pub fn fetch(&self) -> Result<String, Problem> {
        let text = self.text.clone();
        let secret = match self.form {
            ValueForm::Value => Secret::Text(text),
            ValueForm::Env => Secret::Env { env: text },
            ValueForm::File => Secret::File { file: self.path() },
            ValueForm::Command => Secret::Command { command: text },
        };
        secret.fetch(&self.source)
    }

    fn fetched(&self) -> Result<Self, Problem> {
        Ok(Self { text: self.fetch()?, form: ValueForm::Value, ..self.clone() })
    }

    /// One from the same place, whose value is in this file.
    pub fn in_file(&self, path: &str) -> Self {
        Self { text: path.to_owned(), form: ValueForm::File, ..self.clone() }
    }

    /// The value as a path. Java starts a relative one at the working folder; failing that, it is beside its file.
    pub fn path(&self) -> PathBuf {
        let written = Path::new(&self.text);
        let beside = |file: &Path| super::paths::locate(file.parent().unwrap_or(Path::new("")), written);
        match &self.source {
            PropertySource::ConfigFile { path, .. } => beside(path),
            PropertySource::PropertiesFile { path, .. } if !written.exists() && beside(path).exists() => beside(path),
            _ => super::paths::locate(Path::new(""), written),
        }
    }

    /// A problem with this property, led by the place where the user wrote it.
    pub fn problem(&self, cause: impl fmt::Display, next_step: impl Into<Advice>) -> Problem {
        bad_config(format!("{}: {cause}", self.source), next_step)
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<set by {}>", self.source)
    }
}

/// Client properties from all sources, merged by precedence.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    by_key: BTreeMap<String, Property>,
    next_rank: usize,
}

/// Of a key in lower case.
pub fn is_secret(key: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

impl Properties {
    /// A later call wins.
    pub fn set(&mut self, key: &str, value: &str, source: PropertySource) {
        let key = key.trim().to_ascii_lowercase();
        let (key, form) = match key.rsplit_once('.').filter(|(stem, _)| is_secret(stem)) {
            Some((stem, "env")) => (stem, ValueForm::Env),
            Some((stem, "file")) => (stem, ValueForm::File),
            Some((stem, "command")) => (stem, ValueForm::Command),
            _ => (key.as_str(), ValueForm::Value),
        };
        let key = ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name);
        self.by_key.insert(key.to_owned(), Property { text: value.to_owned(), form, rank: self.next_rank, source });
        self.next_rank += 1;
    }

    pub(super) fn extend(&mut self, winners: Self) {
        for (key, property) in winners.by_key {
            self.by_key.insert(key, Property { rank: self.next_rank + property.rank, ..property });
        }
        self.next_rank += winners.next_rank;
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.by_key.get(key)
    }

    /// Templates leave the keys that do not apply blank.
    pub fn filled(&self, key: &str) -> Option<&Property> {
        self.get(key).filter(|property| !property.text.is_empty())
    }

    /// Of several ways to say one thing, the one that takes precedence.
    pub fn preferred<'k>(&self, keys: &[&'k str]) -> Option<(&'k str, &Property)> {
        keys.iter().filter_map(|&key| Some((key, self.filled(key)?))).max_by_key(|(_, property)| property.rank)
    }

    pub fn take(&mut self, key: &str) -> Option<Property> {
        self.by_key.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.by_key.iter().map(|(key, property)| (key.as_str(), property))
    }

    pub(super) fn set_from_flag(&mut self, assignment: &str) -> Result<(), Problem> {
        // The text is not repeated: a stray word here is often half of a password.
        let (key, value) = assignment
            .split_once('=')
            .ok_or_else(|| bad_config("an -X option has no `=`", "Write -X key=value, quoted if it holds spaces."))?;
        self.set(key, value, PropertySource::Flag);
        Ok(())
    }

    pub fn runs_a_command(&self) -> bool {
        self.by_key.values().any(|property| property.form == ValueForm::Command)
    }

    /// Unpacks `sasl.jaas.config` and reads the secrets. It comes after all merging, so an overridden command never runs.
    pub(super) fn read_secrets(&mut self) -> Result<(), Problem> {
        let is_foreign = |property: &Property| {
            property.form == ValueForm::Command && matches!(property.source, PropertySource::PropertiesFile { .. })
        };
        if let Some((key, property)) = self.iter().find(|(_, property)| is_foreign(property)) {
            let cause = "klane runs no command from a properties file, which may be somebody else's";
            return Err(property.problem(cause, format!("Move {key}.command to the config file, or to -X.")));
        }
        providers::substitute(self)?;
        if let Some(entry) = self.take("sasl.jaas.config").filter(|entry| !entry.text.is_empty()) {
            let entry = entry.fetched()?;
            for (key, text) in jaas::unpack(&entry)? {
                if self.filled(&key).is_none_or(|other| other.rank < entry.rank) {
                    self.by_key.insert(key, Property { text, ..entry.clone() });
                }
            }
        }
        for (_, property) in self.by_key.iter_mut().filter(|(key, _)| !SHORT_LIVED.contains(&key.as_str())) {
            *property = property.fetched()?;
        }
        Ok(())
    }
}
