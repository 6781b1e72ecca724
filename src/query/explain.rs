//! Says how a query was understood. The words are safe to print.

use std::fmt;

use super::compare::{Bound, TimeBound, ValueTest};
use super::compose::is_one_word;
use super::expr::{Comparison, Expr, Fact, Operator, QueryField, Term};
use super::pattern::{Pattern, PatternStyle};
use super::{Query, quote};
use crate::model::number::Decimal;
use crate::model::text::escape;
use crate::model::time::{NANOS_PER_MILLI, Now};
use crate::payload::Side;

impl Query {
    /// For example, `text "card declined" (any case) AND amount ≥ 100 (number)`.
    pub fn explain(&self) -> String {
        self.explanation.clone()
    }
}

pub(super) fn explain(expr: &Expr, now: &Now) -> String {
    let nested = |part: &Expr| match part {
        Expr::And(_) | Expr::Or(_) => format!("({})", explain(part, now)),
        Expr::Term(_) | Expr::Not(_) => explain(part, now),
    };
    match expr {
        Expr::And(parts) => parts.iter().map(nested).collect::<Vec<_>>().join(" AND "),
        Expr::Or(parts) => parts.iter().map(nested).collect::<Vec<_>>().join(" OR "),
        Expr::Not(inner) => format!("NOT {}", nested(inner)),
        Expr::Term(term) => match &**term {
            Term::Anywhere(pattern) => explain_pattern(pattern),
            Term::Field(comparison) => explain_comparison(comparison, now),
            Term::Fact(Fact::Time, operator, millis) => format!("@time {operator} {}", now.format(*millis)),
            Term::Fact(Fact::Size, operator, bytes) => format!("@size {operator} {bytes} bytes"),
            Term::Fact(fact, operator, bound) => format!("{fact} {operator} {bound}"),
        },
    }
}

fn explain_pattern(pattern: &Pattern) -> String {
    let case = if pattern.any_case { "any case" } else { "exact case" };
    match pattern.style {
        PatternStyle::Text => format!("text {} ({case})", quote(&pattern.source)),
        PatternStyle::Word => format!("word {} ({case})", quote(&pattern.source)),
        PatternStyle::Regex => format!("regex /{}/ ({case})", escape(&pattern.source)),
    }
}

fn explain_comparison(Comparison { field, test, inverted }: &Comparison, now: &Now) -> String {
    let either = |plain, opposite| if *inverted { opposite } else { plain };
    let time = |bound: &TimeBound| now.format(bound.nanos.div_euclid(NANOS_PER_MILLI) as i64);
    let sign = either("=", "≠");
    let claim = match test {
        ValueTest::NotNull => either("is set", "is null").into(),
        ValueTest::Null => either("is null", "is not null").into(),
        ValueTest::Spelled(text) if Decimal::parse(text).is_some() => format!("{sign} {text} (number)"),
        ValueTest::Spelled(text) if text == "true" || text == "false" => format!("{sign} {text}"),
        ValueTest::Spelled(text) | ValueTest::String(text) => format!("{sign} {}", quote(text)),
        ValueTest::Prefix(prefix) => format!("{} {}", either("starts with", "does not start with"), quote(prefix)),
        ValueTest::Order(operator, Bound::Number(number)) => format!("{operator} {number} (number)"),
        ValueTest::Order(operator, Bound::Text(text)) => format!("{operator} {} (text order)", quote(text)),
        ValueTest::Order(operator, Bound::Time(bound)) => format!("{operator} {} (date)", time(bound)),
        ValueTest::During(start, end) => format!("{} from {} until {}", either("is", "is not"), time(start), time(end)),
        ValueTest::Pattern(pattern) => format!("{} {}", either("has", "has no"), explain_pattern(pattern)),
    };
    let depth = if matches!(field, QueryField::Inside(_, path) if path.is_any_depth()) { " (any depth)" } else { "" };
    format!("{field}{depth} {claim}")
}

/// As a query spells it.
impl fmt::Display for QueryField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(Side::Key) => write!(out, "@key"),
            Self::Whole(Side::Value) => write!(out, "@value"),
            Self::Inside(Side::Key, path) if path.to_string().starts_with('[') => write!(out, "@key{path}"),
            Self::Inside(Side::Key, path) => write!(out, "@key.{}", path.to_string().trim_start_matches('.')),
            Self::Inside(Side::Value, path) => write!(out, "{path}"),
            Self::Dead(field) => write!(out, "@dead.{}", field.name()),
            Self::Header(name) if is_one_word(name) => write!(out, "@header.{name}"),
            Self::Header(name) => write!(out, "@header.{}", quote(name)),
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Partition => "@partition",
            Self::Offset => "@offset",
            Self::Time => "@time",
            Self::Size => "@size",
            Self::Producer => "@producer",
            Self::Schema => "@schema",
        })
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Equal => "=",
            Self::NotEqual => "≠",
            Self::Less => "<",
            Self::AtMost => "≤",
            Self::Greater => ">",
            Self::AtLeast => "≥",
        })
    }
}
