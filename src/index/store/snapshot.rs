//! An index as it was at one commit. Searching it needs no lock.

use std::collections::BTreeMap;
use std::ops::Range;

use super::catalog::{Catalog, CatalogState};
use super::directory::{FieldStorage, IndexedField};
use super::manifest::Manifest;
use super::segment::Segment;
use super::span::{Anchor, OffsetSpan};
use crate::payload::Side;
use crate::query::indexed::Condition;

/// One span of one segment.
#[derive(Clone, Copy)]
pub struct SegmentSpan<'a> {
    pub segment: &'a Segment,
    pub span: &'a OffsetSpan,
}

/// An index at one moment. Later commits do not change it.
#[derive(Debug)]
pub struct IndexSnapshot {
    pub manifest: Manifest,
    pub(super) catalog: Catalog,
    /// For each partition, the places of its segments and spans, by offset. They never overlap.
    spans: BTreeMap<i32, Vec<(usize, usize)>>,
}

impl IndexSnapshot {
    pub(super) fn new(manifest: Manifest, catalog: Catalog) -> Self {
        let mut spans: BTreeMap<i32, Vec<(usize, usize)>> = BTreeMap::new();
        for (number, segment) in catalog.segments.iter().enumerate() {
            for (place, span) in segment.spans.iter().enumerate() {
                spans.entry(span.partition).or_default().push((number, place));
            }
        }
        for places in spans.values_mut() {
            places.sort_by_key(|&(segment, span)| catalog.segments[segment].spans[span].offsets.start);
        }
        Self { manifest, catalog, spans }
    }

    pub fn segments(&self) -> &[Segment] {
        &self.catalog.segments
    }

    pub fn state(&self) -> &CatalogState {
        &self.catalog.state
    }

    pub fn records(&self) -> u64 {
        self.segments().iter().map(|segment| u64::from(segment.live_docs())).sum()
    }

    /// Roughly how many records only Kafka could test. It reads no block.
    pub fn most_doubtful(&self, condition: &Condition) -> u64 {
        let fields = self.segments().iter().flat_map(|segment| &segment.data.directory.fields);
        let is_blind =
            |field: &&IndexedField| condition.may_be_blind_in(&field.name, field.storage == FieldStorage::LeftOut);
        fields.filter(is_blind).map(|field| field.postings).sum()
    }

    /// Whether its values have the fields of Debezium's change events.
    pub fn has_change_events(&self) -> bool {
        self.segments().iter().any(|segment| {
            let has = |name: &[u8]| {
                let mut paths =
                    segment.data.directory.fields.iter().filter_map(|field| field.name.path_in(Side::Value));
                paths.any(|path| path.strip_prefix(b"payload.").unwrap_or(path) == name)
            };
            has(b"op") && (has(b"after") || has(b"before"))
        })
    }

    /// By offset.
    pub fn spans(&self, partition: i32) -> impl DoubleEndedIterator<Item = SegmentSpan<'_>> {
        self.spans.get(&partition).into_iter().flatten().map(|&place| self.span_at(place))
    }

    /// From the span that holds this offset, or else the next above it.
    pub fn spans_from(&self, partition: i32, offset: i64) -> impl Iterator<Item = SegmentSpan<'_>> {
        let places = self.spans.get(&partition).map_or(&[][..], Vec::as_slice);
        let next = places.partition_point(|&place| self.span_at(place).span.offsets.end <= offset);
        places[next..].iter().map(|&place| self.span_at(place))
    }

    fn span_at(&self, (segment, span): (usize, usize)) -> SegmentSpan<'_> {
        let segment = &self.catalog.segments[segment];
        SegmentSpan { segment, span: &segment.spans[span] }
    }

    /// From the first offset covered to the checkpoint, for each partition that has any.
    pub fn hulls(&self) -> BTreeMap<i32, Range<i64>> {
        self.spans.keys().filter_map(|&partition| Some((partition, self.hull(partition)?))).collect()
    }

    pub fn hull(&self, partition: i32) -> Option<Range<i64>> {
        Some(self.spans(partition).next()?.span.offsets.start..self.spans(partition).next_back()?.span.offsets.end)
    }

    /// Each partition's offsets, as far as the index has ever seen them.
    pub fn logs(&self) -> BTreeMap<i32, Range<i64>> {
        let mut logs = self.state().logs.clone();
        for (partition, hull) in self.hulls() {
            logs.entry(partition).and_modify(|log| log.end = log.end.max(hull.end)).or_insert(hull);
        }
        logs
    }

    pub fn anchor(&self, partition: i32) -> Option<Anchor> {
        self.spans(partition).rev().find_map(|found| found.span.anchor)
    }

    /// The parts of a range that the index does not cover, rising.
    pub fn holes(&self, partition: i32, mut range: Range<i64>) -> Vec<Range<i64>> {
        let mut holes = Vec::new();
        for SegmentSpan { span, .. } in self.spans(partition) {
            holes.push(range.start..span.offsets.start.min(range.end));
            range.start = range.start.max(span.offsets.end);
        }
        holes.push(range);
        holes.retain(|hole| !hole.is_empty());
        holes
    }
}
