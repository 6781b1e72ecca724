//! The facts about a produce path, laid out by stage, for any front end.

use super::figures::{self, StageFigure, Unit};
use super::findings;
use super::inspector::{ExporterState, PathFacts};
use super::stages::{STAGES, SettingRef, StageId, StageInfo};
use crate::projection::{ConfigSet, ConfigSource};

/// A cluster can have a quota for each of thousands of users.
const MAX_QUOTAS_SHOWN: usize = 5;
/// Without the times of these, the slowest stage may be one that is not exported.
const MAIN_STAGES: [StageId; 3] = [StageId::RequestQueue, StageId::IoThread, StageId::Purgatory];

/// The facts about a produce path, laid out by stage.
pub struct ProducePathReport {
    pub facts: PathFacts,
    pub stages: Vec<Stage>,
    slowest: Option<StageId>,
}

/// One stage's settings, figures and findings.
pub struct Stage {
    pub info: &'static StageInfo,
    pub settings: Vec<Setting>,
    pub figures: Vec<StageFigure>,
    /// The figures in a few words each.
    pub highlights: Vec<String>,
    pub findings: Vec<String>,
}

/// Where a stage's setting is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SettingScope {
    /// Set in each producer, where klane cannot see it.
    Client,
    Topic,
    Broker,
    Quota,
}

impl SettingScope {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A config of a stage, with its value.
/// A name comes once for each value that it has among the leaders, and for each quota.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: &'static str,
    pub scope: SettingScope,
    /// This cluster's. Never set for a client's.
    pub value: Option<String>,
    pub source: Option<ConfigSource>,
    /// The Java producer's, for a client's setting.
    pub default: Option<&'static str>,
    /// Which brokers or clients the value is for, unless it is for all.
    pub applies_to: Option<String>,
}

impl Setting {
    /// Kafka writes "never" and "no limit" as the largest number.
    pub fn shown(&self) -> &str {
        match self.value.as_deref() {
            Some("9223372036854775807" | "2147483647") => "no limit",
            value => value.unwrap_or_default(),
        }
    }

    /// Where the value comes from, or why there is none.
    pub fn origin(&self) -> String {
        let origin = match (self.scope, self.source, &self.value) {
            (SettingScope::Client, ..) => {
                return self
                    .default
                    .map_or("the client's".into(), |default| format!("the client's; default {default}"));
            }
            (_, _, None) => "not known",
            (SettingScope::Quota, ..) => return self.applies_to.clone().unwrap_or_else(|| "quota".into()),
            (_, Some(ConfigSource::Topic), _) => "set on the topic",
            (_, Some(ConfigSource::Broker), _) => "set on the broker",
            (_, Some(ConfigSource::Cluster), _) => "set on the cluster",
            (_, Some(ConfigSource::File), _) => "the broker's file",
            (SettingScope::Topic, Some(ConfigSource::Default), _) => "topic default",
            (_, Some(ConfigSource::Default), _) => "broker default",
            (scope, ..) => scope.name(),
        };
        self.applies_to.as_ref().map_or_else(|| origin.to_owned(), |whom| format!("{whom}: {origin}"))
    }
}

impl Stage {
    pub fn figure(&self, name: &str) -> Option<&StageFigure> {
        self.figures.iter().find(|figure| figure.name == name)
    }

    pub(super) fn value(&self, name: &str) -> Option<f64> {
        self.figure(name)?.value
    }

    /// The 99th percentile on the slowest leader, in milliseconds.
    pub fn time(&self) -> Option<f64> {
        self.value("time_p99")
    }
}

impl ProducePathReport {
    pub fn new(facts: PathFacts) -> Self {
        let lay_out = |info: &'static StageInfo| {
            let settings = info.settings.iter().flat_map(|setting_ref| settings(*setting_ref, &facts)).collect();
            let figures = figures::measured(info, &facts);
            let stage = Stage { info, settings, figures, highlights: Vec::new(), findings: Vec::new() };
            Stage { highlights: highlights(&stage, &facts), findings: findings::at(&stage, &facts), ..stage }
        };
        let stages: Vec<Stage> = STAGES.iter().map(lay_out).collect();
        Self { slowest: slowest(&stages), facts, stages }
    }

    pub fn slowest(&self) -> Option<&Stage> {
        self.stages.iter().find(|stage| self.is_slowest(stage))
    }

    pub fn is_slowest(&self, stage: &Stage) -> bool {
        self.slowest == Some(stage.info.id)
    }

    /// The slowest stage, or why none is marked.
    pub fn verdict(&self) -> String {
        if let Some((stage, time)) = self.slowest().and_then(|stage| Some((stage, stage.figure("time_p99")?))) {
            let broker = time.worst_broker().unwrap_or_default();
            let took = time.shown(time.value);
            let unseen = if time.brokers.iter().any(|(_, time)| time.is_none()) { ", of those timed" } else { "" };
            return format!("slowest: {}, p99 {took} on broker {broker}{unseen}", stage.info.title);
        }
        let verdict = match self.facts.exporters {
            ExporterState::Unset => "the broker's timings need metrics_url",
            ExporterState::Skipped => "reading the exporters",
            ExporterState::Asked if self.facts.leaders.iter().all(|leader| leader.metrics.is_none()) => {
                "no exporter was read"
            }
            ExporterState::Asked if self.stages.iter().all(|stage| stage.time().is_none()) => {
                "no produce request was timed"
            }
            ExporterState::Asked if has_main_times(&self.stages) => "every stage takes less than a millisecond",
            ExporterState::Asked => "the exporter leaves out the times of some stages",
        };
        verdict.to_owned()
    }

    /// What the figures from batches rest on.
    pub fn sample(&self) -> String {
        let PathFacts { batches, sampled_partitions, partitions, .. } = &self.facts;
        match batches.len() {
            0 => "no batch was sampled".to_owned(),
            1 => format!("1 batch from 1 of {} partitions", partitions.len()),
            many => format!("{many} batches from {sampled_partitions} of {} partitions", partitions.len()),
        }
    }
}

