//! Which profiles are active, and whether a document's profile expression holds.

use std::iter::Peekable;

use super::environment::{Entry, Environment};
use crate::config::bad_config;
use crate::model::Problem;

pub const ACTIVE: &str = "spring.profiles.active";
const MAX_DEPTH: usize = 32;
const MAX_PROFILES: usize = 100;

/// In order: a later one wins. `of_file` is the profile whose own file the user named.
pub fn active(environment: &Environment, of_file: Option<&str>) -> Result<Vec<String>, Problem> {
    let mut wanted = Vec::new();
    for entry in environment.sources().filter_map(|source| source.get("spring.profiles.include")) {
        wanted.extend(names(environment, entry)?);
    }
    let chosen = match of_file {
        Some(_) => environment.overrides.iter().rev().find_map(|source| source.get(ACTIVE)),
        None => environment.get(ACTIVE),
    };
    wanted.extend(chosen.map(|entry| names(environment, entry)).transpose()?.unwrap_or_default());
    wanted.extend(of_file.map(str::to_owned));
    if wanted.is_empty() {
        let default = environment.get("spring.profiles.default");
        wanted = default.map_or_else(|| Ok(vec!["default".to_owned()]), |entry| names(environment, entry))?;
    }
    wanted.reverse();
    let mut active = Vec::new();
    while let Some(profile) = wanted.pop() {
        if active.contains(&profile) {
            continue;
        }
        if active.len() == MAX_PROFILES {
            return Err(bad_config(format!("more than {MAX_PROFILES} Spring profiles are active"), "Choose fewer."));
        }
        if let Some(group) = environment.get(&format!("spring.profiles.group.{profile}")) {
            wanted.extend(names(environment, group)?.into_iter().rev());
        }
        active.push(profile);
    }
    Ok(active)
}

pub fn names(environment: &Environment, entry: &Entry) -> Result<Vec<String>, Problem> {
    let list = environment.text_of(entry).ok();
    // Maven fills in `@name@` when it builds the service.
    let list = list.filter(|list| !list.contains(['@', '/'])).ok_or_else(|| {
        let cause = format!("{}: the profile is chosen when the service is built or started", entry.source);
        bad_config(cause, format!("Choose it with -X {ACTIVE}=NAME."))
    })?;
    Ok(list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

/// The profiles that an expression names.
pub fn named_in(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(['(', ')', '&', '|', '!', ',']).map(str::trim).filter(|name| !name.is_empty())
}

/// For a list of expressions such as `prod & (eu | us)` and `!local`, of which one must hold. `None` if it is malformed.
pub fn holds(expressions: &str, active: &[String]) -> Option<bool> {
    let spaced = ["(", ")", "&", "|", "!"]
        .iter()
        .fold(expressions.to_owned(), |text, operator| text.replace(operator, &format!(" {operator} ")));
    spaced.split(',').try_fold(false, |so_far, expression| {
        let mut tokens = expression.split_whitespace().peekable();
        let value = chain(&mut tokens, active, 0)?;
        tokens.next().is_none().then_some(so_far || value)
    })
}

type Tokens<'a> = Peekable<std::str::SplitWhitespace<'a>>;

/// Spring takes no mix of `&` and `|` without parentheses.
fn chain(tokens: &mut Tokens, active: &[String], depth: usize) -> Option<bool> {
    let mut value = operand(tokens, active, depth)?;
    let Some(&operator @ ("&" | "|")) = tokens.peek() else { return Some(value) };
    while tokens.next_if_eq(&operator).is_some() {
        let next = operand(tokens, active, depth)?;
        value = if operator == "&" { value && next } else { value || next };
    }
    Some(value)
}

fn operand(tokens: &mut Tokens, active: &[String], depth: usize) -> Option<bool> {
    match tokens.next().filter(|_| depth < MAX_DEPTH)? {
        "!" => operand(tokens, active, depth + 1).map(|value| !value),
        "(" => chain(tokens, active, depth + 1).filter(|_| tokens.next() == Some(")")),
        ")" | "&" | "|" => None,
        name => Some(active.iter().any(|profile| profile == name)),
    }
}
