//! What was measured at each stage.

use std::collections::BTreeMap;

use super::batches::{BatchSummary, Codec};
use super::inspector::{Leader, PartitionLoad, PathFacts};
use super::metrics::{BrokerMetrics, Metric, Statistic};
use super::percentile;
use super::stages::{StageId, StageInfo};
use crate::model::text;

/// What a figure is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    #[strum(serialize = "ms")]
    Millis,
    Bytes,
    Count,
    PerSecond,
    /// From 0 to 1.
    Share,
    Ratio,
}

impl Unit {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn show(self, value: f64) -> String {
        match self {
            // The broker's own times are whole, and a decimal would claim more.
            Self::Millis if value < 9.95 && value.fract() != 0.0 => format!("{value:.1} ms"),
            Self::Millis if value < 9999.5 => format!("{value:.0} ms"),
            Self::Millis => format!("{} s", text::count((value / 1000.0).round() as u64)),
            Self::Bytes => text::size(value.round() as u64),
            Self::Count => text::count(value.round() as u64),
            Self::PerSecond if value > 0.0 && value < 9.95 => format!("{value:.1}/s"),
            Self::PerSecond => format!("{}/s", text::count(value.round() as u64)),
            Self::Share => format!("{:.0}%", value * 100.0),
            Self::Ratio => format!("{value:.1}x"),
        }
    }
}

/// Who measured a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FigureSource {
    Klane,
    /// It covers all of a broker's topics.
    Exporter,
}

impl FigureSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Klane => "klane",
            Self::Exporter => "exporter",
        }
    }
}

/// One measurement at a stage.
#[derive(Clone, Debug, PartialEq)]
pub struct StageFigure {
    /// For scripts.
    pub name: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    pub source: FigureSource,
    /// With brokers, the worst of theirs.
    pub value: Option<f64>,
    /// Empty for a figure of the whole topic.
    pub brokers: Vec<(i32, Option<f64>)>,
}

impl StageFigure {
    /// Blank if it was not measured.
    pub fn shown(&self, value: Option<f64>) -> String {
        value.map(|value| self.unit.show(value)).unwrap_or_default()
    }

    pub fn worst_broker(&self) -> Option<i32> {
        self.brokers.iter().find(|(_, value)| value.is_some() && *value == self.value).map(|(id, _)| *id)
    }
}

/// The sampled batches of one codec.
#[derive(Clone, Debug, PartialEq)]
pub struct CodecUse {
    pub codec: &'static str,
    pub batches: usize,
    pub ratio: Option<f64>,
}

/// The busiest partition, by some count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skew {
    pub partition: i32,
    /// Against the mean of the partitions that answered.
    pub ratio: f64,
    pub share: f64,
    pub mean: f64,
}

impl PathFacts {
    /// The most used first.
    pub fn codecs(&self) -> Vec<CodecUse> {
        let mut by_codec: BTreeMap<Codec, Vec<BatchSummary>> = BTreeMap::new();
        self.batches.iter().for_each(|batch| by_codec.entry(batch.codec).or_default().push(*batch));
        let describe = |(codec, batches): (Codec, Vec<BatchSummary>)| CodecUse {
            codec: codec.name(),
            batches: batches.len(),
            ratio: per(&batches, |batch| batch.payload()),
        };
        let mut codecs: Vec<_> = by_codec.into_iter().map(describe).collect();
        codecs.sort_by_key(|used| std::cmp::Reverse(used.batches));
        codecs
    }

    pub fn skew(&self, count: fn(&PartitionLoad) -> Option<u64>) -> Option<Skew> {
        let counts: Vec<_> =
            self.partitions.iter().filter_map(|load| Some((count(load)?, load.partition.id))).collect();
        let (most, partition) = counts.iter().rev().max_by_key(|(count, _)| *count).filter(|(most, _)| *most > 0)?;
        let total: f64 = counts.iter().map(|(count, _)| *count as f64).sum();
        let mean = total / counts.len() as f64;
        Some(Skew { partition: *partition, ratio: *most as f64 / mean, share: *most as f64 / total, mean })
    }

    /// Blank unless every partition has its part.
    fn total(&self, part: impl Fn(&PartitionLoad) -> Option<f64>) -> Option<f64> {
        self.partitions.iter().map(part).sum()
    }

    fn share_of_batches(&self, test: fn(&BatchSummary) -> bool) -> Option<f64> {
        let share = || self.batches.iter().filter(|batch| test(batch)).count() as f64 / self.batches.len() as f64;
        (!self.batches.is_empty()).then(share)
    }
}

/// The bytes before compression, for each of something, over the batches that inflated.
fn per(batches: &[BatchSummary], each: fn(&BatchSummary) -> u64) -> Option<f64> {
    let known = || batches.iter().filter_map(|batch| Some((batch.inflated? as f64, each(batch) as f64)));
    let divisor: f64 = known().map(|(_, each)| each).sum();
    (divisor > 0.0).then(|| known().map(|(inflated, _)| inflated).sum::<f64>() / divisor)
}

fn of_topic(name: &'static str, label: &'static str, unit: Unit, value: Option<f64>) -> StageFigure {
    StageFigure { name, label, unit, source: FigureSource::Klane, value, brokers: Vec::new() }
}

struct PerBroker<'a>(&'a [Leader]);

