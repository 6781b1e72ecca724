//! A change under way: the front end's handle, the worker's side of it, and the report at its end.

use super::journal::OpenEntry;
use super::{ChangePlan, Changes, ConfirmedPlan, Step, StepOutcome};
use crate::kafka::change::{ChangeError, ClusterWriter, WritePermit};
use crate::model::{ErrorCode, Job, JobSender, Problem};

/// What a front end hears while a change is applied.
#[derive(Clone, Debug)]
pub enum ChangeEvent {
    /// The journal has it under this number, and nothing has been sent yet.
    Journaled(u64),
    /// A sentence on what it has found or waits for.
    Note(String),
    /// In records.
    Progress { done: u64, total: u64 },
    /// The last event of a change that was tried, however that went.
    Done(ChangeReport),
    /// The last event of one that changed nothing.
    Failed(Problem),
}

/// How each step of an applied change ended.
#[derive(Clone, Debug)]
pub struct ChangeReport {
    /// Its number in the journal. A plan with no steps gets none.
    pub id: Option<u64>,
    pub steps: Vec<(Step, StepResult)>,
    /// Every broker, and the projection if its lanes are running, showed what was done within the time allowed.
    pub shown: bool,
}

/// How one step ended, and what it wrote.
#[derive(Clone, Debug)]
pub struct StepResult {
    pub outcome: Result<(), ChangeError>,
    /// For a step that adds records, of which some may be written though it failed.
    pub written: Option<WriteCounts>,
    pub schema_id: Option<u32>,
}

/// How many records a step wrote, and how many it may have.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteCounts {
    pub records: u64,
    /// Sent with no verdict.
    pub in_doubt: u64,
    pub last_offset: Option<i64>,
}

impl From<Result<(), ChangeError>> for StepResult {
    fn from(outcome: Result<(), ChangeError>) -> Self {
        Self { outcome, written: None, schema_id: None }
    }
}

impl StepResult {
    pub fn kind(&self) -> StepOutcome {
        match self.outcome {
            Ok(()) => StepOutcome::Done,
            Err(ChangeError::Refused(_)) => StepOutcome::Failed,
            Err(ChangeError::Unknown(_)) => StepOutcome::Unknown,
        }
    }

    /// What was written, and what went wrong.
    pub fn details(&self) -> String {
        let written = self.written.map(|written| match (written.in_doubt, written.last_offset) {
            (0, Some(last)) => format!("{} written, the last at offset {last}", written.records),
            (0, None) => format!("{} written", written.records),
            (in_doubt, _) => format!("{} written, {in_doubt} in doubt", written.records),
        });
        let parts =
            [written, self.schema_id.map(|id| format!("id {id}")), self.problem().map(|problem| problem.cause.clone())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.outcome.as_ref().err().map(|(ChangeError::Refused(problem) | ChangeError::Unknown(problem))| problem)
    }
}

/// A running change. Once cancelled it sends nothing more to Kafka, and waits for the answer to what is in flight.
pub type ChangeJob = Job<ChangeEvent>;

/// The worker's end of a [`ChangeJob`].
pub type ProgressSender = JobSender<ChangeEvent>;

impl ProgressSender {
    pub async fn note(&self, sentence: impl Into<String>) {
        self.send(ChangeEvent::Note(sentence.into())).await;
    }

    pub fn progress(&self, done: u64, total: u64) {
        self.send_if_room(ChangeEvent::Progress { done, total });
    }
}

/// What a plan's work is given.
pub struct ApplyContext {
    pub writer: ClusterWriter,
    pub link: ProgressSender,
    pub(super) changes: Changes,
    pub(super) plan: ChangePlan,
    pub(super) entry: OpenEntry,
}

impl ApplyContext {
    pub fn steps(&self) -> &[Step] {
        &self.plan.summary.steps
    }
}

pub(super) fn cancelled() -> Problem {
    Problem::new(ErrorCode::Cancelled, "it was cancelled", "Run it again.")
}

impl Changes {
    pub async fn follow_up(&self, ConfirmedPlan(plan): &ConfirmedPlan, report: &ChangeReport, link: &ProgressSender) {
        if report.steps.iter().all(|(_, result)| result.outcome.is_ok()) {
            plan.work.follow_up(self, link).await;
        }
    }

    /// The report's `shown` is left for the caller, which waits for that.
    pub async fn apply(
        &self,
        confirmed: &ConfirmedPlan,
        permit: WritePermit,
        link: &ProgressSender,
    ) -> Result<ChangeReport, Problem> {
        let plan = confirmed.0.clone();
        if plan.summary.steps.is_empty() {
            return Ok(ChangeReport { id: None, steps: Vec::new(), shown: false });
        }
        if self.cluster().await? != plan.cluster {
            return Err(Problem::new(ErrorCode::Moved, "the plan was made for another cluster", "Plan it again."));
        }
        let journal = self.journal(&plan.cluster);
        let summary = plan.summary.clone();
        let entry = super::off_thread(move || journal.begin(&summary)).await?;
        link.send(ChangeEvent::Journaled(entry.id)).await;

        let writer = ClusterWriter::new(self.client.clone(), permit);
        let run = ApplyContext { writer, link: link.clone(), changes: self.clone(), plan, entry };
        let results = if link.is_cancelled() { Err(cancelled()) } else { run.plan.work.run(&run).await };
        let outcomes = match &results {
            Ok(results) => results.iter().map(StepResult::kind).collect(),
            Err(_) => vec![StepOutcome::Failed; run.steps().len()],
        };
        let entry = run.entry.clone();
        if let Err(problem) = super::off_thread(move || entry.finish(&outcomes)).await {
            link.note(format!("The journal lacks the outcome: {problem}")).await;
        }
        Ok(ChangeReport {
            id: Some(run.entry.id),
            steps: run.steps().iter().cloned().zip(results?).collect(),
            shown: false,
        })
    }
}
