//! Draws a reconcile: when the losses began, the rows, and the count of each outcome.

use super::state::ReconcileView;
use crate::records::aggregate::count::group::value_in_words;
use crate::records::aggregate::reconcile::Reconciled;
use crate::records::aggregate::reconcile::row::{Doubt, Outcome, ReconciledId, signed_delay};
use crate::tui::prelude::*;

const WIDEST_CELL: usize = 300;
/// Below this, the rows get all of the screen.
const LEAST_HEIGHT_FOR_CHART: u16 = 16;
const CHART_HEIGHT: u16 = 6;

pub fn draw(view: &ReconcileView, state: &State, canvas: &mut Canvas, area: Rect) {
    let ReconcileView { question, scan, reconciled, list, .. } = view;
    let ids = reconciled.as_ref().map(|reconciled| counted(reconciled.ids(), "id", "ids"));
    let mut area = scan.above_foot(state, canvas, area, canvas.title(ids.unwrap_or_default()));
    if let Some(reconciled) = reconciled {
        let delays =
            reconciled.delays.map(|delays| [canvas.muted("delay "), canvas.plain(delays.to_string())].concat());
        let lines: Vec<Text> = [outcomes(view, canvas, reconciled)].into_iter().chain(delays).collect();
        area = lists::below_lines(canvas, area, &lines);
        if area.height >= LEAST_HEIGHT_FOR_CHART {
            area = draw_chart(view, state, canvas, area, reconciled);
        }
    }

    let from = Scope {
        query_text: question.from.query.as_ref().map(|query| query.source().to_owned()).unwrap_or_default(),
        selection: question.from.clone(),
    };
    let to = Scope::of(question.to.topics.clone()).title();
    let within = question.within.map(|within| format!(" within {}", exact_span(within))).unwrap_or_default();
    let listed = list.unfiltered().len() as u64;
    let is_cut = reconciled.as_ref().is_some_and(|reconciled| listed < reconciled.row_count(question.all));
    let to_query = question.to.query.as_ref().map(|query| format!("{to} /{}", query.source()));
    let panel = Panel {
        status: canvas.muted(if is_cut { format!("the worst {}", grouped(listed)) } else { String::new() }),
        note: canvas.dotted([scope_note(state, canvas, &from), canvas.muted(to_query.unwrap_or_default())]),
        ..canvas.titled(format!("{} to {to} on {}{within}", from.title(), question.on), true)
    };
    let has_ids = reconciled.as_ref().is_some_and(|reconciled| reconciled.ids() > 0);
    let when_empty = scan.why_empty(canvas, if has_ids { "Every id arrived" } else { "No ids" });
    let times = list.on_screen().filter_map(|row| row.source.millis);
    let pattern =
        time_pattern(&state.clock, times.chain(list.selected().and_then(|row| row.source.millis)), area.width.into());
    list.draw(canvas, area, panel, when_empty, |canvas, row| cells(view, state, canvas, row, pattern));
}

/// While TO is being read, an id with no counterpart is only not found yet.
fn is_awaited(view: &ReconcileView, outcome: Outcome) -> bool {
    let is_unread = |reconciled: &Reconciled| reconciled.doubts.contains_key(&Doubt::Gap);
    outcome == Outcome::Unknown && view.scan.is_running() && view.reconciled.as_ref().is_some_and(is_unread)
}

fn styled(canvas: &Canvas, outcome: Outcome, words: String) -> Text {
    match outcome {
        Outcome::Missing => canvas.error(words),
        Outcome::Late | Outcome::Unknown => canvas.warning(words),
        Outcome::Pending => canvas.muted(words),
        Outcome::Matched => canvas.good(words),
    }
}

fn outcomes(view: &ReconcileView, canvas: &Canvas, reconciled: &Reconciled) -> Text {
    canvas.dotted(Outcome::ALL.map(|outcome| match grouped(reconciled.count(outcome)) {
        _ if reconciled.count(outcome) == 0 => Text::new(),
        count if is_awaited(view, outcome) => canvas.muted(format!("{count} not found yet")),
        count => styled(canvas, outcome, format!("{count} {}", outcome.code())),
    }))
}

/// Draws it at the top of an area, and returns the rest of it.
fn draw_chart(view: &ReconcileView, state: &State, canvas: &mut Canvas, area: Rect, reconciled: &Reconciled) -> Rect {
    let Some((first, last)) = reconciled.failure_times else { return area };
    let [own, rest] = Layout::vertical([Constraint::Length(CHART_HEIGHT), Constraint::Fill(1)]).areas(area);
    let bars = time_chart::bars(&reconciled.failures, state.size.width);
    let what = if view.question.within.is_some() { "Missing and late" } else { "Missing" };
    let pattern = time_pattern(&state.clock, [first, last].into_iter(), 0);
    let [first, last] = [first, last].map(|millis| state.clock.format(millis, pattern));
    let panel = Panel {
        status: canvas.muted(text::span(Duration::from_millis(bars.step.unsigned_abs())) + "/bar"),
        note: vec![span(format!("first {first}, last {last}"), canvas.theme.accent)],
        ..canvas.titled(format!("{what} over time"), false)
    };
    let inside = canvas.panel(own, panel);
    time_chart::draw(state, canvas, inside, &bars, None);
    rest
}

fn cells(view: &ReconcileView, state: &State, canvas: &Canvas, row: &ReconciledId, pattern: &str) -> Vec<TableCell> {
    let source = &row.source;
    let mark = if view.marks.contains(source) { canvas.glyphs.marked } else { " " };
    let outcome = match is_awaited(view, row.outcome) {
        true => canvas.muted("not found yet"),
        false => styled(canvas, row.outcome, row.outcome_in_words()),
    };
    let time = source.millis.map(|millis| state.clock.format(millis, pattern)).unwrap_or_default();
    let id = value_in_words(Some(row.id()));
    let mut cells = vec![
        Column::whole(" ").of(vec![span(mark, canvas.theme.accent)]),
        Column::whole("TIME").spare(1).of(canvas.muted(time)),
        Column::text(view.question.on.from.to_string(), 12, 60).of(canvas.plain(text::truncate(
            &id,
            WIDEST_CELL,
            canvas.glyphs.ellipsis,
        ))),
        Column::whole("OUTCOME").of(outcome),
        Column::figure("DELAY", 0).spare(2).of(canvas.plain(row.delay().map(signed_delay).unwrap_or_default())),
        Column::figure("P", 2).spare(4).of(canvas.muted(source.partition.to_string())),
        Column::figure("OFFSET", 0).spare(4).of(canvas.muted(source.offset.to_string())),
    ];
    if !view.question.from.is_one_topic() {
        cells.push(Column::text("TOPIC", 12, 40).spare(3).of(canvas.muted(&source.topic)));
    }
    cells
}
