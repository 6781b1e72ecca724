//! `klane serve`, and a real HTTP client for it.

use std::io::{BufRead, BufReader};

use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body, BodyReader};

use super::klane::{Klane, Running};
use super::{PATIENCE, eventually};

pub struct Server {
    pub process: Running,
    pub url: String,
    /// The one that klane made, which goes with every request that has no other.
    pub token: Option<String>,
    agent: Agent,
}

impl Server {
    pub fn start(klane: &Klane, arguments: &[&str]) -> Self {
        let process = klane.spawn(&[&["serve", "--listen", "127.0.0.1:0"], arguments].concat());
        let started = process.message(|message| message["listening"].is_string());
        let url = started["listening"].as_str().unwrap().to_owned();
        let own_file = started["token_file"].as_str().filter(|_| !arguments.contains(&"--token-file"));
        let token = own_file.map(|file| std::fs::read_to_string(file).unwrap().trim().to_owned());
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
        Self { process, url, token, agent: config.build().into() }
    }

    pub fn until_it_is(&self, role: &str) {
        self.process.message(|message| message["publishing"] == role);
    }

    /// A path that does not begin with a slash is under the cluster `default`.
    pub fn ask(&self, path: &str, headers: &[(&str, &str)]) -> Response<Body> {
        let base = if path.starts_with('/') { "" } else { "/api/clusters/default/" };
        let mut request = self.agent.get(format!("{}{base}{path}", self.url));
        if let Some(token) = self.token.as_ref().filter(|_| headers.iter().all(|(name, _)| *name != "authorization")) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).call().unwrap()
    }

    pub fn post(&self, path: &str) -> Response<Body> {
        self.agent.post(format!("{}{path}", self.url)).send_empty().unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        let mut response = self.ask(path, &[]);
        let text = response.body_mut().with_config().limit(1 << 30).read_to_string().unwrap();
        assert_eq!(response.status(), 200, "{path}: {text}");
        text
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    /// Asks until the answer is there and passes the test.
    #[track_caller]
    pub fn once(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(path, || {
            let mut response = self.ask(path, &[]);
            let answer: Value = serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
            (response.status() == 200 && test(&answer)).then_some(answer)
        })
    }

    #[track_caller]
    pub fn refuses(&self, path: &str, status: u16, code: &str, word: &str) {
        let text = refusal(self.ask(path, &[]), status, code);
        assert!(text.contains(word), "{path}: `{word}` is not in {text}");
    }

    #[track_caller]
    pub fn events(&self, path: &str) -> Events {
        let response = self.ask(path, &[]);
        assert_eq!(response.headers()["content-type"], "text/event-stream", "{path}: {}", response.status());
        Events(BufReader::new(response.into_body().into_reader()))
    }

    /// `series` is the name with its labels, as it is printed.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.text("/metrics").lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }
}

#[track_caller]
pub fn refusal(mut response: Response<Body>, status: u16, code: &str) -> String {
    let text = response.body_mut().read_to_string().unwrap();
    let error: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((response.status().as_u16(), error["code"].as_str()), (status, Some(code)), "{text}");
    assert!(error["next_step"].is_string(), "{text}");
    text
}

pub fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap_or_else(|| panic!("no list: {rows}")).iter().map(|row| row[field].clone()).collect()
}

pub struct Events(BufReader<BodyReader<'static>>);

impl Events {
    /// Skips events up to the first of this name whose data passes the test.
    #[track_caller]
    pub fn until(&mut self, name: &str, test: impl Fn(&Value) -> bool) -> Value {
        let mut last_name = String::new();
        for line in (&mut self.0).lines().map(Result::unwrap) {
            match line.split_once(": ") {
                Some(("event", name)) => last_name = name.to_owned(),
                Some(("data", data)) if last_name == name => match serde_json::from_str(data).unwrap() {
                    data if test(&data) => return data,
                    _ => {}
                },
                _ => {}
            }
        }
        panic!("the stream ended before such a `{name}` event")
    }
}
