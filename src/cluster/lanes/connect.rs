//! Kafka Connect's connectors. The lane needs no broker, and its table is never taken from a shared topic.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Lane, LaneContext, Lanes, ReadOutcome, read_lane, run};
use crate::config::{Protection, Tuning};
use crate::connect::{ConnectClients, without_messages};
use crate::model::Problem;
use crate::projection::connectors::{ConnectCluster, Connector, Connectors, RunState, Subscription};
use crate::projection::{LaneHealth, LaneId};

/// While the workers hand out tasks or restart them.
const UNSETTLED_PERIOD: Duration = Duration::from_secs(2);

/// What the lane reads from. The engine makes it.
#[derive(Clone)]
pub struct ConnectLane {
    clients: ConnectClients,
    protection: Arc<Protection>,
    is_unsettled: bool,
}

impl Lane for ConnectLane {
    const ID: LaneId = LaneId::Connect;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let before = context.projection.connectors.load_full().unwrap_or_default();
        let is_one_of_several = self.clients.len() > 1;
        let mut reads = Vec::new();
        for (place, client) in self.clients.iter().enumerate() {
            reads.push(client.read(before.clusters.get(place), is_one_of_several));
        }
        let mut clusters = Vec::new();
        for (place, read) in join_all(reads).await.into_iter().enumerate() {
            clusters.push(read.unwrap_or_else(|problem| ConnectCluster {
                name: self.clients[place].name.clone(),
                error: Some(problem),
                ..before.clusters.get(place).cloned().unwrap_or_default()
            }));
        }
        let problem = clusters.iter().find_map(|cluster| cluster.error.clone());
        let problem = problem.or_else(|| clusters.iter().find_map(|cluster| cluster.gap.clone()));
        let outcome = ReadOutcome::of(problem, clusters.iter().any(|cluster| cluster.error.is_none()))?;
        let mut table = Connectors { clusters };
        self.apply_masks(&mut table, context).await;
        self.is_unsettled = table
            .all()
            .any(|(_, connector)| matches!(connector.worst_state(), RunState::Unassigned | RunState::Restarting));
        context.projection.connectors.store(Some(Arc::new(table)));
        Ok(outcome)
    }

    fn rest(&self, tuning: &Tuning) -> Duration {
        if self.is_unsettled { UNSETTLED_PERIOD.min(tuning.connect_period) } else { tuning.connect_period }
    }
}

impl ConnectLane {
    /// An exception's message may quote the record that caused it.
    async fn apply_masks(&self, table: &mut Connectors, context: &LaneContext) {
        if table.all().all(|(_, connector)| connector.failure().is_none()) {
            return;
        }
        let recognised = match context.projection.topology.load_full() {
            Some(topology) => context.client.recognise(&topology).await,
            None => context.client.ask_and_recognise().await,
        };
        let protection = self.protection.in_force();
        let may_quote_masked_records = |connector: &Connector| match connector.sink().map(|sink| &sink.subscription) {
            _ if recognised.is_err() => true,
            Some(Subscription::Topics(topics)) => {
                protection.rules.iter().any(|rule| topics.iter().any(|topic| rule.applies_to(topic)))
            }
            _ => !protection.rules.is_empty(),
        };
        for connector in table.clusters.iter_mut().flat_map(|cluster| &mut cluster.connectors) {
            if connector.failure().is_some() && may_quote_masked_records(connector) {
                let Connector { status, tasks, .. } = Arc::make_mut(connector);
                for status in tasks.iter_mut().map(|task| &mut task.status).chain([status]) {
                    status.failure = status.failure.as_ref().map(without_messages);
                }
            }
        }
    }
}

impl Lanes {
    /// With no Connect cluster there is no such lane.
    pub fn with_connect(self, clients: ConnectClients, protection: Arc<Protection>) -> Self {
        if clients.is_empty() {
            return self;
        }
        self.context.projection.set_health(LaneHealth::pending(LaneId::Connect));
        Self { connect: Some(ConnectLane { clients, protection, is_unsettled: false }), ..self }
    }

    /// It runs whether the other tables come from the brokers or from a publisher.
    pub fn run_connect(&self) {
        let mut task = self.connect_task.lock();
        if let Some(lane) = self.connect.clone().filter(|_| task.is_empty()) {
            task.spawn_on(run(lane, self.context.clone()), &self.runtime);
        }
    }

    /// What went wrong is in the lane's health.
    pub async fn read_connect(&self) {
        if let Some(mut lane) = self.connect.clone() {
            read_lane(&mut lane, &self.context).await;
        }
    }
}
