//! How a change fails: for certain, or with nobody knowing whether it did.

use kafka_protocol::ResponseError;
use kafka_protocol::ResponseError::*;
use kafka_protocol::protocol::StrBytes;

use crate::kafka::KafkaError;
use crate::model::{ErrorCode, Problem};

/// Why a change is not known to have been made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeError {
    /// Nothing changed.
    Refused(Problem),
    /// The request left, and no answer came back.
    Unknown(Problem),
}

impl ChangeError {
    pub(super) fn new(problem: Problem, in_doubt: bool) -> Self {
        if in_doubt { Self::Unknown(problem) } else { Self::Refused(problem) }
    }
}

/// How far one request got.
pub(super) enum SendOutcome<Response> {
    NotSent(KafkaError),
    Unanswered(KafkaError),
    Answered(Response),
}

pub(super) fn may_pass(error: &KafkaError) -> bool {
    error.is_passing() || matches!(error, KafkaError::NoLeader | KafkaError::Timeout { .. })
}

/// The broker's answer about one thing.
#[derive(Clone)]
pub(super) struct ItemReply {
    pub error: Option<ResponseError>,
    message: Option<StrBytes>,
}

impl ItemReply {
    pub fn new(code: i16, message: Option<StrBytes>) -> Self {
        Self { error: ResponseError::try_from_code(code), message }
    }

    pub fn missing() -> Self {
        Self { error: Some(UnknownServerError), message: None }
    }

    pub fn is_misdirected(&self) -> bool {
        matches!(
            self.error,
            Some(NotController | NotCoordinator | NotLeaderOrFollower)
                | Some(CoordinatorLoadInProgress | CoordinatorNotAvailable | LeaderNotAvailable)
        )
    }

    /// Whether a broker may answer this after it has made the change.
    pub fn leaves_doubt(&self) -> bool {
        self.is_misdirected()
            || matches!(self.error, Some(RequestTimedOut | NotEnoughReplicasAfterAppend | NetworkException))
            || matches!(self.error, Some(KafkaStorageError | UnknownServerError))
    }

    pub fn outcome(self, needs: &str, in_doubt: bool) -> Result<(), ChangeError> {
        let Some(error) = self.error else { return Ok(()) };
        Err(ChangeError::new(self.problem(error, needs), in_doubt || self.leaves_doubt()))
    }

    fn problem(&self, error: ResponseError, needs: &str) -> Problem {
        let refused = KafkaError::Refused(error);
        if refused.is_denied() {
            let next_step = "Ask for that ACL, or log in as another user.";
            return Problem::new(ErrorCode::Denied, format!("this user needs {needs}"), next_step);
        }
        let usual = Problem::from(refused);
        let cause = match self.message.as_deref().filter(|message| !message.is_empty()) {
            Some(message) => format!("the broker answered: {message}"),
            None => usual.cause,
        };
        let (code, next_step) = match error {
            UnknownMemberId | IllegalGeneration | RebalanceInProgress | NonEmptyGroup | GroupSubscribedToTopic => {
                let next_step = "Stop it, and try again.";
                return Problem::new(ErrorCode::GroupActive, "a member has joined the group", next_step);
            }
            RequestTimedOut => (ErrorCode::Timeout, "Check the brokers, or raise tuning.request_timeout."),
            TopicAlreadyExists => (ErrorCode::Exists, "Choose another name."),
            MessageTooLarge | RecordListTooLarge => (ErrorCode::TooLarge, "Raise the topic's max.message.bytes."),
            NotEnoughReplicas | NotEnoughReplicasAfterAppend => (
                ErrorCode::Unavailable,
                "Fewer replicas are in sync than min.insync.replicas; start the missing brokers.",
            ),
            PolicyViolation => {
                (ErrorCode::Refused, "A policy of the cluster, or the topic's cleanup.policy, forbids it.")
            }
            InvalidRecord => (ErrorCode::Refused, "A compacted topic takes no record without a key."),
            InvalidTimestamp => {
                (ErrorCode::Refused, "The topic limits how far a timestamp may be from now; add --now.")
            }
            InvalidConfig | InvalidRequest | InvalidPartitions | InvalidReplicationFactor | InvalidTopicException => {
                (ErrorCode::Refused, "Correct that, and try again.")
            }
            _ => return Problem::new(usual.code, cause, usual.next_step),
        };
        Problem::new(code, cause, next_step)
    }
}
