//! What is wrong: gathering the evidence for findings, and reading around a blocked commit.

mod commit_log;
mod reading;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt, stream};

pub use reading::{Blockage, GroupPartition};

use super::{Engine, LaneNeeds};
use crate::cluster::history::RecordedStalls;
use crate::diagnosis::answers::{self, AnswerResult};
use crate::diagnosis::{self, CheckOptions, Findings, GroupDiagnosis, PATIENCE, PAUSES, SuspectGroup};
use crate::model::{Problem, off_thread, supervised, time};
use crate::projection::evidence::{AGES, Evidence, GroupProbe, NextRecord, OpenTransaction, PartitionProbe};
use crate::projection::{LaneId, Offsets, PartitionOffsets, Snapshot};

/// Most commits are looked into only after a second read, so the first rounds come sooner.
const FIRST_RESTS: [u64; 3] = [3, 3, 5];
/// That are read often; and, of those with no members, that are looked into.
const MOST_SUSPECTS: usize = 32;
/// In one round: the groups whose past commits are read, and the commits whose record is.
const COMMIT_LOGS_PER_ROUND: usize = 4;
const PROBES_PER_ROUND: usize = 128;
const PROBES_AT_ONCE: usize = 8;
/// Between two reads of one group's past commits.
const COMMIT_LOG_PAUSE_MS: i64 = 60_000;
/// Between the reads of a command that watches.
pub(super) const POLL: Duration = Duration::from_secs(1);
const LONGEST_WATCH: Duration = Duration::from_secs(20);

/// For tables that are read once, and so must be watched for commits to be seen moving.
pub struct WatchOptions<Told> {
    /// With none, it watches until nothing is undecided, within a limit.
    pub length: Option<Duration>,
    /// Gets the time that has passed, and the most that it may take.
    pub told: Told,
}

impl WatchOptions<fn(Duration, Duration)> {
    pub fn silent(length: Option<Duration>) -> Self {
        Self { length, told: |_, _| {} }
    }
}

impl Engine {
    /// Keeps the evidence fresh for as long as the engine lives. Its pace is the clock's alone.
    pub(super) fn keep_probing(&self) {
        let weak = Arc::downgrade(&self.0);
        let mut commits = self.commits();
        let projection = self.0.projection.clone();
        let period = self.0.settings.tuning.topology_period;
        self.0.runtime.spawn(async move {
            let mut rests = FIRST_RESTS.into_iter().map(|seconds| Duration::from_secs(seconds).min(period));
            while weak.strong_count() > 0 {
                let snapshot = projection.snapshot();
                let is_cut_off = snapshot.lane(LaneId::Topology).is_some_and(|topology| topology.stale);
                if snapshot.offsets.is_none() || snapshot.watermarks.is_none() || is_cut_off {
                    let _ = tokio::time::timeout(period, commits.next()).await;
                    continue;
                }
                if let Some(engine) = weak.upgrade().map(Engine).filter(|engine| !engine.is_attached()) {
                    let undecided = engine.probe_groups(PATIENCE, &engine.stalls()).await;
                    engine.look_at_groups(undecided);
                }
                tokio::time::sleep(rests.next().unwrap_or(period)).await;
            }
        });
    }

    /// What is wrong. It is complete only if everything has been judged.
    pub async fn check(
        &self,
        check: CheckOptions,
        watch: WatchOptions<impl FnMut(Duration, Duration)>,
    ) -> AnswerResult<Findings> {
        let longest = watch.length.unwrap_or(LONGEST_WATCH);
        let watching = self.watch(check.only.clone(), check.patience, watch);
        let (snapshot, ()) = tokio::try_join!(watching, self.watch_connect(&check, longest).map(Ok))?;
        let snapshot = self.with_latest_connectors(snapshot);
        off_thread(move || answers::check(&snapshot, &check)).await
    }

    /// Running lanes then read the group often for a while.
    pub async fn lag(
        &self,
        name: &str,
        patience: Duration,
        watch: WatchOptions<impl FnMut(Duration, Duration)>,
    ) -> AnswerResult<GroupDiagnosis> {
        let answer = answers::lag(&self.watch(Some(name.into()), patience, watch).await?, name, patience)?;
        self.look_at_groups([answer.value.detail.row.group.name.clone()]);
        Ok(answer)
    }

