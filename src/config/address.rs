//! A broker's host and port.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 9092;

/// A broker's host and port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// Lower case, and without brackets if it is an IPv6 address.
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.to_ascii_lowercase(), port }
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// Whether a URL leads to this machine, which no proxy could reach.
    pub fn is_loopback_url(url: &str) -> bool {
        let (_, host, _) = split_url(url.split_once("://").map_or(url, |(_, rest)| rest));
        host.parse::<Self>().is_ok_and(|address| address.is_loopback())
    }

    /// Without looking a name up. This machine has several spellings, and a name may end in a dot.
    pub fn has_host_of(&self, other: &Self) -> bool {
        self.host.trim_end_matches('.') == other.host.trim_end_matches('.') || self.is_loopback() && other.is_loopback()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.port == other.port && self.has_host_of(other)
    }

    /// Reads a list as `bootstrap.servers` has it.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let items = text.split([',', ' ', '\t']).filter(|item| !item.is_empty());
        let addresses: Vec<Self> = items.map(str::parse).collect::<Result<_, _>>()?;
        if addresses.is_empty() { Err("the list of brokers is empty".into()) } else { Ok(addresses) }
    }
}

/// Splits what follows a URL's scheme into its login, its host with any port, and its path.
pub(super) fn split_url(url: &str) -> (Option<&str>, &str, &str) {
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    authority.rsplit_once('@').map_or((None, authority, path), |(login, host)| (Some(login), host, path))
}

/// The colons in an IPv6 address's brackets start no port.
pub(super) fn split_port(host: &str) -> (&str, Option<&str>) {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or((host, None), |(host, port)| (host, Some(port)))
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('@') {
            // What stands before the `@` may be a password, so the address is not repeated.
            return Err("a broker's address cannot hold a user name; set sasl.username and sasl.password".into());
        }
        if text.contains('=') {
            // A backslash at the end of a line joins the next setting to it, which may be a password.
            return Err("a broker's address cannot hold `=`; check that its line does not end in a backslash".into());
        }
        // People paste listeners, such as `SASL_SSL://host:9092`.
        let bare = text.trim().rsplit("://").next().unwrap_or_default().trim_end_matches('/');
        let (host, port) = split_port(bare);
        let port = port.map_or(Some(DEFAULT_PORT), |port| port.parse().ok().filter(|&port| port != 0));
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => Some(ipv6),
            None => Some(host).filter(|host| host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))),
        };
        match (host, port) {
            (Some(host), Some(port)) if !host.is_empty() => Ok(Self::new(host, port)),
            _ => Err(format!("`{text}` is not HOST:PORT, with a port from 1 to 65535")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(out, "[{}]:{}", self.host, self.port)
        } else {
            write!(out, "{}:{}", self.host, self.port)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_url_s_whole_host_makes_it_loopback() {
        for url in ["http://localhost:8081", "https://LOCALHOST/a", "http://127.0.0.2", "http://u:p@[::1]:8081/"] {
            assert!(Address::is_loopback_url(url), "{url}");
        }
        for rest in ["localhost.example.com", "127.example.com:8081", "example.com//localhost", "localhost@example.com"]
        {
            assert!(!Address::is_loopback_url(&format!("http://{rest}")), "{rest}");
        }
    }
}
