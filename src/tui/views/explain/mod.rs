//! What is different about some records, as a pair of bars for each value.

use crate::records::explain::{Contrast, Difference, Explain, Explanation};
use crate::tui::prelude::*;

const WIDEST_CELL: usize = 300;
const DETAIL_LINES: usize = 2;

struct Row {
    /// From 1.
    rank: usize,
    difference: Difference,
    shares: [f64; 2],
}

impl ListItem for Row {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("#", |left, right| left.rank.cmp(&right.rank)),
        Sort::ascending("FIELD", |left, right| left.difference.field.cmp(&right.difference.field)),
        Sort::descending("COUNT", |left, right| left.difference.count.cmp(&right.difference.count)),
    ];

    fn name(&self) -> Cow<'_, str> {
        (&self.difference.term).into()
    }
}

struct ExplainView {
    scope: Scope,
    contrast: Contrast,
    /// Whether it is about the list beneath, and not about a row that was selected there.
    is_of_list: bool,
    scan: RunningScan<Explanation>,
    /// Without its rows, which are in the list.
    totals: Explanation,
    why_empty: &'static str,
    list: List<Row>,
}

/// For the list of records in view, or the selected partition.
pub fn open_at_hand(state: &mut State) -> Result<(), Problem> {
    let scope = match (state.scope(), state.target()) {
        (Some(scope), _) => scope.clone(),
        (None, Target::Partition { topic, partition } | Target::Commit { topic, partition, .. }) => {
            Scope::of_partition(&topic, partition)
        }
        (None, _) => Scope::default(),
    };
    let contrast = Contrast::of(&scope.selection, state.clock.now.epoch_millis).ok_or_else(|| {
        let [find, bar] = [Command::Find, Command::EarlierSpan].map(|command| state.shortcut(command));
        let next_step = match state.scope() {
            Some(_) => format!("Search with {find}, or choose a bar of the histogram with {bar}."),
            None => "Select a search, a bar of its histogram, a partition or a counted value.".to_owned(),
        };
        bad_command("No records are chosen to explain", next_step)
    })?;
    open(state, scope, contrast);
    Ok(())
}

pub fn open(state: &mut State, scope: Scope, contrast: Contrast) {
    let view = ExplainView::new(scope, contrast, state.scope().is_some(), &mut state.effects);
    state.push(view);
}

impl ExplainView {
    fn new(scope: Scope, contrast: Contrast, is_of_list: bool, effects: &mut Effects) -> Self {
        let question = Explain { selection: scope.clone().verified().selection, contrast: contrast.clone() };
        let scan = RunningScan::start(FindDifferences(question), effects);
        Self { scope, contrast, is_of_list, scan, totals: Explanation::default(), why_empty: "", list: List::default() }
    }

    /// The chosen records that meet a row's condition.
    fn scope_of(&self, row: &Row, now: time::Now) -> Result<Scope, Problem> {
        let text = self.scope.narrowed_by(&row.difference.term);
        let scope = self.scope.with_query(&text, Some(Query::parse(&text, now)?));
        Ok(Scope { selection: self.contrast.bounded(&scope.selection), ..scope })
    }

    fn cells(&self, state: &State, canvas: &Canvas, Row { rank, difference, shares }: &Row) -> Vec<TableCell> {
        let width = usize::from(state.size.width);
        let bar = |share: f64, glyph: &str, style: Style| {
            let cells = (width / 8).clamp(4, 24);
            let filled = (share * cells as f64).round() as usize;
            vec![span(format!("{}{}", glyph.repeat(filled), " ".repeat(cells.saturating_sub(filled))), style)]
        };
        let words = |words: &str| {
            let words = text::truncate(words, WIDEST_CELL, canvas.glyphs.ellipsis);
            if difference.follows.is_some() { canvas.muted(words) } else { canvas.plain(words) }
        };
        let [chosen, baseline] = self.contrast.names().map(str::to_uppercase);
        let mut cells = vec![
            Column::figure("#", 1).spare(3).of(canvas.muted(rank.to_string())),
            Column::text("FIELD", 14, width).of(words(&difference.field)),
            Column::text("VALUE", 14, width).of(words(&difference.condition.words())),
            Column::figure("COUNT", 0).spare(4).of(canvas.plain(grouped(difference.count))),
            Column::figure(&chosen, 6).of(canvas.plain(text::percent(shares[0]))),
            Column::whole(" ").spare(1).of(bar(shares[0], canvas.glyphs.done, canvas.theme.chart)),
            Column::figure(&baseline, 6).of(canvas.muted(text::percent(shares[1]))),
            Column::whole(" ").spare(2).of(bar(shares[1], canvas.glyphs.to_do, canvas.theme.muted)),
        ];
        // The screen has these below the list, for the selected row alone.
        if canvas.is_export() {
            cells.push(Column::figure("BASELINE COUNT", 0).of(canvas.plain(grouped(difference.baseline_count))));
            cells.push(Column::whole("NOTE").of(canvas.plain(difference.note())));
        }
        cells
    }

