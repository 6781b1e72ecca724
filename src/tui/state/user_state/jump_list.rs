//! The jump list: the places that the user has been at.

use crate::config::user_state::places::Place;

const MAX_JUMPS: usize = 100;

/// Places before and after the present one, each with the nearest last.
#[derive(Default)]
pub struct JumpList {
    pub(super) earlier: Vec<Place>,
    pub(super) later: Vec<Place>,
    /// `None` just after a jump within one view.
    pub(super) here: Option<Place>,
    /// The user is on the way to a place of the list, which is no new jump.
    pub(super) is_returning: bool,
}

impl JumpList {
    /// The next move counts as a jump even within one view.
    pub fn note_jump(&mut self) {
        let Some(here) = self.here.take() else { return };
        self.later.clear();
        self.earlier.retain(|place| *place != here);
        self.earlier.push(here);
        self.earlier.drain(..self.earlier.len().saturating_sub(MAX_JUMPS));
    }
}
