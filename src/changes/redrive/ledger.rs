//! Which dead letters of one topic have been sent back: a file in the journal, with two lines for each batch.
//!
//! The first line is on disk before the batch leaves, and holds what the broker knows the batch by. After a crash the
//! same batch can be sent again, and the broker drops it if it had arrived.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fetch::{DeadLetterReader, Fingerprint};
use crate::changes::journal::{failed, line, private};
use crate::changes::off_thread;
use crate::kafka::change::{BatchIdentity, ChangeError, OutgoingRecord, PartitionProducer};
use crate::model::{ErrorCode, Problem, time};

/// A dead letter's partition and offset.
pub type LetterOffset = (i32, i64);

/// One batch of dead letters, as the ledger notes it before it is sent.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LedgerBatch {
    pub topic: String,
    pub partition: i32,
    /// `None` if the broker cannot tell a repeat.
    pub stamp: Option<BatchIdentity>,
    /// Epoch milliseconds.
    pub time: i64,
    pub stripped: bool,
    pub letters: Vec<LetterOffset>,
    /// One for each letter. An earlier release wrote none.
    #[serde(default)]
    pub fingerprints: Vec<Fingerprint>,
}

impl LedgerBatch {
    /// Without the letters at whose offsets another record lies now.
    fn letters_unchanged(&self, present: &HashMap<LetterOffset, Fingerprint>) -> Vec<LetterOffset> {
        let is_same = |&(place, spot): &(usize, &LetterOffset)| {
            self.fingerprints.get(place).zip(present.get(spot)).is_none_or(|(then, now)| then == now)
        };
        self.letters.iter().enumerate().filter(is_same).map(|(_, spot)| *spot).collect()
    }
}

/// A batch is named by where its first line starts.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Sending(LedgerBatch),
    Sent(u64),
    Refused(u64),
    /// It stays in doubt, and cannot be put together again.
    Broken(u64),
}

/// What earlier redrives have sent, and what they left in doubt.
#[derive(Default)]
pub struct LedgerContents {
    sent: Vec<LedgerBatch>,
    pub in_doubt: BTreeMap<u64, LedgerBatch>,
    /// Of the whole lines.
    pub length: u64,
}

/// Dead letters, by the topic that they went to.
#[derive(Default)]
pub struct Letters(HashMap<String, HashSet<LetterOffset>>);

impl Letters {
    pub fn add(&mut self, batch: &LedgerBatch) {
        self.0.entry(batch.topic.clone()).or_default().extend(&batch.letters);
    }

    pub fn contains(&self, topic: &str, spot: LetterOffset) -> bool {
        self.0.get(topic).is_some_and(|letters| letters.contains(&spot))
    }
}

impl LedgerContents {
    pub fn sent(&self) -> Letters {
        let mut letters = Letters::default();
        self.sent.iter().for_each(|batch| letters.add(batch));
        letters
    }

    /// Forgets the letters that Kafka has replaced, since the records now at their offsets were never sent.
    pub fn forget_replaced(
        &mut self,
        source: &DeadLetterReader,
        is_selected: impl Fn(LetterOffset) -> bool,
    ) -> Result<(), Problem> {
        let known = self.sent.iter().chain(self.in_doubt.values()).filter(|batch| !batch.fingerprints.is_empty());
        let mut spots: Vec<LetterOffset> = known.flat_map(|batch| batch.letters.iter().copied()).collect();
        spots.sort_unstable();
        spots.dedup();
        let in_doubt: HashSet<LetterOffset> =
            self.in_doubt.values().flat_map(|batch| batch.letters.iter().copied()).collect();
        spots.retain(|&spot| is_selected(spot) || in_doubt.contains(&spot));
        let mut present = HashMap::new();
        if !spots.is_empty() {
            source.fetch(&spots, |place, _, fingerprint| present.insert(spots[place], fingerprint).is_none())?;
        }
        for batch in self.sent.iter_mut().chain(self.in_doubt.values_mut()) {
            let letters = batch.letters_unchanged(&present);
            // Only the very same batch can be sent again.
            batch.stamp = batch.stamp.filter(|_| letters.len() == batch.letters.len());
            batch.letters = letters;
        }
        Ok(())
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut history = Self::default();
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(history),
            file => BufReader::new(file.map_err(|error| failed(path, &error))?),
        };
        loop {
            let mut text = Vec::new();
            file.read_until(b'\n', &mut text).map_err(|error| failed(path, &error))?;
            // A crash cut the line short, so its batch never left or its verdict is lost.
            if !text.ends_with(b"\n") {
                return Ok(history);
            }
            match serde_json::from_slice(&text) {
                Ok(Line::Sending(batch)) => drop(history.in_doubt.insert(history.length, batch)),
                Ok(Line::Sent(at)) => history.sent.extend(history.in_doubt.remove(&at)),
                Ok(Line::Refused(at)) => drop(history.in_doubt.remove(&at)),
                Ok(Line::Broken(at)) => drop(history.in_doubt.entry(at).and_modify(|batch| batch.stamp = None)),
                Err(_) => {
                    let cause = format!("{} is damaged, so it is unknown which dead letters were sent", path.display());
                    return Err(Problem::new(ErrorCode::Store, cause, "Delete it to have them all count as unsent."));
                }
            }
            history.length += text.len() as u64;
        }
    }
}

