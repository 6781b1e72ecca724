//! Requests that are first sent to the wrong broker.

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::*;
use crate::config::{ConnectionSettings, Isolation, Properties};
use crate::projection::{Group, GroupKind};

fn client_of(bootstrap: &str) -> Client {
    let bootstrap = Address::parse_list(bootstrap).unwrap();
    let connection = ConnectionSettings {
        bootstrap,
        broker_map: BTreeMap::new(),
        isolation: Isolation::Committed,
        properties: Properties::default(),
        protection: Arc::default(),
    };
    Client::new(Arc::new(ClientSettings::new(&connection).unwrap().0), Duration::from_secs(60))
}

#[tokio::test]
#[ignore = "needs Kafka: run lab/test"]
async fn a_broker_that_is_not_the_coordinator_leads_to_the_one_that_is() {
    let bootstrap = std::env::var("KLANE_TEST_BROKER").expect("KLANE_TEST_BROKER is not set");
    let name = format!("moved-{:08x}", fastrand::u32(..));
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &bootstrap);
    let (creator, topic): (AdminClient<_>, _) =
        (config.create().unwrap(), NewTopic::new(&name, 1, TopicReplication::Fixed(1)));
    creator.create_topics([&topic], &AdminOptions::new()).await.unwrap();
    let consumer: BaseConsumer = config.set("group.id", &name).create().unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset(&name, 0, Offset::Offset(7)).unwrap();
    // The coordinator may hear of the topic a moment after the controller has made it.
    assert!((0..1_000).any(|_| consumer.commit(&offsets, CommitMode::Sync).is_ok()));

    let client = client_of(&bootstrap);
    let brokers = client.metadata(Some(&[])).await.unwrap().topology.brokers;
    assert!(brokers.len() > 1, "with one broker, none would answer NOT_COORDINATOR");
    for coordinator in brokers.iter().map(|broker| broker.id) {
        let group = Group {
            name: name.as_str().into(),
            kind: GroupKind::Classic,
            protocol: String::new(),
            state: None,
            coordinator,
            members: None,
        };
        let expected = Commit { topic: name.as_str().into(), partition: 0, offset: 7, extras: CommitExtras::default() };
        assert_eq!(client.commits(&[Arc::new(group)]).await, [Ok(vec![expected])]);
    }
}

#[tokio::test]
async fn a_moved_leader_is_followed_and_a_dead_one_fails_alone() {
    let cluster = MockCluster::new(3).unwrap();
    cluster.create_topic("t", 3, 1).unwrap();
    (0..3).for_each(|partition| cluster.partition_leader("t", partition, Some(partition + 1)).unwrap());
    let client = client_of(&cluster.bootstrap_servers());
    let metadata = client.metadata(None).await.unwrap();
    let partitions: Vec<PartitionRef> = PartitionRef::all_of(metadata.topic("t").unwrap()).collect();

    cluster.partition_leader("t", 0, Some(2)).unwrap();
    cluster.broker_down(3).unwrap();
    let ends = client.log_offsets(&partitions, OffsetSpec::End).await;
    assert_eq!(ends.iter().map(|end| end.as_ref().ok()).collect::<Vec<_>>(), [Some(&0), Some(&0), None]);
    let swept =
        client.sweep_offsets(&Vec::from_iter(metadata.topic("t").unwrap().each_partition()), OffsetSpec::End).await;
    assert_eq!([0, 1, 2].map(|place| swept.get(place).ok()), [Some(0), Some(0), None]);
}

#[tokio::test]
async fn the_background_takes_neither_a_place_nor_a_connection_from_the_foreground() {
    let cluster = MockCluster::new(1).unwrap();
    let foreground = client_of(&cluster.bootstrap_servers());
    let background = foreground.in_background();
    let address = foreground.settings.bootstrap[0].clone();
    let idle = || Vec::from_iter(foreground.state().line(&address).idle.iter().map(|connection| connection.traffic));
    background.metadata(None).await.unwrap();
    let places = background.state().line(&address).places[Traffic::Background as usize].clone();
    let all_taken = places.acquire_many(CONNECTIONS_PER_BROKER as u32).await.unwrap();
    foreground.metadata(None).await.unwrap();
    assert_eq!(idle(), [Traffic::Foreground]);
    drop(all_taken);
    background.metadata(None).await.unwrap();
    assert_eq!(idle(), [Traffic::Foreground, Traffic::Background]);
}
