//! Findings about one group.

use std::collections::HashMap;
use std::time::Duration;

use super::Severity::{self, Critical, Note, Warning};
use super::stalls::{self, place_name};
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted, some_of};
use crate::diagnosis::forecast::{Expiry, LagDirection, LagForecast, Retention};
use crate::diagnosis::group_analysis::{GroupAnalysis, StallSource, StallStart, StallVerdict};
use crate::diagnosis::undecided::UndecidedReason;
use crate::model::text;
use crate::projection::evidence::StartTime;
use crate::projection::{GroupKind, LaneId, Member, PartitionOffsets};

/// The hundredths of its retention that an unread record may use up before that is a warning, and then critical.
const EXPIRING: u8 = 75;
const ALL_BUT_EXPIRED: u8 = 95;
/// One member's hundredths of the lag.
const LOPSIDED: u64 = 80;

pub(super) fn find<'a>(analysis: &GroupAnalysis<'a>, candidates: &mut Candidates<'a>) {
    let is_explained = stalls::find(analysis, candidates);
    undecided(analysis, candidates);
    let mut backlogged: Vec<&PartitionOffsets> = Vec::new();
    let mut behind = None;
    for commit in analysis.offsets.partitions.iter().filter(|commit| !commit.is_level() && analysis.has_unread(commit))
    {
        // With no commit, a backlog is sure only where its member has not got round to it.
        if commit.has_no_commit() && analysis.stall_at(commit).is_none_or(|stall| stall.verdict != StallVerdict::Queued)
        {
            continue;
        }
        let age = analysis.behind(commit);
        if age.is_none_or(|age| age >= analysis.patience) && !analysis.has_dropped(&commit.topic) {
            backlogged.push(commit);
            behind = behind.max(age);
        }
    }
    let forecast = LagForecast::of(analysis.offsets);
    let is_behind = |forecast: &LagForecast| {
        matches!(forecast.direction, LagDirection::Growing | LagDirection::Steady) && behind.is_some()
    };
    // What is only a note on a group that keeps up may be why another does not.
    let severity = if forecast.is_some_and(|forecast| is_behind(&forecast)) && !is_explained { Warning } else { Note };

    if let Some(forecast) = forecast.filter(|_| !is_explained && !backlogged.is_empty()) {
        falling_behind(analysis, forecast, behind, candidates);
    }
    expired(analysis, candidates);
    if forecast.is_none_or(|forecast| !matches!(forecast.direction, LagDirection::Shrinking { .. })) {
        expiring(analysis, &backlogged, candidates);
    }
    rebalancing(analysis, behind, candidates);
    if analysis.group.kind != GroupKind::Share && !analysis.group.is_rebalancing() {
        never_assigned(analysis, candidates);
        idle_members(analysis, severity, candidates);
        lopsided(analysis, &backlogged, severity, candidates);
    }
}

fn subject(analysis: &GroupAnalysis) -> FindingSubject {
    FindingSubject::Group(analysis.group.name.clone())
}

fn place(commit: &PartitionOffsets) -> Option<(std::sync::Arc<str>, i32)> {
    Some((commit.topic.clone(), commit.partition))
}

/// The other reasons have notes of their own: a stall's, and a rebalance's.
fn undecided<'a>(analysis: &GroupAnalysis<'a>, candidates: &mut Candidates<'a>) {
    let Some(reason) = analysis.undecided_reason() else { return };
    candidates.undecided.push((analysis.group.name.clone(), reason));
    if reason == UndecidedReason::Trend {
        candidates.add((FindingKind::Undecided, Note), subject(analysis), 0, move || FindingText {
            summary: reason.words().to_owned(),
            next_step: "Watch it for longer: a trend needs three commits, over 8 seconds or more.",
            ..FindingText::default()
        });
    }
}

