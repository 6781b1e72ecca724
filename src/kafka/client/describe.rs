//! A group's state and members, by the request that its kind needs.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest,
};

use super::groups::group_id;
use super::raw_requests::RawRequest;
use super::routing::{RoutedResults, unanswered};
use super::streams::StreamsGroup;
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Group, GroupKind, Member};

type Assignment = Vec<(Arc<str>, i32)>;
type DescribedGroups = HashMap<String, Result<(String, Vec<Member>), KafkaError>>;

/// The three replies name their parts alike, but share no type.
macro_rules! described {
    ($reply:expr, |$group:ident, $member:ident| $assignment:expr) => {
        $reply.groups.iter().map(|$group| {
            let members = $group.members.iter().map(|$member| {
                let mut assignment: Assignment = $assignment;
                assignment.sort();
                Member {
                    id: $member.member_id.to_string(),
                    client_id: $member.client_id.to_string(),
                    host: $member.client_host.trim_start_matches('/').to_owned(),
                    assignment,
                }
            });
            let outcome =
                KafkaError::check($group.error_code).map(|()| ($group.group_state.to_string(), members.collect()));
            ($group.group_id.to_string(), outcome)
        })
    };
    ($reply:expr) => {
        described!($reply, |group, member| {
            let topics = member.assignment.topic_partitions.iter();
            topics.flat_map(|topic| of_topic(&topic.topic_name, topic.partitions.iter().copied())).collect()
        })
    };
}

impl Client {
    /// The same groups, with their members. One of a kind that klane cannot describe comes back as it was.
    pub async fn describe_groups(&self, groups: &[Arc<Group>]) -> Vec<Result<Group, KafkaError>> {
        self.ask_coordinators(groups, |broker, batch| self.describe_at(broker, batch)).await
    }

    /// Whether this user may describe a group of any name. A broker checks the right before it looks for the group.
    pub async fn may_describe_any_group(&self) -> Result<bool, KafkaError> {
        let request = call(0..=5, |_| DescribeGroupsRequest::default().with_groups(vec![GroupId("klane".into())]));
        let reply = self.ask_any(&request).await?;
        Ok(!reply.groups.iter().any(|group| KafkaError::check(group.error_code).is_err_and(|error| error.is_denied())))
    }

    async fn describe_at(&self, broker: i32, groups: Vec<Arc<Group>>) -> Result<RoutedResults<Group>, KafkaError> {
        let ids = |kind| groups.iter().filter(|group| group.kind == kind).map(|group| group_id(group)).collect();
        let any = |kind| groups.iter().any(|group| group.kind == kind);
        let mut found = DescribedGroups::new();
        if any(GroupKind::Classic) {
            let request = call(0..=5, |_| DescribeGroupsRequest::default().with_groups(ids(GroupKind::Classic)));
            let reply = self.ask_broker(broker, &request).await?;
            found.extend(described!(reply, |group, member| match group.protocol_type.as_str() {
                "consumer" => classic_assignment(member.member_assignment.clone()).unwrap_or_default(),
                // Connect and others put bytes of their own here.
                _ => Vec::new(),
            }));
        }
        if any(GroupKind::Consumer) {
            let request =
                call(0..=1, |_| ConsumerGroupDescribeRequest::default().with_group_ids(ids(GroupKind::Consumer)));
            found.extend(described!(self.ask_broker(broker, &request).await?));
        }
        if any(GroupKind::Share) {
            let request = call(1..=1, |_| ShareGroupDescribeRequest::default().with_group_ids(ids(GroupKind::Share)));
            match self.ask_broker(broker, &request).await {
                // 4.0 lists share groups but has only a preview of this request.
                Err(KafkaError::Unsupported { .. }) => {}
                reply => found.extend(described!(reply?)),
            }
        }
        if any(GroupKind::Streams) {
            let named = || ConsumerGroupDescribeRequest::default().with_group_ids(ids(GroupKind::Streams));
            match self.ask_broker(broker, &call(0..=0, |_| RawRequest::<StreamsGroup>(named()))).await {
                // In 4.1 it is a preview, and off by default.
                Err(KafkaError::Unsupported { .. }) => {}
                reply => found.extend(reply?.0.into_iter().map(|group| {
                    (group.name, KafkaError::check(group.error_code).map(|()| (group.state, group.members)))
                })),
            }
        }
        let answer = |group: &Arc<Group>| match found.remove(&*group.name) {
            Some(outcome) => outcome.map(|(state, members)| Group {
                state: Some(state),
                members: Some(members),
                coordinator: broker,
                ..Group::clone(group)
            }),
            None if matches!(group.kind, GroupKind::Classic | GroupKind::Consumer) => unanswered(),
            None => Ok(Group::clone(group)),
        };
        Ok(groups.iter().map(answer).collect())
    }
}

fn of_topic(topic: &str, partitions: impl Iterator<Item = i32>) -> impl Iterator<Item = (Arc<str>, i32)> {
    let topic = Arc::<str>::from(topic);
    partitions.map(move |partition| (topic.clone(), partition))
}

/// Any client may write these bytes, and the crate's decoder would allocate whatever count they claim.
fn classic_assignment(mut bytes: Bytes) -> Option<Assignment> {
    let _version = bytes.try_get_i16().ok()?;
    let mut assignment = Vec::new();
    for _ in 0..bytes.try_get_i32().ok()? {
        let length = usize::try_from(bytes.try_get_i16().ok()?).ok().filter(|&length| length <= bytes.len())?;
        let topic = bytes.split_to(length);
        let count = usize::try_from(bytes.try_get_i32().ok()?).ok().filter(|&count| count <= bytes.len() / 4)?;
        assignment.extend(of_topic(str::from_utf8(&topic).ok()?, (0..count).map(|_| bytes.get_i32())));
    }
    Some(assignment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_an_assignment_and_refuses_counts_that_the_bytes_cannot_hold() {
        let read = |bytes: &'static [u8]| classic_assignment(Bytes::from_static(bytes));
        assert_eq!(
            read(b"\0\x03\0\0\0\x01\0\x01t\0\0\0\x02\0\0\0\x00\0\0\0\x07\xff\xff\xff\xff"),
            Some(vec![("t".into(), 0), ("t".into(), 7)])
        );
        assert_eq!(read(b""), None);
        assert_eq!(read(b"\0\x03\x7f\xff\xff\xff"), None);
        assert_eq!(read(b"\0\x03\0\0\0\x01\0\x01t\x7f\xff\xff\xff"), None);
    }
}
