//! DescribeShareGroupOffsets (KIP-932): below a partition's start offset, a share group is done with every record.

use std::collections::HashMap;
use std::sync::Arc;

use kafka_protocol::messages::DescribeShareGroupOffsetsRequest;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;

use super::groups::group_id;
use super::routing::{Answers, unanswered};
use super::{Admin, Commit, call};
use crate::kafka::Fault;
use crate::projection::Group;

impl Admin {
    pub(super) async fn start_offsets_at(
        &self,
        broker: i32,
        groups: Vec<Arc<Group>>,
    ) -> Result<Answers<Vec<Commit>>, Fault> {
        let wanted = |group: &Arc<Group>| {
            DescribeShareGroupOffsetsRequestGroup::default().with_group_id(group_id(group)).with_topics(None)
        };
        let request = call(0..=0, |_| {
            DescribeShareGroupOffsetsRequest::default().with_groups(groups.iter().map(wanted).collect())
        });
        let reply = match self.ask_broker(broker, &request).await {
            // 4.0 lists share groups but cannot tell their progress.
            Err(Fault::Unsupported { .. }) => return Ok(groups.iter().map(|_| Ok(Vec::new())).collect()),
            reply => reply?,
        };
        let found: HashMap<&str, _> = reply.groups.iter().map(|group| (group.group_id.as_str(), group)).collect();
        let answer = |group: &Arc<Group>| {
            let Some(found) = found.get(&*group.name) else { return unanswered() };
            Fault::check(found.error_code)?;
            let mut commits = Vec::new();
            for topic in &found.topics {
                let name = Arc::<str>::from(topic.topic_name.as_str());
                let started = topic.partitions.iter().filter(|p| p.error_code == 0 && p.start_offset >= 0);
                commits.extend(started.map(|p| Commit {
                    topic: name.clone(),
                    partition: p.partition_index,
                    offset: p.start_offset,
                }));
            }
            Ok(commits)
        };
        Ok(groups.iter().map(answer).collect())
    }
}
