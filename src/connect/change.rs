//! The requests that change a connector. Each needs a permit.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::Method;

use super::api::path_of;
use super::http::{ConnectClient, RestError};
use super::{RawConfig, Secrets};
use crate::kafka::change::{ChangeError, WritePermit};
use crate::model::ErrorCode;
use crate::projection::connectors::RunState;

const PAUSE: Duration = Duration::from_millis(250);

/// New values by key. `None` removes the setting.
pub type ConfigEdits = BTreeMap<String, Option<String>>;

/// A state that a connector can be told to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetState {
    Running,
    Paused,
    Stopped,
}

impl TargetState {
    /// `None` where the state does not show which one the connector was told to take.
    pub fn of(state: RunState) -> Option<Self> {
        [Self::Running, Self::Paused, Self::Stopped].into_iter().find(|target| target.state() == state)
    }

    pub fn state(self) -> RunState {
        match self {
            Self::Running => RunState::Running,
            Self::Paused => RunState::Paused,
            Self::Stopped => RunState::Stopped,
        }
    }
}

impl ConnectClient {
    async fn send(&self, _: &WritePermit, method: Method, path: &str, body: Option<&Value>) -> Result<(), RestError> {
        self.request(method, path, body).await.map(drop)
    }

    /// A worker that fails, or a proxy that gives up, may have passed the request on.
    fn verdict(&self, error: RestError, secrets: &Secrets) -> ChangeError {
        let is_in_doubt =
            matches!(error, RestError::Unanswered(_)) || matches!(error.status(), Some(408 | 500 | 502..));
        let problem = self.explain(error, Some(secrets));
        if is_in_doubt { ChangeError::Unknown(problem) } else { ChangeError::Refused(problem) }
    }

    /// With no task, the connector itself, which leaves its tasks running.
    pub async fn restart(
        &self,
        permit: &WritePermit,
        connector: &str,
        task: Option<i32>,
        secrets: &Secrets,
    ) -> Result<(), ChangeError> {
        let path = path_of(connector, &task.map_or("restart".to_owned(), |id| format!("tasks/{id}/restart")));
        self.send(permit, Method::POST, &path, None).await.map_err(|error| self.verdict(error, secrets))
    }

    /// The workers take the state a moment later.
    pub async fn set_state(
        &self,
        permit: &WritePermit,
        connector: &str,
        target: TargetState,
        secrets: &Secrets,
    ) -> Result<(), ChangeError> {
        let verb = match target {
            TargetState::Running => "resume",
            TargetState::Paused => "pause",
            TargetState::Stopped => "stop",
        };
        self.send(permit, Method::PUT, &path_of(connector, verb), None)
            .await
            .map_err(|error| self.verdict(error, secrets))
    }

    /// `edited` is the whole config with the edits in it, for a worker that takes nothing less.
    pub async fn edit_config(
        &self,
        permit: &WritePermit,
        connector: &str,
        edits: &ConfigEdits,
        edited: &RawConfig,
        secrets: &Secrets,
    ) -> Result<(), ChangeError> {
        let path = path_of(connector, "config");
        let outcome = match self.send(permit, Method::PATCH, &path, Some(&json!(edits))).await {
            // PATCH came with Kafka 3.8.
            Err(error) if error.is_unknown_request() => {
                if let Some((key, _)) = edited.iter().find(|(key, value)| secrets.is_placeholder(key, value)) {
                    let what = format!("hides `{key}`, and takes only whole configs, so that secret would be lost");
                    let next_step = "Give its real value in the same change.";
                    return Err(ChangeError::Refused(self.problem(ErrorCode::Refused, &what, next_step)));
                }
                self.send(permit, Method::PUT, &path, Some(&json!(edited))).await
            }
            outcome => outcome,
        };
        outcome.map_err(|error| self.verdict(error, secrets))
    }

    /// For a sink that has been told to stop. `None` removes the commit.
    pub async fn set_sink_offset(
        &self,
        permit: &WritePermit,
        connector: &str,
        (topic, partition): (&str, i32),
        offset: Option<i64>,
        secrets: &Secrets,
    ) -> Result<(), ChangeError> {
        let body = json!({"offsets": [{
            "partition": {"kafka_topic": topic, "kafka_partition": partition},
            "offset": offset.map(|offset| json!({"kafka_offset": offset})),
        }]});
        let deadline = Instant::now() + self.patience();
        loop {
            let Err(error) = self.send(permit, Method::PATCH, &path_of(connector, "offsets"), Some(&body)).await else {
                return Ok(());
            };
            let is_still_stopping = error.says("must be in the STOPPED state") || error.says("haven't stopped");
            if is_still_stopping && Instant::now() < deadline {
                tokio::time::sleep(PAUSE).await;
                continue;
            }
            // The worker answers 500 for these, though it has changed nothing.
            let is_refusal = is_still_stopping || error.says("doesn't support external modification");
            return Err(match error {
                _ if error.is_unknown_request() => ChangeError::Refused(self.lacks_offsets()),
                _ if is_refusal => ChangeError::Refused(self.explain(error, Some(secrets))),
                _ => self.verdict(error, secrets),
            });
        }
    }
}
