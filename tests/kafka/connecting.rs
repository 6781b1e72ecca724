//! Every way in, on both connections, and what each wrong one says.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::support::eventually;
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Topic, certificate, listener, value};

pub const PLAIN: u16 = 0;
pub const SASL: u16 = 1;
pub const TLS: u16 = 2;
pub const SASL_TLS: u16 = 3;
pub const TUNNEL: u16 = 4;
pub const TUNNEL_ADVERTISED: u16 = 6;

/// A login takes a broker on a busy machine longer than klane usually waits.
pub const TUNING: &str = "[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '60s'\ntopology_period = '500ms'\n";

/// A page needs both connections: the admin one to plan it, and librdkafka's to read it.
pub fn read(topic: &str, port: u16, properties: &[&str]) -> Run {
    let klane = Klane::at(&listener(1, port)).config(TUNING);
    klane.file("client.properties", properties.join("\n"));
    klane.run(&["read", topic, "-F", "client.properties"])
}

pub fn login(protocol: &str, mechanism: &str, password: &str) -> String {
    format!("security.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.username=admin\nsasl.password={password}")
}

pub fn trust() -> String {
    format!("ssl.ca.location={}", certificate("ca.pem"))
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn every_login_reads_a_page() {
    let topic = Topic::new("logins", 3);
    topic.produce((0..3).map(|partition| value("v").to(partition)));
    let reads = |port, properties: &[&str]| assert_eq!(read(&topic.name, port, properties).exits(0).rows().len(), 3);
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "scram-sha-512"] {
        reads(SASL, &[&login("SASL_PLAINTEXT", mechanism, "admin-secret")]);
        reads(SASL_TLS, &[&login("sasl_ssl", mechanism, "admin-secret"), &trust()]);
    }
    reads(SASL_TLS, &[&login("sasl_ssl", "PLAIN", "admin-secret"), "enable.ssl.certificate.verification=false"]);
    let pem =
        format!("ssl.certificate.location={}\nssl.key.location={}", certificate("admin.pem"), certificate("admin.key"));
    reads(TLS, &["security.protocol=ssl", &trust(), &pem]);
    let store = format!("ssl.keystore.location={}\nssl.keystore.password=changeit", certificate("admin.p12"));
    reads(TLS, &["security.protocol=ssl", &trust(), &store]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_wrong_password_is_named_and_not_repeated() {
    for mechanism in ["PLAIN", "SCRAM-SHA-512"] {
        let run =
            read("any", SASL, &[&login("sasl_plaintext", mechanism, "hunter2")]).fails("login", &["sasl.password"]);
        assert!(!run.stderr.contains("hunter2"));
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn the_wrong_protocol_for_a_port_names_the_setting() {
    read("any", TLS, &[]).fails("tls", &["speaks TLS", "security.protocol"]);
    read("any", SASL, &[]).fails("login", &["wants a login", "sasl_plaintext"]);
    read("any", PLAIN, &["security.protocol=ssl"]).fails("tls", &["TLS handshake", "plaintext"]);
    read("any", PLAIN, &[&login("sasl_plaintext", "PLAIN", "admin-secret")]).fails("login", &["no SASL login"]);
    read("any", TLS, &["security.protocol=ssl"]).fails("tls", &["not trusted", "ssl.ca.location"]);
    read("any", TLS, &["security.protocol=ssl", &trust()]).fails("tls", &["ssl.certificate.location"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_address_that_cannot_be_reached_names_the_map_that_mends_it() {
    let topic = Topic::placed("tunnel", &[&[1]]);
    topic.produce([value("v")]);
    let klane = Klane::at(&listener(1, TUNNEL));
    let advertised = listener(1, TUNNEL_ADVERTISED);
    let gap = &klane.run(&["read", &topic.name]).exits(3).summary()["gaps"][0];
    assert!(gap["detail"].as_str().unwrap().contains(&format!("--broker-map {advertised}=")), "{gap}");
    let map = format!("{advertised}={}", listener(1, TUNNEL));
    assert_eq!(klane.ok(&["read", &topic.name, "--broker-map", &map]).column("value"), ["v"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_named_cluster_brings_its_own_login() {
    let config = format!(
        "{TUNING}[clusters.lab]\nbootstrap = ['127.0.0.1:1', '{}']\n[clusters.lab.properties]\nsecurity.protocol = 'sasl_plaintext'\n\
         sasl.mechanism = 'SCRAM-SHA-256'\nsasl.username = 'admin'\n\"sasl.password\" = 'admin-secret'",
        listener(1, SASL)
    );
    let klane = Klane::new(&[]).config(&config);
    assert_eq!(klane.ok(&["brokers", "-c", "lab"]).rows()[0]["id"], 1);
    klane.run(&["brokers", "-X", "sasl.password=wrong"]).fails("login", &[]);
    assert_eq!(klane.ok(&["brokers", "-b", &lab::bootstrap()]).rows()[0]["id"], 1);
}

/// Relays from an address that the broker's certificate does not list, and counts the bytes that come back.
fn tunnel_to(broker: String) -> (String, Arc<AtomicU64>) {
    let mouth = TcpListener::bind("127.0.0.2:0").unwrap();
    let carried = Arc::new(AtomicU64::new(0));
    let address = mouth.local_addr().unwrap().to_string();
    let count = carried.clone();
    std::thread::spawn(move || {
        for mut client in mouth.incoming().map_while(Result::ok) {
            let mut server = TcpStream::connect(&broker).unwrap();
            let count = count.clone();
            let mut replies = server.try_clone().unwrap();
            let mut back = client.try_clone().unwrap();
            std::thread::spawn(move || -> std::io::Result<()> {
                let mut chunk = [0; 16_384];
                while let length @ 1.. = replies.read(&mut chunk)? {
                    count.fetch_add(length as u64, SeqCst);
                    back.write_all(&chunk[..length])?;
                }
                Ok(())
            });
            std::thread::spawn(move || (std::io::copy(&mut client, &mut server), server.shutdown(Shutdown::Write)));
        }
    });
    (address, carried)
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn tls_through_a_tunnel_checks_the_name_of_the_broker_behind_it() {
    let topic = Topic::placed("tls-tunnel", &[&[1]]);
    let broker = listener(1, SASL_TLS);
    topic.produce([value("v".repeat(200_000))]);
    let (mouth, carried) = tunnel_to(broker.clone());
    let klane = Klane::new(&["-b", &mouth, "-F", "client.properties"]).config(TUNING);
    klane.file("client.properties", login("sasl_ssl", "PLAIN", "admin-secret") + "\n" + &trust());
    klane.run(&["read", &topic.name]).fails("tls", &["another name: localhost, 127.0.0.1", "--broker-map"]);
    assert_eq!(klane.ok(&["read", &topic.name, "--broker-map", &format!("{broker}={mouth}")]).rows().len(), 1);
    eventually("the record has come through the tunnel", || (carried.load(SeqCst) > 200_000).then_some(()));
}
