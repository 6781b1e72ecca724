//! The sum, the extremes and the percentiles of a field's numbers.

use serde::{Deserialize, Serialize};

use crate::records::aggregate::amount::Amount;
use crate::records::aggregate::percentiles::Percentiles;

/// A mean has this many decimals more than the sum, less its trailing zeros.
const MEAN_DECIMALS: u32 = 12;

/// What is known of the numbers in one field of a group's records.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NumberStats {
    pub count: u64,
    pub sum: Amount,
    /// The least and the greatest.
    extremes: Option<(Amount, Amount)>,
    percentiles: Percentiles,
}

impl NumberStats {
    /// The names of [`Self::figures`].
    pub const FIGURES: [&str; 7] = ["sum", "min", "max", "mean", "p50", "p90", "p99"];

    /// Says whether the text is a number. One beyond the range of a 64-bit float is not.
    #[inline]
    pub fn add(&mut self, text: &str) -> bool {
        let Some(amount) = Amount::parse(text) else { return false };
        let Some(float) = text.parse::<f64>().ok().filter(|float| float.is_finite()) else { return false };
        self.count += 1;
        self.sum.add(&amount);
        self.percentiles.add(float);
        self.widen(&amount);
        true
    }

    #[inline]
    fn widen(&mut self, amount: &Amount) {
        match &mut self.extremes {
            Some((least, _)) if amount < least => least.clone_from(amount),
            Some((_, greatest)) if amount > greatest => greatest.clone_from(amount),
            Some(_) => {}
            None => self.extremes = Some((amount.clone(), amount.clone())),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum.add(&other.sum);
        self.percentiles.merge(&other.percentiles);
        if let Some((least, greatest)) = &other.extremes {
            self.widen(least);
            self.widen(greatest);
        }
    }

    /// The memory that it takes beyond its own size.
    #[inline]
    pub fn footprint(&self) -> usize {
        self.percentiles.footprint()
    }

    /// As JSON numbers. With no numbers there are none.
    pub fn figures(&self) -> Option<[String; 7]> {
        let mean = self.sum.divided_by(self.count, self.sum.scale() + MEAN_DECIMALS).to_string();
        self.figures_with(mean.trim_end_matches('0').trim_end_matches('.').to_owned())
    }

    /// The same for a table, where the mean is rounded.
    pub fn short_figures(&self) -> Option<[String; 7]> {
        self.figures_with(self.sum.divided_by(self.count, self.sum.scale().max(2)).to_string())
    }

    fn figures_with(&self, mean: String) -> Option<[String; 7]> {
        let (least, greatest) = self.extremes.as_ref()?;
        let percentile = |percent| {
            let value = self.percentiles.at(percent)?;
            // A float has no more digits to give, however many decimals some other value had.
            let decimals = (self.sum.scale() as usize)
                .min(value.to_string().split('.').nth(1).map_or(2, |digits| digits.len().max(2)));
            let rounded = Amount::parse(&format!("{value:.decimals$}"))?;
            Some(rounded.clamp(least.clone(), greatest.clone()).to_string())
        };
        let [sum, min, max] = [&self.sum, least, greatest].map(Amount::to_string);
        Some([sum, min, max, mean, percentile(50)?, percentile(90)?, percentile(99)?])
    }
}
