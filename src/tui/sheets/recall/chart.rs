//! A topic's rate or a group's lag over time.

use std::cell::Cell;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::feed;
use super::window::{Reading, Window, stamp};
use crate::cluster::history::{Curve, Figure, Measure, Series, TimeSpan};
use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::records::{Order, Start};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Pane, Scope, Sheet, State, View};
use crate::tui::widgets::{Canvas, Panel, Text, row_of, span};

const SCALE_CELLS: u16 = 7;
/// Longer than the longest period between samples.
const PENDING_MS: i64 = 65_000;
const EIGHTHS: usize = 8;

/// The argument is nothing, for what is in view, or `WINDOW topic NAME` or `WINDOW group NAME`.
pub fn open(state: &mut State, argument: &str) -> Result<(), Problem> {
    let (window, named) = argument.split_once(' ').unwrap_or((argument, ""));
    let found = match named.split_once(' ') {
        _ if named.is_empty() => in_view(state),
        Some(("topic", name)) => Some((Measure::Rate, name.to_owned())),
        Some(("group", name)) => Some((Measure::Lag, name.to_owned())),
        _ => None,
    };
    let next_step = "Select one, or write :chart -6h topic NAME or :chart -6h group NAME.";
    let (measure, name) =
        found.ok_or_else(|| Problem::new(ErrorCode::BadCommand, "A chart is of one topic or group", next_step))?;
    let series = Series { measure, name: name.into() };
    let reading = Reading::of(Window::parse(window, &state.clock)?);
    state.open_sheet(Chart { series, reading, outcome: None, back: 0, bars: Cell::new(1) });
    Ok(())
}

fn in_view(state: &State) -> Option<(Measure, String)> {
    let topic = match state.views.last() {
        None if state.home.focus == Pane::Groups => return Some((Measure::Lag, state.home.groups.selected_name()?)),
        None => state.home.topics.selected_name(),
        Some(View::Group(details)) => return Some((Measure::Lag, details.name.clone())),
        Some(View::Topic(details)) if details.on_lower => return Some((Measure::Lag, details.lower.selected_name()?)),
        Some(View::Topic(details)) => Some(details.name.clone()),
        Some(View::Sheet(sheet)) => {
            let [group] = <[Arc<str>; 1]>::try_from(sheet.watched_groups()).ok()?;
            return Some((Measure::Lag, group.to_string()));
        }
        Some(_) => {
            let selected = || state.selected_hit().map(|hit| hit.topic.to_string());
            state.scope()?.topic().map(str::to_owned).or_else(selected)
        }
    };
    Some((Measure::Rate, topic?))
}

struct Chart {
    series: Series,
    reading: Reading<Curve>,
    outcome: Option<(TimeSpan, Result<Curve, Problem>)>,
    /// The selected bar, counted from the right.
    back: usize,
    /// Only drawing knows how many there is room for.
    bars: Cell<usize>,
}

impl Chart {
    fn selected(&self) -> usize {
        (self.bars.get() - 1).saturating_sub(self.back)
    }

    fn selected_span(&self, whole: TimeSpan) -> TimeSpan {
        whole.cut(self.bars.get()).nth(self.selected()).unwrap_or(whole)
    }

    fn amount(&self, canvas: &Canvas, value: f32, partial: bool) -> Text {
        let bound = if partial { canvas.glyphs.at_least } else { "" };
        match self.series.measure {
            Measure::Rate => figures::rate(canvas, Some(value), partial),
            Measure::Lag => canvas.plain(format!("{bound}{}", crate::model::text::count(value.round() as u64))),
        }
    }

    fn readout(&self, canvas: &Canvas, figure: Option<Figure>) -> Text {
        let Some(Figure { mean, peak, partial, .. }) = figure else { return canvas.warning("not watched") };
        let named = |name: &str, value| [canvas.muted(name), self.amount(canvas, value, partial)].concat();
        canvas.dotted([named("mean ", mean), named("peak ", peak)])
    }

    fn plot(&self, clock: &Clock, canvas: &mut Canvas, area: Rect, whole: TimeSpan, curve: &Curve) {
        let heights = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1), Constraint::Length(1)];
        let [upper, marker, axis, readout] = Layout::vertical(heights).areas(area);
        let parts = |row: Rect| Layout::horizontal([Constraint::Length(SCALE_CELLS), Constraint::Fill(1)]).areas(row);
        let [[scale, plot], [_, marker], [_, axis], [_, readout]]: [[Rect; 2]; 4] =
            [upper, marker, axis, readout].map(parts);
        let bars = usize::from(plot.width).max(1);
        let rows = usize::from(plot.height);
        self.bars.set(bars);
        let figures: Vec<_> = whole.cut(bars).map(|bar| curve.over(bar)).collect();
        let top = figures.iter().flatten().map(|figure| figure.mean).fold(0.0, f32::max);
        for row in 0..rows {
            let below = (rows - 1 - row) * EIGHTHS;
            let cell = |(bar, figure): (usize, &Option<Figure>)| {
                // Zero is the thinnest bar, so that it differs from a blank.
                let height = |it: Figure| ((it.mean / top * (rows * EIGHTHS) as f32).round() as usize).max(1);
                let eighths = figure.map_or(0, height).saturating_sub(below).min(EIGHTHS);
                let style = match figure {
                    _ if bar == self.selected() => canvas.theme.accent,
                    Some(figure) if figure.mean > 0.0 => canvas.theme.chart,
                    _ => canvas.theme.border,
                };
                span(eighths.checked_sub(1).map_or(" ", |place| canvas.glyphs.bars[place]), style)
            };
            let line: Text = figures.iter().enumerate().map(cell).collect();
            canvas.line(row_of(plot, row), &line);
        }
        let scale = Rect { width: scale.width.saturating_sub(1), ..scale };
        for (row, value) in [(0, top), (rows.saturating_sub(1), 0.0)] {
            let label = self.amount(canvas, value, false);
            if top > 0.0 || row > 0 {
                canvas.line_at_right(row_of(scale, row), &label);
            }
        }
        let pointer = [span(format!("{:>1$}", "^", self.selected() + 1), canvas.theme.key)];
        canvas.line(marker, &pointer);
        let [left, right] = [whole.from, whole.to].map(|millis| canvas.muted(stamp(clock, millis)));
        canvas.line_ends(axis, &left, &right);
        let TimeSpan { from, to } = self.selected_span(whole);
        let when = canvas.plain(format!("{} to {}", stamp(clock, from), stamp(clock, to)));
        let line = canvas.dotted([when, self.readout(canvas, figures[self.selected()])]);
        canvas.line(readout, &line);
    }

    fn move_to(&mut self, window: Window) {
        (self.reading, self.outcome) = (Reading::of(window), None);
    }
}

