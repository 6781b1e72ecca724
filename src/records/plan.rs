//! Which offsets of which partitions a selection means, from watermarks read at that moment.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Ends, Selection, topics};
use crate::config::Isolation;
use crate::kafka::{Admin, At, Fault, PartitionRef};
use crate::model::{Gap, GapReason, Problem, Warning, WarningKind};
use crate::projection::{Topic, TopicId};
use crate::query::Narrowing;
use crate::text;

/// How many partitions a warning names before it counts the rest.
const NAMED_IN_WARNING: usize = 3;

/// One partition of one incarnation of a topic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LogId {
    pub topic: Arc<str>,
    pub topic_id: TopicId,
    pub partition: i32,
}

impl LogId {
    pub fn gap(&self, offsets: Option<Range<i64>>, obstacle: &Obstacle) -> Gap {
        Gap {
            topic: self.topic.clone(),
            partition: self.partition,
            from: offsets.as_ref().map(|offsets| offsets.start),
            to: offsets.map(|offsets| offsets.end),
            reason: obstacle.reason,
            detail: obstacle.detail.clone(),
        }
    }
}

/// Why some offsets could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: GapReason,
    pub detail: String,
}

impl Obstacle {
    pub fn new(reason: GapReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }

    pub fn expired() -> Self {
        Self::new(GapReason::Expired, "retention or a deletion removed these offsets before they were read")
    }

    pub fn undecodable() -> Self {
        Self::new(GapReason::Undecodable, "these records do not decode, so the query could not test them")
    }

    pub fn cancelled() -> Self {
        Self::new(GapReason::Cancelled, "the read was stopped before it got here")
    }
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Self {
        Self::new(fault.gap_reason(), Problem::from(fault).to_string())
    }
}

#[derive(Clone, Debug)]
pub struct Log {
    pub id: LogId,
    /// Its topic's place in the plan.
    pub topic: usize,
    pub leader: Option<i32>,
    pub extent: Result<Extent, Obstacle>,
}

impl Log {
    pub fn partition_ref(&self) -> PartitionRef {
        PartitionRef { topic: self.id.topic.clone(), partition: self.id.partition, leader: self.leader }
    }
}

#[derive(Clone, Debug)]
pub struct Extent {
    pub start: i64,
    /// The last stable offset under committed isolation: a fetch from beyond it gives neither records nor an end.
    pub end: i64,
    /// An open transaction keeps `end` below the high watermark.
    pub held_back: bool,
    /// The part of `start..end` that the selection leaves.
    pub wanted: Range<i64>,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub cluster_id: Option<String>,
    /// By name.
    pub topics: Vec<Arc<Topic>>,
    /// By topic and partition.
    pub logs: Vec<Log>,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Warning>,
}

/// The query's own narrowing, tightened by the selection's times.
pub fn narrowing(selection: &Selection) -> Narrowing {
    let mut narrowing = selection.query.as_ref().map(|query| query.narrowing()).unwrap_or_default();
    narrowing.since = narrowing.since.max(selection.since);
    narrowing.until = [narrowing.until, selection.until].into_iter().flatten().min();
    narrowing
}

