//! Which offsets of which partitions a selection means, from watermarks read at that moment.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::config::{Isolation, TimeSlack};
use crate::kafka::batch::BatchError;
use crate::kafka::fetch::LogSource;
use crate::kafka::{Client, EpochMark, KafkaError, LogBounds, PartitionRef};
use crate::model::{ErrorCode, Gap, GapReason, Problem, Warning, WarningKind, text};
use crate::projection::{Topic, TopicId};
use crate::query::Narrowing;
use crate::records::{LogEnds, Selection, topics};

/// How many partitions a warning names before it counts the rest.
const NAMED_IN_WARNING: usize = 3;
/// Most records that come late are less late than this.
const LIKELY_SLACK: Duration = Duration::from_secs(300);

/// One partition of one incarnation of a topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LogId {
    pub topic: Arc<str>,
    pub topic_id: TopicId,
    pub partition: i32,
}

impl LogId {
    pub fn gap(&self, offsets: Option<Range<i64>>, cause: &GapCause) -> Gap {
        Gap {
            topic: self.topic.clone(),
            partition: self.partition,
            from: offsets.as_ref().map(|offsets| offsets.start),
            to: offsets.map(|offsets| offsets.end),
            reason: cause.reason,
            detail: cause.detail.clone(),
        }
    }
}

/// Why some offsets could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GapCause {
    pub reason: GapReason,
    pub detail: String,
}

impl GapCause {
    pub fn new(reason: GapReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }

    pub fn expired() -> Self {
        Self::new(GapReason::Expired, "retention or a deletion removed these offsets before they were read")
    }

    pub fn undecodable() -> Self {
        Self::new(GapReason::Undecodable, "these records do not decode, so the query could not test them")
    }

    pub fn damaged(error: BatchError) -> Self {
        let next_step = "If it stays so, the damage is on the broker's disk, and another replica may be sound.";
        Self::new(GapReason::Damaged, format!("{error}, so its records are left out. {next_step}"))
    }

    pub fn cancelled() -> Self {
        Self::new(GapReason::Cancelled, "the read was stopped before it got here")
    }
}

impl From<KafkaError> for GapCause {
    fn from(error: KafkaError) -> Self {
        Self::new(error.gap_reason(), Problem::from(error).to_string())
    }
}

/// One partition in a read's plan.
#[derive(Clone, Debug)]
pub struct PlannedLog {
    pub id: LogId,
    /// Its topic's place in the plan.
    pub topic: usize,
    pub leader: Option<i32>,
    pub leader_epoch: Option<i32>,
    pub extent: Result<Extent, GapCause>,
}

impl PlannedLog {
    pub fn partition_ref(&self) -> PartitionRef {
        PartitionRef { topic: self.id.topic.clone(), partition: self.id.partition, leader: self.leader }
    }

    pub fn mark(&self) -> Option<EpochMark> {
        self.extent.as_ref().ok()?.mark
    }

    pub fn held_back(&self) -> Option<Range<i64>> {
        self.extent.as_ref().ok()?.held_back.clone()
    }

    pub fn source(&self) -> LogSource {
        LogSource {
            partition: self.partition_ref(),
            topic_id: self.id.topic_id,
            leader_epoch: self.leader_epoch,
            mark: self.mark(),
            end: self.extent.as_ref().map_or(0, |extent| extent.end),
        }
    }
}

/// A partition's offsets, and those of them that a read wants.
#[derive(Clone, Debug)]
pub struct Extent {
    pub start: i64,
    /// The last stable offset under committed isolation: a fetch from beyond it gives neither records nor an end.
    pub end: i64,
    /// An open transaction keeps `end` below the high watermark.
    pub has_open_transaction: bool,
    /// The part of `start..end` that the selection leaves.
    pub wanted: Range<i64>,
    /// What the selection would leave of the offsets that the transaction holds back.
    pub held_back: Option<Range<i64>>,
    /// From here on the timestamps have passed the upper time bound, so a match is a record that came late.
    pub late_from: Option<i64>,
    pub mark: Option<EpochMark>,
}

impl Extent {
    /// All of a log with no open transaction.
    pub fn whole(Range { start, end }: Range<i64>) -> Self {
        Self {
            start,
            end,
            has_open_transaction: false,
            wanted: start..end,
            held_back: None,
            late_from: None,
            mark: None,
        }
    }

    /// The wanted offsets at which a match is unlikely.
    pub fn late(&self) -> Option<Range<i64>> {
        Some(self.late_from?.max(self.wanted.start)..self.wanted.end).filter(|late| !late.is_empty())
    }

    /// The transactions below this offset have ended since the plan was made.
    pub fn release(&mut self, stable_end: i64) {
        let Some(held) = self.held_back.take_if(|held| held.start < stable_end) else { return };
        let end = held.end.min(stable_end);
        self.wanted = if self.wanted.is_empty() { held.start } else { self.wanted.start }..end;
        (self.end, self.held_back) = (end, (end < held.end).then_some(end..held.end));
    }
}

