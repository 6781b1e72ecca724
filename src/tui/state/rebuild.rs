//! Making rows from a snapshot: at once on a small cluster, and on another thread on a large one.

use std::time::{Duration, Instant};

use super::Effects;
use crate::projection::Snapshot;
use crate::tui::task::{Task, TaskContext, TaskReceiver, blocking};
use crate::tui::widgets::{Arranged, List, ListItem};

/// Up to this many partitions, commits, subjects and ACLs in all, any list takes well under a millisecond.
const MOST_INSTANT_ROWS: usize = 2_000;

/// A large cluster's tables change all the time, so the work pauses after each run.
#[derive(Clone, Copy)]
pub struct Pause {
    /// As a multiple of how long the run took.
    pub factor: u32,
    pub longest: Duration,
}

/// Keeps something up to date with the snapshot. It begins stale.
pub struct Rebuild<T> {
    is_stale: bool,
    running: Option<TaskReceiver<(T, Duration)>>,
    pause: Pause,
    /// The latest run began with the evidence. That is the last of the first tables, which come close together.
    had_evidence: bool,
    paused_until: Option<Instant>,
}

/// Keeps the rows of a [`List`] up to date, and whatever else is worked out with them.
pub type ListRebuild<Row, Extra = ()> = Rebuild<(Arranged<Row>, Extra)>;

impl<T> Default for Rebuild<T> {
    fn default() -> Self {
        Self::pausing(Pause { factor: 30, longest: Duration::from_secs(2) })
    }
}

impl<T> Rebuild<T> {
    pub fn pausing(pause: Pause) -> Self {
        Self { is_stale: true, running: None, pause, had_evidence: false, paused_until: None }
    }
}

impl<T: Send + 'static> Rebuild<T> {
    /// For newer tables. What is being made is still shown.
    pub fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    /// For another question, such as another topic's groups. What is being made is thrown away.
    pub fn restart(&mut self) {
        *self = Self::pausing(self.pause);
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Gives what has been made since it was last asked. `maker` is called only if there is work to start.
    pub fn settle<Make: FnOnce(&Snapshot) -> T + Send + 'static>(
        &mut self,
        snapshot: &Snapshot,
        now: Instant,
        effects: &mut Effects,
        maker: impl FnOnce() -> Make,
    ) -> Option<T> {
        let made = TaskReceiver::take(&mut self.running).map(|(made, took)| {
            self.paused_until = self.had_evidence.then(|| now + self.pause.longest.min(took * self.pause.factor));
            made
        });
        if !self.is_stale || self.is_running() || self.paused_until.is_some_and(|at| now < at) {
            return made;
        }
        (self.is_stale, self.had_evidence) = (false, snapshot.evidence.is_some());
        if !is_large(snapshot) {
            return Some(maker()(snapshot));
        }
        let (make, snapshot) = (maker(), snapshot.clone());
        self.running = Some(effects.start(Build(Box::new(move || make(&snapshot)))));
        made
    }
}

impl<Row: ListItem + Send, Extra: Send + 'static> ListRebuild<Row, Extra> {
    /// Gives the extra whenever the list has new rows.
    pub fn fill(
        &mut self,
        list: &mut List<Row>,
        snapshot: &Snapshot,
        now: Instant,
        effects: &mut Effects,
        rows: impl FnOnce(&Snapshot) -> (Vec<Row>, Extra) + Send + 'static,
    ) -> Option<Extra> {
        let maker = || {
            let arrange = list.arranger();
            move |snapshot: &Snapshot| {
                let (rows, extra) = rows(snapshot);
                (arrange(rows), extra)
            }
        };
        let made = self.settle(snapshot, now, effects, maker);
        // A list that is known to be empty must not flicker with each table.
        list.is_building = self.is_running() && self.paused_until.is_none();
        let (rows, extra) = made?;
        list.show(rows);
        Some(extra)
    }
}

fn is_large(snapshot: &Snapshot) -> bool {
    let of_topics =
        snapshot.topology.iter().flat_map(|topology| topology.topics.values()).map(|topic| topic.partitions.len());
    let of_groups =
        snapshot.offsets.iter().flat_map(|offsets| offsets.groups.values()).map(|group| group.partitions.len());
    let others = [
        snapshot.groups.as_ref().map(|groups| groups.by_name.len()),
        snapshot.subjects.as_ref().map(|subjects| subjects.subjects.len()),
        snapshot.acls.as_ref().map(|acls| acls.len()),
    ];
    let sizes = others.into_iter().flatten().chain(of_topics).chain(of_groups).map(|rows| rows.max(1));
    sizes.take(MOST_INSTANT_ROWS + 1).sum::<usize>() > MOST_INSTANT_ROWS
}

struct Build<T>(Box<dyn FnOnce() -> T + Send>);

impl<T: Send + 'static> Task for Build<T> {
    type Output = (T, Duration);
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        let began = Instant::now();
        blocking(self.0).await.map(|made| (made, began.elapsed()))
    }
}
