//! Searching through an index, and the views that manage it.

use insta::assert_snapshot;

use super::fixtures::{self, orders};
use super::*;
use crate::engine::index::{Completion, IndexStatus, Indexes, Reclaimed, SyncProgress, SyncReport};
use crate::model::preview::{Excerpt, Preview};
use crate::model::{Hit, HitContent, Problem};
use crate::records::IndexUse;
use crate::tui::state::{EngineNews, Suggestions};

pub type Fetched = Result<Vec<Arc<Record>>, Problem>;

pub fn indexes(sync: Option<SyncProgress>) -> EngineNews {
    let status = |topic: &str, records: u64, sync| {
        let bytes = records * 150;
        let synced_ms = Some(NOW - 95_000);
        let behind = Some(0);
        let status = IndexStatus {
            topic: topic.into(),
            records,
            bytes,
            synced_ms,
            behind,
            sync,
            usable: true,
            ..IndexStatus::default()
        };
        (topic.into(), status)
    };
    let topics = [status("customers", 92_000, None), status("orders", 1_080_000, sync)].into();
    EngineNews::Indexes(Arc::new(Indexes { topics, bytes: 176_000_000, budget: 10_000_000_000 }))
}

/// What the index keeps of them.
pub fn rows(records: Vec<Arc<Record>>, may_be_gone: bool) -> Vec<Hit> {
    let row = |record: Arc<Record>| {
        let excerpt = |bytes, is_json| Excerpt { bytes, format: "json".into(), is_json, is_cut: is_json };
        let key = excerpt(record.key.clone(), false);
        let value = excerpt(record.value.as_ref().map(|value| value[..value.len().min(16)].to_vec()), true);
        let fields = vec![("note".into(), "card declined by issuer".into())];
        let preview = Preview { key, value, size: 512, fields, may_be_gone };
        Hit { content: HitContent::Preview(preview.into()), ..record.into() }
    };
    records.into_iter().map(row).collect()
}

fn found(may_be_gone: bool, count: i64) -> App {
    let mut app = App::showing(100, 14, orders(0..1));
    app.reply(indexes(None));
    app.enter("/declined");
    let summary = ReadSummary { indexed: 1_080_000, scanned: 120, ..ReadSummary::default() };
    app.answer(rows(orders(0..count), may_be_gone), summary);
    app
}

#[test]
fn rows_ask_kafka_for_nothing_until_a_record_is_needed() {
    let mut app = found(false, 3);
    assert_snapshot!("index_rows", app.screen());
    assert!(app.last_read().1.selection.index == IndexUse::Rows && app.asking::<Fetched>().is_none());
    app.keys("y");
    assert_eq!(app.copied(), None);
    app.reply::<Fetched>(Ok(orders(0..1)));
    assert!(app.copied().unwrap().ends_with("issuer\"}"));
    app.keys("j enter");
    app.shows("Fetching the record");
    app.reply::<Fetched>(Ok(orders(1..2)));
    assert!(app.selected_line().contains("card declined by issuer"));
    app.keys("J");
    app.reply::<Fetched>(Ok(Vec::new()));
    app.shows("Kafka no longer has this record");
}

#[test]
fn hits_on_a_compacted_topic_are_marked_until_those_on_screen_are_verified() {
    let mut app = found(true, 100);
    app.shows("≤100 matches");
    app.reply::<Fetched>(Err(fixtures::unreachable()));
    app.shows("100 marked ? may be gone");
    app.wait(3000);
    app.reply::<Fetched>(Ok(orders(1..100)));
    assert!(app.selected_line().contains(">gone"));
    app.shows("86 marked ? may be gone from Kafka · ▲ 1 gone");
    assert!(app.asking::<Fetched>().is_none());
    app.keys("G");
    assert!(app.asking::<Fetched>().is_some());
}

#[test]
fn results_follow_the_typing_and_cancelling_takes_them_back() {
    let mut app = found(false, 3);
    app.keys("/ s t");
    let completions = ["status", "state"].map(|name| Completion { from: 0, text: name.into(), count: Some(7) }).into();
    app.reply(Suggestions { is_quick: true, completions });
    assert_eq!(app.query(), "st");
    app.keys("tab = x");
    app.reply(Suggestions::default());
    assert_eq!(app.query(), "st", "a query that needs a scan waits for Enter");
    app.keys("esc");
    assert_eq!(app.state.scope().unwrap().query_text, "declined");

    app.keys("/ a");
    app.reply(Suggestions { is_quick: true, ..Suggestions::default() });
    let read = app.last_read().0;
    app.keys("enter");
    assert_eq!((app.last_read().0.same_channel(&read), app.depth(), app.query().as_str()), (true, 2, "a"));
}

#[test]
fn opening_a_topic_syncs_it_and_with_the_cluster_down_reads_the_index() {
    let mut app = App::new(80, 14);
    app.reply(indexes(None));
    app.keys("enter");
    app.reply::<Result<SyncReport, Problem>>(Ok(SyncReport::default()));
    app.send(Event::Commit(fixtures::cut_off(app.state.snapshot.clone())));
    assert_eq!(app.last_read().1.selection.index, IndexUse::Offline);
    app.answer(rows(orders(0..2), true), ReadSummary::default());
    app.shows("OFFLINE: only what the index has, synced 1m ago");
    app.keys("enter");
    app.shows("Offline, there is only");
    assert!(app.asking::<Fetched>().is_none());
}

#[test]
fn a_slow_scan_offers_an_index() {
    let mut app = App::showing(80, 14, orders(0..1));
    app.enter("/declined");
    assert!(!app.screen().contains("indexes this topic"));
    app.wait(2000);
    app.shows("i indexes this topic");
    app.keys("i");
    app.shows("Sampling orders");
}

#[test]
fn the_index_view_shows_progress_edits_policies_and_drops_on_the_second_press() {
    let mut app = App::new(100, 14);
    let sync = SyncProgress {
        waiting: None,
        done: 720_000,
        total: 1_200_000,
        rate: Some(160_000.0),
        left: Some(Duration::from_secs(3)),
        background: false,
    };
    app.reply(indexes(Some(sync)));
    app.keys("I");
    assert_snapshot!("indexes", app.screen());
    let waits = |app: &App| app.asking::<Result<Reclaimed, Problem>>().is_some();
    app.keys("p tab x enter");
    assert_snapshot!("policy", app.screen());
    app.keys("esc X k X esc");
    assert!(!waits(&app));
    app.keys("X X");
    app.reply::<Result<Reclaimed, Problem>>(Ok(Reclaimed { bytes: 14_000_000, ..Reclaimed::default() }));
    app.shows("Dropped the index of customers, which freed 14 MB");
}
