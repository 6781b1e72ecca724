//! The routes that send records as they are read: an export and a tail.

use std::sync::Arc;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::body::{self, event};
use super::records::{BOUNDS, CURSOR, FILTER, RecordJson, selection};
use super::reply::{self, ApiResult, EVENTS, JSON_LINES};
use super::request::{ApiRequest, Parameter, ParameterKind};
use super::route::ApiRoute;
use crate::engine::Engine;
use crate::engine::json::coverage::{ErrorJson, GapJson, SummaryJson, gap_json};
use crate::engine::json::json_line;
use crate::engine::json::request::optional_query;
use crate::model::{Problem, off_thread};
use crate::payload::Formats;
use crate::payload::export::{ExportFormat, ExportWriter};
use crate::records::{ReadEvent, Selection, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart};
use crate::server::reading::check_formats;

const LAST: Parameter = Parameter {
    name: "last",
    kind: ParameterKind::Number { least: 0, most: 1_000, default: 0 },
    meaning: "Begin with this many of the newest records",
};

pub fn routes() -> Vec<ApiRoute> {
    let exports = "Every record up to the present end; then lines with a `type`, the last a summary or an error";
    let tails = "New records, sampled, as `frame` events; an `error` event ends it";
    vec![
        ApiRoute::of_cluster("/topics/{topic}/export", "export", exports, export)
            .taking(&BOUNDS)
            .taking(&[FILTER, CURSOR])
            .giving::<RecordJson>()
            .sent_as(JSON_LINES),
        ApiRoute::of_cluster("/topics/{topic}/tail", "tail", tails, tail)
            .taking(&BOUNDS)
            .taking(&[FILTER, LAST])
            .giving::<FrameJson>()
            .sent_as(EVENTS),
    ]
}

async fn checked(call: &ApiRequest) -> Result<(Engine, Selection), Problem> {
    let engine = call.cluster()?.engine.clone();
    let selection = selection(call, optional_query(call.text(&FILTER))?)?;
    check_formats(&engine, &selection).await?;
    Ok((engine, selection))
}

async fn export(call: ApiRequest) -> ApiResult {
    let permit = call.server.searches.take()?;
    let (engine, selection) = checked(&call).await?;
    let selection =
        Selection { resume: call.text(&CURSOR).map(str::parse).transpose()?, is_resumable: true, ..selection };
    let mut job = engine.export_lines(selection, Arc::new(ExportWriter::new(ExportFormat::JsonLines, false)));
    // The status can only be chosen before the first byte.
    let mut next = job.next().await;
    if let Some(ReadEvent::Failed(problem)) = next {
        return Err(problem);
    }
    let lines = body::produced(async move |outlet| {
        let _permit = permit;
        while let Some(event) = next {
            match event {
                ReadEvent::Records(lines) => outlet.send(lines).await?,
                ReadEvent::Progress(_) => {}
                ReadEvent::Failed(problem) => outlet.send(json_line(&ErrorJson::error(&problem))).await?,
                ReadEvent::Done(summary) => {
                    let warnings = summary.warnings.iter().flat_map(|one| json_line(&ErrorJson::warning(one)));
                    let ending = Vec::from_iter(warnings.chain(json_line(&SummaryJson::new(&summary, &json!({})))));
                    outlet.send(ending).await?;
                }
            }
            next = job.next().await;
        }
        None
    });
    Ok(reply::of_type(JSON_LINES, body::body(lines)))
}

#[derive(Serialize, JsonSchema)]
struct FrameJson<'a> {
    /// Oldest first.
    records: Vec<RecordJson>,
    /// Records since the frame before that are not in this one.
    skipped: u64,
    /// Under a query: records that were jumped over without a test.
    untested: u64,
    /// Offsets between the tail and the ends of the logs.
    behind: u64,
    gaps: Vec<GapJson<'a>>,
    warnings: Vec<ErrorJson<'a>>,
    /// Why the tail cannot see all of its partitions right now. It keeps trying.
    trouble: Option<ErrorJson<'a>>,
}

fn frame_event(engine: &Engine, frame: &TailFrame, formats: &Formats) -> Result<Bytes, Problem> {
    let shape = FrameJson {
        records: RecordJson::all(engine, &frame.records, formats)?,
        skipped: frame.skipped,
        untested: frame.untested,
        behind: frame.behind,
        gaps: frame.gaps.iter().map(gap_json).collect(),
        warnings: frame.warnings.iter().map(ErrorJson::warning).collect(),
        trouble: frame.problem.as_ref().map(ErrorJson::caution),
    };
    Ok(event("frame", &shape))
}

async fn tail(call: ApiRequest) -> ApiResult {
    let permit = call.server.tails.take()?;
    let (engine, selection) = checked(&call).await?;
    let formats = selection.formats.clone();
    let start = TailStart::Last(call.number(&LAST) as usize);
    let mut tail = engine.tail(TailRequest { selection, start, delivery: TailDelivery::Sampled });
    let mut next = tail.next().await;
    if let Some(TailEvent::Failed(problem)) = next {
        return Err(problem);
    }
    Ok(body::event_stream(body::produced(async move |outlet| {
        let _permit = permit;
        loop {
            let engine = engine.clone();
            let formats = formats.clone();
            let written = match next? {
                TailEvent::Frame(frame) => off_thread(move || frame_event(&engine, &frame, &formats)).await,
                TailEvent::Failed(problem) => Err(problem),
            };
            match written {
                Ok(frame) => outlet.send(frame).await?,
                Err(problem) => return outlet.send(event("error", &ErrorJson::error(&problem))).await,
            }
            next = tail.next().await;
        }
    })))
}
