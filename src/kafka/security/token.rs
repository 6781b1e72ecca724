//! Bearer tokens. One is shared by every connection, and replaced halfway through its life.

mod aws;
mod oidc;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::aws::{AwsLogin, KEYS as AWS_KEYS};
use super::{is_one_of, text};
use crate::config::{ConnectionSettings, Properties, Property};
use crate::model::{ErrorCode, Problem};
use oidc::Oidc;

const TOKEN: &str = "sasl.oauthbearer.token";
const EXTENSIONS: &str = "sasl.oauthbearer.extensions";
const UNSIGNED: &str = "enable.sasl.oauthbearer.unsecure.jwt";
const UNSIGNED_CLAIMS: &str = "sasl.oauthbearer.config";

/// For a token that does not say when it ends.
const ASSUMED_LIFE: SignedDuration = SignedDuration::from_mins(2);
/// However many connections want one, the issuer is asked no more often than this.
const LEAST_PAUSE: SignedDuration = SignedDuration::from_secs(1);

pub(super) fn reads(key: &str) -> bool {
    [TOKEN, EXTENSIONS, UNSIGNED, UNSIGNED_CLAIMS].contains(&key) || oidc::reads(key) || AWS_KEYS.contains(&key)
}

/// An OAUTHBEARER token. Its value is a secret.
pub struct BearerToken {
    value: String,
    /// `None` if it does not say.
    expires: Option<Timestamp>,
    /// Who the token says that we are.
    pub subject: Option<String>,
}

impl BearerToken {
    pub fn expose(&self) -> &str {
        &self.value
    }

    /// A bare token, or JSON as a token endpoint gives it.
    fn parse(output: &str, now: Timestamp) -> Result<Self, &'static str> {
        let reply = serde_json::from_str::<Value>(output).ok().filter(Value::is_object);
        let value = match &reply {
            Some(reply) => {
                let field = ["access_token", "accessToken", "token"].iter().find_map(|name| reply[name].as_str());
                field.ok_or("JSON with no access_token")?
            }
            None => output.trim().trim_start_matches("Bearer "),
        };
        let body = value.trim_end_matches('=');
        if body.is_empty() || !body.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+/".contains(c)) {
            return Err("something that is not a bearer token");
        }
        let claims =
            value.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
        let claims: Value = claims.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let seconds = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let after =
            |start: Timestamp, seconds| start.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok();
        let stated = reply.as_ref().and_then(|reply| after(now, seconds(&reply["expires_in"])?));
        let claimed = seconds(&claims["exp"]).and_then(|exp| after(Timestamp::UNIX_EPOCH, exp));
        let expires = stated.into_iter().chain(claimed).min();
        if expires.is_some_and(|expires| expires <= now) {
            return Err("a token that has expired, by this host's clock");
        }
        Ok(Self { value: value.to_owned(), expires, subject: claims["sub"].as_str().map(str::to_owned) })
    }
}

enum Issuer {
    /// In place, or in a variable, a file or a command's output.
    User(Property),
    Oidc(Oidc),
    Aws(AwsLogin),
    /// For development brokers, which check no signature. It holds the user's name.
    Unsigned(String),
}

struct CachedToken {
    outcome: Result<Arc<BearerToken>, Problem>,
    fetched: Timestamp,
    renew: Timestamp,
}

/// Fetches bearer tokens, and keeps the last until it is due for renewal.
pub struct TokenSource {
    issuer: Issuer,
    /// Sent beside the token (KIP-342).
    pub extensions: Vec<(String, String)>,
    held: Mutex<Option<CachedToken>>,
}

impl TokenSource {
    pub(super) fn aws(connection: &ConnectionSettings, named: &Property) -> Result<Arc<Self>, Problem> {
        Self::new(
            Issuer::Aws(AwsLogin::new(&connection.properties, &connection.addresses(), named)?),
            &connection.properties,
        )
    }

    pub(super) fn oauth(properties: &Properties, named: &Property) -> Result<Arc<Self>, Problem> {
        Self::with_endpoint_key(properties, named, oidc::ENDPOINT)
    }

    /// For a schema registry, from the properties that the brokers' login would have.
    pub fn for_registry(properties: &Properties, named: &Property) -> Result<Arc<Self>, Problem> {
        Self::with_endpoint_key(properties, named, "bearer.auth.issuer.endpoint.url")
    }

