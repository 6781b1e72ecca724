//! The index on real Kafka: whatever happens to the topic or the files, a search gives what a scan gives.

mod kills;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rdkafka::admin::TopicReplication;
use rdkafka::producer::Producer;
use rustix::process::Signal;
use serde_json::json;

use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::{PATIENCE, eventually};

fn orders(numbers: std::ops::Range<i64>, partitions: i64) -> impl Iterator<Item = Sent> {
    numbers.map(move |id| {
        let body = json!({"id": id, "status": if id % 10 == 0 { "PAID" } else { "NEW" }, "token": format!("{:032x}", fastrand::u128(..))});
        value(body.to_string()).key(format!("o-{id}")).to((id % partitions) as i32).at(1_600_000_000_000 + id)
    })
}

fn filled(stem: &str, records: i64) -> (Topic, Klane) {
    let topic = Topic::with(stem, 2, &[("retention.ms", "-1")]);
    topic.produce(orders(0..records, 2));
    (topic, lab::klane())
}

fn sync(klane: &Klane, topic: &Topic, flags: &[&str]) -> Run {
    klane.ok(&[&["index", "sync", &topic.name], flags].concat())
}

/// Checks a search and its count against a scan, and gives how many records it scanned and had from the index.
#[track_caller]
fn agrees(klane: &Klane, topic: &Topic, query: &str) -> (u64, u64) {
    let search = |flags: &[&str]| klane.run(&[&["search", &topic.name, query], flags].concat());
    let planned = search(&[]);
    let plain = search(&["--no-index"]);
    assert_eq!((planned.status, &planned.stdout), (plain.status, &plain.stdout), "{query}: {}", planned.stderr);
    let exported = |flags: &[&str]| {
        let run = klane.run(&[&["export", &topic.name, query], flags].concat());
        (std::collections::BTreeSet::from_iter(run.stdout.lines().map(str::to_owned)), run.summary()["indexed"].clone())
    };
    let (lines, indexed) = exported(&[]);
    assert_eq!((lines, json!(0)), exported(&["--no-index"]), "{query}");
    assert_eq!(indexed == 0, planned.summary()["indexed"] == 0, "{query}");
    assert_eq!(search(&["--count"]).row()["count"], plain.rows().len(), "{query}");
    let summary = planned.summary();
    (summary["scanned"].as_u64().unwrap(), summary["indexed"].as_u64().unwrap())
}

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let inside = |path: PathBuf| if path.is_dir() { files(&path, ending) } else { vec![path] };
    let all = fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|entry| inside(entry.path()));
    let mut found: Vec<PathBuf> = all.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
    found.sort();
    found
}

