//! Searching for the record or the value under the cursor, and copying, paging, saving or marking it.

use crate::config::user_state::prompts::PromptKind;
use crate::payload::Content;
use crate::tui::prelude::*;
use crate::tui::views::inspector;
use crate::tui::writer::WriteRequest;

const MAX_MARKS: usize = 1000;
const MAX_MARKED_BYTES: usize = 64_000_000;

/// `find-value` searches for the value alone; `narrow` and `exclude` add it to the query.
pub fn find_value(state: &mut State, command: Command) {
    let Some(record) = state.selected_hit() else { return };
    let scope = state.scope_of(&record);
    let term = match inspector::on_top(state) {
        Some(inspector) => inspector.selected_value().and_then(|selected_value| selected_value.term),
        _ => key_term(&decode(&(state.setup.decoders)(&record.topic), Side::Key, &record)),
    };
    let Some(term) = term else {
        return state.say("This cannot be searched for: choose a single value that is text or a number");
    };
    let text = match command {
        Command::Narrow => scope.narrowed_by(&term),
        Command::Exclude if term.contains(' ') => scope.narrowed_by(&format!("not ({term})")),
        Command::Exclude => scope.narrowed_by(&format!("not {term}")),
        _ => term,
    };
    let text = text.trim();
    match Query::parse(text, state.clock.here()) {
        Ok(query) if command == Command::FindValue || state.scope().is_none() => {
            state.open_records(scope.with_query(text, Some(query)))
        }
        Ok(query) => state.search(text, Some(query)),
        Err(error) => return state.report(Problem::from(error).to_string()),
    }
    state.remember(PromptKind::Query, text);
}

pub fn copy_selected_value(state: &mut State) {
    let Some(inspector) = inspector::on_top(state) else { return };
    let whole = format!("the {}", inspector.spec.tab.side().name());
    let Some(selected_value) = inspector.selected_value() else {
        return state.say("There is nothing here to copy");
    };
    state.copy(if selected_value.place.is_empty() { &whole } else { &selected_value.place }, selected_value.text);
}

pub fn copy_path(state: &mut State) {
    let path = inspector::selected_value(state)
        .map(|selected_value| selected_value.field.unwrap_or(selected_value.place))
        .unwrap_or_default();
    state.copy(&format!("the path {path}"), path);
}

pub fn copy_side(state: &mut State, side: Side) {
    let Some(record) = state.selected_hit() else { return };
    let what = format!("the {}", side.name());
    match decode(&(state.setup.decoders)(&record.topic), side, &record).content {
        Content::Null => state.copy(&what, String::new()),
        Content::Json(text) | Content::Text(text) => state.copy(&what, text.into_owned()),
        Content::Bytes(bytes) => state.copy(&format!("{what} as hex"), text::hex(&bytes)),
    }
}

/// The inspector's tab, or from a list the value.
pub fn open_pager(state: &mut State) {
    let spec = match (inspector::on_top(state), state.selected_hit()) {
        (Some(inspector), _) => inspector.spec.clone(),
        (_, Some(record)) => state.layout_spec(record, Tab::Value),
        (_, None) => return,
    };
    state.run_task(RenderText(spec), |state, text| state.effects.terminal(TerminalRequest::Page(text)));
}

pub fn toggle_mark(state: &mut State) {
    let Some(record) = state.selected_record() else { return };
    let bytes: usize = state.marks.iter().chain([&record]).map(|record| record.footprint()).sum();
    let hit = Hit::from(record.clone());
    if state.is_marked(&hit) {
        state.marks.retain(|marked| !hit.is_at(marked));
    } else if state.marks.len() == MAX_MARKS || (bytes > MAX_MARKED_BYTES && state.marks.len() > 1) {
        let limit = text::size(MAX_MARKED_BYTES as u64);
        return state.warn(format!("At most {MAX_MARKS} records, or {limit}, can be marked. :unmark clears them."));
    } else {
        state.marks.push(record);
    }
    let [diff, export] = [Command::Diff, Command::Export].map(|command| state.shortcut(command));
    let words = match state.marks.len() {
        0 => "No record is marked".into(),
        1 => format!("1 record marked: {diff} compares another with it"),
        count => format!("{} records marked: {diff} compares the last two, {export} exports", grouped(count as u64)),
    };
    state.say(words);
}

pub fn save_value(state: &mut State, path: &str) -> Result<(), Problem> {
    if state.selected_hit().is_some_and(|hit| hit.preview().is_some()) {
        return Err(bad_command("This row comes from the index", "Open the record first, which fetches it."));
    }
    let record = state.selected_record().filter(|record| record.value.is_some());
    let record = record.ok_or_else(|| bad_command("There is no value here", "Select a record that has one."))?;
    state.effects.push(Effect::Write(WriteRequest::SaveValue(path.into(), record)));
    Ok(())
}

struct RenderText(LayoutSpec);

impl Task for RenderText {
    type Output = String;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || self.0.as_text()).await
    }
}
