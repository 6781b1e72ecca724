//! A stand-in for a Connect worker with one sink, for the faults and the old versions that a real one cannot show.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub type Reply = (u16, Value);

pub struct Request {
    /// Such as `PUT /connectors/sink/pause`.
    pub line: String,
    pub authorization: Option<String>,
    pub body: Value,
}

/// The sink, which is named `sink`.
pub struct Sink {
    pub state: &'static str,
    pub commit: i64,
    pub config: Value,
}

pub struct Worker {
    pub url: String,
    pub sink: Arc<Mutex<Sink>>,
}

pub fn refusal(status: u16, message: &str) -> Option<Reply> {
    Some((status, json!({"error_code": status, "message": message})))
}

impl Sink {
    fn answer(&mut self, request: &Request) -> Reply {
        let part = json!({"id": 0, "state": self.state, "worker_id": "w:8083"});
        let tasks = Vec::from_iter((self.state != "STOPPED").then_some(&part));
        let status = json!({"connector": part, "tasks": tasks, "type": "sink"});
        let definition = json!({"name": "phrase", "type": "PASSWORD"});
        let partition = json!({"kafka_topic": "orders", "kafka_partition": 0});
        let mut body = Value::Null;
        match request.line.replace("/connectors/sink/", "").as_str() {
            "GET /" => body = json!({"version": "4.0.0"}),
            "GET /connectors" => body = json!(["sink"]),
            "GET /connectors?expand=status&expand=info" => {
                body = json!({"sink": {"status": status, "info": {"config": self.config}}});
            }
            "GET /connector-plugins/Sink/config" => body = json!([definition]),
            "PUT /connector-plugins/Sink/config/validate" => body = json!({"configs": [{"definition": definition}]}),
            "GET status" => body = status,
            "GET config" => body = self.config.clone(),
            "GET offsets" => {
                body = json!({"offsets": [{"partition": partition, "offset": {"kafka_offset": self.commit}}]})
            }
            "PUT config" => self.config = request.body.clone(),
            "PUT pause" => self.state = "PAUSED",
            "PUT resume" => self.state = "RUNNING",
            "PUT stop" => self.state = "STOPPED",
            "PATCH offsets" => self.commit = request.body["offsets"][0]["offset"]["kafka_offset"].as_i64().unwrap(),
            _ => return (405, json!({"message": "HTTP 405 Method Not Allowed"})),
        }
        (200, body)
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| Some(line.strip_prefix(name)?.to_owned()));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let line = head.first()?.strip_suffix(" HTTP/1.1")?.to_owned();
    Some(Request {
        line,
        authorization: header("authorization: "),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

impl Worker {
    /// `fault` may answer in the worker's place.
    pub fn start(mut fault: impl FnMut(&Request, &mut Sink) -> Option<Reply> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = json!({"connector.class": "Sink", "topics": "orders", "phrase": "open sesame", "size": "1"});
        let sink = Arc::new(Mutex::new(Sink { state: "RUNNING", commit: 20_000, config }));
        let worker = Self { url: format!("http://{}", listener.local_addr().unwrap()), sink: sink.clone() };
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else { continue };
                let mut sink = sink.lock().unwrap();
                let (status, body) = fault(&request, &mut sink).unwrap_or_else(|| sink.answer(&request));
                let body = body.to_string();
                let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}", body.len());
                let _ = stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
            }
        });
        worker
    }

    pub fn sound() -> Self {
        Self::start(|_, _| None)
    }

    pub fn state_and_commit(&self) -> (&'static str, i64) {
        let sink = self.sink.lock().unwrap();
        (sink.state, sink.commit)
    }
}
