//! Idle readers, kept so that the next page of a topic needs no new connections.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::{ClientSettings, Purpose, Reader};
use crate::config::Tuning;
use crate::model::Problem;
use crate::projection::{Topic, TopicId};

/// With the ids, because a reader would splice a recreated topic onto the old one.
type Key = Vec<(Arc<str>, TopicId)>;

struct Idle {
    key: Key,
    reader: Reader,
    since: Instant,
}

pub struct ReaderPool {
    settings: Arc<ClientSettings>,
    per_topic: usize,
    in_all: usize,
    ttl: Duration,
    runtime: Handle,
    /// Longest idle first.
    idle: Mutex<VecDeque<Idle>>,
}

impl ReaderPool {
    pub fn new(settings: Arc<ClientSettings>, tuning: &Tuning, runtime: Handle) -> Arc<Self> {
        let pool = Arc::new(Self {
            settings,
            per_topic: tuning.readers_per_topic,
            in_all: tuning.readers,
            ttl: tuning.reader_ttl,
            runtime,
            idle: Mutex::default(),
        });
        pool.runtime.spawn(expire(Arc::downgrade(&pool), pool.ttl / 4));
        pool
    }

    /// A reader of these topics, in this order.
    pub fn lease(self: &Arc<Self>, topics: &[Arc<Topic>]) -> Result<Lease, Problem> {
        let key: Key = topics.iter().map(|topic| (topic.name.clone(), topic.id)).collect();
        let pooled = {
            let mut idle = self.idle();
            idle.iter().rposition(|idle| idle.key == key).and_then(|place| idle.remove(place))
        };
        let reader = match pooled {
            Some(idle) => idle.reader,
            None => {
                let names: Vec<Arc<str>> = topics.iter().map(|topic| topic.name.clone()).collect();
                let partitions = topics.iter().map(|topic| topic.partitions.len()).sum();
                Reader::new(&self.settings, &names, Purpose::Windows { partitions })?
            }
        };
        Ok(Lease { pool: self.clone(), key, reader: Some(reader), sound: true })
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, key: Key, reader: Reader) {
        let mut idle = self.idle();
        if idle.iter().filter(|idle| idle.key == key).count() >= self.per_topic {
            return self.close(reader);
        }
        idle.push_back(Idle { key, reader, since: Instant::now() });
        drop(idle);
        self.trim();
    }

    fn trim(&self) {
        let mut idle = self.idle();
        while idle.len() > self.in_all || idle.front().is_some_and(|oldest| oldest.since.elapsed() >= self.ttl) {
            if let Some(oldest) = idle.pop_front() {
                self.close(oldest.reader);
            }
        }
    }

    fn close(&self, reader: Reader) {
        self.runtime.spawn_blocking(move || drop(reader));
    }
}

async fn expire(pool: Weak<ReaderPool>, period: Duration) {
    loop {
        tokio::time::sleep(period).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.trim();
    }
}

/// A reader that goes back to the pool when dropped.
pub struct Lease {
    pool: Arc<ReaderPool>,
    key: Key,
    /// `None` only while dropping.
    reader: Option<Reader>,
    sound: bool,
}

impl Lease {
    /// Keeps the reader out of the pool. After an error it may stay silent about the next one.
    pub fn spoil(&mut self) {
        self.sound = false;
    }
}

impl Deref for Lease {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        self.reader.as_ref().expect("a lease holds its reader until it is dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Reader {
        self.reader.as_mut().expect("a lease holds its reader until it is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut reader) = self.reader.take() else { return };
        if self.sound {
            reader.rest();
            self.pool.keep(std::mem::take(&mut self.key), reader);
        } else {
            self.pool.close(reader);
        }
    }
}
