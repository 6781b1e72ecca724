//! Reads of records for a client, who waits only so long.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::engine::json::{self, request};
use crate::model::text::{self, topic_list};
use crate::model::{ErrorCode, GapReason, Problem, Record};
use crate::payload::Formats;
use crate::records::aggregate::reconcile::{Reconcile, Reconciled};
use crate::records::aggregate::{Answered, Question, Updates};
use crate::records::{ReadEvent, ReadJob, ReadRequest, ReadSummary, Selection, Timeline, TopicStatus};

/// Of the records that one page holds in memory.
pub const MOST_HELD_BYTES: usize = 32_000_000;

pub async fn check_formats(engine: &Engine, selection: &Selection) -> Result<(), Problem> {
    engine.check_formats(selection.topics.clone(), selection.formats.clone()).await
}

/// When the time is up the read is cancelled, and still says what it covered.
pub async fn run<Batch>(
    mut job: ReadJob<Batch>,
    time: Duration,
    mut receive: impl FnMut(Batch),
) -> Result<ReadSummary, Problem> {
    let deadline = tokio::time::Instant::now() + time;
    let out_of_time = format!("the call's {} were up", text::span(time));
    loop {
        match job.next_or_cancel_on(tokio::time::sleep_until(deadline)).await {
            Some(ReadEvent::Records(records)) => receive(records),
            Some(ReadEvent::Progress(_)) => {}
            Some(ReadEvent::Done(mut summary)) => {
                for gap in summary.gaps.iter_mut().filter(|gap| gap.reason == GapReason::Cancelled) {
                    (gap.reason, gap.detail) = (GapReason::Timeout, out_of_time.clone());
                }
                return Ok(summary);
            }
            Some(ReadEvent::Failed(problem)) if problem.code != ErrorCode::Cancelled => return Err(problem),
            Some(ReadEvent::Failed(_)) | None => {
                let next_step = "Ask again; `klane doctor` checks the connection.";
                return Err(Problem::new(
                    ErrorCode::Timeout,
                    format!("{out_of_time} before the read began"),
                    next_step,
                ));
            }
        }
    }
}

/// The same for a question.
pub async fn answer<Q: Question>(
    engine: &Engine,
    question: Q,
    time: Duration,
) -> Result<(Q::Answer, ReadSummary), Problem> {
    let mut last = None;
    let summary = run(engine.ask(question, Updates::FinalOnly), time, |answered| last = Some(answered)).await?;
    Ok((Answered::into_final(last)?, summary))
}

/// For a client, who may not name a file as a format.
pub fn read_to_as(question: &mut Reconcile, key: Option<&str>, value: Option<&str>) -> Result<(), Problem> {
    let formats = request::remote_formats(key, value)?;
    question.read_to_as(key.map(|_| formats.key), value.map(|_| formats.value));
    Ok(())
}

pub async fn reconcile(
    engine: &Engine,
    question: Reconcile,
    time: Duration,
) -> Result<(Reconciled, ReadSummary), Problem> {
    check_formats(engine, &question.from).await?;
    check_formats(engine, &question.to).await?;
    answer(engine, question, time).await
}

pub async fn page(
    engine: &Engine,
    request: ReadRequest,
    time: Duration,
) -> Result<(Vec<Arc<Record>>, ReadSummary), Problem> {
    check_formats(engine, &request.selection).await?;
    let request = ReadRequest { byte_limit: Some(MOST_HELD_BYTES), ..request };
    let mut records = Vec::new();
    let summary = run(engine.read(request), time, |batch| records.extend(batch)).await?;
    Ok((records, summary))
}

/// A record that is not there, or could not be read, is an error.
pub async fn one_record(
    engine: &Engine,
    (topic, partition, offset): (&str, i32, i64),
    formats: Formats,
    time: Duration,
) -> Result<(Arc<Record>, ReadSummary), Problem> {
    let (mut records, summary) =
        page(engine, ReadRequest::one_record(topic, partition, offset, formats)?, time).await?;
    match (records.pop(), summary.gaps.first()) {
        (Some(record), _) => Ok((record, summary)),
        (None, Some(gap)) => {
            Err(Problem::new(gap.reason.error_code(), "the record could not be read", gap.detail.clone()))
        }
        (None, None) => Err(request::no_record(topic, partition, offset)),
    }
}

/// A finished trace, and what it covered.
pub struct TraceResult {
    pub selection: Selection,
    pub timeline: Timeline,
    pub statuses: Vec<TopicStatus>,
    pub summary: ReadSummary,
}

/// The oldest `limit` hits of the selection's query. With no `topics`, in those that are indexed.
pub async fn trace(
    engine: &Engine,
    mut selection: Selection,
    topics: Option<&str>,
    limit: usize,
    time: Duration,
) -> Result<TraceResult, Problem> {
    let (patterns, only_indexed) = match topics {
        Some(topics) => (topic_list(topics), None),
        None => json::trace::indexed_topics(engine).await.map(|(topics, warning)| (topics, Some(warning)))?,
    };
    let route = engine.route(&patterns, topics.is_none()).await?;
    selection.topics = route.readable.iter().map(ToString::to_string).collect();

    let mut timeline = Timeline::new(limit.min(json::trace::MAX_HITS));
    let mut summary = ReadSummary { interpretation: selection.interpretation(), ..ReadSummary::default() };
    if !selection.topics.is_empty() {
        check_formats(engine, &selection).await?;
        summary = run(engine.gather(selection.clone()), time, |batch| timeline.add(&batch)).await?;
    }
    let statuses = timeline.conclude(&route, Some(limit), &mut summary);
    summary.warnings.splice(..0, only_indexed);
    Ok(TraceResult { selection, timeline, statuses, summary })
}
