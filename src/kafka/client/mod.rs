//! klane's own connections: every request, each sent to the broker that can answer it.
//!
//! librdkafka has calls for most of this, but it aborts on some refusals, hides others, and sends a request per group.

mod access;
mod bounds;
pub mod change;
mod commits;
mod configs;
mod connection;
mod describe;
mod dial;
mod epochs;
mod fetch;
mod groups;
mod list_offsets;
mod log_dirs;
mod log_offsets;
mod login;
mod metadata;
mod raw_requests;
mod reassignments;
mod recognise;
mod rights;
mod routing;
mod sampling;
mod share_offsets;
mod streams;
mod sweep;
mod transactions;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kafka_protocol::protocol::Request;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Semaphore;

pub use bounds::LogBounds;
pub use commits::{Commit, CommitExtras, GroupCommits};
pub use epochs::EpochMark;
#[cfg(test)]
pub use fetch::parse_reply as parse_fetch_reply;
pub use fetch::{FETCH_CONNECTIONS_PER_BROKER, Fetch, FetchReply, LogBytes, PartitionFetch};
pub use log_dirs::BrokerStorage;
pub use log_offsets::{OffsetSpec, PartitionRef};
pub use metadata::Metadata;
pub use rights::Rights;
pub use sweep::SweptOffsets;

use super::{ClientSettings, KafkaError};
use crate::config::Address;
use crate::config::user_state::names::SeenNames;
use crate::model::ErrorCode;
use connection::{ApiVersions, Connection, ReplyBody};
use dial::BrokerTarget;

/// A broker answers a connection's requests in turn, so a slow one would hold up any that shared its connection. Each
/// kind of [`Traffic`] may use this many at once.
const CONNECTIONS_PER_BROKER: usize = 6;
/// How long one address may stay silent before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(400);

/// Whom a client's requests serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Traffic {
    Foreground,
    /// The lanes. Nothing in the foreground waits for them, or loses a connection to them.
    Background,
}

/// klane's own Kafka client, with a pool of connections for each broker.
#[derive(Clone)]
pub struct Client {
    settings: Arc<ClientSettings>,
    timeout: Duration,
    traffic: Traffic,
    state: Arc<Mutex<ConnectionPools>>,
    /// Since they were last taken, for shell completion.
    pub seen_topics: Arc<Mutex<SeenNames>>,
    pub seen_groups: Arc<Mutex<SeenNames>>,
}

#[derive(Default)]
struct ConnectionPools {
    /// From the latest metadata.
    brokers: BTreeMap<i32, Address>,
    lines: HashMap<Address, AddressPool>,
    /// The last to answer a request that any broker can.
    favourite: Option<BrokerTarget>,
}

/// The connections to one address.
struct AddressPool {
    idle: Vec<Connection>,
    /// By [`Traffic`].
    places: [Arc<Semaphore>; 2],
    fetch_places: Arc<Semaphore>,
    /// What the broker offered last, which spares a further connection a round trip.
    versions: Option<ApiVersions>,
    /// The shortest seen.
    round_trip: Option<Duration>,
    /// A quota allows no fetch before then.
    throttled_until: Option<tokio::time::Instant>,
}

impl ConnectionPools {
    fn line(&mut self, address: &Address) -> &mut AddressPool {
        let unused = || AddressPool {
            idle: Vec::new(),
            places: std::array::from_fn(|_| Arc::new(Semaphore::new(CONNECTIONS_PER_BROKER))),
            fetch_places: Arc::new(Semaphore::new(FETCH_CONNECTIONS_PER_BROKER)),
            versions: None,
            round_trip: None,
            throttled_until: None,
        };
        self.lines.entry(address.clone()).or_insert_with(unused)
    }
}

/// A request in whichever version the broker and klane agree on.
struct VersionedRequest<Build> {
    versions: RangeInclusive<i16>,
    build: Build,
}

fn call<R: Request, Build: Fn(i16) -> R>(versions: RangeInclusive<i16>, build: Build) -> VersionedRequest<Build> {
    VersionedRequest { versions, build }
}

impl Client {
    pub fn new(settings: Arc<ClientSettings>, timeout: Duration) -> Self {
        Self {
            settings,
            timeout,
            traffic: Traffic::Foreground,
            state: Arc::default(),
            seen_topics: Arc::default(),
            seen_groups: Arc::default(),
        }
    }

    /// A client that knows what this one knows, and whose requests never hold this one's up.
    pub fn in_background(&self) -> Self {
        Self { traffic: Traffic::Background, ..self.clone() }
    }

