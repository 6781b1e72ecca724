//! Moves with no throttle, which would be the whole broker's. tests/outage has those with one.

use serde_json::{Value, json};

use super::witness::{change, words};
use crate::support::eventually;
use crate::support::lab::{self, Topic, value};
use crate::support::wire;

const PLAIN: &str = "--throttle none --max-disk 100";

fn reassign_tool(arguments: &[&str]) -> String {
    let mut tool = lab::script();
    tool.args(["tool", "reassign.ReassignPartitionsCommand", "--bootstrap-server", &lab::bootstrap()]);
    let output = tool.args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs Kafka"]
fn a_replication_factor_rises_is_undone_and_never_falls_below_the_minimum() {
    let topic = Topic::placed("factor", &[&[2], &[3]]);
    let (klane, name) = (lab::klane(), &topic.name);
    topic.produce((0..10).map(|_| value(vec![b'x'; 100_000])));

    let plan = klane.ok(&words(&format!("set replication-factor {name} 3 {PLAIN} --dry-run"))).row();
    let copied = plan["moves"]["bytes_to_copy"].as_u64().unwrap();
    assert!((2_000_000..2_010_000).contains(&copied), "{plan}");
    let disk = &plan["moves"]["brokers"][0];
    assert_eq!(json!([disk["broker"], disk["bytes_in"]]), json!([1, copied / 2]));
    klane.run(&words(&format!("set replication-factor {name} 3 --yes"))).fails("read_only", &[]);
    change(&klane, &format!("set replication-factor {name} 4 {PLAIN}")).fails("usage", &["only 3 brokers"]);
    change(&klane, &format!("move partitions {name} --to 9")).fails("unavailable", &["broker 9"]);
    assert_eq!(wire::replicas(name), [[2], [3]]);

    change(&klane, &format!("set replication-factor {name} 3 {PLAIN}")).exits(0);
    let replicas = eventually("all have three", || Some(wire::replicas(name)).filter(|all| all.concat().len() == 6));
    assert_eq!([replicas[0][0], replicas[1][0]], [2, 3]);
    change(&klane, &format!("set config {name} min.insync.replicas=2")).exits(0);
    change(&klane, &format!("set replication-factor {name} 1")).fails("refused", &["min.insync.replicas of 2"]);
    change(&klane, "undo").exits(0);
    change(&klane, "undo").exits(0);
    assert_eq!((wire::replicas(name), topic.end(0)), (vec![vec![2], vec![3]], 10));
}

#[test]
#[ignore = "needs Kafka"]
fn kafkas_own_tool_applies_klanes_file_and_klane_applies_the_tools_rollback() {
    let topic = Topic::placed("filed", &[&[1, 2], &[2, 3]]);
    let (klane, name) = (lab::klane(), &topic.name);
    let planning = format!("move partitions {name} --from 2 {PLAIN} --save plan.json --dry-run");
    klane.ok(&words(&planning));
    klane.run(&words(&planning)).fails("exists", &["plan.json"]);

    let file = klane.home().join("plan.json");
    let printed = reassign_tool(&["--execute", "--additional", "--reassignment-json-file", file.to_str().unwrap()]);
    eventually("it has moved", || (wire::replicas(name) == [[1, 3], [1, 3]]).then_some(()));
    assert_eq!(change(&klane, "move partitions --file plan.json").exits(0).row()["steps"], json!([]));

    klane.file("rollback.json", printed.lines().find(|line| line.starts_with('{')).unwrap());
    change(&klane, &format!("move partitions --file rollback.json {PLAIN}")).exits(0);
    eventually("it is back", || (wire::replicas(name) == [[1, 2], [2, 3]]).then_some(()));
}

#[test]
#[ignore = "needs Kafka"]
fn a_new_order_copies_nothing_and_an_election_makes_its_first_replica_lead() {
    let topic = Topic::placed("elected", &[&[1, 2]]);
    let (klane, name) = (lab::klane(), &topic.name);
    klane.file("order.json", json!({"partitions": [{"topic": name, "partition": 0, "replicas": [2, 1]}]}).to_string());
    let report = change(&klane, "move partitions --file order.json").exits(0).row();
    assert_eq!([&report["moves"]["new_replicas"], &report["moves"]["throttle"]], [&json!(0), &Value::Null]);

    change(&klane, &format!("elect leaders {name}")).exits(0);
    let metadata = lab::admin().inner().fetch_metadata(Some(name), crate::support::PATIENCE).unwrap();
    assert_eq!(metadata.topics()[0].partitions()[0].leader(), 2);
    change(&klane, "undo").fails("not_undoable", &[]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_user_without_rights_on_the_cluster_is_told_which() {
    let topic = Topic::new("unmoved", 1);
    wire::grant(&topic.name, wire::Right::Describe);
    let line = format!("set replication-factor {} 2 --dry-run", topic.name);
    lab::klane_as_reader().run(&words(&line)).fails("denied", &["Describe on the cluster"]);
}
