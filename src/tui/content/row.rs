//! A record as one row of a list.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::document::field_name;
use super::{ColumnField, Decoders, Role, StyledText, decode, event_in_words, field_path};
use crate::model::dead_letter::{DeadLetter, is_dead_letter_topic};
use crate::model::{Hit, Record, text};
use crate::payload::json::{TokenKind, Tokens};
use crate::payload::{ChangeEvent, ChangePiece, Content, Decoded, Decoder, Side};
use crate::query::{FieldPath, MatchResult, Matcher, Query, Root};
use crate::records::Selection;

/// How much of a key or a value a row can show. The inspector has the rest.
const ROW_BYTES: usize = 1200;
const CELL_BYTES: usize = 200;
/// How far into a text a match may lie before the text is shown from the match on.
const LEAD_BYTES: usize = 24;
/// How far into a text a row looks for a match to show.
const SEARCHED_BYTES: usize = 64_000;
const MAX_FIELD_COLUMNS: usize = 4;
const RECORDS_TO_LEARN_FROM: usize = 20;

/// A hit in a list.
pub struct RecordRow {
    pub hit: Hit,
    /// The index has this row, but Kafka no longer has its record.
    pub is_gone: bool,
    /// Made when the row is first drawn, so a large record is decoded once and an unseen one never.
    cells: OnceCell<Box<RowCells>>,
}

/// What a row shows, decoded once.
pub struct RowCells {
    /// `None` for a record with no key.
    pub key: Option<StyledText>,
    /// One for each of the [`FieldColumns`].
    pub fields: Vec<StyledText>,
    /// `None` for a tombstone.
    pub value: Option<StyledText>,
    /// The key or the value did not decode.
    pub has_failed: bool,
}

impl RecordRow {
    pub fn new(hit: impl Into<Hit>) -> Self {
        Self { hit: hit.into(), is_gone: false, cells: OnceCell::new() }
    }

    /// After a change to its columns, or to how it decodes.
    pub fn redraw(&mut self) {
        self.cells.take();
    }

