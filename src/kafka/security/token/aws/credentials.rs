//! AWS credentials that are already on this host. klane calls no AWS service to get any.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use crate::config::{PropertySource, Secret};
use crate::model::{ErrorCode, Problem, text};

pub const ADVICE: &str = "For a role, SSO or an instance's own identity, give \
    -X sasl.aws.credentials.command='aws configure export-credentials --profile NAME'.";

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
            Problem::new(ErrorCode::Login, cause, ADVICE)
        })
    }
}

/// One profile's settings, from both of the AWS CLI's files.
pub struct Profile {
    name: String,
    settings: BTreeMap<String, (String, PropertySource)>,
}

impl Profile {
    pub fn read(name: &str) -> Result<Self, Problem> {
        let mut profile = Self { name: name.to_owned(), settings: BTreeMap::new() };
        for (moved_by, usual) in
            [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")]
        {
            let path = variable(moved_by).map(PathBuf::from).or_else(|| Some(etcetera::home_dir().ok()?.join(usual)));
            let Some(path) = path.filter(|path| path.exists()) else { continue };
            let mut is_ours = false;
            for (line, written) in (1..).zip(text::read_with_comments(&path, &["#", ";"])?.lines().map(str::trim)) {
                if let Some((heading, _)) = written.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                    is_ours = heading.trim().trim_start_matches("profile ").trim() == name;
                } else if let Some((key, value)) = written.split_once('=').filter(|_| is_ours) {
                    let source = PropertySource::ConfigFile { path: path.clone(), line };
                    profile.settings.insert(key.trim().to_ascii_lowercase(), (value.trim().to_owned(), source));
                }
            }
        }
        Ok(profile)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(|(value, _)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn command(&self) -> Option<&(String, PropertySource)> {
        self.settings.get("credential_process")
    }

    pub fn credentials(&self) -> Result<Credentials, Problem> {
        let problem =
            |what: &str| Problem::new(ErrorCode::Login, format!("the AWS profile `{}` {what}", self.name), ADVICE);
        if self.get("role_arn").is_some() {
            return Err(problem("assumes a role, which klane does not"));
        }
        let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token", "expiration"];
        match (Credentials::named(names, |name| self.get(name).map(str::to_owned)), self.command()) {
            (Some(credentials), _) => Ok(credentials),
            (None, Some((command, source))) => {
                Credentials::from_json(&Secret::Command { command: command.clone() }.fetch(source)?)
            }
            (None, None) => Err(problem("has no keys and no credential_process")),
        }
    }
}
