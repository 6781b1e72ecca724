//! Kafka Connect: the questions about connectors, and finding the record that a sink fails on.

use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};

use super::diagnosis::POLL;
use super::tables::FIRST_READ;
use super::{Engine, LaneNeeds};
use crate::changes::{ChangeRequest, ConnectorChange, SinkPosition, SinkSkip};
use crate::connect::no_connect;
use crate::diagnosis::answers::{self, AnswerResult};
use crate::diagnosis::{CheckOptions, ConnectorRow, Examination, ExaminedRecord, connector_being_assigned};
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::projection::{LaneId, LaneState, Snapshot};

/// With records waiting in more partitions than this, the user names one.
const MOST_EXAMINED: usize = 64;
const EXAMINED_AT_ONCE: usize = 4;
const MOST_NAMED: usize = 8;

/// A partition in which a sink has unread records, and what is odd about them.
struct Suspect {
    position: SinkPosition,
    examination: Examination,
}

fn is_malformed(examined: &ExaminedRecord) -> bool {
    examined.parse_failure.is_some()
        || examined.differences.iter().any(|difference| matches!(difference.kind, "type" | "format"))
}

impl Suspect {
    fn first_malformed(&self) -> Option<&ExaminedRecord> {
        [&self.examination.first].into_iter().chain(&self.examination.ahead).find(|examined| is_malformed(examined))
    }
}

impl Engine {
    /// Connect may answer while Kafka does not. The answer then lacks the lag, and says so.
    async fn with_connectors(&self) -> Result<Snapshot, Problem> {
        if self.0.connect.is_empty() {
            return Err(no_connect());
        }
        let _ = tokio::join!(self.tables(LaneNeeds::Connectors), self.read_connect());
        Ok(self.snapshot())
    }

    /// Once, or with a running lane until its first read has ended.
    async fn read_connect(&self) {
        if !self.is_live() {
            return self.0.lanes.read_connect().await;
        }
        let mut commits = self.commits();
        let waiting = async {
            while self.0.projection.health(LaneId::Connect).state == LaneState::Pending {
                commits.next().await;
            }
        };
        let _ = tokio::time::timeout(FIRST_READ, waiting).await;
    }

    /// Reads the connectors while other tables are read, and adds them.
    pub(super) async fn beside_connect(
        &self,
        tables: impl Future<Output = Result<Snapshot, Problem>>,
    ) -> Result<Snapshot, Problem> {
        let (snapshot, ()) = tokio::try_join!(tables, self.read_connect().map(Ok))?;
        Ok(self.with_latest_connectors(snapshot))
    }

    pub(super) fn with_latest_connectors(&self, mut snapshot: Snapshot) -> Snapshot {
        let projection = &self.0.projection;
        if let Some(lane) = snapshot.lanes.iter_mut().find(|lane| lane.id == LaneId::Connect) {
            *lane = projection.health(LaneId::Connect);
        }
        Snapshot { connectors: projection.connectors.load_full(), ..snapshot }
    }

    /// For a check: reads the connectors, and again for as long as a rebalance leaves one of them in doubt.
    pub(super) async fn watch_connect(&self, check: &CheckOptions, longest: Duration) {
        let began = Instant::now();
        self.read_connect().await;
        let is_in_doubt =
            || connector_being_assigned(&self.snapshot(), check.only.as_deref(), check.patience).is_some();
        while !self.is_live() && began.elapsed() < longest && is_in_doubt() {
            tokio::time::sleep(POLL).await;
            self.read_connect().await;
        }
    }

    pub async fn connectors(&self) -> AnswerResult<Vec<ConnectorRow>> {
        answers::connectors(&self.with_connectors().await?)
    }

    /// Running lanes then read a sink's group often for a while.
    pub async fn connector(&self, name: &str) -> AnswerResult<ConnectorRow> {
        let answer = answers::connector(&self.with_connectors().await?, name)?;
        self.look_at_groups(answer.value.group().cloned());
        Ok(answer)
    }

