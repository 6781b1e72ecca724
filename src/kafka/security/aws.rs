//! Who klane is to AWS, for MSK and for Glue. Profiles, roles, web identity and SSO are left to the AWS CLI.

mod cli;
mod credentials;
mod signature;

use jiff::Timestamp;

use super::text;
use crate::config::{Address, Properties, Property};
use crate::model::{ErrorCode, Problem};
pub use credentials::Credentials;
use credentials::variable;
pub use signature::RequestToSign;

const REGION: &str = "sasl.aws.region";
const PROFILE: &str = "sasl.aws.profile";
const CREDENTIALS: &str = "sasl.aws.credentials";
const ROLE: &str = "sasl.aws.role";
const SESSION_NAME: &str = "sasl.aws.role.session.name";
const EXTERNAL_ID: &str = "sasl.aws.role.external.id";
const STS_REGION: &str = "sasl.aws.sts.region";
pub const KEYS: [&str; 7] = [REGION, PROFILE, CREDENTIALS, ROLE, SESSION_NAME, EXTERNAL_ID, STS_REGION];

/// An AWS region, and the way to credentials for it.
pub struct AwsLogin {
    pub region: String,
    source: CredentialSource,
}

enum CredentialSource {
    User(Property),
    Environment(Credentials),
    /// The arguments of `aws`.
    Cli(Vec<String>),
}

impl AwsLogin {
    /// `named` is the property that asks for AWS. It may block, to ask the AWS CLI for a profile's region.
    pub fn new(properties: &Properties, brokers: &[Address], named: &Property) -> Result<Self, Problem> {
        let profile = text(properties, PROFILE).map(|name| format!("--profile={}", name.trim()));
        let of_profile = || cli::run(profile.iter().map(String::as_str).chain(["configure", "get", "region"])).ok();
        let role = properties.filled(ROLE).map(|role| role_arguments(properties, role)).transpose()?;
        let region = text(properties, REGION)
            .or_else(|| brokers.iter().find_map(|broker| region_in(&broker.host)))
            .map(str::to_owned)
            .or_else(|| variable("AWS_REGION"))
            .or_else(|| variable("AWS_DEFAULT_REGION"))
            .or_else(of_profile)
            .map(|region| region.trim().to_ascii_lowercase())
            .filter(|region| !region.is_empty() && region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
        let next_step = "Set sasl.aws.region for MSK, like eu-west-1, or write glue:eu-west-1 for the registry.";
        let region = region.ok_or_else(|| named.problem("the AWS region is not known", next_step))?;

        let source = Self::at_hand(properties).unwrap_or_else(|| {
            let command = match role {
                Some(role) => {
                    let sts_region = format!("--region={}", text(properties, STS_REGION).unwrap_or(&region));
                    [role, vec![sts_region]].concat()
                }
                None => vec!["configure".into(), "export-credentials".into()],
            };
            CredentialSource::Cli(profile.into_iter().chain(command).collect())
        });
        Ok(Self { region, source })
    }

    /// Credentials that take no AWS CLI.
    fn at_hand(properties: &Properties) -> Option<CredentialSource> {
        match properties.filled(CREDENTIALS) {
            Some(given) => Some(CredentialSource::User(given.clone())),
            None if properties.preferred(&[PROFILE, ROLE]).is_some() => None,
            None => Credentials::from_environment().map(CredentialSource::Environment),
        }
    }

    /// The AWS CLI is slow, and may ask the user for a code.
    pub fn runs_the_cli(properties: &Properties) -> bool {
        Self::at_hand(properties).is_none()
    }

    /// As they are now. It blocks while a command runs.
    pub fn credentials(&self, now: Timestamp) -> Result<Credentials, Problem> {
        let credentials = match &self.source {
            CredentialSource::User(property) => Credentials::from_json(&property.fetch()?)?,
            CredentialSource::Environment(credentials) => credentials.clone(),
            CredentialSource::Cli(arguments) => {
                Credentials::from_json(&cli::run(arguments.iter().map(String::as_str))?)?
            }
        };
        if credentials.expiration.is_some_and(|end| end <= now) {
            return Err(Problem::new(ErrorCode::Login, "the AWS credentials have expired", "Log in to AWS again."));
        }
        Ok(credentials)
    }
}

fn role_arguments(properties: &Properties, role: &Property) -> Result<Vec<String>, Problem> {
    if !role.expose().starts_with("arn:") {
        return Err(role.problem("the AWS role is not an ARN", "Write it like arn:aws:iam::123456789012:role/NAME."));
    }
    let mut arguments: Vec<String> = ["sts", "assume-role", "--output=json"].map(str::to_owned).into();
    for (flag, key, default) in [
        ("role-arn", ROLE, None),
        ("role-session-name", SESSION_NAME, Some("klane")),
        ("external-id", EXTERNAL_ID, None),
    ] {
        // The AWS CLI would send the content of a `file://` URL in its place.
        if let Some(url) = properties.filled(key).filter(|property| property.expose().contains("://")) {
            return Err(url.problem(format!("{key} cannot be a URL"), "Give the value itself."));
        }
        arguments.extend(text(properties, key).or(default).map(|value| format!("--{flag}={value}")));
    }
    Ok(arguments)
}

/// Brokers are named like `b-1.name.abc123.c2.kafka.eu-west-1.amazonaws.com`.
fn region_in(host: &str) -> Option<&str> {
    let mut labels = host.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?.rsplit('.');
    labels.next().filter(|_| labels.next().is_some_and(|service| service.starts_with("kafka")))
}
