//! A quick look at a cluster that is not the open one.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::config::CliOverrides;
use crate::kafka::Client;
use crate::model::Problem;

/// For the login, and again for the brokers.
const PATIENCE: Duration = Duration::from_millis(2_500);

/// Whether a cluster answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterHealth {
    Up {
        brokers: usize,
        /// To connect, log in and be answered.
        took: Duration,
    },
    /// It answers, but one of its brokers cannot be reached.
    Degraded(Problem),
    Down(Problem),
    /// Logging in would run one of the user's commands, which might prompt them.
    Unchecked,
}

/// One login, one request that names no topic, and a bare TCP connection to each broker.
pub async fn probe(overrides: CliOverrides) -> ClusterHealth {
    look(overrides, PATIENCE).await.unwrap_or_else(ClusterHealth::Down)
}

async fn look(overrides: CliOverrides, patience: Duration) -> Result<ClusterHealth, Problem> {
    let Some(client) = Client::quiet(overrides, patience).await? else { return Ok(ClusterHealth::Unchecked) };
    let began = Instant::now();
    let brokers = client.metadata(Some(&[])).await?.topology.brokers;
    let took = began.elapsed();
    let reached = join_all(brokers.iter().map(|broker| client.check_tcp(&broker.address, Some(broker.id)))).await;
    Ok(match reached.into_iter().find_map(Result::err) {
        Some(fault) => ClusterHealth::Degraded(fault.into()),
        None => ClusterHealth::Up { brokers: brokers.len(), took },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorCode;

    const LONG: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn a_cluster_is_up_degraded_down_or_left_alone() {
        let demo = crate::demo::start().await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let address = demo.bootstrap();
        let path = folder.path().join("config.toml");
        let config = format!(
            "clusters.up.bootstrap = '{address}'\nclusters.down.bootstrap = '127.0.0.1:1'\n\
             clusters.asks = {{ bootstrap = '{address}', properties.sasl.password.command = 'exit 1' }}"
        );
        std::fs::write(&path, config).unwrap();
        let overrides =
            CliOverrides { config_file: Some(path), data_dir: Some(folder.path().into()), ..CliOverrides::default() };
        assert!(matches!(look(overrides.of_cluster("up"), LONG).await, Ok(ClusterHealth::Up { brokers: 1.., .. })));
        assert!(matches!(
            probe(overrides.of_cluster("down")).await,
            ClusterHealth::Down(Problem { code: ErrorCode::Unreachable, .. })
        ));
        assert_eq!(probe(overrides.of_cluster("asks")).await, ClusterHealth::Unchecked);

        let client = Client::quiet(overrides.of_cluster("up"), LONG).await.unwrap().unwrap();
        let last = client.metadata(Some(&[])).await.unwrap().topology.brokers.pop().unwrap();
        let cut_off =
            CliOverrides { broker_map: vec![format!("{}=127.0.0.1:1", last.address)], ..overrides.of_cluster("up") };
        assert!(matches!(look(cut_off, LONG).await, Ok(ClusterHealth::Degraded(_))));
    }
}
