//! ACLs, quotas and SCRAM users.

use serde_json::{Map, Value, json};

use crate::projection::{Acl, Quota, ScramUser};

pub fn acl_json(acl: &Acl) -> Value {
    json!({"principal": acl.principal, "permission": acl.permission, "operation": acl.operation, "host": acl.host,
        "resource_type": acl.resource_type, "pattern": acl.pattern, "resource": acl.resource})
}

pub fn quota_json(quota: &Quota) -> Value {
    let entity: Map<String, Value> = quota.entity.iter().map(|part| (part.kind.clone(), json!(part.name))).collect();
    json!({"entity": entity, "name": quota.key, "value": quota.value})
}

pub fn user_json(user: &ScramUser) -> Value {
    let credentials = user.credentials.iter().map(|it| json!({"mechanism": it.mechanism, "iterations": it.iterations}));
    json!({"name": user.name, "credentials": Vec::from_iter(credentials)})
}
