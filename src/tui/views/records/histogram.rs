//! A list's records over time, and the keys that narrow the list to one bar.

use crate::model::histogram::{Bars, Histogram};
use crate::records::aggregate::over_time::OverTime;
use crate::tui::prelude::*;

const TALL_ROWS: u16 = 3;

/// `since` and `until`.
type Times = (Option<i64>, Option<i64>);

/// The chart above a list.
pub struct HistogramPane {
    /// What is counted. The list may have been narrowed since.
    counted: Selection,
    /// The times that the list should have: those counted, or one bar's.
    narrowed_to: Times,
    scan: RunningScan<Histogram>,
    histogram: Histogram,
    /// A step that was asked for before there were bars.
    pub owed: Option<Command>,
}

fn times(selection: &Selection) -> Times {
    (selection.since, selection.until)
}

impl HistogramPane {
    pub fn new(scope: &Scope, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(CountOverTime(scope.clone().verified().selection), effects);
        let counted = scope.selection.clone();
        let histogram = Histogram::default();
        Self { narrowed_to: times(&counted), counted, scan, histogram, owed: None }
    }

    /// Returns whether it was counting.
    pub fn stop(&mut self) -> bool {
        self.scan.stop()
    }

    pub fn is_of(&self, list: &Selection) -> bool {
        let about = |selection: &Selection| {
            (selection.query.as_ref().map(Arc::as_ptr), selection.index, selection.partitions.clone())
        };
        about(&self.counted) == about(list) && self.narrowed_to == times(list)
    }

    fn bars(&self, width: u16) -> Bars {
        time_chart::bars(&self.histogram, width)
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

    /// Takes the count so far. Once there are bars it takes the step that is owed, and gives the list's new times.
    pub fn settle(&mut self, at: Option<i64>, width: u16) -> Option<Times> {
        self.scan.take().into_iter().for_each(|histogram| self.histogram = histogram);
        let command = self.owed.take_if(|_| !self.scan.is_running())?;
        Some(self.step(command, at, width))
    }

    /// Draws it at the top of an area, and returns the rest of it.
    pub fn draw_above(&self, state: &State, canvas: &mut Canvas, area: Rect, scope: &Scope) -> Rect {
        let rows = if area.height >= 26 { TALL_ROWS } else { 1 };
        let [own, rest] = Layout::vertical([Constraint::Length(rows + 3), Constraint::Fill(1)]).areas(area);
        let bars = self.bars(state.size.width);
        let chosen = self.chosen(&bars);
        let bound = self.scan.bound(canvas);
        let time = |bar: usize| time_chart::time_of(state, &bars, bar);
        let (one, many) = if scope.is_search() { ("match", "matches") } else { ("record", "records") };
        let step = (!bars.counts.is_empty()).then(|| text::span(std::time::Duration::from_millis(bars.step as u64)));
        let [earlier, later] = [Command::EarlierSpan, Command::LaterSpan].map(|command| state.shortcut(command));
        let note = match chosen {
            Some(bar) => {
                let words = format!("{bound}{} from {}", counted(bars.counts[bar], one, many), time(bar));
                vec![span(words, canvas.theme.accent)]
            }
            None => canvas.muted(format!("{bound}{} in all", grouped(bars.counts.iter().sum()))),
        };
        let panel = Panel {
            title: canvas.title(if scope.is_search() { "Matches over time" } else { "Records over time" }),
            status: canvas
                .dotted([self.scan.status(canvas), canvas.muted(step.map_or("".into(), |step| step + "/bar"))]),
            note,
            position: canvas.muted(format!("{earlier} {later} narrow")),
            focused: false,
        };
        let inside = canvas.panel(own, panel);
        if bars.counts.is_empty() {
            let words = self.scan.why_empty(canvas, &format!("No {many} with a time"));
            canvas.placeholder(inside.inner(Margin::new(1, 0)), &words);
        }
        time_chart::draw(state, canvas, inside, &bars, chosen);
        rest
    }
}

struct CountOverTime(Selection);

impl Scan for CountOverTime {
    type Sum = Histogram;
    async fn scan(self, mut cx: ScanContext<Histogram>) -> Result<(Histogram, ReadSummary), Problem> {
        cx.answer(OverTime { selection: self.0, step: 1 }, |counts, _| Ok(counts.histogram)).await
    }
}