    /// Draws the selected row's counts and relations at the foot of an area, and returns the rest of it.
    fn above_detail(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Rect {
        let has_room = !state.is_cramped() && !canvas.is_export();
        let Some(Row { difference, .. }) = self.list.selected().filter(|_| has_room) else { return area };
        let Explanation { records, baseline_records, .. } = self.totals;
        let counts = format!(
            "{} of {}, against {} of {}",
            grouped(difference.count),
            grouped(records),
            grouped(difference.baseline_count),
            grouped(baseline_records)
        );
        let parts: Vec<_> = [counts, difference.note()].into_iter().filter(|part| !part.is_empty()).collect();
        let [rest, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(DETAIL_LINES as u16)]).areas(area);
        let foot = foot.inner(Margin::new(1, 0));
        canvas.lines(foot, &wrap(&parts.join("; "), canvas.theme.text, foot.width.into()));
        rest
    }
}

impl View for ExplainView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["explain".into()]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        self.is_of_list.then(|| Command::Explain.name().to_owned())
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "its records", Find => "filter", Copy => "copy term", Sort => "sort", Reload => "read again"]
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn topics(&self) -> Vec<String> {
        self.scope.selection.topics.clone()
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected()) {
            (Command::Reload | Command::Explain, _) => {
                *self = Self::new(self.scope.clone(), self.contrast.clone(), self.is_of_list, cx.effects)
            }
            (Command::Open, Some(row)) => match self.scope_of(row, cx.clock.here()) {
                Ok(scope) => cx.then(|state| state.open_records(scope)),
                Err(problem) => cx.say_as(MessageLevel::Error, &problem),
            },
            (command, _) => return self.scan.run(command, cx),
        }
        true
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(mut explanation) = self.scan.take() else { return };
        self.why_empty = explanation.why_empty().map_or("", |(_, why)| why);
        let differences = std::mem::take(&mut explanation.differences);
        let row =
            |(difference, rank): (Difference, usize)| Row { rank, shares: explanation.shares(&difference), difference };
        self.list.replace_keeping_top(differences.into_iter().zip(1..).map(row).collect());
        self.totals = explanation;
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let bound = self.scan.bound(canvas);
        let Explanation { records, baseline_records, query_fields, .. } = &self.totals;
        let found =
            format!("{bound}{} against {bound}{}", counted(*records, "record", "records"), grouped(*baseline_records));
        let area = self.scan.above_foot(state, canvas, area, canvas.title(found));
        let area = self.above_detail(state, canvas, area);
        let chosen = match &self.contrast {
            Contrast::Matches => "the matches".to_owned(),
            Contrast::Window { .. } => "this span of time".to_owned(),
            Contrast::Partitions(partitions) => format!("p{}", ranges(partitions)),
            Contrast::Listed(listed) => format!("the {} records", listed.name),
        };
        let besides = match query_fields.join(", ") {
            names if names.is_empty() => names,
            names if text::width(&names) <= usize::from(area.width / 6) => format!("besides {names}"),
            _ => format!("besides {}", counted(query_fields.len() as u64, "field", "fields")),
        };
        let panel = Panel {
            status: canvas.muted(besides),
            note: scope_note(state, canvas, &self.scope),
            ..canvas.titled(format!("What is different about {chosen} in {}", self.scope.title()), true)
        };
        let when_empty = self.scan.why_empty(canvas, self.why_empty);
        self.list.draw(canvas, area, panel, when_empty, |canvas, row| self.cells(state, canvas, row));
    }
}

struct FindDifferences(Explain);

impl Scan for FindDifferences {
    type Sum = Explanation;
    async fn scan(self, mut cx: ScanContext<Explanation>) -> Result<(Explanation, ReadSummary), Problem> {
        cx.answer(self.0, |explanation, _| Ok(explanation)).await
    }
}
