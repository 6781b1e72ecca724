//! TLS and the login. They are worked out once, and both connections are set up from the result.

pub mod aws;
#[cfg(feature = "kerberos")]
pub mod kerberos;
mod sasl;
mod tls;
mod token;

pub use sasl::{Sasl, SaslMethod};
pub use tls::Tls;
pub use token::TokenSource;

use crate::config::{ConnectionSettings, Properties};
use crate::model::Problem;

const PROTOCOL: &str = "security.protocol";
const PREFIXES: [&str; 6] = ["security.", "ssl.", "sasl.", "https.", "enable.ssl.", "enable.sasl."];

/// A property for librdkafka. It may be a secret.
type LibrdkafkaProperty = (&'static str, String);

/// How connections are encrypted and logged in.
pub struct Security {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

impl Security {
    pub fn new(connection: &ConnectionSettings) -> Result<Self, Problem> {
        let properties = &connection.properties;
        let Some(protocol) = properties.filled(PROTOCOL) else { return Ok(Self { tls: None, sasl: None }) };
        let (tls, sasl) = match protocol.expose().trim().to_ascii_lowercase().as_str() {
            "plaintext" => (false, false),
            "ssl" => (true, false),
            "sasl_plaintext" => (false, true),
            "sasl_ssl" => (true, true),
            other => {
                let cause = format!("security.protocol cannot be `{other}`");
                return Err(protocol.problem(cause, "Choose plaintext, ssl, sasl_plaintext or sasl_ssl."));
            }
        };
        Ok(Self {
            tls: tls.then(|| Tls::new(properties)).transpose()?,
            sasl: sasl.then(|| Sasl::new(connection, protocol)).transpose()?,
        })
    }

    /// Such a property never goes to librdkafka as it was written.
    pub fn concerns(key: &str) -> bool {
        PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    }

    /// Whether some protocol or mechanism would use the property.
    pub fn knows(key: &str) -> bool {
        Tls::reads(key) || Sasl::knows(key)
    }

    pub fn uses(&self, key: &str) -> bool {
        key == PROTOCOL
            || self.tls.is_some() && Tls::reads(key)
            || self.sasl.as_ref().is_some_and(|sasl| sasl.reads(key))
    }

    pub fn for_librdkafka(&self) -> impl Iterator<Item = LibrdkafkaProperty> + '_ {
        let protocol = match (&self.tls, &self.sasl) {
            (None, None) => "plaintext",
            (Some(_), None) => "ssl",
            (None, Some(_)) => "sasl_plaintext",
            (Some(_), Some(_)) => "sasl_ssl",
        };
        let tls = self.tls.iter().flat_map(|tls| tls.settings.iter().cloned());
        let sasl = self.sasl.iter().flat_map(|sasl| sasl.settings.iter().cloned());
        [(PROTOCOL, protocol.to_owned())].into_iter().chain(tls).chain(sasl)
    }

    #[cfg(feature = "kerberos")]
    pub fn ticket_cache(&self) -> Option<&kerberos::TicketCache> {
        match &self.sasl.as_ref()?.method {
            SaslMethod::Kerberos(kerberos) => kerberos.cache.as_ref(),
            _ => None,
        }
    }

    pub fn tokens(&self) -> Option<&TokenSource> {
        match &self.sasl.as_ref()?.method {
            SaslMethod::Token(tokens) => Some(tokens),
            _ => None,
        }
    }
}

fn is_one_of(properties: &Properties, key: &str, words: &[&str]) -> bool {
    properties.get(key).is_some_and(|set| words.iter().any(|word| set.expose().trim().eq_ignore_ascii_case(word)))
}

fn text<'a>(properties: &'a Properties, key: &str) -> Option<&'a str> {
    properties.filled(key).map(|property| property.expose())
}
