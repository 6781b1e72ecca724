//! Findings from commits that stand still.

use super::{FindingKind, FindingSubject, FindingText, Leads, Severity, counted, some_of};
use crate::diagnosis::group_analysis::{GroupAnalysis, StallAnalysis, StallSource, StallVerdict, UsualPause};
use crate::model::{Problem, text};
use crate::projection::{Member, PartitionOffsets};

type Stands<'a> = Vec<(&'a PartitionOffsets, StallAnalysis)>;

pub(super) fn place_name(of: &PartitionOffsets) -> String {
    format!("{} p{}", of.topic, of.partition)
}

/// What a standstill is taken for, in a few words.
pub fn explain(stand: &StallAnalysis) -> String {
    let span = stand.since.span();
    match stand.verdict {
        StallVerdict::Ordinary => format!("no commit for {span}, which is ordinary"),
        StallVerdict::Queued => format!("no commit for {span}, while its member works off another partition"),
        StallVerdict::Held => format!("no commit for {span}, held by an open transaction"),
        StallVerdict::Unknown => format!("no commit for {span}: unknown whether stuck"),
        StallVerdict::Stalled => format!("no commit for {span}: stuck, or it commits very rarely"),
        StallVerdict::Stuck => format!("stuck for {span}"),
        StallVerdict::Unattended => format!("no member, and no commit for {span}"),
    }
}

/// Says whether any of them explains a lag that grows.
pub(super) fn find<'a>(case: &GroupAnalysis<'a>, leads: &mut Leads<'a>) -> bool {
    let matters = |(of, stand): &(&PartitionOffsets, StallAnalysis)| match stand.verdict {
        StallVerdict::Unknown => case.is_undecided_at(of),
        _ => case.has_unread(of),
    };
    let mut stands: Stands = case.stands().filter(matters).collect();
    stands.sort_by_key(|(of, stand)| std::cmp::Reverse((of.committed.is_some(), stand.waited.as_secs(), of.unread())));
    let mut is_explained = false;
    let is_dropped = |of: &PartitionOffsets| case.has_dropped(&of.topic);
    let mut add = |label: (FindingKind, Severity), test: &dyn Fn(&PartitionOffsets, StallVerdict) -> bool| {
        let stands: Stands = stands.iter().filter(|(of, stand)| test(of, stand.verdict)).copied().collect();
        let Some(&(of, stand)) = stands.first() else { return };
        is_explained |= label.1 != Severity::Note || stand.verdict == StallVerdict::Held;
        let weight = stands.iter().filter_map(|(of, _)| of.unread()).fold(0, u64::saturating_add);
        let owner = case.owner(of);
        let lack = case.inquest.and_then(|inquest| inquest.lack.as_ref());
        let subject = FindingSubject::Group(case.group.name.clone());
        leads.add(label, subject, weight, move || tell(label, &stands, owner, lack));
    };
    add((FindingKind::Stuck, Severity::Critical), &|_, verdict| verdict == StallVerdict::Stuck);
    add((FindingKind::Stalled, Severity::Warning), &|_, verdict| verdict == StallVerdict::Stalled);
    add((FindingKind::Undecided, Severity::Note), &|_, verdict| verdict == StallVerdict::Unknown);
    add((FindingKind::Waiting, Severity::Note), &|_, verdict| verdict == StallVerdict::Held);
    add((FindingKind::Waiting, Severity::Note), &|_, verdict| verdict == StallVerdict::Queued);
    if case.is_deserted() {
        add((FindingKind::NoMembers, Severity::Warning), &|_, verdict| verdict == StallVerdict::Unattended);
    } else {
        add((FindingKind::Unassigned, Severity::Warning), &|of, verdict| {
            verdict == StallVerdict::Unattended && !is_dropped(of)
        });
        add((FindingKind::Unassigned, Severity::Note), &|of, verdict| {
            verdict == StallVerdict::Unattended && is_dropped(of)
        });
    }
    is_explained
}

fn tell(
    label: (FindingKind, Severity),
    stands: &Stands,
    owner: Option<&Member>,
    lack: Option<&Problem>,
) -> FindingText {
    let (of, stand) = stands[0];
    let lag = counted(stands.iter().filter_map(|(of, _)| of.unread()).fold(0, u64::saturating_add), "record");
    let others = match stands.len() - 1 {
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
            format!("{places}: it has never committed there; unknown whether stuck"),
            "Look at that member, unless it began at the end or never commits; --ignore undecided passes it.",
        ),
        ((FindingKind::Stuck, _), _) => (
            format!("stuck on {places} for {}; the record there is {waited} old", stand.since.span()),
            "Open the blockage: the record at the commit, and what is odd about it.",
        ),
        ((FindingKind::NoMembers, _), _) => (
            format!("no members, and {lag} unread for up to {waited}"),
            "Start its consumers, or delete the group if it is retired.",
        ),
        ((FindingKind::Unassigned, Severity::Note), _) => (
            format!("no member reads {} any more; its commits there remain", of.topic),
            "If it was dropped on purpose, delete those offsets.",
        ),
        ((FindingKind::Unassigned, _), _) => (
            format!("no member holds {places}, with {lag} unread"),
            "Members learn of new partitions within metadata.max.age.ms; otherwise check the assignor.",
        ),
        (_, StallVerdict::Held) => (format!("{places}: {}", explain(&stand)), "It goes on when that transaction ends."),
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
            .map(|problem| format!("__consumer_offsets could not tell more: {}", problem.cause)),
        (stands.len() > 1).then(|| format!("also {}", some_of(stands[1..].iter().map(|(of, _)| place_name(of))))),
    ];
    let place = Some((of.topic.clone(), of.partition));
    let evidence = evidence.into_iter().flatten().collect();
    FindingText { summary, place, since: Some(stand.since), evidence, next_step }
}
