//! Something that records can be counted by, and the values that one record has for it.
//!
//! Values are the index's terms, so that a count from an index and one from a scan can be added up.

use std::fmt;

use super::compose::{bytes_term, scalar_term};
use super::dead::DeadField;
use super::expr::{Comparison, Expr, QueryField, Term};
use super::indexed::{FieldName, Relevance, TermRef, TermTag, bearing};
use super::payload::{DecodedSides, SearchableContent};
use super::{Query, Scalar};
use crate::model::dead_letter::DeadLetter;
use crate::model::{ErrorCode, Problem};
use crate::payload::json::{Token, first_token};
use crate::payload::{Decoder, MaskEffect, Side};

const MAX_FACETS: usize = 8;

/// What records are counted by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facet(FacetKind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum FacetKind {
    Topic,
    Partition,
    Field(QueryField),
}

impl QueryField {
    /// As a query spells it.
    pub(super) fn parse(spelled: &str) -> Option<Self> {
        let Expr::Term(term) = Query::parse(&format!("{spelled}=*"), 0).ok()?.expr else { return None };
        if let Term::Field(Comparison { field, inverted: false, .. }) = *term { Some(field) } else { None }
    }
}

impl Facet {
    pub const ROOT_CAUSE: [Self; 2] = [
        Self(FacetKind::Field(QueryField::Dead(DeadField::Cause))),
        Self(FacetKind::Field(QueryField::Dead(DeadField::Pattern))),
    ];

    /// Fields as a query spells them, `@topic` or `@partition`.
    pub fn parse_all<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Self>, Problem> {
        let mut facets = Vec::new();
        for spelled in names.into_iter().map(str::trim) {
            let facet = Self::parse(spelled).ok_or_else(|| {
                let next_step =
                    "Write it as in a query: customer.id, @key, @header.trace, @dead.cause, @partition or @topic.";
                Problem::new(ErrorCode::BadField, format!("`{spelled}` is not a field to count by"), next_step)
            })?;
            if !facets.contains(&facet) {
                facets.push(facet);
            }
        }
        if !(1..=MAX_FACETS).contains(&facets.len()) {
            let cause = format!("records are counted by 1 to {MAX_FACETS} fields, not {}", facets.len());
            let next_step = "Name them with commas between, as in status,currency.";
            return Err(Problem::new(ErrorCode::BadField, cause, next_step));
        }
        Ok(facets)
    }

    /// `None` also for a whole comparison, such as `status=PAID`.
    pub fn parse(spelled: &str) -> Option<Self> {
        let unescaped = spelled.replace(r"\\", "").replace(r#"\""#, "");
        if unescaped.split('"').step_by(2).any(|unquoted| unquoted.contains(['=', '<', '>', '~'])) {
            return None;
        }
        Some(Self(match spelled.to_ascii_lowercase().as_str() {
            "@topic" => FacetKind::Topic,
            "@partition" => FacetKind::Partition,
            _ => FacetKind::Field(QueryField::parse(spelled)?),
        }))
    }

    pub fn is_topic(&self) -> bool {
        self.0 == FacetKind::Topic
    }

    /// Its value for all of a partition, if it does not depend on the record.
    pub fn of_log(&self, topic: &str, partition: i32, visit: impl FnOnce(TermRef)) {
        match self.0 {
            FacetKind::Topic => visit(TermRef::text(topic.as_bytes())),
            FacetKind::Partition => visit(TermRef::number(itoa::Buffer::new().format(partition).as_bytes())),
            FacetKind::Field(_) => {}
        }
    }

    /// Whether the terms of a stored field are its values.
    pub fn bearing(&self, name: &FieldName) -> Option<Relevance> {
        let FacetKind::Field(field) = &self.0 else { return None };
        if name.is_unread() { Some(Relevance::Possible) } else { bearing(field, name) }
    }

    pub(super) fn field(&self) -> Option<&QueryField> {
        if let FacetKind::Field(field) = &self.0 { Some(field) } else { None }
    }

    /// What the masking rules of a decoder's topic do to its values.
    pub fn mask_effect(&self, decoder: &Decoder) -> MaskEffect {
        let Some((field, mask)) = self.field().zip(decoder.mask()) else { return MaskEffect::default() };
        match field {
            QueryField::Whole(side) => mask.effect_at(*side, &[]),
            QueryField::Inside(side, path) => mask.effect_at(*side, &Vec::from_iter(path.joined().split('.'))),
            QueryField::Header(name) => mask.effect_at_header(name.as_bytes()),
            QueryField::Dead(_) => mask.effect_of_headers(),
        }
    }

    /// Visits its values. `None` if a decode fails.
    #[inline]
    pub(super) fn read(&self, payloads: &DecodedSides, visit: &mut dyn FnMut(TermRef)) -> Option<()> {
        match self.field() {
            None => self.of_log(payloads.record.topic, payloads.record.partition, visit),
            Some(field) => return read_field(field, payloads, visit).then_some(()),
        }
        Some(())
    }

    /// A query for the records that have this value, or none. `None` for the topic, which is no part of a query.
    pub fn term(&self, value: Option<TermRef>) -> Option<String> {
        Some(match (&self.0, value) {
            (FacetKind::Topic, _) => return None,
            (FacetKind::Field(field @ QueryField::Dead(_)), None) => format!("not {field}=*"),
            (_, None) => format!("not ({self}=* or {self}=null)"),
            (_, Some(term)) => {
                term.scalar().map_or_else(|| bytes_term(self, term.bytes), |scalar| scalar_term(self, scalar))
            }
        })
    }
}

fn read_field(field: &QueryField, payloads: &DecodedSides, visit: &mut dyn FnMut(TermRef)) -> bool {
    let mut leaf = |token: &Token| token.scalar(&token.text()).map(|scalar| visit(TermRef::of(scalar))).is_some();
    match field {
        QueryField::Whole(side) => match payloads.get(*side) {
            SearchableContent::Undecodable => return false,
            SearchableContent::Null => visit(TermRef::bare(TermTag::NULL)),
            SearchableContent::Json(json) if first_token(json).is_some_and(|first| leaf(&first)) => {}
            payload => visit(TermRef::text(payload.bytes())),
        },
        QueryField::Inside(side, path) => {
            let add = |spans: &mut Vec<_>, token: &Token| spans.push(token.span());
            let found = path.look_up(payloads.with_fields(*side), &mut Vec::new(), |_| true, add);
            found.sum.into_iter().filter_map(|span| first_token(&found.json[span])).for_each(|token| _ = leaf(&token));
            return found.is_whole;
        }
        QueryField::Header(wanted) => {
            for (name, value) in payloads.record.headers().filter(|(name, _)| *name == wanted.as_bytes()) {
                let value = value.map(|bytes| payloads.decoder.header_for_query(name, bytes));
                visit(value.as_deref().map_or(TermRef::of(Scalar::Null), TermRef::text));
            }
        }
        QueryField::Dead(field) => {
            if let Some(value) = DeadLetter::read(payloads.record).as_ref().and_then(|letter| field.read(letter)) {
                visit(TermRef::of(value.scalar()));
            }
        }
    }
    true
}

impl From<Side> for Facet {
    fn from(side: Side) -> Self {
        Self(FacetKind::Field(QueryField::Whole(side)))
    }
}

/// As it is spelled.
impl fmt::Display for Facet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            FacetKind::Topic => out.write_str("@topic"),
            FacetKind::Partition => out.write_str("@partition"),
            FacetKind::Field(field) => field.fmt(out),
        }
    }
}
