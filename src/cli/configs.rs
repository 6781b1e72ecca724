//! The configs in `topic` and `broker`.

use std::sync::Arc;

use super::console::Console;
use super::outcome::Stop;
use super::table::Table;
use crate::engine::json::configs::entries;
use crate::projection::{ConfigEntry, ConfigValue, ConfigsResult};

pub fn print(console: &mut Console, configs: &Option<ConfigsResult>) -> Result<(), Stop> {
    let Some(entries) = entries(configs) else { return Ok(()) };
    let cells = |config: &Arc<ConfigEntry>| {
        let value = match &config.value {
            ConfigValue::Text(text) => text,
            ConfigValue::Unset => "(not set)",
            ConfigValue::Sensitive => "(hidden)",
        };
        [&config.name, config.source.name(), value].map(str::to_owned).to_vec()
    };
    console.section(&Table::new(&["CONFIG", "SET IN", "VALUE"], entries.iter().map(cells)))
}
