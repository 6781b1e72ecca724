//! A failed sink: its finding, the list, its details, and the changes that it is offered.

use std::sync::Arc;
use std::time::Duration;

use insta::assert_snapshot;

use super::{App, NOW, fixtures, has_raw_text};
use crate::diagnosis::tests::Scene;
use crate::projection::connectors::{
    ConnectCluster, Connector, ConnectorKind, ConnectorSetting, ConnectorTask, Connectors, Failure, RunState,
    RunStatus, Sink, Subscription,
};
use crate::projection::{LaneHealth, LaneId, Snapshot};
use crate::tui::state::Event;

/// The sink's group is `billing`, whose commit has stopped in partition 1 of `orders`.
fn failed_sink(name: &str, cause: &str) -> App {
    let mut app = App::empty(80, 24);
    app.state.setup.cluster.writable = true;
    let mut scene = Scene::at(3, (app.now.instant - Duration::from_secs(20), NOW - 20_000));
    scene.commits[1] -= 7200;
    scene.run(20, |partition, commit, end, _| if partition == 1 { commit } else { end - 3 });
    let running = RunStatus { state: RunState::Running, worker: Some("connect-1:8083".into()), failure: None };
    let trace = format!("a.Outer: wrapped\n\tat a.Task.put(Task.java:7)\nCaused by: {cause}");
    let failure = Failure { root_cause: cause.into(), thrown_as: Some("Outer: wrapped".into()), trace };
    let failed = RunStatus { state: RunState::Failed, failure: Some(failure), ..running.clone() };
    let setting = |key: &str, value: &str| ConnectorSetting {
        key: key.into(),
        value: value.into(),
        has_secret: value == "(hidden)",
    };
    let connector = Connector {
        id: name.into(),
        name: name.into(),
        class: Some("com.example.JdbcSink".into()),
        tasks: vec![ConnectorTask { id: 0, status: running.clone() }, ConnectorTask { id: 1, status: failed }],
        status: running,
        kind: ConnectorKind::Sink(Sink {
            group: "billing".into(),
            subscription: Subscription::Topics(["orders".into()].into()),
            dead_letter_topic: Some("orders.dlq".into()),
        }),
        config: vec![setting("store.phrase", "(hidden)"), setting("topics", "orders")],
        overrides_brokers: false,
        unassigned_since: None,
        read_at: app.now.instant,
    };
    let cluster = ConnectCluster { connectors: vec![Arc::new(connector)], ..ConnectCluster::default() };
    let mut lanes = fixtures::snapshot(app.now.instant).lanes;
    lanes.push(Arc::new(LaneHealth { id: LaneId::Connect, ..LaneHealth::clone(&lanes[0]) }));
    let connectors = Some(Arc::new(Connectors { clusters: vec![cluster] }));
    app.send(Event::Commit(Snapshot { lanes, connectors, ..scene.snapshot() }));
    app
}

#[test]
fn its_finding_replaces_that_of_its_group_and_leads_to_the_blockage() {
    let mut app = failed_sink("to-db", "SQLException: value too long");
    app.shows("to-db  task 1 failed: SQLException: value too long");
    app.keys("E");
    assert!(!app.screen().contains("stuck"), "{}", app.screen());
    app.keys("enter");
    app.shows("blockage of billing at orders p1");
    app.keys("g s");
    app.shows("Skip a sink's record");
}

#[test]
fn a_topic_leads_to_its_connector_and_that_to_the_stack_trace() {
    let mut app = failed_sink("to-db", "SQLException: value too long");
    app.enter(":topic orders");
    app.shows("read by ✗ to-db failed");
    app.keys("K");
    assert_snapshot!("connectors", app.screen());
    app.keys("enter");
    assert_snapshot!("connector", app.screen());
    app.keys("enter");
    app.shows("at a.Task.put(Task.java:7)");
    app.keys("esc");
    app.shows("store.phrase");
}

#[test]
fn a_secret_is_typed_unseen_and_never_filled_in_with_its_placeholder() {
    let mut app = failed_sink("to-db", "SQLException");
    app.enter(":connector to-db");
    app.keys("c R enter");
    app.shows("This field is required");
    app.send(Event::Paste("open sesame".into()));
    assert!(!app.screen().contains("sesame") && !app.screen().contains("(hidden)"), "{}", app.screen());
}

#[test]
fn outside_text_stays_text() {
    let mut app = failed_sink(fixtures::HOSTILE, fixtures::HOSTILE);
    for keys in ["E", "K", "enter", "enter"] {
        app.keys(keys);
        assert!(!has_raw_text(&app.buffer()), "{}", app.screen());
    }
    app.shows("Stack trace of task 1");
}
