//! Where a query's terms show in text on the screen.

use std::ops::Range;

use super::Query;
use super::compare::ValueTest;
use super::expr::{Comparison, Term};
use super::pattern::{Pattern, ends_in_word, starts_in_word};

impl Query {
    /// Sorted, disjoint byte ranges that the terms which are not negated match. The text's own field is not known,
    /// so a comparison's value is marked wherever it stands as a whole word.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for (term, negated) in self.expr.terms() {
            match term {
                Term::Anywhere(pattern) if !negated => mark_pattern(pattern, text, &mut ranges),
                Term::Field(Comparison { test, inverted, .. }) if negated == *inverted => match test {
                    ValueTest::Pattern(pattern) => mark_pattern(pattern, text, &mut ranges),
                    ValueTest::Spelled(value) | ValueTest::String(value) => mark_value(value, false, text, &mut ranges),
                    ValueTest::Prefix(prefix) => mark_value(prefix, true, text, &mut ranges),
                    ValueTest::NotNull | ValueTest::Null | ValueTest::Order(..) | ValueTest::During(..) => {}
                },
                _ => {}
            }
        }
        ranges.retain(|range| !range.is_empty() && text.get(range.clone()).is_some());
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        ranges
    }
}

fn mark_pattern(pattern: &Pattern, text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut from = 0;
    while let Some(found) = pattern.find(text.as_bytes(), from) {
        from = found.end.max(found.start + 1);
        ranges.push(found);
    }
}

fn mark_value(value: &str, is_prefix: bool, text: &str, ranges: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let stands_alone = |found: &Range<usize>| {
        !ends_in_word(&bytes[..found.start]) && (is_prefix || !starts_in_word(&bytes[found.end..]))
    };
    ranges.extend(text.match_indices(value).map(|(at, _)| at..at + value.len()).filter(stands_alone));
}
