//! A topic's rate or a group's lag over time.

use std::cell::Cell;

use super::changed::open_changed;
use super::time_range::{HistoryReader, TimeRange, stamp};
use crate::cluster::history::{Curve, Measure, Measurement, Series, TimeSpan};
use crate::tui::prelude::*;

const SCALE_CELLS: u16 = 7;
/// Longer than the longest period between samples.
const PENDING_MS: i64 = 65_000;
const EIGHTHS: usize = 8;

/// The argument is nothing, for what is in view, or `WINDOW topic NAME` or `WINDOW group NAME`.
pub fn open_chart(state: &mut State, argument: &str) -> Result<(), Problem> {
    let (range, named) = argument.split_once(' ').unwrap_or((argument, ""));
    let found = match named.split_once(' ') {
        _ if named.is_empty() => in_view(state),
        Some(("topic", name)) => Some((Measure::Rate, name.to_owned())),
        Some(("group", name)) => Some((Measure::Lag, name.to_owned())),
        _ => None,
    };
    let next_step = "Select one, or write :chart -6h topic NAME or :chart -6h group NAME.";
    let (measure, name) = found.ok_or_else(|| bad_command("A chart is of one topic or group", next_step))?;
    let series = Series { measure, name: name.into() };
    let reader = HistoryReader::of(TimeRange::parse(range, &state.clock)?);
    state.push(ChartView { series, reader, outcome: None, back: 0, bars: Cell::new(1) });
    Ok(())
}

fn in_view(state: &State) -> Option<(Measure, String)> {
    match (state.target().group(), state.selected_topic(), &state.top().watched_groups()[..]) {
        (Some(group), ..) => Some((Measure::Lag, group.to_owned())),
        (None, Some(topic), _) => Some((Measure::Rate, topic)),
        (None, None, [group]) => Some((Measure::Lag, group.to_string())),
        _ => None,
    }
}

struct ChartView {
    series: Series,
    reader: HistoryReader<Curve>,
    outcome: Option<(TimeSpan, Result<Curve, Problem>)>,
    /// The selected bar, counted from the right.
    back: usize,
    /// Only drawing knows how many there is room for.
    bars: Cell<usize>,
}

impl ChartView {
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

    fn readout(&self, canvas: &Canvas, figure: Option<Measurement>) -> Text {
        let Some(Measurement { mean, peak, partial, .. }) = figure else { return canvas.warning("not watched") };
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
            let cell = |(bar, figure): (usize, &Option<Measurement>)| {
                // Zero is the thinnest bar, so that it differs from a blank.
                let height =
                    |figure: Measurement| ((figure.mean / top * (rows * EIGHTHS) as f32).round() as usize).max(1);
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

    fn move_to(&mut self, range: TimeRange) {
        (self.reader, self.outcome) = (HistoryReader::of(range), None);
    }
}

impl View for ChartView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("{} chart", self.series.name)]
    }

    fn reopen(&self, clock: &Clock, bounds: TimeBounds) -> Option<String> {
        let noun = if self.series.measure == Measure::Rate { "topic" } else { "group" };
        Some(format!("chart {} {noun} {}", self.reader.range.written(clock, bounds), self.series.name))
    }

    fn hints(&self, _: &State) -> Hints {
        let open = if self.series.measure == Measure::Rate { "records then" } else { "changes then" };
        hints![NextPane => "wider range", Up => "earlier", Down => "later", Open => open, PageUp => "move range"]
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        Vec::from_iter((self.series.measure == Measure::Lag).then(|| self.series.name.clone()))
    }

    fn run(&mut self, Invocation { command, count }: Invocation, cx: &mut ViewContext) -> bool {
        use Command::{Bottom, Down, HalfPageDown, HalfPageUp, Left, NextPane, Open, PageDown, PageUp};
        use Command::{PreviousPane, Right, Top, Up};
        let range = self.reader.range;
        let last = self.bars.get() - 1;
        let count = count.unwrap_or(1);
        match command {
            Up | Left => self.back = self.back.saturating_add(count).min(last),
            Down | Right => self.back = self.back.min(last).saturating_sub(count),
            Top => self.back = last,
            Bottom => self.back = 0,
            NextPane | PreviousPane => self.move_to(range.resized(command == NextPane, cx.clock)),
            PageUp | HalfPageUp => self.move_to(range.shifted(false, cx.clock)),
            PageDown | HalfPageDown => self.move_to(range.shifted(true, cx.clock)),
            Open => {
                let Some((whole, _)) = self.outcome else {
                    cx.say("The history is still being read");
                    return true;
                };
                let bar = self.selected_span(whole);
                let Series { measure, name } = self.series.clone();
                let start = ReadStart::Time(bar.from);
                // A cause comes before its effect.
                let margin = bar.millis().max(300_000);
                let around = TimeSpan { from: bar.from.saturating_sub(margin).max(0), ..bar };
                cx.then(move |state| match measure {
                    Measure::Rate => state.open_records_at(Scope::of_topic(&name), Order::Oldest, start),
                    Measure::Lag => open_changed(state, TimeRange::Between(around)),
                });
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let read = |span| ReadCurve(self.series.clone(), span);
        let Some((mut span, curve)) = self.reader.settle(cx, read) else { return };
        // The chart ends at the last sample, or the wait for the next would read as a blank.
        let last = curve.as_ref().ok().and_then(|curve| curve.0.last()).map(|(own, _)| own.to);
        let pending = cx.clock.now.epoch_millis - PENDING_MS..span.to;
        span.to = last.filter(|to| pending.contains(to)).unwrap_or(span.to);
        self.outcome = Some((span, curve));
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let what = if self.series.measure == Measure::Rate { "records/s" } else { "lag" };
        let range = canvas.plain(self.reader.range.in_words(&state.clock));
        let title = canvas.dotted([canvas.title(&self.series.name), canvas.plain(what), range]);
        let overall = self.outcome.as_ref().and_then(|(span, curve)| curve.as_ref().ok()?.over(*span));
        let status = overall.map(|figure| self.readout(canvas, Some(figure))).unwrap_or_default();
        let note = canvas.muted("blank: not watched");
        let inside = canvas.panel(area, Panel { focused: true, title, status, note, ..Panel::default() });
        let words = match &self.outcome {
            Some((span, Ok(curve))) if overall.is_some() => {
                self.plot(&state.clock, canvas, inside.inner(Margin::new(1, 0)), *span, curve);
                return;
            }
            Some((_, Ok(_))) => canvas.advise(
                "Nothing was measured in this time",
                "History grows while klane is open, or while `klane history record` runs.",
            ),
            Some((_, Err(problem))) => figures::problem(canvas, problem),
            None => canvas.busy("Reading the history"),
        };
        canvas.placeholder(inside, &words);
    }
}

struct ReadCurve(Series, TimeSpan);

impl Task for ReadCurve {
    type Output = (TimeSpan, Result<Curve, Problem>);
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self(series, span) = self;
        Some((span, cx.engine()?.curve(series, span).await))
    }
}
