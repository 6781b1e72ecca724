//! The cluster's state on the demo, whole and with parts that are missing or silent.

use std::sync::{Arc, Mutex};

use kafka_protocol::messages::ApiKey;
use serde_json::{Value, json};

use crate::support::klane::{Demo, Klane};
use crate::support::proxy;

fn lane_states(rows: &[Value]) -> Vec<String> {
    rows.iter().map(|lane| format!("{} {}", lane["name"].as_str().unwrap(), lane["state"].as_str().unwrap())).collect()
}

#[test]
fn the_demo_feeds_all_nine_lanes() {
    let demo = Demo::start();
    let klane = demo.klane();
    let registry = demo.server.line();
    let lanes = ["topology", "watermarks", "offsets", "subjects", "configs", "log_dirs", "acls", "quotas", "users"];
    assert_eq!(
        lane_states(&klane.ok(&["lanes", "--registry", &registry]).rows()),
        lanes.map(|lane| format!("{lane} ok"))
    );

    let clicks = klane.ok(&["topic", "clicks"]).row();
    assert_eq!(json!([clicks["configs"][0]["name"], clicks["configs"][0]["source"]]), json!(["retention.ms", "topic"]));
    assert!(clicks["disk"].as_u64() > clicks["size"].as_u64().map(|size| size * 2), "{clicks}");
    let short = klane.ok(&["unhealthy"]).row();
    assert_eq!(json!([short["partition"], short["state"], short["min_in_sync"]]), json!([7, "under-replicated", 2]));
    assert_eq!(klane.ok(&["brokers"]).column("rack"), ["zone-1", "zone-2", "zone-3"]);
    for (command, shown) in [("acls", "User:billing"), ("quotas", "user=(default)"), ("users", "SCRAM-SHA-512")] {
        assert!(klane.ok(&[command, "-o", "table"]).stdout.contains(shown), "{command}");
    }
    assert!(klane.ok(&["broker", "2", "-o", "table"]).stdout.contains("(hidden)"));
    klane.run(&["broker", "4"]).fails("not_found", &["1,2,3"]);
}

#[test]
fn a_service_without_sizes_configs_or_acls_loses_only_those() {
    let demo = Demo::start();
    let lacks = &[ApiKey::DescribeLogDirs, ApiKey::DescribeConfigs, ApiKey::DescribeAcls];
    let klane = Klane::behind(&demo.bootstrap, |broker| proxy::lacking(broker, lacks));
    let run = klane.ok(&["topic", "orders"]);
    let row = run.row();
    assert_eq!(
        json!([row["size"], row["configs"], row["partial"], row["records"].is_u64()]),
        json!([null, null, false, true])
    );
    assert_eq!(run.messages("warning").len(), 2, "{run:?}");
    assert!(run.warning("unsupported").contains("configs"));
    assert_eq!(klane.ok(&["brokers"]).column("size"), [Value::Null, Value::Null, Value::Null]);
    klane.run(&["acls"]).fails("unsupported", &["ACLs"]);
    let states = lane_states(&klane.ok(&["lanes"]).rows());
    assert_eq!(
        states[4..],
        ["configs unsupported", "log_dirs unsupported", "acls unsupported", "quotas ok", "users ok"]
    );
}

#[test]
fn a_lane_that_gets_no_answer_fails_alone() {
    let demo = Demo::start();
    let klane = Klane::behind(&demo.bootstrap, |broker| proxy::watching(broker, |key| key != ApiKey::DescribeLogDirs));
    let mut states = lane_states(&klane.run(&["lanes"]).exits(3).rows());
    states.retain(|state| !state.ends_with(" ok"));
    assert_eq!(states, ["subjects off", "log_dirs failing"]);
}

#[test]
fn a_command_asks_only_for_what_it_shows() {
    let demo = Demo::start();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let klane = Klane::behind(&demo.bootstrap, |broker| {
        let asked = asked.clone();
        proxy::watching(broker, move |key| {
            asked.lock().unwrap().push(format!("{key:?}"));
            true
        })
    });
    // A replica of the demo is out of sync, so the topology asks whether it is being moved.
    for (command, expected) in [
        (&["topic", "orders"][..], "DescribeConfigs DescribeLogDirs ListOffsets ListPartitionReassignments Metadata"),
        (&["group", "mailer"], "DescribeGroups ListGroups ListOffsets ListPartitionReassignments Metadata OffsetFetch"),
        // One of them is stuck, which the record at its commit and its past commits show.
        (&["groups"], "DescribeGroups Fetch ListGroups ListOffsets ListPartitionReassignments Metadata OffsetFetch"),
        (&["brokers"], "DescribeLogDirs ListPartitionReassignments Metadata"),
        (&["quotas"], "DescribeClientQuotas ListPartitionReassignments Metadata"),
    ] {
        klane.ok(command);
        let mut kinds = std::mem::take(&mut *asked.lock().unwrap());
        kinds.retain(|kind| kind != "ApiVersions");
        kinds.sort();
        kinds.dedup();
        assert_eq!(kinds.join(" "), expected);
    }
}

/// With this timeout, whatever waited for a silent request would outlast the test.
const NEVER_GIVE_UP: &str = "[tuning]\nrequest_timeout = \"1h\"";

#[test]
fn names_and_keys_wait_for_nothing_but_metadata() {
    let demo = Demo::start();
    let klane = Klane::behind(&demo.bootstrap, |broker| {
        proxy::watching(broker, |key| matches!(key, ApiKey::ApiVersions | ApiKey::Metadata))
    });
    let klane = klane.config(NEVER_GIVE_UP);
    let mut pty = klane.on_terminal(&[]);
    pty.wait_for("shipments");
    pty.press("?");
    pty.wait_for("The main keys");
}

#[test]
fn counts_and_sizes_do_not_wait_for_groups() {
    let demo = Demo::start();
    let klane = Klane::behind(&demo.bootstrap, |broker| proxy::watching(broker, |key| key != ApiKey::ListGroups))
        .config(NEVER_GIVE_UP);
    let mut pty = klane.on_terminal(&[]);
    pty.wait_until("a count and a size", |pty| {
        pty.screen().contents().lines().any(|line| ["shipments", "≤", " MB"].iter().all(|it| line.contains(it)))
    });
    pty.wait_for("Reading the groups");
}
