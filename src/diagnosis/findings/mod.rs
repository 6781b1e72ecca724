//! What is wrong, with its evidence. Every time comes from the tables, so a finding is a pure function of a snapshot.

mod cluster;
mod connectors;
mod groups;
mod moves;
mod stalls;
mod transactions;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub use connectors::connector_being_assigned;
pub use stalls::explain;
pub use transactions::undated_transactions;

use super::answers::Answer;
use super::coverage;
use super::group_analysis::{GroupAnalysis, PATIENCE, StallStart};
use super::groups::offsets_of;
use super::undecided::UndecidedReason;
use crate::projection::{Group, LaneId, Snapshot};

/// How grave a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Critical,
    Warning,
    /// Worth knowing about a group that is looked at, but no finding of the cluster's.
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What a finding says is wrong. Within one severity, causes come before what they may cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    BrokerDown,
    Offline,
    UnderMinimum,
    HangingTransaction,
    OpenTransaction,
    ConnectorFailed,
    ConnectorUnassigned,
    ConnectorPaused,
    Stuck,
    Stalled,
    Expired,
    Expiring,
    Rebalancing,
    Unassigned,
    FallingBehind,
    DeadLetters,
    MoveBlocked,
    ThrottleLeftBehind,
    UnderReplicated,
    Lopsided,
    IdleMembers,
    HotPartition,
    NoMembers,
    Undecided,
    Waiting,
}

impl FindingKind {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The broker, topic, group or connector that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingSubject {
    Broker(i32),
    Topic(Arc<str>),
    Group(Arc<str>),
    /// With a sink's group.
    Connector {
        id: Arc<str>,
        group: Option<Arc<str>>,
    },
}

impl FindingSubject {
    pub fn name(&self) -> String {
        match self {
            Self::Broker(id) => format!("broker {id}"),
            Self::Topic(name) | Self::Group(name) | Self::Connector { id: name, .. } => name.to_string(),
        }
    }
}

/// One thing that is wrong.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    pub subject: FindingSubject,
    pub text: FindingText,
}

/// A finding in words. Its texts hold outside text.
#[derive(Clone, Debug, Default)]
pub struct FindingText {
    /// One line, to follow the subject's name.
    pub summary: String,
    /// The partition where it is worst.
    pub place: Option<(Arc<str>, i32)>,
    pub since: Option<StallStart>,
    pub evidence: Vec<String>,
    pub next_step: &'static str,
}

/// The result of a check.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The gravest first.
    pub listed: Vec<Finding>,
    /// With those past the limit.
    pub critical: usize,
    pub total: usize,
}

/// What to look for.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// One group, and the topics that it reads.
    pub only: Option<Arc<str>>,
    pub patience: Duration,
    pub is_critical_only: bool,
    /// With `Undecided` among them, such groups leave the answer complete.
    pub ignored: Vec<FindingKind>,
    /// How many findings to put in words. The rest are counted.
    pub most: usize,
}

impl CheckOptions {
    /// Of the whole cluster.
    pub fn listing(most: usize) -> Self {
        Self { only: None, patience: PATIENCE, is_critical_only: false, ignored: Vec::new(), most }
    }
}

/// A finding that has yet to be put in words, which only those that are shown are.
struct Candidate<'a> {
    kind: FindingKind,
    severity: Severity,
    subject: FindingSubject,
    /// Among those of its kind, the heaviest comes first.
    weight: u64,
    describe: Box<dyn FnOnce() -> FindingText + 'a>,
}

#[derive(Default)]
struct Candidates<'a> {
    /// A check lists none, and a large cluster has thousands.
    keeps_notes: bool,
    found: Vec<Candidate<'a>>,
    undecided: Vec<(Arc<str>, UndecidedReason)>,
    /// What could not be looked for in a topic, for want of what a lane reads.
    missing: Vec<(FindingKind, LaneId, Arc<str>)>,
}

impl<'a> Candidates<'a> {
    fn note_missing(&mut self, kind: FindingKind, lane: LaneId, topic: &Arc<str>) {
        self.missing.push((kind, lane, topic.clone()));
    }

    fn add(
        &mut self,
        (kind, severity): (FindingKind, Severity),
        subject: FindingSubject,
        weight: u64,
        describe: impl FnOnce() -> FindingText + 'a,
    ) {
        if severity != Severity::Note || self.keeps_notes {
            self.found.push(Candidate { kind, severity, subject, weight, describe: Box::new(describe) });
        }
    }

