//! Deleting topics, by name or by glob. The plan fixes which ones, so a topic that comes later is safe.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::edits::Edit;
use super::offsets::partitions_of;
use super::run::cancelled;
use super::topics::GONE;
use super::{
    ApplyContext, ChangePlan, Changes, Item, ItemValue, OffsetTarget, PlanSummary, Step, counted, listed,
    refuse_internal,
};
use crate::kafka::change::{ChangeError, Outcomes};
use crate::model::{ErrorCode, Problem};
use crate::projection::{Topic, TopicId};
use crate::records::topics::{is_glob, resolve};

const AT_ONCE: usize = 8;

impl Changes {
    pub(super) async fn plan_delete_topics(&self, patterns: &[String]) -> Result<ChangePlan, Problem> {
        for name in patterns.iter().filter(|pattern| !is_glob(pattern)) {
            self.open_topic(name).await?;
        }
        let (_, found) = resolve(&self.client, patterns).await?;
        let (topics, internal): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|topic| refuse_internal(&topic.name, topic.internal).is_ok());
        if let ([], [first, ..]) = (&topics[..], &internal[..]) {
            refuse_internal(&first.name, true)?;
        }
        // Typing the number shows that the user has seen how far a glob reaches.
        let (title, name, readers) = match &topics[..] {
            [only] => (format!("Delete the topic {}", only.name), only.name.to_string(), "Groups that read it"),
            _ => {
                let name = counted(topics.len(), "topic");
                (format!("Delete {name}: {}", listed(patterns.iter().cloned())), name, "Groups that read them")
            }
        };
        let steps = Vec::from_iter(topics.iter().map(|topic| self.deletion(topic)));
        let mut summary = PlanSummary {
            steps: stream::iter(steps).buffered(AT_ONCE).collect().await,
            destroys: true,
            final_because: Some(GONE),
            ..PlanSummary::new(title, &name)
        };
        if !internal.is_empty() {
            let names = listed(internal.iter().map(|topic| topic.name.to_string()));
            summary.add_note(format!("Internal topics are left alone: {names}."));
        }
        let names: BTreeSet<&str> = topics.iter().map(|topic| &*topic.name).collect();
        self.note_readers(&mut summary, &names, readers).await;
        self.plan_of(summary, Edit::DeleteTopics(topics.iter().map(|topic| topic.id).collect())).await
    }

    async fn deletion(&self, topic: &Topic) -> Step {
        // A topic with no leader is a common one to delete.
        let logs = self.locate(&partitions_of(topic, &[]).unwrap_or_default(), OffsetTarget::Latest).await;
        let records = logs.map_or_else(
            |_| "an unknown number of records".to_owned(),
            |logs| format!("up to {}", counted(logs.iter().map(|(log, _)| log.end - log.start).sum::<i64>(), "record")),
        );
        Step::new(Item::Topic { topic: topic.name.to_string() }, ItemValue::Present, ItemValue::Absent)
            .noting(format!("{}, {records}", counted(topic.partitions.len(), "partition")))
    }
}

fn names(run: &ApplyContext) -> impl Iterator<Item = &str> {
    run.steps().iter().filter_map(|step| step.item.whole_topic())
}

/// Fails unless each name still belongs to the topic that the plan showed.
pub(super) async fn check(run: &ApplyContext, ids: &[TopicId]) -> Result<(), Problem> {
    let wanted: Vec<Arc<str>> = names(run).map(Arc::from).collect();
    let metadata = run.changes.client.metadata(Some(&wanted)).await?;
    for (name, id) in wanted.iter().zip(ids) {
        if metadata.topic(name)?.id != *id {
            let cause = format!("nothing was changed, because `{name}` was deleted and made again since the plan");
            return Err(Problem::new(ErrorCode::Moved, cause, "Plan it again."));
        }
    }
    Ok(())
}

pub(super) async fn send(run: &ApplyContext, ids: &[TopicId]) -> Outcomes {
    let deletions = Vec::from_iter(names(run).zip(ids).map(|(name, id)| delete(run, name, *id)));
    stream::iter(deletions).buffered(AT_ONCE).collect().await
}

async fn delete(run: &ApplyContext, name: &str, id: TopicId) -> Result<(), ChangeError> {
    if run.link.is_cancelled() {
        return Err(ChangeError::Refused(cancelled()));
    }
    run.writer.delete_topic(name, id).await
}
