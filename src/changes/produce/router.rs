//! Takes the spooled records to their final bytes and partitions. The plan and the sending go the same way.

use std::collections::{BTreeMap, HashMap};

use super::input::DraftRecord;
use super::placement::Placement;
use super::registering::TargetSchemaId;
use super::spool::Spool;
use super::tombstones::TombstoneTarget;
use crate::changes::usage;
use crate::model::{ErrorCode, Problem};
use crate::payload::Side;
use crate::payload::encode::set_schema_id;

/// Keyless records go to each partition in turn, this many at a time.
const KEYLESS_RUN: u64 = 100;

/// What the user said about partitions.
#[derive(Clone, Copy)]
pub struct PartitionOptions {
    pub partition: Option<i32>,
    pub keeps_partitions: bool,
}

impl PartitionOptions {
    pub fn partition_of(self, draft: &DraftRecord) -> Option<i32> {
        self.partition.or(draft.partition.filter(|_| self.keeps_partitions))
    }
}

/// Gives each spooled record its partition and final bytes.
pub struct RecordRouter {
    pub topic: String,
    pub spool: Spool,
    pub width: usize,
    pub partition_options: PartitionOptions,
    pub placement: Placement,
    /// By the bytes that a tombstone's key was encoded to.
    pub tombstone_targets: HashMap<Vec<u8>, TombstoneTarget>,
    /// The partition at which keyless records start.
    pub first_turn: u64,
}

/// By partition, how many records and bytes.
pub type PartitionCounts = BTreeMap<i32, (u64, u64)>;

/// Gives the record the ids that its schemas have here, as far as those are known.
pub fn translate(mut draft: DraftRecord, targets: &[TargetSchemaId]) -> Result<DraftRecord, Problem> {
    for (side, place) in [Side::Key, Side::Value].into_iter().zip(draft.schemas) {
        let bytes = if side == Side::Key { &mut draft.key } else { &mut draft.value };
        if let (Some(&TargetSchemaId::Id(id)), Some(bytes)) = (place.map(|place| &targets[place]), bytes) {
            let lost =
                || Problem::new(ErrorCode::Internal, "a record has lost its schema's id", "This is a fault in klane.");
            set_schema_id(side, bytes, &mut draft.headers, id).ok_or_else(lost)?;
        }
    }
    Ok(draft)
}

/// Whether its key's bytes wait for a schema to be registered.
pub fn awaits_key_id(draft: &DraftRecord, targets: &[TargetSchemaId]) -> bool {
    draft.schemas[0].is_some_and(|place| matches!(targets[place], TargetSchemaId::Unregistered(_)))
}

impl RecordRouter {
    /// Hands over each spooled record, what is written for it, and the partitions, until `take` gives `false`.
    pub fn replay(
        &self,
        targets: &[TargetSchemaId],
        mut take: impl FnMut(&DraftRecord, &DraftRecord, &[i32]) -> Result<bool, Problem>,
    ) -> Result<(), Problem> {
        let mut turn = self.first_turn * KEYLESS_RUN;
        self.spool.replay(|spooled| {
            let mut draft = translate(spooled.clone(), targets)?;
            let reach =
                draft.key.as_ref().filter(|_| draft.value.is_none()).and_then(|key| self.tombstone_targets.get(key));
            let wished = self.partition_options.partition_of(&draft);
            if wished.is_some_and(|partition| partition as usize >= self.width) {
                let cause = format!("`{}` has no partition {}", self.topic, wished.unwrap_or(0));
                return Err(usage(cause, "Add partitions, or leave out --keep-partitions."));
            }
            let mut partitions = match (wished, reach) {
                (Some(partition), _) => vec![partition],
                (None, reach) => reach.iter().flat_map(|reach| &reach.partitions).copied().collect(),
            };
            if wished.is_none() && reach.is_none_or(|reach| reach.as_new) {
                let partition = self.as_new(&draft, &mut turn);
                if let Some(key) =
                    draft.value.as_ref().and(draft.key.as_ref()).filter(|_| !awaits_key_id(&draft, targets))
                {
                    self.placement.check(key, partition)?;
                }
                partitions.extend((!partitions.contains(&partition)).then_some(partition));
            }
            if let Some(TombstoneTarget { key, schema, .. }) = reach {
                draft.key = Some(key.clone());
                draft
                    .headers
                    .extend(schema.clone().filter(|header| draft.headers.iter().all(|own| own.name != header.name)));
            }
            take(&spooled, &draft, &partitions)
        })
    }

    fn as_new(&self, draft: &DraftRecord, turn: &mut u64) -> i32 {
        match (self.placement.partitioner.place(draft.key.as_deref(), self.width), draft.partition) {
            (Some(partition), _) => partition,
            // Records that shared a partition keep their order.
            (None, Some(own)) => (own as usize % self.width) as i32,
            (None, None) => {
                *turn += 1;
                ((*turn - 1) / KEYLESS_RUN % self.width as u64) as i32
            }
        }
    }

    pub fn count(&self, targets: &[TargetSchemaId]) -> Result<PartitionCounts, Problem> {
        let mut counts = PartitionCounts::new();
        self.replay(targets, |_, draft, partitions| {
            let headers = draft.headers.iter().flat_map(|header| [Some(&header.name), header.value.as_ref()]);
            let size: usize =
                [draft.key.as_ref(), draft.value.as_ref()].into_iter().chain(headers).flatten().map(Vec::len).sum();
            for &partition in partitions {
                let (count, bytes) = counts.entry(partition).or_default();
                (*count, *bytes) = (*count + 1, *bytes + size as u64);
            }
            Ok(true)
        })?;
        Ok(counts)
    }
}
