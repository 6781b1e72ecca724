//! Asks the brokers whether they would take a plan, so that a refusal comes before the question and not half way.

use std::collections::BTreeSet;

use super::{Changes, Item, ItemValue, PlanExecutor, PlanSummary, Step, listed};
use crate::kafka::Rights;
use crate::kafka::change::{ChangeError, Validator};
use crate::model::{ErrorCode, Problem};
use crate::projection::Operation;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource<'a> {
    Cluster,
    Group(&'a str),
    Topic(&'a str),
}

impl Changes {
    pub(super) async fn validate(&self, summary: &mut PlanSummary, work: &dyn PlanExecutor) -> Result<(), Problem> {
        if summary.steps.is_empty() {
            return Ok(());
        }
        let mut needed: Vec<_> = summary.steps.iter().flat_map(|step| needs(step, &step.after)).collect();
        // A commit is deleted by itself only with Read on its topic, and along with its group without.
        if !matches!(summary.steps[0].item, Item::Group { .. }) {
            needed.extend(summary.steps.iter().filter_map(|step| match &step.item {
                Item::Offset { topic, .. } => Some((Resource::Topic(topic), Operation::Read)),
                _ => None,
            }));
        }
        let missing = self.missing(needed).await;
        if !missing.is_empty() {
            let next_step = "Ask for that ACL, or log in as another user. Nothing was changed.";
            return Err(Problem::new(ErrorCode::Denied, format!("this user needs {}", listed(missing)), next_step));
        }
        match work.validate(&Validator::new(self.client.clone()), &summary.steps).await {
            Ok(()) => {}
            Err(ChangeError::Refused(problem)) => return Err(problem),
            Err(ChangeError::Unknown(problem)) => {
                summary.add_note(format!("The broker has not confirmed that it would take this: {}.", problem.cause));
            }
        }
        // Deleting commits and writing them take different rights.
        let undoing = summary.steps.iter().filter(|step| matches!(step.item, Item::Offset { .. }));
        let undoing = undoing.filter(|step| step.before == ItemValue::Absent || step.after == ItemValue::Absent);
        let missing = self.missing(undoing.flat_map(|step| needs(step, &step.before)).collect()).await;
        if !missing.is_empty() {
            summary.add_note(format!("To undo this, this user would need {}.", listed(missing)));
        }
        Ok(())
    }

    /// Those of these rights that the brokers say this user lacks, in words. Where they do not say, none is.
    async fn missing(&self, needed: Vec<(Resource<'_>, Operation)>) -> Vec<String> {
        let topic = |(resource, _): &(Resource<'_>, _)| match resource {
            Resource::Topic(name) => Some((*name).to_owned()),
            _ => None,
        };
        let topics: BTreeSet<String> = needed.iter().filter_map(topic).collect();
        let topics = match Vec::from_iter(topics.iter().map(String::as_str)) {
            none if none.is_empty() => Default::default(),
            names => self.client.topic_rights(&names).await.unwrap_or_default(),
        };
        let mut missing = Vec::new();
        for resource in needed.iter().map(|&(resource, _)| resource).collect::<BTreeSet<_>>() {
            let (rights, name) = match resource {
                Resource::Cluster => (self.client.cluster_rights().await.ok(), "the cluster".to_owned()),
                Resource::Group(group) => (self.group_rights(group).await, format!("the group {group}")),
                Resource::Topic(topic) => (topics.get(topic).copied(), format!("the topic {topic}")),
            };
            let rights = rights.unwrap_or_default();
            let lacking = needed.iter().filter(|&&(other, operation)| other == resource && rights.lacks(operation));
            missing.extend(lacking.map(|(_, operation)| format!("{operation:?} on {name}")).collect::<BTreeSet<_>>());
        }
        // All on the cluster allows deleting any topic, and the topic's own rights do not show that.
        if !missing.is_empty() && needed.iter().all(|need| matches!(need, (Resource::Topic(_), Operation::Delete))) {
            let rights = self.client.cluster_rights().await.unwrap_or_default();
            missing.retain(|_| rights.allows(Operation::ClusterAction) != Some(true));
        }
        missing
    }

    async fn group_rights(&self, name: &str) -> Option<Rights> {
        let (groups, _) = self.all_groups().await.ok()?;
        self.client.group_rights(groups.iter().find(|group| *group.name == *name)?).await.ok()
    }
}

/// The rights that it takes to give the step's item this value, unless `validate_only` checks them.
fn needs<'a>(step: &'a Step, value: &ItemValue) -> Vec<(Resource<'a>, Operation)> {
    use Operation::{Alter, Delete, Read, Write};
    use Resource::{Cluster, Group, Topic};
    match (&step.item, value) {
        (Item::Offset { group, .. } | Item::Group { group }, ItemValue::Absent) => vec![(Group(group), Delete)],
        (Item::Offset { group, topic, .. }, _) => vec![(Group(group), Read), (Topic(topic), Read)],
        (Item::Records { topic, .. }, _) => vec![(Topic(topic), Write)],
        (Item::Topic { topic }, ItemValue::Absent) | (Item::LogStart { topic, .. }, _) => vec![(Topic(topic), Delete)],
        (Item::Acl(_) | Item::User { .. } | Item::Replicas { .. } | Item::Leader { .. }, _) => vec![(Cluster, Alter)],
        _ => Vec::new(),
    }
}
