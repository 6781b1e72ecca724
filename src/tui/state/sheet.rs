//! A view that stands alone: it shares nothing with the others but the snapshot. `sheets` holds them.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::effect::Effects;
use super::{AnyList, Bounds, Clock, Setup, State, Tone, View};
use crate::engine::index::Indexes;
use crate::projection::Snapshot;
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::widgets::Canvas;

pub trait Sheet {
    /// Its place in the header.
    fn crumb(&self) -> String;

    /// The `:` line that opens it again. One that does not open a view is passed over.
    fn reopen(&self, _clock: &Clock, _bounds: Bounds) -> Option<String> {
        Some(self.crumb())
    }

    /// For the footer, most useful first.
    fn hints(&self) -> Vec<(Command, &'static str)>;

    /// Gives the cursor's place, if text is being typed.
    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position>;

    /// In [`Context::Prompt`], keys that are no command go to [`Sheet::type_in`].
    fn context(&self) -> Context {
        Context::Details
    }

    /// The list that takes motions, sorts, filters and `copy`.
    fn list(&mut self) -> Option<&mut dyn AnyList> {
        None
    }

    /// It is offered every command first, and says whether it took it.
    fn run(&mut self, _invocation: Invocation, _desk: &mut Desk) -> bool {
        false
    }

    fn type_in(&mut self, _text: &str, _desk: &mut Desk) {}

    /// When it opens, and after each commit.
    fn refresh(&mut self, _snapshot: &Snapshot) {}

    /// After every event: the time to collect answers.
    fn settle(&mut self, _desk: &mut Desk) {}

    /// The groups whose offsets it shows.
    fn watched_groups(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    #[cfg(test)]
    fn type_name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

type Sequel = Box<dyn FnOnce(&mut State)>;

/// What a sheet may use while it is being changed.
pub struct Desk<'a> {
    pub setup: &'a Setup,
    pub snapshot: &'a Snapshot,
    pub indexes: &'a Arc<Indexes>,
    pub clock: &'a Clock,
    pub effects: &'a mut Effects,
    sequels: Vec<Sequel>,
}

impl Desk<'_> {
    /// For a change beyond the sheet, such as opening another view. It is made once the sheet has finished.
    pub fn then(&mut self, sequel: impl FnOnce(&mut State) + 'static) {
        self.sequels.push(Box::new(sequel));
    }

    /// Only for the sheet on top, which is the one that takes keys.
    pub fn close(&mut self) {
        self.then(|state| drop(state.views.pop()));
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        let text = text.into();
        self.then(move |state| state.say(tone, text));
    }
}

impl State {
    pub fn open_sheet(&mut self, mut sheet: impl Sheet + 'static) {
        sheet.refresh(&self.snapshot);
        self.push(View::Sheet(Box::new(sheet)));
    }

    /// `None` if the topmost view is no sheet.
    pub(super) fn with_top_sheet<T>(&mut self, change: impl FnOnce(&mut dyn Sheet, &mut Desk) -> T) -> Option<T> {
        self.with_sheet(self.views.len().checked_sub(1)?, change)
    }

    pub(super) fn settle_sheets(&mut self) {
        // By number, since settling one can open or close others.
        let mut place = 0;
        while place < self.views.len() {
            self.with_sheet(place, |sheet, desk| sheet.settle(desk));
            place += 1;
        }
    }

    fn with_sheet<T>(&mut self, place: usize, change: impl FnOnce(&mut dyn Sheet, &mut Desk) -> T) -> Option<T> {
        let Self { setup, snapshot, indexes, clock, effects, views, .. } = self;
        let View::Sheet(sheet) = views.get_mut(place)? else { return None };
        let mut desk = Desk { setup, snapshot, indexes, clock, effects, sequels: Vec::new() };
        let outcome = change(sheet.as_mut(), &mut desk);
        desk.sequels.into_iter().for_each(|sequel| sequel(self));
        Some(outcome)
    }
}
