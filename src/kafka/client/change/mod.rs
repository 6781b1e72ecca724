//! Every request that changes a cluster. All are methods of [`ClusterWriter`], and there is no writer without a [`WritePermit`].
//!
//! A read may be repeated at will. A change that may have arrived is repeated only where the broker drops the repeat.

mod access;

mod error;
mod groups;
mod moves;
mod partitioner;
mod producer;
mod topics;
mod validator;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::{DescribeConfigsRequest, FindCoordinatorRequest, MetadataRequest};
use kafka_protocol::protocol::{Request, StrBytes};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

pub use access::{Mechanism, acl_from_words};

pub use error::ChangeError;
pub use partitioner::Partitioner;
pub use producer::{Acks, PartitionProducer, Producer};
pub use topics::{ConfigOwner, NewTopic};
pub use validator::Validator;

pub use super::configs::names_a_secret;
use super::configs::{BROKER_RESOURCE, described, resource};
use super::connection::Connection;
use super::dial::BrokerTarget;
use super::{Client, VersionedRequest, call};
use crate::config::{Address, Settings};
use crate::kafka::KafkaError;
pub use crate::kafka::batch::{BatchIdentity, OutgoingRecord};
use crate::model::{ErrorCode, Problem};
use error::{ItemReply, SendOutcome};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How many requests' time a change keeps looking for a broker to take it. An election must fit in that.
const PATIENCE: u32 = 3;

/// Proof that the user allows changes to this cluster.
#[derive(Clone)]
pub struct WritePermit(());

impl WritePermit {
    pub fn of(settings: &Settings) -> Result<Self, Problem> {
        settings.allows_changes().then_some(Self(())).ok_or_else(|| {
            Problem::new(
                ErrorCode::ReadOnly,
                format!("{} is read-only in klane, so nothing was changed", settings.cluster_name),
                "Add --writable, or set `writable = true` for the cluster. --dry-run shows the plan without it.",
            )
        })
    }
}

/// It lasts for one change.
pub struct ClusterWriter {
    client: Arc<Client>,
    permit: WritePermit,
    /// Only within a [`Validator`].
    validate_only: bool,
    idle: Mutex<HashMap<Address, Vec<Connection>>>,
}

/// One for each thing that a request names, in their order.
pub type Outcomes = Vec<Result<(), ChangeError>>;

