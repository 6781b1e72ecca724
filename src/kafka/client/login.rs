//! The SASL exchange.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use kafka_protocol::protocol::StrBytes;
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::connection::Connection;
use crate::kafka::KafkaError;
use crate::kafka::security::{Sasl, SaslMethod, TokenSource};
use crate::model::{ErrorCode, Problem};

#[cfg(feature = "kerberos")]
use crate::kafka::security::kerberos::Kerberos;

/// Kerberos, the longest, takes three.
const MOST_ROUND_TRIPS: usize = 6;

/// Gives the session's lifetime, if the broker limits it.
pub async fn log_in(connection: &mut Connection, sasl: &Sasl) -> Result<Option<Duration>, KafkaError> {
    agree_on_mechanism(connection, sasl.mechanism).await?;
    let version = connection.version::<SaslAuthenticateRequest>(&(0..=2))?;
    let advice = match &sasl.method {
        SaslMethod::Password { .. } => "Check sasl.username, sasl.password and sasl.mechanism.",
        SaslMethod::Token(tokens) => tokens.advice(),
        #[cfg(feature = "kerberos")]
        SaslMethod::Kerberos(_) => "Check sasl.kerberos.service.name, this host's clock, and the broker's keytab.",
    };
    let mut login = Login { connection, version, mechanism: sasl.mechanism, advice, lifetime: None };
    match &sasl.method {
        SaslMethod::Password { credentials, .. } => login.by_password(credentials).await?,
        SaslMethod::Token(tokens) => login.by_token(tokens).await?,
        #[cfg(feature = "kerberos")]
        SaslMethod::Kerberos(kerberos) => login.by_ticket(kerberos).await?,
    }
    Ok(login.lifetime)
}

struct Login<'a> {
    connection: &'a mut Connection,
    version: i16,
    mechanism: &'static str,
    advice: &'static str,
    lifetime: Option<Duration>,
}

impl Login<'_> {
    async fn by_password(&mut self, credentials: &Arc<SASLConfig>) -> Result<(), KafkaError> {
        let mechanism = Mechname::parse(self.mechanism.as_bytes()).map_err(|error| self.refused(error))?;
        let session = SASLClient::new(credentials.clone()).start_suggested(&[mechanism]);
        let mut session = session.map_err(|error| self.refused(error))?;
        let mut challenge = None;
        for _ in 0..MOST_ROUND_TRIPS {
            let mut answer = Vec::new();
            let state = session.step(challenge.as_deref(), &mut answer).map_err(|error| self.refused(error))?;
            if state.has_sent_message() {
                challenge = Some(self.send(answer).await?);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
        Err(self.refused("the exchange did not end"))
    }

    /// RFC 7628. The broker refuses a token with a challenge that says why, rather than with an error code.
    async fn by_token(&mut self, tokens: &Arc<TokenSource>) -> Result<(), KafkaError> {
        let shared = tokens.clone();
        let token = self.obtain(move || shared.current()).await?;
        let extensions: String = tokens.extensions.iter().map(|(name, value)| format!("{name}={value}\x01")).collect();
        let greeting = format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.expose());
        let error = match self.send(greeting.into_bytes()).await {
            Ok(complaint) if complaint.is_empty() => return Ok(()),
            Ok(complaint) => self.refused(String::from_utf8_lossy(&complaint).replace(token.expose(), "<token>")),
            Err(error) => error,
        };
        let shared = tokens.clone();
        tokio::task::spawn_blocking(move || shared.doubt());
        Err(error)
    }

    #[cfg(feature = "kerberos")]
    async fn by_ticket(&mut self, kerberos: &Arc<Kerberos>) -> Result<(), KafkaError> {
        let kerberos = kerberos.clone();
        let host = self.connection.address.host.clone();
        let (mut exchange, first) = self.obtain(move || kerberos.begin(&host)).await?;
        let mut challenge = self.send(first).await?;
        for _ in 0..MOST_ROUND_TRIPS {
            let (answer, is_last) = exchange.answer(&challenge).map_err(|error| self.refused(error))?;
            challenge = self.send(answer).await?;
            if is_last {
                return Ok(());
            }
        }
        Err(self.refused("the exchange did not end"))
    }

    /// Waits for a token or a ticket from elsewhere.
    async fn obtain<T: Send + 'static>(
        &self,
        fetch: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, KafkaError> {
        let outcome = tokio::task::spawn_blocking(fetch).await.map_err(|error| self.refused(error))?;
        outcome.map_err(|Problem { cause, next_step, .. }| {
            self.connection.mismatch(ErrorCode::Login, format!("needs a login, but {cause}"), next_step.to_string())
        })
    }

    async fn send(&mut self, message: Vec<u8>) -> Result<Bytes, KafkaError> {
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let reply = self.connection.exchange(self.version, &request).await?;
        if reply.error_code != 0 {
            return Err(self.refused(reply.error_message.as_deref().unwrap_or("it gave no reason")));
        }
        self.lifetime = u64::try_from(reply.session_lifetime_ms).ok().filter(|&ms| ms > 0).map(Duration::from_millis);
        Ok(reply.auth_bytes)
    }

    fn refused(&self, cause: impl Display) -> KafkaError {
        self.connection.mismatch(
            ErrorCode::Login,
            format!("refused the {} login: {cause}", self.mechanism),
            self.advice,
        )
    }
}

async fn agree_on_mechanism(connection: &mut Connection, mechanism: &'static str) -> Result<(), KafkaError> {
    let version = connection.version::<SaslHandshakeRequest>(&(1..=1))?;
    let request = SaslHandshakeRequest::default().with_mechanism(StrBytes::from_static_str(mechanism));
    let reply = connection.exchange(version, &request).await?;
    match ResponseError::try_from_code(reply.error_code) {
        None => Ok(()),
        Some(ResponseError::UnsupportedSaslMechanism) => {
            let offered: Vec<&str> = reply.mechanisms.iter().map(StrBytes::as_str).collect();
            let next_step = format!("Set sasl.mechanism to one that it offers: {}.", offered.join(", "));
            Err(connection.mismatch(ErrorCode::Login, format!("does not offer {mechanism}"), next_step))
        }
        Some(_) => Err(connection.mismatch(
            ErrorCode::Login,
            "takes no SASL login on this port",
            "Set security.protocol to plaintext or ssl, or use the cluster's SASL port.",
        )),
    }
}
