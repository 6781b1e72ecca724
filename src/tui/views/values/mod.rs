//! The commonest values of some fields, which is also how dead letters are grouped by their root cause.

use super::inspector;
use crate::query::Facet;
use crate::records::aggregate::count::group::{CountedGroup, value_in_words};
use crate::records::aggregate::count::{Count, CountFields, Counted};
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
    ];

    fn name(&self) -> Cow<'_, str> {
        self.values().map(value_in_words).collect::<Vec<_>>().join(" ").into()
    }
}

fn last_seen(group: &CountedGroup) -> Option<i64> {
    group.totals.seen.times.map(|(_, last)| last)
}

struct ValuesView {
    scope: Scope,
    facets: Vec<Facet>,
    scan: RunningScan<ValueCounts>,
    list: List<CountedGroup>,
    distinct: usize,
    records: u64,
}

pub fn open(state: &mut State, argument: &str) -> Result<(), Problem> {
    let facets = match inspector::selected_value(state) {
        _ if !argument.is_empty() => Facet::parse_all(field_list(argument))?,
        Some(selected_value) => Facet::parse_all(selected_value.field.as_deref())?,
        None => vec![Side::Key.into()],
    };
    let scope = match state.scope() {
        Some(scope) => scope.clone(),
        None => Scope::of_topic(&state.require_hit()?.topic),
    };
    push(state, scope, facets);
    Ok(())
}

pub fn open_causes(state: &mut State, argument: &str) -> Result<(), Problem> {
    let scope = topic_scope(state, argument)?;
    push(state, scope, Facet::ROOT_CAUSE.to_vec());
    Ok(())
}

fn push(state: &mut State, scope: Scope, facets: Vec<Facet>) {
    let values = ValuesView::new(scope, facets, &mut state.effects);
    state.push(values);
}

impl ValuesView {
    fn new(scope: Scope, facets: Vec<Facet>, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(CountValues(scope.clone().verified().selection, facets.clone()), effects);
        Self { scope, facets, scan, list: List::default(), distinct: 0, records: 0 }
    }

    fn is_of_causes(&self) -> bool {
        self.facets == Facet::ROOT_CAUSE
    }

    /// The records that were counted in a group.
    fn scope_of(&self, group: &CountedGroup, now: time::Now) -> Result<Scope, Problem> {
        let text = self.scope.narrowed_by(&group.query(&self.facets));
        let query = (!text.is_empty()).then(|| Query::parse(&text, now)).transpose()?;
        let mut scope = self.scope.with_query(&text, query);
        if let Some((_, topic)) = self.facets.iter().zip(group.values()).find(|(facet, _)| facet.is_topic()) {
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
        let mut cells = vec![
            Column::figure("COUNT", 0).of(canvas.plain(count)),
            Column::figure("SHARE", 0).spare(3).of(canvas.muted(group.share(self.records))),
            Column::whole(" ").spare(4).of(vec![span(bar, canvas.theme.chart)]),
            Column::whole("FIRST SEEN").spare(2).of(time(first)),
            Column::whole("LAST SEEN").spare(1).of(time(last)),
        ];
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
            false => format!("values {}", self.facets.iter().map(Facet::to_string).collect::<Vec<_>>().join(",")),
        })
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "its records", Sort => "sort", Find => "filter", Copy => "copy", Reload => "read again"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected()) {
            (Command::Reload, _) => *self = Self::new(self.scope.clone(), self.facets.clone(), cx.effects),
            (Command::Open, Some(group)) => match self.scope_of(group, cx.clock.here()) {
                Ok(scope) => cx.then(|state| state.open_records(scope)),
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
        // A cursor that nobody has moved stays on the largest group.
        let is_at_top = self.list.cursor.index == 0;
        self.list.replace(top);
        if is_at_top {
            self.list.cursor.index = 0;
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let bound = self.scan.bound(canvas);
        let rows = self.list.unfiltered();
        let (one, many) = if self.is_of_causes() { ("cause", "causes") } else { ("value", "values") };
        let records = counted(self.records, "record", "records");
        let found = format!("{bound}{} in {bound}{records}", counted(self.distinct as u64, one, many));
        let area = self.scan.above_foot(state, canvas, area, canvas.title(found));
        let names: Vec<String> = match self.is_of_causes() {
            true => vec!["ROOT CAUSE".into(), "MESSAGE".into()],
            false => self.facets.iter().map(Facet::to_string).collect(),
        };
        let what = if self.is_of_causes() { "Causes".into() } else { format!("Values of {}", names.join(", ")) };
        let cut = (rows.len() < self.distinct).then(|| format!("the {} most common", grouped(rows.len() as u64)));
        let status = canvas.muted(cut.unwrap_or_default());
        let note = scope_note(state, canvas, &self.scope);
        let panel = Panel { status, note, ..canvas.titled(format!("{what} in {}", self.scope.title()), true) };
        let peak = rows.iter().map(|group| group.totals.seen.count).max().unwrap_or(1);
        let when_empty = self.scan.why_empty(canvas, "No records");
        self.list.draw(canvas, area, panel, when_empty, |canvas, group| self.cells(state, canvas, group, peak, &names));
    }
}

struct CountValues(Selection, Vec<Facet>);

impl Scan for CountValues {
    type Sum = ValueCounts;
    async fn scan(self, mut cx: ScanContext<ValueCounts>) -> Result<(ValueCounts, ReadSummary), Problem> {
        let count = Count { selection: self.0, fields: CountFields::by(self.1), limit: Some(MAX_ROWS) };
        cx.answer(count, |counted, _| ValueCounts::of(counted)).await
    }
}
