//! The record at a commit, held against the records around it.

use std::sync::Arc;

use super::neighbours::{CommonShape, Difference, ParseFailure, Shape};
use crate::model::Record;
use crate::payload::Decoder;

/// How many neighbours make the norm.
pub const COMPARED: usize = 50;
const MAX_LISTED: usize = 100;

/// One record, with what is odd about it.
#[derive(Clone, Debug)]
pub struct ExaminedRecord {
    pub record: Arc<Record>,
    pub parse_failure: Option<ParseFailure>,
    pub differences: Vec<Difference>,
}

impl ExaminedRecord {
    /// What is oddest about it, if anything is.
    pub fn oddity(&self) -> Option<String> {
        self.parse_failure.as_ref().map(ParseFailure::words).or_else(|| Some(self.differences.first()?.words.clone()))
    }
}

/// What is odd about the record at a commit, and about those after it.
#[derive(Clone, Debug)]
pub struct Examination {
    pub first: ExaminedRecord,
    /// How many records it was compared with: those before it, or with none there, those after.
    pub compared: usize,
    pub compared_after: bool,
    /// Why klane cannot decode those either, so that it is unknown whether this one parses.
    pub decode_error: Option<String>,
    /// The first of those that do not parse, have a field of another type, or differ as the first does.
    pub ahead: Vec<ExaminedRecord>,
    pub odd_ahead: usize,
    pub read_ahead: usize,
}

/// Both are in offset order. `None` if nothing is unread.
pub fn examine(before: &[Arc<Record>], unread: &[Arc<Record>], decoder: &Decoder) -> Option<Examination> {
    let (first, rest) = unread.split_first()?;
    let compared_after = before.is_empty();
    let neighbours = if compared_after { &rest[..rest.len().min(COMPARED)] } else { before };
    let common = CommonShape::of(neighbours.iter().map(|record| Shape::of(record, decoder)).collect());
    let examine = |record: &Arc<Record>| {
        let shape = Shape::of(record, decoder);
        let parse_failure = common.parse_failure(record, &shape, decoder);
        let differences = common.differences(&shape, decoder);
        ExaminedRecord { record: record.clone(), parse_failure, differences }
    };
    let first = examine(first);
    let matters = |difference: &Difference| {
        matches!(difference.kind, "type" | "format") || first.differences.contains(difference)
    };
    let mut odd = rest
        .iter()
        .map(examine)
        .filter(|record| record.parse_failure.is_some() || record.differences.iter().any(matters));
    let ahead: Vec<ExaminedRecord> = odd.by_ref().take(MAX_LISTED).collect();
    let odd_ahead = ahead.len() + odd.count();
    let decode_error = common.decode_error().map(str::to_owned);
    Some(Examination {
        first,
        compared: neighbours.len(),
        compared_after,
        decode_error,
        ahead,
        odd_ahead,
        read_ahead: rest.len(),
    })
}

impl Examination {
    /// `the 50 records before it`.
    pub fn neighbours(&self) -> String {
        let side = if self.compared_after { "after" } else { "before" };
        format!("the {} record{} {side} it", self.compared, if self.compared == 1 { "" } else { "s" })
    }

    /// For a record in which nothing stands out.
    pub fn all_clear(&self) -> String {
        match (&self.decode_error, self.compared) {
            (Some(error), _) => {
                format!("unknown whether it parses: klane cannot decode its neighbours either ({error})")
            }
            (None, 0) => "no parse error was found, and there is no record to compare it with".to_owned(),
            (None, _) => format!("no parse error was found, and it has the shape of {}", self.neighbours()),
        }
    }
}
