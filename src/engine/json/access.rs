//! ACLs, quotas and SCRAM users.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::projection::{Acl, Quota, ScramUser};

/// An ACL.
#[derive(Serialize, JsonSchema)]
pub struct AclJson {
    principal: String,
    permission: String,
    operation: String,
    host: String,
    resource_type: String,
    pattern: String,
    resource: String,
}

pub fn acl_json(acl: &Acl) -> AclJson {
    AclJson {
        principal: acl.principal.to_string(),
        permission: acl.permission.to_string(),
        operation: acl.operation.to_string(),
        host: acl.host.to_string(),
        resource_type: acl.resource_type.to_string(),
        pattern: acl.pattern.to_string(),
        resource: acl.resource.to_string(),
    }
}

/// A quota.
#[derive(Serialize, JsonSchema)]
pub struct QuotaJson {
    /// By kind, such as `user`. Null stands for the default of that kind.
    entity: BTreeMap<String, Option<String>>,
    name: String,
    value: f64,
}

pub fn quota_json(quota: &Quota) -> QuotaJson {
    let entity = quota.entity.iter().map(|part| (part.kind.clone(), part.name.clone())).collect();
    QuotaJson { entity, name: quota.key.clone(), value: quota.value }
}

/// A SCRAM user.
#[derive(Serialize, JsonSchema)]
pub struct UserJson {
    name: String,
    credentials: Vec<CredentialJson>,
}

#[derive(Serialize, JsonSchema)]
struct CredentialJson {
    mechanism: String,
    iterations: i32,
}

pub fn user_json(user: &ScramUser) -> UserJson {
    let credentials = user.credentials.iter();
    let credentials = credentials.map(|credential| CredentialJson {
        mechanism: credential.mechanism.to_string(),
        iterations: credential.iterations,
    });
    UserJson { name: user.name.clone(), credentials: credentials.collect() }
}
