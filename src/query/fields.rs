//! Notices a field that the query names and no record has, or has only with another kind of value.

use std::collections::{BTreeMap, BTreeSet};

use super::Query;
use super::expr::{Comparison, QueryField, Term};
use super::indexed::{BlockSummary, FieldName, Relevance, bearing};
use super::kinds::ValueKinds;
use super::path::FieldPath;
use crate::model::text::near_misses;
use crate::model::{Warning, WarningKind};
use crate::payload::Side;

pub(super) const MAX_NAMES: usize = 2000;
/// Other tools spell these with no `@`.
const SPECIAL_NAMES: [(&str, &str); 6] = [
    ("key", "@key"),
    ("value", "@value"),
    ("partition", "@partition"),
    ("offset", "@offset"),
    ("time", "@time"),
    ("timestamp", "@time"),
];

/// What the records tested against one query showed about its fields.
#[derive(Clone, Debug, Default)]
pub struct FieldReport {
    pub(super) tested: bool,
    /// By position among the query's fields. Which are there is exact, and their kinds are a sample.
    pub(super) seen: BTreeMap<usize, ValueKinds>,
    /// A sample, spelled as in a query.
    pub(super) names: BTreeSet<String>,
}

impl FieldReport {
    pub fn merge(&mut self, other: &Self) {
        self.tested |= other.tested;
        other.seen.iter().for_each(|(&position, &kinds)| *self.seen.entry(position).or_default() |= kinds);
        let room = MAX_NAMES.saturating_sub(self.names.len());
        let new: Vec<_> = other.names.difference(&self.names).take(room).cloned().collect();
        self.names.extend(new);
    }

    /// Also for `value.status` and `key`, as other tools have them.
    fn names_near(&self, name: &str) -> Vec<&str> {
        let mut near = near_misses(name, self.names.iter().map(String::as_str));
        let inner = name.match_indices('.').find_map(|(dot, _)| self.names.get(&name[dot + 1..]));
        let special = SPECIAL_NAMES.iter().find(|(plain, _)| name.eq_ignore_ascii_case(plain));
        if near.is_empty() {
            near.extend(inner.map(String::as_str).or(special.map(|(_, special)| *special)));
        }
        near
    }
}

impl Query {
    /// One warning for each field that none of the tested records had, and for each that no comparison could match.
    pub fn unknown_fields(&self, report: &FieldReport) -> Vec<Warning> {
        let warn = |(position, field): (usize, &QueryField)| match report.seen.get(&position) {
            Some(kinds) => {
                let mismatch =
                    self.comparisons_of(field).find_map(|comparison| kinds.mismatch(field, &comparison.test))?;
                Some(Warning::new(WarningKind::TypeMismatch, mismatch))
            }
            None if !report.tested || matches!(field, QueryField::Whole(_)) => None,
            None => {
                let name = field.to_string();
                let near = report.names_near(&name);
                let suggestion =
                    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) };
                let message = format!("No record searched has the field {name}.{suggestion}");
                (!self.remarks.guessed.contains(field)).then(|| Warning::new(WarningKind::UnknownField, message))
            }
        };
        self.expr.fields().into_iter().enumerate().filter_map(warn).collect()
    }

    /// For a read that found nothing: what the terms that could be text or a comparison may have meant.
    pub fn hints(&self, report: &FieldReport) -> Vec<Warning> {
        let hint = |(position, field): (usize, &QueryField)| {
            if report.seen.contains_key(&position) {
                let (_, hint) = self.remarks.hints.iter().find(|(hinted, _)| hinted == field)?;
                return Some(Warning::new(WarningKind::Ambiguous, hint));
            }
            let near = self.remarks.guessed.contains(field).then(|| report.names_near(&field.to_string()))?;
            let message =
                format!("{field} may be meant as a field, but was not seen. Did you mean {}?", near.join(" or "));
            (!near.is_empty()).then(|| Warning::new(WarningKind::UnknownField, message))
        };
        self.expr.fields().into_iter().enumerate().filter_map(hint).collect()
    }

    fn comparisons_of<'a>(&'a self, field: &'a QueryField) -> impl Iterator<Item = &'a Comparison> {
        self.expr.terms().into_iter().filter_map(move |(term, _)| match term {
            Term::Field(comparison) if comparison.field == *field => Some(comparison),
            _ => None,
        })
    }

    /// For each of a field's comparisons that some values cannot pass, the kinds that can.
    pub(super) fn needs_of(&self, field: &QueryField) -> Vec<ValueKinds> {
        self.comparisons_of(field).filter_map(|comparison| ValueKinds::needed_by(&comparison.test)).collect()
    }

    /// The report for records of which an index knows that they have these fields, each with its blocks' summaries.
    pub fn report_on<'a>(
        &self,
        stored: impl Iterator<Item = (&'a FieldName, impl Fn() -> Vec<BlockSummary>)> + Clone,
    ) -> FieldReport {
        let fields = self.expr.fields();
        let mut report = FieldReport { tested: true, ..FieldReport::default() };
        for (position, field) in fields.iter().enumerate() {
            let needs = self.needs_of(field);
            for (name, summaries) in stored.clone() {
                let Some(bearing @ (Relevance::Certain | Relevance::Possible)) = bearing(field, name) else { continue };
                let kinds = report.seen.entry(position).or_default();
                if needs.iter().all(|&needed| kinds.meets(needed)) {
                    break;
                }
                if bearing == Relevance::Certain {
                    summaries().iter().for_each(|summary| *kinds |= ValueKinds::in_block(summary));
                }
            }
        }
        let suggested = if report.seen.len() < fields.len() { MAX_NAMES } else { 0 };
        let names = stored.map(|(name, _)| name).filter(|name| name.is_spellable());
        FieldReport { names: names.take(suggested).map(FieldName::to_string).collect(), ..report }
    }

    /// The fields of the value that the query compares, in its order, but for those that may as well be text.
    pub fn value_paths(&self) -> Vec<FieldPath> {
        let in_value = |field: &QueryField| match field {
            QueryField::Inside(Side::Value, path) if !self.remarks.guessed.contains(field) => Some(path.clone()),
            _ => None,
        };
        self.expr.fields().into_iter().filter_map(in_value).collect()
    }
}
