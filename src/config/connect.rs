//! Where a cluster's Kafka Connect workers are, and how to log in to them.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::address::split_url;
use super::decoding::parse_service_urls;
use super::file::ConfigFile;
use super::{Paths, Properties, PropertySource, Secret, bad_config};
use crate::model::Problem;

const USUAL_PORT: u16 = 8083;
const FIELDS: [&str; 8] = ["url", "username", "password", "token", "ca", "certificate", "key", "key_password"];

/// `connect = "URL"`, a table, or several of either by name.
#[derive(Default)]
pub struct ConnectTable(Vec<WrittenConnect>);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenConnect {
    #[serde(skip)]
    name: Option<String>,
    url: String,
    username: Option<Secret>,
    password: Option<Secret>,
    token: Option<Secret>,
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    key_password: Option<Secret>,
}

/// One Connect cluster.
#[derive(Clone, Debug)]
pub struct ConnectSettings {
    /// Its name in the config file, or else its first worker's host and port.
    pub name: Arc<str>,
    /// Its workers, tried in turn. Never empty; each has no user info and no slash at its end.
    pub urls: Vec<String>,
    /// A secret that cannot be read stops only what needs this Connect cluster.
    pub login: Result<ConnectLogin, Problem>,
}

/// What a Connect cluster's workers ask of a client.
#[derive(Clone)]
pub struct ConnectLogin {
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    /// The `ssl.*` properties, which are separate from Kafka's.
    pub tls: Properties,
}

impl fmt::Debug for ConnectLogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<secret>")
    }
}

impl<'de> Deserialize<'de> for ConnectTable {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let entries = match toml::Value::deserialize(input)? {
            toml::Value::Table(named) if !FIELDS.iter().any(|field| named.contains_key(*field)) => {
                named.into_iter().map(|(name, value)| WrittenConnect::of(Some(name), value)).collect()
            }
            only => WrittenConnect::of(None, only).map(|entry| vec![entry]),
        };
        entries.map(Self).map_err(D::Error::custom)
    }
}

impl ConnectTable {
    /// The flag is a URL or an entry's name, and leaves only that Connect cluster.
    pub(super) fn resolve(
        &self,
        flag: Option<&str>,
        file: &ConfigFile,
        paths: &Paths,
    ) -> Result<Vec<ConnectSettings>, Problem> {
        let Some(flag) = flag.map(str::trim) else {
            return self.0.iter().map(|entry| entry.resolve(&entry.url, file, paths)).collect();
        };
        if let Some(named) = self.0.iter().find(|entry| entry.name.as_deref() == Some(flag)) {
            return Ok(vec![named.resolve(&named.url, file, paths)?]);
        }
        let (urls, _) = parse_urls(flag)?;
        // An entry's login is for its own workers, and goes to no others.
        let has_these_workers = |entry: &&WrittenConnect| {
            parse_urls(&entry.url).is_ok_and(|(own, _)| urls.iter().all(|url| own.contains(url)))
        };
        let unlisted = WrittenConnect::default();
        Ok(vec![self.0.iter().find(has_these_workers).unwrap_or(&unlisted).resolve(flag, file, paths)?])
    }
}

fn parse_urls(list: &str) -> Result<(Vec<String>, Option<String>), Problem> {
    parse_service_urls(list, "Kafka Connect's URL", USUAL_PORT)
}

impl WrittenConnect {
    fn of(name: Option<String>, value: toml::Value) -> Result<Self, String> {
        let place = name.as_ref().map_or("connect".to_owned(), |name| format!("connect.{name}"));
        if name.as_ref().is_some_and(|name| name.is_empty() || name.contains('/')) {
            return Err(format!("`{place}`: a Connect cluster's name is not empty, and has no slash"));
        }
        let entry = match value {
            toml::Value::String(url) => Self { url, ..Self::default() },
            table @ toml::Value::Table(_) => {
                table.try_into().map_err(|error: toml::de::Error| format!("in `{place}`: {}", error.message()))?
            }
            _ => return Err(format!("`{place}` is a URL in quotes, or a table")),
        };
        match (&entry.username, &entry.password, &entry.token) {
            (None, Some(_), _) => Err(format!("`{place}` has a password and no username")),
            (Some(_), _, Some(_)) => Err(format!("`{place}` has both a username and a token")),
            _ => Ok(Self { name, ..entry }),
        }
    }

    fn resolve(&self, list: &str, file: &ConfigFile, paths: &Paths) -> Result<ConnectSettings, Problem> {
        let (urls, user_info) = parse_urls(list)?;
        let (_, host, _) = split_url(urls[0].split_once("://").unwrap_or_default().1);
        let name = self.name.as_deref().unwrap_or(host).into();
        let user_info = user_info.or_else(|| parse_urls(&self.url).ok()?.1);
        Ok(ConnectSettings { name, urls, login: self.login(user_info, file, paths) })
    }

