//! The ledger against a cluster that is only a map of configs.

use super::ledger::Ledger;
use super::remove::left_behind;
use super::*;
use crate::changes::{Item, Step};
use crate::kafka::change::ConfigOwner;
use crate::projection::{
    ConfigEntry, ConfigSet, ConfigSource, ConfigValue, Partition, Reassignments, Topic, TopicId, Topology,
};

const LEADER_RATE: &str = "leader.replication.throttled.rate";
const LEADERS: &str = "leader.replication.throttled.replicas";

/// Its configs are by a broker's id or the topic `t`, and then by key.
#[derive(Default)]
struct Cluster {
    configs: BTreeMap<(String, String), String>,
    moves: BTreeMap<i32, Reassignment>,
    down: Option<i32>,
    ledger: Ledger,
}

impl Cluster {
    fn set(&mut self, owner: &str, key: &str, value: &str) {
        self.configs.insert((owner.into(), key.into()), value.into());
    }

    fn get(&self, owner: &str, key: &str) -> Option<&str> {
        self.configs.get(&(owner.into(), key.into())).map(String::as_str)
    }

    fn read(&self) -> ThrottleConfigs {
        let of = |name: &str, source| -> ConfigSet {
            let own = self.configs.iter().filter(|((owner, _), _)| owner == name);
            own.map(|((_, key), value)| {
                let value = ConfigValue::Text(value.clone());
                Arc::new(ConfigEntry { name: key.clone(), value, source, read_only: false })
            })
            .collect()
        };
        let up = (1..=3).filter(|&id| self.down != Some(id));
        ThrottleConfigs {
            brokers: up.map(|id| (id, of(&id.to_string(), ConfigSource::Broker))).collect(),
            topics: [("t".into(), of("t", ConfigSource::Topic))].into(),
            problems: Vec::new(),
        }
    }

    fn send(&mut self, steps: Vec<Step>) {
        for Step { item, after, .. } in steps {
            let place = match item {
                Item::Config { owner: ConfigOwner::Topic(topic), key } => (topic, key),
                Item::Config { owner: ConfigOwner::Broker(Some(id)), key } => (id.to_string(), key),
                other => panic!("{other} is no throttle"),
            };
            self.configs.remove(&place);
            self.configs.extend(after.text().map(|text| (place, text.to_owned())));
        }
    }

    fn under_way(&self) -> Reassignments {
        self.moves.iter().map(|(&id, one)| (("t".into(), id), one.clone())).collect()
    }

    /// As someone else would, with no throttle.
    fn begin_move(&mut self, partition: i32, from: i32, to: i32) {
        self.moves.insert(partition, Reassignment { replicas: vec![to, from], adding: vec![to], removing: vec![from] });
    }

    /// The steps are not sent yet.
    fn claim(&mut self, partition: i32, rate: u64) -> Vec<Step> {
        let mut throttle = Throttle::default();
        throttle.add(&("t".into(), partition), &self.moves[&partition], rate);
        let configs = self.read();
        self.ledger.claim(partition as u64, &throttle, &configs)
    }

    fn begin_throttled(&mut self, partition: i32, from: i32, to: i32, rate: u64) {
        self.begin_move(partition, from, to);
        let steps = self.claim(partition, rate);
        self.send(steps);
    }

    /// The ledger goes through its file's JSON, as it does when klane is started again.
    fn end(&mut self, partition: i32) {
        self.moves.remove(&partition);
        self.ledger = serde_json::from_str(&serde_json::to_string(&self.ledger).unwrap()).unwrap();
        let configs = self.read();
        let unneeded = self.ledger.unneeded(&self.under_way());
        self.send(unneeded.removal(&configs));
        self.ledger.forget(&unneeded, &configs);
    }
}

#[test]
fn what_someone_else_had_set_is_restored_through_any_number_of_moves() {
    let mut cluster = Cluster::default();
    cluster.set("1", LEADER_RATE, "777");
    cluster.set("t", LEADERS, "9:2,0:1");
    let before = cluster.configs.clone();
    cluster.begin_throttled(0, 1, 2, 5000);
    cluster.begin_throttled(1, 1, 3, 6000);
    assert_eq!((cluster.get("1", LEADER_RATE), cluster.get("t", LEADERS)), (Some("6000"), Some("9:2,0:1,1:1")));
    cluster.end(0);
    assert_eq!([cluster.get("1", LEADER_RATE), cluster.get("2", LEADER_RATE)], [Some("6000"), None]);
    cluster.end(1);
    assert_eq!((cluster.configs, cluster.ledger), (before, Ledger::default()));
}

