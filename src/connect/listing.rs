//! One read of a Connect cluster's connectors, as the projection holds them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::RawConfig;
use super::api::{ConfigReply, StatusReply};
use super::http::ConnectClient;
use crate::model::{ErrorCode, Problem};
use crate::projection::connectors::{
    ActiveTopics, ConnectCluster, Connector, ConnectorKind, RunState, Sink, Subscription,
};

const REQUESTS_AT_ONCE: usize = 8;
/// A source's topics take a request each, and seldom change.
const TOPICS_LIFE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(untagged)]
enum ExpandedReply {
    ByName(BTreeMap<String, Expansion>),
    /// Before Kafka 2.3 a worker ignores `expand`.
    Names(#[allow(dead_code, reason = "only its shape matters")] Vec<IgnoredAny>),
}

#[derive(Deserialize)]
struct Expansion {
    status: Option<StatusReply>,
    info: Option<Info>,
}

#[derive(Deserialize)]
struct Info {
    config: ConfigReply,
}

struct Listed {
    name: String,
    status: StatusReply,
    config: RawConfig,
}

/// What a sink with this config reads.
pub fn sink_of(name: &str, config: &RawConfig) -> Sink {
    let setting = |key: &str| config.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
    let subscription = match (setting("topics"), setting("topics.regex")) {
        (None, Some(pattern)) => Subscription::Pattern(Regex::new(&format!("^(?:{pattern})$")).ok()),
        (list, _) => {
            let names = list.unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty());
            Subscription::Topics(names.map(Arc::from).collect())
        }
    };
    Sink {
        group: setting("consumer.override.group.id").map_or_else(|| format!("connect-{name}").into(), Arc::from),
        subscription,
        dead_letter_topic: setting("errors.deadletterqueue.topic.name").map(Arc::from),
    }
}

pub fn overrides_brokers(config: &RawConfig) -> bool {
    ["consumer", "producer"].iter().any(|client| config.contains_key(&format!("{client}.override.bootstrap.servers")))
}

impl ConnectClient {
    /// With `is_one_of_several`, each connector's id begins with the Connect cluster's name.
    pub async fn read(
        &self,
        before: Option<&ConnectCluster>,
        is_one_of_several: bool,
    ) -> Result<ConnectCluster, Problem> {
        let (worker, listed) = tokio::try_join!(self.worker(), self.list())?;
        let read_at = Instant::now();
        let mut connectors = Vec::new();
        for Listed { name, status, config } in listed {
            let earlier = before.and_then(|before| {
                let place = before.connectors.binary_search_by(|connector| (*connector.name).cmp(&name));
                before.connectors.get(place.ok()?)
            });
            let secrets = self.secrets_of(&[&config]).await;
            let (own_status, tasks) = status.statuses(&secrets);
            let kind = match (status.is_sink(&config), earlier.map(|earlier| &earlier.kind)) {
                (true, _) => ConnectorKind::Sink(sink_of(&name, &config)),
                (false, Some(source @ ConnectorKind::Source(_))) => source.clone(),
                (false, _) => ConnectorKind::Source(None),
            };
            let mut connector = Connector {
                id: if is_one_of_several { format!("{}/{name}", self.name).into() } else { name.as_str().into() },
                name: name.into(),
                class: config.get("connector.class").cloned(),
                status: own_status,
                tasks,
                kind,
                config: config.iter().map(|(key, value)| secrets.setting(key, value)).collect(),
                overrides_brokers: overrides_brokers(&config),
                unassigned_since: None,
                read_at,
            };
            if connector.statuses().any(|(_, status)| status.state == RunState::Unassigned) {
                connector.unassigned_since = earlier.and_then(|earlier| earlier.unassigned_since).or(Some(read_at));
            }
            connectors.push(connector);
        }
        let gap = self.add_active_topics(&mut connectors).await.err();
        let connectors = connectors.into_iter().map(Arc::new).collect();
        Ok(ConnectCluster {
            name: self.name.clone(),
            kafka_cluster_id: worker.kafka_cluster_id,
            connectors,
            error: None,
            gap,
        })
    }

    /// By name. `expand` is answered even during a rebalance, but leaves out a connector that has no status yet.
    async fn list(&self) -> Result<Vec<Listed>, Problem> {
        let expanding = async {
            let reply = self.get::<ExpandedReply>("/connectors?expand=status&expand=info").await;
            reply.map_err(|error| self.explain(error, None))
        };
        let (mut names, expanded) = tokio::try_join!(self.names(), expanding)?;
        let mut expanded = if let ExpandedReply::ByName(by_name) = expanded { by_name } else { BTreeMap::new() };
        names.sort();
        let mut asking = Vec::new();
        for name in names {
            let expansion = expanded.remove(&name);
            asking.push(self.complete(name, expansion));
        }
        let listed: Vec<Option<Listed>> = stream::iter(asking).buffered(REQUESTS_AT_ONCE).try_collect().await?;
        Ok(listed.into_iter().flatten().collect())
    }

    /// `None` for a connector that was deleted since it was listed.
    async fn complete(&self, name: String, expansion: Option<Expansion>) -> Result<Option<Listed>, Problem> {
        if let Some(Expansion { status: Some(status), info: Some(info) }) = expansion {
            return Ok(Some(Listed { name, status, config: info.config.into() }));
        }
        match tokio::try_join!(self.status(&name), self.config(&name)) {
            Ok((status, config)) => Ok(Some(Listed { name, status, config })),
            Err(problem) if problem.code == ErrorCode::NotFound => Ok(None),
            Err(problem) => Err(problem),
        }
    }

    /// A sink needs none: its config says what it reads now, while Connect remembers whatever it once read.
    async fn add_active_topics(&self, connectors: &mut [Connector]) -> Result<(), Problem> {
        let mut asking = Vec::new();
        for Connector { name, kind, .. } in connectors {
            let ConnectorKind::Source(topics) = kind else { continue };
            if topics.as_ref().is_none_or(|topics| topics.names.is_empty() || topics.read_at.elapsed() > TOPICS_LIFE) {
                asking.push(self.refresh_topics(name, topics));
            }
        }
        stream::iter(asking).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await
    }

    async fn refresh_topics(&self, connector: &str, topics: &mut Option<ActiveTopics>) -> Result<(), Problem> {
        let names = self.active_topics(connector).await?;
        *topics = names
            .map(|names| ActiveTopics { names: names.into_iter().map(Arc::from).collect(), read_at: Instant::now() });
        Ok(())
    }
}
