//! What the optional lanes share: a refusal that names the right or the request that is missing.

use kafka_protocol::ResponseError;

use crate::kafka::Fault;
use crate::model::Problem;

/// Something that a lane reads.
pub(super) struct Source {
    pub what: &'static str,
    pub right: &'static str,
}

impl Source {
    pub fn explain(&self, fault: Fault) -> Problem {
        let Self { what, right } = self;
        let unsupported = |cause: String, next_step| Problem::new("unsupported", cause, next_step);
        match fault {
            _ if fault.is_denied() => Problem::new(
                "denied",
                format!("this user needs {right} to see {what}"),
                "Ask for that ACL, or log in as another user; nothing else is affected.",
            ),
            Fault::Refused(ResponseError::SecurityDisabled) => unsupported(
                "this cluster has no authorizer, so it keeps no ACLs".to_owned(),
                "Its brokers would need authorizer.class.name; nothing else is affected.",
            ),
            Fault::Unsupported { .. } | Fault::Refused(ResponseError::UnsupportedVersion) => unsupported(
                format!("this cluster does not give its {what}"),
                "Hosted services and old brokers often do not; nothing else is affected.",
            ),
            fault => fault.into(),
        }
    }
}