impl Plan {
    pub async fn new(
        admin: &Admin,
        selection: &Selection,
        isolation: Isolation,
        time_slack: Option<Duration>,
    ) -> Result<Self, Problem> {
        let (cluster_id, topics) = topics::resolve(admin, &selection.topics).await?;
        check_partitions(&topics, selection)?;
        let narrowing = narrowing(selection);
        let mut chosen = Vec::new();
        for (place, topic) in topics.iter().enumerate() {
            let wanted =
                |p: &PartitionRef| selection.has_partition(p.partition) && narrowing.allows_partition(p.partition);
            chosen.extend(PartitionRef::all_of(topic).filter(wanted).map(|partition| (place, partition)));
        }
        let partitions: Vec<PartitionRef> = chosen.iter().map(|(_, partition)| partition.clone()).collect();

        let look_up = |at: Option<At>| {
            let partitions = &partitions;
            async move { Some(admin.log_offsets(partitions, at?).await) }
        };
        let slack_ms = time_slack.map(|slack| i64::try_from(slack.as_millis()).unwrap_or(i64::MAX));
        let stop_time = narrowing.until.zip(slack_ms).map(|(until, slack)| until.saturating_add(slack));
        let (starts, highs, firsts, stops) = tokio::join!(
            look_up(Some(At::Start)),
            look_up(Some(At::End)),
            look_up(narrowing.since.map(At::Time)),
            look_up(stop_time.map(At::Time)),
        );
        // Read after the high watermarks, a stable end is lower only if a transaction really is open.
        let answered: Vec<PartitionRef> = partitions
            .iter()
            .zip(highs.iter().flatten())
            .map(|(partition, high)| PartitionRef {
                leader: partition.leader.filter(|_| high.is_ok()),
                ..partition.clone()
            })
            .collect();
        let stables = match isolation {
            Isolation::Committed => Some(admin.log_offsets(&answered, At::StableEnd).await),
            Isolation::Uncommitted => None,
        };

        let mut notes = Notes::default();
        let mut plan = Self { cluster_id, ..Self::default() };
        for (place, (topic, partition)) in chosen.into_iter().enumerate() {
            let id = LogId { topic: partition.topic, topic_id: topics[topic].id, partition: partition.partition };
            let answer = |answers: &Option<Vec<Result<i64, Fault>>>, unasked: i64| {
                answers.as_ref().map_or(Ok(unasked), |answers| answers[place].clone())
            };
            let offsets = answer(&highs, 0).and_then(|high| {
                let (start, stable) = (answer(&starts, 0)?, answer(&stables, high)?);
                Ok(Offsets { start, stable, high, first: answer(&firsts, 0)?, stop: answer(&stops, i64::MAX)? })
            });
            let extent =
                offsets.map(|offsets| offsets.extent(&id, &narrowing.offsets, &mut notes)).map_err(Obstacle::from);
            plan.logs.push(Log { id, topic, leader: partition.leader, extent });
        }
        plan.topics = topics;
        plan.warnings = notes.warnings(&plan.logs, time_slack.unwrap_or_default());
        plan.gaps = notes.expired;
        Ok(plan)
    }

    /// From offsets that were known earlier: for each topic, those of each of its partitions.
    pub fn remembered(known: Vec<(Arc<Topic>, Vec<Range<i64>>)>, selection: &Selection) -> Result<Self, Problem> {
        let (narrowing, mut notes) = (narrowing(selection), Notes::default());
        let mut plan = Self { topics: known.iter().map(|(topic, _)| topic.clone()).collect(), ..Self::default() };
        check_partitions(&plan.topics, selection)?;
        for (place, (topic, logs)) in known.into_iter().enumerate() {
            for (partition, log) in topic.partitions.iter().map(|partition| partition.id).zip(logs) {
                if selection.has_partition(partition) && narrowing.allows_partition(partition) {
                    let id = LogId { topic: topic.name.clone(), topic_id: topic.id, partition };
                    let offsets =
                        Offsets { start: log.start, stable: log.end, high: log.end, first: 0, stop: i64::MAX };
                    let extent = Ok(offsets.extent(&id, &narrowing.offsets, &mut notes));
                    plan.logs.push(Log { id, topic: place, leader: None, extent });
                }
            }
        }
        Ok(Self { gaps: notes.expired, ..plan })
    }

    pub fn ends(&self) -> Ends {
        let known = self.logs.iter().map(|log| (log.id.clone(), log.extent.as_ref().ok().map(|extent| extent.end)));
        Ends(Arc::new(known.collect()))
    }

    /// The place and extent of a partition, in a plan of one topic.
    pub fn sole_log(&self, partition: i32) -> Result<(usize, Extent), Problem> {
        if self.topics.len() != 1 {
            return Err(Problem::new(
                "usage",
                "an offset belongs to one topic",
                "Open a single topic, or go to a time.",
            ));
        }
        let place = self.logs.iter().position(|log| log.id.partition == partition).ok_or_else(|| {
            let next_step = "Name one of the partitions being read.";
            Problem::new("not_found", format!("partition {partition} is not among those selected"), next_step)
        })?;
        let unreadable = |obstacle: Obstacle| {
            Problem::new(obstacle.reason.code(), format!("partition {partition} cannot be read"), obstacle.detail)
        };
        Ok((place, self.logs[place].extent.clone().map_err(unreadable)?))
    }

