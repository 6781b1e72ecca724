//! What becomes of a log whose fetch failed: its leader is looked up again until it answers or the time is up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;

use super::replies::FetchEvent;
use super::{LogSource, RangeReader, ReadError};
use crate::kafka::{Client, KafkaError, OffsetSpec, PartitionRef};

const PAUSES_MS: [u64; 5] = [0, 50, 150, 400, 500];

/// A log whose fetches fail, and how far its recovery has got.
pub struct FailureState {
    pub error: KafkaError,
    pub attempts: usize,
    since: Instant,
    leaderless_since: Option<Instant>,
    stage: RecoveryStage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RecoveryStage {
    ToLocate,
    Locating,
    Retrying,
}

impl FailureState {
    pub fn may_retry(&self) -> bool {
        self.stage == RecoveryStage::Retrying
    }
}

/// What a log's leader says of it now.
pub struct LogLocation {
    leader: i32,
    leader_epoch: Option<i32>,
    start: i64,
    cut: Option<i64>,
}

/// Any failure of tiered storage comes as `UnknownServerError`.
fn may_pass(error: &KafkaError) -> bool {
    use KafkaError::{NoLeader, NoRecords, Refused, Timeout};
    use ResponseError::{OffsetOutOfRange, UnknownServerError};
    error.is_passing()
        || matches!(error, NoLeader | NoRecords | Timeout { .. } | Refused(OffsetOutOfRange | UnknownServerError))
}

impl RangeReader {
    /// `since` is when the request that failed was sent.
    pub(super) fn fail(&mut self, log: usize, error: KafkaError, since: Instant) {
        if !may_pass(&error) {
            return self.give_up(log, ReadError::Failed(error));
        }
        self.discard_after_hole(log);
        self.failing.insert(log);
        let first = FailureState {
            error: error.clone(),
            attempts: 0,
            since,
            leaderless_since: None,
            stage: RecoveryStage::ToLocate,
        };
        let failing = self.logs[log].failing.get_or_insert(first);
        if failing.may_retry() {
            (failing.error, failing.stage) = (error, RecoveryStage::ToLocate);
        }
    }

    pub(super) fn give_up(&mut self, log: usize, error: ReadError) {
        self.failing.remove(&log);
        (self.logs[log].failing, self.logs[log].error) = (None, Some(error));
    }

    /// Those pieces would take up the budget of healthy logs for as long as this one fails.
    pub(super) fn discard_after_hole(&mut self, log: usize) {
        let pieces = self.logs[log].pieces.as_mut();
        let charges = pieces.and_then(|pieces| pieces.first_missing().map(|hole| pieces.discard_from(hole)));
        self.release(charges.unwrap_or_default());
    }

    /// The logs of each broker are looked up apart, so that a silent one holds up no other.
    pub(super) fn recover(&mut self) {
        let mut by_leader: BTreeMap<Option<i32>, (usize, Vec<_>)> = BTreeMap::new();
        for &log in &self.failing {
            let state = &mut self.logs[log];
            let Some(failing) = state.failing.as_mut().filter(|failing| failing.stage == RecoveryStage::ToLocate)
            else {
                continue;
            };
            let (attempts, sources) = by_leader.entry(state.source.partition.leader).or_default();
            *attempts = failing.attempts.max(*attempts);
            (failing.stage, failing.attempts) = (RecoveryStage::Locating, failing.attempts + 1);
            sources.push((log, state.source.clone()));
        }
        for (attempts, sources) in by_leader.into_values() {
            let client = self.client.clone();
            let events = self.sender.clone();
            let locating = async move {
                tokio::time::sleep(Duration::from_millis(PAUSES_MS[attempts.min(PAUSES_MS.len() - 1)])).await;
                let (logs, sources): (Vec<usize>, Vec<LogSource>) = sources.into_iter().unzip();
                let _ =
                    events.send(FetchEvent::Located(logs.into_iter().zip(locate(&client, &sources).await).collect()));
            };
            self.tasks.spawn_on(locating, &self.runtime);
        }
    }

