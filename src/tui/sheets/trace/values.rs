//! The commonest values of some fields, which is also how dead letters are grouped by their root cause.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::work::{Work, off_thread};
use super::{limits, line_for, timeline, verified};
use crate::model::Problem;
use crate::model::text;
use crate::query::{Facet, Query};
use crate::records::{Order, Start, Tally, TallyGroup, value_in_words};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Effects, Item, List, Scope, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span};

const MAX_ROWS: usize = 5000;
/// With more groups than this, sorting them would hold up the count, so rows come at its end.
const MAX_GROUPS_SO_FAR: usize = 50_000;
const SHARE_CELLS: u64 = 12;
const WIDEST_CELL: usize = 300;

#[derive(Default)]
pub struct Counted {
    pub top: Vec<TallyGroup>,
    pub distinct: usize,
    pub records: u64,
}

impl Counted {
    pub fn of(tally: &Tally) -> Self {
        let counts = tally.counts();
        Self { top: counts.top(MAX_ROWS), distinct: counts.distinct(), records: counts.records }
    }
}

impl Item for TallyGroup {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "COUNT", descending: true, compare: |a, b| a.seen.count.cmp(&b.seen.count) },
        Sort { column: "LAST SEEN", descending: true, compare: |a, b| last_seen(a).cmp(&last_seen(b)) },
        Sort { column: "FIRST SEEN", descending: true, compare: |a, b| a.seen.times.cmp(&b.seen.times) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.values().map(value_in_words).collect::<Vec<_>>().join(" ").into()
    }
}

fn last_seen(group: &TallyGroup) -> Option<i64> {
    group.seen.times.map(|(_, last)| last)
}

struct Values {
    scope: Scope,
    facets: Vec<Facet>,
    work: Work<Counted>,
    list: List<TallyGroup>,
    distinct: usize,
    records: u64,
}

pub fn open(state: &mut State, scope: Scope, facets: Vec<Facet>) {
    let values = Values::new(scope, facets, &mut state.effects);
    state.open_sheet(values);
}

impl Values {
    fn new(scope: Scope, facets: Vec<Facet>, effects: &mut Effects) -> Self {
        let selection = verified(scope.clone()).selection;
        let mut tally = Arc::new(Tally::by(facets.clone()));
        let work = Work::start(effects, |driver| async move {
            let job = driver.engine.tally(selection, tally.clone());
            let so_far = |tally: &Arc<Tally>| {
                let is_quick = tally.counts().distinct() <= MAX_GROUPS_SO_FAR;
                is_quick.then(|| Counted::of(tally))
            };
            let summary = driver.drive(job, &mut tally, |_, _| {}, so_far).await?;
            off_thread(move || (Counted::of(&tally), summary)).await
        });
        Self { scope, facets, work, list: List::default(), distinct: 0, records: 0 }
    }

    fn is_of_causes(&self) -> bool {
        self.facets == Facet::ROOT_CAUSE
    }

    /// The records that were counted in a group.
    fn scope_of(&self, group: &TallyGroup, now_ms: i64) -> Result<Scope, Problem> {
        let text = self.scope.narrowed_by(&group.query(&self.facets));
        let query = (!text.is_empty()).then(|| Query::parse(&text, now_ms)).transpose()?;
        let mut scope = self.scope.with_query(&text, query);
        if let Some((_, topic)) = self.facets.iter().zip(group.values()).find(|(facet, _)| facet.is_topic()) {
            scope.selection.topics = topic.iter().map(|it| String::from_utf8_lossy(it.bytes).into_owned()).collect();
        }
        Ok(scope)
    }

    fn cells(&self, state: &State, canvas: &Canvas, group: &TallyGroup, peak: u64) -> Vec<Text> {
        let day = |millis| state.clock.format(millis, "%Y-%m-%d");
        let time = |millis: Option<i64>| {
            let pattern = |millis| if day(millis) == day(state.clock.now.epoch_millis) { "%H:%M:%S" } else { "%F %R" };
            canvas.muted(millis.map(|millis| state.clock.format(millis, pattern(millis))).unwrap_or_default())
        };
        let (first, last) = group.seen.times.unzip();
        let bar = canvas.glyphs.done.repeat(group.seen.count.saturating_mul(SHARE_CELLS).div_ceil(peak) as usize);
        let mut cells = vec![
            canvas.plain(format!("{}{}", self.work.bound(canvas), grouped(group.seen.count))),
            canvas.muted(group.share(self.records)),
            vec![span(bar, canvas.theme.chart)],
            time(first),
            time(last),
        ];
        for (place, value) in group.values().enumerate() {
            let words = value_in_words(value);
            let words = text::truncate(&words, WIDEST_CELL, canvas.glyphs.ellipsis);
            cells.push(match value {
                None if self.is_of_causes() => canvas.muted("(unknown)"),
                None => canvas.muted(words),
                Some(_) if self.is_of_causes() && place == 0 => canvas.plain(words.rsplit('.').next().unwrap_or("")),
                Some(_) => canvas.plain(words),
            });
        }
        cells
    }
}