    /// Fills in the record of a skip that does not name it. Any other change passes as it is.
    pub(super) async fn with_record_to_skip(&self, change: ChangeRequest) -> Result<ChangeRequest, Problem> {
        match change {
            ChangeRequest::Connector(name, ConnectorChange::Skip(skip)) if skip.offset.is_none() => {
                let skip = self.find_poison_record(&name, skip).await?;
                Ok(ChangeRequest::Connector(name, ConnectorChange::Skip(skip)))
            }
            other => Ok(other),
        }
    }

    /// A task fails on a whole batch, so the record at its commit may be a good one that it has not delivered.
    async fn find_poison_record(&self, name: &str, skip: SinkSkip) -> Result<SinkSkip, Problem> {
        let positions = self.changes().sink_positions(name, skip.partition.as_ref()).await?;
        if positions.len() > MOST_EXAMINED {
            return Err(name_a_partition(name, positions.iter()));
        }
        let examining: Vec<_> = positions.into_iter().map(|position| self.examine(position)).collect();
        let examined: Vec<Option<Suspect>> = stream::iter(examining).buffered(EXAMINED_AT_ONCE).try_collect().await?;
        let suspects: Vec<Suspect> = examined.into_iter().flatten().collect();
        let at_commit = suspects.iter().find(|suspect| is_malformed(&suspect.examination.first));
        let further_on = || suspects.iter().find(|suspect| suspect.first_malformed().is_some());
        let suspect = match (at_commit.or_else(further_on), suspects.as_slice()) {
            (Some(suspect), _) | (None, [suspect]) => suspect,
            (None, []) => {
                let next_step = advice![Named::Connector, " shows its lag, and why it failed."];
                return Err(Problem::new(
                    ErrorCode::NotFound,
                    format!("`{name}` has no unread record there"),
                    next_step,
                ));
            }
            (None, _) => return Err(name_a_partition(name, suspects.iter().map(|suspect| &suspect.position))),
        };
        let SinkPosition { topic, partition, takes_single_records, has_failed_task, .. } = &suspect.position;
        let next = suspect.examination.first.record.offset;
        let is_alone = suspect.examination.read_ahead == 0;
        let is_only_candidate = is_alone || (*takes_single_records && suspect.first_malformed().is_none());
        if is_malformed(&suspect.examination.first) || (*has_failed_task && is_only_candidate) {
            return Ok(SinkSkip { partition: Some((topic.to_string(), *partition)), offset: Some(next), ..skip });
        }
        let doubt = match suspect.first_malformed() {
            Some(later) => format!("looks sound, and offset {} is malformed", later.record.offset),
            None if !has_failed_task => "looks sound, and no task has failed".to_owned(),
            None => "looks sound, so it may be failing on a later one in the same batch".to_owned(),
        };
        let cause = format!("the next record of `{name}`, {topic} p{partition} offset {next}, {doubt}");
        let next_step = advice![
            "To have it deliver all before the bad record, set its consumer.override.max.poll.records to 1, \
             and skip once it fails again. Or name the last record to skip with ",
            Named::OffsetOption,
            "."
        ];
        Err(Problem::new(ErrorCode::Refused, cause, next_step))
    }

    /// `None` if only markers or aborted records wait there.
    async fn examine(&self, position: SinkPosition) -> Result<Option<Suspect>, Problem> {
        let blockage = self.blockage(position.topic.clone(), position.partition, position.next).await?;
        Ok(blockage.examination.map(|examination| Suspect { position, examination }))
    }
}

fn name_a_partition<'a>(name: &str, positions: impl ExactSizeIterator<Item = &'a SinkPosition>) -> Problem {
    let count = positions.len();
    let named = positions.take(MOST_NAMED).map(|position| format!("{} p{}", position.topic, position.partition));
    let cause = format!("records wait for `{name}` in {count} partitions, and klane cannot tell which one it fails on");
    let next_step = format!("Name the topic and the partition, such as: {}.", named.collect::<Vec<_>>().join(", "));
    Problem::new(ErrorCode::Usage, cause, next_step)
}