    pub(super) fn relocate(&mut self, log: usize, found: Result<LogLocation, KafkaError>) {
        let state = &mut self.logs[log];
        let Some(failing) = state.failing.as_mut().filter(|failing| failing.stage == RecoveryStage::Locating) else {
            return;
        };
        let Some(pieces) = &mut state.pieces else { return };
        let is_leaderless = matches!(found, Err(KafkaError::NoLeader));
        failing.leaderless_since = is_leaderless.then(|| failing.leaderless_since.unwrap_or_else(Instant::now));
        // A controller elects at once if any replica can lead, so a partition with no leader is not waited for long.
        let is_late = failing.since.elapsed() >= self.limits.retry
            || failing.leaderless_since.is_some_and(|since| since.elapsed() >= self.limits.silence);
        let fatal = match found {
            Ok(LogLocation { cut: Some(cut), .. }) if cut < pieces.wanted_end() => {
                Some(ReadError::Failed(KafkaError::LogCut))
            }
            Ok(LogLocation { start, .. }) if pieces.first_missing().is_some_and(|offset| offset < start) => {
                Some(ReadError::Expired { start })
            }
            Ok(LogLocation { leader, leader_epoch, .. }) => {
                let has_moved = state.source.partition.leader.replace(leader) != Some(leader);
                (state.source.leader_epoch, failing.stage) = (leader_epoch, RecoveryStage::Retrying);
                match &failing.error {
                    // A new leader's end can lag for a moment, but not for this long.
                    KafkaError::Refused(ResponseError::OffsetOutOfRange)
                        if failing.since.elapsed() >= self.limits.silence =>
                    {
                        Some(ReadError::Failed(KafkaError::LogCut))
                    }
                    error => (is_late && !has_moved).then(|| ReadError::Failed(error.clone())),
                }
            }
            Err(error) if is_late || !may_pass(&error) => Some(ReadError::Failed(error)),
            Err(error) => {
                (failing.error, failing.stage) = (error, RecoveryStage::ToLocate);
                None
            }
        };
        if let Some(error) = fatal {
            self.give_up(log, error);
        }
        self.resume(log);
    }
}

async fn locate(client: &Client, sources: &[LogSource]) -> Vec<Result<LogLocation, KafkaError>> {
    let topics: BTreeSet<Arc<str>> = sources.iter().map(|source| source.partition.topic.clone()).collect();
    let metadata = match client.metadata(Some(&Vec::from_iter(topics))).await {
        Ok(metadata) => metadata,
        Err(error) => return sources.iter().map(|_| Err(error.clone())).collect(),
    };
    let leader = |source: &LogSource| {
        let PartitionRef { topic, partition, .. } = &source.partition;
        if metadata.topic(topic)?.id != source.topic_id {
            return Err(KafkaError::NoTopic(topic.clone()));
        }
        let found = metadata.partition(topic, *partition)?;
        Ok((found.leader.ok_or(KafkaError::NoLeader)?, found.leader_epoch))
    };
    let leaders: Vec<Result<(i32, Option<i32>), KafkaError>> = sources.iter().map(leader).collect();
    let partitions: Vec<PartitionRef> = (sources.iter().zip(&leaders))
        .map(|(source, found)| PartitionRef {
            leader: found.as_ref().ok().map(|&(leader, _)| leader),
            ..source.partition.clone()
        })
        .collect();
    let marks: Vec<_> = partitions
        .iter()
        .zip(sources)
        .filter_map(|(partition, source)| Some((partition.clone(), source.mark?)))
        .collect();
    let (starts, cuts) = tokio::join!(client.log_offsets(&partitions, OffsetSpec::Start), client.cuts(&marks));
    let mut cuts = cuts.into_iter();
    let location = |((source, found), start): ((&LogSource, Result<_, KafkaError>), Result<i64, KafkaError>)| {
        let cut = source.mark.and_then(|_| cuts.next()).unwrap_or(Ok(None));
        let (leader, leader_epoch) = found?;
        Ok(LogLocation { leader, leader_epoch, start: start?, cut: cut? })
    };
    sources.iter().zip(leaders).zip(starts).map(location).collect()
}
