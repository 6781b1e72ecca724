//! Commands, during and after the loss of a broker.

use std::sync::mpsc;

use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, ApiKey, BrokerId, TopicName};
use serde_json::{Value, json};

use crate::support::klane::{Klane, Run, Running};
use crate::support::lab::{self, Topic, value};
use crate::support::outage::Outage;
use crate::support::{PATIENCE, eventually, proxy, wire};

/// Starts a command, and returns once it is waiting for records from broker 3 that will never come.
fn caught_fetching(klane: &Klane, arguments: &[&str]) -> Running {
    let (sender, fetches) = mpsc::channel();
    let map = proxy::through(&lab::listener(3, 0), |broker| {
        let sender = sender.clone();
        proxy::watching(broker, move |key| {
            if key == ApiKey::Fetch {
                let _ = sender.send(());
            }
            key != ApiKey::Fetch
        })
    });
    let running = klane.spawn(&[arguments, &[&map[0]]].concat());
    fetches.recv_timeout(PATIENCE).unwrap();
    running
}

fn sorted_places(run: &Run) -> Vec<(i64, i64)> {
    let mut places = run.places();
    places.sort_unstable();
    places
}

fn gap_partitions(run: &Run) -> Vec<Value> {
    run.summary()["gaps"].as_array().unwrap().iter().map(|gap| gap["partition"].clone()).collect()
}

fn named(run: &Run, field: &str, name: impl Into<Value>) -> Value {
    let name = name.into();
    run.rows().into_iter().find(|row| row[field] == name).unwrap_or_else(|| panic!("no {name} in {run:?}"))
}

/// One kill serves all of these, since each costs a session timeout and a broker's start.
#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_killed_broker_costs_only_what_it_alone_held() {
    let mut outage = Outage::begin();
    let alone = Topic::placed("alone", &[&[1], &[2], &[3]]);
    let copied = Topic::placed("copied", &[&[3, 1], &[2, 1]]);
    let strict = Topic::placed("strict", &[&[1, 3]]);
    wire::set_config(wire::TOPIC, &strict.name, "min.insync.replicas", "2");
    alone.produce((0..6).map(|n| value("old").to(n % 3)));
    copied.produce((0..4).map(|n| value("old").to(n % 2)));
    let group = outage.group_on(3);
    copied.commit(&group, &[(0, 1), (1, 0)]);
    alone.commit(&group, &[(0, 0), (1, 0), (2, 0)]);

    let klane = lab::klane();
    let patient = lab::klane().config("[tuning]\nconsume_timeout = \"80s\"");
    let tail_of_alone = klane.follow(&[&alone.name]);
    let tail_of_copied = klane.follow(&[&copied.name]);
    let outlasting = [
        caught_fetching(&patient, &["read", &copied.name]),
        caught_fetching(&klane, &["search", &copied.name, "old"]),
        caught_fetching(&klane, &["export", &copied.name]),
    ];
    let cut_short = [&["read", &alone.name][..], &["search", &alone.name, "old"]].map(|it| caught_fetching(&klane, it));
    let syncs = [(&klane, &copied), (&klane, &alone)];
    let [outlasting_sync, cut_sync] =
        syncs.map(|(klane, topic)| caught_fetching(klane, &["index", "sync", &topic.name]));
    outage.kill(3);
    let begun_in_the_election = klane.spawn(&["export", &copied.name]);

    // Before the cluster has noticed, the broker is listed but does not answer.
    let row = klane.run(&["topic", &alone.name]).exits(3).row();
    assert_eq!(json!([row["records"], row["partial"], row["size_partial"]]), json!([4, true, true]));

    let mut cursors = Vec::new();
    for run in cut_short.map(|running| running.finish().exits(3)) {
        assert_eq!(sorted_places(&run), [(0, 0), (0, 1), (1, 0), (1, 1)]);
        assert_eq!(gap_partitions(&run), [2]);
        // Which it is depends on whether the cluster has noticed yet.
        assert!(matches!(run.summary()["gaps"][0]["reason"].as_str(), Some("timeout" | "unavailable")), "{run:?}");
        cursors.push(run.cursor("next").unwrap());
    }
    for run in outlasting.map(|running| running.finish().exits(0)) {
        assert_eq!(sorted_places(&run), [(0, 0), (0, 1), (1, 0), (1, 1)], "the new leader gives the rest");
    }
    assert_eq!(begun_in_the_election.finish().exits(0).rows().len(), 4);
    assert_eq!(outlasting_sync.finish().exits(0).row()["records"], 4);
    let sync = cut_sync.finish().exits(3);
    assert_eq!((&sync.row()["records"], gap_partitions(&sync)), (&json!(4), vec![json!(2)]));
    let search = klane.run(&["search", &alone.name, "old"]).exits(3);
    assert_eq!((search.rows().len(), gap_partitions(&search)), (4, vec![json!(2)]), "the index hides no gap");

    eventually("the broker is known to be down", || {
        (named(&klane.run(&["brokers"]), "id", 3)["up"] == false).then_some(())
    });
    the_damage_is_shown(&klane, [&alone, &copied, &strict]);
    let stopped_export = klane.run(&["export", &alone.name]).exits(3);
    let paged = klane.script("examples/pages.sh", &[&alone.name]).exits(3);
    assert_eq!((paged.rows().len(), paged.stderr.contains("--cursor")), (4, true), "{paged:?}");
    let row = eventually("another broker coordinates", || {
        klane.run(&["group", &group]).rows().pop().filter(|it| it["lag"] == 7)
    });
    assert!(row["coordinator"] != 3 && row["partial"] == true, "{row}");

    copied.produce([value("during")]);
    alone.produce([value("during")]);
    assert_eq!([tail_of_copied.row()["value"].clone(), tail_of_alone.row()["value"].clone()], ["during", "during"]);
    tail_of_alone.message(|message| message["type"] == "warning");

    outage.restart();
    alone.produce([value("after").to(2)]);
    let row = tail_of_alone.row();
    assert_eq!(json!([row["value"], row["partition"], row["offset"]]), json!(["after", 2, 2]));
    let rest = klane.ok(&["read", &alone.name, "--cursor", &cursors[0]]);
    let resumed = klane.ok(&["export", &alone.name, "--cursor", &stopped_export.cursor("next").unwrap()]);
    assert_eq!(sorted_places(&resumed), [(0, 2), (2, 0), (2, 1), (2, 2)]);
    assert_eq!(sorted_places(&rest), [(2, 0), (2, 1)]);
    assert_eq!(klane.ok(&["index", "sync", &alone.name]).row()["added"], 4);
    let search = klane.ok(&["search", &alone.name, "old"]);
    assert_eq!((search.rows().len(), &search.summary()["scanned"]), (6, &json!(0)));
    eventually("all is well", || (!klane.ok(&["unhealthy"]).stdout.contains(&strict.name)).then_some(()));
}

