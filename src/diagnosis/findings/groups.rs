//! Findings about one group.

use std::collections::HashMap;
use std::time::Duration;

use super::stalls::{self, place_name};
use super::{FindingKind, FindingSubject, FindingText, Leads, Severity, counted, some_of};
use crate::diagnosis::forecast::{Expiry, LagDirection, LagForecast};
use crate::diagnosis::group_analysis::{GroupAnalysis, StallSource, StallStart, StallVerdict};
use crate::diagnosis::undecided::UndecidedReason;
use crate::model::text;
use crate::projection::evidence::StartTime;
use crate::projection::{GroupKind, Member, PartitionOffsets};

/// The hundredths of its retention that an unread record may use up before that is a warning, and then critical.
const EXPIRING: u8 = 75;
const ALL_BUT_EXPIRED: u8 = 95;
/// One member's hundredths of the lag.
const LOPSIDED: u64 = 80;

pub(super) fn find<'a>(case: &GroupAnalysis<'a>, leads: &mut Leads<'a>) {
    let is_explained = stalls::find(case, leads);
    undecided(case, leads);
    let mut backlogged: Vec<&PartitionOffsets> = Vec::new();
    let mut behind = None;
    for of in case.offsets.partitions.iter().filter(|of| !of.is_level() && case.has_unread(of)) {
        // With no commit, a backlog is sure only where its member has not got round to it.
        if of.has_no_commit() && case.stand(of).is_none_or(|stand| stand.verdict != StallVerdict::Queued) {
            continue;
        }
        let age = case.behind(of);
        if age.is_none_or(|age| age >= case.patience) && !case.has_dropped(&of.topic) {
            backlogged.push(of);
            behind = behind.max(age);
        }
    }
    let outlook = LagForecast::of(case.offsets);
    let is_behind =
        |it: &LagForecast| matches!(it.direction, LagDirection::Growing | LagDirection::Steady) && behind.is_some();
    // What is only a note on a group that keeps up may be why another does not.
    let severity =
        if outlook.is_some_and(|it| is_behind(&it)) && !is_explained { Severity::Warning } else { Severity::Note };

    if let Some(outlook) = outlook.filter(|_| !is_explained && !backlogged.is_empty()) {
        falling_behind(case, outlook, behind, leads);
    }
    expired(case, leads);
    if outlook.is_none_or(|it| !matches!(it.direction, LagDirection::Shrinking { .. })) {
        expiring(case, &backlogged, leads);
    }
    rebalancing(case, behind, leads);
    if case.group.kind != GroupKind::Share && !case.group.is_rebalancing() {
        never_assigned(case, leads);
        idle_members(case, severity, leads);
        lopsided(case, &backlogged, severity, leads);
    }
}

fn subject(case: &GroupAnalysis) -> FindingSubject {
    FindingSubject::Group(case.group.name.clone())
}

fn place(of: &PartitionOffsets) -> Option<(std::sync::Arc<str>, i32)> {
    Some((of.topic.clone(), of.partition))
}

/// The other doubts have notes of their own: a standstill's, and a rebalance's.
fn undecided<'a>(case: &GroupAnalysis<'a>, leads: &mut Leads<'a>) {
    let Some(doubt) = case.doubt() else { return };
    leads.undecided.push((case.group.name.clone(), doubt));
    if doubt == UndecidedReason::Trend {
        leads.add((FindingKind::Undecided, Severity::Note), subject(case), 0, move || FindingText {
            summary: doubt.words().to_owned(),
            next_step: "Watch it for longer: a trend takes three commits, over 8 seconds or more.",
            ..FindingText::default()
        });
    }
}

