//! Which of the config file's entries this cluster is. It decides the masks and the production mark.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::Client;
use crate::config::{Address, CliOverrides};
use crate::kafka::ClientSettings;
use crate::model::{Problem, off_thread};
use crate::projection::Topology;

/// For another entry's brokers to give their id.
const PATIENCE: Duration = Duration::from_secs(3);
const ASKED_AT_ONCE: usize = 16;

impl Client {
    /// For a look at a cluster that the user did not open. `None` if logging in would run one of the user's commands,
    /// which might prompt them.
    pub async fn quiet(choices: CliOverrides, timeout: Duration) -> Result<Option<Self>, Problem> {
        let prepare = move || {
            let connection =
                choices.quiet_connection()?.filter(|connection| !ClientSettings::hides_a_command(connection));
            connection.as_ref().map(ClientSettings::new).transpose()
        };
        Ok(off_thread(prepare).await?.map(|(client, _)| Self::new(Arc::new(client), timeout)))
    }

    /// It must have succeeded before a record is decoded or a change is planned. It costs nothing the second time.
    pub async fn recognise(&self, topology: &Topology) -> Result<(), Problem> {
        let protection = self.settings.protection.clone();
        let id = topology.cluster_id.clone();
        let _alone = self.settings.recognising.lock().await;
        if protection.is_settled_for(id.as_deref()) {
            return Ok(());
        }
        let brokers: Vec<Address> = topology.brokers.iter().map(|broker| broker.address.clone()).collect();
        let unidentified = protection.unidentified(id.as_deref(), &brokers).into_iter();
        let asking: Vec<_> = unidentified.map(|(name, choices)| async move { (name, id_of(choices).await) }).collect();
        let answers: Vec<_> = stream::iter(asking).buffer_unordered(ASKED_AT_ONCE).collect().await;
        off_thread(move || protection.settle(id.as_deref(), &brokers, &answers)).await
    }

    /// The same, for a caller that has no metadata at hand.
    pub async fn ask_and_recognise(&self) -> Result<(), Problem> {
        match self.settings.protection.needs_id() {
            true => self.recognise(&self.metadata(Some(&[])).await?.topology).await,
            false => Ok(()),
        }
    }
}

async fn id_of(choices: CliOverrides) -> Option<String> {
    let ask =
        async { Client::quiet(choices, PATIENCE).await.ok()??.metadata(Some(&[])).await.ok()?.topology.cluster_id };
    tokio::time::timeout(PATIENCE, ask).await.ok()?
}
