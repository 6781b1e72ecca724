//! A key's history: each version, and how it differs from the one before.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{Record, Warning, WarningKind, text};
use crate::payload::json::{PathStyle, PathTokens, TokenKind};
use crate::payload::{ChangeEvent, Content, Decoded, Decoder};
use crate::query::quote;
use crate::records::{Order, ReadDeadline, ReadRequest, ReadStart, ReadSummary, Selection};

const MAX_VERSIONS: usize = 10_000;
const MAX_VERSION_BYTES: usize = 32_000_000;
const MAX_CHANGES: usize = 1000;
/// Of all the paths in one value. Past it, values are compared whole.
const MAX_PATH_BYTES: usize = 8_000_000;
const WHOLE: &str = "@value";

/// How a version of a key relates to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionKind {
    /// The oldest that was read. There may have been earlier ones.
    First,
    /// After a tombstone.
    Created,
    Changed,
    Unchanged,
    Deleted,
    /// It or the one before does not decode.
    Unknown,
}

impl VersionKind {
    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Created => "created",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
            Self::Deleted => "deleted",
            Self::Unknown => "unknown",
        }
    }
}

/// One field that differs between two versions. The values are JSON, and `None` where the field is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldDiff {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One record of a key, with what it changed.
#[derive(Clone, Debug)]
pub struct KeyVersion {
    pub record: Arc<Record>,
    pub step: VersionKind,
    pub changes: Vec<FieldDiff>,
    /// Those past the limit.
    pub more_changes: usize,
    /// The line of a change event, which tells more than the changes to its envelope do.
    pub event: Option<String>,
}

/// For the newest versions of the key that the selection's query finds.
pub fn request(selection: Selection) -> ReadRequest {
    let limit = Some(MAX_VERSIONS);
    let byte_limit = Some(MAX_VERSION_BYTES);
    ReadRequest {
        selection,
        order: Order::Newest,
        start: ReadStart::Edge,
        limit,
        byte_limit,
        deadline: ReadDeadline::Search,
    }
}

/// Completes the summary of that read, and gives the versions oldest first.
pub fn conclude(mut records: Vec<Arc<Record>>, decoder: &Decoder, summary: &mut ReadSummary) -> Vec<KeyVersion> {
    if summary.next.take().is_some() && summary.limited {
        summary.cut_short(format!(
            "only the newest {} versions are shown, since a history holds at most {MAX_VERSIONS}, or {}; an upper \
             time bound leads to earlier ones",
            records.len(),
            text::size(MAX_VERSION_BYTES as u64)
        ));
    }
    if records.windows(2).any(|pair| pair[0].partition != pair[1].partition) {
        let message = "the key is in several partitions, between which only timestamps give the order";
        summary.warnings.push(Warning::new(WarningKind::Keys, message));
    }
    summary.warnings.extend(masked_key(&records));
    records.reverse();
    let mut before = None;
    let mut last_row = None;
    let version = |record: &Arc<Record>| {
        let decoded = decoder.value(&record.view());
        let leaves = record.value.as_ref().map(|_| leaves(&decoded));
        let event = event_line(&decoded, &mut last_row);
        let mut changes = Vec::new();
        let step = match (&before, &leaves) {
            (_, None) => VersionKind::Deleted,
            (None, _) => VersionKind::First,
            (Some(None), _) => VersionKind::Created,
            (Some(Some(Some(old))), Some(Some(new))) => {
                changes = compare(old, new);
                if changes.is_empty() { VersionKind::Unchanged } else { VersionKind::Changed }
            }
            _ => VersionKind::Unknown,
        };
        before = Some(leaves);
        let more_changes = changes.len().saturating_sub(MAX_CHANGES);
        changes.truncate(MAX_CHANGES);
        KeyVersion { record: record.clone(), step, changes, more_changes, event }
    };
    records.iter().map(version).collect()
}

/// `last_row` is what the version before left of the row, and becomes what this one leaves.
fn event_line(decoded: &Decoded, last_row: &mut Option<String>) -> Option<String> {
    let earlier = last_row.take();
    let Content::Json(json) = &decoded.content else { return None };
    let event = ChangeEvent::read(json)?.or_before(earlier.as_deref());
    *last_row = event.after.map(str::to_owned);
    Some(event.line())
}

pub(in crate::records) fn masked_key(records: &[Arc<Record>]) -> Option<Warning> {
    let is_masked = |record: &Arc<Record>| record.masked.as_ref().is_some_and(|masked| masked.key.is_some());
    let message = "keys are masked, so those that look alike after masking count as one";
    records.iter().any(is_masked).then(|| Warning::new(WarningKind::Keys, message))
}

/// Each path with its JSON, in the order written.
type Leaves = Vec<(String, String)>;

/// `None` if the value does not decode.
fn leaves(decoded: &Decoded) -> Option<Leaves> {
    let whole = |text: &str| vec![(WHOLE.to_owned(), quote(text))];
    match &decoded.content {
        _ if decoded.error.is_some() => None,
        Content::Null => Some(Vec::new()),
        Content::Json(json) => Some(flatten(json).unwrap_or_else(|| whole(json))),
        Content::Text(text) => Some(whole(text)),
        Content::Bytes(bytes) => Some(whole(&text::hex(bytes))),
    }
}

/// An empty object or array is a leaf too.
fn flatten(json: &str) -> Option<Leaves> {
    let mut tokens = PathTokens::new(json, PathStyle::Exact);
    let mut leaves = Vec::new();
    let mut path_bytes = 0;
    let mut just_opened = false;
    while let Some(token) = tokens.next() {
        let token = token.ok()?;
        let leaf = match token.kind {
            TokenKind::Key | TokenKind::ObjectStart | TokenKind::ArrayStart => None,
            TokenKind::ObjectEnd => just_opened.then(|| "{}".to_owned()),
            TokenKind::ArrayEnd => just_opened.then(|| "[]".to_owned()),
            TokenKind::String => Some(quote(&token.text())),
            _ => Some(token.raw().to_owned()),
        };
        just_opened = token.kind.is_start();
        if let Some(leaf) = leaf {
            let path = tokens.path();
            path_bytes += path.len();
            if path_bytes > MAX_PATH_BYTES {
                return None;
            }
            leaves.push((if path.is_empty() { WHOLE } else { path }.to_owned(), leaf));
        }
    }
    Some(leaves)
}

/// What is new or changed, then what is gone. Of a name that repeats, the last value counts.
fn compare(old: &Leaves, new: &Leaves) -> Vec<FieldDiff> {
    let [mut before, mut after]: [HashMap<&String, &String>; 2] =
        [old, new].map(|leaves| leaves.iter().map(|(path, json)| (path, json)).collect());
    let change = |(field, _): &(String, String)| {
        let (old, new) = (before.remove(field), after.remove(field));
        (old != new).then(|| FieldDiff { field: field.clone(), old: old.cloned(), new: new.cloned() })
    };
    new.iter().chain(old).filter_map(change).collect()
}

impl FieldDiff {
    /// On one line, with each value cut to `cells`.
    pub fn in_words(&self, cells: usize) -> String {
        let field = &self.field;
        let cut = |json: &str| text::truncate(json, cells, "...").into_owned();
        match (self.old.as_deref().map(cut), self.new.as_deref().map(cut)) {
            (Some(old), Some(new)) => format!("{field}: {old} -> {new}"),
            (None, new) => format!("+{field}: {}", new.unwrap_or_default()),
            (Some(_), None) => format!("-{field}"),
        }
    }
}
