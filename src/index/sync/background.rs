//! What goes on for as long as a TUI or a server runs: the status table, `auto` syncs and the budget's timer.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::throttle::SyncThrottle;
use super::{IndexStatus, Indexer, SyncRequest};
use crate::index::store::SyncMode;

const TICK: Duration = Duration::from_millis(250);
const REST_AFTER_PANIC: Duration = Duration::from_secs(10);
/// With no sync running, the table is read once in this many ticks.
const IDLE_TICKS: u32 = 4;

impl Indexer {
    /// Never waits. It all ends when the indexer is dropped.
    pub fn run(self: &Arc<Self>) {
        let mut ticks = 0u32;
        every_tick(Arc::downgrade(self), move |indexer| {
            if ticks.is_multiple_of(IDLE_TICKS) || !indexer.running.lock().is_empty() {
                indexer.refresh();
            }
            ticks = ticks.wrapping_add(1);
        });
        let mut rests = HashMap::new();
        let mut budget_kept = None::<Instant>;
        every_tick(Arc::downgrade(self), move |indexer| {
            if indexer.context.records.foreground.is_busy() {
                return;
            }
            if budget_kept.is_none_or(|then| then.elapsed() >= indexer.context.config.budget_period) {
                indexer.trim_by_age();
                indexer.keep_budget(None).iter().for_each(|warning| tracing::warn!("{}", warning.message));
                budget_kept = Some(Instant::now());
            }
            rests.retain(|_, until| Instant::now() < *until);
            let is_due = |status: &&IndexStatus| {
                status.policy.sync == SyncMode::Auto && status.sync.is_none() && status.wants_sync()
            };
            for status in indexer.table().topics.values().filter(is_due) {
                rests.entry(status.topic.clone()).or_insert_with(|| indexer.slice(&status.topic));
            }
        });
    }

    /// Gives the time until which the topic rests.
    fn slice(&self, topic: &str) -> Instant {
        let throttle = SyncThrottle::new(self.context.config.max_rate, Some(self.context.records.foreground.clone()));
        let outcome = self.sync_at(&SyncRequest { topic: topic.to_owned(), ..SyncRequest::default() }, throttle);
        self.refresh();
        let has_more = outcome.is_ok_and(|report| report.added > 0 && !report.gaps.is_empty() && !report.cancelled);
        Instant::now() + if has_more { Duration::ZERO } else { self.context.config.sync_period }
    }
}

fn every_tick(indexer: Weak<Indexer>, mut work: impl FnMut(&Indexer) + Send + 'static) {
    std::thread::spawn(move || {
        while let Some(indexer) = indexer.upgrade() {
            // The panic is in the log. The index only falls behind meanwhile, which its status shows.
            let rest = catch_unwind(AssertUnwindSafe(|| work(&indexer))).map_or(REST_AFTER_PANIC, |()| TICK);
            drop(indexer);
            std::thread::sleep(rest);
        }
    });
}
