//! A field's numbers in buckets with decimal edges, so that any range of buckets has an exact count and a query.

use foldhash::HashMap;

use super::statistics::{BASELINE, BySide, CHOSEN, Split};
use crate::model::number::Decimal;

const DIGITS: u32 = 12;
/// The least mantissa. There are nine times as many in each power of ten.
const UNIT: i64 = 10i64.pow(DIGITS - 1);
/// Numbers beyond ten to this power, or closer to zero than its inverse, share the outermost buckets.
const MOST_MAGNITUDE: i64 = 30;
/// The rank of the least positive number. Like every rank of one digit, it is a multiple of `UNIT`.
const FIRST_RANK: i64 = UNIT;

/// A number rounded down to twelve digits, as a whole number that sorts as the numbers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NumberRank(i64);

impl NumberRank {
    /// `None` if the text spells no number.
    #[inline]
    pub fn of(text: &[u8]) -> Option<Self> {
        let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        if !text.iter().all(is_numeric) {
            return None;
        }
        let Some(leading) = Decimal::parse(str::from_utf8(text).ok()?)?.leading(DIGITS) else { return Some(Self(0)) };
        let rank =
            |magnitude: i64, mantissa: i64| FIRST_RANK + (magnitude + MOST_MAGNITUDE) * 9 * UNIT + mantissa - UNIT;
        let size = match leading.magnitude {
            magnitude if magnitude > MOST_MAGNITUDE.into() => {
                rank(MOST_MAGNITUDE + 1, UNIT) + i64::from(leading.is_negative)
            }
            magnitude if magnitude < (-MOST_MAGNITUDE).into() => FIRST_RANK * i64::from(leading.is_negative),
            magnitude => {
                rank(magnitude as i64, leading.digits as i64) + i64::from(leading.is_negative && leading.is_cut)
            }
        };
        Some(Self(if leading.is_negative { -size } else { size }))
    }

    fn rounded_down(self, step: i64) -> Self {
        Self(self.0 - self.0.rem_euclid(step))
    }

    /// The one with the fewest digits that is above `below` and at most `self`.
    fn roundest_above(self, below: Self) -> Self {
        let powers_of_ten = Self(self.0 - (self.0 - FIRST_RANK).rem_euclid(9 * UNIT));
        let special = [Self(0), if self.0 > 0 { powers_of_ten } else { Self(0) }];
        let rounded = (0..DIGITS).rev().map(|dropped| self.rounded_down(10i64.pow(dropped)));
        special.into_iter().chain(rounded).find(|edge| below < *edge && *edge <= self).unwrap_or(self)
    }

    /// The least number of this rank.
    pub fn spelled(self) -> String {
        let Some(size) = self.0.abs().checked_sub(FIRST_RANK).filter(|size| *size >= 0) else { return "0".into() };
        let exponent = size / (9 * UNIT) - MOST_MAGNITUDE - i64::from(DIGITS);
        let written = format!("{}{}e{exponent}", if self.0 < 0 { "-" } else { "" }, size % (9 * UNIT) + UNIT);
        Decimal::parse(&written).and_then(|number| number.plain()).unwrap_or(written)
    }
}

/// The records whose least number in a field is in some bucket, and those whose greatest is. Only arrays part them.
#[derive(Clone, Copy, Default)]
struct Bucket {
    least: BySide,
    greatest: BySide,
}

/// The numbers of one field. Its buckets lose a digit whenever there are too many of them.
#[derive(Clone)]
pub struct NumberCounts {
    buckets: HashMap<NumberRank, Bucket>,
    step: i64,
    most_buckets: usize,
    /// Some record has two different numbers, and so could meet each edge of a range with another of them.
    has_arrays: bool,
}

/// The records that have a number from `from` on, and one below `to`, as two comparisons in a query do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberRange {
    pub from: Option<NumberRank>,
    pub to: Option<NumberRank>,
}

/// The range of a field that sets the chosen records apart best.
pub struct BestRange {
    pub range: NumberRange,
    pub records: BySide,
    /// The logarithm of how many such ranges it was picked from.
    pub ln_choices: f64,
}

impl NumberCounts {
    pub fn new(most_buckets: usize) -> Self {
        Self { buckets: HashMap::default(), step: 1, most_buckets, has_arrays: false }
    }

