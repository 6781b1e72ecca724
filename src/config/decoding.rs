//! A cluster's registry, schemas, formats and masking rules.

pub(super) mod glue;
pub(super) mod mask;
mod names;
mod registry;
mod registry_login;

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

pub use glue::GlueSettings;
pub use mask::{HashKey, MaskAction, MaskRule, MaskStep, MaskTable, MaskTarget};
pub(super) use registry::parse_service_urls;
pub use registry::{RegistryAccess, RegistryApi, RegistrySettings, RegistryTable};
pub use registry_login::RegistryLogin;

use super::file::{ClusterConfig, ConfigFile};
use super::{Paths, Properties, PropertySource, bad_config};
use crate::model::{Problem, text};

/// Files and folders.
pub type SchemasTable = Vec<PathBuf>;
/// By topic name or glob.
pub type TopicsTable = BTreeMap<Spanned<String>, WrittenFormats>;

/// A topic's key, value and header formats. As the user wrote them; the decoders know which words are formats.
#[derive(Clone, Debug, Default, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct WrittenFormats {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

/// The formats that the config file sets for the topics that match a glob.
#[derive(Clone, Debug)]
pub struct TopicFormats {
    pub topics: GlobMatcher,
    pub formats: WrittenFormats,
    pub source: PropertySource,
}

/// How a cluster's records are decoded: its registry, schema files and formats.
#[derive(Clone, Debug, Default)]
pub struct DecodingSettings {
    pub registry: Option<RegistrySettings>,
    pub schemas: Vec<PathBuf>,
    /// Exact names first, then globs in the file's order. An earlier entry wins.
    pub topics: Vec<TopicFormats>,
}

impl DecodingSettings {
    /// Takes the registry's keys out of `properties`.
    pub(super) fn resolve(
        cluster: &ClusterConfig,
        file: &ConfigFile,
        registry_flag: Option<&str>,
        properties: &mut Properties,
        paths: &Paths,
    ) -> Result<Self, Problem> {
        let mut written: Vec<_> = cluster.topics.iter().collect();
        written.sort_by_key(|(name, _)| (name.get_ref().contains(['*', '?', '[', '{']), name.span().start));
        let topics = written.into_iter().map(|(name, formats)| {
            let source = source(file, name);
            Ok(TopicFormats {
                topics: glob(name.get_ref(), &source)?.compile_matcher(),
                formats: formats.clone(),
                source,
            })
        });
        Ok(Self {
            registry: registry::resolve(&cluster.registry, file, registry_flag, properties, paths)?,
            schemas: cluster.schemas.iter().map(|path| paths.locate(path)).collect(),
            topics: topics.collect::<Result<_, Problem>>()?,
        })
    }
}

fn source<T>(file: &ConfigFile, written: &Spanned<T>) -> PropertySource {
    PropertySource::ConfigFile {
        path: file.path.clone(),
        line: text::line_and_column(&file.text, written.span().start).0,
    }
}

fn glob(pattern: &str, source: &PropertySource) -> Result<Glob, Problem> {
    Glob::new(pattern.trim()).map_err(|error| {
        let cause = format!("{source}: `{pattern}` is not a topic name or glob: {}", error.kind());
        bad_config(cause, "Write it like orders or orders.*.")
    })
}
