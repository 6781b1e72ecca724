//! The projection in Prometheus's text format. A figure that is not known has no sample, so it is never taken for 0.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use super::reply::{self, ApiResult};
use super::request::{ApiRequest, Parameter, ParameterKind};
use super::route::ApiRoute;
use crate::diagnosis::{Answer, CheckOptions, Coverage, GroupRow, TopicRow, Total, answers};
use crate::model::off_thread;
use crate::projection::{LaneId, LaneState, Snapshot};

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";
const PARTITIONS: Parameter =
    Parameter { name: "partitions", kind: ParameterKind::Flag, meaning: "Add each group's lag on each partition" };

/// A gauge's name after `klane_`, and its help.
type Gauge = (&'static str, &'static str);

const LANE_UP: Gauge = ("lane_up", "1 if the lane's last read went well.");
const LANE_AGE: Gauge = ("lane_age_seconds", "Since the lane's table was read.");
const LANE_DURATION: Gauge = ("lane_duration_seconds", "How long the lane's last read took.");
const TOPIC_RATE: Gauge = ("topic_records_per_second", "Offsets added per second.");
const TOPIC_SIZE: Gauge = ("topic_size_bytes", "Of one copy of the topic.");
const TOPIC_OFFLINE: Gauge = ("topic_offline_partitions", "Partitions with no leader.");
const TOPIC_SHORT: Gauge = ("topic_under_replicated_partitions", "Partitions with replicas out of sync.");
const TOPIC_UNDER_MINIMUM: Gauge =
    ("topic_under_minimum_partitions", "Those of them that refuse writes with acks=all.");
const LAG: Gauge = ("group_lag", "Offsets that the group has yet to read.");
const LAG_PARTIAL: Gauge = ("group_lag_partial", "1 if the lag leaves out partitions, and so is a lower bound.");
const TIME_LAG: Gauge = ("group_lag_seconds", "The age of the group's oldest unread record.");
const READ_RATE: Gauge = ("group_records_per_second", "Offsets committed per second.");
const TOPIC_LAG: Gauge = ("group_topic_lag", "The group's lag on one topic.");
const TOPIC_LAG_PARTIAL: Gauge = ("group_topic_lag_partial", "1 if that lag leaves out partitions.");
const PARTITION_LAG: Gauge = ("group_partition_lag", "The group's lag on one partition.");
const FINDINGS: Gauge = ("findings", "What `klane check` would list.");
const UNDECIDED: Gauge = ("undecided_groups", "Groups that too little is known of to judge them.");
const COMPLETE: Gauge = ("complete", "1 if the topics, the groups or the findings are whole.");
const SEARCHES: Gauge = ("api_searches", "Pages, searches, traces and exports that are running.");
const TAILS: Gauge = ("api_tails", "Tails that are open.");

pub fn route() -> ApiRoute {
    ApiRoute::new("/metrics", "metrics", "Lag, rates and lane health, for Prometheus", scrape)
        .taking(&[PARTITIONS])
        .sent_as(TEXT_FORMAT)
}

async fn scrape(call: ApiRequest) -> ApiResult {
    off_thread(move || {
        let mut samples = Samples::default();
        for (name, cluster) in &call.server.clusters {
            samples.add_cluster(name, &cluster.engine.snapshot(), call.flag(&PARTITIONS));
        }
        samples.add(SEARCHES, &[], Some(call.server.searches.taken()));
        samples.add(TAILS, &[], Some(call.server.tails.taken()));
        Ok(reply::of_type(TEXT_FORMAT, samples.text()))
    })
    .await
}

/// Prometheus would stamp an old figure with the present time.
fn is_fresh(snapshot: &Snapshot, lane: LaneId) -> bool {
    snapshot.lane(lane).is_some_and(|health| !health.stale && health.read_at.is_some())
}

/// By gauge, since the format wants each one's samples together.
#[derive(Default)]
struct Samples(BTreeMap<Gauge, String>);

impl Samples {
    fn add(&mut self, gauge: Gauge, labels: &[(&str, &str)], value: Option<impl Display>) {
        let Some(value) = value else { return };
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels = Vec::from_iter(labels.iter().map(|(name, text)| format!("{name}=\"{}\"", quoted(text)))).join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let _ = writeln!(self.0.entry(gauge).or_default(), "klane_{}{labels} {value}", gauge.0);
    }

    fn text(self) -> String {
        self.0.into_iter().fold(String::new(), |mut text, ((name, help), samples)| {
            let _ = write!(text, "# HELP klane_{name} {help}\n# TYPE klane_{name} gauge\n{samples}");
            text
        })
    }

