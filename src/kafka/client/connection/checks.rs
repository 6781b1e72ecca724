//! The steps of opening a connection, one at a time, for the doctor.

use std::net::IpAddr;

use kafka_protocol::messages::MetadataRequest;
use openssl::asn1::Asn1Time;

use super::Connection;
use crate::config::Address;
use crate::kafka::KafkaError;
use crate::kafka::client::dial::{self, BrokerTarget};
use crate::kafka::client::{Client, Rights, call};
use crate::model::ErrorCode;
use crate::projection::Operation;

pub struct TlsSession {
    pub protocol: &'static str,
    /// The hosts that the broker's certificate is for.
    pub names: String,
    pub days_left: Option<i32>,
}

pub struct TopicRights {
    pub visible: usize,
    /// `None` if the broker does not say.
    pub readable: Option<usize>,
}

impl Client {
    pub async fn check_name(&self, address: &Address) -> Result<Vec<IpAddr>, KafkaError> {
        let dialled = self.settings.dialled(address);
        let look_up = async {
            let found = tokio::net::lookup_host((dialled.host.as_str(), dialled.port)).await;
            found.map_err(|error| KafkaError::Handshake {
                address: dialled.clone(),
                code: ErrorCode::Unreachable,
                cause: format!("has a name that is not known here: {}", dial::describe(&error)),
                next_step: "Check its spelling, and that this host is on the cluster's network or VPN.".into(),
            })
        };
        Ok(self.in_time(address, None, look_up).await?.map(|found| found.ip()).collect())
    }

    pub async fn check_tcp(&self, address: &Address, broker: Option<i32>) -> Result<(), KafkaError> {
        let target = BrokerTarget { address: address.clone(), broker };
        self.in_time(address, broker, dial::connect_tcp(&self.settings, &target)).await.map(drop)
    }

    /// Up to Kafka's greeting, since only that shows whether both sides agree about TLS.
    pub async fn check_greeting(&self, address: &Address) -> Result<Option<TlsSession>, KafkaError> {
        let target = BrokerTarget { address: address.clone(), broker: None };
        let greet = async {
            let tcp = dial::connect_tcp(&self.settings, &target).await?;
            let Some(tls) = &self.settings.security.tls else {
                return Connection::greet(Box::new(tcp), &self.settings, &target).await.map(|_| None);
            };
            let stream = dial::secure(tls, tcp, address).await?;
            let certificate = stream.ssl().peer_certificate();
            let secured = TlsSession {
                protocol: stream.ssl().version_str(),
                names: certificate.as_deref().map(dial::names_in).unwrap_or_default(),
                days_left: certificate
                    .and_then(|own| Asn1Time::days_from_now(0).and_then(|now| now.diff(own.not_after())).ok())
                    .map(|left| left.days),
            };
            Connection::greet(Box::new(stream), &self.settings, &target).await.map(|_| Some(secured))
        };
        self.in_time(address, None, greet).await
    }

    /// With one request, because a broker that wants a login and gets none shows it only then.
    pub async fn check_login(&self, address: &Address, broker: Option<i32>) -> Result<(), KafkaError> {
        let nothing = MetadataRequest::default().with_topics(Some(Vec::new())).with_allow_auto_topic_creation(false);
        self.ask(&BrokerTarget { address: address.clone(), broker }, &call(4..=12, |_| nothing.clone())).await.map(drop)
    }

    /// Of the topics that are not Kafka's own.
    pub async fn check_topic_rights(&self) -> Result<TopicRights, KafkaError> {
        let request = call(4..=12, |version| {
            let all = MetadataRequest::default().with_topics(None).with_allow_auto_topic_creation(false);
            all.with_include_topic_authorized_operations(version >= 8)
        });
        let reply = self.ask_any(&request).await?;
        let rights = reply.topics.iter().filter(|topic| !topic.is_internal);
        let readable = rights.clone().map(|topic| Rights(topic.topic_authorized_operations).allows(Operation::Read));
        Ok(TopicRights { visible: rights.count(), readable: readable.map(|allowed| allowed.map(usize::from)).sum() })
    }

    async fn in_time<T>(
        &self,
        address: &Address,
        broker: Option<i32>,
        step: impl Future<Output = Result<T, KafkaError>>,
    ) -> Result<T, KafkaError> {
        let silent = |_| BrokerTarget { address: address.clone(), broker }.silent();
        tokio::time::timeout(self.timeout, step).await.map_err(silent)?
    }
}