impl Sheet for Values {
    fn crumb(&self) -> String {
        if self.is_of_causes() { "causes" } else { "values" }.into()
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some(match self.is_of_causes() {
            true => line_for(Command::Causes, &self.scope),
            false => format!("values {}", self.facets.iter().map(Facet::to_string).collect::<Vec<_>>().join(",")),
        })
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::Open, "its records"),
            (Command::Sort, "sort"),
            (Command::Find, "filter"),
            (Command::Copy, "copy"),
            (Command::Reload, "again"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let complain = |state: &mut State, problem: Problem| state.say(Tone::Error, problem.to_string());
        match (invocation.command, self.list.selected()) {
            (Command::Reload, _) => *self = Self::new(self.scope.clone(), self.facets.clone(), desk.effects),
            (Command::Open, Some(group)) => match self.scope_of(group, desk.clock.now.epoch_millis) {
                Ok(scope) => desk.then(|state| state.browse(scope, Order::Newest, Start::Edge)),
                Err(problem) => desk.then(move |state| complain(state, problem)),
            },
            (Command::TraceValue, Some(group)) => {
                let id = group.values().flatten().next().map(|it| String::from_utf8_lossy(it.bytes).into_owned());
                desk.then(move |state| {
                    timeline::open(state, &id.unwrap_or_default(), Vec::new()).unwrap_or_else(|it| complain(state, it))
                });
            }
            (command, _) => return self.work.run(command, desk),
        }
        true
    }

    fn settle(&mut self, _: &mut Desk) {
        let Some(Counted { top, distinct, records }) = self.work.take() else { return };
        (self.distinct, self.records) = (distinct, records);
        // A cursor that nobody has moved stays on the largest group.
        let is_at_top = self.list.cursor.index == 0;
        self.list.replace(top);
        if is_at_top {
            self.list.cursor.index = 0;
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let bound = self.work.bound(canvas);
        let rows = self.list.unfiltered();
        let (one, many) = if self.is_of_causes() { ("cause", "causes") } else { ("value", "values") };
        let found = format!(
            "{bound}{} in {bound}{}",
            counted(self.distinct as u64, one, many),
            counted(self.records, "record", "records")
        );
        let area = self.work.above_foot(state, canvas, area, canvas.title(found));
        let names: Vec<String> = match self.is_of_causes() {
            true => vec!["ROOT CAUSE".into(), "MESSAGE".into()],
            false => self.facets.iter().map(Facet::to_string).collect(),
        };
        let what = if self.is_of_causes() { "Causes".into() } else { format!("Values of {}", names.join(", ")) };
        let is_cut = rows.len() < self.distinct;
        let panel = Panel {
            focused: true,
            title: canvas.title(format!("{what} in {}", self.scope.title())),
            status: canvas.muted(if is_cut {
                format!("the commonest {}", grouped(rows.len() as u64))
            } else {
                "".into()
            }),
            note: limits(state, canvas, &self.scope),
            ..Panel::default()
        };
        let mut columns = vec![
            Column::figure("COUNT", 0),
            Column::figure("SHARE", 0).spare(3),
            Column::whole(" ").spare(4),
            Column::whole("FIRST SEEN").spare(2),
            Column::whole("LAST SEEN").spare(1),
        ];
        columns.extend(names.iter().map(|name| Column::text(name, 48 / names.len().max(2), area.width.into())));
        let peak = rows.iter().map(|group| group.seen.count).max().unwrap_or(1);
        let pane = ListPane { list: &self.list, panel, columns, when_empty: self.work.why_empty(canvas, "No records") };
        pane.draw(canvas, area, |canvas, group| self.cells(state, canvas, group, peak));
        None
    }
}
