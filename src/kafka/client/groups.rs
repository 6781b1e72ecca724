//! Which groups there are, and which broker coordinates each.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{FindCoordinatorRequest, GroupId, ListGroupsRequest};
use kafka_protocol::protocol::StrBytes;

use super::routing::{RoutedResults, unanswered};
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Group, GroupKind};

/// Keeps each reply small and each of a broker's turns short.
pub(super) const GROUPS_PER_REQUEST: usize = 1_000;

pub(super) fn group_id(group: &Group) -> GroupId {
    GroupId(StrBytes::from_string(group.name.to_string()))
}

impl Client {
    /// Each broker's own groups, with no members yet. Groups that the user may not see are left out with no error.
    pub async fn list_groups(&self, brokers: &[i32]) -> Vec<Result<Vec<Group>, KafkaError>> {
        // A coordinator that is still loading refuses for a moment; `routed` asks it again.
        let ask = |broker, _| async move {
            let reply = self.ask_broker(broker, &call(0..=5, |_| ListGroupsRequest::default())).await?;
            KafkaError::check(reply.error_code)?;
            Ok(vec![Ok(reply.groups.iter().map(|group| listed(group, broker)).collect())])
        };
        let stay = |brokers: Vec<i32>| async { Ok(brokers.into_iter().map(Ok).collect()) };
        let listed: Vec<Result<Vec<Group>, _>> = self.routed(brokers, |&broker| Ok(broker), ask, stay).await;
        let names = listed.iter().flatten().flatten().map(|group| group.name.clone());
        self.seen_groups.lock().add(names, listed.iter().all(Result::is_ok));
        listed
    }

    /// Asks each group's coordinator, in requests of bounded size. `ask` answers its groups in their order.
    pub(super) async fn ask_coordinators<V, Asked>(
        &self,
        groups: &[Arc<Group>],
        ask: impl Fn(i32, Vec<Arc<Group>>) -> Asked,
    ) -> RoutedResults<V>
    where
        Asked: Future<Output = Result<RoutedResults<V>, KafkaError>>,
    {
        let ask = &ask;
        let in_turns = |broker, batch: Vec<Arc<Group>>| async move {
            let mut answers = Vec::with_capacity(batch.len());
            for first in (0..batch.len()).step_by(GROUPS_PER_REQUEST) {
                let turn = batch[first..batch.len().min(first + GROUPS_PER_REQUEST)].to_vec();
                answers.extend(ask(broker, turn).await?);
            }
            Ok(answers)
        };
        self.routed(groups, |group| Ok(group.coordinator), in_turns, |batch| self.coordinators(batch)).await
    }

    async fn coordinators(&self, groups: Vec<Arc<Group>>) -> Result<RoutedResults<i32>, KafkaError> {
        // The new coordinator may be a broker that has only just come up.
        self.metadata(Some(&[])).await?;
        let keys = || groups.iter().map(|group| group_id(group).0).collect();
        let batched = call(4..=4, |_| FindCoordinatorRequest::default().with_coordinator_keys(keys()));
        let reply = match self.ask_any(&batched).await {
            Err(KafkaError::Unsupported { .. }) => {
                let one_by_one: Vec<_> = groups.iter().map(|group| self.coordinator(group)).collect();
                return Ok(join_all(one_by_one).await);
            }
            reply => reply?,
        };
        let found: HashMap<&str, _> = reply.coordinators.iter().map(|found| (found.key.as_str(), found)).collect();
        let answer = |group: &Arc<Group>| match found.get(&*group.name) {
            Some(found) => located(group, found.error_code, found.node_id.0),
            None => unanswered(),
        };
        Ok(groups.iter().map(answer).collect())
    }

    /// For brokers before 3.0.
    async fn coordinator(&self, group: &Group) -> Result<i32, KafkaError> {
        let reply =
            self.ask_any(&call(1..=3, |_| FindCoordinatorRequest::default().with_key(group_id(group).0))).await?;
        located(group, reply.error_code, reply.node_id.0)
    }
}

/// While an election is under way the old coordinator is asked again, which leads back here after a pause.
fn located(group: &Group, error_code: i16, broker: i32) -> Result<i32, KafkaError> {
    match KafkaError::check(error_code) {
        Ok(()) => Ok(broker),
        Err(error) if error.is_passing() => Ok(group.coordinator),
        Err(error) => Err(error),
    }
}

fn listed(group: &ListedGroup, coordinator: i32) -> Group {
    let kind = match group.group_type.to_ascii_lowercase().as_str() {
        "" | "classic" => GroupKind::Classic,
        "consumer" => GroupKind::Consumer,
        "share" => GroupKind::Share,
        "streams" => GroupKind::Streams,
        _ => GroupKind::Unknown,
    };
    Group {
        name: group.group_id.as_str().into(),
        kind,
        protocol: group.protocol_type.to_string(),
        state: Some(group.group_state.to_string()).filter(|state| !state.is_empty()),
        coordinator,
        members: (group.group_state.as_str() == "Empty").then(Vec::new),
    }
}
