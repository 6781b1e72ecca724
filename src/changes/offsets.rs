//! Plans that move or delete a group's commits.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::edits::Edit;
use super::groups::GroupSnapshot;
use super::{ChangePlan, Changes, Item, ItemValue, PlanSummary, Step, counted, usage};
use crate::kafka::{OffsetSpec, PartitionRef};
use crate::model::{ErrorCode, Named, Problem, advice, time};
use crate::projection::Topic;

/// A group, and which of its partitions a change is about.
#[derive(Clone, Debug, Default)]
pub struct GroupScope {
    pub group: String,
    /// None means every topic that the group has a commit in.
    pub topics: Vec<String>,
    /// None means all.
    pub partitions: Vec<i32>,
}

/// Where a group's commits are to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetTarget {
    Earliest,
    Latest,
    Offset(i64),
    /// From the present commit.
    Shift(i64),
    /// The first record from these epoch milliseconds on, or with none the end.
    Time(i64),
}

impl OffsetTarget {
    /// `earliest`, `latest`, an offset, a shift such as `+5` or `-5`, or a time. No offset has 13 digits.
    pub fn parse(text: &str, now: impl Into<time::Now>) -> Result<Self, Problem> {
        let text = text.trim();
        Ok(match (text.to_ascii_lowercase().as_str(), text.parse()) {
            ("earliest", _) => Self::Earliest,
            ("latest", _) => Self::Latest,
            (_, Ok(shift)) if text.starts_with(['+', '-']) => Self::Shift(shift),
            (_, Ok(offset)) if text.len() < 13 => Self::Offset(offset),
            _ => {
                Self::Time(time::TypedTime::read(text, &now.into())?.map(time::TypedTime::millis).ok_or_else(|| {
                    let forms =
                        "earliest, latest, an offset, a shift such as +5, or a time such as -15m or 2024-05-01T12:00";
                    usage(format!("\"{text}\" is not a position"), format!("Write {forms}."))
                })?)
            }
        })
    }
}

impl fmt::Display for OffsetTarget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => out.write_str("the earliest offsets"),
            Self::Latest => out.write_str("the latest offsets"),
            Self::Offset(offset) => write!(out, "offset {offset}"),
            Self::Shift(shift) => write!(out, "{shift:+} from its commits"),
            Self::Time(millis) => out.write_str(&time::format_rfc3339(*millis)),
        }
    }
}

/// All of them, if none is named.
pub(super) fn partitions_of(topic: &Topic, named: &[i32]) -> Result<Vec<PartitionRef>, Problem> {
    if let Some(missing) = named.iter().find(|&&id| topic.partitions.iter().all(|partition| partition.id != id)) {
        let next_step = format!("It has 0 to {}.", topic.partitions.len().saturating_sub(1));
        return Err(Problem::new(
            ErrorCode::NotFound,
            format!("`{}` has no partition {missing}", topic.name),
            next_step,
        ));
    }
    Ok(PartitionRef::all_of(topic).filter(|log| named.is_empty() || named.contains(&log.partition)).collect())
}

impl Changes {
    async fn log_offsets(&self, partitions: &[PartitionRef], at: OffsetSpec) -> Result<Vec<i64>, Problem> {
        let answers = self.client.log_offsets(partitions, at).await.into_iter().zip(partitions);
        let placed = |problem: Problem, it: &PartitionRef| Problem {
            cause: format!("{} p{}: {}", it.topic, it.partition, problem.cause),
            ..problem
        };
        answers.map(|(answer, partition)| answer.map_err(|fault| placed(fault.into(), partition))).collect()
    }

