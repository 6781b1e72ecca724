//! Changes to the cluster: plan, confirm, apply. Every front end's way to a changing request leads through `apply`.
//!
//! `engine.plan(change)` gives a [`ChangePlan`] to show, `plan.confirm(answer)` a [`ConfirmedPlan`], and `engine.apply(confirmed)`
//! a stream of events that ends in a report.

use std::time::Duration;

use super::Engine;
use crate::changes::{
    ChangeEvent, ChangeJob, ChangePlan, ChangeReport, ChangeRequest, Changes, ConfirmedPlan, ProgressSender, SETTLING,
};
use crate::kafka::change::WritePermit;
use crate::model::{Problem, supervised};

/// A lane's read may have begun before the change, and some lanes build on others.
const REFRESH_EVERY: Duration = Duration::from_millis(700);

impl Engine {
    /// For the journal's history, a record's draft, and plans of other modules.
    pub fn changes(&self) -> Changes {
        Changes::new(
            self.settings(),
            self.0.client.clone(),
            self.0.records.clone(),
            self.0.decoders.clone(),
            self.0.connect.clone(),
        )
    }

    /// Changes nothing, so it works on a read-only cluster too.
    pub async fn plan(&self, change: ChangeRequest) -> Result<ChangePlan, Problem> {
        self.changes().plan(self.with_record_to_skip(change).await?).await
    }

    /// So that a front end can refuse before it asks the user anything.
    pub fn check_writable(&self) -> Result<(), Problem> {
        self.permit().map(drop)
    }

    /// Allows changes from now on, or stops doing so. The front end has asked the user.
    pub fn set_unlocked(&self, is_unlocked: bool) {
        let was_read_only = self.check_writable().is_err();
        self.settings().connection.protection.set_unlocked(is_unlocked);
        if was_read_only {
            self.keep_removing_throttles();
        }
    }

    pub(super) fn permit(&self) -> Result<WritePermit, Problem> {
        WritePermit::of(self.settings())
    }

    pub fn apply(&self, confirmed: ConfirmedPlan) -> ChangeJob {
        let (job, link) = ChangeJob::new(16);
        let engine = self.clone();
        self.0.runtime.spawn(async move {
            let outcome = supervised("the change", engine.carry_out(confirmed, &link)).await.flatten();
            link.send(outcome.map_or_else(ChangeEvent::Failed, ChangeEvent::Done)).await;
        });
        job
    }

    async fn carry_out(&self, confirmed: ConfirmedPlan, link: &ProgressSender) -> Result<ChangeReport, Problem> {
        let changes = self.changes();
        let report = changes.apply(&confirmed, self.permit()?, link).await?;
        let shown = tokio::select! {
            biased;
            shown = async { changes.wait_for_brokers(&report).await && self.wait_for_projection(&report).await } => shown,
            _ = link.pause(SETTLING) => false,
        };
        changes.follow_up(&confirmed, &report, link).await;
        Ok(ChangeReport { shown, ..report })
    }

    async fn wait_for_projection(&self, report: &ChangeReport) -> bool {
        let mut commits = self.commits();
        let mut refreshes = tokio::time::interval(REFRESH_EVERY);
        while self.is_live() && !report.is_shown_in(&self.snapshot()) {
            tokio::select! {
                _ = refreshes.tick() => self.refresh(),
                _ = commits.next() => {}
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::{Confirmation, GroupScope, OffsetTarget};
    use crate::config::CliOverrides;
    use crate::model::ErrorCode;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_confirmed_plan_needs_a_writable_cluster_and_is_in_the_projection_when_it_is_done() {
        let demo = crate::demo::start().await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        std::fs::write(&config, "[tuning]\nidle_offsets_period = '1h'").unwrap();
        for writable in [false, true] {
            let config_file = Some(config.clone());
            let data_dir = Some(folder.path().into());
            let overrides = CliOverrides {
                bootstrap: Some(demo.bootstrap()),
                config_file,
                data_dir,
                writable,
                ..CliOverrides::default()
            };
            let engine = Engine::new(overrides.resolve().unwrap(), &tokio::runtime::Handle::current()).unwrap();
            let commit = || engine.snapshot().offsets?.groups.get("analytics")?.partitions.first()?.committed;
            let mut commits = engine.commits();
            engine.run_lanes();
            while commit().is_none() {
                commits.next().await;
            }
            assert_ne!(commit(), Some(5));

            let scope = GroupScope { group: "analytics".into(), ..GroupScope::default() };
            let plan = engine.plan(ChangeRequest::ResetOffsets(scope, OffsetTarget::Offset(5))).await.unwrap();
            let mut job = engine.apply(plan.confirm(Confirmation::Yes).unwrap());
            if writable {
                assert!(matches!(job.next().await, Some(ChangeEvent::Journaled(1))));
                assert!(matches!(job.next().await, Some(ChangeEvent::Done(ChangeReport { shown: true, .. }))));
                assert_eq!(commit(), Some(5));
            } else {
                assert!(matches!(
                    job.next().await,
                    Some(ChangeEvent::Failed(Problem { code: ErrorCode::ReadOnly, .. }))
                ));
            }
        }
    }
}
