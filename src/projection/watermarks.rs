//! Where each partition's log starts and ends, and how fast it grows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::{TopicId, Trend};

/// The start and end offsets of all partitions.
#[derive(Clone, Debug)]
pub struct Watermarks {
    pub read_at: Instant,
    pub topics: HashMap<Arc<str>, TopicWatermarks>,
}

/// The start and end offsets of one topic's partitions.
#[derive(Clone, Debug, Default)]
pub struct TopicWatermarks {
    pub id: TopicId,
    /// In the order of the topic's partitions.
    pub partitions: Vec<PartitionWatermarks>,
    /// Of the sum of the partitions' rates.
    pub trend: Trend,
}

/// One partition's start, end and rate. A figure is `None` where the leader gave no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PartitionWatermarks {
    pub start: Option<i64>,
    /// The high watermark.
    pub end: Option<i64>,
    /// Offsets per second between the last two samples.
    pub rate: Option<f32>,
}

impl PartitionWatermarks {
    /// An upper bound: compaction, aborted transactions and markers leave offsets with no record.
    pub fn records(&self) -> Option<u64> {
        Some(u64::try_from(self.end?.saturating_sub(self.start?)).unwrap_or(0))
    }
}

impl TopicWatermarks {
    /// The sum over the partitions that have a rate.
    pub fn rate(&self) -> Option<f32> {
        self.partitions.iter().filter_map(|marks| marks.rate).reduce(|sum, rate| sum + rate)
    }
}
