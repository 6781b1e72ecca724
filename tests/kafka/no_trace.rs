//! Looking leaves no trace, and needs few rights.

use serde_json::json;

use crate::support::lab::{self, Topic, value};
use crate::support::wire::{Right, grant};

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_mistyped_topic_is_not_created() {
    let topic = Topic::new("spelling", 1);
    let klane = lab::klane();
    let typo = topic.name.replace("spelling", "speling");
    for command in [
        &["read", &typo][..],
        &["search", &typo, "x"],
        &["tail", &typo],
        &["export", &typo],
        &["get", &typo, "0", "0"],
        &["topic", &typo],
    ] {
        let arguments = [command, &["-X", "allow.auto.create.topics=true"]].concat();
        klane.run(&arguments).fails("not_found", &["not found", &topic.name]);
    }
    // The controller works in order, so a creation that klane had asked for would be done before this one.
    let _later = Topic::new("later", 1);
    assert!(!lab::topic_names().contains(&typo));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_application_s_properties_leave_its_group_untouched() {
    let topic = Topic::new("application", 1);
    let klane = lab::klane();
    let group = lab::unique("application");
    let unborn = lab::unique("unborn");
    topic.produce((0..10).map(|_| value("v")));
    topic.commit(&group, &[(0, 3)]);
    for name in [&group, &unborn] {
        let eager = "enable.auto.commit=true\nauto.commit.interval.ms=1\nauto.offset.reset=earliest\nkey.deserializer=org.example.Keys";
        klane.file("app.properties", format!("group.id={name}\n{eager}\n"));
        for command in [&["read"][..], &["export"], &["tail", "--last", "10", "-n", "10"]] {
            let run = klane.ok(&[command, &[&topic.name, "-F", "app.properties"]].concat());
            assert_eq!(run.rows().len(), 10);
            assert!(!run.stderr.contains("ignored_setting"), "{}", run.stderr);
        }
    }
    let row = klane.ok(&["group", &group]).row();
    assert_eq!(json!([row["state"], row["partitions"][0]["committed"]]), json!(["Empty", 3]));
    klane.run(&["group", &unborn]).fails("not_found", &[]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn rights_on_a_topic_alone_are_enough_to_browse_search_and_follow() {
    let topic = Topic::new("allowed", 2);
    let klane = lab::klane_as_reader();
    grant(&topic.name, Right::Read);
    topic.produce([value("one").to(0), value("two").to(1)]);
    assert_eq!(klane.ok(&["read", &topic.name]).rows().len(), 2);
    assert_eq!(klane.ok(&["search", &topic.name, "two"]).places(), [(1, 0)]);
    let group = lab::unique("unseen");
    topic.commit(&group, &[(0, 1)]);
    assert!(!klane.ok(&["groups"]).stdout.contains(&group));
    let tail = klane.follow(&[&topic.name, "-n", "1"]);
    topic.produce([value("three")]);
    assert_eq!(tail.finish().exits(0).column("value"), ["three"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_missing_right_is_named_and_never_taken_for_an_empty_topic() {
    let topic = Topic::new("guarded", 1);
    let klane = lab::klane_as_reader();
    topic.produce([value("secret")]);
    klane.run(&["read", &topic.name]).fails("denied", &["Describe"]);
    klane.run(&["topic", &topic.name]).fails("denied", &["Describe"]);

    grant(&topic.name, Right::Describe);
    for command in [&["read", &topic.name][..], &["search", &topic.name, "secret"], &["export", &topic.name]] {
        let summary = klane.run(command).exits(3).summary();
        assert_eq!(json!([summary["gaps"][0]["reason"], summary["next"]]), json!(["denied", null]));
    }
    klane.run(&["tail", &topic.name]).fails("denied", &["Read"]);
}
