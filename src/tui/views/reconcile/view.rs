//! The keys of a reconcile.

use super::state::{Listed, ReconcileView};
use super::{draw, line};
use crate::records::aggregate::reconcile::Reconcile;
use crate::records::aggregate::reconcile::row::{Outcome, RecordPlace};
use crate::tui::prelude::*;

/// Asked from a reconcile, it takes that one's place.
pub fn open(state: &mut State, argument: &str) -> Result<(), Problem> {
    let question = line::parse(state, argument)?;
    if state.top().downcast::<ReconcileView>().is_some() {
        state.close_top();
    }
    let view = ReconcileView::new(question, &mut state.effects);
    state.push(view);
    Ok(())
}

impl ReconcileView {
    fn toggle_mark(&mut self, cx: &mut ViewContext) {
        let Some(place) = self.list.selected().map(|row| row.source.clone()) else { return };
        if !self.marks.remove(&place) {
            self.marks.insert(place);
        }
        self.list.run(Command::Down.into());
        let marked = counted(self.marks.len() as u64, "row", "rows");
        cx.then(move |state| state.say(format!("{marked} marked: {} resends", state.shortcut(Command::Edit))));
    }
}

impl View for ReconcileView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["reconcile".into()]
    }

    fn reopen(&self, _: &Clock, bounds: TimeBounds) -> Option<String> {
        Some(line::written(&self.question, bounds))
    }

    fn hints(&self, _: &State) -> Hints {
        hints![
            Open => "trace", Mark => "mark", Edit => "resend", Reconcile => "change",
            ShowAll => "matched", Sort => "sort", Find => "filter", Reload => "read again",
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn topics(&self) -> Vec<String> {
        [&self.question.from.topics[..], &self.question.to.topics].concat()
    }

    /// The sets of records that can be resent. A plan writes to one topic, which is that of the selected row.
    fn target(&self) -> Target {
        let Some(selected) = self.list.selected() else { return Target::Nothing };
        let topic = &selected.source.topic;
        let positions = |places: Vec<&RecordPlace>| {
            let own = places.into_iter().filter(|place| place.topic == *topic);
            own.map(|place| (place.partition, place.offset)).collect::<BTreeSet<_>>()
        };
        let missing = self.list.unfiltered().iter().filter(|row| row.outcome == Outcome::Missing);
        let sets = vec![
            ("marked", positions(self.marks.iter().collect())),
            ("selected", positions(vec![&selected.source])),
            ("missing", positions(missing.map(|row| &row.source).collect())),
        ];
        Target::RecordSets { topic: topic.to_string(), sets }
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected_name()) {
            (Command::Reload, _) => *self = Self::new(self.question.clone(), cx.effects),
            (Command::ShowAll, _) => {
                *self = Self::new(Reconcile { all: !self.question.all, ..self.question.clone() }, cx.effects)
            }
            (Command::Reconcile, _) => {
                let line = line::written(&self.question, TimeBounds::Open) + " ";
                cx.then(|state| state.open_prompt(Purpose::Command, line));
            }
            (Command::Open | Command::TraceValue, Some(id)) => cx.open(ViewRequest::Trace(id)),
            (Command::Mark, _) => self.toggle_mark(cx),
            (Command::Unmark, _) => self.marks.clear(),
            (command, _) => return self.scan.run(command, cx),
        }
        true
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(Listed(reconciled, rows)) = self.scan.take() else { return };
        self.reconciled = Some(reconciled);
        self.list.replace_keeping_top(rows);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        draw::draw(self, state, canvas, area);
    }
}
