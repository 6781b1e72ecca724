//! What vim's and k9s's users expect: going back, the jump list, help, unlocking, and being asked before a loss.

use super::fixtures::{newest_first, orders};
use super::session::{Rig, runtime};
use super::*;
use crate::tui::state::TimeBounds;

fn leaves(app: &App) -> usize {
    app.effects.iter().filter(|effect| matches!(effect, Effect::Exit(_) | Effect::Switch(_))).count()
}

fn crumbs(app: &App) -> String {
    app.state.top().breadcrumbs().join(" ")
}

#[test]
fn q_and_zz_go_back_one_view_at_a_time_and_quit_only_on_home() {
    for close in ["q", "Z Z", "Z Q"] {
        let mut app = App::showing(80, 24, newest_first(orders(0..3)));
        app.state.setup.cluster.writable = true;
        app.keys("enter ?");
        for depth in [2, 1, 0] {
            app.keys(close);
            assert_eq!((app.depth(), leaves(&app)), (depth, 0), "{close}");
        }
        app.keys(close);
        assert_eq!(leaves(&app), 1);
    }
}

#[test]
fn q_goes_back_from_the_list_of_all_groups() {
    let mut app = App::new(80, 24);
    app.enter(":groups");
    app.keys("q");
    assert_eq!(leaves(&app), 0);
    app.shows("Topics");
    app.keys("q");
    assert_eq!(leaves(&app), 1);
}

#[test]
fn the_jump_list_returns_to_views_that_were_closed_and_goes_forward_again() {
    let mut app = App::new(80, 24);
    app.keys("ctrl-o");
    app.shows("no earlier place");
    app.enter(":group billing");
    app.enter(":sort lag");
    app.keys("esc B");
    app.keys("ctrl-o");
    assert_eq!(app.depth(), 0);
    app.keys("ctrl-o");
    assert_eq!(crumbs(&app), "group billing");
    assert_eq!(app.state.top_mut().list().unwrap().sorted(), ("LAG", true));
    app.keys("alt-right alt-right");
    assert_eq!(crumbs(&app), "brokers");
    app.keys("alt-right");
    app.shows("no later place");
}

#[test]
fn jumping_back_reads_again_only_what_was_closed() {
    let mut app = App::showing(80, 24, newest_first(orders(0..3)));
    app.keys("j enter ctrl-o");
    assert_eq!((crumbs(&app).as_str(), app.started::<ReadRequest>().count()), ("orders", 1));
    app.enter(":goto 1@5");
    app.keys("ctrl-o");
    assert!(matches!(app.last_read().1.start, crate::records::ReadStart::Offset { partition: 1, offset: 91_001 }));
}

#[test]
fn help_opens_on_one_screen_is_searched_and_leaves_out_changes_while_they_are_locked() {
    let mut app = App::showing(80, 24, newest_first(orders(0..3)));
    app.keys("?");
    ["inspect", ":unlock", "on Home, quit"].iter().for_each(|words| app.shows(words));
    app.enter("/dead");
    app.shows("root cause");
    assert!(!app.screen().contains("redrive") && !app.screen().contains("Move down"));
    app.keys("esc");
    app.shows("The main keys");

    app.state.setup.cluster.writable = true;
    app.keys("q ?");
    app.enter("/dead");
    app.shows("redrive");
}

#[test]
fn a_key_that_does_nothing_says_why() {
    let mut app = App::new(80, 24);
    app.keys("O");
    app.shows("O is `original`, which works in: records");
    app.keys("g x");
    app.shows("gx has no meaning here");
    app.keys("d O");
    app.shows("O (original) has no use in this view");
}

