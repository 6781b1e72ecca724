//! The connection, stage by stage. It opens by itself when klane cannot connect, and closes once it can.

use ratatui::layout::{Margin, Position, Rect};

use super::checkup::{Checkup, Outcome, examine};
use crate::model::Problem;
use crate::projection::Snapshot;
use crate::tui::keys::{Command, Invocation};
use crate::tui::state::{Desk, Effect, Effects, Sheet, State, View, first_failure};
use crate::tui::widgets::{Canvas, Panel, Text, wrap};

const CRUMB: &str = "doctor";

pub struct Doctor {
    checkup: Checkup,
    /// Why the cluster had never answered when the checks began.
    failure: Option<Problem>,
}

impl Doctor {
    pub fn start(snapshot: &Snapshot, effects: &mut Effects) -> Self {
        let reports = effects.ask(|engine, replies| async move { examine(&engine, &replies).await });
        Self { checkup: Checkup::new(reports), failure: first_failure(snapshot).cloned() }
    }
}

impl Sheet for Doctor {
    fn crumb(&self) -> String {
        CRUMB.into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "check again"), (Command::Palette, "command"), (Command::Quit, "quit")]
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let is_retry = matches!(invocation.command, Command::Open | Command::Doctor);
        if is_retry {
            *self = Self::start(desk.snapshot, desk.effects);
            desk.effects.push(Effect::RefreshLanes);
        }
        is_retry
    }

    fn settle(&mut self, desk: &mut Desk) {
        self.checkup.collect();
        let Some(earlier) = &self.failure else { return };
        match first_failure(desk.snapshot) {
            None if desk.snapshot.topology.is_some() => {
                desk.then(|state| state.views.retain(|view| !matches!(view, View::Sheet(it) if it.crumb() == CRUMB)));
            }
            // Only for another kind of failure: each check is a login, and too many wrong ones can lock an account.
            Some(now) if now.code != earlier.code && self.checkup.outcome() != Outcome::Running => {
                *self = Self::start(desk.snapshot, desk.effects);
            }
            _ => {}
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let failure = first_failure(&state.snapshot);
        let title = canvas.title(if failure.is_some() { "Not connected" } else { "Doctor" });
        let panel = Panel { title, focused: true, status: self.checkup.status(canvas), ..Panel::default() };
        let inside = canvas.panel(area, panel).inner(Margin::new(1, 0));
        let (width, height) = (inside.width.into(), usize::from(inside.height));

        // Until a stage has failed, the lane's own error is the best that is known.
        let mut lines = match failure.filter(|_| self.checkup.outcome() != Outcome::Failed) {
            Some(problem) => {
                let words = wrap(&format!("{} {problem}", canvas.glyphs.error), canvas.theme.error, width);
                [words, vec![Text::new()]].concat()
            }
            None => Vec::new(),
        };
        lines.extend(self.checkup.lines(canvas, width, height.saturating_sub(lines.len())));
        if failure.is_some() {
            let words = "klane keeps trying, and carries on as soon as the cluster answers. \
                         :ctx lists other clusters, and :connect adds one.";
            lines.push(Text::new());
            lines.extend(wrap(words, canvas.theme.muted, width));
        }
        canvas.lines(inside, &lines);
        None
    }
}
