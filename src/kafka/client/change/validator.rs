//! Asks the broker whether it would take a change. It needs no permit, since it offers only the requests that have
//! `validate_only`, and sets that.

use std::sync::Arc;

use super::{ChangeError, Client, ClusterWriter, ConfigOwner, NewTopic, WritePermit};

/// Asks the brokers whether they would accept a change, without making it.
pub struct Validator(ClusterWriter);

impl Validator {
    pub fn new(client: Arc<Client>) -> Self {
        Self(ClusterWriter { validate_only: true, ..ClusterWriter::new(client, WritePermit(())) })
    }

    pub async fn create_topic(&self, topic: &NewTopic) -> Result<(), ChangeError> {
        self.0.create_topic(topic).await
    }

    pub async fn add_partitions(&self, name: &str, total: i32) -> Result<(), ChangeError> {
        self.0.add_partitions(name, total).await
    }

    pub async fn alter_configs(
        &self,
        owner: &ConfigOwner,
        configs: &[(String, Option<String>)],
    ) -> Result<(), ChangeError> {
        self.0.alter_configs(owner, configs).await
    }

    pub async fn alter_quotas(
        &self,
        entity: &[(String, Option<String>)],
        limits: &[(String, Option<f64>)],
    ) -> Result<(), ChangeError> {
        self.0.alter_quotas(entity, limits).await
    }
}
