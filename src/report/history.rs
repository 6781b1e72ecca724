//! What changed, and how a rate or a lag went.

use serde_json::{Value, json};

use super::request::moment;
use crate::engine::Engine;
use crate::history::{Change, Curve, Figure, Span};
use crate::model::{Problem, time};

pub const MOST_POINTS: u64 = 10_000;

/// Cut off at now. `prefix` is as in [`super::request`].
pub fn span(prefix: &str, since: &str, until: &str) -> Result<Span, Problem> {
    let now = time::now_ms();
    let (from, to) = (moment(&format!("{prefix}since"), since, now)?, moment(&format!("{prefix}until"), until, now)?);
    Span { from, to }.shared_with(Span { from: 0, to: now }).ok_or_else(|| {
        Problem::new("usage", format!("{prefix}since is not before {prefix}until and now"), "Give a time in the past.")
    })
}

/// No kinds means all.
pub fn filter(name: Option<String>, kinds: Vec<String>) -> impl Fn(&Change) -> bool + Send + 'static {
    move |change| {
        name.as_ref().is_none_or(|name| *name == change.name)
            && (kinds.is_empty() || kinds.iter().any(|kind| kind == change.kind.name()))
    }
}

pub fn change_json(change: &Change) -> Value {
    json!({"at": change.at, "after": change.after, "kind": change.kind, "name": change.name,
        "action": change.action, "details": change.details, "text": change.in_words()})
}

pub fn steps(curve: &Curve, span: Span, points: usize) -> Vec<(Span, Option<Figure>)> {
    span.cut(points).filter(|step| step.millis() > 0).map(|step| (step, curve.over(step))).collect()
}

pub fn step_json((step, figure): &(Span, Option<Figure>)) -> Value {
    // By its shortest spelling, or widening would add digits that were never measured.
    let number = |of: fn(Figure) -> f32| figure.and_then(|it| of(it).to_string().parse::<f64>().ok());
    json!({"from": step.from, "to": step.to, "mean": number(|it| it.mean), "peak": number(|it| it.peak),
        "measured_ms": figure.map_or(0, |it| it.measured_ms), "partial": figure.is_some_and(|it| it.partial)})
}

/// The times in which nothing was measured.
pub fn blanks(engine: &Engine, curve: &Curve, span: Span) -> Vec<Span> {
    let mut blanks = span.less(curve.0.iter().map(|(span, _)| *span).collect());
    engine.drop_pending(&mut blanks, span);
    blanks
}

pub fn unmeasured(name: &str) -> Problem {
    let next_step = "Check the name. History grows while the terminal UI is open, or `klane history record` runs.";
    Problem::new("not_found", format!("nothing was measured of `{name}` in that time"), next_step)
}

pub fn summary_json(unwatched: &[Span], limited: bool) -> Value {
    json!({"type": "summary", "complete": unwatched.is_empty(), "limited": limited, "unwatched": unwatched})
}
