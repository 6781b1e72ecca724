//! The stages of a produce request: what each does, what governs it, and what to watch.

use super::metrics::Metric;
use SettingRef::{Broker, Client, Quota, Topic};

/// Names a stage of a produce request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageId {
    Serialize,
    Partition,
    Batch,
    Compress,
    Request,
    ReceiveBuffer,
    NetworkThread,
    RequestQueue,
    IoThread,
    Storage,
    Purgatory,
    ResponseQueue,
    SendBuffer,
}

/// Whether a stage is in the producer or in the broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageSide {
    Producer,
    Broker,
}

impl StageSide {
    pub fn name(self) -> &'static str {
        match self {
            Self::Producer => "producer",
            Self::Broker => "broker",
        }
    }
}

/// A config that affects a stage.
#[derive(Clone, Copy)]
pub enum SettingRef {
    /// With the default of Kafka 4's Java producer, if it has one.
    Client(&'static str, Option<&'static str>),
    Topic(&'static str),
    Broker(&'static str),
    Quota(&'static str),
}

/// What a stage does, and what to watch there.
pub struct StageInfo {
    pub id: StageId,
    /// For scripts.
    pub name: &'static str,
    pub title: &'static str,
    pub side: StageSide,
    pub does: &'static str,
    pub watch: &'static str,
    /// The one that matters most comes first.
    pub settings: &'static [SettingRef],
    /// The broker's own clock for this stage. Together these make up a request's total time.
    pub clock: Option<Metric>,
}

pub const STAGES: [StageInfo; 13] = [
    StageInfo {
        id: StageId::Serialize,
        name: "serialize",
        title: "Serialize",
        side: StageSide::Producer,
        does: "The key and the value become bytes, on the thread that called send().",
        watch: "Records that grow, and a serializer that waits for a schema registry.",
        settings: &[Client("value.serializer", None), Client("key.serializer", None)],
        clock: None,
    },
    StageInfo {
        id: StageId::Partition,
        name: "partition",
        title: "Partition",
        side: StageSide::Producer,
        does: "A key's hash picks the partition. Records with no key stick to one partition for a batch at a time.",
        watch: "One partition with far more than its share: a hot key. Java and librdkafka hash keys differently.",
        settings: &[
            Client("partitioner.class", None),
            Client("partitioner.ignore.keys", Some("false")),
            Client("partitioner.adaptive.partitioning.enable", Some("true")),
        ],
        clock: None,
    },
    StageInfo {
        id: StageId::Batch,
        name: "batch",
        title: "Batch",
        side: StageSide::Producer,
        does: "Records gather per partition until the batch is full or has lingered long enough.",
        watch: "Batches of one record on a busy topic, and a full buffer, which blocks send(). \
                In the producer's metrics: record-queue-time-avg and buffer-available-bytes.",
        settings: &[
            Client("batch.size", Some("16384")),
            Client("linger.ms", Some("5")),
            Client("buffer.memory", Some("33554432")),
            Client("max.block.ms", Some("60000")),
            Topic("max.message.bytes"),
        ],
        clock: None,
    },
    StageInfo {
        id: StageId::Compress,
        name: "compress",
        title: "Compress",
        side: StageSide::Producer,
        does: "Each batch is compressed as a whole. It stays so on disk, unless the topic names another codec.",
        watch: "A ratio near 1, which small batches cause. A topic's codec that is not the producers' \
                makes the broker compress every batch again.",
        settings: &[Topic("compression.type"), Client("compression.type", Some("none"))],
        clock: None,
    },
    StageInfo {
        id: StageId::Request,
        name: "request",
        title: "Request",
        side: StageSide::Producer,
        does: "The batches that are ready for one leader leave in one request, and wait for its answer.",
        watch: "The round trip, and throttling, which means a quota. \
                In the producer's metrics: request-latency-avg and record-retry-rate.",
        settings: &[
            Client("acks", Some("all")),
            Client("enable.idempotence", Some("true")),
            Client("max.in.flight.requests.per.connection", Some("5")),
            Client("max.request.size", Some("1048576")),
            Client("request.timeout.ms", Some("30000")),
            Client("delivery.timeout.ms", Some("120000")),
            Quota("producer_byte_rate"),
            Quota("request_percentage"),
        ],
        clock: None,
    },
    StageInfo {
        id: StageId::ReceiveBuffer,
        name: "receive_buffer",
        title: "Receive buffer",
        side: StageSide::Broker,
        does: "The request waits in the kernel's socket buffer until a network thread reads it.",
        watch: "One connection carries at most a buffer per round trip, which limits throughput on links with high latency. \
                The broker does not time this stage.",
        settings: &[
            Broker("socket.receive.buffer.bytes"),
            Broker("socket.request.max.bytes"),
            Client("send.buffer.bytes", Some("131072")),
        ],
        clock: None,
    },
    StageInfo {
        id: StageId::NetworkThread,
        name: "network_thread",
        title: "Network thread",
        side: StageSide::Broker,
        does: "A network thread reads and decrypts the request, then reads no more from that connection until it has answered.",
        watch: "An idle share under 30%. TLS, and clients that keep reconnecting, cost the most.",
        settings: &[Broker("num.network.threads"), Broker("max.connections")],
        clock: None,
    },
    StageInfo {
        id: StageId::RequestQueue,
        name: "request_queue",
        title: "Request queue",
        side: StageSide::Broker,
        does: "Requests of every kind wait in one queue for a free I/O thread.",
        watch: "Time here means that the I/O threads are too few, or are slow. A full queue stops the network threads.",
        settings: &[Broker("queued.max.requests"), Broker("queued.max.request.bytes")],
        clock: Some(Metric::RequestQueueTime),
    },
    StageInfo {
        id: StageId::IoThread,
        name: "io_thread",
        title: "I/O thread",
        side: StageSide::Broker,
        does: "An I/O thread checks each batch, gives it offsets and appends it to the leader's log.",
        watch: "An idle share under 30%. Time here comes from a slow disk, from compressing again, or from pauses of the JVM.",
        settings: &[Broker("num.io.threads"), Topic("message.timestamp.type")],
        clock: Some(Metric::LocalTime),
    },
    StageInfo {
        id: StageId::Storage,
        name: "storage",
        title: "Page cache",
        side: StageSide::Broker,
        does: "The append lands in the page cache, and the kernel writes it out later. \
               With tiered storage, closed segments are then copied away, off the request's path.",
        watch: "Slow flushes, and readers of old data that push the new out of the cache. \
                A forced flush counts as the I/O thread's time.",
        settings: &[
            Topic("remote.storage.enable"),
            Topic("flush.messages"),
            Topic("flush.ms"),
            Topic("segment.bytes"),
            Topic("local.retention.ms"),
            Topic("local.retention.bytes"),
            Broker("remote.log.storage.system.enable"),
        ],
        clock: None,
    },
    StageInfo {
        id: StageId::Purgatory,
        name: "purgatory",
        title: "Purgatory",
        side: StageSide::Broker,
        does: "With acks=all, the request waits until every in-sync replica has fetched its records.",
        watch: "Time here is the slowest follower's: its disk, its network, or too few fetchers.",
        settings: &[
            Topic("min.insync.replicas"),
            Broker("num.replica.fetchers"),
            Broker("replica.lag.time.max.ms"),
            Broker("replica.fetch.wait.max.ms"),
            Broker("replica.fetch.min.bytes"),
            Client("acks", Some("all")),
        ],
        clock: Some(Metric::RemoteTime),
    },
    StageInfo {
        id: StageId::ResponseQueue,
        name: "response_queue",
        title: "Response queue",
        side: StageSide::Broker,
        does: "The answer waits for the network thread that owns the connection.",
        watch: "Time here means busy network threads, often sending large fetches or waiting for the disk to do so.",
        settings: &[Broker("num.network.threads")],
        clock: Some(Metric::ResponseQueueTime),
    },
    StageInfo {
        id: StageId::SendBuffer,
        name: "send_buffer",
        title: "Send buffer",
        side: StageSide::Broker,
        does: "The answer is written to the socket, and the connection's next request may be read.",
        watch: "The answer is small, so time here means a congested network or a producer that does not read.",
        settings: &[Broker("socket.send.buffer.bytes"), Client("receive.buffer.bytes", Some("32768"))],
        clock: Some(Metric::ResponseSendTime),
    },
];
