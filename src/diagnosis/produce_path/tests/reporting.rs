//! From the facts to their stages, with healthy look-alikes that must raise nothing.

use std::sync::Arc;
use std::time::Duration;

use super::metrics;
use crate::diagnosis::produce_path::batches::{BatchSummary, Codec};
use crate::diagnosis::produce_path::inspector::{Leader, PathFacts};
use crate::diagnosis::produce_path::{
    ExporterState, FigureSource, PartitionLoad, ProducePathReport, SettingScope, Stage, StageId,
};
use crate::projection::{ConfigEntry, ConfigSet, ConfigSource, ConfigValue, Partition};

fn configs(pairs: &[(&str, &str)]) -> Option<ConfigSet> {
    let config = |&(name, value): &(&str, &str)| {
        let value = ConfigValue::Text(value.into());
        Arc::new(ConfigEntry { name: name.into(), value, source: ConfigSource::File, read_only: false })
    };
    Some(pairs.iter().map(config).collect())
}

/// Over one second.
fn arriving(counts: &[u64]) -> PathFacts {
    let load = |(&count, id): (&u64, i32)| PartitionLoad {
        is_under_replicated: false,
        partition: Partition {
            id,
            leader: Some(1),
            leader_epoch: None,
            replicas: vec![1, 2, 3],
            in_sync: vec![1, 2, 3],
        },
        held: Some(count),
        arrived: Some(count),
    };
    PathFacts {
        partitions: counts.iter().zip(0..).map(load).collect(),
        window: Some(Duration::from_secs(1)),
        ..PathFacts::default()
    }
}

fn exporting(texts: &[&str]) -> PathFacts {
    let leader = |(text, id): (&&str, i32)| Leader { id, metrics: Some(metrics(text)), ..Leader::default() };
    PathFacts {
        leaders: texts.iter().zip(1..).map(leader).collect(),
        exporters: ExporterState::Asked,
        ..arriving(&[5])
    }
}

fn times(suffix: &str, values: &[u32]) -> String {
    let line =
        |(name, value)| format!("kafka_network_requestmetrics_{name}timems_{suffix}{{request=\"Produce\"}} {value}\n");
    ["requestqueue", "local", "remote"].iter().zip(values).map(line).collect()
}

fn stage(report: &ProducePathReport, id: StageId) -> &Stage {
    report.stages.iter().find(|stage| stage.info.id == id).unwrap()
}

fn findings(facts: PathFacts) -> Vec<String> {
    ProducePathReport::new(facts).stages.into_iter().flat_map(|stage| stage.findings).collect()
}

#[test]
fn the_slowest_stage_is_marked_only_on_enough_evidence() {
    let p99 = |values: &[u32]| times("99thpercentile", values);
    let verdict = |texts: &[&str]| ProducePathReport::new(exporting(texts)).verdict();
    assert_eq!(verdict(&[&p99(&[1, 30, 4]), &p99(&[1, 2, 80])]), "slowest: Purgatory, p99 80 ms on broker 2");
    assert_eq!(verdict(&[&p99(&[1, 30, 4]), ""]), "slowest: I/O thread, p99 30 ms on broker 1, of those timed");
    assert!(verdict(&[&(p99(&[2, 2, 2]) + &times("mean", &[0, 1, 0]))]).starts_with("slowest: I/O thread"));
    assert_eq!(verdict(&[&p99(&[0, 0, 0])]), "every stage takes less than a millisecond");
    assert_eq!(verdict(&[&p99(&[9, 5])]), "the exporter leaves out the times of some stages");
    assert_eq!(verdict(&[&(p99(&[0, 0, 0]) + &times("count", &[0, 0, 0]))]), "no produce request was timed");
}

