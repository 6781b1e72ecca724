//! A change event of Debezium's as one line, such as `UPDATE qty 4 → 12`.

use std::borrow::Cow;
use std::collections::HashMap;

use memchr::memmem;

use super::json::{first_token, members, minified, validate};

/// Between a field's old value and its new one.
pub const CHANGE_ARROW: &str = " → ";
/// What Debezium gives for a large value that an update did not touch, as text and in base64.
const UNAVAILABLE: [&str; 2] = ["\"__debezium_unavailable_value\"", "\"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==\""];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Insert,
    Update,
    Delete,
    Snapshot,
    Truncate,
}

/// What a piece of the line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangePiece {
    Operation,
    /// A field's name, or what stands between values.
    Label,
    Value,
}

/// What happened to one row of a table. The rows are JSON objects.
pub struct ChangeEvent<'a> {
    operation: Operation,
    before: Option<&'a str>,
    pub after: Option<&'a str>,
}

impl<'a> ChangeEvent<'a> {
    /// From a decoded value, which may be inside Connect's `payload`. `None` for anything else.
    pub fn read(json: &'a str) -> Option<Self> {
        memmem::find(json.as_bytes(), b"\"op\"")?;
        // The index's excerpt of a value is cut short, and would tell half.
        validate(json).ok()?;
        let mut parts: HashMap<_, _> = members(json).collect();
        if parts.len() == 2 && parts.contains_key("schema") {
            let payload = *parts.get("payload")?;
            parts = members(payload).collect();
        }
        let row = |name: &str| match parts.get(name).copied() {
            None | Some("null") => Some(None),
            Some(json) => json.starts_with('{').then_some(Some(json)),
        };
        let (before, after) = (row("before")?, row("after")?);
        let operation = match *parts.get("op")? {
            "\"c\"" if after.is_some() => Operation::Insert,
            "\"u\"" if after.is_some() => Operation::Update,
            "\"r\"" if after.is_some() => Operation::Snapshot,
            "\"d\"" if before.is_some() || parts.contains_key("source") => Operation::Delete,
            "\"t\"" if parts.contains_key("source") => Operation::Truncate,
            _ => return None,
        };
        Some(Self { operation, before, after })
    }

    /// Many databases do not log the old row of an update. The event before it then has that row.
    pub fn or_before(self, row: Option<&'a str>) -> Self {
        Self { before: self.before.or(row.filter(|_| self.operation == Operation::Update)), ..self }
    }

    /// It holds outside text.
    pub fn line(&self) -> String {
        self.pieces().into_iter().map(|(text, _)| text).collect()
    }

    pub fn pieces(&self) -> Vec<(Cow<'a, str>, ChangePiece)> {
        let word = match self.operation {
            Operation::Insert => "INSERT",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Snapshot => "SNAPSHOT",
            Operation::Truncate => "TRUNCATE",
        };
        let mut pieces = vec![(word.into(), ChangePiece::Operation)];
        let row = if self.operation == Operation::Delete { self.before } else { self.after };
        let old_row = self.before.filter(|_| self.operation == Operation::Update);
        let fields = match old_row.zip(row).map(|(old, new)| differences(old, new)) {
            Some(changed) if !changed.is_empty() => changed,
            unchanged => {
                // A masked field may be what changed.
                pieces.extend(unchanged.map(|_| (" (no visible change)".into(), ChangePiece::Label)));
                // An update may have set a field to null.
                let is_shown = |json: &str| json != "null" || self.operation == Operation::Update;
                let fields = members(row.unwrap_or_default()).filter(|(_, json)| is_shown(json) && is_available(json));
                fields.map(|(name, new)| FieldChange { name, old: None, new }).collect()
            }
        };
        for (position, FieldChange { name, old, new }) in fields.into_iter().enumerate() {
            pieces.push((format!("{} {name} ", if position == 0 { "" } else { "," }).into(), ChangePiece::Label));
            if let Some(old) = old {
                pieces.extend([(brief(old), ChangePiece::Value), (CHANGE_ARROW.into(), ChangePiece::Label)]);
            }
            pieces.push((brief(new), ChangePiece::Value));
        }
        pieces
    }
}

struct FieldChange<'a> {
    name: Cow<'a, str>,
    old: Option<&'a str>,
    new: &'a str,
}

/// Protobuf leaves out a field that is null.
fn differences<'a>(old_row: &'a str, new_row: &'a str) -> Vec<FieldChange<'a>> {
    let mut old_values: HashMap<_, _> = members(old_row).collect();
    let mut fields = Vec::new();
    for (name, new) in members(new_row) {
        let old = old_values.remove(&name).unwrap_or("null");
        fields.push(FieldChange { name, old: Some(old).filter(|old| is_available(old)), new });
    }
    let gone = members(old_row).filter(|(name, _)| old_values.contains_key(name));
    fields.extend(gone.map(|(name, old)| FieldChange { name, old: Some(old), new: "null" }));
    fields.retain(|field| is_available(field.new) && field.old.map(minified) != Some(minified(field.new)));
    fields
}

fn is_available(json: &str) -> bool {
    !UNAVAILABLE.contains(&json)
}

/// A string goes without its quotes, unless it could then be taken for something else.
fn brief(json: &str) -> Cow<'_, str> {
    let is_one_word = |text: &Cow<str>| {
        let is_plain = |character: char| character.is_alphanumeric() || "_-+.:@/*".contains(character);
        !text.is_empty() && text.chars().all(is_plain) && validate(text).is_err()
    };
    let text = first_token(json).filter(|_| json.starts_with('"')).map(|token| token.text());
    text.filter(is_one_word).unwrap_or_else(|| minified(json).into())
}
