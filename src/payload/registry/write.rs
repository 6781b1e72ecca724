//! The requests that change a registry. Each is sent once: only an address that cannot be reached leads to the next.

use std::io::ErrorKind;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::json;
use ureq::Agent;
use ureq::http::{self, Method};

use super::Registry;
use super::client::escape;
use super::http::UNREACHABLE;
use super::session::Headers;
use crate::kafka::change::{ChangeError, WritePermit};
use crate::model::{ErrorCode, Problem, text};
use crate::payload::SchemaMissing;
use crate::projection::subjects::{Reference, SchemaKind};

const MOST_REPLY_BYTES: u64 = 4_000_000;
/// How many reads' time a change may take. A registry checks a schema against every earlier version.
const PATIENCE: u32 = 4;

/// A schema to register under a subject.
#[derive(Clone, Debug)]
pub struct NewSchema {
    pub subject: String,
    pub kind: SchemaKind,
    pub text: String,
    pub references: Vec<Reference>,
}

/// A change to a registry.
pub enum RegistryChange {
    Register(NewSchema),
    Compatibility {
        subject: String,
        level: String,
    },
    /// A soft deletion, where the registry has those.
    Delete {
        subject: String,
    },
}

impl Registry {
    /// The subject's own level. `Missing` if it follows the registry's.
    pub fn compatibility(&self, subject: &str) -> Result<String, SchemaMissing> {
        #[derive(Deserialize)]
        struct Level {
            #[serde(rename = "compatibilityLevel", alias = "compatibility")]
            level: Option<String>,
        }
        let reply: Level = self.http.get(&format!("/config/{}", escape(subject)), self.timeouts.request)?;
        reply.level.ok_or(SchemaMissing::Missing)
    }

    /// Gives a registered schema's id.
    pub fn change(&self, _: &WritePermit, request: &RegistryChange) -> Result<Option<u32>, ChangeError> {
        let (method, path, body) = match request {
            RegistryChange::Register(NewSchema { subject, kind, text, references }) => {
                let mut body = json!({"schema": text});
                // Registries that know only Avro refuse these fields.
                if *kind != SchemaKind::Avro {
                    body["schemaType"] = kind.name().to_ascii_uppercase().into();
                }
                if !references.is_empty() {
                    body["references"] = json!(references);
                }
                (Method::POST, format!("/subjects/{}/versions", escape(subject)), body.to_string())
            }
            RegistryChange::Compatibility { subject, level } => {
                (Method::PUT, format!("/config/{}", escape(subject)), json!({"compatibility": level}).to_string())
            }
            RegistryChange::Delete { subject } => {
                (Method::DELETE, format!("/subjects/{}", escape(subject)), String::new())
            }
        };
        let session = self.http.session().map_err(ChangeError::Refused)?;
        let headers = session.headers().map_err(ChangeError::Refused)?;
        let urls = &self.http.urls;
        let mut cause = String::new();
        for url in urls.iter().cycle().skip(self.http.current.load(Relaxed)).take(urls.len()) {
            match self.exchange(&session.agent, &headers, &method, &format!("{url}{path}"), &body) {
                Ok((status, reply)) => return verdict(status, &reply),
                Err(error) if never_left(&error) => cause = format!("the registry at {url} cannot be reached: {error}"),
                Err(error) => {
                    let cause = format!("the registry at {url} did not answer: {error}");
                    return Err(ChangeError::Unknown(Problem::new(UNREACHABLE, cause, "Check that it is up.")));
                }
            }
        }
        Err(ChangeError::Refused(Problem::new(UNREACHABLE, cause, "Check its address, and that it is up.")))
    }

    fn exchange(
        &self,
        agent: &Agent,
        headers: &Headers,
        method: &Method,
        url: &str,
        body: &str,
    ) -> Result<(u16, Vec<u8>), ureq::Error> {
        let request = http::Request::builder().method(method).uri(url);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.header("content-type", "application/vnd.schemaregistry.v1+json").body(body)?;
        let request = agent.configure_request(request).timeout_global(Some(self.timeouts.request * PATIENCE));
        let mut response = agent.run(request.build())?;
        Ok((response.status().as_u16(), response.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_vec()?))
    }
}

fn never_left(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.kind() == ErrorKind::ConnectionRefused,
        ureq::Error::HostNotFound | ureq::Error::ConnectionFailed | ureq::Error::NativeTls(_) => true,
        _ => false,
    }
}

fn verdict(status: u16, reply: &[u8]) -> Result<Option<u32>, ChangeError> {
    let json: serde_json::Value = serde_json::from_slice(reply).unwrap_or_default();
    let words = json["message"].as_str().map(|message| format!(": {}", text::truncate(message, 1000, "…")));
    let problem = |code, next_step| {
        Problem::new(code, format!("the registry answered {status}{}", words.as_deref().unwrap_or("")), next_step)
    };
    match status {
        200..=299 => Ok(json["id"].as_u64().and_then(|id| id.try_into().ok())),
        401 | 403 => Err(ChangeError::Refused(problem(ErrorCode::Denied, "Ask for the right to change that subject."))),
        409 => Err(ChangeError::Refused(problem(
            ErrorCode::Incompatible,
            "Change the schema, or the subject's compatibility.",
        ))),
        408 | 500.. => Err(ChangeError::Unknown(problem(ErrorCode::Registry, "Check the registry's log."))),
        _ => Err(ChangeError::Refused(problem(ErrorCode::Refused, "Correct that, and try again."))),
    }
}
