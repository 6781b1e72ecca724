//! What a front end asks of a tail, and the handle that it steers it by.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::model::{Gap, Job, Problem, Record, Warning};
use crate::records::{LogEnds, Selection};

/// A request to follow topics.
#[derive(Clone, Debug)]
pub struct TailRequest {
    pub selection: Selection,
    pub start: TailStart,
    pub delivery: TailDelivery,
}

/// Where a tail begins.
#[derive(Clone, Debug)]
pub enum TailStart {
    /// The first frame holds up to this many of the newest matching records. With 0, only new ones come.
    Last(usize),
    /// Exactly where an earlier read's view of the logs ended.
    After(LogEnds),
}

/// Whether a tail may leave records out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TailDelivery {
    /// For eyes: frames of the newest records, with a count of the rest.
    Sampled,
    /// For pipes: every record, at the pace of the consumer.
    Everything,
}

/// What a tail tells its front end.
#[derive(Clone, Debug)]
pub enum TailEvent {
    Frame(TailFrame),
    /// The tail could not begin, or has nothing left to follow. It is the last event.
    Failed(Problem),
}

/// A tail's next records.
/// The counts are of what happened since the frame before. A quiet topic sends one frame as it starts, then none.
#[derive(Clone, Debug, Default)]
pub struct TailFrame {
    /// Oldest first.
    pub records: Vec<Arc<Record>>,
    /// Records that belong before these, and are not shown: sampled out, or jumped over.
    pub skipped: u64,
    /// Under a filter: offsets jumped over without a test, so that matches may be among them.
    pub untested: u64,
    /// Records read from Kafka.
    pub scanned: u64,
    /// Offsets between the tail's position and the ends of the logs.
    pub behind: u64,
    /// The tail is giving every record since a pause, and has not caught up.
    pub replaying: bool,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Warning>,
    /// Why the tail cannot see all of its partitions right now. It keeps trying until a frame has `None` here.
    pub problem: Option<Problem>,
}

/// How a paused tail goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Give every record since the pause, then sample again.
    Replay,
    /// Go to now, and count what was missed. It also ends a replay.
    Jump,
}

/// What the front end last asked of the tail. Older ones need no queue: only the newest matters.
#[derive(Clone, Copy, Debug)]
pub(super) struct TailControls {
    pub paused: bool,
    pub resume: Resume,
    /// Counts the calls to `resume`, so that none is missed between two looks.
    pub resumes: u64,
    pub least_interval: Duration,
}

/// The handle of a running tail. Dropping it stops the tail.
pub struct Tail {
    pub(super) job: Job<TailEvent>,
    pub(super) controls: watch::Sender<TailControls>,
}

impl Tail {
    /// Safe to cancel. While nobody waits here, a sampled tail folds its frames into one.
    pub async fn next(&mut self) -> Option<TailEvent> {
        self.job.next().await
    }

    /// Stops fetching and keeps the position. A frame or two already read may still arrive.
    pub fn pause(&self) {
        self.controls.send_modify(|controls| controls.paused = true);
    }

    pub fn resume(&self, how: Resume) {
        self.controls.send_modify(|controls| {
            *controls = TailControls { paused: false, resume: how, resumes: controls.resumes + 1, ..*controls };
        });
    }

    /// Keeps frames this far apart, for a front end that finds them costly to show.
    pub fn slow_to(&self, least_interval: Duration) {
        self.controls.send_modify(|controls| controls.least_interval = least_interval);
    }
}
