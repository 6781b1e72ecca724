//! Where, among a partition's records, those that show something lie.

use std::collections::VecDeque;

/// So many positions are kept at each end, from which the rate at that end is judged.
pub const KEPT_POSITIONS: usize = 16;

/// The positions of the records that show something, among those that could have.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub count: u64,
    pub earliest: Vec<u64>,
    pub latest: VecDeque<u64>,
    /// The two longest runs of other records between two of them, the longer first.
    pub gaps: [u64; 2],
    /// The lengths of the first and the last unbroken run of them.
    pub first_run: u64,
    pub last_run: u64,
}

impl Series {
    /// The position after the last.
    #[inline]
    pub fn end(&self) -> u64 {
        self.latest.back().map_or(0, |last| last + 1)
    }

    /// Positions must rise.
    #[inline]
    pub fn add(&mut self, position: u64) {
        let gap = position - self.end();
        if gap > self.gaps[1] && self.count > 0 {
            self.gaps = [gap.max(self.gaps[0]), gap.min(self.gaps[0])];
        }
        if self.latest.len() == KEPT_POSITIONS {
            self.latest.pop_front();
        } else {
            self.earliest.push(position);
        }
        self.latest.push_back(position);
        if gap > 0 {
            self.last_run = 0;
        }
        self.lengthen(1);
    }

    #[inline]
    fn lengthen(&mut self, records: u64) {
        self.count += records;
        self.last_run += records;
        if self.last_run == self.count {
            self.first_run = self.count;
        }
    }

    pub fn add_run(&mut self, run: std::ops::Range<u64>) {
        let kept = KEPT_POSITIONS as u64;
        let middle = run.start.saturating_add(kept).min(run.end);
        let last_part = run.end.saturating_sub(kept).max(middle);
        (run.start..middle).for_each(|position| self.add(position));
        if let Some(last) = self.latest.back_mut().filter(|_| middle < last_part) {
            // The positions between are counted, and the last part then pushes this one out.
            *last = last_part - 1;
            self.lengthen(last_part - middle);
        }
        (last_part..run.end).for_each(|position| self.add(position));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_the_same_as_its_positions() {
        for length in [0, 1, 15, 16, 17, 32, 33, 500] {
            let (mut by_runs, mut one_by_one) = (Series::default(), Series::default());
            for run in [3..5, 9..9 + length, 600..602] {
                by_runs.add_run(run.clone());
                run.for_each(|position| one_by_one.add(position));
                assert_eq!(format!("{by_runs:?}"), format!("{one_by_one:?}"));
            }
        }
    }
}