fn falling_behind<'a>(
    analysis: &GroupAnalysis<'a>,
    forecast: LagForecast,
    behind: Option<Duration>,
    candidates: &mut Candidates<'a>,
) {
    let Some(last) = analysis.offsets.lag_history.samples.last().map(|last| last.lag) else { return };
    if forecast.direction != LagDirection::Growing || behind.unwrap_or(forecast.over) < analysis.patience {
        return;
    }
    candidates.add((FindingKind::FallingBehind, Warning), subject(analysis), last, move || FindingText {
        summary: forecast.words() + &behind.map(|age| format!(", now {} behind", text::span(age))).unwrap_or_default(),
        evidence: vec![
            format!("its lag, measured after each commit, rose over the last {}", text::span(forecast.over)),
            format!("{} unread; at these rates it never catches up", counted(last, "record")),
        ],
        next_step: "Look for slow processing, or add members up to the number of partitions.",
        ..FindingText::default()
    });
}

fn expired<'a>(analysis: &GroupAnalysis<'a>, candidates: &mut Candidates<'a>) {
    // One offset may be a commit marker.
    let lost = |commit: &&PartitionOffsets| commit.expired() > Some(1) && !analysis.has_dropped(&commit.topic);
    let partitions: Vec<&PartitionOffsets> = analysis.offsets.partitions.iter().filter(lost).collect();
    let Some(&worst) = partitions.iter().max_by_key(|commit| commit.expired()) else { return };
    let total = partitions.iter().filter_map(|commit| commit.expired()).fold(0, u64::saturating_add);
    let severity = if analysis.is_abandoned() { Warning } else { Critical };
    candidates.add((FindingKind::Expired, severity), subject(analysis), total, move || {
        let line =
            |commit: &&PartitionOffsets| format!("{} lost {}", place_name(commit), commit.expired().unwrap_or(0));
        FindingText {
            summary: format!("up to {} deleted before it committed them", counted(total, "record")),
            place: place(worst),
            evidence: vec![format!("its commit is below the log's start: {}", some_of(partitions.iter().map(line)))],
            next_step: "They are gone from Kafka. Its consumers continue from where auto.offset.reset says.",
            since: None,
        }
    });
}

fn expiring<'a>(analysis: &GroupAnalysis<'a>, backlogged: &[&'a PartitionOffsets], candidates: &mut Candidates<'a>) {
    let mut near = Vec::new();
    for of_topic in backlogged.chunk_by(|left, right| left.topic == right.topic) {
        let topic = &of_topic[0].topic;
        let retention = Retention::of(analysis.snapshot, topic);
        let missing = match &retention {
            Ok(known) => known.as_ref().filter(|known| known.lacks_sizes(analysis.snapshot)).map(|_| LaneId::LogDirs),
            Err(lane) => Some(*lane),
        };
        if let Some(lane) = missing.filter(|_| of_topic.iter().any(|commit| analysis.behind(commit).is_some())) {
            candidates.note_missing(FindingKind::Expiring, lane, topic);
        }
        let Ok(Some(retention)) = retention else { continue };
        let expiries = of_topic.iter().filter_map(|&commit| Some((commit, Expiry::of(analysis, commit, &retention)?)));
        near.extend(expiries.filter(|(_, expiry)| expiry.used >= EXPIRING));
    }
    let Some((commit, expiry)) = near.into_iter().min_by_key(|(_, expiry)| expiry.left) else { return };
    let is_dire = expiry.used >= ALL_BUT_EXPIRED && !analysis.is_abandoned();
    let label = (FindingKind::Expiring, if is_dire { Critical } else { Warning });
    candidates.add(label, subject(analysis), u64::MAX - expiry.left.as_secs(), move || FindingText {
        summary: format!("retention may delete unread records of {} {}", place_name(commit), expiry.words()),
        place: place(commit),
        evidence: vec![format!("its unread records have used {}% of {}", expiry.used, expiry.config)],
        next_step: "Raise the topic's retention until the group has caught up.",
        since: None,
    });
}

