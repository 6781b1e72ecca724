//! Rates and lag over time, whatever holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Epoch milliseconds. The end is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TimeSpan {
    pub from: i64,
    pub to: i64,
}

impl TimeSpan {
    pub const ALWAYS: Self = Self { from: i64::MIN, to: i64::MAX };

    pub fn millis(self) -> i64 {
        self.to.saturating_sub(self.from)
    }

    pub fn shared_with(self, other: Self) -> Option<Self> {
        Some(Self { from: self.from.max(other.from), to: self.to.min(other.to) }).filter(|span| span.from < span.to)
    }

    /// In so many steps of nearly one length.
    pub fn cut(self, steps: usize) -> impl Iterator<Item = Self> {
        let edge = move |step: usize| self.from + (i128::from(self.millis()) * step as i128 / steps as i128) as i64;
        (0..steps).map(move |step| Self { from: edge(step), to: edge(step + 1) })
    }

    /// What none of `covered` touches, in order.
    pub fn less(self, mut covered: Vec<Self>) -> Vec<Self> {
        covered.sort_unstable_by_key(|span| span.from);
        let mut left = Vec::new();
        let mut from = self.from;
        for span in covered {
            left.extend(self.shared_with(Self { from, to: span.from }));
            from = from.max(span.to);
        }
        left.extend(self.shared_with(Self { from, ..self }));
        left
    }
}

/// What a series measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// A topic's offsets per second.
    Rate,
    /// A group's total lag.
    Lag,
}

/// One topic's rate, or one group's lag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Series {
    pub measure: Measure,
    pub name: Arc<str>,
}

/// A series' value over some time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// Over the time that it was measured.
    pub mean: f32,
    pub peak: f32,
    pub measured_ms: u32,
    /// A partition was missing from the sum at some time, so it is a lower bound.
    pub partial: bool,
}

impl Measurement {
    pub fn steady(value: f32, span: TimeSpan, partial: bool) -> Self {
        Self { mean: value, peak: value, measured_ms: u32::try_from(span.millis()).unwrap_or(u32::MAX), partial }
    }

    fn share(self, part: TimeSpan, whole: TimeSpan) -> Self {
        let share = part.millis() as f64 / whole.millis() as f64;
        Self { measured_ms: (f64::from(self.measured_ms) * share).round() as u32, ..self }
    }

    pub fn join(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let (Some(one), Some(other)) = (one, other) else { return one.or(other) };
        let [first, second] = [one, other].map(|figure| f64::from(figure.measured_ms.max(1)));
        Some(Self {
            mean: ((f64::from(one.mean) * first + f64::from(other.mean) * second) / (first + second)) as f32,
            peak: one.peak.max(other.peak),
            measured_ms: one.measured_ms.saturating_add(other.measured_ms),
            partial: one.partial || other.partial,
        })
    }
}

/// A stretch of time that was watched without a break: one sample, or several joined.
#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    pub span: TimeSpan,
    /// In order. Successive periods share it until a topic or a group comes or goes.
    pub series: Arc<[Series]>,
    /// One for each series.
    pub figures: Vec<Option<Measurement>>,
}

impl Period {
    fn absorb(&mut self, next: Self) {
        self.span.to = next.span.to;
        if self.series == next.series {
            return self.figures.iter_mut().zip(next.figures).for_each(|(own, it)| *own = Measurement::join(*own, it));
        }
        let mut all: BTreeMap<Series, Option<Measurement>> =
            self.series.iter().cloned().zip(std::mem::take(&mut self.figures)).collect();
        for (series, figure) in next.series.iter().zip(next.figures) {
            let own = all.entry(series.clone()).or_default();
            *own = Measurement::join(*own, figure);
        }
        self.figures = all.values().copied().collect();
        self.series = all.into_keys().collect();
    }

    /// What it says of a part of its span.
    pub fn cut_to(&self, span: TimeSpan) -> Self {
        let figures = self.figures.iter().map(|figure| Some(figure.as_ref()?.share(span, self.span))).collect();
        Self { span, series: self.series.clone(), figures }
    }

    /// Adds it to periods of about `step`. It never joins across a break, so a blank stays as exact as it was.
    pub fn add_to(self, coarse: &mut Vec<Self>, step: i64) {
        let slot = |period: &Self| period.span.from.div_euclid(step);
        match coarse.last_mut() {
            Some(last) if last.span.to == self.span.from && slot(last) == slot(&self) => last.absorb(self),
            _ => coarse.push(self),
        }
    }
}

/// Sorts by time, and drops what repeats a time: an interrupted move leaves a period both fine and coarse.
pub fn without_overlaps<T>(items: &mut Vec<T>, span: impl Fn(&T) -> TimeSpan) {
    items.sort_by_key(|item| (span(item).from, std::cmp::Reverse(span(item).to)));
    items.dedup_by(|later, kept| span(later).from < span(kept).to);
}

/// One series, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve(pub Vec<(TimeSpan, Measurement)>);

impl Curve {
    /// `None` if nothing was measured in the span.
    pub fn over(&self, span: TimeSpan) -> Option<Measurement> {
        let first = self.0.partition_point(|(own, _)| own.to <= span.from);
        let share = |(own, figure): &(TimeSpan, Measurement)| Some(figure.share(own.shared_with(span)?, *own));
        self.0[first..].iter().take_while(|(own, _)| own.from < span.to).map(share).fold(None, Measurement::join)
    }
}
