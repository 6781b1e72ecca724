//! Removes the throttles that klane has set, once their moves have ended. A read-only klane leaves them.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::changes::ThrottleRemoval;
use crate::model::{Problem, supervised};

/// While there is no throttle to remove, a turn costs one look into the data folder.
const PERIOD: Duration = Duration::from_secs(3);
/// After a failure, such as a missing right.
const RETRY_PERIOD: Duration = Duration::from_secs(15);

impl Engine {
    /// Also those that an earlier klane with this data folder left.
    pub async fn remove_own_throttles(&self) -> Result<ThrottleRemoval, Problem> {
        let changes = self.changes();
        match self.permit() {
            Ok(permit) if changes.may_have_throttles().await => changes.remove_own_throttles(permit).await,
            _ => Ok(ThrottleRemoval::default()),
        }
    }

    /// Until the cluster is locked, or the last clone of the engine is dropped.
    pub(super) fn keep_removing_throttles(&self) {
        if self.check_writable().is_err() {
            return;
        }
        let parts = Arc::downgrade(&self.0);
        self.0.runtime.spawn(async move {
            while let Some(engine) = parts.upgrade().map(Engine).filter(|engine| engine.check_writable().is_ok()) {
                let rest = match supervised("removing throttles", engine.remove_own_throttles()).await.flatten() {
                    Ok(removal) => {
                        removal.change.into_iter().for_each(|_| engine.refresh());
                        PERIOD
                    }
                    // The throttle then shows as a finding.
                    Err(problem) => {
                        tracing::warn!(%problem, "a throttle could not be removed");
                        RETRY_PERIOD
                    }
                };
                drop(engine);
                tokio::time::sleep(rest).await;
            }
        });
    }
}
