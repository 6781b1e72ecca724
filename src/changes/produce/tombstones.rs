//! Finds how and where the keys of tombstones are stored. A tombstone with other bytes, or in another partition,
//! deletes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::input::DraftRecord;
use super::placement::true_key;
use super::preview::{as_record, in_words};
use crate::changes::skip::refuse_gaps;
use crate::changes::{Changes, counted, listed, off_thread};
use crate::model::{ErrorCode, Header, Problem, Record};
use crate::payload::encode::{comparable, is_id_header_of};
use crate::payload::{Content, Decoder, Side, uuid};
use crate::records::{IndexUse, ReadEvent, Selection};

/// Of the keys to look up, and of what is found of them.
const MOST_BYTES: usize = 256_000_000;
/// What an entry takes besides its bytes.
const ENTRY_BYTES: usize = 200;
const UNSEEN: &str = "--no-key-lookup writes the key as given, placed by the partitioner.";

/// One way in which a key is stored.
#[derive(Clone, Default)]
struct Stored {
    with_value: BTreeSet<i32>,
    with_tombstone: BTreeSet<i32>,
    /// The header that names the key's schema, without which consumers could not read it.
    schema: Option<Header>,
}

#[derive(Default)]
struct Sought {
    /// By bytes.
    stored: BTreeMap<Vec<u8>, Stored>,
    must_exist: bool,
    /// The input itself writes it with a value.
    is_in_input: bool,
}

/// Where a tombstone goes.
pub struct TombstoneTarget {
    pub key: Vec<u8>,
    pub schema: Option<Header>,
    pub partitions: BTreeSet<i32>,
    /// Also wherever a new record of the key would go.
    pub as_new: bool,
}

/// Finds the stored form and the partitions of the tombstones' keys.
pub struct KeyLookup {
    topic: String,
    decoder: Arc<Decoder>,
    /// By the bytes that the key was encoded to.
    sought: HashMap<Vec<u8>, Sought>,
    /// Those of them that were typed, by what they read as.
    readings: HashMap<String, Vec<Vec<u8>>>,
    bytes: usize,
}

