//! Plans for ACLs, quotas and SCRAM users.

use super::edits::Edit;
use super::step::entity_name;
use super::topics::refuse_repeats;
use super::{ChangePlan, Changes, Item, ItemValue, PlanSummary, QuotaClient, counted, not_found, usage};
use crate::kafka::change::Mechanism;
use crate::model::number::parse_size;
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::projection::{Acl, Permission};

const NO_PASSWORDS: &str = "klane stores no password";
pub const QUOTAS: [&str; 5] = [
    "producer_byte_rate",
    "consumer_byte_rate",
    "request_percentage",
    "controller_mutation_rate",
    "connection_creation_rate",
];

/// A SCRAM password to set for a user.
pub struct Password {
    pub user: String,
    pub mechanism: Mechanism,
    pub password: String,
    pub iterations: i32,
}

impl Password {
    pub const ITERATIONS: i32 = 8192;
}

/// Of a quota: a number, or a size.
pub fn parse_limit(text: &str) -> Result<f64, Problem> {
    let number = text.trim().parse().ok().or_else(|| parse_size(text.trim()).map(|bytes| bytes as f64));
    number.ok_or_else(|| usage(format!("`{text}` is not a limit"), "Write a number, or a size such as 5MB."))
}

impl Changes {
    pub(super) async fn plan_acls(&self, mut acls: Vec<Acl>, after: ItemValue) -> Result<ChangePlan, Problem> {
        acls.sort();
        acls.dedup();
        let principal = &acls.first().ok_or_else(|| usage("no ACL was named", "Give an operation."))?.principal;
        let steps = self.steps_to(acls.iter().map(|acl| (Item::Acl(acl.clone()), after.clone())).collect()).await?;
        let destroys = after == ItemValue::Absent;
        if destroys && steps.is_empty() {
            let next_step = advice![Named::Acls, " lists them. The pattern, permission and host must match too."];
            return Err(Problem::new(ErrorCode::NotFound, format!("{principal} has no such ACL"), next_step));
        }
        let title =
            format!("{} {} for {principal}", if destroys { "Delete" } else { "Create" }, counted(steps.len(), "ACL"));
        let mut summary = PlanSummary { steps, destroys, ..PlanSummary::undoable(title, principal) };
        if acls.iter().any(|acl| acl.permission == Permission::Deny) && !destroys {
            summary.add_note("A denial wins over every ACL that allows, and may lock out your own user.");
        }
        self.plan_of(summary, Edit::Plain).await
    }

    pub(super) async fn plan_quotas(
        &self,
        entity: QuotaClient,
        limits: Vec<(String, Option<f64>)>,
    ) -> Result<ChangePlan, Problem> {
        refuse_repeats(limits.iter().map(|(key, _)| key))?;
        let mut wanted = Vec::new();
        for (key, limit) in limits {
            if !QUOTAS.contains(&key.as_str()) {
                return Err(usage(format!("{key} is not a quota"), format!("Use one of: {}.", QUOTAS.join(", "))));
            }
            if limit.is_some_and(|limit| !limit.is_finite() || limit <= 0.0) {
                return Err(usage(format!("{key} must be above 0"), "To lift a limit, delete it."));
            }
            let after = limit.map_or(ItemValue::Absent, |limit| ItemValue::Text(limit.to_string()));
            wanted.push((Item::Quota { entity: entity.clone(), key }, after));
        }
        let name = entity.iter().find_map(|(_, name)| name.as_deref()).unwrap_or("default");
        let summary = PlanSummary::undoable(format!("Change quotas of {}", entity_name(&entity)), name);
        self.plan_of(PlanSummary { steps: self.steps_to(wanted).await?, ..summary }, Edit::Plain).await
    }

    pub(super) async fn plan_password(&self, password: Password) -> Result<ChangePlan, Problem> {
        let user = &password.user;
        if password.password.is_empty() || user.is_empty() {
            return Err(usage("the user's name or password is empty", "Give both."));
        }
        if !(4096..=16_384).contains(&password.iterations) {
            return Err(usage("Kafka takes 4096 to 16384 iterations", "Give a number between those."));
        }
        let item = Item::User { user: user.clone(), mechanism: password.mechanism.name().to_owned() };
        let steps = self.steps_to(vec![(item, ItemValue::Secret)]).await?;
        let destroys = steps.iter().any(|step| step.before == ItemValue::Secret);
        let title =
            if destroys { format!("Replace the password of {user}") } else { format!("Create the user {user}") };
        let summary =
            PlanSummary { steps, destroys, final_because: Some(NO_PASSWORDS), ..PlanSummary::new(title, user) };
        self.plan_of(summary, Edit::Password(password)).await
    }

    pub(super) async fn plan_delete_user(&self, user: &str, only: Option<Mechanism>) -> Result<ChangePlan, Problem> {
        let mechanisms = [Mechanism::Sha256, Mechanism::Sha512]
            .into_iter()
            .filter(|&mechanism| only.is_none_or(|only| only == mechanism));
        let item = |mechanism: Mechanism| Item::User { user: user.to_owned(), mechanism: mechanism.name().to_owned() };
        let steps = self.steps_to(mechanisms.map(|mechanism| (item(mechanism), ItemValue::Absent)).collect()).await?;
        if steps.is_empty() {
            return Err(not_found(
                ("user", Named::Users),
                user,
                self.client.scram_users().await?.iter().map(|known| known.name.as_str()),
            ));
        }
        let summary = PlanSummary {
            steps,
            notes: vec!["Its ACLs and quotas stay, and so do its open connections.".into()],
            destroys: true,
            final_because: Some(NO_PASSWORDS),
            ..PlanSummary::new(format!("Delete the user {user}"), user)
        };
        self.plan_of(summary, Edit::Plain).await
    }
}
