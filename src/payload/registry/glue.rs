//! The parts of AWS Glue's schema registry API that a reader needs. A subject is `REGISTRY/SCHEMA`.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use ureq::http::Uri;

use super::client::{LONG_WORK, RegisteredSchema};
use super::http::UNREACHABLE;
use super::session::Session;
use crate::config::decoding::{GlueSettings, RegistryAccess};
use crate::kafka::aws::{AwsLogin, Credentials, RequestToSign};
use crate::model::masked::OtherId;
use crate::model::{ErrorCode, Problem, text};
use crate::payload::{SchemaMissing, uuid};

const MOST_BODY_BYTES: u64 = 16_000_000;
/// The most that Glue gives at once.
const PAGE: usize = 100;
const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// For credentials that do not say when they end.
const ASSUMED_LIFE: SignedDuration = SignedDuration::from_mins(20);
const AFTER_FAILURE: SignedDuration = SignedDuration::from_secs(5);
/// Listing takes a request for each schema, from a quota that the account's producers share.
const VERSIONS_LIFE: Duration = Duration::from_secs(600);
const CONTENT_TYPE: &str = "application/x-amz-json-1.1";

/// The client of one region's Glue registries. It looks for credentials only at its first request.
pub struct Glue {
    settings: GlueSettings,
    access: Result<RegistryAccess, Problem>,
    patience: Duration,
    endpoint: OnceLock<Result<Endpoint, Problem>>,
    /// With the time after which to fetch them again.
    credentials: Mutex<Option<(Result<Credentials, Problem>, Timestamp)>>,
    versions: Mutex<HashMap<String, (Vec<u32>, Instant)>>,
}

struct Endpoint {
    login: AwsLogin,
    url: String,
    host: String,
    session: Session,
}

impl Glue {
    pub fn new(settings: GlueSettings, access: Result<RegistryAccess, Problem>, patience: Duration) -> Self {
        Self {
            settings,
            access,
            patience,
            endpoint: OnceLock::new(),
            credentials: Mutex::default(),
            versions: Mutex::default(),
        }
    }

    pub fn by_id(&self, id: &[u8; 16]) -> Result<RegisteredSchema, SchemaMissing> {
        let found = self.schema_version(&json!({"SchemaVersionId": uuid(id)}))?;
        Ok(RegisteredSchema { other_id: Some(OtherId::Glue(*id)), ..found })
    }

    /// With no number, the latest.
    pub fn version(&self, subject: &str, number: Option<u32>) -> Result<RegisteredSchema, SchemaMissing> {
        let version = number.map_or(json!({"LatestVersion": true}), |number| json!({"VersionNumber": number}));
        self.schema_version(&json!({"SchemaId": schema_id(subject), "SchemaVersionNumber": version}))
    }

    fn schema_version(&self, request: &Value) -> Result<RegisteredSchema, SchemaMissing> {
        let reply = self.call("GetSchemaVersion", request)?;
        let unexpected =
            || Problem::new(ErrorCode::Registry, "AWS Glue gave no schema in its reply", "Check its address.");
        Ok(RegisteredSchema {
            schema: reply["SchemaDefinition"].as_str().ok_or_else(unexpected)?.to_owned(),
            schema_type: serde_json::from_value(reply["DataFormat"].clone()).ok(),
            subject: reply["SchemaArn"].as_str().and_then(|arn| Some(arn.split_once(":schema/")?.1.to_owned())),
            version: version_number(&reply),
            ..RegisteredSchema::default()
        })
    }

    pub fn subjects(&self) -> Result<Vec<String>, SchemaMissing> {
        let name =
            |schema: &Value| Some(format!("{}/{}", schema["RegistryName"].as_str()?, schema["SchemaName"].as_str()?));
        Ok(self.list("ListSchemas", json!({}))?.iter().filter_map(name).collect())
    }

    /// A version that failed its compatibility check keeps its number, and no record has it.
    pub fn version_numbers(&self, subject: &str) -> Result<Vec<u32>, SchemaMissing> {
        // Such is the `TOPIC-value` that `produce` looks for.
        if !subject.contains('/') {
            return Err(SchemaMissing::Missing);
        }
        if let Some((numbers, _)) = self.versions.lock().get(subject).filter(|(_, at)| at.elapsed() < VERSIONS_LIFE) {
            return Ok(numbers.clone());
        }
        let versions = self.list("ListSchemaVersions", json!({"SchemaId": schema_id(subject)}))?;
        let usable = versions.iter().filter(|version| version["Status"] != "FAILURE");
        let numbers: Vec<u32> = usable.filter_map(version_number).collect();
        let mut known = self.versions.lock();
        known.retain(|_, (_, at)| at.elapsed() < VERSIONS_LIFE);
        known.insert(subject.to_owned(), (numbers.clone(), Instant::now()));
        Ok(numbers)
    }

    fn list(&self, action: &str, mut request: Value) -> Result<Vec<Value>, SchemaMissing> {
        let deadline = Instant::now() + self.patience * LONG_WORK;
        let mut all = Vec::new();
        request["MaxResults"] = PAGE.into();
        while Instant::now() < deadline {
            let mut reply = self.call(action, &request)?;
            all.extend(reply["Schemas"].as_array_mut().map(std::mem::take).unwrap_or_default());
            match reply["NextToken"].take() {
                Value::String(token) if !token.is_empty() && request["NextToken"] != token => {
                    request["NextToken"] = token.into()
                }
                _ => return Ok(all),
            }
        }
        let cause = format!("AWS Glue's list did not end within {}", text::span(self.patience * LONG_WORK));
        Err(Problem::new(ErrorCode::Registry, cause, "Records still decode; try again later.").into())
    }

