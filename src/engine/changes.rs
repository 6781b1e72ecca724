//! Changes to the cluster: plan, confirm, apply. Every front end's way to a changing request leads through `apply`.
//!
//! `engine.plan(change)` gives a [`Plan`] to show, `plan.confirm(answer)` a [`Confirmed`], and `engine.apply(confirmed)`
//! a stream of events that ends in a report.

use std::time::Duration;

use super::Engine;
use crate::changes::{Change, ChangeEvent, ChangeJob, Changes, Confirmed, Link, Plan, Report, SETTLING};
use crate::kafka::change::Permit;
use crate::model::Problem;

/// A lane's read may have begun before the change, and some lanes build on others.
const REFRESH_EVERY: Duration = Duration::from_millis(700);

impl Engine {
    /// For the journal's history, a record's draft, and plans of other modules.
    pub fn changes(&self) -> Changes {
        Changes::new(self.settings(), self.0.admin.clone(), self.0.records.clone(), self.0.decoders.clone())
    }

    /// Only reads, so it works on a read-only cluster too.
    pub async fn plan(&self, change: Change) -> Result<Plan, Problem> {
        self.changes().plan(change).await
    }

    /// So that a front end can refuse before it asks the user anything.
    pub fn check_writable(&self) -> Result<(), Problem> {
        self.permit().map(drop)
    }

    fn permit(&self) -> Result<Permit, Problem> {
        Permit::of(self.settings())
    }

    pub fn apply(&self, confirmed: Confirmed) -> ChangeJob {
        let ((job, link), engine) = (ChangeJob::new(), self.clone());
        self.0.runtime.spawn(async move {
            let outcome = engine.carry_out(confirmed, &link).await;
            link.send(outcome.map_or_else(ChangeEvent::Failed, ChangeEvent::Done)).await;
        });
        job
    }

    async fn carry_out(&self, confirmed: Confirmed, link: &Link) -> Result<Report, Problem> {
        let changes = self.changes();
        let report = changes.apply(&confirmed, self.permit()?, link).await?;
        let shown = tokio::select! {
            biased;
            shown = async { changes.wait_for_brokers(&report).await && self.wait_for_projection(&report).await } => shown,
            _ = link.pause(SETTLING) => false,
        };
        changes.follow_up(&confirmed, &report, link).await;
        Ok(Report { shown, ..report })
    }

    async fn wait_for_projection(&self, report: &Report) -> bool {
        let mut commits = self.commits();
        let mut refreshes = tokio::time::interval(REFRESH_EVERY);
        while self.0.lanes.are_running() && !report.is_shown_in(&self.snapshot()) {
            tokio::select! {
                _ = refreshes.tick() => self.refresh(),
                _ = commits.next() => {}
            }
        }
        true
    }
}
