use std::net::SocketAddr;

use bytes::Buf;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Request};
use kafka_protocol::records::RecordBatchDecoder;

use super::*;

const NOW: i64 = 1_800_000_000_000;

/// Three brokers, with no sockets, at a moment that stands still.
fn brokers() -> Vec<Broker> {
    let addresses = (1..=3).map(|port| SocketAddr::from(([127, 0, 0, 1], port))).collect();
    let cluster = Arc::new(Cluster::new(addresses, || NOW));
    (1..=3).map(|id| Broker { id, cluster: cluster.clone() }).collect()
}

fn leader(topic: &str) -> Broker {
    brokers().into_iter().find(|broker| broker.led_partition(topic, 0).is_ok()).unwrap()
}

fn versions<R: Request>() -> std::ops::RangeInclusive<i16> {
    APIS.iter().find(|api| api.0 as i16 == R::KEY).map(|api| api.1..=api.2).unwrap()
}

fn encoded<R: Request>(request: &R, version: i16) -> BytesMut {
    let mut bytes = BytesMut::new();
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    header.with_correlation_id(7).encode(&mut bytes, R::header_version(version)).unwrap();
    request.encode(&mut bytes, version).unwrap();
    bytes
}

async fn ask<R: Request>(broker: &Broker, request: &R, version: i16) -> R::Response {
    let mut reply = answer(broker, encoded(request, version).freeze()).await.unwrap();
    assert_eq!(reply.get_u32() as usize, reply.len());
    assert_eq!(ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap().correlation_id, 7);
    R::Response::decode(&mut reply, version).unwrap()
}

fn fetch(topic: &'static str, offset: i64, max_bytes: i32) -> FetchRequest {
    let partition = FetchPartition::default().with_fetch_offset(offset).with_partition_max_bytes(max_bytes);
    let topic = FetchTopic::default().with_topic(TopicName(topic.into())).with_partitions(vec![partition]);
    FetchRequest::default().with_min_bytes(1).with_topics(vec![topic])
}

#[tokio::test]
async fn metadata_describes_topics_and_creates_none() {
    let broker = leader("orders");
    let named = |name: &'static str| MetadataRequestTopic::default().with_name(Some(TopicName(name.into())));
    for version in versions::<MetadataRequest>() {
        let request = MetadataRequest::default().with_topics(Some(vec![named("orders"), named("nope")]));
        let reply = ask(&broker, &request, version).await;
        assert_eq!(reply.topics[0].partitions[0].leader_id, broker.id);
        assert_eq!(reply.topics[1].error_code, ResponseError::UnknownTopicOrPartition.code());
    }
    let all = ask(&broker, &MetadataRequest::default().with_topics(None), 12).await;
    assert_eq!((all.brokers.len(), all.topics.len()), (3, 9));
    let by_id = MetadataRequestTopic::default().with_name(None).with_topic_id(all.topics[2].topic_id);
    let reply = ask(&broker, &MetadataRequest::default().with_topics(Some(vec![by_id])), 12).await;
    assert_eq!(reply.topics, all.topics[2..3]);
}

#[tokio::test]
async fn offsets_are_listed_by_the_leader_alone() {
    let broker = leader("clicks");
    let log = broker.led_partition("clicks", 0).unwrap();
    let at = |index, time| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(time);
    let wanted = vec![at(0, -2), at(0, -1), at(0, NOW - 5000), at(0, NOW + 1), at(1, -1)];
    let topic = ListOffsetsTopic::default().with_name(TopicName("clicks".into())).with_partitions(wanted);
    for version in versions::<ListOffsetsRequest>() {
        let reply = ask(&broker, &ListOffsetsRequest::default().with_topics(vec![topic.clone()]), version).await;
        let found: Vec<_> = reply.topics[0].partitions.iter().map(|one| (one.error_code, one.offset)).collect();
        let held = log.offsets(NOW);
        let not_leader = ResponseError::NotLeaderOrFollower.code();
        assert_eq!(found, [(0, held.start), (0, held.end), (0, log.end_at(NOW - 5000)), (0, -1), (not_leader, -1)]);
    }
}

