//! The commonest values of some fields, with their sums. It is also how dead letters are grouped by their root cause.

mod causes;
mod line;

use crate::query::Facet;
use crate::records::aggregate::amount::Amount;
use crate::records::aggregate::count::group::{CountedGroup, value_in_words};
use crate::records::aggregate::count::stats::NumberStats;
use crate::records::aggregate::count::{Count, CountFields, Counted};
use crate::records::explain::Contrast;
use crate::tui::prelude::*;

const MAX_ROWS: usize = 5000;
const SHARE_CELLS: u64 = 12;
const WIDEST_CELL: usize = 300;

/// The commonest values, and how much was counted.
#[derive(Default)]
pub struct ValueCounts {
    pub top: Vec<CountedGroup>,
    pub distinct: usize,
    pub records: u64,
}

impl ValueCounts {
    pub fn of(counted: Counted) -> Result<Self, Problem> {
        let top = counted.rows.collect::<Result<_, _>>()?;
        Ok(Self { top, distinct: counted.groups as usize, records: counted.records })
    }
}

impl ListItem for CountedGroup {
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("COUNT", |a, b| a.totals.seen.count.cmp(&b.totals.seen.count)),
        Sort::descending("LAST SEEN", |a, b| last_seen(a).cmp(&last_seen(b))),
        Sort::descending("FIRST SEEN", |a, b| a.totals.seen.times.cmp(&b.totals.seen.times)),
        Sort::descending("SUM", |a, b| first_sum(a).cmp(&first_sum(b))),
        Sort::descending("DISTINCT", |a, b| a.distinct.cmp(&b.distinct)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.values().map(value_in_words).collect::<Vec<_>>().join(" ").into()
    }
}

fn first_sum(group: &CountedGroup) -> Option<&Amount> {
    group.totals.stats.first().map(|stats| &stats.sum)
}

fn last_seen(group: &CountedGroup) -> Option<i64> {
    group.totals.seen.times.map(|(_, last)| last)
}

struct ValuesView {
    scope: Scope,
    fields: CountFields,
    scan: RunningScan<ValueCounts>,
    list: List<CountedGroup>,
    distinct: usize,
    records: u64,
    /// What the times in its query are read against.
    now: time::Now,
}

/// Asked from a count, it takes that one's place, and counts the same records.
pub fn open(state: &mut State, argument: &str) -> Result<(), Problem> {
    let fields = line::parse(state, argument)?;
    let counted = state.top().downcast::<ValuesView>().map(|values| values.scope.clone());
    if let Some(scope) = counted {
        state.close_top();
        push(state, scope, fields);
        return Ok(());
    }
    let scope = match (state.scope(), state.selected_hit()) {
        (Some(scope), _) if state.order().is_some() || !state.is_on_home() => scope.clone(),
        (None, Some(hit)) => Scope::of_topic(&hit.topic),
        _ => topic_scope(state, "")?,
    };
    push(state, scope, fields);
    Ok(())
}

pub fn open_causes(state: &mut State, argument: &str) -> Result<(), Problem> {
    let scope = if argument.is_empty() { causes::scope_at_hand(state)? } else { Some(topic_scope(state, argument)?) };
    scope.into_iter().for_each(|scope| push(state, scope, CountFields::by(Facet::ROOT_CAUSE.to_vec())));
    Ok(())
}

fn push(state: &mut State, scope: Scope, fields: CountFields) {
    let values = ValuesView::new(scope, fields, state.clock.here(), &mut state.effects);
    state.push(values);
}

impl ValuesView {
    fn new(scope: Scope, fields: CountFields, now: time::Now, effects: &mut Effects) -> Self {
        let count =
            Count { selection: scope.clone().verified().selection, fields: fields.clone(), limit: Some(MAX_ROWS) };
        let scan = RunningScan::start(count, effects);
        Self { scope, fields, scan, list: List::default(), distinct: 0, records: 0, now }
    }

    fn is_of_causes(&self) -> bool {
        self.fields == CountFields::by(Facet::ROOT_CAUSE.to_vec())
    }

