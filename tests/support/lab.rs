//! The real Kafka that `lab/test` starts, driven by clients other than klane.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::RDKafkaErrorCode::{InvalidConfig, InvalidReplicaAssignment};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::klane::Klane;
use super::{PATIENCE, eventually};

pub fn bootstrap() -> String {
    std::env::var("KLANE_TEST_BROKER").expect("KLANE_TEST_BROKER is not set: run the tests with lab/test")
}

/// One of a broker's listeners; docs/testing.md lists them.
pub fn listener(broker: u16, offset: u16) -> String {
    let base: u16 = bootstrap().rsplit(':').next().unwrap().parse().unwrap();
    format!("127.0.0.1:{}", base + 10 * (broker - 1) + offset)
}

pub fn certificate(name: &str) -> String {
    Path::new(&std::env::var("LAB_DIR").expect("LAB_DIR is not set")).join("tls").join(name).display().to_string()
}

pub fn script() -> Command {
    Command::new(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("lab/kafka"))
}

/// Runs `lab/kafka` with these arguments.
pub fn control(arguments: &[&str]) {
    let output = script().args(arguments).output().unwrap();
    assert!(output.status.success(), "lab/kafka {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

pub fn klane() -> Klane {
    Klane::at(&bootstrap())
}

/// As the user `reader`, who has no rights until a test grants some.
pub fn klane_as_reader() -> Klane {
    let login = [
        "security.protocol=sasl_plaintext",
        "sasl.mechanism=PLAIN",
        "sasl.username=reader",
        "sasl.password=reader-secret",
    ];
    let address = listener(1, 1);
    Klane::new(
        &["-b", address.as_str()]
            .into_iter()
            .chain(login.into_iter().flat_map(|pair| ["-X", pair]))
            .collect::<Vec<_>>(),
    )
}

/// A name that no other test or run uses.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{:08x}", fastrand::u32(..))
}

pub fn client(settings: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap()).set("allow.auto.create.topics", "false");
    config
        .set("reconnect.backoff.ms", "20")
        .set("topic.metadata.refresh.fast.interval.ms", "20")
        .set("retry.backoff.ms", "20");
    for (key, value) in settings {
        config.set(*key, *value);
    }
    config
}

pub fn admin() -> &'static AdminClient<DefaultClientContext> {
    static ADMIN: LazyLock<AdminClient<DefaultClientContext>> = LazyLock::new(|| client(&[]).create().unwrap());
    &ADMIN
}

pub fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

pub fn producer(settings: &[(&str, &str)]) -> BaseProducer {
    let usual = [("enable.idempotence", "true"), ("message.max.bytes", "20000000"), ("linger.ms", "20")];
    client(&[&usual, settings].concat()).create().unwrap()
}

pub fn topic_names() -> Vec<String> {
    admin()
        .inner()
        .fetch_metadata(None, PATIENCE)
        .unwrap()
        .topics()
        .iter()
        .map(|topic| topic.name().to_owned())
        .collect()
}

/// A record to produce.
#[derive(Clone, Default)]
pub struct Sent {
    pub partition: Option<i32>,
    pub millis: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

/// For partition 0, unless told otherwise.
pub fn value(value: impl AsRef<[u8]>) -> Sent {
    Sent { partition: Some(0), value: Some(value.as_ref().to_vec()), ..Sent::default() }
}

impl Sent {
    pub fn to(self, partition: i32) -> Self {
        Self { partition: Some(partition), ..self }
    }

    pub fn at(self, millis: i64) -> Self {
        Self { millis: Some(millis), ..self }
    }

    pub fn key(self, key: impl AsRef<[u8]>) -> Self {
        Self { key: Some(key.as_ref().to_vec()), ..self }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.to_owned(), Some(value.as_ref().to_vec())));
        self
    }
}

/// Dropping it deletes the topic.
pub struct Topic {
    pub name: String,
}

impl Topic {
    pub fn new(stem: &str, partitions: i32) -> Self {
        Self::with(stem, partitions, &[])
    }

    pub fn with(stem: &str, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let topic = Self { name: unique(stem) };
        topic.create(partitions, TopicReplication::Fixed(1), settings);
        topic
    }

