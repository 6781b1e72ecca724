//! What `check` and the other front ends make of real consumers, rights and faults.
//!
//! Each test has a user of its own. Kafka hides from it all that other tests make, so it can judge "the whole cluster".

mod check;
mod front_ends;
mod replicas;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::support::eventually;
use crate::support::klane::Klane;
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::wire::{Resource, Right, grant_to};

const SASL: u16 = 1;

struct User(String);

impl User {
    fn new() -> Self {
        Self(lab::unique("user"))
    }

    fn may_use(&self, topic: &Topic) -> &Self {
        grant_to(&self.0, Resource::Topic, &topic.name, Right::Read);
        grant_to(&self.0, Resource::Topic, &topic.name, Right::DescribeConfigs);
        self
    }

    fn may_see(&self, group: &str) -> &Self {
        grant_to(&self.0, Resource::Group, group, Right::Describe);
        self
    }

    /// The lab's brokers take an unsigned token for any name.
    fn klane(&self, flags: &[String]) -> Klane {
        let login = format!("sasl.jaas.config=Module required unsecuredLoginStringClaim_sub=\"{}\";", self.0);
        let address = lab::listener(1, SASL);
        let usual = [
            "-b",
            &address,
            "-X",
            "security.protocol=sasl_plaintext",
            "-X",
            "sasl.mechanism=OAUTHBEARER",
            "-X",
            &login,
        ];
        Klane::new(&Vec::from_iter(usual.into_iter().chain(flags.iter().map(String::as_str))))
    }
}

/// Takes a step again and again on a thread of its own, until it is dropped.
struct Background(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Background {
    fn start(mut step: impl FnMut() + Send + 'static) -> Self {
        let stop = Arc::<AtomicBool>::default();
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            while !stopped.load(Relaxed) {
                step();
            }
        });
        Self(stop, Some(thread))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        self.1.take().map(JoinHandle::join);
    }
}

/// A member that holds all its partitions. Left alone it hangs: it stays in the group, and commits nothing.
fn member(group: &str, topics: &[&Topic], settings: &[(&str, &str)]) -> BaseConsumer {
    let usual = [("group.id", group), ("auto.offset.reset", "earliest"), ("enable.auto.commit", "false")];
    let consumer: BaseConsumer = lab::client(&[&usual, settings].concat()).create().unwrap();
    consumer.subscribe(&Vec::from_iter(topics.iter().map(|topic| topic.name.as_str()))).unwrap();
    eventually("it has its partitions", || {
        consumer.poll(Duration::from_millis(50));
        let assignment = consumer.assignment().unwrap();
        topics.iter().all(|topic| !assignment.elements_for_topic(&topic.name).is_empty()).then_some(())
    });
    consumer
}

/// So many for each of the partitions.
fn hour_old(count: i32, partitions: i32) -> impl Iterator<Item = Sent> {
    let millis = jiff::Timestamp::now().as_millisecond() - 3_600_000;
    (0..count * partitions).map(move |number| value("v").to(number % partitions).at(millis))
}
