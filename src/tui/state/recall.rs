//! Keeps history recording, and remembers where the user is in case the connection drops.

use std::time::Duration;

use super::arguments::bad;
use super::{Answers, Bounds, Effects, Pane, State, Tone};
use crate::config::user_state::places::{self, AbandonedPlace, Place};
use crate::model::text;
use crate::model::{Problem, time};
use crate::tui::keys::Command;

pub struct Recall {
    /// Each new reason why history cannot be recorded.
    troubles: Answers<Problem>,
    /// What is still to be opened of a place. A key calls it off.
    pub(super) arrival: Option<Place>,
    /// Where an earlier run was cut off.
    left: Option<AbandonedPlace>,
    has_resumed: bool,
}

impl Recall {
    pub(super) fn start(effects: &mut Effects) -> Self {
        let troubles = effects.ask(|engine, replies| async move {
            let mut recording = engine.recording();
            let mut told = None;
            loop {
                if let Err(problem) = recording.turn().await
                    && told.replace(problem.clone()).as_ref() != Some(&problem)
                {
                    replies.send(problem).await;
                }
            }
        });
        Self { troubles, arrival: None, left: None, has_resumed: false }
    }
}

/// What is to be stored of where the user is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Whereabouts {
    pub cluster: String,
    /// `None` on Home, which is where klane opens anyway.
    pub place: Option<Place>,
    /// The places that were left until then have been taken up, or passed over.
    pub settled: Option<i64>,
}

impl State {
    pub(super) fn settle_recall(&mut self) {
        while let Some(problem) = self.recall.troubles.next() {
            self.say(Tone::Warning, problem.to_string());
        }
        self.settle_arrival();
    }

    pub(super) fn look_for_left_place(&mut self) {
        let answer = self.effects.compute_with(|engine| {
            let settings = engine.settings();
            places::PlaceStore::new(&settings.paths.data_dir).left(&settings.cluster_name, time::now_ms())
        });
        self.when_answered(answer, |state, left: Result<Option<AbandonedPlace>, Problem>| match left {
            Ok(left) => state.offer(left),
            Err(problem) => state.say(Tone::Warning, problem.to_string()),
        });
    }

    fn offer(&mut self, left: Option<AbandonedPlace>) {
        self.recall.left = left;
        let Some(AbandonedPlace { entry, is_running }) = &self.recall.left else { return };
        let age = self.clock.now.epoch_millis.saturating_sub(entry.at).max(1000).unsigned_abs();
        let age = text::span(Duration::from_millis(age));
        let way = self.way_to(Command::Resume);
        let place = text::truncate(&entry.place.in_words(), 60, self.setup.glyphs.ellipsis).to_string();
        let words = match is_running {
            true => format!("{way} goes to {place}, where another klane of yours has been for {age}"),
            false => format!("{way} returns to {place}, where you were {age} ago when klane was cut off"),
        };
        self.say(Tone::Warning, words);
    }

    pub fn resume(&mut self) -> Result<(), Problem> {
        let none = || bad("There is no place to return to", "klane keeps one when it is cut off, not when it is quit.");
        let place = self.recall.left.as_ref().ok_or_else(none)?.entry.place.clone();
        self.go_to_place(place)?;
        self.recall.has_resumed = true;
        Ok(())
    }

    /// `is_quitting` is by the user's own wish.
    pub fn whereabouts(&self, is_quitting: bool) -> Whereabouts {
        let is_on_home = self.views.is_empty() && self.home.focus != Pane::Groups;
        let here = (!is_on_home).then(|| self.place(Bounds::Open));
        let is_telling = |place: &Place| *place != Place { selected: place.selected.clone(), ..Place::default() };
        let is_settled = |left: &&AbandonedPlace| self.recall.has_resumed || (is_quitting && !left.is_running);
        Whereabouts {
            cluster: self.setup.cluster_name.clone(),
            place: self.recall.arrival.clone().or(here).filter(|place| !is_quitting && is_telling(place)),
            settled: self.recall.left.as_ref().filter(is_settled).map(|left| left.entry.at),
        }
    }
}
