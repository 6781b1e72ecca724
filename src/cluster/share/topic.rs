//! The log in Kafka: the first partition of a compacted topic.

use std::sync::Arc;
use std::time::Duration;

use super::format::{MAX_CHUNK_BYTES, MAX_KEY_BYTES};
use super::log::{LogIdentity, LogWriter, Page, SharedLog};
use super::{batches, unfit};
use crate::kafka::change::{self, ChangeError, ClusterWriter, NewTopic, OutgoingRecord, Producer};
use crate::kafka::{Client, KafkaError, OffsetSpec, PartitionRef};
use crate::model::{ErrorCode, Problem, time};
use crate::projection::Topology;

const CONFIGS: [(&str, &str); 7] = [
    ("cleanup.policy", "compact"),
    ("compression.type", "producer"),
    // A publisher whose clock is wrong is then not refused.
    ("message.timestamp.type", "LogAppendTime"),
    // The segment that is being written is never compacted.
    ("segment.ms", "600000"),
    ("segment.bytes", "52428800"),
    // A slow reader can finish a document that has just been replaced.
    ("min.compaction.lag.ms", "60000"),
    ("delete.retention.ms", "3600000"),
];
/// A manifest must fit in one record.
const MIN_RECORD_BYTES: usize = 16_000;
/// What a batch of one record needs besides the value.
const WRAPPING_BYTES: usize = OutgoingRecord::BATCH_OVERHEAD + MAX_KEY_BYTES + 64;
const LONGEST_THROTTLE: Duration = Duration::from_secs(5);

/// The shared topic in Kafka.
pub struct SharedTopic {
    client: Arc<Client>,
    partition: PartitionRef,
    others: Vec<PartitionRef>,
    identity: LogIdentity,
}

impl SharedTopic {
    pub async fn open(client: &Arc<Client>, name: &Arc<str>) -> Result<Self, Problem> {
        let explain = |error| match error {
            KafkaError::NoTopic(_) => Problem::new(
                ErrorCode::NotFound,
                format!("the topic `{name}` does not exist"),
                format!("Check the name, or start a publisher with `klane serve --writable --publish {name}`."),
            ),
            error => about(name, error),
        };
        let metadata = client.metadata(Some(std::slice::from_ref(name))).await?;
        let topic = metadata.topic(name).map_err(explain)?;
        let mut partitions = PartitionRef::all_of(topic);
        let partition = partitions.next().ok_or_else(|| explain(KafkaError::NoLeader))?;
        let (start, end) = extents(client, std::slice::from_ref(&partition)).await.map_err(explain)?[0];
        let cluster_id = metadata.topology.cluster_id.clone();
        let identity = LogIdentity { name: name.clone(), id: topic.id, cluster_id, extent: start..end };
        Ok(Self { client: client.clone(), partition, others: partitions.collect(), identity })
    }

    /// Only its id.
    pub fn cluster(&self) -> Topology {
        Topology { cluster_id: self.identity.cluster_id.clone(), ..Topology::default() }
    }

    /// Creates it if need be, and checks all but its records. It comes with the size of a chunk.
    pub async fn prepare(
        client: &Arc<Client>,
        writer: &ClusterWriter,
        name: &Arc<str>,
    ) -> Result<(Self, usize), Problem> {
        if let Err(KafkaError::NoTopic(_)) = client.metadata(Some(std::slice::from_ref(name))).await?.topic(name) {
            create(client, writer, name).await?;
        }
        let topic = Self::open(client, name).await?;
        let configs =
            client.topic_configs(std::slice::from_ref(name)).await?.remove(0).map_err(|error| match error {
                _ if error.is_denied() => Problem::new(
                    ErrorCode::Denied,
                    format!("this user needs DescribeConfigs on `{name}`"),
                    "Ask for that ACL.",
                ),
                error => about(name, error),
            })?;
        let refusal = |key: &str, wanted: &str| {
            let why = format!("its {key} is {}", configs.get(key).unwrap_or("unknown"));
            Err(unfit(name, why, &format!("Name another topic, which klane then creates, or set {key} to {wanted}.")))
        };
        let most = configs.get("max.message.bytes").and_then(|bytes| bytes.parse().ok()).unwrap_or(MAX_CHUNK_BYTES);
        if configs.get("cleanup.policy") != Some("compact") {
            return refusal("cleanup.policy", "compact");
        }
        if !matches!(configs.get("compression.type"), None | Some("producer" | "uncompressed")) {
            return refusal("compression.type", "producer");
        }
        if most < MIN_RECORD_BYTES {
            return refusal("max.message.bytes", &format!("at least {MIN_RECORD_BYTES}"));
        }
        if let Some(index) = extents(client, &topic.others).await?.iter().position(|(start, end)| start < end) {
            let why =
                format!("its partition {} holds records, and klane writes only to 0", topic.others[index].partition);
            return Err(unfit(name, why, "Name another topic; klane creates it if need be."));
        }
        Ok((topic, (most - WRAPPING_BYTES).min(MAX_CHUNK_BYTES)))
    }
}