    /// Reads what findings rest on, then the commits again and again.
    async fn watch(
        &self,
        only: Option<Arc<str>>,
        patience: Duration,
        WatchOptions { length, mut told }: WatchOptions<impl FnMut(Duration, Duration)>,
    ) -> Result<Snapshot, Problem> {
        let snapshot = self.tables(LaneNeeds::Findings { only: only.clone() }).await?;
        let is_missing =
            |name: &Arc<str>| snapshot.groups.as_ref().is_none_or(|groups| !groups.by_name.contains_key(name));
        // Lanes, or a publisher's, have been watching all along.
        if self.is_live() || self.is_attached() || only.as_ref().is_some_and(is_missing) {
            return Ok(snapshot);
        }
        let began = Instant::now();
        let longest = length.unwrap_or(LONGEST_WATCH);
        let history = self.load_standstills().await;
        self.probe_groups(patience, &history).await;
        // A short watch on a busy machine still gets the reads that a verdict needs.
        let least_reads = longest.as_secs().min(PAUSES.into());
        for reads in 1.. {
            tokio::time::sleep(POLL.min(longest)).await;
            self.0.lanes.read_once(LaneNeeds::Groups { only: only.clone() }).await?;
            self.probe_groups(patience, &history).await;
            let snapshot = self.snapshot();
            let has_read_enough = reads >= least_reads
                || snapshot.lanes.iter().any(|lane| lane.id != LaneId::Connect && lane.is_troubled());
            if (length.is_none() && is_settled(&snapshot, only.as_deref(), patience))
                || (began.elapsed() >= longest && has_read_enough)
            {
                break;
            }
            told(began.elapsed(), longest);
        }
        // A second sample gives each topic's rate.
        self.0.lanes.read_rates(only.is_none()).await;
        Ok(self.snapshot())
    }

    /// One round. Gives the groups that are worth reading often.
    async fn probe_groups(&self, patience: Duration, history: &RecordedStalls) -> Vec<Arc<str>> {
        supervised("gathering the evidence", self.gather_evidence(patience, history)).await.unwrap_or_else(|problem| {
            // The next round starts afresh, and until then no answer that needs evidence is complete.
            self.0.lanes.publish(Evidence { errors: vec![(AGES, problem)], ..Evidence::default() });
            Vec::new()
        })
    }

    async fn gather_evidence(&self, patience: Duration, history: &RecordedStalls) -> Vec<Arc<str>> {
        self.0.lanes.publish(self.0.lanes.gather_evidence(history, time::now_ms()).await);
        let snapshot = self.snapshot();
        let mut suspects = diagnosis::suspects(&snapshot, patience);
        // Some clusters have thousands of groups that were abandoned.
        let with_members = suspects.partition_point(|suspect| !suspect.is_abandoned);
        suspects.truncate(with_members + MOST_SUSPECTS);
        if let Some(evidence) = self.probe_suspects(&snapshot, &suspects).await {
            self.0.lanes.publish(evidence);
        }
        let undecided = suspects.into_iter().filter(|suspect| suspect.is_undecided);
        undecided.map(|suspect| suspect.group).take(MOST_SUSPECTS).collect()
    }

    /// The groups and their commits. Where those are read once, it adds what one read can tell of the groups that have
    /// members and lag. That evidence is not published, since a check would take it for a whole round.
    pub(super) async fn judged_groups(&self, only: Option<Arc<str>>) -> Result<Snapshot, Problem> {
        let mut snapshot = self.tables(LaneNeeds::Groups { only }).await?;
        let (Some(topology), Some(groups), Some(offsets)) = (&snapshot.topology, &snapshot.groups, &snapshot.offsets)
        else {
            return Ok(snapshot);
        };
        if self.is_live() || self.is_attached() {
            return Ok(snapshot);
        }
        let mut attended = Offsets::clone(offsets);
        attended.groups.retain(|name, _| groups.by_name.get(name).is_some_and(|group| group.has_members()));
        snapshot.evidence = Some(Arc::new(self.0.lanes.date_backlogs(topology, &attended).await));
        let mut suspects = diagnosis::suspects(&snapshot, PATIENCE);
        suspects.retain(|suspect| attended.groups.contains_key(&suspect.group));
        let probed = self.probe_suspects(&snapshot, &suspects).await;
        Ok(Snapshot { evidence: probed.map(Arc::new).or(snapshot.evidence), ..snapshot })
    }

