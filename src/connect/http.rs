//! Requests to a Connect cluster: whichever worker answers, waiting out a rebalance, and what each failure means.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderValue, Method, Request};

use super::Secrets;
use super::plugins::PluginCache;
use crate::config::connect::ConnectSettings;
use crate::config::{Address, Settings, keys};
use crate::model::{ErrorCode, Problem, off_thread, text};

const MOST_BODY_BYTES: u64 = 128_000_000;
const MOST_MESSAGE_CELLS: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A worker gives up on its own work after 90 s, and then says so.
const WORKER_LIMIT: Duration = Duration::from_secs(95);
/// For how many reads' time a change waits for a rebalance to end.
const REBALANCE_PATIENCE: u32 = 6;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The clients of one Kafka cluster's Connect clusters.
pub type ConnectClients = Arc<[Arc<ConnectClient>]>;

/// The client of one Connect cluster. Any worker will do, since each forwards what it cannot do itself.
pub struct ConnectClient {
    pub name: Arc<str>,
    urls: Vec<String>,
    /// The worker that last answered.
    current: AtomicUsize,
    session: Result<Session, Problem>,
    timeout: Duration,
    pub(super) plugins: PluginCache,
}

#[derive(Clone)]
struct Session {
    agent: Agent,
    authorization: Option<HeaderValue>,
}

/// How a request failed. A worker's message may quote a secret, so this cannot be printed.
pub(super) enum RestError {
    NotSent(Problem),
    Unanswered(Problem),
    /// With no message, it is the answer of the web server or of a proxy.
    Answered {
        status: u16,
        message: Option<String>,
    },
}

impl RestError {
    pub fn status(&self) -> Option<u16> {
        if let Self::Answered { status, .. } = self { Some(*status) } else { None }
    }

    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Answered { message: Some(message), .. } if message.contains(words))
    }

    /// Whether the worker is too old to have this request.
    pub fn is_unknown_request(&self) -> bool {
        matches!(self.status(), Some(405 | 501)) || self.says("HTTP 404 Not Found")
    }
}

/// A name as one segment of a path. One that is all dots must not climb the path.
pub(super) fn escape(name: &str) -> String {
    let escaped = utf8_percent_encode(name, ESCAPED).to_string();
    if escaped.bytes().all(|byte| byte == b'.') { escaped.replace('.', "%2E") } else { escaped }
}

impl Session {
    fn new(settings: &ConnectSettings, timeout: Duration) -> Result<Self, Problem> {
        let login = settings.login.clone()?;
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the login to another host.
            .max_redirects(0)
            .user_agent(concat!("klane/", env!("CARGO_PKG_VERSION")))
            .accept("application/json")
            .timeout_connect(Some(timeout))
            .tls_config(keys::https(&login.tls)?);
        if settings.urls.iter().all(|url| Address::is_loopback_url(url)) {
            config = config.proxy(None);
        }
        let mut authorization = login.authorization.and_then(|value| HeaderValue::try_from(value).ok());
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { agent: config.build().into(), authorization })
    }

    fn exchange(
        &self,
        method: Method,
        url: &str,
        body: String,
        limit: Duration,
    ) -> Result<(u16, Vec<u8>), ureq::Error> {
        let is_read = method == Method::GET;
        let mut request = Request::builder().method(method).uri(url);
        if let Some(value) = &self.authorization {
            request = request.header("authorization", value);
        }
        let agent = &self.agent;
        let mut response = if is_read {
            agent.run(agent.configure_request(request.body(())?).timeout_global(Some(limit)).build())?
        } else {
            let request = request.header("content-type", "application/json").body(body)?;
            agent.run(agent.configure_request(request).timeout_global(Some(limit)).build())?
        };
        Ok((response.status().as_u16(), response.body_mut().with_config().limit(MOST_BODY_BYTES).read_to_vec()?))
    }
}

impl ConnectClient {
    pub fn all_of(settings: &Settings) -> ConnectClients {
        let timeout = settings.tuning.request_timeout;
        let client = |settings: &ConnectSettings| Self {
            name: settings.name.clone(),
            urls: settings.urls.clone(),
            current: AtomicUsize::new(0),
            session: Session::new(settings, timeout),
            timeout,
            plugins: PluginCache::default(),
        };
        settings.connect.iter().map(client).map(Arc::new).collect()
    }

    /// How long a change waits for the workers to be ready for it.
    pub fn patience(&self) -> Duration {
        self.timeout * REBALANCE_PATIENCE
    }

    /// `path` starts with a slash and is already escaped.
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, RestError> {
        self.parse(&self.request(Method::GET, path, None).await?)
    }

    /// The parser's own message would quote the body.
    pub(super) fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, RestError> {
        serde_json::from_slice(body).map_err(|_| {
            let what = "did not answer as a Connect worker does";
            RestError::Unanswered(self.problem(ErrorCode::Connect, what, "Check the URL and its path."))
        })
    }

