//! Turns snapshots into history, a turn at a time. Of several klanes on one cluster, one records.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::last_seen::{LastSeen, ObservedAt, Viewer};
use super::sample::sample;
use super::store::{HistoryError, HistoryStore, HistoryWriter, LAST_SEEN, STALLS};
use super::{ChangeKind, ClusterChange, RecordedStalls, Series, facts};
use crate::config::Tuning;
use crate::config::history::HistoryConfig;
use crate::model::{Problem, time};
use crate::projection::{LaneId, Snapshot, Watermarks};

/// With nothing new, this is how often the time of the last look is saved.
const CONFIRM_MS: u64 = 300_000;
/// How often a klane that does not record reads the stalls of the one that does.
const FOLLOW_MS: u64 = 30_000;
/// A sample that is later than this was held up, as by a suspension, and what lies before it was not watched.
const LATENESS: Duration = Duration::from_secs(5);
/// Two readings of one instant differ by this much on the wall clock.
const JITTER_MS: i64 = 50;

/// The time on both clocks: the projection's ages are instants, and what is stored is in epoch milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    pub instant: Instant,
    pub millis: i64,
}

impl Clocks {
    pub fn read() -> Self {
        Self { instant: Instant::now(), millis: time::now_ms() }
    }

    pub(super) fn millis_at(self, then: Instant) -> i64 {
        self.millis - self.instant.saturating_duration_since(then).as_millis() as i64
    }
}

/// What the one that records holds in memory.
#[derive(Default)]
struct RecorderState {
    last_seen: LastSeen,
    /// When `known` was saved. `None` while it has news.
    saved_at: Option<i64>,
    /// By kind: the table that was last compared.
    compared: [Option<facts::WeakTable>; ChangeKind::ALL.len()],
    /// Until these are on disk no more are looked for, and `known` is not saved.
    unwritten: Vec<ClusterChange>,
    last_sample: Option<(Option<Arc<Watermarks>>, Clocks)>,
    series: Option<Arc<[Series]>>,
    saved_stalls: RecordedStalls,
}

/// Turns snapshots into history.
pub struct Recorder {
    store: HistoryStore,
    writer: HistoryWriter,
    config: HistoryConfig,
    tuning: Tuning,
    viewer: Viewer,
    memory: RecorderState,
    stalls: Arc<RecordedStalls>,
    followed_at: Option<i64>,
}

impl HistoryStore {
    pub fn stalls(&self) -> Result<RecordedStalls, Problem> {
        self.upgrade().and_then(|()| self.load(STALLS)).map_err(|error| self.problem(&error))
    }
}

impl Recorder {
    pub fn new(store: HistoryStore, config: HistoryConfig, tuning: Tuning, viewer: Viewer) -> Self {
        let writer = HistoryWriter::new(store.clone());
        let memory = RecorderState::default();
        let stalls = Arc::default();
        Self { store, writer, config, tuning, viewer, memory, stalls, followed_at: None }
    }

    pub fn store(&self) -> &HistoryStore {
        &self.store
    }

    pub fn stalls(&self) -> &Arc<RecordedStalls> {
        &self.stalls
    }

    /// In place of a turn. The next starts from what is on disk then, as if another klane had recorded.
    pub fn pause(&mut self) {
        (self.writer, self.memory) = (HistoryWriter::new(self.store.clone()), RecorderState::default());
    }

    /// Call it about once a second. It blocks on the disk, and says whether this klane is the one that records.
    pub fn turn(&mut self, snapshot: &Snapshot, now: Clocks) -> Result<bool, Problem> {
        self.try_turn(snapshot, now).map_err(|error| self.store.problem(&error))
    }