    pub fn cells(&self, query: Option<&Query>, columns: &FieldColumns, decoders: &Decoders) -> &RowCells {
        self.cells.get_or_init(|| {
            let decoder = decoders(&self.hit.topic);
            let preview = self.hit.preview();
            let [key, mut value] = [Side::Key, Side::Value].map(|side| decode(&decoder, side, &self.hit));
            let cell = |column: &ColumnField| field(&column.scalars(&self.hit, &value, &decoder), query);
            let fields = columns.paths().iter().map(cell).collect();
            let mut line = StyledText::default();
            if let Some(record) = self.hit.record().filter(|_| !columns.has_outcome_column) {
                let has_no_fields = query.is_none_or(|query| query.value_paths().is_empty());
                push_outcome(&mut line, record, &decoder, columns.names_fields_in_rows && has_no_fields);
            }
            if let Some(query) = query.filter(|_| columns.names_fields_in_rows) {
                push_found_fields(&mut line, &self.hit, &value, query);
            }
            if let (Content::Text(start), Some(true)) = (&value.content, preview.map(|preview| preview.value.is_json)) {
                value.content = Content::Json(start.clone());
            }
            let has_failed = [&key, &value].iter().any(|side| side.error.is_some() && !side.pending);
            Box::new(RowCells { key: one_line(&key, query), fields, value: push_side(line, &value, query), has_failed })
        })
    }
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// `None` for null.
pub fn one_line(decoded: &Decoded, query: Option<&Query>) -> Option<StyledText> {
    push_side(StyledText::default(), decoded, query)
}

/// Puts a dead letter's cause before its value, or else the event if `shows_event`. A narrow screen cuts both off otherwise.
fn push_outcome(line: &mut StyledText, record: &Record, decoder: &Decoder, shows_event: bool) {
    let view = record.view();
    let letter = is_dead_letter_topic(&record.topic).then(|| DeadLetter::read(&view)).flatten();
    let (words, role) = match letter {
        Some(letter) => (letter.in_short(), Role::Error),
        None if shows_event && record.footprint() <= SEARCHED_BYTES => (event_in_words(&view, decoder), Role::Field),
        None => return,
    };
    line.push(head(&words, CELL_BYTES), role);
    line.push(if words.is_empty() { "" } else { "  " }, Role::Text);
}

/// Puts `status=PAID` before a value, for each field that the query compares or was found in.
fn push_found_fields(line: &mut StyledText, hit: &Hit, value: &Decoded, query: &Query) {
    let json = if let Content::Json(json) = &value.content { json.as_ref() } else { "" };
    let compared = query.value_paths().into_iter().filter_map(|path| {
        let scalars = path.extract(json).join(", ");
        (!scalars.is_empty()).then_some((path, Cow::Owned(scalars)))
    });
    let mut shown = Vec::new();
    for (path, text) in compared.chain(found_fields(hit, json, query)) {
        if shown.len() < MAX_FIELD_COLUMNS && !shown.contains(&path) {
            line.push(&format!("{path}="), Role::Field);
            push_excerpt(line, &text, CELL_BYTES, Some(query));
            line.push("  ", Role::Text);
            shown.push(path);
        }
    }
}

fn push_side(mut line: StyledText, decoded: &Decoded, query: Option<&Query>) -> Option<StyledText> {
    if decoded.pending {
        line.push("(waiting for its schema) ", Role::Remark);
    } else if decoded.error.is_some() {
        line.push("(undecodable) ", Role::Error);
    }
    match &decoded.content {
        Content::Null => return None,
        Content::Text(text) if text.is_empty() => line.push("(empty)", Role::Remark),
        Content::Text(text) => push_excerpt(&mut line, text, ROW_BYTES, query),
        Content::Json(json) if let Some(event) = ChangeEvent::read(json) => push_change(&mut line, &event, query),
        Content::Json(json) => push_json(&mut line, json, query),
        Content::Bytes(bytes) => {
            line.push("hex ", Role::Remark);
            line.push(&text::hex(&bytes[..bytes.len().min(ROW_BYTES / 3)]), Role::Literal);
            line.push(if bytes.len() > ROW_BYTES / 3 { "..." } else { "" }, Role::Remark);
        }
    }
    Some(line)
}

/// The start of a text, or the part around its first match if that lies too far in to be seen.
fn push_excerpt(line: &mut StyledText, text: &str, bytes: usize, query: Option<&Query>) {
    let first_match = query.and_then(|query| query.highlights(head(text, SEARCHED_BYTES)).first().cloned());
    let start = first_match.filter(|found| found.start > LEAD_BYTES).map_or(0, |found| found.start - LEAD_BYTES / 2);
    let rest = &text[text.floor_char_boundary(start)..];
    line.push(if start > 0 { "..." } else { "" }, Role::Remark);
    line.push_searched(head(rest, bytes), Role::Text, false, query);
    line.push(if rest.len() > bytes { "..." } else { "" }, Role::Remark);
}

/// Names are quiet and values plain: a page of rows in full colour is hard to scan.
fn push_json(line: &mut StyledText, json: &str, query: Option<&Query>) {
    let mut after_value = false;
    let mut done = 0;
    for token in Tokens::new(json).flatten() {
        done = token.span().end;
        let closes = matches!(token.kind, TokenKind::ObjectEnd | TokenKind::ArrayEnd);
        line.push(if after_value && !closes { "," } else { "" }, Role::Punctuation);
        after_value = !matches!(token.kind, TokenKind::Key | TokenKind::ObjectStart | TokenKind::ArrayStart);
        let text = token.text();
        let shown = head(&text, ROW_BYTES);
        match Role::of(token.kind) {
            Role::Field => {
                line.push_searched(shown, Role::Punctuation, true, None);
                line.push(":", Role::Punctuation);
            }
            Role::Punctuation => line.push(shown, Role::Punctuation),
            role => line.push_searched(shown, Role::Text, role == Role::String, query),
        }
        if line.text().len() > ROW_BYTES {
            return line.push("...", Role::Remark);
        }
    }
    // The index's excerpt can end inside a token.
    line.push_searched(head(json[done..].trim().trim_start_matches(':'), ROW_BYTES), Role::Text, false, query);
}

fn push_change(line: &mut StyledText, event: &ChangeEvent, query: Option<&Query>) {
    for (text, piece) in event.pieces() {
        let shown = head(&text, ROW_BYTES);
        match piece {
            ChangePiece::Operation => line.push(shown, Role::Field),
            ChangePiece::Label => line.push(shown, Role::Punctuation),
            ChangePiece::Value => line.push_searched(shown, Role::Text, false, query),
        }
        if line.text().len() > ROW_BYTES {
            return line.push("...", Role::Remark);
        }
    }
}

fn field(scalars: &[Cow<str>], query: Option<&Query>) -> StyledText {
    let mut cell = StyledText::default();
    for (position, scalar) in scalars.iter().enumerate() {
        if cell.text().len() > CELL_BYTES {
            cell.push("...", Role::Remark);
            break;
        }
        cell.push(if position > 0 { ", " } else { "" }, Role::Punctuation);
        push_excerpt(&mut cell, scalar, CELL_BYTES, query);
    }
    cell
}

/// The user's columns, then a search's: the fields that it compares, and those where its text was first found.
///
/// A search's are learnt once, so that the list does not change shape as it is read.
#[derive(Default)]
pub struct FieldColumns {
    paths: Vec<ColumnField>,
    chosen: usize,
    learnt: Option<Vec<ColumnField>>,
    /// Topics have different fields, so a search of several has no columns of its own.
    names_fields_in_rows: bool,
    has_outcome_column: bool,
}

impl FieldColumns {
    /// For a view that shows each record's event or cause by itself, so that the value need not begin with it.
    pub fn beside_outcome() -> Self {
        Self { has_outcome_column: true, ..Self::default() }
    }