impl Sheet for Chart {
    fn crumb(&self) -> String {
        format!("{} chart", self.series.name)
    }

    fn reopen(&self, clock: &Clock, bounds: Bounds) -> Option<String> {
        let noun = if self.series.measure == Measure::Rate { "topic" } else { "group" };
        Some(format!("chart {} {noun} {}", self.reading.window.written(clock, bounds), self.series.name))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let open = if self.series.measure == Measure::Rate { "records then" } else { "changes then" };
        vec![
            (Command::NextPane, "longer"),
            (Command::Up, "earlier"),
            (Command::Down, "later"),
            (Command::Open, open),
            (Command::PageUp, "shift"),
        ]
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        Vec::from_iter((self.series.measure == Measure::Lag).then(|| self.series.name.clone()))
    }

    fn run(&mut self, Invocation { command, count }: Invocation, desk: &mut Desk) -> bool {
        use Command::{Bottom, Down, HalfPageDown, HalfPageUp, Left, NextPane, Open, PageDown, PageUp};
        use Command::{PreviousPane, Right, Top, Up};
        let window = self.reading.window;
        let last = self.bars.get() - 1;
        let count = count.unwrap_or(1);
        match command {
            Up | Left => self.back = self.back.saturating_add(count).min(last),
            Down | Right => self.back = self.back.min(last).saturating_sub(count),
            Top => self.back = last,
            Bottom => self.back = 0,
            NextPane | PreviousPane => self.move_to(window.resized(command == NextPane, desk.clock)),
            PageUp | HalfPageUp => self.move_to(window.shifted(false, desk.clock)),
            PageDown | HalfPageDown => self.move_to(window.shifted(true, desk.clock)),
            Open => {
                let Some((whole, _)) = self.outcome else { return true };
                let bar = self.selected_span(whole);
                let Series { measure, name } = self.series.clone();
                // A cause comes before its effect.
                let margin = bar.millis().max(300_000);
                let around = TimeSpan { from: bar.from.saturating_sub(margin).max(0), ..bar };
                desk.then(move |state| match measure {
                    Measure::Rate => {
                        state.browse(Scope::of(vec![name.to_string()]), Order::Oldest, Start::Time(bar.from))
                    }
                    Measure::Lag => feed::open(state, Window::Between(around)),
                });
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        let series = self.series.clone();
        let read = |engine: Engine, span| async move { engine.curve(series, span).await };
        let Some((mut span, curve)) = self.reading.settle(desk, read) else { return };
        // The chart ends at the last sample, or the wait for the next would read as a blank.
        let last = curve.as_ref().ok().and_then(|curve| curve.0.last()).map(|(own, _)| own.to);
        let pending = desk.clock.now.epoch_millis - PENDING_MS..span.to;
        span.to = last.filter(|to| pending.contains(to)).unwrap_or(span.to);
        self.outcome = Some((span, curve));
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let what = if self.series.measure == Measure::Rate { "records/s" } else { "lag" };
        let window = canvas.plain(self.reading.window.in_words(&state.clock));
        let title = canvas.dotted([canvas.title(&self.series.name), canvas.plain(what), window]);
        let overall = self.outcome.as_ref().and_then(|(span, curve)| curve.as_ref().ok()?.over(*span));
        let status = overall.map(|figure| self.readout(canvas, Some(figure))).unwrap_or_default();
        let note = canvas.muted("blank: not watched");
        let inside = canvas.panel(area, Panel { focused: true, title, status, note, ..Panel::default() });
        let words = match &self.outcome {
            Some((span, Ok(curve))) if overall.is_some() => {
                self.plot(&state.clock, canvas, inside.inner(Margin::new(1, 0)), *span, curve);
                return None;
            }
            Some((_, Ok(_))) => vec![
                ("Nothing was measured in this time".into(), canvas.theme.text),
                ("History grows while klane is open, or while `klane history record` runs.".into(), canvas.theme.muted),
            ],
            Some((_, Err(problem))) => figures::problem(canvas, problem),
            None => vec![(format!("Reading the history{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
        };
        canvas.placard(inside, &words);
        None
    }
}
