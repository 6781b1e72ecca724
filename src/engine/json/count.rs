//! The rows of a count. Numbers keep their digits, so the lines are written by hand.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::trace::json_or_null;
use crate::query::indexed::TermRef;
use crate::query::{Facet, Scalar, quote};
use crate::records::aggregate::count::group::CountedGroup;
use crate::records::aggregate::count::stats::NumberStats;
use crate::records::aggregate::count::{CountFields, Counted};

/// A value as it is in its record.
pub fn term_json(term: TermRef) -> String {
    match term.scalar() {
        Some(Scalar::Null) => "null".to_owned(),
        Some(Scalar::Bool(truth)) => truth.to_string(),
        Some(Scalar::Number(digits)) => digits.to_owned(),
        Some(Scalar::String(text)) => quote(text),
        None => format!(r#"{{"base64":"{}"}}"#, BASE64_STANDARD.encode(term.bytes)),
    }
}

/// Each field with its JSON, unless it has none.
fn object(facets: &[Facet], values: impl Iterator<Item = Option<String>>) -> String {
    let member = |(facet, json): (&Facet, Option<String>)| Some(format!("{}:{}", quote(&facet.to_string()), json?));
    format!("{{{}}}", facets.iter().zip(values).filter_map(member).collect::<Vec<_>>().join(","))
}

/// With no numbers the sum is 0, and the other figures are null.
fn stats_json(stats: &NumberStats) -> String {
    let figures =
        stats.figures().unwrap_or_else(|| ["0", "null", "null", "null", "null", "null", "null"].map(String::from));
    let members: String =
        NumberStats::FIGURES.iter().zip(figures).map(|(name, figure)| format!(r#","{name}":{figure}"#)).collect();
    format!(r#"{{"count":{}{members}}}"#, stats.count)
}

pub fn group_json(fields: &CountFields, group: &CountedGroup) -> String {
    let mut line = format!(r#""count":{}"#, group.totals.seen.count);
    if !fields.group_by.is_empty() {
        let (first, last) = group.totals.seen.times.unzip();
        line = format!(
            r#""group":{},{line},"first_seen":{},"last_seen":{},"query":{}"#,
            object(&fields.group_by, group.values().map(|value| value.map(term_json))),
            json_or_null(first),
            json_or_null(last),
            quote(&group.query(&fields.group_by)),
        );
    }
    if !fields.stats.is_empty() {
        let stats = group.totals.stats.iter().map(|stats| Some(stats_json(stats)));
        line += &format!(r#","stats":{}"#, object(&fields.stats, stats));
    }
    if !fields.distinct.is_empty() {
        let counts = group.distinct.iter().map(|count| Some(count.to_string()));
        line += &format!(r#","distinct":{}"#, object(&fields.distinct, counts));
    }
    format!("{{{line}}}")
}

/// What a count adds to its summary.
pub fn groups_json(fields: &CountFields, counted: &Counted) -> Value {
    match fields.at_least {
        _ if fields.group_by.is_empty() => json!({}),
        Some(_) => json!({"groups": counted.groups, "all_groups": counted.all_groups}),
        None => json!({"groups": counted.groups}),
    }
}
