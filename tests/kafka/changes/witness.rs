//! What the cluster holds, as another client sees it.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::Headers;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::{PATIENCE, eventually};

pub type Bytes = Option<Vec<u8>>;
pub type Content = (Bytes, Bytes, Vec<(String, Bytes)>);

pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

pub fn change(klane: &Klane, line: &str) -> Run {
    klane.run(&words(&format!("{line} --writable --yes")))
}

pub fn content(sent: &Sent) -> Content {
    (sent.key.clone(), sent.value.clone(), sent.headers.clone())
}

pub fn records(topic: &Topic, partition: i32) -> Vec<Sent> {
    let consumer: BaseConsumer =
        lab::client(&[("group.id", "witness"), ("enable.auto.commit", "false"), ("check.crcs", "true")])
            .create()
            .unwrap();
    let mut list = TopicPartitionList::new();
    list.add_partition_offset(&topic.name, partition, Offset::Beginning).unwrap();
    consumer.assign(&list).unwrap();
    let next = |_| {
        let message = eventually("a record comes", || consumer.poll(Duration::from_secs(1))?.ok());
        let headers = message.headers().into_iter().flat_map(|headers| headers.iter());
        Sent {
            partition: Some(partition),
            millis: message.timestamp().to_millis(),
            key: message.key().map(Vec::from),
            value: message.payload().map(Vec::from),
            headers: headers.map(|header| (header.key.to_owned(), header.value.map(Vec::from))).collect(),
        }
    };
    (0..topic.end(partition)).map(next).collect()
}

pub fn contents(topic: &Topic, partition: i32) -> Vec<Content> {
    records(topic, partition).iter().map(content).collect()
}

pub fn commits(topic: &Topic, group: &str, partitions: i32) -> Vec<Option<i64>> {
    let consumer: BaseConsumer = lab::client(&[("group.id", group)]).create().unwrap();
    let mut list = TopicPartitionList::new();
    list.add_partition_range(&topic.name, 0, partitions - 1);
    let found = eventually("the coordinator answers", || consumer.committed_offsets(list.clone(), PATIENCE).ok());
    found.elements().iter().map(|it| it.offset().to_raw().filter(|&offset| offset >= 0)).collect()
}

/// The record, and the dead letter that Spring Kafka would make of it.
pub fn dead_letter(origin: &Topic, partition: i32, number: usize) -> (Sent, Sent) {
    let original = value([&[0xFF, 0][..], number.to_string().as_bytes()].concat())
        .key("k")
        .header("trace", "a")
        .header("trace", "b");
    let letter = (original.clone().header("kafka_dlt-original-topic", &origin.name))
        .header("kafka_dlt-original-partition", partition.to_be_bytes())
        .header("kafka_dlt-exception-fqcn", "shop.Declined");
    (original, letter)
}