async fn create(client: &Client, writer: &ClusterWriter, name: &Arc<str>) -> Result<(), Problem> {
    let brokers = client.metadata(Some(&[])).await?.topology.brokers.len();
    let topic = NewTopic {
        name: name.to_string(),
        partitions: Some(1),
        // The brokers' default is often 1, and the state matters most when a broker is down.
        replicas: Some(brokers.clamp(1, 3) as i16),
        configs: CONFIGS.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
    };
    match writer.create_topic(&topic).await {
        Err(ChangeError::Refused(problem)) if matches!(problem.code, ErrorCode::Refused | ErrorCode::Denied) => {
            let why = format!("it cannot be created, as {}", problem.cause);
            return Err(unfit(name, why, "Check the name, or create it yourself with cleanup.policy=compact."));
        }
        Err(ChangeError::Refused(problem) | ChangeError::Unknown(problem)) if problem.code != ErrorCode::Exists => {
            return Err(problem);
        }
        _ => {}
    }
    // Brokers learn of it one by one.
    for _ in 0..40 {
        if client.is_compacted(name).await.is_ok() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

async fn extents(client: &Client, partitions: &[PartitionRef]) -> Result<Vec<(i64, i64)>, KafkaError> {
    let (starts, ends) = tokio::join!(
        client.log_offsets(partitions, OffsetSpec::Start),
        client.log_offsets(partitions, OffsetSpec::End)
    );
    starts.into_iter().zip(ends).map(|(start, end)| Ok((start?, end?))).collect()
}

fn about(topic: &str, error: KafkaError) -> Problem {
    let problem = Problem::from(error);
    Problem { cause: format!("cannot read `{topic}`: {}", problem.cause), ..problem }
}

impl SharedLog for SharedTopic {
    fn identity(&self) -> &LogIdentity {
        &self.identity
    }

    async fn read(&self, from: i64, most: usize, wait: Duration) -> Result<Page, Problem> {
        let most = i32::try_from(most + WRAPPING_BYTES).unwrap_or(i32::MAX);
        for _ in 0..3 {
            let reply = self.client.stored_bytes_and_end(&self.partition, from, most, wait).await;
            match reply.map_err(|error| about(&self.identity.name, error))? {
                (bytes, _, Some(end)) => {
                    let (entries, next) = batches::entries(bytes, from);
                    return Ok(Page { entries, next, end });
                }
                (_, throttle, None) => tokio::time::sleep(throttle.min(LONGEST_THROTTLE)).await,
            }
        }
        let cause = format!("a quota throttles the reading of `{}`", self.identity.name);
        Err(Problem::new(ErrorCode::Timeout, cause, "Raise this client's consumer_byte_rate."))
    }
}

/// Produces to the shared topic.
pub struct TopicWriter<'a> {
    log: change::PartitionProducer<'a>,
    topic: Arc<str>,
    room: usize,
}

impl<'a> TopicWriter<'a> {
    pub fn new(producer: &'a Producer<'a>, topic: &SharedTopic, room: usize) -> Self {
        let name = topic.identity.name.clone();
        Self { log: producer.log(&name, topic.partition.partition), topic: name, room }
    }
}

impl LogWriter for TopicWriter<'_> {
    fn room(&self) -> usize {
        self.room
    }

    async fn append(&mut self, key: &str, value: Option<&[u8]>) -> Result<i64, Problem> {
        let problem =
            match self.log.append(&[OutgoingRecord::new(Some(key.as_bytes()), value, &[], time::now_ms())]).await {
                Ok(offset @ 0..) => return Ok(offset),
                Ok(_) => Problem::new(ErrorCode::Refused, "the broker did not give the record's offset", "Try again."),
                Err(ChangeError::Refused(problem) | ChangeError::Unknown(problem)) => problem,
            };
        Err(Problem { cause: format!("cannot write to `{}`: {}", self.topic, problem.cause), ..problem })
    }
}
