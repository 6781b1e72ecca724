//! `tail`.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::context::Context;
use super::export::{LayoutFlags, Stream};
use super::flags::{ScopeFlags, positive};
use super::outcome::{Outcome, Status};
use super::reading::conclude;
use crate::engine::json::request::optional_query;
use crate::model::{Gap, Problem, Warning, WarningKind};
use crate::records::{ReadSummary, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart};

/// How soon a tail of a quiet topic notices that its reader has gone.
const PIPE_CHECK: Duration = Duration::from_millis(250);
/// A tail may run for weeks. Past this, gaps are told as they happen and left out of the summary.
const MOST_GAPS_KEPT: usize = 1_000;
/// The backlog is found newest first, so all of it is held before any is printed.
const MOST_BACKLOG: u64 = 1_000_000;

#[derive(Args)]
pub struct Tail {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the records that match
    query: Option<String>,
    /// Exit after this many records, including those from --last
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    /// Begin with this many of the newest records
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(..=MOST_BACKLOG))]
    last: usize,
    #[command(flatten)]
    layout: LayoutFlags,
}

pub async fn tail(mut context: Context<'_>, arguments: Tail) -> Outcome {
    let selection = arguments.scope.selection(optional_query(arguments.query.as_deref())?)?;
    let layout = arguments.layout.layout(None, context.console)?;
    let mut stream = Stream::new(&context, &selection, layout);
    context.engine.check_formats(selection.topics.clone(), selection.formats.clone()).await?;
    let delivery = if context.console.columns.is_some() { TailDelivery::Sampled } else { TailDelivery::Everything };
    selection.doubts().iter().for_each(|doubt| context.console.warn(doubt));
    let mut summary = ReadSummary { interpretation: selection.interpretation(), ..ReadSummary::default() };
    let mut tail = context.engine.tail(TailRequest { selection, start: TailStart::Last(arguments.last), delivery });
    let mut failure = None;
    let mut begun = false;
    while !summary.limited {
        let event = tokio::select! {
            event = tail.next() => event,
            () = context.interrupt.wait() => None,
            () = tokio::time::sleep(PIPE_CHECK) => {
                context.console.flush()?;
                continue;
            }
        };
        let frame = match event {
            Some(TailEvent::Frame(frame)) => frame,
            Some(TailEvent::Failed(problem)) => return Err(problem.into()),
            None => break,
        };
        if !std::mem::replace(&mut begun, true) {
            // From this line on, a script that produces a record can count on seeing it.
            context.console.tell(&json!({"type": "progress", "following": true}), "following; Ctrl-C stops");
        }
        tell_news(&mut context, &frame, &failure);
        let room = arguments.limit.map_or(usize::MAX, |limit| limit - summary.records as usize);
        let shown = &frame.records[..frame.records.len().min(room)];
        stream.print(context.console, shown)?;
        context.console.flush()?;
        summary.records += shown.len() as u64;
        summary.scanned += frame.scanned;
        summary.limited = shown.len() == room;
        summary.gaps.extend(frame.gaps.into_iter().take(MOST_GAPS_KEPT - summary.gaps.len()));
        failure = frame.problem;
    }
    stream.finish(context.console)?;
    Ok(conclude(&mut context, &summary, Status::Done))
}

fn tell_news(context: &mut Context, frame: &TailFrame, trouble_before: &Option<Problem>) {
    let console = &mut *context.console;
    frame.warnings.iter().for_each(|warning| console.warn(warning));
    match (&frame.problem, trouble_before) {
        (Some(problem), before) if before.as_ref() != Some(problem) => console.caution(problem),
        (None, Some(_)) => {
            console.warn(&Warning::new(WarningKind::Interrupted, "the tail sees all its partitions again"))
        }
        _ => {}
    }
    for gap @ Gap { reason, .. } in &frame.gaps {
        let fields = json!({"type": "warning", "code": reason.code(), "message": gap.to_string(), "next_step": null});
        console.tell(&fields, &format!("not seen: {gap}"));
    }
    if frame.skipped + frame.untested > 0 {
        let fields = json!({"type": "progress", "skipped": frame.skipped, "untested": frame.untested});
        let untested = if frame.untested > 0 { format!(", {} not tested", frame.untested) } else { String::new() };
        console.tell(&fields, &format!("-- {} skipped{untested}; a pipe gets every record --", frame.skipped));
    }
}