fn the_damage_is_shown(klane: &Klane, [alone, copied, strict]: [&Topic; 3]) {
    let unhealthy = klane.ok(&["unhealthy"]);
    let states = [alone, strict, copied].map(|topic| named(&unhealthy, "topic", &*topic.name)["state"].clone());
    assert_eq!(states, ["offline", "under-minimum", "under-replicated"]);
    assert_eq!(unhealthy.rows()[0]["state"], "offline");

    let topics = klane.run(&["topics"]).exits(3);
    let figures = |topic: &Topic| {
        let row = named(&topics, "name", &*topic.name);
        json!([row["records"], row["partial"], row["offline"], row["under_minimum"], row["under_replicated"]])
    };
    assert_eq!(
        [alone, copied, strict].map(figures),
        [json!([4, true, 1, 0, 0]), json!([4, false, 0, 0, 1]), json!([0, false, 0, 1, 0])]
    );
    let table = klane.run(&["topic", &alone.name, "-o", "table"]).stdout;
    assert!(["~4", "≥", "1 offline"].iter().all(|mark| table.contains(mark)), "{table}");

    let broker = klane.run(&["broker", "3"]).exits(3).row();
    assert_eq!(json!([broker["leaders"], broker["size"], broker["configs"]]), json!([0, null, null]));
    let page = klane.run(&["read", &alone.name]).exits(3);
    assert_eq!((page.rows().len(), &page.summary()["gaps"][0]["reason"]), (4, &json!("unavailable")));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_partition_that_moves_to_another_broker_is_followed() {
    let _outage = Outage::begin();
    let topic = Topic::placed("moving", &[&[2]]);
    let klane = lab::klane();
    topic.produce([value("a"), value("b")]);
    let page = klane.ok(&["read", &topic.name, "-n", "1"]);
    let tail = klane.follow(&[&topic.name, "-n", "1"]);

    let partition = ReassignablePartition::default().with_replicas(Some(vec![BrokerId(3)]));
    let moved =
        ReassignableTopic::default().with_name(TopicName(wire::text(&topic.name))).with_partitions(vec![partition]);
    wire::ask(&lab::bootstrap(), 0, &AlterPartitionReassignmentsRequest::default().with_topics(vec![moved]));
    eventually("it has moved", || {
        let partition = &klane.run(&["topic", &topic.name]).row()["partitions"][0];
        (json!([partition["leader"], partition["replicas"], partition["end"]]) == json!([3, [3], 2])).then_some(())
    });

    topic.produce([value("c")]);
    assert_eq!(tail.finish().exits(0).places(), [(0, 2)]);
    assert_eq!(klane.ok(&["read", &topic.name, "--cursor", &page.cursor("next").unwrap()]).places(), [(0, 0)]);
}
