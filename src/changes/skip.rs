//! Moves one partition's commit past the record that its consumer cannot take.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::edits::Edit;
use super::observe::moved;
use super::offsets::partitions_of;
use super::run::cancelled;
use super::{
    ApplyContext, ChangePlan, Changes, ItemValue, OffsetTarget, PlanExecutor, PlanSummary, ProgressSender, StepResult,
    counted, off_thread, usage,
};
use crate::model::{ErrorCode, Named, Problem, Record, advice, text, time};
use crate::payload::Formats;
use crate::query::Query;
use crate::records::{ReadEvent, ReadRequest};

const POLL: Duration = Duration::from_millis(500);

/// Which partition's commit to move past one record.
#[derive(Clone, Debug)]
pub struct SkipOptions {
    pub group: String,
    pub topic: String,
    pub partition: i32,
    /// The commit whose record the user has looked at. There is no plan if the commit is elsewhere by now.
    pub examined: Option<i64>,
    /// For the members to stop.
    pub wait: Duration,
    /// For the commit to move on afterwards. `None` is a minute if the group had members, and otherwise no time.
    pub watch: Option<Duration>,
}

struct Skipping {
    skip: SkipOptions,
    after: i64,
    saved: Vec<u8>,
    watch: Duration,
}

impl Changes {
    /// The first record from an offset on, which a transaction's marker or compaction may put further along.
    pub(super) async fn record_from(
        &self,
        topic: &str,
        partition: i32,
        offset: i64,
    ) -> Result<Option<Arc<Record>>, Problem> {
        let mut request = ReadRequest::one_record(topic, partition, offset, Formats::default())?;
        request.selection.query = Some(Arc::new(Query::parse(&format!("@offset>={offset}"), 0)?));
        let mut job = self.records.read(request);
        let mut found = None;
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => found = found.or(records.into_iter().next()),
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(summary) => refuse_gaps(&summary)?,
                ReadEvent::Progress(_) => {}
            }
        }
        Ok(found)
    }

    pub(super) async fn plan_skip(&self, skip: SkipOptions) -> Result<ChangePlan, Problem> {
        let SkipOptions { group, topic, partition, .. } = &skip;
        let group_snapshot = self.group_snapshot(group).await?;
        group_snapshot.require_found()?;
        let partitions = partitions_of(&*self.topic(topic).await?, &[*partition])?;
        let (log, _) = self.locate(&partitions, OffsetTarget::Latest).await?.remove(0);
        let place = format!("{topic} p{partition}");
        let Some(commit) = group_snapshot.committed(topic, *partition).filter(|&commit| commit >= log.start) else {
            let cause = format!("`{group}` has no commit within {place}, so it is unknown which record it is at");
            return Err(usage(cause, advice!["Use ", Named::ResetOffsets, " with the offset to go on from."]));
        };
        if let Some(examined) = skip.examined.filter(|&examined| examined != commit) {
            let cause = format!("the commit of `{group}` in {place} has moved from {examined} to {commit}");
            return Err(Problem::new(ErrorCode::Moved, cause, "Look at that record before you skip it."));
        }
        let Some(record) = self.record_from(topic, *partition, commit).await? else {
            let cause = format!("`{group}` has read all of {place}");
            let next_step = advice![Named::Group, " shows which partition lags."];
            return Err(Problem::new(ErrorCode::NotFound, cause, next_step));
        };
        let written = record.millis().map(|millis| format!(", written {}", time::format_rfc3339(millis)));
        let note = format!("{}{}", text::size(record.view().size() as u64), written.unwrap_or_default());
        let mut summary = PlanSummary {
            steps: vec![group_snapshot.step_to(group, topic, *partition, Some(record.offset + 1)).noting(note)],
            ..PlanSummary::undoable(format!("Skip {place} offset {} for {group}", record.offset), group)
        };
        summary.add_note(match record.masked {
            None => "The record is saved to a file first, and stays in the topic.".to_owned(),
            Some(_) => "The record is saved to a file first, masked, and stays in the topic.".to_owned(),
        });
        summary.add_note("A consumer that commits whole batches may be failing on a later record than this.");
        let members = group_snapshot.members();
        summary
            .add_notes(members.iter().map(|members| format!("These must stop, and klane waits for that: {members}.")));
        let watch = skip.watch.unwrap_or(Duration::from_secs(if members.is_some() { 60 } else { 0 }));
        let after = record.offset + 1;
        let saved = self.exact_json(record).await?;
        self.plan_of(summary, Skipping { skip, after, saved, watch }).await
    }
}

pub(super) fn refuse_gaps(summary: &crate::records::ReadSummary) -> Result<(), Problem> {
    summary.gaps.first().map_or(Ok(()), |gap| {
        let cause = format!("not all records could be read: {gap}");
        Err(Problem::new(gap.reason.error_code(), cause, "Nothing was changed."))
    })
}

impl PlanExecutor for Skipping {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let entry = run.entry.clone();
            let saved = self.saved.clone();
            let path = off_thread(move || entry.save_record(&saved)).await?;
            run.link.note(format!("Saved the record as {}", path.display())).await;
            self.wait_until_empty(run).await?;
            Edit::Plain.run(run).await
        })
    }

    fn follow_up<'a>(&'a self, changes: &'a Changes, link: &'a ProgressSender) -> BoxFuture<'a, ()> {
        Box::pin(self.watch_for_progress(changes, link))
    }
}

impl Skipping {
    async fn wait_until_empty(&self, run: &ApplyContext) -> Result<(), Problem> {
        let SkipOptions { group, topic, partition, wait, .. } = &self.skip;
        let step = &run.steps()[0];
        let began = Instant::now();
        let mut named = None;
        loop {
            match run.changes.group_snapshot(group).await {
                // A coordinator may move during so long a wait.
                Err(problem) if began.elapsed() >= *wait || problem.code == ErrorCode::Denied => return Err(problem),
                Err(_) => {}
                Ok(group_snapshot) => {
                    let now = ItemValue::of_number(group_snapshot.committed(topic, *partition));
                    let strays = [(&step.item, &step.before, &now)].into_iter().filter(|_| now != step.before);
                    moved("the plan", strays).map_or(Ok(()), Err)?;
                    let members = group_snapshot.members();
                    if members.is_none() || began.elapsed() >= *wait {
                        return group_snapshot.require_empty();
                    }
                    if members != named {
                        run.link
                            .note(format!("Waiting for these to stop: {}.", members.as_deref().unwrap_or("")))
                            .await;
                        named = members;
                    }
                }
            }
            if !run.link.pause(POLL).await {
                return Err(cancelled());
            }
        }
    }

    async fn watch_for_progress(&self, changes: &Changes, link: &ProgressSender) {
        if self.watch.is_zero() {
            return;
        }
        let SkipOptions { group, topic, partition, .. } = &self.skip;
        let span = text::span(self.watch);
        link.note(format!("Skipped. Start the consumers again; watching the commit for {span}.")).await;
        let began = Instant::now();
        let mut members = 0;
        while began.elapsed() < self.watch && link.pause(POLL).await {
            let Ok(group_snapshot) = changes.group_snapshot(group).await else { continue };
            if let Some(now) = group_snapshot.committed(topic, *partition).filter(|&now| now > self.after) {
                return link.note(format!("The group has moved on, to offset {now}.")).await;
            }
            members = group_snapshot.group.ok().and_then(|group| group.members).map_or(0, |members| members.len());
        }
        link.note(format!("No progress was seen; the group has {}.", counted(members, "member"))).await;
    }
}
