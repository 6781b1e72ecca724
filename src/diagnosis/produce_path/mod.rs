//! Which way does a produce request take, and where does it spend its time?
//!
//! `inspector` gathers the facts from Kafka and the brokers' exporters, and `report` lays them out by stage.

mod batches;
mod exporter;
mod exposition;
mod figures;
mod findings;
mod inspector;
mod metrics;
pub mod probe;
mod report;
mod sample;
mod stages;
#[cfg(test)]
mod tests;

pub use figures::{FigureSource, StageFigure, Unit};
pub use inspector::{ExporterState, PartitionLoad, PathInspector};
pub use report::{ProducePathReport, Setting, SettingScope, Stage};
pub use stages::StageId;

/// The value below which this share of them lies, by nearest rank.
fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied()
}

fn millis(duration: std::time::Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}
