//! History of a real cluster.

use serde_json::json;

use crate::support::eventually;
use crate::support::lab::{self, Topic, value};

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn what_changed_while_no_klane_ran_is_found_by_the_next() {
    let klane = lab::klane();
    let topic = Topic::with("changed", 1, &[("retention.ms", "3600000")]);
    let changes = || klane.run(&["changed", &topic.name]).exits(3).column("text");
    assert!(changes().is_empty());
    topic.widen(3);
    klane.ok(&["--writable", "set", "config", "--yes", &topic.name, "retention.ms=7200000"]);
    let expected = [json!("partitions 1 -> 3"), json!("retention.ms 3600000 -> 7200000")];
    eventually("both are seen", || Some(changes()).filter(|seen| expected.iter().all(|it| seen.contains(it))));
    topic.delete();
    eventually("it has gone", || changes().contains(&json!("deleted, or no longer visible")).then_some(()));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_rate_and_a_lag_are_recorded() {
    let klane = lab::klane().config("[history]\nsample_period = '200ms'\n[tuning]\nend_offsets_period = '200ms'");
    let topic = Topic::new("charted", 1);
    let group = lab::unique("charted");
    topic.produce((0..50).map(|number| value(number.to_string())));
    topic.commit(&group, &[(0, 8)]);
    let _recording = klane.spawn(&["history", "record"]);
    let peak = |kind, name| klane.run(&["history", kind, name, "--points", "1"]).exits(3).row()["peak"].as_f64();
    assert_eq!(eventually("the lag is stored", || peak("group", &group)), 42.0);
    assert_eq!(eventually("the rate is stored", || peak("topic", &topic.name)), 0.0);
    eventually("the records show", || {
        topic.produce([value("more")]);
        peak("topic", &topic.name).filter(|rate| *rate > 0.0)
    });
}
