//! Which records of one topic have no counterpart in another, and how long the others took.
//!
//! Each side's ids are sorted, and then walked side by side. Clocks may disagree, so time never decides whether two
//! records belong together: all of TO is read, and a delay may be negative.

mod doubt;
mod ids;
mod join;
pub mod row;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use join::{Delays, Reconciled};

use super::question::{PlannedRead, Question, Reads};
use super::{Aggregation, spill::SpillSpace};
use crate::model::{ErrorCode, Problem, Warning, WarningKind, time};
use crate::payload::{FieldMasking, FormatChoice, MaskEffect, Side};
use crate::query::{Facet, Query};
use crate::records::{ReadSummary, Selection};
use doubt::Doubts;
use ids::{IdCollector, IdNotes};
use join::Join;
use row::Doubt;

/// With this much of the budget for each, ids need no disk.
const BYTES_PER_ID: usize = 128;

/// The fields that hold the id, in FROM's records and in TO's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinFields {
    pub from: Facet,
    pub to: Facet,
}

impl Default for JoinFields {
    fn default() -> Self {
        Self { from: Side::Key.into(), to: Side::Key.into() }
    }
}

impl std::str::FromStr for JoinFields {
    type Err = Problem;

    /// `FIELD` or `FIELD=FIELD`.
    fn from_str(text: &str) -> Result<Self, Problem> {
        let both = |from: &str, to: &str| Some(Self { from: Facet::parse(from.trim())?, to: Facet::parse(to.trim())? });
        // A quoted name may hold `=` too.
        let paired = text.match_indices('=').find_map(|(at, _)| both(&text[..at], &text[at + 1..]));
        paired.or_else(|| both(text, text)).ok_or_else(|| {
            let next_step = "Write one field, such as order_id or @header.trace, or one for each side: @key=order.id.";
            Problem::new(ErrorCode::BadField, format!("`{text}` is not a field to join on"), next_step)
        })
    }
}

impl std::fmt::Display for JoinFields {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.from == self.to { self.from.fmt(out) } else { write!(out, "{}={}", self.from, self.to) }
    }
}

/// The question of `reconcile`.
#[derive(Clone, Debug)]
pub struct Reconcile {
    pub from: Selection,
    pub to: Selection,
    pub on: JoinFields,
    /// How long a counterpart may take.
    pub within: Option<Duration>,
    /// The matched are rows too.
    pub all: bool,
    /// Only this many rows are given, and the worse outcomes come into them first.
    pub limit: Option<usize>,
}

impl Reconcile {
    /// On the key. TO is read as FROM is, but with none of its bounds.
    pub fn new(from: Selection, to_topics: Vec<String>, to_query: Option<Query>) -> Self {
        let to = Selection {
            topics: to_topics,
            query: to_query.map(Arc::new),
            formats: from.formats.clone(),
            index: from.index,
            max_rate: from.max_rate,
            ..Selection::default()
        };
        Self { from, to, on: JoinFields::default(), within: None, all: false, limit: None }
    }

    /// A format that is not given stays that of FROM.
    pub fn read_to_as(&mut self, key: Option<FormatChoice>, value: Option<FormatChoice>) {
        key.into_iter().for_each(|choice| self.to.formats.key = choice);
        value.into_iter().for_each(|choice| self.to.formats.value = choice);
    }

    fn masking(&self, from: &PlannedRead, to: &PlannedRead) -> Result<FieldMasking, Problem> {
        let effects = |field: &Facet, read: &PlannedRead| -> Vec<MaskEffect> {
            read.decoders.iter().map(|decoder| field.mask_effect(decoder)).collect()
        };
        let masking = FieldMasking::of(&[effects(&self.on.from, from), effects(&self.on.to, to)].concat());
        masking.check_comparable(&self.on.to_string()).map(|()| masking)
    }

    fn join(&self, space: &Arc<SpillSpace>, topics: [&PlannedRead; 2], now: i64) -> Join {
        let [from_topics, to_topics] =
            topics.map(|read| read.plan.topics.iter().map(|topic| topic.name.clone()).collect());
        let within = self.within.map(|within| i64::try_from(within.as_millis()).unwrap_or(i64::MAX));
        Join { space: space.clone(), from_topics, to_topics, within, now, all: self.all, limit: self.limit }
    }
}

impl Question for Reconcile {
    type Answer = Reconciled;

