//! The real binary while real brokers die and leaders move. Apart from tests/kafka, whose tests need every broker.

mod changes;
mod headless;
mod interactive;
mod moves;
#[path = "../support/mod.rs"]
mod support;
mod unclean;
