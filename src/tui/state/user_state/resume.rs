//! Remembers where the user is, in case the connection drops.

use std::time::Duration;

use super::place::without_arrangement;
use crate::config::user_state::places::{self, AbandonedPlace, Place};
use crate::model::{Problem, text, time};
use crate::tui::keys::Command;
use crate::tui::state::{State, TimeBounds, bad_command};
use crate::tui::task::{Task, TaskContext, blocking};
use crate::tui::writer::ResumePoint;

impl State {
    pub fn look_for_left_place(&mut self) {
        self.run_task(FindLeftPlace, |state, left| match left {
            Ok(left) => state.offer_to_resume(left),
            Err(problem) => state.warn(&problem),
        });
    }

    fn offer_to_resume(&mut self, left: Option<AbandonedPlace>) {
        self.left = left;
        let Some(AbandonedPlace { entry, is_running }) = &self.left else { return };
        let age = self.clock.now.epoch_millis.saturating_sub(entry.at).max(1000).unsigned_abs();
        let age = text::span(Duration::from_millis(age));
        let way = self.shortcut(Command::Resume);
        let place =
            text::truncate(&without_arrangement(&entry.place).in_words(), 60, self.setup.glyphs.ellipsis).to_string();
        let words = match is_running {
            true => format!("{way} goes to {place}, where another klane of yours has been for {age}"),
            false => format!("{way} returns to {place}, where you were {age} ago when klane was cut off"),
        };
        self.warn(words);
    }

    pub fn resume(&mut self) -> Result<(), Problem> {
        let none = || {
            bad_command("There is no place to return to", "klane keeps one when it is cut off, not when it is quit.")
        };
        let place = self.left.as_ref().ok_or_else(none)?.entry.place.clone();
        self.go_to_place(place)?;
        self.has_resumed = true;
        Ok(())
    }

    /// `is_quitting` is by the user's own wish.
    pub fn resume_point(&mut self, is_quitting: bool) -> ResumePoint {
        let here = self.arrival.clone().unwrap_or_else(|| self.place(TimeBounds::Open));
        let is_telling = |place: &Place| {
            without_arrangement(place) != Place { selected: place.selected.clone(), ..Place::default() }
        };
        let is_settled = |left: &&AbandonedPlace| self.has_resumed || (is_quitting && !left.is_running);
        ResumePoint {
            cluster: self.setup.cluster_name.clone(),
            place: Some(here).filter(|place| !is_quitting && is_telling(place)),
            settled: self.left.as_ref().filter(is_settled).map(|left| left.entry.at),
        }
    }
}

struct FindLeftPlace;

impl Task for FindLeftPlace {
    type Output = Result<Option<AbandonedPlace>, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        let store = places::PlaceStore::new(&engine.settings().paths.data_dir);
        blocking(move || store.left(&engine.settings().cluster_name, time::now_ms())).await
    }
}
