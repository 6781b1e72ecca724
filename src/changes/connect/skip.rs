//! Where a sink stands in its topics, and the plan that moves it past a record.

use std::sync::Arc;
use std::time::Duration;

use super::FoundConnector;
use super::commit::MovingCommit;
use crate::changes::offsets::partitions_of;
use crate::changes::{ChangePlan, Changes, OffsetTarget, PlanSummary, counted, usage};
use crate::connect::{overrides_brokers, sink_of};
use crate::model::{ErrorCode, Named, Problem, advice, text, time};
use crate::projection::connectors::RunState;

/// Which of a sink's records to skip. The engine looks for what is left out.
#[derive(Clone, Debug)]
pub struct SinkSkip {
    /// A topic, and one of its partitions.
    pub partition: Option<(String, i32)>,
    /// The last record to skip. Any unread ones before it are skipped too.
    pub offset: Option<i64>,
    /// How long to watch the tasks afterwards.
    pub watch: Duration,
}

/// Where a sink stands in a partition that has unread offsets.
#[derive(Clone, Debug)]
pub struct SinkPosition {
    pub topic: Arc<str>,
    pub partition: i32,
    pub committed: Option<i64>,
    /// The offset that it reads next.
    pub next: i64,
    /// Its batches hold one record, so it fails exactly at its commit.
    pub takes_single_records: bool,
    pub has_failed_task: bool,
}

impl Changes {
    /// In all the sink's topics, or in this partition alone.
    pub async fn sink_positions(&self, name: &str, only: Option<&(String, i32)>) -> Result<Vec<SinkPosition>, Problem> {
        self.client.ask_and_recognise().await?;
        self.positions_of(&self.find_connector(name).await?, only).await
    }

    async fn positions_of(
        &self,
        connector: &FoundConnector,
        only: Option<&(String, i32)>,
    ) -> Result<Vec<SinkPosition>, Problem> {
        let FoundConnector { client, name } = connector;
        let config = connector.config().await?;
        let status = client.status(name).await?;
        let has_failed_task = status.task_states().values().any(|&state| state == RunState::Failed);
        if !status.is_sink(&config) {
            return Err(usage(
                format!("`{name}` is a source, which reads no topic"),
                "Only a sink's record can be skipped.",
            ));
        }
        // Kafka 3.5, which Confluent numbers 7.5, gives offsets but cannot change them.
        if client
            .worker()
            .await?
            .version
            .is_some_and(|version| version.starts_with("3.5.") || version.starts_with("7.5."))
        {
            return Err(client.lacks_offsets());
        }
        let commits = client.sink_offsets(name).await?;
        let sink = sink_of(name, &config);
        let topology = self.client.metadata(None).await?.topology;
        let mut names = sink.subscription.among(Some(topology.topics.keys()));
        if let Some((topic, _)) = only {
            if names.is_some_and(|names| names.iter().all(|name| **name != **topic)) {
                return Err(usage(
                    format!("`{name}` does not read `{topic}`"),
                    advice![Named::Connector, " lists its topics."],
                ));
            }
            names = Some(vec![self.topic(topic).await?.name.clone()]);
        }
        let names = names.unwrap_or_else(|| commits.keys().map(|(topic, _)| topic.as_str().into()).collect());
        let only_partitions = Vec::from_iter(only.map(|(_, partition)| *partition));
        let mut partitions = Vec::new();
        for topic in topology.topics.values().filter(|topic| names.contains(&topic.name)) {
            partitions.extend(partitions_of(topic, &only_partitions)?);
        }

        // Its own brokers may be another cluster, with a topic of the same name.
        let own_commits = if overrides_brokers(&config) { Some(self.group_snapshot(&sink.group).await?) } else { None };
        let consumer = |key: &str| config.get(&format!("consumer.override.{key}")).map(|value| value.trim());
        let starts_at_earliest =
            consumer("auto.offset.reset").is_none_or(|reset| reset.eq_ignore_ascii_case("earliest"));
        let mut positions = Vec::new();
        for (place, (log, _)) in partitions.iter().zip(self.locate(&partitions, OffsetTarget::Latest).await?) {
            let committed = commits.get(&(place.topic.to_string(), place.partition)).copied();
            if let Some(group) = &own_commits
                && (group.group.is_err() || group.committed(&place.topic, place.partition) != committed)
            {
                let cause = format!("`{name}` names brokers of its own, and its commits are not in this cluster");
                return Err(Problem::new(ErrorCode::WrongCluster, cause, "Use Connect's offsets API itself."));
            }
            let next = committed.filter(|commit| *commit >= log.start).or(starts_at_earliest.then_some(log.start));
            positions.extend(next.filter(|next| *next < log.end).map(|next| SinkPosition {
                topic: place.topic.clone(),
                partition: place.partition,
                committed,
                next,
                takes_single_records: consumer("max.poll.records") == Some("1"),
                has_failed_task,
            }));
        }
        Ok(positions)
    }

    pub(super) async fn plan_sink_skip(
        &self,
        connector: FoundConnector,
        skip: SinkSkip,
    ) -> Result<ChangePlan, Problem> {
        let name = connector.name.clone();
        let positions = self.positions_of(&connector, skip.partition.as_ref()).await?;
        let (position, offset) = match (positions.as_slice(), skip.offset) {
            ([position], Some(offset)) => (position, offset),
            ([], _) => {
                let next_step = advice![Named::Connector, " shows its lag."];
                return Err(Problem::new(
                    ErrorCode::NotFound,
                    format!("`{name}` has no unread record there"),
                    next_step,
                ));
            }
            _ => return Err(usage("an offset belongs to one partition", "Name the topic and the partition too.")),
        };
        let SinkPosition { topic, partition, committed, next, .. } = position;
        let place = format!("{topic} p{partition}");
        let record = match offset >= *next {
            true => self.record_from(topic, *partition, offset).await?.filter(|record| record.offset == offset),
            false => None,
        };
        let record = record.ok_or_else(|| {
            let cause = format!("{place} has no record at offset {offset} that `{name}` has yet to read");
            Problem::new(ErrorCode::NotFound, cause, format!("It reads from offset {next} on."))
        })?;
        let first = self.record_from(topic, *partition, *next).await?.map_or(offset, |first| first.offset);

        let which = if first < offset { format!("offsets {first} to {offset}") } else { format!("offset {offset}") };
        let mut summary = PlanSummary::undoable(format!("Skip {place} {which} for the connector {name}"), &name);
        if first < offset {
            summary.destroys = true;
            let others = counted(offset - first, "record");
            summary.add_note(format!(
                "Up to {others} before offset {offset} may never have been delivered, and will not be."
            ));
        }
        let written = record.millis().map(|millis| format!(", written {}", time::format_rfc3339(millis)));
        summary.add_note(format!(
            "The record at offset {offset} ({}{}) is saved to a file first{}, and stays in the topic.",
            text::size(record.view().size() as u64),
            written.unwrap_or_default(),
            if record.masked.is_some() { ", masked" } else { "" },
        ));
        let state = connector.target_state().await?;
        let work = MovingCommit {
            connector,
            topic: topic.to_string(),
            partition: *partition,
            from: *committed,
            to: Some(offset + 1),
            state_before: state,
            state_after: state,
            saved: Some(self.exact_json(record).await?),
            watch: skip.watch,
        };
        self.plan_commit_move(summary, work).await
    }
}
