//! `e`: records in the background, and any view as a report or a table.

use insta::assert_snapshot;

use super::fixtures::{self, orders};
use super::*;
use crate::engine::decoding::{ExportEvent, ExportRequest, Exported};
use crate::model::{ErrorCode, GapReason, Problem};
use crate::records::ReadProgress;

fn progress(done: u64) -> ExportEvent {
    ExportEvent::Progress(ReadProgress { done, total: 2000, matched: 20, waiting: None })
}

/// Presses `e`, then these keys in the field of the format, and gives the file that was written.
fn exported(app: &mut App, choice: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    app.effects.clear();
    app.keys("e ctrl-u");
    app.send(Event::Paste(path.display().to_string()));
    app.keys(&format!("tab {choice} enter"));
    app.work();
    app.shows("Exported");
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn an_export_asks_before_it_overwrites_and_then_frees_the_screen() {
    let mut app = App::showing(80, 16, orders(0..3));
    app.keys("e tab right");
    assert_snapshot!("export", app.screen());
    // The offered name would be shown with the folder that the tests run in.
    app.keys("shift-tab ctrl-u");
    app.send(Event::Paste("/exports/orders.csv".into()));
    app.keys("enter");
    app.reply(ExportEvent::Failed(Problem::new(ErrorCode::Exists, "", "")));
    app.keys("enter");
    app.shows("Overwrite it? y/n");
    assert!(app.asking::<ExportEvent>().is_none());
    app.keys("y");
    app.reply(progress(0));
    assert_eq!(app.depth(), 1);
    app.keys("esc");
    app.reply(progress(500));
    app.shows("exporting 25%");

    app.keys("q");
    app.shows("The export to /exports/orders.csv would leave no file.");
    assert!(!app.effects.iter().any(|effect| matches!(effect, Effect::Exit(_))));
    app.keys("q enter e");
    app.shows("500/2.0k read");
    app.keys("n");
    assert!(app.asking::<ExportEvent>().is_some());
    app.keys("e y");
    assert!(app.asking::<ExportEvent>().is_none());
}

#[test]
fn an_export_with_gaps_writes_no_file_until_the_user_agrees() {
    let mut app = App::showing(80, 16, orders(0..3));
    let summary = ReadSummary { records: 9, gaps: vec![fixtures::gap(GapReason::Timeout)], ..ReadSummary::default() };
    let done = |bytes| ExportEvent::Done(Box::new(Exported { summary: summary.clone(), bytes, undecoded: 0 }));
    app.keys("e enter");
    app.reply(progress(0));
    app.reply(done(None));
    app.keys("j");
    app.shows("not exported (e)");
    app.keys("e");
    app.shows("No file was written");
    app.keys("y");
    let allowed: Vec<bool> = app.started::<ExportRequest>().map(|started| started.task.allow_gaps).collect();
    assert_eq!(allowed, [false, true]);
    app.reply(done(Some(900)));
    assert!(app.state.message.as_ref().unwrap().text.ends_with(".jsonl; the read had 1 gap"));
}

#[test]
fn a_report_has_the_rows_beyond_the_screen_and_every_gap() {
    let mut app = App::new(50, 12);
    app.keys("enter");
    let gaps = vec![fixtures::gap(GapReason::Timeout), fixtures::gap(GapReason::Unavailable)];
    app.answer(orders(0..14), ReadSummary { gaps, ..ReadSummary::default() });
    assert_snapshot!("report", exported(&mut app, "left"));
}

#[test]
fn a_table_has_exact_figures_and_no_marks() {
    let mut app = App::new(80, 24);
    app.wait(300);
    assert!(app.state.scope().is_some(), "the tail has begun");
    assert_snapshot!("topics_csv", exported(&mut app, "right"));
    let lines = exported(&mut app, "left");
    let rows: Vec<serde_json::Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let topics = &app.state.snapshot.topology.as_ref().unwrap().topics;
    assert!(!rows.is_empty());
    for row in rows {
        assert_eq!(row["part"], topics[row["name"].as_str().unwrap()].partitions.len());
    }
}
