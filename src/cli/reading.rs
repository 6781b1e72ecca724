//! Runs a read for a command, and ends with its summary.

use std::sync::Arc;

use super::context::Context;
use super::outcome::{Status, Stop, exit};
use super::table::Table;
use crate::model::{ErrorCode, Problem, Record};
use crate::records::aggregate::{Answered, Question, Updates};
use crate::records::{ReadEvent, ReadJob, ReadSummary, Selection};

const ROWS_PER_TABLE: usize = 100_000;

pub async fn check_formats(context: &Context<'_>, selection: &Selection) -> Result<(), Problem> {
    context.engine.check_formats(selection.topics.clone(), selection.formats.clone()).await
}

/// Runs a job to its end, with progress. Ctrl-C cancels it, and the summary still says what was covered.
pub async fn drive<Item>(
    context: &mut Context<'_>,
    job: ReadJob<Vec<Item>>,
    mut receive: impl FnMut(&mut Context, &[Item]) -> Result<(), Stop>,
) -> Result<ReadSummary, Stop> {
    follow(context, job, |context, batch| receive(context, &batch)).await
}

/// The same for a question.
pub async fn answer<Q: Question>(context: &mut Context<'_>, question: Q) -> Result<(Q::Answer, ReadSummary), Stop> {
    let job = context.engine.ask(question, Updates::FinalOnly);
    let mut last = None;
    let keep = |_: &mut Context, answered| {
        last = Some(answered);
        Ok(())
    };
    let summary = follow(context, job, keep).await?;
    Ok((Answered::into_final(last)?, summary))
}

async fn follow<Batch>(
    context: &mut Context<'_>,
    mut job: ReadJob<Batch>,
    mut receive: impl FnMut(&mut Context, Batch) -> Result<(), Stop>,
) -> Result<ReadSummary, Stop> {
    super::process::keep_buffers();
    loop {
        let event = job.next_or_cancel_on(context.interrupt.wait()).await;
        match event {
            Some(ReadEvent::Records(records)) => receive(context, records)?,
            Some(ReadEvent::Progress(progress)) => context.console.progress(progress),
            Some(ReadEvent::Done(summary)) => return Ok(summary),
            Some(ReadEvent::Failed(_)) if job.is_cancelled() => exit(Status::INTERRUPTED),
            Some(ReadEvent::Failed(problem)) => return Err(problem.into()),
            None => {
                let next_step = "This is a fault in klane.";
                return Err(Problem::new(ErrorCode::Internal, "the read ended without a word", next_step).into());
            }
        }
        context.console.flush()?;
    }
}

/// A table's widths need all of its rows, so more rows than [`ROWS_PER_TABLE`] make several tables. No rows make none.
pub fn print_table(
    context: &mut Context,
    headings: &[String],
    rows: impl Iterator<Item = Result<Vec<String>, Problem>>,
) -> Result<(), Stop> {
    let headings: Vec<&str> = headings.iter().map(String::as_str).collect();
    let mut rows = rows.peekable();
    while rows.peek().is_some() {
        let some: Vec<Vec<String>> = rows.by_ref().take(ROWS_PER_TABLE).collect::<Result<_, _>>()?;
        context.console.table(&Table::new(&headings, some.into_iter()))?;
    }
    Ok(())
}

/// Prints the summary, and gives the first status that applies. `when_empty` is for a complete read of no records.
pub fn conclude(context: &mut Context, summary: &ReadSummary, when_empty: Status) -> Status {
    context.console.summary(summary);
    status(context, summary, when_empty)
}

pub fn status(context: &Context, summary: &ReadSummary, when_empty: Status) -> Status {
    match summary {
        _ if context.interrupt.happened() => Status::INTERRUPTED,
        _ if !summary.complete() => Status::Incomplete,
        ReadSummary { records: 0, .. } => when_empty,
        _ => Status::Done,
    }
}

pub async fn collect(context: &mut Context<'_>, job: ReadJob) -> Result<(Vec<Arc<Record>>, ReadSummary), Stop> {
    let mut all = Vec::new();
    let keep = |_: &mut Context, records: &[Arc<Record>]| {
        all.extend_from_slice(records);
        Ok(())
    };
    let summary = drive(context, job, keep).await?;
    Ok((all, summary))
}

pub async fn check_one_topic(context: &Context<'_>, selection: &Selection) -> Result<(), Problem> {
    if !selection.is_one_topic() {
        let next_step = "Give its name, not a list or a glob.";
        return Err(Problem::new(ErrorCode::Usage, "a key belongs to one topic", next_step));
    }
    check_formats(context, selection).await
}
