//! Answers a query from one segment, in three values: a record matches, does not, or must be read to tell.

use std::cmp::Ordering;

use super::bits::DocSet;
use super::directory::{BlockEntry, FieldStorage};
use super::error::{IndexError, Result};
use super::merge::KeepGoing;
use super::rows::FactsWalk;
use super::segment::Segment;
use super::term_block::BlockReader;
use crate::query::indexed::{Condition, Probe, Relevance, TermRef, TermTag};

/// The most fields that a result line shows for having matched, and the most of each.
const MAX_COLUMNS: usize = 6;
const MAX_COLUMN_BYTES: usize = 200;

/// The docs of one segment that match a query, or may.
pub struct SegmentMatches {
    pub matches: DocSet,
    /// Only Kafka's copy of these can tell.
    pub doubtful: DocSet,
    /// Both together.
    pub possible: DocSet,
    matched_blocks: Vec<MatchedBlocks>,
}

/// The blocks of one field in which a probe found something.
struct MatchedBlocks {
    probe: Probe,
    field: usize,
    blocks: Vec<BlockEntry>,
}

/// `sure` is part of `possible`.
struct MatchBounds {
    sure: DocSet,
    possible: DocSet,
}

impl MatchBounds {
    fn exactly(docs: DocSet) -> Self {
        Self { sure: docs.clone(), possible: docs }
    }

    fn and(mut self, other: &Self) -> Self {
        self.sure.keep(&other.sure);
        self.possible.keep(&other.possible);
        self
    }

    fn not(&self, within: &DocSet) -> Self {
        Self { sure: within.without(&self.possible), possible: within.without(&self.sure) }
    }
}

pub fn evaluate(segment: &Segment, condition: &Condition, proceed: KeepGoing) -> Result<SegmentMatches> {
    let mut search = SegmentSearch { segment, proceed, reader: BlockReader::default(), matched_blocks: Vec::new() };
    let mut live = search.nothing();
    segment.spans.iter().for_each(|span| live.insert_all(span.docs.clone()));
    let MatchBounds { sure, possible } = search.test(condition, &live, true)?;
    Ok(SegmentMatches {
        doubtful: possible.without(&sure),
        matches: sure,
        possible,
        matched_blocks: search.matched_blocks,
    })
}

struct SegmentSearch<'a> {
    segment: &'a Segment,
    proceed: KeepGoing<'a>,
    reader: BlockReader,
    matched_blocks: Vec<MatchedBlocks>,
}

