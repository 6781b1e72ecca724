//! What changed, and how a rate or a lag went.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cluster::history::{ChangeAction, ChangeKind, ClusterChange, Curve, FieldChange, Measurement, TimeSpan};
use crate::engine::Engine;
use crate::model::{ErrorCode, Problem, time};

pub const MOST_POINTS: u64 = 10_000;

/// Cut off at now. `prefix` is as in [`super::request`].
pub fn span(prefix: &str, since: &str, until: &str) -> Result<TimeSpan, Problem> {
    let now = time::now_ms();
    let (from, to) = time::parse_span(prefix, Some(since), Some(until), &now.into())?;
    TimeSpan { from: from.unwrap_or(0), to: to.unwrap_or(now) }.shared_with(TimeSpan { from: 0, to: now }).ok_or_else(
        || {
            let next_step = "Give a time in the past.";
            Problem::new(ErrorCode::Usage, format!("{prefix}since is not before {prefix}until and now"), next_step)
        },
    )
}

/// No kinds means all.
pub fn filter(name: Option<String>, kinds: Vec<String>) -> impl Fn(&ClusterChange) -> bool + Send + 'static {
    move |change| {
        name.as_ref().is_none_or(|name| *name == change.name)
            && (kinds.is_empty() || kinds.iter().any(|kind| kind == change.kind.name()))
    }
}

/// One thing that changed in the cluster.
#[derive(Serialize, JsonSchema)]
pub struct ChangeJson {
    /// When it was noticed.
    at: i64,
    /// When it was last known not to have happened.
    after: i64,
    kind: ChangeKind,
    name: String,
    action: ChangeAction,
    details: Vec<FieldChange>,
    text: String,
}

pub fn change_json(change: &ClusterChange) -> ChangeJson {
    let ClusterChange { at, after, kind, name, action, details } = change.clone();
    ChangeJson { at, after, kind, name, action, details, text: change.in_words() }
}

pub fn steps(curve: &Curve, span: TimeSpan, points: usize) -> Vec<(TimeSpan, Option<Measurement>)> {
    span.cut(points).filter(|step| step.millis() > 0).map(|step| (step, curve.over(step))).collect()
}

/// One step of time in a chart.
#[derive(Serialize, JsonSchema)]
pub struct StepJson {
    from: i64,
    to: i64,
    mean: Option<f32>,
    peak: Option<f32>,
    measured_ms: u32,
    partial: bool,
}

pub fn step_json((step, figure): &(TimeSpan, Option<Measurement>)) -> StepJson {
    StepJson {
        from: step.from,
        to: step.to,
        mean: figure.map(|figure| figure.mean),
        peak: figure.map(|figure| figure.peak),
        measured_ms: figure.map_or(0, |figure| figure.measured_ms),
        partial: figure.is_some_and(|figure| figure.partial),
    }
}

/// The times in which nothing was measured.
pub fn blanks(engine: &Engine, curve: &Curve, span: TimeSpan) -> Vec<TimeSpan> {
    let mut blanks = span.less(curve.0.iter().map(|(span, _)| *span).collect());
    engine.drop_pending(&mut blanks, span);
    blanks
}

pub fn unmeasured(name: &str) -> Problem {
    let next_step = "Check the name. History grows while the terminal UI is open, or `klane history record` runs.";
    Problem::new(ErrorCode::NotFound, format!("nothing was measured of `{name}` in that time"), next_step)
}

/// How much of a span of time was recorded.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename = "summary")]
#[schemars(transform = super::coverage::tagged_as_summary)]
pub struct WatchedJson<'a> {
    complete: bool,
    limited: bool,
    /// The times in which no klane was recording.
    unwatched: &'a [TimeSpan],
}

pub fn summary_json(unwatched: &[TimeSpan], limited: bool) -> WatchedJson<'_> {
    WatchedJson { complete: unwatched.is_empty(), limited, unwatched }
}
