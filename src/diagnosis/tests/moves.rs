use super::*;
use crate::projection::{LogDirs, MoveSizes, Reassignment};

const MB: u64 = 1_000_000;
const FOLLOWER_RATE: &str = "follower.replication.throttled.rate";
const FOLLOWERS: &str = "follower.replication.throttled.replicas";

/// Each partition moves from broker 1 to 2. Its figures are megabytes on the two, earlier and now.
pub fn moving(seconds: u64, partitions: &[[u64; 4]]) -> Snapshot {
    let mut snapshot = Scene::new(partitions.len().max(1) as i32).snapshot();
    let topology = Arc::make_mut(snapshot.topology.as_mut().unwrap());
    topology.brokers.push(Broker { id: 2, ..topology.brokers[0].clone() });
    let mut log_dirs = LogDirs::default();
    let topic = Arc::make_mut(topology.topics.get_mut("orders").unwrap());
    for (partition, figures) in topic.partitions.iter_mut().zip(partitions) {
        partition.replicas = vec![2, 1];
        let [earlier, now] = [0, 2].map(|at| [(1, figures[at] * MB), (2, figures[at + 1] * MB)].into());
        let sizes = MoveSizes { now, earlier, span: Duration::from_secs(seconds) };
        log_dirs.moves.insert(("orders".into(), partition.id), sizes);
    }
    let reassignment = Reassignment { replicas: vec![2, 1], adding: vec![2], removing: vec![1] };
    topology.reassignments = Some(log_dirs.moves.keys().map(|name| (name.clone(), reassignment.clone())).collect());
    Snapshot { log_dirs: Some(Arc::new(log_dirs)), ..snapshot }
}

/// Broker 2 takes these replicas at 10 MB/s.
pub fn throttled(mut snapshot: Snapshot, source: ConfigSource, replicas: &str) -> Snapshot {
    let set = |name: &str, value: &str, source| {
        let value = ConfigValue::Text(value.into());
        Ok([Arc::new(ConfigEntry { name: name.into(), value, source, read_only: false })].into_iter().collect())
    };
    let configs = Arc::make_mut(snapshot.configs.as_mut().unwrap());
    configs.brokers.insert(2, set(FOLLOWER_RATE, "10000000", source));
    configs.topics.get_mut("orders").unwrap().1 = set(FOLLOWERS, replicas, ConfigSource::Topic);
    snapshot
}

fn seconds_left(snapshot: &Snapshot) -> Vec<Option<u64>> {
    move_rows(snapshot).iter().map(|row| row.time_left.map(|time| time.as_secs())).collect()
}

fn kinds(snapshot: &Snapshot) -> Vec<&'static str> {
    findings(snapshot, &CheckOptions::listing(9)).value.listed.iter().map(|finding| finding.kind.name()).collect()
}

#[test]
fn with_no_throttle_the_time_to_go_follows_what_the_copy_gains() {
    let snapshot = moving(2, &[[1000, 100, 1020, 220], [50, 0, 50, 0]]);
    assert_eq!(seconds_left(&snapshot), [Some(16), None]);
    let row = topic_detail(&snapshot, "orders").unwrap().partitions.remove(0).moving.unwrap();
    assert_eq!((row.bytes, row.throttle, row.progress().unwrap()), (Some(1020 * MB), None, "800 MB left, 16s".into()));
}

#[test]
fn moves_share_what_new_records_leave_of_a_throttle_and_a_burst_does_not_count() {
    let snapshot = throttled(moving(1, &[[998, 0, 1000, 200], [80, 0, 80, 0]]), ConfigSource::Broker, "0:2,1:2");
    assert_eq!(seconds_left(&snapshot), [Some(110), Some(20)]);
    assert!(kinds(&snapshot).is_empty());
}

#[test]
fn a_steady_pace_below_the_throttle_counts_and_none_at_all_is_said() {
    let snapshot = throttled(moving(60, &[[1000, 0, 1000, 100], [80, 9, 90, 12]]), ConfigSource::Broker, "*");
    assert_eq!(seconds_left(&snapshot), [Some(540), None]);
    assert_eq!(move_rows(&snapshot)[1].state, MoveState::NotGaining);
}

#[test]
fn a_move_to_a_broker_that_is_down_is_blocked_and_its_figures_are_blank() {
    let mut snapshot = moving(5, &[[100, 0, 100, 50]]);
    Arc::make_mut(snapshot.topology.as_mut().unwrap()).brokers.pop();
    Arc::make_mut(snapshot.log_dirs.as_mut().unwrap())
        .moves
        .values_mut()
        .for_each(|sizes| sizes.now.retain(|&id, _| id != 2));
    let row = move_rows(&snapshot).remove(0);
    assert_eq!((row.state, row.brokers_down, row.bytes_left, row.time_left), (MoveState::Blocked, vec![2], None, None));
    assert_eq!(kinds(&snapshot), ["broker-down", "move-blocked"]);
}

#[test]
fn a_throttle_with_no_move_is_left_behind_unless_it_is_meant_to_stay() {
    let idle = |source, replicas| throttled(moving(0, &[]), source, replicas);
    for (source, replicas) in
        [(ConfigSource::Broker, "0:2"), (ConfigSource::Broker, ""), (ConfigSource::Cluster, "0:2")]
    {
        assert_eq!(kinds(&idle(source, replicas)), ["throttle-left-behind"]);
    }
    assert!(kinds(&idle(ConfigSource::Cluster, "0:1")).is_empty());
    let mut with_wildcard = idle(ConfigSource::Broker, "*");
    let topology = Arc::make_mut(with_wildcard.topology.as_mut().unwrap());
    let partition = &mut Arc::make_mut(topology.topics.get_mut("orders").unwrap()).partitions[0];
    (partition.replicas, partition.in_sync) = (vec![1, 2], vec![1, 2]);
    assert!(kinds(&with_wildcard).is_empty());
}

#[test]
fn a_throttle_is_not_judged_while_the_moves_are_unknown() {
    let mut snapshot = throttled(moving(0, &[]), ConfigSource::Broker, "0:2");
    Arc::make_mut(snapshot.topology.as_mut().unwrap()).reassignments = None;
    let answer = findings(&snapshot, &CheckOptions::listing(9));
    assert!(answer.value.listed.is_empty() && answer.coverage.gaps.iter().any(|gap| gap.what == "throttles"));
    assert!(answers::reassignments(&snapshot).is_err());
}
