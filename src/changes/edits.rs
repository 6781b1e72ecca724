//! Carries out steps that set an item's value: checks that nothing has moved, sends, and looks into unknown outcomes.

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};

use super::observe::moved;
use super::settle::SETTLING;
use super::{ApplyContext, Item, ItemValue, Password, PlanExecutor, Step, StepResult};
use crate::kafka::Commit;
use crate::kafka::change::{ChangeError, NewTopic, Outcomes, Validator};
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::payload::registry::write::NewSchema;
use crate::projection::TopicId;

/// What sending takes beyond the steps, and the journal does not get.
pub(super) enum Edit {
    Plain,
    CreateTopic(NewTopic),
    /// Of a topic whose steps destroy records, and must spare a later topic of its name.
    OfTopic(TopicId),
    /// The id of each step's topic.
    DeleteTopics(Vec<TopicId>),
    /// The values of the configs that are secret.
    Secrets(Vec<(String, String)>),
    Password(Password),
    Schema(NewSchema),
}

impl PlanExecutor for Edit {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            self.check(run).await?;
            let mut results = self.send(run).await?;
            look_into_unknown(run, &mut results).await;
            Ok(results)
        })
    }

    fn validate<'a>(&'a self, validator: &'a Validator, steps: &'a [Step]) -> BoxFuture<'a, Result<(), ChangeError>> {
        Box::pin(async move {
            match (&steps[0].item, self) {
                (_, Self::CreateTopic(topic)) => validator.create_topic(topic).await,
                (Item::Partitions { topic }, _) => validator.add_partitions(topic, total(steps)).await,
                (Item::Config { owner, .. }, _) => validator.alter_configs(owner, &self.configs(steps)).await,
                (Item::Quota { entity, .. }, _) => validator.alter_quotas(entity, &limits(steps)).await,
                _ => Ok(()),
            }
        })
    }
}

impl Edit {
    /// The user may have looked at the plan for a long time.
    async fn check(&self, run: &ApplyContext) -> Result<(), Problem> {
        let (changes, steps) = (&run.changes, run.steps());
        match (&steps[0].item, self) {
            (Item::Offset { group, .. } | Item::Group { group }, _) => {
                changes.group_snapshot(group).await?.require_empty()?
            }
            // The broker refuses a name that is taken.
            (_, Self::CreateTopic(_)) => return Ok(()),
            (_, Self::DeleteTopics(ids)) => return super::delete_topics::check(run, ids).await,
            (Item::LogStart { topic, .. }, Self::OfTopic(id)) => {
                let cause = format!("nothing was changed, because `{topic}` was deleted and made again since the plan");
                let is_same = changes.topic(topic).await?.id == *id;
                return if is_same { Ok(()) } else { Err(Problem::new(ErrorCode::Moved, cause, "Plan it again.")) };
            }
            _ => {}
        }
        let now = changes.observe_steps(steps).await?;
        let items = steps.iter().zip(&now).map(|(step, now)| (&step.item, &step.before, now));
        moved("the plan", items.filter(|(_, before, now)| !now.agrees_with(before))).map_or(Ok(()), Err)
    }

    async fn send(&self, run: &ApplyContext) -> Result<Vec<StepResult>, Problem> {
        let (writer, steps) = (&run.writer, run.steps());
        let all = |outcome: Result<(), ChangeError>| vec![outcome; steps.len()];
        let outcomes = match (&steps[0].item, self) {
            (Item::Group { group }, _) => all(writer.delete_group(group).await),
            (Item::Offset { group, .. }, _) => send_offsets(run, group).await,
            (_, Self::CreateTopic(topic)) => all(writer.create_topic(topic).await),
            (_, Self::DeleteTopics(ids)) => super::delete_topics::send(run, ids).await,
            (Item::Partitions { topic }, _) => all(writer.add_partitions(topic, total(steps)).await),
            (Item::LogStart { .. }, _) => {
                let deletions = steps.iter().filter_map(|step| match (&step.item, step.after.number()) {
                    (Item::LogStart { topic, partition }, Some(at)) => {
                        Some(writer.delete_records(topic, *partition, at))
                    }
                    _ => None,
                });
                stream::iter(Vec::from_iter(deletions)).buffered(8).collect().await
            }
            (Item::Config { owner, .. }, _) => all(writer.alter_configs(owner, &self.configs(steps)).await),
            (Item::Acl(_), _) => {
                let acl = |step: &Step| if let Item::Acl(acl) = &step.item { Some(acl.clone()) } else { None };
                let acls: Vec<_> = steps.iter().filter_map(acl).collect();
                match steps[0].after {
                    ItemValue::Absent => writer.delete_acls(&acls).await,
                    _ => writer.create_acls(&acls).await,
                }
            }
            (Item::Quota { entity, .. }, _) => all(writer.alter_quotas(entity, &limits(steps)).await),
            (_, Self::Password(Password { user, mechanism, password, iterations })) => {
                all(writer.alter_user(user, *mechanism, Some((password, *iterations))).await)
            }
            (Item::User { .. }, _) => {
                // A broker takes one change to a user in a request.
                let mut outcomes = Vec::new();
                for step in steps {
                    if let Item::User { user, mechanism } = &step.item {
                        outcomes.push(writer.alter_user(user, mechanism.parse()?, None).await);
                    }
                }
                outcomes
            }
            (_, Self::Schema(schema)) => return super::schemas::send(run, Some(schema)).await,
            (Item::Subject { .. } | Item::Compatibility { .. }, _) => return super::schemas::send(run, None).await,
            (
                item @ (Item::Topic { .. }
                | Item::Records { .. }
                | Item::Replicas { .. }
                | Item::Leader { .. }
                | Item::Connector(_)),
                _,
            ) => {
                let next_step = "The journal is damaged.";
                return Err(Problem::new(ErrorCode::Store, format!("the {item} cannot be restored"), next_step));
            }
        };
        Ok(outcomes.into_iter().map(StepResult::from).collect())
    }

