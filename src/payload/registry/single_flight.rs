//! A cache that does each piece of work once, however many threads ask for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::model::ErrorCode;
use crate::payload::SchemaMissing;

/// When it is full it is emptied.
const MOST_ENTRIES: usize = 20_000;

/// A cache in which callers who want the same key share one fetch.
pub struct SingleFlight<K, V> {
    slots: Mutex<HashMap<K, Slot<V>>>,
    landed: Condvar,
    /// How long a failure is given as the answer before the work is tried again. A success is kept for good.
    failure_life: Duration,
}

struct Slot<V> {
    last: Option<(Result<V, SchemaMissing>, Instant)>,
    in_flight: bool,
    /// Someone will pass on the news of its landing.
    watched: bool,
}

impl<K: Eq + Hash + Clone, V: Clone> SingleFlight<K, V> {
    pub fn new(failure_life: Duration) -> Self {
        Self { slots: Mutex::default(), landed: Condvar::new(), failure_life }
    }

    /// Waits for a first answer. While a failure is being tried again, other threads get that failure at once.
    pub fn get(&self, key: &K, work: impl FnOnce() -> Result<V, SchemaMissing>) -> Result<V, SchemaMissing> {
        let is_first_flight =
            |slots: &mut HashMap<K, Slot<V>>| slots.get(key).is_some_and(|slot| slot.in_flight && slot.last.is_none());
        let mut slots = self.slots.lock();
        self.landed.wait_while(&mut slots, is_first_flight);
        let (answer, is_mine) = self.claim(&mut slots, key, true);
        drop(slots);
        if is_mine { self.fly(key, work) } else { answer }
    }

    /// Never waits. With `true` beside the answer, the caller must [`Self::fly`]; that needs `may_start`.
    pub fn peek(&self, key: &K, may_start: bool) -> (Result<V, SchemaMissing>, bool) {
        let mut slots = self.slots.lock();
        let (answer, is_mine) = self.claim(&mut slots, key, may_start);
        if let Some(slot) = slots.get_mut(key) {
            slot.watched |= is_mine;
        }
        (answer, is_mine)
    }

    /// Whether the caller is the first to want news of a flight that [`Self::get`] began.
    pub fn watch(&self, key: &K) -> bool {
        self.slots.lock().get_mut(key).is_some_and(|slot| !std::mem::replace(&mut slot.watched, true))
    }

    pub fn fly(&self, key: &K, work: impl FnOnce() -> Result<V, SchemaMissing>) -> Result<V, SchemaMissing> {
        // A panic must not leave the other threads waiting.
        let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
            Err(crate::model::Problem::new(
                ErrorCode::Internal,
                "reading the schema crashed",
                "This is a fault in klane.",
            )
            .into())
        });
        self.slots.lock().insert(
            key.clone(),
            Slot { last: Some((answer.clone(), Instant::now())), in_flight: false, watched: false },
        );
        self.landed.notify_all();
        answer
    }

    /// What is known already, however old.
    pub fn known(&self, key: &K) -> Option<Result<V, SchemaMissing>> {
        self.slots.lock().get(key)?.last.as_ref().map(|(answer, _)| answer.clone())
    }

    fn claim(&self, slots: &mut HashMap<K, Slot<V>>, key: &K, may_start: bool) -> (Result<V, SchemaMissing>, bool) {
        let (answer, is_due) = match slots.get(key) {
            Some(Slot { last: Some((answer, at)), in_flight, .. }) => {
                let is_old = answer.is_err() && at.elapsed() >= self.failure_life;
                (answer.clone(), is_old && !in_flight)
            }
            slot => (Err(SchemaMissing::Pending), slot.is_none()),
        };
        if is_due && may_start {
            if slots.len() >= MOST_ENTRIES {
                slots.retain(|_, slot| slot.in_flight);
            }
            slots.entry(key.clone()).or_insert(Slot { last: None, in_flight: true, watched: false }).in_flight = true;
        }
        (answer, is_due && may_start)
    }
}
