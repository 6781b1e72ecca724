//! Rows that can be sorted and filtered, with a selection that stays on its row whatever happens to the order.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::cursor::Cursor;
use super::filter::Filter;
use crate::tui::keys::{Command, Invocation};

/// One way to order a list, by the title of a column.
pub struct Sort<Row> {
    column: &'static str,
    descending: bool,
    compare: fn(&Row, &Row) -> Ordering,
}

impl<Row> Sort<Row> {
    pub const fn ascending(column: &'static str, compare: fn(&Row, &Row) -> Ordering) -> Self {
        Self { column, descending: false, compare }
    }

    pub const fn descending(column: &'static str, compare: fn(&Row, &Row) -> Ordering) -> Self {
        Self { column, descending: true, compare }
    }
}

/// The chosen one of a list's sorts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sorting {
    chosen: usize,
    reversed: bool,
}

impl Sorting {
    fn order<Row: ListItem>(self, rows: &[Row]) -> Vec<usize> {
        let sort = &Row::SORTS[self.chosen];
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by(|&left, &right| {
            let ordering = (sort.compare)(&rows[left], &rows[right]);
            if sort.descending { ordering.reverse() } else { ordering }
        });
        if self.reversed {
            order.reverse();
        }
        order
    }
}

/// A row of a [`List`].
pub trait ListItem: Sized + 'static {
    const SORTS: &'static [Sort<Self>];
    /// Other panes follow the selection, so the cursor shows even while one of them has the focus.
    const DRIVES_OTHER_PANES: bool = false;

    /// Its identity, and what `copy` copies.
    fn name(&self) -> Cow<'_, str>;

    /// What a filter is tested on.
    fn filtered_text(&self) -> Cow<'_, str> {
        self.name()
    }
}

/// Rows that are sorted and filtered, which another thread can do.
pub struct Arranged<Row> {
    all: Vec<Row>,
    sorting: Sorting,
    /// Places in `all`.
    sorted: Vec<usize>,
    filter: Filter,
    shown: Vec<usize>,
}

impl<Row: ListItem> Arranged<Row> {
    fn new(all: Vec<Row>, sorting: Sorting, filter: Filter) -> Self {
        let mut rows = Self { sorted: sorting.order(&all), all, sorting, filter, shown: Vec::new() };
        rows.apply_filter();
        rows
    }

    fn apply_filter(&mut self) {
        let passes =
            |&index: &usize| self.filter.typed().is_empty() || self.filter.passes(&self.all[index].filtered_text());
        self.shown = self.sorted.iter().copied().filter(passes).collect();
    }
}

/// Rows, with a filter, a sort and a cursor.
pub struct List<Row: 'static> {
    rows: Arranged<Row>,
    pub cursor: Cursor,
    /// Its rows are being made, so having none says nothing.
    pub is_building: bool,
}

impl<Row: ListItem> Default for List<Row> {
    fn default() -> Self {
        let rows = Arranged::new(Vec::new(), Sorting::default(), Filter::default());
        Self { rows, cursor: Cursor::default(), is_building: false }
    }
}

impl<Row: ListItem> List<Row> {
    pub fn len(&self) -> usize {
        self.rows.shown.len()
    }

    pub fn unfiltered(&self) -> &[Row] {
        &self.rows.all
    }

    pub fn row(&self, index: usize) -> &Row {
        &self.rows.all[self.rows.shown[index]]
    }

    pub fn selected(&self) -> Option<&Row> {
        (self.cursor.index < self.len()).then(|| self.row(self.cursor.index))
    }

    pub fn on_screen(&self) -> impl Iterator<Item = &Row> {
        self.cursor.on_screen(self.len()).map(|index| self.row(index))
    }

    pub fn replace(&mut self, rows: Vec<Row>) {
        self.show(self.arranger()(rows));
    }

    /// Sorts and filters rows as this list does now, on any thread.
    pub fn arranger(&self) -> impl FnOnce(Vec<Row>) -> Arranged<Row> + Send + use<Row> {
        let (sorting, filter) = (self.rows.sorting, self.rows.filter.clone());
        move |rows| Arranged::new(rows, sorting, filter)
    }

