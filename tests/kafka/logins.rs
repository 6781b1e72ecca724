//! The user's own files and every kind of login, on both connections.

mod files;
#[cfg(feature = "kerberos")]
mod kerberos;
mod spring;
mod tokens;

use std::time::Duration;

use crate::connecting::{SASL, SASL_TLS, TUNING, login, read, trust};
use crate::support::klane::Klane;
use crate::support::lab::{Topic, listener, value};

fn one_record(stem: &str) -> Topic {
    let topic = Topic::placed(stem, &[&[1]]);
    topic.produce([value("v")]);
    topic
}

#[track_caller]
fn reads(topic: &Topic, port: u16, properties: &[&str]) {
    assert_eq!(read(&topic.name, port, properties).exits(0).column("value"), ["v"], "{properties:?}");
}

/// The broker ends each session after four seconds. Records must still come once the first ones have run out.
fn follows_past_the_end_of_a_session(klane: &Klane) {
    let topic = one_record("session");
    let tail = klane.follow(&[&topic.name, "--last", "1", "-F", "client.properties"]);
    assert_eq!(tail.row()["value"], "v");
    // Nothing that a client can see marks the end of a session, and waiting longer does no harm.
    std::thread::sleep(Duration::from_secs(5));
    // A new partition is found by the admin connection, and read by librdkafka's.
    topic.widen(2);
    topic.produce([value("later").to(1)]);
    assert_eq!(tail.row()["value"], "later");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_password_session_that_runs_out_is_renewed() {
    let klane = Klane::at(&listener(1, SASL_TLS)).config(TUNING);
    klane.file("client.properties", login("sasl_ssl", "SCRAM-SHA-256", "admin-secret") + "\n" + &trust());
    follows_past_the_end_of_a_session(&klane);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_password_comes_from_a_variable_a_file_or_a_command() {
    let topic = one_record("secrets");
    for secret in ["{ env = 'PASSWORD' }", "{ file = 'password' }", "{ command = 'echo admin-secret' }"] {
        let klane = Klane::new(&[]).config(&format!(
            "{TUNING}[clusters.lab]\nbootstrap = '{}'\n[clusters.lab.properties]\nsecurity.protocol = 'sasl_plaintext'\n\
             sasl.mechanism = 'SCRAM-SHA-512'\nsasl.username = 'admin'\nsasl.password = {secret}",
            listener(1, SASL)
        ));
        klane.file(".config/klane/password", "\u{feff}admin-secret\r\n");
        let output = klane.command(&["read", &topic.name]).env("PASSWORD", "admin-secret").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(r#""value":"v""#), "{secret}: {output:?}");
    }
}
