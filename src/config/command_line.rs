//! The connection's flags, as another user would type them.

use super::{CliOverrides, Isolation};
use crate::model::text::CommandLine;

/// The client properties that are known to hold no secret. Any other is left out.
const PLAIN_PROPERTIES: [&str; 12] = [
    "spring.profiles.active",
    "spring.cloud.stream.default-binder",
    "bootstrap.servers",
    "metadata.broker.list",
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.kerberos.service.name",
    "ssl.endpoint.identification.algorithm",
    "enable.ssl.certificate.verification",
    "isolation.level",
    "client.id",
];
/// A property with one of these endings says where something is kept.
const POINTING_ENDINGS: [&str; 5] = [".location", "store.type", ".env", ".file", ".region"];

impl CliOverrides {
    /// Never `--writable`: whoever runs it decides that.
    pub fn write_flags(&self, line: &mut CommandLine) {
        line.flag("-c", self.cluster.as_ref());
        line.flag("-b", self.bootstrap.as_ref());
        line.file("-F", self.client_config.as_deref());
        for property in &self.properties {
            let key = property.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
            if PLAIN_PROPERTIES.contains(&key.as_str()) || POINTING_ENDINGS.iter().any(|ending| key.ends_with(ending)) {
                line.flag("-X", Some(property));
            } else {
                line.leave_out(key);
            }
        }
        self.broker_map.iter().for_each(|pair| line.flag("--broker-map", Some(pair)));
        line.urls("--registry", self.registry.as_deref());
        line.urls("--connect", self.connect.as_deref());
        line.urls("--metrics-url", self.metrics_url.as_deref());
        let level = |isolation| if isolation == Isolation::Committed { "committed" } else { "uncommitted" };
        line.flag("--isolation", self.isolation.map(level));
        line.flag("--attach", self.attach.as_ref());
        line.switch("--no-attach", self.no_attach);
        line.file("--config", self.config_file.as_deref());
        line.file("--data-dir", self.data_dir.as_deref());
    }
}
