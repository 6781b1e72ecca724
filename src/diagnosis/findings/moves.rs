//! Findings about partition moves and their throttles.

use super::Severity::Warning;
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted, some_of};
use crate::diagnosis::{MoveRow, MoveState, ThrottleRow, ThrottleUse, move_rows, throttle_rows};
use crate::model::text;
use crate::projection::{Snapshot, ThrottleSide};

pub(super) fn find(snapshot: &Snapshot, candidates: &mut Candidates<'_>) {
    let mut blocked = move_rows(snapshot);
    blocked.retain(|row| row.state == MoveState::Blocked);
    for rows in blocked.chunk_by(|left, right| left.topic == right.topic) {
        let subject = FindingSubject::Topic(rows[0].topic.clone());
        let rows = rows.to_vec();
        candidates.add((FindingKind::MoveBlocked, Warning), subject, rows.len() as u64, move || blocked_text(&rows));
    }
    for row in throttle_rows(snapshot).into_iter().filter(|row| row.purpose == ThrottleUse::LeftBehind) {
        let label = (FindingKind::ThrottleLeftBehind, Warning);
        candidates.add(label, FindingSubject::Broker(row.broker), row.topics.len() as u64, move || throttle_text(&row));
    }
}

fn blocked_text(rows: &[MoveRow]) -> FindingText {
    let line = |row: &MoveRow| match row.brokers_down.first() {
        Some(broker) => format!("p{} waits for broker {broker}, which is down", row.partition),
        None => format!("p{} has no leader to copy from", row.partition),
    };
    FindingText {
        summary: format!("{} cannot go on", counted(rows.len() as u64, "move")),
        place: Some((rows[0].topic.clone(), rows[0].partition)),
        evidence: vec![some_of(rows.iter().map(line))],
        next_step: "A move goes on once its broker is back. `klane cancel move TOPIC` gives it up.",
        since: None,
    }
}

fn throttle_text(row: &ThrottleRow) -> FindingText {
    let rates = ThrottleSide::BOTH.into_iter().zip([row.leader_rate, row.follower_rate]);
    let rates = rates.filter_map(|(side, rate)| Some(format!("{} is {}/s", side.rate_key(), text::size(rate?))));
    let topics = match row.topics.as_slice() {
        [] => "no topic visible to you lists a replica on it as throttled".to_owned(),
        topics => {
            let names = some_of(topics.iter().map(ToString::to_string));
            format!("a replica that falls behind catches up no faster than that in {names}")
        }
    };
    FindingText {
        summary: "has a replication throttle that no move needs".to_owned(),
        evidence: rates.chain([topics]).collect(),
        next_step: "Clear it with `klane delete throttle`.",
        ..FindingText::default()
    }
}
