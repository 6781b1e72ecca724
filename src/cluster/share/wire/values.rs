//! What several tables hold: moments, ids, trends and errors.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::cluster::history::looks_like_a_login;
use crate::model::{ErrorCode, Problem};
use crate::projection::{TopicId, Trend};

/// No length of time is taken for longer, so that sums of them cannot overflow.
const CENTURY_MS: u64 = 100 * 366 * 86_400_000;
const LAST_MS_OF_9999: i64 = 253_402_300_799_999;

/// Milliseconds on the publisher's steady clock, which starts with its run.
pub type Tick = i64;

/// Ties the publisher's steady clock to this host's. No wall clock has a part in an age.
#[derive(Clone, Copy, Debug)]
pub struct RunClock {
    at: Instant,
    tick: Tick,
}

impl RunClock {
    pub fn showing(tick: Tick, at: Instant) -> Self {
        Self { at, tick }
    }

    pub fn tick(self, at: Instant) -> Tick {
        let (after, before) = (at.saturating_duration_since(self.at), self.at.saturating_duration_since(at));
        self.tick.saturating_add(millis(after) as i64 - millis(before) as i64)
    }

    pub fn instant(self, tick: Tick) -> Instant {
        let apart = duration(tick.abs_diff(self.tick));
        if tick < self.tick { self.at.checked_sub(apart) } else { self.at.checked_add(apart) }.unwrap_or(self.at)
    }
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().min(CENTURY_MS.into()) as u64
}

pub fn duration(millis: u64) -> Duration {
    Duration::from_millis(millis.min(CENTURY_MS))
}

/// Epoch milliseconds that a calendar holds.
pub fn dated(millis: i64) -> i64 {
    millis.clamp(-1, LAST_MS_OF_9999)
}

pub fn hex(id: TopicId) -> String {
    format!("{:032x}", u128::from_be_bytes(id.0))
}

pub fn topic_id(hex: &str) -> TopicId {
    TopicId(u128::from_str_radix(hex, 16).unwrap_or(0).to_be_bytes())
}

pub fn rate(figure: Option<f32>) -> Option<f32> {
    figure.filter(|figure| figure.is_finite() && *figure >= 0.0)
}

pub fn trend(samples: Vec<Option<f32>>) -> Trend {
    samples.into_iter().map(rate).collect()
}

/// Those whose words come from klane and the brokers alone. A failed login may quote a command, a file or a reply.
const WORDED: [ErrorCode; 7] = [
    ErrorCode::Denied,
    ErrorCode::Unsupported,
    ErrorCode::Timeout,
    ErrorCode::Unavailable,
    ErrorCode::Unreachable,
    ErrorCode::Refused,
    ErrorCode::NotFound,
];

/// A problem as the topic holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneError {
    code: String,
    cause: Option<String>,
    next_step: Option<String>,
}

impl LaneError {
    pub fn of(problem: &Problem) -> Self {
        const MAX_BYTES: usize = 400;
        let is_safe = WORDED.contains(&problem.code) && !looks_like_a_login(&problem.to_string());
        let words = |words: &str| is_safe.then(|| words[..words.floor_char_boundary(MAX_BYTES)].to_owned());
        Self {
            code: problem.code.to_string(),
            cause: words(&problem.cause),
            next_step: words(&problem.next_step.to_string()),
        }
    }

    pub fn code_only(problem: &Problem) -> Self {
        Self { code: problem.code.to_string(), cause: None, next_step: None }
    }

    pub fn restore(self) -> Problem {
        Problem::new(
            WORDED.into_iter().find(|code| code.as_str() == self.code).unwrap_or(ErrorCode::Publisher),
            format!("at the publisher, {}", self.cause.unwrap_or_else(|| format!("the read failed ({})", self.code))),
            self.next_step.unwrap_or_else(|| "Ask the publisher's API for its lanes, or add --no-attach.".into()),
        )
    }
}
