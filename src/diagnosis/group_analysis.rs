//! One group's offsets joined with the evidence: how old its lag is, and what a stalled commit means.
//!
//! A fixed time cannot tell a stuck consumer from one that commits every ten minutes. So a stall is held against
//! the pauses that this group is known to make, and where none are known the verdict is that it is unknown.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::projection::evidence::{Backlog, GroupProbe, NextRecord, OpenTransaction, PartitionProbe, StartTime};
use crate::projection::{Group, GroupKind, GroupOffsets, Member, PartitionOffsets, Snapshot, Stall};

/// How long anything may last before it is remarked on: six times the clients' default commit interval.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// A stall is out of the ordinary at this many usual pauses.
pub const PAUSES: u32 = 3;
/// In multiples of the patience: a stall that not even an unknown cadence or a backlog elsewhere is taken to explain.
pub(super) const LONG: u32 = 30;

/// What a commit that has stopped moving is taken to mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StallVerdict {
    /// Within what this group usually does, or too short to matter.
    Ordinary,
    /// Its member is working off a backlog in another partition, and consumers take them in turns.
    Queued,
    /// An open transaction hides what follows from `read_committed` consumers.
    Held,
    /// Nothing says how often this group commits.
    Unknown,
    /// The same, but it has lasted very long.
    Stalled,
    Stuck,
    /// Nobody is there to read it.
    Unattended,
}

impl StallVerdict {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What tells when something began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StallSource {
    Watched,
    History,
    #[strum(serialize = "__consumer_offsets")]
    CommitLog,
    Coordinator,
    Producer,
}

impl StallSource {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// When something began, and how that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StallStart {
    pub onset: StartTime,
    pub source: StallSource,
    /// Up to the read that it rests on.
    pub length: Duration,
}

impl StallStart {
    pub(super) fn new(onset: StartTime, source: StallSource, now_ms: i64) -> Self {
        Self { onset, source, length: between(onset.millis, now_ms) }
    }

    /// Given its onset as the front end writes times.
    pub fn words(&self, time: &str) -> String {
        let source = match self.source {
            StallSource::Watched => "as watched",
            StallSource::History => "from klane's history",
            StallSource::CommitLog => "from __consumer_offsets",
            StallSource::Coordinator => "from its coordinator",
            StallSource::Producer => "from its last record",
        };
        format!("since {}{time}, {source}", if self.onset.is_exact { "" } else { "at least " })
    }

    /// `12m`, or `at least 12m`.
    pub fn span(&self) -> String {
        format!("{}{}", if self.onset.is_exact { "" } else { "at least " }, lateness(self.length))
    }
}

/// A stalled commit with something after it.
#[derive(Clone, Copy, Debug)]
pub struct StallAnalysis {
    pub verdict: StallVerdict,
    pub since: StallStart,
    /// The longer of that and the age of the record there, if that is known.
    pub waited: Duration,
    pub usual: Option<UsualPause>,
    /// How often the same offset was committed again.
    pub repeats: u64,
}

/// The usual time between a group's commits.
#[derive(Clone, Copy, Debug)]
pub enum UsualPause {
    Own(Duration),
    OfOtherPartitions(Duration),
}

impl UsualPause {
    /// From this long on, a stall is out of the ordinary.
    pub(super) fn bar(self) -> Duration {
        let (Self::Own(pause) | Self::OfOtherPartitions(pause)) = self;
        pause.saturating_mul(PAUSES)
    }
}

/// In whole seconds at the finest, since commits are read no more often.
pub fn lateness(duration: Duration) -> String {
    if duration.as_secs() == 0 { "0s".to_owned() } else { crate::model::text::span(duration) }
}

pub(super) fn between(from_ms: i64, to_ms: i64) -> Duration {
    Duration::from_millis(u64::try_from(to_ms.saturating_sub(from_ms)).unwrap_or(0))
}

/// One group's offsets, joined with the evidence.
pub(super) struct GroupAnalysis<'a> {
    pub snapshot: &'a Snapshot,
    pub group: &'a Group,
    pub offsets: &'a GroupOffsets,
    pub group_probe: Option<&'a GroupProbe>,
    pub patience: Duration,
    backlogs: &'a [Backlog],
    /// Only a group with something wrong pays for it.
    peers: OnceCell<Peers<'a>>,
    stalls: OnceCell<Vec<(&'a PartitionOffsets, StallAnalysis)>>,
}

struct Peers<'a> {
    owners: HashMap<(&'a str, i32), &'a Member>,
    topics: Option<BTreeSet<&'a str>>,
    /// The longest usual pause of the partitions that are level, and when one of them last moved.
    level: Option<(Duration, Instant)>,
    /// Whether each of those has moved by the next read, whenever records waited in it.
    is_faster_than_reads: bool,
    /// By member id: when it last committed in a partition that has a backlog.
    busy: HashMap<&'a str, Instant>,
    /// The same for a partition where it keeps up.
    keeping_up: HashMap<&'a str, Instant>,
}

impl<'a> GroupAnalysis<'a> {
    pub fn of(snapshot: &'a Snapshot, group: &'a Group, patience: Duration) -> Option<Self> {
        let offsets = snapshot.offsets.as_ref()?.groups.get(&group.name)?;
        let evidence = snapshot.evidence.as_deref();
        let backlogs = evidence.and_then(|evidence| evidence.backlogs.get(&group.name)).map_or(&[][..], Arc::as_ref);
        let group_probe =
            evidence.and_then(|evidence| evidence.group_probes.get(&group.name)).map(|group_probe| &**group_probe);
        let (peers, stalls) = Default::default();
        Some(Self { snapshot, group, offsets, group_probe, patience, backlogs, peers, stalls })
    }

