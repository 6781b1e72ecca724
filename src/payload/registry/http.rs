//! GET requests to the registry: its login, its retries, and what each failure means.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::session::Session;
use crate::config::decoding::{RegistryApi, RegistrySettings};
use crate::model::{ErrorCode, Problem, text};
use crate::payload::SchemaMissing;

const MOST_BODY_BYTES: u64 = 64_000_000;
const TRIES_PER_ADDRESS: usize = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const BASE_PATH: &str = "Check the URL and its path; Apicurio's ends in /apis/ccompat/v6 or v7.";

/// The code of a problem that any other request would meet too.
pub const UNREACHABLE: ErrorCode = ErrorCode::RegistryUnreachable;

/// Sends a registry's requests to whichever of its addresses answers.
pub struct HttpClient {
    /// An error is the answer to every request.
    session: Result<Session, Problem>,
    pub(super) urls: Vec<String>,
    /// The address that last answered.
    pub(super) current: AtomicUsize,
}

enum RequestError {
    Passing(Problem),
    Final(SchemaMissing),
}

impl HttpClient {
    pub fn new(settings: &RegistrySettings) -> Self {
        let session = match settings.api {
            RegistryApi::Confluent(_) => {
                settings.access.clone().and_then(|access| Session::new(&access, &settings.urls))
            }
            RegistryApi::Glue(_) => {
                let next_step = "Use the AWS CLI, as in `aws glue register-schema-version`.";
                Err(Problem::new(ErrorCode::Unsupported, "klane only reads schemas from AWS Glue", next_step))
            }
        };
        Self { session, urls: settings.urls.clone(), current: AtomicUsize::new(0) }
    }

    /// For another API of the same registry.
    pub fn at(&self, urls: Vec<String>) -> Self {
        Self { session: self.session.clone(), urls, current: AtomicUsize::new(0) }
    }

    pub fn session(&self) -> Result<&Session, Problem> {
        self.session.as_ref().map_err(Problem::clone)
    }

    /// `path` starts with a slash and is already escaped. The time covers every try.
    pub fn get<T: DeserializeOwned>(&self, path: &str, patience: Duration) -> Result<T, SchemaMissing> {
        serde_json::from_slice(&self.get_bytes(path, patience)?).map_err(|_| {
            let url = &self.urls[self.current.load(Relaxed)];
            let cause = format!("the registry at {url} did not answer as a schema registry does");
            Problem::new(ErrorCode::Registry, cause, BASE_PATH).into()
        })
    }

    pub fn get_bytes(&self, path: &str, patience: Duration) -> Result<Vec<u8>, SchemaMissing> {
        let session = self.session()?;
        let deadline = Instant::now() + patience;
        let share = patience / self.urls.len().min(2) as u32;
        let mut tries = 0;
        let mut pause = FIRST_PAUSE;
        loop {
            let current = self.current.load(Relaxed);
            let left = deadline.saturating_duration_since(Instant::now());
            let problem = match Self::try_once(session, &self.urls[current], path, left.min(share), patience) {
                Ok(answer) => return Ok(answer),
                Err(RequestError::Final(missing)) => return Err(missing),
                Err(RequestError::Passing(problem)) => problem,
            };
            self.current.store((current + 1) % self.urls.len(), Relaxed);
            tries += 1;
            if tries == TRIES_PER_ADDRESS * self.urls.len() || Instant::now() + pause * 2 >= deadline {
                return Err(problem.into());
            }
            if tries % self.urls.len() == 0 {
                std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64()));
                pause *= 2;
            }
        }
    }

    /// No message holds the path or the server's own words, which repeat the schema's id.
    fn try_once(
        session: &Session,
        url: &str,
        path: &str,
        left: Duration,
        patience: Duration,
    ) -> Result<Vec<u8>, RequestError> {
        let headers = session.headers().map_err(|problem| RequestError::Final(problem.into()))?;
        let request = session.agent.get(format!("{url}{path}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let broken = |error| transport(url, error, patience);
        let mut response = request.config().timeout_global(Some(left)).build().call().map_err(broken)?;
        let body = response.body_mut().with_config().limit(MOST_BODY_BYTES).read_to_vec().map_err(broken)?;
        let problem =
            |code, what: &str, next_step| Problem::new(code, format!("the registry at {url} {what}"), next_step);
        let status = response.status().as_u16();
        let problem = match status {
            200 => return Ok(body),
            404 if is_about_a_schema(&body) => return Err(RequestError::Final(SchemaMissing::Missing)),
            404 | 405 | 501 => {
                problem(ErrorCode::Unsupported, &format!("answered {status} to a standard request"), BASE_PATH)
            }
            401 if headers.is_empty() => {
                problem(ErrorCode::Login, "wants a login", "Set the registry's username and password, or its token.")
            }
            401 => {
                let next_step = "Check the registry's username and password, or its token.";
                let refused = problem(ErrorCode::Login, "refused the login", next_step);
                if session.renew(&headers) {
                    return Err(RequestError::Passing(refused));
                }
                refused
            }
            403 => problem(ErrorCode::Denied, "denied access", "Ask for the right to read its subjects."),
            300..=399 => problem(ErrorCode::Registry, "answered with a redirect", "Give the address that it leads to."),
            408 | 429 | 500 | 502..=504 => {
                // A 500 may be about one schema alone.
                let code = if status == 500 { ErrorCode::Registry } else { UNREACHABLE };
                return Err(RequestError::Passing(problem(
                    code,
                    &format!("answered {status}"),
                    "Try again in a moment.",
                )));
            }
            _ => problem(ErrorCode::Registry, &format!("answered {status}"), "Check the registry's log."),
        };
        Err(RequestError::Final(problem.into()))
    }
}

/// A proxy's 404, or that of a wrong path, says nothing about whether a schema exists.
fn is_about_a_schema(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Complaint {
        error_code: u32,
        /// Apicurio's own API names the exception instead.
        name: Option<String>,
    }
    let own_names = ["ArtifactNotFoundException", "ContentNotFoundException", "VersionNotFoundException"];
    serde_json::from_slice(body).is_ok_and(|Complaint { error_code, name }| {
        (40401..40500).contains(&error_code) || name.is_some_and(|name| own_names.contains(&name.as_str()))
    })
}

fn transport(url: &str, error: ureq::Error, patience: Duration) -> RequestError {
    let problem =
        |what: String, next_step| Problem::new(UNREACHABLE, format!("the registry at {url} {what}"), next_step);
    let tls = |reason: String| {
        let reason = ["certificate verify failed", "certificate required", "wrong version number", "unknown ca"]
            .into_iter()
            .find(|known| reason.contains(known))
            .unwrap_or(&reason);
        let next_step = "Check http:// against https://, and the registry's `ca`, `certificate` and `key`.";
        RequestError::Final(problem(format!("failed the TLS handshake: {reason}"), next_step).into())
    };
    let check = "Check its address, and that it is up.";
    RequestError::Passing(match error {
        ureq::Error::Timeout(_) => problem(format!("did not answer in {}", text::span(patience)), check),
        ureq::Error::NativeTls(error) => return tls(error.to_string()),
        ureq::Error::Io(error) if error.to_string().contains("SSL routines") => return tls(error.to_string()),
        ureq::Error::Io(error) => problem(format!("cannot be reached: {error}"), check),
        ureq::Error::BodyExceedsLimit(_) => {
            let cause = format!("the registry at {url} sent more than {}", text::size(MOST_BODY_BYTES));
            return RequestError::Final(Problem::new(ErrorCode::Registry, cause, "Check its address.").into());
        }
        other => problem(format!("cannot be reached: {other}"), check),
    })
}
