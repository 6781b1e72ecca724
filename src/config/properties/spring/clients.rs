//! From the settings of Spring Kafka and Spring Cloud Stream to those of one Kafka client.

use std::collections::BTreeSet;

use super::environment::{Entry, Environment, Value};
use super::placeholders::Filled;
use crate::config::decoding::glue;
use crate::config::properties::{BROKERS, is_of_registry};
use crate::config::{PropertySource, bad_config};
use crate::model::Problem;

const BINDERS: &str = "spring.cloud.stream.binders";
const DEFAULT_BINDER: &str = "spring.cloud.stream.default-binder";
const KAFKA_BINDER: &str = "spring.cloud.stream.kafka.binder";
const STREAMS_BINDER: &str = "spring.cloud.stream.kafka.streams.binder";
/// klane mostly reads, so the consumer comes first.
const CLIENTS: [&str; 4] = ["consumer", "producer", "streams", "admin"];

/// What Spring Boot has names of its own for.
const NAMED: [(&str, &str); 11] = [
    ("bootstrap-servers", BROKERS),
    ("isolation-level", "isolation.level"),
    ("security.protocol", "security.protocol"),
    ("ssl.key-password", "ssl.key.password"),
    ("ssl.key-store-certificate-chain", "ssl.keystore.certificate.chain"),
    ("ssl.key-store-key", "ssl.keystore.key"),
    ("ssl.key-store-location", "ssl.keystore.location"),
    ("ssl.key-store-password", "ssl.keystore.password"),
    ("ssl.trust-store-certificates", "ssl.truststore.certificates"),
    ("ssl.trust-store-location", "ssl.truststore.location"),
    ("ssl.trust-store-password", "ssl.truststore.password"),
];

/// The same for an SSL bundle, of either kind.
const IN_BUNDLE: [(&str, &str, &str); 9] = [
    ("jks", "keystore.location", "ssl.keystore.location"),
    ("jks", "keystore.password", "ssl.keystore.password"),
    ("jks", "key.password", "ssl.key.password"),
    ("jks", "truststore.location", "ssl.truststore.location"),
    ("jks", "truststore.password", "ssl.truststore.password"),
    ("pem", "keystore.certificate", "ssl.certificate.location"),
    ("pem", "keystore.private-key", "ssl.key.location"),
    ("pem", "keystore.private-key-password", "ssl.key.password"),
    ("pem", "truststore.certificate", "ssl.ca.location"),
];

/// Client properties by Kafka's names, with their placeholders still in them. A later one wins.
type Layer = Vec<(String, Entry)>;

/// The settings of the client whose way to Kafka klane takes.
pub struct ClientProperties {
    pub settings: Layer,
    /// A `sasl.jaas.config` made from Spring's own JAAS settings. One among `settings` wins.
    pub jaas: Option<(PropertySource, Filled)>,
    /// For brokers that are named without one.
    pub default_port: Option<String>,
}

fn is_of_connection(key: &str) -> bool {
    [BROKERS, "security.protocol"].contains(&key)
        || ["ssl.", "sasl.", "https.", "enable.ssl.", "enable.sasl."].iter().any(|prefix| key.starts_with(prefix))
}

fn has(layer: &Layer, test: impl Fn(&str) -> bool) -> bool {
    layer.iter().any(|(key, _)| test(key))
}

fn has_brokers(layer: &Layer) -> bool {
    has(layer, |key| key == BROKERS)
}