    fn with_endpoint_key(properties: &Properties, named: &Property, key: &'static str) -> Result<Arc<Self>, Problem> {
        let issuer = match properties.preferred(&[TOKEN, oidc::ENDPOINT]) {
            Some((TOKEN, token)) => Issuer::User(token.clone()),
            Some((_, endpoint)) => match endpoint.expose().strip_prefix("file:") {
                Some(path) => Issuer::User(endpoint.in_file(path.strip_prefix("//").unwrap_or(path))),
                None => Issuer::Oidc(Oidc::new(properties, endpoint, key)?),
            },
            None if is_one_of(properties, UNSIGNED, &["true", "t", "1"]) => {
                let mut claims = text(properties, UNSIGNED_CLAIMS).unwrap_or_default().split_whitespace();
                let user = claims.find_map(|claim| claim.strip_prefix("principal="));
                let nobody =
                    || named.problem("an unsigned token needs a user", "Set sasl.oauthbearer.config=principal=NAME.");
                Issuer::Unsigned(user.ok_or_else(nobody)?.to_owned())
            }
            None => {
                let next_step = "Set sasl.oauthbearer.token.endpoint.url with a client id and secret, \
                                 or give -X sasl.oauthbearer.token.command=COMMAND.";
                return Err(
                    named.problem("OAUTHBEARER needs a token, and klane runs no Java class to get one", next_step)
                );
            }
        };
        Self::new(issuer, properties)
    }

    fn new(issuer: Issuer, properties: &Properties) -> Result<Arc<Self>, Problem> {
        let mut extensions = Vec::new();
        if let Some(list) = properties.filled(EXTENSIONS) {
            for pair in list.expose().split(',').filter(|pair| !pair.trim().is_empty()) {
                let pair = pair.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
                let pair = pair.filter(|(name, value)| {
                    let is_name = !name.is_empty() && name != "auth" && name.chars().all(|c| c.is_ascii_alphabetic());
                    is_name && value.chars().all(|c| c == ' ' || c.is_ascii_graphic())
                });
                let example = "Write them like logicalCluster=lkc-1,identityPoolId=pool-2.";
                extensions.push(pair.ok_or_else(|| list.problem("a SASL extension is not NAME=VALUE", example))?);
            }
        }
        let tokens = Self { issuer, extensions, held: Mutex::default() };
        // The user's command may be slow or ask them something, so its first run is not on a request's clock.
        let runs_the_cli = matches!(tokens.issuer, Issuer::Aws(_)) && AwsLogin::runs_the_cli(properties);
        if runs_the_cli || properties.runs_a_command() && !matches!(tokens.issuer, Issuer::Oidc(_)) {
            drop(tokens.current());
        }
        Ok(Arc::new(tokens))
    }

    /// Blocks while a token is being fetched. If that fails, the old one serves for as long as it is valid.
    pub fn current(&self) -> Result<Arc<BearerToken>, Problem> {
        self.current_until().0
    }

    /// The same, with the time after which to ask again.
    pub fn current_until(&self) -> (Result<Arc<BearerToken>, Problem>, Timestamp) {
        let mut held = self.held.lock();
        let held = match held.take().map(|old| (Timestamp::now() < old.renew, old)) {
            Some((true, fresh)) => held.insert(fresh),
            stale => held.insert(self.replace(stale.and_then(|(_, old)| old.outcome.ok()))),
        };
        (held.outcome.clone(), held.renew)
    }

    /// A server would not take the token, which may have been revoked. This blocks as [`Self::current`] does.
    pub fn doubt(&self) {
        if let Some(held) = self.held.lock().as_mut() {
            held.renew = held.renew.min(held.fetched + LEAST_PAUSE);
        }
    }

    fn replace(&self, old: Option<Arc<BearerToken>>) -> CachedToken {
        let outcome = self.fetch(Timestamp::now()).map(Arc::new);
        let fetched = Timestamp::now();
        let left = |token: &BearerToken| token.expires.map_or(ASSUMED_LIFE, |expires| expires.duration_since(fetched));
        let (outcome, pause) = match (outcome, old.filter(|old| left(old).is_positive())) {
            (Ok(token), _) => (Ok(token.clone()), left(&token) / 2),
            (Err(problem), Some(old)) => {
                tracing::warn!(%problem, "the token was not renewed");
                (Ok(old.clone()), left(&old) / 4)
            }
            (Err(problem), None) => (Err(problem), LEAST_PAUSE),
        };
        CachedToken { outcome, fetched, renew: fetched + pause.max(LEAST_PAUSE) }
    }

