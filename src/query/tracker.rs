//! Looks in the tested records for a query's fields, apart from evaluation, which skips what it can.

use super::Query;
use super::expr::QueryField;
use super::field_filter::FieldFilter;
use super::fields::{FieldReport, MAX_NAMES};
use super::kinds::ValueKinds;
use super::lookup::may_be_json;
use super::path::{FieldPath, PathProgress};
use super::payload::{DecodedSides, SearchableContent};
use crate::model::dead_letter::DeadLetter;
use crate::payload::Side;
use crate::payload::json::{PathStyle, PathTokens, Token, TokenKind, first_token};

/// A sample is the first records, and then one in so many.
const SAMPLE_FIRST: u64 = 64;
const KINDS_EVERY: u64 = 64;
const NAMES_EVERY: u64 = 4096;
const MAX_SAMPLED_TOKENS: usize = 4000;
const MAX_NAME_BYTES: usize = 200;

struct SoughtField {
    /// Among the query's fields.
    position: usize,
    field: QueryField,
    filter: Option<FieldFilter>,
    needs: Vec<ValueKinds>,
    /// It is looked for in every record until it turns up, and from then on in a sample.
    is_awaited: bool,
}

/// Drops each field once it has been seen with the kinds of value that it is compared with.
pub(super) struct FieldTracker {
    sought: Vec<SoughtField>,
    awaits_any: bool,
    records: u64,
    parents: Vec<PathProgress>,
    report: FieldReport,
}

impl FieldTracker {
    pub fn new(query: &Query) -> Self {
        let sought = |(position, field): (usize, &QueryField)| SoughtField {
            position,
            field: field.clone(),
            filter: if let QueryField::Inside(_, path) = field { Some(FieldFilter::new(path)) } else { None },
            needs: query.needs_of(field),
            is_awaited: !matches!(field, QueryField::Whole(_)) && !query.remarks.guessed.contains(field),
        };
        let sought: Vec<_> = query.expr.fields().into_iter().enumerate().map(sought).collect();
        let awaits_any = sought.iter().any(|sought| sought.is_awaited);
        Self { sought, awaits_any, records: 0, parents: Vec::new(), report: FieldReport::default() }
    }

    pub fn report(&self) -> &FieldReport {
        &self.report
    }

    /// Counts a record, and says whether it is to be observed whatever the query says of it.
    #[inline]
    pub fn wants_next(&mut self) -> bool {
        self.records += 1;
        !self.sought.is_empty() && (self.awaits_any || self.is_sampled(KINDS_EVERY))
    }

    /// Whether a field has so far held only what its comparison cannot match. A match may then prove otherwise.
    #[inline]
    pub fn wants_matches(&self) -> bool {
        let is_suspect = |sought: &SoughtField| {
            self.report.seen.get(&sought.position).is_some_and(|kinds| *kinds != ValueKinds::NONE)
        };
        self.sought.iter().any(is_suspect)
    }

    fn is_sampled(&self, every: u64) -> bool {
        self.records <= SAMPLE_FIRST || self.records.is_multiple_of(every)
    }

    pub fn observe(&mut self, payloads: &DecodedSides, is_match: bool) {
        let looks_at_all = self.is_sampled(KINDS_EVERY) || (is_match && self.wants_matches());
        self.report.tested = true;
        self.sought.retain_mut(|sought| {
            let is_due = sought.is_awaited || looks_at_all;
            let Some(found) = is_due.then(|| sought.kinds_in(payloads, &mut self.parents)).flatten() else {
                return true;
            };
            let kinds = self.report.seen.entry(sought.position).or_default();
            *kinds |= found;
            sought.is_awaited = false;
            !sought.needs.iter().all(|&needed| kinds.meets(needed))
        });
        self.awaits_any = self.sought.iter().any(|sought| sought.is_awaited);
        let lacks = |sought: &SoughtField| !self.report.seen.contains_key(&sought.position);
        if self.is_sampled(NAMES_EVERY) && self.report.names.len() < MAX_NAMES && self.sought.iter().any(lacks) {
            self.sample_names(payloads);
        }
    }

    fn sample_names(&mut self, payloads: &DecodedSides) {
        let headers = payloads.record.headers().take(MAX_NAMES).filter_map(|(name, _)| str::from_utf8(name).ok());
        for name in headers.filter(|name| name.len() <= MAX_NAME_BYTES) {
            self.add_name(&QueryField::Header(name.into()));
        }
        for side in [Side::Key, Side::Value] {
            self.sample_paths(side, None, payloads.get(side).json().unwrap_or_default());
        }
    }

    /// `outer` is the path of the string that holds this JSON.
    fn sample_paths(&mut self, side: Side, outer: Option<&str>, json: &str) {
        let mut tokens = PathTokens::new(json, PathStyle::NamesOnly);
        for _ in 0..MAX_SAMPLED_TOKENS {
            let Some(Ok(token)) = tokens.next() else { break };
            match token.kind {
                _ if tokens.path().len() >= MAX_NAME_BYTES => {}
                TokenKind::Key => {
                    let joined =
                        outer.map_or_else(|| tokens.path().into(), |outer| format!("{outer}.{}", tokens.path()));
                    self.add_name(&QueryField::Inside(side, FieldPath::rooted(joined)));
                }
                TokenKind::String if outer.is_none() && may_be_json(token.text().as_bytes()) => {
                    self.sample_paths(side, Some(tokens.path()), &token.text());
                }
                _ => {}
            }
        }
    }

    fn add_name(&mut self, field: &QueryField) {
        if self.report.names.len() < MAX_NAMES {
            self.report.names.insert(field.to_string());
        }
    }
}

impl SoughtField {
    /// `None` if the record does not have the field.
    fn kinds_in(&self, payloads: &DecodedSides, parents: &mut Vec<PathProgress>) -> Option<ValueKinds> {
        let of_token = |token: &Token| token.scalar(&token.text()).map_or(ValueKinds::CONTAINER, ValueKinds::of);
        match &self.field {
            QueryField::Whole(side) => Some(match payloads.get(*side) {
                SearchableContent::Null | SearchableContent::Undecodable => ValueKinds::NONE,
                SearchableContent::Json(json) if !json.trim_start().starts_with(['{', '[']) => {
                    of_token(&first_token(json)?)
                }
                content => ValueKinds::of_bytes(content.bytes()),
            }),
            QueryField::Header(wanted) => {
                let values = payloads.record.headers().filter(|(name, _)| *name == wanted.as_bytes());
                let of_value =
                    |bytes| ValueKinds::of_bytes(&payloads.decoder.header_for_query(wanted.as_bytes(), bytes));
                values.map(|(_, value)| value.map_or(ValueKinds::NONE, of_value)).reduce(|all, kinds| all | kinds)
            }
            QueryField::Dead(field) => Some(ValueKinds::of(field.read(&DeadLetter::read(payloads.record)?)?.scalar())),
            QueryField::Inside(side, path) => {
                let content = payloads.with_fields(*side);
                self.filter.as_ref().filter(|filter| filter.passes(content.bytes(), |_| true))?;
                let add =
                    |kinds: &mut Option<ValueKinds>, token: &Token| *kinds.get_or_insert_default() |= of_token(token);
                path.look_up(content, parents, |_| false, add).sum
            }
        }
    }
}
