//! Segments that are damaged, and ones that are malformed beneath sound checksums.

use std::collections::BTreeMap;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::directory::RowFrames;
use super::error::Result;
use super::wire::{ByteWriter, FrameLocation, FrameWriter};
use super::write::{Footer, WrittenField};
use super::*;
use crate::model::Record;
use crate::payload::Decoder;
use crate::payload::tests::record;
use crate::query::indexed::Condition;
use crate::query::{Facet, Query};

fn sound() -> Vec<u8> {
    let mut builder = SegmentBuilder::new(&Policy::default());
    for (partition, offset) in [(0, 0), (0, 1), (0, 2), (1, 5), (1, 6)] {
        let record = Record { partition, offset, ..record(format!(r#"{{"s":"a{}","n":{offset}}}"#, offset % 2)) };
        builder.add(offset, &record.view(), &Decoder::default());
    }
    let mut bytes = Vec::new();
    builder.write(&mut bytes).unwrap();
    bytes
}

fn open(folder: &Path, bytes: &[u8]) -> Result<Segment> {
    std::fs::write(Segment::path(folder, 1), bytes).unwrap();
    Segment::open(folder, 1)
}

fn conditions() -> [Condition; 2] {
    ["s=a1 or n>5", "s!=a* or @offset<2"].map(|text| Condition::new(Query::parse(text, 0).ok().as_ref(), None, None))
}

/// Searches, counts and merges it. Gives all that came of that.
fn use_up(segment: &Segment, conditions: &[Condition]) -> Result<String> {
    let mut rows = RowReader::default();
    let mut told = String::new();
    let mut merged = Vec::new();
    for condition in conditions {
        let mut answer = evaluate(segment, condition, &|| true)?;
        let columns = MatchedValues::read(segment, &answer)?;
        for span in segment.spans.iter() {
            for doc in answer.possible.among(rows.doc_at(segment, span, 1)?..span.docs.end) {
                told += &format!("{:?} {:?}", rows.preview(segment, doc, (&"t".into(), 0), |_| ())?, columns.of(doc));
            }
        }
        let wanted = BTreeMap::from([(0, 0..9), (1, 0..9)]);
        let facets = Facet::parse_all(["s"]).unwrap();
        let needed = crate::records::aggregate::IndexedFields { facets: &facets, scans_if_absent: false };
        told += &format!("{:?}", MatchedDocs::read(segment, &mut answer, &wanted, needed, &|| true)?.runs);
    }
    merge::merge(std::slice::from_ref(segment), &Policy::default().rules(), &mut merged, &|| true)?;
    Ok(format!("{told} {}", xxh3_64(&merged)))
}

#[test]
fn a_damaged_segment_is_refused_or_answers_as_before() {
    let folder = tempfile::tempdir().unwrap();
    let conditions = conditions();
    let answer = |bytes: &[u8]| use_up(&open(folder.path(), bytes)?, &conditions);
    let expected = answer(&sound()).unwrap();
    crate::fuzz::run(&[sound()], |bytes| answer(bytes).inspect(|it| assert_eq!(*it, expected)).is_ok());
}

/// An input is a byte that names a part, and what takes that part's place.
#[test]
fn a_malformed_segment_is_survived() {
    let folder = tempfile::tempdir().unwrap();
    let conditions = conditions();
    let whole = sound();
    let segment = open(folder.path(), &whole).unwrap();
    let (file, directory) = (&segment.data.file, &segment.data.directory);
    let footer = super::segment::read_footer(file, segment.data.bytes).unwrap();
    let field = directory.fields.iter().find(|field| field.name.to_string() == "s").unwrap();
    let blocks = field.blocks(file).unwrap();
    let (separator, _, &block) = blocks.with_bounds().next().unwrap();
    let sound_frames = segment.data.row_frames().unwrap();
    let content = |frame: FrameLocation| {
        let mut bytes = Vec::new();
        frame.read(&segment.data.file, &mut bytes).map(|()| bytes).unwrap()
    };
    let mut parts = Vec::from([sound_frames.facts[0], sound_frames.rows[0], block.terms, block.postings].map(content));
    parts.push(footer);

    let samples: Vec<_> = (0..).zip(&parts).map(|(number, part)| [&[number], &part[..]].concat()).collect();
    crate::fuzz::run(&samples, |input| {
        let Some((&chosen, replacement)) = input.split_first() else { return false };
        let chosen = usize::from(chosen) % parts.len();
        let mut frames = FrameWriter::new(whole.clone()).unwrap();
        frames.written = whole.len() as u64;
        let [facts, rows, terms, postings] =
            [0, 1, 2, 3].map(|part| frames.write(if part == chosen { replacement } else { &parts[part] }).unwrap());
        let mut blocks = Vec::new();
        directory::BlockEntry { terms, postings, ..block }.encode(separator, &mut blocks);
        let (name, storage) = (field.name.clone(), field.storage);
        let fields = vec![WrittenField { name, storage, postings: 5, disk_bytes: 0, frequent: Vec::new(), blocks }];
        let row_frames = RowFrames { facts: vec![facts], rows: vec![rows] };
        let own =
            Footer { docs: directory.docs, frames: row_frames, fields, hidden: Vec::new() }.encode(&segment.spans);

        let mut bytes = frames.out;
        let footer = if chosen == 4 { replacement } else { &own };
        bytes.extend(footer);
        bytes.fixed(footer.len() as u64);
        bytes.fixed(xxh3_64(footer));
        open(folder.path(), &bytes).and_then(|segment| use_up(&segment, &conditions)).is_ok()
    });
}
