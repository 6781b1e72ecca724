//! Writes query text for something that the user points at.

use std::fmt::Display;

use super::Scalar;
use super::expr::QueryField;
use super::path::FieldPath;
use crate::model::number::Decimal;
use crate::model::time::starts_with_date;
use crate::payload::json::{first_token, is_bare_name, quote};
use crate::payload::{Content, Side};

/// The part of a record in which a path starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root<'a> {
    Value,
    Key,
    Header(&'a str),
}

/// A term that matches records with this scalar under these names. Array positions are left out of `segments`, and a
/// header has none.
pub fn term_for(root: Root, segments: &[&str], scalar: Scalar) -> String {
    let within = |side| match segments {
        [] => QueryField::Whole(side),
        _ => QueryField::Inside(side, FieldPath::rooted(segments.join("."))),
    };
    let field = match root {
        Root::Value => within(Side::Value),
        Root::Key => within(Side::Key),
        Root::Header(name) => QueryField::Header(name.into()),
    };
    scalar_term(&field, scalar)
}

/// A term that matches the records with this very key.
pub fn term_for_key(key: &Content) -> String {
    let field = QueryField::Whole(Side::Key);
    match key {
        Content::Null => scalar_term(&field, Scalar::Null),
        Content::Text(text) => scalar_term(&field, Scalar::String(text)),
        Content::Bytes(bytes) => bytes_term(&field, bytes),
        Content::Json(json) => {
            let first = first_token(json);
            let text = first.as_ref().map(|token| token.text()).unwrap_or_default();
            scalar_term(&field, first.and_then(|token| token.scalar(&text)).unwrap_or(Scalar::String(json)))
        }
    }
}

/// Whether a value or a header's name needs no quotes for its characters.
pub(super) fn is_one_word(text: &str) -> bool {
    text.split('.').all(is_bare_name)
}

/// Only a regex can spell bytes that are no text.
pub(super) fn bytes_term(field: &impl Display, bytes: &[u8]) -> String {
    let escaped: String = bytes.iter().map(|byte| format!("\\x{byte:02X}")).collect();
    format!("{field}~\"(?-iu)^{escaped}$\"")
}

pub(super) fn scalar_term(field: &impl Display, scalar: Scalar) -> String {
    let has_other_meaning = |text: &str| {
        ["null", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
            || Decimal::parse(text).is_some()
            || starts_with_date(text)
    };
    match scalar {
        Scalar::Null => format!("{field}=null"),
        Scalar::Bool(truth) => format!("{field}={truth}"),
        Scalar::Number(digits) => format!("{field}={digits}"),
        Scalar::String(text) if is_one_word(text) && !has_other_meaning(text) => format!("{field}={text}"),
        Scalar::String(text) => format!("{field}={}", quote(text)),
    }
}
