//! The real Connect worker that these tests share, driven by its REST API and not by klane.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use ureq::http::Request;

use crate::support::eventually;
use crate::support::klane::Klane;
use crate::support::lab;

struct Worker {
    port: u16,
    /// It holds the worker's stdin, which closes however this process ends.
    _process: Child,
}

static WORKER: LazyLock<Worker> = LazyLock::new(|| {
    let kafka_port: u16 = lab::bootstrap().rsplit(':').next().unwrap().parse().unwrap();
    let port = std::env::var("LAB_CONNECT_PORT").map_or(kafka_port + 96, |port| port.parse().unwrap());
    let log_path = Path::new(&std::env::var("LAB_DIR").unwrap()).join("connect.log");
    let log = File::create(&log_path).unwrap();
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/lab/connect"));
    command.args([port.to_string(), lab::unique("workers")]).stdin(Stdio::piped());
    let mut process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    eventually("the worker answers", || {
        assert!(process.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&log_path).unwrap());
        try_to_send(port, "GET", "/connectors", &Value::Null)
    });
    Worker { port, _process: process }
});

/// `None` unless it succeeds, as it may not during the rebalances that other tests cause.
fn try_to_send(port: u16, method: &str, path: &str, body: &Value) -> Option<Value> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let request = Request::builder().method(method).uri(format!("http://127.0.0.1:{port}{path}"));
    let response = match body {
        Value::Null => agent.run(request.body(()).unwrap()),
        _ => agent.run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
    };
    Some(serde_json::from_str(&response.ok()?.body_mut().read_to_string().ok()?).unwrap_or_default())
}

pub fn address() -> String {
    format!("127.0.0.1:{}", WORKER.port)
}

/// It asks for a client certificate.
pub fn https_url() -> String {
    format!("https://localhost:{}", WORKER.port + 1)
}

pub fn klane() -> Klane {
    Klane::new(&["-b", &lab::bootstrap(), "--connect", &format!("http://{}", address()), "--writable"])
}

/// Dropping it deletes the connector.
pub struct Connector {
    pub name: String,
    path: String,
}

impl Connector {
    pub fn create(stem: &str, config: Value) -> Self {
        let name = lab::unique(stem);
        let escaped = percent_encoding::utf8_percent_encode(&name, percent_encoding::NON_ALPHANUMERIC);
        let connector = Self { path: format!("/connectors/{escaped}"), name };
        connector.send("PUT", "/config", &config);
        connector
    }

    #[track_caller]
    pub fn send(&self, method: &str, rest: &str, body: &Value) -> Value {
        eventually("the worker takes it", || try_to_send(WORKER.port, method, &format!("{}{rest}", self.path), body))
    }

    #[track_caller]
    pub fn get(&self, rest: &str) -> Value {
        self.send("GET", rest, &Value::Null)
    }

    /// The states of the connector, and then of its tasks.
    #[track_caller]
    pub fn until_it_is(&self, states: &[&str]) {
        eventually(&format!("{} is {states:?}", self.name), || {
            let status = self.get("/status");
            let all = [&status["connector"]].into_iter().chain(status["tasks"].as_array().unwrap());
            (all.map(|part| part["state"].clone()).collect::<Value>() == json!(states)).then_some(())
        });
    }

    /// For a sink with one partition.
    pub fn commit(&self) -> Option<i64> {
        self.get("/offsets")["offsets"][0]["offset"]["kafka_offset"].as_i64()
    }

    #[track_caller]
    pub fn until_it_commits(&self, offset: i64) {
        eventually(&format!("{} commits {offset}", self.name), || (self.commit() == Some(offset)).then_some(()));
    }
}

impl Drop for Connector {
    fn drop(&mut self) {
        try_to_send(WORKER.port, "DELETE", &self.path, &Value::Null);
    }
}