    /// The snapshot's evidence, with a closer look at as many as one round allows. `None` if none was due.
    async fn probe_suspects(&self, snapshot: &Snapshot, suspects: &[SuspectGroup<'_>]) -> Option<Evidence> {
        let known = snapshot.evidence.as_deref()?;
        let last = |suspect: &SuspectGroup| known.group_probes.get(&suspect.group);
        let is_due = |suspect: &&SuspectGroup| {
            let is_resting =
                |last: &Arc<GroupProbe>| needs_commit_log(last) && known.read_at_ms - last.at_ms < COMMIT_LOG_PAUSE_MS;
            !suspect.unprobed.is_empty() && !last(suspect).is_some_and(is_resting)
        };
        let mut due: Vec<&SuspectGroup> = suspects.iter().filter(is_due).collect();
        // Otherwise a few that can never be settled would take every turn.
        due.sort_by_key(|suspect| (suspect.is_abandoned, last(suspect).is_some()));
        let mut evidence = (!due.is_empty()).then(|| known.clone())?;
        let mut logs = 0;
        let mut probes = 0;
        for suspect in due {
            let group_probe = self.group_probe(snapshot, suspect).await;
            logs += usize::from(needs_commit_log(&group_probe));
            probes += suspect.unprobed.len();
            evidence.group_probes.insert(suspect.group.clone(), Arc::new(group_probe));
            if logs >= COMMIT_LOGS_PER_ROUND || probes >= PROBES_PER_ROUND {
                break;
            }
        }
        Some(evidence)
    }

    async fn group_probe(&self, snapshot: &Snapshot, suspect: &SuspectGroup<'_>) -> GroupProbe {
        let unprobed = &suspect.unprobed;
        let asking: Vec<_> = unprobed.iter().map(|of| self.probe(of)).collect();
        let probes =
            stream::iter(asking).buffered(PROBES_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten().collect();
        let mut group_probe = GroupProbe { at_ms: time::now_ms(), probes, ..GroupProbe::default() };
        let earlier = snapshot.evidence.as_ref().and_then(|evidence| evidence.group_probes.get(&suspect.group));
        if needs_commit_log(&group_probe) {
            group_probe.error = self.read_commit_log(snapshot, &suspect.group, &mut group_probe).await.err();
        }
        if let Some(earlier) = earlier {
            let is_new = |probe: &PartitionProbe| {
                unprobed.iter().any(|of| (&of.topic, of.partition) == (&probe.topic, probe.partition))
            };
            let offsets = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(&suspect.group));
            let commit = |probe: &PartitionProbe| offsets?.partition(&probe.topic, probe.partition)?.committed;
            let still_holds = |probe: &&PartitionProbe| !is_new(probe) && commit(probe) == Some(probe.committed);
            group_probe.probes.extend(earlier.probes.iter().filter(still_holds).cloned());
            group_probe.usual_pause = group_probe.usual_pause.or(earlier.usual_pause);
        }
        group_probe.probes.sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
        group_probe
    }

    async fn probe(&self, of: &PartitionOffsets) -> Option<PartitionProbe> {
        let committed = of.committed?;
        let end = of.end?;
        let next = match self.records_from(&of.topic, of.partition, committed, 1).await {
            Ok((records, summary)) => match records.first() {
                Some(record) => NextRecord::Record { millis: record.millis() },
                None if summary.complete() => NextRecord::Nothing { end },
                None => NextRecord::Unknown,
            },
            Err(_) => NextRecord::Unknown,
        };
        Some(PartitionProbe { topic: of.topic.clone(), partition: of.partition, committed, next, logged: None })
    }
}

/// Whether watching for longer could add nothing.
fn is_settled(snapshot: &Snapshot, only: Option<&str>, patience: Duration) -> bool {
    let matters = |open: &OpenTransaction| {
        let reads_it = |group| snapshot.offsets.as_ref()?.groups.get(group)?.partition(&open.topic, open.partition);
        only.is_none_or(|group| reads_it(group).is_some())
    };
    diagnosis::suspects(snapshot, patience).iter().all(|suspect| !suspect.is_undecided)
        && !diagnosis::undated_transactions(snapshot, patience).any(matters)
}

/// A group that stands only before markers has no past worth reading.
fn needs_commit_log(group_probe: &GroupProbe) -> bool {
    group_probe.probes.iter().any(|probe| !matches!(probe.next, NextRecord::Nothing { .. }))
}
