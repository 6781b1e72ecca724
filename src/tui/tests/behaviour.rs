use super::fixtures::{self, HOSTILE, newest_first, orders};
use super::*;
use crate::model::{GapReason, Hit};
use crate::records::{Order, ReadStart, Resume, TailStart};
use crate::tui::Exit;
use crate::tui::views::TailView;
use crate::tui::widgets::AnyList;
use crate::tui::writer::WriteRequest;

fn exits(app: &App) -> Vec<Exit> {
    app.effects.iter().filter_map(|effect| if let Effect::Exit(exit) = effect { Some(*exit) } else { None }).collect()
}

#[test]
fn sorting_filtering_and_commits_leave_the_selection_on_its_topic() {
    let mut app = App::new(80, 24);
    for keys in ["s", "S", "a", "/ o r d e r s enter", "esc", "/ p a y esc"] {
        app.keys(keys);
        app.send(Event::Commit(fixtures::snapshot(app.now.instant)));
        assert_eq!(app.home().topics.selected_name().unwrap(), "orders", "after {keys}");
    }
}

#[test]
fn the_tail_waits_for_the_selection_to_rest() {
    let mut app = App::new(80, 24);
    app.wait(200);
    app.keys("j");
    app.wait(200);
    assert!(app.started::<TailRequest>().next().is_none());
    app.wait(100);
    let (task, request) = app.last_tail();
    assert_eq!(request.selection.topics, ["orders.dlq"]);
    app.keys("enter");
    assert!(task.is_closed());
}

#[test]
fn marked_or_named_topics_are_searched_together() {
    let mut app = App::new(80, 24);
    app.keys("m j m enter");
    app.enter("/o-7");
    assert_eq!(app.last_read().1.selection.topics, ["orders", "payments"]);
    app.enter(":search cust*,orders status=PAID or x");
    let selection = app.last_read().1.selection;
    assert_eq!(selection.topics, ["cust*", "orders"]);
    assert_eq!(selection.query.unwrap().source(), "status=PAID or x");
}

#[test]
fn arriving_matches_never_move_the_selection_and_back_returns_to_the_page() {
    let mut app = App::showing(80, 24, newest_first(orders(0..50)));
    app.keys("7 j");
    app.enter("/declined");
    let (task, _) = app.last_read();
    app.tell(&task, ReadEvent::Records(Hit::all(newest_first(orders(90..93)))));
    app.keys("n j j j");
    app.tell(&task, ReadEvent::Records(Hit::all(newest_first(orders(0..90)))));
    assert!(app.selected_line().contains("ord-90 "));
    app.keys("esc");
    assert!(app.selected_line().contains("ord-42 ") && task.is_closed());
}

#[test]
fn escape_never_quits_and_stop_takes_two_presses_with_nothing_to_stop() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.enter("/x");
    app.keys("ctrl-c");
    assert_eq!(app.signals::<ReadRequest>(), [Signal::Stop]);
    app.answer(Vec::<Hit>::new(), fixtures::with_gap(GapReason::Cancelled));
    app.shows("No matches before it was stopped");
    app.keys("ctrl-c esc esc esc esc ctrl-c");
    assert_eq!(exits(&app), []);
    app.keys("ctrl-c");
    assert_eq!(exits(&app), [Exit::Signal(2)]);
}

#[test]
fn escape_and_a_quick_key_are_two_keys() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.keys("alt-j");
    assert!(app.selected_line().contains("orders.dlq"));
}

#[test]
fn a_failed_read_shows_its_cause_and_recovers_by_itself() {
    let mut app = App::new(80, 24);
    app.keys("enter");
    let (first, _) = app.last_read();
    app.tell(&first, ReadEvent::Failed(fixtures::unreachable()));
    app.wait(1000);
    assert!(app.last_read().0.same_channel(&first));
    app.wait(2000);
    app.shows("Check that the broker is running.");
    app.answer(orders(0..3), ReadSummary::default());
    app.shows("3 records · ● complete");
}

