//! A few records of a topic, to learn which fields it has.

use std::sync::Arc;

use super::Engine;
use crate::model::{Problem, Record, off_thread};
use crate::query::{self, FieldValue};
use crate::records::{Order, ReadDeadline, ReadEvent, ReadRequest, ReadStart, Selection};

const MAX_SAMPLE_BYTES: usize = 4_000_000;

/// One record of a sample, as its scalars.
pub struct SampledRecord {
    pub topic: Arc<str>,
    pub millis: Option<i64>,
    pub fields: Vec<FieldValue>,
}

impl Engine {
    /// Up to `limit` matches that are not newer than `until`, newest first. It takes no longer than a page.
    pub async fn sample(
        &self,
        selection: Selection,
        until: Option<i64>,
        limit: usize,
    ) -> Result<Vec<SampledRecord>, Problem> {
        let formats = selection.formats.clone();
        let mut job = self.read(ReadRequest {
            selection,
            order: Order::Newest,
            start: until.map_or(ReadStart::Edge, ReadStart::Time),
            limit: Some(limit),
            byte_limit: Some(MAX_SAMPLE_BYTES),
            deadline: ReadDeadline::Page,
        });
        let mut records: Vec<Arc<Record>> = Vec::new();
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(more) => records.extend(more),
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Progress(_) | ReadEvent::Done(_) => {}
            }
        }
        let engine = self.clone();
        let sampled = move |record: Arc<Record>| SampledRecord {
            topic: record.topic.clone(),
            millis: record.millis(),
            fields: query::scalars(&record.view(), &engine.waiting_decoder(&record.topic, &formats)),
        };
        off_thread(move || Ok(records.into_iter().map(sampled).collect())).await
    }
}
