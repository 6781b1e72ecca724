//! Sends a stream of records: in batches, in order within each partition, at a rate, each partition failing alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::redrive::{Ledger, LetterOffset};
use super::run::{WriteCounts, cancelled};
use super::{ApplyContext, Changes, Item, StepResult, counted};
use crate::kafka::change::{ChangeError, ConfigOwner, OutgoingRecord, PartitionProducer, Producer};
use crate::model::{ErrorCode, Problem, time};

/// Half of Kafka's default limit, for a topic whose own may not be read.
const MOST_BATCH_BYTES: usize = 500_000;
const MOST_QUEUED_BYTES: usize = 8_000_000;
const PARTITIONS_AT_ONCE: usize = 8;
const ROUNDS_PER_SECOND: f64 = 10.0;
const NO_IDEMPOTENCE: &str = "The broker gives no producer id, so the records are written without idempotence: a batch \
                              that gets no answer is not sent again.";
const THROTTLED: &str = "The broker throttles this client under a quota, such as producer_byte_rate. klane waits as \
                         long as it is told to.";

/// A record that waits to be sent, and the plan's step that it belongs to.
pub(super) struct QueuedRecord {
    /// The place of its partition among the plan's steps.
    pub step: usize,
    /// A negative time stands for the moment of sending.
    pub record: OutgoingRecord,
    /// Where a dead letter lies.
    pub from: LetterOffset,
}

/// It ends after an error.
pub(super) type RecordStream = mpsc::Receiver<Result<QueuedRecord, Problem>>;

/// Runs `source` on a thread that may block. It hands each parcel to a function that gives `false` when it should stop.
pub(super) fn record_stream(
    source: impl FnOnce(&dyn Fn(QueuedRecord) -> bool) -> Result<(), Problem> + Send + 'static,
) -> RecordStream {
    let (sender, record_stream) = mpsc::channel(64);
    tokio::task::spawn_blocking(move || {
        if let Err(problem) = source(&|queued| sender.blocking_send(Ok(queued)).is_ok()) {
            let _ = sender.blocking_send(Err(problem));
        }
    });
    record_stream
}

/// Batches and sends records, with one queue for each partition.
pub(super) struct RecordSender<'a> {
    run: &'a ApplyContext,
    producer: &'a Producer<'a>,
    ledger: Option<Arc<Ledger>>,
    pub queues: Vec<PartitionQueue<'a>>,
}

pub(super) struct PartitionQueue<'a> {
    log: PartitionProducer<'a>,
    place: (&'a str, i32),
    pub planned: u64,
    batch_bytes: usize,
    waiting: Vec<QueuedRecord>,
    written: WriteCounts,
    failure: Option<ChangeError>,
}

impl Changes {
    async fn batch_bytes(&self, topic: &str) -> usize {
        let configs = self.configs_of(&ConfigOwner::Topic(topic.to_owned())).await.unwrap_or_default();
        configs.get("max.message.bytes").and_then(|text| text.parse().ok()).unwrap_or(usize::MAX).min(MOST_BATCH_BYTES)
    }
}

impl<'a> RecordSender<'a> {
    pub async fn new(run: &'a ApplyContext, producer: &'a Producer<'a>, ledger: Option<Arc<Ledger>>) -> Self {
        let mut queues = Vec::new();
        let mut limits = HashMap::new();
        for step in run.steps() {
            let Item::Records { topic, partition } = &step.item else { continue };
            if !limits.contains_key(topic) {
                limits.insert(topic, run.changes.batch_bytes(topic).await);
            }
            queues.push(PartitionQueue {
                log: producer.log(topic, *partition),
                place: (topic, *partition),
                planned: step.after.number().unwrap_or(0).unsigned_abs(),
                batch_bytes: limits[topic],
                waiting: Vec::new(),
                written: WriteCounts::default(),
                failure: None,
            });
        }
        if !producer.is_idempotent() {
            run.link.note(NO_IDEMPOTENCE).await;
        }
        Self { run, producer, ledger, queues }
    }

