//! A partition that holds records and has no commit.
//!
//! A member that hangs before its first commit looks like one that began at the end, as `auto.offset.reset=latest`
//! does, and has had nothing to read since. Only records that arrive while klane watches are sure to be waiting.

use std::time::Duration;

use super::group_analysis::{GroupAnalysis, LONG, StallAnalysis, StallVerdict, UsualPause};
use crate::projection::{GroupKind, PartitionOffsets, Stall};

impl<'a> GroupAnalysis<'a> {
    /// `None` if nothing says that the group reads this partition.
    pub(super) fn stall_with_no_commit(&self, commit: &'a PartitionOffsets, stall: Stall) -> Option<StallAnalysis> {
        let open =
            self.snapshot.evidence.as_ref().and_then(|evidence| evidence.transaction(&commit.topic, commit.partition));
        // With a marker between them, at most.
        let is_open_from = |offset: i64| open.is_some_and(|open| open.offset <= offset.saturating_add(1));
        let is_countable = self.group.kind != GroupKind::Share && !is_open_from(stall.end);
        let sure = stall.grown_at.filter(|_| is_countable).map(|at| self.ago(at));
        let lasts = |least: Duration| sure >= Some(least);
        let since = self.since(commit, stall);
        let judged = |verdict, usual| StallAnalysis { verdict, since, waited: since.length, usual, repeats: 0 };
        if self.is_abandoned() {
            return lasts(self.patience).then(|| judged(StallVerdict::Unattended, None));
        }
        self.owner(commit)?;
        let usual = self.usual_pause(commit, stall);
        let long = self.patience.saturating_mul(LONG);
        let bar = usual.map(|usual| UsualPause::bar(usual).max(self.patience));
        let keeps_up_elsewhere = self.owner_kept_up_at(commit).is_some_and(|at| Some(self.ago(at)) < bar);
        let verdict = match bar {
            _ if since.onset.is_exact && since.length < bar.unwrap_or(self.patience) => StallVerdict::Ordinary,
            _ if commit.start.is_some_and(is_open_from) => StallVerdict::Held,
            _ if self.is_queued(commit, stall) && !lasts(long) => StallVerdict::Queued,
            Some(bar) if lasts(bar) => StallVerdict::Stuck,
            None if lasts(long) => StallVerdict::Stalled,
            // It has time to spare and nothing new has come, so it began at the end.
            _ if keeps_up_elsewhere && stall.grown_at.is_none() && !since.onset.is_exact => StallVerdict::Ordinary,
            _ => StallVerdict::Unknown,
        };
        Some(judged(verdict, usual))
    }
}
