//! Which SASL mechanism the properties ask for, and with what.

use std::sync::Arc;

use rsasl::config::SASLConfig;

use super::token::{self, TokenSource};
use super::{LibrdkafkaProperty, is_one_of, text};
use crate::config::{ConnectionSettings, Properties, Property};
use crate::model::Problem;

#[cfg(feature = "kerberos")]
use super::kerberos::Kerberos;

const MECHANISM: &str = "sasl.mechanism";
const MECHANISMS: [&str; 6] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"];
const PASSWORD_KEYS: [&str; 2] = ["sasl.username", "sasl.password"];
const KERBEROS_KEYS: [&str; 3] = ["sasl.kerberos.service.name", "sasl.kerberos.keytab", "sasl.kerberos.principal"];
const HANDLERS: [&str; 2] = ["sasl.login.callback.handler.class", "sasl.client.callback.handler.class"];

/// A cluster's SASL settings, checked.
pub struct Sasl {
    /// As it goes on the wire.
    pub mechanism: &'static str,
    pub method: SaslMethod,
    pub(super) settings: Vec<LibrdkafkaProperty>,
}

/// What a SASL login proves itself with.
pub enum SaslMethod {
    Password {
        user: String,
        credentials: Arc<SASLConfig>,
    },
    Token(Arc<TokenSource>),
    #[cfg(feature = "kerberos")]
    Kerberos(Arc<Kerberos>),
}

impl Sasl {
    pub(super) fn new(connection: &ConnectionSettings, protocol: &Property) -> Result<Self, Problem> {
        let properties = &connection.properties;
        let choices = format!("Set sasl.mechanism to one of {}.", MECHANISMS.join(", "));
        let (mechanism, named) = match (properties.filled(MECHANISM), properties.preferred(&KERBEROS_KEYS)) {
            (Some(named), _) => {
                let known = MECHANISMS.into_iter().find(|known| known.eq_ignore_ascii_case(named.expose().trim()));
                let unknown =
                    || named.problem(format!("klane cannot log in by `{}`", named.expose()), choices.as_str());
                (known.ok_or_else(unknown)?, named)
            }
            // It is the default of both Java and librdkafka, so Kerberos files often leave it out.
            (None, Some((_, kerberos))) => ("GSSAPI", kerberos),
            (None, None) => return Err(protocol.problem("SASL needs a mechanism", choices)),
        };
        let bearer =
            |tokens| Self { mechanism: "OAUTHBEARER", method: SaslMethod::Token(tokens), settings: Vec::new() };
        let mut sasl = match mechanism {
            // MSK takes the same signature under both names, and librdkafka knows only OAUTHBEARER.
            _ if Self::is_for_aws(properties) => bearer(TokenSource::aws(connection, named)?),
            "OAUTHBEARER" => bearer(TokenSource::oauth(properties, named)?),
            "GSSAPI" => kerberos(properties, named)?,
            _ => password(mechanism, properties, named)?,
        };
        sasl.settings.push((MECHANISM, sasl.mechanism.to_owned()));
        Ok(sasl)
    }

    pub fn is_for_aws(properties: &Properties) -> bool {
        let is_aws_class =
            |key: &&str| text(properties, key).is_some_and(|class| class.contains("amazon.msk.auth.iam"));
        is_one_of(properties, MECHANISM, &["AWS_MSK_IAM"])
            || is_one_of(properties, MECHANISM, &["OAUTHBEARER"]) && HANDLERS.iter().any(is_aws_class)
    }

    pub(super) fn knows(key: &str) -> bool {
        key.starts_with("sasl.jaas.config.")
            || key == "sasl.scram.tokenauth"
            || token::reads(key)
            || [&PASSWORD_KEYS[..], &KERBEROS_KEYS, &HANDLERS].iter().any(|keys| keys.contains(&key))
    }

    pub(super) fn reads(&self, key: &str) -> bool {
        key == MECHANISM
            || match self.method {
                SaslMethod::Password { .. } => PASSWORD_KEYS.contains(&key),
                SaslMethod::Token(_) => token::reads(key) || HANDLERS.contains(&key),
                #[cfg(feature = "kerberos")]
                SaslMethod::Kerberos(_) => KERBEROS_KEYS.contains(&key),
            }
    }

    /// Gets the token or the ticket, which may block, and says how klane logs in.
    pub fn prepare(&self) -> Result<String, Problem> {
        Ok(match &self.method {
            SaslMethod::Password { user, .. } => format!("{} as {user}", self.mechanism),
            SaslMethod::Token(tokens) => tokens.describe(&*tokens.current()?),
            #[cfg(feature = "kerberos")]
            SaslMethod::Kerberos(kerberos) => kerberos.get_ticket().map(|_| "Kerberos".to_owned())?,
        })
    }
}

fn password(mechanism: &'static str, properties: &Properties, named: &Property) -> Result<Sasl, Problem> {
    if is_one_of(properties, "sasl.scram.tokenauth", &["true"]) {
        return Err(named.problem("klane cannot log in with a delegation token", "Use the token owner's own login."));
    }
    let next_step = "Set sasl.username and sasl.password, or sasl.jaas.config.";
    let [user, password] = PASSWORD_KEYS.map(|key| {
        text(properties, key)
            .map(str::to_owned)
            .ok_or_else(|| named.problem(format!("{mechanism} needs {key}"), next_step))
    });
    let (user, password) = (user?, password?);
    let credentials = SASLConfig::with_credentials(None, user.clone(), password.clone());
    let credentials = credentials.map_err(|error| named.problem(error, next_step))?;
    let settings = PASSWORD_KEYS.into_iter().zip([user.clone(), password]).collect();
    Ok(Sasl { mechanism, method: SaslMethod::Password { user, credentials }, settings })
}

#[cfg(feature = "kerberos")]
fn kerberos(properties: &Properties, _: &Property) -> Result<Sasl, Problem> {
    let [service, keytab, principal] = KERBEROS_KEYS.map(|key| properties.filled(key));
    let service = service.map_or("kafka", Property::expose).to_owned();
    // With 0, librdkafka runs no `kinit` of its own, which would go through a shell and write on the screen.
    let settings = vec![(KERBEROS_KEYS[0], service.clone()), ("sasl.kerberos.min.time.before.relogin", "0".into())];
    Ok(Sasl { mechanism: "GSSAPI", method: SaslMethod::Kerberos(Kerberos::new(service, keytab, principal)?), settings })
}

#[cfg(not(feature = "kerberos"))]
fn kerberos(_: &Properties, named: &Property) -> Result<Sasl, Problem> {
    Err(named.problem(
        "this klane was built without Kerberos",
        "Build it with `--features kerberos`; docs/connecting.md names the packages that it needs.",
    ))
}
