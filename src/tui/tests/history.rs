//! Charts, the feed of changes, hand-over and coming back.

use super::{App, NOW, fixtures};
use crate::cluster::history::{ChangeFeed, ClusterChange, Curve, Measurement, TimeSpan};
use crate::config::CliOverrides;
use crate::config::user_state::places::{AbandonedPlace, Place, PlaceEntry};
use crate::model::Problem;
use crate::records::{ReadStart, ReadSummary};
use crate::tui::state::{Event, TimeBounds};

fn minutes_ago(from: i64, to: i64) -> TimeSpan {
    TimeSpan { from: NOW - from * 60_000, to: NOW - to * 60_000 }
}

fn browsing() -> App {
    let records = (0..5).rev().map(|number| fixtures::record(number, None, Some(b"{}")).into());
    let mut app = App::showing(100, 24, records.collect());
    app.state.setup.cluster.launched = Some("prod-eu".into());
    app.state.setup.cluster.overrides = CliOverrides { bootstrap: Some("k:9092".into()), ..CliOverrides::default() };
    app
}

#[test]
fn a_chart_tells_zero_from_unwatched() {
    let mut app = App::new(72, 16);
    app.keys("~");
    let steady = |span, value| (span, Measurement::steady(value, span, false));
    let curve = Curve(vec![steady(minutes_ago(60, 40), 0.0), steady(minutes_ago(20, 0), 1500.0)]);
    app.reply((minutes_ago(60, 0), Ok::<_, Problem>(curve)));
    app.shows("orders · records/s · last 1h");
    app.shows(&format!("0 {}{}{}", "▁".repeat(21), " ".repeat(19), "█".repeat(21)));
    app.shows("to 14:02:11 · mean 1.5k · peak 1.5k");
    app.keys("3 0 k");
    app.shows("· ▲ not watched");
    app.keys("enter");
    assert!(matches!(app.last_read().1.start, ReadStart::Time(at) if (NOW - 1_900_000..NOW - 1_700_000).contains(&at)));
}

#[test]
fn the_feed_lists_changes_and_blanks_and_opens_what_changed() {
    let mut app = App::new(110, 20);
    app.enter(":changed 13:00");
    let change = serde_json::json!({"at": NOW - 60_000, "after": NOW - 1_800_000, "kind": "topic_config", "name": "orders",
        "action": "changed", "details": [{"field": "retention.ms", "old": null, "new": "1\u{1b}[2J"}]});
    let changes = vec![serde_json::from_value::<ClusterChange>(change).unwrap()];
    let feed = ChangeFeed { changes, limited: false, unwatched: vec![minutes_ago(30, 2)] };
    app.reply((minutes_ago(62, 0), Ok::<_, Problem>(feed)));
    app.shows("Changed · since 13:00:00");
    app.shows(r"by 14:01:11  topic_config  orders  retention.ms default -> 1\x1b[2J");
    app.shows("not watched for 28m, until 14:00:11");
    app.shows("Between 13:32:11 and 14:01:11");
    let lines = app.state.place(TimeBounds::Fixed).lines;
    assert_eq!(lines, ["changed 2024-05-01T13:00:00.000Z..2024-05-01T14:02:11.000Z"]);
    app.keys("enter");
    assert_eq!(app.state.place(TimeBounds::Fixed).lines, ["topic orders"]);
}

#[test]
fn a_handed_over_command_has_absolute_bounds_and_no_secret() {
    let mut app = browsing();
    let overrides = &mut app.state.setup.cluster.overrides;
    overrides.properties = ["security.protocol=SASL_SSL", "sasl.password=hunter2"].map(String::from).into();
    (overrides.registry, overrides.writable) = (Some("https://me:hunter2@registry".into()), true);
    app.enter(r#"/name="O'Neil" @time>-1h"#);
    app.wait(60_000);
    app.keys("L");
    assert_eq!(
        app.copied().unwrap(),
        r#"klane -b k:9092 -X security.protocol=SASL_SSL --registry https://registry -t orders -q 'name="O'\''Neil" @time>2024-05-01T13:02:11.000Z' --until 2024-05-01T14:03:11.000Z"#
    );
    app.shows("leaves out sasl.password, the login in --registry");
}

#[test]
fn every_place_leads_back_to_itself() {
    for line in
        [":topic orders", ":group billing", ":groups", ":brokers", ":queries", ":changed -2h", ":chart -6h group a b"]
    {
        let mut app = App::new(100, 24);
        app.enter(line);
        let place = app.state.place(TimeBounds::Fixed);
        let mut other = App::empty(100, 24);
        other.state.go_to_place(place.clone()).unwrap();
        other.send(Event::Commit(fixtures::snapshot(other.now.instant)));
        assert_eq!(other.state.place(TimeBounds::Fixed), place, "{line}");
        assert!(other.state.resume_point(false).place.is_some(), "{line}");
    }
}

#[test]
fn a_command_from_another_can_only_open_views() {
    for line in ["probe", "quit", "save /tmp/x", "ctx other", "nonsense"] {
        let place = Place { lines: vec![line.into()], ..Place::default() };
        assert_eq!(App::new(80, 24).state.go_to_place(place).unwrap_err().code, "usage");
    }
}

#[test]
fn resume_returns_to_the_open_record() {
    let mut cut_off = browsing();
    cut_off.keys("j j enter");
    let place = cut_off.state.resume_point(false).place.unwrap();
    assert_eq!(cut_off.state.resume_point(true).place, None);

    let mut app = App::new(100, 24);
    let entry = PlaceEntry { run: 1, process: 1, over_ssh: true, cluster: "prod-eu".into(), at: NOW - 300_000, place };
    app.reply(Ok::<_, Problem>(Some(AbandonedPlace { entry, is_running: false })));
    app.shows(":resume returns to orders, where you were 5m ago");
    app.enter(":resume");
    let request = app.last_read().1;
    assert!(
        matches!(request.start, ReadStart::Offset { partition: 2, offset: 91_002 })
            && request.selection.until.is_none()
    );
    app.answer(vec![std::sync::Arc::new(fixtures::record(2, None, Some(b"{}")))], ReadSummary::default());
    assert_eq!(app.state.key_context(), crate::tui::keys::KeyContext::Inspector);
    assert_eq!(app.state.resume_point(false).settled, Some(NOW - 300_000));
}
