//! Every key in every view: one that help lists works, and any other says why it does not.
//!
//! A key's effects are noted and dropped, and the clock stands still, so whatever changes on screen is the key's doing.

use super::everywhere::{WAYS, stays_inside};
use super::session::{Rig, runtime};
use super::*;
use crate::tui::keys::{Command, Key, KeyContext, Lookup, Section};
use crate::tui::state::{ViewEvent, ViewRequest};

const REFUSAL: &str = "has no use in this view";

/// Every printable character but the digits, which begin counts, and the keys that have names.
fn all_keys(state: &State) -> Vec<Vec<Key>> {
    let characters = ('!'..='~').filter(|letter| !letter.is_ascii_digit()).map(String::from);
    let named = ["enter", "space", "tab", "shift-tab", "backspace", "ctrl-x", "f5", "g s", "g x"].map(String::from);
    let keys = characters.chain(named).map(|keys| Vec::from_iter(keys.split(' ').map(|key| key.parse().unwrap())));
    keys.filter(|keys| state.setup.keymap.lookup(state.key_context(), keys) != Lookup::More).collect()
}

/// These rightly do nothing at the end of a list, or when what they ask for is so already.
fn may_be_quiet(command: Command) -> bool {
    command.takes_count() || matches!(command, Command::FoldAll | Command::UnfoldAll)
}

/// They change what the other keys have to act on, so they come last.
fn turn(command: Option<Command>) -> u8 {
    match command {
        Some(Command::Reload | Command::Order | Command::Reverse | Command::ShowAll | Command::Bottom) => 2,
        Some(Command::Open | Command::NextPane | Command::PreviousPane) => 1,
        _ => 0,
    }
}

/// Drives one view, and comes back to it after each key.
struct Walk<'a, 'r> {
    rig: &'a mut Rig<'r>,
    way: &'a [&'a str],
    depth: usize,
    view: &'static str,
}

impl Walk<'_, '_> {
    fn state(&mut self) -> &mut State {
        &mut self.rig.session.state
    }

    fn enter(&mut self) {
        let state = self.state();
        state.views.clear();
        (state.prompt, state.export, state.message) = (None, None, None);
        state.marks.clear();
        state.open(ViewRequest::Home);
        state.broadcast(&ViewEvent::SelectTopic("orders"));
        self.rig.press("ctrl-x");
        self.way.iter().for_each(|step| self.rig.follow(step));
        self.rig.wait_until("the end of the read", |rig| !rig.session.state.top().is_reading());
        (self.depth, self.view) = (self.state().views.len(), self.state().top().type_name());
    }

    fn update(&mut self, event: Event) -> Vec<Effect> {
        let state = self.state();
        state.update(event, state.clock.now)
    }

    fn come_back(&mut self) {
        let (depth, view) = (self.depth, self.view);
        self.state().prompt = None;
        self.state().views.truncate(depth);
        if self.state().views.len() < depth || self.state().top().type_name() != view {
            self.enter();
        } else if self.state().key_context() == KeyContext::Prompt {
            self.update(Event::Key("esc".parse().unwrap()));
        }
    }

    /// What is wrong with a key, if anything.
    fn press(&mut self, keys: &[Key], command: Option<Command>) -> Option<String> {
        self.state().message = None;
        self.update(Event::Answered);
        let is_listed = command.is_some_and(|command| self.state().offers(command));
        let before = self.rig.buffer();
        let effects: usize = keys.iter().map(|&key| self.update(Event::Key(key)).len()).sum();
        let said = self.state().message.clone().map(|message| message.text);
        let has_opened = self.state().views.len() != self.depth || self.state().prompt.is_some();
        let is_quiet = said.is_none() && effects == 0 && !has_opened && self.rig.buffer() == before;
        self.come_back();
        match said {
            Some(words) if is_listed && words.contains(REFUSAL) => Some(format!("is listed, but {words}")),
            _ => (is_quiet && !command.is_some_and(may_be_quiet)).then(|| "does nothing, and says nothing".into()),
        }
    }

    /// With `is_first`, also the keys that mean the same in every pane.
    fn faults_of_pane(&mut self, is_first: bool) -> Vec<String> {
        let state = self.state();
        let command_of = |keys: &[Key]| match state.setup.keymap.lookup(state.key_context(), keys) {
            Lookup::Found(command) => Some(command),
            _ => None,
        };
        let mut keys = Vec::from_iter(all_keys(state).into_iter().map(|keys| (command_of(&keys), keys)));
        keys.retain(|(command, _)| match command {
            Some(Command::Close) => false,
            Some(command) if command.applies_anywhere() || command.spec().section == Section::Moving => is_first,
            _ => is_first || turn(*command) == 0 || *command == Some(Command::Open),
        });
        keys.sort_by_key(|(command, _)| turn(*command));
        let fault =
            |(command, keys): (_, Vec<Key>)| Some(format!("{} {}", Key::spell(&keys), self.press(&keys, command)?));
        keys.into_iter().filter_map(fault).collect()
    }
}

#[test]
fn a_listed_key_works_in_every_view_and_any_other_says_why_not() {
    let runtime = runtime();
    let mut rig = Rig::new(&runtime, 120, 24);
    rig.session.allows = stays_inside;
    ["=shipments", "=stuck on orders"].iter().for_each(|step| rig.follow(step));
    let mut faults = Vec::new();
    for (name, way) in WAYS {
        let mut walk = Walk { rig: &mut rig, way, depth: 0, view: "" };
        walk.enter();
        // In a form every character is text.
        if walk.state().key_context() == KeyContext::Prompt {
            continue;
        }
        faults.extend(walk.faults_of_pane(true).into_iter().map(|fault| format!("{name}: {fault}")));
        for pane in 1..=if *name == "Home" { 3 } else { usize::from(walk.state().offers(Command::NextPane)) } {
            walk.enter();
            (0..pane).for_each(|_| walk.rig.press("tab"));
            faults.extend(walk.faults_of_pane(false).into_iter().map(|fault| format!("{name}, pane {pane}: {fault}")));
        }
    }
    drop(rig);
    runtime.shutdown_background();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