impl SegmentSearch<'_> {
    fn nothing(&self) -> DocSet {
        DocSet::none(self.segment.data.directory.docs)
    }

    /// The result lies `within`. A condition is `affirmed` unless it stands under a `not`.
    fn test(&mut self, condition: &Condition, within: &DocSet, affirmed: bool) -> Result<MatchBounds> {
        let mut bounds = MatchBounds::exactly(self.nothing());
        match condition {
            _ if within.is_empty() => {}
            Condition::Not(inner) => bounds = self.test(inner, within, !affirmed)?.not(within),
            Condition::And(parts) => {
                bounds = MatchBounds::exactly(within.clone());
                for part in parts {
                    bounds = self.test(part, &bounds.possible, affirmed)?.and(&bounds);
                }
            }
            Condition::Or(parts) => {
                for part in parts {
                    let other = self.test(part, within, affirmed)?;
                    bounds.sure.add(&other.sure);
                    bounds.possible.add(&other.possible);
                }
            }
            Condition::Fact(test) => {
                let mut facts = FactsWalk::new(self.segment);
                for span in self.segment.spans.iter() {
                    for doc in within.among(span.docs.clone()) {
                        if test.holds(span.partition, facts.of(doc)?) {
                            bounds.sure.insert(doc);
                        }
                    }
                }
                bounds = MatchBounds::exactly(bounds.sure);
            }
            Condition::Unindexed => bounds.possible = within.clone(),
            Condition::Terms(probe) => {
                bounds = self.probe(probe, within, affirmed)?;
                bounds.sure.keep(within);
                bounds.possible.keep(within);
            }
        }
        Ok(bounds)
    }

    fn probe(&mut self, probe: &Probe, within: &DocSet, affirmed: bool) -> Result<MatchBounds> {
        let mut passes = MatchBounds::exactly(self.nothing());
        let mut present = MatchBounds::exactly(self.nothing());
        let file = &self.segment.data.file;
        for (place, field) in self.segment.data.directory.fields.iter().enumerate() {
            let Some(bearing) = probe.bearing(&field.name) else { continue };
            let has_words = field.storage == FieldStorage::Words;
            let mut fruitful = Vec::new();
            for (first, next, block) in field.blocks(file)?.with_bounds() {
                if !probe.needs_block(first, next, &block.summary, bearing, has_words) {
                    continue;
                }
                if !(self.proceed)() {
                    return Err(IndexError::Cancelled);
                }
                self.reader.open(file, *block)?;
                let mut found = probe.inverted;
                let only_term = probe.only_term(&block.summary, bearing);
                while self.reader.advance()? {
                    match only_term.map(|only| self.reader.term().cmp(only)) {
                        Some(Ordering::Less) => continue,
                        Some(Ordering::Greater) => break,
                        Some(Ordering::Equal) | None => {}
                    }
                    let result = probe.judge(TermRef::from_stored(self.reader.term()), bearing, has_words);
                    if result != Some(false) {
                        let bits = if result.is_some() { &mut passes.sure } else { &mut passes.possible };
                        self.reader.docs(file, |doc| bits.insert(doc))?;
                        found = true;
                    }
                    if probe.inverted && (bearing != Relevance::Enclosing || result.is_none()) {
                        let bits =
                            if bearing == Relevance::Certain { &mut present.sure } else { &mut present.possible };
                        self.reader.docs(file, |doc| bits.insert(doc))?;
                    }
                }
                fruitful.extend(found.then_some(*block));
            }
            if affirmed
                && bearing == Relevance::Certain
                && !fruitful.is_empty()
                && self.matched_blocks.len() < MAX_COLUMNS
                && field.name.value_path().is_some()
            {
                self.matched_blocks.push(MatchedBlocks { probe: probe.clone(), field: place, blocks: fruitful });
            }
        }
        passes.possible.add(&passes.sure);
        present.possible.add(&present.sure);
        Ok(if probe.inverted { passes.not(within).and(&present) } else { passes })
    }
}

/// For the matches in one segment, the values by which they matched. Rows are too short to hold them.
pub struct MatchedValues(Vec<MatchedField>);

struct MatchedField {
    path: String,
    text: String,
    /// Where each value ends in `text`, after a first zero.
    ends: Vec<usize>,
    /// For each doc, the place of its value in `ends`, or zero.
    values: Vec<u32>,
}

impl MatchedValues {
    pub fn read(segment: &Segment, answer: &SegmentMatches) -> Result<Self> {
        let (file, directory) = (&segment.data.file, &segment.data.directory);
        let mut columns = Vec::new();
        let mut reader = BlockReader::default();
        for MatchedBlocks { probe, field, blocks } in &answer.matched_blocks {
            let field = &directory.fields[*field];
            let mut text = String::new();
            let mut ends = vec![0];
            let mut values = vec![0; directory.docs as usize];
            for &block in blocks {
                reader.open(file, block)?;
                while reader.advance()? {
                    let term = TermRef::from_stored(reader.term());
                    if probe.judge(term, Relevance::Certain, false) != Some(!probe.inverted) || term.scalar().is_none()
                    {
                        continue;
                    }
                    let value =
                        if term.tag == TermTag::NULL { "null" } else { str::from_utf8(term.bytes).unwrap_or("") };
                    let shown = value.floor_char_boundary(MAX_COLUMN_BYTES);
                    text.extend([&value[..shown], if shown < value.len() { "…" } else { "" }]);
                    ends.push(text.len());
                    let place = ends.len() as u32 - 1;
                    reader
                        .docs(file, |doc| values.get_mut(doc as usize).into_iter().for_each(|value| *value = place))?;
                }
            }
            columns.push(MatchedField { path: field.name.to_string(), text, ends, values });
        }
        Ok(Self(columns))
    }

    pub fn of(&self, doc: u32) -> Vec<(String, String)> {
        let mut fields: Vec<(String, String)> = Vec::new();
        for MatchedField { path, text, ends, values } in &self.0 {
            let place = values[doc as usize] as usize;
            if place > 0 && fields.iter().all(|(known, _)| known != path) {
                fields.push((path.clone(), text[ends[place - 1]..ends[place]].to_owned()));
            }
        }
        fields
    }
}
