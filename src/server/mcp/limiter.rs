//! How often, and how many at once, calls may read a cluster.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::model::{ErrorCode, Problem};

const MINUTE: Duration = Duration::from_secs(60);
const AT_ONCE: usize = 4;
/// An assistant sends its calls in bunches, and most end within this.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Limits how often, and how many at once, calls read a cluster.
pub struct CallLimiter {
    per_minute: usize,
    /// The calls of the last minute, oldest first.
    recent: Mutex<VecDeque<Instant>>,
    turns: Semaphore,
}

impl CallLimiter {
    pub fn new(per_minute: usize) -> Self {
        Self { per_minute, recent: Mutex::default(), turns: Semaphore::new(AT_ONCE) }
    }

    pub async fn turn(&self, now: Instant) -> Result<SemaphorePermit<'_>, Problem> {
        self.admit(now)?;
        tokio::time::timeout(LONGEST_WAIT, self.turns.acquire()).await.ok().and_then(Result::ok).ok_or_else(|| {
            let next_step = "Call again when one has ended.";
            Problem::new(ErrorCode::Busy, format!("{AT_ONCE} calls are reading already"), next_step)
        })
    }

    fn admit(&self, now: Instant) -> Result<(), Problem> {
        let mut recent = self.recent.lock();
        while recent.pop_front_if(|call| now.duration_since(*call) >= MINUTE).is_some() {}
        if let Some(oldest) = recent.front().filter(|_| recent.len() >= self.per_minute) {
            let wait = (MINUTE - now.duration_since(*oldest)).as_secs_f64().ceil();
            let cause = format!("the limit of {} calls a minute is reached", self.per_minute);
            return Err(Problem::new(ErrorCode::RateLimited, cause, format!("Call again in {wait} s.")));
        }
        recent.push_back(now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_when_to_come_back_and_does_not_count() {
        let pace = CallLimiter::new(2);
        let start = Instant::now();
        let at = |seconds| {
            pace.admit(start + Duration::from_secs(seconds)).err().map(|problem| problem.next_step.to_string())
        };
        assert_eq!([at(0), at(10)], [None, None]);
        assert_eq!(at(15).unwrap(), "Call again in 45 s.");
        assert_eq!(at(59).unwrap(), "Call again in 1 s.");
        assert_eq!(at(60), None);
        assert_eq!(at(60).unwrap(), "Call again in 10 s.");
    }
}
