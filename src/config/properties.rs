//! Client properties, in Java's spelling or librdkafka's, each with the place that it came from.

mod file;
mod jaas;
mod providers;
mod spring;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Secret, bad_config};
use crate::model::{Advice, Problem};

pub(super) const BROKERS: &str = "bootstrap.servers";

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
    /// An environment variable that overrides a Spring Boot file.
    Variable(String),
}

impl PropertySource {
    /// Whether it was written for another program, and perhaps by somebody else.
    pub fn is_of_an_application(&self) -> bool {
        matches!(self, Self::PropertiesFile { .. } | Self::Variable(_))
    }
}

impl fmt::Display for PropertySource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => out.write_str("-X"),
            Self::Variable(name) => write!(out, "the variable {name}"),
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

/// A part of a value that could not be had. It matters only if the property is used.
#[derive(Clone)]
struct Unresolved {
    /// What stands in its place. Empty for the whole value.
    marker: String,
    problem: Problem,
}

/// One client property's value, and where it was written. Any value may be a secret, so none prints.
#[derive(Clone)]
pub struct Property {
    text: String,
    form: ValueForm,
    /// Between two keys that mean the same, the higher rank wins.
    rank: usize,
    unresolved: Vec<Unresolved>,
    pub source: PropertySource,
}

impl Property {
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// The value as it is now. Only a short-lived one differs from [`Self::expose`], and then this may block.
    pub fn fetch(&self) -> Result<String, Problem> {
        self.check()?;
        let text = self.text.clone();
        let secret = match self.form {
            ValueForm::Value => Secret::Text(text),
            ValueForm::Env => Secret::Env { env: text },
            ValueForm::File => Secret::File { file: self.path() },
            ValueForm::Command => Secret::Command { command: text },
        };
        secret.fetch(&self.source)
    }

    /// Fails if some of the value is missing.
    pub(super) fn check(&self) -> Result<(), Problem> {
        let missing = self.unresolved.iter().find(|part| self.text.contains(&part.marker));
        missing.map_or(Ok(()), |part| Err(part.problem.clone()))
    }

    /// A registry that is set up wrongly must not stop what needs no registry, so its problems wait.
    fn fail(&mut self, key: &str, problem: Problem) -> Result<(), Problem> {
        if !is_of_registry(key) {
            return Err(problem);
        }
        self.unresolved.push(Unresolved { marker: String::new(), problem });
        Ok(())
    }

    /// Whether it is in a file or a command's output, where it can change while klane runs.
    pub(super) fn may_change(&self) -> bool {
        matches!(self.form, ValueForm::File | ValueForm::Command)
    }

    pub(super) fn fetched(&self) -> Result<Self, Problem> {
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
    /// What to say if nothing sets these keys, which a file is of no use without.
    pub(super) required: BTreeMap<&'static str, Problem>,
    /// Warnings about the files that they came from.
    pub remarks: Vec<String>,
}

/// Whether a key is about the schema registry, and so none of Kafka's.
pub(super) fn is_of_registry(key: &str) -> bool {
    ["schema.registry.", "basic.auth.", "bearer.auth.", "apicurio."].iter().any(|prefix| key.starts_with(prefix))
}

/// Of a key in lower case.
pub fn is_secret(key: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

impl Properties {
    /// A later call wins.
    pub fn set(&mut self, key: &str, value: &str, source: PropertySource) {
        self.set_unresolved(key, value, source, Vec::new());
    }

    fn set_unresolved(&mut self, key: &str, value: &str, source: PropertySource, unresolved: Vec<Unresolved>) {
        let key = key.trim().to_ascii_lowercase();
        let (key, form) = match key.rsplit_once('.').filter(|(stem, _)| is_secret(stem)) {
            Some((stem, "env")) => (stem, ValueForm::Env),
            Some((stem, "file")) => (stem, ValueForm::File),
            Some((stem, "command")) => (stem, ValueForm::Command),
            _ => (key.as_str(), ValueForm::Value),
        };
        let key = ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name);
        self.insert(key, Property { text: value.to_owned(), form, rank: 0, unresolved, source });
    }

    /// A later call wins.
    pub(super) fn insert(&mut self, key: &str, property: Property) {
        self.by_key.insert(key.to_owned(), Property { rank: self.next_rank, ..property });
        self.next_rank += 1;
    }

    pub(super) fn extend(&mut self, winners: Self) {
        for (key, property) in winners.by_key {
            self.by_key.insert(key, Property { rank: self.next_rank + property.rank, ..property });
        }
        self.next_rank += winners.next_rank;
        self.required.extend(winners.required);
        self.remarks.extend(winners.remarks);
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

    pub(super) fn take_all(&mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let by_key = self.by_key.extract_if(.., |key, _| is_wanted(key)).collect();
        Self { by_key, next_rank: self.next_rank, ..Self::default() }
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

    /// Unpacks `sasl.jaas.config` and reads Kafka's secrets. It comes after all merging, so an overridden command never
    /// runs.
    pub(super) fn read_secrets(&mut self) -> Result<(), Problem> {
        for (key, property) in &mut self.by_key {
            if property.form == ValueForm::Command && property.source.is_of_an_application() {
                let cause = "klane runs no command from a properties file, which may be somebody else's";
                let problem = property.problem(cause, format!("Move {key}.command to the config file, or to -X."));
                property.fail(key, problem)?;
            }
        }
        self.drop_unresolved_and_unused();
        providers::substitute(self)?;
        if let Some(entry) = self.take("sasl.jaas.config").filter(|entry| !entry.text.is_empty()) {
            // An option that has no value may yet be overridden.
            let entry = if entry.form == ValueForm::Value { entry } else { entry.fetched()? };
            for (key, text) in jaas::unpack(&entry).or_else(|malformed| entry.check().and(Err(malformed)))? {
                if self.filled(&key).is_none_or(|other| other.rank <= entry.rank) {
                    self.by_key.insert(key, Property { text, ..entry.clone() });
                }
            }
        }
        for (key, property) in self.by_key.iter_mut().filter(|(key, _)| !is_of_registry(key)) {
            match SHORT_LIVED.contains(&key.as_str()) {
                true => property.check()?,
                false => *property = property.fetched()?,
            }
        }
        Ok(())
    }

    /// One file often serves a laptop, with no login, and production, whose variables hold the login.
    fn drop_unresolved_and_unused(&mut self) {
        let protocol = self.get("security.protocol").map(|protocol| protocol.text.to_lowercase()).unwrap_or_default();
        self.by_key.retain(|key, property| match key.split_once('.') {
            Some((layer @ ("sasl" | "ssl"), _)) => protocol.contains(layer) || property.check().is_ok(),
            _ => true,
        });
    }
}
