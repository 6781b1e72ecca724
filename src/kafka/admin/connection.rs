//! One socket to one broker: framing, and the choice of versions.

mod checks;

use std::collections::HashMap;
use std::io;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::dial::{self, Stream, Target};
use super::login;
use crate::config::Address;
use crate::kafka::{ClientSettings, Fault, decode};

/// Metadata for 100,000 partitions is about 5 MB.
const MOST_REPLY_BYTES: u32 = 100_000_000;
/// Some load balancers drop an idle connection, with no word, after four minutes.
const MOST_IDLE: Duration = Duration::from_secs(180);

pub struct Connection {
    stream: Box<dyn Stream>,
    pub(super) address: Address,
    client_id: StrBytes,
    versions: HashMap<i16, RangeInclusive<i16>>,
    /// Also the next correlation id.
    exchanges: i32,
    last_used: Instant,
    /// When the login runs out (KIP-368). A fresh connection is simpler than logging in again on this one.
    expires: Option<Instant>,
    tls: bool,
    sasl: bool,
}

impl Connection {
    pub async fn open(settings: &ClientSettings, target: &Target) -> Result<Self, Fault> {
        let mut connection = Self::greet(dial::connect(settings, target).await?, settings, target).await?;
        if let Some(sasl) = &settings.security.sasl {
            let lifetime = login::log_in(&mut connection, sasl).await?;
            connection.expires = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime.mul_f32(0.8)));
        }
        Ok(connection)
    }

    async fn greet(stream: Box<dyn Stream>, settings: &ClientSettings, target: &Target) -> Result<Self, Fault> {
        let mut connection = Self {
            stream,
            address: target.address.clone(),
            client_id: StrBytes::from_string(settings.client_id.clone()),
            versions: HashMap::new(),
            exchanges: 0,
            last_used: Instant::now(),
            expires: None,
            tls: settings.security.tls.is_some(),
            sasl: settings.security.sasl.is_some(),
        };
        // Every broker from 2.0 on speaks version 2, so there is no need for a second try with an older one.
        let offered = connection.exchange(2, &ApiVersionsRequest::default()).await?;
        Fault::check(offered.error_code)?;
        connection.versions =
            offered.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version)).collect();
        Ok(connection)
    }

    pub fn is_fresh(&self) -> bool {
        self.last_used.elapsed() < MOST_IDLE && self.expires.is_none_or(|expires| Instant::now() < expires)
    }

    /// The highest version of a request that both sides speak.
    pub fn version<R: Request>(&self, ours: &RangeInclusive<i16>) -> Result<i16, Fault> {
        let common = self.versions.get(&R::KEY).and_then(|theirs| {
            let highest = *ours.end().min(theirs.end());
            (ours.contains(&highest) && theirs.contains(&highest)).then_some(highest)
        });
        common.ok_or_else(|| Fault::Unsupported {
            request: ApiKey::try_from(R::KEY).map_or_else(|()| R::KEY.to_string(), |key| format!("{key:?}")),
        })
    }

    /// After an error, or if the future is dropped, the connection is out of step and must be dropped too.
    pub async fn exchange<R: Request>(&mut self, version: i16, request: &R) -> Result<R::Response, Fault> {
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.exchanges)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::new();
        frame.put_u32(0);
        header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version))
            .map_err(|error| Fault::Unsupported { request: format!("this request ({error})") })?;
        let length = u32::try_from(frame.len() - 4).unwrap_or(u32::MAX);
        frame[..4].copy_from_slice(&length.to_be_bytes());

        self.stream.write_all(&frame).await.map_err(|error| self.lost(&error))?;
        let mut reply = self.read_frame().await?;
        let header = ResponseHeader::decode(&mut reply, R::Response::header_version(version));
        if header.map_err(|error| self.garbled(error))?.correlation_id != self.exchanges {
            return Err(self.garbled("it answers another request"));
        }
        self.exchanges = self.exchanges.wrapping_add(1);
        self.last_used = Instant::now();
        decode(&mut reply, version).map_err(|error| self.garbled(error))
    }

    async fn read_frame(&mut self) -> Result<Bytes, Fault> {
        let length = self.stream.read_u32().await.map_err(|error| self.lost(&error))?;
        match length.to_be_bytes() {
            // A TLS alert or handshake record.
            [0x15 | 0x16, 0x03, ..] => {
                return Err(self.mismatch("tls", "speaks TLS", "Set security.protocol to ssl or sasl_ssl."));
            }
            [b'H', b'T', b'T', b'P'] => return Err(self.garbled("it speaks HTTP")),
            _ if length > MOST_REPLY_BYTES => return Err(self.garbled(format!("it announces {length} bytes"))),
            _ => {}
        }
        let mut reply = vec![0; length as usize];
        self.stream.read_exact(&mut reply).await.map_err(|error| self.dropped(&error))?;
        Ok(reply.into())
    }

    /// A broker explains a wrong `security.protocol` only by hanging up, so the moment at which it does is the clue.
    fn lost(&self, error: &io::Error) -> Fault {
        let (code, cause, next_step) = match self.exchanges {
            // Under TLS 1.3 the verdict on a client certificate comes after the handshake.
            0 if self.tls => (
                "tls",
                "hung up after the TLS handshake, as it does when it wants a client certificate that it trusts",
                dial::NEEDS_CERTIFICATE,
            ),
            0 => (
                "unreachable",
                "hung up at once",
                "Check that a broker listens there, and whether it needs security.protocol=ssl.",
            ),
            1 if !self.sasl => (
                "login",
                "hung up after the greeting, as it does when it wants a login",
                "Set security.protocol to sasl_plaintext or sasl_ssl, with sasl.mechanism, sasl.username and sasl.password.",
            ),
            _ => return self.dropped(error),
        };
        Fault::HungUp { address: self.address.clone(), code, cause: cause.into(), next_step: next_step.into() }
    }

    fn dropped(&self, error: &io::Error) -> Fault {
        Fault::Dropped { address: self.address.clone(), cause: dial::describe(error) }
    }

    pub(super) fn mismatch(&self, code: &'static str, cause: impl Into<String>, next_step: impl Into<String>) -> Fault {
        Fault::Handshake { address: self.address.clone(), code, cause: cause.into(), next_step: next_step.into() }
    }

    fn garbled(&self, cause: impl ToString) -> Fault {
        Fault::Garbled { address: self.address.clone(), cause: cause.to_string() }
    }
}