    /// A read is repeated after any passing failure, and a change only after one that shows that nothing was done.
    pub(super) async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Vec<u8>, RestError> {
        let is_read = method == Method::GET;
        let deadline = Instant::now() + if is_read { self.timeout } else { self.patience() };
        let limit = if is_read { self.timeout } else { WORKER_LIMIT };
        let mut silent_workers = 0;
        let mut pause = FIRST_PAUSE;
        loop {
            let current = self.current.load(Relaxed);
            let error = match self.try_once(&self.urls[current], method.clone(), path, body, limit).await {
                Ok(body) => return Ok(body),
                Err(error) => error,
            };
            let is_busy = match error.status() {
                Some(409 | 429) => true,
                Some(502..=504) if is_read => true,
                Some(_) => return Err(error),
                None if is_read || matches!(error, RestError::NotSent(_)) => false,
                None => return Err(error),
            };
            self.current.store((current + 1) % self.urls.len(), Relaxed);
            silent_workers = if is_busy { 0 } else { silent_workers + 1 };
            if silent_workers == self.urls.len() || (is_busy && Instant::now() + pause >= deadline) {
                return Err(error);
            }
            if is_busy {
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn try_once(
        &self,
        url: &str,
        method: Method,
        path: &str,
        body: Option<&Value>,
        limit: Duration,
    ) -> Result<Vec<u8>, RestError> {
        let session = self.session.clone().map_err(RestError::NotSent)?;
        let target = format!("{url}{path}");
        let body = body.map(Value::to_string).unwrap_or_default();
        let reply = off_thread(move || Ok(session.exchange(method, &target, body, limit))).await;
        let (status, body) = reply.map_err(RestError::Unanswered)?.map_err(|error| transport(url, error, limit))?;
        if (200..300).contains(&status) {
            return Ok(body);
        }
        let complaint: Value = serde_json::from_slice(&body).unwrap_or_default();
        Err(RestError::Answered { status, message: complaint["message"].as_str().map(str::to_owned) })
    }

    pub(super) fn problem(&self, code: ErrorCode, what: &str, next_step: &str) -> Problem {
        Problem::new(code, format!("Kafka Connect ({}) {what}", self.name), next_step)
    }

    /// The worker's own words are given only with the secrets that they might quote.
    pub(super) fn explain(&self, error: RestError, secrets: Option<&Secrets>) -> Problem {
        let is_timeout = error.says("Request timed out");
        let is_about_the_path = error.says("Ambiguous URI") || error.says("Suspicious Path");
        let (status, message) = match error {
            RestError::NotSent(problem) | RestError::Unanswered(problem) => return problem,
            RestError::Answered { status, message } => (status, message),
        };
        let words = message.as_deref().zip(secrets).map(|(message, secrets)| {
            let line = secrets.scrub(message).split_whitespace().collect::<Vec<_>>().join(" ");
            format!(": {}", text::truncate(&line, MOST_MESSAGE_CELLS, "…"))
        });
        let answered = format!("answered {status}{}", words.unwrap_or_default());
        let has_login = self.session.as_ref().is_ok_and(|session| session.authorization.is_some());
        let (code, what, next_step) = match status {
            401 if has_login => {
                (ErrorCode::Login, "refused the login", "Check its username and password, or its token.")
            }
            401 => (ErrorCode::Login, "wants a login", "Set its username and password, or its token."),
            403 => (ErrorCode::Denied, "denied access", "Ask for that right, or log in as another user."),
            300..=399 => (ErrorCode::Connect, "answered with a redirect", "Give the address that it leads to."),
            400 if message.is_none() || is_about_the_path => (
                ErrorCode::Connect,
                "refused the request's address",
                "A worker of Kafka 4 takes none for a name with / \\ or % in it. Otherwise check http:// against https://.",
            ),
            400 => (ErrorCode::Refused, answered.as_str(), "Correct that, and try again."),
            404 if message.is_some() => (ErrorCode::NotFound, answered.as_str(), "Check the URL, and the name."),
            404 | 405 => (ErrorCode::Connect, answered.as_str(), "Check the URL and its path."),
            409 => (ErrorCode::Unavailable, "is rebalancing", "Try again when its workers have settled."),
            500 if is_timeout => (ErrorCode::Timeout, "timed out on the request", "Check the workers' logs."),
            429 | 502..=504 => (ErrorCode::ConnectUnreachable, answered.as_str(), "Try again in a moment."),
            _ => (ErrorCode::Connect, answered.as_str(), "Check the workers' logs."),
        };
        self.problem(code, what, next_step)
    }
}

fn transport(url: &str, error: ureq::Error, limit: Duration) -> RestError {
    let problem =
        |code, what: String, next_step| Problem::new(code, format!("Kafka Connect at {url} {what}"), next_step);
    let unreachable = |what| problem(ErrorCode::ConnectUnreachable, what, "Check its address, and that it is up.");
    let words = error.to_string();
    if matches!(error, ureq::Error::NativeTls(_)) || words.contains("SSL routines") {
        let known = ["certificate verify failed", "certificate required", "wrong version number", "unknown ca"];
        let reason = known.into_iter().find(|known| words.contains(known)).unwrap_or(&words);
        let next_step = "Check http:// against https://, and its `ca`, `certificate` and `key`.";
        let problem = problem(ErrorCode::Tls, format!("failed the TLS handshake: {reason}"), next_step);
        let is_handshake = matches!(error, ureq::Error::NativeTls(_));
        return if is_handshake { RestError::NotSent(problem) } else { RestError::Unanswered(problem) };
    }
    let never_left = [ErrorKind::ConnectionRefused, ErrorKind::HostUnreachable, ErrorKind::NetworkUnreachable];
    match error {
        ureq::Error::Io(error) if never_left.contains(&error.kind()) => {
            RestError::NotSent(unreachable(format!("cannot be reached: {error}")))
        }
        ureq::Error::HostNotFound
        | ureq::Error::ConnectionFailed
        | ureq::Error::Timeout(ureq::Timeout::Resolve | ureq::Timeout::Connect) => {
            RestError::NotSent(unreachable(format!("cannot be reached: {words}")))
        }
        ureq::Error::Timeout(_) => {
            RestError::Unanswered(unreachable(format!("did not answer in {}", text::span(limit))))
        }
        ureq::Error::BodyExceedsLimit(_) => {
            let what = format!("sent more than {}", text::size(MOST_BODY_BYTES));
            RestError::Unanswered(problem(ErrorCode::TooLarge, what, "Check its address."))
        }
        _ => RestError::Unanswered(unreachable(format!("did not answer: {words}"))),
    }
}
