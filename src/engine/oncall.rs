//! What is wrong: gathering the evidence for findings, and reading around a blocked commit.

mod commit_log;
mod reading;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
pub use reading::{Blockage, Place};

use super::{Engine, Need};
use crate::history::Standstills;
use crate::insight::{self, PATIENCE, PAUSES, Suspect};
use crate::lanes::evidence;
use crate::model::{Problem, time};
use crate::projection::evidence::{Evidence, Inquest, Next, Onset, Probe};
use crate::projection::{LaneId, PartitionOffsets, Snapshot};

/// A second read of the offsets is needed before anything can be looked into, so the first rounds come sooner.
const FIRST_RESTS: [u64; 3] = [3, 3, 5];
/// That are read often; and, of those with no members, that are looked into.
const MOST_SUSPECTS: usize = 32;
const INQUESTS_PER_ROUND: usize = 4;
const PROBES_PER_INQUEST: usize = 8;
/// Between two inquests into one group.
const RESPITE_MS: i64 = 60_000;
/// Between the reads of a command that watches.
const POLL: Duration = Duration::from_secs(1);
const LONGEST_WATCH: Duration = Duration::from_secs(20);

/// For a command that needs to see commits move.
pub struct Watch {
    pub only: Option<Arc<str>>,
    /// With none, it watches until nothing is undecided, within a limit.
    pub length: Option<Duration>,
    pub patience: Duration,
}

