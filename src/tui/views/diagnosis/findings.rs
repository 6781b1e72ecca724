//! Every finding, with the evidence for the selected one.

use super::blockage;
use crate::diagnosis::{Answer, Coverage, Finding, FindingKind, FindingSubject};
use crate::projection::evidence::RECENT;
use crate::records::explain::Contrast;
use crate::tui::prelude::*;

const MOST_LISTED: usize = 1_000;
const MOST_UNDECIDED_NAMED: usize = 4;
/// Enough for most findings, so that the list does not jump as the selection moves.
const EVIDENCE_LINES: usize = 8;

impl ListItem for Finding {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("KIND", |a, b| (a.severity, a.kind).cmp(&(b.severity, b.kind))),
        Sort::ascending("WHERE", |a, b| a.subject.name().cmp(&b.subject.name())),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}", self.kind.name(), self.subject.name()).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.severity.name(), self.name(), self.text.summary).into()
    }
}

/// The list of findings.
#[derive(Default)]
pub struct FindingsView {
    list: List<Finding>,
    findings: FindingsCache<MOST_LISTED>,
}

fn open(state: &mut State, finding: Finding) -> Result<(), Problem> {
    match (finding.subject, finding.kind, finding.text.place) {
        (FindingSubject::Group(group), FindingKind::Stuck | FindingKind::Stalled, Some((topic, partition))) => {
            blockage::open(state, group.to_string(), topic, partition)?;
        }
        (_, FindingKind::MoveBlocked | FindingKind::ThrottleLeftBehind, _) => {
            state.run_with(Command::ShowReassignments, "")?
        }
        (FindingSubject::Group(group), ..) => state.open(ViewRequest::Group(group.to_string())),
        (FindingSubject::Topic(topic), FindingKind::DeadLetters, _) => state.open_records(Scope::of_topic(&topic)),
        (FindingSubject::Topic(topic), _, Some((_, partition))) => state.open_partition(topic.to_string(), partition),
        (FindingSubject::Topic(topic), ..) => state.open(ViewRequest::Topic(topic.to_string())),
        (FindingSubject::Connector { id, .. }, _, Some(_)) => blockage::open_for_sink(state, &id)?,
        (FindingSubject::Connector { id, .. }, ..) => state.run_with(Command::Connector, &id)?,
        (FindingSubject::Broker(id), ..) => state.run_with(Command::Broker, &id.to_string())?,
    }
    Ok(())
}

impl FindingsView {
    fn evidence(&self, state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
        let mut lines = Vec::new();
        if let Some(finding) = self.list.selected() {
            let text = &finding.text;
            let theme = canvas.theme;
            lines.extend(wrap(&format!("{}: {}", finding.subject.name(), text.summary), theme.title, width));
            let since = text.since.map(|since| finding_text::since(state, since));
            lines.extend(
                since.iter().chain(&text.evidence).flat_map(|fact| wrap(&format!("- {fact}"), theme.text, width)),
            );
            lines.extend(wrap(text.next_step, theme.accent, width));
        }
        lines
    }

    fn caveats(coverage: &Coverage, canvas: &Canvas, width: usize) -> Vec<Text> {
        let unseen = coverage.gaps.iter().map(|gap| format!("Not checked: {gap}"));
        let named = coverage.undecided.iter().take(MOST_UNDECIDED_NAMED);
        let named = named.map(|(group, doubt)| format!("Still being checked: {group} {}", doubt.words()));
        let more = coverage.undecided.len().checked_sub(MOST_UNDECIDED_NAMED).filter(|&more| more > 0);
        let more = more.map(|more| format!("Still being checked: {} more", grouped(more as u64)));
        unseen.chain(named).chain(more).flat_map(|line| wrap(&line, canvas.theme.warning, width)).collect()
    }
}

