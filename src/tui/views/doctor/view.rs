//! The connection, stage by stage. It opens by itself when klane cannot connect, and closes once it can.

use super::check::{CheckEvent, CheckOutcome, ConnectionCheck, examine};
use crate::tui::prelude::*;

/// The checks of the open cluster.
pub struct DoctorView {
    check: ConnectionCheck,
    /// Why the cluster had never answered when the checks began.
    failure: Option<Problem>,
}

pub fn open(state: &mut State) {
    let doctor = DoctorView::start(&state.snapshot, &mut state.effects);
    state.push(doctor);
}

impl DoctorView {
    pub fn start(snapshot: &Snapshot, effects: &mut Effects) -> Self {
        let reports = effects.start(CheckConnection);
        Self { check: ConnectionCheck::new(reports), failure: first_failure(snapshot).cloned() }
    }
}

impl View for DoctorView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["doctor".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "check again", Palette => "command"]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let is_retry = matches!(invocation.command, Command::Open | Command::Doctor);
        if is_retry {
            *self = Self::start(cx.snapshot, cx.effects);
            cx.effects.detach(RefreshLanes);
        }
        is_retry
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        self.check.collect();
        let Some(earlier) = &self.failure else { return };
        match first_failure(cx.snapshot) {
            None if cx.snapshot.topology.is_some() => cx.close(),
            // Only for another kind of failure: each check is a login, and too many wrong ones can lock an account.
            Some(now) if now.code != earlier.code && self.check.outcome() != CheckOutcome::Running => {
                *self = Self::start(cx.snapshot, cx.effects);
            }
            _ => {}
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let failure = first_failure(&state.snapshot);
        let title = canvas.title(if failure.is_some() { "Not connected" } else { "Doctor" });
        let panel = Panel { title, focused: true, status: self.check.status(canvas), ..Panel::default() };
        let inside = canvas.panel(area, panel).inner(Margin::new(1, 0));
        let (width, height) = (inside.width.into(), usize::from(inside.height));

        // Until a stage has failed, the lane's own error is the best that is known.
        let mut lines = match failure.filter(|_| self.check.outcome() != CheckOutcome::Failed) {
            Some(problem) => {
                let words = canvas.error_lines(problem, width);
                [words, vec![Text::new()]].concat()
            }
            None => Vec::new(),
        };
        lines.extend(self.check.lines(canvas, width, height.saturating_sub(lines.len())));
        if failure.is_some() {
            let words = "klane keeps trying, and carries on as soon as the cluster answers. \
                         :ctx lists other clusters, and :connect adds one.";
            lines.push(Text::new());
            lines.extend(wrap(words, canvas.theme.muted, width));
        }
        canvas.lines(inside, &lines);
    }
}

struct CheckConnection;

impl Task for CheckConnection {
    type Output = CheckEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(examine(&cx.engine()?, &cx).await)
    }
}
