//! What is kept of one topic, and for how long.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::directory::FieldStorage;
use crate::model::{ErrorCode, Problem};
use crate::query::indexed::FieldName;

const MAX_RULES: usize = 2000;

/// Whether an index is kept up to date in the background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SyncMode {
    /// When the topic is opened, or on request.
    #[default]
    Manual,
    /// Also in slices, for as long as a TUI runs.
    Auto,
}

impl SyncMode {
    pub fn name(self) -> &'static str {
        if self == Self::Auto { "auto" } else { "manual" }
    }
}

/// Fields are spelled as in a query, and each stands for all that lies inside it too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub sync: SyncMode,
    /// Empty means all.
    pub keep: Vec<String>,
    /// It wins over `keep` and `words`.
    pub leave_out: Vec<String>,
    /// Split into words, so that a word is found without reading every text, and in texts too long to keep.
    pub words: Vec<String>,
    pub max_records: Option<u64>,
    pub max_age: Option<Duration>,
    /// The disk budget never takes from it.
    pub pinned: bool,
}

impl Policy {
    /// Names the first field that is none.
    pub fn check(&self) -> Result<(), Problem> {
        let mut rules = self.keep.iter().chain(&self.leave_out).chain(&self.words);
        if rules.clone().count() > MAX_RULES {
            let cause = format!("the policy names more than {MAX_RULES} fields");
            return Err(Problem::new(ErrorCode::BadField, cause, "Name the objects that hold them instead."));
        }
        rules.try_for_each(|rule| FieldName::parse(rule).map(drop))
    }

    pub fn rules(&self) -> FieldRules {
        let parse = |rules: &[String]| rules.iter().filter_map(|rule| FieldName::parse(rule).ok()).collect();
        FieldRules { keep: parse(&self.keep), leave_out: parse(&self.leave_out), words: parse(&self.words) }
    }

    /// Records before this time are too old.
    pub fn oldest_millis(&self, now_ms: i64) -> Option<i64> {
        self.max_age.map(|age| now_ms.saturating_sub(i64::try_from(age.as_millis()).unwrap_or(i64::MAX)))
    }

    /// Narrows each partition to its newest offsets, in proportion, until `max_records` are left in all.
    pub fn limit_records(&self, logs: &mut BTreeMap<i32, Range<i64>>) {
        let length = |log: &Range<i64>| u128::from(log.end.abs_diff(log.start));
        let mut total: u128 = logs.values().map(length).sum();
        let Some(mut room) = self.max_records.map(u128::from).filter(|&most| most < total) else { return };
        for log in logs.values_mut().filter(|log| !log.is_empty()) {
            let share = length(log) * room / total;
            (total, room) = (total - length(log), room - share);
            log.start = log.end - share as i64;
        }
    }
}

/// A [`Policy`]'s fields, spelled as the index spells them.
#[derive(Clone, Debug, Default)]
pub struct FieldRules {
    keep: Vec<FieldName>,
    leave_out: Vec<FieldName>,
    words: Vec<FieldName>,
}

impl FieldRules {
    pub fn leaves_out(&self, field: &FieldName) -> bool {
        self.storage(field) == FieldStorage::LeftOut
    }

    /// The fields that no row may show.
    pub fn left_out(&self) -> &[FieldName] {
        &self.leave_out
    }

    pub fn storage(&self, field: &FieldName) -> FieldStorage {
        let is_in = |rules: &[FieldName]| rules.iter().any(|rule| rule.covers(field));
        match () {
            () if self.leave_out.iter().any(|rule| rule.may_share_with(field) || rule.lies_in(field)) => {
                FieldStorage::LeftOut
            }
            () if is_in(&self.words) => FieldStorage::Words,
            () if self.keep.is_empty() || is_in(&self.keep) => FieldStorage::Kept,
            () => FieldStorage::LeftOut,
        }
    }
}
