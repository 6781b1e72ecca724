//! Keys keep their bytes and their partitions, and tombstones find both.

use super::witness::{change, contents, words};
use crate::support::lab::{self, Sent, Topic, value};

fn keyed(topic: &Topic, partitioner: &str, keys: impl IntoIterator<Item = String>) {
    let records = keys.into_iter().map(|key| Sent { partition: None, ..value(r#"{"a": 1}"#).key(key) });
    topic.produce_by(&lab::producer(&[("partitioner", partitioner)]), records);
}

fn spaced_keys() -> impl Iterator<Item = String> {
    (0..40).map(|id| format!(r#"{{"id": {id}}}"#))
}

/// The partition and the key of each of them.
fn tombstones(topic: &Topic, width: i32) -> Vec<(i32, Vec<u8>)> {
    let of = |partition| contents(topic, partition).into_iter().map(move |record| (partition, record));
    (0..width).flat_map(of).filter(|(_, it)| it.1.is_none()).map(|(partition, it)| (partition, it.0.unwrap())).collect()
}

#[test]
#[ignore = "needs Kafka"]
fn a_copy_keeps_the_spaces_of_json_and_so_each_keys_partition() {
    let from = Topic::new("spaced", 3);
    let to = Topic::new("copy", 3);
    let klane = lab::klane();
    keyed(&from, "murmur2", spaced_keys());
    from.produce_by(
        &lab::producer(&[("partitioner", "murmur2")]),
        [Sent { partition: None, value: None, ..value("").key(r#"{"id": 0}"#) }],
    );
    klane.file("copy", klane.ok(&["export", &from.name]).stdout);
    let plan = change(&klane, &format!("produce {} --file copy", to.name)).exits(0).row();
    assert!(plan["notes"].to_string().contains(r#"value  {\"a\": 1}  (json)"#), "{plan}");
    (0..3).for_each(|partition| assert_eq!(contents(&to, partition), contents(&from, partition)));
}

#[test]
#[ignore = "needs Kafka"]
fn each_partitioner_is_librdkafkas_and_the_topics_own_is_followed() {
    let klane = lab::klane();
    klane.file("keys", spaced_keys().map(|key| format!("{key}={{\"a\": 1}}\n")).collect::<String>());
    for partitioner in ["consistent_random", "fnv1a_random"] {
        let ours = Topic::new("ours", 3);
        let theirs = Topic::new("theirs", 3);
        keyed(&theirs, partitioner, spaced_keys().chain(spaced_keys()));
        change(&klane, &format!("-X partitioner={partitioner} produce {} --file keys -K =", ours.name)).exits(0);
        let plan = change(&klane, &format!("produce {} --file keys -K =", ours.name)).exits(0).row();
        assert!(plan["notes"].to_string().contains(&format!("{partitioner}, which agrees with 40 of")), "{plan}");
        (0..3).for_each(|partition| assert_eq!(contents(&ours, partition), contents(&theirs, partition)));
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_recent_key_is_not_moved_to_another_partition_unasked() {
    let topic = Topic::new("custom", 6);
    let klane = lab::klane();
    let produce = |more: &str| change(&klane, &format!("produce {} --value v {more}", topic.name));
    // Java's partitioner puts this key in p4.
    topic.produce([value("v").key("a").to(0)]);
    produce("-k a").fails("placement", &["last written to p0", "p4"]);
    topic.produce(spaced_keys().map(|key| value("v").key(key).to(0)));
    let plan = produce("-k new --dry-run").exits(0).row();
    assert!(
        plan["notes"].to_string().contains("41 recent keys") && plan["notes"].to_string().contains("another way"),
        "{plan}"
    );
    produce("-k a -X partitioner=murmur2").exits(0);
    assert_eq!(contents(&topic, 4).len(), 1);
}

#[test]
#[ignore = "needs Kafka"]
fn a_tombstone_reaches_its_key_as_that_is_stored() {
    let topic = Topic::new("stored", 3);
    let klane = lab::klane();
    let keys: [(&[u8], i32); 7] = [
        (br#"{"id": 0, "at": "x"}"#, 1),
        (&42_i64.to_be_bytes(), 2),
        (b"twice", 0),
        (b"twice", 2),
        (br#"{"id":1}"#, 0),
        (br#"{"id": 1}"#, 1),
        (b"plain", 1),
    ];
    topic.produce(keys.map(|(key, partition)| value("v").key(key).to(partition)));
    let delete = |more: &str| change(&klane, &format!("produce {} --tombstone {more}", topic.name));
    delete("-k nobody").fails("tombstone", &["does not hold the key nobody", "-p N"]);
    delete("-k plain -p 0").fails("tombstone", &["is in p1, and not in p0"]);
    delete(r#"-k {"id":1}"#).fails("tombstone", &["2 different keys", "eyJpZCI6IDF9 in p1", "--key-format base64"]);
    assert_eq!(tombstones(&topic, 3), []);

    klane.file("keys", "{\"at\":\"x\",\"id\":0}\n42\ntwice\n");
    delete("--file keys").exits(0);
    delete("-k eyJpZCI6IDF9 --key-format base64").exits(0);
    delete("-k nobody -p 0").exits(0);
    let expected = [keys[2], (b"nobody", 0), keys[0], keys[5], keys[1], keys[3]];
    assert_eq!(tombstones(&topic, 3), expected.map(|(key, partition)| (partition, key.to_vec())));
}

#[test]
#[ignore = "needs Kafka"]
fn a_key_that_cannot_be_looked_up_needs_its_partition() {
    let topic = Topic::new("hidden", 2);
    topic.produce([value("v").key("k").to(1)]);
    let config = format!(
        "[clusters.a]\nbootstrap = '{}'\n[[clusters.a.mask]]\ntopics = ['*']\nfields = ['@key']",
        lab::bootstrap()
    );
    let klane = crate::support::klane::Klane::new(&[]).config(&config);
    let line = format!("produce {} -k k --tombstone --dry-run", topic.name);
    klane.run(&words(&line)).fails("masked", &["cannot be looked up", "-p N"]);
    assert_eq!(klane.ok(&words(&format!("{line} -p 1"))).row()["steps"][0]["partition"], 1);
}

#[test]
#[ignore = "needs Kafka"]
fn a_redrive_to_another_topic_follows_its_partitioner_and_shows_its_first_record() {
    let dead = Topic::new("dead", 1);
    let ours = Topic::new("ours", 3);
    let theirs = Topic::new("theirs", 3);
    let klane = lab::klane();
    keyed(&dead, "murmur2", spaced_keys());
    keyed(&ours, "fnv1a_random", spaced_keys());
    keyed(&theirs, "fnv1a_random", spaced_keys().chain(spaced_keys()));
    let plan = change(&klane, &format!("redrive {} --to {}", dead.name, ours.name)).exits(0).row();
    for note in ["fnv1a_random, which agrees with 40 of", r#"key    {\"id\": 0}  (json)"#] {
        assert!(plan["notes"].to_string().contains(note), "{plan}");
    }
    (0..3).for_each(|partition| assert_eq!(contents(&ours, partition), contents(&theirs, partition)));
}
