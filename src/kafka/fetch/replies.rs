//! Sends fetches, checks their replies as they come, and puts each in its place.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;

use super::check::{CheckedBatches, check};
use super::pieces::{BudgetCharge, PieceContent};
use super::recovery::LogLocation;
use super::requests::ObservedQuota;
use super::{RangeReader, ReadError, Replica};
use crate::kafka::batch::BatchError;
use crate::kafka::client::{Fetch, FetchReply};
use crate::kafka::{Client, KafkaError};

/// In `ReadLimits::retry`s. A quota below the size of one batch would withhold it for ever.
const QUOTA_PATIENCE: u32 = 10;

/// Names one piece that was asked for.
#[derive(Clone, Copy)]
pub struct PieceId {
    pub log: usize,
    pub start: i64,
    pub request: u64,
}

pub enum PieceOutcome {
    Checked(CheckedBatches),
    /// Ask this replica instead.
    Redirected(i32),
    /// A quota withheld the reply.
    Withheld,
    /// The request was shared, and had no room for this partition's first batch.
    Crowded,
    Failed(KafkaError),
}

/// What a request's task tells the reader.
pub enum FetchEvent {
    Reply {
        broker: i32,
        throttle: Duration,
        outcomes: Vec<(PieceId, PieceOutcome)>,
        sent: Instant,
    },
    /// A connection is free again.
    Finished {
        broker: i32,
        bytes: usize,
        took: Duration,
    },
    Located(Vec<(usize, Result<LogLocation, KafkaError>)>),
}

pub async fn fetch(
    client: Arc<Client>,
    broker: i32,
    fetches: Vec<Fetch>,
    piece_ids: Vec<Vec<PieceId>>,
    silence: Duration,
    events: mpsc::Sender<FetchEvent>,
) {
    let sent = Instant::now();
    let mut unanswered = fetches.iter().zip(piece_ids);
    let mut bytes = 0;
    // If nobody listens, the read is over and this task is about to be dropped.
    let tell = |event| _ = events.send(event);
    let receive = |reply: FetchReply| {
        let Some((fetch, piece_ids)) = unanswered.next() else { return };
        bytes += reply.partitions.iter().flat_map(|part| &part.outcome).map(|log| log.batches.len()).sum::<usize>();
        let throttle = reply.throttle;
        tell(FetchEvent::Reply {
            broker,
            throttle,
            outcomes: piece_ids.into_iter().zip(outcomes(fetch, reply)).collect(),
            sent,
        });
    };
    if let Err(error) = client.fetch(broker, &fetches, silence, receive).await {
        let piece_ids = unanswered.flat_map(|(_, piece_ids)| piece_ids);
        let outcomes = piece_ids.map(|piece_id| (piece_id, PieceOutcome::Failed(error.clone()))).collect();
        tell(FetchEvent::Reply { broker, throttle: Duration::ZERO, outcomes, sent });
    }
    tell(FetchEvent::Finished { broker, bytes, took: sent.elapsed() });
}

/// One for each partition of the fetch.
fn outcomes(fetch: &Fetch, reply: FetchReply) -> Vec<PieceOutcome> {
    let is_throttled = !reply.throttle.is_zero();
    let is_alone = fetch.partitions.len() == 1;
    let answers = reply.partitions.into_iter().map(|part| ((part.topic, part.partition), part.outcome));
    let mut answers: HashMap<_, _> = answers.collect();
    let nothing = || match (is_throttled, is_alone) {
        (true, _) => PieceOutcome::Withheld,
        (false, true) => PieceOutcome::Failed(KafkaError::NoRecords),
        (false, false) => PieceOutcome::Crowded,
    };
    let outcomes = fetch.partitions.iter().map(|asked| {
        match answers.remove(&(asked.topic.as_bytes().to_vec().into(), asked.partition)) {
            None => nothing(),
            Some(Err(KafkaError::Refused(ResponseError::CorruptMessage))) => {
                let damage = Some((BatchError::Reported, asked.offset + 1));
                PieceOutcome::Checked(CheckedBatches {
                    batches: Vec::new(),
                    reached: asked.offset,
                    damage,
                    density: None,
                })
            }
            Some(Err(error)) => PieceOutcome::Failed(error),
            Some(Ok(log)) => match (log.near_replica, check(log, asked.offset, is_alone)) {
                (_, checked) if checked.reached > asked.offset || checked.damage.is_some() => {
                    PieceOutcome::Checked(checked)
                }
                (Some(replica), _) => PieceOutcome::Redirected(replica),
                (None, _) => nothing(),
            },
        }
    });
    outcomes.collect()
}

