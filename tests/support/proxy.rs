//! Relays on loopback that make a broker slow, silent, cut off or short of some requests. Each gives the address to dial.

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use kafka_protocol::messages::ApiKey;

/// Holds each fetch request back for `delay`.
pub fn slow_fetches(broker: &str, delay: Duration) -> String {
    watching(broker, move |key| {
        if key == ApiKey::Fetch {
            std::thread::sleep(delay);
        }
        true
    })
}

/// Asks `passes` about each request. One that does not pass is never answered.
pub fn watching(broker: &str, passes: impl Fn(ApiKey) -> bool + Send + Sync + 'static) -> String {
    relay(broker, passes, |_, _| None)
}

/// Takes these requests out of those that the broker offers to the admin connection, as a hosted service does.
pub fn lacking(broker: &str, keys: &'static [ApiKey]) -> String {
    /// In ApiVersions v2: a length, a correlation id, an error code and a count.
    const BEFORE_OFFERS: usize = 14;
    let edit = move |key, reply: &mut Vec<u8>| {
        let offers = reply.get_mut(BEFORE_OFFERS..).filter(|_| key == ApiKey::ApiVersions);
        for offer in offers.unwrap_or_default().chunks_exact_mut(6) {
            if keys.iter().any(|&key| offer.starts_with(&(key as i16).to_be_bytes())) {
                offer[..2].copy_from_slice(&i16::MAX.to_be_bytes());
            }
        }
        None
    };
    relay(broker, |_| true, edit)
}

/// Lets `edit` change each reply, which begins with its length and its correlation id.
pub fn editing(broker: &str, edit: impl Fn(ApiKey, &mut Vec<u8>) + Send + Sync + 'static) -> String {
    relay(
        broker,
        |_| true,
        move |key, reply| {
            edit(key, reply);
            let length = reply.len() as u32 - 4;
            reply[..4].copy_from_slice(&length.to_be_bytes());
            None
        },
    )
}

/// What becomes of a connection after half of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Break {
    Cut,
    /// It stays open, and nothing more comes.
    Stall,
}

/// Asks `fate` about each reply, with its size in bytes.
pub fn breaking(broker: &str, fate: impl Fn(ApiKey, usize) -> Option<Break> + Send + Sync + 'static) -> String {
    relay(broker, |_| true, move |key, reply| fate(key, reply.len()))
}

/// A tunnel whose far end is dead: it takes a connection, and hangs up.
pub fn dead_end() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    address
}

/// The flags that send all traffic for these brokers through relays.
pub fn through(bootstrap: &str, relay: impl Fn(&str) -> String) -> Vec<String> {
    bootstrap.split(',').map(|broker| format!("--broker-map={broker}={}", relay(broker))).collect()
}

fn relay(
    broker: &str,
    passes: impl Fn(ApiKey) -> bool + Send + Sync + 'static,
    edit: impl Fn(ApiKey, &mut Vec<u8>) -> Option<Break> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let broker = broker.to_owned();
    let passes = Arc::new(passes);
    let edit = Arc::new(edit);
    std::thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let Ok(server) = TcpStream::connect(&broker) else { continue };
            let replies = server.try_clone().unwrap();
            let back = client.try_clone().unwrap();
            let passes = passes.clone();
            let edit = edit.clone();
            let (asked, awaited) = channel();
            std::thread::spawn(move || {
                let _ = relay_replies(&replies, &back, &awaited, &*edit);
                back.shutdown(Shutdown::Both)
            });
            std::thread::spawn(move || {
                let _ = relay_requests(&client, &server, &asked, &*passes);
                server.shutdown(Shutdown::Both)
            });
        }
    });
    address
}

/// With its length.
fn frame(mut socket: &TcpStream) -> Result<Vec<u8>> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok([&length, &body[..]].concat())
}

fn relay_requests(
    client: &TcpStream,
    mut server: &TcpStream,
    asked: &Sender<Option<ApiKey>>,
    passes: &impl Fn(ApiKey) -> bool,
) -> Result<()> {
    loop {
        let request = frame(client)?;
        let key = ApiKey::try_from(i16::from_be_bytes([request[4], request[5]])).ok();
        if key.is_none_or(passes) {
            let _ = asked.send(key);
            server.write_all(&request)?;
        }
    }
}

/// A broker answers in the order in which it was asked.
fn relay_replies(
    mut server: &TcpStream,
    mut client: &TcpStream,
    awaited: &Receiver<Option<ApiKey>>,
    edit: &impl Fn(ApiKey, &mut Vec<u8>) -> Option<Break>,
) -> Result<()> {
    loop {
        let mut reply = frame(server)?;
        let fate = awaited.recv().ok().flatten().and_then(|key| edit(key, &mut reply));
        client.write_all(if fate.is_some() { &reply[..reply.len() / 2] } else { &reply })?;
        match fate {
            Some(Break::Cut) => return Ok(()),
            Some(Break::Stall) => return std::io::copy(&mut server, &mut std::io::sink()).map(drop),
            None => {}
        }
    }
}
