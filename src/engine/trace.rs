//! The topics of a trace, and the way back from a dead letter.

use std::sync::Arc;

use super::Engine;
use crate::model::dead_letter::{DeadLetter, DeadLetterOrigin, Kept};
use crate::model::{ErrorCode, GapReason, Problem, Record, time};
use crate::payload::Formats;
use crate::records::{ReadEvent, ReadRequest, TraceTopics};

/// The record at the place that a dead letter names.
pub struct Original {
    pub record: Arc<Record>,
    /// Why it may be another record, as in a topic that was made again or on another cluster.
    pub doubt: Option<Problem>,
}

impl Engine {
    /// A topic that this user may not see is closed. One that is missing is an error, unless it `may_be_gone`.
    pub async fn route(&self, patterns: &[String], may_be_gone: bool) -> Result<TraceTopics, Problem> {
        let is_closed = |problem: &Problem| {
            problem.code == ErrorCode::Denied || (may_be_gone && problem.code == ErrorCode::NotFound)
        };
        match self.topics_matching(patterns).await {
            Err(problem) if is_closed(&problem) && !patterns.is_empty() => {}
            outcome => return outcome.map(|readable| TraceTopics { readable, closed: Vec::new() }),
        }
        let mut route = TraceTopics::default();
        for pattern in patterns {
            match self.topics_matching(std::slice::from_ref(pattern)).await {
                Ok(topics) => route.readable.extend(topics),
                Err(problem) if is_closed(&problem) => route.closed.push((pattern.as_str().into(), problem)),
                Err(problem) => return Err(problem),
            }
        }
        route.readable.sort();
        route.readable.dedup();
        Ok(route)
    }

    /// It fails with `gone` if Kafka no longer has a record there.
    pub async fn original(&self, dead: &Record, formats: Formats) -> Result<Original, Problem> {
        let unknown = |cause: &str| {
            let next_step = "klane reads the error headers of Spring, Connect, Streams, share groups, SmallRye and Karafka. Without them, a trace of the key may lead to the original.";
            Problem::new(ErrorCode::NoOrigin, cause, next_step)
        };
        let letter = DeadLetter::read(&dead.view()).ok_or_else(|| unknown("this record has no error headers"))?;
        let DeadLetterOrigin {
            topic: Some(topic), partition: Some(partition), offset: Some(offset), timestamp, ..
        } = &letter.origin
        else {
            return Err(unknown("this dead letter's headers do not give a topic, a partition and an offset"));
        };
        let place = format!("{topic} p{partition} @ {offset}");
        let mut job = self.read(ReadRequest::one_record(topic, *partition, *offset, formats)?);
        let mut found = None;
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => found = records.into_iter().next(),
                ReadEvent::Progress(_) => {}
                ReadEvent::Failed(problem) => {
                    return Err(Problem {
                        cause: format!("the original is {place}, but {}", problem.cause),
                        ..problem
                    });
                }
                ReadEvent::Done(summary) => {
                    if let Some(gap) = summary.gaps.into_iter().find(|gap| gap.reason != GapReason::Expired) {
                        let cause = format!("the original, {place}, could not be read");
                        return Err(Problem::new(gap.reason.error_code(), cause, gap.detail));
                    }
                }
            }
        }
        let record = found.ok_or_else(|| {
            let next_step = "It has expired or was compacted away, or the dead letter is from another cluster.";
            Problem::new(ErrorCode::Gone, format!("the original was {place}, where Kafka has no record"), next_step)
        })?;
        let mismatch = match *timestamp {
            Some(millis) => (record.millis() != Some(millis))
                .then(|| format!("its time is not {}, as the dead letter says", time::format_rfc3339(millis))),
            None => (record.key != dead.key
                && letter.kept == Kept::Whole
                && record.masked.is_none()
                && dead.masked.is_none())
            .then(|| "its key is not the dead letter's".to_owned()),
        };
        let doubt = mismatch.map(|why| {
            let next_step = "The topic may have been made again, or the dead letter copied from another cluster.";
            Problem::new(ErrorCode::OriginDiffers, format!("{place} may not be the original: {why}"), next_step)
        });
        Ok(Original { record, doubt })
    }
}
