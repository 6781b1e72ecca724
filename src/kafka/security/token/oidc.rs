//! OAuth's client credentials grant (RFC 6749, section 4.4).

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;
use ureq::http::Uri;

use crate::config::{Properties, Property, keys};
use crate::kafka::security::{is_one_of, text};
use crate::model::{ErrorCode, Problem};

pub const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";
const CLIENT: [&str; 2] = ["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret"];
const FIELDS: [(&str, &str); 2] = [("scope", "sasl.oauthbearer.scope"), ("audience", "sasl.oauthbearer.audience")];
const ENCODE_LOGIN: &str = "sasl.oauthbearer.header.urlencode";
const TIMEOUT: &str = "sasl.login.read.timeout.ms";
const GRANT_TYPES: [&str; 2] = ["sasl.oauthbearer.grant.type", "sasl.jaas.config.oauth.client.credentials.grant.type"];
const RETRIEVER: &str = "sasl.oauthbearer.jwt.retriever.class";
/// With any of these, librdkafka, Java or Strimzi logs in some other way, and perhaps as somebody else.
const OTHER_LOGINS: [&str; 9] = [
    "sasl.oauthbearer.assertion.file",
    "sasl.oauthbearer.assertion.private.key.file",
    "sasl.oauthbearer.assertion.private.key.pem",
    "sasl.oauthbearer.metadata.authentication.type",
    "sasl.jaas.config.oauth.password.grant.username",
    "sasl.jaas.config.oauth.refresh.token",
    "sasl.jaas.config.oauth.refresh.token.location",
    "sasl.jaas.config.oauth.client.assertion",
    "sasl.jaas.config.oauth.client.assertion.location",
];

/// Less than a request's own time, so that the message blames the right server.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_REPLY_BYTES: u64 = 1_000_000;
const MOST_COMPLAINT_CELLS: usize = 300;

pub fn reads(key: &str) -> bool {
    [ENDPOINT, ENCODE_LOGIN, TIMEOUT, "sasl.oauthbearer.method", RETRIEVER].contains(&key)
        || GRANT_TYPES.contains(&key)
        || OTHER_LOGINS.contains(&key)
        || CLIENT.contains(&key)
        || FIELDS.iter().any(|(_, known)| *known == key)
        || key.strip_prefix("https.").is_some_and(|rest| keys::reads(&format!("ssl.{rest}")))
}

/// Client credentials in place of the grant that was asked for would give the rights of another principal.
fn refuse_other_grants(properties: &Properties) -> Result<(), Problem> {
    let usual = |key: &str, value: &str| match key {
        RETRIEVER => {
            ["DefaultJwtRetriever", "ClientCredentialsJwtRetriever"].iter().any(|class| value.ends_with(class))
        }
        _ if GRANT_TYPES.contains(&key) => value.eq_ignore_ascii_case("client_credentials"),
        _ => value.eq_ignore_ascii_case("none"),
    };
    for key in GRANT_TYPES.into_iter().chain([RETRIEVER]).chain(OTHER_LOGINS) {
        if let Some(property) = properties.filled(key).filter(|property| !usual(key, property.expose().trim())) {
            let name = key.trim_start_matches("sasl.jaas.config.");
            let cause = format!("{name} asks for a login other than a client's id and secret, which klane cannot make");
            return Err(property.problem(cause, "Get the token with -X sasl.oauthbearer.token.command=COMMAND."));
        }
    }
    Ok(())
}

