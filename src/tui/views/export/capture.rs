//! Draws the view on top into a transcript, for a report and for a table.

use ratatui::buffer::Buffer;

use crate::model::report::{Report, TextTable};
use crate::tui::prelude::*;
use crate::tui::style::Glyphs;

/// Room for every pane, whatever the terminal has. Lists are taken whole, so this sets only the size of charts.
const PAGE: Size = Size { width: 118, height: 44 };

/// A view as it was when the user asked to export it.
pub struct Captured {
    pub report: Report,
    pub table: Option<TextTable>,
}

pub fn capture(state: &mut State) -> Captured {
    let screen = std::mem::replace(&mut state.size, PAGE);
    state.clock.is_exporting = true;
    let report = report(state);
    let table = transcribe(state, Transcript::exact(), &Glyphs::UNMARKED).table;
    state.clock.is_exporting = false;
    state.size = screen;
    Captured { report, table }
}

fn transcribe(state: &State, transcript: Transcript, glyphs: &Glyphs) -> Transcribed {
    let buffer = &mut Buffer::empty(Rect::ZERO);
    let mut canvas =
        Canvas { buffer, theme: &state.theme, glyphs, cursor: None, selectable: None, transcript: Some(transcript) };
    state.top().draw(state, &mut canvas, Rect::new(0, 0, PAGE.width, PAGE.height));
    canvas.transcript.unwrap_or_default().finish()
}

fn report(state: &mut State) -> Report {
    let Transcribed { blocks, mut coverage, .. } = transcribe(state, Transcript::default(), &Glyphs::UNICODE);
    if let Some((gaps, failure)) = state.top().record_list().map(RecordList::gaps) {
        coverage.extend(failure.map(ToString::to_string));
        coverage.extend(gaps.warnings.iter().map(|warning| warning.message.clone()));
        coverage.extend(gaps.list.iter().map(|gap| format!("not seen: {gap}")));
    }
    for lane in state.snapshot.lanes.iter().filter(|lane| lane.is_troubled()) {
        coverage
            .extend(lane.error.iter().map(|problem| format!("klane could not read all it needs: {}", problem.cause)));
    }
    let overlay = Some(state.top()).filter(|top| top.is_overlay());
    let crumbs: Vec<String> = [state.base()].into_iter().chain(overlay).flat_map(View::breadcrumbs).collect();
    let cluster_id = state.snapshot.topology.as_ref().and_then(|topology| topology.cluster_id.clone());
    let mut facts = vec![("Cluster", state.setup.cluster_name.clone())];
    facts.extend(cluster_id.map(|id| ("Cluster id", id)));
    facts.push(("As of", state.clock.in_full(state.clock.now.epoch_millis)));
    let question = if crumbs.is_empty() { "overview".into() } else { crumbs.join(" › ") };
    Report { question, facts, answer: blocks, coverage, command: command_line(state) }
}
