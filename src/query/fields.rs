//! Notices a field that the query names and no record has, which is usually a slip of the finger.

use std::collections::BTreeSet;

use super::Query;
use super::dead::DeadField;
use super::expr::{Expr, QueryField};
use super::indexed::{FieldName, bearing};
use super::path::{FieldPath, PathProgress};
use super::payload::DecodedSides;
use super::prefilter::FieldFilter;
use crate::model::dead_letter::DeadLetter;
use crate::model::text::near_misses;
use crate::model::{Warning, WarningKind};
use crate::payload::Side;
use crate::payload::json::{PathStyle, PathTokens, TokenKind};

/// Names to suggest come from the first records, and from one in every `SAMPLE_EVERY` after them.
const SAMPLE_FIRST: u64 = 64;
const SAMPLE_EVERY: u64 = 4096;
const MAX_SAMPLED_TOKENS: usize = 4000;
const MAX_NAMES: usize = 2000;
const MAX_NAME_BYTES: usize = 200;

/// What the records tested against one query showed about its fields.
#[derive(Clone, Debug, Default)]
pub struct FieldReport {
    tested: bool,
    /// Exact, by position among the query's fields.
    seen: BTreeSet<usize>,
    /// A sample, spelled as in a query.
    names: BTreeSet<String>,
}

impl FieldReport {
    pub fn merge(&mut self, other: &Self) {
        self.tested |= other.tested;
        self.seen.extend(&other.seen);
        let room = MAX_NAMES.saturating_sub(self.names.len());
        let new: Vec<_> = other.names.difference(&self.names).take(room).cloned().collect();
        self.names.extend(new);
    }

    fn add_name(&mut self, field: &QueryField) {
        if self.names.len() < MAX_NAMES {
            self.names.insert(field.to_string());
        }
    }
}

impl Query {
    /// One warning for each field that none of the tested records had.
    pub fn unknown_fields(&self, report: &FieldReport) -> Vec<Warning> {
        let is_unknown = |(position, field): &(usize, &QueryField)| {
            report.tested && !report.seen.contains(position) && !matches!(field, QueryField::Whole(_))
        };
        let warn = |(_, field): (usize, &QueryField)| {
            let name = field.to_string();
            let near = near_misses(&name, report.names.iter().map(String::as_str));
            let suggestion =
                if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) };
            Warning::new(WarningKind::UnknownField, format!("No record searched has the field {name}.{suggestion}"))
        };
        self.expr.fields().into_iter().enumerate().filter(is_unknown).map(warn).collect()
    }

    /// The report for records of which an index knows that they have these fields.
    pub fn report_on<'a>(&self, names: impl Iterator<Item = &'a FieldName> + Clone) -> FieldReport {
        let fields = self.expr.fields();
        let is_seen = |position: &usize| names.clone().any(|name| bearing(fields[*position], name).is_some());
        let seen: BTreeSet<usize> = (0..fields.len()).filter(is_seen).collect();
        let suggested = if seen.len() < fields.len() { MAX_NAMES } else { 0 };
        let spelled = names.clone().filter(|name| name.is_spellable()).take(suggested).map(FieldName::to_string);
        FieldReport { tested: true, seen, names: spelled.collect() }
    }

    /// The fields of the value that the query compares, in its order.
    pub fn value_paths(&self) -> Vec<FieldPath> {
        let in_value = |field: &QueryField| {
            if let QueryField::Inside(Side::Value, path) = field { Some(path.clone()) } else { None }
        };
        self.expr.fields().into_iter().filter_map(in_value).collect()
    }
}

enum SoughtField {
    Header(String),
    Dead(DeadField),
    Inside(Side, FieldPath, Box<FieldFilter>),
}

/// Looks for each field in every record until it turns up, apart from evaluation, which skips what it can.
pub(super) struct FieldTracker {
    unseen: Vec<(usize, SoughtField)>,
    records: u64,
    parents: Vec<PathProgress>,
    report: FieldReport,
}

impl FieldTracker {
    pub fn new(expr: &Expr) -> Self {
        let sought = |(position, field): (usize, &QueryField)| match field {
            QueryField::Whole(_) => None,
            QueryField::Dead(field) => Some((position, SoughtField::Dead(*field))),
            QueryField::Header(name) => Some((position, SoughtField::Header(name.clone()))),
            QueryField::Inside(side, path) => {
                Some((position, SoughtField::Inside(*side, path.clone(), FieldFilter::new(path).into())))
            }
        };
        let unseen = expr.fields().into_iter().enumerate().filter_map(sought).collect();
        Self { unseen, records: 0, parents: Vec::new(), report: FieldReport::default() }
    }

    pub fn report(&self) -> &FieldReport {
        &self.report
    }

    pub fn has_seen_all(&self) -> bool {
        self.unseen.is_empty()
    }

    #[inline]
    pub fn observe(&mut self, payloads: &DecodedSides) {
        if !self.unseen.is_empty() {
            self.look(payloads);
        }
    }

    fn look(&mut self, payloads: &DecodedSides) {
        self.report.tested = true;
        self.unseen.retain(|(position, sought)| {
            let is_present = match sought {
                SoughtField::Header(wanted) => payloads.record.headers().any(|(name, _)| name == wanted.as_bytes()),
                SoughtField::Dead(field) => {
                    DeadLetter::read(payloads.record).is_some_and(|letter| field.read(&letter).is_some())
                }
                SoughtField::Inside(side, path, filter) => {
                    let payload = payloads.get(*side);
                    let json = filter.passes(payload.bytes(), |_| true).then(|| payload.json()).flatten();
                    let mut visited = false;
                    json.is_some_and(|json| path.walk(json, &mut self.parents, |_| visited = true).is_ok()) && visited
                }
            };
            self.report.seen.extend(is_present.then_some(*position));
            !is_present
        });
        let is_due = self.records < SAMPLE_FIRST || self.records.is_multiple_of(SAMPLE_EVERY);
        self.records += 1;
        if is_due && !self.unseen.is_empty() && self.report.names.len() < MAX_NAMES {
            self.sample_names(payloads);
        }
    }

    fn sample_names(&mut self, payloads: &DecodedSides) {
        let headers = payloads.record.headers().take(MAX_NAMES).filter_map(|(name, _)| str::from_utf8(name).ok());
        for name in headers.filter(|name| name.len() <= MAX_NAME_BYTES) {
            self.report.add_name(&QueryField::Header(name.into()));
        }
        for side in [Side::Key, Side::Value] {
            let mut tokens = PathTokens::new(payloads.get(side).json().unwrap_or_default(), PathStyle::NamesOnly);
            for _ in 0..MAX_SAMPLED_TOKENS {
                let Some(Ok(token)) = tokens.next() else { break };
                if token.kind == TokenKind::Key && tokens.path().len() < MAX_NAME_BYTES {
                    self.report.add_name(&QueryField::Inside(side, FieldPath::rooted(tokens.path().into())));
                }
            }
        }
    }
}
