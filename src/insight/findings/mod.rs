//! What is wrong, with its evidence. Every time comes from the tables, so a finding is a pure function of a snapshot.

mod cluster;
mod groups;
mod standstills;
mod transactions;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

pub use standstills::explain;

use super::case::{Case, Since};
use crate::projection::{Group, LaneId, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Critical,
    Warning,
    /// Worth knowing about a group that is looked at, but no finding of the cluster's.
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Within one severity, causes come before what they may cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    BrokerDown,
    Offline,
    UnderMinimum,
    HangingTransaction,
    OpenTransaction,
    Stuck,
    Stalled,
    Expired,
    Expiring,
    Rebalancing,
    Unassigned,
    FallingBehind,
    DeadLetters,
    UnderReplicated,
    Lopsided,
    IdleMembers,
    HotPartition,
    NoMembers,
    Undecided,
    Waiting,
}

impl Kind {
    /// With the stable word that scripts see.
    pub const ALL: [(Self, &str); 20] = [
        (Self::BrokerDown, "broker-down"),
        (Self::Offline, "offline"),
        (Self::UnderMinimum, "under-minimum"),
        (Self::HangingTransaction, "hanging-transaction"),
        (Self::OpenTransaction, "open-transaction"),
        (Self::Stuck, "stuck"),
        (Self::Stalled, "stalled"),
        (Self::Expired, "expired"),
        (Self::Expiring, "expiring"),
        (Self::Rebalancing, "rebalancing"),
        (Self::Unassigned, "unassigned"),
        (Self::FallingBehind, "falling-behind"),
        (Self::DeadLetters, "dead-letters"),
        (Self::UnderReplicated, "under-replicated"),
        (Self::Lopsided, "lopsided"),
        (Self::IdleMembers, "idle-members"),
        (Self::HotPartition, "hot-partition"),
        (Self::NoMembers, "no-members"),
        (Self::Undecided, "undecided"),
        (Self::Waiting, "waiting"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Broker(i32),
    Topic(Arc<str>),
    Group(Arc<str>),
}

impl Subject {
    pub fn name(&self) -> String {
        match self {
            Self::Broker(id) => format!("broker {id}"),
            Self::Topic(name) | Self::Group(name) => name.to_string(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub subject: Subject,
    pub account: Account,
}

/// Its texts hold outside text.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// One line, to follow the subject's name.
    pub summary: String,
    /// The partition where it is worst.
    pub place: Option<(Arc<str>, i32)>,
    pub since: Option<Since>,
    pub evidence: Vec<String>,
    pub next_step: &'static str,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The gravest first.
    pub listed: Vec<Finding>,
    /// With those past the limit.
    pub critical: usize,
    pub total: usize,
    /// The groups with a commit that stands still, and too little known to judge it.
    pub undecided: Vec<Arc<str>>,
    /// What could not be checked.
    pub unseen: Vec<String>,
}

/// A finding that has yet to be put in words, which only those that are shown are.
struct Lead<'a> {
    kind: Kind,
    severity: Severity,
    subject: Subject,
    /// Among those of its kind, the heaviest comes first.
    weight: u64,
    tell: Box<dyn FnOnce() -> Account + 'a>,
}

#[derive(Default)]
struct Leads<'a>(Vec<Lead<'a>>);

impl<'a> Leads<'a> {
    fn add(
        &mut self,
        (kind, severity): (Kind, Severity),
        subject: Subject,
        weight: u64,
        tell: impl FnOnce() -> Account + 'a,
    ) {
        self.0.push(Lead { kind, severity, subject, weight, tell: Box::new(tell) });
    }

    fn told(mut self, most: usize) -> Vec<Finding> {
        self.0.sort_by_key(|lead| (lead.severity, lead.kind, Reverse(lead.weight)));
        let tell =
            |Lead { kind, severity, subject, tell, .. }: Lead| Finding { kind, severity, subject, account: tell() };
        self.0.into_iter().take(most).map(tell).collect()
    }
}

/// Of the whole cluster, with up to `most` of them listed.
pub fn findings(snapshot: &Snapshot, patience: Duration, most: usize) -> Findings {
    let mut leads = Leads::default();
    cluster::find(snapshot, &mut leads);
    transactions::find(snapshot, patience, &mut leads);
    let mut unread = 0;
    for group in snapshot.groups.iter().flat_map(|groups| groups.by_name.values()) {
        match Case::of(snapshot, group, patience).filter(|case| case.offsets.error.is_none()) {
            Some(case) => groups::find(&case, &mut leads),
            None => unread += 1,
        }
    }
    let undecided = leads.0.iter().filter(|lead| lead.kind == Kind::Undecided);
    let undecided = undecided.map(|lead| lead.subject.name().into()).collect();
    leads.0.retain(|lead| lead.severity != Severity::Note);
    Findings {
        critical: leads.0.iter().filter(|lead| lead.severity == Severity::Critical).count(),
        total: leads.0.len(),
        undecided,
        unseen: unseen(snapshot, unread),
        listed: leads.told(most),
    }
}

/// One group's findings, and the notes on it.
pub fn diagnoses(snapshot: &Snapshot, group: &Group, patience: Duration) -> Vec<Finding> {
    let mut leads = Leads::default();
    if let Some(case) = Case::of(snapshot, group, patience).filter(|case| case.offsets.error.is_none()) {
        groups::find(&case, &mut leads);
    }
    leads.told(usize::MAX)
}

fn unseen(snapshot: &Snapshot, unread_groups: usize) -> Vec<String> {
    let mut unseen = Vec::new();
    if snapshot.groups.as_ref().is_none_or(|groups| groups.partial) {
        unseen.push("groups: not all are listed".to_owned());
    }
    if unread_groups > 0 {
        unseen.push(format!("lag: the offsets of {} are not read", counted(unread_groups as u64, "group")));
    }
    match &snapshot.evidence {
        Some(it) => unseen.extend(it.lacks.iter().map(|(what, problem)| format!("{what}: {}", problem.cause))),
        None => unseen.push("lag as time, open transactions and recent writes: not read yet".to_owned()),
    }
    let configs = snapshot.lane(LaneId::Configs).and_then(|lane| lane.error.as_ref());
    let is_lacking = |it: &Arc<crate::projection::Configs>| it.topics.values().any(|(_, configs)| configs.is_err());
    let configs = configs.filter(|_| snapshot.configs.as_ref().is_none_or(is_lacking));
    unseen.extend(configs.map(|problem| format!("retention: {}", problem.cause)));
    unseen
}

/// For nouns that take an s.
fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", crate::text::count(count), if count == 1 { "" } else { "s" })
}

/// The first few, and how many more.
fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    const MOST: usize = 6;
    let more = names.len().saturating_sub(MOST);
    let shown = names.take(MOST).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}
