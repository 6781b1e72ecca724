//! Masking rules. A mistake here would show what was meant to be hidden, so anything unclear is an error.

use std::fmt;

use globset::GlobMatcher;
use openssl::pkey::{PKey, Private};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;
use xxhash_rust::xxh3::xxh3_64;

use super::{glob, names, source};
use crate::config::file::ConfigFile;
use crate::config::{Paths, PropertySource, Secret, bad_config};
use crate::model::Problem;

const MIN_KEY_BYTES: usize = 16;

/// A cluster's masking rules, as the config file has them.
pub type MaskTable = Vec<Spanned<WrittenRule>>;

/// One masking rule as the config file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenRule {
    topics: Option<OneOrMany>,
    fields: Option<OneOrMany>,
    pattern: Option<String>,
    action: Option<String>,
    hash_key: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text in quotes, or a list of such")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    fn items(&self) -> &[String] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

/// What one masking rule hides, in which topics, and how.
#[derive(Debug)]
pub struct MaskRule {
    pub source: PropertySource,
    /// Where it starts in the config file.
    pub place: usize,
    /// None means every topic.
    pub topics: Vec<TopicPattern>,
    pub targets: Vec<MaskTarget>,
    /// With one, only its matches within the targets are hidden.
    pub pattern: Option<Regex>,
    pub action: MaskAction,
}

impl MaskRule {
    pub fn applies_to(&self, topic: &str) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|pattern| pattern.matches(topic))
    }

    /// One for each thing that it hides, whatever takes that thing's place. They are stable across runs.
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        let pattern = self.pattern.as_ref().map_or("", Regex::as_str);
        self.targets.iter().map(move |target| xxh3_64(format!("{target}\0{pattern}").as_bytes()))
    }
}

/// A topic name or glob in a masking rule.
#[derive(Debug)]
pub struct TopicPattern(GlobMatcher);

impl TopicPattern {
    pub fn written(&self) -> &str {
        self.0.glob().glob()
    }

    pub fn matches(&self, topic: &str) -> bool {
        self.0.is_match(topic) || names::matches(self.written(), topic.as_bytes())
    }
}

/// What takes the place of a hidden value.
#[derive(Debug)]
pub enum MaskAction {
    Mask,
    Drop,
    Hash(HashKey),
}

/// The secret with which hidden values are hashed.
pub struct HashKey(PKey<Private>);

impl HashKey {
    pub fn expose(&self) -> &PKey<Private> {
        &self.0
    }
}

impl fmt::Debug for HashKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<secret>")
    }
}

/// The part of a record that a masking rule names.
#[derive(Clone, Debug)]
pub enum MaskTarget {
    Key(Vec<MaskStep>),
    Value(Vec<MaskStep>),
    Header(MaskStep),
}

/// One step of a masking rule's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MaskStep {
    /// A name in which `*` stands for any text.
    Name(String),
    /// `**`: any number of names. A `Name` always follows.
    AnyDepth,
}

impl MaskStep {
    pub fn matches(&self, name: &[u8]) -> bool {
        if let Self::Name(pattern) = self { names::matches(pattern, name) } else { true }
    }
}

impl fmt::Display for MaskTarget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (root, steps) = match self {
            Self::Key(steps) => ("@key", &steps[..]),
            Self::Value(steps) => ("@value", &steps[..]),
            Self::Header(step) => ("@header", std::slice::from_ref(step)),
        };
        out.write_str(root)?;
        steps.iter().try_for_each(|step| write!(out, ".{}", if let MaskStep::Name(name) = step { name } else { "**" }))
    }
}

impl MaskTarget {
    fn parse(written: &str) -> Result<Self, &'static str> {
        let written = written.trim();
        let Some(special) = written.strip_prefix('@') else { return steps(written).map(Self::Value) };
        let (root, rest) = special.split_once('.').map_or((special, None), |(root, rest)| (root, Some(rest)));
        let inside = || rest.map_or(Ok(Vec::new()), steps);
        match (root.to_ascii_lowercase().as_str(), rest) {
            ("key", _) => inside().map(Self::Key),
            ("value", _) => inside().map(Self::Value),
            ("header", Some(name)) if !name.is_empty() => {
                Ok(Self::Header(MaskStep::Name(name.trim_matches('"').into())))
            }
            _ => Err("only @key, @value and @header.NAME start with @"),
        }
    }
}

