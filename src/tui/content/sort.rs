//! The order of records by one of their columns.

use std::cmp::Ordering;

use super::{ColumnField, bytes_of, decode};
use crate::model::Hit;
use crate::payload::{Content, Decoder, Side};
use crate::records::aggregate::amount::Amount;

/// Longer texts are ordered by their start.
const MAX_KEY_BYTES: usize = 256;

/// What records are sorted by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SortColumn {
    /// As they are read.
    #[default]
    Arrival,
    Time,
    Partition,
    Offset,
    Size,
    Key,
    Value,
    Field(ColumnField),
}

impl SortColumn {
    /// With the names that `:sort` takes. A field of the same name is written with a dot before it, as in jq.
    pub const FIXED: [(&str, Self); 7] = [
        ("default", Self::Arrival),
        ("@time", Self::Time),
        ("@partition", Self::Partition),
        ("@offset", Self::Offset),
        ("@size", Self::Size),
        ("@key", Self::Key),
        ("@value", Self::Value),
    ];

    /// It takes a column's title too. One of the `shown` fields wins over a title.
    pub fn parse(name: &str, shown: &[ColumnField]) -> Option<Self> {
        let field = ColumnField::parse(name);
        let is_named = |(own, column): &(&str, Self)| {
            [*own, own.trim_start_matches('@'), &column.title()].iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        let is_shown = matches!(&field, Some(field @ ColumnField::InValue(_)) if shown.contains(field));
        let fixed = Self::FIXED.into_iter().find(is_named).filter(|_| !is_shown).map(|(_, column)| column);
        fixed.or(field.map(Self::Field))
    }

    /// As `:sort` takes it.
    pub fn name(&self) -> String {
        let fixed = Self::FIXED.into_iter().find(|(_, column)| column == self);
        let title = self.title();
        match fixed {
            Some((name, _)) => name.into(),
            None if Self::parse(&title, &[]).as_ref() == Some(self) => title,
            None => format!(".{title}"),
        }
    }

    /// That of its column in a table, if it has one.
    pub fn title(&self) -> String {
        match self {
            Self::Arrival | Self::Size => String::new(),
            Self::Time => "TIME".into(),
            Self::Partition => "P".into(),
            Self::Offset => "OFFSET".into(),
            Self::Key => "KEY".into(),
            Self::Value => "VALUE".into(),
            Self::Field(field) => field.to_string(),
        }
    }
}

/// A record's value in the sorted column. Numbers come before text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Integer(i64, i64),
    Number(Amount),
    Text(Vec<u8>),
}

impl SortKey {
    fn of_bytes(bytes: &[u8]) -> Self {
        Self::Text(bytes[..bytes.len().min(MAX_KEY_BYTES)].to_vec())
    }

    /// Decimals often travel as strings, and headers are always text.
    fn of_text(text: &str) -> Self {
        let number = Some(text).filter(|text| text.len() <= MAX_KEY_BYTES).and_then(Amount::parse);
        number.map_or_else(|| Self::of_bytes(text.as_bytes()), Self::Number)
    }
}

/// How a list of records is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordSort {
    pub column: SortColumn,
    pub descends: bool,
}

impl RecordSort {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The user's columns, and the sorted field if it is not among them.
    pub fn with_columns(&self, chosen: &[ColumnField]) -> Vec<ColumnField> {
        let own = if let SortColumn::Field(field) = &self.column { Some(field) } else { None };
        chosen.iter().chain(own.filter(|field| !chosen.contains(field))).cloned().collect()
    }

    /// `None` if the record has nothing there. Of several values, as in an array, the one that sorts first counts.
    pub fn key(&self, hit: &Hit, decoder: &Decoder) -> Option<SortKey> {
        let whole = |side| match decode(decoder, side, hit).content {
            Content::Json(text) | Content::Text(text) => Some(SortKey::of_text(&text)),
            Content::Bytes(_) | Content::Null => bytes_of(hit, side).map(SortKey::of_bytes),
        };
        match &self.column {
            SortColumn::Arrival => None,
            SortColumn::Time => hit.millis().map(|millis| SortKey::Integer(millis, 0)),
            SortColumn::Partition => Some(SortKey::Integer(hit.partition.into(), hit.offset)),
            SortColumn::Offset => Some(SortKey::Integer(hit.offset, hit.partition.into())),
            SortColumn::Size => hit.record().map(|record| SortKey::Integer(record.view().size() as i64, 0)),
            SortColumn::Key => whole(Side::Key),
            SortColumn::Value => whole(Side::Value),
            SortColumn::Field(field) => {
                let value = decode(decoder, Side::Value, hit);
                let scalars = field.scalars(hit, &value, decoder);
                let keys = scalars.iter().filter(|text| *text != "null").map(|text| SortKey::of_text(text));
                if self.descends { keys.max() } else { keys.min() }
            }
        }
    }

    /// Records that lack the column come last in either direction.
    pub fn compare(&self, left: &Option<SortKey>, right: &Option<SortKey>) -> Ordering {
        let ordering = if self.descends { right.cmp(left) } else { left.cmp(right) };
        left.is_none().cmp(&right.is_none()).then(ordering)
    }
}
