//! Findings from commits that have stalled.

use super::Severity::{self, Critical, Note, Warning};
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted, some_of};
use crate::diagnosis::group_analysis::{GroupAnalysis, StallAnalysis, StallSource, StallVerdict, UsualPause};
use crate::model::{Problem, text};
use crate::projection::{Member, PartitionOffsets};

pub(super) fn place_name(commit: &PartitionOffsets) -> String {
    format!("{} p{}", commit.topic, commit.partition)
}

/// What a stall is taken for, in a few words.
pub fn explain(stall: &StallAnalysis) -> String {
    let span = stall.since.span();
    match stall.verdict {
        StallVerdict::Ordinary => format!("no commit for {span}, which is normal"),
        StallVerdict::Queued => format!("no commit for {span}, while its member is busy with another partition"),
        StallVerdict::Held => format!("no commit for {span}, held by an open transaction"),
        StallVerdict::Unknown => format!("no commit for {span}: not yet known to be stuck"),
        StallVerdict::Stalled => format!("no commit for {span}: stuck, or it commits very rarely"),
        StallVerdict::Stuck => format!("stuck for {span}"),
        StallVerdict::Unattended => format!("no member, and no commit for {span}"),
    }
}

/// Says whether any of them explains a lag that grows.
pub(super) fn find<'a>(analysis: &GroupAnalysis<'a>, candidates: &mut Candidates<'a>) -> bool {
    let matters = |(commit, stall): &(&PartitionOffsets, StallAnalysis)| match stall.verdict {
        StallVerdict::Unknown => analysis.is_undecided_at(commit),
        _ => analysis.has_unread(commit),
    };
    let mut stalls: Vec<_> = analysis.unusual_stalls().filter(matters).collect();
    stalls.sort_by_key(|(commit, stall)| {
        std::cmp::Reverse((commit.committed.is_some(), stall.waited.as_secs(), commit.unread()))
    });
    let mut is_explained = false;
    let is_dropped = |commit: &PartitionOffsets| analysis.has_dropped(&commit.topic);
    let mut add = |label: (FindingKind, Severity), test: &dyn Fn(&PartitionOffsets, StallVerdict) -> bool| {
        let alike = stalls.iter().filter(|(commit, stall)| test(commit, stall.verdict));
        let Some(&(commit, stall)) = alike.clone().next() else { return };
        let commits = Vec::from_iter(alike.map(|(commit, _)| *commit));
        is_explained |= label.1 != Note || stall.verdict == StallVerdict::Held;
        let owner = analysis.owner(commit);
        let error = analysis.group_probe.and_then(|group_probe| group_probe.error.as_ref());
        let subject = FindingSubject::Group(analysis.group.name.clone());
        candidates.add(label, subject, total_unread(&commits), move || describe(label, &commits, stall, owner, error));
    };
    add((FindingKind::Stuck, Critical), &|_, verdict| verdict == StallVerdict::Stuck);
    add((FindingKind::Stalled, Warning), &|_, verdict| verdict == StallVerdict::Stalled);
    add((FindingKind::Undecided, Note), &|_, verdict| verdict == StallVerdict::Unknown);
    add((FindingKind::Waiting, Note), &|_, verdict| verdict == StallVerdict::Held);
    add((FindingKind::Waiting, Note), &|_, verdict| verdict == StallVerdict::Queued);
    if analysis.is_abandoned() {
        add((FindingKind::NoMembers, Warning), &|_, verdict| verdict == StallVerdict::Unattended);
    } else {
        add((FindingKind::Unassigned, Warning), &|commit, verdict| {
            verdict == StallVerdict::Unattended && !is_dropped(commit)
        });
        add((FindingKind::Unassigned, Note), &|commit, verdict| {
            verdict == StallVerdict::Unattended && is_dropped(commit)
        });
    }
    is_explained
}

fn total_unread(commits: &[&PartitionOffsets]) -> u64 {
    commits.iter().filter_map(|commit| commit.unread()).fold(0, u64::saturating_add)
}

/// `stall` is that of the first commit, which is the worst.
fn describe(
    label: (FindingKind, Severity),
    commits: &[&PartitionOffsets],
    stall: StallAnalysis,
    owner: Option<&Member>,
    error: Option<&Problem>,
) -> FindingText {
    let commit = commits[0];
    let lag = counted(total_unread(commits), "record");
    let others = match commits.len() - 1 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let places = format!("{}{others}", place_name(commit));
    let waited = text::span(stall.waited);
    let (summary, next_step) = match (label, stall.verdict) {
        ((FindingKind::Stuck, _), _) if commit.has_no_commit() => (
            format!("stuck on {places} for {}, before its first commit there", stall.since.span()),
            "Look at that member, and at the first records that it got from the partition.",
        ),
        ((FindingKind::Undecided, _), _) if commit.has_no_commit() => (
            format!("{places}: it has never committed there; not yet known to be stuck"),
            "Look at that member, unless it began at the end or never commits; --ignore undecided skips this check.",
        ),
        ((FindingKind::Stuck, _), _) => (
            format!("stuck on {places} for {}; the record there is {waited} old", stall.since.span()),
            "Open the blockage: the record at the commit, and what is odd about it.",
        ),
        ((FindingKind::NoMembers, _), _) => (
            format!("no members, and {lag} unread for up to {waited}"),
            "Start its consumers, or delete the group if it is retired.",
        ),
        ((FindingKind::Unassigned, Note), _) => (
            format!("no member reads {} any more; its commits there remain", commit.topic),
            "If it was dropped on purpose, delete those offsets.",
        ),
        ((FindingKind::Unassigned, _), _) => (
            format!("no member holds {places}, with {lag} unread"),
            "Members learn of new partitions within metadata.max.age.ms; otherwise check the assignor.",
        ),
        (_, StallVerdict::Held) => {
            (format!("{places}: {}", explain(&stall)), "It continues when that transaction ends.")
        }
        (_, StallVerdict::Queued) => (format!("{places}: {}", explain(&stall)), "More members would shorten the wait."),
        _ => (format!("{places}: {}", explain(&stall)), "Compare it with how often this consumer is meant to commit."),
    };
    let name = place_name(commit);
    let end = commit.end.unwrap_or_default();
    let evidence = [
        Some(match commit.committed {
            Some(at) => format!("{name}: committed {at}, end {end}; the oldest unread record has waited {waited}"),
            None => format!("{name}: no commit, start {}, end {end}", commit.start.unwrap_or_default()),
        }),
        owner.map(|owner| format!("it belongs to {} on {}", owner.client_id, owner.host)),
        match stall.usual {
            _ if stall.verdict == StallVerdict::Unattended => None,
            Some(UsualPause::Own(pause)) => Some(format!("it usually commits there within {}", text::span(pause))),
            Some(UsualPause::OfOtherPartitions(pause)) => {
                Some(format!("in its other partitions it commits within {}", text::span(pause)))
            }
            None => Some("how often it usually commits is unknown".to_owned()),
        },
        (stall.repeats > 0).then(|| format!("it has committed that offset again {}", counted(stall.repeats, "time"))),
        error
            .filter(|_| stall.since.source != StallSource::CommitLog)
            .map(|problem| format!("__consumer_offsets could not be read: {}", problem.cause)),
        (commits.len() > 1).then(|| format!("also {}", some_of(commits[1..].iter().map(|commit| place_name(commit))))),
    ];
    let place = Some((commit.topic.clone(), commit.partition));
    let evidence = evidence.into_iter().flatten().collect();
    FindingText { summary, place, since: Some(stall.since), evidence, next_step }
}
