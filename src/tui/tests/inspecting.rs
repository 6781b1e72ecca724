//! The inspector's tree, and what can be done with the value under its cursor.

use insta::assert_snapshot;

use super::fixtures::{self, HOSTILE, orders};
use super::*;

const FAILURE: &str = r#"{"error":"IllegalStateException: no stock\n\tat shop.Stock.take(Stock.java:42)\n\tat shop.Main.run(Main.java:7)",
    "payload":"{\"order\":{\"id\":7,\"note\":\"gift\"}}","attempts":[1,2,3]}"#;

fn inspecting(value: &str) -> App {
    let mut app = App::showing(80, 20, vec![Arc::new(fixtures::record(0, None, Some(value.as_bytes())))]);
    app.keys("enter");
    app
}

fn paged(app: &App) -> &str {
    let Some(Effect::Terminal(TerminalRequest::Page(text))) = app.effects.last() else { panic!("nothing was paged") };
    text
}

#[test]
fn a_stack_trace_shows_as_lines_and_json_in_a_string_opens_on_request() {
    let mut app = inspecting(FAILURE);
    assert_snapshot!("stack_trace", app.screen());
    app.keys("3 G y");
    assert!(app.copied().unwrap().starts_with("IllegalStateException: no stock\n\tat shop"));
    app.keys("enter j enter");
    assert_snapshot!("json_in_a_string", app.screen());
    app.keys("3 j y");
    assert_eq!(app.copied(), Some("gift"));
    app.keys("*");
    assert_eq!(app.query(), "\"gift\"");
}

#[test]
fn folds_and_the_cursors_field_carry_over_to_the_next_record() {
    let mut app = App::showing(80, 24, orders(0..2));
    app.keys("enter 6 G enter");
    assert!(app.selected_line().contains(r#"▸ "customer": {2 fields},"#), "{}", app.screen());
    app.keys("y");
    assert!(app.copied().unwrap().starts_with(r#"{"id":9007199254740993,"#));
    app.keys("J");
    app.shows("107.10");
    assert!(app.selected_line().contains("{2 fields}"));
    app.keys("-");
    app.shows(r#""items": [1 item],"#);
    app.keys("+");
    app.shows(r#""sku": "A-1""#);
}

#[test]
fn a_search_within_the_record_finds_names_and_what_was_folded() {
    let mut app = App::showing(80, 24, orders(0..1));
    app.keys("enter -");
    let reads = app.last_read().0;
    app.enter("/sku");
    assert!(app.selected_line().contains("A-0"));
    app.enter("/c");
    app.shows("of 5");
    app.keys("G n");
    assert!(app.selected_line().contains("CANCELLED"));
    app.enter("/nowhere");
    app.shows("not on this tab");
    app.keys("esc");
    app.shows("[Value]");
    assert!(app.last_read().0.same_channel(&reads));
}

#[test]
fn a_field_becomes_a_path_a_filter_or_a_column() {
    let mut app = App::showing(100, 24, orders(0..2));
    app.keys("enter 6 G .");
    assert_eq!(app.copied(), Some("customer.city"));
    app.keys("c esc");
    assert!(app.selected_line().contains("ord-0 東京"), "{}", app.screen());
    app.enter("/a or b");
    app.answer(orders(0..2), ReadSummary::default());
    app.shows("customer.city");
    app.keys("enter 2 G &");
    assert_eq!(app.query(), "(a or b) status=CANCELLED");
    app.answer(orders(0..2), ReadSummary::default());
    app.keys("x");
    assert!(app.query().ends_with(" not @key=ord-0"));
    app.answer(orders(1..2), ReadSummary::default());
    app.enter(":columns amount, @nothing");
    app.shows("`@nothing` is not a field");
    app.keys("esc");
    app.enter(":columns");
    app.keys("c");
    app.shows(":columns  ");
}

#[test]
fn two_marked_records_are_compared() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.keys("D");
    app.shows("A diff needs two records");
    app.keys("m j j D");
    app.work();
    assert_snapshot!("record_diff", app.screen());
    app.keys("n n");
    assert!(app.selected_line().contains(r#"-     "amount": 100.10"#));
}

#[test]
fn the_pager_gets_every_line_and_no_control_character() {
    let mut app = inspecting(FAILURE);
    app.keys("- v");
    app.work();
    assert!(paged(&app).contains("\n      at shop.Main.run") && paged(&app).contains("\n    2,\n"), "{}", paged(&app));
    let mut app = inspecting(HOSTILE);
    app.keys("v");
    app.work();
    assert_eq!(paged(&app), "\\x1b[31m\\x1b]0;x\\x07\\x00\\t\\r\\u{202e}!\n");
}

#[test]
fn a_large_record_is_never_laid_out_between_two_keys() {
    let mut app = inspecting(&format!(r#"{{"big":[{}0],"last":"needle"}}"#, "1234567890123,".repeat(20_000)));
    app.shows("Laying out");
    app.work();
    app.enter("/needle");
    app.keys("j");
    assert!(app.selected_line().contains("\"big\""), "the old layout takes keys:\n{}", app.screen());
    app.work();
    assert!(app.selected_line().contains("needle"));
    app.send(Event::Resize(Size { width: 40, height: 12 }));
    app.work();
    assert!(app.selected_line().contains("needle"));
}

#[test]
fn the_headers_tab_shows_springs_binary_headers_as_numbers_and_times() {
    let headers = vec![
        crate::payload::tests::header("kafka_dlt-original-offset", 70_000_i64.to_be_bytes()),
        crate::payload::tests::header("kafka_dlt-original-timestamp", 1_700_000_000_000_i64.to_be_bytes()),
        crate::payload::tests::header("own", 1_i32.to_be_bytes()),
    ];
    let mut app =
        App::showing(80, 20, vec![Arc::new(crate::model::Record { headers, ..fixtures::record(0, None, None) })]);
    app.keys("enter tab tab");
    app.shows("kafka_dlt-original-offset     70000");
    app.shows("kafka_dlt-original-timestamp  2023-11-14T22:13:20.000Z");
    app.shows("hex 00 00 00 01");
}
