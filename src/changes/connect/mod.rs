//! Plans for Kafka Connect's connectors.

mod commit;
mod config;
mod item;
mod skip;
mod state;
mod undo;

use std::sync::Arc;
use std::time::Duration;

pub use item::{ConnectorItem, ConnectorPart};
pub use skip::{SinkPosition, SinkSkip};

use super::{ChangePlan, Changes, Item, ItemValue, Step, not_found};
use crate::connect::{ConfigEdits, ConnectClient, RawConfig, Secrets, TargetState, ambiguous, no_connect};
use crate::model::{ErrorCode, Named, Problem};
use crate::projection::connectors::RunState;

const POLL: Duration = Duration::from_millis(100);

/// What a user asks of a connector. It may hold a secret, so it cannot be printed.
pub enum ConnectorChange {
    /// The connector and its failed tasks, or all of them. Afterwards klane watches them for a while.
    Restart {
        all_tasks: bool,
        watch: Duration,
    },
    Pause,
    Resume,
    Config(ConfigEdits),
    Skip(SinkSkip),
}

/// A connector that exists, with the client of its Connect cluster.
#[derive(Clone)]
struct FoundConnector {
    client: Arc<ConnectClient>,
    name: String,
}

impl FoundConnector {
    fn step(&self, part: ConnectorPart, before: ItemValue, after: ItemValue) -> Step {
        let item = ConnectorItem { connect: self.client.name.to_string(), connector: self.name.clone(), part };
        Step::new(Item::Connector(item), before, after)
    }

    fn state_step(&self, before: RunState, after: RunState) -> Step {
        self.step(ConnectorPart::State, before.into(), after.into())
    }

    async fn state(&self) -> Result<RunState, Problem> {
        Ok(self.client.status(&self.name).await?.state())
    }

    async fn config(&self) -> Result<RawConfig, Problem> {
        self.client.config(&self.name).await
    }

    /// Those that the worker's answer to a change might quote.
    async fn secrets(&self) -> Result<Secrets, Problem> {
        Ok(self.client.secrets_of(&[&self.config().await?]).await)
    }

    async fn commit(&self, topic: &str, partition: i32) -> Result<Option<i64>, Problem> {
        Ok(self.client.sink_offsets(&self.name).await?.get(&(topic.to_owned(), partition)).copied())
    }
}

impl Changes {
    pub(super) async fn plan_connector(&self, name: &str, change: ConnectorChange) -> Result<ChangePlan, Problem> {
        let connector = self.find_connector(name).await?;
        match change {
            ConnectorChange::Restart { all_tasks, watch } => self.plan_restart(connector, all_tasks, watch).await,
            ConnectorChange::Pause => self.plan_state(connector, TargetState::Paused, None).await,
            ConnectorChange::Resume => self.plan_state(connector, TargetState::Running, None).await,
            ConnectorChange::Config(edits) => self.plan_connector_config(connector, edits, None).await,
            ConnectorChange::Skip(skip) => self.plan_sink_skip(connector, skip).await,
        }
    }

    /// By `CONNECT/NAME`, or by a name that only one Connect cluster has. One that does not answer may have it too.
    async fn find_connector(&self, typed: &str) -> Result<FoundConnector, Problem> {
        if self.connect.is_empty() {
            return Err(no_connect());
        }
        let qualified = typed.split_once('/').and_then(|(connect, name)| {
            let client = self.connect.iter().find(|client| *client.name == *connect && self.connect.len() > 1)?;
            Some((std::slice::from_ref(client), name))
        });
        let (clients, name) = qualified.unwrap_or((&self.connect[..], typed));
        let mut known = Vec::new();
        let mut found = Vec::new();
        for client in clients {
            let names = client.names().await?;
            if names.iter().any(|known| known == name) {
                found.push(FoundConnector { client: client.clone(), name: name.to_owned() });
            }
            known.extend(names);
        }
        if found.len() > 1 {
            let ids: Vec<String> = found.iter().map(|found| format!("{}/{name}", found.client.name)).collect();
            return Err(ambiguous(name, &ids));
        }
        let missing = || not_found(("connector", Named::Connectors), name, known.iter().map(String::as_str));
        let connector = found.pop().ok_or_else(missing)?;
        self.require_own_workers(&connector.client).await?;
        Ok(connector)
    }

    /// The connector that a step is about.
    fn connector_of(&self, item: &ConnectorItem) -> Result<FoundConnector, Problem> {
        let client = self.connect.iter().find(|client| *client.name == *item.connect).ok_or_else(|| {
            let cause =
                format!("that change was made through the Kafka Connect `{}`, which is not set up", item.connect);
            Problem::new(ErrorCode::NoConnect, cause, "Give the same --connect or config file as then.")
        })?;
        Ok(FoundConnector { client: client.clone(), name: item.connector.clone() })
    }

    /// The production mark, the right to write and the journal are those of the open cluster, and of no other.
    async fn require_own_workers(&self, client: &ConnectClient) -> Result<(), Problem> {
        let own_id = self.client.metadata(Some(&[])).await?.topology.cluster_id;
        match own_id.zip(client.worker().await?.kafka_cluster_id) {
            Some((own, its)) if own != its => Err(Problem::new(
                ErrorCode::WrongCluster,
                format!("Kafka Connect ({}) belongs to the Kafka cluster {its}, and this is {own}", client.name),
                "Open that cluster to change its connectors.",
            )),
            _ => Ok(()),
        }
    }

    /// The value that each of one connector's items has now.
    pub(super) async fn observe_connector(&self, items: &[&Item]) -> Result<Vec<ItemValue>, Problem> {
        let mut values = Vec::new();
        for item in items {
            let Item::Connector(item) = item else { continue };
            let connector = self.connector_of(item)?;
            values.push(match &item.part {
                ConnectorPart::State | ConnectorPart::Restart { .. } => connector.state().await?.into(),
                ConnectorPart::Offset { topic, partition } => {
                    ItemValue::of_number(connector.commit(topic, *partition).await?)
                }
                ConnectorPart::Config { key } => {
                    let config = connector.config().await?;
                    config::value_of(key, &config, &connector.client.secrets_of(&[&config]).await)
                }
            });
        }
        Ok(values)
    }

    /// The workers take a new state or config a moment after they have accepted it. The caller bounds the wait.
    pub(super) async fn wait_for_workers(&self, steps: &[Step]) -> bool {
        let Some(last @ Step { item: Item::Connector(item), .. }) = steps.last() else { return true };
        if matches!(item.part, ConnectorPart::Restart { .. }) {
            return true;
        }
        while !self.observe_connector(&[&last.item]).await.is_ok_and(|now| item.has_reached(&last.after, &now[0])) {
            tokio::time::sleep(POLL).await;
        }
        true
    }
}