fn falling_behind<'a>(case: &GroupAnalysis<'a>, outlook: LagForecast, behind: Option<Duration>, leads: &mut Leads<'a>) {
    let Some(last) = case.offsets.course.waypoints.last().map(|last| last.lag) else { return };
    if outlook.direction != LagDirection::Growing || behind.unwrap_or(outlook.over) < case.patience {
        return;
    }
    leads.add((FindingKind::FallingBehind, Severity::Warning), subject(case), last, move || FindingText {
        summary: outlook.words() + &behind.map(|age| format!(", now {} behind", text::span(age))).unwrap_or_default(),
        evidence: vec![
            format!("its lag just after commits rose over the last {}", text::span(outlook.over)),
            format!("{} unread; at these rates it never catches up", counted(last, "record")),
        ],
        next_step: "Look for slow processing, or add members up to the number of partitions.",
        ..FindingText::default()
    });
}

fn expired<'a>(case: &GroupAnalysis<'a>, leads: &mut Leads<'a>) {
    // One offset may be a commit marker.
    let lost = |of: &&PartitionOffsets| of.expired() > Some(1) && !case.has_dropped(&of.topic);
    let partitions: Vec<&PartitionOffsets> = case.offsets.partitions.iter().filter(lost).collect();
    let Some(&worst) = partitions.iter().max_by_key(|of| of.expired()) else { return };
    let total = partitions.iter().filter_map(|of| of.expired()).fold(0, u64::saturating_add);
    let severity = if case.is_deserted() { Severity::Warning } else { Severity::Critical };
    leads.add((FindingKind::Expired, severity), subject(case), total, move || {
        let line = |of: &&PartitionOffsets| format!("{} lost {}", place_name(of), of.expired().unwrap_or(0));
        FindingText {
            summary: format!("up to {} deleted before it committed them", counted(total, "record")),
            place: place(worst),
            evidence: vec![format!("its commit is below the log's start: {}", some_of(partitions.iter().map(line)))],
            next_step: "They are gone from Kafka. Its consumers go on from where auto.offset.reset says.",
            since: None,
        }
    });
}

fn expiring<'a>(case: &GroupAnalysis<'a>, backlogged: &[&'a PartitionOffsets], leads: &mut Leads<'a>) {
    let mut dated = backlogged.iter().filter(|of| case.behind(of).is_some());
    if let Some((lane, of)) = dated.find_map(|of| Some((Expiry::lack(case, of)?, of))) {
        leads.lack(FindingKind::Expiring, lane, &of.topic);
    }
    let near = backlogged.iter().filter_map(|&of| Some((of, Expiry::of(case, of).filter(|it| it.used >= EXPIRING)?)));
    let Some((of, expiry)) = near.min_by_key(|(_, expiry)| expiry.left) else { return };
    let is_dire = expiry.used >= ALL_BUT_EXPIRED && !case.is_deserted();
    let label = (FindingKind::Expiring, if is_dire { Severity::Critical } else { Severity::Warning });
    leads.add(label, subject(case), u64::MAX - expiry.left.as_secs(), move || FindingText {
        summary: format!("retention may delete unread records of {} {}", place_name(of), expiry.words()),
        place: place(of),
        evidence: vec![format!("its unread records have used {}% of {}", expiry.used, expiry.config)],
        next_step: "Raise the topic's retention until the group has caught up.",
        since: None,
    });
}

fn rebalancing<'a>(case: &GroupAnalysis<'a>, behind: Option<Duration>, leads: &mut Leads<'a>) {
    let Some(since) = case.offsets.rebalancing_since.filter(|_| case.group.is_rebalancing()) else { return };
    let group = case.group;
    let now_ms = case.offsets.read_at_ms;
    let length = case.offsets.read_at - since;
    let lasts = length >= case.patience || (length >= case.patience / 10 && behind.is_some());
    let label = (FindingKind::Rebalancing, if lasts { Severity::Warning } else { Severity::Note });
    let onset = StartTime { millis: now_ms - length.as_millis() as i64, is_exact: false };
    let since = StallStart::new(onset, StallSource::Watched, now_ms);
    leads.add(label, subject(case), length.as_secs(), move || FindingText {
        summary: format!("rebalancing for {}", since.span()),
        since: Some(since),
        evidence: vec![format!("each read found it so, the last as {}", group.state.as_deref().unwrap_or_default())],
        next_step: "Look for a member that restarts, or that takes longer than max.poll.interval.ms between polls.",
        place: None,
    });
}

