//! The file that `-F` names, known by its content. Java's and kcat's look alike, but in kcat's a backslash is only a
//! backslash.

use std::borrow::Cow;
use std::path::Path;

use regex::{Captures, Regex};

use super::{BROKERS, Properties, PropertySource, jaas, spring};
use crate::config::bad_config;
use crate::config::decoding::glue;
use crate::model::{Problem, text};

/// Keys that no Java client knows.
const KCAT_KEYS: [&str; 6] = [
    "sasl.username",
    "sasl.password",
    "sasl.mechanisms",
    "ssl.ca.location",
    "ssl.key.location",
    "metadata.broker.list",
];
const JAVA_KEYS: [&str; 3] = ["sasl.jaas.config", "ssl.truststore.", "ssl.keystore.type"];

/// One key and its value in a properties file.
pub(super) struct PropertyLine {
    pub line: usize,
    pub key: String,
    pub value: String,
}

impl Properties {
    /// `arguments` may hold `spring.*` properties, such as the profile, for a Spring Boot file.
    pub(in crate::config) fn from_file(path: &Path, arguments: &Self) -> Result<Self, Problem> {
        let text = read_text(path)?;
        let as_spring = || {
            let variables = std::env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
            spring::read(path, &text, arguments, &variables.collect())
        };
        if is_yaml(path, &text) {
            return as_spring();
        }
        if jaas::is_file(&text) {
            return Ok(Self::from_jaas_file(path, &text));
        }
        let entries = kcat_entries(&text).map_or_else(|| java_entries(&text, path), Ok)?;
        let is_a_profile = spring::base_of(path).is_some() && entries.iter().all(|entry| bare(&entry.key) != BROKERS);
        if is_a_profile || entries.iter().any(|entry| is_of_spring_boot(&entry.key)) {
            return as_spring();
        }
        let source = |line| PropertySource::PropertiesFile { path: path.to_owned(), line };
        let mut properties = Self::default();
        let serializer = entries.iter().find(|entry| entry.value.contains(glue::SERIALIZERS));
        serializer.into_iter().for_each(|entry| properties.set("schema.registry.url", "glue", source(entry.line)));
        let uses_glue = serializer.is_some();
        for PropertyLine { line, key, value } in entries {
            let of_glue = glue::SERIALIZER_KEYS.iter().find(|(own, _)| uses_glue && *own == key);
            properties.set(of_glue.map_or(bare(&key), |(_, key)| *key), &value, source(line));
        }
        Ok(properties)
    }

    fn from_jaas_file(path: &Path, text: &str) -> Self {
        let source = PropertySource::PropertiesFile { path: path.to_owned(), line: 1 };
        let mut properties = Self::default();
        properties.set("sasl.jaas.config", text, source.clone());
        let mut next_step = "Add -b HOST:PORT and -X security.protocol=sasl_ssl (or sasl_plaintext)".to_owned();
        match jaas::mechanism(text) {
            Some(mechanism) => properties.set("sasl.mechanism", mechanism, source),
            None => next_step += ", and -X sasl.mechanism=SCRAM-SHA-512 (or another)",
        }
        let cause = format!("{} is a JAAS file, which has a login but no brokers and no protocol", path.display());
        let problem = bad_config(cause, next_step + ".");
        properties.required.extend([BROKERS, "security.protocol"].map(|key| (key, problem.clone())));
        properties
    }
}

pub(super) fn read_text(path: &Path) -> Result<String, Problem> {
    text::read_with_comments(path, &["#", "!"])
}

/// A pipe has no extension to go by.
pub(super) fn is_yaml(path: &Path, text: &str) -> bool {
    let matches = |pattern: &str| Regex::new(pattern).expect("the pattern is valid").is_match(text);
    let has_assignments = text.contains('=') && matches(r"(?m)^[A-Za-z0-9_.-]+[ \t]*=");
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        _ if has_assignments => false,
        Some(extension) if extension == "yml" || extension == "yaml" => true,
        _ => matches(r"(?m)^[A-Za-z0-9_.-]+:[ \t]*\n\s*[ \t][^\s]"),
    }
}

/// `spring.json.*` and `spring.deserializer.*` are client properties, which Spring's serializers read.
fn is_of_spring_boot(key: &str) -> bool {
    key.strip_prefix("spring.").is_some_and(|rest| !rest.starts_with("json.") && !rest.starts_with("deserializer."))
}

/// kcat allows this before any key.
fn bare(key: &str) -> &str {
    key.strip_prefix("kafka.").unwrap_or(key)
}

/// `None` unless the file is plainly kcat's.
fn kcat_entries(text: &str) -> Option<Vec<PropertyLine>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let entry = |(line, text): (usize, &str)| {
        let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().contains([' ', ':', '!']))?;
        Some(PropertyLine { line, key: key.trim().to_ascii_lowercase(), value: value.trim().to_owned() })
    };
    let entries: Vec<PropertyLine> = lines.map(entry).collect::<Option<_>>()?;
    let has = |keys: &[&str]| entries.iter().any(|entry| keys.iter().any(|key| bare(&entry.key).starts_with(key)));
    (has(&KCAT_KEYS) && !has(&JAVA_KEYS)).then_some(entries)
}

pub(super) fn java_entries(text: &str, path: &Path) -> Result<Vec<PropertyLine>, Problem> {
    let text = join_surrogates(text);
    let mut entries = Vec::new();
    for line in java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| {
            bad_config(
                format!("{}:{}: a malformed \\u escape", path.display(), error.line_number().unwrap_or(1)),
                "Write a backslash in a value as two.",
            )
        })?;
        let number = line.line_number();
        if let java_properties::LineContent::KVPair(key, value) = line.consume_content() {
            // Java's clients trim values too.
            entries.push(PropertyLine { line: number, key, value: value.trim().to_owned() });
        }
    }
    Ok(entries)
}

/// Java writes an emoji as two `\u` escapes, which the parser takes for two broken characters.
fn join_surrogates(text: &str) -> Cow<'_, str> {
    // An escaped backslash matches too, so that it never starts a pair.
    let escapes =
        Regex::new(r"\\\\|\\u((?i)d[89ab][0-9a-f]{2})\\u((?i)d[c-f][0-9a-f]{2})").expect("the pattern is valid");
    escapes.replace_all(text, |found: &Captures| {
        let unit = |group| u16::from_str_radix(found.get(group)?.as_str(), 16).ok();
        unit(1).zip(unit(2)).map_or_else(|| found[0].to_owned(), |(high, low)| String::from_utf16_lossy(&[high, low]))
    })
}