/// The partitions and offsets that a selection means.
#[derive(Clone, Debug, Default)]
pub struct ReadPlan {
    pub cluster_id: Option<String>,
    /// By name.
    pub topics: Vec<Arc<Topic>>,
    /// By topic and partition.
    pub logs: Vec<PlannedLog>,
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

impl ReadPlan {
    pub async fn new(
        client: &Client,
        selection: &Selection,
        isolation: Isolation,
        time_slack: TimeSlack,
    ) -> Result<Self, Problem> {
        let (cluster_id, topics) = topics::resolve(client, &selection.topics).await?;
        check_partitions(&topics, selection)?;
        let narrowing = narrowing(selection);
        let mut indexes = Vec::new();
        let mut partitions = Vec::new();
        for (index, topic) in topics.iter().enumerate() {
            for (partition, described) in PartitionRef::all_of(topic).zip(&topic.partitions) {
                if selection.has_partition(described.id) && narrowing.allows_partition(described.id) {
                    indexes.push(index);
                    partitions.push((partition, described.leader_epoch));
                }
            }
        }
        let slack = match time_slack {
            TimeSlack::Unset => Some(LIKELY_SLACK),
            TimeSlack::All => None,
            TimeSlack::StopAfter(slack) => Some(slack),
        };
        let past_until =
            narrowing.until.zip(slack).map(|(until, slack)| until.saturating_add(slack.as_millis() as i64));
        let bounds = client.log_bounds(&partitions, [narrowing.since, past_until]).await;

        let mut notes =
            PlanNotes { stops_after: slack.filter(|_| time_slack != TimeSlack::Unset), ..PlanNotes::default() };
        let mut plan = Self { cluster_id, ..Self::default() };
        for ((topic, (partition, leader_epoch)), bounds) in indexes.into_iter().zip(partitions).zip(bounds) {
            let id = LogId { topic: partition.topic, topic_id: topics[topic].id, partition: partition.partition };
            let extent = bounds.map_err(GapCause::from).map(|mut bounds| {
                if isolation == Isolation::Uncommitted {
                    bounds.stable_end = bounds.high_watermark;
                }
                notes.extent(&id, bounds, &narrowing.offsets)
            });
            plan.logs.push(PlannedLog { id, topic, leader: partition.leader, leader_epoch, extent });
        }
        plan.topics = topics;
        plan.warnings = notes.warnings(&plan.logs);
        plan.gaps = notes.expired;
        Ok(plan)
    }

    /// From offsets that were known earlier: for each topic, those of each of its partitions.
    pub fn remembered(known: Vec<(Arc<Topic>, Vec<Range<i64>>)>, selection: &Selection) -> Result<Self, Problem> {
        let narrowing = narrowing(selection);
        let mut notes = PlanNotes::default();
        let mut plan = Self { topics: known.iter().map(|(topic, _)| topic.clone()).collect(), ..Self::default() };
        check_partitions(&plan.topics, selection)?;
        for (index, (topic, logs)) in known.into_iter().enumerate() {
            for (partition, log) in topic.partitions.iter().map(|partition| partition.id).zip(logs) {
                if selection.has_partition(partition) && narrowing.allows_partition(partition) {
                    let id = LogId { topic: topic.name.clone(), topic_id: topic.id, partition };
                    let (start, end) = (log.start, log.end);
                    let bounds =
                        LogBounds { start, stable_end: end, high_watermark: end, at_times: [None; 2], mark: None };
                    let extent = Ok(notes.extent(&id, bounds, &narrowing.offsets));
                    plan.logs.push(PlannedLog { id, topic: index, leader: None, leader_epoch: None, extent });
                }
            }
        }
        Ok(Self { gaps: notes.expired, ..plan })
    }

    pub fn ends(&self) -> LogEnds {
        let end = |log: &PlannedLog| log.extent.as_ref().ok().map(|extent| extent.end);
        LogEnds(Arc::new(self.logs.iter().map(|log| (log.id.clone(), (end(log), log.mark()))).collect()))
    }

    /// Whether the log's leader did not answer, and another replica could take over.
    pub fn may_get_new_leader(&self, log: &PlannedLog) -> bool {
        let is_silent = |cause: &GapCause| matches!(cause.reason, GapReason::Timeout | GapReason::Unavailable);
        let mut partitions = self.topics[log.topic].partitions.iter();
        log.extent.as_ref().is_err_and(is_silent)
            && partitions.any(|known| known.id == log.id.partition && known.leader.is_some() && known.in_sync.len() > 1)
    }

    pub fn transaction_warning(&self) -> Option<Warning> {
        let describe = |log: &PlannedLog| {
            let LogId { topic, partition, .. } = &log.id;
            let held = log.held_back()?;
            let first = log.extent.as_ref().ok()?.end;
            Some(format!("{topic} p{partition} at offset {first} ({} more wait)", held.end - first))
        };
        let held_back: Vec<String> = self.logs.iter().filter_map(describe).collect();
        let (named, others) = held_back.split_at(held_back.len().min(NAMED_IN_WARNING));
        let others = if others.is_empty() { String::new() } else { format!(" and {} more partitions", others.len()) };
        let message = format!(
            "an open transaction holds back {}{others}; --isolation uncommitted reads past it",
            named.join(", ")
        );
        (!named.is_empty()).then(|| Warning::new(WarningKind::OpenTransaction, message))
    }

