//! Timing real writes: a few marked records for each leader, with `acks=1` and with `acks=all`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;

use super::{Unit, millis, percentile};
use crate::changes::{ApplyContext, ChangePlan, Changes, Item, ItemValue, PlanExecutor, PlanSummary, Step, StepResult};
use crate::kafka::change::{Acks, ChangeError, OutgoingRecord, PartitionProducer};
use crate::kafka::{Client, KafkaError, PartitionRef};
use crate::model::{ErrorCode, Header, Problem, time};

/// The key, and the name of the header.
const MARK: &str = "klane-probe";
const ROUNDS: usize = 5;
const MODES: [(Acks, &str); 2] = [(Acks::Leader, "1"), (Acks::All, "all")];
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// The broker answers as soon as the record may be read; this only keeps one request within its time-out.
const LONG_POLL: Duration = Duration::from_millis(500);

/// One leader's times with one setting of `acks`.
#[derive(Clone, Debug, PartialEq)]
pub struct LeaderTiming {
    pub broker: i32,
    pub partition: i32,
    pub in_sync: usize,
    pub acks: &'static str,
    /// From sending each record to its acknowledgement.
    pub acknowledged: Latencies,
    /// From sending each record to having fetched it.
    pub readable: Latencies,
}

impl LeaderTiming {
    pub const HEADINGS: [&str; 8] = ["BROKER", "P", "IN SYNC", "ACKS", "ACKNOWLEDGED", "MAX", "READABLE", "MAX"];

    pub fn cells(&self) -> Vec<String> {
        let facts = [self.broker.to_string(), self.partition.to_string(), self.in_sync.to_string(), self.acks.into()];
        let times =
            [&self.acknowledged, &self.readable].into_iter().flat_map(|times| [times.median(), times.longest()]);
        facts
            .into_iter()
            .chain(times.map(|time| time.map(|millis| Unit::Millis.show(millis)).unwrap_or_default()))
            .collect()
    }
}

/// In milliseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Latencies(Vec<f64>);

impl Latencies {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn median(&self) -> Option<f64> {
        percentile(self.0.iter().copied(), 0.5)
    }

    pub fn longest(&self) -> Option<f64> {
        percentile(self.0.iter().copied(), 1.0)
    }
}

/// What a probe measured.
#[derive(Clone, Debug, Default)]
pub struct ProbeResults {
    pub timings: Vec<LeaderTiming>,
    /// Why records that were written were not seen.
    pub problems: Vec<Problem>,
}

/// Filled while the plan is applied.
#[derive(Clone, Default)]
pub struct SharedProbeResults(Arc<Mutex<ProbeResults>>);

impl SharedProbeResults {
    pub fn get(&self) -> ProbeResults {
        self.0.lock().clone()
    }

    fn add(&self, timings: impl IntoIterator<Item = LeaderTiming>, problem: Option<Problem>) {
        let mut measured = self.0.lock();
        measured.timings.extend(timings);
        let news = problem.filter(|problem| !measured.problems.contains(problem));
        measured.problems.extend(news);
    }
}

struct Target {
    broker: i32,
    partition: PartitionRef,
    in_sync: usize,
}

struct WriteProbe {
    client: Arc<Client>,
    targets: Vec<Target>,
    readings: SharedProbeResults,
}

/// For the first partition of each leader.
pub async fn plan(
    changes: &Changes,
    client: Arc<Client>,
    name: &str,
) -> Result<(ChangePlan, SharedProbeResults), Problem> {
    let topic = changes.open_topic(name).await?;
    let mut by_leader = BTreeMap::new();
    for (partition, described) in PartitionRef::all_of(&topic).zip(&topic.partitions) {
        if let Some(broker) = partition.leader {
            by_leader.entry(broker).or_insert(Target { broker, partition, in_sync: described.in_sync.len() });
        }
    }
    if by_leader.is_empty() {
        return Err(KafkaError::NoLeader.into());
    }
    let step = |target: &Target| {
        let item = Item::Records { topic: name.to_owned(), partition: target.partition.partition };
        let step = Step::new(item, ItemValue::Absent, ItemValue::Number((ROUNDS * MODES.len()) as i64));
        Step { note: Some(format!("on broker {}", target.broker)), ..step }
    };
    let warning = format!(
        "Every consumer of {name} will get these records, and one that expects a schema may stop at them. \
         Each has a small JSON value, and `{MARK}` as its key and as a header."
    );
    let summary = PlanSummary {
        steps: by_leader.values().map(step).collect(),
        notes: vec![warning.into()],
        ..PlanSummary::new(format!("Probe {name} with marked records"), name)
    };
    let readings = SharedProbeResults::default();
    let probe = WriteProbe { client, targets: by_leader.into_values().collect(), readings: readings.clone() };
    Ok((changes.plan_of(summary, probe).await?, readings))
}

