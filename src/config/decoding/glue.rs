//! The settings of an AWS Glue registry, which is named `glue` or `glue:REGION` in place of a URL.

use crate::config::{Address, Properties, Property};

/// What the name of each of Glue's serializers has in it.
pub const SERIALIZERS: &str = "amazonaws.services.schemaregistry";
/// The properties of those serializers, each with klane's name for it.
pub const SERIALIZER_KEYS: [(&str, &str); 2] =
    [("region", "schema.registry.aws.region"), ("endpoint", "schema.registry.aws.endpoint")];

/// Which Glue to ask, and as whom.
#[derive(Clone, Debug)]
pub struct GlueSettings {
    /// The `sasl.aws.*` properties: the registry's own, and otherwise the brokers'.
    pub aws: Properties,
    pub endpoint: Option<String>,
    /// Their names may tell the region.
    pub brokers: Vec<Address>,
    /// Where the user asked for Glue.
    pub named: Property,
}

/// For `glue` or `glue:REGION`: the region, which may be empty.
pub fn region_of(url: &str) -> Option<String> {
    let url = url.trim().to_ascii_lowercase();
    let rest = url.strip_prefix("glue")?;
    if rest.is_empty() { Some(String::new()) } else { Some(rest.strip_prefix(':')?.trim_matches('/').to_owned()) }
}

impl GlueSettings {
    /// `own` are the registry's properties, without `schema.registry.` before them.
    pub fn new(region: &str, named: Property, own: &Properties, kafka: &Properties) -> Self {
        let mut aws = Properties::default();
        // An identity of its own replaces all of the brokers'.
        let has_identity = own.preferred(&["aws.profile", "aws.role", "aws.credentials"]).is_some();
        for (key, property) in kafka.iter().filter(|(key, _)| key.starts_with("sasl.aws.")) {
            if !has_identity || key == "sasl.aws.region" {
                aws.insert(key, property.clone());
            }
        }
        for (key, property) in own.iter().filter(|(key, _)| key.starts_with("aws.")) {
            aws.insert(&format!("sasl.{key}"), property.clone());
        }
        if !region.is_empty() {
            aws.set("sasl.aws.region", region, named.source.clone());
        }
        let endpoint = own.get("aws.endpoint").map(|endpoint| endpoint.expose().to_owned());
        Self { aws, endpoint, brokers: Vec::new(), named }
    }
}