    fn answer(self, reads: &Reads<Reconciled>) -> Result<(Reconciled, ReadSummary), Problem> {
        // FROM's end is fixed first, so that no source is newer than the end of TO.
        let from = reads.plan(self.from.clone())?;
        let now = time::now_ms();
        let to = reads.plan(self.to.clone())?;
        let masking = self.masking(&from, &to)?;
        let join = self.join(&reads.space, [&from, &to], now);

        // The first side is kept whole, so a much larger TO goes second. Otherwise outcomes fill in as FROM is read.
        let fitting = reads.records.tuning.aggregate_bytes / BYTES_PER_ID;
        let to_is_first = to.width() <= from.width().max(fitting as u64).saturating_mul(3) / 2;
        let [sources, counterparts] = IdCollector::pair(&self.on, to_is_first, masking, &reads.space)
            .map(|collector| reads.aggregation(collector));
        let outcomes = |doubts| join.run(&sources.sorted()?, &counterparts.sorted()?, doubts);
        let read_from = |doubts: Option<Doubts>| {
            let summary = reads.run(&from, &sources, || outcomes(doubts?).ok())?;
            Ok::<_, Problem>((checked_notes(&sources, &from, &summary)?, summary))
        };

        let early = if to_is_first { None } else { Some(read_from(None)?) };
        let so_far = || (!to_is_first).then(|| outcomes(Doubts::about_all(Doubt::Gap)).ok()).flatten();
        let to_summary = reads.run(&to, &counterparts, so_far)?;
        let counterpart_notes = checked_notes(&counterparts, &to, &to_summary)?;
        let doubts = match counterpart_notes.masked {
            _ if !to_summary.gaps.is_empty() => Doubts::about_gaps(&to_summary.gaps),
            0 => Doubts::about_cleanup(reads, &to, &self.on.to, &to_summary, now),
            _ => Doubts::about_all(Doubt::Masked),
        };
        let (source_notes, mut summary) = early.map_or_else(|| read_from(Some(doubts)), Ok)?;

        let mut reconciled = outcomes(doubts)?;
        reconciled.without_id = source_notes.without_id;
        reconciled.records = sources.take_records();
        summary.absorb(to_summary);
        summary.interpretation = self.from.interpretation();
        self.to.query.iter().for_each(|query| summary.interpretation.pin(query));
        self.conclude(&reconciled, [&source_notes, &counterpart_notes], &mut summary);
        Ok((reconciled, summary))
    }
}

/// If no record has the field, it is mistyped, and every outcome would be wrong.
fn checked_notes(
    ids: &Aggregation<IdCollector>,
    read: &PlannedRead,
    summary: &ReadSummary,
) -> Result<IdNotes, Problem> {
    let notes = ids.notes();
    let topics = read.selection.topics.join(",");
    let field = ids.aggregate.field();
    if notes.example.is_some() || !summary.gaps.is_empty() {
        Ok(notes)
    } else if notes.masked > 0 {
        let next_step = "Use another field, or mask this one with action = \"hash\" and the same hash_key everywhere.";
        Err(Problem::new(ErrorCode::Masked, format!("a masking rule hides {field} in {topics}"), next_step))
    } else if notes.without_id > 0 {
        let cause = format!("none of the {} records read from {topics} has a value at {field}", notes.without_id);
        let next_step = "Name the id's field on each side, as in --on order_id=orderRef.";
        Err(Problem::new(ErrorCode::BadField, cause, next_step))
    } else {
        Ok(notes)
    }
}

impl Reconcile {
    fn conclude(&self, reconciled: &Reconciled, [sources, counterparts]: [&IdNotes; 2], summary: &mut ReadSummary) {
        let from = self.from.topics.join(",");
        let to = self.to.topics.join(",");
        let rows = reconciled.row_count(self.all);
        summary.records = rows.min(self.limit.unwrap_or(usize::MAX) as u64);
        summary.limited = summary.records < rows;
        for (doubt, count) in &reconciled.doubts {
            summary.cut_short(format!("{count} are unknown, since {}", doubt.in_words(&to)));
        }
        if sources.masked > 0 {
            summary.cut_short(format!("ids in {from} that a masking rule hides are left out: {}", sources.masked));
        }
        let mut warn = |message: String| summary.warnings.push(Warning::new(WarningKind::Keys, message));
        for (notes, field, topics) in [(sources, &self.on.from, &from), (counterparts, &self.on.to, &to)] {
            if notes.without_id > 0 {
                warn(format!("records of {topics} with no value at {field} are left out: {}", notes.without_id));
            }
        }
        if let Some((source, counterpart)) = sources.example.as_ref().zip(counterparts.example.as_ref())
            && reconciled.found == 0
        {
            warn(format!(
                "no id is in both topics, so check the fields: {} in {from} is like {source}, and {} in {to} is like \
                 {counterpart}",
                self.on.from, self.on.to
            ));
        }
    }
}
