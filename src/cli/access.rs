//! `acls`, `quotas` and `users`.

use super::table;
use super::{Context, Outcome, Status};
use crate::engine::Need;
use crate::model::Problem;
use crate::projection::{Acl, LaneId, Quota, ScramUser, Snapshot};
use crate::report::access::{acl_json, quota_json, user_json};

/// The lane is all that the command shows, so a refusal is an error and never an empty list.
async fn read(context: &mut Context<'_>, need: Need, lane: LaneId) -> Result<Snapshot, Problem> {
    let snapshot = context.read_once(need).await?;
    snapshot.lane(lane).and_then(|health| health.error.clone()).map_or(Ok(snapshot), Err)
}

pub async fn acls(mut context: Context<'_>) -> Outcome {
    let acls = read(&mut context, Need::Acls, LaneId::Acls).await?.acls.unwrap_or_default();
    let as_cells = |acl: &Acl| {
        [&acl.principal, acl.permission, acl.operation, acl.resource_type, acl.pattern, &acl.resource, &acl.host]
            .map(str::to_owned)
            .to_vec()
    };
    let headings = ["PRINCIPAL", "PERMISSION", "OPERATION", "TYPE", "PATTERN", "RESOURCE", "HOST"];
    context.console.list(&acls, acl_json, &headings, as_cells)?;
    context.console.if_none(&acls, "the cluster has no ACLs");
    Ok(Status::Done)
}

pub async fn quotas(mut context: Context<'_>) -> Outcome {
    let quotas = read(&mut context, Need::Quotas, LaneId::Quotas).await?.quotas.unwrap_or_default();
    let as_cells = |quota: &Quota| vec![quota.applies_to(), quota.key.clone(), quota.limit()];
    context.console.list(&quotas, quota_json, &["APPLIES TO", "QUOTA", ">LIMIT"], as_cells)?;
    context.console.if_none(&quotas, "the cluster has no quotas");
    Ok(Status::Done)
}

pub async fn users(mut context: Context<'_>) -> Outcome {
    let users = read(&mut context, Need::Users, LaneId::Users).await?.users.unwrap_or_default();
    let as_cells = |user: &ScramUser| {
        let mechanisms = table::list(user.credentials.iter().map(|it| it.mechanism));
        vec![user.name.clone(), mechanisms, table::list(user.credentials.iter().map(|it| it.iterations))]
    };
    context.console.list(&users, user_json, &["NAME", "MECHANISMS", "ITERATIONS"], as_cells)?;
    context.console.if_none(&users, "the cluster has no SCRAM users; Kafka does not list users of other kinds");
    Ok(Status::Done)
}
