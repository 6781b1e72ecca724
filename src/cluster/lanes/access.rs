//! ACLs, quotas and SCRAM users: one request each.

use std::sync::Arc;

use super::optional::LaneResource;
use super::{Lane, LaneContext, ReadOutcome};
use crate::model::Problem;
use crate::projection::LaneId;

const ACLS: LaneResource = LaneResource { what: "ACLs", right: "Describe on the cluster" };
const QUOTAS: LaneResource = LaneResource { what: "quotas", right: "DescribeConfigs on the cluster" };
const USERS: LaneResource = LaneResource { what: "SCRAM users", right: "Describe on the cluster" };

/// Reads the ACLs.
#[derive(Clone)]
pub(super) struct AclsLane;
/// Reads the quotas.
#[derive(Clone)]
pub(super) struct QuotasLane;
/// Reads the SCRAM users.
#[derive(Clone)]
pub(super) struct UsersLane;

impl Lane for AclsLane {
    const ID: LaneId = LaneId::Acls;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let acls = context.client.acls().await.map_err(|error| ACLS.explain(error))?;
        context.projection.acls.store(Some(Arc::new(acls)));
        Ok(ReadOutcome::Whole)
    }
}

impl Lane for QuotasLane {
    const ID: LaneId = LaneId::Quotas;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let quotas = context.client.quotas().await.map_err(|error| QUOTAS.explain(error))?;
        context.projection.quotas.store(Some(Arc::new(quotas)));
        Ok(ReadOutcome::Whole)
    }
}

impl Lane for UsersLane {
    const ID: LaneId = LaneId::Users;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let users = context.client.scram_users().await.map_err(|error| USERS.explain(error))?;
        context.projection.users.store(Some(Arc::new(users)));
        Ok(ReadOutcome::Whole)
    }
}
