//! An HTTP server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use openssl::ssl::SslAcceptor;
use parking_lot::Mutex;

pub struct Request {
    pub path: String,
    lines: Vec<String>,
}

impl Request {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut pairs = self.lines.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

pub struct Stub {
    pub url: String,
    paths: Arc<Mutex<Vec<String>>>,
}

impl Stub {
    pub fn start(answer: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static) -> Self {
        Self::with_tls(None, answer)
    }

    pub fn with_tls(
        tls: Option<SslAcceptor>,
        answer: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let stub = Self { url, paths: Arc::default() };
        let paths = stub.paths.clone();
        let answer = Arc::new(move |request: &Request| {
            paths.lock().push(request.path.clone());
            answer(request)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let tls = tls.clone();
                let answer = answer.clone();
                std::thread::spawn(move || match tls.map(|tls| tls.accept(&stream)) {
                    None => converse(&stream, &*answer),
                    Some(Ok(secured)) => converse(secured, &*answer),
                    // Closing on unread bytes would reset the connection before the client has read the alert.
                    Some(Err(_)) => drop(std::io::copy(&mut &stream, &mut std::io::sink())),
                });
            }
        });
        stub
    }

    /// Of every request so far.
    pub fn paths(&self) -> Vec<String> {
        self.paths.lock().clone()
    }
}

fn converse(mut stream: impl Read + Write, answer: &dyn Fn(&Request) -> (u16, String)) {
    let mut reader = BufReader::new(&mut stream);
    let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = lines.first().and_then(|line| line.split(' ').nth(1)).map(str::to_owned) else { return };
    let request = Request { path, lines };
    // Closing on an unread body would reset the connection.
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    let _ = std::io::copy(&mut reader.take(length), &mut std::io::sink());
    let (status, body) = answer(&request);
    let reply = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let _ = stream.write_all(reply.as_bytes());
}