    /// The sums and the numbers of different values. A narrow pane drops the other figures first.
    fn figure_cells(&self, canvas: &Canvas, group: &CountedGroup) -> Vec<TableCell> {
        const SPARE: [u8; 7] = [0, 4, 3, 2, 3, 5, 3];
        let title = |name: &str, facet: &Facet, among: &[Facet]| match among.len() {
            1 => name.to_uppercase(),
            _ => format!("{} {facet}", name.to_uppercase()),
        };
        let mut cells = Vec::new();
        for (facet, stats) in self.fields.stats.iter().zip(&group.totals.stats) {
            let figures = NumberStats::FIGURES.into_iter().zip(stats.short_figures().unwrap_or_default()).zip(SPARE);
            cells.extend(figures.map(|((name, figure), spare)| {
                let figure = if name == "sum" { canvas.plain(figure) } else { canvas.muted(figure) };
                Column::figure(&title(name, facet, &self.fields.stats), 0).spare(spare).of(figure)
            }));
        }
        for (facet, &count) in self.fields.distinct.iter().zip(&group.distinct) {
            let column = Column::figure(&title("distinct", facet, &self.fields.distinct), 0);
            cells.push(column.of(canvas.plain(format!(
                "{}{}",
                self.scan.bound(canvas),
                canvas.number(count, grouped)
            ))));
        }
        cells
    }

    /// The records that were counted in a group.
    fn scope_of(&self, group: &CountedGroup) -> Result<Scope, Problem> {
        let text = self.scope.narrowed_by(&group.query(&self.fields.group_by));
        let query = (!text.is_empty()).then(|| Query::parse(&text, self.now.clone())).transpose()?;
        let mut scope = self.scope.with_query(&text, query);
        if let Some((_, topic)) = self.fields.group_by.iter().zip(group.values()).find(|(facet, _)| facet.is_topic()) {
            scope.selection.topics =
                topic.iter().map(|value| String::from_utf8_lossy(value.bytes).into_owned()).collect();
        }
        Ok(scope)
    }

    fn cells(
        &self,
        state: &State,
        canvas: &Canvas,
        group: &CountedGroup,
        peak: u64,
        names: &[String],
    ) -> Vec<TableCell> {
        let day = |millis| state.clock.format(millis, "%Y-%m-%d");
        let time = |millis: Option<i64>| {
            let pattern = |millis| if day(millis) == day(state.clock.now.epoch_millis) { "%H:%M:%S" } else { "%F %R" };
            canvas.muted(millis.map(|millis| state.clock.format(millis, pattern(millis))).unwrap_or_default())
        };
        let (first, last) = group.totals.seen.times.unzip();
        let bar =
            canvas.glyphs.done.repeat(group.totals.seen.count.saturating_mul(SHARE_CELLS).div_ceil(peak) as usize);
        let count = format!("{}{}", self.scan.bound(canvas), grouped(group.totals.seen.count));
        let figures = self.figure_cells(canvas, group);
        // Figures that were asked for matter more than these.
        let spare = |spare: u8| if figures.is_empty() { spare } else { spare + 5 };
        let mut cells = vec![
            Column::figure("COUNT", 0).of(canvas.plain(count)),
            Column::figure("SHARE", 0).spare(spare(3)).of(canvas.muted(group.share(self.records))),
            Column::whole(" ").spare(spare(4)).of(vec![span(bar, canvas.theme.chart)]),
            Column::whole("FIRST SEEN").spare(spare(2)).of(time(first)),
            Column::whole("LAST SEEN").spare(spare(1)).of(time(last)),
        ];
        cells.splice(3..3, figures);
        for (place, value) in group.values().enumerate() {
            let words = value_in_words(value);
            let words = text::truncate(&words, WIDEST_CELL, canvas.glyphs.ellipsis);
            let column = Column::text(&names[place], 48 / names.len().max(2), state.size.width.into());
            cells.push(column.of(match value {
                None if self.is_of_causes() => canvas.muted("(unknown)"),
                None => canvas.muted(words),
                Some(_) if self.is_of_causes() && place == 0 => canvas.plain(words.rsplit('.').next().unwrap_or("")),
                Some(_) => canvas.plain(words),
            }));
        }
        cells
    }
}

