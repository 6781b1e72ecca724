//! Kafka Connect, on a real worker.

mod worker;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::http::{Server, column};
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Topic, value};
use worker::Connector;

const GOOD: &str = r#"{"id":1}"#;

fn sink(stem: &str, topic: &Topic, more: Value) -> Connector {
    let mut config = json!({"connector.class": "LabSink", "topics": topic.name});
    config.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    Connector::create(stem, config)
}

fn apply(klane: &Klane, words: &[&str]) -> Run {
    klane.run(&[words, &["--yes"]].concat())
}

/// The check covers the other tests' topics too, so its status says nothing.
fn findings_of(klane: &Klane, connector: &Connector, group: &str) -> Vec<Value> {
    let rows = klane.run(&["check", "--watch", "1s"]).rows().into_iter();
    rows.filter(|finding| finding["connector"] == connector.name || finding["group"] == group).collect()
}

fn all_text_in(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| all_text_in(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_poison_record_is_a_finding_that_leads_to_it_and_can_be_skipped() {
    let topic = Topic::new("poisoned", 1);
    let group = lab::unique("own-group");
    let connector = sink("sink é?#&", &topic, json!({"consumer.override.group.id": group}));
    let name = connector.name.as_str();
    let klane = worker::klane();
    topic.produce([GOOD; 3].map(value));
    connector.until_it_commits(3);
    topic.produce(["not json", GOOD, GOOD].map(value));
    connector.until_it_is(&["RUNNING", "FAILED"]);

    let shown = klane.ok(&["connector", name]).row();
    assert_eq!((&shown["state"], &shown["connector_state"]), (&json!("failed"), &json!("running")));
    assert_eq!(
        (&shown["group"], &shown["lag"], &shown["workers"]),
        (&json!(group), &json!(3), &json!([worker::address()]))
    );
    let [finding] = &findings_of(&klane, &connector, &group)[..] else { panic!("not one finding") };
    assert_eq!(
        (&finding["kind"], &finding["topic"], &finding["partition"]),
        (&json!("connector-failed"), &json!(topic.name), &json!(0))
    );
    assert!(
        finding["summary"].as_str().unwrap().starts_with("task 0 failed: JsonParseException: Unrecognized token 'not'")
    );
    assert_eq!(klane.run(&["blockage", &group, "--watch", "1s"]).row()["record"]["offset"], 3);

    let masked = worker::klane().config(&format!(
        "[clusters.lab]\nbootstrap = '{}'\n[[clusters.lab.mask]]\ntopics = ['{}']\nfields = ['id']",
        lab::bootstrap(),
        topic.name
    ));
    let hidden = masked.ok(&["connector", name]);
    assert_eq!(hidden.row()["root_cause"], "JsonParseException: (masked)");
    assert!(!hidden.stdout.contains("'not'"));

    let restart = apply(&klane, &["restart", "connector", name, "--watch", "0s"]).exits(0).row();
    assert_eq!(column(&restart["steps"], "task"), [json!(null), json!(0)]);
    connector.until_it_is(&["RUNNING", "FAILED"]);

    let skip = apply(&klane, &["skip", "connector", name, "--watch", "0s"]).exits(0).row();
    assert_eq!(column(&skip["steps"], "after"), [json!("stopped"), json!(4), json!("running")]);
    connector.until_it_commits(6);
    connector.until_it_is(&["RUNNING", "RUNNING"]);
    assert!(all_text_in(&klane.data_dir().join("journal")).contains(&BASE64_STANDARD.encode("not json")));
    apply(&klane, &["undo"]).fails("moved", &["is 6, not 4"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_skip_spares_good_records_and_leaves_the_connector_as_it_was() {
    let topic = Topic::new("batched", 1);
    topic.produce([GOOD, GOOD, "not json", GOOD, GOOD].map(value));
    let connector = sink("batched", &topic, json!({"fixed.offsets": "true"}));
    let name = connector.name.as_str();
    let klane = worker::klane();
    connector.until_it_is(&["RUNNING", "FAILED"]);
    let skip = ["skip", "connector", name, &topic.name, "0", "--watch", "0s"];
    apply(&klane, &skip).fails("refused", &["offset 0, looks sound, and offset 2 is malformed", "--offset"]);

    // The worker refuses only after the connector has been stopped.
    let through_2 = [&skip[..], &["--offset", "2"]].concat();
    apply(&klane, &through_2).fails("connect", &["doesn't support external modification"]);
    connector.until_it_is(&["RUNNING", "FAILED"]);
    assert_eq!(klane.ok(&["journal"]).column("state"), ["failed"]);

    apply(&klane, &["reset", "connector", name, "fixed.offsets"]).exits(0);
    apply(&klane, &["pause", "connector", name]).exits(0);
    let report = apply(&klane, &through_2).exits(0).row();
    assert_eq!((&report["destroys"], connector.commit()), (&json!(true), Some(3)));
    assert_eq!(connector.get("/status")["connector"]["state"], "PAUSED");
    apply(&klane, &["undo"]).exits(0);
    assert_eq!((connector.commit(), &connector.get("/status")["connector"]["state"]), (None, &json!("PAUSED")));
    apply(&klane, &["undo"]).exits(0);

    // The way that the refusal advised.
    apply(&klane, &["set", "connector", name, "consumer.override.max.poll.records=1"]).exits(0);
    connector.until_it_commits(2);
    connector.until_it_is(&["RUNNING", "FAILED"]);
    assert_eq!(apply(&klane, &skip).exits(0).row()["destroys"], false);
    connector.until_it_commits(5);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn secrets_are_never_shown_or_stored_and_survive_a_change_and_its_undo() {
    let topic = Topic::new("secretive", 1);
    let secrets = json!({
        "store.phrase": "s3cret-by-type",
        "store.url": "db://app:s3cret-in-url@db/shop",
        "api.token": "s3cret-by-key",
        "login": "Plain required username=\"app\" password=\"s3cret-in-jaas\";",
        "fail.on.start": "true",
    });
    let connector = sink("secretive", &topic, secrets);
    let name = connector.name.as_str();
    let klane = worker::klane().env("KLANE_LOG", "trace");
    connector.until_it_is(&["RUNNING", "FAILED"]);
    let original = connector.get("/config");
    assert!(connector.get("/status").to_string().contains("s3cret-by-type"));

    let shown = klane.ok(&["connector", name]);
    assert_eq!(shown.row()["root_cause"], "IllegalStateException: db://app:(hidden)@db/shop refused (hidden)");
    let mut runs = vec![shown, klane.ok(&["connector", name, "--trace", "-o", "table"]), klane.run(&["connectors"])];
    let set = |setting: &str| apply(&klane, &["set", "connector", name, setting]);
    runs.push(set("store.url=bad://app:s3cret-new@db").fails("refused", &["store.url", "bad://app:(hidden)@db"]));
    runs.push(set("batch.size=0").fails("refused", &["batch.size", "at least 1"]));
    runs.push(set("store.url=db://app:(hidden)@other/shop").fails("usage", &["placeholder"]));
    assert_eq!(connector.get("/config"), original);

    runs.push(set("fail.on.start=false").exits(0));
    connector.until_it_is(&["RUNNING", "RUNNING"]);
    runs.push(apply(&klane, &["undo"]).exits(0));
    assert_eq!(connector.get("/config"), original);

    klane.file("phrase", "s3cret-from-file\n");
    runs.push(apply(&klane, &["set", "connector", name, "--from-file", "store.phrase=phrase"]).exits(0));
    runs.push(apply(&klane, &["undo"]).fails("not_undoable", &["no secrets"]));
    assert_eq!(connector.get("/config")["store.phrase"], "s3cret-from-file");
    runs.push(klane.ok(&["journal"]));

    let written = format!("{runs:?}{}", all_text_in(&klane.data_dir()));
    assert_eq!(written.find("s3cret").map(|at| &written[at.saturating_sub(200)..at + 20]), None);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_running_klane_follows_the_connectors_of_a_topic_through_a_pause() {
    let topic = Topic::new("piped", 1);
    let dead_letters = Topic::new("piped-errors", 1);
    let source = Connector::create("source", json!({"connector.class": "LabSource", "into": topic.name}));
    let by_pattern = json!({
        "connector.class": "LabSink",
        "topics.regex": topic.name.replace("piped", "pip.d"),
        "errors.deadletterqueue.topic.name": dead_letters.name,
    });
    let sink = Connector::create("pattern", by_pattern);
    let klane = worker::klane().config("[tuning]\nconnect_period = '200ms'");
    let server = Server::start(&klane, &[]);
    let user = |connector: &Connector, role: &str| json!({"id": connector.name, "role": role, "state": "running"});
    let users = json!([user(&source, "writes"), user(&sink, "reads")]);
    server.once(&format!("topics/{}", topic.name), |topic| topic["connectors"] == users);
    assert_eq!(klane.run(&["topic", &dead_letters.name]).row()["connectors"], json!([user(&sink, "dead_letters")]));
    apply(&klane, &["skip", "connector", &source.name]).fails("usage", &["is a source"]);

    apply(&klane, &["pause", "connector", &sink.name]).exits(0);
    sink.until_it_is(&["PAUSED", "PAUSED"]);
    server.once(&format!("connectors/{}", sink.name), |connector| connector["state"] == "paused");
    topic.produce([value(GOOD)]);
    let findings = findings_of(&klane, &sink, &format!("connect-{}", sink.name));
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["kind"])), ["connector-paused"]);
    apply(&klane, &["resume", "connector", &sink.name]).exits(0);
    eventually("it has caught up", || (klane.run(&["connector", &sink.name]).row()["lag"] == 0).then_some(()));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_worker_is_reached_over_tls_with_a_client_certificate() {
    let with = |settings: &str| {
        let entry = format!("[clusters.lab]\nbootstrap = '{}'\n", lab::bootstrap());
        Klane::new(&[]).config(&format!("{entry}[clusters.lab.connect]\nurl = '{}'\n{settings}", worker::https_url()))
    };
    let [ca, certificate, key] = ["ca.pem", "admin.pem", "admin.key"].map(lab::certificate);
    let lanes = with(&format!("ca = '{ca}'\ncertificate = '{certificate}'\nkey = '{key}'")).run(&["lanes"]).rows();
    assert_eq!(lanes.iter().find(|lane| lane["name"] == "connect").unwrap()["state"], "ok", "{lanes:?}");
    with("").run(&["connectors"]).fails("tls", &["certificate verify failed"]);
}