impl RangeReader {
    pub(super) fn receive(&mut self, event: FetchEvent) {
        match event {
            FetchEvent::Reply { broker, throttle, outcomes, sent } => {
                let is_withheld = outcomes.iter().all(|(_, outcome)| matches!(outcome, PieceOutcome::Withheld));
                ObservedQuota::observe(&mut self.brokers.entry(broker).or_default().quota, throttle, is_withheld);
                outcomes.into_iter().for_each(|(piece_id, outcome)| self.settle(piece_id, outcome, sent));
            }
            FetchEvent::Finished { broker, bytes, took } => {
                let state = self.brokers.entry(broker).or_default();
                state.connections -= 1;
                if bytes > 0 && state.quota.is_none() {
                    self.budget.observe(bytes, took);
                }
            }
            FetchEvent::Located(locations) => locations.into_iter().for_each(|(log, found)| self.relocate(log, found)),
        }
    }

    fn settle(&mut self, PieceId { log, start, request }: PieceId, outcome: PieceOutcome, sent: Instant) {
        let state = &mut self.logs[log];
        let Some(charge) = state.pieces.as_mut().and_then(|pieces| pieces.withdraw(start, request)) else { return };
        let is_leader = Some(charge.broker) == state.source.partition.leader;
        match outcome {
            PieceOutcome::Checked(checked) => self.keep(log, start, checked, charge.broker),
            PieceOutcome::Redirected(replica)
                if state.replica != Replica::Leader && replica != charge.broker && is_leader =>
            {
                state.replica = Replica::Near(replica);
            }
            // A follower may lag, or be gone. The leader has all that the plan saw.
            PieceOutcome::Failed(_) | PieceOutcome::Redirected(_) if !is_leader && state.replica != Replica::Any => {
                (state.replica, state.needs_own_request) = (Replica::Leader, true);
            }
            PieceOutcome::Redirected(_) if state.replica == Replica::Any => state.replica = Replica::Leader,
            PieceOutcome::Redirected(_) => self.fail(log, KafkaError::NoRecords, sent),
            PieceOutcome::Failed(error) => self.fail(log, error, sent),
            PieceOutcome::Crowded => state.needs_own_request = true,
            PieceOutcome::Withheld => {
                let since = self.brokers[&charge.broker].quota.as_ref().and_then(|quota| quota.withheld_since);
                if since.is_some_and(|since| since.elapsed() > self.limits.retry * QUOTA_PATIENCE) {
                    self.give_up(log, ReadError::Failed(KafkaError::Throttled(charge.broker)));
                }
            }
        }
        self.release([charge]);
        self.resume(log);
    }

    fn keep(&mut self, log: usize, start: i64, checked: CheckedBatches, broker: i32) {
        let state = &mut self.logs[log];
        let Some(pieces) = &mut state.pieces else { return };
        if state.failing.take_if(|failing| failing.may_retry()).is_some() {
            self.failing.remove(&log);
        }
        if let Some(density) = checked.density {
            state.density = Some(density);
            self.densities.insert(state.source.partition.topic.clone(), density);
        }
        let bytes = checked.batches.iter().map(|batch| batch.size()).sum();
        if pieces.fill(
            start..checked.reached,
            PieceContent::Batches(checked.batches.into()),
            BudgetCharge { broker, bytes },
        ) {
            self.brokers.entry(broker).or_default().bytes += bytes;
        }
        if let Some((error, end)) = checked.damage.filter(|_| !pieces.holds(checked.reached)) {
            // Damage whose end is unknown is crossed in steps that grow.
            let run_start = if state.damaged.end == checked.reached { state.damaged.start } else { checked.reached };
            let is_unknown = end == checked.reached.saturating_add(1);
            let end = if is_unknown { end.saturating_add((checked.reached - run_start) / 2) } else { end };
            state.damaged = run_start..end;
            pieces.fill(checked.reached..end, PieceContent::Damaged(error), BudgetCharge { broker, bytes: 0 });
        }
    }
}
