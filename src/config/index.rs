//! The `[index]` table.

use std::str::FromStr;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::tuning::period;
use crate::model::number::parse_size;

/// The `[index]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IndexConfig {
    /// The most disk for the indexes of all clusters together.
    #[serde(deserialize_with = "budget")]
    pub budget: u64,
    #[serde(deserialize_with = "period")]
    pub budget_period: Duration,
    /// The pause between two slices of an `auto` sync that has caught up.
    #[serde(deserialize_with = "period")]
    pub sync_period: Duration,
    pub max_rate: Option<ReadRate>,
}

impl Default for IndexConfig {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self { budget: 10_000_000_000, budget_period: seconds(60), sync_period: seconds(5), max_rate: None }
    }
}

/// The most that a read takes in a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadRate {
    Records(u64),
    /// Before compression.
    Bytes(u64),
}

impl FromStr for ReadRate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = text.trim().trim_end_matches("/s");
        let rate = amount.parse().ok().map(Self::Records).or_else(|| parse_size(amount).map(Self::Bytes));
        rate.filter(|rate| !matches!(rate, Self::Records(0) | Self::Bytes(0)))
            .ok_or_else(|| "expected records a second, such as 5000, or a size a second, such as 20MB".to_owned())
    }
}

impl<'de> Deserialize<'de> for ReadRate {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        number_or_text(input)?.parse().map_err(D::Error::custom)
    }
}

fn number_or_text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        _ => String::new(),
    })
}

pub(super) fn budget<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    let bytes = parse_size(&number_or_text(input)?).filter(|&bytes| bytes >= 100_000);
    bytes.ok_or_else(|| D::Error::custom("expected a size of at least \"100KB\", such as \"10GB\""))
}
