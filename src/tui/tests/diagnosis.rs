//! Findings on Home and in their list, the blockage, and who has read a record.

use std::sync::Arc;
use std::time::Duration;

use insta::assert_snapshot;

use super::{App, NOW, fixtures};
use crate::diagnosis;
use crate::diagnosis::tests::Scene;
use crate::engine::diagnosis::Blockage;
use crate::model::{ErrorCode, Problem};
use crate::payload::Decoder;
use crate::projection::Snapshot;
use crate::tui::state::Event;

/// `billing` is stuck on partition 1 of `orders`.
fn stuck(width: u16, height: u16) -> App {
    let mut app = App::empty(width, height);
    let mut scene = Scene::at(3, (app.now.instant - Duration::from_secs(20), NOW - 20_000));
    scene.commits[1] -= 7200;
    scene.run(20, |partition, commit, end, _| if partition == 1 { commit } else { end - 3 });
    app.send(Event::Commit(Snapshot { lanes: fixtures::snapshot(app.now.instant).lanes, ..scene.snapshot() }));
    app
}

fn blockage(value: &[u8]) -> Result<Blockage, Problem> {
    let broken = |number| Arc::new(fixtures::record(number, Some(b"ord-9"), Some(value)));
    let unread = [vec![broken(10)], fixtures::orders(11..14), vec![broken(16)]].concat();
    let examination = diagnosis::examine(&fixtures::orders(0..9), &unread, &Decoder::default());
    Ok(Blockage { committed: 28_800, examination, is_limited: false, gaps: Vec::new() })
}

#[test]
fn healthy_lanes_make_room_for_the_findings_and_come_back_when_asked_or_failing() {
    let mut app = stuck(80, 24);
    app.shows("✗ billing  stuck on orders p1 for at least 18s");
    app.shows("3 Lanes 3/3 ok");
    assert!(!app.screen().contains("watermarks"));
    app.keys("3");
    app.wait(2000);
    app.shows("watermarks");
    app.keys("esc");
    app.send(Event::Commit(fixtures::cut_off(app.state.snapshot.clone())));
    app.shows("refused the connection");
}

#[test]
fn a_finding_leads_to_its_blockage_and_the_record() {
    let mut app = stuck(90, 22);
    app.keys("E");
    assert_snapshot!("findings", app.screen());
    app.keys("y");
    assert!(app.copied().unwrap().contains("it belongs to worker-1 on 192.0.2.1"));
    app.keys("enter");
    app.reply(blockage(br#"{"status":"PAID","amount":184,10,"note":"ring twice"}"#));
    assert_snapshot!("blockage", app.screen());
    app.keys("j enter");
    app.shows("orders p1 @ 91016");
    app.shows("[Value]");
}

#[test]
fn a_record_that_is_not_on_screen_is_not_offered_for_skipping() {
    let mut app = stuck(90, 22);
    app.keys("E enter");
    app.reply(blockage(b"{").map(|found| Blockage { committed: 28_799, ..found }));
    app.keys("g s");
    app.shows("Look at that record before you skip it");
    app.reply(blockage(b"{"));
    app.keys("g s");
    app.shows("to unlock it");
}

#[test]
fn json_that_did_not_parse_is_traced_by_its_key() {
    let mut app = stuck(90, 22);
    app.keys("E enter");
    app.reply(blockage(br#"{"status":"PAID","amount":184,10}"#));
    app.keys("enter #");
    app.shows("Trace of ord-9");
}

#[test]
fn a_group_opens_on_its_stuck_partition_where_enter_shows_the_blockage() {
    let mut app = stuck(100, 20);
    app.enter(":group billing");
    assert!(app.selected_line().contains("stuck ≥18s"), "{}", app.screen());
    app.keys("enter");
    app.reply::<Result<Blockage, Problem>>(Err(Problem::new(ErrorCode::Denied, "this user needs Read", "Ask for it.")));
    app.shows("blockage of billing at orders p1");
    app.shows("this user needs Read");
}

#[test]
fn a_partition_that_is_stuck_with_no_commit_says_so_in_place_of_a_blockage() {
    let mut app = App::empty(120, 20);
    let mut scene = Scene::at(3, (app.now.instant - Duration::from_secs(40), NOW - 40_000));
    scene.commits[1] = -1;
    scene.run(40, |partition, commit, end, _| if partition == 1 { commit } else { end - 3 });
    app.send(Event::Commit(Snapshot { lanes: fixtures::snapshot(app.now.instant).lanes, ..scene.snapshot() }));
    app.keys("E enter");
    app.shows("it is unknown which record it is at");
    app.enter(":group billing");
    app.shows("stuck: no commit, up to");
}

#[test]
fn hostile_records_are_drawn_as_text_at_any_size() {
    for (width, height) in [(1, 1), (20, 5), (50, 12), (200, 60)] {
        let mut app = stuck(width, height);
        app.keys("E enter");
        app.reply(blockage(format!("{{\"東京\":{}", fixtures::HOSTILE).as_bytes()));
        assert!(!app.screen().contains(['\x1b', '\x07', '\u{202e}']));
        app.keys("enter esc esc esc");
    }
}

#[test]
fn an_open_record_says_which_groups_have_committed_past_it() {
    let mut record = fixtures::record(0, None, Some(b"{}"));
    record.offset = 399_500;
    let mut app = App::showing(80, 24, vec![Arc::new(record)]);
    app.keys("enter");
    for words in ["● committed past it: mailer", "▲ analytics: 100 before it", "▲ billing: 60k before it"] {
        app.shows(words);
    }
}

#[test]
fn a_large_cluster_is_judged_off_the_screens_thread_and_keys_ask_for_no_more() {
    let mut app = App::empty(80, 24);
    app.send(Event::Commit(Scene::at(2, (app.now.instant, NOW)).abandoned_by(10_000)));
    let is_judging = |app: &App| app.asking::<(diagnosis::Answer<diagnosis::Findings>, Duration)>().is_some();
    assert!(is_judging(&app) && !app.screen().contains("Nothing wrong"));
    app.work();
    app.shows("▲ 10,000");
    app.shows("9,996 more");
    app.keys("tab j j k");
    assert!(!is_judging(&app));
}