    fn connect(&self) -> Result<Endpoint, Problem> {
        let GlueSettings { aws, endpoint, brokers, named } = &self.settings;
        let access = self.access.clone()?;
        let login = AwsLogin::new(aws, brokers, named)?;
        let domain = if login.region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let variable = |name| std::env::var(name).ok().filter(|url| !url.is_empty());
        let url =
            (endpoint.clone().or_else(|| variable("AWS_ENDPOINT_URL_GLUE")).or_else(|| variable("AWS_ENDPOINT_URL")))
                .unwrap_or_else(|| format!("https://glue.{}.{domain}", login.region));
        let parsed = url.trim().parse::<Uri>().ok().filter(|url| url.path() == "/" && !url.to_string().contains('@'));
        let (scheme, host) =
            parsed.and_then(|url| Some((url.scheme_str()?.to_owned(), url.authority()?.to_string()))).ok_or_else(
                || named.problem("AWS Glue's endpoint is not a URL", "Write it like https://HOST, with no path."),
            )?;
        let url = format!("{scheme}://{host}");
        Ok(Endpoint { session: Session::new(&access, std::slice::from_ref(&url))?, login, url, host })
    }

    /// They are fetched again halfway through their life.
    fn credentials(&self, login: &AwsLogin) -> Result<Credentials, Problem> {
        let mut held = self.credentials.lock();
        let now = Timestamp::now();
        if let Some((outcome, _)) = held.as_ref().filter(|(_, renew)| now < *renew) {
            return outcome.clone();
        }
        let outcome = login.credentials(now);
        let life =
            |credentials: &Credentials| credentials.expiration.map_or(ASSUMED_LIFE, |end| end.duration_since(now));
        let pause = outcome.as_ref().map_or(AFTER_FAILURE, |credentials| life(credentials).min(ASSUMED_LIFE * 3) / 2);
        held.insert((outcome, Timestamp::now() + pause)).0.clone()
    }

    fn call(&self, action: &str, request: &Value) -> Result<Value, SchemaMissing> {
        let endpoint = self.endpoint.get_or_init(|| self.connect()).as_ref().map_err(Problem::clone)?;
        let credentials = self.credentials(&endpoint.login)?;
        let deadline = Instant::now() + self.patience;
        let mut tries = 0;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let outcome = endpoint.send(&credentials, action, &request.to_string(), left);
            let pause = (FIRST_PAUSE * 2_u32.pow(tries)).mul_f64(0.5 + fastrand::f64());
            tries += 1;
            match &outcome {
                Err(SchemaMissing::Failed(problem)) if problem.code == ErrorCode::Login => {
                    self.credentials.lock().take();
                    return outcome;
                }
                Err(SchemaMissing::Failed(problem))
                    if problem.code == UNREACHABLE && tries < TRIES && Instant::now() + pause * 2 < deadline =>
                {
                    std::thread::sleep(pause);
                }
                _ => return outcome,
            }
        }
    }
}

impl Endpoint {
    /// No message holds Glue's own words, which repeat the schema's id.
    fn send(
        &self,
        credentials: &Credentials,
        action: &str,
        body: &str,
        left: Duration,
    ) -> Result<Value, SchemaMissing> {
        let problem = |code, what: &str, next_step: &str| {
            SchemaMissing::from(Problem::new(code, format!("AWS Glue at {} {what}", self.url), next_step))
        };
        let target = format!("AWSGlue.{action}");
        let to_sign = RequestToSign { host: &self.host, region: &self.login.region, service: "glue" };
        let own = [("content-type", CONTENT_TYPE), ("x-amz-target", target.as_str())];
        let headers = to_sign.post(&own, body.as_bytes(), credentials, Timestamp::now())?;
        let request = self.session.agent.post(format!("{}/", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let broken = |error: ureq::Error| {
            let what = match error {
                ureq::Error::Timeout(_) => "did not answer in time".to_owned(),
                other => format!("cannot be reached: {other}"),
            };
            problem(UNREACHABLE, &what, "Check the region, and this host's network and proxy.")
        };
        let mut response = request.config().timeout_global(Some(left)).build().send(body).map_err(broken)?;
        let reply = response.body_mut().with_config().limit(MOST_BODY_BYTES).read_to_vec().map_err(broken)?;
        let reply = serde_json::from_slice(&reply).ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
        let status = response.status().as_u16();
        let kind = reply["__type"].as_str().unwrap_or_default().rsplit('#').next().unwrap_or_default();
        Err(match (status, kind) {
            (200, _) => return Ok(reply),
            (_, "EntityNotFoundException") => SchemaMissing::Missing,
            (_, "AccessDeniedException") => {
                problem(ErrorCode::Denied, "denied access", &format!("Ask for glue:{action}."))
            }
            (401 | 403, _)
            | (_, "UnrecognizedClientException" | "InvalidSignatureException" | "ExpiredTokenException") => problem(
                ErrorCode::Login,
                "refused the credentials",
                "Log in to AWS again, and check this host's clock.",
            ),
            (_, "ThrottlingException") | (429, _) => {
                problem(UNREACHABLE, "is limiting requests", "Try again in a moment.")
            }
            (502..=504, _) => problem(UNREACHABLE, &format!("answered {status}"), "Try again in a moment."),
            _ => problem(
                ErrorCode::Registry,
                &format!("answered {status} to {action}"),
                "Check its address, or try again.",
            ),
        })
    }
}

fn schema_id(subject: &str) -> Value {
    let (registry, schema) = subject.split_once('/').unwrap_or(("default-registry", subject));
    json!({"RegistryName": registry, "SchemaName": schema})
}

fn version_number(version: &Value) -> Option<u32> {
    version["VersionNumber"].as_u64()?.try_into().ok()
}
