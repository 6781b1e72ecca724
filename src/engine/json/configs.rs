//! The configs of a topic or a broker.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::projection::{ConfigEntry, ConfigValue, ConfigsResult};

/// One config of a topic or a broker.
#[derive(Serialize, JsonSchema)]
pub struct ConfigJson<'a> {
    name: &'a str,
    value: Option<&'a str>,
    source: &'static str,
    sensitive: bool,
    read_only: bool,
}

pub fn entries(configs: &Option<ConfigsResult>) -> Option<&[Arc<ConfigEntry>]> {
    Some(configs.as_ref()?.as_ref().ok()?.entries())
}

/// `None` if they could not be read; the lane's warning says why.
pub fn json(configs: &Option<ConfigsResult>) -> Option<Vec<ConfigJson<'_>>> {
    let rows = entries(configs)?.iter().map(|config| ConfigJson {
        name: &config.name,
        value: config.value.text(),
        source: config.source.name(),
        sensitive: config.value == ConfigValue::Sensitive,
        read_only: config.read_only,
    });
    Some(rows.collect())
}
