//! What every request to a registry is sent with: its TLS settings and its login.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Agent;
use ureq::http::HeaderValue;

use crate::config::decoding::{RegistryAccess, RegistryLogin};
use crate::config::{Address, keys};
use crate::kafka::TokenSource;
use crate::model::{ErrorCode, Problem};

/// A request's headers, whose values may be secrets.
pub type Headers = Vec<(&'static str, HeaderValue)>;

/// An HTTP agent and a login. Its clones share their connections and their token.
#[derive(Clone)]
pub struct Session {
    pub agent: Agent,
    headers: Headers,
    tokens: Option<Arc<TokenSource>>,
}

impl Session {
    pub fn new(access: &RegistryAccess, urls: &[String]) -> Result<Self, Problem> {
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the login to another host.
            .max_redirects(0)
            .user_agent(concat!("klane/", env!("CARGO_PKG_VERSION")))
            .accept("application/vnd.schemaregistry.v1+json, application/json")
            .max_idle_connections_per_host(8)
            .tls_config(keys::https(&access.tls)?);
        if urls.iter().all(|url| Address::is_loopback_url(url)) {
            config = config.proxy(None);
        }
        let mut tokens = None;
        let headers = match access.login.clone() {
            None => Vec::new(),
            Some(RegistryLogin::Basic(pair)) => {
                vec![("authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)))]
            }
            Some(RegistryLogin::Bearer { token, headers }) => {
                headers.into_iter().chain([("authorization", format!("Bearer {token}"))]).collect()
            }
            Some(RegistryLogin::Renewed { issuer, named, headers }) => {
                tokens = Some(TokenSource::for_registry(&issuer, &named)?);
                headers
            }
        };
        let headers = headers.into_iter().map(|(name, value)| header(name, value)).collect::<Result<_, _>>()?;
        Ok(Self { agent: config.build().into(), headers, tokens })
    }

    /// Blocks while a token is fetched.
    pub fn headers(&self) -> Result<Headers, Problem> {
        let mut headers = self.headers.clone();
        if let Some(tokens) = &self.tokens {
            let token = tokens.current().map_err(|problem| Problem {
                cause: format!("there is no token for the registry: {}", problem.cause),
                ..problem
            })?;
            headers.push(header("authorization", format!("Bearer {}", token.expose()))?);
        }
        Ok(headers)
    }

    /// For a login that was refused, whose token may have been revoked: whether there is another to try.
    pub fn renew(&self, refused: &Headers) -> bool {
        self.tokens.as_ref().is_some_and(|tokens| {
            tokens.doubt();
            self.headers().is_ok_and(|now| now != *refused)
        })
    }
}

fn header(name: &'static str, value: String) -> Result<(&'static str, HeaderValue), Problem> {
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        let cause = format!("the registry's {name} header would hold a control character");
        Problem::new(ErrorCode::BadConfig, cause, "Check the token for line breaks.")
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}