fn rebalancing<'a>(analysis: &GroupAnalysis<'a>, behind: Option<Duration>, candidates: &mut Candidates<'a>) {
    let Some(since) = analysis.offsets.rebalancing_since.filter(|_| analysis.group.is_rebalancing()) else { return };
    let group = analysis.group;
    let now_ms = analysis.offsets.read_at_ms;
    let length = analysis.offsets.read_at - since;
    let lasts = length >= analysis.patience || (length >= analysis.patience / 10 && behind.is_some());
    let label = (FindingKind::Rebalancing, if lasts { Warning } else { Note });
    let onset = StartTime { millis: now_ms - length.as_millis() as i64, is_exact: false };
    let since = StallStart::new(onset, StallSource::Watched, now_ms);
    candidates.add(label, subject(analysis), length.as_secs(), move || FindingText {
        summary: format!("rebalancing for {}", since.span()),
        since: Some(since),
        evidence: vec![format!("each read found it so, the last as {}", group.state.as_deref().unwrap_or_default())],
        next_step: "Look for a member that restarts, or that takes longer than max.poll.interval.ms between polls.",
        place: None,
    });
}

/// A partition that was added to a topic has no commit and, for a while, no member.
fn never_assigned<'a>(analysis: &GroupAnalysis<'a>, candidates: &mut Candidates<'a>) {
    let has_members = analysis.group.has_members();
    let is_missed = |commit: &&'a PartitionOffsets| {
        commit.unread_at_most() > Some(0) && analysis.owner(commit).is_none() && !analysis.has_dropped(&commit.topic)
    };
    let missed: Vec<&PartitionOffsets> =
        analysis.offsets.partitions.iter().filter(|commit| has_members && is_missed(commit)).collect();
    let Some(&first) = missed.first().filter(|_| analysis.group.assigned_topics().is_some()) else { return };
    let unread = missed.iter().filter_map(|commit| commit.unread_at_most()).fold(0, u64::saturating_add);
    candidates.add((FindingKind::Unassigned, Warning), subject(analysis), unread, move || FindingText {
        summary: format!(
            "no member holds {}, where it has never committed",
            some_of(missed.iter().map(|commit| place_name(commit)))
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

fn idle_members<'a>(analysis: &GroupAnalysis<'a>, severity: Severity, candidates: &mut Candidates<'a>) {
    let members = analysis.group.members.as_deref().unwrap_or_default();
    let idle: Vec<&Member> = members.iter().filter(|member| member.assignment.is_empty()).collect();
    if idle.is_empty() || idle.len() == members.len() {
        return;
    }
    let name = |member: &&Member| format!("{} on {}", member.client_id, member.host);
    candidates.add((FindingKind::IdleMembers, severity), subject(analysis), idle.len() as u64, move || FindingText {
        summary: format!("no partition for {} of its {} members", idle.len(), members.len()),
        evidence: vec![format!("idle: {}", some_of(idle.iter().map(name)))],
        next_step: "Use no more members than partitions. With several topics, try an assignor other than range.",
        ..FindingText::default()
    });
}

fn lopsided<'a>(
    analysis: &GroupAnalysis<'a>,
    backlogged: &[&'a PartitionOffsets],
    severity: Severity,
    candidates: &mut Candidates<'a>,
) {
    let working = analysis.group.members.iter().flatten().filter(|member| !member.assignment.is_empty()).count();
    if working < 2 || backlogged.iter().all(|commit| analysis.behind(commit).is_none()) {
        return;
    }
    let mut by_member: HashMap<&str, (&Member, u64)> = HashMap::new();
    for commit in &analysis.offsets.partitions {
        let Some((owner, lag)) = analysis.owner(commit).zip(commit.lag()) else { continue };
        let (_, sum) = by_member.entry(&owner.id).or_insert((owner, 0));
        *sum = sum.saturating_add(lag);
    }
    let total = by_member.values().map(|(_, lag)| *lag).fold(0, u64::saturating_add);
    let Some((member, lag)) = by_member.into_values().max_by_key(|(_, lag)| *lag) else { return };
    let share = (lag as f64 / total.max(1) as f64 * 100.0) as u64;
    if share >= LOPSIDED {
        candidates.add((FindingKind::Lopsided, severity), subject(analysis), lag, move || FindingText {
            summary: format!("{} on {} has {share}% of the lag", member.client_id, member.host),
            evidence: vec![format!("it holds {lag} of {total} unread offsets, and {working} members have partitions")],
            next_step: "Look at that host, and at whether its partitions get more than the others.",
            ..FindingText::default()
        });
    }
}
