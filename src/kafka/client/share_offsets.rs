//! DescribeShareGroupOffsets, version 1 (KIP-1226).
//!
//! A share group acknowledges records in any order, so its start offset does not give its lag. The broker counts that.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Buf;
use kafka_protocol::messages::DescribeShareGroupOffsetsRequest;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;

use super::commits::{FailedCommit, GroupCommits};
use super::groups::group_id;
use super::raw_requests::{FlexibleReader, GroupReply, RawRequest};
use super::routing::{RoutedResults, unanswered};
use super::{Client, Commit, call};
use crate::kafka::KafkaError;
use crate::projection::{Group, GroupKind};

/// A commit; or a share group's start offset, with its lag.
type GroupOffset = (Commit, Option<i64>);

struct ShareOffsets {
    group: String,
    commits: Result<GroupCommits<GroupOffset>, KafkaError>,
}

impl GroupReply for ShareOffsets {
    const KEY: i16 = 90;
    const VERSION: i16 = 1;
    type Like = DescribeShareGroupOffsetsRequest;

    fn read(fields: &mut FlexibleReader) -> anyhow::Result<Self> {
        let group = fields.text()?;
        let topics = fields.structs(topic)?;
        let error_code = fields.0.try_get_i16()?;
        let _message = fields.text()?;
        Ok(Self { group, commits: KafkaError::check(error_code).map(|()| topics.into_iter().flatten().collect()) })
    }
}

fn topic(fields: &mut FlexibleReader) -> anyhow::Result<GroupCommits<GroupOffset>> {
    let topic = Arc::<str>::from(fields.text()?);
    let _id = fields.bytes(16)?;
    let partitions = fields.structs(|fields| {
        let partition = fields.int()?;
        let offset = fields.0.try_get_i64()?;
        let _epoch = fields.int()?;
        let lag = fields.0.try_get_i64()?;
        let error_code = fields.0.try_get_i16()?;
        let _message = fields.text()?;
        let position = (error_code == 0 && lag >= 0)
            .then(|| (Commit { topic: topic.clone(), partition, offset, extras: Default::default() }, Some(lag)));
        Ok(FailedCommit::of(&topic, partition, error_code).map(Err).or(position.map(Ok)))
    })?;
    Ok(partitions.into_iter().flatten().collect())
}

impl Client {
    /// In the order of `groups`, each by the request that its kind needs.
    pub async fn positions(&self, groups: &[Arc<Group>]) -> RoutedResults<GroupCommits<GroupOffset>> {
        let is_share = |group: &Arc<Group>| group.kind == GroupKind::Share;
        let (sharing, committing): (Vec<_>, Vec<_>) = groups.iter().cloned().partition(is_share);
        let (shares, commits) = tokio::join!(
            self.ask_coordinators(&sharing, |broker, batch| self.share_offsets_at(broker, batch)),
            self.fetch_commits(&committing),
        );
        let plain = |commits: GroupCommits<Commit>| commits.into_iter().map(|commit| Ok((commit?, None))).collect();
        let mut shares = shares.into_iter();
        let mut commits = commits.into_iter().map(|commits| commits.map(plain));
        groups.iter().filter_map(|group| if is_share(group) { shares.next() } else { commits.next() }).collect()
    }

    async fn share_offsets_at(
        &self,
        broker: i32,
        groups: Vec<Arc<Group>>,
    ) -> Result<RoutedResults<GroupCommits<GroupOffset>>, KafkaError> {
        let wanted = |group: &Arc<Group>| {
            DescribeShareGroupOffsetsRequestGroup::default().with_group_id(group_id(group)).with_topics(None)
        };
        let named = || DescribeShareGroupOffsetsRequest::default().with_groups(groups.iter().map(wanted).collect());
        let reply = match self.ask_broker(broker, &call(1..=1, |_| RawRequest::<ShareOffsets>(named()))).await {
            // Before 4.2 a broker lists share groups but does not count their lag.
            Err(KafkaError::Unsupported { .. }) => return Ok(groups.iter().map(|_| Ok(Vec::new())).collect()),
            reply => reply?,
        };
        let mut found: HashMap<String, _> = reply.0.into_iter().map(|answer| (answer.group, answer.commits)).collect();
        Ok(groups.iter().map(|group| found.remove(&*group.name).unwrap_or_else(unanswered)).collect())
    }
}
