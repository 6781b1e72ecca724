//! A uniform sample of one side's records, for what counts of single fields cannot tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::RecordRef;
use crate::query::flat::FlatRecord;

const MAX_RECORDS: usize = 8000;
const MAX_BYTES: usize = 12_000_000;

/// A record of a [`Sample`].
pub struct SampledRecord {
    /// The same for all the records of a partition.
    pub log: u64,
    pub offset: i64,
    pub millis: Option<i64>,
    pub flat: FlatRecord,
}

/// The records whose positions have the lowest hashes. So it does not depend on which thread read what.
#[derive(Clone)]
pub struct Sample {
    by_hash: BTreeMap<u64, Arc<SampledRecord>>,
    bytes: usize,
    /// It has every record with a hash below this.
    bound: u64,
}

impl Default for Sample {
    fn default() -> Self {
        Self { by_hash: BTreeMap::new(), bytes: 0, bound: u64::MAX }
    }
}

impl Sample {
    #[inline]
    pub fn offer(&mut self, record: &RecordRef, flat: &FlatRecord) {
        let log = xxh3_64_with_seed(record.topic.as_bytes(), record.partition.cast_unsigned().into());
        let hash = xxh3_64_with_seed(&record.offset.to_le_bytes(), log);
        if hash < self.bound {
            let sampled = SampledRecord { log, offset: record.offset, millis: record.millis(), flat: flat.clone() };
            self.insert(hash, Arc::new(sampled));
        }
    }

    fn insert(&mut self, hash: u64, record: Arc<SampledRecord>) {
        self.bytes += record.flat.footprint();
        self.by_hash.insert(hash, record);
        self.trim();
    }

    fn trim(&mut self) {
        while let Some((&hash, record)) = self.by_hash.last_key_value()
            && (hash >= self.bound || self.by_hash.len() > MAX_RECORDS || self.bytes > MAX_BYTES)
        {
            self.bytes -= record.flat.footprint();
            self.bound = self.bound.min(hash);
            self.by_hash.remove(&hash);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.bound = self.bound.min(other.bound);
        self.trim();
        for (&hash, record) in &other.by_hash {
            if hash < self.bound {
                self.insert(hash, record.clone());
            }
        }
    }

    /// In random order.
    pub fn records(&self) -> impl ExactSizeIterator<Item = &SampledRecord> {
        self.by_hash.values().map(|record| &**record)
    }

    pub fn size(&self) -> u64 {
        self.by_hash.len() as u64
    }
}
