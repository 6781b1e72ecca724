//! How much a condition tells about which side a record is on, and how surely.

/// A figure for each side: the chosen records, and then the baseline.
pub type BySide<T = u64> = [T; 2];

pub const CHOSEN: usize = 0;
pub const BASELINE: usize = 1;

/// With enough records even the smallest difference is certain. One below this ratio of odds is of no use.
const LEAST_ODDS_RATIO: f64 = 1.2;

/// How many records of each side meet some condition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub meeting: BySide<f64>,
    pub all: BySide<f64>,
}

impl Split {
    pub fn new(meeting: BySide, all: BySide) -> Self {
        Self { meeting: meeting.map(|count| count as f64), all: all.map(|count| count as f64) }
    }

    /// The chosen records' share, less the baseline's.
    pub fn excess(&self) -> f64 {
        let share = |side: usize| self.meeting[side] / self.all[side].max(1.0);
        share(CHOSEN) - share(BASELINE)
    }

    /// The mutual information of the side and the condition, in nats, over all the records. It is half the G statistic.
    pub fn information(&self) -> f64 {
        let failing = [CHOSEN, BASELINE].map(|side| self.all[side] - self.meeting[side]);
        (entropy(self.all) - entropy(self.meeting) - entropy(failing)).max(0.0)
    }

    /// From 0 for a condition that tells nothing to 1 for one that tells the sides apart.
    pub fn score(&self) -> f64 {
        (self.information() / entropy(self.all).max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// With the side that has the greater share first.
    fn leading_first(&self) -> Self {
        let swapped = |[chosen, baseline]: BySide<f64>| [baseline, chosen];
        if self.excess() >= 0.0 { *self } else { Self { meeting: swapped(self.meeting), all: swapped(self.all) } }
    }

    /// Whether it is large enough to matter, and chance would give it less often than once in e to the `surprise`.
    pub fn is_significant(&self, surprise: f64) -> bool {
        let Self { meeting: [more, fewer], all } = self.leading_first();
        more * (all[1] - fewer) > LEAST_ODDS_RATIO * fewer * (all[0] - more) && self.surprise() >= surprise
    }

    /// Minus the logarithm of the one-sided p-value of Fisher's exact test, or a little less.
    fn surprise(&self) -> f64 {
        let Self { meeting: [more, fewer], all } = self.leading_first();
        let ln_observed = ln_choose(all[0], more) + ln_choose(all[1], fewer) - ln_choose(all[0] + all[1], more + fewer);
        // Each further term of the tail falls by at least this ratio, so a geometric series bounds their sum.
        let ratio = (all[0] - more) * fewer / ((more + 1.0) * (all[1] - fewer + 1.0));
        if ratio < 1.0 { (1.0 - ratio).ln() - ln_observed } else { 0.0 }
    }
}

/// In nats, summed over the records.
fn entropy(counts: BySide<f64>) -> f64 {
    let total = counts[0] + counts[1];
    counts.iter().filter(|&&count| count > 0.0).map(|count| count * (total / count).ln()).sum()
}

/// The logarithm of the number of ways to pick so many of `all`.
pub fn ln_choose(all: f64, picked: f64) -> f64 {
    libm::lgamma(all + 1.0) - libm::lgamma(picked + 1.0) - libm::lgamma(all - picked + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(all: u64, picked: u64) -> f64 {
        (0..picked).map(|taken| all.saturating_sub(taken) as f64 / (taken + 1) as f64).product()
    }

    #[test]
    fn the_surprise_is_never_above_that_of_the_exact_tail_and_close_where_it_matters() {
        let all = [14, 37];
        for (chosen, baseline) in (0..=14).flat_map(|chosen| (0..=37).map(move |baseline| (chosen, baseline))) {
            let split = Split::new([chosen, baseline], all);
            let meeting = chosen + baseline;
            let tail = if split.excess() >= 0.0 { chosen..=meeting } else { 0..=chosen };
            let ways: f64 = tail.map(|count| choose(all[0], count) * choose(all[1], meeting - count)).sum();
            let exact = -(ways / choose(51, meeting)).ln();
            assert!(split.surprise() <= exact + 1e-9, "{split:?}");
            assert!(exact < 7.0 || split.surprise() > exact - 0.1, "{split:?}");
        }
    }

    #[test]
    fn a_score_runs_from_nothing_to_everything() {
        assert!(Split::new([5, 50], [10, 100]).score() < 1e-12);
        assert_eq!(Split::new([10, 0], [10, 100]).score(), 1.0);
        assert!(!Split::new([5_100_000, 4_900_000], [10_000_000; 2]).is_significant(10.0));
    }
}
