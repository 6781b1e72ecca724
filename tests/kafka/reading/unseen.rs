//! Records that a read might pass over: late ones, those behind an open transaction, and those that an index outlived.

use rdkafka::admin::TopicReplication;
use rdkafka::producer::Producer;
use serde_json::json;

use crate::support::lab::{self, Sent, Topic, value};
use crate::support::{PATIENCE, eventually, wire};

const NOON: i64 = 1_700_000_000_000;
const HOUR: i64 = 3_600_000;

/// Ten records, this many an hour later, and ten that came late. Gives a time just after the first ten.
fn backfilled(later: i64) -> (Topic, String) {
    let topic = Topic::new("late", 1);
    let ten = |text: &'static str| (0..10).map(move |n| value(format!("{text}-{n}")).key(n.to_string()).at(NOON + n));
    topic.produce(ten("early").chain((0..later).map(|_| value("other").key("x").at(NOON + HOUR))).chain(ten("late")));
    (topic, (NOON + 1_000).to_string())
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn records_that_came_late_count_everywhere() {
    let (topic, until) = backfilled(10);
    let klane = lab::klane();
    let run = |command: &[&str]| klane.ok(&[command, &["--until", &until]].concat());
    for command in [&["read", &topic.name][..], &["search", &topic.name, "@offset>=0"], &["export", &topic.name]] {
        assert_eq!(run(command).rows().len(), 20, "{command:?}");
    }
    assert_eq!(run(&["count", &topic.name]).row()["count"], 20);
    assert_eq!(run(&["trace", "late-3", &topic.name]).summary()["topics"][0]["status"], "found");
    assert_eq!(run(&["latest", &topic.name]).rows()[3]["value"], "late-3");
    let target = Topic::new("target", 1);
    run(&["--writable", "redrive", &topic.name, "--to", &target.name, "--yes"]);
    assert_eq!(target.end(0), 20);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn one_record_from_the_future_hides_nothing_behind_it() {
    let topic = Topic::new("future", 1);
    let group = lab::unique("future");
    let klane = lab::klane();
    let now = jiff::Timestamp::now().as_millisecond();
    topic.produce((0..999).map(|n| value("v").at(if n == 3 { now + HOUR / 2 } else { now - HOUR + n })));
    assert_eq!(klane.ok(&["count", &topic.name, "--until", "-1m"]).row()["count"], 998);
    topic.commit(&group, &[(0, 500)]);
    let lag = klane.run(&["lag", &group, "--watch", "1s"]).row();
    assert!(lag["behind_ms"].as_i64().is_some_and(|behind| (behind - HOUR).abs() < HOUR / 10), "{lag}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_page_takes_the_likely_range_first_and_says_what_it_has_not_checked() {
    let (topic, until) = backfilled(25_000);
    let klane = lab::klane().config("tuning.consume_timeout = '80s'");
    let arguments = ["read", &topic.name, "--until", &until, "-n"];
    let first = klane.run(&[&arguments[..], &["8"]].concat()).exits(3);
    assert_eq!(first.column("offset"), (2..10).rev().collect::<Vec<_>>());
    assert_eq!((first.gaps(), &first.summary()["scanned"]), (json!([["unchecked", 0, 10, 25_020]]), &json!(10)));
    let rest = klane.ok(&[&arguments[..], &["50", "--cursor", &first.cursor("next").unwrap()]].concat());
    assert_eq!(rest.column("offset"), [1, 0].into_iter().chain((25_010..25_020).rev()).collect::<Vec<_>>());

    klane.ok(&["index", "sync", &topic.name]);
    let indexed = klane.ok(&[&arguments[..], &["8"]].concat());
    assert_eq!((&indexed.rows()[0]["value"], &indexed.summary()["scanned"]), (&json!("late-9"), &json!(0)));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_list_says_that_late_records_are_unchecked_until_its_end_is_reached() {
    let topic = Topic::new("late", 1);
    let klane = lab::klane().config("tuning.consume_timeout = '80s'");
    let at = |text: &str, count, millis| vec![value(text).at(millis); count];
    topic.produce([at("early", 1_000, NOON), at("other", 25_000, NOON + HOUR), at("straggler", 1, NOON)].concat());
    let mut pty = klane.on_terminal(&["-t", &topic.name, "--until", &(NOON + 1_000).to_string()]);
    pty.wait_for("late records not checked");
    pty.press("G");
    pty.wait_for("straggler");
    pty.wait_for("more above · ● no gaps");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn timestamps_that_the_broker_sets_spare_the_check() {
    let topic = Topic::with("appended", 1, &[("message.timestamp.type", "LogAppendTime")]);
    topic.produce((0..25_000).map(|_| value("v")));
    let run = lab::klane().ok(&["export", &topic.name, "--until", "-1h"]);
    assert_eq!(json!([run.summary()["records"], run.summary()["scanned"]]), json!([0, 0]));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn what_an_open_transaction_hides_is_a_gap_if_it_could_match() {
    let topic = Topic::new("held", 1);
    let target = Topic::new("target", 1);
    let klane = lab::klane();
    topic.produce([value("before")]);
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, [value("undecided")]);
    topic.produce([value("behind")]);

    let status = |id, code| klane.run(&["trace", id, &topic.name]).exits(code).summary()["topics"][0]["status"].clone();
    assert_eq!([status("behind", 3), status("nowhere", 1), status("before", 0)], ["unreadable", "absent", "found"]);
    assert_eq!(klane.run(&["get", &topic.name, "0", "2"]).exits(3).gaps(), json!([["open_transaction", 0, 2, 3]]));
    klane.run(&["export", &topic.name, "--file", "all.jsonl"]).exits(3);
    assert!(!klane.home().join("all.jsonl").exists());

    let redrive = ["--writable", "redrive", &topic.name, "--to", &target.name, "--yes"];
    assert!(klane.run(&redrive).exits(3).warning("open_transaction").contains("offsets 1-2"));
    assert_eq!(target.end(0), 1);
    producer.commit_transaction(PATIENCE).unwrap();
    eventually("the rest is sent", || (klane.run(&redrive).status == Some(0)).then_some(()));
    assert_eq!(klane.ok(&["export", &target.name]).column("value"), ["before", "undecided", "behind"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_index_counts_nothing_that_a_spell_of_compaction_removed() {
    let topic = Topic::with("compacted-once", 1, &[("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1000")]);
    let keyed = |text: &'static str, keys: std::ops::Range<i32>| {
        keys.map(move |key| value(text).key(key.to_string()).at(1_000))
    };
    topic.produce(keyed("kept", 0..2_000).chain(keyed("old", 2_000..2_050)).chain(keyed("new", 2_000..2_050)));
    topic.produce([value("last").key("last").at(1_000_000)]);
    let klane = lab::klane();
    klane.ok(&["index", "sync", &topic.name]);
    let count = |more: &[&str]| klane.run(&[&["search", &topic.name, "old", "--count"], more].concat());
    assert_eq!(json!([count(&[]).row()["count"], count(&[]).summary()["scanned"]]), json!([50, 0]));

    wire::set_config(wire::TOPIC, &topic.name, "cleanup.policy", "compact");
    eventually("the log is compacted", || (count(&["--no-index"]).row()["count"] == 0).then_some(()));
    wire::set_config(wire::TOPIC, &topic.name, "cleanup.policy", "delete");
    eventually("the brokers know", || {
        (!klane.ok(&["topic", &topic.name]).stdout.contains("\"compact\"")).then_some(())
    });
    assert_eq!(count(&[]).row()["count"], 0);
    klane.ok(&["index", "sync", &topic.name]);
    assert_eq!(klane.ok(&["count", &topic.name]).row()["count"], 2_051);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_dead_letter_counts_as_sent_only_to_the_topic_that_it_went_to() {
    let [letters, wrong, right] = ["letters", "wrong", "right"].map(|stem| Topic::new(stem, 1));
    let klane = lab::klane();
    letters.produce(["a", "b"].map(value));
    for target in [&wrong, &right, &right] {
        klane.ok(&["--writable", "redrive", &letters.name, "--to", &target.name, "--yes"]);
    }
    assert_eq!([wrong.end(0), right.end(0)], [2, 2]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn letters_in_a_topic_that_was_made_again_are_sent_though_the_broker_has_no_topic_ids() {
    use kafka_protocol::messages::ApiKey;
    let letters = Topic::new("letters", 1);
    let target = Topic::new("target", 1);
    let brokers = [1, 2, 3].map(|broker| lab::listener(broker, 0)).join(",");
    let klane = crate::support::klane::Klane::behind(&brokers, |broker| {
        crate::support::proxy::editing(broker, |key, reply| {
            // Each offer is a key, a lowest and a highest version. Metadata has topic ids from version 10 on.
            let mut offers =
                reply.get_mut(14..).filter(|_| key == ApiKey::ApiVersions).unwrap_or_default().chunks_exact_mut(6);
            offers.find(|offer| offer[..2] == [0, ApiKey::Metadata as u8]).into_iter().for_each(|offer| offer[5] = 9);
        })
    });
    let same: Sent = value("poison").at(NOON);
    for sent in [1, 2] {
        letters.produce([same.clone()]);
        klane.ok(&["--writable", "redrive", &letters.name, "--to", &target.name, "--yes"]);
        assert_eq!(target.end(0), sent);
        letters.delete();
        letters.create(1, TopicReplication::Fixed(1), &[]);
    }
}
