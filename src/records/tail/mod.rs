//! New records as they arrive, on a reader and a thread of their own.

mod follower;
mod position;
mod repair;
mod request;
mod sampler;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

pub use request::{Resume, Tail, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart};

use super::read::plan::ReadPlan;
use super::read::scan::Scanner;
use super::{Order, ReadDeadline, ReadMeter, ReadRequest, ReadStart, Records};
use crate::model::{ErrorCode, Hit, Job, JobSender, Problem, off_thread};
use follower::Follower;
use request::TailControls;

pub(super) fn start(records: Records, request: TailRequest) -> Tail {
    let running = TailControls { paused: false, resume: Resume::Jump, resumes: 0, least_interval: Duration::ZERO };
    let (controls, control_updates) = watch::channel(running);
    // One place only: a frame that waits is out of date, and a full channel is how the tail learns to slow down.
    let job = Job::spawn(&records.runtime.clone(), 1, |sender| async move {
        if let Err(problem) = follow(records, request, sender.clone(), control_updates).await {
            sender.send(TailEvent::Failed(problem)).await;
        }
    });
    Tail { job, controls }
}

async fn follow(
    records: Records,
    request: TailRequest,
    sender: JobSender<TailEvent>,
    control_updates: watch::Receiver<TailControls>,
) -> Result<(), Problem> {
    if request.selection.query.as_ref().is_some_and(|query| query.tests_producer()) {
        let next_step = "Search instead, or leave @producer out of the query.";
        return Err(Problem::new(
            ErrorCode::Usage,
            "a tail cannot see producer ids, so it cannot test @producer",
            next_step,
        ));
    }
    let plan = Arc::new(records.plan(&request.selection).await?);
    off_thread(move || {
        let first = backlog(&records, &request, &plan, ReadMeter::new(sender.cancellation))?;
        Follower::new(records, request, plan, sender.events, control_updates)?.run(first)
    })
    .await
}

/// The first frame. It comes from the same plan as the tail's first positions, so no record is missed or doubled.
fn backlog(
    records: &Records,
    request: &TailRequest,
    plan: &Arc<ReadPlan>,
    meter: Arc<ReadMeter>,
) -> Result<TailFrame, Problem> {
    let mut frame = TailFrame {
        warnings: plan.transaction_warning().into_iter().chain(plan.warnings.clone()).collect(),
        ..TailFrame::default()
    };
    let TailStart::Last(limit @ 1..) = request.start else { return Ok(frame) };
    let sampled = request.delivery == TailDelivery::Sampled;
    let read = ReadRequest {
        selection: request.selection.clone(),
        order: Order::Newest,
        start: ReadStart::Edge,
        limit: Some(limit),
        byte_limit: sampled.then_some(records.tuning.page_bytes),
        deadline: if sampled { ReadDeadline::Page } else { ReadDeadline::Search },
    };
    let mut scanner = Scanner::new(records.clone(), read.selection.clone(), plan.clone(), meter);
    let found = Mutex::new(Vec::new());
    let keep = |hits: Vec<Hit>| {
        found.lock().extend(hits.iter().filter_map(Hit::record).cloned());
        true
    };
    let mut summary = records.merge(&read, &mut scanner, &keep)?;
    scanner.conclude(&mut summary);
    frame.records = found.into_inner();
    frame.records.reverse();
    frame.warnings.extend(summary.warnings);
    Ok(TailFrame { scanned: summary.scanned, gaps: summary.gaps, ..frame })
}

#[cfg(test)]
mod tests;
