//! The routes that answer from the history on this disk.

use schemars::JsonSchema;
use serde::Serialize;

use super::reply::{self, ApiResult};
use super::request::{ApiRequest, Parameter, ParameterKind, bad};
use super::route::ApiRoute;
use crate::cluster::history::{ChangeKind, Measure, Series, TimeSpan};
use crate::engine::json::history::{self, ChangeJson, MOST_POINTS, StepJson, WatchedJson};
use crate::model::Problem;

const TIMES: [Parameter; 2] = [
    Parameter { name: "since", kind: ParameterKind::Text, meaning: "From this time on; by default -1h" },
    Parameter { name: "until", kind: ParameterKind::Text, meaning: "Before this time; by default now" },
];
const NAME: Parameter =
    Parameter { name: "name", kind: ParameterKind::Text, meaning: "Only this topic, group, subject or broker id" };
const KIND: Parameter = Parameter { name: "kind", kind: ParameterKind::List, meaning: "Only changes of these kinds" };
const LIMIT: Parameter = Parameter {
    name: "limit",
    kind: ParameterKind::Number { least: 1, most: 10_000, default: 1_000 },
    meaning: "At most this many, the newest",
};
const POINTS: Parameter = Parameter {
    name: "points",
    kind: ParameterKind::Number { least: 1, most: MOST_POINTS, default: 60 },
    meaning: "How many equal steps the time is cut into",
};

pub fn routes() -> Vec<ApiRoute> {
    let chart = |route: ApiRoute| route.taking(&TIMES).taking(&[POINTS]).giving::<Chart>();
    vec![
        ApiRoute::of_cluster("/changed", "changed", "What changed, newest first", changed)
            .taking(&TIMES)
            .taking(&[NAME, KIND, LIMIT])
            .giving::<Changes>(),
        chart(ApiRoute::of_cluster("/topics/{topic}/history", "topic_history", "A topic's records per second", rate)),
        chart(ApiRoute::of_cluster("/groups/{group}/history", "group_history", "A group's total lag", lag)),
    ]
}

fn span(call: &ApiRequest) -> Result<TimeSpan, Problem> {
    history::span("", call.text(&TIMES[0]).unwrap_or("-1h"), call.text(&TIMES[1]).unwrap_or("now"))
}

#[derive(Serialize, JsonSchema)]
struct Changes<'a> {
    changes: Vec<ChangeJson>,
    summary: WatchedJson<'a>,
}

async fn changed(call: ApiRequest) -> ApiResult {
    let kinds = Vec::from_iter(call.list(&KIND).map(str::to_owned));
    let known = ChangeKind::ALL.map(ChangeKind::name);
    if let Some(kind) = kinds.iter().find(|kind| !known.contains(&kind.as_str())) {
        return Err(bad(format!("there is no kind `{kind:.60}`, only: {}", known.join(", "))));
    }
    let is_wanted = history::filter(call.text(&NAME).map(str::to_owned), kinds);
    let _permit = call.server.searches.take()?;
    let feed = call.cluster()?.engine.feed(span(&call)?, call.number(&LIMIT) as usize, is_wanted).await?;
    let changes = feed.changes.iter().map(history::change_json).collect();
    reply::json(&Changes { changes, summary: history::summary_json(&feed.unwatched, feed.limited) })
}

#[derive(Serialize, JsonSchema)]
struct Chart<'a> {
    steps: Vec<StepJson>,
    summary: WatchedJson<'a>,
}

async fn chart(call: &ApiRequest, measure: Measure, name: &str) -> ApiResult {
    let cluster = call.cluster()?;
    let span = span(call)?;
    let _permit = call.server.searches.take()?;
    let curve = cluster.engine.curve(Series { measure, name: name.into() }, span).await?;
    let steps = history::steps(&curve, span, call.number(&POINTS) as usize).iter().map(history::step_json).collect();
    reply::json(&Chart {
        steps,
        summary: history::summary_json(&history::blanks(&cluster.engine, &curve, span), false),
    })
}

async fn rate(call: ApiRequest) -> ApiResult {
    chart(&call, Measure::Rate, call.part("topic")).await
}

async fn lag(call: ApiRequest) -> ApiResult {
    chart(&call, Measure::Lag, call.part("group")).await
}