    /// A reader splices a recreated topic onto the old one without a word, so only the ids can tell.
    pub async fn replaced_since(&self, admin: &Admin) -> Vec<Gap> {
        let names: Vec<Arc<str>> = self.topics.iter().map(|topic| topic.name.clone()).collect();
        let Ok(metadata) = admin.metadata(Some(&names)).await else { return Vec::new() };
        let obstacle = Obstacle::new(GapReason::Deleted, "the topic was made again during the read; run it again");
        let replaced = |log: &&Log| metadata.topic(&log.id.topic).is_ok_and(|now| now.id != log.id.topic_id);
        let wanted = |log: &Log| log.extent.as_ref().ok().map(|extent| extent.wanted.clone());
        self.logs.iter().filter(replaced).map(|log| log.id.gap(wanted(log), &obstacle)).collect()
    }
}

fn check_partitions(topics: &[Arc<Topic>], selection: &Selection) -> Result<(), Problem> {
    let Some(widest) = topics.iter().max_by_key(|topic| topic.partitions.len()) else { return Ok(()) };
    let exists = |wanted: &&i32| widest.partitions.iter().any(|partition| partition.id == **wanted);
    selection.partitions.iter().find(|wanted| !exists(wanted)).map_or(Ok(()), |missing| {
        let next_step = format!("Its partitions are 0 to {}.", widest.partitions.len().saturating_sub(1));
        Err(Problem::new("not_found", format!("`{}` has no partition {missing}", widest.name), next_step))
    })
}

/// The brokers' answers about one partition.
struct Offsets {
    start: i64,
    stable: i64,
    high: i64,
    /// Of the first record at or after the lower time bound.
    first: i64,
    /// Of the first record `time_slack` or more past the upper time bound.
    stop: i64,
}

impl Offsets {
    fn extent(&self, id: &LogId, asked: &Range<i64>, notes: &mut Notes) -> Extent {
        let end = self.stable.max(self.start);
        let from = self.start.max(asked.start).max(self.first).min(end);
        let to = end.min(asked.end).max(from);
        let held_back = self.stable < self.high;
        if held_back && asked.end > end && self.stop > end {
            notes.held_back.push(format!(
                "{} p{} at offset {end} ({} more wait)",
                id.topic,
                id.partition,
                self.high - end
            ));
        }
        notes.stopped_at_slack |= self.stop.max(from) < to;
        let gone = asked.start.max(0)..asked.end;
        if !gone.is_empty() && gone.end <= self.start {
            notes.expired.push(id.gap(Some(gone), &Obstacle::expired()));
        }
        Extent { start: self.start, end, held_back, wanted: from..to.min(self.stop).max(from) }
    }
}

#[derive(Default)]
struct Notes {
    held_back: Vec<String>,
    stopped_at_slack: bool,
    expired: Vec<Gap>,
}

impl Notes {
    fn warnings(&self, logs: &[Log], time_slack: Duration) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if !self.held_back.is_empty() {
            let (named, others) = self.held_back.split_at(self.held_back.len().min(NAMED_IN_WARNING));
            let others =
                if others.is_empty() { String::new() } else { format!(" and {} more partitions", others.len()) };
            let message = format!(
                "an open transaction holds back {}{others}; --isolation uncommitted reads past it",
                named.join(", ")
            );
            warnings.push(Warning::new(WarningKind::OpenTransaction, message));
        }
        if self.stopped_at_slack {
            let message = format!(
                "the read stopped {} past the upper time bound, so records that came later still were not tested; \
                 tuning.time_slack = \"all\" reads to the end",
                text::span(time_slack)
            );
            warnings.push(Warning::new(WarningKind::TimeSlack, message));
        }
        let emptied = logs.iter().map(|log| log.extent.as_ref().ok().filter(|e| e.start == e.end).map(|e| e.start));
        if let Some(expired @ 1..) = emptied.sum::<Option<i64>>() {
            let message = format!("nothing is left to read: all {expired} offsets have expired or were deleted");
            warnings.push(Warning::new(WarningKind::Expired, message));
        }
        warnings
    }
}
