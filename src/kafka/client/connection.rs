//! One socket to one broker: framing, and the choice of versions.

mod checks;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::dial::{self, BrokerTarget, Stream};
use super::{Traffic, login};
use crate::config::Address;
use crate::kafka::{ClientSettings, KafkaError, decode};
use crate::model::ErrorCode;

/// Metadata for 100,000 partitions is about 5 MB.
const MOST_REPLY_BYTES: u32 = 100_000_000;
/// Some load balancers drop an idle connection, with no word, after four minutes.
const MOST_IDLE: Duration = Duration::from_secs(180);

/// Those that a broker offers, by the request's key.
pub type ApiVersions = Arc<HashMap<i16, RangeInclusive<i16>>>;

/// A reply without its header.
pub struct ReplyBody {
    pub body: Bytes,
    version: i16,
    address: Address,
}

impl ReplyBody {
    pub fn decode<R: Decodable>(mut self) -> Result<R, KafkaError> {
        decode(&mut self.body, self.version).map_err(|cause| KafkaError::Garbled { address: self.address, cause })
    }

    /// With a parser of klane's own, which gets the bytes and their version.
    pub fn parse<T>(&self, parse: impl FnOnce(&[u8], i16) -> Option<T>) -> Result<T, KafkaError> {
        let garbled = || KafkaError::Garbled { address: self.address.clone(), cause: "it is cut short".into() };
        parse(&self.body, self.version).ok_or_else(garbled)
    }
}

/// A request whose reply has not been read.
struct PendingReply {
    correlation_id: i32,
    version: i16,
    header_version: i16,
}

/// One logged-in connection to a broker.
pub struct Connection {
    stream: Box<dyn Stream>,
    pub(super) address: Address,
    client_id: StrBytes,
    pub(super) versions: ApiVersions,
    unsent: BytesMut,
    awaited: VecDeque<PendingReply>,
    next_correlation_id: i32,
    /// How many replies have come. `None` if earlier connections have shown the settings to be right.
    replies: Option<u32>,
    pub(super) last_used: Instant,
    /// It was opened for a fetch, though any request may use it.
    pub(super) is_for_fetching: bool,
    /// Of the client that used it last.
    pub(super) traffic: Traffic,
    /// When the login runs out (KIP-368). A fresh connection is simpler than logging in again on this one.
    expires: Option<Instant>,
    tls: bool,
    sasl: bool,
}

