//! A produce request's way.

use std::time::Duration;

use super::Engine;
use crate::changes::ChangePlan;
use crate::diagnosis::produce_path::probe::{self, SharedProbeResults};
use crate::diagnosis::produce_path::{PathInspector, ProducePathReport};
use crate::kafka::KafkaError;
use crate::model::Problem;

impl Engine {
    /// Counts arriving records over `window`, and reads the exporters. With no window it gives only what Kafka can
    /// tell at once.
    pub async fn path(&self, name: &str, window: Option<Duration>) -> Result<ProducePathReport, Problem> {
        let client = &self.0.client;
        let mut metadata = client.metadata(Some(&[name.into()])).await?;
        metadata.topology.reassignments = client.reassignments(&metadata.topology).await;
        let topic = match metadata.topic(name) {
            Err(fault) if matches!(fault, KafkaError::NoTopic(_)) || fault.is_denied() => {
                return Err(self.why_no_topic(name).await);
            }
            found => found?,
        };
        let inspector = PathInspector { client, urls: &self.0.settings.metrics, topic, cluster: &metadata.topology };
        Ok(ProducePathReport::new(match window {
            Some(window) => inspector.inspect(window).await,
            None => inspector.inspect_quickly().await,
        }))
    }

    /// Only reads. Confirm and apply it like any other plan; the readings fill as that goes on.
    pub async fn plan_probe(&self, topic: &str) -> Result<(ChangePlan, SharedProbeResults), Problem> {
        probe::plan(&self.changes(), self.0.client.clone(), topic).await
    }
}
