use super::*;
use crate::projection::Reassignment;
use crate::projection::evidence::{
    OpenTransaction, RecentWrites, TransactionProducer, TransactionStatus, is_dead_letter_topic,
};

fn summaries(snapshot: &Snapshot) -> Vec<String> {
    let line = |it: Finding| format!("{} {}: {}", it.kind.name(), it.subject.name(), it.text.summary);
    findings(snapshot, &CheckOptions::listing(usize::MAX)).value.listed.into_iter().map(line).collect()
}

fn with_topic(change: impl Fn(&mut Topic), gained: &[u64]) -> Vec<String> {
    let mut snapshot = Scene::new(3).snapshot();
    let topology = Arc::make_mut(snapshot.topology.as_mut().unwrap());
    let mut topic = Topic::clone(&topology.topics["orders"]);
    change(&mut topic);
    let recent =
        Arc::new(RecentWrites { topics: [(topic.name.clone(), gained.to_vec())].into(), ..RecentWrites::default() });
    topology.topics = [(topic.name.clone(), Arc::new(topic))].into();
    summaries(&Snapshot { evidence: Some(Arc::new(Evidence { recent, ..Evidence::default() })), ..snapshot })
}

#[test]
fn a_hot_partition_needs_both_skew_and_traffic() {
    assert_eq!(
        with_topic(|_| (), &[500, 9000, 500]),
        ["hot-partition orders: p1 takes 90% of the writes to 3 partitions"]
    );
    assert!(with_topic(|_| (), &[0, 90, 0]).is_empty());
    assert!(with_topic(|_| (), &[6000, 9000, 5000]).is_empty());
}

#[test]
fn a_dead_letter_topic_is_a_finding_only_while_it_grows() {
    let rename = |topic: &mut Topic| topic.name = "orders.DLT".into();
    assert_eq!(with_topic(rename, &[0, 2, 1]), ["dead-letters orders.DLT: gained 3 dead letters in 10m"]);
    assert!(with_topic(rename, &[0, 0, 0]).is_empty());
    assert_eq!(["dlq-x", "x_dead_letters", "handlq", "deadline"].map(is_dead_letter_topic), [true, true, false, false]);
}

#[test]
fn a_broker_that_is_down_comes_before_what_it_causes() {
    let lose = |topic: &mut Topic| {
        topic.partitions[0] =
            Partition { id: 0, leader: None, leader_epoch: None, replicas: vec![2], in_sync: vec![2] };
        topic.partitions[1].replicas.push(2);
    };
    let expected = [
        "broker-down broker 2: is down, which leaves 2 partitions short of a replica",
        "offline orders: 1 partition offline",
        "under-replicated orders: 1 partition under-replicated",
    ];
    assert_eq!(with_topic(lose, &[]), expected);
}

#[test]
fn a_replica_that_is_being_added_is_not_missed_but_an_old_one_is() {
    let judged = |in_sync: &[i32]| {
        let mut snapshot = Scene::new(1).snapshot();
        let topology = Arc::make_mut(snapshot.topology.as_mut().unwrap());
        topology.brokers.extend([2, 3].map(|id| Broker { id, ..topology.brokers[0].clone() }));
        let reassignment = Reassignment { replicas: vec![3, 1, 2], adding: vec![3], removing: Vec::new() };
        topology.reassignments = Some([(("orders".into(), 0), reassignment)].into_iter().collect());
        let partition = &mut Arc::make_mut(topology.topics.get_mut("orders").unwrap()).partitions[0];
        (partition.replicas, partition.in_sync) = (vec![3, 1, 2], in_sync.to_vec());
        let row = topic_rows(&snapshot).remove(0);
        let behind = broker_rows(&snapshot)[2].out_of_sync;
        (row.replicas, row.moving, behind, summaries(&snapshot).len())
    };
    assert_eq!([judged(&[1, 2]), judged(&[1])], [(2, 1, 0, 0), (2, 0, 0, 1)]);
}

#[test]
fn a_transaction_hangs_only_if_its_coordinator_disowns_it_or_no_timeout_is_that_long() {
    let kinds = |minutes: i64, status: fn(i64) -> TransactionStatus| {
        let mut scene = Scene::new(1);
        let now = scene.now_ms();
        let began = scene.now_ms() - minutes * 60_000;
        let holder =
            Some(Ok(TransactionProducer { producer_id: 7, last_write_ms: Some(began), status: status(began) }));
        let open = OpenTransaction {
            topic: "orders".into(),
            partition: 0,
            offset: 5,
            end: 9,
            first_seen_ms: now,
            was_seen_to_begin: false,
            holder,
        };
        (scene.evidence.read_at_ms, scene.evidence.transactions) = (now, vec![open]);
        scene.kinds()
    };
    let ongoing =
        |began_ms| TransactionStatus::Ongoing { id: "tx".into(), began_ms, timeout: Duration::from_secs(3600) };
    assert!(kinds(1, ongoing).is_empty());
    assert_eq!(kinds(30, ongoing), ["open-transaction"]);
    assert_eq!(kinds(3, |_| TransactionStatus::Disowned { id: "tx".into() }), ["hanging-transaction"]);
    assert_eq!(kinds(3, |_| TransactionStatus::Unlisted), ["open-transaction"]);
    assert_eq!(kinds(16, |_| TransactionStatus::Unlisted), ["hanging-transaction"]);
}

#[test]
fn what_was_not_read_is_said() {
    let snapshot = Scene::new(1).snapshot();
    let gaps =
        |snapshot| Vec::from_iter(findings(snapshot, &CheckOptions::listing(9)).coverage.gaps.iter().map(|it| it.what));
    assert_eq!(gaps(&snapshot), ["lag"]);
    assert_eq!(gaps(&Snapshot::default()), ["groups", "lag as time, open transactions and recent writes"]);
}

#[test]
fn of_ten_thousand_findings_all_are_counted_and_only_those_asked_for_are_told() {
    let found = findings(&Scene::new(2).abandoned_by(10_000), &CheckOptions::listing(8)).value;
    assert_eq!((found.total, found.critical, found.listed.len()), (10_000, 0, 8));
}
