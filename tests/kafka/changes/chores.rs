//! Copying offsets, creating a topic like another, deleting by glob, and editing a sample.

use serde_json::{Value, json};

use super::cluster::config;
use super::interactive::confirm;
use super::records::with_registry;
use super::witness::{change, commits, contents, words};
use crate::support::lab::{self, Topic, value};
use crate::support::wire;

#[test]
#[ignore = "needs Kafka"]
fn offsets_are_copied_to_a_new_group_or_over_old_ones_and_undone() {
    let topic = Topic::new("copied", 3);
    topic.produce((0..30).map(|number| value("v").to(number % 3)));
    let [from, new, old] = ["from", "new", "old"].map(lab::unique);
    topic.commit(&from, &[(0, 4), (1, 7)]);
    topic.commit(&old, &[(1, 1), (2, 2)]);
    let klane = lab::klane();
    change(&klane, &format!("copy offsets {from} {from}")).fails("usage", &["another group"]);
    change(&klane, &format!("copy offsets {new} {old}")).fails("not_found", &[&new]);
    change(&klane, &format!("copy offsets {from} {new} -p 2")).fails("usage", &["no commit"]);

    let report = change(&klane, &format!("copy offsets {from} {new} -p 1")).exits(0).row();
    assert_eq!(report["steps"][0]["note"], "lag 3");
    assert_eq!(commits(&topic, &new, 3), [None, Some(7), None]);
    change(&klane, &format!("copy offsets {from} {old}")).exits(0);
    assert_eq!(commits(&topic, &old, 3), [Some(4), Some(7), Some(2)]);
    change(&klane, "undo").exits(0);
    assert_eq!(commits(&topic, &old, 3), [None, Some(1), Some(2)]);
    assert_eq!(commits(&topic, &from, 3), [Some(4), Some(7), None]);

    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");
    pty.press(&format!(":copy-offsets\r\x15{from}\t\t\t{new}\r"));
    confirm(&mut pty, "yes", 4);
    assert_eq!(commits(&topic, &new, 3), [Some(4), Some(7), None]);
}

#[test]
#[ignore = "needs Kafka"]
fn topics_are_created_like_another_and_deleted_by_glob() {
    let model = Topic::placed("model", &[&[1, 2], &[2, 3], &[3, 1]]);
    let klane = lab::klane();
    let throttle = "leader.replication.throttled.replicas";
    change(&klane, &format!("set config {} cleanup.policy=compact segment.ms=9000000 {throttle}=0:1", model.name))
        .exits(0);
    let stem = lab::unique("like");
    let [same, wider, typed] = ["a", "b", "c"].map(|ending| Topic { name: format!("{stem}-{ending}") });
    let like =
        |topic: &Topic, more: &str| change(&klane, &format!("create topic {} --like {}{more}", topic.name, model.name));
    assert_eq!(like(&same, "").exits(0).row()["steps"][0]["note"], "3 partitions, 2 replicas");
    like(&wider, " --partitions 4 --set segment.ms=8000000").exits(0);
    change(&klane, &format!("create topic {} --like {stem}", typed.name)).fails("not_found", &[&stem]);
    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");
    pty.press(&format!(":create-topic\r{}\t\t\t\t{}\r", typed.name, model.name));
    confirm(&mut pty, "yes", 4);
    let broker = lab::bootstrap();
    for (topic, partitions, segment) in [(&same, 3, "9000000"), (&wider, 4, "8000000"), (&typed, 3, "9000000")] {
        assert_eq!(wire::partitions(&broker, &topic.name), partitions);
        let configs =
            ["cleanup.policy", "segment.ms", throttle, "retention.ms"].map(|key| config(&broker, 2, &topic.name, key));
        assert_eq!(configs.each_ref().map(Option::as_deref), [Some("compact"), Some(segment), None, None]);
    }

    let named =
        |plan: Value| Vec::from_iter(plan["steps"].as_array().unwrap().iter().map(|step| step["topic"].clone()));
    let plan = klane.ok(&words(&format!("delete topic {stem}-* {} --dry-run", same.name))).row();
    assert_eq!(named(plan), [json!(same.name), json!(wider.name), json!(typed.name)]);
    change(&klane, &format!("delete topic {stem}-* {stem}-x*")).fails("not_found", &["-x*"]);
    klane.run(&words("delete topic __consumer_off* --dry-run")).fails("internal_topic", &[]);

    // What comes after the plan is not in it.
    pty.press(&format!(":delete-topics\r{stem}-[ab]*\r"));
    pty.wait_for("Type 2 topics to confirm");
    let late = Topic::new(&format!("{stem}-a"), 1);
    confirm(&mut pty, "2 topics", 5);
    let left = || [&same, &wider, &typed, &late, &model].map(|topic| wire::partitions(&broker, &topic.name));
    assert_eq!(left(), [0, 0, 3, 1, 3]);
    assert_eq!(
        named(change(&klane, &format!("delete topic {stem}-*")).exits(0).row()),
        [json!(late.name), json!(typed.name)]
    );
    assert_eq!(left(), [0, 0, 0, 0, 3]);
}

#[test]
#[ignore = "needs Kafka"]
fn an_edit_starts_from_a_sample_of_the_topics_schema() {
    let klane = with_registry().env("EDITOR", r#"sed -i.old 's/"city": ""/"city": "Lyon"/'"#);
    for (file, schema, payload) in [
        (
            "a.avsc",
            r#"{"type":"record","name":"Visit","namespace":"NAME","fields":[{"name":"city","type":["null","string"]}]}"#,
            &b"\x02\x08Lyon"[..],
        ),
        (
            "a.proto",
            "syntax = \"proto3\"; package NAME; message Visit { string city = 1; } message Stay { string city = 1; }",
            b"\0\x0A\x04Lyon",
        ),
        (
            "a.json",
            r#"{"title":"NAME","type":"object","properties":{"city":{"type":"string"}}}"#,
            br#"{"city":"Lyon"}"#,
        ),
    ] {
        let topic = Topic::new("sample", 1);
        klane.file(file, schema.replace("NAME", &topic.name.replace('-', "_")));
        let registered = change(&klane, &format!("create schema {}-value {file}", topic.name)).exits(0).row();
        let id = registered["steps"][0]["schema_id"].as_u64().unwrap() as u32;
        change(&klane, &format!("produce {} -k k --edit", topic.name)).exits(0);
        let framed = [&[0][..], &id.to_be_bytes(), payload].concat();
        assert_eq!(contents(&topic, 0), [(Some(b"k".to_vec()), Some(framed), vec![])], "{file}");
        change(&klane, &format!("delete subject {}-value", topic.name)).exits(0);
    }
}
