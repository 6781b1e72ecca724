//! ACLs, quotas and SCRAM users: one request each.

use std::sync::Arc;
use std::time::Duration;

use super::optional::LaneResource;
use super::{Context, Lane, Reading, Trouble};
use crate::config::Tuning;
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

    fn period(tuning: &Tuning) -> Duration {
        tuning.acls_period
    }

    async fn read(&mut self, context: &Context) -> Result<Reading, Trouble> {
        let acls = context.admin.acls().await.map_err(|fault| ACLS.explain(fault))?;
        context.projection.acls.store(Some(Arc::new(acls)));
        Ok(Reading::Whole)
    }
}

impl Lane for QuotasLane {
    const ID: LaneId = LaneId::Quotas;

    fn period(tuning: &Tuning) -> Duration {
        tuning.quotas_period
    }

    async fn read(&mut self, context: &Context) -> Result<Reading, Trouble> {
        let quotas = context.admin.quotas().await.map_err(|fault| QUOTAS.explain(fault))?;
        context.projection.quotas.store(Some(Arc::new(quotas)));
        Ok(Reading::Whole)
    }
}

impl Lane for UsersLane {
    const ID: LaneId = LaneId::Users;

    fn period(tuning: &Tuning) -> Duration {
        tuning.users_period
    }

    async fn read(&mut self, context: &Context) -> Result<Reading, Trouble> {
        let users = context.admin.scram_users().await.map_err(|fault| USERS.explain(fault))?;
        context.projection.users.store(Some(Arc::new(users)));
        Ok(Reading::Whole)
    }
}
