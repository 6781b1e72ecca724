//! Lists that take several pages. Read anew for each page, a list that changes would skip entries or repeat them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::output::ToolOutput;

const MOST_KEPT: usize = 4;
const LIFE: Duration = Duration::from_secs(600);

/// The latest last.
#[derive(Default)]
pub struct ListCache(Mutex<VecDeque<Listing>>);

struct Listing {
    /// The tool and its arguments, less `skip`.
    question: String,
    read_at: Instant,
    answer: ToolOutput,
    object: Value,
}

impl ListCache {
    fn current(&self, now: Instant) -> MutexGuard<'_, VecDeque<Listing>> {
        let mut listings = self.0.lock();
        listings.retain(|listing| now.saturating_duration_since(listing.read_at) < LIFE);
        listings
    }

    pub fn keep(&self, question: &str, answer: ToolOutput, object: Value, now: Instant) {
        self.forget(question, now);
        let mut listings = self.current(now);
        if listings.len() >= MOST_KEPT {
            listings.pop_front();
        }
        listings.push_back(Listing { question: question.to_owned(), read_at: now, answer, object });
    }

    pub fn forget(&self, question: &str, now: Instant) {
        self.current(now).retain(|listing| listing.question != question);
    }

    pub fn find(&self, question: &str, now: Instant) -> Option<(ToolOutput, Value)> {
        let listings = self.current(now);
        listings
            .iter()
            .find(|listing| listing.question == question)
            .map(|listing| (listing.answer.clone(), listing.object.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_few_are_kept_and_not_for_ever() {
        let listings = ListCache::default();
        let now = Instant::now();
        (0..=MOST_KEPT).for_each(|number| listings.keep(&number.to_string(), ToolOutput::local(), number.into(), now));
        let found = |question, at| listings.find(question, at).map(|(_, object)| object);
        assert_eq!([found("0", now), found("1", now), found("1", now + LIFE)], [None, Some(1.into()), None]);
    }
}
