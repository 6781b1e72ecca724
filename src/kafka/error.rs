//! What can go wrong with a request, and what the user can do about each.

use std::sync::Arc;

use kafka_protocol::ResponseError;

use crate::config::Address;
use crate::model::{ErrorCode, GapReason, Named, Problem, advice};

/// Why a request to Kafka failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KafkaError {
    /// `broker` is set for an address that the cluster advertised, rather than one that the user gave.
    Unreachable {
        address: Address,
        broker: Option<i32>,
        cause: String,
    },
    Timeout {
        address: Address,
    },
    /// The other end is there, but it and the settings disagree.
    Handshake {
        address: Address,
        code: ErrorCode,
        cause: String,
        next_step: String,
    },
    /// It closed a new connection with no word, as a broker does over wrong settings, and a tunnel to a dead one too.
    /// The rest is a guess at the setting.
    HungUp {
        address: Address,
        code: ErrorCode,
        cause: String,
        next_step: String,
    },
    /// A connection that had worked was lost.
    Dropped {
        address: Address,
        cause: String,
    },
    Garbled {
        address: Address,
        cause: String,
    },
    /// The broker has no version of this request that klane speaks.
    Unsupported {
        request: String,
    },
    NoTopic(Arc<str>),
    NoLeader,
    /// Metadata does not list this broker.
    BrokerDown(i32),
    /// Metadata lists no broker at all.
    Starting,
    /// A fetch of offsets below the log's end came back empty.
    NoRecords,
    /// A log no longer has offsets that it had.
    LogCut,
    /// This broker's quota withholds fetches.
    Throttled(i32),
    /// An error code in a reply.
    Refused(ResponseError),
}

impl KafkaError {
    pub(super) fn check(code: i16) -> Result<(), Self> {
        ResponseError::try_from_code(code).map_or(Ok(()), |error| Err(Self::Refused(error)))
    }

    /// Whether asking again, once the leader or coordinator has been looked up afresh, may help.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused(error) => error.is_retriable(),
            Self::Unreachable { .. } | Self::HungUp { .. } | Self::Dropped { .. } | Self::BrokerDown(_) => true,
            Self::Starting => true,
            _ => false,
        }
    }

    /// The cluster has answered with these settings, so they are not why one of its brokers hung up.
    pub(super) fn of_known_broker(self) -> Self {
        match self {
            Self::HungUp { address, .. } => Self::Dropped { address, cause: "the other end closed it".into() },
            error => error,
        }
    }

    pub fn is_denied(&self) -> bool {
        use ResponseError::{ClusterAuthorizationFailed, GroupAuthorizationFailed, TopicAuthorizationFailed};
        matches!(self, Self::Refused(TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed))
    }

    pub fn gap_reason(&self) -> GapReason {
        match self {
            _ if self.is_denied() => GapReason::Denied,
            Self::Timeout { .. } | Self::NoRecords | Self::Throttled(_) => GapReason::Timeout,
            Self::NoTopic(_) | Self::LogCut => GapReason::Deleted,
            Self::NoLeader => GapReason::Unavailable,
            _ if self.is_passing() => GapReason::Unavailable,
            _ => GapReason::Failed,
        }
    }
}

impl From<KafkaError> for Problem {
    fn from(error: KafkaError) -> Self {
        match error {
            KafkaError::Unreachable { address, broker: None, cause } => Self::new(
                ErrorCode::Unreachable,
                format!("cannot reach {address}: {cause}"),
                "Check the address, and that the broker is up and this host may reach it.",
            ),
            KafkaError::Unreachable { address, broker: Some(id), cause } => Self::new(
                ErrorCode::Unreachable,
                format!("cannot reach broker {id} at {address}, the address that it advertises: {cause}"),
                format!("Check that it is up. Behind a tunnel, give --broker-map {address}=HOST:PORT."),
            ),
            KafkaError::Timeout { address } => Self::new(
                ErrorCode::Timeout,
                format!("{address} did not answer in time"),
                "Check the broker and the network, or raise tuning.request_timeout.",
            ),
            KafkaError::Handshake { address, code, cause, next_step }
            | KafkaError::HungUp { address, code, cause, next_step } => {
                Self::new(code, format!("{address} {cause}"), next_step)
            }
            KafkaError::Dropped { address, cause } => Self::new(
                ErrorCode::Unreachable,
                format!("the connection to {address} was lost: {cause}"),
                "The broker may be restarting; try again.",
            ),
            KafkaError::Garbled { address, cause } => Self::new(
                ErrorCode::Protocol,
                format!("{address} sent a reply that is not Kafka's: {cause}"),
                "Check that the port is a broker's.",
            ),
            KafkaError::Unsupported { request } => Self::new(
                ErrorCode::Unsupported,
                format!("the broker does not offer {request} in a version that klane speaks"),
                "Connect to a broker, not a controller. Reading needs Kafka 2.1 or later, and some changes a later one.",
            ),
            KafkaError::NoTopic(name) => Self::new(
                ErrorCode::NotFound,
                format!("the topic `{name}` no longer exists"),
                advice![Named::Topics, " lists the topics visible to you."],
            ),
            KafkaError::NoLeader => Self::new(
                ErrorCode::Unavailable,
                "the partition has no leader",
                advice!["Start a broker that holds one of its replicas; ", Named::Topic, " lists them."],
            ),
            KafkaError::BrokerDown(id) => Self::new(
                ErrorCode::Unavailable,
                format!("broker {id} is down"),
                "Start it, or wait for its work to move.",
            ),
            KafkaError::Starting => Self::new(
                ErrorCode::Unavailable,
                "the broker lists no brokers, as one does while it starts",
                "Try again in a moment, or give another broker's address.",
            ),
            KafkaError::NoRecords => Self::new(
                ErrorCode::Timeout,
                "the leader sent no records for offsets that it lists",
                "Check the broker, and its tiered storage if the topic has any.",
            ),
            KafkaError::LogCut => Self::new(
                ErrorCode::Deleted,
                "the log was cut short, as an unclean election does, and no longer holds these offsets",
                "Read it again.",
            ),
            KafkaError::Throttled(id) => Self::new(
                ErrorCode::Timeout,
                format!("a quota (consumer_byte_rate) on broker {id} holds this client's fetches back"),
                "`klane quotas` lists the quotas.",
            ),
            KafkaError::Refused(error) => problem_of_refusal(error),
        }
    }
}

fn problem_of_refusal(error: ResponseError) -> Problem {
    let denied = |needs: &str| {
        let next_step = "Ask for that ACL, or log in as another user.";
        Problem::new(ErrorCode::Denied, format!("this user needs {needs}"), next_step)
    };
    match error {
        ResponseError::TopicAuthorizationFailed => denied("Describe and Read on the topic"),
        ResponseError::GroupAuthorizationFailed => denied("Describe on the group"),
        ResponseError::ClusterAuthorizationFailed => denied("Describe on the cluster"),
        _ => Problem::new(
            ErrorCode::Refused,
            format!("the broker answered {error:?} (error {})", error.code()),
            if error.is_retriable() { "This usually passes; try again." } else { "The broker's log may say why." },
        ),
    }
}
