//! The keys of a reconcile.

use super::state::{Listed, ReconcileView};
use super::{draw, line};
use crate::records::aggregate::reconcile::Reconcile;
use crate::records::aggregate::reconcile::row::{Outcome, RecordPlace};
use crate::records::explain::{Contrast, ListedRecords};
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
    /// Compares the missing records with the matched ones. On a late row, it takes the late ones.
    fn explain(&self, cx: &mut ViewContext) {
        let Some(reconciled) = self.reconciled.as_ref().filter(|_| !self.scan.is_running()) else {
            return cx.say("The outcomes are not known yet");
        };
        let is_late = self.list.selected().is_some_and(|row| row.outcome == Outcome::Late);
        let (name, outcome) = if is_late { ("late", Outcome::Late) } else { ("missing", Outcome::Missing) };
        let chosen = reconciled.sources(outcome).clone();
        let baseline = Some(reconciled.sources(Outcome::Matched).clone());
        let selection = self.question.from.clone();
        let query_text = selection.query.as_ref().map(|query| query.source().trim().to_owned()).unwrap_or_default();
        let contrast = Contrast::Listed(Arc::new(ListedRecords { name: name.into(), chosen, baseline }));
        cx.open(ViewRequest::Explain(Scope { selection, query_text }, contrast));
    }

    fn toggle_mark(&mut self, cx: &mut ViewContext) {
        let Some(place) = self.list.selected().map(|row| row.source.clone()) else {
            return cx.say("No row is selected");
        };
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
            Open => "trace", Explain => "explain", Mark => "mark", Edit => "resend", Reconcile => "change",
            ShowAll => "matched", Sort => "sort", Find => "filter", Reload => "read again",
        ]
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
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
            (Command::Explain, _) => self.explain(cx),
            (Command::Mark, _) => self.toggle_mark(cx),
            (Command::Unmark, _) if self.marks.is_empty() => cx.say("No record is marked"),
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