    /// `None` also if the last read of its commits failed.
    pub fn of_fresh(snapshot: &'a Snapshot, group: &'a Group, patience: Duration) -> Option<Self> {
        Self::of(snapshot, group, patience).filter(|analysis| analysis.offsets.error.is_none())
    }

    fn peers(&self) -> &Peers<'a> {
        self.peers.get_or_init(|| {
            let mut owners = HashMap::new();
            for member in self.group.members.iter().flatten() {
                owners.extend(member.assignment.iter().map(|(topic, partition)| ((&**topic, *partition), member)));
            }
            let topics = self.group.assigned_topics();
            let (busy, keeping_up) = Default::default();
            let mut peers = Peers { owners, topics, level: None, is_faster_than_reads: true, busy, keeping_up };
            for other in &self.offsets.partitions {
                let Some(moved_at) = other.cadence.moved_at else { continue };
                // The ends are read after the commits, so a slow read can make a partition look behind.
                let has_backlog = || self.behind(other).is_none_or(|age| age >= self.patience / 10);
                let by_member = if let Some(pause) = other.cadence.usual_pause().filter(|_| other.is_level()) {
                    let (longest, latest) = peers.level.unwrap_or((pause, moved_at));
                    peers.level = Some((longest.max(pause), latest.max(moved_at)));
                    peers.is_faster_than_reads &= !other.cadence.has_outlasted_a_read;
                    &mut peers.keeping_up
                } else if !other.is_level() && has_backlog() {
                    &mut peers.busy
                } else {
                    continue;
                };
                if let Some(owner) = peers.owners.get(&(&*other.topic, other.partition)).copied() {
                    let latest = by_member.entry(&owner.id).or_insert(moved_at);
                    *latest = moved_at.max(*latest);
                }
            }
            peers
        })
    }

    pub fn owner(&self, commit: &'a PartitionOffsets) -> Option<&'a Member> {
        self.peers().owners.get(&(&*commit.topic, commit.partition)).copied()
    }

    /// Whether its member has committed in a partition with a backlog since this one began to stand.
    pub fn is_queued(&self, commit: &'a PartitionOffsets, stall: Stall) -> bool {
        self.owner(commit).and_then(|owner| self.peers().busy.get(&*owner.id)) > Some(&stall.since)
    }

    /// When its member last committed in a partition where it keeps up.
    pub fn owner_kept_up_at(&self, commit: &'a PartitionOffsets) -> Option<Instant> {
        self.peers().keeping_up.get(&*self.owner(commit)?.id).copied()
    }

    /// How long before the latest read.
    pub fn ago(&self, then: Instant) -> Duration {
        self.offsets.read_at.saturating_duration_since(then)
    }

    /// Whether the members hold other topics and none of this one. Its commits stay for days all the same.
    pub fn has_dropped(&self, topic: &str) -> bool {
        self.peers().topics.as_ref().is_some_and(|topics| !topics.contains(topic))
    }

    pub fn is_abandoned(&self) -> bool {
        self.group.is_abandoned()
    }

    /// Whether this is the one partition of its member's in which records have waited long. It is then not queued.
    pub fn is_only_backlog(&self, commit: &PartitionOffsets) -> bool {
        let is_fresh = |other: &PartitionOffsets| self.behind(other).is_some_and(|age| age < self.patience);
        let owner = self.peers().owners.get(&(&*commit.topic, commit.partition));
        let Some(owner) = owner.filter(|_| self.behind(commit) >= Some(self.patience)) else { return false };
        let mut held = owner.assignment.iter().filter_map(|(topic, id)| self.offsets.partition(topic, *id));
        held.all(|other| std::ptr::eq(other, commit) || !self.has_unread(other) || is_fresh(other))
    }

    pub fn backlog(&self, commit: &PartitionOffsets) -> Option<&'a Backlog> {
        Backlog::among(self.backlogs, &commit.topic, commit.partition)
    }