    /// With each partition on the brokers given, the first of them its leader.
    pub fn placed(stem: &str, replicas: &[&[i32]]) -> Self {
        let topic = Self { name: unique(stem) };
        topic.create(replicas.len() as i32, TopicReplication::Variable(replicas), &[]);
        topic
    }

    pub fn create(&self, partitions: i32, replication: TopicReplication, settings: &[(&str, &str)]) {
        let mut topic = NewTopic::new(&self.name, partitions, replication);
        topic.config = settings.to_vec();
        eventually("the topic is created", || {
            match wait(admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0) {
                Err((_, code @ (InvalidReplicaAssignment | InvalidConfig))) => panic!("{code}"),
                outcome => outcome.ok(),
            }
        });
        self.wait_for_partitions(partitions as usize);
    }

    /// Brokers learn of a change one by one, and a test may ask any of them.
    fn wait_for_partitions(&self, partitions: usize) {
        for broker in admin().inner().fetch_metadata(Some(&self.name), PATIENCE).unwrap().brokers() {
            let address = format!("{}:{}", broker.host(), broker.port());
            eventually("every broker knows", || {
                (super::wire::partitions(&address, &self.name) == partitions).then_some(())
            });
        }
    }

    pub fn delete(&self) {
        wait(admin().delete_topics(&[&self.name], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.wait_for_partitions(0);
    }

    pub fn widen(&self, partitions: usize) {
        let wider = NewPartitions::new(&self.name, partitions);
        wait(admin().create_partitions([&wider], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.wait_for_partitions(partitions);
    }

    pub fn delete_before(&self, partition: i32, offset: i64) {
        let deleted =
            wait(admin().delete_records(&self.offsets(&[(partition, offset)]), &AdminOptions::new())).unwrap();
        deleted.elements().iter().for_each(|partition| partition.error().unwrap());
    }

    fn offsets(&self, offsets: &[(i32, i64)]) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        for &(partition, offset) in offsets {
            list.add_partition_offset(&self.name, partition, Offset::Offset(offset)).unwrap();
        }
        list
    }

    pub fn produce(&self, records: impl IntoIterator<Item = Sent>) {
        self.produce_by(&producer(&[]), records);
    }

    pub fn produce_by(&self, producer: &BaseProducer, records: impl IntoIterator<Item = Sent>) {
        for (count, sent) in records.into_iter().enumerate() {
            let mut record = BaseRecord::<[u8], [u8]>::to(&self.name);
            (record.partition, record.timestamp) = (sent.partition, sent.millis);
            (record.key, record.payload) = (sent.key.as_deref(), sent.value.as_deref());
            let add = |headers: OwnedHeaders, (key, value): &(String, Option<Vec<u8>>)| {
                headers.insert(Header { key, value: value.as_deref() })
            };
            record.headers = Some(sent.headers.iter().fold(OwnedHeaders::new(), add));
            producer.send(record).map_err(|(error, _)| error).unwrap();
            if count % 50_000 == 49_999 {
                producer.flush(PATIENCE).unwrap();
            }
        }
        producer.flush(PATIENCE).unwrap();
    }

    /// A producer that is ready to begin transactions.
    pub fn transactional(&self) -> BaseProducer {
        let producer = producer(&[("transactional.id", &self.name), ("transaction.timeout.ms", "600000")]);
        producer.init_transactions(PATIENCE).unwrap();
        producer
    }

    pub fn end(&self, partition: i32) -> i64 {
        // A new client each time, so that no metadata from before the topic had a leader can be in its cache.
        let ask =
            || client(&[]).create::<BaseConsumer>().unwrap().fetch_watermarks(&self.name, partition, PATIENCE / 9);
        eventually("the leader answers", || ask().ok()).1
    }

    /// Commits for a group that has no members.
    pub fn commit(&self, group: &str, offsets: &[(i32, i64)]) {
        let consumer: BaseConsumer = client(&[("group.id", group), ("enable.auto.commit", "false")]).create().unwrap();
        eventually("the commit is taken", || consumer.commit(&self.offsets(offsets), CommitMode::Sync).ok());
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        let _ = wait(admin().delete_topics(&[&self.name], &AdminOptions::new()));
    }
}