    fn state(&self) -> MutexGuard<'_, ConnectionPools> {
        self.state.lock()
    }

    fn target(&self, broker: i32) -> Result<BrokerTarget, KafkaError> {
        let address = self.state().brokers.get(&broker).cloned().ok_or(KafkaError::BrokerDown(broker))?;
        Ok(BrokerTarget { address, broker: Some(broker) })
    }

    /// To the farthest broker that has answered.
    pub fn longest_round_trip(&self) -> Duration {
        self.state().lines.values().filter_map(|line| line.round_trip).max().unwrap_or_default()
    }

    async fn ask_broker<R: Request>(
        &self,
        id: i32,
        call: &VersionedRequest<impl Fn(i16) -> R>,
    ) -> Result<R::Response, KafkaError> {
        self.ask(&self.target(id)?, call).await.map_err(KafkaError::of_known_broker)
    }

    /// If none answers, the error is that of the first address tried.
    async fn ask_any<R: Request>(&self, call: &VersionedRequest<impl Fn(i16) -> R>) -> Result<R::Response, KafkaError> {
        self.ask_any_until(call, |_| None).await
    }

    /// The same, where a reply that `objection` finds an error in counts as none.
    async fn ask_any_until<R: Request>(
        &self,
        call: &VersionedRequest<impl Fn(i16) -> R>,
        objection: fn(&R::Response) -> Option<KafkaError>,
    ) -> Result<R::Response, KafkaError> {
        let mut untried = self.candidates().into_iter().enumerate();
        let mut running = FuturesUnordered::new();
        let mut errors = BTreeMap::new();
        let give_up = tokio::time::Instant::now() + self.timeout;
        loop {
            if let Some((rank, target)) = untried.next().filter(|_| tokio::time::Instant::now() < give_up) {
                running.push(async move {
                    let outcome = self.ask(&target, call).await;
                    (rank, outcome.and_then(|reply| objection(&reply).map_or(Ok(reply), Err)), target)
                });
            }
            match tokio::time::timeout(HEAD_START, running.next()).await {
                Ok(Some((_, Ok(reply), target))) => {
                    self.settings.reached_broker.store(target.broker.map(|_| Arc::new(target.address.clone())));
                    self.state().favourite = Some(target);
                    return Ok(reply);
                }
                // Trying a refused password on every broker could lock the account.
                Ok(Some((_, Err(error @ KafkaError::Handshake { code: ErrorCode::Login, .. }), _))) => {
                    return Err(error);
                }
                Ok(Some((rank, Err(error), _))) => drop(errors.insert(rank, error)),
                Ok(None) => return Err(errors.into_values().next().unwrap_or(KafkaError::NoLeader)),
                Err(_) => {}
            }
        }
    }

    fn candidates(&self) -> Vec<BrokerTarget> {
        let state = self.state();
        let given =
            self.settings.bootstrap.iter().map(|address| BrokerTarget { address: address.clone(), broker: None });
        let known =
            state.brokers.iter().map(|(&id, address)| BrokerTarget { address: address.clone(), broker: Some(id) });
        let mut candidates: Vec<BrokerTarget> = Vec::new();
        for target in state.favourite.clone().into_iter().chain(given).chain(known) {
            if candidates.iter().all(|earlier| earlier.address != target.address) {
                candidates.push(target);
            }
        }
        candidates
    }

    async fn ask<R: Request>(
        &self,
        target: &BrokerTarget,
        call: &VersionedRequest<impl Fn(i16) -> R>,
    ) -> Result<R::Response, KafkaError> {
        let queue = |connection: &mut Connection| {
            let version = connection.version::<R>(&call.versions)?;
            connection.queue(version, &(call.build)(version))
        };
        self.ask_ahead(target, &queue).await?.remove(0).decode()
    }

    /// Sends all that `queue` puts on a connection at once, so that the replies take one round trip together.
    async fn ask_ahead(
        &self,
        target: &BrokerTarget,
        queue: &impl Fn(&mut Connection) -> Result<(), KafkaError>,
    ) -> Result<Vec<ReplyBody>, KafkaError> {
        let mut connected = false;
        let attempt = async {
            let places = self.state().line(&target.address).places[self.traffic as usize].clone();
            let _place = places.acquire().await;
            if let Some(connection) = self.idle_connection(target) {
                connected = true;
                match self.exchange(connection, queue).await {
                    Err(KafkaError::Dropped { .. }) => self.forget_connections(&target.address),
                    outcome => return outcome,
                }
            }
            connected = false;
            let connection = self.open(target).await?;
            connected = true;
            self.exchange(connection, queue).await
        };
        let outcome = tokio::time::timeout(self.timeout, attempt).await;
        let silence =
            || if connected { KafkaError::Timeout { address: target.address.clone() } } else { target.silent() };
        let outcome = outcome.unwrap_or_else(|_| Err(silence()));
        outcome.inspect_err(|_| self.state().line(&target.address).versions = None)
    }

    async fn exchange(
        &self,
        mut connection: Connection,
        queue: &impl Fn(&mut Connection) -> Result<(), KafkaError>,
    ) -> Result<Vec<ReplyBody>, KafkaError> {
        let queued = queue(&mut connection);
        let sent = tokio::time::Instant::now();
        let mut replies = Vec::new();
        while connection.awaits_reply() {
            replies.push(connection.receive(None).await?);
        }
        if queued.is_ok() {
            let mut state = self.state();
            let line = state.line(&connection.address);
            line.round_trip = Some(sent.elapsed().min(line.round_trip.unwrap_or(Duration::MAX)));
            line.versions = Some(connection.versions.clone());
        }
        self.keep(connection);
        queued.map(|()| replies)
    }

    fn idle_connection(&self, target: &BrokerTarget) -> Option<Connection> {
        let mut state = self.state();
        let idle = &mut state.line(&target.address).idle;
        idle.retain(Connection::is_fresh);
        let own = idle.iter().rposition(|connection| connection.traffic == self.traffic);
        // The lanes keep theirs open, which spares a page after a long pause the connecting and the login.
        let any = idle.len().checked_sub(1).filter(|_| self.traffic == Traffic::Foreground);
        own.or(any).map(|place| idle.remove(place))
    }

    async fn open(&self, target: &BrokerTarget) -> Result<Connection, KafkaError> {
        let versions = self.state().line(&target.address).versions.clone();
        Connection::open(&self.settings, target, versions).await
    }

    /// A throttling broker mutes the connection (KIP-219). The latest is reused first, which honours that.
    fn keep(&self, mut connection: Connection) {
        connection.traffic = self.traffic;
        self.state().line(&connection.address.clone()).idle.push(connection);
    }

    /// When one connection is lost, the broker has restarted or closed idle ones, so the others are dead too.
    fn forget_connections(&self, address: &Address) {
        let mut state = self.state();
        let line = state.line(address);
        (line.idle, line.versions) = (Vec::new(), None);
    }
}

#[cfg(test)]
mod tests;
