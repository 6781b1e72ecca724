//! The routes that answer from the history on this disk.

use schemars::JsonSchema;
use serde::Serialize;

use super::call::{Call, Kind, Parameter, bad};
use super::reply::{self, Reply};
use super::routes::Route;
use crate::history::{ChangeKind, Measure, Series, Span};
use crate::model::Problem;
use crate::report::history::{self, ChangeJson, MOST_POINTS, StepJson, WatchedJson};

const TIMES: [Parameter; 2] = [
    Parameter { name: "since", kind: Kind::Text, meaning: "From this time on; by default -1h" },
    Parameter { name: "until", kind: Kind::Text, meaning: "Before this time; by default now" },
];
const NAME: Parameter =
    Parameter { name: "name", kind: Kind::Text, meaning: "Only this topic, group, subject or broker id" };
const KIND: Parameter = Parameter { name: "kind", kind: Kind::List, meaning: "Only changes of these kinds" };
const LIMIT: Parameter = Parameter {
    name: "limit",
    kind: Kind::Number { least: 1, most: 10_000, default: 1_000 },
    meaning: "At most this many, the newest",
};
const POINTS: Parameter = Parameter {
    name: "points",
    kind: Kind::Number { least: 1, most: MOST_POINTS, default: 60 },
    meaning: "How many equal steps the time is cut into",
};

pub fn routes() -> Vec<Route> {
    let chart = |route: Route| route.taking(&TIMES).taking(&[POINTS]).giving::<Chart>();
    vec![
        Route::of_cluster("/changed", "changed", "What changed, newest first", changed)
            .taking(&TIMES)
            .taking(&[NAME, KIND, LIMIT])
            .giving::<Changes>(),
        chart(Route::of_cluster("/topics/{topic}/history", "topic_history", "A topic's records per second", rate)),
        chart(Route::of_cluster("/groups/{group}/history", "group_history", "A group's total lag", lag)),
    ]
}

fn span(call: &Call) -> Result<Span, Problem> {
    history::span("", call.text(&TIMES[0]).unwrap_or("-1h"), call.text(&TIMES[1]).unwrap_or("now"))
}

#[derive(Serialize, JsonSchema)]
struct Changes<'a> {
    changes: Vec<ChangeJson>,
    summary: WatchedJson<'a>,
}

async fn changed(call: Call) -> Reply {
    let (kinds, known) = (Vec::from_iter(call.list(&KIND).map(str::to_owned)), ChangeKind::ALL.map(ChangeKind::name));
    if let Some(kind) = kinds.iter().find(|kind| !known.contains(&kind.as_str())) {
        return Err(bad(format!("there is no kind `{kind:.60}`, only: {}", known.join(", "))));
    }
    let is_wanted = history::filter(call.text(&NAME).map(str::to_owned), kinds);
    let _seat = call.server.searches.take()?;
    let feed = call.cluster()?.engine.feed(span(&call)?, call.number(&LIMIT) as usize, is_wanted).await?;
    let changes = feed.changes.iter().map(history::change_json).collect();
    reply::json(&Changes { changes, summary: history::summary_json(&feed.unwatched, feed.limited) })
}

#[derive(Serialize, JsonSchema)]
struct Chart<'a> {
    steps: Vec<StepJson>,
    summary: WatchedJson<'a>,
}

async fn chart(call: &Call, measure: Measure, name: &str) -> Reply {
    let (cluster, span, _seat) = (call.cluster()?, span(call)?, call.server.searches.take()?);
    let curve = cluster.engine.curve(Series { measure, name: name.into() }, span).await?;
    let steps = history::steps(&curve, span, call.number(&POINTS) as usize).iter().map(history::step_json).collect();
    reply::json(&Chart {
        steps,
        summary: history::summary_json(&history::blanks(&cluster.engine, &curve, span), false),
    })
}

async fn rate(call: Call) -> Reply {
    chart(&call, Measure::Rate, call.part("topic")).await
}

async fn lag(call: Call) -> Reply {
    chart(&call, Measure::Lag, call.part("group")).await
}