#[test]
fn the_inspector_copies_and_searches_for_the_value_under_its_cursor() {
    let mut app = App::showing(80, 24, orders(0..1));
    let cases = [
        ("3", "100.10", "amount=100.10"),
        ("5", "9007199254740993", "customer.id=9007199254740993"),
        ("6", "東京", "customer.city=東京"),
        ("1 0", "A-0", "items.sku=A-0"),
    ];
    app.keys("enter");
    for (line, text, term) in cases {
        app.keys(&format!("{line} G y *"));
        assert_eq!((app.copied().unwrap(), app.last_read().1.selection.query.unwrap().source()), (text, term));
        app.keys("esc");
    }
    app.keys("k y");
    assert_eq!(app.copied().unwrap(), r#"{"sku":"A-0"}"#);
    app.keys("tab tab *");
    assert_eq!(app.last_read().1.selection.query.unwrap().source(), "@header.trace=ab0");
}

#[test]
fn a_huge_record_can_be_read_to_its_last_line_and_is_offered_a_file() {
    let value = format!("[{}\"the end\"]", "1234567890123,".repeat(70_000));
    let mut app = App::showing(140, 24, vec![Arc::new(fixtures::record(0, None, Some(value.as_bytes())))]);
    app.keys("y");
    app.shows(":save orders-0-91000.json");
    app.keys("enter");
    assert!(app.effects.iter().any(|effect| matches!(effect, Effect::Write(WriteRequest::SaveValue(..)))));
    assert_eq!(app.copied(), None);
    app.keys("enter");
    app.shows("Laying out");
    app.keys("G");
    app.work();
    app.keys("k");
    assert!(app.selected_line().contains("\"the end\""));
    app.shows("70,002/70,003");
}

#[test]
fn outside_text_is_escaped_wherever_it_shows() {
    const ESCAPED: &str = r"\x1b[31m\x1b]0;x\x07\x00\t\r\u{202e}!";
    let mut app = App::showing(123, 24, fixtures::oddities());
    for keys in ["k", "enter", "tab", "tab"] {
        app.keys(keys);
        app.shows(ESCAPED);
    }
    let mut snapshot = app.state.snapshot.clone();
    let groups = Arc::make_mut(snapshot.groups.as_mut().unwrap());
    Arc::make_mut(groups.by_name.get_mut("mailer").unwrap()).name = HOSTILE.into();
    app.send(Event::Commit(snapshot));
    app.enter(":groups");
    app.shows(ESCAPED);
}

#[test]
fn a_groups_partition_opens_at_its_next_unread_record() {
    let mut app = App::new(80, 24);
    app.keys("2 enter j enter");
    let (_, request) = app.last_read();
    assert!(matches!(
        (request.order, request.start),
        (Order::Oldest, ReadStart::Offset { partition: 1, offset: 339_000 })
    ));
}

#[test]
fn limits_are_checked_and_reach_the_read() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.enter(":partitions 7");
    app.shows("orders has no partition 7. It has 0-2.");
    app.keys("esc");
    app.enter(":partitions 0,2");
    app.enter(":since -1m");
    let selection = app.last_read().1.selection;
    assert_eq!((Vec::from_iter(selection.partitions), selection.since), (vec![0, 2], Some(NOW - 60_000)));
    app.enter(":until -2m");
    app.shows("No time is since");
}

#[test]
fn the_tail_ring_is_bounded_and_holds_still_while_it_is_read() {
    let mut app = App::new(80, 24);
    app.state.setup.tuning.scrollback_bytes = 100 * orders(500..501)[0].footprint();
    app.keys("f");
    app.frame(TailFrame { records: orders(100..200), ..TailFrame::default() });
    app.keys("1 0 k");
    let before = app.screen();
    app.frame(TailFrame { records: orders(200..250), skipped: 7, ..TailFrame::default() });
    assert!(before.lines().skip(2).take(19).eq(app.screen().lines().skip(2).take(19)), "{}", app.screen());
    assert_eq!(app.state.top().downcast::<TailView>().unwrap().len(), 101);

    app.keys("s s s S");
    assert!(app.selected_line().contains("ord-189 "));
    app.keys("g g");
    assert!(app.selected_line().contains("ord-249 "));
    app.enter("/@key=ord-170");
    assert!(app.selected_line().contains("ord-170 ") && app.last_tail().1.selection.query.is_some());
}

#[test]
fn a_search_flows_into_a_tail_that_can_pause_replay_and_jump() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.enter("/declined");
    app.answer(newest_first(orders(0..3)), ReadSummary::default());
    app.keys("f");
    assert!(matches!(app.last_tail().1.start, TailStart::After(_)) && app.selected_line().contains("ord-2 "));

    app.keys("space space space f");
    let steering = [Signal::Pause, Signal::Resume(Resume::Replay), Signal::Pause, Signal::Resume(Resume::Jump)];
    assert_eq!(app.signals::<TailRequest>(), steering);
}

#[test]
fn prompts_recall_earlier_lines_and_never_run_a_paste() {
    let mut app = App::showing(80, 24, orders(0..3));
    ["/alpha", "/beta", "/gamma"].into_iter().for_each(|line| app.enter(line));
    let typed = |app: &App| app.state.prompt.as_ref().unwrap().input.value().to_owned();
    app.keys("/ up up");
    assert_eq!(typed(&app), "beta");
    app.keys("down down a up");
    assert_eq!(typed(&app), "alpha");
    app.keys("esc");
    app.send(Event::Paste("q\r\n:q\r\n".into()));
    assert_eq!((typed(&app).as_str(), exits(&app)), ("q :q", Vec::new()));
}

#[test]
fn a_match_outside_the_field_columns_shows_its_value_in_their_place() {
    let mut app = App::showing(70, 24, orders(0..3));
    app.enter("/declined");
    let text = Arc::new(fixtures::record(9, None, Some(b"declined twice")));
    app.answer([orders(0..1), vec![text]].concat(), ReadSummary::default());
    assert!(!app.screen().contains("VALUE"));
    app.shows("declined twice");
}

#[test]
fn going_to_an_offset_that_holds_no_record_says_so() {
    let mut app = App::showing(80, 24, orders(0..3));
    app.enter(":goto 1@5");
    app.answer(orders(0..3), ReadSummary::default());
    app.shows("No record at p1 @ 5");
}

#[test]
fn warnings_that_come_together_can_all_be_read() {
    let mut app = App::new(80, 24);
    ["first warning", "second warning"].into_iter().for_each(|text| app.state.warn(text));
    app.shows("! shows the rest");
    app.keys("!");
    app.shows("first warning");
}
