//! The configs in `topic` and `broker`.

use std::sync::Arc;

use serde::Serialize;

use super::Stop;
use super::console::Console;
use super::table::Table;
use crate::projection::{Config, ConfigValue, Described};

#[derive(Serialize)]
pub struct ConfigJson<'a> {
    name: &'a str,
    value: Option<&'a str>,
    source: &'static str,
    sensitive: bool,
    read_only: bool,
}

fn entries(configs: &Option<Described>) -> Option<&[Arc<Config>]> {
    Some(configs.as_ref()?.as_ref().ok()?.entries())
}

/// `None` if they could not be read; the lane's warning says why.
pub fn json(configs: &Option<Described>) -> Option<Vec<ConfigJson<'_>>> {
    let rows = entries(configs)?.iter().map(|config| ConfigJson {
        name: &config.name,
        value: config.value.text(),
        source: config.source.name(),
        sensitive: config.value == ConfigValue::Sensitive,
        read_only: config.read_only,
    });
    Some(rows.collect())
}

pub fn print(console: &mut Console, configs: &Option<Described>) -> Result<(), Stop> {
    let Some(entries) = entries(configs) else { return Ok(()) };
    let cells = |config: &Arc<Config>| {
        let value = match &config.value {
            ConfigValue::Text(text) => text,
            ConfigValue::Unset => "(not set)",
            ConfigValue::Sensitive => "(hidden)",
        };
        [&config.name, config.source.name(), value].map(str::to_owned).to_vec()
    };
    console.section(&Table::new(&["CONFIG", "SET IN", "VALUE"], entries.iter().map(cells)))
}
