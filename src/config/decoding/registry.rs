//! Where the schema registry is, and how to log in to it.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::config::address::{split_port, split_url};
use crate::config::file::ConfigFile;
use crate::config::{Paths, Properties, PropertySource, Secret, bad_config};
use crate::model::Problem;

const URL: &str = "url";
const USER_INFO: &str = "basic.auth.user.info";
const TOKEN: &str = "bearer.auth.token";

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

/// How klane logs in to the schema registry.
#[derive(Clone, PartialEq, Eq)]
pub enum RegistryLogin {
    /// `user:password`.
    Basic(String),
    /// With the headers that Confluent Cloud wants beside it.
    Bearer { token: String, headers: Vec<(&'static str, String)> },
}

impl fmt::Debug for RegistryLogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<secret>")
    }
}

/// Where the schema registry is, and how to connect to it.
#[derive(Clone, Debug)]
pub struct RegistrySettings {
    /// Tried in turn. Never empty; each has no user info and no slash at its end.
    pub urls: Vec<String>,
    pub login: Option<RegistryLogin>,
    /// The `ssl.*` properties, without `schema.registry.` before them. They are separate from Kafka's.
    pub tls: Properties,
}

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
    let property = given.get(URL).map(|url| url.expose()).filter(|_| !from_file(URL) || written.url.is_none());
    let Some(list) = flag.or(property).or(written.url.as_deref()) else { return Ok(None) };
    let (urls, user_info) = parse_urls(list)?;

    // The config file's login is for the config file's registry, and goes to no other.
    let is_own = written.url.as_deref().is_none_or(|own| parse_urls(own).is_ok_and(|(own, _)| own == urls));
    let mut merged = Properties::default();
    if is_own {
        written.add_to(&mut merged, file, paths)?;
    }
    for (key, property) in given.iter() {
        if !from_file(key) || (is_own && merged.get(key).is_none()) {
            merged.set(key, property.expose(), property.source.clone());
        }
    }
    let login =
        user_info.map(RegistryLogin::Basic).map_or_else(|| login(&merged, properties), |login| Ok(Some(login)))?;
    Ok(Some(RegistrySettings { urls, login, tls: merged }))
}

fn take_properties(properties: &mut Properties) -> Properties {
    let is_ours =
        |key: &&str| ["schema.registry.", "basic.auth.", "bearer.auth."].iter().any(|prefix| key.starts_with(prefix));
    let keys: Vec<String> = properties.iter().map(|(key, _)| key).filter(is_ours).map(str::to_owned).collect();
    let mut taken = Properties::default();
    for key in keys {
        if let Some(property) = properties.take(&key).filter(|property| !property.expose().is_empty()) {
            taken.set(key.trim_start_matches("schema.registry."), property.expose(), property.source.clone());
        }
    }
    taken
}

impl WrittenRegistry {
    fn add_to(&self, properties: &mut Properties, file: &ConfigFile, paths: &Paths) -> Result<(), Problem> {
        let is_about_it = |line: &str| line.contains("registry") && !line.trim_start().starts_with('#');
        let line = file.text.lines().position(is_about_it).unwrap_or(0) + 1;
        let source = PropertySource::ConfigFile { path: file.path.clone(), line };
        let read = |secret: &Option<Secret>| secret.as_ref().map(|secret| secret.read(&source, paths)).transpose();
        let locate = |path: &Option<PathBuf>| path.as_ref().map(|path| paths.locate(path).display().to_string());
        let user_info = match (read(&self.username)?, read(&self.password)?) {
            (Some(name), password) => Some(format!("{name}:{}", password.unwrap_or_default())),
            (None, None) => None,
            (None, Some(_)) => {
                let cause = format!("{source}: the registry has a password and no username");
                return Err(bad_config(cause, "Add `username`, or use `token`."));
            }
        };
        for (key, value) in [
            (USER_INFO, user_info),
            (TOKEN, read(&self.token)?),
            ("ssl.ca.location", locate(&self.ca)),
            ("ssl.certificate.location", locate(&self.certificate)),
            ("ssl.key.location", locate(&self.key)),
            ("ssl.key.password", read(&self.key_password)?),
        ] {
            if let Some(value) = value {
                properties.set(key, &value, source.clone());
            }
        }
        Ok(())
    }
}

fn login(own: &Properties, kafka: &Properties) -> Result<Option<RegistryLogin>, Problem> {
    let text =
        |properties: &Properties, key: &str| properties.get(key).map(|property| property.expose().trim().to_owned());
    if let Some(kind) = own.get("bearer.auth.credentials.source").filter(|_| own.get(TOKEN).is_none()) {
        let next_step = "Fetch a token yourself, and give it as bearer.auth.token.";
        return Err(kind.problem("klane cannot fetch a bearer token for the registry", next_step));
    }
    let inherits =
        text(own, "basic.auth.credentials.source").is_some_and(|source| source.eq_ignore_ascii_case("sasl_inherit"));
    let inherited = text(kafka, "sasl.username").zip(text(kafka, "sasl.password")).filter(|_| inherits);
    let basic = inherited.map(|(name, password)| format!("{name}:{password}")).or_else(|| text(own, USER_INFO));
    match (basic, own.get(TOKEN)) {
        (Some(_), Some(token)) => Err(token.problem("the registry has both a password and a token", "Remove one.")),
        (basic, None) => Ok(basic.map(RegistryLogin::Basic)),
        (None, Some(token)) => {
            let extra = [("target-sr-cluster", "logical.cluster"), ("Confluent-Identity-Pool-Id", "identity.pool.id")];
            let headers =
                extra.into_iter().filter_map(|(name, key)| Some((name, text(own, &format!("bearer.auth.{key}"))?)));
            Ok(Some(RegistryLogin::Bearer { token: token.expose().trim().to_owned(), headers: headers.collect() }))
        }
    }
}

/// The addresses, and the first user info among them. No message repeats the text, which may hold a password.
fn parse_urls(list: &str) -> Result<(Vec<String>, Option<String>), Problem> {
    let problem = |cause: &str| {
        let next_step =
            "Write it like https://HOST:8081. In a password, write / ? # , and @ as %2F %3F %23 %2C and %40.";
        bad_config(format!("the registry's URL {cause}"), next_step)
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
        urls.push(format!("{scheme}://{host}{}", path.trim_end_matches('/')));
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
