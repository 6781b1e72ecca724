//! Where the brokers' Prometheus exporters are.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::address::{split_port, split_url};
use super::bad_config;
use crate::model::Problem;

const EXAMPLE: &str = "Write it like http://{host}:9404/metrics, or 1=URL,2=URL with the brokers' ids. \
    In a password, write / , and @ as %2F %2C and %40.";

/// The brokers' Prometheus exporters. Empty if none was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MetricsUrls(Vec<(Option<i32>, MetricsUrl)>);

/// One exporter's URL. Neither `Display` nor `Debug` shows its login or its query, which may hold a token.
#[derive(Clone, PartialEq, Eq)]
pub struct MetricsUrl {
    scheme: &'static str,
    login: Option<String>,
    authority: String,
    path: String,
}

impl MetricsUrls {
    /// The flag wins over the config file.
    pub fn resolve(flag: Option<&str>, written: &Self) -> Result<Self, Problem> {
        let bad = |cause| bad_config(format!("--metrics-url: {cause}"), EXAMPLE);
        flag.map_or_else(|| Ok(written.clone()), |text| text.parse().map_err(bad))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The broker's own URL, or else the pattern filled in.
    pub fn of_broker(&self, id: i32, host: &str) -> Option<MetricsUrl> {
        let own = self.0.iter().find(|(broker, _)| *broker == Some(id));
        let pattern = || self.0.iter().find(|(broker, url)| broker.is_none() && url.is_pattern());
        own.or_else(pattern)?.1.filled(id, host)
    }

    /// Those that do not say which broker they belong to.
    pub fn unassigned(&self) -> impl Iterator<Item = &MetricsUrl> {
        self.0.iter().filter(|(broker, url)| broker.is_none() && !url.is_pattern()).map(|(_, url)| url)
    }

    fn checked(entries: Vec<(Option<i32>, MetricsUrl)>) -> Result<Self, String> {
        let mut claims: Vec<_> =
            entries.iter().filter(|(id, url)| id.is_some() || url.is_pattern()).map(|(id, _)| *id).collect();
        claims.sort_unstable();
        match claims.windows(2).find(|pair| pair[0] == pair[1]) {
            Some([Some(id), _]) => Err(format!("broker {id} has two URLs")),
            Some(_) => Err("there are two patterns".into()),
            None => Ok(Self(entries)),
        }
    }
}

fn broker_id(text: &str) -> Option<i32> {
    text.trim().parse().ok().filter(|id| *id >= 0)
}

fn entry(text: &str) -> Result<(Option<i32>, MetricsUrl), String> {
    match text.split_once('=').and_then(|(id, url)| Some((broker_id(id)?, url))) {
        Some((id, url)) => Ok((Some(id), url.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}

impl FromStr for MetricsUrls {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        Self::checked(list.split(',').filter(|item| !item.trim().is_empty()).map(entry).collect::<Result<_, _>>()?)
    }
}

impl<'de> Deserialize<'de> for MetricsUrls {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "`metrics_url` is a URL in quotes, a list of them, or a table by broker id")]
        enum Written {
            One(String),
            Many(Vec<String>),
            ByBroker(BTreeMap<String, String>),
        }
        let keyed = |(id, url): (&String, &String)| {
            Ok((Some(broker_id(id).ok_or("a key of the table is not a broker's id")?), url.parse()?))
        };
        let urls = match Written::deserialize(input)? {
            Written::One(list) => list.parse(),
            Written::Many(items) => {
                items.iter().map(|item| entry(item)).collect::<Result<_, _>>().and_then(Self::checked)
            }
            Written::ByBroker(table) => table.iter().map(keyed).collect::<Result<_, String>>().and_then(Self::checked),
        };
        urls.map_err(|cause| D::Error::custom(format!("in `metrics_url`: {cause}")))
    }
}

impl MetricsUrl {
    fn is_pattern(&self) -> bool {
        self.authority.contains('{') || self.path.contains('{')
    }

    /// A broker may advertise any text as its host, which must not become another part of the URL.
    fn filled(&self, id: i32, host: &str) -> Option<Self> {
        let is_host =
            !host.is_empty() && host.chars().all(|symbol| symbol.is_ascii_alphanumeric() || "-._:".contains(symbol));
        if !is_host && self.to_fetch().contains("{host}") {
            return None;
        }
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let fill = |part: &str| part.replace("{id}", &id.to_string()).replace("{host}", &host);
        Some(Self { authority: fill(&self.authority), path: fill(&self.path), ..self.clone() })
    }

    pub fn to_fetch(&self) -> String {
        format!("{}://{}{}", self.scheme, self.authority, self.path)
    }

    /// In lower case, and without brackets.
    pub fn host(&self) -> String {
        split_port(&self.authority).0.trim_matches(['[', ']']).to_ascii_lowercase()
    }

    /// The value for the `Authorization` header.
    pub fn authorization(&self) -> Option<String> {
        let pair =
            self.login.as_ref().map(|login| if login.contains(':') { login.clone() } else { format!("{login}:") })?;
        Some(format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)))))
    }
}

/// No message repeats the text, which may hold a password.
impl FromStr for MetricsUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let scheme = ["http", "https"].into_iter().find(|known| known.eq_ignore_ascii_case(scheme));
        let scheme = scheme.ok_or("a URL does not start with http:// or https://")?;
        let (login, authority, path) = split_url(rest);
        let path = if path.len() > 1 { path } else { "/metrics" };
        let url = Self { scheme, login: login.map(str::to_owned), authority: authority.into(), path: path.into() };

        let sample = url.filled(1, "host").unwrap_or_else(|| url.clone());
        if sample.to_fetch().contains(['{', '}']) {
            return Err("a URL has braces other than {host} and {id}".into());
        }
        let (host, port) = split_port(&sample.authority);
        let is_odd = |symbol: char| !symbol.is_ascii_graphic() || "@#\"<>\\".contains(symbol);
        let has_bad_port = port.is_some_and(|port| port.parse::<u16>().is_err());
        if host.is_empty() || host.contains('?') || has_bad_port || sample.to_fetch().contains(is_odd) {
            return Err("a URL has no valid host, port and path".into());
        }
        Ok(url)
    }
}

impl fmt::Display for MetricsUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_fetch().split('?').next().unwrap_or_default())
    }
}

impl fmt::Debug for MetricsUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
