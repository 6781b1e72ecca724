//! Changes on real Kafka. librdkafka, or the protocol by hand, says what they did.

mod cluster;
mod gate;
mod interactive;
mod offsets;
mod records;
mod redrive;
mod witness;
