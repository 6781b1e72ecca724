//! Where the schema registry is, and how to log in to it.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::glue::{self, GlueSettings};
use super::registry_login::{self, ENDPOINT, RegistryLogin, TOKEN, USER_INFO};
use crate::config::address::{split_port, split_url};
use crate::config::file::ConfigFile;
use crate::config::properties::is_of_registry;
use crate::config::{Paths, Properties, Property, PropertySource, Secret, bad_config};
use crate::model::Problem;
use crate::model::masked::ApicurioId;

const URL: &str = "url";
const IDS: &str = "ids";

/// What Apicurio's serializers call the same things, after `apicurio.` or `apicurio.registry.`.
const APICURIO_KEYS: [(&str, &str); 13] = [
    ("url", URL),
    ("use-id", IDS),
    ("auth.username", "username"),
    ("auth.password", "password"),
    ("auth.service.token.endpoint", ENDPOINT),
    ("auth.client.id", "bearer.auth.client.id"),
    ("auth.client.secret", "bearer.auth.client.secret"),
    ("auth.client.scope", "bearer.auth.scope"),
    ("request.ssl.truststore.location", "ssl.truststore.location"),
    ("request.ssl.truststore.password", "ssl.truststore.password"),
    ("request.ssl.keystore.location", "ssl.keystore.location"),
    ("request.ssl.keystore.password", "ssl.keystore.password"),
    ("request.ssl.key.password", "ssl.key.password"),
];

/// `registry = "URL"`, or a table.
#[derive(Default)]
pub struct RegistryTable(WrittenRegistry);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenRegistry {
    url: Option<String>,
    username: Option<Secret>,
    password: Option<Secret>,
    token: Option<Secret>,
    token_url: Option<String>,
    client_id: Option<Secret>,
    client_secret: Option<Secret>,
    scope: Option<String>,
    ids: Option<String>,
    aws_profile: Option<String>,
    aws_role: Option<String>,
    aws_endpoint: Option<String>,
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    key_password: Option<Secret>,
}

impl<'de> Deserialize<'de> for RegistryTable {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(input)? {
            toml::Value::String(url) => Ok(Self(WrittenRegistry { url: Some(url), ..WrittenRegistry::default() })),
            table @ toml::Value::Table(_) => table
                .try_into()
                .map(Self)
                .map_err(|error| D::Error::custom(format!("in `registry`: {}", error.message()))),
            _ => Err(D::Error::custom("`registry` is a URL in quotes, or a table")),
        }
    }
}

/// Where the schema registry is, and how to connect to it.
#[derive(Clone, Debug)]
pub struct RegistrySettings {
    /// Tried in turn. Each has no user info and no slash at its end. Glue has none, nor has a mistyped one.
    pub urls: Vec<String>,
    pub api: RegistryApi,
    /// An error is the answer to each request, so that it stops only what needs the registry.
    pub access: Result<RegistryAccess, Problem>,
}

/// Which API a registry speaks.
#[derive(Clone, Debug)]
pub enum RegistryApi {
    /// With what the user says that the ids in frames are, if it is Apicurio.
    Confluent(Option<ApicurioId>),
    Glue(Box<GlueSettings>),
}

impl RegistrySettings {
    /// What tells it from other registries. It is never empty, and holds no secret.
    pub fn identity(&self) -> String {
        match &self.api {
            // Its ids are unique across regions and accounts.
            RegistryApi::Glue(_) => "glue".into(),
            RegistryApi::Confluent(_) if self.urls.is_empty() => "unknown".into(),
            RegistryApi::Confluent(None) => self.urls.join(","),
            RegistryApi::Confluent(Some(ids)) => format!("{} {}", self.urls.join(","), ids.name()),
        }
    }
}

/// What a request to the registry needs besides its address.
#[derive(Clone, Debug)]
pub struct RegistryAccess {
    pub login: Option<RegistryLogin>,
    /// The `ssl.*` properties, without `schema.registry.` before them. They are separate from Kafka's.
    pub tls: Properties,
}