#[derive(Clone, Copy)]
enum Recipient<'a> {
    Controller,
    Broker(i32),
    Coordinator(&'a str),
    Leader(&'a str, i32),
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

/// Pauses that grow, until the time is up.
struct BackOff {
    pause: Duration,
    give_up: Instant,
}

impl BackOff {
    async fn again(&mut self) -> bool {
        if Instant::now() + self.pause >= self.give_up {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        true
    }
}

impl Client {
    /// Another client, which can favour a broker of its own. Brokers learn of a change one by one.
    pub fn separate_client(&self) -> Self {
        let separate_client = Self::new(self.settings.clone(), self.timeout);
        separate_client.state().brokers = self.state().brokers.clone();
        separate_client
    }

    /// The next request that any broker can answer goes to this one first.
    pub fn prefer_broker(&self, id: i32) {
        let mut state = self.state();
        state.favourite =
            state.brokers.get(&id).map(|address| BrokerTarget { address: address.clone(), broker: Some(id) });
    }

    /// Whether it also answered. When it is slow, another does.
    pub fn still_prefers(&self, id: i32) -> bool {
        self.state().favourite.as_ref().is_some_and(|target| target.broker == Some(id))
    }

    /// Only those that were set for all brokers at once.
    pub async fn configs_of_all_brokers(&self) -> Result<crate::projection::ConfigSet, KafkaError> {
        let request =
            call(1..=4, |_| DescribeConfigsRequest::default().with_resources(vec![resource(BROKER_RESOURCE, "")]));
        described(self.ask_any(&request).await?.results.first(), &mut Default::default())
    }
}

impl ClusterWriter {
    pub fn new(client: Arc<Client>, permit: WritePermit) -> Self {
        Self { client, permit, validate_only: false, idle: Mutex::default() }
    }

    /// For the registry, which is behind the same gate.
    pub fn permit(&self) -> &WritePermit {
        &self.permit
    }

    /// The broker's own limit on a request is the shorter, so that it can still say that it timed out.
    fn broker_timeout_ms(&self) -> i32 {
        self.client.timeout.mul_f32(0.9).as_millis().try_into().unwrap_or(i32::MAX)
    }

    fn back_off(&self) -> BackOff {
        BackOff { pause: FIRST_PAUSE, give_up: Instant::now() + self.client.timeout * PATIENCE }
    }

    /// `needs` names the rights that it takes. `read` gives a reply for each of `count` things.
    async fn send<R: Request>(
        &self,
        route: Recipient<'_>,
        (count, needs): (usize, &str),
        call: &VersionedRequest<impl Fn(i16) -> R>,
        read: impl Fn(R::Response) -> Vec<ItemReply>,
    ) -> Outcomes {
        let mut back_off = self.back_off();
        let mut in_doubt = false;
        loop {
            let attempt = match self.locate(route).await {
                Ok(target) => self.exchange(&target, call).await,
                Err(error) => SendOutcome::NotSent(error),
            };
            let mut replies = match attempt {
                SendOutcome::NotSent(error) if error::may_pass(&error) && back_off.again().await => continue,
                SendOutcome::NotSent(error) => return vec![Err(ChangeError::new(error.into(), in_doubt)); count],
                SendOutcome::Unanswered(error) => return vec![Err(ChangeError::Unknown(error.into())); count],
                SendOutcome::Answered(response) => read(response),
            };
            replies.resize_with(count, ItemReply::missing);
            if replies.iter().all(ItemReply::is_misdirected) {
                // A broker that loses its role says the same of a change that it had begun.
                in_doubt = true;
                if back_off.again().await {
                    continue;
                }
            }
            return replies.into_iter().map(|reply| reply.outcome(needs, in_doubt)).collect();
        }
    }

    async fn send_one<R: Request>(
        &self,
        route: Recipient<'_>,
        needs: &str,
        call: &VersionedRequest<impl Fn(i16) -> R>,
        read: impl Fn(R::Response) -> Option<ItemReply>,
    ) -> Result<(), ChangeError> {
        self.send(route, (1, needs), call, |response| Vec::from_iter(read(response))).await.remove(0)
    }

    async fn locate(&self, route: Recipient<'_>) -> Result<BrokerTarget, KafkaError> {
        let id = match route {
            Recipient::Broker(id) => id,
            Recipient::Leader(topic, partition) => {
                return self
                    .client
                    .target(self.client.metadata(Some(&[topic.into()])).await?.leader(topic, partition)?);
            }
            Recipient::Controller => {
                let none = || MetadataRequest::default().with_topics(Some(Vec::new()));
                let request = call(4..=12, |_| none().with_allow_auto_topic_creation(false));
                self.client.ask_any(&request).await?.controller_id.0
            }
            Recipient::Coordinator(group) => {
                let request = call(1..=3, |_| FindCoordinatorRequest::default().with_key(text(group)));
                let reply = self.client.ask_any(&request).await?;
                KafkaError::check(reply.error_code)?;
                reply.node_id.0
            }
        };
        self.client.metadata(Some(&[])).await?;
        self.client.target(id)
    }

    async fn connect(&self, target: &BrokerTarget) -> Result<Connection, KafkaError> {
        let idle = self.idle.lock().get_mut(&target.address).and_then(Vec::pop);
        if let Some(connection) = idle.filter(Connection::is_fresh) {
            return Ok(connection);
        }
        let opening = timeout(self.client.timeout, Connection::open(&self.client.settings, target, None));
        opening.await.unwrap_or_else(|_| Err(target.silent()))
    }

    fn keep(&self, connection: Connection) {
        let mut idle = self.idle.lock();
        idle.entry(connection.address.clone()).or_default().push(connection);
    }

    /// Sends the request at most once.
    async fn exchange<R: Request>(
        &self,
        target: &BrokerTarget,
        call: &VersionedRequest<impl Fn(i16) -> R>,
    ) -> SendOutcome<R::Response> {
        let ready = self.connect(target).await.and_then(|open| Ok((open.version::<R>(&call.versions)?, open)));
        let (version, mut connection) = match ready {
            Ok(ready) => ready,
            Err(error) => return SendOutcome::NotSent(error),
        };
        let request = (call.build)(version);
        match timeout(self.client.timeout, connection.exchange(version, &request)).await {
            Ok(Ok(response)) => {
                self.keep(connection);
                SendOutcome::Answered(response)
            }
            // It could not be encoded.
            Ok(Err(error @ KafkaError::Unsupported { .. })) => SendOutcome::NotSent(error),
            Ok(Err(error)) => SendOutcome::Unanswered(error),
            Err(_) => SendOutcome::Unanswered(KafkaError::Timeout { address: target.address.clone() }),
        }
    }
}