    fn login(&self, user_info: Option<String>, file: &ConfigFile, paths: &Paths) -> Result<ConnectLogin, Problem> {
        let line = file.text.lines().position(|line| line.contains(&self.url)).unwrap_or(0) + 1;
        let source = PropertySource::ConfigFile { path: file.path.clone(), line };
        let read = |secret: &Secret| secret.read(&source, paths);
        let basic = |pair: String| format!("Basic {}", BASE64_STANDARD.encode(pair));
        let authorization = match (user_info, &self.username, &self.token) {
            (Some(pair), ..) => Some(basic(pair)),
            (None, Some(username), _) => {
                let password = self.password.as_ref().map(read).transpose()?.unwrap_or_default();
                Some(basic(format!("{}:{password}", read(username)?)))
            }
            (None, None, Some(token)) => Some(format!("Bearer {}", read(token)?.trim())),
            (None, None, None) => None,
        };
        if authorization.as_ref().is_some_and(|value| value.contains(char::is_control)) {
            let cause = format!("{source}: Kafka Connect's token holds a control character");
            return Err(bad_config(cause, "Check it for line breaks."));
        }
        let mut tls = Properties::default();
        let files = [
            ("ssl.ca.location", &self.ca),
            ("ssl.certificate.location", &self.certificate),
            ("ssl.key.location", &self.key),
        ];
        for (key, path) in files {
            if let Some(path) = path {
                tls.set(key, &paths.locate(path).display().to_string(), source.clone());
            }
        }
        if let Some(password) = &self.key_password {
            tls.set("ssl.key.password", &read(password)?, source.clone());
        }
        Ok(ConnectLogin { authorization, tls })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::CliOverrides;

    fn resolve(entry: &str, flag: Option<&str>) -> Result<Vec<ConnectSettings>, Problem> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(&path, format!("[clusters.shop]\nbootstrap = 'kafka:9092'\n{entry}")).unwrap();
        let overrides = CliOverrides {
            config_file: Some(path),
            data_dir: Some(folder.path().into()),
            connect: flag.map(str::to_owned),
            ..CliOverrides::default()
        };
        overrides.resolve().map(|settings| settings.connect)
    }

    fn logins(entry: &str, flag: Option<&str>) -> Vec<String> {
        let describe = |settings: ConnectSettings| {
            format!("{} {}", settings.name, settings.login.unwrap().authorization.unwrap_or_default())
        };
        resolve(entry, flag).unwrap().into_iter().map(describe).collect()
    }

    #[test]
    fn a_login_goes_only_to_its_own_workers() {
        let named = "connect.cdc = 'http://a:b@cdc:8083'\n\
            connect.sinks = { url = 'https://one:8083, https://two:8083/', token = 'abc' }";
        assert_eq!(logins(named, None), ["cdc Basic YTpi", "sinks Bearer abc"]);
        assert_eq!(logins(named, Some("sinks")), ["sinks Bearer abc"]);
        assert_eq!(logins(named, Some("https://two:8083")), ["sinks Bearer abc"]);
        assert_eq!(logins(named, Some("http://cdc:8083")), ["cdc Basic YTpi"]);
        assert_eq!(logins(named, Some("http://two:8083")), ["two:8083 "]);
        assert_eq!(logins(named, Some("https://one:8083,https://other:8083")), ["one:8083 "]);
        assert_eq!(
            logins("connect = { url = 'http://c:1', username = 'a', password = 'b' }", None),
            ["c:1 Basic YTpi"]
        );
        assert!(logins("", None).is_empty());
    }

    #[test]
    fn a_mistake_is_named_without_its_secret() {
        for (entry, words) in [
            ("connect = 'admin:hunter2@connect:8083'", "does not start with http://"),
            ("connect = { username = 'a', password = 'hunter2' }", "missing field `url`"),
            ("connect = { url = 'http://c', password = 'hunter2' }", "no username"),
            ("connect.a = { url = 'http://c', pasword = 'hunter2' }", "in `connect.a`: unknown field `pasword`"),
            ("connect.'a/b' = 'http://c'", "no slash"),
            ("connect = ['http://a:hunter2@c']", "a URL in quotes, or a table"),
        ] {
            let problem = resolve(entry, None).unwrap_err().to_string();
            assert!(problem.contains(words) && !problem.contains("hunter2"), "{problem}");
        }
    }

    #[test]
    fn a_secret_that_cannot_be_read_stops_only_connect() {
        let settings =
            resolve("connect = { url = 'http://c', token = { env = 'KLANE_NO_SUCH_TOKEN' } }", None).unwrap();
        assert!(settings[0].login.as_ref().unwrap_err().cause.contains("KLANE_NO_SUCH_TOKEN is not set"));
    }
}
