//! DescribeAcls, DescribeClientQuotas and DescribeUserScramCredentials. Each answer is sorted.

use kafka_protocol::messages::{DescribeAclsRequest, DescribeClientQuotasRequest, DescribeUserScramCredentialsRequest};

use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Acl, Quota, QuotaEntity, ScramCredential, ScramUser};

/// In a filter.
const ANY: i8 = 1;
/// Each list gives the protocol's codes from 2 up; those below are for filters.
pub(super) const RESOURCE_TYPES: [&str; 6] =
    ["topic", "group", "cluster", "transactional_id", "delegation_token", "user"];
pub(super) const PATTERNS: [&str; 3] = ["match", "literal", "prefixed"];
pub(super) const PERMISSIONS: [&str; 2] = ["deny", "allow"];
pub(super) const OPERATIONS: [&str; 14] = [
    "all",
    "read",
    "write",
    "create",
    "delete",
    "alter",
    "describe",
    "cluster_action",
    "describe_configs",
    "alter_configs",
    "idempotent_write",
    "create_tokens",
    "describe_tokens",
    "two_phase_commit",
];

/// These alone count from 1.
pub(super) const MECHANISMS: [&str; 2] = ["SCRAM-SHA-256", "SCRAM-SHA-512"];

pub(super) fn word(words: &[&'static str], code: i8) -> &'static str {
    usize::try_from(code).ok().and_then(|code| words.get(code.checked_sub(2)?)).copied().unwrap_or("unknown")
}

/// klane's own copy of a word of an ACL, or of a mechanism's name.
pub fn access_word(word: &str) -> &'static str {
    let known = [&RESOURCE_TYPES[..], &PATTERNS, &PERMISSIONS, &OPERATIONS, &MECHANISMS];
    known.into_iter().flatten().copied().find(|known| *known == word).unwrap_or("unknown")
}

impl Client {
    pub async fn acls(&self) -> Result<Vec<Acl>, KafkaError> {
        let request = call(1..=3, |_| {
            let mut all = DescribeAclsRequest::default();
            (all.resource_type_filter, all.pattern_type_filter, all.operation, all.permission_type) =
                (ANY, ANY, ANY, ANY);
            all.with_resource_name_filter(None).with_principal_filter(None).with_host_filter(None)
        });
        let reply = self.ask_any(&request).await?;
        KafkaError::check(reply.error_code)?;
        let mut acls = Vec::new();
        for resource in &reply.resources {
            acls.extend(resource.acls.iter().map(|acl| Acl {
                principal: acl.principal.to_string(),
                resource_type: word(&RESOURCE_TYPES, resource.resource_type),
                resource: resource.resource_name.to_string(),
                pattern: word(&PATTERNS, resource.pattern_type),
                operation: word(&OPERATIONS, acl.operation),
                permission: word(&PERMISSIONS, acl.permission_type),
                host: acl.host.to_string(),
            }));
        }
        acls.sort_unstable();
        Ok(acls)
    }

    pub async fn quotas(&self) -> Result<Vec<Quota>, KafkaError> {
        let reply = self.ask_any(&call(0..=1, |_| DescribeClientQuotasRequest::default())).await?;
        KafkaError::check(reply.error_code)?;
        let mut quotas = Vec::new();
        for entry in reply.entries.iter().flatten() {
            let parts = entry.entity.iter().map(|part| QuotaEntity {
                kind: part.entity_type.to_string(),
                name: part.entity_name.as_deref().map(str::to_owned),
            });
            let mut entity = Vec::from_iter(parts);
            // A user before a client id, as Kafka's tools write them.
            entity.sort_unstable_by(|a, b| b.kind.cmp(&a.kind));
            let limits = entry.values.iter();
            quotas.extend(limits.map(|limit| Quota {
                entity: entity.clone(),
                key: limit.key.to_string(),
                value: limit.value,
            }));
        }
        quotas.sort_unstable_by(|a, b| (&a.entity, &a.key).cmp(&(&b.entity, &b.key)));
        Ok(quotas)
    }

    pub async fn scram_users(&self) -> Result<Vec<ScramUser>, KafkaError> {
        // Null means all users too, but a broker that refuses such a request never answers it.
        let request = call(0..=0, |_| DescribeUserScramCredentialsRequest::default().with_users(Some(Vec::new())));
        let reply = self.ask_any(&request).await?;
        KafkaError::check(reply.error_code)?;
        let mut users = Vec::new();
        for user in &reply.results {
            KafkaError::check(user.error_code)?;
            let credentials = user.credential_infos.iter().map(|info| ScramCredential {
                mechanism: word(&MECHANISMS, info.mechanism.saturating_add(1)),
                iterations: info.iterations,
            });
            let mut credentials = Vec::from_iter(credentials);
            credentials.sort_unstable();
            users.push(ScramUser { name: user.user.to_string(), credentials });
        }
        users.sort_unstable();
        Ok(users)
    }
}
