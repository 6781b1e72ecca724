//! Findings about transactions that stay open, and so stop every `read_committed` consumer.

use std::time::Duration;

use super::Severity::{Critical, Warning};
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted};
use crate::diagnosis::group_analysis::{StallSource, StallStart};
use crate::model::{ErrorCode, Problem, text};
use crate::projection::Snapshot;
use crate::projection::evidence::{OpenTransaction, StartTime, TransactionProducer, TransactionStatus};

/// In multiples of the patience. By default that is twice the clients' `transaction.timeout.ms`.
const LONG_OPEN: u32 = 4;
const DEFAULT_MAX_TIMEOUT: Duration = Duration::from_secs(900);

pub(super) fn find<'a>(snapshot: &'a Snapshot, patience: Duration, candidates: &mut Candidates<'a>) {
    let Some(evidence) = &snapshot.evidence else { return };
    for of_topic in evidence.transactions.chunk_by(|a, b| a.topic == b.topic) {
        let lasting = of_topic.iter().map(|open| (open, since(open, evidence.read_at_ms)));
        let lasting = lasting.filter(|(_, since)| since.length >= patience.saturating_mul(LONG_OPEN));
        let lasting: Vec<_> = lasting.map(|(open, since)| (hangs(snapshot, open, since), since, open)).collect();
        let Some(&(hangs, since, open)) = lasting.iter().max_by_key(|candidate| (candidate.0, candidate.1.length))
        else {
            continue;
        };
        let label = match hangs {
            true => (FindingKind::HangingTransaction, Critical),
            false => (FindingKind::OpenTransaction, Warning),
        };
        let others = lasting.len() as u64 - 1;
        let describe = move || describe(open, since, hangs, others);
        candidates.add(label, FindingSubject::Topic(open.topic.clone()), since.length.as_secs(), describe);
    }
}

/// Those that may have been open for long, though nothing shows it yet.
pub fn undated_transactions(snapshot: &Snapshot, patience: Duration) -> impl Iterator<Item = &OpenTransaction> {
    snapshot.evidence.iter().flat_map(move |evidence| {
        evidence.transactions.iter().filter(move |open| {
            let since = since(open, evidence.read_at_ms);
            !open.was_seen_to_begin
                && since.source == StallSource::Watched
                && since.length < patience.saturating_mul(LONG_OPEN)
        })
    })
}

pub(super) fn undated(open: &OpenTransaction) -> Problem {
    let cause = format!("klane cannot tell how long a transaction has been open in {} p{}", open.topic, open.partition);
    match &open.holder {
        Some(Err(problem)) => Problem { cause: format!("{cause}: {}", problem.cause), ..problem.clone() },
        _ => Problem::new(ErrorCode::Pending, cause, "Watch for longer."),
    }
}

fn holder(open: &OpenTransaction) -> Option<&TransactionProducer> {
    open.holder.as_ref()?.as_ref().ok()
}

fn since(open: &OpenTransaction, now_ms: i64) -> StallStart {
    let (millis, source) = match holder(open) {
        Some(TransactionProducer { status: TransactionStatus::Ongoing { began_ms, .. }, .. }) if *began_ms > 0 => {
            (*began_ms, StallSource::Coordinator)
        }
        Some(&TransactionProducer { last_write_ms: Some(millis), .. }) if millis < open.first_seen_ms => {
            (millis, StallSource::Producer)
        }
        _ => (open.first_seen_ms, StallSource::Watched),
    };
    StallStart::new(StartTime { millis, is_exact: source == StallSource::Coordinator }, source, now_ms)
}

/// A coordinator that knows of a transaction aborts it within the longest timeout that the brokers allow.
fn hangs(snapshot: &Snapshot, open: &OpenTransaction, since: StallStart) -> bool {
    let most_timeout = || {
        let brokers = snapshot.configs.iter().flat_map(|configs| configs.brokers.values().flatten());
        let set = brokers.filter_map(|configs| configs.get("transaction.max.timeout.ms")?.parse().ok());
        set.max().map_or(DEFAULT_MAX_TIMEOUT, Duration::from_millis)
    };
    match holder(open).map(|holder| &holder.status) {
        Some(TransactionStatus::Disowned { .. }) => true,
        Some(TransactionStatus::Ongoing { .. }) => false,
        _ => since.length > most_timeout(),
    }
}

fn describe(open: &OpenTransaction, since: StallStart, hangs: bool, others: u64) -> FindingText {
    let whose = match &open.holder {
        None => "its producer is not known yet".to_owned(),
        Some(Err(problem)) => format!("its producer is unknown: {}", problem.cause),
        Some(Ok(TransactionProducer { producer_id, status, .. })) => match status {
            TransactionStatus::Ongoing { id, timeout, .. } => {
                format!("it is `{id}` of producer {producer_id}, which times out after {}", text::span(*timeout))
            }
            TransactionStatus::Disowned { id } => {
                format!("the coordinator of `{id}` (producer {producer_id}) has no transaction open here")
            }
            TransactionStatus::Unlisted => format!("no coordinator lists producer {producer_id} to this user"),
            TransactionStatus::Unknown(problem) => format!("it is producer {producer_id}'s; {}", problem.cause),
        },
    };
    let held = counted(open.end.abs_diff(open.offset), "offset");
    let state = if hangs { "hanging" } else { "open" };
    let more = (others > 0).then(|| format!("the same in {}", counted(others, "other partition")));
    let stops = format!("read_committed consumers stop at offset {}, and the log ends at {}", open.offset, open.end);
    FindingText {
        summary: format!("a transaction {state} in p{} for {} holds back {held}", open.partition, since.span()),
        place: Some((open.topic.clone(), open.partition)),
        since: Some(since),
        evidence: [stops, whose].into_iter().chain(more).collect(),
        next_step: match hangs {
            true => "Confirm it with kafka-transactions.sh find-hanging, then end it with that tool's abort.",
            false => "Look at its producer. Starting another with the same transactional.id aborts it.",
        },
    }
}