impl PlanExecutor for WriteProbe {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let producers = [run.writer.producer(MODES[0].0).await?, run.writer.producer(MODES[1].0).await?];
            let mut verdicts = Vec::new();
            // One at a time, so that no record waits for another.
            for target in &self.targets {
                let logs = producers
                    .each_ref()
                    .map(|producer| producer.log(&target.partition.topic, target.partition.partition));
                verdicts.push(self.time_leader(run, target, logs).await);
                run.link.progress((verdicts.len() * ROUNDS * 2) as u64, (self.targets.len() * ROUNDS * 2) as u64);
            }
            Ok(verdicts)
        })
    }
}

impl WriteProbe {
    async fn time_leader(
        &self,
        run: &ApplyContext,
        target: &Target,
        mut logs: [PartitionProducer<'_>; 2],
    ) -> StepResult {
        let mut timings = MODES.map(|(_, acks)| LeaderTiming {
            broker: target.broker,
            partition: target.partition.partition,
            in_sync: target.in_sync,
            acks,
            acknowledged: Latencies::default(),
            readable: Latencies::default(),
        });
        let mut verdict = StepResult::from(Ok(()));
        let mut unseen = None;
        let written = verdict.written.insert(Default::default());
        let outcome = async {
            logs[0].connect().await.map_err(ChangeError::Refused)?;
            self.client.round_trip(target.broker).await.map_err(|error| ChangeError::Refused(error.into()))?;
            // In turns, so that a passing stall falls on both alike.
            for mode in (0..MODES.len()).cycle().take(ROUNDS * MODES.len()) {
                if run.link.is_cancelled() {
                    let cause = "it was cancelled";
                    return Err(ChangeError::Refused(Problem::new(ErrorCode::Cancelled, cause, "Run it again.")));
                }
                let timing = &mut timings[mode];
                let record = marked(MODES[mode].1);
                let sent = Instant::now();
                let offset = logs[mode].append(&[record]).await?;
                timing.acknowledged.0.push(millis(sent.elapsed()));
                written.records += 1;
                written.last_offset = written.last_offset.max(Some(offset).filter(|offset| *offset >= 0));
                if offset >= 0 && unseen.is_none() {
                    match self.wait_until_readable(target, offset).await {
                        Ok(()) => timing.readable.0.push(millis(sent.elapsed())),
                        Err(problem) => unseen = Some(problem),
                    }
                }
            }
            Ok(())
        }
        .await;
        written.in_doubt = u64::from(matches!(outcome, Err(ChangeError::Unknown(_))));
        self.readings.add(timings, unseen);
        StepResult { outcome, ..verdict }
    }

    async fn wait_until_readable(&self, target: &Target, offset: i64) -> Result<(), Problem> {
        let give_up = Instant::now() + READ_TIMEOUT;
        while Instant::now() < give_up {
            let fetched = self.client.stored_bytes(&target.partition, offset, 1, LONG_POLL).await;
            let not_read = |problem: Problem| Problem {
                cause: format!("the records were not read back: {}", problem.cause),
                ..problem
            };
            if !fetched.map_err(|error| not_read(error.into()))?.0.is_empty() {
                return Ok(());
            }
        }
        let cause = format!("a record on broker {} could not be read after {READ_TIMEOUT:?}", target.broker);
        Err(Problem::new(ErrorCode::Timeout, cause, "A follower is stuck, or too few replicas are in sync."))
    }
}

fn marked(acks: &str) -> OutgoingRecord {
    let value = json!({"klane_probe": true, "acks": acks}).to_string();
    let header = Header { name: MARK.into(), value: Some(b"true".into()) };
    OutgoingRecord::new(Some(MARK.as_bytes()), Some(value.as_bytes()), &[header], time::now_ms())
}
