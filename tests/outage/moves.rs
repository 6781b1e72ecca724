//! Throttled moves. A throttle is a whole broker's, so these need the cluster to themselves.

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Topic, value};
use crate::support::outage::Outage;
use crate::support::wire;

const LEADER_RATE: &str = "leader.replication.throttled.rate";
/// After its first fetch, a move at this rate does not end for hours.
const CRAWLING: &str = "--throttle 1kB --max-disk 100";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn change(klane: &Klane, line: &str) -> Run {
    klane.run(&words(&format!("{line} --writable --yes")))
}

/// With 12 MB in its only partition.
fn filled(stem: &str, replicas: &[i32]) -> Topic {
    let topic = Topic::placed(stem, &[replicas]);
    topic.produce((0..24).map(|_| value(vec![b'x'; 500_000])));
    topic
}

fn rates(broker: u16) -> Vec<String> {
    wire::throttles(wire::BROKER, &broker.to_string())
}

fn lists(topic: &Topic) -> Vec<String> {
    wire::throttles(wire::TOPIC, &topic.name)
}

fn move_of(klane: &Klane, topic: &Topic) -> Option<Value> {
    klane.run(&["reassignments"]).rows().into_iter().find(|row| row["topic"] == topic.name)
}

/// Other tests may have left a rate.
fn begin() -> (Outage, Klane) {
    let outage = Outage::begin();
    change(&lab::klane(), "delete throttle").exits(0);
    (outage, lab::klane())
}

#[test]
#[ignore = "needs Kafka"]
fn a_move_outlasts_klane_and_a_lost_broker_and_its_throttle_goes_when_each_is_back() {
    let (mut outage, klane) = begin();
    let (lost, other) = (filled("lost", &[2, 1]), filled("other", &[1]));
    wire::set_config(wire::BROKER, "1", LEADER_RATE, "77000000");
    eventually("it is set", || (rates(1) == ["77000000"]).then_some(()));

    let waiting = klane.spawn(&words(&format!("move partitions {} --from 2 {CRAWLING} --writable --yes", lost.name)));
    assert_eq!(waiting.row()["steps"][0]["after"], "3,1");
    change(&klane, &format!("move partitions {} --to 2 {CRAWLING} --no-wait", other.name)).exits(0);
    assert_eq!((rates(3), lists(&lost)), (vec!["1000".to_owned(); 2], vec!["0:3".to_owned(), "0:1,0:2".to_owned()]));
    let row = move_of(&klane, &lost).unwrap();
    assert_eq!(json!([row["to"], row["state"], row["throttle"]]), json!([[3, 1], "copying", 1000]));
    let left = row["bytes_left"].as_u64().unwrap();
    assert!(left > 5_000_000 && row["time_left_ms"].as_u64().unwrap() >= left, "{row}");

    outage.kill(3);
    waiting.message(|message| message["message"].as_str().is_some_and(|text| text.contains("broker 3, which is down")));
    drop(waiting);
    assert_eq!(move_of(&klane, &lost).unwrap()["state"], "blocked");
    change(&klane, &format!("set replication-factor {} 2 --to 2,3", other.name)).fails("unavailable", &["broker 3"]);

    let cancelled = change(&klane, &format!("cancel move {}", lost.name)).exits(3);
    assert!(cancelled.warning("throttle").contains("broker 3"));
    assert_eq!((wire::replicas(&lost.name), lists(&lost).len()), (vec![vec![2, 1]], 0));
    assert_eq!((rates(1), lists(&other).len()), (vec!["1000".to_owned(); 2], 2), "the other move needs these");
    change(&klane, "undo 2").exits(0);
    assert_eq!((wire::replicas(&other.name), rates(1), rates(2).len()), (vec![vec![1]], vec!["77000000".into()], 0));

    outage.restart();
    let finding = eventually("it is found", || {
        let rows = klane.run(&["check", "--watch", "1s"]).rows();
        rows.into_iter().find(|row| row["kind"] == "throttle-left-behind" && row["broker"] == 3)
    });
    assert!(finding["next_step"].as_str().unwrap().contains("klane delete throttle"));
    assert_eq!(rates(3).len(), 2, "a read-only klane changes nothing");
    klane.ok(&["reassignments", "--writable"]);
    assert_eq!((rates(3).len(), rates(1)), (0, vec!["77000000".into()]));
    change(&klane, "delete throttle").exits(0);
    assert!(rates(1).is_empty());
}

#[test]
#[ignore = "needs Kafka"]
fn a_drain_is_throttled_by_default_and_can_be_undone_and_hurried() {
    let (_outage, klane) = begin();
    let topic = filled("drained", &[3, 1]);
    let name = &topic.name;
    let is_clean = || (1..=3).all(|broker| rates(broker).is_empty()) && lists(&topic).is_empty();

    let drained = change(&klane, &format!("drain broker 3 --topic {name} --max-disk 100")).exits(0);
    assert_eq!(drained.row()["moves"]["throttle"], 21_000_000);
    assert!(wire::replicas(name) == [[2, 1]] && is_clean());
    assert_eq!(klane.ok(&["journal"]).column("automatic"), [true, false]);
    change(&klane, "undo").exits(0);
    assert!(wire::replicas(name) == [[3, 1]] && is_clean());

    change(&klane, &format!("move partitions {name} --to 2,3 {CRAWLING} --no-wait")).exits(0);
    assert_eq!(klane.ok(&["topic", name]).row()["partitions"][0]["reassignment"]["throttle"], 1000);
    assert_eq!(change(&klane, "delete throttle").exits(0).row()["steps"], json!([]));
    assert!(change(&klane, &format!("drain broker 1 -t {name}")).exits(3).warning("unavailable").contains("still"));
    change(&klane, "set throttle 100MB").exits(0);
    let _server = klane.spawn(&["serve", "--listen", "127.0.0.1:0", "--writable"]);
    eventually("a running klane has removed the throttle", || is_clean().then_some(()));
    assert_eq!((wire::replicas(name), topic.end(0)), (vec![vec![3, 2]], 24));
}
