//! What the optional lanes share: a refusal that names the right or the request that is missing.

use kafka_protocol::ResponseError;

use crate::kafka::KafkaError;
use crate::model::{ErrorCode, Problem};

/// Something that a lane reads.
pub(super) struct LaneResource {
    pub what: &'static str,
    pub right: &'static str,
}

impl LaneResource {
    pub fn explain(&self, error: KafkaError) -> Problem {
        let Self { what, right } = self;
        let unsupported = |cause: String, next_step| Problem::new(ErrorCode::Unsupported, cause, next_step);
        match error {
            _ if error.is_denied() => Problem::new(
                ErrorCode::Denied,
                format!("this user needs {right} to see {what}"),
                "Ask for that ACL, or log in as another user; nothing else is affected.",
            ),
            KafkaError::Refused(ResponseError::SecurityDisabled) => unsupported(
                "this cluster has no authorizer, so it keeps no ACLs".to_owned(),
                "Its brokers would need authorizer.class.name; nothing else is affected.",
            ),
            KafkaError::Unsupported { .. } | KafkaError::Refused(ResponseError::UnsupportedVersion) => unsupported(
                format!("this cluster does not report its {what}"),
                "Hosted services and old brokers often do not; nothing else is affected.",
            ),
            error => error.into(),
        }
    }
}