impl KeyLookup {
    pub fn new(topic: &str, decoder: Arc<Decoder>) -> Self {
        Self { topic: topic.to_owned(), decoder, sought: HashMap::new(), readings: HashMap::new(), bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.sought.is_empty()
    }

    fn take_room(&mut self, bytes: usize) -> Result<(), Problem> {
        self.bytes += bytes + ENTRY_BYTES;
        if self.bytes > MOST_BYTES {
            let cause = "the tombstones have too many keys to look up at once";
            let next_step = format!("Nothing was sent. Send them in parts. {UNSEEN}");
            return Err(Problem::new(ErrorCode::Tombstone, cause, next_step));
        }
        Ok(())
    }

    pub fn seek(&mut self, tombstone: &DraftRecord) -> Result<(), Problem> {
        let Some(key) = &tombstone.key else { return Ok(()) };
        if !self.sought.contains_key(key) {
            self.take_room(key.len() * 3)?;
        }
        self.sought.entry(key.clone()).or_default().must_exist |= !tombstone.is_copy;
        if let Some(typed) = tombstone.typed_key.as_deref().and_then(|typed| str::from_utf8(typed).ok()) {
            let own = comparable(typed).unwrap_or_else(|| typed.to_owned());
            for reading in self.readings_of(&as_record(&self.topic, 0, tombstone)).into_iter().chain([own]) {
                let keys = self.readings.entry(reading).or_default();
                keys.extend((!keys.contains(key)).then(|| key.clone()));
            }
        }
        Ok(())
    }

    pub fn see_in_input(&mut self, draft: &DraftRecord) {
        if let Some(sought) = draft.value.as_ref().and_then(|_| self.sought.get_mut(draft.key.as_ref()?)) {
            sought.is_in_input = true;
        }
    }

    /// What a user might type for its key.
    fn readings_of(&self, record: &Record) -> Vec<String> {
        let bytes = record.key.as_deref().unwrap_or_default();
        let decoded = self.decoder.key(&record.view());
        let is_binary = match &decoded.content {
            Content::Json(json) => return Vec::from_iter(comparable(json)),
            Content::Text(text) => text.contains(char::is_control),
            Content::Bytes(_) | Content::Null => true,
        };
        let number = (bytes.try_into().map(|array| i32::from_be_bytes(array).to_string()))
            .or_else(|_| bytes.try_into().map(|array| i64::from_be_bytes(array).to_string()))
            .or_else(|_| bytes.try_into().map(uuid));
        let text = match decoded.content {
            Content::Text(text) => text.into_owned(),
            _ => BASE64_STANDARD.encode(bytes),
        };
        [text].into_iter().chain(number.ok().filter(|_| is_binary)).collect()
    }

    fn see(&mut self, record: &Record) -> Result<(), Problem> {
        let Some(bytes) = true_key(record)? else { return Ok(()) };
        let readings = if self.readings.is_empty() { Vec::new() } else { self.readings_of(record) };
        let mut keys: Vec<_> =
            readings.iter().filter_map(|reading| self.readings.get(reading)).flatten().cloned().collect();
        keys.extend(self.sought.contains_key(bytes).then(|| bytes.to_vec()));
        for key in keys {
            if !self.sought[&key].stored.contains_key(bytes) {
                self.take_room(bytes.len())?;
            }
            let stored = self.sought.entry(key).or_default().stored.entry(bytes.to_vec()).or_default();
            if record.value.is_some() { &mut stored.with_value } else { &mut stored.with_tombstone }
                .insert(record.partition);
            let schema = record.headers.iter().rfind(|header| {
                header.value.as_ref().is_some_and(|value| is_id_header_of(Side::Key, &header.name, value))
            });
            stored.schema = schema.cloned().or(stored.schema.take());
        }
        Ok(())
    }

    /// `partition` is the one that the user named. Gives each key's reach, and a sentence for the plan.
    fn decide(self, partition: Option<i32>) -> Result<(HashMap<Vec<u8>, TombstoneTarget>, String), Problem> {
        let refusal = |cause: String, next_step: String| {
            Problem::new(ErrorCode::Tombstone, cause, format!("Nothing was sent. {next_step}"))
        };
        let shown = |key: &[u8]| {
            let record = as_record(&self.topic, 0, &DraftRecord { key: Some(key.to_vec()), ..DraftRecord::default() });
            in_words(&self.decoder.key(&record.view()))
        };
        let mut tombstone_targets = HashMap::new();
        let mut absent = BTreeSet::new();
        for (key, Sought { mut stored, must_exist, is_in_input }) in self.sought {
            // An earlier tombstone may have missed, so it counts only where nothing else is left of the key.
            let has_values = stored.values().any(|key| !key.with_value.is_empty());
            let places = |key: &Stored| if has_values { key.with_value.clone() } else { key.with_tombstone.clone() };
            stored.retain(|_, it| !places(it).is_empty());
            let anywhere: BTreeSet<i32> = stored.values().flat_map(places).collect();
            stored.retain(|_, it| partition.is_none_or(|partition| places(it).contains(&partition)));
            if stored.len() > 1 && has_values {
                let each = stored
                    .iter()
                    .map(|(bytes, it)| format!("{} in {}", BASE64_STANDARD.encode(bytes), named(&places(it))));
                let cause = format!(
                    "{} different keys read as {}, which in base64 are {}",
                    stored.len(),
                    shown(&key),
                    listed(each)
                );
                return Err(refusal(cause, "Name each that you mean with --key-format base64.".into()));
            }
            let reach = match (stored.pop_first(), partition) {
                (Some((key, it)), _) => {
                    TombstoneTarget { key, partitions: places(&it), schema: it.schema, as_new: is_in_input }
                }
                (None, Some(partition)) if has_values && !is_in_input => {
                    let cause = format!("the key {} is in {}, and not in p{partition}", shown(&key), named(&anywhere));
                    return Err(refusal(cause, "Leave out the partition, or give --no-key-lookup.".into()));
                }
                (None, _) => {
                    absent.extend((must_exist && !is_in_input && partition.is_none()).then_some(key));
                    continue;
                }
            };
            tombstone_targets.insert(key, reach);
        }
        if let Some(first) = absent.first() {
            let others = if absent.len() > 1 { format!(", nor {} more", absent.len() - 1) } else { String::new() };
            let cause = format!(
                "{} does not hold the key {}{others}, so a tombstone would delete nothing",
                self.topic,
                shown(first)
            );
            return Err(refusal(cause, format!("Check the key, or give -p N to write it all the same. {UNSEEN}")));
        }
        let partitions = tombstone_targets.values().flat_map(|reach| &reach.partitions).copied().collect();
        let note = match tombstone_targets.len() {
            0 => "The topic holds none of the tombstones' keys.".to_owned(),
            found => format!(
                "The topic holds {} to delete, in {}. Each tombstone goes where its key is, with its bytes.",
                counted(found, "key"),
                named(&partitions)
            ),
        };
        Ok((tombstone_targets, note))
    }
}

fn named(partitions: &BTreeSet<i32>) -> String {
    listed(partitions.iter().map(|partition| format!("p{partition}")))
}

impl Changes {
    /// It reads the whole topic.
    pub(super) async fn look_up(
        &self,
        lookup: KeyLookup,
        partition: Option<i32>,
    ) -> Result<(HashMap<Vec<u8>, TombstoneTarget>, String), Problem> {
        match self.read_keys(lookup).await {
            Ok(lookup) => off_thread(move || lookup.decide(partition)).await,
            Err(problem) if problem.code == ErrorCode::Tombstone => Err(problem),
            Err(problem) if partition.is_some() => {
                Ok((HashMap::new(), format!("The keys were not looked up, since {}.", problem.cause)))
            }
            Err(problem) => Err(Problem {
                cause: format!("the tombstones' keys cannot be looked up, since {}", problem.cause),
                next_step: format!("Nothing was sent. Give -p N for the key's partition. {UNSEEN}").into(),
                ..problem
            }),
        }
    }

    async fn read_keys(&self, mut lookup: KeyLookup) -> Result<KeyLookup, Problem> {
        let selection =
            Selection { topics: vec![lookup.topic.clone()], index: IndexUse::Never, ..Selection::default() };
        let mut job = self.records.gather(selection);
        while let Some(event) = job.next().await {
            match event {
                // Decoding a key may wait for a schema.
                ReadEvent::Records(records) => {
                    lookup =
                        off_thread(move || records.iter().try_for_each(|record| lookup.see(record)).map(|()| lookup))
                            .await?;
                }
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(summary) => return refuse_gaps(&summary).map(|()| lookup),
                _ => {}
            }
        }
        Err(Problem::new(ErrorCode::Internal, "the read ended without a word", ""))
    }
}
