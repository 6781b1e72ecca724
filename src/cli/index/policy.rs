//! An index's policy, as flags and as output.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use crate::engine::index::{Policy, SyncMode};
use crate::model::{text, time};

/// `None` is no limit.
#[derive(Clone, Copy)]
struct Limit<T>(Option<T>);

// A flag that is left out keeps what the index has.
#[derive(Args)]
pub struct PolicyFlags {
    /// Index only these fields, and what lies inside them; "" keeps all
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    keep: Option<Vec<String>>,
    /// Do not index these fields, so that queries on them scan; "" leaves none out
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    leave_out: Option<Vec<String>>,
    /// Also split these fields into words; "" splits none
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    words: Option<Vec<String>>,
    /// Keep only this many of the newest records, or `all`
    #[arg(long, value_name = "N", value_parser = most_records)]
    max_records: Option<Limit<u64>>,
    /// Keep only records newer than this, such as 7d, or `all`
    #[arg(long, value_name = "AGE", value_parser = greatest_age)]
    max_age: Option<Limit<Duration>>,
    /// Never trim this index to fit the disk budget
    #[arg(long, conflicts_with = "unpin")]
    pin: bool,
    /// Allow trimming this index to fit the disk budget
    #[arg(long)]
    unpin: bool,
    /// Keep it in sync for as long as the terminal UI runs
    #[arg(long, conflicts_with = "manual")]
    auto: bool,
    /// Sync it only when the topic is opened, or on request
    #[arg(long)]
    manual: bool,
}

fn limit<T>(text: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Limit<T>, String> {
    (!text.trim().eq_ignore_ascii_case("all")).then(|| parse(text.trim())).transpose().map(Limit)
}

fn most_records(text: &str) -> Result<Limit<u64>, String> {
    limit(text, |text| text.parse().ok().filter(|&most| most > 0).ok_or("expected a number above 0, or `all`".into()))
}

fn greatest_age(text: &str) -> Result<Limit<Duration>, String> {
    limit(text, |text| time::parse_duration(text).map_err(|problem| problem.to_string()))
}

impl PolicyFlags {
    pub fn applied_to(&self, policy: Policy) -> Policy {
        let fields = |given: &Option<Vec<String>>, kept| match given {
            Some(given) => {
                given.iter().map(|field| field.trim().to_owned()).filter(|field| !field.is_empty()).collect()
            }
            None => kept,
        };
        let is_auto = self.auto || (policy.sync == SyncMode::Auto && !self.manual);
        Policy {
            sync: if is_auto { SyncMode::Auto } else { SyncMode::Manual },
            keep: fields(&self.keep, policy.keep),
            leave_out: fields(&self.leave_out, policy.leave_out),
            words: fields(&self.words, policy.words),
            max_records: self.max_records.map_or(policy.max_records, |limit| limit.0),
            max_age: self.max_age.map_or(policy.max_age, |limit| limit.0),
            pinned: self.pin || (policy.pinned && !self.unpin),
        }
    }
}

pub fn as_json(policy: &Policy) -> Value {
    json!({
        "sync": policy.sync.name(),
        "keep": policy.keep,
        "leave_out": policy.leave_out,
        "words": policy.words,
        "max_records": policy.max_records,
        "max_age_ms": policy.max_age.map(|age| u64::try_from(age.as_millis()).unwrap_or(u64::MAX)),
        "pinned": policy.pinned,
    })
}

pub fn in_words(policy: &Policy) -> String {
    let fields = |lead: &str, fields: &[String]| (!fields.is_empty()).then(|| format!("{lead} {}", fields.join(",")));
    let parts = [
        Some(policy.sync.name().to_owned()),
        policy.pinned.then(|| "pinned".to_owned()),
        policy.max_records.map(|most| format!("newest {most}")),
        policy.max_age.map(|age| format!("last {}", text::span(age))),
        fields("only", &policy.keep),
        fields("without", &policy.leave_out),
        fields("words of", &policy.words),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
