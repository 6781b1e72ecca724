//! Writes several segments as one, or one anew, without what is no longer wanted.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use super::bits::DocSet;
use super::builder::MAX_FIELDS;
use super::directory::{BlockEntry, FieldStorage, IndexedField};
use super::error::{IndexError, Result};
use super::policy::FieldRules;
use super::rows::RowReader;
use super::segment::Segment;
use super::span::OffsetSpan;
use super::term_block::BlockReader;
use super::write::{FieldWriter, SegmentWriter};
use crate::query::indexed::{FieldName, TermRef, TermTag};

/// How many segments of a size make one of the next.
const FAN_IN: usize = 8;
/// A sync writes segments of about twice this size. Merging them adds a third to its work, and spares a search little
/// until there are many.
const MIDDLING_BYTES: u64 = 2_000_000;
const MOST_MIDDLING: usize = 32;
/// From here on a merge would cost more than it saves, and make the disk budget's steps too coarse.
const LARGE_DOCS: u32 = 1 << 18;
const LARGE_BYTES: u64 = 32_000_000;
const GONE: u32 = u32::MAX;

/// Which segments to merge next, given the live docs and the bytes of each, oldest first.
pub fn choose(sizes: &[(u32, u64)]) -> Option<Vec<usize>> {
    let mut tiers: BTreeMap<Option<u32>, Vec<usize>> = BTreeMap::new();
    for (place, &(docs, bytes)) in sizes.iter().enumerate() {
        if docs < LARGE_DOCS && bytes < LARGE_BYTES {
            tiers.entry((bytes < MIDDLING_BYTES).then(|| docs.max(64).ilog(FAN_IN as u32))).or_default().push(place);
        }
    }
    tiers.retain(|tier, places| tier.is_some() || places.len() > MOST_MIDDLING);
    tiers.values().find_map(|tier| tier.get(..FAN_IN).map(<[usize]>::to_vec))
}

/// Called between steps. It may wait, and says whether to go on.
pub type KeepGoing<'a> = &'a (dyn Fn() -> bool + Sync);

struct MergeSource<'a> {
    segment: &'a Segment,
    /// The new doc for each old one, or `GONE`.
    doc_of: Vec<u32>,
}

pub fn merge(inputs: &[Segment], rules: &FieldRules, out: impl Write, proceed: KeepGoing) -> Result<()> {
    let mut out = SegmentWriter::new(out, rules.left_out())?;
    let source = |segment| MergeSource { segment, doc_of: vec![GONE; segment.data.directory.docs as usize] };
    let mut sources: Vec<MergeSource> = inputs.iter().map(source).collect();
    let spans = copy_rows(&mut sources, &mut out, proceed)?;
    let docs = out.docs();
    for (name, parts) in group_fields(&sources) {
        let storage = parts.iter().map(|(_, field)| field.storage).fold(rules.storage(&name), FieldStorage::min);
        let mut writer = out.field(name, storage);
        let cursors = parts.into_iter().map(|(source, field)| TermCursor::new(source, field)).collect::<Result<_>>()?;
        match storage {
            FieldStorage::LeftOut => leave_out(cursors, docs, &mut writer)?,
            _ => interleave(cursors, storage, &mut writer, proceed)?,
        }
        writer.finish()?;
    }
    out.finish(&spans)?;
    Ok(())
}

fn copy_rows(
    sources: &mut [MergeSource],
    out: &mut SegmentWriter<impl Write>,
    proceed: KeepGoing,
) -> Result<Vec<OffsetSpan>> {
    let mut old: Vec<(usize, &OffsetSpan)> = Vec::new();
    for (place, source) in sources.iter().enumerate() {
        old.extend(source.segment.spans.iter().map(|span| (place, span)));
    }
    old.sort_by_key(|(_, span)| (span.partition, span.offsets.start));
    let mut spans = Vec::<OffsetSpan>::new();
    let mut rows = RowReader::default();
    for (place, span) in old {
        if !proceed() {
            return Err(IndexError::Cancelled);
        }
        let MergeSource { segment, doc_of } = &mut sources[place];
        let first = out.docs();
        for doc in span.docs.clone() {
            doc_of[doc as usize] = out.docs();
            out.add_row(rows.facts(segment, doc)?, rows.row(segment, doc)?)?;
        }
        match spans.last_mut().filter(|last| (last.partition, last.offsets.end) == (span.partition, span.offsets.start))
        {
            Some(last) => {
                (last.offsets.end, last.docs.end) = (span.offsets.end, out.docs());
                last.anchor = span.anchor.or(last.anchor);
                last.newest_millis = span.newest_millis.max(last.newest_millis);
                last.undecodable = span.undecodable.or(last.undecodable);
            }
            None => spans.push(OffsetSpan { docs: first..out.docs(), ..span.clone() }),
        }
    }
    Ok(spans)
}

type FieldSources<'a> = Vec<(&'a MergeSource<'a>, &'a IndexedField)>;

