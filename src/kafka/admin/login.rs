//! The SASL exchange.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use kafka_protocol::protocol::StrBytes;
use rsasl::prelude::{Mechname, SASLClient};

use super::connection::Connection;
use crate::kafka::Fault;
use crate::kafka::security::Sasl;

/// SCRAM, the longest, takes two.
const MOST_ROUND_TRIPS: usize = 4;

/// Gives the session's lifetime, if the broker limits it.
pub async fn log_in(connection: &mut Connection, sasl: &Sasl) -> Result<Option<Duration>, Fault> {
    agree_on_mechanism(connection, sasl.mechanism).await?;
    let version = connection.version::<SaslAuthenticateRequest>(&(0..=2))?;
    let failed = |connection: &Connection, cause: &dyn std::fmt::Display| {
        let cause = format!("refused the {} login: {cause}", sasl.mechanism);
        connection.mismatch("login", cause, "Check sasl.username, sasl.password and sasl.mechanism.")
    };

    let mechanism = Mechname::parse(sasl.mechanism.as_bytes()).map_err(|error| failed(connection, &error))?;
    let session = SASLClient::new(sasl.credentials.clone()).start_suggested(&[mechanism]);
    let mut session = session.map_err(|error| failed(connection, &error))?;
    let mut challenge = None;
    let mut lifetime = None;
    for _ in 0..=MOST_ROUND_TRIPS {
        let mut answer = Vec::new();
        let state = session.step(challenge.as_deref(), &mut answer).map_err(|error| failed(connection, &error))?;
        if state.has_sent_message() {
            let request = SaslAuthenticateRequest::default().with_auth_bytes(answer.into());
            let reply = connection.exchange(version, &request).await?;
            if reply.error_code != 0 {
                return Err(failed(connection, &reply.error_message.as_deref().unwrap_or("it gave no reason")));
            }
            lifetime = u64::try_from(reply.session_lifetime_ms).ok().filter(|&ms| ms > 0).map(Duration::from_millis);
            challenge = Some(reply.auth_bytes);
        }
        if state.is_finished() {
            return Ok(lifetime);
        }
    }
    Err(failed(connection, &"the exchange did not end"))
}

async fn agree_on_mechanism(connection: &mut Connection, mechanism: &'static str) -> Result<(), Fault> {
    let version = connection.version::<SaslHandshakeRequest>(&(1..=1))?;
    let request = SaslHandshakeRequest::default().with_mechanism(StrBytes::from_static_str(mechanism));
    let reply = connection.exchange(version, &request).await?;
    match ResponseError::try_from_code(reply.error_code) {
        None => Ok(()),
        Some(ResponseError::UnsupportedSaslMechanism) => {
            let offered: Vec<&str> = reply.mechanisms.iter().map(StrBytes::as_str).collect();
            let next_step = format!("Set sasl.mechanism to one that it offers: {}.", offered.join(", "));
            Err(connection.mismatch("login", format!("does not offer {mechanism}"), next_step))
        }
        Some(_) => Err(connection.mismatch(
            "login",
            "takes no SASL login on this port",
            "Set security.protocol to plaintext or ssl, or use the cluster's SASL port.",
        )),
    }
}