#[test]
fn someone_elses_move_keeps_klanes_rate_or_gets_its_own_back() {
    let mut cluster = Cluster::default();
    cluster.set("1", LEADER_RATE, "777");
    cluster.begin_throttled(0, 1, 2, 5000);
    cluster.begin_move(7, 1, 2);
    cluster.end(0);
    assert_eq!([cluster.get("1", LEADER_RATE), cluster.get("2", LEADER_RATE)], [Some("777"), Some("5000")]);
    cluster.end(7);
    assert_eq!((cluster.configs.len(), cluster.ledger.is_empty()), (1, true));
}

#[test]
fn a_rate_that_someone_has_changed_since_is_theirs_and_a_wildcard_is_left_alone() {
    let mut cluster = Cluster::default();
    cluster.set("t", LEADERS, "*");
    cluster.begin_throttled(0, 1, 2, 5000);
    assert_eq!(cluster.get("t", LEADERS), Some("*"));
    cluster.set("2", LEADER_RATE, "123456");
    cluster.end(0);
    assert_eq!(Vec::from_iter(cluster.configs.values()), ["123456", "*"]);
    assert!(cluster.ledger.is_empty());
}

#[test]
fn a_broker_that_is_down_is_remembered_until_it_is_back() {
    let mut cluster = Cluster::default();
    cluster.begin_throttled(0, 1, 2, 5000);
    cluster.down = Some(2);
    cluster.end(0);
    assert_eq!((cluster.configs.len(), cluster.ledger.brokers()), (2, [2].into()));
    assert_eq!([0, 1].map(|_| cluster.ledger.mark_overdue(&[2].into()).len()), [1, 0]);
    cluster.down = None;
    cluster.end(0);
    assert!(cluster.configs.is_empty() && cluster.ledger.is_empty());
}

#[test]
fn a_crash_after_any_step_of_a_second_throttle_leaves_nothing_behind() {
    for sent in 0..=6 {
        let mut cluster = Cluster::default();
        cluster.begin_throttled(0, 1, 2, 5000);
        cluster.begin_move(1, 1, 2);
        let mut steps = cluster.claim(1, 6000);
        assert_eq!(steps.len(), 6);
        steps.truncate(sent);
        cluster.send(steps);
        cluster.end(1);
        cluster.end(0);
        assert!(cluster.configs.is_empty() && cluster.ledger.is_empty(), "after {sent}: {:?}", cluster.configs);
    }
}

#[test]
fn deleting_throttles_spares_a_move_and_restores_what_klane_replaced() {
    let mut cluster = Cluster::default();
    cluster.set("1", LEADER_RATE, "777");
    cluster.begin_throttled(0, 1, 2, 5000);
    cluster.moves.clear();
    cluster.begin_move(1, 3, 2);
    cluster.set("t", LEADERS, "0:1,1:3");
    let partition = Partition { id: 0, leader: Some(1), leader_epoch: None, replicas: vec![1], in_sync: vec![1] };
    let topic = Topic { name: "t".into(), id: TopicId::default(), internal: false, partitions: vec![partition] };
    let topology = Topology { topics: [("t".into(), Arc::new(topic))].into(), ..Topology::default() };
    let plan = |cluster: &Cluster| left_behind(&topology, &cluster.under_way(), &cluster.read(), &cluster.ledger).steps;

    cluster.send(plan(&cluster));
    assert_eq!(Vec::from_iter(cluster.configs.values()), ["777", "5000", "5000", "1:3"]);
    cluster.moves.clear();
    cluster.set("t", LEADERS, "*");
    cluster.send(plan(&cluster));
    assert_eq!(Vec::from_iter(cluster.configs.values()), ["777", "*"]);
}

#[test]
fn the_first_format_of_the_ledger_is_read() {
    let stored = r#"{"rates":[{"broker":2,"side":"leader","before":null,"set":["5000"],"is_overdue":false}],"replicas":[{"change":3,"topic":"t","side":"follower","added":[{"partition":0,"broker":2}]}],"moves":[["t",0]]}"#;
    assert_eq!(serde_json::to_string(&serde_json::from_str::<Ledger>(stored).unwrap()).unwrap(), stored);
}