fn steps(path: &str) -> Result<Vec<MaskStep>, &'static str> {
    if path.contains(['[', ']', ',']) || path.starts_with("$.") || path.starts_with('/') {
        return Err("a path is names joined by dots, with nothing for arrays, and each goes in its own quotes");
    }
    let names = path.strip_prefix('.').unwrap_or(path).split('.').map(|name| name.trim().trim_matches('"'));
    let mut steps: Vec<_> =
        names.map(|name| if name == "**" { MaskStep::AnyDepth } else { MaskStep::Name(name.into()) }).collect();
    steps.dedup_by(|later, earlier| *later == MaskStep::AnyDepth && *earlier == MaskStep::AnyDepth);
    steps.pop_if(|last| *last == MaskStep::AnyDepth);
    if steps.contains(&MaskStep::Name(String::new())) { Err("a name in it is empty") } else { Ok(steps) }
}

/// What the rule hides. Its action is left at `mask`, so no hash key is read.
pub fn parse(written: &Spanned<WrittenRule>, file: &ConfigFile) -> Result<MaskRule, Problem> {
    let source = source(file, written);
    let rule = written.get_ref();
    let problem = |cause: &str, next_step: &str| bad_config(format!("{source}: {cause}"), next_step);
    if [&rule.topics, &rule.fields].into_iter().flatten().any(|list| list.items().is_empty()) {
        return Err(problem("a mask rule has an empty list", "Fill it in, or leave it out."));
    }

    let mut topics = Vec::new();
    for names in rule.topics.iter().flat_map(OneOrMany::items) {
        // The command line separates topics by commas, so people do here too.
        for name in names.split(|letter| letter == ',' && !names.contains('{')) {
            topics.push(TopicPattern(glob(name, &source)?.compile_matcher()));
        }
    }

    let targets = match (&rule.fields, &rule.pattern) {
        (Some(fields), _) => {
            let example = "Write it like customer.email, **.password, @key or @header.authorization.";
            let parse = |field: &String| {
                MaskTarget::parse(field).map_err(|cause| problem(&format!("`{field}`: {cause}"), example))
            };
            fields.items().iter().map(parse).collect::<Result<_, _>>()?
        }
        (None, Some(_)) => {
            vec![
                MaskTarget::Key(Vec::new()),
                MaskTarget::Value(Vec::new()),
                MaskTarget::Header(MaskStep::Name("*".into())),
            ]
        }
        (None, None) => {
            return Err(problem("a mask rule names nothing to hide", "Give it `fields`, a `pattern`, or both."));
        }
    };
    let pattern = rule.pattern.as_deref().map(Regex::new).transpose().map_err(|error| {
        // The lines before the last repeat the pattern, which may spell out what it hides.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        problem(
            &format!("a mask rule's pattern is not a regex: {cause}"),
            "Correct it; single quotes keep backslashes.",
        )
    })?;
    Ok(MaskRule { source, place: written.span().start, topics, targets, pattern, action: MaskAction::Mask })
}

/// Blocks while a command that gives the hash key runs.
pub fn resolve(written: &Spanned<WrittenRule>, file: &ConfigFile, paths: &Paths) -> Result<MaskRule, Problem> {
    let parsed = parse(written, file)?;
    let rule = written.get_ref();
    let source = &parsed.source;
    let problem = |cause: &str, next_step: &str| bad_config(format!("{source}: {cause}"), next_step);
    let action = match (rule.action.as_deref().unwrap_or("mask").trim().to_ascii_lowercase().as_str(), &rule.hash_key) {
        ("mask", None) => MaskAction::Mask,
        ("drop", None) => MaskAction::Drop,
        ("hash", Some(key)) => {
            let key = Some(key.read(source, paths)?).filter(|key| key.len() >= MIN_KEY_BYTES);
            let key = key.and_then(|key| PKey::hmac(key.as_bytes()).ok()).map(HashKey);
            let short = || problem("hash_key has fewer than 16 characters", "Make one with `openssl rand -hex 16`.");
            MaskAction::Hash(key.ok_or_else(short)?)
        }
        ("hash", None) => return Err(problem("hashing needs a key", "Add hash_key = { env = \"NAME\" } to the rule.")),
        ("mask" | "drop", Some(_)) => {
            return Err(problem("this rule has a hash_key", "Add action = \"hash\", or remove it."));
        }
        (other, _) => return Err(problem(&format!("`{other}` is not an action"), "Use mask, drop or hash.")),
    };
    Ok(MaskRule { action, ..parsed })
}
