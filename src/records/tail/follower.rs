//! The tail's loop: fetch, test, sample, keep up, and watch for changes in the topics.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot, watch};

use super::position::{self, Positions};
use super::request::TailControls;
use super::sampler::Sampler;
use super::{Resume, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart, repair};
use crate::kafka::{ConsumerEvent, PartitionError, TailConsumer};
use crate::model::{ErrorCode, GapReason, Problem};
use crate::query::MatchResult;
use crate::records::read::filter::RecordFilter;
use crate::records::read::plan::{GapCause, ReadPlan};
use crate::records::read::window::WindowLimit;
use crate::records::{Records, topics};

/// The longest wait before a pause, a due frame or a dropped handle is noticed.
const POLL: Duration = Duration::from_millis(25);
const FRAME_BYTES: usize = 1_000_000;
/// A replay's frames are this much larger, or it could never gain on a busy topic.
const REPLAY_SPEED: usize = 10;
/// However slow the front end, a frame comes this often.
const MAX_INTERVAL: Duration = Duration::from_secs(2);
/// A partition with this much left to fetch is far behind.
const FAR_BEHIND_BYTES: u64 = 4_000_000;
/// What a record costs to fetch and test, beside its value.
const RECORD_OVERHEAD: u64 = 100;
/// A filtered tail skips only after losing ground for this long.
const FILTER_GRACE: Duration = Duration::from_secs(10);
/// After an error, the topics are looked at again this soon.
const REPLAN_AFTER_ERROR: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Live,
    Paused,
    Replaying,
    /// Waiting to learn where the logs end now.
    Jumping,
}

/// Runs one tail, on a thread of its own.
pub struct Follower {
    records: Records,
    request: TailRequest,
    events: mpsc::Sender<TailEvent>,
    control_updates: watch::Receiver<TailControls>,
    resumes: u64,
    mode: Mode,

    plan: Arc<ReadPlan>,
    reader: TailConsumer,
    filter: RecordFilter,
    positions: Positions,
    pending_plan: Option<oneshot::Receiver<Result<ReadPlan, Problem>>>,
    next_replan: Instant,

    sampler: Sampler,
    /// All of the next frame but its records.
    frame: TailFrame,
    /// What the last frame said of `behind`, `replaying` and `trouble`.
    last_status: (u64, bool, Option<Problem>),
    last_frame: Option<Instant>,
    /// Of the last record read.
    record_bytes: u64,
    /// When a filtered tail fell far behind, and by how much.
    losing_since: Option<(Instant, u64)>,
}

fn open(records: &Records, plan: &ReadPlan) -> Result<TailConsumer, Problem> {
    let names: Vec<Arc<str>> = plan.topics.iter().map(|topic| topic.name.clone()).collect();
    TailConsumer::new(&records.client_settings, &names)
}

/// The first partition of the plan that cannot be read.
fn first_problem(plan: &ReadPlan) -> Option<Problem> {
    let mut failing = plan.logs.iter().filter_map(|log| Some((&log.id, log.extent.as_ref().err()?)));
    let (log, gap_cause) = failing.next()?;
    let others = match failing.count() {
        0 => String::new(),
        others => format!(" and {others} more"),
    };
    let cause = format!("the tail cannot see {} p{}{others}: {}", log.topic, log.partition, gap_cause.detail);
    Some(Problem::new(gap_cause.reason.error_code(), cause, "It keeps trying."))
}

