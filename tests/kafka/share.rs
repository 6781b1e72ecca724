//! `serve --publish` and `--attach` on real Kafka.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use kafka_protocol::messages::ApiKey;
use serde_json::json;

use crate::support::http::Server;
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::{eventually, proxy};

const BRISK: &str = "[history]\nsample_period = '200ms'\n[tuning]\npublish_period = '400ms'\ntopology_period = '2s'";
const COMPACT: (&str, &str) = ("cleanup.policy", "compact");

fn publisher(klane: &Klane, state: &Topic, more: &[&str]) -> Server {
    Server::start(klane, &[&["--writable", "--publish", &state.name], more].concat())
}

/// The publisher creates it.
fn state_topic() -> Topic {
    Topic { name: lab::unique("state") }
}

/// Whatever is in the topic, unpacked as far as it can be.
fn contents(state: &Topic) -> String {
    let rows = lab::klane().ok(&["export", &state.name, "--value-format", "base64"]).column("value");
    let values = rows.iter().filter_map(|value| BASE64_STANDARD.decode(value.as_str()?).ok());
    values.map(|value| String::from_utf8_lossy(&zstd::decode_all(&value[..]).unwrap_or(value)).into_owned()).collect()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_attached_klane_has_the_tables_and_the_past_and_asks_for_neither() {
    let state = state_topic();
    let topic = Topic::new("shared", 2);
    let group = lab::unique("shared");
    topic.produce((0..10).map(|_| value("a private payload").key("a private key")));
    topic.commit(&group, &[(0, 4)]);
    let home = lab::klane().config(&BRISK.replace("400ms", "2s"));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let server = publisher(&home, &state, &[]);
    server.until_it_is("writing");
    assert_eq!(lab::klane().ok(&["topic", &state.name]).row()["replication_factor"], 3);
    eventually("the lag is published", || {
        let run = lab::klane().run(&["--attach", &state.name, "history", "group", &group, "--points", "1"]);
        (run.row()["peak"] == 6.0).then_some(())
    });

    let watched = Klane::behind(&[1, 2, 3].map(|broker| lab::listener(broker, 0)).join(","), |broker| {
        let asked = asked.clone();
        proxy::watching(broker, move |key| asked.lock().map(|mut asked| asked.push(key)).is_ok())
    });
    asked.lock().unwrap().clear();
    let run = watched.ok(&["--attach", &state.name, "group", &group]);
    assert!(run.row()["lag"] == 6 && run.stderr.contains(r#""age_ms":"#), "{run:?}");
    let mut terminal = watched.on_terminal(&["--attach", &state.name]);
    terminal.wait_for("attached ");
    terminal.press(&format!("/{}", topic.name));
    terminal.wait_for(&topic.name);
    let of_lanes = [ApiKey::ListGroups, ApiKey::OffsetFetch, ApiKey::DescribeConfigs, ApiKey::DescribeLogDirs];
    let asked = asked.lock().unwrap().clone();
    assert!(asked.contains(&ApiKey::Fetch) && !asked.iter().any(|key| of_lanes.contains(key)), "{asked:?}");

    lab::klane().run(&["--attach", &state.name, "acls"]).fails("not_published", &["--publish-access"]);
    // Each table is published when its own lane has read it.
    let contents = eventually("the groups and the configs are published", || {
        Some(contents(&state)).filter(|contents| contents.contains(&group) && contents.contains("retention.ms"))
    });
    for secret in ["private payload", "private key", "admin-secret", "changeit", "\"acls\""] {
        assert!(!contents.contains(secret), "{secret}");
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_second_publisher_stands_by_and_with_none_a_reader_runs_its_own_lanes() {
    let state = state_topic();
    let homes = [lab::klane().config(BRISK), lab::klane().config(BRISK)];
    let first = publisher(&homes[0], &state, &[]);
    first.until_it_is("writing");
    let second = publisher(&homes[1], &state, &["--publish-access"]);
    second.until_it_is("standing_by");
    let reader = lab::klane();
    let mut terminal = reader.on_terminal(&["--attach", &state.name]);
    terminal.wait_for("attached ");

    drop(first);
    second.until_it_is("writing");
    eventually("the ACLs are shared", || {
        (reader.run(&["--attach", &state.name, "acls"]).status == Some(0)).then_some(())
    });
    drop(second);
    terminal.wait_for("publisher quiet: reading directly");
    let fallen_back = eventually("a command falls back too", || {
        Some(reader.ok(&["--attach", &state.name, "brokers"])).filter(|run| !run.stderr.contains("age_ms"))
    });
    assert!(fallen_back.warning("quiet").contains(&state.name));

    let _third = publisher(&homes[0], &state, &[]);
    terminal.wait_for("attached ");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_topic_that_holds_anything_else_is_refused_and_left_as_it_was() {
    let klane = lab::klane();
    let serve = |topic: &Topic, more: &[&str]| {
        klane.run(&[&["serve", "--listen", "127.0.0.1:0", "--publish", &topic.name], more].concat())
    };
    let absent = state_topic();
    serve(&absent, &[]).fails("read_only", &["--writable"]);
    assert!(!lab::topic_names().contains(&absent.name));
    absent.create(1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    serve(&absent, &["--writable"]).fails("unfit_topic", &["cleanup.policy"]);
    for partition in [0, 1] {
        let foreign = Topic::with("foreign", 2, &[COMPACT]);
        foreign.produce([value("ours").key("k").to(partition)]);
        serve(&foreign, &["--writable"]).fails("unfit_topic", &[&foreign.name]);
        assert_eq!(foreign.end(0) + foreign.end(1), 1);
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn chunks_keep_to_the_topics_limit_and_a_newer_version_halts_both_sides() {
    let state = Topic::with("state", 1, &[COMPACT, ("max.message.bytes", "16000")]);
    let home = lab::klane().config(BRISK);
    let topic = Topic::new("shared-wide", 1);
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = || std::iter::repeat_with(|| random.alphanumeric()).take(8_000).collect::<String>();
    let groups = [name(), name(), name(), name()].map(|name| format!("{}-{name}", topic.name));
    groups.iter().for_each(|group| topic.commit(group, &[(0, 0)]));
    let server = publisher(&home, &state, &[]);
    server.until_it_is("writing");
    let reader = lab::klane();
    eventually("the groups come through the topic", || {
        let run = reader.run(&["--attach", &state.name, "groups", "-o", "json"]);
        let is_attached = run.stderr.contains(r#""attached":"#);
        (is_attached && groups.iter().all(|group| run.stdout.contains(group))).then_some(())
    });
    assert!(reader.ok(&["export", &state.name]).column("key").iter().any(|key| key.as_str().unwrap().ends_with("/1")));
    lab::wait(lab::admin().delete_groups(&groups.each_ref().map(String::as_str), &Default::default())).unwrap();

    state.produce([value("{}").key("klane/2/manifest")]);
    server.process.message(|message| message["code"] == "newer_version");
    // A round that was under way may have ended after that. A publisher writes its manifest every round.
    state.produce([value("{}").key("klane/2/manifest")]);
    let end = state.end(0);
    assert_eq!(server.get("/api/clusters")[0]["name"], json!("default"));
    let next = publisher(&reader, &state, &[]);
    let refusal = next.process.message(|message| message["code"] == "newer_version");
    assert!(refusal["next_step"].as_str().unwrap().contains("Upgrade"));
    assert!(reader.run(&["--attach", &state.name, "brokers"]).warning("newer_version").contains("format 2"));
    assert_eq!(state.end(0), end);
}
