//! The evidence for findings. Of a record it tells the offset and the time, and nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::groups::{ByPartition, flat, nested};
use super::values::{LaneError, dated, duration, millis};
use super::{RunClock, Wire};
use crate::projection::evidence as own;

/// The published evidence for findings.
#[derive(Serialize, Deserialize)]
pub struct Evidence {
    read_at_ms: i64,
    backlogs: BTreeMap<Arc<str>, ByPartition<Backlog>>,
    #[serde(rename = "inquests")]
    group_probes: BTreeMap<Arc<str>, GroupProbe>,
    transactions: ByPartition<Transaction>,
    recent: RecentWrites,
    #[serde(rename = "lacks")]
    errors: Vec<(String, LaneError)>,
}

#[derive(Serialize, Deserialize)]
struct RecentWrites {
    read_at_ms: i64,
    topics: BTreeMap<Arc<str>, Vec<u64>>,
    #[serde(rename = "lack")]
    error: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct Backlog {
    position: i64,
    as_of_ms: i64,
    written_from_ms: Option<i64>,
    written_before_ms: Option<i64>,
    remembered: Option<StartTime>,
}

#[derive(Serialize, Deserialize)]
struct StartTime {
    at_ms: i64,
    exact: bool,
}

#[derive(Serialize, Deserialize)]
struct GroupProbe {
    at_ms: i64,
    probes: ByPartition<PartitionProbe>,
    usual_pause_ms: Option<u64>,
    #[serde(rename = "lack")]
    error: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct PartitionProbe {
    committed: i64,
    next: NextRecord,
    logged: Option<LoggedCommit>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NextRecord {
    Record { timestamp: Option<i64> },
    Nothing { end: i64 },
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct LoggedCommit {
    onset: StartTime,
    repeats: u64,
    usual_pause_ms: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Transaction {
    offset: i64,
    end: i64,
    first_seen_ms: i64,
    #[serde(default)]
    seen_to_begin: bool,
    holder: Option<TransactionProducer>,
    error: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct TransactionProducer {
    producer_id: i64,
    last_write_ms: Option<i64>,
    #[serde(rename = "custody")]
    status: TransactionStatus,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TransactionStatus {
    Ongoing { id: String, began_ms: i64, timeout_ms: u64 },
    Disowned { id: String },
    Unlisted,
    Unknown(LaneError),
}

impl StartTime {
    fn of(start: own::StartTime) -> Self {
        Self { at_ms: start.millis, exact: start.is_exact }
    }

    fn restore(self) -> own::StartTime {
        own::StartTime { millis: dated(self.at_ms), is_exact: self.exact }
    }
}

impl Backlog {
    fn of(backlog: &own::Backlog) -> Self {
        Self {
            position: backlog.position,
            as_of_ms: backlog.as_of_ms,
            written_from_ms: backlog.written.from_ms,
            written_before_ms: backlog.written.before_ms,
            remembered: backlog.remembered.map(StartTime::of),
        }
    }

    fn restore(topic: Arc<str>, partition: i32, backlog: Self) -> own::Backlog {
        let written = own::WriteTime {
            from_ms: backlog.written_from_ms.map(dated),
            before_ms: backlog.written_before_ms.map(dated),
        };
        let as_of_ms = dated(backlog.as_of_ms);
        let remembered = backlog.remembered.map(StartTime::restore);
        own::Backlog { topic, partition, position: backlog.position, as_of_ms, written, remembered }
    }
}

impl PartitionProbe {
    fn of(probe: &own::PartitionProbe) -> Self {
        let next = match probe.next {
            own::NextRecord::Record { millis } => NextRecord::Record { timestamp: millis },
            own::NextRecord::Nothing { end } => NextRecord::Nothing { end },
            own::NextRecord::Unknown => NextRecord::Unknown,
        };
        let logged = probe.logged.map(|logged| LoggedCommit {
            onset: StartTime::of(logged.onset),
            repeats: logged.repeats,
            usual_pause_ms: logged.usual_pause.map(millis),
        });
        Self { committed: probe.committed, next, logged }
    }

    fn restore(topic: Arc<str>, partition: i32, probe: Self) -> own::PartitionProbe {
        let next = match probe.next {
            NextRecord::Record { timestamp } => own::NextRecord::Record { millis: timestamp.map(dated) },
            NextRecord::Nothing { end } => own::NextRecord::Nothing { end },
            NextRecord::Unknown => own::NextRecord::Unknown,
        };
        let logged = probe.logged.map(|logged| own::LoggedCommit {
            onset: logged.onset.restore(),
            repeats: logged.repeats,
            usual_pause: logged.usual_pause_ms.map(duration),
        });
        own::PartitionProbe { topic, partition, committed: probe.committed, next, logged }
    }
}

impl Transaction {
    fn of(open: &own::OpenTransaction) -> Self {
        let holder = |producer: &own::TransactionProducer| TransactionProducer {
            producer_id: producer.producer_id,
            last_write_ms: producer.last_write_ms,
            status: match producer.status.clone() {
                own::TransactionStatus::Ongoing { id, began_ms, timeout } => {
                    TransactionStatus::Ongoing { id, began_ms, timeout_ms: millis(timeout) }
                }
                own::TransactionStatus::Disowned { id } => TransactionStatus::Disowned { id },
                own::TransactionStatus::Unlisted => TransactionStatus::Unlisted,
                own::TransactionStatus::Unknown(problem) => TransactionStatus::Unknown(LaneError::of(&problem)),
            },
        };
        let asked = open.holder.as_ref().map(Result::as_ref);
        let holder = asked.and_then(Result::ok).map(holder);
        let error = asked.and_then(Result::err).map(LaneError::of);
        Self {
            offset: open.offset,
            end: open.end,
            first_seen_ms: open.first_seen_ms,
            seen_to_begin: open.was_seen_to_begin,
            holder,
            error,
        }
    }

    fn restore(topic: Arc<str>, partition: i32, open: Self) -> own::OpenTransaction {
        let holder = |producer: TransactionProducer| own::TransactionProducer {
            producer_id: producer.producer_id,
            last_write_ms: producer.last_write_ms.map(dated),
            status: match producer.status {
                TransactionStatus::Ongoing { id, began_ms, timeout_ms } => {
                    own::TransactionStatus::Ongoing { id, began_ms: dated(began_ms), timeout: duration(timeout_ms) }
                }
                TransactionStatus::Disowned { id } => own::TransactionStatus::Disowned { id },
                TransactionStatus::Unlisted => own::TransactionStatus::Unlisted,
                TransactionStatus::Unknown(error) => own::TransactionStatus::Unknown(error.restore()),
            },
        };
        let holder = open.holder.map(holder).map(Ok).or(open.error.map(LaneError::restore).map(Err));
        let first_seen_ms = dated(open.first_seen_ms);
        own::OpenTransaction {
            topic,
            partition,
            offset: open.offset,
            end: open.end,
            first_seen_ms,
            was_seen_to_begin: open.seen_to_begin,
            holder,
        }
    }
}

impl Wire for Evidence {
    type Table = own::Evidence;

    fn of(table: &own::Evidence, _: RunClock) -> Self {
        let backlogs = |all: &[own::Backlog]| {
            nested(all.iter().map(|backlog| (&backlog.topic, backlog.partition, Backlog::of(backlog))))
        };
        let group_probe = |probe: &own::GroupProbe| GroupProbe {
            at_ms: probe.at_ms,
            probes: nested(probe.probes.iter().map(|probe| (&probe.topic, probe.partition, PartitionProbe::of(probe)))),
            usual_pause_ms: probe.usual_pause.map(millis),
            error: probe.error.as_ref().map(LaneError::of),
        };
        Self {
            read_at_ms: table.read_at_ms,
            backlogs: table.backlogs.iter().map(|(group, all)| (group.clone(), backlogs(all))).collect(),
            group_probes: table.group_probes.iter().map(|(group, it)| (group.clone(), group_probe(it))).collect(),
            transactions: nested(
                table.transactions.iter().map(|open| (&open.topic, open.partition, Transaction::of(open))),
            ),
            recent: RecentWrites {
                read_at_ms: table.recent.read_at_ms,
                topics: table.recent.topics.clone().into_iter().collect(),
                error: table.recent.error.as_ref().map(LaneError::of),
            },
            errors: table.errors.iter().map(|(what, problem)| (what.to_string(), LaneError::of(problem))).collect(),
        }
    }

    fn restore(self, _: RunClock) -> own::Evidence {
        let group_probe = |probe: GroupProbe| own::GroupProbe {
            at_ms: dated(probe.at_ms),
            probes: flat(probe.probes, PartitionProbe::restore),
            usual_pause: probe.usual_pause_ms.map(duration),
            error: probe.error.map(LaneError::restore),
        };
        let problem = |(what, error): (String, LaneError)| {
            (own::PARTS.into_iter().find(|part| *part == what).unwrap_or("other evidence"), error.restore())
        };
        own::Evidence {
            read_at_ms: dated(self.read_at_ms),
            backlogs: self
                .backlogs
                .into_iter()
                .map(|(group, all)| (group, flat(all, Backlog::restore).into()))
                .collect(),
            group_probes: self.group_probes.into_iter().map(|(group, it)| (group, Arc::new(group_probe(it)))).collect(),
            transactions: flat(self.transactions, Transaction::restore),
            recent: Arc::new(own::RecentWrites {
                read_at_ms: dated(self.recent.read_at_ms),
                topics: self.recent.topics.into_iter().collect(),
                error: self.recent.error.map(LaneError::restore),
            }),
            errors: self.errors.into_iter().map(problem).collect(),
        }
    }
}
