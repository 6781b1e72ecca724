//! What every headless command works with.

use serde_json::json;

use super::console::Console;
use super::interrupt::Interrupt;
use super::outcome::Status;
use crate::diagnosis::Coverage;
use crate::engine::Engine;
use crate::model::{Problem, text};
use crate::projection::Snapshot;

/// What every headless command works with.
pub struct Context<'a> {
    pub engine: Engine,
    pub console: &'a mut Console,
    pub interrupt: Interrupt,
}

/// Under --attach: how old the tables are, or why the topic did not give them.
pub fn tell_origin(console: &mut Console, snapshot: &Snapshot) {
    if let Some(problem) = snapshot.attachment.as_ref().and_then(|attachment| attachment.problem()) {
        console.caution(problem);
    } else if let Some((topic, age)) = snapshot.shared_age() {
        let words = format!("from `{topic}`, up to {} old", text::span(age));
        console.tell(&json!({"type": "progress", "attached": topic, "age_ms": age.as_millis() as u64}), &words);
    }
}

impl Context<'_> {
    /// For what the engine gave from its tables.
    pub fn received<T>(&mut self, reply: Result<T, Problem>) -> Result<T, Problem> {
        tell_origin(self.console, &self.engine.snapshot());
        reply
    }

    /// After an answer has been printed: warns of what it lacks.
    pub fn conclude(&mut self, coverage: &Coverage) -> Status {
        coverage.problems().into_iter().for_each(|problem| self.console.caution(problem));
        if coverage.is_complete() { Status::Done } else { Status::Incomplete }
    }
}
