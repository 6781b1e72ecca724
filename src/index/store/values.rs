//! The times and field values of a segment's matches, so that they are counted without Kafka.

use std::collections::BTreeMap;
use std::ops::Range;

use super::bits::DocSet;
use super::error::{IndexError, Result};
use super::evaluate::SegmentMatches;
use super::merge::KeepGoing;
use super::rows::{FactsWalk, RowReader};
use super::segment::Segment;
use super::term_block::BlockReader;
use crate::query::Facet;
use crate::query::indexed::{Relevance, TermRef, TermTag};
use crate::records::aggregate::IndexedFields;

/// Of one field in one segment. The records of a larger one are scanned instead.
const MAX_FIELD_BYTES: usize = 64_000_000;

/// The times and field values of one segment's matches, for counting.
pub struct MatchedDocs {
    /// Each partition's docs, among which the answer's matches are those meant.
    pub runs: Vec<(i32, Range<u32>)>,
    /// The offset and the time of each of those matches, in order.
    pub places: Vec<(i64, Option<i64>)>,
    /// For each facet.
    pub fields: Vec<FieldValues>,
}

/// A value goes by its number, from zero.
pub struct FieldValues {
    stored: Vec<u8>,
    /// Where each value ends in `stored`, after a first zero.
    ends: Vec<u32>,
    /// For each doc, one more than the place of its first link.
    heads: Vec<u32>,
    /// A value, and one more than the place of the doc's next link.
    links: Vec<(u32, u32)>,
}

impl MatchedDocs {
    /// Takes the matches at the `wanted` offsets of each partition. Those whose values it lacks become doubtful.
    pub fn read(
        segment: &Segment,
        answer: &mut SegmentMatches,
        wanted: &BTreeMap<i32, Range<i64>>,
        needed: IndexedFields,
        proceed: KeepGoing,
    ) -> Result<Self> {
        let mut rows = RowReader::default();
        let mut runs = Vec::new();
        for span in segment.spans.iter() {
            let Some(offsets) = wanted.get(&span.partition) else { continue };
            let docs = rows.doc_at(segment, span, offsets.start)?..rows.doc_at(segment, span, offsets.end)?;
            runs.extend((answer.matches.count(docs.clone()) > 0).then_some((span.partition, docs)));
        }
        let mut matched = Self { runs, places: Vec::new(), fields: Vec::new() };
        if matched.runs.is_empty() {
            return Ok(matched);
        }
        // Damage that came to light later would have the segment scanned, and its records counted twice.
        segment.data.row_frames()?.facts.iter().try_for_each(|frame| frame.fetch(&segment.data.file).map(drop))?;
        for facet in needed.facets {
            let (values, mut blind) = FieldValues::read(segment, facet, &answer.matches, proceed)?;
            if needed.scans_if_absent {
                let docs = matched.runs.iter().flat_map(|(_, docs)| answer.matches.among(docs.clone()));
                docs.filter(|&doc| values.of(doc).next().is_none()).for_each(|doc| blind.insert(doc));
            }
            blind.keep(&answer.matches);
            answer.matches = answer.matches.without(&blind);
            answer.doubtful.add(&blind);
            matched.fields.push(values);
        }
        let mut facts = FactsWalk::new(segment);
        for (_, docs) in &matched.runs {
            matched.places.reserve(answer.matches.count(docs.clone()) as usize);
            for doc in answer.matches.among(docs.clone()) {
                let facts = facts.of(doc)?;
                matched.places.push((facts.offset, facts.millis));
            }
        }
        Ok(matched)
    }
}

impl FieldValues {
    /// Also gives the docs whose values only Kafka has.
    fn read(segment: &Segment, facet: &Facet, wanted: &DocSet, proceed: KeepGoing) -> Result<(Self, DocSet)> {
        let (file, directory) = (&segment.data.file, &segment.data.directory);
        let heads = vec![0; directory.docs as usize];
        let mut values = Self { stored: Vec::new(), ends: vec![0], heads, links: Vec::new() };
        let mut blind = DocSet::none(directory.docs);
        let mut reader = BlockReader::default();
        for field in &directory.fields {
            let Some(bearing) = facet.bearing(&field.name) else { continue };
            for (first, next, block) in field.blocks(file)?.with_bounds() {
                if bearing == Relevance::Enclosing && !block.summary.may_hold_json(first, next) {
                    continue;
                }
                if !proceed() {
                    return Err(IndexError::Cancelled);
                }
                if values.stored.len() + values.links.len() * size_of::<(u32, u32)>() > MAX_FIELD_BYTES {
                    return Ok((values, wanted.clone()));
                }
                reader.open(file, *block)?;
                while reader.advance()? {
                    let term = TermRef::from_stored(reader.term());
                    let tag = term.tag;
                    let is_blind = match bearing {
                        Relevance::Certain => matches!(tag, TermTag::LONG | TermTag::OMITTED),
                        Relevance::Possible => true,
                        Relevance::Enclosing => term.may_hold_json(),
                    };
                    if is_blind {
                        reader.docs(file, |doc| blind.insert(doc))?;
                    } else if bearing == Relevance::Certain && !matches!(tag, TermTag::WORD | TermTag::CONTAINER) {
                        let links = values.links.len();
                        reader.docs(file, |doc| _ = wanted.contains(doc).then(|| values.link(doc)))?;
                        if values.links.len() > links {
                            values.stored.extend_from_slice(reader.term());
                            values.ends.push(values.stored.len() as u32);
                        }
                    }
                }
            }
        }
        Ok((values, blind))
    }

    /// To the value that is stored next.
    #[inline]
    fn link(&mut self, doc: u32) {
        let value = self.distinct() as u32;
        let head = &mut self.heads[doc as usize];
        self.links.push((value, *head));
        *head = self.links.len() as u32;
    }

    pub fn distinct(&self) -> usize {
        self.ends.len() - 1
    }

    #[inline]
    pub fn value(&self, number: usize) -> TermRef<'_> {
        TermRef::from_stored(&self.stored[self.ends[number] as usize..self.ends[number + 1] as usize])
    }

    /// The number of a doc's value, if it has exactly one.
    #[inline]
    pub fn only(&self, doc: u32) -> Option<usize> {
        let (value, next) = self.links[self.heads[doc as usize].checked_sub(1)? as usize];
        (next == 0).then_some(value as usize)
    }

    /// The numbers of a doc's values.
    #[inline]
    pub fn of(&self, doc: u32) -> impl Iterator<Item = usize> {
        let follow = |link: u32| Some(self.links[link.checked_sub(1)? as usize]);
        std::iter::successors(follow(self.heads[doc as usize]), move |&(_, next)| follow(next))
            .map(|(value, _)| value as usize)
    }
}
