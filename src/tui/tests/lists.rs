//! Filters, sorts and columns, and handing them over.

use super::fixtures::{self, newest_first, orders, record};
use super::session::{Rig, runtime};
use super::*;
use crate::config::user_state::places::Place;
use crate::projection::{Snapshot, Topic, Topology};
use crate::tui::state::TimeBounds;
use crate::tui::widgets::AnyList;

fn topics(app: &App) -> Vec<&str> {
    (0..app.home().topics.len()).map(|index| &*app.home().topics.row(index).name).collect()
}

#[test]
fn a_list_is_filtered_by_globs_regexes_and_their_opposites() {
    let mut app = App::new(80, 24);
    for (filter, expected) in
        [("/*.dlq", &["orders.dlq"][..]), ("/^c|ts$", &["customers", "payments"]), ("/ord !dlq", &["orders"])]
    {
        app.enter(filter);
        assert_eq!(topics(&app), expected);
    }
}

#[test]
fn groups_by_name_lists_every_group_and_its_key_only_those_of_the_topic() {
    let mut app = App::new(80, 24);
    app.keys("G 2");
    app.wait(400);
    assert_eq!(app.home().groups.len(), 0);
    app.enter(":groups");
    assert_eq!(app.home().groups.len(), 3);
    app.enter(":groups customers");
    app.shows("No group visible to you reads");
}

#[test]
fn columns_take_the_key_and_headers() {
    let keyed = Arc::new(record(1, Some(br#"{"tenant":"acme"}"#), Some(b"{}")));
    let mut app = App::showing(100, 12, vec![keyed]);
    app.enter(":columns @key.tenant,@header.trace");
    app.shows("@key.tenant");
    assert!(app.selected_line().contains(" acme ") && app.selected_line().contains(" ab1"), "{}", app.screen());
}

#[test]
fn across_topics_each_row_names_its_own_fields() {
    let mut app = App::new(80, 12);
    app.enter(":search orders,payments declined");
    let payment =
        Record { topic: "payments".into(), ..record(9, Some(b"p-9"), Some(br#"{"id":9,"outcome":"declined"}"#)) };
    app.answer([orders(0..1), vec![Arc::new(payment)]].concat(), ReadSummary::default());
    app.shows("note=card declined");
    app.shows("outcome=declined");
}

#[test]
fn a_tail_sorts_by_a_field_as_a_number_with_the_records_that_lack_it_last() {
    let values = [r#"{"n":9}"#, "{}", r#"{"n":"10.5"}"#, r#"{"n":-1}"#];
    let records =
        (0..).zip(values).map(|(number, value)| Arc::new(record(number, None, Some(value.as_bytes())))).collect();
    let mut app = App::new(80, 12);
    app.keys("f");
    app.frame(TailFrame { records, ..TailFrame::default() });
    let order =
        |app: &App| Vec::from_iter(app.state.record_list().unwrap().held_hits().iter().map(|hit| hit.offset - 91_000));
    app.enter(":sort n");
    assert_eq!(order(&app), [3, 0, 2, 1]);
    app.keys("S");
    assert_eq!(order(&app), [2, 0, 3, 1]);
}

#[test]
fn a_list_of_records_is_sorted_as_a_whole_and_not_only_its_page() {
    let runtime = runtime();
    let mut rig = Rig::new(&runtime, 80, 24);
    let steps =
        ["=shipments", ":search orders @offset<500", "=ord-", ":sort offset", "=the first 5,000 of 6,000 matches"];
    steps.iter().for_each(|step| rig.follow(step));
    assert_eq!(rig.session.state.selected_hit().map(|hit| (hit.offset, hit.partition)), Some((0, 0)));
    ["S", "=descending", "=the first 5,000 of 6,000 matches"].iter().for_each(|step| rig.follow(step));
    assert_eq!(rig.session.state.selected_hit().map(|hit| (hit.offset, hit.partition)), Some((499, 11)));
}

/// Opens a place as a colleague would, and checks that it gives the same place again.
fn handed_over(app: &mut App) -> (App, Vec<String>) {
    let place: Place = app.state.place(TimeBounds::Fixed);
    let mut other = App::new(80, 24);
    other.state.go_to_place(place.clone()).unwrap();
    if place.records.is_some() {
        other.send(Event::Tick);
        other.answer(newest_first(orders(0..3)), ReadSummary::default());
    }
    other.send(Event::Tick);
    assert_eq!(other.state.place(TimeBounds::Fixed), place, "{}", other.screen());
    (other, place.lines)
}

#[test]
fn a_hand_over_keeps_sorts_filters_and_columns() {
    let mut app = App::new(80, 24);
    app.keys("s");
    app.enter("/ord*");
    app.keys("tab a");
    app.enter("/!mail");
    let (other, _) = handed_over(&mut app);
    assert_eq!((topics(&other), other.home().groups.filter()), (vec!["orders", "orders.dlq"], "!mail"));

    app.enter(":group billing");
    app.enter(":sort lag asc");
    app.keys("tab S");
    assert_eq!(handed_over(&mut app).1, ["sort lag asc", "next-pane", "sort client desc"]);

    let mut app = App::showing(80, 24, newest_first(orders(0..3)));
    app.enter(":columns status,@header.trace");
    app.enter(":sort -amount");
    let (other, lines) = handed_over(&mut app);
    assert_eq!(lines, ["columns status,@header.trace", "sort amount desc"]);
    assert!(other.tasks().all(|task| !task.name().ends_with("SaveColumns")));
}

/// It has a thousand more topics than the usual one.
fn large_cluster(app: &App) -> Snapshot {
    let mut snapshot = fixtures::snapshot(app.now.instant);
    let mut topology = Topology::clone(snapshot.topology.as_ref().unwrap());
    let like = topology.topics["orders"].clone();
    for name in (0..1000).map(|number| Arc::<str>::from(format!("a{number}"))) {
        topology.topics.insert(name.clone(), Arc::new(Topic { name, ..Topic::clone(&like) }));
    }
    snapshot.topology = Some(Arc::new(topology));
    snapshot
}

#[test]
fn on_a_large_cluster_the_lists_are_made_by_a_task() {
    let mut app = App::empty(80, 24);
    app.state.go_to_place(Place { selected: Some("orders".into()), ..Place::default() }).unwrap();
    app.send(Event::Commit(large_cluster(&app)));
    assert_eq!(app.home().topics.len(), 0);
    app.shows("Listing");
    app.work();
    assert_eq!((app.home().topics.len(), app.home().groups.len()), (1004, 3));
    assert!(app.selected_line().contains("orders"));
}

#[test]
fn a_jump_is_searched_by_a_task_and_enter_never_takes_an_older_match() {
    let mut app = App::empty(80, 24);
    app.send(Event::Commit(large_cluster(&app)));
    app.keys("ctrl-p o d l q");
    assert!(!app.screen().contains("orders.dlq"));
    app.work();
    app.shows("orders.dlq");
    app.keys("ctrl-u a 9 9 9 enter");
    assert_eq!(app.state.top().topics(), ["a999"]);
}
