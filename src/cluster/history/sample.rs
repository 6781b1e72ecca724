//! Rates and lag between two snapshots.

use std::sync::Arc;
use std::time::Duration;

use super::Clocks;
use super::series::{Measure, Measurement, Period, Series, TimeSpan};
use crate::config::Tuning;
use crate::projection::{PartitionWatermarks, Snapshot, Watermarks};

/// `shared` is the list of the period before, which is used again if it still holds.
pub fn sample(
    (earlier, began): &(Option<Arc<Watermarks>>, Clocks),
    (snapshot, now): (&Snapshot, Clocks),
    shared: Option<&Arc<[Series]>>,
    tuning: &Tuning,
) -> Period {
    let span = TimeSpan { from: began.millis, to: now.millis };
    let is_fresh =
        |read_at, period: Duration| now.instant.saturating_duration_since(read_at) <= period + tuning.rate_gap;
    let marks = snapshot.watermarks.as_deref().filter(|marks| is_fresh(marks.read_at, tuning.end_offsets_period));
    let slack = now.instant.saturating_duration_since(began.instant) + tuning.end_offsets_period;
    let earlier = earlier.as_deref().filter(|marks| is_fresh(marks.read_at, slack));
    let rates = snapshot.topology.iter().flat_map(|topology| topology.topics.keys()).map(|name| {
        (Series { measure: Measure::Rate, name: name.clone() }, marks.and_then(|marks| rate(name, earlier, marks)))
    });
    let lags = snapshot.groups.iter().flat_map(|groups| groups.by_name.keys()).map(|name| {
        let offsets = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(name));
        let offsets =
            offsets.filter(|group| group.error.is_none() && is_fresh(group.read_at, tuning.idle_offsets_period));
        let lag = offsets.and_then(|group| {
            let (lag, is_partial) =
                total(group.partitions.iter().map(|partition| partition.lag().map(|lag| lag as f64)))?;
            Some((lag, is_partial || group.gap.is_some()))
        });
        (Series { measure: Measure::Lag, name: name.clone() }, lag)
    });
    let figure = |(value, partial): (f64, bool)| Measurement::steady(value as f32, span, partial);
    let (series, figures): (Vec<Series>, _) = rates.chain(lags).map(|(series, it)| (series, it.map(figure))).unzip();
    let series = shared.filter(|shared| ***shared == *series).cloned().unwrap_or_else(|| series.into());
    Period { span, series, figures }
}

/// From the ends themselves, so that a burst between two samples counts.
fn rate(topic: &str, earlier: Option<&Watermarks>, now: &Watermarks) -> Option<(f64, bool)> {
    let marks = now.topics.get(topic)?;
    let then = earlier.filter(|earlier| earlier.read_at < now.read_at).and_then(|earlier| {
        let then = earlier.topics.get(topic).filter(|then| then.id == marks.id)?;
        Some((&then.partitions, (now.read_at - earlier.read_at).as_secs_f64()))
    });
    let since_then = |index: usize, marks: &PartitionWatermarks| {
        let (partitions, seconds) = then?;
        let added = u64::try_from(marks.end?.checked_sub(partitions.get(index)?.end?)?).ok()?;
        Some(added as f64 / seconds)
    };
    let partitions = marks.partitions.iter().enumerate();
    total(partitions.map(|(index, marks)| since_then(index, marks).or(marks.rate.map(f64::from))))
}

/// The sum of what is known, and whether a part is not.
fn total(parts: impl Iterator<Item = Option<f64>> + Clone) -> Option<(f64, bool)> {
    let sum = parts.clone().flatten().reduce(|sum, part| sum + part)?;
    Some((sum, parts.into_iter().any(|part| part.is_none())))
}