    /// Each partition's log, and the offset that the position asks for, which may lie outside it. A shift is left as it is.
    pub(super) async fn locate(
        &self,
        partitions: &[PartitionRef],
        position: OffsetTarget,
    ) -> Result<Vec<(Range<i64>, i64)>, Problem> {
        let starts = self.log_offsets(partitions, OffsetSpec::Start).await?;
        let ends = self.log_offsets(partitions, OffsetSpec::End).await?;
        if let OffsetTarget::Offset(offset) = position
            && ends.iter().all(|&end| end < offset)
            && let Some(millis) = time::recent_time(offset, time::now_ms())
        {
            let next_step = format!("For that time, write {}. For the end, write latest.", time::format_shown(millis));
            return Err(usage(format!("{offset} is past the end as an offset, and could be a time"), next_step));
        }
        let wanted = match position {
            OffsetTarget::Earliest => starts.clone(),
            OffsetTarget::Latest => ends.clone(),
            OffsetTarget::Offset(number) | OffsetTarget::Shift(number) => vec![number; partitions.len()],
            OffsetTarget::Time(millis) => {
                let found = self.log_offsets(partitions, OffsetSpec::Time(millis)).await?;
                found.into_iter().zip(&ends).map(|(found, &end)| found.min(end)).collect()
            }
        };
        Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end.max(start)).zip(wanted).collect())
    }

    pub(super) async fn partitions_in(
        &self,
        scope: &GroupScope,
        group_snapshot: &GroupSnapshot,
    ) -> Result<Vec<PartitionRef>, Problem> {
        let mut topics = Vec::new();
        for name in scope.topics.iter().collect::<BTreeSet<_>>() {
            topics.push(self.topic(name).await?);
        }
        if topics.is_empty() {
            group_snapshot.require_found()?;
            let names: BTreeSet<Arc<str>> = group_snapshot.commits.iter().map(|commit| commit.topic.clone()).collect();
            topics.extend(self.client.metadata(Some(&Vec::from_iter(names))).await?.topology.topics.into_values());
        }
        match topics.as_slice() {
            [] => Err(usage(
                format!("`{}` has no commit in any topic", scope.group),
                advice!["Name one with ", Named::TopicOption, "."],
            )),
            [only] => partitions_of(only, &scope.partitions),
            _ if scope.partitions.is_empty() => {
                Ok(topics.iter().flat_map(|topic| PartitionRef::all_of(topic)).collect())
            }
            _ => Err(usage("a partition belongs to one topic", advice!["Name it with ", Named::TopicOption, "."])),
        }
    }

    pub(super) async fn plan_reset(&self, scope: &GroupScope, to: OffsetTarget) -> Result<ChangePlan, Problem> {
        let group = &scope.group;
        if group.is_empty() {
            return Err(usage("the group's name is empty", advice![Named::Groups, " lists them."]));
        }
        let group_snapshot = self.group_snapshot(group).await?;
        group_snapshot.require_empty()?;
        let partitions = self.partitions_in(scope, &group_snapshot).await?;
        let mut summary = PlanSummary::undoable(format!("Reset {group} to {to}"), group);
        let mut clamped = 0;
        let mut uncommitted = 0;
        for (partition, (log, wanted)) in partitions.iter().zip(self.locate(&partitions, to).await?) {
            let before = group_snapshot.committed(&partition.topic, partition.partition);
            let wanted = match (to, before) {
                (OffsetTarget::Shift(shift), Some(before)) => before.saturating_add(shift),
                (OffsetTarget::Shift(_), None) => {
                    uncommitted += 1;
                    continue;
                }
                _ => wanted,
            };
            let after = wanted.clamp(log.start, log.end);
            clamped += usize::from(after != wanted);
            let lag = |offset: i64| log.end - offset.clamp(log.start, log.end);
            let note =
                format!("lag {}→ {}", before.map_or(String::new(), |offset| format!("{} ", lag(offset))), lag(after));
            let step = group_snapshot.step_to(group, &partition.topic, partition.partition, Some(after)).noting(note);
            summary.steps.extend((before != Some(after)).then_some(step));
        }
        if uncommitted == partitions.len() {
            return Err(usage(format!("`{group}` has no commit there to shift"), "Give an offset or a time instead."));
        }
        if let Err(missing) = &group_snapshot.group {
            summary.add_note(advice![
                format!("The group `{group}` was not found, so this creates it. "),
                missing.next_step.clone()
            ]);
        }
        if clamped > 0 {
            let partitions = counted(clamped, "partition");
            summary.add_note(format!("In {partitions} that lies outside the log, so its nearer end is used."));
        }
        if uncommitted > 0 {
            summary.add_note(format!("Left alone, with no commit to shift: {}.", counted(uncommitted, "partition")));
        }
        self.plan_of(summary, Edit::Plain).await
    }

    pub(super) async fn plan_delete_offsets(&self, scope: &GroupScope) -> Result<ChangePlan, Problem> {
        let group = &scope.group;
        let group_snapshot = self.group_snapshot(group).await?;
        group_snapshot.require_found()?;
        group_snapshot.require_empty()?;
        let partitions = self.partitions_in(scope, &group_snapshot).await?;
        let deletions = partitions.iter().map(|log| group_snapshot.step_to(group, &log.topic, log.partition, None));
        let summary = PlanSummary {
            steps: deletions.filter(|step| step.before != ItemValue::Absent).collect(),
            notes: vec![STARTS_OVER.into()],
            destroys: true,
            ..PlanSummary::undoable(format!("Delete offsets of {group}"), group)
        };
        self.plan_of(summary, Edit::Plain).await
    }

    pub(super) async fn plan_delete_group(&self, group: &str) -> Result<ChangePlan, Problem> {
        let group_snapshot = self.group_snapshot(group).await?;
        group_snapshot.require_found()?;
        group_snapshot.require_empty()?;
        let itself = Step::new(Item::Group { group: group.to_owned() }, ItemValue::Present, ItemValue::Absent);
        let deletions = group_snapshot
            .commits
            .iter()
            .map(|commit| group_snapshot.step_to(group, &commit.topic, commit.partition, None));
        let unseen = "Any commit in a topic that you may not see goes too, and cannot be restored.";
        let summary = PlanSummary {
            steps: [itself].into_iter().chain(deletions).collect(),
            notes: vec![STARTS_OVER.into(), unseen.into()],
            destroys: true,
            final_because: group_snapshot.commits.is_empty().then_some("it has no commit to restore"),
            ..PlanSummary::undoable(format!("Delete the group {group}"), group)
        };
        self.plan_of(summary, Edit::Plain).await
    }
}

const STARTS_OVER: &str = "With no commit, a consumer starts where its auto.offset.reset says.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_shifts_and_times_are_told_apart() {
        for (text, position) in [
            (" EARLIEST", OffsetTarget::Earliest),
            ("15", OffsetTarget::Offset(15)),
            ("-15", OffsetTarget::Shift(-15)),
            ("+15", OffsetTarget::Shift(15)),
            ("-15m", OffsetTarget::Time(100_000)),
            ("1700000000000", OffsetTarget::Time(1_700_000_000_000)),
            ("1970-01-02", OffsetTarget::Time(86_400_000)),
        ] {
            assert_eq!(OffsetTarget::parse(text, 1_000_000), Ok(position), "{text}");
        }
        assert!(OffsetTarget::parse("first", 0).unwrap_err().next_step.to_string().contains("earliest"));
    }
}
