//! DescribeAcls, DescribeClientQuotas and DescribeUserScramCredentials. Each answer is sorted.

use kafka_protocol::messages::{DescribeAclsRequest, DescribeClientQuotasRequest, DescribeUserScramCredentialsRequest};

use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{
    Acl, Operation, PatternType, Permission, Quota, QuotaEntity, ResourceType, ScramCredential, ScramUser,
};

/// In a filter.
const ANY: i8 = 1;
/// Each list gives the protocol's codes from 2 up; those below are for filters.
pub(super) const RESOURCE_TYPES: [ResourceType; 6] = [
    ResourceType::Topic,
    ResourceType::Group,
    ResourceType::Cluster,
    ResourceType::TransactionalId,
    ResourceType::DelegationToken,
    ResourceType::User,
];
pub(super) const PATTERNS: [PatternType; 3] = [PatternType::Match, PatternType::Literal, PatternType::Prefixed];
pub(super) const PERMISSIONS: [Permission; 2] = [Permission::Deny, Permission::Allow];
pub(super) const OPERATIONS: [Operation; 14] = [
    Operation::All,
    Operation::Read,
    Operation::Write,
    Operation::Create,
    Operation::Delete,
    Operation::Alter,
    Operation::Describe,
    Operation::ClusterAction,
    Operation::DescribeConfigs,
    Operation::AlterConfigs,
    Operation::IdempotentWrite,
    Operation::CreateTokens,
    Operation::DescribeTokens,
    Operation::TwoPhaseCommit,
];

/// In the order of their codes, which count from 1.
const MECHANISMS: [&str; 2] = ["SCRAM-SHA-256", "SCRAM-SHA-512"];

fn from_code<Kind: Copy + Default>(kinds: &[Kind], code: i8) -> Kind {
    kinds.iter().zip(2..).find(|(_, own)| *own == code).map_or_else(Kind::default, |(kind, _)| *kind)
}

/// An unknown kind is 0, which the broker refuses.
pub(super) fn code<Kind: PartialEq>(kinds: &[Kind], kind: Kind) -> i8 {
    kinds.iter().zip(2..).find(|(known, _)| **known == kind).map_or(0, |(_, code)| code)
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
                resource_type: from_code(&RESOURCE_TYPES, resource.resource_type),
                resource: resource.resource_name.to_string(),
                pattern: from_code(&PATTERNS, resource.pattern_type),
                operation: from_code(&OPERATIONS, acl.operation),
                permission: from_code(&PERMISSIONS, acl.permission_type),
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
                mechanism: (MECHANISMS.into_iter().zip(1..))
                    .find(|(_, code)| *code == info.mechanism)
                    .map_or("unknown", |(name, _)| name)
                    .to_owned(),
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
