//! `${name}` and `${name:default}`. One that has no value is an error only once its property is needed.

use super::environment::{Entry, Environment, Value};
use crate::config::properties::Unresolved;
use crate::config::{PropertySource, bad_config};
use crate::model::{Problem, text};

const MAX_DEPTH: usize = 32;
/// For one value. Each placeholder costs its text's length and [`STEP_BYTES`], so a value can have 1,000.
const MAX_WORK_BYTES: usize = 4_000_000;
const STEP_BYTES: usize = 4_000;

/// A value with its placeholders filled in, as far as they can be.
#[derive(Default)]
pub struct Filled {
    pub text: String,
    pub unresolved: Vec<Unresolved>,
    /// Some of it came from a property that is named as secrets are.
    pub holds_a_secret: bool,
}

impl Environment<'_> {
    pub fn fill(&self, entry: &Entry) -> Filled {
        let mut filling = Filling { environment: self, filled: Filled::default(), work: 0 };
        let text = filling.entry(entry, 0).trim().to_owned();
        Filled { text, ..filling.filled }
    }

    /// For a property that is needed at once.
    pub fn text_of(&self, entry: &Entry) -> Result<String, Problem> {
        let Filled { text, unresolved, .. } = self.fill(entry);
        unresolved.into_iter().next().map_or(Ok(text), |first| Err(first.problem))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Problem> {
        Ok(self.get(name).map(|entry| self.text_of(entry)).transpose()?.filter(|text| !text.is_empty()))
    }
}

struct Filling<'a> {
    environment: &'a Environment<'a>,
    filled: Filled,
    work: usize,
}

impl Filling<'_> {
    fn entry(&mut self, entry: &Entry, depth: usize) -> String {
        match &entry.value {
            Value::File(path) => match text::read_user_file(path) {
                Ok(text) => text.trim().to_owned(),
                Err(problem) => self.leave(problem),
            },
            // Jasypt's and Spring Cloud Config's.
            Value::Text(text) if text.starts_with("ENC(") || text.starts_with("{cipher}") => {
                let cause = format!("{}: the value is encrypted, and only the service has the key", entry.source);
                self.leave(bad_config(cause, "Give it with -X, as in -X sasl.password.env=NAME."))
            }
            Value::Text(text) => self.text(text, &entry.source, depth),
        }
    }

    fn text(&mut self, text: &str, source: &PropertySource, depth: usize) -> String {
        self.work += text.len() + STEP_BYTES / 2;
        let mut done = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if depth > MAX_DEPTH || self.work > MAX_WORK_BYTES {
                let cause = format!("{source}: a placeholder leads back to itself, or to over 1,000 others");
                return self.leave(bad_config(cause, "Correct the placeholder."));
            }
            if let Some(before) = before.strip_suffix('\\') {
                done = done + before + "${";
                rest = after;
                continue;
            }
            let Some(end) = outside_braces(after, '}') else { break };
            done = done + before + &self.placeholder(&after[..end], source, depth + 1);
            rest = &after[end + 1..];
        }
        done + rest
    }

    fn placeholder(&mut self, inside: &str, source: &PropertySource, depth: usize) -> String {
        let colon = outside_braces(inside, ':');
        let name = self.text(&inside[..colon.unwrap_or(inside.len())], source, depth);
        match (self.environment.for_placeholder(&name), colon) {
            (Some(entry), _) => {
                let lower = name.to_lowercase();
                self.filled.holds_a_secret |= ["password", "secret"].iter().any(|word| lower.ends_with(word));
                self.entry(&entry, depth)
            }
            (None, Some(colon)) => self.text(&inside[colon + 1..], source, depth),
            // The name as it was written: filled in, it could hold a value.
            (None, None) => self.leave(self.no_value(inside, source)),
        }
    }

    fn no_value(&self, name: &str, source: &PropertySource) -> Problem {
        if !name.chars().all(|symbol| symbol.is_ascii_alphanumeric() || "._-".contains(symbol)) {
            return bad_config(
                format!("{source}: a placeholder has no value"),
                "Set it, or give the property with -X.",
            );
        }
        let variable = name.replace(['.', '-'], "_").to_uppercase();
        let mut next_step = format!("Export {variable}, or give the property with -X.");
        if let Some(import) = self.environment.unread.first() {
            next_step += &format!(" klane cannot read what {} imports.", import.source);
        }
        if !self.environment.other_profiles.is_empty() {
            next_step += " If a profile sets it, add -X spring.profiles.active=NAME.";
        }
        bad_config(format!("{source}: the placeholder ${{{name}}} has no value"), next_step)
    }

    /// Gives the text that stands in the value's place.
    fn leave(&mut self, problem: Problem) -> String {
        let marker = format!("<unresolved-{:08x}>", fastrand::u32(..));
        self.filled.unresolved.push(Unresolved { marker: marker.clone(), problem });
        marker
    }
}

/// Where this first stands, outside any inner braces.
fn outside_braces(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, symbol) in text.char_indices() {
        match symbol {
            _ if symbol == wanted && depth == 0 => return Some(at),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
