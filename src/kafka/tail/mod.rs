//! The librdkafka consumer of a tail. It has no group, and uses the simple API, since `assign` needs a group and commits to it.

mod conf;
mod message;
#[cfg(feature = "kerberos")]
mod tickets;
mod token;
mod trust;

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings as sys;

pub use conf::{PropertyError, check_property};
pub use message::{ConsumerEvent, PartitionError};

use super::ClientSettings;
use crate::config::Isolation;
use crate::model::{ErrorCode, Problem};
use conf::Conf;
use message::Message;

/// Messages taken from the queue in one call.
const BATCH: usize = 512;

/// Set last, whatever the user's files say.
const FORCED: [(&str, &str); 7] = [
    ("check.crcs", "true"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    ("enable.partition.eof", "true"),
    ("auto.offset.reset", "error"),
];

/// Set first, so that `-X` can change them. A broker answers as soon as a record comes, so the wait costs no latency.
const PACE: [(&str, &str); 10] = [
    ("fetch.wait.max.ms", "250"),
    ("max.partition.fetch.bytes", "512000"),
    ("fetch.max.bytes", "4000000"),
    ("queued.max.messages.kbytes", "4000"),
    ("queued.min.messages", "20000"),
    ("fetch.queue.backoff.ms", "2"),
    ("fetch.error.backoff.ms", "100"),
    ("reconnect.backoff.ms", "20"),
    ("reconnect.backoff.max.ms", "1000"),
    ("socket.nagle.disable", "true"),
];

struct OpenTopic {
    name: Arc<str>,
    c_name: CString,
    handle: NonNull<sys::rd_kafka_topic_t>,
}

/// A topic is named by its place in the list that the reader was made with.
pub struct TailConsumer {
    client: NonNull<sys::rd_kafka_t>,
    queue: NonNull<sys::rd_kafka_queue_t>,
    topics: Vec<OpenTopic>,
    topic_places: HashMap<*mut sys::rd_kafka_topic_t, usize>,
    fetching: HashSet<(usize, i32)>,
    /// librdkafka's threads read the broker map and the tokens in it.
    _settings: Arc<ClientSettings>,
}

// SAFETY: librdkafka's handles may be used from any thread, and `&mut self` keeps it to one at a time.
unsafe impl Send for TailConsumer {}

impl TailConsumer {
    pub fn new(settings: &Arc<ClientSettings>, topics: &[Arc<str>]) -> Result<Self, Problem> {
        let failed = |cause: String| {
            let next_step = "Check the client properties.";
            Problem::new(ErrorCode::BadConfig, format!("the Kafka client did not start: {cause}"), next_step)
        };
        let mut conf = configure(settings).map_err(failed)?;
        // SAFETY: `_settings` keeps them until after `drop` has destroyed the client.
        unsafe { conf.call_back_into(settings) };
        let client = conf.into_consumer().map_err(failed)?;
        if settings.security.tokens().is_some() {
            // SAFETY: the client is live, and `call_back_into` gave it a SASL queue.
            unsafe { token::refresh_in_background(client.as_ptr()) };
        }
        // SAFETY: the client is live. The call aborts rather than return null.
        let queue = unsafe { NonNull::new_unchecked(sys::rd_kafka_queue_new(client.as_ptr())) };
        let mut reader = Self {
            client,
            queue,
            topics: Vec::new(),
            topic_places: HashMap::new(),
            fetching: HashSet::new(),
            _settings: settings.clone(),
        };
        for name in topics {
            reader.open(name).ok_or_else(|| failed(format!("it cannot open the topic `{name}`")))?;
        }
        Ok(reader)
    }

    fn open(&mut self, name: &Arc<str>) -> Option<()> {
        let c_name = CString::new(name.as_bytes()).ok()?;
        // SAFETY: the client is live, the name ends in NUL, and a null configuration means the client's.
        let handle =
            NonNull::new(unsafe { sys::rd_kafka_topic_new(self.client.as_ptr(), c_name.as_ptr(), ptr::null_mut()) })?;
        self.topic_places.insert(handle.as_ptr(), self.topics.len());
        self.topics.push(OpenTopic { name: name.clone(), c_name, handle });
        Some(())
    }

    /// Fetches from `offset` on. What was fetched from the partition before is never delivered.
    ///
    /// The reader stays silent about a topic that is missing or has no leader: the cause must come from metadata.
    pub fn start(&mut self, topic: usize, partition: i32, offset: i64) {
        self.stop(topic, partition);
        // SAFETY: the topic and the queue are live and of one client. A negative offset would be a special value.
        let outcome = unsafe {
            sys::rd_kafka_consume_start_queue(
                self.topics[topic].handle.as_ptr(),
                partition,
                offset.max(0),
                self.queue.as_ptr(),
            )
        };
        if outcome == 0 {
            self.fetching.insert((topic, partition));
        }
    }

    pub fn stop(&mut self, topic: usize, partition: i32) {
        if self.fetching.remove(&(topic, partition)) {
            // SAFETY: the topic is live, and the partition was started.
            unsafe { sys::rd_kafka_consume_stop(self.topics[topic].handle.as_ptr(), partition) };
        }
    }

    /// Stops all fetching, and frees what was fetched.
    pub fn rest(&mut self) {
        for (topic, partition) in self.fetching.clone() {
            self.stop(topic, partition);
        }
        while self.poll(Duration::ZERO, |_, _, _| {}) > 0 {}
    }

    /// Hands over what has been fetched, with its topic and partition, or waits up to `patience` for something.
    pub fn poll(&mut self, patience: Duration, mut receive: impl FnMut(usize, i32, ConsumerEvent<'_>)) -> usize {
        let mut batch = [ptr::null_mut(); BATCH];
        let mut take = |wait_ms, most| {
            // SAFETY: the queue is live, and the array has room for `most`.
            let taken =
                unsafe { sys::rd_kafka_consume_batch_queue(self.queue.as_ptr(), wait_ms, batch.as_mut_ptr(), most) };
            usize::try_from(taken).unwrap_or(0)
        };
        let mut taken = take(0, BATCH);
        if taken == 0 {
            // SAFETY: the client is live. Its main queue, of errors, would grow for ever if nobody served it.
            unsafe { sys::rd_kafka_poll(self.client.as_ptr(), 0) };
            // The call waits until its array is full, so the waiting is done with an array of one.
            taken = take(i32::try_from(patience.as_millis()).unwrap_or(i32::MAX), 1);
        }
        for &raw in &batch[..taken] {
            // SAFETY: each pointer comes from the call above, once, and the message is dropped in this turn.
            let message = unsafe { Message::own(raw) };
            let (handle, partition) = message.origin();
            let place = match self.topics.as_slice() {
                [only] => (only.handle.as_ptr() == handle).then_some(0),
                _ => self.topic_places.get(&handle).copied(),
            };
            if let Some(place) = place {
                receive(place, partition, message.event(&self.topics[place].name));
            }
        }
        taken
    }

    /// The high watermark that came with the latest fetch. It asks the broker nothing.
    pub fn known_end(&self, topic: usize, partition: i32) -> Option<i64> {
        let (mut start, mut end) = (-1, -1);
        // SAFETY: the client is live, the name ends in NUL, and the call returns only codes that the enumeration has.
        unsafe {
            let name = self.topics[topic].c_name.as_ptr();
            sys::rd_kafka_get_watermark_offsets(self.client.as_ptr(), name, partition, &raw mut start, &raw mut end);
        }
        (end >= 0).then_some(end)
    }
}

/// This can block while a name is being resolved, so no reader is dropped where somebody waits.
impl Drop for TailConsumer {
    fn drop(&mut self) {
        self.rest();
        // SAFETY: no message is left, each handle is destroyed once, and the client, which the others need, goes last.
        unsafe {
            sys::rd_kafka_queue_destroy(self.queue.as_ptr());
            for topic in &self.topics {
                sys::rd_kafka_topic_destroy(topic.handle.as_ptr());
            }
            sys::rd_kafka_destroy(self.client.as_ptr());
        }
    }
}

fn configure(settings: &ClientSettings) -> Result<Conf, String> {
    let mut conf = Conf::new();
    let mut set = |key: &str, value: &str| {
        conf.set(key, value).map_err(|rejection| match rejection {
            PropertyError::Unknown => format!("{key} is unknown"),
            PropertyError::Invalid(cause) => cause,
        })
    };
    PACE.into_iter().try_for_each(|(key, value)| set(key, value))?;
    set("client.id", &settings.client_id)?;
    // It limits what a producer sends. librdkafka would hold it against `fetch.max.bytes`, though a batch comes whole.
    let mut properties = settings.properties.iter().filter(|(key, _)| key != "message.max.bytes");
    properties.try_for_each(|(key, property)| set(key, property.expose()))?;
    if let Some(fetch_bytes) = settings.property("fetch.max.bytes").and_then(|bytes| bytes.parse::<u32>().ok()) {
        set("message.max.bytes", &fetch_bytes.clamp(1_000, 1_000_000).to_string())?;
    }
    settings.security.for_librdkafka().try_for_each(|(key, value)| set(key, &value))?;
    let reached_broker = settings.reached_broker.load();
    let servers = settings.bootstrap.iter().chain(reached_broker.as_deref());
    set("bootstrap.servers", &servers.map(ToString::to_string).collect::<Vec<_>>().join(","))?;
    set(
        "isolation.level",
        match settings.isolation {
            Isolation::Committed => "read_committed",
            Isolation::Uncommitted => "read_uncommitted",
        },
    )?;
    FORCED.into_iter().try_for_each(|(key, value)| set(key, value))?;
    Ok(conf)
}
