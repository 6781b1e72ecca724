//! Answers a query from one segment, in three values: a record matches, does not, or must be read to tell.

use super::bits::Bits;
use super::directory::{BlockEntry, FieldStorage};
use super::error::{IndexError, Result};
use super::merge::Proceed;
use super::rows::Rows;
use super::segment::Segment;
use super::term_block::BlockReader;
use crate::query::indexed::{Bearing, Condition, Probe, Tag, TermRef};

/// The most fields that a result line shows for having matched, and the most of each.
const MAX_COLUMNS: usize = 6;
const MAX_COLUMN_BYTES: usize = 200;

pub struct SegmentMatches {
    pub matches: Bits,
    /// Only Kafka's copy of these can tell.
    pub doubtful: Bits,
    /// Both together.
    pub possible: Bits,
    leads: Vec<Lead>,
}

/// The blocks of one field in which a probe found something.
struct Lead {
    probe: Probe,
    field: usize,
    blocks: Vec<BlockEntry>,
}

/// `sure` is part of `possible`.
struct Truth {
    sure: Bits,
    possible: Bits,
}

impl Truth {
    fn exactly(docs: Bits) -> Self {
        Self { sure: docs.clone(), possible: docs }
    }

    fn and(mut self, other: &Self) -> Self {
        self.sure.keep(&other.sure);
        self.possible.keep(&other.possible);
        self
    }

    fn not(&self, within: &Bits) -> Self {
        Self { sure: within.without(&self.possible), possible: within.without(&self.sure) }
    }
}

pub fn evaluate(segment: &Segment, condition: &Condition, proceed: Proceed) -> Result<SegmentMatches> {
    let mut search = Search { segment, proceed, reader: BlockReader::default(), leads: Vec::new() };
    let mut live = search.nothing();
    segment.spans.iter().for_each(|span| live.insert_all(span.docs.clone()));
    let Truth { sure, possible } = search.test(condition, &live, true)?;
    Ok(SegmentMatches { doubtful: possible.without(&sure), matches: sure, possible, leads: search.leads })
}

struct Search<'a> {
    segment: &'a Segment,
    proceed: Proceed<'a>,
    reader: BlockReader,
    leads: Vec<Lead>,
}