fn status(klane: &Klane, field: &str) -> u64 {
    klane.ok(&["index", "status"]).rows().iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn new_records_new_partitions_retention_and_a_recreated_topic_give_no_stale_hit() {
    let (topic, klane) = filled("index-life", 200);
    assert_eq!(sync(&klane, &topic, &[]).row()["added"], 200);
    assert_eq!(agrees(&klane, &topic, "status=PAID or id>190"), (0, 200));
    let first = klane.ok(&["search", &topic.name, "status=PAID", "-n", "3"]);
    let second =
        klane.ok(&["search", &topic.name, "status=PAID", "-n", "2", "--cursor", &first.cursor("next").unwrap()]);
    assert_eq!(second.column("key"), ["o-160", "o-150"]);

    topic.widen(3);
    topic.produce(orders(200..230, 3));
    topic.delete_before(0, 50);
    assert_eq!(agrees(&klane, &topic, "status=PAID"), (30, 150));
    assert_eq!(sync(&klane, &topic, &[]).row()["records"], 180);

    topic.delete();
    topic.create(2, TopicReplication::Fixed(1), &[("retention.ms", "-1")]);
    topic.produce(orders(1000..1300, 2));
    assert_eq!(agrees(&klane, &topic, "id<1010"), (300, 0));
    assert!(sync(&klane, &topic, &[]).warning("index").contains("earlier topic"));
    topic.delete();
    eventually("gc drops the index", || (klane.ok(&["index", "gc"]).row()["freed"] != 0).then_some(()));
    assert_eq!(status(&klane, "records"), 0);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn hits_that_compaction_took_are_neither_given_nor_counted() {
    let eager = [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1000")];
    let topic = Topic::with("index-compacted", 1, &eager);
    let klane = lab::klane();
    topic.produce((0..100).map(|number| value("old").key(format!("k{}", number % 2)).at(1_000)));
    sync(&klane, &topic, &[]);
    topic.produce([value("new").key("k1").at(1_000)]);
    // A batch of its own, so that it alone stays in the active segment.
    topic.produce([value("roll").key("z").at(900_000)]);
    eventually("the log is compacted", || (klane.ok(&["export", &topic.name]).rows().len() == 3).then_some(()));
    agrees(&klane, &topic, "old");
    assert_eq!(klane.ok(&["search", &topic.name, "old"]).column("offset"), [98]);
    assert_eq!(klane.ok(&["latest", &topic.name]).column("offset"), [98, 100, 101]);
    assert_eq!(klane.ok(&["latest", &topic.name, "old"]).column("offset"), [98]);
    assert_eq!(klane.ok(&["search", &topic.name, "old", "--preview"]).column("verified"), [false; 100]);
    assert_eq!(sync(&klane, &topic, &[]).row()["added"], 2);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn latest_reads_few_records_through_the_index_and_gives_what_a_scan_gives() {
    let topic = Topic::with("index-latest", 2, &[("retention.ms", "-1")]);
    let klane = lab::klane();
    let version = |number: i64| {
        let (key, status) = (number % 50, ["NEW", "PAID", "SENT"][(number % 3) as usize]);
        let sent = value(json!({"n": number, "status": status}).to_string()).at(1_600_000_000_000 + number);
        // One key moves to the other partition, and some records have none.
        let sent = sent.to(((key + i64::from(number == 957)) % 2) as i32);
        if key == 49 { sent } else { sent.key(format!("k{key}")) }
    };
    let scanned = |arguments: &[&str]| {
        let latest = |flags: &[&str]| klane.ok(&[&["latest", &topic.name], arguments, flags].concat());
        let (planned, plain) = (latest(&[]), latest(&["--no-index"]));
        assert_eq!((&planned.stdout, planned.messages("warning")), (&plain.stdout, plain.messages("warning")));
        (planned.rows().len(), planned.summary()["scanned"].as_u64().unwrap())
    };
    topic.produce((0..1000).map(version));
    sync(&klane, &topic, &[]);
    assert_eq!(scanned(&[]), (49, 49 + 1 + 20));
    assert_eq!(scanned(&["--until", "1600000000500"]), (49, 49 + 10));
    assert_eq!(scanned(&["n=10 or n=960 or n=961"]), (2, 2));
    assert_eq!(scanned(&["n=907"]), (0, 2));
    assert_eq!(scanned(&["nothing=1"]), (0, 0));
    assert_eq!(scanned(&["status=PAID"]).0, 16);

    topic.produce((1000..1011).map(version));
    assert_eq!(scanned(&["n=960 or n=961"]), (1, 2 + 11));
    assert_eq!(scanned(&["n=1005"]), (1, 1 + 11));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn aborted_records_are_in_no_index_of_committed_ones() {
    let topic = Topic::new("index-aborted", 1);
    let klane = lab::klane();
    let producer = topic.transactional();
    for is_kept in [true, false] {
        producer.begin_transaction().unwrap();
        topic.produce_by(&producer, [value("paid")]);
        if is_kept { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }.unwrap();
    }
    eventually("the markers are written", || (topic.end(0) == 4).then_some(()));
    sync(&klane, &topic, &[]);
    assert_eq!(agrees(&klane, &topic, "paid"), (0, 1));
    let other = klane.ok(&["search", &topic.name, "paid", "--isolation", "uncommitted"]);
    assert!(other.rows().len() == 2 && other.warning("index").contains("isolation"));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn others_search_during_a_sync_and_a_killed_one_resumes() {
    let (topic, klane) = filled("index-killed", 3000);
    let running = klane.spawn(&["index", "sync", &topic.name, "--max-rate", "20"]);
    running.message(|message| message["type"] == "progress" && message["left_ms"].is_u64());
    eventually("something is committed", || (status(&klane, "records") > 0).then_some(()));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(agrees(&klane, &topic, "status=PAID").0 > 0));
        }
    });
    running.signal(Signal::KILL);
    running.finish();
    let kept = status(&klane, "records");
    assert_eq!(sync(&klane, &topic, &[]).row()["added"], 3000 - kept);
    assert_eq!(agrees(&klane, &topic, "id=1 or id=2998"), (0, 3000));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_full_disk_and_damaged_files_are_reported_and_made_good() {
    let (topic, klane) = filled("index-damage", 8000);
    let inner = klane.command(&["index", "sync", &topic.name]);
    let mut cramped = Command::new("bash");
    cramped
        .args(["-c", "trap '' XFSZ; ulimit -f 70; exec \"$@\"", "-"])
        .arg(inner.get_program())
        .args(inner.get_args());
    let output = cramped.env_clear().env("HOME", klane.home()).output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("disk_full"),
        "{output:?}"
    );
    assert_eq!(sync(&klane, &topic, &[]).row()["records"], 8000);

    for ending in [".seg", "catalog/db", "index.json"] {
        let file = &files(&klane.data_dir(), ending)[0];
        let mut bytes = fs::read(file).unwrap();
        let most = bytes.len() * 9 / 10;
        bytes[..most].fill(0xA5);
        fs::write(file, bytes).unwrap();
        let search = klane.ok(&["search", &topic.name, "id=1 or id=0"]);
        let repair = sync(&klane, &topic, &[]);
        // A search reads the catalogue's copy, so only a sync meets damage to sled.
        let warned = if ending == "catalog/db" { &repair } else { &search };
        assert!(search.rows().len() == 2 && warned.warning("index").contains("damaged"), "{ending}");
        assert_eq!(repair.row()["records"], 8000, "{ending}");
        let search = klane.ok(&["search", &topic.name, "id=1"]);
        assert!(search.messages("warning").is_empty() && search.summary()["scanned"] == 0, "{ending}: {search:?}");
    }

    fs::write(&files(&klane.data_dir(), "index.json")[0], r#"{"format":2}"#).unwrap();
    let contents =
        || files(&klane.data_dir(), "").into_iter().map(|it| (fs::read(&it).unwrap(), it)).collect::<Vec<_>>();
    let before = contents();
    assert!(klane.ok(&["search", &topic.name, "id=1"]).warning("index").contains("Upgrade"));
    klane.run(&["index", "sync", &topic.name]).fails("index_newer", &["Upgrade"]);
    klane.run(&["index", "drop", "--all"]).fails("index_newer", &["untouched"]);
    klane.ok(&["index", "gc"]);
    assert!(before == contents());
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_tighter_policy_and_the_budget_give_space_back() {
    let (topic, klane) = filled("index-policy", 8000);
    let estimate = sync(&klane, &topic, &["--dry-run"]).row();
    assert_eq!((&estimate["fields"][0]["name"], &estimate["records"]), (&json!("token"), &json!(8000)));
    sync(&klane, &topic, &["--pin"]);
    let whole = status(&klane, "bytes");
    klane.ok(&["index", "policy", &topic.name, "--leave-out", "token", "--max-records", "4000"]);
    assert!(status(&klane, "records") == 4000 && status(&klane, "bytes") < whole * 2 / 3);
    assert_eq!(agrees(&klane, &topic, "id=7999 or id=1"), (4000, 4000));
    assert_eq!(agrees(&klane, &topic, "token=abc*"), (8000, 0));
    assert_eq!(sync(&klane, &topic, &["--leave-out", "", "--max-records", "all"]).row()["records"], 8000);

    let klane = klane.config("[index]\nbudget = \"200KB\"\n");
    assert!(klane.ok(&["index", "gc"]).warning("index").contains("pinned"));
    klane.ok(&["index", "policy", &topic.name, "--unpin"]);
    assert!(klane.ok(&["index", "gc"]).warning("index").contains("oldest"));
    assert!(status(&klane, "bytes") <= 200_000);
    agrees(&klane, &topic, "id=7999 or id=1");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn masked_values_never_reach_the_index_and_an_unmasked_one_is_not_used() {
    let topic = Topic::new("index-masked", 1);
    topic.produce([value(r#"{"id":1,"email":"ann@example.com"}"#)]);
    let cluster = format!("default_cluster = \"c\"\n[clusters.c]\nbootstrap = \"{}\"\n", lab::bootstrap());
    let klane = Klane::new(&[]).config(&cluster);
    sync(&klane, &topic, &[]);
    let klane = klane.config(&format!("{cluster}[[clusters.c.mask]]\nfields = [\"email\"]\n"));
    klane.run(&["search", &topic.name, "ann", "--preview"]).exits(1);
    klane.run(&["search", &topic.name, "ann", "--offline"]).fails("index_stale", &["masking"]);
    sync(&klane, &topic, &[]);
    klane.run(&["search", &topic.name, "ann", "--offline"]).exits(1);
    assert_eq!(klane.ok(&["search", &topic.name, "id=1", "--offline"]).row()["preview"], r#"{"id":1,"email":"***"}"#);
}
