//! Works out what each commit changed, once for all listeners, and only while there are any.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::sync::broadcast;

use super::body::event;
use crate::diagnosis::{ChangedRows, touched};
use crate::engine::Engine;
use crate::engine::json::lanes::{LaneJson, lane_json};
use crate::model::{off_thread, time};
use crate::projection::{LaneId, Snapshot};

/// How far a listener may fall behind before it is told to start over.
pub const QUEUED_FRAMES: usize = 64;

pub const MOST_NAMES: usize = 1_000;

/// What one commit of a lane changed.
#[derive(Serialize, JsonSchema)]
pub struct CommitJson {
    lane: &'static str,
    at: i64,
    health: Option<LaneJson>,
    /// Those that came, went, or differ in this lane's table. So for the lists below.
    topics: Vec<Arc<str>>,
    groups: Vec<Arc<str>>,
    brokers: Vec<i32>,
    subjects: Vec<Arc<str>>,
    /// Whether anything differs, be it something with no name, such as an ACL.
    changed: bool,
    /// A list was cut at 1,000 names: take all of its kind as changed.
    truncated: bool,
}

pub fn commit_event(lane: LaneId, before: &Snapshot, now: &Snapshot) -> Bytes {
    let touched = touched(lane, before, now);
    let changed = touched != ChangedRows::default();
    let ChangedRows { topics, groups, brokers, subjects, .. } = touched;
    let truncated = [&topics, &groups, &subjects].iter().any(|names| names.len() > MOST_NAMES);
    let [topics, groups, subjects] =
        [topics, groups, subjects].map(|names| names.into_iter().take(MOST_NAMES).collect());
    let at = time::now_ms();
    let health = now.lane(lane).map(lane_json);
    let brokers = brokers.into_iter().collect();
    event(
        "commit",
        &CommitJson { lane: lane.name(), at, health, topics, groups, brokers, subjects, changed, truncated },
    )
}

/// Holds a sender only while the task runs.
#[derive(Clone, Default)]
pub struct Updates(Arc<Mutex<Option<broadcast::Sender<Bytes>>>>);

pub fn resync(reason: &str) -> Bytes {
    event("resync", &json!({"reason": reason}))
}

impl Updates {
    pub fn subscribe(&self, engine: &Engine) -> broadcast::Receiver<Bytes> {
        let mut running = self.0.lock();
        if let Some(sender) = &*running {
            return sender.subscribe();
        }
        let (sender, receiver) = broadcast::channel(QUEUED_FRAMES);
        *running = Some(sender.clone());
        let (updates, engine, mut commits) = (self.clone(), engine.clone(), engine.commits().skipping_past());
        // By lane, since a table can be swapped in well before its commit.
        let mut told = LaneId::ALL.map(|_| engine.snapshot());
        tokio::spawn(async move {
            loop {
                let lanes = tokio::select! {
                    lanes = commits.next() => lanes,
                    () = sender.closed() => if updates.end_if_unheard() { return } else { continue },
                };
                for lane in lanes {
                    let now = engine.snapshot();
                    let before = std::mem::replace(&mut told[lane as usize], now.clone());
                    let frame = off_thread(move || Ok(commit_event(lane, &before, &now))).await;
                    let _ = sender.send(frame.unwrap_or_else(|_| resync("internal")));
                }
            }
        });
        receiver
    }

    pub fn end_if_unheard(&self) -> bool {
        let mut running = self.0.lock();
        running.take_if(|sender| sender.receiver_count() == 0).is_some()
    }
}
