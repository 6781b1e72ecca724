//! Where a group's lag is heading, and when retention will reach what it has not read.

use std::time::Duration;

use super::group_analysis::{GroupAnalysis, between};
use super::topics::{topic_configs, topic_sizes, topic_watermarks};
use crate::model::text;
use crate::projection::{GroupOffsets, LaneId, PartitionOffsets, Snapshot, Topic};

/// Changes of lag smaller than these shares of what was written meanwhile are noise.
const GROWTH: f64 = 0.1;
const SHRINKAGE: f64 = 0.02;
/// Members commit at different moments, so the samples say little before two default intervals have passed.
/// The reads that see those ten seconds begin and end may be a little closer together.
const MIN_HISTORY: Duration = Duration::from_secs(8);
/// The samples are out of date when no commit has come for this long, and for three times its last gap.
const MIN_SILENCE: Duration = Duration::from_secs(30);

/// Where a group's lag is heading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LagForecast {
    pub direction: LagDirection,
    /// Offsets a second.
    pub read_rate: f64,
    pub write_rate: f64,
    /// How long it was measured for.
    pub over: Duration,
}

/// Whether a group's lag grows or shrinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LagDirection {
    /// Its commits bring it to the end.
    Level,
    Steady,
    Growing,
    Shrinking {
        catch_up: Duration,
    },
}

impl LagDirection {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl LagForecast {
    /// `None` until commits have been seen at three reads, and once they have stopped.
    pub(super) fn of(offsets: &GroupOffsets) -> Option<Self> {
        let all = offsets.lag_history.samples.as_slice();
        let [oldest, .., previous, last] = all else { return None };
        if last.at - oldest.at < MIN_HISTORY || offsets.read_at - last.at > MIN_SILENCE.max((last.at - previous.at) * 3)
        {
            return None;
        }
        // After a peak, only the way down says how soon it will be over.
        let peak = (0..all.len()).max_by_key(|&index| all[index].lag)?;
        let is_past_peak = (last.lag as f64) < all[peak].lag as f64 * (1.0 - GROWTH);
        let lag_history = if is_past_peak { &all[peak..] } else { all };
        let first = lag_history[0];
        let middle = lag_history[lag_history.len() / 2];
        let over = Some(last.at - first.at).filter(|over| !over.is_zero())?;
        let read = last.committed.saturating_sub(first.committed) as f64;
        let written = last.end.saturating_sub(first.end).max(0) as f64;
        let change = last.lag as f64 - first.lag as f64;
        // A group that began at the end will never read what lay before it.
        let has_not_grown = |commit: &&PartitionOffsets| commit.stall.is_some_and(|stall| stall.grown_at.is_none());
        let skipped = offsets.partitions.iter().filter(has_not_grown).filter_map(PartitionOffsets::unread_at_most);
        let sure_lag = skipped.fold(last.lag, u64::saturating_sub);
        let direction = if sure_lag <= last.committed.abs_diff(previous.committed).saturating_mul(2) {
            LagDirection::Level
        } else if change > written * GROWTH && (first.lag..last.lag).contains(&middle.lag) {
            LagDirection::Growing
        } else if -change > written * SHRINKAGE {
            let seconds = last.lag as f64 / -change * over.as_secs_f64();
            LagDirection::Shrinking { catch_up: Duration::try_from_secs_f64(seconds).ok()? }
        } else {
            LagDirection::Steady
        };
        Some(Self { direction, read_rate: read / over.as_secs_f64(), write_rate: written / over.as_secs_f64(), over })
    }

    pub fn catch_up(&self) -> Option<Duration> {
        if let LagDirection::Shrinking { catch_up } = self.direction { Some(catch_up) } else { None }
    }

    pub fn words(&self) -> String {
        let rates = format!("reads {}/s of {}/s", per_second(self.read_rate), per_second(self.write_rate));
        match self.direction {
            LagDirection::Level => format!("keeping up at {}/s", per_second(self.read_rate)),
            LagDirection::Steady => format!("not catching up: {rates}"),
            LagDirection::Growing => format!("falling behind: {rates}"),
            LagDirection::Shrinking { catch_up } => format!("catches up in about {}: {rates}", text::span(catch_up)),
        }
    }
}

pub(super) fn per_second(rate: f64) -> String {
    if rate < 9.95 { format!("{rate:.1}") } else { text::count(rate.round() as u64) }
}

/// How soon the oldest unread record may go if the commit stays. Brokers delete whole segments, so often it is later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expiry {
    pub left: Duration,
    /// Of the room that the config gives, in hundredths.
    pub used: u8,
    pub config: &'static str,
}

/// The limits at which a topic's old records are deleted.
pub(super) struct Retention<'a> {
    topic: &'a Topic,
    millis: Option<f64>,
    bytes: Option<f64>,
}

impl<'a> Retention<'a> {
    /// `None` where nothing expires. The error is the lane that has not given the topic's configs.
    pub fn of(snapshot: &'a Snapshot, name: &str) -> Result<Option<Self>, LaneId> {
        let Some(topic) = snapshot.topology.as_ref().and_then(|topology| topology.topics.get(name)) else {
            return Ok(None);
        };
        let Some(Ok(configs)) = topic_configs(snapshot, topic) else { return Err(LaneId::Configs) };
        let limit = |name| configs.get(name)?.parse::<u64>().ok().map(|limit| limit as f64);
        let deletes = configs.get("cleanup.policy").is_some_and(|policy| policy.contains("delete"));
        Ok(deletes.then(|| Self { topic, millis: limit("retention.ms"), bytes: limit("retention.bytes") }))
    }

    pub fn lacks_sizes(&self, snapshot: &Snapshot) -> bool {
        self.bytes.is_some() && topic_sizes(snapshot, self.topic).is_none()
    }
}

impl Expiry {
    pub(super) fn of(analysis: &GroupAnalysis, commit: &PartitionOffsets, retention: &Retention) -> Option<Self> {
        let lag = commit.lag().filter(|_| analysis.has_unread(commit))?;
        let topic = retention.topic;
        let expiry = |config, limit: f64, used: f64, per_second: f64| {
            let left = Duration::try_from_secs_f64((limit - used).max(0.0) / per_second).ok()?;
            Some(Self { left, used: (used / limit.max(1.0) * 100.0).min(100.0) as u8, config })
        };
        let by_time = retention.millis.and_then(|limit| {
            let age = match analysis.present_backlog(commit) {
                Some(backlog) => between(backlog.written.from_ms?, analysis.offsets.read_at_ms),
                None => analysis.behind(commit)?,
            };
            expiry("retention.ms", limit, age.as_millis() as f64, 1000.0)
        });
        let by_size = retention.bytes.and_then(|limit| {
            let marks =
                topic_watermarks(analysis.snapshot, topic)?.partitions.get(usize::try_from(commit.partition).ok()?)?;
            let held = marks.records().filter(|&held| held > 0)?;
            let each = topic_sizes(analysis.snapshot, topic)?.of_partition(commit.partition)? as f64 / held as f64;
            expiry("retention.bytes", limit, lag as f64 * each, f64::from(marks.rate?) * each)
        });
        by_time.into_iter().chain(by_size).min_by_key(|expiry| expiry.left)
    }

    pub fn words(&self) -> String {
        if self.left.as_secs() == 0 { "at any moment".to_owned() } else { format!("in {}", text::span(self.left)) }
    }
}