    pub fn paths(&self) -> &[ColumnField] {
        &self.paths
    }

    pub fn chosen(&self) -> &[ColumnField] {
        &self.paths[..self.chosen]
    }

    /// Returns whether that changed anything.
    pub fn choose(&mut self, chosen: &[ColumnField]) -> bool {
        let differs = chosen != self.chosen();
        if differs {
            self.arrange(chosen);
        }
        differs
    }

    fn arrange(&mut self, chosen: &[ColumnField]) {
        let learnt = self.learnt.iter().flatten().filter(|path| !chosen.contains(path));
        (self.paths, self.chosen) = (chosen.iter().chain(learnt).cloned().collect(), chosen.len());
    }

    pub fn learn(&mut self, selection: &Selection, spans_topics: bool, records: &[Hit], decoders: &Decoders) {
        self.names_fields_in_rows = spans_topics;
        let Some(query) =
            selection.query.as_deref().filter(|_| self.learnt.is_none() && !spans_topics && !records.is_empty())
        else {
            return;
        };
        let mut paths = query.value_paths();
        let small = records.iter().take(RECORDS_TO_LEARN_FROM).filter(|record| record.footprint() <= SEARCHED_BYTES);
        for record in small {
            let json = match decode(&decoders(&record.topic), Side::Value, record).content {
                Content::Json(json) => json,
                _ => "".into(),
            };
            let is_shown = |path: &FieldPath, text: &Cow<str>| path.extract(&json).contains(text);
            for (path, text) in found_fields(record, &json, query) {
                if paths.len() < MAX_FIELD_COLUMNS
                    && !paths.iter().any(|known| *known == path || is_shown(known, &text))
                {
                    paths.push(path);
                }
            }
        }
        paths.truncate(MAX_FIELD_COLUMNS);
        self.learnt = Some(paths.into_iter().map(ColumnField::InValue).collect());
        let chosen = self.chosen().to_vec();
        self.arrange(&chosen);
    }
}

/// The fields of a value in which a query's text is found. One that only repeats the key is left out.
fn found_fields<'a>(hit: &'a Hit, json: &'a str, query: &Query) -> Vec<(FieldPath, Cow<'a, str>)> {
    // The number in `qty=1` is marked wherever it stands, which is no reason to show a field.
    let strings_only = !query.value_paths().is_empty();
    let mut found = matching_leaves(head(json, SEARCHED_BYTES), query, strings_only);
    let kept = hit.preview().into_iter().flat_map(|preview| &preview.fields);
    found.extend(kept.filter_map(|(name, scalar)| Some((field_path(name)?, scalar.into()))));
    found.retain(|(_, text)| super::bytes_of(hit, Side::Key) != Some(text.as_bytes()));
    found
}

fn matching_leaves<'a>(json: &'a str, query: &Query, strings_only: bool) -> Vec<(FieldPath, Cow<'a, str>)> {
    // One entry for each open bracket: the latest name in an object, and none in an array.
    let mut names: Vec<Option<Cow<str>>> = Vec::new();
    let mut found = Vec::new();
    for token in Tokens::new(json).flatten() {
        match token.kind {
            TokenKind::ObjectStart | TokenKind::ArrayStart => names.push(None),
            TokenKind::ObjectEnd | TokenKind::ArrayEnd => drop(names.pop()),
            TokenKind::Key => drop(names.last_mut().map(|name| name.replace(token.text()))),
            kind if (kind == TokenKind::String || !strings_only) && !query.highlights(&token.text()).is_empty() => {
                let segments: Vec<&str> = names.iter().flatten().map(AsRef::as_ref).collect();
                found.extend(field_path(&field_name(Root::Value, &segments)).map(|path| (path, token.text())));
            }
            _ => {}
        }
        if found.len() == MAX_FIELD_COLUMNS {
            break;
        }
    }
    found
}

/// A test of whether a record already in memory is among the partitions and the matches that are asked for.
pub fn fits<'a>(selection: &'a Selection, decoders: &'a Decoders) -> impl FnMut(&Hit) -> bool + 'a {
    let mut matcher = selection.query.clone().map(Matcher::new);
    move |hit| {
        let Some(record) = hit.record() else { return false };
        (selection.partitions.is_empty() || selection.partitions.contains(&record.partition))
            && matcher
                .as_mut()
                .is_none_or(|matcher| matcher.test(&record.view(), &decoders(&record.topic)) == MatchResult::Match)
    }
}