    pub fn show(&mut self, mut rows: Arranged<Row>) {
        if rows.sorting != self.rows.sorting || rows.filter.typed() != self.filter() {
            rows = self.arranger()(rows.all);
        }
        self.keeping_selection(|own| *own = rows);
    }

    /// For rows that fill in as a read goes: a cursor that nobody has moved stays at the top.
    pub fn replace_keeping_top(&mut self, rows: Vec<Row>) {
        let is_at_top = self.cursor.index == 0;
        self.replace(rows);
        if is_at_top {
            self.cursor.index = 0;
        }
    }

    fn keeping_selection(&mut self, change: impl FnOnce(&mut Arranged<Row>)) {
        let selected = self.selected_name();
        change(&mut self.rows);
        self.select(&selected.unwrap_or_default());
    }

    fn set_sorting(&mut self, sorting: Sorting) {
        self.keeping_selection(|rows| {
            (rows.sorting, rows.sorted) = (sorting, sorting.order(&rows.all));
            rows.apply_filter();
        });
    }
}

/// What commands do to a list, whatever its rows are.
pub trait AnyList {
    /// Returns whether the command was a motion, or a sort that it has.
    fn run(&mut self, invocation: Invocation) -> bool;
    fn filter(&self) -> &str;
    /// The selection stays, if its row does.
    fn set_filter(&mut self, filter: &str);
    /// The titles of the columns that it can be sorted by. That of the order in which the rows came is empty.
    fn sort_columns(&self) -> Vec<&'static str>;
    /// The sorted column, and whether it descends.
    fn sorted(&self) -> (&'static str, bool);
    fn has_default_sort(&self) -> bool;
    /// By its place in `sort_columns`. With no direction, it takes the column's usual one.
    fn sort_by(&mut self, column: usize, descends: Option<bool>);
    fn selected_name(&self) -> Option<String>;
    /// Returns whether there is such a row.
    fn select(&mut self, name: &str) -> bool;
}

impl<Row: ListItem> AnyList for List<Row> {
    fn run(&mut self, invocation: Invocation) -> bool {
        let Sorting { chosen, reversed } = self.rows.sorting;
        match (self.cursor.motion(invocation), invocation.command) {
            (Some(motion), _) => self.cursor.apply(motion, self.len()),
            (_, Command::Sort) if Row::SORTS.len() > 1 => self.sort_by((chosen + 1) % Row::SORTS.len(), None),
            (_, Command::Reverse) => self.set_sorting(Sorting { chosen, reversed: !reversed }),
            _ => return false,
        }
        true
    }

    fn filter(&self) -> &str {
        self.rows.filter.typed()
    }

    fn set_filter(&mut self, filter: &str) {
        self.keeping_selection(|rows| {
            rows.filter = Filter::new(filter);
            rows.apply_filter();
        });
    }

    fn sort_columns(&self) -> Vec<&'static str> {
        Row::SORTS.iter().map(|sort| sort.column).collect()
    }

    fn sorted(&self) -> (&'static str, bool) {
        let sort = &Row::SORTS[self.rows.sorting.chosen];
        (sort.column, sort.descending != self.rows.sorting.reversed)
    }

    fn has_default_sort(&self) -> bool {
        self.rows.sorting == Sorting::default()
    }

    fn sort_by(&mut self, column: usize, descends: Option<bool>) {
        let reversed = descends.is_some_and(|descends| descends != Row::SORTS[column].descending);
        self.set_sorting(Sorting { chosen: column, reversed });
    }

    fn select(&mut self, name: &str) -> bool {
        let found = (0..self.len()).find(|&index| self.row(index).name() == name);
        self.cursor.index = found.unwrap_or(self.cursor.index).min(self.len().saturating_sub(1));
        found.is_some()
    }

    fn selected_name(&self) -> Option<String> {
        self.selected().map(|row| row.name().into_owned())
    }
}
