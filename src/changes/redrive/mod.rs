//! Sends dead letters back where they came from, each once.

mod choose;
mod fetch;
mod ledger;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use xxhash_rust::xxh3::xxh3_64;

use super::produce::first_record;
use super::record_sender::{QueuedRecord, RecordSender, record_stream};
use super::{
    ApplyContext, ChangePlan, Changes, Item, ItemValue, PlanExecutor, PlanSummary, Step, StepResult, counted,
    off_thread, usage,
};
use crate::kafka::change::{Acks, ChangeError, ConfigOwner};
use crate::kafka::{EpochMark, PartitionRef};
use crate::model::{ErrorCode, Named, Problem, advice, time};
use crate::payload::Formats;
use crate::projection::Topic;
use crate::records::Selection;
use choose::Destination;
use fetch::{DeadLetterReader, outgoing, remove_headers};
use ledger::{LedgerBatch, LedgerContents, Letters};

pub(super) use ledger::{Ledger, LetterOffset};

/// Kafka's default for `producer.id.expiration.ms`.
const USUAL_MEMORY_MS: i64 = 86_400_000;

/// Which dead letters to send back, and how.
#[derive(Clone, Debug, Default)]
pub struct RedriveOptions {
    /// Of one topic.
    pub selection: Selection,
    /// Partitions and offsets. If there are any, these are sent instead of what the selection matches.
    pub marked: Vec<(i32, i64)>,
    /// In place of the topic that a dead letter's headers name.
    pub to: Option<String>,
    pub strip_error_headers: bool,
    /// Records a second.
    pub rate: Option<u32>,
    pub repeat: Repeat,
}

/// Which dead letters may be written a second time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeat {
    #[default]
    Never,
    /// Those whose fate can no longer be learned.
    InDoubt,
    All,
}

struct Redriving {
    topic: Arc<Topic>,
    ledger: (PathBuf, u64),
    /// Of the logs as the plan saw them.
    marks: Vec<(PartitionRef, EpochMark)>,
    /// Sorted, with the step of each.
    letters: Arc<(Vec<LetterOffset>, Vec<u32>)>,
    /// Each with its step, its name in the ledger, and until when the brokers know it.
    resumed: Vec<(usize, u64, i64, LedgerBatch)>,
    strip: bool,
    rate: Option<u32>,
}

impl Changes {
    /// How long a broker surely remembers a producer's last batches.
    async fn memory_ms(&self) -> Result<i64, Problem> {
        let mut shortest = USUAL_MEMORY_MS;
        for broker in self.client.metadata(Some(&[])).await?.topology.brokers {
            let configs = self.configs_of(&ConfigOwner::Broker(Some(broker.id))).await.unwrap_or_default();
            shortest = shortest
                .min(configs.get("producer.id.expiration.ms").and_then(|text| text.parse().ok()).unwrap_or(shortest));
        }
        Ok(shortest / 2)
    }