/// Only a malformed `--registry` fails at once.
pub fn resolve(
    table: &RegistryTable,
    file: &ConfigFile,
    flag: Option<&str>,
    properties: &mut Properties,
    paths: &Paths,
) -> Result<Option<RegistrySettings>, Problem> {
    let given = take_properties(properties);
    let from_file =
        |key: &str| given.get(key).is_none_or(|given| matches!(given.source, PropertySource::ConfigFile { .. }));
    let written = &table.0;
    let mut typed = Properties::default();
    match (flag, given.get(URL).filter(|_| !from_file(URL) || written.url.is_none()), &written.url) {
        (Some(list), ..) => typed.set(URL, list, PropertySource::Flag),
        (_, Some(url), _) => typed.insert(URL, url.clone()),
        (.., Some(list)) => typed.set(URL, list, WrittenRegistry::source(file)),
        _ => {}
    }
    let Some(named) = typed.take(URL) else { return Ok(None) };
    let glue_region = glue::region_of(named.expose());
    let parsed = match flag {
        _ if glue_region.is_some() => named.check().map(|()| (Vec::new(), None)),
        Some(list) => Ok(parse_urls(list)?),
        None => named
            .fetch()
            .and_then(|list| parse_urls(&list).map_err(|problem| named.problem(problem.cause, problem.next_step))),
    };
    let urls = parsed.as_ref().map(|(urls, _)| urls.clone()).unwrap_or_default();

    // The config file's login is for the config file's registry, and goes to no other.
    let is_same = |own: &str| match glue::region_of(own) {
        Some(_) => glue_region.is_some(),
        None => parse_urls(own).is_ok_and(|(own, _)| own == urls),
    };
    let is_own = written.url.as_deref().is_none_or(is_same);
    let mut merged = Properties::default();
    let mut ids = None;
    let access = parsed.and_then(|(_, user_info)| {
        if is_own {
            written.add_to(&mut merged, file, paths)?;
        }
        for (key, property) in given.iter().filter(|(key, _)| *key != URL) {
            if !from_file(key) || (is_own && merged.get(key).is_none()) {
                property.check()?;
                let is_short_lived = key == TOKEN || key == "aws.credentials";
                merged.insert(key, if is_short_lived { property.clone() } else { property.fetched()? });
            }
        }
        ids = merged.get(IDS).map(kind_of_ids).transpose()?;
        let login = match user_info {
            _ if glue_region.is_some() => None,
            Some(pair) => Some(RegistryLogin::Basic(pair)),
            None => registry_login::resolve(&merged, properties)?,
        };
        Ok(RegistryAccess { login, tls: merged.clone() })
    });
    let api = match glue_region {
        Some(region) => RegistryApi::Glue(Box::new(GlueSettings::new(&region, named, &merged, properties))),
        None => RegistryApi::Confluent(ids),
    };
    Ok(Some(RegistrySettings { urls, api, access }))
}

fn kind_of_ids(written: &Property) -> Result<ApicurioId, Problem> {
    match written.expose().trim().to_ascii_lowercase().trim_end_matches("id") {
        "global" => Ok(ApicurioId::Global),
        "content" => Ok(ApicurioId::Content),
        _ => Err(written.problem("the registry's ids are neither globalId nor contentId", "Choose one of them.")),
    }
}

fn take_properties(properties: &mut Properties) -> Properties {
    let mut taken = Properties::default();
    for (key, property) in properties.take_all(is_of_registry).iter().filter(|(_, given)| !given.expose().is_empty()) {
        let own = match key.strip_prefix("apicurio.").map(|rest| rest.trim_start_matches("registry.")) {
            Some(rest) => APICURIO_KEYS.iter().find(|(name, _)| *name == rest).map(|(_, own)| *own),
            None => Some(key.trim_start_matches("schema.registry.")),
        };
        own.into_iter().for_each(|own| taken.insert(own, property.clone()));
    }
    taken
}

impl WrittenRegistry {
    fn source(file: &ConfigFile) -> PropertySource {
        let is_about_it = |line: &str| line.contains("registry") && !line.trim_start().starts_with('#');
        let line = file.text.lines().position(is_about_it).unwrap_or(0) + 1;
        PropertySource::ConfigFile { path: file.path.clone(), line }
    }