pub fn choose(environment: &Environment) -> Result<ClientProperties, Problem> {
    let roots: Vec<String> = [String::new()].into_iter().chain(named_binder(environment)?).collect();
    let mut common = Layer::new();
    let mut clients = CLIENTS.map(|_| Layer::new());
    let mut binder = Layer::new();
    let mut jaas = None;
    let mut default_port = None;
    for root in &roots {
        common.extend(boot_layer(environment, &format!("{root}spring.kafka"))?);
        for (client, layer) in CLIENTS.iter().zip(&mut clients) {
            layer.extend(boot_layer(environment, &format!("{root}spring.kafka.{client}"))?);
        }
        let is_on = |flag: String| ["true", "on", "yes", "1"].contains(&flag.to_lowercase().as_str());
        if environment.text(&format!("{root}spring.kafka.jaas.enabled"))?.is_some_and(is_on) {
            jaas = login(environment, &format!("{root}spring.kafka.jaas")).or(jaas);
        }
        let prefixes = [KAFKA_BINDER, STREAMS_BINDER].map(|name| format!("{root}{name}"));
        if let Some(prefix) = prefixes.iter().find(|prefix| !environment.under(prefix).is_empty()) {
            binder.extend(binder_layer(environment, prefix));
            jaas = login(environment, &format!("{prefix}.jaas")).or(jaas);
            default_port = environment.text(&format!("{prefix}.default-broker-port"))?.or(default_port);
        }
    }
    let consumes = !environment.under("spring.kafka.consumer").is_empty();
    let client = one_client(clients, has_brokers(&common) || has_brokers(&binder), consumes);
    let mut settings = [common, client, binder].concat();
    if !has_brokers(&settings) {
        settings.splice(..0, outside_spring(environment)?);
    }
    if !has(&settings, |key| key.ends_with("registry.url")) {
        settings.extend(glue_registry(environment).unwrap_or_else(|| registry_of_a_binding(environment)));
    }
    // What is overridden is never filled in.
    let mut seen = BTreeSet::new();
    settings.reverse();
    settings.retain(|(key, _)| seen.insert(key.clone()));
    settings.reverse();
    Ok(ClientProperties { settings, jaas, default_port })
}

/// Clients may use different clusters, so one's login is never mixed with another's brokers.
fn one_client(clients: [Layer; 4], has_common_brokers: bool, consumes: bool) -> Layer {
    let is_elsewhere = |place: usize, layer: &Layer| place > 0 && consumes && has_common_brokers && has_brokers(layer);
    let near = clients.iter().enumerate().filter(|(place, layer)| !is_elsewhere(*place, layer));
    let near: Vec<&Layer> = near.map(|(_, layer)| layer).collect();
    let connecting = near.iter().copied().filter(|layer| has(layer, is_of_connection));
    let mut chosen =
        connecting.min_by_key(|layer| !has_common_brokers && !has_brokers(layer)).unwrap_or(near[0]).clone();
    if !has(&chosen, is_of_registry) {
        let with_registry = near.iter().copied().find(|layer| has(layer, is_of_registry));
        chosen.extend(with_registry.into_iter().flatten().filter(|(key, _)| is_of_registry(key)).cloned());
    }
    chosen
}

fn boot_layer(environment: &Environment, prefix: &str) -> Result<Layer, Problem> {
    let found = |name: String, key: &str| Some((key.to_owned(), environment.get(&name)?.clone()));
    let mut layer: Layer = NAMED.iter().filter_map(|(name, key)| found(format!("{prefix}.{name}"), key)).collect();
    if let Some(entry) = environment.get(&format!("{prefix}.ssl.bundle")) {
        let bundle = environment.text_of(entry)?;
        let in_bundle =
            |(kind, name, key): &(&str, &str, &str)| found(format!("spring.ssl.bundle.{kind}.{bundle}.{name}"), key);
        let stores: Layer = IN_BUNDLE.iter().filter_map(in_bundle).collect();
        if stores.is_empty() && !bundle.is_empty() {
            let cause = format!("{}: spring.ssl.bundle has no bundle of that name", entry.source);
            return Err(bad_config(cause, "Check the name, and the active profile."));
        }
        layer.extend(stores);
    }
    layer.extend(map_layer(environment, &format!("{prefix}.properties")));
    Ok(layer)
}

/// Of a map of Kafka's own properties, those that klane has a use for.
fn map_layer(environment: &Environment, prefix: &str) -> Layer {
    let entries = environment.under(prefix).into_iter().map(|(key, entry)| (key.to_ascii_lowercase(), entry));
    let is_wanted = |key: &str| {
        is_of_connection(key) || is_of_registry(key) || key == "isolation.level" || key.starts_with("config.providers")
    };
    entries.filter(|(key, _)| is_wanted(key)).map(|(key, entry)| (key, entry.clone())).collect()
}

