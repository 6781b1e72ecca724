use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::{DescribeAclsRequest, DescribeClientQuotasRequest, DescribeConfigsRequest};
use rdkafka::consumer::{BaseConsumer, Consumer};

use super::gate::brokers;
use super::witness::change;
use crate::support::lab::{self, Topic, value};
use crate::support::{PATIENCE, wire};

/// Every broker must agree at once, since klane has waited for that.
#[track_caller]
fn everywhere<T: PartialEq + std::fmt::Debug>(expected: T, ask: impl Fn(&str) -> T) {
    brokers().split(',').for_each(|broker| assert_eq!(ask(broker), expected, "{broker}"));
}

pub fn config(broker: &str, kind: i8, owner: &str, key: &str) -> Option<String> {
    let resource = DescribeConfigsResource::default().with_resource_type(kind).with_resource_name(wire::text(owner));
    let request = DescribeConfigsRequest::default().with_resources(vec![resource.with_configuration_keys(None)]);
    let mut configs = wire::ask(broker, 2, &request).results.remove(0).configs.into_iter();
    Some(configs.find(|it| *it.name == *key && it.config_source <= 3)?.value?.to_string())
}

#[test]
#[ignore = "needs Kafka"]
fn a_topic_is_created_configured_widened_trimmed_and_deleted() {
    let topic = Topic { name: lab::unique("made") };
    let klane = lab::klane();
    let name = topic.name.as_str();
    let apply = |line: &str| change(&klane, &line.replace("NAME", name));
    apply("create topic NAME --partitions 2 --set segment.ms=9000000").exits(0);
    everywhere(2, |broker| wire::partitions(broker, name));
    apply("create topic NAME").fails("exists", &[]);
    apply("undo").fails("not_undoable", &["klane delete topic"]);

    let configs = |broker: &str| ["segment.ms", "min.cleanable.dirty.ratio"].map(|key| config(broker, 2, name, key));
    apply("set config NAME retention.mss=1").fails("usage", &["retention.ms`"]);
    apply("set config NAME segment.ms=soon --dry-run").fails("refused", &["soon"]);
    apply("create topic NAME-2 --set cleanup.policy=never --dry-run").fails("refused", &["never"]);
    assert!(apply("set config NAME min.cleanable.dirty.ratio=0.250").exits(0).messages("warning").is_empty());
    apply("reset config NAME segment.ms").exits(0);
    everywhere([None, Some("0.25".into())], configs);
    (0..2).for_each(|_| drop(apply("undo").exits(0)));
    everywhere([Some("9000000".into()), None], configs);
    for config in ["retention.ms=1000", "unclean.leader.election.enable=true"] {
        let plan = apply(&format!("set config NAME {config} --dry-run")).exits(0).row();
        assert!(plan["destroys"] == true && plan["undo_lacks"].is_string(), "{plan}");
    }

    apply("set partitions NAME 1").fails("usage", &["has 2"]);
    apply("set partitions NAME 3").exits(0);
    everywhere(3, |broker| wire::partitions(broker, name));
    topic.produce((0..5).map(|_| value("r")));
    apply("delete records NAME -p 0 --before 6").fails("usage", &["ends at offset 5"]);
    apply("delete records NAME -p 0 --before 3").exits(0);
    assert_eq!(lab::admin().inner().fetch_watermarks(name, 0, PATIENCE).unwrap(), (3, 5));
    apply("delete topic NAME").exits(0);
    everywhere(0, |broker| wire::partitions(broker, name));

    for line in [
        "delete topic _",
        "produce _ --value x",
        "set config _ segment.ms=1",
        "set partitions _ 99",
        "delete records _ --before latest",
    ] {
        apply(&line.replace('_', "__consumer_offsets --dry-run")).fails("internal_topic", &[]);
    }
}

#[test]
#[ignore = "needs Kafka"]
fn broker_configs_are_set_and_undone() {
    let klane = lab::klane();
    let key = "log.cleaner.io.buffer.load.factor";
    change(&klane, "set broker-config 1 log.dirs=/x").fails("usage", &["restart"]);
    for (typed, owner) in [("all", ""), ("1", "1")] {
        change(&klane, &format!("set broker-config {typed} {key}=0.8")).exits(0);
        assert_eq!(config(&lab::bootstrap(), 4, owner, key).as_deref(), Some("0.8"));
        change(&klane, "undo").exits(0);
        assert_eq!(config(&lab::bootstrap(), 4, owner, key), None);
    }
}

#[test]
#[ignore = "needs Kafka"]
fn acls_and_quotas_are_set_deleted_and_undone() {
    let user = lab::unique("app");
    let klane = lab::klane();
    let apply = |line: &str| drop(change(&klane, &line.replace("NAME", &user)).exits(0));
    let acls = |broker: &str| {
        let mut filter =
            DescribeAclsRequest::default().with_principal_filter(Some(wire::text(&format!("User:{user}"))));
        (filter.resource_type_filter, filter.pattern_type_filter, filter.operation, filter.permission_type) =
            (2, 4, 1, 3);
        let resources = wire::ask(broker, 2, &filter.with_resource_name_filter(None).with_host_filter(None)).resources;
        resources.iter().flat_map(|it| &it.acls).map(|acl| acl.operation).collect::<std::collections::BTreeSet<_>>()
    };
    apply("create acl User:NAME Read,DescribeConfigs --topic NAME --prefixed");
    everywhere([3, 10].into(), acls);
    apply("delete acl User:NAME read --topic NAME --prefixed");
    everywhere([10].into(), acls);
    apply("undo");
    everywhere([3, 10].into(), acls);
    apply("undo");
    everywhere([].into(), acls);

    let quotas = |broker: &str| {
        let entries = wire::ask(broker, 1, &DescribeClientQuotasRequest::default()).entries.unwrap().into_iter();
        let own = entries.filter(|entry| entry.entity.iter().any(|part| part.entity_name.as_deref() == Some(&user)));
        own.flat_map(|entry| entry.values).map(|limit| limit.value).collect::<Vec<_>>()
    };
    apply("set quota --user NAME --client-id * producer_byte_rate=5MB");
    everywhere(vec![5e6], quotas);
    apply("delete quota --user NAME --client-id * producer_byte_rate");
    everywhere(vec![], quotas);
    apply("undo");
    everywhere(vec![5e6], quotas);
    apply("undo");
}

#[test]
#[ignore = "needs Kafka"]
fn a_new_user_logs_in_and_its_password_is_stored_nowhere() {
    let user = lab::unique("scram");
    let klane = lab::klane();
    klane.file("password", "hunter-2\r\n");
    for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let run =
            change(&klane, &format!("create user {user} --mechanism {mechanism} --password-file password")).exits(0);
        assert!(!format!("{run:?}").contains("hunter"));
        let login = [("security.protocol", "sasl_plaintext"), ("sasl.mechanism", mechanism), ("sasl.username", &user)];
        let mut client = lab::client(&login);
        client.set("sasl.password", "hunter-2").set("bootstrap.servers", lab::listener(1, 1));
        client.create::<BaseConsumer>().unwrap().fetch_metadata(None, PATIENCE).unwrap();
    }
    let found = |text: &str| {
        std::process::Command::new("grep").args(["-rq", text]).arg(klane.data_dir()).status().unwrap().success()
    };
    assert!(found(&user) && !found("hunter"));
    change(&klane, &format!("delete user {user}")).exits(0);
    let request = kafka_protocol::messages::DescribeUserScramCredentialsRequest::default().with_users(Some(vec![]));
    everywhere(false, |broker| wire::ask(broker, 0, &request).results.iter().any(|it| *it.user == *user));
}