    fn add_to(&self, properties: &mut Properties, file: &ConfigFile, paths: &Paths) -> Result<(), Problem> {
        let source = Self::source(file);
        let read = |secret: &Option<Secret>| secret.as_ref().map(|secret| secret.read(&source, paths)).transpose();
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let user_info = match (read(&self.username)?, read(&self.password)?) {
            (Some(name), password) => Some(format!("{name}:{}", password.unwrap_or_default())),
            (None, None) => None,
            (None, Some(_)) => {
                let cause = format!("{source}: the registry has a password and no username");
                return Err(bad_config(cause, "Add `username`, or use `token`."));
            }
        };
        // These two are read again whenever the token runs out.
        let token = match &self.token {
            Some(Secret::File { file }) => ("bearer.auth.token.file", Some(file.display().to_string())),
            Some(Secret::Command { command }) => ("bearer.auth.token.command", Some(command.clone())),
            other => (TOKEN, read(other)?),
        };
        for (key, value) in [
            (USER_INFO, user_info),
            token,
            (ENDPOINT, self.token_url.clone()),
            ("bearer.auth.client.id", read(&self.client_id)?),
            ("bearer.auth.client.secret", read(&self.client_secret)?),
            ("bearer.auth.scope", self.scope.clone()),
            (IDS, self.ids.clone()),
            ("aws.profile", self.aws_profile.clone()),
            ("aws.role", self.aws_role.clone()),
            ("aws.endpoint", self.aws_endpoint.clone()),
            ("ssl.ca.location", path(&self.ca)),
            ("ssl.certificate.location", path(&self.certificate)),
            ("ssl.key.location", path(&self.key)),
            ("ssl.key.password", read(&self.key_password)?),
        ] {
            if let Some(value) = value {
                properties.set(key, &value, source.clone());
            }
        }
        Ok(())
    }
}

fn parse_urls(list: &str) -> Result<(Vec<String>, Option<String>), Problem> {
    parse_service_urls(list, "the registry's URL", 8081)
}

/// The addresses, and the first user info among them. No message repeats the text, which may hold a password.
pub fn parse_service_urls(list: &str, what: &str, usual_port: u16) -> Result<(Vec<String>, Option<String>), Problem> {
    let problem = |cause: &str| {
        let next_step = format!(
            "Write it like https://HOST:{usual_port}. In a password, write / ? # , and @ as %2F %3F %23 %2C and %40."
        );
        bad_config(format!("{what} {cause}"), next_step)
    };
    let mut urls = Vec::new();
    let mut user_info = None;
    for url in list.split(',').map(str::trim).filter(|url| !url.is_empty()) {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "http" && scheme != "https" {
            return Err(problem("does not start with http:// or https://"));
        }
        let (user, host, path) = split_url(rest);
        let has_bad_port = split_port(host).1.is_some_and(|port| port.parse::<u16>().is_err());
        let is_odd = |symbol: char| !symbol.is_ascii_graphic() || "@?#\"<>\\".contains(symbol);
        if host.is_empty() || host.contains(is_odd) || path.contains(is_odd) || has_bad_port {
            return Err(problem("has no valid host, port and path"));
        }
        let decoded = user.map(|user| percent_decode_str(user).decode_utf8_lossy().into_owned());
        user_info = user_info.or(decoded.map(|user| if user.contains(':') { user } else { user + ":" }));
        // Apicurio's serializers are given the address of its own API, which has Confluent's beside it.
        let path = path.trim_end_matches('/').replace("/apis/registry/v2", "/apis/ccompat/v6");
        urls.push(format!("{scheme}://{host}{}", path.replace("/apis/registry/v3", "/apis/ccompat/v7")));
    }
    if urls.is_empty() { Err(problem("is empty")) } else { Ok((urls, user_info)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_url_never_shows_its_password() {
        let whole = "https://ann:hunter2@host:8081/base/,http://[::1]";
        let urls = vec!["https://host:8081/base".to_owned(), "http://[::1]".to_owned()];
        assert_eq!(parse_urls(whole), Ok((urls, Some("ann:hunter2".into()))));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut text = whole.to_owned();
            text.insert(random.usize(..=whole.len()), random.choice(['/', ':', '@', ',', '?', '#', ' ', 'é']).unwrap());
            let shown = parse_urls(&text).map_or_else(|problem| problem.to_string(), |(urls, _)| urls.concat());
            assert!(!shown.contains("hunter2"), "{text} gave {shown}");
        }
    }
}
