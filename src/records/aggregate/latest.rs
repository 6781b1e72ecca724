//! The latest value of each key: what compaction would leave of a topic.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::versions::masked_key;
use crate::model::{Record, Warning, WarningKind, text};
use crate::payload::Decoder;
use crate::query::{MatchResult, Matcher, Query};
use crate::records::ReadSummary;

/// The latest value of each key. Takes the records of one topic, in offset order within each partition.
pub struct LatestValues {
    max_keys: usize,
    max_bytes: usize,
    /// By partition and key.
    records: HashMap<(i32, Vec<u8>), Arc<Record>, foldhash::fast::RandomState>,
    bytes: usize,
    /// From then on no key is added, so that none is shown with a value that a later one replaced.
    is_full: bool,
    keyless: u64,
}

impl LatestValues {
    pub fn new(max_keys: usize, max_bytes: usize) -> Self {
        Self { max_keys, max_bytes, records: HashMap::default(), bytes: 0, is_full: false, keyless: 0 }
    }

    pub fn add(&mut self, records: &[Arc<Record>]) {
        for record in records {
            let Some(key) = record.key.clone() else {
                self.keyless += 1;
                continue;
            };
            let weigh = |record: &Record| record.footprint() + record.key.as_ref().map_or(0, Vec::len);
            let place = (record.partition, key);
            let replaced = self.records.remove(&place);
            self.bytes -= replaced.as_deref().map_or(0, weigh);
            let has_room = self.records.len() < self.max_keys && self.bytes + weigh(record) <= self.max_bytes;
            if has_room && (replaced.is_some() || !self.is_full) {
                self.bytes += weigh(record);
                self.records.insert(place, record.clone());
            } else {
                self.is_full = true;
            }
        }
    }

    /// One record for each key, by key, with the tombstones. Of a key in several partitions, the later in time.
    /// A query is put to these alone, so that a value which was replaced cannot match.
    pub fn conclude(self, query: Option<Arc<Query>>, decoder: &Decoder, summary: &mut ReadSummary) -> Vec<Arc<Record>> {
        let mut records: Vec<Arc<Record>> = self.records.into_values().collect();
        let recency = |record: &Record| Reverse((record.millis(), record.partition));
        records.sort_unstable_by(|left, right| (&left.key, recency(left)).cmp(&(&right.key, recency(right))));
        let with_repeats = records.len();
        records.dedup_by(|next, kept| next.key == kept.key);
        if self.is_full {
            summary.cut_short(format!(
                "some keys are left out, since at most {} keys, or {}, are held; read one partition at a time",
                self.max_keys,
                text::size(self.max_bytes as u64)
            ));
        }
        let mut warn = |message| summary.warnings.push(Warning::new(WarningKind::Keys, message));
        if with_repeats > records.len() {
            warn("some keys are in several partitions, where only timestamps tell which value is the latest".into());
        }
        if self.keyless > 0 {
            warn(format!("records with no key are left out: {}", self.keyless));
        }
        if !summary.gaps.is_empty() {
            let message = "some records were not seen, so a key may be missing, or have a later value than is shown";
            summary.warnings.push(Warning::new(WarningKind::Keys, message));
        }
        summary.warnings.extend(masked_key(&records));
        if let Some(query) = query {
            keep_matches(&mut records, &query, decoder, summary);
        }
        summary.records = records.len() as u64;
        records
    }
}

fn keep_matches(records: &mut Vec<Arc<Record>>, query: &Arc<Query>, decoder: &Decoder, summary: &mut ReadSummary) {
    let mut matcher = Matcher::new(query.clone());
    records.retain(|record| {
        let verdict = matcher.test(&record.view(), decoder);
        summary.undecodable += u64::from(verdict == MatchResult::Undecodable);
        verdict == MatchResult::Match
    });
    summary.warnings.extend(query.unknown_fields(matcher.fields()));
    if summary.undecodable > 0 {
        summary.cut_short(format!("latest values that do not decode could not be tested: {}", summary.undecodable));
    }
}