/// While one is open, no other klane can redrive the topic.
pub struct Ledger {
    /// With its length. `None` after a write that failed, which may have left part of a line.
    file: Mutex<Option<(File, u64)>>,
    path: PathBuf,
    stripped: bool,
    /// Of the letters that have been read and not yet sent.
    fingerprints: Mutex<HashMap<LetterOffset, Fingerprint>>,
}

impl Ledger {
    /// `length` is that of the history that the plan was made from.
    pub fn open(path: PathBuf, length: u64, stripped: bool) -> Result<Self, Problem> {
        let file = private().append(true).create(true).open(&path).map_err(|error| failed(&path, &error))?;
        let busy = |what: &str| {
            Problem::new(ErrorCode::Moved, format!("another redrive of this topic {what}"), "Run it again after that.")
        };
        file.try_lock().map_err(|_| busy("is running"))?;
        if LedgerContents::read(&path)?.length != length {
            return Err(busy("has run since the plan"));
        }
        let trimmed = file.set_len(length).and_then(|()| File::open(path.parent().unwrap_or(&path))?.sync_all());
        trimmed.map_err(|error| failed(&path, &error))?;
        Ok(Self { file: Mutex::new(Some((file, length))), path, stripped, fingerprints: Mutex::default() })
    }

    pub fn expect(&self, spot: LetterOffset, fingerprint: Fingerprint) {
        self.fingerprints.lock().insert(spot, fingerprint);
    }

    fn take_fingerprints(&self, letters: &[LetterOffset]) -> Vec<Fingerprint> {
        let mut known = self.fingerprints.lock();
        letters.iter().map(|spot| known.remove(spot)).collect::<Option<_>>().unwrap_or_default()
    }

    /// Gives where the line starts.
    async fn add(self: &Arc<Self>, entry: Line) -> Result<u64, Problem> {
        let ledger = self.clone();
        off_thread(move || {
            let mut slot = ledger.file.lock();
            let mut append = || {
                let (mut file, at) = slot.take().ok_or(io::Error::other("an earlier write failed"))?;
                let line = line(&entry)?;
                file.write_all(&line)?;
                // A verdict that a power cut loses only leaves its batch in doubt.
                if matches!(entry, Line::Sending(_)) {
                    file.sync_data()?;
                }
                *slot = Some((file, at + line.len() as u64));
                Ok(at)
            };
            append().map_err(|error| failed(&ledger.path, &error))
        })
        .await
    }

    pub async fn send(
        self: &Arc<Self>,
        log: &mut PartitionProducer<'_>,
        (topic, partition): (&str, i32),
        letters: Vec<LetterOffset>,
        records: &[OutgoingRecord],
    ) -> Result<i64, ChangeError> {
        let topic = topic.to_owned();
        let time = time::now_ms();
        let fingerprints = self.take_fingerprints(&letters);
        let batch =
            LedgerBatch { topic, partition, stamp: log.identity, time, stripped: self.stripped, letters, fingerprints };
        let at = self.add(Line::Sending(batch)).await.map_err(ChangeError::Refused)?;
        let outcome = log.append(records).await;
        // With no verdict on disk the batch is in doubt, which the next run settles.
        let _ = match outcome {
            Ok(_) => self.add(Line::Sent(at)).await,
            Err(ChangeError::Refused(_)) => self.add(Line::Refused(at)).await,
            Err(ChangeError::Unknown(_)) => Ok(at),
        };
        outcome
    }

    /// A refusal now says nothing of the first attempt, so the batch stays in doubt.
    pub async fn send_again(
        self: &Arc<Self>,
        mut log: PartitionProducer<'_>,
        at: u64,
        batch: &LedgerBatch,
        records: &[OutgoingRecord],
    ) -> Result<i64, ChangeError> {
        if records.len() != batch.letters.len() {
            let _ = self.add(Line::Broken(at)).await;
            let cause = "a batch that was in doubt cannot be sent again, since some of its dead letters are gone";
            return Err(ChangeError::Unknown(Problem::new(ErrorCode::Expired, cause, "Run it again for the others.")));
        }
        log.identity = batch.stamp;
        let first = log.append(records).await;
        let first = first
            .map_err(|(ChangeError::Refused(problem) | ChangeError::Unknown(problem))| ChangeError::Unknown(problem))?;
        let _ = self.add(Line::Sent(at)).await;
        Ok(first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_at_any_byte_never_makes_a_batch_that_left_count_as_unsent() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger");
        let batch = LedgerBatch {
            topic: "t".into(),
            partition: 0,
            stamp: None,
            time: 1,
            stripped: false,
            letters: vec![(0, 7)],
            fingerprints: vec![9],
        };
        let sending = line(&Line::Sending(batch)).unwrap();
        let sent = line(&Line::Sent(0)).unwrap();
        let whole = [sending.clone(), sent].concat();
        for length in 0..=whole.len() {
            std::fs::write(&path, &whole[..length]).unwrap();
            let history = LedgerContents::read(&path).unwrap();
            let expected =
                (usize::from((sending.len()..whole.len()).contains(&length)), usize::from(length == whole.len()));
            assert_eq!((history.in_doubt.len(), history.sent.len()), expected, "{length}");
        }
    }

    #[test]
    fn a_ledger_has_one_writer_whose_plan_is_fresh() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger");
        let refusal = |length| Ledger::open(path.clone(), length, false).err().unwrap().cause;
        assert!(refusal(5).contains("since the plan"));
        let _first = Ledger::open(path.clone(), 0, false).unwrap();
        assert!(refusal(0).contains("is running"));
    }
}
