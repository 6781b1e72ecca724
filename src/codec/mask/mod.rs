//! Hides what a topic's rules name. The result stands in for the record everywhere, so nothing can search the rest.

mod hide;
mod json;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::decoded::Refusal;
use super::{Content, Decoded, Decoder, Format, Side, frame};
use crate::config::decoding::{Action, MaskRule, MaskTarget, Step};
use crate::model::masked::MaskedPart;
use crate::model::{Header, Masked, Record, RecordRef, StandIn};
use hide::{MASK, hide, replace_matches};

/// A rule at one place in a key or value. With no steps it is about all of it.
#[derive(Clone)]
struct Placed {
    steps: Vec<Step>,
    rule: Arc<MaskRule>,
}

impl Placed {
    fn needs_names(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Name(name) if name.contains(char::is_alphabetic)))
    }
}

/// The rules that apply to one topic.
#[derive(Clone)]
pub struct Mask {
    rules: Vec<Arc<MaskRule>>,
    sides: [Vec<Placed>; 2],
}

impl Mask {
    pub fn for_topic(all: &[Arc<MaskRule>], topic: &str) -> Option<Self> {
        let rules: Vec<_> = all.iter().filter(|rule| rule.topics.is_match(topic)).cloned().collect();
        let placed = |side: Side| {
            let targets = rules.iter().flat_map(|rule| rule.targets.iter().map(move |target| (rule, target)));
            let placed = targets.filter_map(|(rule, target)| match (target, side) {
                (MaskTarget::Key(steps), Side::Key) | (MaskTarget::Value(steps), Side::Value) => {
                    Some(Placed { steps: steps.clone(), rule: rule.clone() })
                }
                _ => None,
            });
            placed.collect()
        };
        let sides = [Side::Key, Side::Value].map(placed);
        (!rules.is_empty()).then_some(Self { rules, sides })
    }

    pub fn touches(&self, side: Side) -> bool {
        !self.sides[side as usize].is_empty()
    }

    pub fn touches_header(&self, name: &[u8]) -> bool {
        self.header_rules(name).next().is_some()
    }

    fn header_rules(&self, name: &[u8]) -> impl Iterator<Item = &MaskRule> {
        let names_it = move |target: &MaskTarget| matches!(target, MaskTarget::Header(step) if step.matches(name));
        self.rules.iter().map(Arc::as_ref).filter(move |rule| rule.targets.iter().any(names_it))
    }

    /// A hash key counts through what it makes of a fixed text, which tells no more than any hashed value does.
    pub(super) fn fingerprint(&self) -> u64 {
        let rules = self.rules.iter().map(|rule| {
            let pattern = rule.pattern.as_ref().map(regex::Regex::as_str).unwrap_or_default();
            let targets: Vec<_> = rule.targets.iter().map(ToString::to_string).collect();
            let outcome =
                if matches!(rule.action, Action::Drop) { "drop".into() } else { hide(&rule.action, b"klane") };
            format!("{}\0{pattern}\0{outcome}\0", targets.join("\0"))
        });
        xxhash_rust::xxh3::xxh3_64(rules.collect::<String>().as_bytes())
    }

    pub(super) fn apply(&self, record: &RecordRef, decoder: &Decoder) -> Record {
        let [(key, key_part), (value, value_part)] = [Side::Key, Side::Value].map(|side| match side.bytes(record) {
            Some(bytes) if self.touches(side) => {
                let decoded = || decoder.read(decoder.formats.of(side), side, record, bytes);
                let (text, part) = conceal(&self.sides[side as usize], decoded);
                (Some(text.into_bytes()), Some(part))
            }
            bytes => (bytes.map(<[u8]>::to_vec), None),
        });
        Record {
            topic: record.topic.clone(),
            partition: record.partition,
            offset: record.offset,
            timestamp: record.timestamp,
            key,
            value,
            headers: record.headers().filter_map(|(name, value)| self.header(name, value, decoder)).collect(),
            stand_in: Some(Box::new(StandIn::Masked(Masked { key: key_part, value: value_part }))),
        }
    }

