//! Kerberos, against the KDC and the broker that `lab/kerberos` starts.

use std::process::Command;

use super::{follows_past_the_end_of_a_session, one_record};
use crate::connecting::{SASL, TUNING};
use crate::support::klane::Klane;
use crate::support::lab::listener;

fn keytab() -> String {
    std::env::var("LAB_DIR").unwrap() + "/admin.keytab"
}

/// With the lab's realm, and a ticket cache of its own.
fn klane_with(properties: &str) -> Klane {
    let klane = Klane::at(&listener(1, SASL)).config(TUNING);
    klane.file("client.properties", format!("security.protocol=SASL_PLAINTEXT\n{properties}"));
    let cache = klane.home().join("tickets").display().to_string();
    klane.env("KRB5_CONFIG", &std::env::var("KRB5_CONFIG").expect("run lab/kerberos")).env("KRB5CCNAME", &cache)
}

#[test]
#[ignore = "needs a KDC: run lab/kerberos"]
fn a_keytab_in_a_java_file_logs_in_renews_its_sessions_and_leaves_the_user_s_tickets_alone() {
    let klane = klane_with(&format!(
        "sasl.kerberos.service.name=kafka\nsasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \
         useKeyTab=true storeKey=true keyTab=\"{}\" principal=\"admin@LAB.TEST\";",
        keytab()
    ));
    let tickets = klane.file("tickets", "the user's own");
    follows_past_the_end_of_a_session(&klane);
    assert_eq!(std::fs::read(tickets).unwrap(), b"the user's own");
    let doctor = ["doctor", "-F", "client.properties", "-X", "sasl.kerberos.principal=nobody@LAB.TEST"];
    let stage = klane.run(&doctor).exits(2).rows().pop().unwrap();
    assert!(stage["detail"].as_str().unwrap().contains("the keytab gave no Kerberos ticket"), "{stage}");
}

#[test]
#[ignore = "needs a KDC: run lab/kerberos"]
fn the_user_s_own_ticket_logs_in_and_its_absence_is_named() {
    let topic = one_record("ticket");
    let klane = klane_with("sasl.mechanisms=GSSAPI");
    let read = ["read", &topic.name, "-F", "client.properties"];
    klane.run(&read).fails("login", &["no Kerberos ticket", "kinit"]);
    let mut kinit = Command::new("kinit");
    kinit.args(["-k", "-t", &keytab(), "admin"]).env("KRB5CCNAME", klane.home().join("tickets"));
    assert!(kinit.status().unwrap().success());
    assert_eq!(klane.ok(&read).column("value"), ["v"]);
    klane.run(&[&read[..], &["-X", "sasl.kerberos.service.name=other"]].concat()).fails("login", &["other@127.0.0.1"]);
}