    /// What was learnt of the very record that it stands at now.
    pub fn present_backlog(&self, commit: &PartitionOffsets) -> Option<&'a Backlog> {
        self.backlog(commit).filter(|backlog| Some(backlog.position) == commit.position())
    }

    pub fn probe(&self, commit: &PartitionOffsets) -> Option<&'a PartitionProbe> {
        let probe = self.group_probe?.probe(&commit.topic, commit.partition, commit.committed?)?;
        (!matches!(probe.next, NextRecord::Nothing { end } if Some(end) != commit.end)).then_some(probe)
    }

    fn next(&self, commit: &PartitionOffsets) -> NextRecord {
        self.probe(commit).map_or(NextRecord::Unknown, |probe| probe.next)
    }

    /// The open transaction that a consumer here has run into.
    pub fn transaction(&self, commit: &PartitionOffsets) -> Option<&'a OpenTransaction> {
        let open = self.snapshot.evidence.as_ref()?.transaction(&commit.topic, commit.partition)?;
        let before_it = open.offset.saturating_sub(commit.position()?);
        ((0..=1).contains(&before_it) || (before_it > 0 && matches!(self.next(commit), NextRecord::Nothing { .. })))
            .then_some(open)
    }

    /// The latest that the oldest unread record can have been written.
    fn written_by(&self, commit: &PartitionOffsets) -> Option<i64> {
        match self.next(commit) {
            // A timestamp from the future bounds nothing.
            NextRecord::Record { millis: Some(millis) } if millis <= self.offsets.read_at_ms => Some(millis),
            _ => self.present_backlog(commit)?.written.before_ms,
        }
    }

    /// Whether something that a consumer would get may be waiting. One offset is often a commit marker.
    pub fn has_unread(&self, commit: &PartitionOffsets) -> bool {
        match self.next(commit) {
            NextRecord::Record { .. } => true,
            NextRecord::Nothing { .. } => self.transaction(commit).is_some(),
            NextRecord::Unknown => commit.lag() > Some(1) || commit.unread_at_most() > Some(0),
        }
    }

    /// Lag as time: a close lower bound on the age of the oldest unread record.
    pub fn behind(&self, commit: &PartitionOffsets) -> Option<Duration> {
        commit.lag()?;
        if !self.has_unread(commit) {
            return Some(Duration::ZERO);
        }
        if let Some(millis) = self.written_by(commit) {
            return Some(between(millis, self.offsets.read_at_ms));
        }
        let Some(backlog) = self.backlog(commit) else {
            // It was at the end when the evidence was gathered, or that has yet to happen.
            return commit.stall.filter(|_| commit.is_level()).map(|stall| self.offsets.read_at - stall.since);
        };
        let from_the_future = backlog.written.from_ms.map(|_| backlog.as_of_ms);
        let watched = commit.stall.and_then(|stall| stall.grown_at).map(|at| self.ago(at)).unwrap_or_default();
        Some(between(backlog.written.before_ms.or(from_the_future)?, backlog.as_of_ms).max(watched))
    }

    /// The earliest that any source vouches for.
    pub fn since(&self, commit: &PartitionOffsets, stall: Stall) -> StallStart {
        let now_ms = self.offsets.read_at_ms;
        let seen_for = self.offsets.read_at.saturating_duration_since(stall.since);
        let watched = StartTime { millis: now_ms - seen_for.as_millis() as i64, is_exact: stall.is_exact };
        // A commit from yesterday has kept nothing waiting until a record came.
        let waiting = |onset: StartTime| {
            let millis = self.written_by(commit)?;
            Some(if millis > onset.millis { StartTime { millis, is_exact: true } } else { onset })
        };
        let remembered = self.present_backlog(commit).and_then(|backlog| waiting(backlog.remembered?));
        let logged = self.probe(commit).and_then(|probe| waiting(probe.logged?.onset));
        let others = [(logged, StallSource::CommitLog), (remembered, StallSource::History)];
        let others = others.into_iter().filter_map(|(onset, source)| Some((onset?, source)));
        let (onset, source) =
            others.fold((watched, StallSource::Watched), |a, b| if b.0.millis < a.0.millis { b } else { a });
        StallStart::new(onset, source, now_ms)
    }

    /// `None` if nothing waits, or if commits mean something else here, as in a share group.
    pub fn stall_at(&self, commit: &'a PartitionOffsets) -> Option<StallAnalysis> {
        if commit.unread_at_most().is_some() {
            return self.stall_with_no_commit(commit, commit.stall?);
        }
        let stall = commit.stall.filter(|_| commit.lag().is_some() && self.group.kind != GroupKind::Share)?;
        if matches!(self.next(commit), NextRecord::Nothing { .. }) && self.transaction(commit).is_none() {
            return None;
        }
        let since = self.since(commit, stall);
        let age = self.written_by(commit).map(|millis| between(millis, self.offsets.read_at_ms));
        let repeats = self.probe(commit).and_then(|probe| probe.logged).map_or(0, |logged| logged.repeats);
        let waited = since.length.max(age.unwrap_or_default());
        let mut analysis = StallAnalysis { verdict: StallVerdict::Ordinary, since, waited, usual: None, repeats };
        if waited >= self.patience {
            analysis.usual = self.usual_pause(commit, stall);
            if !(since.onset.is_exact && since.length < self.patience) {
                analysis.verdict = self.judge(commit, stall, &analysis);
            }
        } else if age.is_none() && !since.onset.is_exact && !self.has_dropped(&commit.topic) {
            // Neither the commit nor the record is dated, so it may have been stalled for days.
            analysis.verdict = StallVerdict::Unknown;
        }
        Some(analysis)
    }

    pub fn usual_pause(&self, commit: &PartitionOffsets, stall: Stall) -> Option<UsualPause> {
        let logged = self.probe(commit).and_then(|probe| probe.logged?.usual_pause);
        if let Some(own) = logged.max(commit.cadence.usual_pause()) {
            return Some(UsualPause::Own(own));
        }
        let level = self.peers().level.filter(|(_, moved_at)| *moved_at > stall.since).map(|(pause, _)| pause);
        self.group_probe.and_then(|group_probe| group_probe.usual_pause).max(level).map(UsualPause::OfOtherPartitions)
    }

    fn judge(&self, commit: &'a PartitionOffsets, stall: Stall, analysis: &StallAnalysis) -> StallVerdict {
        // How long something that a consumer would get is sure to have waited at this commit.
        let sure = match self.next(commit) {
            NextRecord::Record { .. } => Some(analysis.since.length),
            _ => stall.grown_at.map(|at| self.ago(at)),
        };
        let lasts = |least: Duration| sure >= Some(least);
        let long = self.patience.saturating_mul(LONG);
        let owner = self.owner(commit);
        // Where the commit was never seen to arrive, the record's age stands in for most of the wait.
        let is_by_peers =
            matches!(analysis.usual, Some(UsualPause::OfOtherPartitions(_))) && !analysis.since.onset.is_exact;
        let least = if is_by_peers { self.patience / 10 } else { self.patience };
        // Pauses that are shorter than the time between reads measure the reads, with all their jitter. So count those.
        let is_outpaced = is_by_peers
            && self.group_probe.is_none_or(|group_probe| group_probe.usual_pause.is_none())
            && self.peers().is_faster_than_reads
            && u32::from(stall.reads) >= PAUSES;
        match analysis.usual.map(UsualPause::bar) {
            Some(bar) if analysis.since.onset.is_exact && analysis.since.length < bar => StallVerdict::Ordinary,
            _ if self.is_abandoned() || (owner.is_none() && self.peers().topics.is_some()) => StallVerdict::Unattended,
            _ if self.transaction(commit).is_some() => StallVerdict::Held,
            _ if self.is_queued(commit, stall) && !lasts(long) => StallVerdict::Queued,
            Some(bar) if lasts(least) && (lasts(bar) || is_outpaced) => StallVerdict::Stuck,
            Some(bar) if analysis.waited < bar => StallVerdict::Ordinary,
            None if lasts(long) => StallVerdict::Stalled,
            _ => StallVerdict::Unknown,
        }
    }

    /// In the order of the partitions.
    pub fn stalls(&self) -> &[(&'a PartitionOffsets, StallAnalysis)] {
        self.stalls.get_or_init(|| {
            self.offsets.partitions.iter().filter_map(|commit| Some((commit, self.stall_at(commit)?))).collect()
        })
    }

    /// Every stall that is not ordinary.
    pub fn unusual_stalls(&self) -> impl Iterator<Item = (&'a PartitionOffsets, StallAnalysis)> + '_ {
        self.stalls().iter().filter(|(_, stall)| stall.verdict != StallVerdict::Ordinary).copied()
    }
}
