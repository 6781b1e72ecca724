//! Traces, key histories, counts and dead letters.

mod entry;
pub mod histogram;
mod ids;
mod keys;
mod timeline;
mod values;
mod work;

use std::sync::Arc;

#[cfg(test)]
pub use {timeline::Traced, values::Counted, work::Update};

use crate::model::ErrorCode;
use crate::model::Hit;
use crate::model::text::topic_list;
use crate::model::{Problem, Record};
use crate::payload::json::Tokens;
use crate::payload::{Content, Side};
use crate::query::{Facet, Query, Scalar, term_for_key};
use crate::records::{IndexUse, Order, Start};
use crate::tui::content::{self, Tab};
use crate::tui::keys::Command;
use crate::tui::state::{Inspector, Scope, State, Tone, View, field_list, is_same_record};
use crate::tui::widgets::{Canvas, Text, span};

pub fn run(state: &mut State, command: Command, argument: &str) -> Result<(), Problem> {
    match command {
        Command::Trace => {
            let (id, topics) = id_and_topics(argument);
            timeline::open(state, &id, topic_list(topics))
        }
        Command::TraceValue => {
            let id = value_at_hand(state)?;
            timeline::open(state, &id, Vec::new())
        }
        Command::KeyHistory => key_history(state),
        Command::Latest => {
            let scope = topic_scope(state, argument)?;
            keys::open_latest(state, scope)
        }
        Command::Values => values(state, argument),
        Command::Causes => {
            let scope = topic_scope(state, argument)?;
            values::open(state, scope, Facet::ROOT_CAUSE.to_vec());
            Ok(())
        }
        Command::Original => original(state),
        _ => {
            histogram::run(state, command);
            Ok(())
        }
    }
}

fn refusal(cause: &str, next_step: &str) -> Problem {
    Problem::new(ErrorCode::BadCommand, cause, next_step)
}

/// An id with a space in it is quoted.
fn id_and_topics(argument: &str) -> (String, &str) {
    let first = Tokens::new(argument).next().and_then(Result::ok);
    match first.filter(|_| argument.starts_with('"')) {
        Some(token) => (token.text().into_owned(), &argument[token.span().end..]),
        None => argument.split_once(' ').map_or((argument.into(), ""), |(id, topics)| (id.into(), topics)),
    }
}

fn selected(state: &State) -> Result<Hit, Problem> {
    state.selected_hit().ok_or_else(|| refusal("No record is selected", "Open a topic, and move to a record."))
}

/// The value under the inspector's cursor, or else the record's key.
fn value_at_hand(state: &State) -> Result<String, Problem> {
    let none = || refusal("There is no single value here to trace", "Move to one in a record, or write :trace ID.");
    if let Some(pointed) = state.pointed() {
        return pointed.term.map(|_| pointed.text).filter(|text| !text.is_empty()).ok_or_else(none);
    }
    let record = state.selected_hit().ok_or_else(none)?;
    match content::decode(&(state.setup.decoders)(&record.topic), Side::Key, &record).content {
        Content::Text(text) => Ok(text.into_owned()),
        Content::Json(json) => {
            let token = Tokens::new(&json).flatten().next().ok_or_else(none)?;
            match token.scalar(&token.text()) {
                Some(Scalar::String(id) | Scalar::Number(id)) => Ok(id.to_owned()),
                _ => Err(none()),
            }
        }
        Content::Null | Content::Bytes(_) => Err(none()),
    }
}

/// The named topics, or else the list in view, with its query and its limits.
fn topic_scope(state: &State, argument: &str) -> Result<Scope, Problem> {
    let scope = match (state.browser(), state.base()) {
        _ if !argument.is_empty() => Scope::of(topic_list(argument)),
        (Some(browser), _) => browser.scope.clone(),
        (_, Some(View::Topic(details))) => Scope::of(vec![details.name.clone()]),
        _ => Scope::of(state.topics_at_hand()),
    };
    let is_named = !scope.selection.topics.is_empty();
    is_named.then_some(scope).ok_or_else(|| refusal("No topic is selected", "Name one after the command."))
}

/// The line from which [`topic_scope`] makes this scope again. A query and limits come from the list beneath.
fn line_for(command: Command, scope: &Scope) -> String {
    match scope.is_search() || !scope.limits(|_| String::new()).is_empty() {
        true => command.name().to_owned(),
        false => format!("{} {}", command.name(), scope.selection.topics.join(",")),
    }
}

/// Unlike a list's rows, a count cannot be checked against Kafka later.
fn verified(mut scope: Scope) -> Scope {
    if !scope.is_offline() {
        scope.selection.index = IndexUse::Auto;
    }
    scope
}

fn key_history(state: &mut State) -> Result<(), Problem> {
    let record = selected(state)?;
    if content::bytes_of(&record, Side::Key).is_none() {
        return Err(refusal("This record has no key", "Trace one of its values instead."));
    }
    let term = term_for_key(&content::decode(&(state.setup.decoders)(&record.topic), Side::Key, &record).content);
    let scope = Scope::of(vec![record.topic.to_string()]).with_query(&term, Some(Query::parse(&term, 0)?));
    keys::open_history(state, verified(scope));
    Ok(())
}

fn values(state: &mut State, argument: &str) -> Result<(), Problem> {
    let facets = match state.pointed() {
        _ if !argument.is_empty() => Facet::parse_all(field_list(argument))?,
        Some(pointed) => Facet::parse_all(pointed.field.as_deref())?,
        None => vec![Side::Key.into()],
    };
    let scope = match state.scope() {
        Some(scope) => scope.clone(),
        None => Scope::of(vec![selected(state)?.topic.to_string()]),
    };
    values::open(state, scope, facets);
    Ok(())
}

/// It opens over its own partition, so that `back` shows what came after it.
fn original(state: &mut State) -> Result<(), Problem> {
    let Some(dead) = selected(state)?.record().cloned() else { return Ok(()) };
    let asked = dead.clone();
    state.say(Tone::Plain, "Reading the original record");
    state.chore(
        |engine| async move { engine.original(&asked, Default::default()).await },
        move |state, outcome| match outcome {
            Err(problem) => state.say(Tone::Warning, problem.to_string()),
            Ok(_) if state.selected_record().is_none_or(|now| !is_same_record(&now, &dead)) => {
                state.say(Tone::Plain, "The selection moved before the original came, so it was not opened");
            }
            Ok(original) => {
                let Record { partition, offset, .. } = *original.record;
                let mut scope = Scope::of(vec![original.record.topic.to_string()]);
                scope.selection.partitions = [partition].into();
                state.browse(scope, Order::Oldest, Start::Offset { partition, offset });
                inspect(state, original.record, None);
                state.message = None;
                original.doubt.into_iter().for_each(|doubt| state.say(Tone::Warning, doubt.to_string()));
            }
        },
    );
    Ok(())
}

fn inspect(state: &mut State, record: Arc<Record>, query: Option<Arc<Query>>) {
    let spec = content::Spec { query, ..state.spec_of(record, Tab::Value) };
    state.push(View::Inspector(Box::new(Inspector::new(spec))));
}

/// The query and the limits that a sheet took over from a list.
fn limits(state: &State, canvas: &Canvas, scope: &Scope) -> Text {
    let query = scope.is_search().then(|| format!("/{}", scope.query_text));
    let words = query.into_iter().chain(scope.limits(|millis| state.clock.in_full(millis)));
    canvas.dotted(words.map(|words| vec![span(words, canvas.theme.accent)]))
}
