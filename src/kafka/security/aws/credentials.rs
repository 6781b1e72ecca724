//! An AWS access key, from the environment or from JSON.

use jiff::Timestamp;
use serde_json::Value;

use crate::model::{ErrorCode, Problem};

/// An AWS access key.
#[derive(Clone)]
pub struct Credentials {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Credentials {
    fn named(names: [&str; 4], get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let [id, secret, session_token, end] = names.map(get);
        let expiration = end.and_then(|end| end.parse().ok());
        Some(Self { access_key_id: id?, secret_access_key: secret?, session_token, expiration })
    }

    pub fn from_environment() -> Option<Self> {
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CREDENTIAL_EXPIRATION"];
        Self::named(names, variable)
    }

    /// As a `credential_process` prints them, or `aws sts assume-role`.
    pub fn from_json(output: &str) -> Result<Self, Problem> {
        let all: Value = serde_json::from_str(output).unwrap_or_default();
        let get = |name: &str| all.get("Credentials").unwrap_or(&all)[name].as_str().map(str::to_owned);
        Self::named(["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"], get).ok_or_else(|| {
            let cause = "the AWS credentials are not JSON with AccessKeyId and SecretAccessKey";
            Problem::new(ErrorCode::Login, cause, "Give what `aws configure export-credentials` prints.")
        })
    }
}
