//! The user's client properties, sifted so that both clients agree and neither can leave a trace.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;

use super::security::aws::AwsLogin;
use super::security::{Sasl, Security};
use super::tail::{self, PropertyError};
use crate::config::{Address, ConnectionSettings, Isolation, Properties, Property, Protection};
use crate::model::{Problem, Warning, WarningKind, text};

/// Prefixes of properties that would join a group, commit, create a topic, load code or change what a read means.
const NEVER_USED: [&str; 14] = [
    "check.crcs",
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

/// Prefixes of properties that suit an application's own work. Its pace of fetching would make every page slow.
const NOT_FROM_APPLICATIONS: [&str; 21] = [
    "fetch.",
    "queued.",
    "max.partition.fetch.bytes",
    "max.poll.",
    "max.in.flight",
    "session.",
    "heartbeat.",
    "partition.",
    "acks",
    "retries",
    "request.",
    "linger.",
    "batch.",
    "queue.",
    "compression.",
    "delivery.",
    "transaction.",
    "enable.idempotence",
    "message.max.bytes",
    "receive.message.max.bytes",
    "reconnect.",
];

/// Prefixes of the TLS and SASL properties that Java's files often spell out, and that klane needs no word on.
const USUAL_IN_JAVA: [&str; 14] = [
    "ssl.enabled.protocols",
    "ssl.protocol",
    "ssl.provider",
    "ssl.keymanager.",
    "ssl.trustmanager.",
    "ssl.secure.random.",
    "ssl.client.auth",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.",
    "sasl.kerberos.kinit.",
    "sasl.kerberos.ticket.",
    "sasl.kerberos.min.time.",
    "sasl.oauthbearer.jwks.",
];

/// Offered when a key is mistyped.
const COMMON: [&str; 18] = [
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.truststore.location",
    "ssl.truststore.password",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "sasl.jaas.config",
    "sasl.oauthbearer.token",
    "sasl.oauthbearer.token.endpoint.url",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "client.id",
];

/// How to reach one cluster, for both klane's own client and librdkafka.
pub struct ClientSettings {
    pub(super) bootstrap: Vec<Address>,
    /// A broker that answered when no bootstrap address did. A new reader needs it to find the rest.
    pub(super) reached_broker: ArcSwapOption<Address>,
    pub(super) broker_map: BTreeMap<Address, Address>,
    pub isolation: Isolation,
    pub protection: Arc<Protection>,
    /// Held while the config file's other clusters are asked for their ids, so that they are asked once.
    pub(super) recognising: tokio::sync::Mutex<()>,
    pub(super) client_id: String,
    pub(super) security: Security,
    /// What is handed to librdkafka.
    pub(super) properties: Vec<(String, Property)>,
}

impl ClientSettings {
    pub fn new(connection: &ConnectionSettings) -> Result<(Self, Vec<Warning>), Problem> {
        let security = Security::new(connection)?;
        let mut properties = Vec::new();
        let mut ignored = Vec::new();
        for (key, property) in connection.properties.iter().filter(|(key, _)| !security.uses(key)) {
            if is_used(key, property)? {
                properties.push((key.to_owned(), property.clone()));
            } else if is_worth_a_warning(key, property, &connection.properties) {
                ignored.push(printable(key, property));
            }
        }
        let unused = (!ignored.is_empty())
            .then(|| format!("klane does not use these client properties: {}", ignored.join(", ")));
        let messages = connection.properties.remarks.iter().cloned().chain(unused);
        let warnings = messages.map(|message| Warning::new(WarningKind::IgnoredSetting, message)).collect();
        let settings = Self {
            bootstrap: connection.bootstrap.iter().map(|given| true_name(given, connection, &security)).collect(),
            reached_broker: ArcSwapOption::empty(),
            broker_map: connection.broker_map.clone(),
            isolation: connection.isolation,
            protection: connection.protection.clone(),
            recognising: Default::default(),
            client_id: connection.properties.get("client.id").map_or("klane", Property::expose).to_owned(),
            security,
            properties,
        };
        Ok((settings, warnings))
    }

    /// One of those that both klane's own connections and librdkafka go by.
    pub(super) fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|(name, _)| name == key).map(|(_, property)| property.expose())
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

    /// Gets any token or ticket, which may block, and says in words how klane logs in, if it does.
    pub fn prepare_login(&self) -> Result<Option<String>, Problem> {
        let by_certificate =
            || Some(format!("a client certificate for {}", self.security.tls.as_ref()?.subject.as_ref()?));
        Ok(self.security.sasl.as_ref().map(Sasl::prepare).transpose()?.or_else(by_certificate))
    }

    /// Whether logging in would run a command that klane's own settings do not show.
    pub fn hides_a_command(connection: &ConnectionSettings) -> bool {
        Sasl::is_for_aws(&connection.properties) && AwsLogin::runs_the_cli(&connection.properties)
    }
}

/// The mouth of a tunnel stands for the broker behind it, whose name is the one in its certificate and its principal.
fn true_name(given: &Address, connection: &ConnectionSettings, security: &Security) -> Address {
    let names_matter = security.tls.is_some() || security.sasl.as_ref().is_some_and(|sasl| sasl.mechanism == "GSSAPI");
    let behind = connection.broker_map.iter().find(|(_, actual)| *actual == given).map(|(advertised, _)| advertised);
    behind.filter(|_| names_matter && !connection.broker_map.contains_key(given)).unwrap_or(given).clone()
}

fn is_used(key: &str, property: &Property) -> Result<bool, Problem> {
    let from_application = property.source.is_of_an_application();
    let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
    // librdkafka reads `topic.auto.offset.reset` as `auto.offset.reset`; its own `topic.metadata.` keys are harmless.
    if among(&NEVER_USED) && !key.starts_with("topic.metadata.") || from_application && among(&NOT_FROM_APPLICATIONS) {
        return Ok(false);
    }
    match tail::check_property(key, property.expose()) {
        Ok(()) | Err(PropertyError::Invalid(_)) if Security::concerns(key) => Ok(false),
        Ok(()) => Ok(true),
        // Java has keys of the same name that take other values.
        Err(_) if from_application || Security::knows(key) => Ok(false),
        Err(PropertyError::Unknown) => {
            let next_step = match text::near_misses(key, COMMON).first() {
                Some(near) => format!("Did you mean `{near}`?"),
                None => "Use the names in librdkafka's CONFIGURATION.md.".to_owned(),
            };
            Err(property.problem(format!("{} is not a client property", printable(key, property)), next_step))
        }
        Err(PropertyError::Invalid(cause)) => Err(property.problem(format!("{key}: {cause}"), "Correct or remove it.")),
    }
}

/// An application's file is full of settings for its own work. Of those, only one that may be why a login fails is named.
fn is_worth_a_warning(key: &str, property: &Property, all: &Properties) -> bool {
    // The registry's login may use these.
    if (key.starts_with("https.") || key.starts_with("sasl.aws.")) && Security::knows(key) {
        return false;
    }
    if !property.source.is_of_an_application() {
        return true;
    }
    if property.expose().is_empty() {
        return false;
    }
    if Security::knows(key) || COMMON.contains(&key) {
        return COMMON.contains(&key) && all.filled("security.protocol").is_none();
    }
    let is_a_slip = COMMON.iter().any(|known| strsim::osa_distance(key, known) <= 2);
    is_a_slip || Security::concerns(key) && !USUAL_IN_JAVA.iter().any(|prefix| key.starts_with(prefix))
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