fn binder_layer(environment: &Environment, prefix: &str) -> Layer {
    let mut layer = map_layer(environment, &format!("{prefix}.configuration"));
    let sides = ["consumer", "producer"].map(|side| map_layer(environment, &format!("{prefix}.{side}-properties")));
    layer.extend(sides.into_iter().find(|side| !side.is_empty()).unwrap_or_default());
    layer.extend(environment.get(&format!("{prefix}.brokers")).map(|entry| (BROKERS.to_owned(), entry.clone())));
    layer
}

/// The start of the keys of the named binder that is meant, if any is.
fn named_binder(environment: &Environment) -> Result<Option<String>, Problem> {
    let root = |name: &str| format!("{BINDERS}.{name}.environment.");
    let is_set = |name: String| !environment.under(&name).is_empty();
    let is_kafka =
        |name: &&str| ["spring.kafka", "spring.cloud.stream.kafka"].iter().any(|own| is_set(root(name) + own));
    let entries = environment.under(BINDERS);
    let names: BTreeSet<&str> = entries.iter().filter_map(|(rest, _)| rest.split('.').next()).collect();
    let names: Vec<&str> = names.into_iter().filter(is_kafka).collect();
    let default = environment.text(DEFAULT_BINDER)?;
    match (names.iter().find(|name| default.as_deref() == Some(**name)), &names[..]) {
        (Some(name), _) | (None, [name]) => Ok(Some(root(name))),
        (None, []) => Ok(None),
        (None, _) => {
            let cause = format!("{}: the service has several Kafka binders: {}", entries[0].1.source, names.join(", "));
            Err(bad_config(cause, format!("Choose one with -X {DEFAULT_BINDER}=NAME.")))
        }
    }
}

/// AWS Glue has no URL: its serializers' classes stand for it.
fn glue_registry(environment: &Environment) -> Option<Layer> {
    let entries = [environment.under("spring.kafka"), environment.under("spring.cloud.stream.kafka")].concat();
    let names_glue = |entry: &&Entry| matches!(&entry.value, Value::Text(text) if text.contains(glue::SERIALIZERS));
    let serializer = entries.iter().map(|(_, entry)| *entry).find(names_glue)?;
    let url = ("schema.registry.url".to_owned(), Entry { value: Value::Text("glue".into()), ..serializer.clone() });
    let settings = glue::SERIALIZER_KEYS.iter().filter_map(|(own, key)| {
        let (_, entry) = entries.iter().rfind(|(rest, _)| rest.rsplit('.').next() == Some(*own))?;
        Some(((*key).to_owned(), (*entry).clone()))
    });
    Some(settings.chain([url]).collect())
}

/// Services often name their registry beside a binding's serializer. The first binding that does is taken.
fn registry_of_a_binding(environment: &Environment) -> Layer {
    const STREAM: &str = "spring.cloud.stream.kafka";
    let entries = environment.under(STREAM);
    let url = entries.iter().find_map(|(rest, _)| rest.strip_suffix(".configuration.schema.registry.url"));
    let layer = url.map(|binding| map_layer(environment, &format!("{STREAM}.{binding}.configuration")));
    layer.into_iter().flatten().filter(|(key, _)| is_of_registry(key)).collect()
}

/// A service that sets its clients up itself, or Micronaut, keeps their properties under `kafka` or at the top.
fn outside_spring(environment: &Environment) -> Result<Layer, Problem> {
    let under_kafka = [boot_layer(environment, "kafka")?, map_layer(environment, "kafka")].concat();
    let connects = |layer: &Layer| has(layer, |key| key == BROKERS || key == "security.protocol");
    Ok([under_kafka, map_layer(environment, "")].into_iter().find(connects).unwrap_or_default())
}

fn login(environment: &Environment, prefix: &str) -> Option<(PropertySource, Filled)> {
    let options = environment.under(&format!("{prefix}.options"));
    let source = options.first()?.1.source.clone();
    // klane goes by sasl.mechanism, whatever the module is.
    let mut login = Filled { text: "LoginModule required".into(), ..Filled::default() };
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    for (name, entry) in options {
        let value = environment.fill(entry);
        login.text += &format!(" {}={}", quoted(name), quoted(&value.text));
        login.unresolved.extend(value.unresolved);
    }
    login.text.push(';');
    Some((source, login))
}
