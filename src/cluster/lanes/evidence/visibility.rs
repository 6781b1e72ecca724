//! Whether an empty list means an empty cluster. Kafka answers a user with no rights in the same way.

use crate::kafka::{Client, KafkaError};
use crate::model::{ErrorCode, Problem};
use crate::projection::{COMMIT_LOG_TOPIC, Snapshot};

/// Why the topics, and why the groups, may all be hidden.
pub async fn check(client: &Client, snapshot: &Snapshot) -> (Option<Problem>, Option<Problem>) {
    let topics = async {
        snapshot.topology.as_ref().filter(|topology| topology.topics.is_empty())?;
        // Asked for by name, a topic is refused even if it does not exist.
        let name = COMMIT_LOG_TOPIC;
        let metadata = client.metadata(Some(&[name.into()])).await;
        hidden("topic", metadata.map(|metadata| !metadata.topic(name).is_err_and(|error| error.is_denied())))
    };
    let groups = async {
        // Describe on the cluster, which the sizes need too, lists every group.
        snapshot.groups.as_ref().filter(|groups| groups.by_name.is_empty() && snapshot.log_dirs.is_none())?;
        hidden("group", client.may_describe_any_group().await)
    };
    tokio::join!(topics, groups)
}

fn hidden(kind: &str, is_allowed: Result<bool, KafkaError>) -> Option<Problem> {
    let cause = format!("this user sees no {kind}, and may not describe all that there could be");
    let denied =
        || Problem::new(ErrorCode::Denied, cause, format!("Ask for Describe on the {kind}s that are to be checked."));
    is_allowed.map_or_else(|error| Some(error.into()), |is_allowed| (!is_allowed).then(denied))
}
