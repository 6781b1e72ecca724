//! The broker's metrics that bear on a produce request, under whichever names an exporter's rules give them.
//!
//! All the usual rules keep the words of the bean and the attribute, and differ in where they put them:
//!
//! ```text
//! kafka_network_RequestMetrics_99thPercentile{name="LocalTimeMs",request="Produce"}
//! kafka_network_requestmetrics_localtimems{quantile="0.99",request="Produce"}
//! kafka_network_requestmetrics_localtimems_99thpercentile{request="Produce"}
//! ```

use std::collections::BTreeMap;

use super::exposition::MetricLine;

/// A broker metric that bears on a produce request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    RequestQueueTime,
    LocalTime,
    RemoteTime,
    ResponseQueueTime,
    ResponseSendTime,
    ThrottleTime,
    TotalTime,
    RequestBytes,
    FlushTime,
    RequestQueueSize,
    ResponseQueueSize,
    PurgatorySize,
    NetworkIdle,
    HandlerIdle,
    /// From Kafka 4.2: without the controller's threads, on a node that is both.
    BrokerHandlerIdle,
}

/// Which of a metric's values is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statistic {
    Value,
    Count,
    Mean,
    P50,
    P99,
    OneMinuteRate,
}

/// A bean's type, a label that must be `Produce`, and the names under it.
type Family = (&'static str, Option<&'static str>, &'static [(&'static str, Metric)]);

const FAMILIES: [Family; 6] = [
    (
        "requestmetrics",
        Some("request"),
        &[
            ("requestqueuetimems", Metric::RequestQueueTime),
            ("localtimems", Metric::LocalTime),
            ("remotetimems", Metric::RemoteTime),
            ("responsequeuetimems", Metric::ResponseQueueTime),
            ("responsesendtimems", Metric::ResponseSendTime),
            ("throttletimems", Metric::ThrottleTime),
            ("totaltimems", Metric::TotalTime),
            ("requestbytes", Metric::RequestBytes),
        ],
    ),
    (
        "requestchannel",
        None,
        &[("requestqueuesize", Metric::RequestQueueSize), ("responsequeuesize", Metric::ResponseQueueSize)],
    ),
    ("socketserver", None, &[("networkprocessoravgidlepercent", Metric::NetworkIdle)]),
    (
        "kafkarequesthandlerpool",
        None,
        &[
            ("requesthandleravgidlepercent", Metric::HandlerIdle),
            ("brokerrequesthandleravgidlepercent", Metric::BrokerHandlerIdle),
        ],
    ),
    ("delayedoperationpurgatory", Some("delayedoperation"), &[("purgatorysize", Metric::PurgatorySize)]),
    ("logflushstats", None, &[("logflushrateandtimems", Metric::FlushTime)]),
];

/// A meter overshoots, and before Kafka 4.2 a node that is also a controller counts up to 2. Anything larger is the
/// meter's count of nanoseconds, which some rules give the bare name.
const MAX_IDLE_READING: f64 = 2.5;

/// One broker's. It holds a fixed few, however much the exporter sends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BrokerMetrics {
    values: BTreeMap<(Metric, Statistic), f64>,
    /// If the exporter's rules let it through.
    pub broker: Option<i32>,
}

fn flatten(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

impl BrokerMetrics {
    pub fn take(&mut self, line: &MetricLine) {
        let name = flatten(line.name);
        if name.contains("kafkaserverappinfo") {
            self.broker = self.broker.or_else(|| line.label("id")?.parse().ok());
        }
        if let Some(key) = identify(&name, line).filter(|_| line.value.is_finite() && line.value >= 0.0) {
            self.values.insert(key, line.value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, metric: Metric, statistic: Statistic) -> Option<f64> {
        self.values.get(&(metric, statistic)).copied().filter(|_| !self.is_unused(metric))
    }

    /// A histogram that has seen nothing reads 0 throughout, which is no measurement. Where its count is not exported,
    /// a figure that cannot truly be 0 tells: a request's size, or a flush's time.
    fn is_unused(&self, metric: Metric) -> bool {
        let is_zero = |metric, statistic| self.values.get(&(metric, statistic)) == Some(&0.0);
        let is_of_requests = FAMILIES[0].2.iter().any(|(_, member)| *member == metric);
        is_zero(metric, Statistic::Count)
            || (is_of_requests && is_zero(Metric::RequestBytes, Statistic::P99))
            || (metric == Metric::FlushTime && is_zero(metric, Statistic::P99))
    }

    /// From 0 to 1: of the last minute if that is exported.
    pub fn idle_share(&self, metric: Metric) -> Option<f64> {
        let reading = self.get(metric, Statistic::OneMinuteRate).or_else(|| self.get(metric, Statistic::Value))?;
        (reading <= MAX_IDLE_READING).then(|| reading.min(1.0))
    }
}

fn identify(name: &str, line: &MetricLine) -> Option<(Metric, Statistic)> {
    let (rest, (_, selector, names)) =
        FAMILIES.iter().find_map(|family| Some((name.split_once(family.0)?.1, family)))?;
    let is_about_produce = |label| line.label(label).is_some_and(|value| value.eq_ignore_ascii_case("produce"));
    // Each network thread has a response queue of its own, beside their sum.
    if !selector.is_none_or(is_about_produce) || line.label("processor").is_some() {
        return None;
    }
    let (metric, attribute) = names.iter().find_map(|&(wanted, metric)| {
        let labelled = || line.label("name").filter(|label| label.eq_ignore_ascii_case(wanted)).map(|_| rest);
        Some((metric, rest.strip_prefix(wanted).or_else(labelled)?))
    })?;
    let statistic = match (attribute, line.label("quantile").map(str::parse::<f64>)) {
        ("", Some(Ok(0.5))) | ("50thpercentile", None) => Statistic::P50,
        ("", Some(Ok(0.99))) | ("99thpercentile", None) => Statistic::P99,
        ("" | "value" | "meanrate", None) => Statistic::Value,
        ("count" | "counttotal", None) => Statistic::Count,
        ("mean", None) => Statistic::Mean,
        ("oneminuterate", None) => Statistic::OneMinuteRate,
        _ => return None,
    };
    Some((metric, statistic))
}
