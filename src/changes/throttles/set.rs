//! Sets a throttle, having first written down that it is klane's.

use std::fs::File;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::Throttle;
use super::configs::{self, ThrottleConfigs};
use super::ledger::{Ledger, LedgerFile};
use crate::changes::{ApplyContext, PlanExecutor, SETTLING, Step, StepResult};
use crate::kafka::change::{ChangeError, Outcomes, Validator};
use crate::model::{ErrorCode, Named, Problem, advice};

/// The longest config value that a KRaft controller stores.
const MAX_VALUE_BYTES: usize = 32_767;
/// Another klane holds the lock for a few requests.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// A throttle that a plan will set.
pub struct SetThrottle {
    throttle: Throttle,
    /// As they were at the time of the plan.
    pub steps: Vec<Step>,
}

impl SetThrottle {
    pub(in crate::changes) fn new(throttle: Throttle, configs: &ThrottleConfigs) -> Result<Self, Problem> {
        let steps = Ledger::default().claim(0, &throttle, configs);
        if let Some(step) = steps.iter().find(|step| step.after.text().is_some_and(|text| text.len() > MAX_VALUE_BYTES))
        {
            let cause = format!("the {} would be longer than the {MAX_VALUE_BYTES} bytes that Kafka takes", step.item);
            let next_step = advice!["Move fewer of its partitions at a time, with ", Named::PartitionsOption, "."];
            return Err(Problem::new(ErrorCode::TooLarge, cause, next_step));
        }
        Ok(Self { throttle, steps })
    }

    /// It builds on the configs as they are now, so entries that others have added since the plan stay.
    async fn set(&self, run: &ApplyContext, file: &LedgerFile) -> Result<(Vec<Step>, Outcomes), Problem> {
        let throttle = &self.throttle;
        let configs = run.changes.throttle_configs(&throttle.brokers(), &throttle.topics()).await?.require_all()?;
        let mut ledger = file.load().await?;
        let steps = ledger.claim(run.entry.id, throttle, &configs);
        file.save(ledger).await?;
        let outcomes = configs::send(&run.writer, &steps).await;
        if outcomes.iter().all(Result::is_ok) {
            // A broker that has yet to hear of it would copy at full speed, and would tell a removal that there is none.
            let _ = tokio::time::timeout(SETTLING, run.changes.wait_on_every_broker(&steps)).await;
        }
        Ok((steps, outcomes))
    }

    /// Gives the lock on the ledger. If it fails, whatever part was set is removed like the throttle of a move that ended.
    pub async fn set_before_moves(&self, run: &ApplyContext) -> Result<File, Problem> {
        let file = LedgerFile(run.changes.journal(&run.plan.cluster));
        let lock = file.lock(LOCK_PATIENCE).await?;
        let (_, outcomes) = self.set(run, &file).await?;
        match outcomes.into_iter().collect() {
            Ok(()) => Ok(lock),
            Err(ChangeError::Refused(problem) | ChangeError::Unknown(problem)) => {
                let cause = format!("nothing was moved, because the throttle could not be set: {}", problem.cause);
                Err(Problem { cause, ..problem })
            }
        }
    }
}

impl PlanExecutor for SetThrottle {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let file = LedgerFile(run.changes.journal(&run.plan.cluster));
            let _lock = file.lock(LOCK_PATIENCE).await?;
            let (sent, outcomes) = self.set(run, &file).await?;
            // A step that was not sent had been made by someone else meanwhile.
            let outcome = |step: &Step| {
                sent.iter().position(|other| other.item == step.item).map_or(Ok(()), |place| outcomes[place].clone())
            };
            Ok(run.steps().iter().map(outcome).map(StepResult::from).collect())
        })
    }

    fn validate<'a>(&'a self, validator: &'a Validator, _: &'a [Step]) -> BoxFuture<'a, Result<(), ChangeError>> {
        Box::pin(configs::validate(validator, &self.steps))
    }
}
