//! Carries out a `produce`: the schemas first, then the records, and then the list of what an unfinished one wrote.

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::registering::{Registrations, TargetSchemaId};
use super::resume::{self, UnfinishedRuns};
use super::router::{PartitionCounts, RecordRouter};
use crate::changes::record_sender::{QueuedRecord, RecordSender, record_stream};
use crate::changes::{ApplyContext, PlanExecutor, StepResult, counted, off_thread};
use crate::kafka::change::{Acks, ChangeError, OutgoingRecord};
use crate::model::{ErrorCode, Problem, advice};

/// Applies a plan that produces records.
pub struct ProduceExecutor {
    pub routes: Arc<RecordRouter>,
    pub targets: Vec<TargetSchemaId>,
    pub registrations: Arc<Registrations>,
    /// The partition of each step that adds records, in order.
    pub partitions: Vec<i32>,
    /// `None` if they depend on an id that is yet to be given.
    pub counts: Option<PartitionCounts>,
    pub now: bool,
    pub rate: Option<u32>,
    pub unfinished: UnfinishedRuns,
    pub resumes: Option<u64>,
}

impl PlanExecutor for ProduceExecutor {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let producer = run.writer.producer(Acks::All).await?;
            let (mut results, targets) = self.register(run).await?;
            let routes = self.routes.clone();
            let own_targets = targets.clone();
            let counts = match (results.iter().find_map(StepResult::problem), &self.counts) {
                (Some(problem), _) => Err(problem.clone()),
                (None, Some(counts)) => Ok(counts.clone()),
                (None, None) => off_thread(move || routes.count(&own_targets)).await,
            };
            let counts = match counts {
                Ok(counts) => counts,
                Err(problem) => {
                    results.extend(self.partitions.iter().map(|_| Err(ChangeError::Refused(problem.clone())).into()));
                    return Ok(results);
                }
            };
            let mut sender = RecordSender::new(run, &producer, None).await;
            for (queue, partition) in sender.queues.iter_mut().zip(&self.partitions) {
                queue.planned = counts.get(partition).map_or(0, |(count, _)| *count);
            }
            let routes = self.routes.clone();
            let own_targets = targets.clone();
            let steps = self.partitions.clone();
            let now = self.now;
            let record_stream = record_stream(move |send| {
                routes.replay(&own_targets, |_, draft, partitions| {
                    let millis = draft.millis.filter(|_| !now).unwrap_or(-1);
                    Ok(partitions.iter().all(|partition| {
                        let record =
                            OutgoingRecord::new(draft.key.as_deref(), draft.value.as_deref(), &draft.headers, millis);
                        steps
                            .binary_search(partition)
                            .is_ok_and(|step| send(QueuedRecord { step, record, from: (0, 0) }))
                    }))
                })
            });
            let mut sent = sender.deliver(record_stream, self.rate).await;
            self.conclude(run, targets, &mut sent).await;
            results.extend(sent);
            Ok(results)
        })
    }
}

impl ProduceExecutor {
    async fn register(&self, run: &ApplyContext) -> Result<(Vec<StepResult>, Vec<TargetSchemaId>), Problem> {
        let registrations = self.registrations.clone();
        let mut targets = self.targets.clone();
        if registrations.steps.is_empty() {
            return Ok((Vec::new(), targets));
        }
        let registry = run.changes.registry()?;
        let permit = run.writer.permit().clone();
        off_thread(move || Ok((registrations.send(&registry, &permit, &mut targets), targets))).await
    }

    /// After a part was written, running it again would repeat that, so each failure says how to go on instead.
    async fn conclude(&self, run: &ApplyContext, targets: Vec<TargetSchemaId>, results: &mut [StepResult]) {
        let unfinished = self.unfinished.clone();
        let resumes = self.resumes;
        let id = run.entry.id;
        let written: Vec<_> = results.iter().map(|result| result.written.unwrap_or_default()).collect();
        let (total, in_doubt) = written.iter().fold((0, 0), |sum, it| (sum.0 + it.records, sum.1 + it.in_doubt));
        let is_complete = results.iter().all(|result| result.outcome.is_ok());
        if !is_complete && total == 0 {
            return;
        }
        let routes = self.routes.clone();
        let steps = self.partitions.clone();
        let saved = off_thread(move || {
            // A partition's records are written in order, so its first ones are those that were.
            let mut left: Vec<u64> = written.iter().map(|counts| counts.records).collect();
            let list = |keep: &mut dyn FnMut(u64) -> io::Result<()>| {
                let mut outcome = Ok(());
                let replayed = routes.replay(&targets, |spooled, _, partitions| {
                    let places = partitions.iter().filter_map(|partition| steps.binary_search(partition).ok());
                    let reached = places.filter_map(|step| left[step].checked_sub(1).map(|rest| left[step] = rest));
                    if reached.count() == partitions.len() {
                        outcome = keep(resume::hash(&routes.topic, spooled));
                    }
                    Ok(outcome.is_ok())
                });
                replayed.map_err(|problem| io::Error::other(problem.cause)).and(outcome)
            };
            let saved = if is_complete { Ok(()) } else { unfinished.save(id, resumes, list) };
            resumes.into_iter().for_each(|earlier| unfinished.forget(earlier));
            saved.map_err(|error| Problem::new(ErrorCode::Store, error.to_string(), ""))
        });
        let doubt = (in_doubt > 0).then(|| format!(" It sends the {in_doubt} in doubt, perhaps a second time."));
        let way_on = match saved.await {
            _ if is_complete => return,
            Ok(()) => format!(
                "It wrote {}. To send only the rest, give the same input again with --resume {id}, or in the terminal \
                 UI plan it again.{}",
                counted(total, "record"),
                doubt.unwrap_or_default()
            ),
            Err(problem) => format!(
                "It wrote {}, which running it again would repeat: their list could not be kept ({}).",
                counted(total, "record"),
                problem.cause
            ),
        };
        for ChangeError::Refused(problem) | ChangeError::Unknown(problem) in
            results.iter_mut().filter_map(|result| result.outcome.as_mut().err())
        {
            problem.next_step = if problem.code == ErrorCode::Cancelled {
                way_on.as_str().into()
            } else {
                advice![problem.next_step.clone(), format!(" {way_on}")]
            };
        }
        run.link.note(way_on).await;
    }
}