impl PerBroker<'_> {
    fn own(
        &self,
        name: &'static str,
        label: &'static str,
        unit: Unit,
        read: impl Fn(&Leader) -> Option<f64>,
    ) -> StageFigure {
        let brokers: Vec<_> = self.0.iter().map(|leader| (leader.id, read(leader))).collect();
        // The only shares per broker are idle ones, of which the least is the worst.
        let worse = if unit == Unit::Share { f64::min } else { f64::max };
        let value = brokers.iter().filter_map(|(_, value)| *value).reduce(worse);
        StageFigure { name, label, unit, source: FigureSource::Klane, value, brokers }
    }

    fn exported(
        &self,
        name: &'static str,
        label: &'static str,
        unit: Unit,
        metric: Metric,
        statistic: Statistic,
    ) -> StageFigure {
        let figure = self.own(name, label, unit, |leader| leader.metrics.as_ref()?.get(metric, statistic));
        StageFigure { source: FigureSource::Exporter, ..figure }
    }

    fn idle(&self, read: fn(&BrokerMetrics) -> Option<f64>) -> StageFigure {
        let figure = self.own("idle", "idle", Unit::Share, |leader| read(leader.metrics.as_ref()?));
        StageFigure { source: FigureSource::Exporter, ..figure }
    }

    fn waiting(&self, metric: Metric) -> StageFigure {
        self.exported("waiting", "waiting now", Unit::Count, metric, Statistic::Value)
    }
}

pub fn measured(info: &StageInfo, facts: &PathFacts) -> Vec<StageFigure> {
    use Statistic::{Mean, P50, P99};
    use Unit::{Bytes, Count, Millis, PerSecond, Ratio, Share};
    let brokers = PerBroker(&facts.leaders);
    let batches = &facts.batches;
    let sizes = |share| percentile(batches.iter().map(|batch| batch.bytes as f64), share);
    let counted =
        |test: fn(&PartitionLoad) -> bool| Some(facts.partitions.iter().filter(|load| test(load)).count() as f64);
    let times = info.clock.into_iter().flat_map(|clock| {
        [("time_p99", "time, p99", P99), ("time_p50", "time, median", P50), ("time_mean", "time, mean", Mean)]
            .map(|(name, label, statistic)| brokers.exported(name, label, Millis, clock, statistic))
    });
    let own = match info.id {
        StageId::Serialize => {
            vec![of_topic(
                "record_bytes",
                "mean record, uncompressed",
                Bytes,
                per(batches, |batch| batch.records.into()),
            )]
        }
        StageId::Partition => vec![
            of_topic("partitions", "partitions", Count, counted(|_| true)),
            of_topic("rate", "records arriving", PerSecond, facts.total(|load| facts.rate(load))),
            of_topic(
                "rate_skew",
                "skew of those arriving",
                Ratio,
                facts.skew(|load| load.arrived).map(|skew| skew.ratio),
            ),
            of_topic("records", "records held, at most", Count, facts.total(|load| Some(load.held? as f64))),
            of_topic("records_skew", "skew of those held", Ratio, facts.skew(|load| load.held).map(|skew| skew.ratio)),
            brokers.own("led", "partitions led", Count, |leader| {
                Some(facts.partitions.iter().filter(|load| load.partition.leader == Some(leader.id)).count() as f64)
            }),
        ],
        StageId::Batch => vec![
            of_topic("batch_records_p50", "records in a batch, median", Count, {
                percentile(batches.iter().map(|batch| batch.records.into()), 0.5)
            }),
            of_topic("batch_bytes_p50", "size as stored, median", Bytes, sizes(0.5)),
            of_topic("batch_bytes_p90", "size as stored, p90", Bytes, sizes(0.9)),
            of_topic("batch_bytes_max", "size as stored, largest", Bytes, sizes(1.0)),
        ],
        StageId::Compress => vec![
            of_topic(
                "compressed",
                "batches compressed",
                Share,
                facts.share_of_batches(|batch| batch.codec != Codec::None),
            ),
            of_topic("ratio", "ratio", Ratio, per(batches, BatchSummary::payload)),
        ],
        StageId::Request => vec![
            of_topic("idempotent", "batches idempotent", Share, facts.share_of_batches(|batch| batch.idempotent)),
            of_topic(
                "transactional",
                "batches in transactions",
                Share,
                facts.share_of_batches(|batch| batch.transactional),
            ),
            brokers.own("round_trip", "round trip from here", Millis, |leader| leader.round_trip_ms),
            brokers.own("own_throttle", "klane was throttled", Millis, |leader| leader.throttle_ms),
            brokers.exported("throttle_p99", "producers throttled, p99", Millis, Metric::ThrottleTime, P99),
            brokers.exported("total_time_p99", "time in the broker, p99", Millis, Metric::TotalTime, P99),
        ],
        StageId::ReceiveBuffer => vec![
            brokers.exported("request_bytes_p50", "request size, median", Bytes, Metric::RequestBytes, P50),
            brokers.exported("request_bytes_p99", "request size, p99", Bytes, Metric::RequestBytes, P99),
        ],
        StageId::NetworkThread => vec![brokers.idle(|metrics| metrics.idle_share(Metric::NetworkIdle))],
        StageId::RequestQueue => vec![brokers.waiting(Metric::RequestQueueSize)],
        StageId::IoThread => {
            vec![brokers.idle(|metrics| {
                metrics.idle_share(Metric::BrokerHandlerIdle).or(metrics.idle_share(Metric::HandlerIdle))
            })]
        }
        StageId::Storage => vec![brokers.exported("flush_p99", "flush, p99", Millis, Metric::FlushTime, P99)],
        StageId::Purgatory => vec![
            brokers.waiting(Metric::PurgatorySize),
            of_topic("under_replicated", "partitions under-replicated", Count, {
                counted(|load| load.is_under_replicated)
            }),
        ],
        StageId::ResponseQueue => vec![brokers.waiting(Metric::ResponseQueueSize)],
        StageId::SendBuffer => Vec::new(),
    };
    times.chain(own).collect()
}
