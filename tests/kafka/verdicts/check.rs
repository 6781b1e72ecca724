//! The exit statuses of `check`.

use rdkafka::Message;
use rdkafka::consumer::CommitMode;
use rdkafka::producer::{BaseRecord, Producer};
use serde_json::json;

use super::*;
use crate::support::PATIENCE;

/// Writes to these partitions in turn, one record after each pause.
fn writer(topic: &Topic, partitions: i32, pause: Duration) -> Background {
    let producer = lab::producer(&[]);
    let name = topic.name.clone();
    let mut turn = 0;
    Background::start(move || {
        turn = (turn + 1) % partitions;
        producer.send(BaseRecord::<(), str>::to(&name).partition(turn).payload("v")).unwrap();
        producer.poll(Duration::ZERO);
        std::thread::sleep(pause);
    })
}

/// Takes one record after each pause.
fn reader(consumer: BaseConsumer, pause: Duration) -> Background {
    Background::start(move || {
        consumer.poll(Duration::from_millis(50));
        std::thread::sleep(pause);
    })
}

fn until_committed(klane: &Klane, group: &str, partition: usize) {
    eventually("it has committed", || {
        klane.run(&["group", group]).rows().pop()?["partitions"][partition]["committed"].as_i64()
    });
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_healthy_cluster_passes_within_the_default_watch() {
    const AUTOMATIC: (&str, &str) = ("enable.auto.commit", "true");
    let user = User::new();
    let [level, late, replaying, idle] = ["level", "late", "replaying", "idle"].map(lab::unique);
    let live = Topic::new("live", 3);
    let old = Topic::new("old", 1);
    let settled = Topic::new("settled", 12);
    user.may_use(&live)
        .may_use(&old)
        .may_use(&settled)
        .may_see(&level)
        .may_see(&late)
        .may_see(&replaying)
        .may_see(&idle);
    // Nothing new comes to the last partition, so the group that begins at the end never commits there.
    live.produce(hour_old(5, 3));
    old.produce(hour_old(50_000, 1));
    let producer = settled.transactional();
    producer.begin_transaction().unwrap();
    settled.produce_by(&producer, hour_old(1, 12));
    producer.commit_transaction(PATIENCE).unwrap();
    settled.commit(&idle, &Vec::from_iter((0..12).map(|partition| (partition, 1))));

    let _running = [
        writer(&live, 2, Duration::from_millis(100)),
        reader(member(&level, &[&live], &[AUTOMATIC]), Duration::ZERO),
        reader(member(&late, &[&live], &[AUTOMATIC, ("auto.offset.reset", "latest")]), Duration::ZERO),
        reader(member(&replaying, &[&old], &[AUTOMATIC]), Duration::from_millis(10)),
    ];
    let klane = user.klane(&[]);
    [&level, &late, &replaying].into_iter().for_each(|group| until_committed(&klane, group, 0));
    let run = klane.ok(&["check"]);
    let summary = json!({"type": "summary", "complete": true, "findings": 0, "undecided": [], "unseen": []});
    assert_eq!((run.summary(), klane.ok(&["groups"]).rows().len()), (summary, 4));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_member_that_hangs_after_one_commit_or_before_any_does_not_pass() {
    let topic = Topic::new("hanging", 1);
    let once = lab::unique("once");
    let never = lab::unique("never");
    topic.produce(hour_old(50, 1));
    let hung = member(&once, &[&topic], &[]);
    let _hung_too = member(&never, &[&topic], &[]);
    let message = eventually("a record comes", || hung.poll(Duration::from_millis(50))?.ok());
    hung.commit_message(&message, CommitMode::Sync).unwrap();
    assert!(message.offset() < 10);

    // As a super user, who can tell from `__consumer_offsets` that the one commit is only moments old.
    for group in [&once, &never] {
        let check = |flags: &[&str]| lab::klane().run(&[&["check", group, "--watch", "2s"], flags].concat());
        let summary = check(&[]).exits(3).summary();
        assert_eq!(json!([summary["complete"], summary["undecided"]]), json!([false, [group]]));
        check(&["--critical"]).exits(3);
        check(&["--ignore", "undecided"]).exits(0);
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_new_group_that_has_reached_one_partition_of_six_is_falling_behind() {
    let user = User::new();
    let topic = Topic::new("outpaced", 6);
    let group = lab::unique("new");
    user.may_use(&topic).may_see(&group);
    topic.produce(hour_old(2_000, 6));
    let consumer = member(&group, &[&topic], &[]);
    let mut first = None;
    let _running = [
        writer(&topic, 6, Duration::from_millis(50)),
        Background::start(move || {
            let Some(Ok(message)) = consumer.poll(Duration::from_millis(50)) else { return };
            if *first.get_or_insert(message.partition()) == message.partition() {
                consumer.commit_message(&message, CommitMode::Sync).unwrap();
                std::thread::sleep(Duration::from_millis(150));
            }
        }),
    ];
    let klane = user.klane(&[]);
    eventually("it has committed", || klane.ok(&["group", &group]).row()["lag"].as_i64());
    assert_eq!(klane.run(&["check"]).exits(1).column("kind"), ["falling-behind"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_transaction_that_the_login_cannot_date_is_not_passed() {
    let user = User::new();
    let topic = Topic::new("undated", 1);
    let group = lab::unique("behind");
    grant_to(&user.0, Resource::Topic, &topic.name, Right::Describe);
    topic.commit(&group, &[(0, 0)]);
    let klane = user.may_see(&group).klane(&[]);
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, [value("open")]);
    let unseen = klane.run(&["check", "--watch", "1s"]).exits(3).summary()["unseen"].to_string();
    assert!(unseen.contains("open transactions: ") && unseen.contains("needs Read"), "{unseen}");
}