    fn add_cluster(&mut self, cluster: &str, snapshot: &Snapshot, by_partition: bool) {
        for lane in snapshot.lanes.iter().filter(|lane| lane.state != LaneState::Off) {
            let labels = [("cluster", cluster), ("lane", lane.id.name())];
            self.add(LANE_UP, &labels, Some(u8::from(lane.state == LaneState::Ok)));
            self.add(LANE_AGE, &labels, lane.read_at.map(|at| at.elapsed().as_secs_f32()));
            self.add(LANE_DURATION, &labels, lane.duration.map(|duration| duration.as_secs_f32()));
        }
        let topics = answers::topics(snapshot);
        let groups = answers::groups(snapshot, None);
        let findings = answers::check(snapshot, &CheckOptions::listing(0));
        let coverages: [(_, Result<&Coverage, _>); 3] = [
            ("topics", topics.as_ref().map(|answer| &answer.coverage)),
            ("groups", groups.as_ref().map(|answer| &answer.coverage)),
            ("findings", findings.as_ref().map(|answer| &answer.coverage)),
        ];
        for (answer, coverage) in coverages {
            let is_complete = coverage.is_ok_and(Coverage::is_complete);
            self.add(COMPLETE, &[("cluster", cluster), ("answer", answer)], Some(u8::from(is_complete)));
        }
        if !is_fresh(snapshot, LaneId::Topology) {
            return;
        }
        topics.iter().flat_map(|answer| &answer.value).for_each(|row| self.add_topic(cluster, row, snapshot));
        let groups = groups.iter().flat_map(|answer| &answer.value).filter(|_| is_fresh(snapshot, LaneId::Offsets));
        groups.filter(|row| row.error.is_none()).for_each(|row| self.add_group(cluster, row, snapshot, by_partition));
        let Ok(Answer { value: found, coverage }) = findings else { return };
        for (severity, count) in [("critical", found.critical), ("warning", found.total - found.critical)] {
            // That none was found is news only if all was judged.
            let count = Some(count).filter(|&count| count > 0 || coverage.is_complete());
            self.add(FINDINGS, &[("cluster", cluster), ("severity", severity)], count);
        }
        self.add(UNDECIDED, &[("cluster", cluster)], Some(coverage.undecided.len()));
    }

    fn add_topic(&mut self, cluster: &str, row: &TopicRow, snapshot: &Snapshot) {
        let labels = [("cluster", cluster), ("topic", &*row.name)];
        self.add(
            TOPIC_RATE,
            &labels,
            row.rate.filter(|_| !row.records.partial && is_fresh(snapshot, LaneId::Watermarks)),
        );
        self.add(
            TOPIC_SIZE,
            &labels,
            row.size.value.filter(|_| !row.size.partial && is_fresh(snapshot, LaneId::LogDirs)),
        );
        self.add(TOPIC_OFFLINE, &labels, Some(row.offline));
        self.add(TOPIC_SHORT, &labels, Some(row.under_replicated + row.under_minimum));
        // Without the configs, one that lacks a replica may be under the minimum too.
        let has_configs = || {
            snapshot
                .configs
                .as_ref()
                .and_then(|configs| configs.topics.get(&row.name))
                .is_some_and(|described| described.1.is_ok())
        };
        self.add(
            TOPIC_UNDER_MINIMUM,
            &labels,
            (row.under_replicated == 0 || has_configs()).then_some(row.under_minimum),
        );
    }

    fn add_group(&mut self, cluster: &str, row: &GroupRow, snapshot: &Snapshot, by_partition: bool) {
        let labels @ [cluster, group] = [("cluster", cluster), ("group", &*row.group.name)];
        self.add(LAG, &labels, row.lag.value);
        self.add(LAG_PARTIAL, &labels, row.lag.value.map(|_| u8::from(row.lag.partial)));
        self.add(TIME_LAG, &labels, row.behind.map(|behind| behind.as_secs_f64()));
        self.add(READ_RATE, &labels, row.forecast.map(|forecast| forecast.read_rate));
        let Some(offsets) = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(&row.group.name)) else {
            return;
        };
        for partitions in offsets.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let topic = ("topic", &*partitions[0].topic);
            let lag = Total::from_iter(partitions.iter().map(|partition| partition.lag()));
            self.add(TOPIC_LAG, &[cluster, group, topic], lag.value);
            self.add(TOPIC_LAG_PARTIAL, &[cluster, group, topic], lag.value.map(|_| u8::from(lag.partial)));
            for of in partitions.iter().filter(|_| by_partition) {
                self.add(PARTITION_LAG, &[cluster, group, topic, ("partition", &of.partition.to_string())], of.lag());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_a_sample_and_an_unknown_figure_has_none() {
        let mut samples = Samples::default();
        samples.add(LAG, &[("group", "a\"} 0\nklane_up{x=\"\\")], Some(7));
        samples.add(LAG, &[("group", "unread")], None::<u64>);
        let text = samples.text();
        let lines: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
        assert_eq!(lines, [r#"klane_group_lag{group="a\"} 0\nklane_up{x=\"\\"} 7"#]);
    }
}