    fn fetch(&self, now: Timestamp) -> Result<BearerToken, Problem> {
        let output = match &self.issuer {
            Issuer::User(property) => property.fetch()?,
            Issuer::Oidc(oidc) => oidc.request()?,
            Issuer::Aws(login) => return aws::sign(login, now),
            Issuer::Unsigned(user) => {
                let claims = json!({"sub": user, "iat": now.as_second() - 1, "exp": now.as_second() + 3_600});
                let [head, claims] =
                    [json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
                format!("{head}.{claims}.")
            }
        };
        BearerToken::parse(&output, now).map_err(|what| {
            let next_step = "It must give one valid access token.";
            Problem::new(ErrorCode::Login, format!("{} gave {what}", self.origin()), next_step)
        })
    }

    fn origin(&self) -> String {
        match &self.issuer {
            Issuer::User(property) => format!("the token setting ({})", property.source),
            Issuer::Oidc(oidc) => oidc.name(),
            Issuer::Aws(aws) => format!("AWS credentials for {}", aws.region),
            Issuer::Unsigned(_) => "klane itself, unsigned".to_owned(),
        }
    }

    pub(super) fn describe(&self, token: &BearerToken) -> String {
        let subject = token.subject.as_ref().map(|subject| format!(" as {subject}")).unwrap_or_default();
        let left = token.expires.and_then(|expires| Duration::try_from(expires.duration_since(Timestamp::now())).ok());
        let left = left.map(|left| format!(", valid for {}", crate::model::text::span(left))).unwrap_or_default();
        format!("OAUTHBEARER{subject}, with a token from {}{left}", self.origin())
    }

    /// What to check when a broker refuses the token.
    pub fn advice(&self) -> &'static str {
        match self.issuer {
            Issuer::Aws(_) => "Check the region, this host's clock, and that the identity may kafka-cluster:Connect.",
            _ => "Check the token's audience, scope and issuer against the broker's, and sasl.oauthbearer.extensions.",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::PropertySource;

    fn jwt(claims: &Value) -> String {
        format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
    }

    #[test]
    fn a_token_ends_at_the_earlier_of_its_claim_and_what_the_issuer_says() {
        let ends = |output: &str| {
            let token = BearerToken::parse(output, Timestamp::from_second(1_000).unwrap());
            token.map(|token| token.expires.map(Timestamp::as_second))
        };
        let token = jwt(&json!({"exp": 1_600}));
        assert_eq!(ends(&format!("Bearer {token}\n")), Ok(Some(1_600)));
        assert_eq!(ends(&json!({"access_token": token, "expires_in": "60"}).to_string()), Ok(Some(1_060)));
        assert_eq!(ends(&json!({"accessToken": token, "expires_in": 1e300}).to_string()), Ok(Some(1_600)));
        assert_eq!(ends("opaque=="), Ok(None));
        assert!(ends(&jwt(&json!({"exp": 999}))).unwrap_err().contains("expired"));
        assert!(ends("Please log in first").is_err() && ends("a\x01b").is_err() && ends("{}").is_err());
    }

    #[test]
    fn the_old_token_serves_while_the_issuer_is_down_and_no_longer_than_its_life() {
        let mut properties = Properties::default();
        properties.set("sasl.oauthbearer.token.command", "exit 1", PropertySource::Flag);
        let tokens = TokenSource::oauth(&properties, properties.get(TOKEN).unwrap()).unwrap();
        let after_one_that_ends_in = |hours| {
            let expires = Some(Timestamp::now() + SignedDuration::from_hours(hours));
            let old = Arc::new(BearerToken { value: "old".into(), expires, subject: None });
            tokens.replace(Some(old)).outcome.map(|token| token.value.clone())
        };
        assert_eq!(after_one_that_ends_in(1), Ok("old".into()));
        assert!(after_one_that_ends_in(-1).unwrap_err().cause.contains("failed"));
    }
}