    fn try_turn(&mut self, snapshot: &Snapshot, now: Clocks) -> Result<bool, HistoryError> {
        // One that has lost the cluster leaves the recording to any that has not.
        let sees_cluster = snapshot.lane(LaneId::Topology).is_some_and(|lane| lane.read_at.is_some() && !lane.stale);
        let claim = if self.config.record && sees_cluster { self.writer.claim(now.millis)? } else { None };
        let Some(claim) = claim else {
            self.memory.last_sample.take_if(|_| !sees_cluster);
            if self.followed_at.is_none_or(|at| at.abs_diff(now.millis) >= FOLLOW_MS) {
                self.store.upgrade()?;
                self.stalls = Arc::new(self.store.load(STALLS)?);
                self.followed_at = Some(now.millis);
            }
            return Ok(false);
        };
        if claim.is_new {
            let (last_seen, saved_stalls): (_, RecordedStalls) =
                (self.store.load(LAST_SEEN)?, self.store.load(STALLS)?);
            self.stalls = Arc::new(saved_stalls.clone());
            self.memory = RecorderState { last_seen, saved_stalls, ..RecorderState::default() };
        }
        self.writer.renew(&claim, now.millis)?;
        let noted = self.note_changes(snapshot, now);
        let sampled = self.sample(snapshot, now);
        if !matches!((&noted, &sampled), (Ok(false), Ok(false))) {
            self.store.downsample(self.config.budget, now.millis)?;
        }
        noted.and(sampled).map(|_| true)
    }

    /// Says whether it wrote.
    fn note_changes(&mut self, snapshot: &Snapshot, now: Clocks) -> Result<bool, HistoryError> {
        let memory = &mut self.memory;
        let kinds = if memory.unwritten.is_empty() { &ChangeKind::ALL[..] } else { &[] };
        for (&kind, compared) in kinds.iter().zip(&mut memory.compared) {
            let Some(table) = facts::table_of(kind, snapshot) else { continue };
            let lane = snapshot.lane(facts::lane_of(kind));
            let began =
                |at| now.millis_at(at) - lane.and_then(|health| health.duration).unwrap_or_default().as_millis() as i64;
            let Some(read_at) = lane.and_then(|lane| lane.read_at).map(began) else { continue };
            if compared.as_ref().is_some_and(|old| old.ptr_eq(&table)) {
                memory.last_seen.confirm(kind, read_at);
                continue;
            }
            // The klane that recorded before may have seen a later state than this table's.
            if memory.last_seen.seen_at(kind).is_some_and(|seen| read_at + JITTER_MS < seen && seen <= now.millis) {
                continue;
            }
            let Some(observation) = facts::observe(kind, snapshot) else { continue };
            let observed = ObservedAt { read_at, noticed_at: now.millis, viewer: self.viewer };
            if memory.last_seen.learn(kind, observation, observed, &mut memory.unwritten) {
                memory.saved_at = None;
            }
            *compared = Some(table);
        }
        if memory.saved_at.is_some_and(|at| at.abs_diff(now.millis) < CONFIRM_MS) {
            return Ok(false);
        }
        self.writer.add_changes(&memory.unwritten)?;
        memory.unwritten = Vec::new();
        self.store.save(LAST_SEEN, &memory.last_seen)?;
        memory.saved_at = Some(now.millis);
        Ok(true)
    }

    /// Says whether it wrote.
    fn sample(&mut self, snapshot: &Snapshot, now: Clocks) -> Result<bool, HistoryError> {
        let memory = &mut self.memory;
        let period = self.config.sample_period;
        let waited = |then: &Clocks| now.instant.saturating_duration_since(then.instant);
        if memory.last_sample.as_ref().is_some_and(|(_, then)| waited(then) < period) {
            return Ok(false);
        }
        // By the wall clock, since instants stand still while a laptop sleeps.
        let is_on_time =
            |then: &Clocks| (1..=(period + LATENESS).as_millis() as i64).contains(&(now.millis - then.millis));
        let before =
            memory.last_sample.replace((snapshot.watermarks.clone(), now)).filter(|(_, then)| is_on_time(then));
        let stalls = self.stalls.after(snapshot, now);
        if stalls != *self.stalls {
            self.stalls = Arc::new(stalls);
        }
        if let Some(before) = &before {
            let period = sample(before, (snapshot, now), memory.series.as_ref(), &self.tuning);
            memory.series = Some(period.series.clone());
            self.writer.add_sample(&period)?;
        }
        let lasting = self.stalls.lasting(now.millis);
        if lasting != memory.saved_stalls {
            self.store.save(STALLS, &lasting)?;
            memory.saved_stalls = lasting;
        }
        Ok(true)
    }
}
