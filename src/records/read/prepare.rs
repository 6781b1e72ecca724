//! What happens before a read begins and after it ends: waiting for a leader or a transaction, and checking a cursor.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;

use super::cursor::Cursor;
use super::job::ReadMeter;
use super::plan::{GapCause, PlannedLog, ReadPlan};
use super::scan::Scanner;
use crate::config::TimeSlack;
use crate::kafka::fetch::Wait;
use crate::kafka::{EpochMark, KafkaError, OffsetSpec};
use crate::model::{ErrorCode, Gap, GapReason, Problem, RecordRef, TimestampKind, off_thread};
use crate::query::MatchResult;
use crate::records::{IndexUse, ReadDeadline, Records, ScanPlanner, Selection};

const LEADER_PAUSE: Duration = Duration::from_millis(300);
/// Kafka Streams commits every 100 ms, so most open transactions end within these pauses.
const TRANSACTION_PAUSES_MS: [u64; 4] = [25, 50, 75, 100];

impl Records {
    pub async fn plan(&self, selection: &Selection) -> Result<ReadPlan, Problem> {
        ReadPlan::new(&self.client, selection, self.client_settings.isolation, self.tuning.time_slack).await
    }

    /// The same, but it waits out an election.
    pub async fn plan_after_elections(&self, selection: &Selection, meter: &ReadMeter) -> Result<ReadPlan, Problem> {
        let deadline = Instant::now() + self.tuning.retry_timeout;
        loop {
            let plan = self.plan(selection).await?;
            let leaderless = plan.logs.iter().find(|log| plan.may_get_new_leader(log));
            let waiting = leaderless.filter(|_| Instant::now() < deadline && !meter.is_cancelled());
            meter.set_waiting(waiting.map(|log| Wait::Leader { partition: log.id.partition }));
            if waiting.is_none() {
                return Ok(plan);
            }
            tokio::time::sleep(LEADER_PAUSE).await;
        }
    }

    pub(in crate::records) async fn prepare_unless_cancelled(
        &self,
        selection: &Selection,
        cursor: Option<&Cursor>,
        deadline: ReadDeadline,
        meter: &ReadMeter,
    ) -> Result<ReadPlan, Problem> {
        tokio::select! {
            planned = self.prepare(selection, cursor, deadline, meter) => planned,
            () = meter.cancelled() => {
                Err(Problem::new(ErrorCode::Cancelled, "the read was cancelled before it began", "Run it again."))
            }
        }
    }

    pub(in crate::records) async fn prepare(
        &self,
        selection: &Selection,
        cursor: Option<&Cursor>,
        deadline: ReadDeadline,
        meter: &ReadMeter,
    ) -> Result<ReadPlan, Problem> {
        let planner = self.planner_for(selection);
        let asked = selection.clone();
        if let Some(planner) = planner.clone().filter(|_| selection.index == IndexUse::Offline) {
            return off_thread(move || planner.plan_offline(&asked)).await;
        }
        let asking = Arc::new(());
        let still_asking = Arc::downgrade(&asking);
        let load = |planner: Arc<dyn ScanPlanner>| {
            self.off_thread(move || planner.prepare(&asked, &|| still_asking.strong_count() > 0))
        };
        let loading = OptionFuture::from(planner.map(load));
        let planning = async move {
            let _asking = asking;
            let mut plan = match deadline {
                ReadDeadline::Page => self.plan(selection).await?,
                ReadDeadline::Search => self.plan_after_elections(selection, meter).await?,
            };
            match cursor {
                Some(cursor) => self.check_cursor(cursor, &mut plan).await?,
                None if !selection.ends_at_open_transaction => self.await_transactions(&mut plan).await,
                None => {}
            }
            Ok(plan)
        };
        tokio::join!(loading, planning).1
    }

    /// For each of these logs of a plan, the offset from which it no longer has what the mark stands for, if any.
    pub async fn cuts(&self, marks: &[(&PlannedLog, EpochMark)]) -> Vec<Result<Option<i64>, KafkaError>> {
        let is_in_doubt = |(log, mark): &&(&PlannedLog, EpochMark)| !mark.is_confirmed_by(log.mark());
        let doubtful: Vec<_> =
            marks.iter().filter(is_in_doubt).map(|(log, mark)| (log.partition_ref(), *mark)).collect();
        let mut answers = self.client.cuts(&doubtful).await.into_iter();
        marks.iter().map(|entry| is_in_doubt(&entry).then(|| answers.next()).flatten().unwrap_or(Ok(None))).collect()
    }

