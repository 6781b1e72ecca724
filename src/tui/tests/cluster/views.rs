//! Lanes, brokers, configs, access and the jump.

use insta::assert_snapshot;

use super::fixtures::{half_broken, hostile, locked_down, sound};
use super::*;
use crate::engine::index::{IndexStatus, Indexes};
use crate::projection::subjects::{Subject, Subjects};
use crate::projection::{GroupKind, LaneId, LaneState, Snapshot};
use crate::tui::components::figures::in_units;
use crate::tui::state::ClusterStatus;

#[test]
fn a_locked_down_cluster_is_sound_and_each_view_says_what_it_lacks() {
    let mut app = App::on(locked_down, 80, 24);
    assert_eq!(app.state.health.status(&app.state.snapshot), ClusterStatus::Healthy);
    app.shows("3 Lanes 6/8 ok");
    app.keys("tab tab");
    assert_snapshot!("nine_lanes", app.screen());
    app.enter(":acls");
    app.shows("ACLs: denied");
    app.shows("It needs Describe on the cluster.");
    app.hides("has no ACLs");
    app.hides("partial");
    app.keys("tab");
    app.shows("5.0 MB/s");
    app.keys("tab");
    app.shows("SCRAM-SHA-512 4096 iterations");
    app.enter(":brokers");
    app.shows("disks: unsupported");
    app.keys("enter");
    app.shows("the broker lacks DescribeLogDirs");
    app.shows("background.threads");
}

#[test]
fn a_failing_lane_keeps_its_rows_and_marks_them() {
    let mut app = App::on(sound, 80, 12);
    app.enter(":acls");
    assert_snapshot!("acls", app.screen());
    let mut snapshot = app.state.snapshot.clone();
    let lane = Arc::make_mut(&mut snapshot.lanes[LaneId::Acls as usize]);
    (lane.state, lane.stale, lane.error) = (LaneState::Failing, true, Some(super::super::fixtures::unreachable()));
    app.send(Event::Commit(snapshot));
    ["STALE", "User:billing", "refused the connection", "lanes 8/9"].into_iter().for_each(|words| app.shows(words));
    app.keys("tab");
    app.hides("STALE");
}

#[test]
fn trouble_stands_out_and_leads_to_its_partition() {
    let mut app = App::on(half_broken, 80, 18);
    app.shows("▲ 2/3 brokers   ✗ 1 offline");
    assert!(app.selected_line().contains("✗ orders"));
    app.enter(":brokers");
    assert_snapshot!("brokers", app.screen());
    app.keys("tab j enter");
    assert_snapshot!("topic_in_trouble", app.screen());
    assert!(app.selected_line().contains("under min"));
}

#[test]
fn a_broker_shows_its_disks_and_configs() {
    let mut app = App::on(sound, 80, 18);
    app.enter(":broker 7");
    app.shows("There is no broker `7`");
    app.keys("esc");
    app.enter(":broker 2");
    app.keys("j");
    assert_snapshot!("broker", app.screen());
}

#[test]
fn a_topics_configs_put_overrides_first_and_fail_alone() {
    let mut app = App::on(sound, 80, 12);
    app.keys("c y");
    assert_eq!(app.copied(), Some("retention.ms=259200000"));
    app.wait(5000);
    assert_snapshot!("configs", app.screen());
    app.keys("esc j j c");
    app.shows("It needs DescribeConfigs on the topic.");
}

#[test]
fn configs_are_read_in_units_only_where_that_is_true() {
    let cases = [
        ("retention.ms", "604800000", Some("7d")),
        ("segment.ms", "5400000", Some("90m")),
        ("flush.ms", "1500", None),
        ("flush.ms", "9223372036854775807", Some("no limit")),
        ("retention.bytes", "-1", Some("no limit")),
        ("local.retention.ms", "-2", None),
        ("socket.send.buffer.bytes", "-1", None),
        ("flush.messages", "5000", None),
    ];
    for (name, value, expected) in cases {
        assert_eq!(in_units(name, value).as_deref(), expected, "{name}={value}");
    }
}

#[test]
fn home_gives_each_index_its_share_and_never_rounds_it_up() {
    let mut app = App::on(sound, 120, 20);
    app.hides("IDX");
    let index = |(topic, usable): (&str, bool)| {
        (topic.into(), IndexStatus { topic: topic.into(), coverage: Some(0.999), usable, ..IndexStatus::default() })
    };
    let topics = [("orders", true), ("customers", false)].map(index).into();
    app.state.indexes = Arc::new(Indexes { topics, ..Indexes::default() });
    assert!(app.selected_line().contains("99%"));
    app.shows("✗ off");
}

