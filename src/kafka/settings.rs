//! The user's client properties, sifted so that both clients agree and neither can leave a trace.

use std::collections::BTreeMap;

use super::reader::{self, Rejection};
use super::security::Security;
use crate::config::{Address, Connection, Isolation, Property, Source};
use crate::model::{Problem, Warning, WarningKind};
use crate::text;

/// Prefixes of properties that would join a group, commit, create a topic, load code or change what a read means.
const NEVER_USED: [&str; 13] = [
    "group.",
    "enable.auto.",
    "auto.commit.",
    "auto.offset.reset",
    "offset.store.",
    "allow.auto.create.topics",
    "enable.metrics.push",
    "enable.partition.eof",
    "statistics.interval.ms",
    "transactional.id",
    "plugin.library.paths",
    "test.mock.",
    "topic.",
];

/// Prefixes of properties that set the pace of fetching. An application's values would make every page slow.
const NOT_FROM_APPLICATIONS: [&str; 3] = ["fetch.", "queued.", "max.partition.fetch.bytes"];

/// Offered when a key is mistyped.
const COMMON: [&str; 9] = [
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "client.id",
];

pub struct ClientSettings {
    pub(super) bootstrap: Vec<Address>,
    pub(super) broker_map: BTreeMap<Address, Address>,
    pub isolation: Isolation,
    pub(super) client_id: String,
    pub(super) security: Security,
    /// What is handed to librdkafka.
    pub(super) properties: Vec<(String, Property)>,
}

impl ClientSettings {
    pub fn new(connection: &Connection) -> Result<(Self, Vec<Warning>), Problem> {
        let security = Security::new(&connection.properties)?;
        let mut properties = Vec::new();
        let mut ignored = Vec::new();
        for (key, property) in connection.properties.iter() {
            if is_used(key, property)? {
                properties.push((key.to_owned(), property.clone()));
            } else {
                ignored.push(printable(key, property));
            }
        }
        let warning = (!ignored.is_empty()).then(|| {
            let message = format!("klane does not use these client properties: {}", ignored.join(", "));
            Warning::new(WarningKind::IgnoredSetting, message)
        });
        let settings = Self {
            bootstrap: connection.bootstrap.clone(),
            broker_map: connection.broker_map.clone(),
            isolation: connection.isolation,
            client_id: connection.properties.get("client.id").map_or("klane", Property::expose).to_owned(),
            security,
            properties,
        };
        Ok((settings, warning.into_iter().collect()))
    }

    pub fn bootstrap(&self) -> &[Address] {
        &self.bootstrap
    }

    /// Where a connection to this address really goes.
    pub fn dialled<'a>(&'a self, address: &'a Address) -> &'a Address {
        self.broker_map.get(address).unwrap_or(address)
    }

    pub fn uses_tls(&self) -> bool {
        self.security.tls.is_some()
    }

    pub fn skips_verification(&self) -> bool {
        self.security.tls.as_ref().is_some_and(|tls| !tls.verifies)
    }

    /// How klane logs in, in words, if it does.
    pub fn login(&self) -> Option<String> {
        self.security.sasl.as_ref().map(|sasl| sasl.mechanism.to_owned())
    }
}

fn is_used(key: &str, property: &Property) -> Result<bool, Problem> {
    let from_application = matches!(property.source, Source::PropertiesFile { .. });
    let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
    // librdkafka reads `topic.auto.offset.reset` as `auto.offset.reset`; its own `topic.metadata.` keys are harmless.
    if among(&NEVER_USED) && !key.starts_with("topic.metadata.") || from_application && among(&NOT_FROM_APPLICATIONS) {
        return Ok(false);
    }
    match reader::check_property(key, property.expose()) {
        Ok(()) => Ok(true),
        Err(Rejection::Unknown) if from_application => Ok(false),
        Err(Rejection::Unknown) => {
            let next_step = match text::near_misses(key, COMMON).first() {
                Some(near) => format!("Did you mean `{near}`?"),
                None => "Use the names in librdkafka's CONFIGURATION.md.".to_owned(),
            };
            Err(property.problem(format!("{} is not a client property", printable(key, property)), next_step))
        }
        Err(Rejection::Invalid(cause)) => Err(property.problem(format!("{key}: {cause}"), "Correct or remove it.")),
    }
}

/// A broken line can turn part of a password into a key, so only what looks like a property's name is repeated.
fn printable(key: &str, property: &Property) -> String {
    let is_name = key.chars().all(|c| c.is_ascii_lowercase() || c == '.' || c == '_');
    if is_name && (key.contains('.') || key.len() <= 5) {
        key.to_owned()
    } else {
        format!("the key at {}", property.source)
    }
}
