//! `acls`, `quotas` and `users`.

use super::context::Context;
use super::outcome::Outcome;
use super::table;
use crate::diagnosis::Answer;
use crate::engine::json::access::{acl_json, quota_json, user_json};
use crate::projection::{Acl, Quota, ScramUser};

pub async fn acls(mut context: Context<'_>) -> Outcome {
    let Answer { value: acls, coverage } = context.received(context.engine.acls().await)?;
    let as_cells = |acl: &Acl| {
        let Acl { principal, permission, operation, resource_type, pattern, resource, host } = acl;
        let cells: [&dyn ToString; 7] = [principal, permission, operation, resource_type, pattern, resource, host];
        cells.map(ToString::to_string).to_vec()
    };
    let headings = ["PRINCIPAL", "PERMISSION", "OPERATION", "TYPE", "PATTERN", "RESOURCE", "HOST"];
    context.console.list(&acls, acl_json, &headings, as_cells)?;
    context.console.if_none(&acls, "the cluster has no ACLs");
    Ok(context.conclude(&coverage))
}

pub async fn quotas(mut context: Context<'_>) -> Outcome {
    let Answer { value: quotas, coverage } = context.received(context.engine.quotas().await)?;
    let as_cells = |quota: &Quota| vec![quota.applies_to(), quota.key.clone(), quota.limit()];
    context.console.list(&quotas, quota_json, &["APPLIES TO", "QUOTA", ">LIMIT"], as_cells)?;
    context.console.if_none(&quotas, "the cluster has no quotas");
    Ok(context.conclude(&coverage))
}

pub async fn users(mut context: Context<'_>) -> Outcome {
    let Answer { value: users, coverage } = context.received(context.engine.users().await)?;
    let as_cells = |user: &ScramUser| {
        let mechanisms = table::list(user.credentials.iter().map(|credential| &credential.mechanism));
        vec![
            user.name.clone(),
            mechanisms,
            table::list(user.credentials.iter().map(|credential| credential.iterations)),
        ]
    };
    context.console.list(&users, user_json, &["NAME", "MECHANISMS", "ITERATIONS"], as_cells)?;
    context.console.if_none(&users, "the cluster has no SCRAM users; Kafka does not list users of other kinds");
    Ok(context.conclude(&coverage))
}
