//! The TOML config file, as written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::connect::ConnectTable;
use super::decoding::{MaskTable, RegistryTable, SchemasTable, TopicsTable};
use super::history::HistoryConfig;
use super::index::IndexConfig;
use super::metrics::MetricsUrls;
use super::{Address, Isolation, Properties, PropertySource, Tuning, UiConfig, bad_config};
use crate::model::{Problem, text};

/// The config file, as written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub default_cluster: Option<String>,
    pub clusters: BTreeMap<String, ClusterConfig>,
    pub history: HistoryConfig,
    pub index: IndexConfig,
    pub tuning: Tuning,
    pub ui: UiConfig,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub text: String,
}

/// One `[clusters.NAME]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterConfig {
    #[serde(deserialize_with = "addresses")]
    pub bootstrap: Option<Vec<Address>>,
    pub client_config: Option<PathBuf>,
    pub cluster_id: Option<String>,
    pub production: bool,
    /// A `false` that is written also forbids unlocking the cluster in the terminal UI.
    pub writable: Option<bool>,
    pub attach: Option<String>,
    #[serde(alias = "colour")]
    pub color: Option<String>,
    #[serde(deserialize_with = "isolation")]
    pub isolation: Option<Isolation>,
    #[serde(deserialize_with = "broker_map")]
    pub broker_map: BTreeMap<Address, Address>,
    pub metrics_url: MetricsUrls,
    pub connect: ConnectTable,
    pub registry: RegistryTable,
    pub schemas: SchemasTable,
    pub topics: TopicsTable,
    pub mask: MaskTable,
    #[serde(deserialize_with = "properties")]
    properties: BTreeMap<Spanned<String>, toml::Value>,
}

impl ConfigFile {
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let mut text = text::read_with_comments(path, &["#"]);
        // Kafka's own tools take a topic's configs under this flag.
        if let Err(problem) = &mut text
            && path.to_string_lossy().contains('=')
        {
            problem.next_step = "--config names klane's config file. Give a topic's config with --set.".into();
        }
        Self::parse(path, text?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self, Problem> {
        match toml::from_str::<Self>(&text) {
            Ok(file) => Ok(Self { path: path.to_owned(), text, ..file }),
            // The crate's own rendering quotes the line, which may hold a password.
            Err(error) => {
                let (line, column) = text::line_and_column(&text, error.span().map_or(0, |span| span.start));
                let is_odd_space = |symbol: &char| symbol.is_whitespace() && !symbol.is_ascii();
                let next_step = match text.lines().nth(line - 1).and_then(|line| line.chars().find(is_odd_space)) {
                    Some(space) => {
                        format!(
                            "That line has a no-break or other special space (U+{:04X}). Type a plain one.",
                            space as u32
                        )
                    }
                    None => "Correct that line; docs/configuration.md lists the settings.".to_owned(),
                };
                let cause = format!("{}:{line}:{column}: {}", path.display(), error.message().trim());
                Err(bad_config(cause, next_step))
            }
        }
    }

    pub fn add_properties(&self, cluster: &ClusterConfig, properties: &mut Properties) -> Result<(), Problem> {
        for (key, value) in &cluster.properties {
            let (line, _) = text::line_and_column(&self.text, key.span().start);
            let source = PropertySource::ConfigFile { path: self.path.clone(), line };
            add_property(key.get_ref(), value, &source, properties)?;
        }
        Ok(())
    }
}

/// TOML reads an unquoted `sasl.username` as nested tables, so the name is put back together.
fn add_property(
    key: &str,
    value: &toml::Value,
    source: &PropertySource,
    properties: &mut Properties,
) -> Result<(), Problem> {
    match value {
        toml::Value::String(text) => properties.set(key, text, source.clone()),
        toml::Value::Integer(number) => properties.set(key, &number.to_string(), source.clone()),
        toml::Value::Boolean(flag) => properties.set(key, &flag.to_string(), source.clone()),
        toml::Value::Table(table) => {
            for (part, value) in table {
                add_property(&format!("{key}.{part}"), value, source, properties)?;
            }
        }
        other => {
            let cause = format!("{source}: the property {key} is a TOML {}", other.type_str());
            return Err(bad_config(cause, "Put its value in quotes."));
        }
    }
    Ok(())
}

/// Serde's own message would repeat a string found here, and with it any password.
fn properties<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<Spanned<String>, toml::Value>, D::Error> {
    BTreeMap::deserialize(input).map_err(|_| D::Error::custom("`properties` is a table of \"key\" = \"value\" lines"))
}

fn addresses<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<Address>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected \"HOST:PORT\", or a list of them")]
    enum Written {
        One(String),
        Many(Vec<String>),
    }
    let list = match Written::deserialize(input)? {
        Written::One(list) => list,
        Written::Many(items) => items.join(","),
    };
    Address::parse_list(&list).map(Some).map_err(D::Error::custom)
}

fn isolation<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Isolation>, D::Error> {
    String::deserialize(input)?.parse().map(Some).map_err(D::Error::custom)
}

fn broker_map<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<Address, Address>, D::Error> {
    BTreeMap::<String, String>::deserialize(input)?
        .iter()
        .map(|(advertised, actual)| Ok((advertised.parse()?, actual.parse()?)))
        .collect::<Result<_, String>>()
        .map_err(D::Error::custom)
}
