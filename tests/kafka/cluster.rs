//! Sizes, configs, brokers, ACLs, quotas and users, with and without the rights to see them.

use std::path::Path;

use kafka_protocol::messages::AlterClientQuotasRequest;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::lab::{self, Topic, value};
use crate::support::wire::{self, Right, grant, text};

fn config<'a>(row: &'a Value, name: &str) -> &'a Value {
    let configs = row["configs"].as_array().unwrap_or_else(|| panic!("no configs in {row}"));
    configs.iter().find(|config| config["name"] == name).unwrap_or_else(|| panic!("no config {name}"))
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_topic_s_size_is_that_of_its_files() {
    let topic = Topic::placed("sized", &[&[1, 2], &[2, 3]]);
    topic.produce((0..30).map(|n| value("x".repeat(1000)).to(i32::from(n < 10))));
    let on_disk = |partition: u16| {
        let log = format!("2/data/{}-{partition}/00000000000000000000.log", topic.name);
        Path::new(&std::env::var("LAB_DIR").unwrap()).join(log).metadata().unwrap().len()
    };
    let first = on_disk(0);
    let second = on_disk(1);
    assert!(first > 20_000 && second > 10_000);
    let row = lab::klane().ok(&["topic", &topic.name]).row();
    assert_eq!([&row["partitions"][0]["size"], &row["partitions"][1]["size"]], [first, second]);
    let listed = lab::klane().run(&["topics"]).rows().into_iter().find(|row| row["name"] == *topic.name).unwrap();
    for row in [row, listed] {
        assert_eq!(
            json!([row["size"], row["disk"], row["size_partial"], row["replication_factor"]]),
            json!([first + second, 2 * (first + second), false, 2])
        );
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_topic_s_overrides_come_before_its_defaults() {
    let topic = Topic::with("configured", 1, &[("segment.ms", "123456789"), ("cleanup.policy", "compact")]);
    let row = lab::klane().ok(&["topic", &topic.name]).row();
    let first = [0, 1].map(|place| ["name", "value", "source"].map(|field| row["configs"][place][field].clone()));
    assert_eq!(first, [["cleanup.policy", "compact", "topic"], ["segment.ms", "123456789", "topic"]]);
    assert_eq!(
        [&config(&row, "segment.index.bytes")["source"], &config(&row, "flush.ms")["source"]],
        ["file", "default"]
    );
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_broker_shows_its_own_disk_and_configs_but_no_secret() {
    let topic = Topic::placed("stored", &[&[2]]);
    topic.produce([value("v")]);
    let run = lab::klane().ok(&["broker", "2"]);
    let row = run.row();
    let table = lab::klane().ok(&["broker", "2", "-o", "table"]).stdout;
    assert_eq!(config(&row, "node.id")["value"], "2");
    assert_eq!(row["log_dirs"][0]["path"], config(&row, "log.dirs")["value"]);
    assert!(row["size"].as_u64() > Some(0) && row["leaders"].as_u64() > Some(0), "{table}");
    assert!(row["volume_total"].as_u64() > row["volume_free"].as_u64(), "{table}");
    let password = config(&row, "ssl.keystore.password");
    assert_eq!(json!([password["value"], password["sensitive"]]), json!([null, true]));
    for secret in ["changeit", "admin-secret"] {
        assert!(!run.stdout.contains(secret) && !table.contains(secret));
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn acls_quotas_and_users_are_listed() {
    let name = lab::unique("listed");
    let klane = lab::klane();
    grant(&name, Right::Read);
    assert_eq!(
        klane.ok(&["acls"]).rows().into_iter().find(|acl| acl["resource"] == *name),
        Some(json!({"principal": "User:reader", "permission": "allow", "operation": "read", "host": "*",
            "resource_type": "topic", "pattern": "literal", "resource": name}))
    );

    let part =
        |kind, name: Option<&str>| EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text));
    let entry = EntryData::default()
        .with_entity(vec![part("user", Some(&name)), part("client-id", None)])
        .with_ops(vec![OpData::default().with_key(text("producer_byte_rate")).with_value(2e6)]);
    wire::ask(&lab::bootstrap(), 1, &AlterClientQuotasRequest::default().with_entries(vec![entry]));
    let quota = eventually("the quota is listed", || {
        klane.ok(&["quotas"]).rows().into_iter().find(|it| it["entity"]["user"] == *name)
    });
    assert_eq!(quota, json!({"entity": {"user": name, "client-id": null}, "name": "producer_byte_rate", "value": 2e6}));

    let reader = klane.ok(&["users"]).rows().into_iter().find(|user| user["name"] == "reader").unwrap();
    let credential = |mechanism| json!({"mechanism": mechanism, "iterations": 4096});
    assert_eq!(reader["credentials"], json!([credential("SCRAM-SHA-256"), credential("SCRAM-SHA-512")]));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_missing_right_blanks_one_column_and_is_never_an_empty_list() {
    let topic = Topic::new("locked", 1);
    let klane = lab::klane_as_reader();
    topic.produce([value("v")]);
    grant(&topic.name, Right::Describe);
    klane.run(&["acls"]).fails("denied", &["Describe on the cluster", "ACLs"]);
    klane.run(&["quotas"]).fails("denied", &["DescribeConfigs on the cluster"]);
    klane.run(&["users"]).fails("denied", &["Describe on the cluster", "users"]);
    assert_eq!(klane.run(&["lanes"]).column("state")[4..], ["denied"; 5]);

    let run = klane.ok(&["topic", &topic.name]);
    assert_eq!(
        ["records", "size", "configs"].map(|field| run.row()[field].clone()),
        [json!(1), Value::Null, Value::Null]
    );
    assert!(run.warning("denied").contains("DescribeConfigs on the topic"));
    let broker = klane.ok(&["broker", "1"]).row();
    assert_eq!(json!([broker["up"], broker["log_dirs"], broker["configs"]]), json!([true, null, null]));

    grant(&topic.name, Right::DescribeConfigs);
    assert_eq!(config(&klane.ok(&["topic", &topic.name]).row(), "cleanup.policy")["value"], "delete");
}