fn has_main_times(stages: &[Stage]) -> bool {
    stages.iter().filter(|stage| MAIN_STAGES.contains(&stage.info.id)).all(|stage| stage.time().is_some())
}

/// The broker rounds its times to milliseconds, so ties are common; the mean settles them.
fn slowest(stages: &[Stage]) -> Option<StageId> {
    let timed =
        stages.iter().filter_map(|stage| Some((stage.time()?, stage.value("time_mean").unwrap_or(0.0), stage.info.id)));
    let (time, _, id) = timed.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    (time > 0.0 && has_main_times(stages)).then_some(id)
}

fn settings(setting_ref: SettingRef, facts: &PathFacts) -> Vec<Setting> {
    let unknown = |name, scope| Setting { name, scope, value: None, source: None, default: None, applies_to: None };
    let read = |name, scope, configs: Option<&ConfigSet>| {
        let config = configs.and_then(|configs| configs.entries().iter().find(|config| config.name == name));
        let value = config.and_then(|config| config.value.text()).map(str::to_owned);
        Setting { value, source: config.map(|config| config.source), ..unknown(name, scope) }
    };
    match setting_ref {
        SettingRef::Client(name, default) => vec![Setting { default, ..unknown(name, SettingScope::Client) }],
        SettingRef::Topic(name) => vec![read(name, SettingScope::Topic, facts.configs.as_ref())],
        SettingRef::Broker(name) => {
            let mut values: Vec<(Setting, Vec<String>)> = Vec::new();
            for leader in &facts.leaders {
                let setting = read(name, SettingScope::Broker, leader.configs.as_ref());
                match values.iter_mut().find(|(known, _)| *known == setting) {
                    Some((_, brokers)) => brokers.push(leader.id.to_string()),
                    None => values.push((setting, vec![leader.id.to_string()])),
                }
            }
            let differ = values.len() > 1;
            let whom = |ids: Vec<String>| differ.then(|| format!("broker {}", ids.join(",")));
            let values: Vec<_> =
                values.into_iter().map(|(setting, ids)| Setting { applies_to: whom(ids), ..setting }).collect();
            if values.is_empty() { vec![unknown(name, SettingScope::Broker)] } else { values }
        }
        SettingRef::Quota(name) => {
            let Some(quotas) = &facts.quotas else { return vec![unknown(name, SettingScope::Quota)] };
            let set = |value: &str, applies_to| Setting {
                value: Some(value.into()),
                applies_to,
                ..unknown(name, SettingScope::Quota)
            };
            let mut quotas: Vec<_> = quotas.iter().filter(|quota| quota.key == name).collect();
            quotas.sort_by(|a, b| a.value.total_cmp(&b.value));
            let tightest = quotas.iter().take(MAX_QUOTAS_SHOWN);
            let tightest = tightest.map(|quota| set(&quota.value.to_string(), Some(quota.applies_to())));
            let rest = match quotas.len().checked_sub(MAX_QUOTAS_SHOWN) {
                _ if quotas.is_empty() => Some(set("none", None)),
                Some(more @ 1..) => Some(set("looser", Some(format!("{more} more")))),
                _ => None,
            };
            tightest.chain(rest).collect()
        }
    }
}

fn highlights(stage: &Stage, facts: &PathFacts) -> Vec<String> {
    // `#` stands for the figure.
    let phrase = |name: &str, words: &str| {
        let figure = stage.figure(name)?;
        Some(words.replace('#', &figure.unit.show(figure.value?)))
    };
    let unless_zero = |name: &str, words: &str| phrase(name, words).filter(|_| stage.value(name) > Some(0.0));
    let phrases = match stage.info.id {
        StageId::Serialize => vec![phrase("record_bytes", "# a record")],
        StageId::Partition => vec![phrase("rate", "#"), phrase("records_skew", "skew #")],
        StageId::Batch => {
            let records = if stage.value("batch_records_p50") == Some(1.0) { "# record" } else { "# records" };
            vec![phrase("batch_records_p50", records), phrase("batch_bytes_p50", "#")]
        }
        StageId::Compress => (facts.codecs().iter())
            .map(|used| match used.ratio.filter(|_| used.codec != "none") {
                Some(ratio) => Some(format!("{} {}", used.codec, Unit::Ratio.show(ratio))),
                None => Some(used.codec.to_owned()),
            })
            .collect(),
        StageId::Request => vec![phrase("round_trip", "round trip #"), unless_zero("throttle_p99", "throttled #")],
        StageId::ReceiveBuffer => vec![phrase("request_bytes_p50", "# a request")],
        StageId::NetworkThread | StageId::IoThread => vec![phrase("idle", "# idle")],
        StageId::Storage => vec![phrase("flush_p99", "flush p99 #")],
        _ => vec![phrase("waiting", "# waiting"), unless_zero("under_replicated", "# under-replicated")],
    };
    phrases.into_iter().flatten().collect()
}
