//! The span of time that a view of history is about, and keeping what it shows fresh.

use crate::cluster::history::TimeSpan;
use crate::tui::prelude::*;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const LENGTHS: [i64; 7] = [10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const REREAD_AFTER: Duration = Duration::from_secs(3);

/// The time that a view of history covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeRange {
    /// So many milliseconds up to now.
    Last(i64),
    Since(i64),
    Between(TimeSpan),
}

impl TimeRange {
    /// `03:00`, `-2h` or `FROM..TO`. Nothing is the last hour.
    pub fn parse(text: &str, clock: &Clock) -> Result<Self, Problem> {
        let now = clock.now.epoch_millis;
        let here = clock.here();
        let range = match text.split_once("..") {
            _ if text.is_empty() => Self::Last(HOUR),
            Some((from, to)) => {
                let (from, to) = time::parse_span("", Some(from), Some(to), &here)?;
                Self::Between(TimeSpan { from: from.unwrap_or(0), to: to.unwrap_or(now) })
            }
            None => match time::TypedTime::read(text, &here)?.ok_or_else(|| time::not_a_time(text))? {
                from if from.form == time::TimeForm::Relative => Self::Last(now.saturating_sub(from.millis())),
                from => Self::Since(from.millis()),
            },
        };
        let span = range.span(clock);
        let next_step = "Write a time in the past, such as 03:00, -2h or 03:00..04:30.";
        let is_valid = (0..span.to.min(now)).contains(&span.from);
        is_valid
            .then_some(range)
            .ok_or_else(|| Problem::new(ErrorCode::BadTime, format!("`{text}` is not in the past"), next_step))
    }

    pub fn span(self, clock: &Clock) -> TimeSpan {
        let now = clock.now.epoch_millis;
        match self {
            Self::Last(millis) => TimeSpan { from: now.saturating_sub(millis), to: now },
            Self::Since(from) => TimeSpan { from, to: now },
            Self::Between(span) => span,
        }
    }

    /// As [`TimeRange::parse`] takes it.
    pub fn written(self, clock: &Clock, bounds: TimeBounds) -> String {
        let TimeSpan { from, to } = self.span(clock);
        match (self, bounds) {
            (Self::Last(millis), TimeBounds::Open) => format!("-{}s", (millis / 1000).max(1)),
            (Self::Since(_), TimeBounds::Open) => time::format_rfc3339(from),
            _ => format!("{}..{}", time::format_rfc3339(from), time::format_rfc3339(to)),
        }
    }

    pub fn in_words(self, clock: &Clock) -> String {
        match self {
            Self::Last(millis) if LENGTHS.contains(&millis) => format!("last {}", length(millis)),
            Self::Last(_) | Self::Since(_) => format!("since {}", stamp(clock, self.span(clock).from)),
            Self::Between(span) => format!("{} to {}", stamp(clock, span.from), stamp(clock, span.to)),
        }
    }

    /// The next of the usual lengths, with the same end.
    pub fn resized(self, longer: bool, clock: &Clock) -> Self {
        let span = self.span(clock);
        let mut lengths = LENGTHS.into_iter();
        let millis = match longer {
            true => lengths.find(|&length| length > span.millis()).unwrap_or(LENGTHS[0]),
            false => lengths.rfind(|&length| length < span.millis()).unwrap_or(LENGTHS[LENGTHS.len() - 1]),
        };
        Self::ending(span.to, millis, clock)
    }

    /// By half its length.
    pub fn shifted(self, later: bool, clock: &Clock) -> Self {
        let span = self.span(clock);
        Self::ending(span.to.saturating_add(span.millis() / if later { 2 } else { -2 }), span.millis(), clock)
    }

    fn ending(to: i64, millis: i64, clock: &Clock) -> Self {
        let to = to.max(millis);
        let is_now = to >= clock.now.epoch_millis - millis / 4;
        if is_now { Self::Last(millis) } else { Self::Between(TimeSpan { from: to - millis, to }) }
    }
}

pub fn length(millis: i64) -> String {
    text::span(Duration::from_millis(millis.unsigned_abs()))
}

/// With its date, unless that is today.
pub fn stamp(clock: &Clock, millis: i64) -> String {
    let is_today = clock.format(millis, "%F") == clock.format(clock.now.epoch_millis, "%F");
    clock.format(millis, if is_today { "%H:%M:%S" } else { "%b %d %H:%M:%S" })
}

/// Reads a window from history, and again every few seconds.
pub struct HistoryReader<T> {
    pub range: TimeRange,
    answer: Option<TaskReceiver<(TimeSpan, Result<T, Problem>)>>,
    answered_at: Option<Instant>,
}

impl<T: Send + 'static> HistoryReader<T> {
    pub fn of(range: TimeRange) -> Self {
        Self { range, answer: None, answered_at: None }
    }

    /// Gives an answer when one has come, with the span that it is about.
    pub fn settle<R: Task<Output = (TimeSpan, Result<T, Problem>)>>(
        &mut self,
        cx: &mut ViewContext,
        read: impl FnOnce(TimeSpan) -> R,
    ) -> Option<(TimeSpan, Result<T, Problem>)> {
        if self.answer.is_some() {
            self.answered_at = Some(cx.clock.now.instant);
            return TaskReceiver::take(&mut self.answer);
        }
        if self.answered_at.is_none_or(|at| cx.clock.age(at) >= REREAD_AFTER) {
            self.answer = Some(cx.effects.start(read(self.range.span(cx.clock))));
        }
        None
    }
}
