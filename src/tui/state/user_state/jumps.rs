//! Keeping the jump list, and stepping through it as in vim.

use super::jump_list::JumpList;
use super::place::without_arrangement;
use crate::config::user_state::places::{Place, RecordsPlace};
use crate::model::Problem;
use crate::tui::state::{State, TimeBounds};

/// A place without its cursor, sort and filter, which change with no jump.
fn view_of(place: &Place) -> Place {
    let moved = |records: RecordsPlace| RecordsPlace { at: None, ..records };
    let place = without_arrangement(place);
    Place { selected: None, records: place.records.map(moved), ..place }
}

impl State {
    pub fn track_jumps(&mut self) {
        // While a query is typed its results are only on trial, and a place may take a while to open.
        if self.prompt.is_some() || self.arrival.is_some() {
            return;
        }
        let now = self.place(TimeBounds::Open);
        let is_returning = std::mem::take(&mut self.jumps.is_returning);
        if !is_returning && self.jumps.here.as_ref().is_some_and(|here| view_of(here) != view_of(&now)) {
            self.jumps.note_jump();
        }
        self.jumps.here = Some(now);
    }

    pub fn jump(&mut self, backwards: bool) -> Result<(), Problem> {
        let JumpList { earlier, later, here, is_returning } = &mut self.jumps;
        let (from, to) = if backwards { (earlier, later) } else { (later, earlier) };
        let Some(place) = from.pop() else {
            self.say(if backwards { "There is no earlier place" } else { "There is no later place" });
            return Ok(());
        };
        to.extend(here.replace(place.clone()));
        *is_returning = true;
        // A view that is still open beneath need not be read again.
        match (1..self.views.len()).rfind(|&depth| self.place_at(depth, TimeBounds::Open) == place) {
            Some(depth) => self.views.truncate(depth),
            None => self.go_to_place(place)?,
        }
        Ok(())
    }
}
