//! ACLs. The journal and the shared topic store them, so the serialized names are a released format.
//!
//! Variants stand in alphabetical order, by which lists are sorted. `Unknown` is one that a newer Kafka has added.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// One rule of the cluster's authorizer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Acl {
    pub principal: String,
    pub resource_type: ResourceType,
    /// The literal name `*` stands for every resource.
    pub resource: String,
    pub pattern: PatternType,
    pub operation: Operation,
    pub permission: Permission,
    pub host: String,
}

/// What kind of thing an ACL is about.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ResourceType {
    Cluster,
    DelegationToken,
    Group,
    Topic,
    TransactionalId,
    User,
    #[default]
    #[serde(other)]
    Unknown,
}

/// How an ACL's resource name is matched.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PatternType {
    Literal,
    Match,
    Prefixed,
    #[default]
    #[serde(other)]
    Unknown,
}

/// What a user may do with a resource.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    All,
    Alter,
    AlterConfigs,
    ClusterAction,
    Create,
    CreateTokens,
    Delete,
    Describe,
    DescribeConfigs,
    DescribeTokens,
    IdempotentWrite,
    Read,
    TwoPhaseCommit,
    Write,
    #[default]
    #[serde(other)]
    Unknown,
}

/// Whether an ACL allows or denies.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Permission {
    Allow,
    Deny,
    #[default]
    #[serde(other)]
    Unknown,
}
