//! The last few schemas that one thread has met inside records, so that it need not compile one for each record.

use std::cell::RefCell;

const MOST_KEPT: usize = 16;
const MOST_TEXT_BYTES: usize = 1_000_000;

/// Each text with what was made of it, the latest first.
pub struct RecentSchemas<T>(RefCell<Vec<(String, T)>>);

impl<T> RecentSchemas<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    pub fn find<R>(&self, mut look: impl FnMut(&str, &T) -> Option<R>) -> Option<R> {
        self.0.borrow().iter().find_map(|(text, made)| look(text, made))
    }

    pub fn keep(&self, text: &str, made: T) {
        if text.len() <= MOST_TEXT_BYTES {
            let mut kept = self.0.borrow_mut();
            kept.truncate(MOST_KEPT - 1);
            kept.insert(0, (text.to_owned(), made));
        }
    }
}
