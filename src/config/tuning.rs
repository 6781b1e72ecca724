//! The periods, sizes and limits under `[tuning]`.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::model::{number, time};

/// The `[tuning]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    #[serde(deserialize_with = "period")]
    pub topology_period: Duration,
    #[serde(deserialize_with = "period")]
    pub end_offsets_period: Duration,
    #[serde(deserialize_with = "period")]
    pub start_offsets_period: Duration,
    /// For a group looked at within `interest_ttl`.
    #[serde(deserialize_with = "period")]
    pub offsets_period: Duration,
    #[serde(deserialize_with = "period")]
    pub idle_offsets_period: Duration,
    #[serde(deserialize_with = "period")]
    pub interest_ttl: Duration,
    #[serde(deserialize_with = "period")]
    pub subjects_period: Duration,
    #[serde(deserialize_with = "period")]
    pub connect_period: Duration,
    #[serde(deserialize_with = "period")]
    pub configs_period: Duration,
    #[serde(deserialize_with = "period")]
    pub log_dirs_period: Duration,
    #[serde(deserialize_with = "period")]
    pub acls_period: Duration,
    #[serde(deserialize_with = "period")]
    pub quotas_period: Duration,
    #[serde(deserialize_with = "period")]
    pub users_period: Duration,
    /// Between two rounds of `serve --publish`.
    #[serde(deserialize_with = "period")]
    pub publish_period: Duration,
    /// No rate is derived from two samples further apart than this.
    #[serde(deserialize_with = "period")]
    pub rate_gap: Duration,
    /// For one request about the cluster's state, with its connecting and retries.
    #[serde(deserialize_with = "period")]
    pub request_timeout: Duration,

    /// How long a page may take, and how long a fetch may stall before it is sent again.
    #[serde(deserialize_with = "period")]
    pub consume_timeout: Duration,
    /// How long any read but a page waits for a partition that keeps failing.
    #[serde(deserialize_with = "period")]
    pub retry_timeout: Duration,
    #[serde(deserialize_with = "count::<_, 1, 1_000>")]
    pub window_multiplier: usize,
    #[serde(deserialize_with = "count::<_, 1, 1_000>")]
    pub search_window_multiplier: usize,
    #[serde(deserialize_with = "count::<_, 1, 1_000_000>")]
    pub min_window: usize,
    #[serde(deserialize_with = "size")]
    pub page_bytes: usize,
    #[serde(deserialize_with = "slack")]
    pub time_slack: TimeSlack,
    #[serde(deserialize_with = "count::<_, 1, 64>")]
    pub scan_threads: usize,
    /// What a count, a join or the latest values hold in memory. The rest goes to temporary files.
    #[serde(deserialize_with = "size")]
    pub aggregate_bytes: usize,

    /// How many of its connections a read leaves open for each of its topics, how many stay in all, and for how long.
    #[serde(deserialize_with = "count::<_, 0, 64>")]
    pub readers_per_topic: usize,
    #[serde(deserialize_with = "count::<_, 0, 256>")]
    pub readers: usize,
    #[serde(deserialize_with = "period")]
    pub reader_ttl: Duration,

    /// The most records in one frame of a sampled tail.
    #[serde(deserialize_with = "count::<_, 1, 10_000>")]
    pub batch_limit: usize,
    /// The least time between two frames of a sampled tail.
    #[serde(deserialize_with = "period")]
    pub interval: Duration,
    /// What a tail keeps for scrolling back.
    #[serde(deserialize_with = "size")]
    pub scrollback_bytes: usize,
}

/// What a read does with the offsets past an upper time bound, where a late record may lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeSlack {
    /// It checks them last.
    Unset,
    /// It reads them like any others.
    All,
    /// It stops at the first record that is this far past the bound.
    StopAfter(Duration),
}

impl Default for Tuning {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            topology_period: seconds(10),
            end_offsets_period: seconds(3),
            start_offsets_period: seconds(30),
            offsets_period: seconds(2),
            idle_offsets_period: seconds(20),
            interest_ttl: seconds(30),
            subjects_period: seconds(30),
            connect_period: seconds(10),
            configs_period: seconds(60),
            log_dirs_period: seconds(60),
            acls_period: seconds(60),
            quotas_period: seconds(60),
            users_period: seconds(60),
            publish_period: seconds(1),
            rate_gap: seconds(15),
            request_timeout: seconds(5),
            consume_timeout: seconds(5),
            retry_timeout: seconds(30),
            window_multiplier: 2,
            search_window_multiplier: 8,
            min_window: 4,
            page_bytes: 16_000_000,
            time_slack: TimeSlack::Unset,
            scan_threads: default_scan_threads(),
            aggregate_bytes: 128_000_000,
            readers_per_topic: 2,
            readers: 16,
            reader_ttl: seconds(60),
            batch_limit: 100,
            interval: Duration::from_millis(250),
            scrollback_bytes: 16_000_000,
        }
    }
}

fn default_scan_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(4)
}

fn duration_in_range<E: Error>(text: &str, least: Duration) -> Result<Duration, E> {
    const MAX: Duration = Duration::from_secs(366 * 86_400);
    let duration = time::parse_duration(text).map_err(E::custom)?;
    if (least..=MAX).contains(&duration) {
        Ok(duration)
    } else {
        Err(E::custom(format!("`{text}` is outside {}ms to 366d", least.as_millis())))
    }
}

fn duration_text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    String::deserialize(input).map_err(|_| D::Error::custom("a duration is quoted and has a unit, such as \"3s\""))
}

pub(super) fn period<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    duration_in_range(&duration_text(input)?, Duration::from_millis(10))
}

fn slack<'de, D: Deserializer<'de>>(input: D) -> Result<TimeSlack, D::Error> {
    let text = duration_text(input)?;
    if text.trim().eq_ignore_ascii_case("all") {
        Ok(TimeSlack::All)
    } else {
        duration_in_range(&text, Duration::ZERO).map(TimeSlack::StopAfter)
    }
}

pub(super) fn count<'de, D: Deserializer<'de>, const MIN: usize, const MAX: usize>(
    input: D,
) -> Result<usize, D::Error> {
    usize::deserialize(input)
        .ok()
        .filter(|count| (MIN..=MAX).contains(count))
        .ok_or_else(|| D::Error::custom(format!("expected a whole number from {MIN} to {MAX}")))
}

pub(super) fn size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let bytes = match toml::Value::deserialize(input)? {
        toml::Value::Integer(bytes) => u64::try_from(bytes).ok(),
        toml::Value::String(text) => number::parse_size(&text),
        _ => None,
    };
    bytes
        .filter(|bytes| (1_000..=4_000_000_000).contains(bytes))
        .and_then(|bytes| usize::try_from(bytes).ok())
        .ok_or_else(|| D::Error::custom("expected a size from \"1KB\" to \"4GB\""))
}
