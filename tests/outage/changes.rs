//! Changes while a broker dies.

#[path = "../kafka/changes/witness.rs"]
mod witness;

use crate::support::eventually;
use crate::support::lab::{self, Topic};
use crate::support::outage::Outage;
use witness::{change, commits, content, contents, dead_letter, words};

#[test]
#[ignore = "needs Kafka"]
fn changes_follow_a_new_leader_and_say_what_a_lost_one_missed() {
    let mut outage = Outage::begin();
    let group = outage.group_on(2);
    let klane = lab::klane();
    let home = Topic::placed("home", &[&[2, 3, 1]]);
    let dead = Topic::placed("dead", &[&[1]]);
    let split = Topic::placed("split", &[&[1], &[2]]);
    let (originals, letters): (Vec<_>, Vec<_>) = (0..1000).map(|number| dead_letter(&home, 0, number)).unzip();
    dead.produce(letters);
    dead.commit(&group, &[(0, 1)]);

    let redrive =
        klane.spawn(&words(&format!("redrive {} --strip-error-headers --rate 200 --writable --yes", dead.name)));
    eventually("it has begun", || (home.end(0) > 0).then_some(()));
    outage.kill(2);
    redrive.finish().exits(0);
    assert!(contents(&home, 0) == Vec::from_iter(originals.iter().map(content)));

    // The group's coordinator has moved too.
    change(&klane, &format!("reset offsets {group} --to 7")).exits(0);
    assert_eq!(commits(&dead, &group, 1), [Some(7)]);

    let impatient = lab::klane().config("[tuning]\nrequest_timeout = '2s'");
    impatient.file("in", "{\"partition\":0,\"value\":\"a\"}\n{\"partition\":1,\"value\":\"b\"}\n");
    let line = format!("produce {} --file in --input records --keep-partitions", split.name);
    let report = change(&impatient, &line).fails("unavailable", &["1 of 2", "no leader"]).row();
    assert_eq!([&report["steps"][0]["written"], &report["steps"][1]["written"]], [1, 0]);
    assert_eq!(split.end(0), 1);
}
