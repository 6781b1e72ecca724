//! Findings from commits that have stalled.

use super::Severity::{Critical, Note, Warning};
use super::{Candidates, FindingKind, FindingSubject, FindingText, Severity, counted, some_of};
use crate::diagnosis::group_analysis::{GroupAnalysis, StallAnalysis, StallSource, StallVerdict, UsualPause};
use crate::model::{Problem, text};
use crate::projection::{Member, PartitionOffsets};

type Stalls<'a> = Vec<(&'a PartitionOffsets, StallAnalysis)>;

pub(super) fn place_name(of: &PartitionOffsets) -> String {
    format!("{} p{}", of.topic, of.partition)
}

/// What a stall is taken for, in a few words.
pub fn explain(stand: &StallAnalysis) -> String {
    let span = stand.since.span();
    match stand.verdict {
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
    let matters = |(of, stand): &(&PartitionOffsets, StallAnalysis)| match stand.verdict {
        StallVerdict::Unknown => analysis.is_undecided_at(of),
        _ => analysis.has_unread(of),
    };
    let mut stalls: Stalls = analysis.unusual_stalls().filter(matters).collect();
    stalls.sort_by_key(|(of, stand)| std::cmp::Reverse((of.committed.is_some(), stand.waited.as_secs(), of.unread())));
    let mut is_explained = false;
    let is_dropped = |of: &PartitionOffsets| analysis.has_dropped(&of.topic);
    let mut add = |label: (FindingKind, Severity), test: &dyn Fn(&PartitionOffsets, StallVerdict) -> bool| {
        let stalls: Stalls = stalls.iter().filter(|(of, stand)| test(of, stand.verdict)).copied().collect();
        let Some(&(of, stand)) = stalls.first() else { return };
        is_explained |= label.1 != Note || stand.verdict == StallVerdict::Held;
        let weight = stalls.iter().filter_map(|(of, _)| of.unread()).fold(0, u64::saturating_add);
        let owner = analysis.owner(of);
        let lack = analysis.inquest.and_then(|inquest| inquest.lack.as_ref());
        let subject = FindingSubject::Group(analysis.group.name.clone());
        candidates.add(label, subject, weight, move || describe(label, &stalls, owner, lack));
    };
    add((FindingKind::Stuck, Critical), &|_, verdict| verdict == StallVerdict::Stuck);
    add((FindingKind::Stalled, Warning), &|_, verdict| verdict == StallVerdict::Stalled);
    add((FindingKind::Undecided, Note), &|_, verdict| verdict == StallVerdict::Unknown);
    add((FindingKind::Waiting, Note), &|_, verdict| verdict == StallVerdict::Held);
    add((FindingKind::Waiting, Note), &|_, verdict| verdict == StallVerdict::Queued);
    if analysis.is_deserted() {
        add((FindingKind::NoMembers, Warning), &|_, verdict| verdict == StallVerdict::Unattended);
    } else {
        add((FindingKind::Unassigned, Warning), &|of, verdict| verdict == StallVerdict::Unattended && !is_dropped(of));
        add((FindingKind::Unassigned, Note), &|of, verdict| verdict == StallVerdict::Unattended && is_dropped(of));
    }
    is_explained
}

fn describe(
    label: (FindingKind, Severity),
    stalls: &Stalls,
    owner: Option<&Member>,
    lack: Option<&Problem>,
) -> FindingText {
    let (of, stand) = stalls[0];
    let lag = counted(stalls.iter().filter_map(|(of, _)| of.unread()).fold(0, u64::saturating_add), "record");
    let others = match stalls.len() - 1 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let places = format!("{}{others}", place_name(of));
    let waited = text::span(stand.waited);
    let (summary, next_step) = match (label, stand.verdict) {
        ((FindingKind::Stuck, _), _) if of.has_no_commit() => (
            format!("stuck on {places} for {}, before its first commit there", stand.since.span()),
            "Look at that member, and at the first records that it got from the partition.",
        ),
        ((FindingKind::Undecided, _), _) if of.has_no_commit() => (
            format!("{places}: it has never committed there; not yet known to be stuck"),
            "Look at that member, unless it began at the end or never commits; --ignore undecided skips this check.",
        ),
        ((FindingKind::Stuck, _), _) => (
            format!("stuck on {places} for {}; the record there is {waited} old", stand.since.span()),
            "Open the blockage: the record at the commit, and what is odd about it.",
        ),
        ((FindingKind::NoMembers, _), _) => (
            format!("no members, and {lag} unread for up to {waited}"),
            "Start its consumers, or delete the group if it is retired.",
        ),
        ((FindingKind::Unassigned, Note), _) => (
            format!("no member reads {} any more; its commits there remain", of.topic),
            "If it was dropped on purpose, delete those offsets.",
        ),
        ((FindingKind::Unassigned, _), _) => (
            format!("no member holds {places}, with {lag} unread"),
            "Members learn of new partitions within metadata.max.age.ms; otherwise check the assignor.",
        ),
        (_, StallVerdict::Held) => {
            (format!("{places}: {}", explain(&stand)), "It continues when that transaction ends.")
        }
        (_, StallVerdict::Queued) => (format!("{places}: {}", explain(&stand)), "More members would shorten the wait."),
        _ => (format!("{places}: {}", explain(&stand)), "Compare it with how often this consumer is meant to commit."),
    };
    let name = place_name(of);
    let end = of.end.unwrap_or_default();
    let evidence = [
        Some(match of.committed {
            Some(at) => format!("{name}: committed {at}, end {end}; the oldest unread record has waited {waited}"),
            None => format!("{name}: no commit, start {}, end {end}", of.start.unwrap_or_default()),
        }),
        owner.map(|owner| format!("it belongs to {} on {}", owner.client_id, owner.host)),
        match stand.usual {
            _ if stand.verdict == StallVerdict::Unattended => None,
            Some(UsualPause::Own(pause)) => Some(format!("it usually commits there within {}", text::span(pause))),
            Some(UsualPause::OfOtherPartitions(pause)) => {
                Some(format!("in its other partitions it commits within {}", text::span(pause)))
            }
            None => Some("how often it usually commits is unknown".to_owned()),
        },
        (stand.repeats > 0).then(|| format!("it has committed that offset again {}", counted(stand.repeats, "time"))),
        lack.filter(|_| stand.since.source != StallSource::CommitLog)
            .map(|problem| format!("__consumer_offsets could not be read: {}", problem.cause)),
        (stalls.len() > 1).then(|| format!("also {}", some_of(stalls[1..].iter().map(|(of, _)| place_name(of))))),
    ];
    let place = Some((of.topic.clone(), of.partition));
    let evidence = evidence.into_iter().flatten().collect();
    FindingText { summary, place, since: Some(stand.since), evidence, next_step }
}