impl Connection {
    /// With the `versions` that another connection to this broker has learned, it does not ask for them.
    pub async fn open(
        settings: &ClientSettings,
        target: &BrokerTarget,
        versions: Option<ApiVersions>,
    ) -> Result<Self, KafkaError> {
        let stream = dial::connect(settings, target).await?;
        let mut connection = match versions {
            Some(versions) => Self { versions, replies: None, ..Self::new(stream, settings, target) },
            None => Self::greet(stream, settings, target).await?,
        };
        if let Some(sasl) = &settings.security.sasl {
            let lifetime = login::log_in(&mut connection, sasl).await?;
            connection.expires = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime.mul_f32(0.8)));
        }
        Ok(connection)
    }

    fn new(stream: Box<dyn Stream>, settings: &ClientSettings, target: &BrokerTarget) -> Self {
        Self {
            stream,
            address: target.address.clone(),
            client_id: StrBytes::from_string(settings.client_id.clone()),
            versions: ApiVersions::default(),
            unsent: BytesMut::new(),
            awaited: VecDeque::new(),
            next_correlation_id: 0,
            replies: Some(0),
            last_used: Instant::now(),
            is_for_fetching: false,
            traffic: Traffic::Foreground,
            expires: None,
            tls: settings.security.tls.is_some(),
            sasl: settings.security.sasl.is_some(),
        }
    }

    async fn greet(
        stream: Box<dyn Stream>,
        settings: &ClientSettings,
        target: &BrokerTarget,
    ) -> Result<Self, KafkaError> {
        let mut connection = Self::new(stream, settings, target);
        // Every broker from 2.0 on speaks version 2, so there is no need for a second try with an older one.
        let offered = connection.exchange(2, &ApiVersionsRequest::default()).await?;
        KafkaError::check(offered.error_code)?;
        let versions = offered.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version));
        connection.versions = Arc::new(versions.collect());
        Ok(connection)
    }

    pub fn is_fresh(&self) -> bool {
        self.last_used.elapsed() < MOST_IDLE && self.expires.is_none_or(|expires| Instant::now() < expires)
    }

    /// The highest version of a request that both sides speak.
    pub fn version<R: Request>(&self, ours: &RangeInclusive<i16>) -> Result<i16, KafkaError> {
        let common = self.versions.get(&R::KEY).and_then(|theirs| {
            let highest = *ours.end().min(theirs.end());
            (ours.contains(&highest) && theirs.contains(&highest)).then_some(highest)
        });
        common.ok_or_else(|| KafkaError::Unsupported {
            request: ApiKey::try_from(R::KEY).map_or_else(|()| R::KEY.to_string(), |key| format!("{key:?}")),
        })
    }

    pub async fn exchange<R: Request>(&mut self, version: i16, request: &R) -> Result<R::Response, KafkaError> {
        self.queue(version, request)?;
        self.receive(None).await?.decode()
    }

    /// The request leaves at the next `receive`. A broker answers a connection's requests in turn.
    pub fn queue<R: Request>(&mut self, version: i16, request: &R) -> Result<(), KafkaError> {
        self.queue_written::<R>(version, |frame| request.encode(frame, version))
    }

    /// The same, for a request whose body `write` lays out.
    pub fn queue_written<R: Request>(
        &mut self,
        version: i16,
        write: impl FnOnce(&mut BytesMut) -> anyhow::Result<()>,
    ) -> Result<(), KafkaError> {
        let correlation_id = self.next_correlation_id;
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::new();
        frame.put_u32(0);
        header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| write(&mut frame))
            .map_err(|error| KafkaError::Unsupported { request: format!("this request ({error})") })?;
        let length = u32::try_from(frame.len() - 4).unwrap_or(u32::MAX);
        frame[..4].copy_from_slice(&length.to_be_bytes());
        self.unsent.unsplit(frame);
        self.next_correlation_id = correlation_id.wrapping_add(1);
        self.awaited.push_back(PendingReply {
            correlation_id,
            version,
            header_version: R::Response::header_version(version),
        });
        Ok(())
    }

    pub fn awaits_reply(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// The reply to the oldest request that lacks one. It fails if no byte comes for `silence`.
    ///
    /// After an error, or if the future is dropped, the connection is out of step and must be dropped too.
    pub async fn receive(&mut self, silence: Option<Duration>) -> Result<ReplyBody, KafkaError> {
        let (mut incoming, mut outgoing) = tokio::io::split(&mut self.stream);
        // A broker reads no further request until its reply has been taken, so both go on at once.
        let sending = async {
            match outgoing.write_all_buf(&mut self.unsent).await {
                Ok(()) => std::future::pending().await,
                Err(error) => FrameError::BeforeReply(error),
            }
        };
        let frame = tokio::select! {
            biased;
            error = sending => Err(error),
            frame = read_frame(&mut incoming, silence) => frame,
        };
        let mut body = frame.map_err(|error| self.explain(error))?;
        if self.unsent.is_empty() {
            // An idle connection would keep the room of its largest request.
            self.unsent = BytesMut::new();
        }
        let awaited = self.awaited.pop_front().ok_or_else(|| self.garbled("it answers no request"))?;
        let header = ResponseHeader::decode(&mut body, awaited.header_version);
        if header.map_err(|error| self.garbled(error))?.correlation_id != awaited.correlation_id {
            return Err(self.garbled("it answers another request"));
        }
        self.replies = self.replies.map(|replies| replies.saturating_add(1));
        self.last_used = Instant::now();
        Ok(ReplyBody { body, version: awaited.version, address: self.address.clone() })
    }

    fn explain(&self, error: FrameError) -> KafkaError {
        match error {
            FrameError::Silence => KafkaError::Timeout { address: self.address.clone() },
            FrameError::BeforeReply(error) => self.lost(&error),
            FrameError::WithinReply(error) => self.dropped(&error),
            FrameError::Length(length) => match length.to_be_bytes() {
                // A TLS alert or handshake record.
                [0x15 | 0x16, 0x03, ..] => {
                    self.mismatch(ErrorCode::Tls, "speaks TLS", "Set security.protocol to ssl or sasl_ssl.")
                }
                [b'H', b'T', b'T', b'P'] => self.garbled("it speaks HTTP"),
                _ => self.garbled(format!("it announces {length} bytes")),
            },
        }
    }

    /// A broker explains a wrong `security.protocol` only by hanging up, so the moment at which it does is the clue.
    fn lost(&self, error: &io::Error) -> KafkaError {
        let (code, cause, next_step) = match self.replies {
            // Under TLS 1.3 the verdict on a client certificate comes after the handshake.
            Some(0) if self.tls => (
                ErrorCode::Tls,
                "hung up after the TLS handshake, as it does when it wants a client certificate that it trusts",
                dial::NEEDS_CERTIFICATE,
            ),
            Some(0) => (
                ErrorCode::Unreachable,
                "hung up at once",
                "Check that a broker listens there, and whether it needs security.protocol=ssl.",
            ),
            Some(1) if !self.sasl => (
                ErrorCode::Login,
                "hung up after the greeting, as it does when it wants a login",
                "Set security.protocol to sasl_plaintext or sasl_ssl, with sasl.mechanism, sasl.username and sasl.password.",
            ),
            _ => return self.dropped(error),
        };
        KafkaError::HungUp { address: self.address.clone(), code, cause: cause.into(), next_step: next_step.into() }
    }

    fn dropped(&self, error: &io::Error) -> KafkaError {
        KafkaError::Dropped { address: self.address.clone(), cause: dial::describe(error) }
    }

    pub(super) fn mismatch(
        &self,
        code: ErrorCode,
        cause: impl Into<String>,
        next_step: impl Into<String>,
    ) -> KafkaError {
        KafkaError::Handshake { address: self.address.clone(), code, cause: cause.into(), next_step: next_step.into() }
    }

    pub(super) fn garbled(&self, cause: impl ToString) -> KafkaError {
        KafkaError::Garbled { address: self.address.clone(), cause: cause.to_string() }
    }
}

enum FrameError {
    Silence,
    BeforeReply(io::Error),
    WithinReply(io::Error),
    /// More than any reply has.
    Length(u32),
}

async fn read_frame(stream: &mut (impl AsyncRead + Unpin), silence: Option<Duration>) -> Result<Bytes, FrameError> {
    let length = within(silence, stream.read_u32()).await?.map_err(FrameError::BeforeReply)?;
    if length > MOST_REPLY_BYTES {
        return Err(FrameError::Length(length));
    }
    let mut frame = Vec::with_capacity(length as usize).limit(length as usize);
    while frame.has_remaining_mut() {
        if within(silence, stream.read_buf(&mut frame)).await?.map_err(FrameError::WithinReply)? == 0 {
            return Err(FrameError::WithinReply(io::ErrorKind::UnexpectedEof.into()));
        }
    }
    Ok(frame.into_inner().into())
}

async fn within<T>(silence: Option<Duration>, read: impl Future<Output = T>) -> Result<T, FrameError> {
    match silence {
        Some(limit) => tokio::time::timeout(limit, read).await.map_err(|_| FrameError::Silence),
        None => Ok(read.await),
    }
}
