//! Percentiles of any number of values, in little memory: exact for a few, and within 1% for more.

use serde::{Deserialize, Serialize};
use sketches_ddsketch::{Config, DDSketch};

/// Up to here a list is no larger than a sketch.
const MOST_LISTED: usize = 256;
/// Rounding an estimate to the data's decimals can double its error.
const SKETCH_ERROR: f64 = 0.004;
/// Enough for all of a float's range, so that one huge value never blurs the others. Only the bins in use take memory.
const SKETCH_BINS: u32 = 1 << 18;

/// Values whose percentiles are wanted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Percentiles {
    /// Empty once there is a sketch.
    listed: Vec<f64>,
    sketch: Option<Box<DDSketch>>,
}

impl Percentiles {
    /// The value must be finite.
    #[inline]
    pub fn add(&mut self, value: f64) {
        if self.sketch.is_none() && self.listed.len() < MOST_LISTED {
            self.listed.push(value);
        } else {
            self.sketch().add(value);
        }
    }

    #[inline]
    fn sketch(&mut self) -> &mut DDSketch {
        self.sketch.get_or_insert_with(|| {
            let mut sketch = DDSketch::new(Config::new(SKETCH_ERROR, SKETCH_BINS, f64::MIN_POSITIVE));
            std::mem::take(&mut self.listed).into_iter().for_each(|value| sketch.add(value));
            Box::new(sketch)
        })
    }

    pub fn merge(&mut self, other: &Self) {
        other.listed.iter().for_each(|&value| self.add(value));
        if let Some(sketch) = &other.sketch {
            // It fails only for sketches with different settings.
            let _ = self.sketch().merge(sketch);
        }
    }

    /// Roughly the memory that it takes.
    #[inline]
    pub fn footprint(&self) -> usize {
        size_of::<f64>() * self.sketch.as_ref().map_or(self.listed.capacity(), |sketch| sketch.length())
    }

    /// The least value that `percent` of the values do not exceed. It is never outside their range.
    pub fn at(&self, percent: usize) -> Option<f64> {
        let count = self.sketch.as_ref().map_or(self.listed.len(), |sketch| sketch.count());
        let rank = (count * percent).div_ceil(100).checked_sub(1)?;
        let Some(sketch) = &self.sketch else {
            return Some(*self.listed.clone().select_nth_unstable_by(rank, f64::total_cmp).1);
        };
        // The sketch rounds its rank down.
        let quantile = ((rank as f64 + 0.5) / (count - 1) as f64).min(1.0);
        Some(sketch.quantile(quantile).ok()??.clamp(sketch.min()?, sketch.max()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::aggregate::spill::codec;

    #[test]
    fn merged_and_stored_parts_stay_within_the_error_beside_a_huge_value() {
        let mut random = fastrand::Rng::with_seed(3);
        for count in [1_usize, 3, 256, 257, 5000] {
            let mut values: Vec<f64> =
                (1..count).map(|_| (random.f64() - 0.2) * random.f64().powi(8) * 900.0).collect();
            values.push(9.2e18);
            let mut all = Percentiles::default();
            for chunk in values.chunks(1100) {
                let mut part = Percentiles::default();
                chunk.iter().for_each(|&value| part.add(value));
                let mut stored = Vec::new();
                codec::write_value(&mut stored, &part);
                all.merge(&codec::read_value(&stored).unwrap());
            }
            values.sort_by(f64::total_cmp);
            for percent in [10, 50, 90, 99] {
                let exact = values[(count * percent).div_ceil(100) - 1];
                let allowed = if count <= MOST_LISTED { 0.0 } else { exact.abs() * 0.005 };
                assert!((all.at(percent).unwrap() - exact).abs() <= allowed, "p{percent} of {count}");
            }
        }
        assert_eq!(Percentiles::default().at(50), None);
    }
}
