//! What planning needs to know of groups.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Changes, Item, ItemValue, PlanSummary, Step, counted, listed, not_found};
use crate::kafka::{Commit, CommitExtras, KafkaError};
use crate::model::{ErrorCode, Named, Problem};
use crate::projection::{Group, GroupKind};

/// A group as it is now. One that does not exist has no members and no commits.
pub(super) struct GroupSnapshot {
    pub group: Result<Group, Problem>,
    pub commits: Vec<Commit>,
}

impl GroupSnapshot {
    pub fn commit(&self, topic: &str, partition: i32) -> Option<&Commit> {
        let place = self.commits.binary_search_by(|commit| (&*commit.topic, commit.partition).cmp(&(topic, partition)));
        place.ok().map(|place| &self.commits[place])
    }

    pub fn committed(&self, topic: &str, partition: i32) -> Option<i64> {
        self.commit(topic, partition).map(|commit| commit.offset)
    }

    /// From the group's commit there to this offset, or to none. The metadata stays, since it is the application's.
    /// The leader epoch was that of the old offset's record, and does not.
    pub fn step_to(&self, group: &str, topic: &str, partition: i32, after: Option<i64>) -> Step {
        let item = Item::Offset { group: group.to_owned(), topic: topic.to_owned(), partition };
        let commit = self.commit(topic, partition);
        let commit_before = commit.map(|commit| commit.extras.clone()).unwrap_or_default();
        let kept = CommitExtras { metadata: commit_before.metadata.clone(), leader_epoch: None };
        let step =
            Step::new(item, ItemValue::of_number(commit.map(|commit| commit.offset)), ItemValue::of_number(after));
        Step { commit_before, commit_after: after.map(|_| kept).unwrap_or_default(), ..step }
    }

    pub fn require_found(&self) -> Result<&Group, Problem> {
        self.group.as_ref().map_err(Clone::clone)
    }

    /// Its members by client and host, or `None` if it is empty.
    pub fn members(&self) -> Option<String> {
        let group = self.group.as_ref().ok()?;
        match group.members.as_deref() {
            Some([]) => None,
            Some(members) => {
                Some(listed(members.iter().map(|member| format!("{} on {}", member.client_id, member.host))))
            }
            None => Some("members that klane cannot list".to_owned()),
        }
    }

    pub fn require_empty(&self) -> Result<(), Problem> {
        let (Ok(group), Some(members)) = (&self.group, self.members()) else { return Ok(()) };
        let next_step = "Stop them first. One that was killed stays until its session times out.";
        Err(Problem::new(
            ErrorCode::GroupActive,
            format!("the group `{}` is in use by {members}", group.name),
            next_step,
        ))
    }
}

impl Changes {
    /// Those that could be listed, and why some could not. Asking for a coordinator instead could create a topic.
    pub(super) async fn all_groups(&self) -> Result<(Vec<Arc<Group>>, Option<KafkaError>), Problem> {
        let brokers = self.client.metadata(Some(&[])).await?.topology.brokers;
        let listings = self.client.list_groups(&brokers.iter().map(|broker| broker.id).collect::<Vec<_>>()).await;
        let fault = listings.iter().find_map(|listing| listing.as_ref().err()).cloned();
        let groups = listings.into_iter().flatten().flatten().filter(|group| group.state.as_deref() != Some("Dead"));
        Ok((groups.map(Arc::new).collect(), fault))
    }

    pub(super) async fn group_snapshot(&self, name: &str) -> Result<GroupSnapshot, Problem> {
        let (groups, fault) = self.all_groups().await?;
        let Some(group) = groups.iter().find(|group| *group.name == *name) else {
            let missing = not_found(("group", Named::Groups), name, groups.iter().map(|group| &*group.name));
            return fault
                .map_or(Ok(GroupSnapshot { group: Err(missing), commits: Vec::new() }), |fault| Err(fault.into()));
        };
        if group.kind == GroupKind::Share {
            let cause = format!("`{name}` is a share group, which klane does not change");
            return Err(Problem::new(ErrorCode::Unsupported, cause, "Use kafka-share-groups."));
        }
        let one = std::slice::from_ref(group);
        let (mut described, mut commits) = tokio::join!(self.client.describe_groups(one), self.client.commits(one));
        let mut commits = commits.remove(0)?;
        commits.sort_by(|left, right| (&left.topic, left.partition).cmp(&(&right.topic, right.partition)));
        Ok(GroupSnapshot { group: Ok(described.remove(0)?), commits })
    }

    /// Adds the groups that have a commit in these topics or are assigned them. `lead` starts the sentence.
    pub(super) async fn note_readers(&self, summary: &mut PlanSummary, topics: &BTreeSet<&str>, lead: &str) {
        let (groups, mut is_partial) =
            self.all_groups().await.map_or((Vec::new(), true), |listing| (listing.0, listing.1.is_some()));
        let groups: Vec<_> = groups.into_iter().filter(|group| group.protocol != "connect").collect();
        let (described, commits) = tokio::join!(self.client.describe_groups(&groups), self.client.commits(&groups));
        let mut readers = Vec::new();
        for ((group, described), commits) in groups.iter().zip(described).zip(commits) {
            is_partial |= described.is_err() || commits.is_err() && group.kind != GroupKind::Share;
            let members = described.ok().and_then(|group| group.members).unwrap_or_default();
            let assigned = members.iter().flat_map(|member| &member.assignment).map(|(topic, _)| topic);
            if assigned
                .chain(commits.iter().flatten().map(|commit| &commit.topic))
                .any(|topic| topics.contains(&**topic))
            {
                readers.push((group.name.to_string(), members.len()));
            }
        }
        readers.sort();
        let named = listed(readers.iter().map(|(name, members)| format!("{name} ({})", counted(*members, "member"))));
        summary.add_note(match (readers.is_empty(), is_partial) {
            (true, false) => format!("{lead}: none that is visible to you."),
            (true, true) => format!("{lead}: unknown, since not all groups could be read."),
            (false, false) => format!("{lead}: {named}."),
            (false, true) => format!("{lead}: {named}, and perhaps others that could not be read."),
        });
        summary.groups = readers.into_iter().map(|(name, _)| name).collect();
    }
}