/// The fields with the most postings keep their names, as far as there is room.
fn group_fields<'a>(sources: &'a [MergeSource]) -> BTreeMap<FieldName, FieldSources<'a>> {
    let mut groups: BTreeMap<FieldName, FieldSources> = BTreeMap::new();
    for source in sources {
        for field in &source.segment.data.directory.fields {
            groups.entry(field.name.clone()).or_default().push((source, field));
        }
    }
    let mut named: Vec<FieldName> = groups.keys().filter(|name| FieldName::is_named(name.stored())).cloned().collect();
    named.sort_by_cached_key(|name| Reverse(groups[name].iter().map(|(_, field)| field.postings).sum::<u64>()));
    for name in named.iter().skip(MAX_FIELDS) {
        let parts = groups.remove(name).unwrap_or_default();
        groups.entry(FieldName::overflow(name.stored())).or_default().extend(parts);
    }
    groups
}

struct TermCursor<'a> {
    source: &'a MergeSource<'a>,
    /// Last first.
    unread: Vec<BlockEntry>,
    reader: BlockReader,
}

impl<'a> TermCursor<'a> {
    fn new(source: &'a MergeSource, field: &IndexedField) -> Result<Self> {
        let unread = field.blocks(&source.segment.data.file)?.entries.into_iter().rev().collect();
        Ok(Self { source, unread, reader: BlockReader::default() })
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        while !self.reader.advance()? {
            let Some(block) = self.unread.pop() else { return Ok(false) };
            self.reader.open(&self.source.segment.data.file, block)?;
        }
        Ok(true)
    }

    #[inline]
    fn docs(&mut self, mut visit: impl FnMut(u32)) -> Result<()> {
        let MergeSource { segment, doc_of } = self.source;
        self.reader.docs(&segment.data.file, |old| {
            doc_of.get(old as usize).filter(|&&doc| doc != GONE).into_iter().for_each(|&doc| visit(doc));
        })
    }
}

fn interleave(
    mut cursors: Vec<TermCursor>,
    storage: FieldStorage,
    out: &mut FieldWriter<impl Write>,
    proceed: KeepGoing,
) -> Result<()> {
    const TERMS_PER_STEP: u32 = 20_000;
    // The cursors that have a term, greatest term first.
    let mut queue: Vec<usize> = Vec::new();
    let requeue = |queue: &mut Vec<usize>, cursors: &mut [TermCursor], place: usize| -> Result<()> {
        if cursors[place].advance()? {
            let term = cursors[place].reader.term();
            let still_least = queue.last().is_none_or(|&least| cursors[least].reader.term() >= term);
            let behind = |&other: &usize| cursors[other].reader.term() > term;
            queue.insert(if still_least { queue.len() } else { queue.partition_point(behind) }, place);
        }
        Ok(())
    };
    (0..cursors.len()).try_for_each(|place| requeue(&mut queue, &mut cursors, place))?;
    let mut term = Vec::new();
    let mut docs = Vec::new();
    let mut terms = 0u32;
    while let Some(&least) = queue.last() {
        if terms.is_multiple_of(TERMS_PER_STEP) && !proceed() {
            return Err(IndexError::Cancelled);
        }
        terms += 1;
        cursors[least].reader.term().clone_into(&mut term);
        docs.clear();
        while let Some(place) = queue.pop_if(|place| cursors[*place].reader.term() == term) {
            cursors[place].docs(|doc| docs.push(doc))?;
            requeue(&mut queue, &mut cursors, place)?;
        }
        if storage == FieldStorage::Words || TermRef::from_stored(&term).tag != TermTag::WORD {
            docs.sort();
            docs.dedup();
            out.add(&term, &docs)?;
        }
    }
    Ok(())
}

fn leave_out(cursors: Vec<TermCursor>, docs: u32, out: &mut FieldWriter<impl Write>) -> Result<()> {
    let mut kept: BTreeMap<u8, DocSet> = BTreeMap::new();
    for mut cursor in cursors {
        while cursor.advance()? {
            let TermTag(tag) = TermRef::from_stored(cursor.reader.term()).left_out().tag;
            let bits = kept.entry(tag).or_insert_with(|| DocSet::none(docs));
            cursor.docs(|doc| bits.insert(doc))?;
        }
    }
    for (tag, bits) in kept {
        out.add(&[tag], &Vec::from_iter(bits.among(0..docs)))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sync_s_own_segments_are_merged_only_when_there_are_many() {
        let middling = |count| vec![(40_000, 2 * MIDDLING_BYTES); count];
        assert_eq!(choose(&middling(MOST_MIDDLING)), None);
        assert_eq!(choose(&middling(MOST_MIDDLING + 1)), Some(Vec::from_iter(0..FAN_IN)));
    }

    #[test]
    fn any_sequence_of_commits_leaves_few_segments_and_rewrites_each_record_few_times() {
        let mut dice = fastrand::Rng::with_seed(1);
        let mut sizes = Vec::<(u32, u64)>::new();
        let mut added = 0u64;
        let mut rewritten = 0u64;
        for _ in 0..20_000 {
            let docs = dice.u32(..300);
            added += u64::from(docs);
            sizes.push((docs, 0));
            while let Some(chosen) = choose(&sizes) {
                let merged: u32 = chosen.iter().rev().map(|&place| sizes.remove(place).0).sum();
                rewritten += u64::from(merged);
                sizes.push((merged, 0));
            }
            assert!(sizes.len() as u64 <= 4 * FAN_IN as u64 + added / u64::from(LARGE_DOCS), "{sizes:?}");
        }
        assert!(rewritten <= 5 * added, "{rewritten} for {added}");
    }
}
