//! A relay on loopback that makes one broker slow.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

const FETCH: [u8; 2] = [0, 1];

/// Relays to `broker`, holding each fetch request back for `delay`. Gives the address to dial.
pub fn slow_fetches(broker: &str, delay: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, broker) = (listener.local_addr().unwrap().to_string(), broker.to_owned());
    std::thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let server = TcpStream::connect(&broker).unwrap();
            let (mut replies, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut replies, &mut back));
            std::thread::spawn(move || {
                let _ = relay_requests(&client, &server, delay);
                server.shutdown(Shutdown::Both)
            });
        }
    });
    address
}

fn relay_requests(mut client: &TcpStream, mut server: &TcpStream, delay: Duration) -> std::io::Result<()> {
    loop {
        let mut length = [0; 4];
        client.read_exact(&mut length)?;
        let mut request = vec![0; u32::from_be_bytes(length) as usize];
        client.read_exact(&mut request)?;
        if request.starts_with(&FETCH) {
            std::thread::sleep(delay);
        }
        server.write_all(&[&length, &request[..]].concat())?;
    }
}
