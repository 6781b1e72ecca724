//! ACLs, quotas and SCRAM users: one request each.

use std::sync::Arc;

use super::optional::LaneResource;
use super::{Context, Lane, Reading};
use crate::model::Problem;
use crate::projection::LaneId;

const ACLS: LaneResource = LaneResource { what: "ACLs", right: "Describe on the cluster" };
const QUOTAS: LaneResource = LaneResource { what: "quotas", right: "DescribeConfigs on the cluster" };
const USERS: LaneResource = LaneResource { what: "SCRAM users", right: "Describe on the cluster" };

#[derive(Clone)]
pub(super) struct AclsLane;
#[derive(Clone)]
pub(super) struct QuotasLane;
#[derive(Clone)]
pub(super) struct UsersLane;

impl Lane for AclsLane {
    const ID: LaneId = LaneId::Acls;

    async fn read(&mut self, context: &Context) -> Result<Reading, Problem> {
        let acls = context.admin.acls().await.map_err(|fault| ACLS.explain(fault))?;
        context.projection.acls.store(Some(Arc::new(acls)));
        Ok(Reading::Whole)
    }
}

impl Lane for QuotasLane {
    const ID: LaneId = LaneId::Quotas;

    async fn read(&mut self, context: &Context) -> Result<Reading, Problem> {
        let quotas = context.admin.quotas().await.map_err(|fault| QUOTAS.explain(fault))?;
        context.projection.quotas.store(Some(Arc::new(quotas)));
        Ok(Reading::Whole)
    }
}

impl Lane for UsersLane {
    const ID: LaneId = LaneId::Users;

    async fn read(&mut self, context: &Context) -> Result<Reading, Problem> {
        let users = context.admin.scram_users().await.map_err(|fault| USERS.explain(fault))?;
        context.projection.users.store(Some(Arc::new(users)));
        Ok(Reading::Whole)
    }
}
