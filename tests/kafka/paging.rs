//! Pages and cursors over logs of awkward shapes.

use std::time::Duration;

use rdkafka::producer::Producer;
use serde_json::json;

use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Topic, value};
use crate::support::{PATIENCE, eventually, proxy};

/// Follows one kind of cursor to its end, and gives every page from `first` on.
fn turn_pages(klane: &Klane, arguments: &[&str], first: Run, which: &str) -> Vec<Run> {
    std::iter::successors(Some(first), |page| {
        Some(klane.ok(&[arguments, &["--cursor", &page.cursor(which)?]].concat()))
    })
    .collect()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn records_of_one_timestamp_appear_once_in_each_direction() {
    let topic = Topic::new("one-time", 3);
    let klane = lab::klane();
    topic.produce((0..203).map(|n| value(n.to_string()).to(n % 3).at(1_700_000_000_000)));
    for order in [&[][..], &["--oldest"]] {
        let arguments = [&["read", &topic.name, "-n", "100"], order].concat();
        let mut pages = turn_pages(&klane, &arguments, klane.ok(&arguments), "next");
        let onward: Vec<_> = pages.iter().map(Run::places).collect();
        assert_eq!(onward.iter().map(Vec::len).collect::<Vec<_>>(), [100, 100, 3]);
        assert_eq!(pages[0].cursor("prev"), None);
        assert_eq!(onward.concat().into_iter().collect::<std::collections::BTreeSet<_>>().len(), 203);

        let back = turn_pages(&klane, &arguments, pages.pop().unwrap(), "prev");
        assert_eq!(back.iter().rev().map(Run::places).collect::<Vec<_>>(), onward);
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn aborted_records_show_only_when_asked_for_and_markers_are_not_waited_for() {
    let topic = Topic::new("transactions", 1);
    let klane = lab::klane();
    let producer = topic.transactional();
    for (text, commit) in [("first", true), ("aborted", false), ("third", true)] {
        producer.begin_transaction().unwrap();
        topic.produce_by(&producer, [value(text)]);
        if commit { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }.unwrap();
    }
    eventually("the last marker is written", || (topic.end(0) == 6).then_some(()));

    // A read that waited for a record at the marker's offset would time out, and exit with 3.
    assert_eq!(klane.ok(&["read", &topic.name]).column("value"), ["third", "first"]);
    assert_eq!(klane.ok(&["export", &topic.name]).column("value"), ["first", "third"]);
    let all = klane.ok(&["read", &topic.name, "--isolation", "uncommitted"]);
    assert_eq!(all.column("value"), ["third", "aborted", "first"]);
    klane.run(&["get", &topic.name, "0", "2"]).exits(1);
    klane.run(&["get", &topic.name, "0", "5"]).exits(1);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_open_transaction_ends_the_page_and_is_named() {
    let topic = Topic::new("open", 1);
    let klane = lab::klane();
    topic.produce([value("before")]);
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, [value("undecided")]);
    topic.produce([value("held back")]);

    let page = klane.run(&["read", &topic.name]).exits(3);
    assert_eq!((page.column("value"), page.gaps()), (vec![json!("before")], json!([["open_transaction", 0, 1, 3]])));
    assert!(page.warning("open_transaction").contains("p0 at offset 1"));
    assert_eq!(klane.ok(&["read", &topic.name, "--isolation", "uncommitted"]).rows().len(), 3);
    producer.abort_transaction(PATIENCE).unwrap();
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_compacted_log_fills_its_page_and_its_count_is_an_upper_bound() {
    let eager = [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1000")];
    let topic = Topic::with("compacted", 1, &eager);
    let klane = lab::klane();
    let key = |offset| if offset == 0 { "a" } else { "b" };
    topic.produce((0..=500).map(|offset| value("v").key(key(offset)).at(1_000)));
    topic.produce((501..=999).map(|_| value("v").key("c").at(1_000)));
    // A much later timestamp rolls the segment, which lets the cleaner at the ones before.
    topic.produce([value("v").key("d").at(1_000_000)]);
    eventually("the log is compacted", || (klane.ok(&["export", &topic.name]).rows().len() == 4).then_some(()));

    assert_eq!(klane.ok(&["read", &topic.name, "-n", "4"]).column("offset"), [1000, 999, 500, 0]);
    assert_eq!(klane.ok(&["read", &topic.name, "-n", "3", "--oldest"]).column("offset"), [0, 500, 999]);
    assert_eq!(klane.ok(&["topic", &topic.name]).row()["records"], 1001);
    assert!(klane.ok(&["topic", &topic.name, "-o", "table"]).stdout.contains("≤1001"));
    klane.run(&["get", &topic.name, "0", "7"]).exits(1);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn partitions_merge_by_time_across_page_boundaries() {
    let topic = Topic::new("merge", 2);
    let klane = lab::klane();
    topic.produce((1..=6).map(|time| value("v").to(1 - time % 2).at(time.into())));
    for limit in ["1", "2", "4", "50"] {
        let arguments = ["read", &topic.name, "-n", limit];
        let pages = turn_pages(&klane, &arguments, klane.ok(&arguments), "next");
        assert_eq!(pages.iter().flat_map(|page| page.column("timestamp")).collect::<Vec<_>>(), [6, 5, 4, 3, 2, 1]);
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn offsets_order_a_partition_whose_times_go_backwards() {
    let topic = Topic::new("backwards", 1);
    let klane = lab::klane();
    topic.produce([100, 200, 50].map(|time| value("v").at(time)));
    let arguments = ["read", &topic.name, "-n", "1"];
    let pages = turn_pages(&klane, &arguments, klane.ok(&arguments), "next");
    assert_eq!(pages.iter().flat_map(|page| page.column("offset")).collect::<Vec<_>>(), [2, 1, 0]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_slow_leader_is_waited_for_or_named_and_the_cursor_keeps_its_place() {
    let topic = Topic::placed("slow", &[&[1], &[2], &[3]]);
    topic.produce((0..3).map(|partition| value("v").to(partition).at(1 + i64::from(partition))));
    let through = |delay| {
        let slow = lab::listener(3, 0);
        format!("{slow}={}", proxy::slow_fetches(&slow, Duration::from_secs(delay)))
    };

    let patient = lab::klane().config("tuning.consume_timeout = '60s'");
    assert_eq!(patient.ok(&["read", &topic.name, "--broker-map", &through(2)]).column("partition"), [2, 1, 0]);

    let hasty = lab::klane().config("tuning.consume_timeout = '3s'");
    let partial = hasty.run(&["read", &topic.name, "--broker-map", &through(600)]).exits(3);
    assert_eq!(partial.column("partition"), [1, 0]);
    let gap = &partial.summary()["gaps"][0];
    assert_eq!(
        [&gap["partition"], &gap["from"], &gap["to"], &gap["reason"]],
        [&json!(2), &json!(0), &json!(1), &json!("timeout")]
    );
    assert_eq!(
        patient.ok(&["read", &topic.name, "--cursor", &partial.cursor("next").unwrap()]).column("partition"),
        [2]
    );
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_export_or_search_stops_at_the_end_offsets_of_its_start() {
    let topic = Topic::new("growing", 2);
    let klane = lab::klane();
    let batch = || (0..30_000).map(|n| value(format!("{n:0500}")).to(n % 2));
    topic.produce(batch());
    // Each is held up by its full pipe, part-way through, while the topic grows.
    let readers = [klane.spawn(&["export", &topic.name]), klane.spawn(&["search", &topic.name, "0", "--oldest"])];
    readers.iter().for_each(|reader| drop(reader.row()));
    topic.produce(batch());
    for reader in readers {
        let run = reader.finish().exits(0);
        assert_eq!((run.summary()["records"].as_u64(), run.stdout.lines().count()), (Some(30_000), 29_999));
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn records_that_expire_between_pages_are_reported() {
    let topic = Topic::new("expiring", 1);
    let klane = lab::klane();
    topic.produce((0..100).map(|n| value(n.to_string())));
    let newest = klane.ok(&["read", &topic.name, "-n", "10"]).cursor("next").unwrap();
    let oldest = klane.ok(&["read", &topic.name, "-n", "10", "--oldest"]).cursor("next").unwrap();
    topic.delete_before(0, 85);
    let expired = |run: &Run| {
        let gaps = run.summary()["gaps"].as_array().unwrap().clone();
        gaps.iter().map(|gap| json!([gap["reason"], gap["from"], gap["to"]])).collect::<Vec<_>>()
    };

    let page = klane.run(&["read", &topic.name, "-n", "10", "--cursor", &newest]).exits(3);
    assert_eq!(page.column("offset"), [89, 88, 87, 86, 85]);
    assert_eq!((expired(&page), page.cursor("next")), (vec![json!(["expired", 0, 85])], None));
    let page = klane.run(&["read", &topic.name, "-n", "2", "--oldest", "--cursor", &oldest]).exits(3);
    assert_eq!(page.column("offset"), [85, 86]);
    assert_eq!(expired(&page), [json!(["expired", 10, 85])]);
    assert_eq!(expired(&klane.run(&["get", &topic.name, "0", "3"]).exits(3)), [json!(["expired", 3, 4])]);

    topic.delete_before(0, 100);
    let empty = klane.ok(&["read", &topic.name]);
    assert_eq!(empty.stdout, "");
    assert!(empty.warning("expired").contains("100 offsets"));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn retention_that_overtakes_an_export_leaves_a_gap_and_the_rest() {
    let topic = Topic::new("overtaken", 1);
    let klane = lab::klane();
    topic.produce((0..60_000).map(|n| value(format!("{n:01000}"))));
    let export = klane.spawn(&["export", &topic.name]);
    export.row();
    topic.delete_before(0, 59_000);

    let run = export.finish().exits(3);
    let gap = &run.summary()["gaps"][0];
    assert_eq!((&gap["reason"], &gap["to"]), (&json!("expired"), &json!(59_000)));
    let expected = (1..gap["from"].as_i64().unwrap()).chain(59_000..60_000);
    assert!(run.places().into_iter().map(|(_, offset)| offset).eq(expected));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_cursor_survives_new_partitions_but_not_a_recreated_topic() {
    let topic = Topic::new("remade", 1);
    let klane = lab::klane();
    topic.produce([1, 2].map(|time| value("old").at(time)));
    let cursor = klane.ok(&["read", &topic.name, "-n", "1", "--oldest"]).cursor("next").unwrap();
    let arguments = ["read", &topic.name, "--oldest", "--cursor", &cursor];
    topic.widen(2);
    topic.produce([value("new").to(1).at(3)]);
    assert_eq!(klane.ok(&arguments).places(), [(0, 1), (1, 0)]);

    topic.delete();
    topic.create(1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    klane.run(&arguments).fails("bad_cursor", &["recreated"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn records_larger_than_a_page_s_budget_still_come_whole() {
    let topic = Topic::with("large", 2, &[("max.message.bytes", "10000000")]);
    topic.produce((0..8).map(|n| value(n.to_string().repeat(5_000_000)).to(n % 2).at(1 + i64::from(n))));
    let klane = lab::klane().config("[tuning]\nconsume_timeout = '80s'\npage_bytes = '1MB'");
    let page = klane.ok(&["read", &topic.name, "-n", "5"]);
    assert!(
        page.column("value")
            .iter()
            .map(|text| text.as_str().unwrap())
            .eq((3..8).rev().map(|n| n.to_string().repeat(5_000_000)))
    );
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn more_partitions_than_one_reader_fetches_at_a_time() {
    let topic = Topic::new("wide", 300);
    let klane = lab::klane().config("tuning.consume_timeout = '80s'");
    topic.produce((1..=900).map(|n| value("v").to(n % 300).at(n.into())));
    let page = klane.ok(&["read", &topic.name, "-n", "400"]);
    assert_eq!(page.column("timestamp"), (501..=900).rev().collect::<Vec<_>>());
}