    /// `rate` is in records a second.
    pub async fn deliver(mut self, mut record_stream: RecordStream, rate: Option<u32>) -> Vec<StepResult> {
        let round = rate.map_or(usize::MAX, |rate| (f64::from(rate) / ROUNDS_PER_SECOND).ceil() as usize);
        let total = self.queues.iter().map(|queue| queue.planned).sum();
        let mut stopped = None;
        let mut has_more = true;
        let mut due = Instant::now();
        let has_told = AtomicBool::new(false);
        while has_more && self.queues.iter().any(|queue| queue.failure.is_none()) {
            let mut count = 0;
            let mut bytes = 0;
            while has_more && count < round && bytes < MOST_QUEUED_BYTES {
                match record_stream.recv().await {
                    Some(Ok(queued)) if self.queues[queued.step].failure.is_some() => {}
                    Some(Ok(queued)) => {
                        (count, bytes) = (count + 1, bytes + queued.record.size());
                        self.queues[queued.step].waiting.push(queued);
                    }
                    Some(Err(problem)) => (stopped, has_more) = (Some(problem), false),
                    None => has_more = false,
                }
            }
            if count == 0 || !self.run.link.pause(due.saturating_duration_since(Instant::now())).await {
                break;
            }
            // From now, not from the start: time lost to an outage must not be made up in a burst.
            due = Instant::now() + rate.map_or(Duration::ZERO, |rate| Duration::from_secs(count as u64) / rate.max(1));
            let run = self.run;
            let ledger = self.ledger.as_ref();
            let tell_of_throttle = || self.producer.was_throttled() && !has_told.swap(true, Relaxed);
            let flushes: Vec<_> =
                self.queues.iter_mut().map(|queue| queue.flush(run, ledger, &tell_of_throttle)).collect();
            stream::iter(flushes).buffer_unordered(PARTITIONS_AT_ONCE).collect::<()>().await;
            self.run.link.progress(self.queues.iter().map(|queue| queue.written.records).sum(), total);
        }
        let stopped = stopped.or_else(|| self.run.link.is_cancelled().then(cancelled));
        self.queues.into_iter().map(|queue| queue.result(stopped.as_ref())).collect()
    }
}

impl PartitionQueue<'_> {
    async fn flush(
        &mut self,
        run: &ApplyContext,
        ledger: Option<&Arc<Ledger>>,
        tell_of_throttle: &(dyn Fn() -> bool + Sync),
    ) {
        let mut waiting = std::mem::take(&mut self.waiting).into_iter().peekable();
        while waiting.peek().is_some() && self.failure.is_none() && !run.link.is_cancelled() {
            if !self.log.throttle().is_zero() {
                run.link.pause(self.log.throttle()).await;
                continue;
            }
            let mut records = Vec::new();
            let mut spots = Vec::new();
            let mut bytes = OutgoingRecord::BATCH_OVERHEAD;
            let now = time::now_ms();
            while let Some(QueuedRecord { mut record, from, .. }) =
                waiting.next_if(|next| records.is_empty() || bytes + next.record.size() <= self.batch_bytes)
            {
                bytes += record.size();
                record.millis = if record.millis < 0 { now } else { record.millis };
                records.push(record);
                spots.push(from);
            }
            let outcome = match ledger {
                Some(ledger) => ledger.send(&mut self.log, self.place, spots, &records).await,
                None => self.log.append(&records).await,
            };
            self.count(records.len(), outcome);
            if tell_of_throttle() {
                run.link.note(THROTTLED).await;
            }
        }
    }

    pub fn count(&mut self, records: usize, outcome: Result<i64, ChangeError>) {
        match outcome {
            Ok(first) => {
                self.written.records += records as u64;
                self.written.last_offset =
                    self.written.last_offset.max((first >= 0).then(|| first + records as i64 - 1));
            }
            Err(failure) => {
                self.written.in_doubt += if matches!(failure, ChangeError::Unknown(_)) { records as u64 } else { 0 };
                self.failure = Some(failure);
            }
        }
    }

    fn result(self, stopped: Option<&Problem>) -> StepResult {
        let outcome = match (self.failure, self.planned.saturating_sub(self.written.records)) {
            (Some(failure), _) => Err(failure),
            (None, 0) => Ok(()),
            (None, missing) => Err(ChangeError::Refused(stopped.cloned().unwrap_or_else(|| {
                let cause = format!("since the plan, the source has lost {}", counted(missing, "record"));
                Problem::new(ErrorCode::Expired, cause, "Retention or compaction removed them; the rest were sent.")
            }))),
        };
        StepResult { written: Some(self.written), ..outcome.into() }
    }
}
