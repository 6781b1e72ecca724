//! A list's sort and filter, written as `:` lines and in words.

use crate::tui::content::RecordSort;
use crate::tui::keys::Command;
use crate::tui::widgets::AnyList;

/// A column's title as `:sort` takes it.
pub(super) fn sort_name(title: &str) -> String {
    if title.is_empty() { "default".into() } else { title.to_lowercase().replace(' ', "-") }
}

fn sort_line(name: &str, descends: bool) -> String {
    format!("{} {name} {}", Command::Sort.name(), if descends { "desc" } else { "asc" })
}

/// The lines that give a new list the sort and the filter of this one.
pub fn list_lines(list: &dyn AnyList) -> Vec<String> {
    let (title, descends) = list.sorted();
    let sort = (!list.has_default_sort()).then(|| sort_line(&sort_name(title), descends));
    let filter = Some(list.filter().trim()).filter(|words| !words.is_empty());
    sort.into_iter().chain(filter.map(|words| format!("{} {words}", Command::Filter.name()))).collect()
}

pub fn record_sort_lines(sort: &RecordSort) -> Vec<String> {
    Vec::from_iter((!sort.is_default()).then(|| sort_line(&sort.column.name(), sort.descends)))
}

/// Joins the lines of each pane, for a view that opens on the pane at `first` and now has its focus at `focus`.
pub fn pane_lines<const PANES: usize>(panes: [Vec<String>; PANES], first: usize, focus: usize) -> Vec<String> {
    let arranged = panes.into_iter().enumerate().filter(|(_, lines)| !lines.is_empty());
    let mut lines = Vec::new();
    let mut at = first;
    for (pane, own) in arranged.chain([(focus, Vec::new())]) {
        let step = if pane > at { Command::NextPane } else { Command::PreviousPane };
        lines.extend(std::iter::repeat_n(step.name().to_owned(), pane.abs_diff(at)).chain(own));
        at = pane;
    }
    lines
}

pub fn sort_in_words(name: &str, descends: bool) -> String {
    match (name, descends) {
        ("default", false) => "In the usual order".into(),
        ("default", true) => "In the usual order, reversed".into(),
        _ => format!("Sorted by {name}, {}", if descends { "descending" } else { "ascending" }),
    }
}