impl Engine {
    /// Keeps the evidence fresh for as long as the engine lives. Its pace is the clock's alone.
    pub(super) fn keep_inquiring(&self) {
        let (weak, mut commits) = (Arc::downgrade(&self.0), self.commits());
        let (projection, period) = (self.0.projection.clone(), self.0.settings.tuning.topology_period);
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
                    let undecided = engine.inquire(PATIENCE, &engine.standstills()).await;
                    engine.look_at_groups(undecided);
                }
                tokio::time::sleep(rests.next().unwrap_or(period)).await;
            }
        });
    }

    /// Reads what findings rest on, then the commits again and again. `told` gets the time that has passed.
    pub async fn watch(&self, watch: &Watch, mut told: impl FnMut(Duration, Duration)) -> Result<Snapshot, Problem> {
        let only = || watch.only.clone();
        let snapshot = self.read_once(Need::Findings { only: only() }).await?;
        // A publisher has been watching all along.
        if self.is_attached()
            || only().is_some_and(|name| snapshot.groups.as_ref().is_none_or(|it| !it.by_name.contains_key(&name)))
        {
            return Ok(snapshot);
        }
        let (began, longest) = (Instant::now(), watch.length.unwrap_or(LONGEST_WATCH));
        let history = self.load_standstills().await;
        self.inquire(watch.patience, &history).await;
        // A short watch on a busy machine still gets the reads that a verdict needs.
        let least_reads = longest.as_secs().min(PAUSES.into());
        for reads in 1.. {
            tokio::time::sleep(POLL.min(longest)).await;
            self.0.lanes.read_once(Need::Groups { only: only() }).await?;
            self.inquire(watch.patience, &history).await;
            let snapshot = self.snapshot();
            let is_over = watch.length.is_none() && is_settled(&snapshot, watch.patience);
            let has_read_enough = reads >= least_reads || snapshot.lanes.iter().any(|lane| lane.is_troubled());
            if is_over || (began.elapsed() >= longest && has_read_enough) {
                break;
            }
            told(began.elapsed(), longest);
        }
        // A second sample gives each topic's rate.
        self.0.lanes.read_rates().await;
        Ok(self.snapshot())
    }

    /// One round. Gives the groups that are worth reading often.
    async fn inquire(&self, patience: Duration, history: &Standstills) -> Vec<Arc<str>> {
        let mut evidence = evidence::gather(&self.0.admin, &self.snapshot(), time::now_ms()).await;
        for (group, backlogs) in &mut evidence.backlogs {
            for backlog in backlogs {
                let stood = history.since(group, &backlog.topic, backlog.partition, backlog.position);
                backlog.remembered = stood.map(|stood| Onset { millis: stood.since_ms, is_exact: stood.is_exact });
            }
        }
        self.0.lanes.publish(evidence);

        let snapshot = self.snapshot();
        let mut suspects = insight::suspects(&snapshot, patience);
        // Some clusters have thousands of groups that were abandoned.
        let attended = suspects.partition_point(|suspect| !suspect.is_deserted);
        suspects.truncate(attended + MOST_SUSPECTS);
        let known = snapshot.evidence.clone().unwrap_or_default();
        let is_due = |suspect: &&Suspect| {
            let last = known.inquests.get(&suspect.group);
            !suspect.unprobed.is_empty() && last.is_none_or(|last| known.read_at_ms - last.at_ms >= RESPITE_MS)
        };
        let due: Vec<&Suspect> = suspects.iter().filter(is_due).take(INQUESTS_PER_ROUND).collect();
        if !due.is_empty() {
            let mut evidence = Evidence::clone(&known);
            for suspect in due {
                evidence.inquests.insert(suspect.group.clone(), Arc::new(self.inquest(&snapshot, suspect).await));
            }
            self.0.lanes.publish(evidence);
        }
        suspects
            .into_iter()
            .filter(|suspect| suspect.is_undecided)
            .map(|suspect| suspect.group)
            .take(MOST_SUSPECTS)
            .collect()
    }

    async fn inquest(&self, snapshot: &Snapshot, suspect: &Suspect) -> Inquest {
        let unprobed = &suspect.unprobed[..suspect.unprobed.len().min(PROBES_PER_INQUEST)];
        let asking: Vec<_> = unprobed.iter().map(|of| self.probe(of)).collect();
        let probes = join_all(asking).await.into_iter().flatten().collect();
        let mut inquest = Inquest { at_ms: time::now_ms(), probes, ..Inquest::default() };
        let earlier = snapshot.evidence.as_ref().and_then(|evidence| evidence.inquests.get(&suspect.group));
        if inquest.probes.iter().any(|probe| !matches!(probe.next, Next::Nothing { .. })) {
            inquest.lack = self.read_commit_log(snapshot, &suspect.group, &mut inquest).await.err();
        }
        if let Some(earlier) = earlier {
            let is_new = |it: &Probe| unprobed.iter().any(|of| (&of.topic, of.partition) == (&it.topic, it.partition));
            inquest.probes.extend(earlier.probes.iter().filter(|probe| !is_new(probe)).cloned());
            inquest.usual_pause = inquest.usual_pause.or(earlier.usual_pause);
        }
        inquest.probes.sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
        inquest
    }

    async fn probe(&self, of: &PartitionOffsets) -> Option<Probe> {
        let (committed, end) = (of.committed?, of.end?);
        let next = match self.records_from(&of.topic, of.partition, committed, 1).await {
            Ok((records, summary)) => match records.first() {
                Some(record) => Next::Record { millis: record.millis() },
                None if summary.complete() => Next::Nothing { end },
                None => Next::Unknown,
            },
            Err(_) => Next::Unknown,
        };
        Some(Probe { topic: of.topic.clone(), partition: of.partition, committed, next, logged: None })
    }
}

/// Whether watching for longer is unlikely to change the findings.
fn is_settled(snapshot: &Snapshot, patience: Duration) -> bool {
    let lacks_outlook = |row: &insight::GroupRow| {
        let offsets = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(&row.group.name));
        let moves = offsets.is_some_and(|offsets| !offsets.course.waypoints.is_empty());
        moves && row.behind >= Some(patience) && row.outlook.is_none()
    };
    let is_rebalancing = |row: &insight::GroupRow| row.group.is_rebalancing();
    insight::suspects(snapshot, patience).iter().all(|suspect| !suspect.is_undecided)
        && !insight::group_rows(snapshot, None).iter().any(|row| lacks_outlook(row) || is_rebalancing(row))
}