    fn configs(&self, steps: &[Step]) -> Vec<(String, Option<String>)> {
        let value = |key: &String, after: &ItemValue| match (after, self) {
            (ItemValue::Secret, Self::Secrets(secrets)) => {
                secrets.iter().find(|secret| secret.0 == *key).map(|secret| secret.1.clone())
            }
            _ => after.text().map(str::to_owned),
        };
        keyed(steps).map(|(key, after)| (key.clone(), value(key, after))).collect()
    }
}

fn total(steps: &[Step]) -> i32 {
    steps[0].after.number().unwrap_or(0) as i32
}

fn limits(steps: &[Step]) -> Vec<(String, Option<f64>)> {
    keyed(steps).map(|(key, after)| (key.clone(), after.text().and_then(|text| text.parse().ok()))).collect()
}

fn keyed(steps: &[Step]) -> impl Iterator<Item = (&String, &ItemValue)> {
    steps.iter().filter_map(|step| match &step.item {
        Item::Config { key, .. } | Item::Quota { key, .. } => Some((key, &step.after)),
        _ => None,
    })
}

/// An undo may both restore commits and delete those that a reset added.
async fn send_offsets(run: &ApplyContext, group: &str) -> Outcomes {
    let mut commits = Vec::new();
    let mut deletions = Vec::new();
    for step in run.steps() {
        let Item::Offset { topic, partition, .. } = &step.item else { continue };
        match step.after.number() {
            Some(offset) => {
                let topic = topic.as_str().into();
                let extras = step.commit_after.clone();
                commits.push(Commit { topic, partition: *partition, offset, extras });
            }
            None => deletions.push((topic.clone(), *partition)),
        }
    }
    let committed = if commits.is_empty() { Vec::new() } else { run.writer.commit(group, &commits).await };
    let deleted = if deletions.is_empty() { Vec::new() } else { run.writer.delete_offsets(group, &deletions).await };
    let mut committed = committed.into_iter();
    let mut deleted = deleted.into_iter();
    let outcome = |step: &Step| if step.after.number().is_some() { committed.next() } else { deleted.next() };
    run.steps().iter().filter_map(outcome).collect()
}

/// A step that shows was done. One that does not stays unknown, since its request may still be on its way.
pub(super) async fn look_into_unknown(run: &ApplyContext, results: &mut [StepResult]) {
    // One secret looks like another.
    let unknown = run.steps().iter().zip(results).filter(|(step, result)| {
        matches!(result.outcome, Err(ChangeError::Unknown(_))) && !step.is_met_by(&step.before)
    });
    let (steps, results): (Vec<Step>, Vec<&mut StepResult>) = unknown.map(|(step, it)| (step.clone(), it)).unzip();
    let Some(problem) = results.first().and_then(|result| result.problem()) else { return };
    run.link.note(format!("The outcome is unknown: {}. Checking.", problem.cause)).await;
    let seen = match tokio::time::timeout(SETTLING, run.changes.wait_until_met(&steps, None)).await {
        Ok(true) => Ok(None),
        _ => run.changes.observe_steps(&steps).await.map(Some),
    };
    for (place, (step, result)) in steps.iter().zip(results).enumerate() {
        let finding = match &seen {
            Ok(Some(values)) if !step.is_met_by(&values[place]) => "It does not show yet, but may still be applied.",
            Ok(_) => {
                result.outcome = Ok(());
                continue;
            }
            Err(_) => "It could not be checked.",
        };
        if let Err(ChangeError::Unknown(problem)) = &mut result.outcome {
            problem.next_step = advice![finding, " Look before you try again; ", Named::Undo, " works either way."];
            if run.plan.summary.final_because.is_some() {
                problem.next_step = advice![finding, " Look before you try again."];
            }
        }
    }
}