#[tokio::test]
async fn fetches_keep_to_their_limit_and_cross_holes() {
    let broker = leader("customers");
    let log = broker.led_partition("customers", 0).unwrap();
    for version in versions::<FetchRequest>() {
        for (limit, at_least) in [(1, 1), (8000, 20)] {
            let reply = ask(&broker, &fetch("customers", 0, limit), version).await;
            let mut bytes = reply.responses[0].partitions[0].records.clone().unwrap();
            let size = bytes.len();
            let records = RecordBatchDecoder::decode_all(&mut bytes).unwrap().into_iter().flat_map(|set| set.records);
            let records = Vec::from_iter(records);
            assert!(records.len() >= at_least && (records.len() == 1 || size <= limit as usize));
            let expected = log.surviving(log.offsets(NOW)).take(records.len());
            assert!(records.iter().map(|record| record.offset).eq(expected));
        }
    }
    for offset in [-1, log.end_at(NOW) + 1, i64::MAX] {
        let reply = ask(&broker, &fetch("customers", offset, 8000), 12).await;
        assert_eq!(reply.responses[0].partitions[0].error_code, ResponseError::OffsetOutOfRange.code());
    }
}

#[test]
fn a_fetch_waits_for_the_next_record_or_its_own_limit() {
    let broker = leader("orders.dlq");
    let log = broker.led_partition("orders.dlq", 0).unwrap();
    let end = log.end_at(NOW);
    let wait = |offset, limit| records::wait(&broker, &fetch("orders.dlq", offset, 1).with_max_wait_ms(limit));
    assert_eq!(wait(end - 1, 500), Duration::ZERO);
    assert_eq!(wait(end, 5), Duration::from_millis(5));

    let broker = leader("orders");
    let log = broker.led_partition("orders", 0).unwrap();
    let waited = records::wait(&broker, &fetch("orders", log.end_at(NOW), 1).with_max_wait_ms(10_000));
    assert!(waited < Duration::from_secs(1));
    assert_eq!(log.end_at(NOW + waited.as_millis() as i64), log.end_at(NOW) + 1);
}

#[tokio::test]
async fn each_group_is_listed_and_described_by_its_coordinator() {
    let brokers = brokers();
    let mut listed = Vec::new();
    for broker in &brokers {
        for group in ask(broker, &ListGroupsRequest::default(), 5).await.groups {
            let find = FindCoordinatorRequest::default();
            let single = ask(&brokers[0], &find.clone().with_key(group.group_id.0.clone()), 3).await;
            let batched = ask(&brokers[0], &find.with_coordinator_keys(vec![group.group_id.0.clone()]), 4).await;
            assert_eq!((single.node_id.0, batched.coordinators[0].node_id.0), (broker.id, broker.id));
            listed.push(format!("{} {}", group.group_id.0, group.group_state));
        }
    }
    listed.sort();
    assert_eq!(listed, ["analytics Empty", "billing Stable", "fraud-check Stable", "mailer Stable"]);

    let request = DescribeGroupsRequest::default().with_groups(vec![GroupId("fraud-check".into())]);
    for (broker, version) in brokers.iter().flat_map(|one| versions::<DescribeGroupsRequest>().map(move |v| (one, v))) {
        let group = ask(broker, &request, version).await.groups.remove(0);
        if !broker.coordinates("fraud-check") {
            assert_eq!(group.error_code, ResponseError::NotCoordinator.code());
            continue;
        }
        let mut bytes = group.members[3].member_assignment.clone();
        let assignment_version = bytes.get_i16();
        let assignment = ConsumerProtocolAssignment::decode(&mut bytes, assignment_version).unwrap();
        assert_eq!(assignment.assigned_partitions[0].partitions, [3, 7, 11]);
    }
}

#[tokio::test]
async fn a_partition_with_no_commit_is_left_out_of_all_offsets() {
    let broker = brokers().into_iter().find(|broker| broker.coordinates("analytics")).unwrap();
    let name = GroupId("analytics".into());
    let group = OffsetFetchRequestGroup::default().with_group_id(name.clone()).with_topics(None);
    let batched = ask(&broker, &OffsetFetchRequest::default().with_groups(vec![group]), 8).await;
    let [orders] = &batched.groups[0].topics[..] else { panic!("{batched:?}") };
    assert!(orders.partitions.iter().map(|one| one.partition_index).eq(0..11));
    for version in 2..8 {
        let request = OffsetFetchRequest::default().with_group_id(name.clone()).with_topics(None);
        let single = ask(&broker, &request, version).await;
        let offsets = single.topics[0].partitions.iter().map(|one| one.committed_offset);
        assert!(offsets.eq(orders.partitions.iter().map(|one| one.committed_offset)));
    }
}

