//! The latest value of each key: what compaction would leave of a topic.

use std::sync::Arc;

use super::aggregation::{Aggregate, Aggregation, ScannedRecord, Undecodable};
use super::matching_keys::MatchingKeys;
use super::question::{Question, Reads};
use super::spill::{Entry, Rows, Sorted, Sorter, SpillSpace, codec};
use super::versions::masked_key;
use crate::model::{Header, Problem, Record, RecordRef, Timestamp, TimestampKind, Warning, WarningKind};
use crate::payload::{Decoder, Side};
use crate::query::indexed::KeyTerms;
use crate::query::{FacetReader, MatchResult, Matcher, Query};
use crate::records::{MatchUse, ReadSummary, Selection};

/// The question of `latest`, about one topic. The query is put to the latest records alone, so that a value which was
/// replaced cannot match.
pub struct Latest(pub Selection);

impl Question for Latest {
    type Answer = LatestValues;

    fn answer(self, reads: &Reads<LatestValues>) -> Result<(LatestValues, ReadSummary), Problem> {
        let query = self.0.query.clone();
        let read = reads.plan(Selection { query: None, ..self.0 }.whole_records())?;
        let topic = read.plan.topics.first().map(|topic| topic.name.clone()).unwrap_or_default();
        let decoder = reads.records.decoders.for_reading(&topic, &read.selection.formats);
        let matching = query.clone().map(|query| MatchingKeys::find(reads, &read, query)).transpose()?.flatten();
        let only = matching.as_ref().map(|keys| keys.terms.clone());
        let keys = reads.aggregation(LatestOfKeys { space: reads.space.clone(), query, only });
        let sum_up = || keys.sum_up(topic.clone(), decoder.clone());
        let mut summary = reads.run(&read, &keys, || sum_up().ok())?;
        if let Some(MatchingKeys { summary: first, .. }) = matching {
            summary.absorb(ReadSummary { warnings: first.warnings, ..ReadSummary::default() });
        }
        Ok((sum_up()?, summary))
    }
}

/// Keeps the last record of each key in each partition.
pub struct LatestOfKeys {
    pub space: Arc<SpillSpace>,
    pub query: Option<Arc<Query>>,
    /// The keys of the query's matches, if a read has found them. Of other keys, only some records come.
    pub only: Option<Arc<KeyTerms>>,
}

