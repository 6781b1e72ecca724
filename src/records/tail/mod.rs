//! New records as they arrive, on a reader and a thread of their own.

mod follower;
mod position;
mod repair;
mod request;
mod sampler;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

pub use request::{Delivery, Resume, Tail, TailEvent, TailFrame, TailRequest, TailStart};

use super::read::plan::ReadPlan;
use super::read::scan::Scanner;
use super::{Order, ReadDeadline, ReadRequest, Records, Start};
use crate::model::Hit;
use crate::model::Problem;
use follower::Follower;
use request::TailControls;

pub(super) fn start(records: Records, request: TailRequest) -> Tail {
    // One place only: a frame that waits is out of date, and a full channel is how the tail learns to slow down.
    let (sender, events) = mpsc::channel(1);
    let calm = TailControls { paused: false, resume: Resume::Jump, resumes: 0, least_interval: Duration::ZERO };
    let (steering, wishes) = watch::channel(calm);
    records.runtime.clone().spawn(async move {
        let following = async {
            let plan = Arc::new(records.plan(&request.selection).await?);
            let sender = sender.clone();
            let follow = move || {
                let first = backlog(&records, &request, &plan, &sender)?;
                Follower::new(records, request, plan, sender, wishes)?.run(first)
            };
            tokio::task::spawn_blocking(follow).await.unwrap_or_else(|error| Err(super::crashed(&error)))
        };
        tokio::select! {
            Err(problem) = following => drop(sender.send(TailEvent::Failed(problem)).await),
            () = sender.closed() => {}
        }
    });
    Tail { events, steering }
}

/// The first frame. It comes from the same plan as the tail's first positions, so no record is missed or doubled.
fn backlog(
    records: &Records,
    request: &TailRequest,
    plan: &Arc<ReadPlan>,
    sender: &mpsc::Sender<TailEvent>,
) -> Result<TailFrame, Problem> {
    let mut frame = TailFrame {
        warnings: plan.transaction_warning().into_iter().chain(plan.warnings.clone()).collect(),
        ..TailFrame::default()
    };
    let TailStart::Last(limit @ 1..) = request.start else { return Ok(frame) };
    let sampled = request.delivery == Delivery::Sampled;
    let read = ReadRequest {
        selection: request.selection.clone(),
        order: Order::Newest,
        start: Start::Edge,
        limit: Some(limit),
        byte_limit: sampled.then_some(records.tuning.page_bytes),
        patience: if sampled { ReadDeadline::Page } else { ReadDeadline::Search },
    };
    let meter = Arc::<super::ReadMeter>::default();
    let listener = sender.clone();
    let watched = meter.clone();
    let watchdog = records.runtime.spawn(async move {
        listener.closed().await;
        watched.cancel();
    });
    let mut scanner = Scanner::new(records.clone(), read.selection.clone(), plan.clone(), meter);
    let found = Mutex::new(Vec::new());
    let keep = |hits: Vec<Hit>| {
        found.lock().extend(hits.iter().filter_map(Hit::record).cloned());
        true
    };
    let summary = records.merge(&read, &mut scanner, &keep);
    watchdog.abort();
    let mut summary = summary?;
    scanner.conclude(&mut summary);
    frame.records = found.into_inner();
    frame.records.reverse();
    frame.warnings.extend(summary.warnings);
    Ok(TailFrame { scanned: summary.scanned, gaps: summary.gaps, ..frame })
}

#[cfg(test)]
mod tests;