/// A partition that was added to a topic has no commit and, for a while, no member.
fn never_assigned<'a>(case: &GroupAnalysis<'a>, leads: &mut Leads<'a>) {
    let has_members = case.group.members.as_ref().is_some_and(|members| !members.is_empty());
    let is_missed = |of: &&'a PartitionOffsets| {
        of.unread_at_most() > Some(0) && case.owner(of).is_none() && !case.has_dropped(&of.topic)
    };
    let missed: Vec<&PartitionOffsets> =
        case.offsets.partitions.iter().filter(|of| has_members && is_missed(of)).collect();
    let Some(&first) = missed.first().filter(|_| case.group.assigned_topics().is_some()) else { return };
    let unread = missed.iter().filter_map(|of| of.unread_at_most()).fold(0, u64::saturating_add);
    leads.add((FindingKind::Unassigned, Severity::Warning), subject(case), unread, move || FindingText {
        summary: format!(
            "no member holds {}, where it has never committed",
            some_of(missed.iter().map(|of| place_name(of)))
        ),
        place: place(first),
        evidence: vec![format!(
            "up to {} there; its members hold the topic's other partitions",
            counted(unread, "record")
        )],
        next_step: "With auto.offset.reset=latest those records will be skipped: set the offsets before it rebalances.",
        since: None,
    });
}

fn idle_members<'a>(case: &GroupAnalysis<'a>, severity: Severity, leads: &mut Leads<'a>) {
    let members = case.group.members.as_deref().unwrap_or_default();
    let idle: Vec<&Member> = members.iter().filter(|member| member.assignment.is_empty()).collect();
    if idle.is_empty() || idle.len() == members.len() {
        return;
    }
    leads.add((FindingKind::IdleMembers, severity), subject(case), idle.len() as u64, move || FindingText {
        summary: format!("no partition for {} of its {} members", idle.len(), members.len()),
        evidence: vec![format!("idle: {}", some_of(idle.iter().map(|it| format!("{} on {}", it.client_id, it.host))))],
        next_step: "More members than partitions add nothing. With several topics, try another assignor than range.",
        ..FindingText::default()
    });
}

fn lopsided<'a>(
    case: &GroupAnalysis<'a>,
    backlogged: &[&'a PartitionOffsets],
    severity: Severity,
    leads: &mut Leads<'a>,
) {
    let working = case.group.members.iter().flatten().filter(|member| !member.assignment.is_empty()).count();
    if working < 2 || backlogged.iter().all(|of| case.behind(of).is_none()) {
        return;
    }
    let mut by_member: HashMap<&str, (&Member, u64)> = HashMap::new();
    for of in &case.offsets.partitions {
        let Some((owner, lag)) = case.owner(of).zip(of.lag()) else { continue };
        let (_, sum) = by_member.entry(&owner.id).or_insert((owner, 0));
        *sum = sum.saturating_add(lag);
    }
    let total = by_member.values().map(|(_, lag)| *lag).fold(0, u64::saturating_add);
    let Some((member, lag)) = by_member.into_values().max_by_key(|(_, lag)| *lag) else { return };
    let share = (lag as f64 / total.max(1) as f64 * 100.0) as u64;
    if share >= LOPSIDED {
        leads.add((FindingKind::Lopsided, severity), subject(case), lag, move || FindingText {
            summary: format!("{} on {} has {share}% of the lag", member.client_id, member.host),
            evidence: vec![format!("{lag} of {total} unread offsets are its own, among {working} members")],
            next_step: "Look at that host, and at whether its partitions get more than the others.",
            ..FindingText::default()
        });
    }
}
