//! Whether a group has been judged. Finding nothing wrong with one that has not says nothing of its health.

use super::forecast::{LagDirection, LagForecast};
use super::group_analysis::{GroupAnalysis, StallAnalysis, StallVerdict};
use crate::projection::PartitionOffsets;

/// Why a group is undecided. Of several, the last is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UndecidedReason {
    NotReadYet,
    Trend,
    NoCommit,
    Standstill,
    Rebalance,
}

impl UndecidedReason {
    /// To follow the group's name.
    pub fn words(self) -> &'static str {
        match self {
            Self::NotReadYet => "has commits that have not been read yet",
            Self::Trend => "has a backlog, and too few commits were seen to tell whether it shrinks",
            Self::NoCommit => "holds a partition with records, and has never committed there",
            Self::Standstill => "has not committed, and too little is known to tell whether it is stuck",
            Self::Rebalance => "is rebalancing",
        }
    }
}

impl<'a> GroupAnalysis<'a> {
    pub(super) fn undecided_reason(&self) -> Option<UndecidedReason> {
        let mut reason = None;
        let mut has_backlog = false;
        let mut has_old_backlog = false;
        let mut stalls = self.stalls().iter().peekable();
        for commit in self.offsets.partitions.iter().filter(|commit| commit.stall.is_some()) {
            let stall = stalls.next_if(|(stalled, _)| std::ptr::eq(*stalled, commit)).map(|(_, stall)| *stall);
            match stall.map(|stall| stall.verdict) {
                Some(StallVerdict::Stuck | StallVerdict::Stalled) => return None,
                Some(StallVerdict::Unknown) if self.is_undecided_at(commit) => {
                    reason = reason.max(Some(if commit.has_no_commit() {
                        UndecidedReason::NoCommit
                    } else {
                        UndecidedReason::Standstill
                    }));
                }
                Some(StallVerdict::Unknown | StallVerdict::Held | StallVerdict::Unattended) => {}
                _ if self.has_backlog(commit, stall) => {
                    has_backlog = true;
                    has_old_backlog |= self.behind(commit) >= Some(self.patience);
                }
                _ => {}
            }
        }
        // One commit does not show that a backlog is being worked off: the member may have hung just after it.
        let lacks_trend = || match LagForecast::of(self.offsets) {
            Some(it) => it.direction == LagDirection::Growing && !has_old_backlog && it.over < self.patience,
            None => true,
        };
        let rebalance = self.offsets.rebalancing_since.filter(|_| self.group.is_rebalancing());
        let rebalance = rebalance.filter(|&since| self.ago(since) < self.patience).map(|_| UndecidedReason::Rebalance);
        rebalance.or(reason).or_else(|| (has_backlog && lacks_trend()).then_some(UndecidedReason::Trend))
    }

    /// For an unknown stall. One offset may be a marker or the record that a member hangs on, until it is read.
    pub(super) fn is_undecided_at(&self, commit: &PartitionOffsets) -> bool {
        self.has_unread(commit) || !self.is_abandoned()
    }

    /// Whether more waits there than the group's cadence explains.
    fn has_backlog(&self, commit: &'a PartitionOffsets, stall: Option<StallAnalysis>) -> bool {
        let is_old = match (stall, self.behind(commit)) {
            (Some(StallAnalysis { verdict: StallVerdict::Queued, .. }), _) => true,
            (Some(StallAnalysis { usual: Some(usual), waited, .. }), _) if waited < usual.bar() => false,
            (_, Some(age)) => age >= self.patience,
            (_, None) => !commit.is_level() && self.backlog(commit).is_some(),
        };
        is_old && !self.is_abandoned() && !self.has_dropped(&commit.topic)
    }
}
