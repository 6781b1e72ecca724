//! A field that is shown as a column of records.

use std::borrow::Cow;
use std::fmt;

use super::field_path;
use crate::model::{Hit, text};
use crate::payload::{Content, Decoded, Decoder};
use crate::query::{Facet, FacetReader, FieldPath};

/// A field of a record, as a query spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnField {
    /// The index's excerpt of a record can have it too.
    InValue(FieldPath),
    /// Of the key, a header or a dead letter. It takes the whole record.
    Elsewhere(Facet),
}

impl ColumnField {
    pub fn parse(name: &str) -> Option<Self> {
        let elsewhere = || Facet::parse(name).filter(|_| name.starts_with('@')).map(Self::Elsewhere);
        field_path(name).map(Self::InValue).or_else(elsewhere)
    }

    /// What a record has there. `value` is its decoded value.
    pub fn scalars<'a>(&self, hit: &'a Hit, value: &'a Decoded, decoder: &Decoder) -> Vec<Cow<'a, str>> {
        match (self, &value.content, hit.preview()) {
            (Self::InValue(path), Content::Json(json), _) => path.extract(json),
            // It may be JSON with a NaN in it, or in a string.
            (Self::InValue(path), Content::Text(text), None) => path.extract(text),
            (Self::InValue(path), _, preview) => {
                let name = path.to_string();
                let kept = preview.into_iter().flat_map(|preview| &preview.fields).filter(|(field, _)| *field == name);
                kept.map(|(_, scalar)| scalar.into()).collect()
            }
            (Self::Elsewhere(facet), ..) => {
                let mut reader = FacetReader::new(std::slice::from_ref(facet));
                let values = hit.record().and_then(|record| reader.read(&record.view(), decoder));
                let terms = values.into_iter().flat_map(|values| values.of(0)).map(|value| value.term().bytes);
                terms
                    .map(|bytes| str::from_utf8(bytes).map_or_else(|_| text::hex(bytes), str::to_owned).into())
                    .collect()
            }
        }
    }
}

impl fmt::Display for ColumnField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InValue(path) => path.fmt(out),
            Self::Elsewhere(facet) => facet.fmt(out),
        }
    }
}
