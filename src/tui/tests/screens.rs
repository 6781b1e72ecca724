//! Whole screens, compared with the pictures in `snapshots/`. After a change, INSTA_UPDATE=always redraws them.

use insta::assert_snapshot;

use super::fixtures::{self, newest_first, orders};
use super::*;
use crate::model::{GapReason, Hit};
use crate::projection::Projection;
use crate::records::ReadProgress;

fn home(width: u16, height: u16) -> App {
    let mut app = App::new(width, height);
    app.wait(300);
    app.frame(TailFrame { records: orders(0..9), ..TailFrame::default() });
    app.wait(1000);
    app.frame(TailFrame { records: orders(9..11), skipped: 925, ..TailFrame::default() });
    app
}

fn searching(width: u16, height: u16) -> App {
    let mut app = App::showing(width, height, newest_first(orders(0..3)));
    app.enter(r#"/"card declined" amount>=100"#);
    let (task, _) = app.last_read();
    app.tell(&task, ReadEvent::Records(Hit::all(newest_first(orders(0..30)))));
    app.tell(&task, ReadEvent::Progress(ReadProgress { done: 72_000, total: 120_000, matched: 612, waiting: None }));
    app.keys("2 j");
    app
}

#[test]
fn home_at_each_size() {
    assert_snapshot!("home_80x24", home(80, 24).screen());
    assert_snapshot!("home_120x30", home(120, 30).screen());
    assert_snapshot!("home_50x12", App::new(50, 12).screen());
    let mut small = home(80, 24);
    small.keys("shift-tab");
    small.send(Event::Resize(Size { width: 50, height: 12 }));
    assert_snapshot!("tail_50x12", small.screen());
}

#[test]
fn ascii_screens_hold_nothing_else() {
    let mut app = home(80, 24);
    app.state.setup.glyphs = &Glyphs::ASCII;
    assert!(app.screen().is_ascii());
    assert_snapshot!("home_ascii", app.screen());
    for keys in ["?", "!", "esc d", "esc tab enter", ": tab"] {
        app.keys(keys);
        assert!(app.screen().is_ascii(), "{}", app.screen());
    }
}

#[test]
fn a_failing_cluster() {
    let mut app = App::empty(80, 18);
    app.send(Event::Commit(fixtures::cut_off(Projection::default().snapshot())));
    assert_snapshot!("never_connected", app.screen());

    let mut app = home(80, 24);
    app.send(Event::Commit(fixtures::cut_off(app.state.snapshot.clone())));
    app.wait(40_000);
    app.frame(TailFrame { problem: Some(fixtures::unreachable()), ..TailFrame::default() });
    assert_snapshot!("cut_off", app.screen());
}

#[test]
fn details() {
    let mut app = App::new(80, 18);
    app.keys("d");
    assert_snapshot!("topic", app.screen());
    app.enter(":group analytics");
    assert_snapshot!("group", app.screen());
}

#[test]
fn a_search_under_way() {
    assert_snapshot!("search_80x24", searching(80, 24).screen());
    assert_snapshot!("search_140x24", searching(140, 24).screen());
    assert_snapshot!("search_50x12", searching(50, 12).screen());
}

#[test]
fn the_inspector() {
    let mut app = searching(80, 22);
    app.keys("enter");
    assert_snapshot!("inspector", app.screen());
    app.keys("tab tab tab");
    assert_snapshot!("inspector_meta", app.screen());
    app.keys("tab");
    assert_snapshot!("inspector_hex", app.screen());
}

#[test]
fn odd_records_and_a_gap() {
    let mut app = App::new(80, 16);
    app.keys("enter");
    app.answer(fixtures::oddities(), fixtures::with_gap(GapReason::Timeout));
    assert_snapshot!("oddities", app.screen());
    app.keys("!");
    assert_snapshot!("notices", app.screen());
}

#[test]
fn prompts_and_help() {
    let mut app = App::showing(80, 16, newest_first(orders(0..3)));
    app.enter("/status=PAID and (x");
    assert_snapshot!("bad_query", app.screen());
    app.keys("esc : t o tab");
    assert_snapshot!("palette", app.screen());
    app.keys("esc ?");
    assert_snapshot!("help", app.screen());
}