    fn header(&self, name: &[u8], value: Option<&[u8]>, decoder: &Decoder) -> Option<Header> {
        let header = |value| Some(Header { name: name.to_vec(), value });
        let rules: Vec<_> = self.header_rules(name).collect();
        if rules.is_empty() || value.is_some_and(|value| frame::is_id_header(name, value)) {
            return header(value.map(<[u8]>::to_vec));
        }
        let whole = strongest(rules.iter().copied());
        if let Some(Action::Drop) = whole {
            return None;
        }
        let Some(bytes) = value else { return header(whole.map(|_| MASK.into())) };
        let text = match (decoder.read_header(name, bytes).map(|decoded| decoded.content), whole) {
            (Ok(Content::Text(text) | Content::Json(text)), Some(action)) => hide(action, text.as_bytes()),
            (_, Some(action)) => hide(action, bytes),
            (Ok(Content::Text(text) | Content::Json(text)), None) => plain_text(&text, &rules),
            (_, None) => MASK.into(),
        };
        header(Some(text.into_bytes()))
    }
}

/// Of the rules with no pattern, the action that leaves least.
fn strongest<'a>(rules: impl Iterator<Item = &'a MaskRule>) -> Option<&'a Action> {
    let rank = |action: &&Action| match action {
        Action::Drop => 0,
        Action::Mask => 1,
        Action::Hash(_) => 2,
    };
    rules.filter(|rule| rule.pattern.is_none()).map(|rule| &rule.action).min_by_key(rank)
}

/// Text with control characters in it is some binary format, whose values a pattern would not recognise.
fn plain_text(text: &str, rules: &[&MaskRule]) -> String {
    let is_binary = text.chars().any(|it| it.is_control() && !it.is_whitespace() && it != '\x1b');
    if is_binary { MASK.into() } else { replace_matches(text, rules.iter().copied()).unwrap_or_else(|| text.into()) }
}

fn conceal<'a>(placed: &[Placed], decode: impl FnOnce() -> Result<Decoded<'a>, Refusal>) -> (String, MaskedPart) {
    let hidden = MaskedPart { is_json: false, format: Format::Masked, schema: None, gzip: false, error: None };
    let at_root = || placed.iter().filter(|it| it.steps.is_empty()).map(|it| &*it.rule);
    let whole = strongest(at_root());
    // A dropped value would pass for a tombstone, so it is masked.
    if let Some(Action::Mask | Action::Drop) = whole {
        return (MASK.into(), hidden);
    }
    let decoded = match decode() {
        Ok(decoded) => decoded,
        Err(refusal) => return (MASK.into(), MaskedPart { error: Some(refusal.cause), ..hidden }),
    };
    let kept = |is_json| MaskedPart {
        is_json,
        format: decoded.format,
        schema: decoded.schema,
        gzip: decoded.gzip,
        error: None,
    };
    match (&decoded.content, whole) {
        (Content::Json(text), Some(action)) => (hide(action, json::hash_input(text).as_bytes()), hidden),
        (Content::Text(text), Some(action)) => (hide(action, text.as_bytes()), hidden),
        (Content::Bytes(bytes), Some(action)) => (hide(action, bytes), hidden),
        // With no schema the fields have numbers, and a rule that names one would miss it.
        (Content::Json(_), None) if decoded.format == Format::ProtobufRaw && placed.iter().any(Placed::needs_names) => {
            (MASK.into(), hidden)
        }
        (Content::Json(text), None) => (json::conceal(text, placed), kept(true)),
        // Text where fields were expected may be JSON that was cut short, with those fields in it.
        (Content::Text(text), None) if at_root().count() == placed.len() => {
            (plain_text(text, &at_root().collect::<Vec<_>>()), kept(false))
        }
        _ => (MASK.into(), hidden),
    }
}
