//! The `[history]` table.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::index::budget;
use super::tuning::period;

/// The `[history]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryConfig {
    /// With `false`, what is stored can still be read.
    pub record: bool,
    /// The most disk for one cluster.
    #[serde(deserialize_with = "budget")]
    pub budget: u64,
    #[serde(deserialize_with = "sample_period")]
    pub sample_period: Duration,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { record: true, budget: 200_000_000, sample_period: Duration::from_secs(10) }
    }
}

fn sample_period<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(60);
    Some(period(input)?)
        .filter(|period| allowed.contains(period))
        .ok_or_else(|| D::Error::custom("expected 100ms to 60s"))
}
