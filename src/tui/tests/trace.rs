//! Traces, histories, counts and the histogram, with the test in the engine's place.

use std::sync::Arc;

use super::{App, NOW, fixtures};
use crate::model::histogram::Histogram;
use crate::model::{GapReason, Header, Record};
use crate::payload::Decoder;
use crate::records::aggregate::count::{self, CountFields};
use crate::records::aggregate::versions;
use crate::records::{ReadProgress, ReadSummary, Timeline, TraceTopics};
use crate::tui::components::ScanUpdate;
use crate::tui::state::TimeBounds;
use crate::tui::views::{Traced, ValueCounts};

fn done<T>(result: T, summary: ReadSummary) -> ScanUpdate<T> {
    ScanUpdate::Done(Ok((result, summary)))
}

fn hit(topic: &str, number: i64, value: &str) -> Record {
    Record { topic: topic.into(), ..fixtures::record(number, Some(b"ord-7"), Some(value.as_bytes())) }
}

fn traced(width: u16, height: u16) -> App {
    let mut app = App::showing(width, height, fixtures::orders(7..8));
    app.keys("#");
    app.shows("Trace of ord-7");
    let header = |name: &str, value: &str| Header { name: name.into(), value: Some(value.into()) };
    let headers = vec![
        header("kafka_dlt-exception-fqcn", "a.b.Missing"),
        header("kafka_dlt-exception-message", fixtures::HOSTILE),
    ];
    let hits = [
        hit("orders", 1, r#"{"id":"ord-7","payment":"pay-91","amount":12.50}"#),
        Record { headers, ..hit("orders.dlq", 4, "{}") },
    ];
    let mut timeline = Timeline::new(10);
    timeline.add(&hits.map(Arc::new));
    let readable = ["customers", "orders", "orders.dlq", "payments"].map(Arc::from).into();
    let route = TraceTopics { readable, closed: vec![] };
    let gap = crate::model::Gap { topic: "payments".into(), ..fixtures::gap(GapReason::Timeout) };
    let mut summary = ReadSummary { gaps: vec![gap], indexed: 1_200_000, scanned: 300, ..ReadSummary::default() };
    let statuses = timeline.conclude(&route, None, &mut summary);
    app.reply::<ScanUpdate<Traced>>(done((timeline.hops(), statuses), summary));
    app
}

#[test]
fn a_trace_shows_its_delays_and_what_became_of_each_topic_at_any_size() {
    for (width, height) in [(140, 30), (80, 24)] {
        let app = traced(width, height);
        for words in
            ["+3.711s", "Missing: \\x1b[31m", "○ absent", "✗ unreadable", "≥2 hits", "incomplete", "1 topic not"]
        {
            app.shows(words);
        }
    }
    for (width, height) in [(50, 12), (8, 4), (1, 1)] {
        traced_in_a_small_terminal(width, height);
    }
}

fn traced_in_a_small_terminal(width: u16, height: u16) {
    let mut app = traced(80, 24);
    app.send(super::Event::Resize(ratatui::layout::Size { width, height }));
    app.keys("tab j enter");
    assert_eq!(app.query(), "@any~=\"ord-7\"");
    assert_eq!(app.last_read().1.selection.topics, ["orders.dlq"]);
}

#[test]
fn another_id_is_followed_from_a_hit_and_back_returns_to_it() {
    let mut app = traced(140, 30);
    app.keys("#");
    app.shows("@key, id");
    assert!(!app.screen().contains("12.50"));
    app.keys("j enter");
    app.shows("Trace of pay-91");
    app.keys("esc enter J");
    app.shows("orders.dlq p1 @ 91004");
    app.keys("K j #");
    app.shows("Trace of pay-91");
}

#[test]
fn a_running_trace_is_stopped_before_klane_is() {
    let mut app = App::new(100, 24);
    app.enter(":trace \"a b\" orders,pay*");
    app.shows("Trace of a b");
    assert_eq!(app.state.place(TimeBounds::Fixed).lines, ["trace \"a b\" orders,pay*"]);
    let progress = ReadProgress { done: 500, total: 1000, matched: 0, waiting: None };
    app.reply::<ScanUpdate<Traced>>(ScanUpdate::Progress(progress, None));
    app.shows("500/1.0k");
    app.keys("ctrl-c");
    assert!(app.state.message.is_none());
    let summary = fixtures::with_gap(GapReason::Cancelled);
    app.reply::<ScanUpdate<Traced>>(done(Default::default(), summary));
    app.shows("No record holds it in what could be read");
    app.shows("stopped");
}

#[test]
fn a_history_opens_at_its_newest_version() {
    let mut app = App::showing(100, 24, fixtures::orders(7..8));
    app.keys("@");
    let records = [hit("orders", 4, r#"{"status":"PAID","by":"card"}"#), hit("orders", 1, r#"{"status":"NEW"}"#)];
    let mut summary = ReadSummary::default();
    let versions = versions::conclude(records.map(Arc::new).into(), &Decoder::default(), &mut summary);
    app.reply(done(versions, summary));
    app.shows("History of @key=ord-7 in orders");
    assert!(app.selected_line().contains(r#"status: "NEW" -> "PAID" · +by: "card""#), "{}", app.screen());
}

#[test]
fn a_counted_value_leads_to_its_records_within_the_search() {
    let mut app = App::showing(100, 24, fixtures::orders(0..3));
    app.enter("/a or b");
    app.enter(":values customer.city,tags");
    let fields = CountFields::by(crate::query::Facet::parse_all(["customer.city", "tags"]).unwrap());
    let records = Vec::from_iter(fixtures::orders(0..3).iter().map(|record| Record::clone(record)));
    let (counted, summary) = count::tests::count(fields, &records, Decoder::default(), 1_000_000).unwrap();
    app.reply(done(ValueCounts::of(counted).unwrap(), summary));
    app.shows("1 value in 3 records");
    assert!(["100.0%", "東京", "(absent)"].iter().all(|words| app.selected_line().contains(words)));
    app.keys("enter");
    assert_eq!(app.query(), "(a or b) customer.city=東京 not (tags=* or tags=null)");
}

#[test]
fn a_count_completes_its_fields_and_options_and_can_be_changed() {
    let mut app = App::showing(80, 24, fixtures::orders(0..3));
    app.keys("V");
    app.shows("--at-least");
    app.keys("c i t tab space - - s tab a m tab enter");
    let fields = CountFields::parse(&["customer.city"], &["amount"], &["@key"], None).unwrap();
    app.shows("Sum of amount by customer.city");
    app.keys("V - - d tab @ k tab enter");
    let records = Vec::from_iter(fixtures::orders(0..3).iter().map(|record| Record::clone(record)));
    let (counted, summary) = count::tests::count(fields, &records, Decoder::default(), 1_000_000).unwrap();
    app.reply(done(ValueCounts::of(counted).unwrap(), summary));
    app.shows("DISTINCT");
    assert_eq!(app.state.place(TimeBounds::Fixed).lines, ["values customer.city --stats amount --distinct @key"]);
}

#[test]
fn a_reconcile_takes_over_the_search_and_its_line_asks_the_same_again() {
    let mut app = App::showing(80, 24, fixtures::orders(0..3));
    app.enter("/status=PAID");
    app.enter(":reconcile orders payments --to-query a=\"b c\" --on id=ref --within 90s");
    let line = "reconcile orders payments status=PAID --on id=ref --within 90s --to-query a=\"b c\"";
    assert_eq!(app.state.place(TimeBounds::Fixed).lines, [line]);
    app.keys("^ - - a tab enter");
    assert_eq!(app.state.place(TimeBounds::Fixed).lines, [format!("{line} --all")]);
}

#[test]
fn keys_narrow_a_list_to_a_bar_and_step_over_empty_ones() {
    let mut app = App::showing(80, 24, fixtures::orders(0..1));
    let minute = |ago: i64| (NOW / 60_000 - ago) * 60_000;
    let mut histogram = Histogram::default();
    [50, 50, 30, 10, 0].into_iter().for_each(|ago| histogram.add(minute(ago)));
    let times =
        |app: &App| Some(app.last_read().1.selection).map(|selection| (selection.since, selection.until)).unwrap();
    app.keys("[");
    app.reply(done(histogram, ReadSummary::default()));
    app.shows("1m/bar");
    assert_eq!(times(&app), (Some(minute(10)), Some(minute(9))));
    app.keys("[ [");
    assert_eq!(times(&app), (Some(minute(50)), Some(minute(49))));
    app.shows("2 records from 13:12");
    app.keys("[");
    assert_eq!(times(&app), (None, None));
    app.shows("5 in all");

    app.enter("/declined");
    app.shows("Matches over time");
    assert!(app.asking::<ScanUpdate<Histogram>>().is_some() && !app.screen().contains("5 in all"));
    app.keys("%");
    assert!(!app.screen().contains("over time"));
}