/// One thread's share of the latest values.
pub struct LatestPart {
    sorter: Sorter,
    /// Records with no key that match the query.
    keyless: u64,
    matcher: Option<Matcher>,
    key_reader: FacetReader,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Aggregate for LatestOfKeys {
    type Part = LatestPart;

    fn part(&self) -> LatestPart {
        LatestPart {
            sorter: Sorter::new(&self.space),
            keyless: 0,
            matcher: self.query.clone().map(Matcher::new),
            key_reader: FacetReader::new(&[Side::Key.into()]),
            key: Vec::new(),
            value: Vec::new(),
        }
    }

    fn match_use(&self) -> MatchUse {
        MatchUse::Latest(self.only.clone())
    }

    fn add(&self, part: &mut LatestPart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        let ScannedRecord { record, decoder, .. } = scanned;
        let Some(key) = record.key else {
            let result = part.matcher.as_mut().map(|matcher| matcher.test(record, decoder));
            part.keyless += u64::from(result != Some(MatchResult::NoMatch));
            return Ok(());
        };
        if let Some(only) = &self.only {
            let values = part.key_reader.read(record, decoder);
            if !values.is_some_and(|values| values.of(0).any(|key| only.contains(key.stored))) {
                return Ok(());
            }
        }
        // Two zeros end the key and occur nowhere in it, so that a key sorts before those that it begins.
        part.key.clear();
        for &byte in key {
            part.key.push(byte);
            if byte == 0 {
                part.key.push(u8::MAX);
            }
        }
        part.key.extend_from_slice(&[0, 0]);
        part.key.extend_from_slice(&record.partition.to_be_bytes());
        let mut start = [0; 8];
        start.iter_mut().zip(key).for_each(|(slot, byte)| *slot = *byte);
        part.value.clear();
        write_record(&mut part.value, record);
        part.sorter.push(Entry { rank: u64::from_be_bytes(start), key: &part.key, value: &part.value });
        Ok(())
    }
}

/// The highest offset sorts first.
fn write_record(out: &mut Vec<u8>, record: &RecordRef) {
    codec::write_number(out, !record.offset.cast_unsigned());
    codec::write_number(out, record.partition.cast_unsigned().into());
    codec::write_time(out, record.millis());
    out.push(record.timestamp.is_some_and(|timestamp| timestamp.kind == TimestampKind::LogAppend).into());
    codec::write_bytes(out, record.key);
    codec::write_bytes(out, record.value);
    for (name, value) in record.headers() {
        codec::write_bytes(out, Some(name));
        codec::write_bytes(out, value);
    }
    codec::write_bytes(out, None);
    codec::write_value(out, &record.masked);
}

fn read_record(topic: &Arc<str>, mut input: &[u8]) -> Option<Record> {
    let input = &mut input;
    let offset = (!codec::read_number(input)?).cast_signed();
    let partition = codec::read_number(input)? as i32;
    let millis = codec::read_time(input)?;
    let kind = if *input.split_off_first()? == 0 { TimestampKind::Create } else { TimestampKind::LogAppend };
    let mut bytes = || Some(codec::read_bytes(input)?.map(<[u8]>::to_vec));
    let key = bytes()?;
    let value = bytes()?;
    let mut headers = Vec::new();
    while let Some(name) = bytes()? {
        headers.push(Header { name, value: bytes()? });
    }
    let timestamp = millis.map(|millis| Timestamp { millis, kind });
    Some(Record {
        topic: topic.clone(),
        partition,
        offset,
        timestamp,
        key,
        value,
        headers,
        masked: codec::read_value(input)?,
    })
}

impl Aggregation<LatestOfKeys> {
    pub fn sum_up(&self, topic: Arc<str>, decoder: Arc<Decoder>) -> Result<LatestValues, Problem> {
        let LatestOfKeys { space, query, only } = &self.aggregate;
        let mut runs = Vec::new();
        let mut keyless = 0;
        self.each_part(|part| {
            runs.extend(part.sorter.runs());
            keyless += part.keyless;
        });
        let records = Sorted::new(space, runs)?.rows(move |entry| read_record(&topic, entry.value))?;
        Ok(LatestValues {
            records: records.peekable(),
            matcher: query.clone().map(Matcher::new),
            query: query.clone(),
            has_all_keys: only.is_none(),
            decoder,
            keyless,
            undecodable: 0,
            spans_partitions: false,
            masking: None,
        })
    }
}

/// One record for each key, by key, with the tombstones. Of a key in several partitions, the later in time.
/// Reading them may wait for the disk or a schema.
pub struct LatestValues {
    records: std::iter::Peekable<Rows<Record>>,
    query: Option<Arc<Query>>,
    /// If not, the read that chose the keys has said what there is to say of the query.
    has_all_keys: bool,
    matcher: Option<Matcher>,
    decoder: Arc<Decoder>,
    keyless: u64,
    undecodable: u64,
    spans_partitions: bool,
    masking: Option<Warning>,
}

impl Iterator for LatestValues {
    type Item = Result<Arc<Record>, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut latest = match self.records.next()? {
                Ok(first) => first,
                Err(problem) => return Some(Err(problem)),
            };
            let mut result = self.test(&latest);
            while let Some(Ok(other)) =
                self.records.next_if(|next| next.as_ref().is_ok_and(|next| next.key == latest.key))
            {
                let other_result = self.test(&other);
                // Only a key that could be in the answer casts doubt on it.
                self.spans_partitions |= [result, other_result] != [MatchResult::NoMatch; 2];
                if other.millis() >= latest.millis() {
                    (latest, result) = (other, other_result);
                }
            }
            self.undecodable += u64::from(result == MatchResult::Undecodable);
            if result == MatchResult::Match {
                let latest = Arc::new(latest);
                self.masking = self.masking.take().or_else(|| masked_key(std::slice::from_ref(&latest)));
                return Some(Ok(latest));
            }
        }
    }
}

impl LatestValues {
    fn test(&mut self, record: &Record) -> MatchResult {
        self.matcher.as_mut().map_or(MatchResult::Match, |matcher| matcher.test(&record.view(), &self.decoder))
    }

    /// Says what casts doubt on those that have been read.
    pub fn conclude(self, summary: &mut ReadSummary) {
        let mut warn = |message: String| summary.warnings.push(Warning::new(WarningKind::Keys, message));
        if self.spans_partitions {
            warn("some keys are in several partitions, where only timestamps tell which value is the latest".into());
        }
        if self.keyless > 0 {
            warn(format!("records with no key are left out: {}", self.keyless));
        }
        if !summary.gaps.is_empty() {
            warn("some records were not seen, so a key may be missing, or have a later value than is shown".into());
        }
        summary.warnings.extend(self.masking);
        if let Some((query, matcher)) = self.query.zip(self.matcher) {
            summary.interpretation.query = Some(query.explain());
            summary.interpretation.pin(&query);
            if self.has_all_keys {
                summary.warnings.extend(query.doubts());
                summary.warnings.extend(query.unknown_fields(matcher.fields()));
            }
        }
        summary.undecodable += self.undecodable;
        if self.undecodable > 0 {
            summary.cut_short(format!("latest values that do not decode could not be tested: {}", self.undecodable));
        }
    }
}
