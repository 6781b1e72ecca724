//! What can be done with the record or the value under the cursor: search for it, copy it, mark it, page it.

use std::sync::Arc;

use super::indexed::is_same_record;
use super::{Effect, Scope, State, Tone, View};
use crate::model::Hit;
use crate::model::text;
use crate::model::{Problem, Record};
use crate::payload::{Content, Side};
use crate::query::Query;
use crate::records::{Order, Start};
use crate::tui::content::{self, Pointed, Tab, counted};
use crate::tui::keys::Command;

/// 100 kB once encoded. Several terminals silently drop a longer OSC 52 sequence.
const MAX_COPY_BYTES: usize = 74_994;
const MAX_MARKS: usize = 1000;
const MAX_MARKED_BYTES: usize = 64_000_000;

impl State {
    pub fn pointed(&self) -> Option<Pointed> {
        if let Some(View::Inspector(inspector)) = self.views.last() { inspector.pointed() } else { None }
    }

    /// `find-value` searches for the value alone; `narrow` and `exclude` add it to the query.
    pub(super) fn find_value(&mut self, command: Command) {
        let Some(record) = self.selected_hit() else { return };
        // A record that a sheet opened is in no list, so its topic is searched.
        let scope = self.scope().cloned().unwrap_or_else(|| Scope::of(vec![record.topic.to_string()]));
        let term = match self.views.last() {
            Some(View::Inspector(inspector)) => inspector.pointed().and_then(|pointed| pointed.term),
            _ => content::key_term(&content::decode(&(self.setup.decoders)(&record.topic), Side::Key, &record)),
        };
        let Some(term) = term else {
            return self
                .say(Tone::Plain, "This cannot be searched for: choose a single value that is text or a number");
        };
        let text = match command {
            Command::Narrow => scope.narrowed_by(&term),
            Command::Exclude if term.contains(' ') => scope.narrowed_by(&format!("not ({term})")),
            Command::Exclude => scope.narrowed_by(&format!("not {term}")),
            _ => term,
        };
        let text = text.trim();
        match Query::parse(text, self.clock.now.epoch_millis) {
            Ok(query) if command == Command::FindValue || self.scope().is_none() => {
                self.browse(scope.with_query(text, Some(query)), Order::Newest, Start::Edge)
            }
            Ok(query) => self.search(text, Some(query)),
            Err(error) => return self.say(Tone::Error, Problem::from(error).to_string()),
        }
        self.remember(crate::config::user_state::prompts::PromptKind::Query, text);
    }

    pub(super) fn make_column(&mut self) {
        let field = self.pointed().filter(|pointed| pointed.term.is_some()).and_then(|pointed| pointed.field);
        self.toggle_column(field.as_deref()).unwrap_or_else(|problem| self.say(Tone::Plain, problem.to_string()));
    }

    pub(super) fn copy_pointed(&mut self) {
        let Some(View::Inspector(inspector)) = self.views.last() else { return };
        let whole = format!("the {}", inspector.spec.tab.side().name());
        let Some(pointed) = inspector.pointed() else { return self.say(Tone::Plain, "There is nothing here to copy") };
        self.copy(if pointed.place.is_empty() { &whole } else { &pointed.place }, pointed.text);
    }

    pub(super) fn copy_path(&mut self) {
        let path = self.pointed().map(|pointed| pointed.field.unwrap_or(pointed.place)).unwrap_or_default();
        self.copy(&format!("the path {path}"), path);
    }

    pub(super) fn copy_side(&mut self, side: Side) {
        let Some(record) = self.selected_hit() else { return };
        let what = format!("the {}", side.name());
        match content::decode(&(self.setup.decoders)(&record.topic), side, &record).content {
            Content::Null => self.copy(&what, String::new()),
            Content::Json(text) | Content::Text(text) => self.copy(&what, text.into_owned()),
            Content::Bytes(bytes) => self.copy(&format!("{what} as hex"), text::hex(&bytes)),
        }
    }

    pub fn copy(&mut self, what: &str, text: String) {
        let (size, limit) = (text::size(text.len() as u64), text::size(MAX_COPY_BYTES as u64));
        let is_of_a_record = Command::Save.applies_in(self.context());
        if text.is_empty() {
            self.say(Tone::Plain, format!("Nothing to copy: {} is empty or absent", what.trim()));
        } else if text.len() <= MAX_COPY_BYTES {
            let is_masked = |record: Arc<Record>| record.masked.is_some();
            let note =
                if is_of_a_record && self.selected_record().is_some_and(is_masked) { ", with masking" } else { "" };
            self.effects.push(Effect::Copy(text));
            self.say(Tone::Plain, format!("Copied {what} ({size}{note})"));
        } else if is_of_a_record {
            self.open_palette(Some(Command::Save));
            self.advise(format!(
                "{size} is over the clipboard's {limit}. Save the record's value to this file instead?"
            ));
        } else {
            self.say(Tone::Warning, format!("{size} is over the clipboard's {limit}. Open it in the pager instead."));
        }
    }

    /// The inspector's tab, or from a list the value.
    pub(super) fn open_pager(&mut self) {
        let spec = match (self.views.last(), self.selected_hit()) {
            (Some(View::Inspector(inspector)), _) => inspector.spec.clone(),
            (_, Some(record)) => self.spec_of(record, Tab::Value),
            (_, None) => return,
        };
        let answer = self.effects.compute(move || spec.as_text());
        self.when_answered(answer, |state, text| state.effects.push(Effect::Page(text)));
    }

    pub fn is_marked(&self, hit: &Hit) -> bool {
        self.marks.iter().any(|marked| hit.is_at(marked))
    }

    pub(super) fn toggle_record_mark(&mut self) {
        let Some(record) = self.selected_record() else { return };
        let bytes: usize = self.marks.iter().chain([&record]).map(|record| record.footprint()).sum();
        if self.is_marked(&record.clone().into()) {
            self.marks.retain(|marked| !is_same_record(marked, &record));
        } else if self.marks.len() == MAX_MARKS || (bytes > MAX_MARKED_BYTES && self.marks.len() > 1) {
            let limit = text::size(MAX_MARKED_BYTES as u64);
            return self.say(
                Tone::Warning,
                format!("At most {MAX_MARKS} records, or {limit}, can be marked. :unmark clears them."),
            );
        } else {
            self.marks.push(record);
        }
        let [diff, export] = [Command::Diff, Command::Export].map(|command| self.way_to(command));
        let words = match self.marks.len() {
            0 => "No record is marked".into(),
            1 => format!("1 record marked: {diff} compares another with it"),
            count => format!(
                "{} marked: {diff} compares the last two, {export} exports",
                counted(count as u64, "record", "records")
            ),
        };
        self.say(Tone::Plain, words);
    }
}
