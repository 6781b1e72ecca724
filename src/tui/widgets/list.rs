//! Rows that can be sorted and filtered, with a selection that stays on its row whatever happens to the order.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::cursor::{Cursor, Motion};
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
pub struct Sorting<Row: 'static> {
    sorts: &'static [Sort<Row>],
    chosen: usize,
    reversed: bool,
}

impl<Row: ListItem> Default for Sorting<Row> {
    fn default() -> Self {
        Self { sorts: Row::SORTS, chosen: 0, reversed: false }
    }
}

impl<Row> Sorting<Row> {
    /// The column, and whether it descends.
    pub fn shown(&self) -> (&'static str, bool) {
        let sort = &self.sorts[self.chosen];
        (sort.column, sort.descending != self.reversed)
    }

    pub fn is_default(&self) -> bool {
        self.chosen == 0 && !self.reversed
    }

    pub fn compare(&self, left: &Row, right: &Row) -> Ordering {
        let ordering = (self.sorts[self.chosen].compare)(left, right);
        if self.shown().1 { ordering.reverse() } else { ordering }
    }

    /// Returns whether the command was one of its own.
    pub fn run(&mut self, command: Command) -> bool {
        match command {
            Command::Sort => (self.chosen, self.reversed) = ((self.chosen + 1) % self.sorts.len(), false),
            Command::Reverse => self.reversed = !self.reversed,
            _ => return false,
        }
        true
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

/// Rows, with a filter, a sort and a cursor.
pub struct List<Row: 'static> {
    all: Vec<Row>,
    shown: Vec<usize>,
    filter: String,
    pub sorting: Sorting<Row>,
    pub cursor: Cursor,
}

impl<Row: ListItem> Default for List<Row> {
    fn default() -> Self {
        let sorting = Sorting::default();
        Self { all: Vec::new(), shown: Vec::new(), filter: String::new(), sorting, cursor: Cursor::default() }
    }
}

impl<Row: ListItem> List<Row> {
    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn unfiltered(&self) -> &[Row] {
        &self.all
    }

    pub fn row(&self, index: usize) -> &Row {
        &self.all[self.shown[index]]
    }

    pub fn selected(&self) -> Option<&Row> {
        self.shown.get(self.cursor.index).map(|&index| &self.all[index])
    }

    pub fn on_screen(&self) -> impl Iterator<Item = &Row> {
        self.cursor.on_screen(self.len()).map(|index| self.row(index))
    }

    pub fn replace(&mut self, rows: Vec<Row>) {
        let selected = self.selected_name();
        self.all = rows;
        self.arrange(selected);
    }

    /// For rows that fill in as a read goes: a cursor that nobody has moved stays at the top.
    pub fn replace_keeping_top(&mut self, rows: Vec<Row>) {
        let is_at_top = self.cursor.index == 0;
        self.replace(rows);
        if is_at_top {
            self.cursor.index = 0;
        }
    }

    /// Every word of the filter must be in the text. As in vim, a capital makes case count.
    fn arrange(&mut self, selected: Option<String>) {
        let exact_case = self.filter.chars().any(char::is_uppercase);
        let passes = |row: &Row| {
            let text = if exact_case { row.filtered_text() } else { row.filtered_text().to_lowercase().into() };
            self.filter.split_whitespace().all(|word| text.contains(word))
        };
        self.shown = (0..self.all.len()).filter(|&index| self.filter.is_empty() || passes(&self.all[index])).collect();
        self.shown.sort_by(|&left, &right| self.sorting.compare(&self.all[left], &self.all[right]));
        self.select(&selected.unwrap_or_default());
    }
}

/// What commands do to a list, whatever its rows are.
pub trait AnyList {
    fn run(&mut self, invocation: Invocation);
    fn filter(&self) -> &str;
    fn set_filter(&mut self, filter: &str);
    fn selected_name(&self) -> Option<String>;
    /// Returns whether there is such a row.
    fn select(&mut self, name: &str) -> bool;
}

impl<Row: ListItem> AnyList for List<Row> {
    fn run(&mut self, invocation: Invocation) {
        if let Some(motion) = self.cursor.motion(invocation) {
            self.cursor.apply(motion, self.shown.len());
        } else if self.sorting.run(invocation.command) {
            self.arrange(self.selected_name());
        }
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    /// Typing selects the row of that very name, or else the first. Clearing keeps the selection.
    fn set_filter(&mut self, filter: &str) {
        filter.clone_into(&mut self.filter);
        self.arrange(self.selected_name());
        if !filter.is_empty() && !self.select(filter.trim()) {
            self.cursor.apply(Motion::To(0), self.shown.len());
        }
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
