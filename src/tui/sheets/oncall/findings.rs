//! Every finding, with the evidence for the selected one.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use crate::diagnosis::{Answer, Coverage, Finding, FindingKind, FindingSubject};
use crate::projection::LaneId;
use crate::records::{Order, Start};
use crate::tui::content::grouped;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::panes::{figures, findings as words};
use crate::tui::sheets;
use crate::tui::state::{AnyList, Desk, Finder, Item, List, Scope, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Text, wrap};

const MOST_LISTED: usize = 1_000;
const MOST_UNDECIDED_NAMED: usize = 4;
/// Enough for most findings, so that the list does not jump as the selection moves.
const EVIDENCE_LINES: usize = 8;

impl Item for Finding {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "KIND", descending: false, compare: |a, b| (a.severity, a.kind).cmp(&(b.severity, b.kind)) },
        Sort { column: "WHERE", descending: false, compare: |a, b| a.subject.name().cmp(&b.subject.name()) },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}", self.kind.name(), self.subject.name()).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.severity.name(), self.name(), self.account.summary).into()
    }
}

#[derive(Default)]
pub struct FindingsSheet {
    list: List<Finding>,
    finder: Finder<MOST_LISTED>,
}

fn open(state: &mut State, finding: Finding) {
    let outcome = match (finding.subject, finding.kind, finding.account.place) {
        (FindingSubject::Group(group), FindingKind::Stuck | FindingKind::Stalled, Some((topic, partition))) => {
            super::open_blockage(state, group.to_string(), topic, partition)
        }
        (FindingSubject::Group(group), ..) => return state.show_group(group.to_string()),
        (FindingSubject::Topic(topic), FindingKind::DeadLetters, _) => {
            return state.browse(Scope::of(vec![topic.to_string()]), Order::Newest, Start::Edge);
        }
        (FindingSubject::Topic(topic), _, place) => {
            state.show_topic(topic.to_string());
            if let Some((list, (_, partition))) = state.focused_list().zip(place) {
                list.select(&partition.to_string());
            }
            return;
        }
        (FindingSubject::Broker(id), ..) => sheets::run(state, Command::Broker, &id.to_string()).unwrap_or(Ok(())),
    };
    outcome.unwrap_or_else(|problem| state.say(Tone::Error, problem.to_string()));
}

impl FindingsSheet {
    fn evidence(&self, state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
        let mut lines = Vec::new();
        if let Some(finding) = self.list.selected() {
            let account = &finding.account;
            let theme = canvas.theme;
            lines.extend(wrap(&format!("{}: {}", finding.subject.name(), account.summary), theme.title, width));
            let since = account.since.map(|since| words::since(state, since));
            lines.extend(
                since.iter().chain(&account.evidence).flat_map(|it| wrap(&format!("- {it}"), theme.text, width)),
            );
            lines.extend(wrap(account.next_step, theme.accent, width));
        }
        lines
    }

    fn doubts(coverage: &Coverage, canvas: &Canvas, width: usize) -> Vec<Text> {
        let unseen = coverage.gaps.iter().map(|gap| format!("Not checked: {gap}"));
        let named = coverage.undecided.iter().take(MOST_UNDECIDED_NAMED);
        let named = named.map(|(group, doubt)| format!("Undecided: {group} {}", doubt.words()));
        let more = coverage.undecided.len().checked_sub(MOST_UNDECIDED_NAMED).filter(|&more| more > 0);
        let more = more.map(|more| format!("Undecided: {} more", grouped(more as u64)));
        unseen.chain(named).chain(more).flat_map(|it| wrap(&it, canvas.theme.warning, width)).collect()
    }
}

impl Sheet for FindingsSheet {
    fn crumb(&self) -> String {
        "findings".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let is_blocked =
            self.list.selected().is_some_and(|it| matches!(it.kind, FindingKind::Stuck | FindingKind::Stalled));
        let open = if is_blocked { "blockage" } else { "open" };
        vec![(Command::Open, open), (Command::Find, "filter"), (Command::Copy, "copy"), (Command::Sort, "sort")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, self.list.selected().cloned()) {
            (Command::Open | Command::Blockage, Some(finding)) => desk.then(|state| open(state, finding)),
            (Command::Copy, Some(Finding { subject, account, .. })) => desk.then(move |state| {
                let head = format!("{}: {}", subject.name(), account.summary);
                let since = account.since.map(|since| since.words(&state.clock.in_full(since.onset.millis)));
                let lines: Vec<String> = [head].into_iter().chain(since).chain(account.evidence).collect();
                state.copy("the finding", lines.join("\n- "));
            }),
            (command, _) => return command == Command::ShowFindings,
        }
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        if self.finder.settle(desk.snapshot, desk.clock.now.instant, desk.effects) {
            self.list.replace(self.finder.found.iter().flat_map(|found| found.value.listed.clone()).collect());
        }
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        let group =
            |it: &Finding| if let FindingSubject::Group(name) = &it.subject { Some(name.clone()) } else { None };
        self.list.on_screen().filter_map(group).collect()
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let width = area.width.saturating_sub(4).into();
        let blank = Answer::default();
        let Answer { value: found, coverage } = self.finder.found.as_ref().unwrap_or(&blank);
        let evidence = self.evidence(state, canvas, width);
        let doubts = Self::doubts(coverage, canvas, width);
        let doubts_height = doubts.len().min((area.height / 4).into()) as u16;
        let evidence_height = if evidence.is_empty() { 0 } else { evidence.len().max(EVIDENCE_LINES) + 2 };
        let evidence_height = evidence_height.min((area.height.saturating_sub(doubts_height + 4)).into()) as u16;
        let heights = [Constraint::Fill(1), Constraint::Length(evidence_height), Constraint::Length(doubts_height)];
        let [top, middle, foot] = Layout::vertical(heights).areas(area);

        let note = match found.total - self.list.unfiltered().len() {
            0 => Text::new(),
            more => canvas.warning(format!("{} more: klane check lists all", grouped(more as u64))),
        };
        let freshness = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], coverage);
        let status = canvas.dotted([words::tally(canvas, found), freshness]);
        let panel = Panel { title: canvas.title("Findings"), focused: true, status, note, ..Panel::default() };
        let when_empty = match &self.finder.found {
            Some(_) => vec![(words::none(coverage).to_owned(), canvas.theme.muted)],
            None => figures::awaited(state, canvas, "the cluster"),
        };
        let columns = vec![Column::whole("KIND"), Column::text("WHERE", 14, 40), Column::text("FINDING", 20, 200)];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, top, |canvas, it| {
            let kind = words::marked(canvas, it.severity, it.kind.name());
            vec![kind, canvas.title(it.subject.name()), canvas.plain(&it.account.summary)]
        });
        if evidence_height > 0 {
            let inside = canvas.panel(middle, Panel { title: canvas.title("Evidence"), ..Panel::default() });
            canvas.lines(inside.inner(Margin::new(1, 0)), &evidence);
        }
        canvas.lines(foot.inner(Margin::new(2, 0)), &doubts);
        None
    }
}