impl View for FindingsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["findings".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        let kind = self.list.selected().map(|finding| finding.kind);
        let is_blocked = matches!(kind, Some(FindingKind::Stuck | FindingKind::Stalled));
        if let Some(Finding { subject: FindingSubject::Connector { .. }, text, .. }) = self.list.selected() {
            let open = if text.place.is_some() { "blockage" } else { "open" };
            return hints![Open => open, ShowConnectors => "connectors", ShowChanges => "change", Find => "filter", Copy => "copy"];
        }
        let open = if is_blocked { "blockage" } else { "open" };
        let is_hot = kind == Some(FindingKind::HotPartition);
        hints![Open => open, Explain if is_hot => "explain", Find => "filter", Copy => "copy", Sort => "sort"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected().cloned()) {
            (Command::Open | Command::Blockage, Some(finding)) => cx.then_try(|state| open(state, finding)),
            (Command::Explain, Some(Finding { kind: FindingKind::HotPartition, text, .. })) => {
                let Some((topic, partition)) = text.place else { return false };
                let mut scope = Scope::of_partition(&topic, partition);
                scope.selection.since = Some(cx.clock.now.epoch_millis - RECENT.as_millis() as i64);
                cx.open(ViewRequest::Explain(scope, Contrast::Partitions([partition].into())));
            }
            (Command::Copy, Some(Finding { subject, text, .. })) => cx.then(move |state| {
                let head = format!("{}: {}", subject.name(), text.summary);
                let since = text.since.map(|since| since.words(&state.clock.in_full(since.onset.millis)));
                let lines: Vec<String> = [head].into_iter().chain(since).chain(text.evidence).collect();
                state.copy("the finding", lines.join("\n- "));
            }),
            (command, _) => return command == Command::ShowFindings && cx.stay(),
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if self.findings.settle(cx.snapshot, cx.clock.now.instant, cx.effects) {
            self.list
                .replace_keeping_top(self.findings.found.iter().flat_map(|found| found.value.listed.clone()).collect());
        }
    }

    fn target(&self) -> Target {
        let Some(Finding { subject, text, .. }) = self.list.selected() else { return Target::Nothing };
        match (subject, &text.place) {
            (FindingSubject::Connector { id, .. }, _) => Target::Connector(id.to_string()),
            (FindingSubject::Group(group), Some((topic, partition))) => Target::Commit {
                group: group.to_string(),
                topic: topic.to_string(),
                partition: *partition,
                examined: None,
            },
            (FindingSubject::Group(group), None) => Target::Group { group: group.to_string(), topic: None },
            (FindingSubject::Topic(topic), _) => Target::Topic(Some(topic.to_string())),
            (FindingSubject::Broker(id), _) => Target::Broker(*id),
        }
    }

    fn demo_tip(&self, state: &State) -> Option<String> {
        Some(format!("{} on a finding, to see its cause.", state.shortcut(Command::Open)))
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        let group = |finding: &Finding| {
            if let FindingSubject::Group(name) = &finding.subject { Some(name.clone()) } else { None }
        };
        self.list.on_screen().filter_map(group).collect()
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let width = area.width.saturating_sub(4).into();
        let blank = Answer::default();
        let Answer { value: found, coverage } = self.findings.found.as_ref().unwrap_or(&blank);
        let evidence = self.evidence(state, canvas, width);
        let caveats = Self::caveats(coverage, canvas, width);
        let doubts_height = caveats.len().min((area.height / 4).into()) as u16;
        let evidence_height = if evidence.is_empty() { 0 } else { evidence.len().max(EVIDENCE_LINES) + 2 };
        let evidence_height = evidence_height.min((area.height.saturating_sub(doubts_height + 4)).into()) as u16;
        let heights = [Constraint::Fill(1), Constraint::Length(evidence_height), Constraint::Length(doubts_height)];
        let [top, middle, foot] = Layout::vertical(heights).areas(area);

        let note = match found.total - self.list.unfiltered().len() {
            0 => Text::new(),
            more => canvas.warning(format!("{} more: klane check lists all", grouped(more as u64))),
        };
        let freshness = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], coverage);
        let status = canvas.dotted([finding_text::tally(canvas, found), freshness]);
        let panel = Panel { status, note, ..canvas.titled("Findings", true) };
        let when_empty = match &self.findings.found {
            Some(_) => vec![(finding_text::none(coverage).to_owned(), canvas.theme.muted)],
            None => figures::waiting_for(state, canvas, "the cluster"),
        };
        self.list.draw(canvas, top, panel, when_empty, |canvas, finding| {
            let kind = finding_text::marked(canvas, finding.severity, finding.kind.name());
            vec![
                Column::whole("KIND").of(kind),
                Column::text("WHERE", 14, 40).of(canvas.title(finding.subject.name())),
                Column::text("FINDING", 20, 200).of(canvas.plain(&finding.text.summary)),
            ]
        });
        if evidence_height > 0 {
            let inside = canvas.panel(middle, canvas.titled("Evidence", false));
            canvas.lines(inside.inner(Margin::new(1, 0)), &evidence);
        }
        canvas.lines(foot.inner(Margin::new(2, 0)), &caveats);
    }
}
