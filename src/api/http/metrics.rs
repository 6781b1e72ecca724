//! The projection in Prometheus's text format. A figure that is not known has no sample, so it is never taken for 0.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use super::call::{Call, Kind, Parameter};
use super::reply::{self, Reply};
use super::routes::Route;
use crate::insight::{self, GroupRow, PATIENCE, Total};
use crate::model::off_thread;
use crate::projection::{LaneId, LaneState, Snapshot};

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";
const PARTITIONS: Parameter =
    Parameter { name: "partitions", kind: Kind::Flag, meaning: "Add each group's lag on each partition" };

/// A gauge's name after `klane_`, and its help.
type Gauge = (&'static str, &'static str);

const LANE_UP: Gauge = ("lane_up", "1 if the lane's last read went well.");
const LANE_AGE: Gauge = ("lane_age_seconds", "Since the lane's table was read.");
const LANE_DURATION: Gauge = ("lane_duration_seconds", "How long the lane's last read took.");
const TOPIC_RATE: Gauge = ("topic_records_per_second", "Offsets added per second.");
const TOPIC_SIZE: Gauge = ("topic_size_bytes", "Of one copy of the topic.");
const TOPIC_OFFLINE: Gauge = ("topic_offline_partitions", "Partitions with no leader.");
const TOPIC_SHORT: Gauge = ("topic_under_replicated_partitions", "Partitions with replicas out of sync.");
const LAG: Gauge = ("group_lag", "Offsets that the group has yet to read.");
const LAG_PARTIAL: Gauge = ("group_lag_partial", "1 if the lag leaves out partitions, and so is a lower bound.");
const TIME_LAG: Gauge = ("group_lag_seconds", "The age of the group's oldest unread record.");
const READ_RATE: Gauge = ("group_records_per_second", "Offsets committed per second.");
const TOPIC_LAG: Gauge = ("group_topic_lag", "The group's lag on one topic.");
const PARTITION_LAG: Gauge = ("group_partition_lag", "The group's lag on one partition.");
const FINDINGS: Gauge = ("findings", "What `klane check` would list.");
const SEARCHES: Gauge = ("api_searches", "Pages, searches, traces and exports that are running.");
const TAILS: Gauge = ("api_tails", "Tails that are open.");

pub fn route() -> Route {
    Route::new("/metrics", "metrics", "Lag, rates and lane health, for Prometheus", scrape)
        .taking(&[PARTITIONS])
        .sent_as(TEXT_FORMAT)
}

async fn scrape(call: Call) -> Reply {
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
        // Prometheus would stamp an old figure with the present time.
        let is_fresh = |lane| snapshot.lane(lane).is_some_and(|it| !it.stale && it.read_at.is_some());
        if !is_fresh(LaneId::Topology) {
            return;
        }
        for row in insight::topic_rows(snapshot) {
            let labels = [("cluster", cluster), ("topic", &*row.name)];
            self.add(TOPIC_RATE, &labels, row.rate.filter(|_| is_fresh(LaneId::Watermarks)));
            self.add(TOPIC_SIZE, &labels, row.size.value.filter(|_| is_fresh(LaneId::LogDirs)));
            self.add(TOPIC_OFFLINE, &labels, Some(row.offline));
            self.add(TOPIC_SHORT, &labels, Some(row.under_replicated));
        }
        if !is_fresh(LaneId::Offsets) {
            return;
        }
        for row in insight::group_rows(snapshot, None).iter().filter(|row| row.error.is_none()) {
            self.add_group(cluster, row, snapshot, by_partition);
        }
        let found = insight::findings(snapshot, PATIENCE, 0);
        self.add(FINDINGS, &[("cluster", cluster), ("severity", "critical")], Some(found.critical));
        self.add(FINDINGS, &[("cluster", cluster), ("severity", "warning")], Some(found.total - found.critical));
    }

    fn add_group(&mut self, cluster: &str, row: &GroupRow, snapshot: &Snapshot, by_partition: bool) {
        let labels @ [cluster, group] = [("cluster", cluster), ("group", &*row.group.name)];
        self.add(LAG, &labels, row.lag.value);
        self.add(LAG_PARTIAL, &labels, row.lag.value.map(|_| u8::from(row.lag.partial)));
        self.add(TIME_LAG, &labels, row.behind.map(|behind| behind.as_secs_f64()));
        self.add(READ_RATE, &labels, row.outlook.map(|outlook| outlook.read_rate));
        let Some(offsets) = snapshot.offsets.as_ref().and_then(|it| it.groups.get(&row.group.name)) else { return };
        for partitions in offsets.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let topic = ("topic", &*partitions[0].topic);
            self.add(TOPIC_LAG, &[cluster, group, topic], Total::from_iter(partitions.iter().map(|it| it.lag())).value);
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
