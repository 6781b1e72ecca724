//! The routes of `explain` and `shape`.

use schemars::JsonSchema;
use serde::Serialize;

use super::added_members;
use super::records::{BOUNDS, FILTER, TIMEOUT, selection, time_allowed};
use super::reply::{self, ApiResult};
use super::request::{ApiRequest, Parameter, ParameterKind};
use super::route::ApiRoute;
use crate::engine::json::coverage::{ErrorJson, SummaryJson};
use crate::engine::json::explain::{DEFAULT_ROWS, DifferenceJson, conclude, difference_json};
use crate::engine::json::request::optional_query;
use crate::engine::json::shape::{FieldJson, ShapeChangeJson, change_json, field_json, totals_json};
use crate::records::explain::{Contrast, Explain};
use crate::records::shape::Shape;
use crate::server::reading;

const CHOSEN: Parameter = Parameter {
    name: "query",
    kind: ParameterKind::Text,
    meaning: "Compare its matches with the other records. With none, compare the time from `since` with the same span \
              before it, or else the partitions with the others",
};
const ROWS: Parameter = Parameter {
    name: "limit",
    kind: ParameterKind::Number { least: 1, most: 10_000, default: DEFAULT_ROWS as u64 },
    meaning: "At most this many rows",
};

pub fn routes() -> Vec<ApiRoute> {
    vec![
        ApiRoute::of_cluster("/topics/{topic}/explain", "explain", "What is different about some records", explain)
            .taking(&[CHOSEN, ROWS, TIMEOUT])
            .taking(&BOUNDS)
            .giving::<Differences>()
            .adding(added_members::explain()),
        ApiRoute::of_cluster("/topics/{topic}/shape", "shape", "The records' fields, and when they changed", shape)
            .taking(&[FILTER, TIMEOUT])
            .taking(&BOUNDS)
            .giving::<FieldsAndChanges>()
            .adding(added_members::shape()),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Differences<'a> {
    differences: Vec<DifferenceJson>,
    warnings: Vec<ErrorJson<'a>>,
    summary: SummaryJson<'a>,
}

#[derive(Serialize, JsonSchema)]
struct FieldsAndChanges<'a> {
    fields: Vec<FieldJson>,
    changes: Vec<ShapeChangeJson>,
    warnings: Vec<ErrorJson<'a>>,
    summary: SummaryJson<'a>,
}

async fn explain(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let selection = selection(&call, optional_query(call.text(&CHOSEN))?)?;
    let contrast = Contrast::required(&selection, "")?;
    let _permit = call.server.searches.take()?;
    reading::check_formats(&engine, &selection).await?;
    let question = Explain { selection, contrast: contrast.clone() };
    let (mut explanation, mut summary) = reading::answer(&engine, question, time_allowed(&call)).await?;
    let more = conclude(&mut explanation, &contrast, call.number(&ROWS) as usize, &mut summary);
    reply::json(&Differences {
        differences: explanation.differences.iter().map(|row| difference_json(&explanation, row)).collect(),
        warnings: summary.warnings.iter().map(ErrorJson::warning).collect(),
        summary: SummaryJson::new(&summary, &more),
    })
}

async fn shape(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let selection = selection(&call, optional_query(call.text(&FILTER))?)?;
    let _permit = call.server.searches.take()?;
    reading::check_formats(&engine, &selection).await?;
    let (shapes, summary) = reading::answer(&engine, Shape(selection), time_allowed(&call)).await?;
    reply::json(&FieldsAndChanges {
        fields: shapes.fields.iter().map(field_json).collect(),
        changes: shapes.changes.iter().map(change_json).collect(),
        warnings: summary.warnings.iter().map(ErrorJson::warning).collect(),
        summary: SummaryJson::new(&summary, &totals_json(&shapes)),
    })
}
