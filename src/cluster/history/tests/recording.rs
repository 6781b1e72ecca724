//! From snapshots to history.

use tempfile::tempdir;

use super::*;
use crate::cluster::history::stalls::RecordedStall;

#[test]
fn rates_and_lag_are_kept_and_unwatched_times_are_blank() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    let store = store_in(folder.path());
    world.watch(&mut recorder, 30);
    // Suspended, and later cut off from the cluster.
    world.wait(70);
    world.watch(&mut recorder, 20);
    world.is_reachable = false;
    world.wait(5);
    assert!(!world.show(&mut recorder));
    world.is_reachable = true;
    world.wait(5);
    world.watch(&mut recorder, 10);

    assert_eq!(unwatched(&store, span(0, 140)), [span(30, 100), span(120, 130)]);
    let rate = store.curve(&series(Measure::Rate, "orders"), span(0, 140)).unwrap();
    let means = [span(0, 30), span(30, 100), span(100, 140)].map(|span| rate.over(span).map(|it| it.mean));
    assert_eq!(means, [Some(5.0), None, Some(5.0)]);
    let lag = store.curve(&series(Measure::Lag, "billing"), span(0, 140)).unwrap().over(span(0, 30)).unwrap();
    assert_eq!((lag.mean, lag.peak, lag.measured_ms), (100.0, 150.0, 30_000));
}

#[test]
fn each_kind_of_change_is_told_once() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    let steps: [fn(&mut World); 9] = [
        |_| {},
        |world| world.topics.push("refunds"),
        |world| world.topics.truncate(1),
        |world| world.leader = None,
        |world| world.configs.push(("retention.ms", ConfigValue::Text("1000".into()))),
        // A group that cannot be described has lost no member.
        |world| world.members = None,
        |world| world.members = Some(vec!["b"]),
        |world| world.schema_versions = 2,
        |_| {},
    ];
    for step in steps {
        step(&mut world);
        world.watch(&mut recorder, 10);
    }
    assert_eq!(
        changes(&store_in(folder.path())),
        [
            "topic refunds: created, partitions 1",
            "topic refunds: deleted, or no longer visible",
            "leader orders: p0 1 -> none",
            "topic_config orders: retention.ms default -> 1000",
            "group billing: a on h left, b on h joined",
            "schema orders-value: v2 registered (id 12)",
        ]
    );
}

#[test]
fn what_changed_between_two_runs_is_dated_to_the_gap() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    world.watch(&mut recorder(folder.path()), 0);
    world.wait(3600);
    world.leader = Some(2);
    world.watch(&mut recorder(folder.path()), 0);
    let feed = store_in(folder.path()).feed(span(1000, 2000), 10, |_| true).unwrap();
    assert_eq!(Vec::from_iter(feed.changes.iter().map(|it| (it.after, it.at))), [(START, START + 3_600_000)]);
    assert_eq!(feed.unwatched, [span(1000, 2000)]);
}

#[test]
fn a_login_that_sees_less_deletes_nothing() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    world.topics.push("salaries");
    world.watch(&mut recorder(folder.path()), 0);
    world.wait(60);
    (world.topics, world.leader) = (vec!["orders"], Some(2));
    let store = store_in(folder.path());
    let viewer = Viewer { login: 7, listener: 0 };
    world.watch(&mut Recorder::new(store.clone(), HistoryConfig::default(), Tuning::default(), viewer), 0);
    assert_eq!(changes(&store), ["leader orders: p0 1 -> 2"]);
}

#[test]
fn no_secret_is_stored() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    world.watch(&mut recorder, 10);
    let text = |value: &str| ConfigValue::Text(value.into());
    world.configs = vec![
        ("a", ConfigValue::Sensitive),
        ("b", text("https://me:hunter2@metrics")),
        ("c", text("jdbc:db?Password=hunter2")),
        ("d", text(r#"{"token": "hunter2"}"#)),
        ("e", text("plain")),
    ];
    world.watch(&mut recorder, 10);
    let store = store_in(folder.path());
    let known = store.load::<serde_json::Value>("known").unwrap().to_string();
    for stored in [known, changes(&store).concat()] {
        assert!(stored.contains("plain") && !stored.contains("hunter2"), "{stored}");
        assert_eq!(stored.matches("(hidden)").count(), 4);
    }
}

#[test]
fn one_klane_records_and_another_takes_over_from_one_that_is_suspended() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let [mut first, mut second] = [(); 2].map(|()| recorder(folder.path()));
    world.watch(&mut first, 10);
    let old = world.snapshot();
    world.wait(1);
    world.topics.push("refunds");
    assert_eq!((world.show(&mut second), world.show(&mut first)), (false, true));
    world.wait(19);
    // What it holds is older than what the first has seen.
    assert!(second.turn(&old, world.now).unwrap());
    world.watch(&mut second, 10);
    assert!(!world.show(&mut first));

    let store = store_in(folder.path());
    assert_eq!(changes(&store), ["topic refunds: created, partitions 1"]);
    assert_eq!(unwatched(&store, span(0, 40)), [span(10, 30)]);
}

#[test]
fn a_standstill_outlives_the_run_and_ends_with_its_commit() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    world.watch(&mut recorder(folder.path()), 60);
    world.wait(3600);
    (world.stall, world.saw_it_stop) = (None, false);
    let mut later = recorder(folder.path());
    world.watch(&mut later, 10);
    let stood = RecordedStall { since_ms: START + 10_000, end: 50, is_exact: true };
    assert_eq!(later.stalls().of_group("billing").since("orders", 0, 0), Some(stood));
    assert_eq!(store_in(folder.path()).stalls().unwrap().of_group("billing").since("orders", 0, 0), Some(stood));

    world.wait(3600);
    world.committed = 9;
    let mut last = recorder(folder.path());
    world.watch(&mut last, 0);
    assert_eq!(last.stalls().of_group("billing").since("orders", 0, 0), None);
    let stood = last.stalls().of_group("billing").since("orders", 0, 9).unwrap();
    assert_eq!((stood.since_ms, stood.is_exact), (world.now.millis, false));
}

#[test]
fn a_change_that_could_not_be_written_is_written_later() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    world.watch(&mut recorder, 10);
    world.wait(1);
    world.leader = Some(2);
    let obstacle = folder.path().join(format!("changes.{}", world.now.millis + 1));
    std::fs::create_dir(&obstacle).unwrap();
    assert_eq!(recorder.turn(&world.snapshot(), world.now).unwrap_err().code, "history");
    std::fs::remove_dir(obstacle).unwrap();
    world.wait(9);
    world.watch(&mut recorder, 10);
    assert_eq!(changes(&store_in(folder.path())), ["leader orders: p0 1 -> 2"]);
    assert_eq!(unwatched(&store_in(folder.path()), span(0, 30)), []);
}

#[test]
fn a_read_that_keeps_its_table_still_narrows_when_a_change_came() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    let first = world.snapshot();
    recorder.turn(&first, world.now).unwrap();
    world.wait(8);
    recorder.turn(&Snapshot { topology: first.topology.clone(), ..world.snapshot() }, world.now).unwrap();
    world.wait(1);
    world.leader = Some(2);
    world.show(&mut recorder);
    let feed = store_in(folder.path()).feed(span(0, 20), 10, |_| true).unwrap();
    assert_eq!(Vec::from_iter(feed.changes.iter().map(|it| (it.after, it.at))), [(START + 8_000, START + 9_000)]);
}
