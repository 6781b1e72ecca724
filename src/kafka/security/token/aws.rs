//! IAM logins to Amazon MSK. The token is a presigned URL, which is made here and never requested.

mod credentials;
mod signature;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};

use super::BearerToken;
use crate::config::{ConnectionSettings, Property};
use crate::kafka::security::text;
use crate::model::{ErrorCode, Problem};
use credentials::{Credentials, Profile, variable};
use signature::RequestToSign;

const REGION: &str = "sasl.aws.region";
const PROFILE: &str = "sasl.aws.profile";
const CREDENTIALS: &str = "sasl.aws.credentials";
const ROLE: &str = "sasl.aws.role";
pub const KEYS: [&str; 4] = [REGION, PROFILE, CREDENTIALS, ROLE];

/// What AWS's own signers give a token.
const LIFE: SignedDuration = SignedDuration::from_mins(15);

/// Makes tokens for Amazon MSK's IAM login.
pub struct Aws {
    pub region: String,
    origin: CredentialSource,
}

enum CredentialSource {
    User(Property),
    Environment(Credentials),
    /// Read again for each token, since other tools rewrite it.
    Profile(String),
}

impl Aws {
    pub fn new(connection: &ConnectionSettings, named: &Property) -> Result<Self, Problem> {
        let properties = &connection.properties;
        let chosen = text(properties, PROFILE).map(str::to_owned);
        let profile = chosen.clone().or_else(|| variable("AWS_PROFILE")).unwrap_or_else(|| "default".into());
        let origin = match (properties.filled(CREDENTIALS), properties.filled(ROLE), Credentials::from_environment()) {
            (Some(given), ..) => CredentialSource::User(given.clone()),
            // Going on without the role would log in as somebody else.
            (_, Some(role), _) => return Err(role.problem("klane does not assume roles", credentials::ADVICE)),
            (.., Some(credentials)) if chosen.is_none() => CredentialSource::Environment(credentials),
            _ => CredentialSource::Profile(profile.clone()),
        };
        let mut hosts = connection.bootstrap.iter().chain(connection.broker_map.keys());
        let region = text(properties, REGION)
            .or_else(|| hosts.find_map(|address| region_in(&address.host)))
            .map(str::to_owned)
            .or_else(|| variable("AWS_REGION"))
            .or_else(|| variable("AWS_DEFAULT_REGION"))
            .or_else(|| Profile::read(&profile).ok()?.get("region").map(str::to_owned))
            .map(|region| region.trim().to_ascii_lowercase())
            .filter(|region| region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
        let unknown = || named.problem("the AWS region is not known", "Set sasl.aws.region, like eu-west-1.");
        Ok(Self { region: region.ok_or_else(unknown)?, origin })
    }

    pub fn runs_a_command(&self) -> bool {
        matches!(&self.origin, CredentialSource::Profile(name) if Profile::read(name).is_ok_and(|profile| profile.command().is_some()))
    }

    pub fn sign(&self, now: Timestamp) -> Result<BearerToken, Problem> {
        let credentials = match &self.origin {
            CredentialSource::User(property) => Credentials::from_json(&property.fetch()?)?,
            CredentialSource::Environment(credentials) => credentials.clone(),
            CredentialSource::Profile(name) => Profile::read(name)?.credentials()?,
        };
        if credentials.expiration.is_some_and(|end| end <= now) {
            return Err(Problem::new(ErrorCode::Login, "the AWS credentials have expired", "Log in to AWS again."));
        }
        let request = RequestToSign {
            host: &format!("kafka.{}.amazonaws.com", self.region),
            region: &self.region,
            service: "kafka-cluster",
            query: &[("Action", "kafka-cluster:Connect")],
            life: LIFE,
        };
        let url = request.presign(&credentials, now).map_err(|error| {
            let next_step = "Check the credentials.";
            Problem::new(ErrorCode::Login, format!("the AWS request cannot be signed: {error}"), next_step)
        })?;
        // Added after signing, as AWS's signers do.
        let url = format!("{url}&User-Agent=klane%2F{}", env!("CARGO_PKG_VERSION"));
        Ok(BearerToken {
            value: BASE64_URL_SAFE_NO_PAD.encode(url),
            expires: credentials.expiration.into_iter().chain([now + LIFE]).min(),
            subject: None,
        })
    }
}

/// Brokers are named like `b-1.name.abc123.c2.kafka.eu-west-1.amazonaws.com`.
fn region_in(host: &str) -> Option<&str> {
    let mut labels = host.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?.rsplit('.');
    labels.next().filter(|_| labels.next().is_some_and(|service| service.starts_with("kafka")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Address, Isolation, Properties, PropertySource};

    #[test]
    fn the_token_is_a_connect_url_for_the_brokers_region_that_ends_with_its_credentials() {
        let mut properties = Properties::default();
        let given = r#"{"AccessKeyId":"AKID","SecretAccessKey":"hunter2","Expiration":"1970-01-01T00:05:00+00:00"}"#;
        properties.set(CREDENTIALS, given, PropertySource::Flag);
        let bootstrap = vec![Address::new("boot-a.c1.kafka-serverless.eu-west-3.amazonaws.com", 9098)];
        let (broker_map, protection) = Default::default();
        let connection =
            ConnectionSettings { bootstrap, broker_map, isolation: Isolation::Committed, properties, protection };
        let aws = Aws::new(&connection, connection.properties.get(CREDENTIALS).unwrap()).unwrap();

        let token = aws.sign(Timestamp::UNIX_EPOCH).unwrap();
        let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.expose()).unwrap()).unwrap();
        let start = "https://kafka.eu-west-3.amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Algorithm=AWS4-HMAC-SHA256\
                     &X-Amz-Credential=AKID%2F19700101%2Feu-west-3%2Fkafka-cluster%2Faws4_request\
                     &X-Amz-Date=19700101T000000Z&X-Amz-Expires=900&X-Amz-SignedHeaders=host&X-Amz-Signature=";
        assert!(url.starts_with(start) && !url.contains("hunter2"), "{url}");
        assert_eq!(token.expires.map(Timestamp::as_second), Some(300));
        assert!(aws.sign(Timestamp::from_second(300).unwrap()).is_err_and(|problem| problem.cause.contains("expired")));
    }
}
