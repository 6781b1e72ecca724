//! Making columns of fields.

use crate::tui::prelude::*;
use crate::tui::views::inspector;

pub fn set(state: &mut State, list: &str) -> Result<(), Problem> {
    let mut paths = Vec::new();
    for name in field_list(list) {
        let unknown = || {
            bad_command(
                format!("`{name}` is not a field"),
                "Write a list like status,customer.id,@key.id,@header.source.",
            )
        };
        let path = ColumnField::parse(name).ok_or_else(unknown)?;
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    keep(state, paths)
}

pub fn toggle(state: &mut State) -> Result<(), Problem> {
    let field = inspector::selected_value(state).filter(|value| value.term.is_some()).and_then(|value| value.field);
    let no_field =
        || bad_command("This cannot be a column", "Choose a single value in the record's value, key or headers.");
    let (path, scope) = field.as_deref().and_then(ColumnField::parse).zip(state.scope()).ok_or_else(no_field)?;
    let mut paths = state.columns.of(scope).to_vec();
    let words = match paths.iter().position(|known| *known == path) {
        Some(place) => format!("{} is no longer a column", paths.remove(place)),
        None => {
            paths.push(path.clone());
            format!("{path} is a column of {} from now on", scope.selection.topics.join(","))
        }
    };
    keep(state, paths)?;
    state.say(words);
    Ok(())
}

fn keep(state: &mut State, paths: Vec<ColumnField>) -> Result<(), Problem> {
    if paths.len() > MAX_COLUMNS {
        return Err(bad_command(format!("That is over {MAX_COLUMNS} columns"), "Remove some with :columns."));
    }
    if let Some(scope) = state.scope().cloned() {
        state.columns.set(&scope, paths);
    }
    Ok(())
}