    pub(super) async fn plan_redrive(&self, redrive: RedriveOptions) -> Result<ChangePlan, Problem> {
        if !redrive.selection.is_one_topic() {
            return Err(usage("a redrive reads one topic", "Give its name, not a list or a glob."));
        }
        let topic = self.topic(&redrive.selection.topics[0]).await?;
        let journal = self.journal(&self.cluster().await?);
        let path = journal.path(&format!("{:016x}.redrive", xxh3_64(&[topic.name.as_bytes(), &topic.id.0].concat())));
        let file = path.clone();
        let source = DeadLetterReader { records: self.records.clone(), topic: topic.name.clone() };
        let selection = redrive.selection.clone();
        let history = off_thread(move || {
            let mut history = journal.check_version().and_then(|()| LedgerContents::read(&file))?;
            history.forget_replaced(&source, |(partition, _)| selection.has_partition(partition)).map(|()| history)
        });
        let history = history.await?;
        let sent_earlier = history.sent();

        let memory = if history.in_doubt.is_empty() { 0 } else { self.memory_ms().await? };
        let mut resumed = Vec::new();
        let mut lost = Letters::default();
        let mut resuming = Letters::default();
        for (at, batch) in history.in_doubt.into_iter().rev() {
            let is_known = batch.stamp.is_some() && time::now_ms() < batch.time + memory;
            let is_own = batch
                .letters
                .iter()
                .all(|&spot| !sent_earlier.contains(&batch.topic, spot) && !resuming.contains(&batch.topic, spot));
            if is_known && is_own && self.open_topic(&batch.topic).await.is_ok() {
                resuming.add(&batch);
                resumed.insert(0, (at, batch));
            } else {
                lost.add(&batch);
            }
        }
        let mut sent = 0_u64;
        let mut in_doubt = 0_u64;
        let in_flight: usize = resumed.iter().map(|(_, batch): &(u64, LedgerBatch)| batch.letters.len()).sum();
        let is_due = |spot, to: &str| match (sent_earlier.contains(to, spot), lost.contains(to, spot)) {
            _ if resuming.contains(to, spot) => false,
            (true, _) => {
                sent += 1;
                redrive.repeat == Repeat::All
            }
            (false, is_lost) => {
                in_doubt += u64::from(is_lost);
                !is_lost || redrive.repeat != Repeat::Never
            }
        };
        let logs = self.records.plan(&redrive.selection).await?.logs;
        let marks = logs.iter().filter_map(|log| Some((log.partition_ref(), log.mark()?))).collect();
        let chosen = self.choose(&redrive, is_due).await?;
        if chosen.count + in_flight == 0 && sent + in_doubt == 0 {
            chosen.refuse_if_left_out()?;
        }

        let mut counts: BTreeMap<Destination, usize> =
            chosen.letters.iter().map(|destination| (destination.0.clone(), destination.1.len())).collect();
        let destination = |batch: &LedgerBatch| (Arc::from(batch.topic.as_str()), batch.partition);
        resumed.iter().for_each(|(_, batch)| *counts.entry(destination(batch)).or_default() += batch.letters.len());
        let total = counted(chosen.count + in_flight, "dead letter");
        let mut summary = PlanSummary::new(format!("Redrive {total} from {}", topic.name), &topic.name);
        summary.steps.extend(counts.iter().map(|((topic, partition), &count)| {
            Step::new(
                Item::Records { topic: topic.to_string(), partition: *partition },
                ItemValue::Absent,
                ItemValue::Number(count as i64),
            )
        }));
        if !counts.is_empty() {
            let topics: BTreeSet<&str> = counts.keys().map(|(topic, _)| &**topic).collect();
            self.note_readers(&mut summary, &topics, "Groups that will see them again").await;
            let kept = if redrive.strip_error_headers { "removed" } else { "kept, except any count of retries" };
            summary.add_note(format!("Their error headers are {kept}, and they stay in {} too.", topic.name));
        }
        summary.add_notes(chosen.notes.iter().cloned());
        summary.add_notes(chosen.unseen.iter().map(|gap| format!("Left out: {gap}")));
        summary.left_out = chosen.unseen;
        summary.skips_records = chosen.empty + chosen.without_key > 0;
        let left_out = |option, words| advice!["left out; ", option, words];
        let again = match redrive.repeat {
            Repeat::All => "sent again".into(),
            _ => left_out(Named::RepeatAllOption, " sends them"),
        };
        let doubtful = match redrive.repeat {
            Repeat::Never => left_out(Named::RepeatInDoubtOption, " sends them"),
            _ => "sent, perhaps for the second time".into(),
        };
        let tallies = [
            (
                in_flight as u64,
                "in flight when an earlier run stopped",
                "sent so that the broker drops any repeat".into(),
            ),
            (sent, "sent by an earlier run", again),
            (in_doubt, "left in doubt by an earlier run, which the brokers can no longer settle", doubtful),
            (chosen.without_origin, "with no origin in their headers", left_out(Named::SendToOption, " names a topic")),
            (chosen.empty, "with no copy of what failed", left_out(Named::Resend, " sends an original again")),
            (
                chosen.without_key,
                "whose key Karafka replaced",
                left_out(Named::SendToOption, " sends them with that key"),
            ),
            (chosen.by_key, "with no partition of their own there", "placed by key".into()),
            (chosen.masked, "masked", "their true bytes are sent".into()),
        ];
        let tallies = tallies.into_iter().filter(|(count, ..)| *count > 0);
        summary.add_notes(
            tallies.map(|(count, what, fate)| advice![format!("{} {what}: ", counted(count, "record")), fate, "."]),
        );
        for (topic, placement) in chosen.placements {
            summary.add_notes(placement.note.map(|note| format!("{topic}: {note}")));
        }
        if let Some(mut first) = chosen.first {
            remove_headers(&mut first, redrive.strip_error_headers);
            let decoders = self.decoders.clone();
            let lines = off_thread(move || {
                Ok(first_record(&first, &decoders.for_reading(&first.topic, &Formats::default()), [None, None]))
            });
            summary.add_notes(lines.await?);
        }

        let destinations: Vec<Destination> = counts.into_keys().collect();
        let step = |destination: &Destination| destinations.partition_point(|other| other < destination);
        let mut letters: Vec<(LetterOffset, u32)> = Vec::with_capacity(chosen.count);
        for (destination, spots) in chosen.letters {
            let step = step(&destination) as u32;
            letters.extend(spots.into_iter().map(|spot| (spot, step)));
        }
        letters.sort_unstable();
        let resumed =
            resumed.into_iter().map(|(at, batch)| (step(&destination(&batch)), at, batch.time + memory, batch));
        let work = Redriving {
            topic,
            ledger: (path, history.length),
            marks,
            letters: Arc::new(letters.into_iter().unzip()),
            resumed: resumed.collect(),
            strip: redrive.strip_error_headers,
            rate: redrive.rate,
        };
        self.plan_of(summary, work).await
    }
}

