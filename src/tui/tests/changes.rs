//! The way of a change, with the tests standing in for the engine.

use insta::assert_snapshot;

use super::fixtures::{HOSTILE, newest_first, orders};
use super::*;
use crate::changes::{
    ChangeEvent, ChangePlan, ChangeReport, Item, ItemValue, JournalEntry, PlanSummary, Step, StepOutcome, StepResult,
};
use crate::kafka::change::ChangeError;
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::tui::keys::Command;
use crate::tui::views::Planned;

type Planning = Result<Planned, Problem>;

fn writable(mut app: App) -> App {
    app.state.setup.cluster.writable = true;
    app
}

fn reset(partitions: i32) -> PlanSummary {
    let step = |partition| Step {
        note: Some("lag 600 → 0".into()),
        ..Step::new(
            Item::Offset { group: "analytics".into(), topic: "orders".into(), partition },
            ItemValue::Number(399_400),
            ItemValue::Number(400_000),
        )
    };
    PlanSummary {
        steps: (0..partitions).map(step).collect(),
        notes: vec!["In 1 partition that lies outside the log, so its nearer end is used.".into()],
        final_because: None,
        ..PlanSummary::new("Reset analytics to the latest offsets", "analytics")
    }
}

fn report(summary: &PlanSummary, outcomes: Vec<Result<(), ChangeError>>) -> ChangeEvent {
    let steps = summary.steps.iter().cloned().zip(outcomes.into_iter().map(StepResult::from)).collect();
    ChangeEvent::Done(ChangeReport { id: Some(7), steps, shown: true })
}

impl App {
    fn asking_about(summary: PlanSummary, production: bool) -> Self {
        let mut app = writable(Self::new(80, 16));
        app.state.setup.cluster.production = production;
        app.enter(":group analytics");
        app.keys("R l a t e s t enter");
        app.plan(summary, production);
        app
    }

    fn plan(&mut self, summary: PlanSummary, production: bool) {
        self.reply::<Planning>(Ok(Planned { plan: ChangePlan::of_outline(summary, production), readings: None }));
    }

    fn says(&mut self, word: &str) {
        self.send(Event::Paste(word.into()));
        self.keys("enter");
    }

    fn is_applying(&self) -> bool {
        self.asking::<ChangeEvent>().is_some()
    }
}

#[test]
fn a_read_only_cluster_has_to_be_unlocked_before_any_change_is_planned() {
    for place in [":topics", ":group analytics", ":acls", ":subjects", ":path orders", ":journal"] {
        for command in Command::ALL.iter().filter(|command| command.spec().writes) {
            let mut app = App::new(80, 8);
            app.enter(place);
            let views = app.depth();
            app.enter(&format!(":{}", command.name()));
            assert!(app.asking::<Planning>().is_none(), "{place} {command:?}");
            match command {
                Command::ShowChanges => app.shows("Changes"),
                Command::New | Command::Edit | Command::Delete | Command::Undo if app.depth() == views => {}
                _ => app.shows("Unlock"),
            }
        }
    }
}

#[test]
fn a_change_goes_from_its_form_to_its_outcome() {
    let mut app = writable(App::new(80, 16));
    app.enter(":group analytics");
    app.keys("W");
    assert_snapshot!("change_menu", app.screen());
    app.keys("enter enter");
    assert_snapshot!("change_form", app.screen());
    app.says("latest");
    app.plan(reset(3), false);
    assert_snapshot!("change_plan", app.screen());
    app.says("yes");
    app.reply(ChangeEvent::Progress { done: 1, total: 3 });
    app.shows("1 of 3 sent");

    let denied = Problem::new(ErrorCode::Denied, "this user needs Read on the group", "Ask for it.");
    let late = Problem::new(ErrorCode::Timeout, "broker 2 did not answer", advice![Named::Undo, " works either way."]);
    app.reply(report(&reset(3), vec![Ok(()), Err(ChangeError::Refused(denied)), Err(ChangeError::Unknown(late))]));
    assert_snapshot!("change_outcome", app.screen());
}

#[test]
fn no_key_alone_nor_any_pair_of_them_confirms() {
    let keys = ["enter", "esc", "y", "tab", "up", "alt-[", "ctrl-y"];
    for (first, second) in keys.iter().flat_map(|first| keys.map(|second| (first, second))) {
        let mut app = App::asking_about(reset(1), false);
        for key in [*first, second, "enter"] {
            app.send(Event::Key(key.parse().unwrap()));
        }
        assert!(!app.is_applying(), "{first} {second}");
    }
}

#[test]
fn what_is_typed_or_pasted_ahead_of_the_plan_confirms_nothing() {
    let mut app = writable(App::new(80, 16));
    app.keys("X y e s enter");
    app.plan(reset(1), false);
    app.keys("enter");
    app.send(Event::Paste("yes\r".into()));
    assert!(!app.is_applying());
    app.keys("enter");
    assert!(app.is_applying());
}