    /// Counts one record.
    #[inline]
    pub fn add(&mut self, side: usize, least: NumberRank, greatest: NumberRank) {
        let bucket = self.buckets.entry(least.rounded_down(self.step)).or_default();
        bucket.least[side] += 1;
        if least == greatest {
            bucket.greatest[side] += 1;
        } else {
            self.has_arrays = true;
            self.buckets.entry(greatest.rounded_down(self.step)).or_default().greatest[side] += 1;
        }
        if self.buckets.len() > self.most_buckets {
            self.shrink();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.has_arrays |= other.has_arrays;
        self.widen(self.step.max(other.step));
        self.absorb(&other.buckets);
        self.shrink();
    }

    fn shrink(&mut self) {
        while self.buckets.len() > self.most_buckets && self.step < UNIT {
            self.widen(self.step * 10);
        }
    }

    fn widen(&mut self, step: i64) {
        self.step = step;
        let finer = std::mem::take(&mut self.buckets);
        self.absorb(&finer);
    }

    fn absorb(&mut self, buckets: &HashMap<NumberRank, Bucket>) {
        for (rank, added) in buckets {
            let bucket = self.buckets.entry(rank.rounded_down(self.step)).or_default();
            for side in [CHOSEN, BASELINE] {
                bucket.least[side] += added.least[side];
                bucket.greatest[side] += added.greatest[side];
            }
        }
    }

    /// Among the ranges that the chosen records are in more often. `all` counts the records of each side.
    pub fn best_range(&self, all: BySide) -> Option<BestRange> {
        let mut buckets: Vec<_> = self.buckets.iter().map(|(rank, bucket)| (*rank, *bucket)).collect();
        buckets.sort_unstable_by_key(|(rank, _)| *rank);
        let end = buckets.len();
        // At each edge: the records with some number below it, and those with all their numbers below it.
        let mut below = vec![Bucket::default()];
        for (index, (_, bucket)) in buckets.iter().enumerate() {
            let sum = |earlier: BySide, own: BySide| [earlier[CHOSEN] + own[CHOSEN], earlier[BASELINE] + own[BASELINE]];
            let Bucket { least, greatest } = below[index];
            below.push(Bucket { least: sum(least, bucket.least), greatest: sum(greatest, bucket.greatest) });
        }
        let records = |(from, to): (usize, usize)| {
            [CHOSEN, BASELINE].map(|side| below[to].least[side] - below[from].greatest[side])
        };
        let ln_choices = |(from, to): (usize, usize)| match from == 0 || to == end {
            true => (2.0 * end as f64).ln(),
            false => 2.0 * (end as f64).ln(),
        };
        // A second edge must pay for itself, or it would trim every open range to the chosen records' extremes.
        let merit = |edges: (usize, usize)| {
            let split = Split::new(records(edges), all);
            if split.excess() > 0.0 { split.information() - ln_choices(edges) } else { f64::NEG_INFINITY }
        };
        let best = |ranges: &mut dyn Iterator<Item = (usize, usize)>| {
            let scored = ranges.filter(|&edges| edges != (0, end)).map(|edges| (merit(edges), edges));
            scored.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, edges)| edges)
        };

        let (_, widest_to) = greatest_excess(&below, all)?;
        let inner = best(&mut (0..widest_to).map(|from| (from, widest_to)))
            .and_then(|(from, _)| best(&mut (from + 1..=end).map(|to| (from, to))));
        let open = (1..end).flat_map(|edge| [(0, edge), (edge, end)]);
        let edges =
            best(&mut open.chain(inner.filter(|_| !self.has_arrays))).filter(|&edges| merit(edges).is_finite())?;
        let edge = |index: usize| {
            // A bucket holds all that is below the next one of its width.
            let last_below = |index: usize| NumberRank(buckets[index - 1].0.0 + self.step - 1);
            (0 < index && index < end).then(|| buckets[index].0.roundest_above(last_below(index)))
        };
        let range = NumberRange { from: edge(edges.0), to: edge(edges.1) };
        Some(BestRange { range, records: records(edges), ln_choices: ln_choices(edges) })
    }
}

/// The two edges between which the chosen records' share is furthest above the baseline's.
fn greatest_excess(below: &[Bucket], all: BySide) -> Option<(usize, usize)> {
    let excess = |records: BySide| Split::new(records, all).excess();
    let mut from = 0;
    let ending_at = (1..below.len()).map(|to| {
        if excess(below[to - 1].greatest) < excess(below[from].greatest) {
            from = to - 1;
        }
        (excess(below[to].least) - excess(below[from].greatest), (from, to))
    });
    ending_at.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, edges)| edges)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_parts_numbers_exactly_as_their_ranks_do() {
        let numbers = "-1e40 -1000 -999.5 -1.0000000000001 -1 -0.25 -1e-40 0 1e-40 0.001 1 1.0000000000001 9.99 10 \
                       9007199254740993 1e30 1e40";
        let ranked: Vec<_> = numbers.split(' ').map(|text| (text, NumberRank::of(text.as_bytes()).unwrap())).collect();
        for step in [1, 1000, UNIT] {
            // The lowest bucket has no lower edge.
            for edge in ranked[1..].iter().map(|(_, rank)| rank.rounded_down(step)) {
                let spelled = edge.spelled();
                for (text, rank) in &ranked {
                    let is_at_least = Decimal::parse(text).unwrap() >= Decimal::parse(&spelled).unwrap();
                    assert_eq!(rank.rounded_down(step) >= edge, is_at_least, "{text} against {spelled}");
                }
            }
        }
    }

    #[test]
    fn an_edge_in_a_gap_is_round() {
        let rank = |text: &str| NumberRank::of(text.as_bytes()).unwrap();
        for (below, above, edge) in [("299", "901", "900"), ("98", "250", "100"), ("-3", "7", "0"), ("41", "42", "42")]
        {
            assert_eq!(rank(above).roundest_above(rank(below)).spelled(), edge);
        }
    }
}