impl PlanExecutor for Redriving {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let is_stale = self.resumed.iter().any(|&(_, _, until, _)| time::now_ms() >= until);
            let is_cut = run.changes.client.cuts(&self.marks).await.iter().any(|cut| matches!(cut, Ok(Some(_))));
            if is_stale || is_cut || run.changes.topic(&self.topic.name).await?.id != self.topic.id {
                let next_step = "Run it again.";
                return Err(Problem::new(ErrorCode::Moved, "the plan is out of date, so nothing was sent", next_step));
            }
            let (path, length) = self.ledger.clone();
            let strip = self.strip;
            let ledger = Arc::new(off_thread(move || Ledger::open(path, length, strip)).await?);
            let source = || DeadLetterReader { records: run.changes.records.clone(), topic: self.topic.name.clone() };
            let producer = run.writer.producer(Acks::All).await?;
            let mut sender = RecordSender::new(run, &producer, Some(ledger.clone())).await;

            for (step, at, _, batch) in &self.resumed {
                let source = source();
                let spots = batch.letters.clone();
                let strip = batch.stripped;
                let outcome = match off_thread(move || source.fetch_all(&spots, strip)).await {
                    Ok(records) => {
                        ledger.send_again(producer.log(&batch.topic, batch.partition), *at, batch, &records).await
                    }
                    Err(problem) => Err(ChangeError::Unknown(problem)),
                };
                sender.queues[*step].count(batch.letters.len(), outcome);
            }
            let source = source();
            let letters = self.letters.clone();
            let record_stream = record_stream(move |send| {
                let (spots, steps) = &*letters;
                source.fetch(spots, |place, record, fingerprint| {
                    ledger.expect(spots[place], fingerprint);
                    let record = outgoing(record, strip, -1);
                    send(QueuedRecord { step: steps[place] as usize, record, from: spots[place] })
                })
            });
            Ok(sender.deliver(record_stream, self.rate).await)
        })
    }
}
