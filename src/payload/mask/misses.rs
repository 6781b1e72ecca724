//! The fields that rules name and no record has had, and the names that the records had instead.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::hide::MASK;
use super::{Mask, PlacedRule};
use crate::config::decoding::{MaskRule, MaskStep, MaskTarget};
use crate::model::RecordRef;
use crate::model::text::near_misses;
use crate::payload::json::{PathStyle, PathTokens, TokenKind};
use crate::payload::{Content, Decoder, Side};

/// Names are taken from the first records only.
const MOST_RECORDS: usize = 100;
const MOST_NAMES: usize = 2000;
const MOST_NAME_BYTES: usize = 256;

/// The field names in a topic's first records, to find rules that match none.
#[derive(Default)]
pub(super) struct SeenFields {
    records: AtomicUsize,
    /// As a rule would spell them. They come from masked records, since a name can be data.
    names: Mutex<BTreeSet<String>>,
}

/// A masking rule whose field no record has shown.
pub struct UnmatchedRule {
    rule: Arc<MaskRule>,
    field: String,
    near: Option<String>,
    /// A rule for many topics, or for any name of a kind, is expected to find nothing in most records.
    pub is_suspect: bool,
}

impl fmt::Display for UnmatchedRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A screen may cut the end off, and the file's path is long.
        write!(out, "the mask rule for `{}` matched nothing", self.field)?;
        self.near.iter().try_for_each(|near| write!(out, "; did you mean `{near}`?"))?;
        write!(out, " ({})", self.rule.source)
    }
}

impl Mask {
    fn all_placed(&self) -> impl Iterator<Item = &PlacedRule> {
        self.sides.iter().flatten().chain(&self.headers)
    }

    fn unmatched(&self) -> impl Iterator<Item = &PlacedRule> {
        self.all_placed().filter(|placed| placed.needs_names() && !placed.has_matched.load(Relaxed))
    }

    pub(super) fn look_at(&self, record: &RecordRef, decoder: &Decoder) {
        if self.seen.records.load(Relaxed) >= MOST_RECORDS {
            return;
        }
        self.seen.records.fetch_add(1, Relaxed);
        if self.unmatched().next().is_none() {
            return;
        }
        let shown = record.headers().filter(|(name, _)| !self.touches_header(name));
        let mut found: Vec<_> = shown.map(|(name, _)| format!("@header.{}", String::from_utf8_lossy(name))).collect();
        for (side, root) in [(Side::Key, "@key."), (Side::Value, "")] {
            if let Content::Json(json) = decoder.decode(side, record).content {
                shown_paths(&json, root, &mut found);
            }
        }
        let mut names = self.seen.names.lock();
        let room = MOST_NAMES.saturating_sub(names.len());
        found.retain(|name| name.len() <= MOST_NAME_BYTES && !names.contains(name));
        names.extend(found.into_iter().take(room));
    }

    /// The fields that matched in none of these topics, though some records were read.
    pub fn misses(masks: &[&Self]) -> Vec<UnmatchedRule> {
        let matched =
            || masks.iter().flat_map(|mask| mask.all_placed()).filter(|placed| placed.has_matched.load(Relaxed));
        let mut misses: Vec<UnmatchedRule> = Vec::new();
        for mask in masks {
            let names = mask.seen.names.lock();
            for PlacedRule { rule, target, .. } in mask.unmatched().filter(|_| !names.is_empty()) {
                let siblings = || matched().filter(|other| Arc::ptr_eq(&other.rule, rule));
                if siblings().any(|other| other.target == *target) {
                    continue;
                }
                let written = rule.targets[*target].to_string();
                let field = written.strip_prefix("@value.").unwrap_or(&written).to_owned();
                let near = nearest(&rule.targets[*target], &field, &names);
                let is_specific = !rule.topics.is_empty() && !field.contains('*');
                let is_suspect = near.is_some() || is_specific && siblings().next().is_none();
                match misses.iter_mut().find(|miss| Arc::ptr_eq(&miss.rule, rule) && miss.field == field) {
                    Some(miss) if miss.near.is_none() => (miss.near, miss.is_suspect) = (near, is_suspect),
                    Some(_) => {}
                    None => misses.push(UnmatchedRule { rule: rule.clone(), field, near, is_suspect }),
                }
            }
        }
        misses
    }
}

fn nearest(target: &MaskTarget, field: &str, names: &BTreeSet<String>) -> Option<String> {
    let innermost = |path: &'_ str| path.rsplit('.').next().unwrap_or_default().to_owned();
    let by_innermost = || {
        // The name alone was given, and may lie deeper than the rule looks.
        let (MaskTarget::Value(steps) | MaskTarget::Key(steps)) = target else { return None };
        let ([step @ MaskStep::Name(name)] | [MaskStep::AnyDepth, step @ MaskStep::Name(name)]) = &steps[..] else {
            return None;
        };
        let last: Vec<String> = names.iter().map(|path| innermost(path)).collect();
        let near = near_misses(name, last.iter().map(String::as_str));
        let same = last.iter().position(|name| step.matches(name.as_bytes()));
        names.iter().nth(same.or_else(|| last.iter().position(|name| near.first() == Some(&name.as_str())))?).cloned()
    };
    by_innermost().or_else(|| near_misses(field, names.iter().map(String::as_str)).first().map(|&near| near.to_owned()))
}

/// The paths of the fields that are not masked.
fn shown_paths(json: &str, root: &str, paths: &mut Vec<String>) {
    let mut tokens = PathTokens::new(json, PathStyle::NamesOnly);
    while let Some(Ok(token)) = tokens.next().filter(|_| paths.len() < MOST_NAMES) {
        let is_field = token.kind == TokenKind::Key && tokens.path().len() <= MOST_NAME_BYTES;
        if is_field && tokens.next().is_some_and(|value| value.is_ok_and(|value| value.text() != MASK)) {
            paths.push(format!("{root}{}", tokens.path()));
        }
    }
}
