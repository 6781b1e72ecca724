//! Masking rules that match nothing. A mistyped one would otherwise show, with no word, what it was meant to hide.

use std::sync::Arc;

use crate::config::decoding::MaskRule;
use crate::model::{Warning, WarningKind, text};
use crate::payload::{Formats, Mask, UnmatchedRule};
use crate::projection::Topic;
use crate::records::{IndexUse, Records, Selection};

impl Records {
    /// For the end of a read: the rules that look mistaken, going by its topics. It may block.
    pub fn suspect_rules(&self, selection: &Selection, topics: &[Arc<Topic>]) -> Vec<Warning> {
        let rules = &self.decoders.protection.in_force().rules;
        if rules.is_empty() || selection.index == IndexUse::Offline {
            return Vec::new();
        }
        let mut misses = self.unmatched_fields(topics, &selection.formats);
        misses.retain(|miss| miss.is_suspect);
        let mut sentences: Vec<String> = misses.iter().map(UnmatchedRule::to_string).collect();

        // A name that is near one of these topics may still be that of another.
        let is_near = |(_, near): &(String, Option<String>)| near.is_some();
        if unmatched_topics(rules, topics, topics).iter().any(is_near)
            && let Ok(all) = self.runtime.block_on(self.client.metadata(None))
        {
            let all: Vec<_> = all.topology.topics.into_values().collect();
            sentences.extend(unmatched_topics(rules, &all, topics).into_iter().filter(is_near).map(|(words, _)| words));
        }
        sentences.into_iter().map(|words| Warning::new(WarningKind::UnmatchedMask, words)).collect()
    }

    /// Every name in a rule that none of these topics has, and every field that no record read from them had.
    pub fn unmatched_rules(&self, topics: &[Arc<Topic>]) -> Vec<String> {
        let names = unmatched_topics(&self.decoders.protection.in_force().rules, topics, topics);
        let fields = self.unmatched_fields(topics, &Formats::default());
        names.into_iter().map(|(words, _)| words).chain(fields.iter().map(UnmatchedRule::to_string)).collect()
    }

    fn unmatched_fields(&self, topics: &[Arc<Topic>], formats: &Formats) -> Vec<UnmatchedRule> {
        let decoders = self.decoders.for_reading_each(topics, formats);
        Mask::misses(&Vec::from_iter(decoders.iter().filter_map(|decoder| decoder.mask())))
    }
}

/// A sentence on each name or glob that matches none of `all`, and the topic among `candidates` that it resembles.
fn unmatched_topics(
    rules: &[Arc<MaskRule>],
    all: &[Arc<Topic>],
    candidates: &[Arc<Topic>],
) -> Vec<(String, Option<String>)> {
    let mut found = Vec::new();
    for rule in rules {
        for pattern in rule.topics.iter().filter(|pattern| !all.iter().any(|topic| pattern.matches(&topic.name))) {
            let uncovered = candidates.iter().map(|topic| &*topic.name).filter(|name| !rule.applies_to(name));
            let stem = pattern.written().trim_matches(['*', '.', '-', '_']);
            let same = uncovered.clone().find(|name| *name == stem);
            let near = same.or_else(|| text::near_misses(stem, uncovered).first().copied());
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let words = format!("the mask rule for `{}` matched no topic{hint} ({})", pattern.written(), rule.source);
            found.push((words, near.map(str::to_owned)));
        }
    }
    found
}