#[test]
fn switching_cluster_asks_each_time_while_a_search_runs() {
    let mut app = App::showing(80, 24, newest_first(orders(0..3)));
    app.enter("/declined");
    for refusal in ["n", "esc"] {
        app.enter(":ctx demo");
        app.shows("The read for orders search would stop");
        app.keys(&format!("enter {refusal}"));
        assert_eq!((crumbs(&app).as_str(), leaves(&app)), ("orders search", 0));
    }
    app.enter(":ctx demo");
    app.keys("y");
    assert_eq!(leaves(&app), 1);
    app.answer(orders(0..1), ReadSummary::default());
    app.enter(":ctx demo");
    assert_eq!(leaves(&app), 2);
}

#[test]
fn the_config_file_can_forbid_unlocking() {
    let mut app = App::new(80, 24);
    app.state.setup.cluster.forbids_unlock = true;
    for line in [":unlock", ":delete-topic", ":change"] {
        app.enter(line);
        app.shows("`writable = false`");
        assert_eq!(app.depth(), 0);
    }
}

#[test]
fn a_newcomer_is_led_to_the_stuck_record_and_unlocks_the_cluster_to_skip_it() {
    let runtime = runtime();
    let mut rig = Rig::read_only(&runtime);
    let is_writable = |rig: &Rig| rig.session.connection.as_ref().unwrap().engine.check_writable().is_ok();
    for step in [
        "=Try: E, then Enter, to see the record that fraud-check is stuck at.",
        "E",
        "enter",
        "=near `amount`",
        "=gs skip it",
    ] {
        rig.follow(step);
    }
    let blockage = rig.session.state.place(TimeBounds::Open);
    for step in ["g s", "=Type demo to unlock", "y e s enter", "=That is not its name"] {
        rig.follow(step);
    }
    assert!(!is_writable(&rig));
    ["ctrl-u d e m o enter", "=demo > skip", "=writable"].iter().for_each(|step| rig.follow(step));
    assert!(is_writable(&rig));
    ["esc", ":lock", "=Read-only again"].iter().for_each(|step| rig.follow(step));
    assert!(!is_writable(&rig));

    rig.enter(":topics");
    rig.press("ctrl-o");
    rig.follow("=near `amount`");
    assert_eq!(rig.session.state.place(TimeBounds::Open).lines, blockage.lines);
}

#[test]
fn bare_causes_takes_the_dead_letters_and_offers_their_redrive_first() {
    let runtime = runtime();
    let mut rig = Rig::new(&runtime, 80, 24);
    ["=shipments", ":causes", "=Causes in orders.dlq", "=complete", "W"].iter().for_each(|step| rig.follow(step));
    assert_eq!(rig.session.state.top_mut().list().unwrap().selected_name().unwrap(), "redrive");
    ["enter", "=Redrive dead letters", "=@dead.pattern="].iter().for_each(|step| rig.follow(step));
}

#[test]
fn a_narrow_list_shows_each_dead_letters_cause() {
    let runtime = runtime();
    let mut rig = Rig::new(&runtime, 80, 24);
    ["=shipments", ":read orders.dlq", "=SocketTimeoutException"].iter().for_each(|step| rig.follow(step));
}

#[test]
fn a_trace_shows_each_status_and_puts_first_the_topic_that_should_have_had_the_id() {
    let runtime = runtime();
    let mut rig = Rig::new(&runtime, 80, 24);
    for step in ["=shipments", ":search orders @offset<40 status=CANCELLED", "=ord-"] {
        rig.follow(step);
    }
    let id = String::from_utf8(rig.session.state.selected_record().unwrap().key.clone().unwrap()).unwrap();
    rig.enter(&format!(":trace {id} customers,orders,orders.dlq,shipments"));
    rig.follow("=it has other ids like this one");
    let screen = text_of(&rig.buffer());
    assert!(screen.lines().any(|line| line.contains("orders") && line.contains(" CANCELLED ")), "{screen}");
    rig.press("tab");
    assert_eq!(rig.session.state.top_mut().list().unwrap().selected_name().unwrap(), "shipments");
    rig.press("f");
    let followed = rig.session.state.scope().unwrap();
    assert!(followed.query_text.contains(&id) && followed.selection.topics.len() == 4, "{followed:?}");
    assert_eq!(rig.session.state.order(), None);
}
