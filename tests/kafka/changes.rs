//! Changes on real Kafka. librdkafka, or the protocol by hand, says what they did.

mod cluster;
mod copies;
mod dead_letters;
mod debezium;
mod gate;
mod interactive;
mod keys;
mod moves;
mod offsets;
mod other_registries;
mod records;
mod redrive;
mod sending;
mod witness;