    fn describe_first(mut self, most: usize) -> Vec<Finding> {
        self.found.sort_by_key(|candidate| (candidate.severity, candidate.kind, Reverse(candidate.weight)));
        let describe = |Candidate { kind, severity, subject, describe, .. }: Candidate| Finding {
            kind,
            severity,
            subject,
            text: describe(),
        };
        self.found.into_iter().take(most).map(describe).collect()
    }
}

/// With nothing found, all is well only if the answer is complete.
pub fn findings(snapshot: &Snapshot, check: &CheckOptions) -> Answer<Findings> {
    let mut candidates = Candidates::default();
    cluster::find(snapshot, &mut candidates);
    moves::find(snapshot, &mut candidates);
    transactions::find(snapshot, check.patience, &mut candidates);
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.values());
    let groups = Vec::from_iter(groups.filter(|group| check.only.as_ref().is_none_or(|only| group.name == *only)));
    let analyses = groups.iter().filter_map(|group| GroupAnalysis::of_fresh(snapshot, group, check.patience));
    analyses.for_each(|analysis| groups::find(&analysis, &mut candidates));
    connectors::find(snapshot, check.patience, &mut candidates);

    let topics: Option<BTreeSet<&str>> = check.only.as_ref().map(|_| {
        let offsets = groups.iter().filter_map(|group| offsets_of(snapshot, group));
        offsets.flat_map(|offsets| &offsets.partitions).map(|commit| &*commit.topic).collect()
    });
    let has_topic = |name: &str| topics.as_ref().is_none_or(|topics| topics.contains(name));
    let is_wanted = |kind| !check.ignored.contains(&kind);
    let mildest = if check.is_critical_only { Severity::Critical } else { Severity::Warning };
    candidates.found.retain(|candidate| {
        let is_in_scope = match &candidate.subject {
            FindingSubject::Topic(name) => has_topic(name),
            FindingSubject::Broker(_) => topics.is_none(),
            FindingSubject::Group(_) => true,
            FindingSubject::Connector { group, .. } => check.only.is_none() || *group == check.only,
        };
        is_in_scope && candidate.severity <= mildest && is_wanted(candidate.kind)
    });

    let mut coverage = coverage::findings(snapshot, check.only.as_deref());
    for (kind, lane, topic) in candidates.missing.iter().filter(|(kind, _, topic)| is_wanted(*kind) && has_topic(topic))
    {
        let what = if *kind == FindingKind::Expiring { "retention" } else { "minimum in sync" };
        coverage.require(snapshot, what, *lane, topic);
    }
    if check.only.is_none() && !check.is_critical_only && is_wanted(FindingKind::ThrottleLeftBehind) {
        coverage.uses_throttles(snapshot);
    }
    let mut undated = undated_transactions(snapshot, check.patience).filter(|open| has_topic(&open.topic));
    if let Some(open) =
        undated.next().filter(|_| is_wanted(FindingKind::HangingTransaction) || is_wanted(FindingKind::OpenTransaction))
    {
        coverage.gap("open transactions", transactions::undated(open));
    }
    if is_wanted(FindingKind::ConnectorFailed) {
        coverage.uses_connect(snapshot, check.only.as_deref());
    }
    if let Some(id) = connector_being_assigned(snapshot, check.only.as_deref(), check.patience)
        && is_wanted(FindingKind::ConnectorUnassigned)
    {
        coverage.gap("connectors", connectors::being_assigned(&id));
    }
    coverage.undecided = std::mem::take(&mut candidates.undecided);
    coverage.undecided.retain(|(_, reason)| {
        is_wanted(FindingKind::Undecided)
            && (*reason != UndecidedReason::Rebalance || is_wanted(FindingKind::Rebalancing))
    });
    let critical = candidates.found.iter().filter(|candidate| candidate.severity == Severity::Critical).count();
    Answer {
        value: Findings { critical, total: candidates.found.len(), listed: candidates.describe_first(check.most) },
        coverage,
    }
}

/// One group's findings, and the notes on it.
pub fn diagnoses(snapshot: &Snapshot, group: &Group, patience: Duration) -> Vec<Finding> {
    let mut candidates = Candidates { keeps_notes: true, ..Candidates::default() };
    if let Some(analysis) = GroupAnalysis::of_fresh(snapshot, group, patience) {
        groups::find(&analysis, &mut candidates);
    }
    candidates.describe_first(usize::MAX)
}

/// For nouns that take an s.
fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", crate::model::text::count(count), if count == 1 { "" } else { "s" })
}

/// The first few, and how many more.
fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    const MAX_NAMED: usize = 6;
    let more = names.len().saturating_sub(MAX_NAMED);
    let shown = names.take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}