#[tokio::test]
async fn a_newer_client_is_told_which_versions_to_use() {
    let mut reply = answer(&leader("orders"), encoded(&ApiVersionsRequest::default(), 4).freeze()).await.unwrap();
    let reply = ApiVersionsResponse::decode(&mut reply.split_off(8), 0).unwrap();
    assert_eq!((reply.error_code, reply.api_keys.len()), (ResponseError::UnsupportedVersion.code(), APIS.len()));
}

#[tokio::test]
async fn truncated_requests_and_false_lengths_are_refused() {
    let broker = leader("orders");
    let whole = encoded(&fetch("orders", 0, 1), 12).freeze();
    for size in 0..whole.len() {
        assert!(answer(&broker, whole.slice(..size)).await.is_err(), "{size} bytes");
    }
    for (version, body_size, length) in [(1, 4, &[0x7f, 0xff, 0xff, 0xff][..]), (12, 4, &[0xff, 0xff, 0xff, 0xff, 7])] {
        let mut request = encoded(&MetadataRequest::default(), version);
        request.truncate(request.len() - body_size);
        request.put_slice(length);
        assert!(answer(&broker, request.freeze()).await.is_err());
    }
}

#[tokio::test]
async fn connections_close_on_an_oversized_request_and_when_the_demo_is_dropped() {
    let demo = crate::demo::start().await.unwrap();
    let mut oversized = TcpStream::connect(demo.addresses[0]).await.unwrap();
    oversized.write_u32(MAX_REQUEST_BYTES + 1).await.unwrap();
    assert!(oversized.read_u8().await.is_err());

    let mut served = TcpStream::connect(demo.bootstrap().split(',').next_back().unwrap()).await.unwrap();
    let request = encoded(&ApiVersionsRequest::default(), 3);
    served.write_u32(request.len() as u32).await.unwrap();
    served.write_all(&request).await.unwrap();
    let size = served.read_u32().await.unwrap();
    drop(demo);
    assert_eq!(served.read_to_end(&mut Vec::new()).await.unwrap(), size as usize);
}

#[tokio::test]
async fn librdkafka_reads_a_compacted_partition_to_its_end() {
    use rdkafka::consumer::{BaseConsumer, Consumer};
    use rdkafka::error::KafkaError;
    use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

    let demo = crate::demo::start().await.unwrap();
    let mut config = ClientConfig::new();
    // `assign` insists on a group's name, but joins nothing.
    config.set("bootstrap.servers", demo.bootstrap()).set("group.id", "unused").set("enable.auto.commit", "false");
    config.set("enable.partition.eof", "true").set("check.crcs", "true").set("fetch.wait.max.ms", "10");
    let read = tokio::task::spawn_blocking(move || {
        let consumer: BaseConsumer = config.create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_offset("customers", 4, Offset::Beginning).unwrap();
        consumer.assign(&partitions).unwrap();
        let mut read = Vec::new();
        loop {
            match consumer.poll(Duration::from_secs(30)).expect("a record or the end") {
                Ok(record) => read.push((record.offset(), record.key().unwrap().to_vec(), record.payload().is_some())),
                Err(KafkaError::PartitionEOF(_)) => return read,
                Err(error) => panic!("{error}"),
            }
        }
    });
    let read = read.await.unwrap();

    let broker = leader("customers");
    let log = broker.cluster.shop.topic("customers").unwrap().partition(4).unwrap();
    let expected: Vec<_> = (log.surviving(log.offsets(NOW - cluster::TICK)))
        .map(|offset| (offset, log.event(offset).key.into_bytes(), log.event(offset).value.is_some()))
        .collect();
    assert!(read.starts_with(&expected), "read {} of {}", read.len(), expected.len());
}
