//! The doctor, the list of clusters, and the form.

use insta::assert_snapshot;
use ratatui::style::Color;

use super::super::fixtures::cut_off;
use super::fixtures::sound;
use super::*;
use crate::config::ClusterEntry;
use crate::projection::Projection;
use crate::tui::state::Destination;

impl App {
    fn destination(&self) -> Option<&Destination> {
        self.effects.iter().rev().find_map(|effect| if let Effect::Switch(next) = effect { Some(next) } else { None })
    }
}

pub fn with_others(mut app: App) -> App {
    let entry = |name: &str, production, color: Option<&str>| ClusterEntry {
        name: name.into(),
        bootstrap: Some(format!("kafka.{name}.example:9092")),
        production,
        color: color.map(Into::into),
    };
    app.state.setup.cluster.listed = vec![entry("prod-eu", true, None), entry("staging", false, Some("#ff00ff"))];
    app.state.setup.cluster.production = true;
    app
}

pub fn first_run(width: u16, height: u16) -> App {
    let mut app = App::empty(width, height);
    app.state.setup.cluster.is_unchosen = true;
    app.wait(0);
    app
}

#[test]
fn the_doctor_comes_by_itself_once_and_goes_when_the_cluster_answers() {
    let failed = || Event::Commit(cut_off(Projection::default().snapshot()));
    let mut app = App::empty(80, 24);
    app.send(failed());
    app.shows("› doctor");
    let started = app.tasks().count();
    app.send(failed());
    assert_eq!(app.tasks().count(), started, "the same failure is no reason to log in again");
    app.send(Event::Commit(sound(app.now.instant)));
    app.shows("1 Topics");

    let mut app = App::empty(80, 24);
    app.send(failed());
    app.keys("esc");
    app.send(failed());
    app.hides("› doctor");
    app.shows("refused the connection");
}

#[test]
fn the_doctor_stays_when_it_was_asked_for() {
    let mut app = App::on(sound, 80, 24);
    app.enter(":doctor");
    app.send(Event::Commit(sound(app.now.instant)));
    app.shows("› doctor");
}

#[test]
fn clusters_are_listed_in_their_colours_and_chosen() {
    let mut app = with_others(App::on(sound, 80, 10));
    app.keys("C enter");
    assert_snapshot!("clusters", app.screen());
    let buffer = app.buffer();
    assert!(buffer.content[..80].iter().any(|cell| Some(cell.bg) == app.state.theme.production.bg));
    assert!(buffer.content.iter().any(|cell| cell.fg == Color::Rgb(255, 0, 255)));
    app.keys("j enter");
    assert!(matches!(app.destination(), Some(Destination::Named(name)) if name == "staging"));
    app.enter(":ctx demo");
    assert!(matches!(app.destination(), Some(Destination::Demo)));
    app.enter(":ctx stagin");
    app.shows("Did you mean");
}

#[test]
fn flags_stay_with_the_cluster_that_they_were_given_for() {
    let mut cluster = ClusterInfo { launched: Some("prod-eu".into()), ..ClusterInfo::default() };
    cluster.overrides.properties = vec!["sasl.password=hunter2".into()];
    assert_eq!(cluster.overrides_for("prod-eu").properties, cluster.overrides.properties);
    assert!(cluster.overrides_for("staging").properties.is_empty());
}

#[test]
fn a_first_run_always_comes_back_to_its_welcome() {
    let mut app = first_run(80, 12);
    assert_snapshot!("welcome", app.screen());
    app.enter(":topics");
    app.keys("esc esc B");
    app.shows("No cluster is chosen");
    app.keys("j enter esc");
    app.shows("Welcome");
}

#[test]
fn the_form_names_the_field_to_mend_and_never_shows_a_password() {
    let mut app = first_run(80, 24);
    app.keys("j enter");
    let started = app.tasks().count();
    app.keys("tab enter");
    assert!(app.selected_line().contains("Brokers"));
    app.shows("Give a broker");
    app.type_in("kafka-1:9093\n");
    app.keys("tab tab right tab tab s enter");
    app.shows("SCRAM-SHA-256 needs a user and a password");
    assert_eq!(app.tasks().count(), started);
    app.keys("m e tab h u n t e r 2 ctrl-w ctrl-y");
    assert_snapshot!("form", app.screen());
    app.hides("hunter2");
    app.keys("enter enter");
    assert_eq!(app.tasks().count(), started + 1, "one test runs at a time");
    app.shows("checking");
    app.keys("x");
    app.hides("checking");
    assert!(!format!("{:?}", app.effects).contains("hunter"));
}

#[test]
fn a_small_form_scrolls_to_its_field_and_refuses_too_much_text() {
    let mut app = first_run(50, 9);
    app.keys("j enter shift-tab");
    assert!(app.selected_line().contains("Production"));
    app.keys("tab");
    app.type_in(&"x".repeat(9000));
    app.shows("over 8192 characters");
}