#[test]
fn what_was_not_measured_is_blank() {
    let mut facts = PathFacts { leaders: vec![Leader::default()], ..arriving(&[5, 5]) };
    facts.partitions[1].arrived = None;
    let report = ProducePathReport::new(facts);
    let figures = || report.stages.iter().flat_map(|stage| &stage.figures);
    assert!(figures().filter(|figure| figure.source == FigureSource::Exporter).all(|figure| figure.value.is_none()));
    let measured: Vec<_> = figures().filter(|figure| figure.value.is_some()).map(|figure| figure.name).collect();
    assert_eq!(measured, ["partitions", "rate_skew", "records", "records_skew", "led", "under_replicated"]);
    assert!(report.stages.iter().flat_map(|stage| &stage.settings).all(|setting| setting.value.is_none()));
}

#[test]
fn a_topics_codec_is_not_passed_off_as_the_clients_and_brokers_that_differ_are_named() {
    let leader = |id, threads| Leader { id, configs: configs(&[("num.io.threads", threads)]), ..Leader::default() };
    let leaders = vec![leader(1, "8"), leader(2, "16"), leader(3, "8")];
    let report = ProducePathReport::new(PathFacts {
        leaders,
        configs: configs(&[("compression.type", "zstd")]),
        ..arriving(&[1])
    });
    let shown = |id| Vec::from_iter(stage(&report, id).settings.iter().map(|it| (it.scope, it.shown(), it.origin())));
    assert_eq!(shown(StageId::Compress)[1], (SettingScope::Client, "", "the client's; default none".into()));
    assert_eq!(
        shown(StageId::IoThread)[..2],
        [
            (SettingScope::Broker, "8", "broker 1,3: the broker's file".into()),
            (SettingScope::Broker, "16", "broker 2: the broker's file".into())
        ]
    );
}

#[test]
fn a_hot_partition_is_named_and_a_quiet_topic_is_not() {
    assert_eq!(findings(arriving(&[100, 700, 100, 100])), ["partition 1 takes 70% of the records, 2.8x the mean"]);
    for healthy in [&[0, 9, 0, 0][..], &[0, 0], &[90_000], &[300, 400, 350]] {
        assert_eq!(findings(arriving(healthy)), [""; 0], "{healthy:?}");
    }
}

#[test]
fn small_batches_matter_only_on_a_busy_topic() {
    let lone = BatchSummary {
        records: 1,
        bytes: 161,
        codec: Codec::None,
        inflated: Some(100),
        idempotent: true,
        transactional: false,
    };
    let with = |rate, batch| findings(PathFacts { batches: vec![batch; 9], ..arriving(&[rate]) }).concat();
    assert!(with(2000, lone).contains("linger.ms"));
    assert_eq!(with(20, lone) + &with(2000, BatchSummary { records: 40, ..lone }), "");
    assert!(with(20, BatchSummary { codec: Codec::Gzip, inflated: Some(90), ..lone }).contains("saves nothing"));
    assert_eq!(with(20, BatchSummary { codec: Codec::Gzip, inflated: None, ..lone }), "");
}

#[test]
fn missing_replicas_busy_threads_and_a_full_queue_stand_out() {
    let in_sync = |brokers: &[i32]| {
        let mut facts = PathFacts { configs: configs(&[("min.insync.replicas", "2")]), ..arriving(&[1, 1]) };
        facts.partitions[0].partition.in_sync = brokers.to_vec();
        facts.partitions[0].is_under_replicated = brokers.len() < 3;
        findings(facts).concat()
    };
    assert!(in_sync(&[1]).contains("1 of 2 partitions refuse acks=all"));
    assert!(in_sync(&[1, 2]).contains("lack a replica"));

    let broker = |idle, waiting| {
        format!(
            "kafka_server_kafkarequesthandlerpool_requesthandleravgidle_percent {idle}\n\
             kafka_network_requestchannel_requestqueuesize {waiting}"
        )
    };
    let mut facts = exporting(&[&broker(0.9, 20), &broker(0.12, 500)]);
    facts.leaders.iter_mut().for_each(|leader| leader.configs = configs(&[("queued.max.requests", "500")]));
    assert_eq!(
        findings(facts),
        ["broker 2's queue holds 500 of 500 requests", "broker 2's threads are idle only 12% of the time"]
    );
}
