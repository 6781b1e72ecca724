//! What a row says of a field, as a term of a query and in words.

use super::counts::{FieldValue, number_of};
use super::numbers::NumberRange;
use crate::model::number::Decimal;
use crate::model::text;
use crate::query::flat::{FlatRecord, JsonKind, Leaf, TreeField};
use crate::query::quote;

/// Something that a record's field has or lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldCondition {
    Equals(FieldValue<'static>),
    Absent,
    /// With a value other than null.
    Present,
    /// For a field that is a string in only some records.
    IsString,
    IsNoString,
    Within(NumberRange),
}

impl FieldCondition {
    /// The stable word that scripts see.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Equals(_) => "value",
            Self::Absent => "absent",
            Self::Present => "present",
            Self::IsString => "string",
            Self::IsNoString => "not_string",
            Self::Within(_) => "range",
        }
    }

    /// Of two conditions that hold for the same records, the one with the lower number says more, or says it plainer.
    pub(super) fn preference(&self) -> u8 {
        match self {
            Self::Equals(_) | Self::Absent => 0,
            Self::Present => 1,
            Self::IsString | Self::IsNoString => 2,
            Self::Within(_) => 3,
        }
    }

    /// `leaves` are all that the record has of the field.
    pub(super) fn holds<'a>(&self, record: &FlatRecord, leaves: impl Iterator<Item = &'a Leaf> + Clone) -> bool {
        let any = |test: &dyn Fn(&Leaf) -> bool| leaves.clone().any(test);
        let is_present = || any(&|leaf| leaf.kind != JsonKind::Null);
        let is_string = || any(&|leaf| leaf.kind == JsonKind::String);
        match self {
            Self::Equals(wanted) => {
                let hash = wanted.hash();
                any(&|leaf| FieldValue::of(record, leaf).is_some_and(|value| value.hash() == hash))
            }
            Self::Absent => !any(&|_| true),
            Self::Present => is_present(),
            Self::IsString => is_string(),
            Self::IsNoString => is_present() && !is_string(),
            Self::Within(NumberRange { from, to }) => {
                any(&|leaf| number_of(record, leaf).is_some_and(|rank| from.is_none_or(|from| rank >= from)))
                    && any(&|leaf| number_of(record, leaf).is_some_and(|rank| to.is_none_or(|to| rank < to)))
            }
        }
    }

    pub(super) fn term(&self, field: &TreeField) -> String {
        // The schema and the producer are numbers, which take no `*`.
        let is_id = field.parent.is_none();
        match self {
            Self::Equals(value) => field.term(value.kind, &value.text),
            Self::Absent if is_id => format!("not {field}>=0"),
            Self::Present if is_id => format!("{field}>=0"),
            Self::Absent => format!("not ({field}=* or {field}=null)"),
            Self::Present => format!("{field}=*"),
            // Only a string is ordered against quoted text.
            Self::IsString => format!("{field}>=\"\""),
            Self::IsNoString => format!("{field}=* not {field}>=\"\""),
            Self::Within(range) => bounds(range, &field.to_string()),
        }
    }

    /// For a table. Text that could be taken for something else is quoted.
    pub fn words(&self) -> String {
        let is_ambiguous = |text: &str| {
            matches!(text, "" | "null" | "true" | "false")
                || text.starts_with(['(', '<', '>'])
                || text.trim() != text
                || Decimal::parse(text).is_some()
        };
        match self {
            Self::Equals(FieldValue { kind, text }) => match str::from_utf8(text) {
                Ok(text) if *kind == JsonKind::String && is_ambiguous(text) => quote(text),
                Ok(text) => text.to_owned(),
                Err(_) => format!("hex {}", text::hex(text)),
            },
            Self::Absent => "(absent)".into(),
            Self::Present => "(present)".into(),
            Self::IsString => "(a string)".into(),
            Self::IsNoString => "(not a string)".into(),
            Self::Within(range) => bounds(range, ""),
        }
    }
}

fn bounds(range: &NumberRange, field: &str) -> String {
    let from = range.from.map(|from| format!("{field}>={}", from.spelled()));
    let to = range.to.map(|to| format!("{field}<{}", to.spelled()));
    from.into_iter().chain(to).collect::<Vec<_>>().join(" ")
}