#[test]
fn production_and_destruction_take_the_name() {
    for (name, word, destroys) in
        [("analytics", "analytics", false), ("a\tb", &*text::escape("a\tb"), true), (" ", "yes", true)]
    {
        let summary = PlanSummary { name: name.into(), destroys, final_because: Some("it is gone"), ..reset(40) };
        let mut app = App::asking_about(summary, !destroys);
        if !destroys {
            assert_snapshot!("change_in_production", app.screen());
            app.keys("tab tab tab tab tab tab tab tab");
            app.shows("orders p39");
        }
        app.says(if word == "yes" { "" } else { "yes" });
        assert!(!app.is_applying(), "{name}");
        app.keys("ctrl-u");
        app.says(word);
        assert!(app.is_applying(), "{name}");
    }
}

#[test]
fn only_stop_interrupts_a_change_under_way() {
    let mut app = App::asking_about(reset(1), false);
    app.says("yes");
    app.keys("esc alt-[ A q : enter W");
    assert!(app.is_applying() && app.state.prompt.is_none());
    assert!(!app.effects.iter().any(|effect| matches!(effect, Effect::Exit(_))));
    app.keys("ctrl-c");
    app.shows("Stopping");
    app.reply(ChangeEvent::Failed(Problem::new(ErrorCode::Cancelled, "it was cancelled", "Run it again.")));
    app.shows("Nothing was changed");
}

#[test]
fn a_refusal_or_a_stray_escape_keeps_what_was_typed() {
    let mut app = writable(App::new(80, 16));
    app.keys("+");
    app.says("refunds");
    app.reply::<Planning>(Err(Problem::new(ErrorCode::Exists, "it exists already", "Choose another name.")));
    app.shows("it exists already");
    app.keys("esc right esc");
    app.shows("refunds");
    app.keys("esc");
    assert!(app.state.is_on_home());
}

#[test]
fn a_secret_is_neither_shown_nor_remembered() {
    for (line, name) in [(":set-user", "billing"), (":set-config", "ssl.key.password")] {
        let mut app = writable(App::new(80, 16));
        app.enter(line);
        for text in [name, "hunter2", "hunter2"].into_iter().take(if name == "billing" { 3 } else { 2 }) {
            app.send(Event::Paste(text.into()));
            assert!(!app.screen().contains("hunter2"));
            app.keys("tab");
        }
        app.shows("*******");
        app.keys("enter");
        assert!(app.asking::<Planning>().is_some());
        assert!(!format!("{:?}", app.effects).contains("hunter2"));
        assert_eq!(app.state.history.lines(crate::config::user_state::prompts::PromptKind::Command), [&line[1..]]);
    }
}

#[test]
fn the_list_beneath_reads_again_after_records_are_written() {
    let mut app = writable(App::showing(80, 16, newest_first(orders(0..3))));
    let before = app.last_read().0;
    app.keys("m enter");
    app.enter(":redrive");
    assert_snapshot!("change_redrive", app.screen());
    app.keys("enter");
    let step =
        Step::new(Item::Records { topic: "orders".into(), partition: 0 }, ItemValue::Absent, ItemValue::Number(1));
    let summary = PlanSummary { steps: vec![step], ..PlanSummary::new("Redrive", "orders") };
    app.plan(summary.clone(), false);
    app.says("yes");
    app.reply(report(&summary, vec![Ok(())]));
    app.keys("enter");
    assert!(!app.last_read().0.same_channel(&before) && app.depth() == 1);
}

#[test]
fn the_journal_shows_each_step() {
    let mut app = App::new(80, 16);
    app.keys("U");
    let entry = |id, outcomes: [StepOutcome; 2], undone| JournalEntry {
        id,
        time: NOW - 60_000,
        title: reset(2).title,
        name: "analytics".into(),
        steps: reset(2).steps,
        final_because: None,
        undoes: None,
        automatic: false,
        outcomes: outcomes.into(),
        undone,
    };
    app.reply::<Result<_, Problem>>(Ok(vec![
        entry(2, [StepOutcome::Done, StepOutcome::Failed], false),
        entry(1, [StepOutcome::Done; 2], true),
    ]));
    assert_snapshot!("journal", app.screen());
}

#[test]
fn every_phase_of_every_change_fits_any_size_and_shows_nothing_raw() {
    let check = |app: &mut App| {
        for (width, height) in [(0, 0), (3, 3), (9, 5), (30, 7), (60, 12)] {
            app.send(Event::Resize(Size { width, height }));
            assert!(
                !app.screen().contains(|letter: char| letter != '\n' && letter.is_control() || letter == '\u{202e}')
            );
        }
    };
    for command in Command::ALL.iter().filter(|command| command.spec().writes) {
        let mut app = writable(App::new(60, 12));
        app.enter(&format!(":{}", command.name()));
        app.send(Event::Paste(HOSTILE.into()));
        check(&mut app);
    }
    let summary =
        PlanSummary { title: HOSTILE.into(), name: HOSTILE.into(), notes: vec![HOSTILE.into(); 30], ..reset(30) };
    let mut app = App::asking_about(summary.clone(), true);
    check(&mut app);
    app.says(&text::escape(HOSTILE));
    app.reply(ChangeEvent::Note(HOSTILE.into()));
    check(&mut app);
    let unknown = ChangeError::Unknown(Problem::new(ErrorCode::Timeout, HOSTILE, HOSTILE));
    app.reply(report(&summary, vec![Err(unknown); 30]));
    app.keys("G");
    check(&mut app);
}
