mod parsing;
mod reporting;
mod scraping;

use proptest::test_runner::{Config, RngSeed};

use super::exporter;
use super::metrics::BrokerMetrics;

fn seeded() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn metrics(text: &str) -> BrokerMetrics {
    exporter::gather(text.as_bytes(), u64::MAX).unwrap()
}
