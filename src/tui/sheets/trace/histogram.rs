//! A list's records over time, and the keys that narrow the list to one bar.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::verified;
use super::work::Work;
use crate::model::histogram::{Bars, Histogram};
use crate::model::text;
use crate::records::{Selection, Start, Tally};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::Command;
use crate::tui::state::{Browser, Effects, Scope, State, Tone, View};
use crate::tui::widgets::{Canvas, Panel, Text, row_of, span};

/// The frame, and the figures at the left.
const MARGIN_CELLS: u16 = 10;
const WIDEST_BAR: usize = 8;
const TALL_ROWS: u16 = 3;

/// `since` and `until`.
type Times = (Option<i64>, Option<i64>);

pub struct Chart {
    /// What is counted. The list may have been narrowed since.
    counted: Selection,
    /// The times that the list should have: those counted, or one bar's.
    narrowed_to: Times,
    work: Work<Histogram>,
    histogram: Histogram,
    /// A step that was asked for before there were bars.
    owed: Option<Command>,
}

fn times(selection: &Selection) -> Times {
    (selection.since, selection.until)
}

impl Chart {
    fn new(scope: &Scope, effects: &mut Effects) -> Self {
        let selection = verified(scope.clone()).selection;
        let mut tally = Arc::new(Tally::over_time(1));
        let work = Work::start(effects, |driver| async move {
            let job = driver.engine.tally(selection, tally.clone());
            let histogram = |tally: &Arc<Tally>| tally.counts().histogram.clone();
            let summary = driver.drive(job, &mut tally, |_, _| {}, |tally| Some(histogram(tally))).await?;
            Ok((histogram(&tally), summary))
        });
        let counted = scope.selection.clone();
        let histogram = Histogram::default();
        Self { narrowed_to: times(&counted), counted, work, histogram, owed: None }
    }

    /// Returns whether it was counting.
    pub fn stop(&mut self) -> bool {
        self.work.stop()
    }

    fn is_of(&self, list: &Selection) -> bool {
        let about = |it: &Selection| (it.query.as_ref().map(Arc::as_ptr), it.index, it.partitions.clone());
        about(&self.counted) == about(list) && self.narrowed_to == times(list)
    }

    fn bars(&self, width: u16) -> Bars {
        self.histogram.bars(width.saturating_sub(MARGIN_CELLS).max(4).into())
    }

    fn chosen(&self, bars: &Bars) -> Option<usize> {
        bars.bar_at(self.narrowed_to.0.filter(|_| self.narrowed_to != times(&self.counted))?)
    }

    /// The first step takes the bar `at` the selected record. One past the last bar with records lifts the limit.
    fn step(&mut self, command: Command, at: Option<i64>, width: u16) -> Times {
        let bars = self.bars(width);
        let mut filled = (0..bars.counts.len()).filter(|&bar| bars.counts[bar] > 0);
        let next = match (self.chosen(&bars), command) {
            (Some(chosen), Command::LaterSpan) => filled.find(|&bar| bar > chosen),
            (Some(chosen), _) => filled.rfind(|&bar| bar < chosen),
            (None, _) => at.and_then(|millis| bars.bar_at(millis)).or_else(|| filled.next_back()),
        };
        let (since, until) = times(&self.counted);
        self.narrowed_to = next.map_or((since, until), |bar| {
            (since.max(Some(bars.start(bar))), Some(bars.start(bar + 1).min(until.unwrap_or(i64::MAX))))
        });
        self.narrowed_to
    }
}

/// The list on screen, with what it needs to count.
fn top(state: &mut State) -> Option<(&mut Browser, &mut Effects)> {
    let View::Records(browser) = state.views.iter_mut().rfind(|view| !matches!(view, View::Inspector(_)))? else {
        return None;
    };
    Some((browser, &mut state.effects))
}

pub fn run(state: &mut State, command: Command) {
    let Some((browser, effects)) = top(state) else { return };
    if command == Command::Histogram {
        browser.shows_chart ^= true;
        browser.chart = None;
        return;
    }
    browser.shows_chart = true;
    let chart = browser.chart.get_or_insert_with(|| Chart::new(&browser.scope, effects));
    if chart.owed.replace(command).is_some() {
        state.say(Tone::Plain, "The records are still being counted");
    }
}

/// Counts again if the list has come to be about something else, and takes a step once there are bars.
pub fn settle(state: &mut State) {
    let width = state.size.width;
    if let Some((browser, effects)) = top(state).filter(|(browser, _)| browser.shows_chart) {
        let at = browser.selected().and_then(|record| record.millis());
        browser.chart.take_if(|chart| !chart.is_of(&browser.scope.selection));
        let chart = browser.chart.get_or_insert_with(|| Chart::new(&browser.scope, effects));
        chart.work.take().into_iter().for_each(|histogram| chart.histogram = histogram);
        if let Some(command) = chart.owed.take_if(|_| !chart.work.is_running()) {
            (browser.scope.selection.since, browser.scope.selection.until) = chart.step(command, at, width);
            browser.restart(Start::Edge);
        }
    }
}