    /// The place and extent of a partition, in a plan of one topic.
    pub fn sole_log(&self, partition: i32) -> Result<(usize, Extent), Problem> {
        if self.topics.len() != 1 {
            let next_step = "Open a single topic, or go to a time.";
            return Err(Problem::new(ErrorCode::Usage, "an offset belongs to one topic", next_step));
        }
        let index = self.logs.iter().position(|log| log.id.partition == partition).ok_or_else(|| {
            let next_step = "Name one of the partitions being read.";
            Problem::new(ErrorCode::NotFound, format!("partition {partition} is not among those selected"), next_step)
        })?;
        let unreadable = |cause: GapCause| {
            Problem::new(cause.reason.error_code(), format!("partition {partition} cannot be read"), cause.detail)
        };
        Ok((index, self.logs[index].extent.clone().map_err(unreadable)?))
    }

    /// A fetch names its topic, and would splice a recreated one onto the old one, so only the ids can tell.
    pub async fn replaced_since(&self, client: &Client) -> Vec<Gap> {
        let names: Vec<Arc<str>> = self.topics.iter().map(|topic| topic.name.clone()).collect();
        let Ok(metadata) = client.metadata(Some(&names)).await else { return Vec::new() };
        let cause = GapCause::new(GapReason::Deleted, "the topic was recreated during the read; run it again");
        let replaced = |log: &&PlannedLog| metadata.topic(&log.id.topic).is_ok_and(|now| now.id != log.id.topic_id);
        let wanted = |log: &PlannedLog| log.extent.as_ref().ok().map(|extent| extent.wanted.clone());
        self.logs.iter().filter(replaced).map(|log| log.id.gap(wanted(log), &cause)).collect()
    }
}

fn check_partitions(topics: &[Arc<Topic>], selection: &Selection) -> Result<(), Problem> {
    let Some(widest) = topics.iter().max_by_key(|topic| topic.partitions.len()) else { return Ok(()) };
    let exists = |wanted: &&i32| widest.partitions.iter().any(|partition| partition.id == **wanted);
    selection.partitions.iter().find(|wanted| !exists(wanted)).map_or(Ok(()), |missing| {
        let next_step = format!("Its partitions are 0 to {}.", widest.partitions.len().saturating_sub(1));
        Err(Problem::new(ErrorCode::NotFound, format!("`{}` has no partition {missing}", widest.name), next_step))
    })
}

/// What the plan's reader should hear of, gathered log by log.
#[derive(Default)]
struct PlanNotes {
    /// The user's `time_slack`.
    stops_after: Option<Duration>,
    stopped_at_slack: bool,
    expired: Vec<Gap>,
}

impl PlanNotes {
    fn extent(&mut self, id: &LogId, bounds: LogBounds, asked: &Range<i64>) -> Extent {
        let LogBounds { start, high_watermark, at_times: [since, past_until], mark, .. } = bounds;
        let end = bounds.stable_end.min(high_watermark).max(start);
        let from = start.max(asked.start).max(since.unwrap_or(0));
        let mut to = high_watermark.min(asked.end);
        if let Some(stop) = past_until.filter(|_| self.stops_after.is_some()) {
            self.stopped_at_slack |= stop.max(from) < to;
            to = to.min(stop);
        }
        let gone = asked.start.max(0)..asked.end;
        if !gone.is_empty() && gone.end <= start {
            self.expired.push(id.gap(Some(gone), &GapCause::expired()));
        }
        Extent {
            has_open_transaction: end < high_watermark,
            wanted: from.min(end)..to.max(from).min(end),
            held_back: Some(from.max(end)..to).filter(|held| !held.is_empty()),
            late_from: past_until.filter(|_| self.stops_after.is_none()),
            mark,
            ..Extent::whole(start..end)
        }
    }

    fn warnings(&self, logs: &[PlannedLog]) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(slack) = self.stops_after.filter(|_| self.stopped_at_slack) {
            let message = format!(
                "the read stopped {} past the upper time bound, so records that came later still were not tested; \
                 without tuning.time_slack it reads to the end",
                text::span(slack)
            );
            warnings.push(Warning::new(WarningKind::TimeSlack, message));
        }
        let emptied = logs.iter().map(|log| {
            log.extent.as_ref().ok().filter(|e| e.start == e.end && !e.has_open_transaction).map(|e| e.start)
        });
        if let Some(expired @ 1..) = emptied.sum::<Option<i64>>() {
            let message = format!("nothing is left to read: all {expired} offsets have expired or were deleted");
            warnings.push(Warning::new(WarningKind::Expired, message));
        }
        warnings
    }
}