impl Search<'_> {
    fn nothing(&self) -> Bits {
        Bits::none(self.segment.data.directory.docs)
    }

    /// The result lies `within`. A condition is `affirmed` unless it stands under a `not`.
    fn test(&mut self, condition: &Condition, within: &Bits, affirmed: bool) -> Result<Truth> {
        let mut truth = Truth::exactly(self.nothing());
        match condition {
            _ if within.is_empty() => {}
            Condition::Not(inner) => truth = self.test(inner, within, !affirmed)?.not(within),
            Condition::And(parts) => {
                truth = Truth::exactly(within.clone());
                for part in parts {
                    truth = self.test(part, &truth.possible, affirmed)?.and(&truth);
                }
            }
            Condition::Or(parts) => {
                for part in parts {
                    let other = self.test(part, within, affirmed)?;
                    truth.sure.add(&other.sure);
                    truth.possible.add(&other.possible);
                }
            }
            Condition::Fact(test) => {
                let mut rows = Rows::default();
                for span in &self.segment.spans {
                    for doc in within.among(span.docs.clone()) {
                        if test.holds(span.partition, &rows.facts(self.segment, doc)?) {
                            truth.sure.insert(doc);
                        }
                    }
                }
                truth = Truth::exactly(truth.sure);
            }
            Condition::Terms(probe) => {
                truth = self.probe(probe, within, affirmed)?;
                truth.sure.keep(within);
                truth.possible.keep(within);
            }
        }
        Ok(truth)
    }

    fn probe(&mut self, probe: &Probe, within: &Bits, affirmed: bool) -> Result<Truth> {
        let mut passes = Truth::exactly(self.nothing());
        let mut present = Truth::exactly(self.nothing());
        let file = &self.segment.data.file;
        for (place, field) in self.segment.data.directory.fields.iter().enumerate() {
            let Some(bearing) = probe.bearing(&field.name) else { continue };
            let blocks = field.blocks()?;
            let has_words = field.treatment == FieldStorage::Words;
            let mut fruitful = Vec::new();
            for (number, &(first, block)) in blocks.iter().enumerate() {
                let next = blocks.get(number + 1).map(|(next, _)| *next);
                if !probe.inverted && !probe.may_pass(first, next, &block.outline, has_words) {
                    continue;
                }
                if !(self.proceed)() {
                    return Err(IndexError::Cancelled);
                }
                self.reader.open(file, block)?;
                let mut found = probe.inverted;
                while self.reader.advance()? {
                    let verdict = probe.judge(TermRef::from_stored(self.reader.term()), bearing, has_words);
                    if verdict != Some(false) {
                        let bits = if verdict.is_some() { &mut passes.sure } else { &mut passes.possible };
                        self.reader.docs(file, |doc| bits.insert(doc))?;
                        found = true;
                    }
                    if probe.inverted {
                        let bits = if bearing == Bearing::Certain { &mut present.sure } else { &mut present.possible };
                        self.reader.docs(file, |doc| bits.insert(doc))?;
                    }
                }
                fruitful.extend(found.then_some(block));
            }
            if affirmed && !fruitful.is_empty() && self.leads.len() < MAX_COLUMNS && field.name.value_path().is_some() {
                self.leads.push(Lead { probe: probe.clone(), field: place, blocks: fruitful });
            }
        }
        passes.possible.add(&passes.sure);
        present.possible.add(&present.sure);
        Ok(if probe.inverted { passes.not(within).and(&present) } else { passes })
    }
}

/// For the matches in one segment, the values by which they matched. Rows are too short to hold them.
pub struct Columns(Vec<Column>);

struct Column {
    path: String,
    text: String,
    /// Where each value ends in `text`, after a first zero.
    ends: Vec<usize>,
    /// For each doc, the place of its value in `ends`, or zero.
    values: Vec<u32>,
}

impl Columns {
    pub fn read(segment: &Segment, answer: &SegmentMatches) -> Result<Self> {
        let (file, directory) = (&segment.data.file, &segment.data.directory);
        let mut columns = Vec::new();
        let mut reader = BlockReader::default();
        for Lead { probe, field, blocks } in &answer.leads {
            let field = &directory.fields[*field];
            let mut text = String::new();
            let mut ends = vec![0];
            let mut values = vec![0; directory.docs as usize];
            for &block in blocks {
                reader.open(file, block)?;
                while reader.advance()? {
                    let term = TermRef::from_stored(reader.term());
                    if probe.judge(term, Bearing::Certain, false) != Some(!probe.inverted) || term.scalar().is_none() {
                        continue;
                    }
                    let value = if term.tag == Tag::NULL { "null" } else { str::from_utf8(term.bytes).unwrap_or("") };
                    let shown = value.floor_char_boundary(MAX_COLUMN_BYTES);
                    text.extend([&value[..shown], if shown < value.len() { "…" } else { "" }]);
                    ends.push(text.len());
                    let place = ends.len() as u32 - 1;
                    reader
                        .docs(file, |doc| values.get_mut(doc as usize).into_iter().for_each(|value| *value = place))?;
                }
            }
            columns.push(Column { path: field.name.to_string(), text, ends, values });
        }
        Ok(Self(columns))
    }

    pub fn of(&self, doc: u32) -> Vec<(String, String)> {
        let mut fields: Vec<(String, String)> = Vec::new();
        for Column { path, text, ends, values } in &self.0 {
            let place = values[doc as usize] as usize;
            if place > 0 && fields.iter().all(|(known, _)| known != path) {
                fields.push((path.clone(), text[ends[place - 1]..ends[place]].to_owned()));
            }
        }
        fields
    }
}
