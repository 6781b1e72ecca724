//! `klane path` on real Kafka, with the real exporter.
