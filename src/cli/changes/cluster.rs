//! The arguments of changes to groups, topics and configs.

use std::time::Duration;

use clap::{Args, value_parser};

use super::connectors;
use crate::changes::{self, ChangeRequest, GroupScope, OffsetTarget};
use crate::cli::flags::pair;
use crate::kafka::change::{ConfigOwner, NewTopic};
use crate::model::{ErrorCode, Problem, time};

/// Not for clap, which runs before the config file has given the zone.
fn position(text: &str) -> Result<OffsetTarget, Problem> {
    OffsetTarget::parse(text, time::now_ms())
}

#[derive(Args)]
pub struct Offsets {
    group: String,
    /// Only this topic; repeatable [default: every topic in which the group has a commit]
    #[arg(short, long = "topic", value_name = "TOPIC", value_delimiter = ',')]
    topics: Vec<String>,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,
}

impl Offsets {
    pub fn scope(self) -> GroupScope {
        GroupScope { group: self.group, topics: self.topics, partitions: self.partitions }
    }
}

#[derive(Args)]
pub struct ResetOffsets {
    #[command(flatten)]
    offsets: Offsets,
    /// earliest, latest, an offset, a shift such as +5 or -5, or a time such as -15m or 2024-05-01T12:00
    #[arg(long, value_name = "POSITION", allow_hyphen_values = true)]
    to: String,
}

impl ResetOffsets {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        Ok(ChangeRequest::ResetOffsets(self.offsets.scope(), position(&self.to)?))
    }
}

#[derive(Args)]
pub struct CopyOffsets {
    #[command(flatten)]
    from: Offsets,
    /// The group that gets the commits; it must have no members, and is created if need be
    to: String,
}

impl CopyOffsets {
    pub fn change(self) -> ChangeRequest {
        ChangeRequest::CopyOffsets { from: self.from.scope(), to: self.to }
    }
}

#[derive(Args)]
#[command(
    override_usage = "klane skip [OPTIONS] <GROUP> <TOPIC> <PARTITION>\n       klane skip [OPTIONS] connector <NAME> [<TOPIC> <PARTITION>]"
)]
pub struct Skip {
    /// The group, or the word `connector`
    group: String,
    /// The topic, or the connector's name
    topic: String,
    partition: Option<String>,
    // The two forms differ in their number of words, so a group may be named `connector`.
    #[arg(hide = true)]
    fourth_word: Option<String>,
    /// For a connector, the last record to skip [default: the malformed one at its commit]
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    offset: Option<i64>,
    /// How long to wait for the group's members to stop
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = time::parse_duration)]
    wait: Duration,
    /// How long to watch for progress afterwards [default: 1m if the group had members, 5s for a connector, else 0s]
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    watch: Option<Duration>,
}

impl Skip {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        let Self { group, topic, partition, fourth_word, offset, wait, watch } = self;
        let words: Vec<String> = [group, topic].into_iter().chain(partition).chain(fourth_word).collect();
        let usage = |cause: String| {
            let forms = "Write `skip GROUP TOPIC PARTITION`, or `skip connector NAME [TOPIC PARTITION]`.";
            Problem::new(ErrorCode::Usage, cause, forms)
        };
        let number = |word: &str| word.parse::<i32>().map_err(|_| usage(format!("`{word}` is not a partition")));
        Ok(match Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["connector", name] => connectors::skip(name, None, offset, watch),
            ["connector", name, topic, partition] => {
                connectors::skip(name, Some((topic.to_owned(), number(partition)?)), offset, watch)
            }
            [_, _, _] if offset.is_some() => return Err(usage("--offset is only for a connector".to_owned())),
            [group, topic, partition] => ChangeRequest::Skip(changes::SkipOptions {
                group: group.to_owned(),
                topic: topic.to_owned(),
                partition: number(partition)?,
                examined: None,
                wait,
                watch,
            }),
            _ => return Err(usage("an argument is missing, or is one too many".to_owned())),
        })
    }
}

#[derive(Args)]
pub struct CreateTopic {
    name: String,
    /// Take the partitions, replicas and configs from this topic, except those given here
    #[arg(long, value_name = "TOPIC")]
    like: Option<String>,
    /// [default: the brokers']
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    /// [default: the brokers']
    #[arg(long, alias = "replication-factor", value_name = "N", value_parser = value_parser!(i16).range(1..))]
    replicas: Option<i16>,
    /// A config; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = pair)]
    configs: Vec<(String, String)>,
}

impl CreateTopic {
    pub fn change(self) -> ChangeRequest {
        let Self { name, like, partitions, replicas, configs } = self;
        ChangeRequest::CreateTopic { topic: NewTopic { name, partitions, replicas, configs }, like }
    }
}

#[derive(Args)]
pub struct DeleteRecords {
    topic: String,
    /// An offset, a time, or `latest` for all
    #[arg(long, value_name = "POSITION", allow_hyphen_values = true)]
    before: String,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,
}

impl DeleteRecords {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        Ok(ChangeRequest::DeleteRecords {
            before: position(&self.before)?,
            topic: self.topic,
            partitions: self.partitions,
        })
    }
}

type Owner = fn(String) -> Result<ConfigOwner, Problem>;

pub fn topic(name: String) -> Result<ConfigOwner, Problem> {
    Ok(ConfigOwner::Topic(name))
}

pub fn broker(name: String) -> Result<ConfigOwner, Problem> {
    match name.parse() {
        Ok(id) => Ok(ConfigOwner::Broker(Some(id))),
        Err(_) if name.eq_ignore_ascii_case("all") => Ok(ConfigOwner::Broker(None)),
        Err(_) => Err(Problem::new(ErrorCode::Usage, format!("`{name}` is not a broker"), "Give its id, or `all`.")),
    }
}

#[derive(Args)]
pub struct SetConfigs {
    name: String,
    #[arg(required = true, value_name = "KEY=VALUE")]
    configs: Vec<String>,
}

impl SetConfigs {
    pub fn change(self, owner: Owner) -> Result<ChangeRequest, Problem> {
        let configs = self.configs.iter().map(|text| pair(text).map(|(key, value)| (key, Some(value))));
        Ok(ChangeRequest::Configs(owner(self.name)?, configs.collect::<Result<_, _>>()?))
    }
}

#[derive(Args)]
pub struct ResetConfigs {
    name: String,
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

impl ResetConfigs {
    pub fn change(self, owner: Owner) -> Result<ChangeRequest, Problem> {
        Ok(ChangeRequest::Configs(owner(self.name)?, self.keys.into_iter().map(|key| (key, None)).collect()))
    }
}
