//! Changes on real Kafka. librdkafka, or the protocol by hand, says what they did.

mod chores;
mod cluster;
mod copies;
mod dead_letters;
mod debezium;
mod gate;
mod interactive;
mod keys;
mod layouts;
mod moves;
mod offsets;
mod other_registries;
mod records;
mod redrive;
mod sending;
mod witness;
