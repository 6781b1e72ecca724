//! Which of an index's fields say something of a query's field.

use super::name::{FieldName, FieldPlace, RecordPart};
use crate::model::dead_letter::is_error_header;
use crate::query::FieldPath;
use crate::query::expr::QueryField;

/// Whether the terms of a stored field are those that a probe asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relevance {
    Certain,
    /// The field mixes several names or positions, or stands for a record that was not read.
    Possible,
    /// They are not, but the path leads through this field, whose text may be JSON.
    Enclosing,
}

pub(in crate::query) fn bearing(field: &QueryField, name: &FieldName) -> Option<Relevance> {
    let is_header = name.part() == RecordPart::Header;
    match (field, name.place()) {
        (QueryField::Whole(side), FieldPlace::Whole | FieldPlace::Document) => {
            (name.part() == RecordPart::from(*side)).then_some(Relevance::Certain)
        }
        (QueryField::Dead(_) | QueryField::Header(_), FieldPlace::Other) => is_header.then_some(Relevance::Possible),
        (QueryField::Dead(_), _) => (is_header && is_error_header(name.text())).then_some(Relevance::Possible),
        (QueryField::Header(header), FieldPlace::Named) => {
            (is_header && name.text() == header.as_bytes()).then_some(Relevance::Certain)
        }
        (QueryField::Inside(side, path), _) if name.part() == RecordPart::from(*side) => bearing_on_path(path, name),
        _ => None,
    }
}

fn bearing_on_path(path: &FieldPath, name: &FieldName) -> Option<Relevance> {
    let wanted = path.joined().as_bytes();
    let is_it = wanted == if path.is_any_depth() { name.innermost() } else { name.text() };
    let is_on_the_way =
        path.is_any_depth() || wanted.strip_prefix(name.text()).is_some_and(|rest| rest.starts_with(b"."));
    match name.place() {
        _ if !path.has_names() => Some(Relevance::Possible),
        FieldPlace::Other => Some(Relevance::Possible),
        // An index does not hold positions.
        FieldPlace::Named if is_it && path.has_positions() => Some(Relevance::Possible),
        FieldPlace::Named if is_it => Some(Relevance::Certain),
        FieldPlace::Named => is_on_the_way.then_some(Relevance::Enclosing),
        FieldPlace::Whole | FieldPlace::Element => Some(Relevance::Enclosing),
        FieldPlace::Document => None,
    }
}
