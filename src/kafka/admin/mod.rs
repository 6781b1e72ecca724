//! The admin connection: requests about the cluster's state, each sent to the broker that can answer it.
//!
//! librdkafka has calls for most of this, but it aborts on some refusals, hides others, and sends a request per group.

mod access;
mod by_hand;
pub mod change;
mod commits;
mod configs;
mod connection;
mod describe;
mod dial;
mod groups;
mod log_dirs;
mod log_offsets;
mod login;
mod metadata;
mod reassignments;
mod recognise;
mod routing;
mod sampling;
mod share_offsets;
mod streams;
mod transactions;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kafka_protocol::protocol::Request;
use tokio::sync::Semaphore;

pub use access::access_word;
pub use commits::{Commit, Fetched};
pub use log_offsets::{At, PartitionRef};
pub use metadata::Metadata;

use super::{ClientSettings, Fault};
use crate::config::Address;
use connection::Connection;
use dial::Target;

/// A broker answers a connection's requests in turn, so a slow lane would hold up a page that shared one.
const CONNECTIONS_PER_BROKER: usize = 6;
/// How long one address may stay silent before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(400);

pub struct Admin {
    settings: Arc<ClientSettings>,
    timeout: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// From the latest metadata.
    brokers: BTreeMap<i32, Address>,
    lines: HashMap<Address, Line>,
    /// The last to answer a request that any broker can.
    favourite: Option<Target>,
}

/// The connections to one address.
struct Line {
    idle: Vec<Connection>,
    places: Arc<Semaphore>,
}

impl State {
    fn line(&mut self, address: &Address) -> &mut Line {
        let unused = || Line { idle: Vec::new(), places: Arc::new(Semaphore::new(CONNECTIONS_PER_BROKER)) };
        self.lines.entry(address.clone()).or_insert_with(unused)
    }
}

/// A request in whichever version the broker and klane agree on.
struct Call<Build> {
    versions: RangeInclusive<i16>,
    build: Build,
}

fn call<R: Request, Build: Fn(i16) -> R>(versions: RangeInclusive<i16>, build: Build) -> Call<Build> {
    Call { versions, build }
}

impl Admin {
    pub fn new(settings: Arc<ClientSettings>, timeout: Duration) -> Self {
        Self { settings, timeout, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn ask_broker<R: Request>(&self, id: i32, call: &Call<impl Fn(i16) -> R>) -> Result<R::Response, Fault> {
        let address = self.state().brokers.get(&id).cloned().ok_or(Fault::BrokerDown(id))?;
        self.ask(&Target { address, broker: Some(id) }, call).await.map_err(|fault| match fault {
            // The cluster has answered with these settings, so they are not the cause.
            Fault::HungUp { address, .. } => Fault::Dropped { address, cause: "the other end closed it".into() },
            fault => fault,
        })
    }

    /// If none answers, the fault is that of the first address tried.
    async fn ask_any<R: Request>(&self, call: &Call<impl Fn(i16) -> R>) -> Result<R::Response, Fault> {
        let mut untried = self.candidates().into_iter().enumerate();
        let mut running = FuturesUnordered::new();
        let mut faults = BTreeMap::new();
        let give_up = tokio::time::Instant::now() + self.timeout;
        loop {
            if let Some((rank, target)) = untried.next().filter(|_| tokio::time::Instant::now() < give_up) {
                running.push(async move { (rank, self.ask(&target, call).await, target) });
            }
            match tokio::time::timeout(HEAD_START, running.next()).await {
                Ok(Some((_, Ok(reply), target))) => {
                    self.settings.stand_in.store(target.broker.map(|_| Arc::new(target.address.clone())));
                    self.state().favourite = Some(target);
                    return Ok(reply);
                }
                // Trying a refused password on every broker could lock the account.
                Ok(Some((_, Err(fault @ Fault::Handshake { code: "login", .. }), _))) => return Err(fault),
                Ok(Some((rank, Err(fault), _))) => drop(faults.insert(rank, fault)),
                Ok(None) => return Err(faults.into_values().next().unwrap_or(Fault::NoLeader)),
                Err(_) => {}
            }
        }
    }

    fn candidates(&self) -> Vec<Target> {
        let state = self.state();
        let given = self.settings.bootstrap.iter().map(|address| Target { address: address.clone(), broker: None });
        let known = state.brokers.iter().map(|(&id, address)| Target { address: address.clone(), broker: Some(id) });
        let mut candidates: Vec<Target> = Vec::new();
        for target in state.favourite.clone().into_iter().chain(given).chain(known) {
            if candidates.iter().all(|earlier| earlier.address != target.address) {
                candidates.push(target);
            }
        }
        candidates
    }

    async fn ask<R: Request>(&self, target: &Target, call: &Call<impl Fn(i16) -> R>) -> Result<R::Response, Fault> {
        let mut connected = false;
        let attempt = async {
            let places = self.state().line(&target.address).places.clone();
            let _place = places.acquire().await;
            let idle = self.state().line(&target.address).idle.pop().filter(Connection::is_fresh);
            if let Some(connection) = idle {
                connected = true;
                match self.exchange(connection, call).await {
                    // The broker has restarted or closed idle connections, so the others are dead too.
                    Err(Fault::Dropped { .. }) => self.state().line(&target.address).idle.clear(),
                    outcome => return outcome,
                }
            }
            connected = false;
            let connection = Connection::open(&self.settings, target).await?;
            connected = true;
            self.exchange(connection, call).await
        };
        let outcome = tokio::time::timeout(self.timeout, attempt).await;
        let address = target.address.clone();
        outcome.unwrap_or_else(|_| match connected {
            true => Err(Fault::Timeout { address }),
            false => Err(Fault::Unreachable { address, broker: target.broker, cause: "no answer in time".into() }),
        })
    }

    async fn exchange<R: Request>(
        &self,
        mut connection: Connection,
        call: &Call<impl Fn(i16) -> R>,
    ) -> Result<R::Response, Fault> {
        let outcome = match connection.version::<R>(&call.versions) {
            Ok(version) => Ok(connection.exchange(version, &(call.build)(version)).await?),
            Err(unsupported) => Err(unsupported),
        };
        // A throttling broker mutes the connection (KIP-219). The latest is reused first, which honours that.
        self.state().line(&connection.address.clone()).idle.push(connection);
        outcome
    }
}

#[cfg(test)]
mod tests;
