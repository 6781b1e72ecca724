//! The doctor stops at the stage that is really at fault.

use std::net::TcpListener;

use crate::connecting::{PLAIN, SASL, SASL_TLS, TLS, TUNING, TUNNEL, TUNNEL_ADVERTISED, login, trust};
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Topic, listener};

fn doctor(port: u16, properties: &[&str], flags: &[&str]) -> Run {
    let klane = Klane::at(&listener(1, port)).config(TUNING);
    klane.file("client.properties", properties.join("\n"));
    klane.run(&[&["doctor", "-F", "client.properties"], flags].concat())
}

#[track_caller]
fn stops(run: Run, stage: &str, words: &[&str]) {
    let last = run.exits(2).rows().pop().unwrap();
    assert_eq!([&last["name"], &last["state"]], [stage, "failed"], "{last}");
    let text = format!("{} {}", last["detail"], last["fix"]);
    assert!(words.iter().all(|word| text.contains(word)) && !text.contains("hunter2"), "{text}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_sound_connection_passes_every_stage() {
    let _topic = Topic::new("doctor", 1);
    let run = doctor(SASL_TLS, &[&login("sasl_ssl", "SCRAM-SHA-512", "admin-secret"), &trust()], &[]).exits(0);
    assert_eq!(run.column("name"), ["name", "tcp", "tls", "login", "brokers", "rights", "registry", "masks"]);
    assert_eq!(run.column("state"), ["ok", "ok", "ok", "ok", "ok", "ok", "skipped", "skipped"]);
    assert_eq!(run.column("detail")[3], "SCRAM-SHA-512 as admin");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn each_fault_is_found_at_its_own_stage() {
    stops(doctor(TUNNEL_ADVERTISED, &[], &[]), "tcp", &["refused"]);
    stops(doctor(TLS, &[], &[]), "tls", &["speaks TLS", "security.protocol"]);
    stops(doctor(PLAIN, &["security.protocol=ssl"], &[]), "tls", &["plaintext"]);
    stops(doctor(TLS, &["security.protocol=ssl"], &[]), "tls", &["not trusted", "ssl.ca.location"]);
    stops(doctor(TLS, &["security.protocol=ssl", &trust()], &[]), "tls", &["ssl.certificate.location"]);
    stops(doctor(SASL, &[], &[]), "login", &["wants a login"]);
    stops(doctor(SASL, &[&login("sasl_plaintext", "PLAIN", "hunter2")], &[]), "login", &["sasl.password"]);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    stops(doctor(PLAIN, &[], &["--registry", &format!("http://{closed}")]), "registry", &[&closed]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn every_address_that_needs_a_tunnel_is_named_at_once() {
    let brokers = 1..=lab::klane().ok(&["brokers"]).rows().len() as u16;
    let starts: Vec<String> = brokers.clone().map(|id| format!("{}=", listener(id, TUNNEL_ADVERTISED))).collect();
    stops(doctor(TUNNEL, &[], &[]), "brokers", &Vec::from_iter(starts.iter().map(String::as_str)));
    let maps: Vec<String> =
        brokers.zip(starts).map(|(id, start)| format!("--broker-map={start}{}", listener(id, TUNNEL))).collect();
    assert_eq!(doctor(TUNNEL, &[], &Vec::from_iter(maps.iter().map(String::as_str))).exits(0).column("state")[4], "ok");
}