impl View for ValuesView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![if self.is_of_causes() { "causes" } else { "values" }.into()]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some(match self.is_of_causes() {
            true => line_for(Command::Causes, &self.scope),
            false => line::written(&self.fields),
        })
    }

    fn hints(&self, _: &State) -> Hints {
        hints![
            Open => "its records", ShowChanges if self.is_of_causes() => "redrive", Explain => "explain",
            Values => "other fields", Sort => "sort", Find => "filter", Follow => "follow", TraceValue => "trace",
            Copy => "copy", Reload => "read again",
        ]
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn target(&self) -> Target {
        let scope = self.list.selected().and_then(|group| self.scope_of(group).ok());
        scope.map_or(Target::Nothing, |scope| Target::Records(scope.into(), None))
    }

    fn topics(&self) -> Vec<String> {
        self.scope.selection.topics.clone()
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected()) {
            (Command::Reload, _) => {
                *self = Self::new(self.scope.clone(), self.fields.clone(), cx.clock.here(), cx.effects)
            }
            (Command::Values, _) => {
                let line = line::written(&self.fields) + " ";
                cx.then(|state| state.open_prompt(Purpose::Command, line));
            }
            (Command::Open, Some(group)) => match self.scope_of(group) {
                Ok(scope) => cx.then(|state| state.open_records(scope)),
                Err(problem) => cx.say_as(MessageLevel::Error, &problem),
            },
            (Command::Explain, Some(group)) => match self.scope_of(group) {
                Ok(scope) if scope.is_search() => cx.open(ViewRequest::Explain(scope, Contrast::Matches)),
                Ok(_) => cx.say("A query cannot tell topics apart, so count by a field too"),
                Err(problem) => cx.say_as(MessageLevel::Error, &problem),
            },
            (Command::TraceValue, Some(group)) => {
                let id = group.values().flatten().next().map(|value| String::from_utf8_lossy(value.bytes).into_owned());
                cx.open(ViewRequest::Trace(id.unwrap_or_default()));
            }
            (command, _) => return self.scan.run(command, cx),
        }
        true
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(ValueCounts { top, distinct, records }) = self.scan.take() else { return };
        (self.distinct, self.records) = (distinct, records);
        self.list.replace_keeping_top(top);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let bound = self.scan.bound(canvas);
        let rows = self.list.unfiltered();
        let (one, many) = if self.is_of_causes() { ("cause", "causes") } else { ("value", "values") };
        let records = counted(self.records, "record", "records");
        let groups = counted(self.distinct as u64, one, many);
        let found = match self.fields.at_least {
            _ if self.fields.group_by.is_empty() => format!("{bound}{records}"),
            Some(least) => format!("{bound}{groups} seen {least} times or more in {bound}{records}"),
            None => format!("{bound}{groups} in {bound}{records}"),
        };
        let area = self.scan.above_foot(state, canvas, area, canvas.title(found));
        let names: Vec<String> = match self.is_of_causes() {
            true => vec!["ROOT CAUSE".into(), "MESSAGE".into()],
            false => self.fields.group_by.iter().map(Facet::to_string).collect(),
        };
        let what = if self.is_of_causes() { "Causes".into() } else { line::in_words(&self.fields) };
        let cut = (rows.len() < self.distinct).then(|| format!("the {} most common", grouped(rows.len() as u64)));
        let status = canvas.muted(cut.unwrap_or_default());
        let note = scope_note(state, canvas, &self.scope);
        let panel = Panel { status, note, ..canvas.titled(format!("{what} in {}", self.scope.title()), true) };
        let peak = rows.iter().map(|group| group.totals.seen.count).max().unwrap_or(1).max(1);
        let nothing = if self.records > 0 { "No value is seen that often" } else { "No records" };
        let when_empty = self.scan.why_empty(canvas, nothing);
        self.list.draw(canvas, area, panel, when_empty, |canvas, group| self.cells(state, canvas, group, peak, &names));
    }
}

impl Scan for Count {
    type Sum = ValueCounts;
    async fn scan(self, mut cx: ScanContext<ValueCounts>) -> Result<(ValueCounts, ReadSummary), Problem> {
        cx.answer(self, |counted, _| ValueCounts::of(counted)).await
    }
}