    async fn check_cursor(&self, cursor: &Cursor, plan: &mut ReadPlan) -> Result<(), Problem> {
        cursor.check_topics(plan)?;
        let readable = plan.logs.iter().enumerate().filter(|(_, log)| log.extent.is_ok());
        let (indexes, marks): (Vec<usize>, Vec<_>) =
            readable.filter_map(|(index, log)| Some((index, (log, cursor.bookmark(&log.id).relied_on()?)))).unzip();
        let cuts = self.cuts(&marks).await;
        for (index, cut) in indexes.into_iter().zip(cuts) {
            let log = &mut plan.logs[index];
            match cut {
                Ok(None) => {}
                Ok(Some(cut)) => {
                    let cause = format!(
                        "the cursor is for records that {} p{} no longer has: its log was truncated at offset {cut}",
                        log.id.topic, log.id.partition
                    );
                    return Err(Problem::new(ErrorCode::BadCursor, cause, "Start again without it."));
                }
                Err(error) => log.extent = Err(error.into()),
            }
        }
        Ok(())
    }

    async fn await_transactions(&self, plan: &mut ReadPlan) {
        for pause in TRANSACTION_PAUSES_MS {
            let mut held: Vec<&mut PlannedLog> = plan.logs.iter_mut().filter(|log| log.held_back().is_some()).collect();
            if held.is_empty() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let partitions: Vec<_> = held.iter().map(|log| log.partition_ref()).collect();
            for (log, stable_end) in
                held.iter_mut().zip(self.client.log_offsets(&partitions, OffsetSpec::StableEnd).await)
            {
                if let (Ok(extent), Ok(stable_end)) = (&mut log.extent, stable_end) {
                    extent.release(stable_end);
                }
            }
        }
    }

    /// Where the brokers set the timestamps, no record past the likely range can be from before the upper time bound.
    pub(in crate::records) fn spare_late_offsets(
        &self,
        selection: &Selection,
        plan: Arc<ReadPlan>,
        meter: &Arc<ReadMeter>,
    ) -> Arc<ReadPlan> {
        let late = |(index, log): (usize, &PlannedLog)| Some((index, log.extent.as_ref().ok()?.late()?));
        let mut late: Vec<_> = plan.logs.iter().enumerate().filter_map(late).collect();
        let is_worthwhile = super::scan::total_width(late.iter().map(|(_, offsets)| offsets.clone()))
            > super::merged_read::FEW_LATE_OFFSETS;
        if !is_worthwhile || self.tuning.time_slack != TimeSlack::Unset {
            return plan;
        }
        let names: Vec<Arc<str>> = plan.topics.iter().map(|topic| topic.name.clone()).collect();
        let configs = self.runtime.block_on(self.client.topic_configs(&names)).unwrap_or_default();
        let sets_times = |topic: usize| {
            let kind = configs.get(topic).and_then(|configs| configs.as_ref().ok()?.get("message.timestamp.type"));
            kind == Some("LogAppendTime")
        };
        late.retain(|(index, _)| sets_times(plan.logs[*index].topic));
        // The setting may be newer than these records.
        let firsts = late.iter().map(|(index, offsets)| (*index, offsets.start..offsets.start + 1)).collect();
        let kinds = Scanner::new(self.clone(), selection.clone(), plan.clone(), meter.clone())
            .firsts(firsts, |record| record.timestamp.map(|timestamp| timestamp.kind));
        let mut plan = Arc::unwrap_or_clone(plan);
        for ((index, offsets), kind) in late.into_iter().zip(kinds) {
            if let (Ok(extent), Ok(Some(Some(TimestampKind::LogAppend)))) = (&mut plan.logs[index].extent, kind) {
                (extent.wanted.end, extent.held_back) = (offsets.start, None);
            }
        }
        Arc::new(plan)
    }

    /// What open transactions hide from the read, wherever a record there could match.
    pub(in crate::records) fn hidden_by_transactions(&self, scanner: &Scanner) -> Vec<Gap> {
        let plan = scanner.plan();
        let held: Vec<_> =
            plan.logs.iter().enumerate().filter_map(|(index, log)| Some((index, log.held_back()?))).collect();
        let deadline = Instant::now() + self.tuning.consume_timeout;
        let may_match = |_: &RecordRef, verdict| (verdict != MatchResult::NoMatch).then_some(());
        let found = scanner.uncommitted().find(held.clone(), Some(deadline), may_match);
        let cause = GapCause::new(
            GapReason::OpenTransaction,
            "an open transaction holds these offsets back; try again, or read past it with --isolation uncommitted",
        );
        let hidden = held.into_iter().zip(found).filter(|(_, found)| *found != Ok(None));
        hidden.map(|((index, offsets), _)| plan.logs[index].id.gap(Some(offsets), &cause)).collect()
    }
}
