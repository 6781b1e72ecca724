//! What a worker knows of its plugins: which of their settings are passwords, and whether a config is valid.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{ConnectClient, RestError, escape};
use super::secrets::PasswordKeys;
use super::{RawConfig, Secrets};
use crate::model::Problem;

/// A plugin changes only when its workers restart.
const LIFE: Duration = Duration::from_secs(600);
const LIFE_OF_FAILURE: Duration = Duration::from_secs(30);
const CONVERTERS: [&str; 3] = ["key.converter", "value.converter", "header.converter"];

/// A plugin's settings of the type PASSWORD, or `None` if the worker would not say.
type Passwords = Option<Arc<[String]>>;

/// By the plugin's class, with the time until which it holds.
#[derive(Default)]
pub(super) struct PluginCache(Mutex<HashMap<String, (Instant, Passwords)>>);

#[derive(Deserialize)]
struct Definition {
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct ValidationReply {
    configs: Vec<Validated>,
}

#[derive(Deserialize)]
struct Validated {
    definition: Option<Definition>,
    value: Option<ValidatedValue>,
}

#[derive(Deserialize)]
struct ValidatedValue {
    name: String,
    #[serde(default)]
    errors: Vec<Option<String>>,
}

/// A worker's verdict on a config.
pub struct Validation {
    /// Each as `KEY: MESSAGE`, with no secret.
    pub errors: Vec<String>,
    /// The keys that the plugin and the framework define.
    pub known_keys: Vec<String>,
}

/// The prefix under which a config holds the settings of the plugin that this key names.
fn prefix_of_plugin(key: &str) -> Option<String> {
    let is_in_chain = key.starts_with("transforms.") || key.starts_with("predicates.");
    match key.strip_suffix(".type") {
        _ if key == "connector.class" => Some(String::new()),
        _ if CONVERTERS.contains(&key) => Some(format!("{key}.")),
        Some(stem) if is_in_chain && stem.matches('.').count() == 1 => Some(format!("{stem}.")),
        _ => None,
    }
}

impl ConnectClient {
    /// Of one connector, whose config may be about to change from the first of these to the second.
    pub async fn secrets_of(&self, configs: &[&RawConfig]) -> Secrets {
        let mut keys = PasswordKeys::default();
        for config in configs {
            for (key, class) in *config {
                let Some(prefix) = prefix_of_plugin(key) else { continue };
                match self.passwords_of(class.trim(), prefix.is_empty()).await {
                    Some(names) => keys.known.extend(names.iter().map(|name| format!("{prefix}{name}"))),
                    None => keys.unknown_under.push(prefix),
                }
            }
        }
        Secrets::new(keys, configs)
    }

    async fn passwords_of(&self, class: &str, is_connector: bool) -> Passwords {
        let cached = self.plugins.0.lock().get(class).cloned();
        if let Some((_, passwords)) = cached.filter(|(until, _)| Instant::now() < *until) {
            return passwords;
        }
        let passwords: Passwords = self.definitions(class, is_connector).await.ok().map(|definitions| {
            let passwords = definitions.into_iter().filter(|definition| definition.kind == "PASSWORD");
            passwords.map(|definition| definition.name).collect()
        });
        let until = Instant::now() + if passwords.is_some() { LIFE } else { LIFE_OF_FAILURE };
        let mut cache = self.plugins.0.lock();
        cache.retain(|_, (until, _)| Instant::now() < *until);
        cache.insert(class.to_owned(), (until, passwords.clone()));
        passwords
    }

    async fn definitions(&self, class: &str, is_connector: bool) -> Result<Vec<Definition>, RestError> {
        match self.get(&format!("/connector-plugins/{}/config", escape(class))).await {
            // Before Kafka 3.2 only a validation lists them, and only for a connector. A sink's must name a topic.
            Err(error) if error.is_unknown_request() && is_connector => {
                let reply = self.ask_to_validate(class, &json!({"connector.class": class, "topics": "klane"})).await?;
                Ok(reply.configs.into_iter().filter_map(|validated| validated.definition).collect())
            }
            Err(error) if error.is_unknown_request() => Ok(Vec::new()),
            reply => reply,
        }
    }

    /// It is a PUT, but changes nothing.
    async fn ask_to_validate(&self, class: &str, config: &Value) -> Result<ValidationReply, RestError> {
        let path = format!("/connector-plugins/{}/config/validate", escape(class));
        self.parse(&self.request(Method::PUT, &path, Some(config)).await?)
    }

    pub async fn validate(&self, config: &RawConfig, secrets: &Secrets) -> Result<Validation, Problem> {
        let class = config.get("connector.class").map_or("", |class| class.trim());
        let reply =
            self.ask_to_validate(class, &json!(config)).await.map_err(|error| self.explain(error, Some(secrets)))?;
        let mut validation = Validation { errors: Vec::new(), known_keys: Vec::new() };
        for Validated { definition, value } in reply.configs {
            validation.known_keys.extend(definition.map(|definition| definition.name));
            let Some(ValidatedValue { name, errors }) = value else { continue };
            // Later errors follow from the first, such as a null in place of a number that did not parse.
            let first = errors.into_iter().next().map(|error| error.unwrap_or_else(|| "it is invalid".to_owned()));
            validation.errors.extend(first.map(|error| format!("{name}: {}", secrets.scrub(&error))));
        }
        Ok(validation)
    }
}