impl Follower {
    pub fn new(
        records: Records,
        request: TailRequest,
        plan: Arc<ReadPlan>,
        events: mpsc::Sender<TailEvent>,
        control_updates: watch::Receiver<TailControls>,
    ) -> Result<Self, Problem> {
        let mut frame = TailFrame { problem: first_problem(&plan), ..TailFrame::default() };
        let known = match &request.start {
            TailStart::Last(_) => plan.ends(),
            TailStart::After(ends) => ends.clone(),
        };
        let mut follower = Self {
            reader: open(&records, &plan)?,
            filter: RecordFilter::new(&records, &request.selection, &plan.topics),
            positions: position::positions(&plan, &known, &mut frame),
            records,
            request,
            events,
            control_updates,
            resumes: 0,
            mode: Mode::Live,
            plan,
            pending_plan: None,
            next_replan: Instant::now(),
            sampler: Sampler::default(),
            last_status: (0, false, frame.problem.clone()),
            frame,
            last_frame: None,
            record_bytes: 0,
            losing_since: None,
        };
        follower.schedule_replan();
        Ok(follower)
    }

    pub fn run(mut self, first: TailFrame) -> Result<(), Problem> {
        let _ = self.events.blocking_send(TailEvent::Frame(TailFrame { problem: self.frame.problem.clone(), ..first }));
        self.start_idle();
        while !self.events.is_closed() {
            self.apply_controls();
            self.replan()?;
            let waits_for_room = self.lossless_room().is_some_and(|room| self.sampler.fills(room));
            if matches!(self.mode, Mode::Paused | Mode::Jumping) || waits_for_room {
                std::thread::sleep(POLL);
            } else {
                // A wait ends with one message, but a batch that came together should show together.
                if self.fetch(POLL)? == 1 {
                    self.fetch(Duration::ZERO)?;
                }
                if self.mode == Mode::Replaying && self.positions.values().all(|p| p.caught_up || !p.fetching) {
                    self.mode = Mode::Live;
                }
            }
            self.send_if_due();
        }
        Ok(())
    }

    fn apply_controls(&mut self) {
        let control_updates = *self.control_updates.borrow();
        let resumed = std::mem::replace(&mut self.resumes, control_updates.resumes) != control_updates.resumes;
        let mode = match control_updates.resume {
            _ if control_updates.paused => Mode::Paused,
            Resume::Replay if resumed => Mode::Replaying,
            Resume::Jump if resumed => Mode::Jumping,
            _ => return,
        };
        if std::mem::replace(&mut self.mode, mode) == mode {
            return;
        }
        self.reader.rest();
        self.positions.values_mut().for_each(|position| position.fetching = false);
        if mode == Mode::Jumping {
            // A plan that is under way saw the ends of an earlier moment.
            (self.pending_plan, self.next_replan) = (None, Instant::now());
        }
        self.start_idle();
    }

    fn start_idle(&mut self) {
        if matches!(self.mode, Mode::Paused | Mode::Jumping) {
            return;
        }
        for (&(topic, partition), position) in &mut self.positions {
            if let Some(next) = position.next.filter(|_| !position.fetching && !position.lost) {
                self.reader.start(topic, partition, next);
                (position.fetching, position.caught_up) = (true, false);
            }
        }
    }

    /// The size of a frame, while no record may be dropped.
    fn lossless_room(&self) -> Option<WindowLimit> {
        let lossless = self.request.delivery == TailDelivery::Everything || self.mode == Mode::Replaying;
        lossless.then_some(WindowLimit {
            records: self.records.tuning.batch_limit * REPLAY_SPEED,
            bytes: FRAME_BYTES * REPLAY_SPEED,
        })
    }

    fn fetch(&mut self, timeout: Duration) -> Result<usize, Problem> {
        let sample = WindowLimit { records: self.records.tuning.batch_limit, bytes: FRAME_BYTES };
        let room = self.lossless_room().is_none().then_some(sample);
        let mut errors = Vec::new();
        let received = self.reader.poll(timeout, |topic, partition, event| {
            let Some(position) = self.positions.get_mut(&(topic, partition)).filter(|position| position.fetching)
            else {
                return;
            };
            match event {
                ConsumerEvent::Record(record, epoch) => {
                    if !position.take(record.offset, epoch) {
                        position.fetching = false;
                        return errors.push((topic, partition, PartitionError::OutOfRange));
                    }
                    self.frame.scanned += 1;
                    self.record_bytes = record.value.map_or(0, <[u8]>::len) as u64;
                    let (masked, verdict) = self.filter.test(topic, &record);
                    match verdict {
                        MatchResult::Match => {
                            self.sampler.offer(topic, &masked.as_ref().map_or(record, |masked| masked.view()), room)
                        }
                        MatchResult::NoMatch => {}
                        MatchResult::Undecodable => note_undecodable(&mut self.frame, position, record.offset),
                    }
                }
                ConsumerEvent::End(end) => (position.next, position.caught_up) = (position.next.max(Some(end)), true),
                ConsumerEvent::Error(error) => {
                    // What librdkafka has queued after an error must not move the position past it.
                    position.fetching = false;
                    errors.push((topic, partition, error));
                }
            }
        });
        for (topic, partition, error) in errors {
            self.recover(topic, partition, error)?;
        }
        Ok(received)
    }

