//! The `:sort` and `:filter` commands.

use super::list_lines::{sort_in_words, sort_name};
use super::{State, ViewEvent, bad_command};
use crate::model::Problem;
use crate::tui::content::{RecordSort, SortColumn};

/// `amount`, `amount desc` or `-amount`.
fn split_direction(argument: &str) -> (&str, Option<bool>) {
    let (name, last) = argument.rsplit_once(' ').unwrap_or((argument, ""));
    match (last.to_ascii_lowercase().as_str(), argument.strip_prefix('-')) {
        ("desc" | "descending", _) => (name.trim(), Some(true)),
        ("asc" | "ascending", _) => (name.trim(), Some(false)),
        (_, Some(name)) => (name, Some(true)),
        _ => (argument, None),
    }
}

impl State {
    /// What `:sort` takes here.
    pub(super) fn sort_names(&mut self) -> Vec<String> {
        if let Some(list) = self.top_mut().list() {
            return list.sort_columns().into_iter().map(sort_name).collect();
        }
        let fields = self.record_list().into_iter().flat_map(|list| list.columns()).cloned().map(SortColumn::Field);
        fields.chain(SortColumn::FIXED.map(|(_, column)| column)).map(|column| column.name()).collect()
    }

    pub(super) fn sort_by(&mut self, argument: &str) -> Result<(), Problem> {
        let (name, descends) = split_direction(argument);
        let names = self.sort_names();
        let unknown = |more: &str| {
            bad_command(format!("There is no column `{name}` to sort by"), format!("Use {}{more}.", names.join(", ")))
        };
        if let Some(list) = self.top_mut().list() {
            let column = names.iter().position(|own| *own == sort_name(name)).ok_or_else(|| unknown(""))?;
            list.sort_by(column, descends);
            return Ok(());
        }
        let list = self.record_list().ok_or_else(no_list)?;
        let column = SortColumn::parse(name, list.columns()).ok_or_else(|| unknown(", or any field"))?;
        self.broadcast(&ViewEvent::Sort(&RecordSort { column, descends: descends.unwrap_or(false) }));
        Ok(())
    }

    pub(super) fn filter_by(&mut self, words: &str) -> Result<(), Problem> {
        self.top_mut().list().ok_or_else(no_list)?.set_filter(words);
        Ok(())
    }

    /// The sorted column may be too wide for the pane, or have no title.
    pub(super) fn tell_of_sort(&mut self) {
        let Some((title, descends)) = self.top_mut().list().map(|list| list.sorted()) else { return };
        self.say(sort_in_words(&sort_name(title), descends));
    }
}

fn no_list() -> Problem {
    bad_command("There is no list here", "Move to a pane that has one.")
}