/// Draws the chart, if there is one, at the top of an area, and returns the rest of it.
pub fn beneath(state: &State, canvas: &mut Canvas, area: Rect, browser: &Browser) -> Rect {
    let Some(chart) = &browser.chart else { return area };
    let rows = if area.height >= 26 { TALL_ROWS } else { 1 };
    let [own, rest] = Layout::vertical([Constraint::Length(rows + 3), Constraint::Fill(1)]).areas(area);
    let bars = chart.bars(state.size.width);
    let chosen = chart.chosen(&bars);
    let bound = chart.work.bound(canvas);
    let time = |bar: usize| {
        let first = bars.start(0);
        let now = state.clock.now.epoch_millis;
        let is_today = state.clock.format(first, "%F") == state.clock.format(now, "%F");
        let of_day = [(60_000, "%R"), (1000, "%T")].into_iter().find(|(unit, _)| bars.step % unit == 0);
        let pattern = format!("{}{}", if is_today { "" } else { "%F " }, of_day.map_or("%T%.3f", |it| it.1));
        state.clock.format(bars.start(bar), &pattern)
    };
    let (one, many) = if browser.scope.is_search() { ("match", "matches") } else { ("record", "records") };
    let step = (!bars.counts.is_empty()).then(|| text::span(std::time::Duration::from_millis(bars.step as u64)));
    let [earlier, later] = [Command::EarlierSpan, Command::LaterSpan].map(|command| state.way_to(command));
    let note = match chosen {
        Some(bar) => {
            let words = format!("{bound}{} from {}", counted(bars.counts[bar], one, many), time(bar));
            vec![span(words, canvas.theme.accent)]
        }
        None => canvas.muted(format!("{bound}{} in all", grouped(bars.counts.iter().sum()))),
    };
    let panel = Panel {
        title: canvas.title(if browser.scope.is_search() { "Matches over time" } else { "Records over time" }),
        status: canvas.dotted([chart.work.verdict(canvas), canvas.muted(step.map_or("".into(), |it| it + "/bar"))]),
        note,
        position: canvas.muted(format!("{earlier} {later} narrow")),
        focused: false,
    };
    let inside = canvas.panel(own, panel).inner(Margin::new(1, 0));
    let Some(&peak) = bars.counts.iter().max() else {
        canvas.placard(inside, &chart.work.why_empty(canvas, &format!("No {many} with a time")));
        return rest;
    };
    let cells = (usize::from(state.size.width.saturating_sub(MARGIN_CELLS)) / bars.counts.len()).clamp(1, WIDEST_BAR);
    for row in 0..rows {
        let label = if row == 0 { text::count(peak) } else { String::new() };
        let mut line = vec![span(format!("{label:>5} "), canvas.theme.muted)];
        line.extend(bars.counts.iter().enumerate().map(|(bar, &count)| {
            let eighths = (u128::from(count) * u128::from(rows) * 8).div_ceil(peak.into()) as usize;
            let here = eighths.saturating_sub(usize::from(rows - 1 - row) * 8).min(8);
            let glyph = here.checked_sub(1).map_or(" ", |level| canvas.glyphs.bars[level]);
            span(
                glyph.repeat(cells),
                if chosen.is_none_or(|it| it == bar) { canvas.theme.chart } else { canvas.theme.muted },
            )
        }));
        canvas.line(row_of(inside, row.into()), &line);
    }
    let axis = axis(canvas, bars.counts.len(), cells, chosen, time);
    canvas.line(row_of(inside, rows.into()), &axis);
    rest
}

/// Each time stands under the start of its bar. The chosen bar has a mark, since colour alone must not tell.
fn axis(canvas: &Canvas, bars: usize, cells: usize, chosen: Option<usize>, time: impl Fn(usize) -> String) -> Text {
    let mut line = canvas.plain("      ");
    let mut used = 0;
    let every = (time(0).len() + 4).div_ceil(cells).next_multiple_of(if cells > 2 { 1 } else { 5 });
    for bar in 0..bars {
        let is_clear = chosen.is_none_or(|chosen| chosen < bar || chosen >= bar + every);
        let label = match chosen {
            Some(chosen) if chosen == bar => span("^".repeat(cells), canvas.theme.accent),
            _ if bar % every == 0 && is_clear && (bar == 0 || bar + every <= bars) => {
                span(time(bar), canvas.theme.muted)
            }
            _ => continue,
        };
        line.extend(canvas.plain(" ".repeat((bar * cells).saturating_sub(used))));
        used = bar * cells + label.content.len();
        line.push(label);
    }
    line
}
