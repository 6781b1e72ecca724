//! What keeps a change from being sent, and what is said when nobody knows whether it was.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use kafka_protocol::messages::{ApiKey, MetadataRequest};

use super::witness::{change, commits, dead_letter, words};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::wire::{self, Right};
use crate::support::{eventually, proxy};

pub fn brokers() -> String {
    let brokers = wire::ask(&lab::bootstrap(), 9, &MetadataRequest::default().with_topics(Some(Vec::new()))).brokers;
    brokers.iter().map(|broker| format!("{}:{}", broker.host, broker.port)).collect::<Vec<_>>().join(",")
}

fn watched(passes: impl Fn(ApiKey) -> bool + Clone + Send + Sync + 'static) -> Klane {
    let relays = proxy::through(&brokers(), |broker| proxy::watching(broker, passes.clone()));
    Klane::new(&words(&format!("-b {} {}", lab::bootstrap(), relays.join(" "))))
}

/// Each would change the cluster.
const CHANGES: [&str; 17] = [
    "reset offsets GROUP --to latest",
    "delete offsets GROUP",
    "delete group GROUP",
    "skip GROUP TOPIC 0",
    "produce TOPIC --value x",
    "resend TOPIC 0 0",
    "redrive TOPIC",
    "create topic TOPIC-new",
    "delete topic TOPIC",
    "set partitions TOPIC 9",
    "delete records TOPIC --before latest",
    "set config TOPIC segment.ms=9000000",
    "reset config TOPIC segment.ms",
    "set broker-config all log.cleaner.min.cleanable.ratio=0.4",
    "create acl User:GROUP read --topic TOPIC",
    "set quota --user GROUP producer_byte_rate=1000",
    "create user GROUP --password-file password",
];

fn setting(klane: &Klane) -> (Topic, String, Vec<String>) {
    let topic = Topic::with("gate", 1, &[("segment.ms", "8000000")]);
    let group = lab::unique("gate");
    topic.produce([dead_letter(&topic, 0, 0).1, value("r")]);
    topic.commit(&group, &[(0, 0)]);
    klane.file("password", "secret");
    let lines = CHANGES.map(|line| line.replace("GROUP", &group).replace("TOPIC", &topic.name));
    (topic, group, lines.into())
}

#[test]
#[ignore = "needs Kafka"]
fn no_changing_request_leaves_without_writable_and_consent() {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let recorder = seen.clone();
    let klane = watched(move |key| {
        recorder.lock().unwrap().insert(format!("{key:?}"));
        true
    });
    let changing = || {
        let is_read = |key: &String| {
            ["Describe", "List", "Fetch", "Metadata", "ApiVersions", "FindCoordinator"]
                .iter()
                .any(|word| key.contains(word))
        };
        seen.lock().unwrap().iter().filter(|key| !is_read(key)).cloned().collect::<Vec<_>>()
    };
    let (topic, _, lines) = setting(&klane);
    for line in &lines {
        klane.run(&words(&format!("{line} --yes"))).fails("read_only", &["--writable"]);
    }
    assert!(changing().is_empty(), "{:?}", changing());
    let plans = || lines.iter().map(|line| klane.ok(&words(&format!("{line} --dry-run"))).row()["steps"].take());
    let at_first: Vec<_> = plans().collect();
    for line in &lines {
        klane.run(&words(&format!("{line} --writable"))).fails("not_confirmed", &["--yes"]);
    }
    // Plans send these with `validate_only`. Had one been applied, its plan would now have nothing to do.
    assert_eq!(changing(), ["AlterClientQuotas", "CreatePartitions", "CreateTopics", "IncrementalAlterConfigs"]);
    assert!(at_first.iter().all(|steps| steps[0].is_object()), "{at_first:?}");
    assert_eq!(Vec::from_iter(plans()), at_first);
    seen.lock().unwrap().clear();
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let others =
        ["undo", "delete acl User:x read --topic x", "delete quota --user x producer_byte_rate", "delete user x"];
    for line in others.into_iter().chain(["create schema s password", "set compatibility s full", "delete subject s"]) {
        klane
            .run(&words(&format!("{line} --yes --registry http://{}", registry.local_addr().unwrap())))
            .fails("read_only", &[]);
    }
    registry.set_nonblocking(true).unwrap();
    assert!(registry.accept().is_err() && changing().is_empty(), "{:?}", changing());
    assert!(!klane.data_dir().join("journal").exists());

    // The recorder does notice one.
    change(&klane, &format!("produce {} --value x", topic.name)).exits(0);
    assert_eq!(changing(), ["InitProducerId", "Produce"]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_user_without_the_rights_is_told_which_and_changes_nothing() {
    let klane = lab::klane_as_reader();
    let (topic, group, lines) = setting(&klane);
    [Right::Read, Right::DescribeConfigs].into_iter().for_each(|right| wire::grant(&topic.name, right));
    change(&lab::klane(), &format!("create acl User:reader describe --group {group}")).exits(0);
    for line in &lines {
        klane.run(&words(&format!("{line} --dry-run"))).fails("denied", &["this user needs"]);
        change(&klane, line).fails("denied", &["this user needs"]);
    }
    assert!(!klane.data_dir().join("journal").exists());
    assert_eq!((topic.end(0), commits(&topic, &group, 1)), (2, vec![Some(0)]));

    // With the right for one of two topics, neither is changed.
    let hidden = Topic::new("partial", 1);
    hidden.produce([value("r")]);
    wire::grant(&hidden.name, Right::Describe);
    change(&lab::klane(), &format!("create acl User:reader read --group {group}")).exits(0);
    let line = format!("reset offsets {group} --to latest -t {},{}", topic.name, hidden.name);
    change(&klane, &line).fails("denied", &[&format!("Read on the topic {}", hidden.name)]);
    assert_eq!([commits(&topic, &group, 1), commits(&hidden, &group, 1)], [[Some(0)], [None]]);

    wire::grant(&hidden.name, Right::Read);
    let report = change(&klane, &line).exits(0).row();
    assert!(report["notes"].to_string().contains("To undo this, this user would need Delete on the group"), "{report}");
    assert_eq!([commits(&topic, &group, 1), commits(&hidden, &group, 1)], [[Some(2)], [Some(1)]]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_change_with_no_answer_is_unknown_until_it_shows() {
    for arrives in [true, false] {
        let held = Arc::new(Mutex::new(()));
        let holding = held.lock().unwrap();
        let gate = held.clone();
        let klane = watched(move |key| key != ApiKey::OffsetCommit || arrives && gate.lock().is_ok());
        let klane = klane.config("[tuning]\nrequest_timeout = '4s'");
        let (topic, group, lines) = setting(&klane);
        let running = klane.spawn(&words(&format!("{} --writable --yes", lines[0])));
        running.message(|it| it["message"].as_str().is_some_and(|it| it.starts_with("The outcome is unknown")));
        drop(holding);
        let run = running.finish().exits(if arrives { 0 } else { 3 });
        let (word, commit) = if arrives { ("done", 2) } else { ("unknown", 0) };
        assert_eq!([&run.row()["steps"][0]["outcome"], &klane.ok(&["journal"]).row()["state"]], [word; 2]);
        eventually("the commit is as reported", || (commits(&topic, &group, 1) == [Some(commit)]).then_some(()));
    }
}