/// Fetches tokens from an OpenID Connect issuer.
pub struct Oidc {
    agent: Agent,
    url: Uri,
    /// The property that the user set the URL with.
    url_key: &'static str,
    secret: String,
    login: String,
    form: Vec<(&'static str, String)>,
}

impl Oidc {
    pub fn new(properties: &Properties, endpoint: &Property, url_key: &'static str) -> Result<Self, Problem> {
        refuse_other_grants(properties)?;
        let url = endpoint.expose().trim().parse::<Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https"))).ok_or_else(|| {
            endpoint.problem(format!("{url_key} is not a URL"), "Write it like https://HOST/oauth2/token.")
        })?;
        let [id, secret] = CLIENT.map(|key| {
            let next_step = "Set the client's id and secret. For any other grant, use sasl.oauthbearer.token.command.";
            text(properties, key).ok_or_else(|| endpoint.problem(format!("the token endpoint needs {key}"), next_step))
        });
        let id = id?;
        let secret = secret?;
        // The standard asks for this encoding, but many servers do not undo it, so Kafka leaves it off too.
        let encodes = is_one_of(properties, ENCODE_LOGIN, &["true"]);
        let encoded =
            |part: &str| if encodes { utf8_percent_encode(part, NON_ALPHANUMERIC).collect() } else { part.to_owned() };
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", encoded(id), encoded(secret))));
        let fields = FIELDS.iter().filter_map(|&(name, key)| Some((name, text(properties, key)?.to_owned())));
        let form = [("grant_type", "client_credentials".to_owned())].into_iter().chain(fields).collect();

        let patience = properties.filled(TIMEOUT).map_or(Ok(PATIENCE), |written| {
            let millis = written.expose().trim().parse::<u32>().map(|millis| Duration::from_millis(millis.into()));
            millis.map_err(|_| written.problem(format!("{TIMEOUT} is not a number"), "Give it in milliseconds."))
        })?;
        let mut tls = Properties::default();
        for (key, property) in properties.iter() {
            if let Some(rest) = key.strip_prefix("https.") {
                tls.set(&format!("ssl.{rest}"), property.expose(), property.source.clone());
            }
        }
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the secret to another host.
            .max_redirects(0)
            .timeout_global(Some(patience))
            .user_agent(concat!("klane/", env!("CARGO_PKG_VERSION")))
            .accept("application/json")
            .max_idle_connections(0)
            .tls_config(keys::https(&tls)?);
        if url.host().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host)) {
            config = config.proxy(None);
        }
        Ok(Self { agent: config.build().into(), url, url_key, secret: secret.to_owned(), login, form })
    }

    /// Without the rest of the URL, which can hold a secret.
    pub fn name(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("the token endpoint at {}{port}", self.url.host().unwrap_or_default())
    }

    /// The body of a reply that grants a token.
    pub fn request(&self) -> Result<String, Problem> {
        let problem = |what: String, next_step: &str| {
            Problem::new(ErrorCode::Login, format!("{} {what}", self.name()), next_step)
        };
        let check_url = format!("Check {}.", self.url_key);
        let broken = |error: ureq::Error| match error.to_string() {
            _ if matches!(error, ureq::Error::Timeout(_)) => problem(
                "did not answer in time".into(),
                "Check that it is up, or raise sasl.login.read.timeout.ms and tuning.request_timeout.",
            ),
            cause if cause.contains("certificate verify failed") => problem(
                "has a certificate that is not trusted".into(),
                "Set https.ca.location to the CA that signed it.",
            ),
            cause => problem(format!("cannot be reached: {cause}"), &check_url),
        };
        let request = self.agent.post(&self.url).header("authorization", &self.login);
        let mut reply = request.send_form(self.form.iter().map(|(name, value)| (name, value))).map_err(broken)?;
        let body = reply.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_string().map_err(broken)?;
        let next_step = match reply.status().as_u16() {
            200 => return Ok(body),
            400 | 401 | 403 => "Check the client's id, its secret and the scope.",
            429 | 500.. => "Try again in a moment.",
            _ => check_url.as_str(),
        };
        let complaint: Value = serde_json::from_str(&body).unwrap_or_default();
        let words = ["error", "error_description"].iter().filter_map(|field| complaint[field].as_str());
        let words: String = words.map(|words| format!(": {}", words.replace(&self.secret, "<secret>"))).collect();
        let words = crate::model::text::truncate(&words, MOST_COMPLAINT_CELLS, "...");
        Err(problem(format!("answered {}{words}", reply.status().as_u16()), next_step))
    }
}