#[test]
fn the_header_tells_a_writable_cluster_in_every_view() {
    let mut app = App::on(sound, 80, 20);
    app.shows("read-only");
    app.state.setup.cluster.writable = true;
    app.hides("read-only");
    app.keys("B");
    app.shows("▲ writable");
}

#[test]
fn every_kind_of_group_is_named() {
    let mut app = App::on(sound, 100, 24);
    let mut snapshot = app.state.snapshot.clone();
    let groups = Arc::make_mut(snapshot.groups.as_mut().unwrap()).by_name.values_mut();
    let kinds = [(GroupKind::Classic, "connect"), (GroupKind::Share, "share"), (GroupKind::Streams, "streams")];
    for (group, (kind, protocol)) in groups.zip(kinds) {
        let group = Arc::make_mut(group);
        (group.kind, group.protocol) = (kind, protocol.into());
    }
    app.send(Event::Commit(snapshot));
    app.enter(":groups");
    ["analytics  connect", "billing    share", "mailer     streams"].into_iter().for_each(|words| app.shows(words));
}

#[test]
fn the_jump_reaches_each_kind_of_thing() {
    let jump = |typed: &str, key: &str| {
        let mut app = App::on(sound, 80, 14);
        let subject =
            Subject { name: "invoice-value".into(), versions: None, topics: Vec::new(), referenced_by: Vec::new() };
        let subjects = Some(Arc::new(Subjects { subjects: vec![Arc::new(subject)] }));
        app.send(Event::Commit(Snapshot { subjects, ..app.state.snapshot.clone() }));
        app.keys("'");
        app.type_in(typed);
        app.keys(key);
        app
    };
    assert_snapshot!("jump", jump("ers", "down").screen());
    assert_eq!(jump("odlq", "enter").last_read().1.selection.topics, ["orders.dlq"]);
    jump("cust", "tab").shows("› topic customers");
    jump("bllng", "enter").shows("› group billing");
    jump("kafka-2", "enter").shows("› broker 2");
    let app = jump("invval", "enter");
    app.hides("› jump");
    assert!(app.screen().lines().next().unwrap().contains("invoice-value"));
    jump("zzz", "enter").shows("No name has those letters");
    let mut app = jump("paym", "enter");
    app.keys("esc");
    assert!(app.selected_line().contains("payments"));
}

#[test]
fn the_jump_keeps_its_selection_as_names_arrive_and_underlines_what_matched() {
    let mut app = App::on(sound, 80, 14);
    app.keys("' down down down down down down down");
    let before = app.selected_line();
    assert!(before.contains("broker 1"));
    app.send(Event::Commit(hostile(app.now.instant)));
    assert!(app.selected_line().contains("broker 1"));
    app.type_in("京");
    let buffer = app.buffer();
    let underlined = buffer.content.iter().filter(|cell| cell.modifier.contains(ratatui::style::Modifier::UNDERLINED));
    assert_eq!(underlined.map(|cell| cell.symbol()).collect::<String>(), "京");
}

#[test]
fn a_commit_rebuilds_only_the_lists_whose_tables_changed() {
    let mut app = App::on(sound, 80, 24);
    // A new list is made while the old one stands, so it has another address.
    let lists = |app: &App| (app.home().topics.unfiltered().as_ptr(), app.home().groups.unfiltered().as_ptr());
    let mut rebuilt = |change: fn(Snapshot, Snapshot) -> Snapshot| {
        let before = lists(&app);
        app.send(Event::Commit(change(app.state.snapshot.clone(), sound(app.now.instant))));
        (lists(&app).0 != before.0, lists(&app).1 != before.1)
    };
    assert_eq!(rebuilt(|old, new| Snapshot { acls: new.acls, lanes: new.lanes, ..old }), (false, false));
    assert_eq!(rebuilt(|old, new| Snapshot { offsets: new.offsets, ..old }), (false, true));
    assert_eq!(rebuilt(|old, new| Snapshot { watermarks: new.watermarks, ..old }), (true, false));
    assert_eq!(rebuilt(|old, new| Snapshot { log_dirs: new.log_dirs, ..old }), (true, false));
}