    /// Rests the partition until the next plan has shown where it stands.
    fn recover(&mut self, topic: usize, partition: i32, error: PartitionError) -> Result<(), Problem> {
        let Some(position) = self.positions.get_mut(&(topic, partition)) else { return Ok(()) };
        let name = &position.log.topic;
        match error {
            PartitionError::Denied => {
                let cause = format!("cannot follow `{name}`: this user needs Read on the topic");
                return Err(Problem::new(ErrorCode::Denied, cause, "Ask for that ACL, or log in as another user."));
            }
            PartitionError::Other(words) => {
                let cause = format!("the tail cannot read {name} p{partition}: {words}");
                self.frame.problem = Some(Problem::new(ErrorCode::Failed, cause, "It keeps trying."));
            }
            PartitionError::Damaged => position.met_damage = true,
            PartitionError::OutOfRange => {}
        }
        position.lost = true;
        position.fetching = false;
        self.reader.stop(topic, partition);
        (self.pending_plan, self.next_replan) = (None, self.next_replan.min(Instant::now() + REPLAN_AFTER_ERROR));
        Ok(())
    }

    fn schedule_replan(&mut self) {
        let tuning = &self.records.tuning;
        // A glob needs the metadata of the whole cluster.
        let wide = self.request.selection.topics.iter().any(|pattern| topics::is_glob(pattern));
        self.next_replan = Instant::now() + if wide { tuning.topology_period } else { tuning.end_offsets_period };
    }

    /// The reader says nothing of a deleted, recreated or widened topic, so the selection is planned again and again.
    fn replan(&mut self) -> Result<(), Problem> {
        let Some(pending_plan) = &mut self.pending_plan else {
            if Instant::now() >= self.next_replan {
                let (answer, pending_plan) = oneshot::channel();
                let records = self.records.clone();
                let selection = self.request.selection.clone();
                self.records.runtime.spawn(async move { answer.send(records.plan(&selection).await).is_ok() });
                self.pending_plan = Some(pending_plan);
            }
            return Ok(());
        };
        let Ok(planned) = pending_plan.try_recv() else { return Ok(()) };
        self.pending_plan = None;
        self.schedule_replan();
        match planned {
            Ok(plan) => self.adopt(Arc::new(plan))?,
            Err(problem) => self.frame.problem = Some(problem),
        }
        Ok(())
    }

    fn adopt(&mut self, plan: Arc<ReadPlan>) -> Result<(), Problem> {
        let unchecked = repair::check(&self.records, &plan, &mut self.positions, &mut self.frame);
        if plan.logs.iter().map(|log| &log.id).eq(self.plan.logs.iter().map(|log| &log.id)) {
            position::refresh(&mut self.positions, &plan, &mut self.frame);
        } else {
            self.reader = open(&self.records, &plan)?;
            self.filter = RecordFilter::new(&self.records, &self.request.selection, &plan.topics);
            self.positions = position::positions(&plan, &position::ends(&self.positions), &mut self.frame);
        }
        for position in self.positions.values_mut().filter(|position| unchecked.contains(&position.log)) {
            position.lost |= !position.fetching;
        }
        self.frame.problem = first_problem(&plan);
        self.plan = plan;
        if self.mode == Mode::Jumping {
            let missed = self.positions.values_mut().map(|position| position.jump_to(position.end)).sum();
            self.count_missed(missed);
            self.mode = Mode::Live;
        }
        self.start_idle();
        Ok(())
    }

