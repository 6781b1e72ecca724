//! Sends fetches, checks their replies as they come, and puts each in its place.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;

use super::check::{Checked, check};
use super::pieces::{Charge, Content};
use super::recovery::Location;
use super::requests::Quota;
use super::{RangeReader, ReadError, Replica};
use crate::kafka::batch::BatchError;
use crate::kafka::client::{Fetch, FetchReply};
use crate::kafka::{Client, KafkaError};

/// In `ReadLimits::retry`s. A quota below the size of one batch would withhold it for ever.
const QUOTA_PATIENCE: u32 = 10;

/// Names one piece that was asked for.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub log: usize,
    pub start: i64,
    pub request: u64,
}

pub enum Outcome {
    Checked(Checked),
    /// Ask this replica instead.
    Redirected(i32),
    /// A quota withheld the reply.
    Withheld,
    /// The request was shared, and had no room for this partition's first batch.
    Crowded,
    Failed(KafkaError),
}

pub enum Arrival {
    Reply {
        broker: i32,
        throttle: Duration,
        outcomes: Vec<(Ticket, Outcome)>,
        sent: Instant,
    },
    /// A connection is free again.
    Finished {
        broker: i32,
        bytes: usize,
        took: Duration,
    },
    Located(Vec<(usize, Result<Location, KafkaError>)>),
}

pub async fn fetch(
    admin: Arc<Client>,
    broker: i32,
    fetches: Vec<Fetch>,
    tickets: Vec<Vec<Ticket>>,
    silence: Duration,
    arrivals: mpsc::Sender<Arrival>,
) {
    let sent = Instant::now();
    let mut unanswered = fetches.iter().zip(tickets);
    let mut bytes = 0;
    // If nobody listens, the read is over and this task is about to be dropped.
    let tell = |arrival| _ = arrivals.send(arrival);
    let receive = |reply: FetchReply| {
        let Some((fetch, tickets)) = unanswered.next() else { return };
        bytes += reply.partitions.iter().flat_map(|part| &part.outcome).map(|log| log.batches.len()).sum::<usize>();
        let throttle = reply.throttle;
        tell(Arrival::Reply {
            broker,
            throttle,
            outcomes: tickets.into_iter().zip(outcomes(fetch, reply)).collect(),
            sent,
        });
    };
    if let Err(fault) = admin.fetch(broker, &fetches, silence, receive).await {
        let tickets = unanswered.flat_map(|(_, tickets)| tickets);
        let outcomes = tickets.map(|ticket| (ticket, Outcome::Failed(fault.clone()))).collect();
        tell(Arrival::Reply { broker, throttle: Duration::ZERO, outcomes, sent });
    }
    tell(Arrival::Finished { broker, bytes, took: sent.elapsed() });
}

/// One for each partition of the fetch.
fn outcomes(fetch: &Fetch, reply: FetchReply) -> Vec<Outcome> {
    let is_throttled = !reply.throttle.is_zero();
    let is_alone = fetch.partitions.len() == 1;
    let answers = reply.partitions.into_iter().map(|part| ((part.topic, part.partition), part.outcome));
    let mut answers: HashMap<_, _> = answers.collect();
    let nothing = || match (is_throttled, is_alone) {
        (true, _) => Outcome::Withheld,
        (false, true) => Outcome::Failed(KafkaError::NoRecords),
        (false, false) => Outcome::Crowded,
    };
    let outcomes = fetch.partitions.iter().map(|asked| {
        match answers.remove(&(asked.topic.as_bytes().to_vec().into(), asked.partition)) {
            None => nothing(),
            Some(Err(KafkaError::Refused(ResponseError::CorruptMessage))) => {
                let damage = Some((BatchError::Reported, asked.offset + 1));
                Outcome::Checked(Checked { batches: Vec::new(), reached: asked.offset, damage, density: None })
            }
            Some(Err(fault)) => Outcome::Failed(fault),
            Some(Ok(log)) => match (log.near_replica, check(log, asked.offset, is_alone)) {
                (_, checked) if checked.reached > asked.offset || checked.damage.is_some() => Outcome::Checked(checked),
                (Some(replica), _) => Outcome::Redirected(replica),
                (None, _) => nothing(),
            },
        }
    });
    outcomes.collect()
}

impl RangeReader {
    pub(super) fn receive(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Reply { broker, throttle, outcomes, sent } => {
                let is_withheld = outcomes.iter().all(|(_, outcome)| matches!(outcome, Outcome::Withheld));
                Quota::observe(&mut self.brokers.entry(broker).or_default().quota, throttle, is_withheld);
                outcomes.into_iter().for_each(|(ticket, outcome)| self.settle(ticket, outcome, sent));
            }
            Arrival::Finished { broker, bytes, took } => {
                let state = self.brokers.entry(broker).or_default();
                state.connections -= 1;
                if bytes > 0 && state.quota.is_none() {
                    self.budget.observe(bytes, took);
                }
            }
            Arrival::Located(locations) => locations.into_iter().for_each(|(log, found)| self.relocate(log, found)),
        }
    }

    fn settle(&mut self, Ticket { log, start, request }: Ticket, outcome: Outcome, sent: Instant) {
        let state = &mut self.logs[log];
        let Some(charge) = state.pieces.as_mut().and_then(|pieces| pieces.withdraw(start, request)) else { return };
        let is_leader = Some(charge.broker) == state.source.partition.leader;
        match outcome {
            Outcome::Checked(checked) => self.keep(log, start, checked, charge.broker),
            Outcome::Redirected(replica)
                if state.replica != Replica::Leader && replica != charge.broker && is_leader =>
            {
                state.replica = Replica::Near(replica);
            }
            // A follower may lag, or be gone. The leader has all that the plan saw.
            Outcome::Failed(_) | Outcome::Redirected(_) if !is_leader && state.replica != Replica::Any => {
                (state.replica, state.needs_own_request) = (Replica::Leader, true);
            }
            Outcome::Redirected(_) if state.replica == Replica::Any => state.replica = Replica::Leader,
            Outcome::Redirected(_) => self.fail(log, KafkaError::NoRecords, sent),
            Outcome::Failed(fault) => self.fail(log, fault, sent),
            Outcome::Crowded => state.needs_own_request = true,
            Outcome::Withheld => {
                let since = self.brokers[&charge.broker].quota.as_ref().and_then(|quota| quota.withheld_since);
                if since.is_some_and(|since| since.elapsed() > self.limits.retry * QUOTA_PATIENCE) {
                    self.give_up(log, ReadError::Failed(KafkaError::Throttled(charge.broker)));
                }
            }
        }
        self.release([charge]);
        self.resume(log);
    }

    fn keep(&mut self, log: usize, start: i64, checked: Checked, broker: i32) {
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
        if pieces.fill(start..checked.reached, Content::Batches(checked.batches.into()), Charge { broker, bytes }) {
            self.brokers.entry(broker).or_default().bytes += bytes;
        }
        if let Some((error, end)) = checked.damage.filter(|_| !pieces.holds(checked.reached)) {
            // Damage whose end is unknown is crossed in steps that grow.
            let run_start = if state.damaged.end == checked.reached { state.damaged.start } else { checked.reached };
            let is_unknown = end == checked.reached.saturating_add(1);
            let end = if is_unknown { end.saturating_add((checked.reached - run_start) / 2) } else { end };
            state.damaged = run_start..end;
            pieces.fill(checked.reached..end, Content::Damaged(error), Charge { broker, bytes: 0 });
        }
    }
}
