//! Relays on loopback that make a broker slow, silent or short of some requests. Each gives the address to dial.

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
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
    relay(broker, passes, &[])
}

/// Takes these requests out of those that the broker offers to the admin connection, as a hosted service does.
pub fn lacking(broker: &str, keys: &'static [ApiKey]) -> String {
    relay(broker, |_| true, keys)
}

/// The flags that send all traffic for these brokers through relays.
pub fn through(bootstrap: &str, relay: impl Fn(&str) -> String) -> Vec<String> {
    bootstrap.split(',').map(|broker| format!("--broker-map={broker}={}", relay(broker))).collect()
}

fn relay(broker: &str, passes: impl Fn(ApiKey) -> bool + Send + Sync + 'static, lacks: &'static [ApiKey]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, broker, passes) = (listener.local_addr().unwrap().to_string(), broker.to_owned(), Arc::new(passes));
    std::thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let Ok(server) = TcpStream::connect(&broker) else { continue };
            let (replies, back, passes) = (server.try_clone().unwrap(), client.try_clone().unwrap(), passes.clone());
            std::thread::spawn(move || {
                let _ = relay_replies(&replies, &back, lacks);
                back.shutdown(Shutdown::Both)
            });
            std::thread::spawn(move || {
                let _ = relay_requests(&client, &server, &*passes);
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

fn relay_requests(client: &TcpStream, mut server: &TcpStream, passes: &impl Fn(ApiKey) -> bool) -> Result<()> {
    loop {
        let request = frame(client)?;
        if ApiKey::try_from(i16::from_be_bytes([request[4], request[5]])).ok().is_none_or(passes) {
            server.write_all(&request)?;
        }
    }
}

fn relay_replies(mut server: &TcpStream, mut client: &TcpStream, lacks: &[ApiKey]) -> Result<u64> {
    /// In ApiVersions v2: a length, a correlation id, an error code and a count.
    const BEFORE_OFFERS: usize = 14;
    let mut greeting = frame(server)?;
    for offer in greeting.get_mut(BEFORE_OFFERS..).unwrap_or_default().chunks_exact_mut(6) {
        if lacks.iter().any(|&key| offer.starts_with(&(key as i16).to_be_bytes())) {
            offer[..2].copy_from_slice(&i16::MAX.to_be_bytes());
        }
    }
    client.write_all(&greeting)?;
    std::io::copy(&mut server, &mut client)
}