    fn count_missed(&mut self, offsets: u64) {
        *(if self.request.selection.filters() { &mut self.frame.untested } else { &mut self.frame.skipped }) += offsets;
    }

    /// Jumps ahead in the partitions that are far behind, where that is allowed. Gives how far behind the tail is.
    fn keep_up(&mut self) -> u64 {
        for (&(topic, partition), position) in self.positions.iter_mut().filter(|(_, p)| p.fetching && !p.held_back) {
            position.end = position.end.max(self.reader.known_end(topic, partition).unwrap_or(0));
        }
        let total = |positions: &Positions| positions.values().map(|position| position.behind()).sum::<u64>();
        let behind = total(&self.positions);
        if self.mode != Mode::Live || self.request.delivery == TailDelivery::Everything {
            return behind;
        }
        let frame = self.records.tuning.batch_limit as u64;
        let far = (FAR_BEHIND_BYTES / (self.record_bytes + RECORD_OVERHEAD)).max(frame);
        if self.request.selection.filters() {
            let losing = self.losing_since.filter(|_| behind > far);
            let (since, behind_then) = losing.unwrap_or((Instant::now(), behind));
            self.losing_since = (behind > far && since.elapsed() < FILTER_GRACE).then_some((since, behind_then));
            if since.elapsed() < FILTER_GRACE || behind < behind_then {
                return behind;
            }
        }
        let far_behind = self.positions.values_mut().filter(|position| position.fetching && position.behind() > far);
        let missed = far_behind.map(|position| position.jump_to(position.end - frame as i64)).sum();
        if missed > 0 {
            self.count_missed(missed);
            self.start_idle();
        }
        total(&self.positions)
    }

    fn send_if_due(&mut self) {
        let everything = self.request.delivery == TailDelivery::Everything;
        let slowed = self.control_updates.borrow().least_interval.min(MAX_INTERVAL);
        let interval = self.records.tuning.interval.max(slowed);
        let rested = self.last_frame.is_none_or(|last| last.elapsed() >= interval);
        if !(rested || everything && !self.sampler.is_empty()) {
            return;
        }
        self.frame.behind = self.keep_up();
        self.frame.replaying = self.mode == Mode::Replaying;
        let frame = &self.frame;
        let status = (frame.behind, frame.replaying, frame.problem.clone());
        let counts = frame.scanned + frame.skipped + frame.untested;
        if self.sampler.is_empty()
            && counts == 0
            && frame.gaps.is_empty()
            && frame.warnings.is_empty()
            && status == self.last_status
        {
            return;
        }
        let events = self.events.clone();
        let permit =
            if everything { self.records.runtime.block_on(events.reserve()).ok() } else { events.try_reserve().ok() };
        let Some(permit) = permit else { return };
        let (records, dropped) = self.sampler.take();
        self.last_frame = Some(Instant::now());
        let frame = std::mem::replace(&mut self.frame, TailFrame { problem: status.2.clone(), ..TailFrame::default() });
        self.last_status = status;
        permit.send(TailEvent::Frame(TailFrame { records, skipped: frame.skipped + dropped, ..frame }));
    }
}

/// One gap for each partition in a frame, from its first such record to its last.
fn note_undecodable(frame: &mut TailFrame, position: &position::Position, offset: i64) {
    let log = &position.log;
    let mut earlier = frame.gaps.iter_mut();
    match earlier
        .find(|gap| gap.reason == GapReason::Undecodable && gap.partition == log.partition && gap.topic == log.topic)
    {
        Some(gap) => gap.to = Some(offset + 1),
        None => frame.gaps.push(log.gap(Some(offset..offset + 1), &GapCause::undecodable())),
    }
}
