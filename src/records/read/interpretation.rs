//! How klane understood a request for records.

use super::request::Selection;
use crate::model::{Warning, WarningKind, time};
use crate::query::{Narrowing, Query};

/// The first two days of 1970, where a year, a count of minutes or a time of day lands if it is taken for an epoch time.
const FIRST_MILLIS: i64 = 100_000_000;

/// How a read's query was understood, and the times that its bounds came to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interpretation {
    /// In words that are safe to print, such as `status = "PAID" AND amount > 100 (number)`.
    pub query: Option<String>,
    /// Epoch milliseconds, inclusive: the later of the selection's own and the query's `@time`.
    pub since: Option<i64>,
    /// The same for the exclusive end.
    pub until: Option<i64>,
    /// Each query as it was typed, and with its relative times written as the moments that they stood for.
    pub pinned_queries: Vec<(String, String)>,
}

impl Interpretation {
    pub fn pin(&mut self, query: &Query) {
        self.pinned_queries.push((query.source().to_owned(), query.pinned()));
    }

    /// `query`, `since` and `until`, each with its value, as far as the read has them.
    pub fn facts(&self, format_time: impl Fn(i64) -> String) -> Vec<(&'static str, String)> {
        let times = [("since", self.since), ("until", self.until)];
        let times = times.into_iter().filter_map(|(name, millis)| Some((name, format_time(millis?))));
        self.query.iter().map(|query| ("query", query.clone())).chain(times).collect()
    }

    /// The same on one line, which is empty for a read of everything.
    pub fn in_words(&self, format_time: impl Fn(i64) -> String) -> String {
        let words = |(name, value)| if name == "query" { value } else { format!("{name} {value}") };
        self.facts(format_time).into_iter().map(words).collect::<Vec<_>>().join("; ")
    }
}

impl Selection {
    pub fn interpretation(&self) -> Interpretation {
        let narrowing = self.query.as_ref().map_or_else(Narrowing::default, |query| query.narrowing());
        let mut interpretation = Interpretation {
            query: self.query.as_ref().map(|query| query.explain()),
            since: self.since.max(narrowing.since),
            until: self.until.into_iter().chain(narrowing.until).min(),
            pinned_queries: Vec::new(),
        };
        self.query.iter().for_each(|query| interpretation.pin(query));
        interpretation
    }

    /// What may have been meant in another way than it was understood.
    pub fn doubts(&self) -> Vec<Warning> {
        let Interpretation { since, until, .. } = self.interpretation();
        // `@time>0` starts at 1.
        let is_small = |millis: &i64| (-FIRST_MILLIS..FIRST_MILLIS).contains(millis) && !(0..=1).contains(millis);
        let small = since.into_iter().chain(until).find(is_small).map(|millis| {
            let time = time::format_shown(millis);
            format!("A time bound is {time}, since a small number is read as epoch milliseconds. Write a date, a time of day such as 14:13, or a time ago such as -15m.")
        });
        let empty = since.zip(until).filter(|(since, until)| since >= until).map(|(since, until)| {
            format!("No time is since {} and before {}.", time::format_shown(since), time::format_shown(until))
        });
        let of_times = small.into_iter().chain(empty).map(|message| Warning::new(WarningKind::Ambiguous, message));
        self.query.iter().flat_map(|query| query.doubts()).chain(of_times).collect()
    }
}
