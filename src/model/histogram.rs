//! How many records fall in each stretch of time, in bounded memory and whatever order they come in.

use std::collections::HashMap;

/// Past this many stretches with a record, they are made longer.
pub const MAX_BARS: usize = 10_000;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const ROUND_STEPS: [(i64, &[i64]); 5] = [
    (1, &[2, 5, 10, 20, 50, 100, 200, 500]),
    (SECOND, &[1, 2, 5, 10, 15, 30]),
    (MINUTE, &[1, 2, 5, 10, 15, 30]),
    (HOUR, &[1, 2, 3, 6, 12]),
    (DAY, &[1, 2, 4, 8]),
];

/// Counts of records by time.
#[derive(Clone, Debug)]
pub struct Histogram {
    step: i64,
    /// By the number of steps since the epoch.
    counts: HashMap<i64, u64, foldhash::fast::RandomState>,
}

/// Stretches of equal length with none left out, from the first record to the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bars {
    /// In milliseconds.
    pub step: i64,
    first: i64,
    pub counts: Vec<u64>,
}

/// The multiples of a step that a person would choose, rising.
fn longer_steps(step: i64) -> impl Iterator<Item = i64> {
    let round = ROUND_STEPS.into_iter().flat_map(|(unit, counts)| counts.iter().map(move |count| count * unit));
    let round: Vec<i64> = round.filter(|&longer| longer > step && longer % step == 0).collect();
    let longest = round.last().copied().unwrap_or(step);
    round.into_iter().chain(std::iter::successors(longest.checked_mul(2), |step| step.checked_mul(2)))
}

impl Default for Histogram {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Histogram {
    /// No stretch will be shorter than `step` milliseconds.
    pub fn new(step: i64) -> Self {
        Self { step: step.max(1), counts: HashMap::default() }
    }

    #[inline]
    pub fn add(&mut self, millis: i64) {
        *self.counts.entry(millis.div_euclid(self.step)).or_default() += 1;
        while self.counts.len() > MAX_BARS && self.lengthen() {}
    }

    /// Makes the bars go as far as this time.
    pub fn reach(&mut self, millis: i64) {
        self.counts.entry(millis.div_euclid(self.step)).or_default();
    }

    /// Both must have begun with the same step.
    pub fn merge(&mut self, other: &Self) {
        while self.step < other.step && self.lengthen() {}
        for (place, count) in &other.counts {
            *self.counts.entry(place.div_euclid(self.step / other.step)).or_default() += count;
        }
        while self.counts.len() > MAX_BARS && self.lengthen() {}
    }

    /// Says whether there is a longer step.
    fn lengthen(&mut self) -> bool {
        let Some(step) = longer_steps(self.step).next() else { return false };
        let factor = step / std::mem::replace(&mut self.step, step);
        for (place, count) in std::mem::take(&mut self.counts) {
            *self.counts.entry(place.div_euclid(factor)).or_default() += count;
        }
        true
    }

    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// At the shortest step that needs no more than `most` bars.
    pub fn bars(&self, most: usize) -> Bars {
        let Some((&low, &high)) = self.counts.keys().min().zip(self.counts.keys().max()) else {
            return Bars { step: self.step, ..Bars::default() };
        };
        let ends = |step: i64| [low, high].map(|place| place.div_euclid(step / self.step));
        let mut step = self.step;
        for longer in longer_steps(step) {
            let [first, last] = ends(step);
            if last.abs_diff(first) < most as u64 {
                break;
            }
            step = longer;
        }
        let [first, last] = ends(step);
        let mut counts = vec![0; last.abs_diff(first) as usize + 1];
        for (place, count) in &self.counts {
            counts[place.div_euclid(step / self.step).abs_diff(first) as usize] += count;
        }
        Bars { step, first, counts }
    }
}

impl Bars {
    /// The time at which a bar begins, and so the one before it ends.
    pub fn start(&self, bar: usize) -> i64 {
        self.first.saturating_add(bar as i64).saturating_mul(self.step)
    }

    pub fn bar_at(&self, millis: i64) -> Option<usize> {
        let bar = usize::try_from(millis.div_euclid(self.step).checked_sub(self.first)?).ok();
        bar.filter(|&bar| bar < self.counts.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(times: impl IntoIterator<Item = i64>) -> Histogram {
        let mut histogram = Histogram::default();
        times.into_iter().for_each(|millis| histogram.add(millis));
        histogram
    }

    #[test]
    fn bars_have_round_bounds_and_an_empty_stretch_is_a_zero() {
        let bars = of([61_000, 119_999, 240_000]).bars(4);
        assert_eq!((bars.step, bars.start(0), &bars.counts), (MINUTE, MINUTE, &vec![2, 0, 0, 1]));
        assert_eq!([59_999, 120_000, 300_000].map(|millis| bars.bar_at(millis)), [None, Some(1), None]);
    }

    #[test]
    fn many_times_give_the_same_exact_bars_in_any_order() {
        let mut times: Vec<i64> = (0..36_000).map(|tick| tick * 100).collect();
        let in_order = of(times.clone()).bars(60);
        fastrand::Rng::with_seed(1).shuffle(&mut times);
        let mut shuffled = of(times.drain(..100));
        shuffled.merge(&of(times.drain(..30_000)));
        shuffled.merge(&of(times));
        assert!(shuffled.counts.len() <= MAX_BARS);
        assert_eq!(shuffled.bars(60), in_order);
        assert_eq!(in_order.counts, [600; 60]);
    }

    #[test]
    fn any_time_that_a_producer_can_send_is_counted() {
        let bars = of([i64::MIN, -1, 0, i64::MAX]).bars(60);
        assert!(bars.counts.len() <= 60 && bars.counts.iter().sum::<u64>() == 4);
    }
}
