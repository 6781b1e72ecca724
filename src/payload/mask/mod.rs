//! Hides what a topic's rules name. The result stands in for the record everywhere, so nothing can search the rest.

mod effect;
mod hide;
mod json;
mod misses;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::decoded::DecodeError;
use super::logical::MERGED_PARTS;
use super::{Content, Decoded, Decoder, Format, Side, frame};
use crate::config::decoding::{MaskAction, MaskRule, MaskStep, MaskTarget};
use crate::model::masked::MaskedPart;
use crate::model::{Header, Masked, Record, RecordRef};
pub use effect::{FieldMasking, MaskEffect};
pub use hide::{MASK, is_replacement};
use hide::{hide, replace_in_value, replace_matches};
use misses::SeenFields;
pub use misses::UnmatchedRule;

/// A rule at one place in a key or value, or at a header's name. With no steps it is about all of it.
struct PlacedRule {
    steps: Vec<MaskStep>,
    rule: Arc<MaskRule>,
    /// Which of the rule's targets.
    target: usize,
    /// Whether any record has had that place.
    has_matched: AtomicBool,
}

impl PlacedRule {
    fn needs_names(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, MaskStep::Name(name) if name.contains(char::is_alphabetic)))
    }

    /// Whether it could name a part of a structure that is shown as one value, such as a decimal's `value`.
    fn may_name_a_part(&self) -> bool {
        let [_, .., last] = &self.steps[..] else { return false };
        MERGED_PARTS.into_iter().flatten().any(|part| last.matches(part.as_bytes()))
    }

    fn note_match(&self) {
        // Scanning threads share it, and reading is cheaper for them than writing.
        if !self.has_matched.load(Relaxed) {
            self.has_matched.store(true, Relaxed);
        }
    }
}

/// The rules that apply to one topic.
pub struct Mask {
    rules: Vec<Arc<MaskRule>>,
    sides: [Vec<PlacedRule>; 2],
    headers: Vec<PlacedRule>,
    seen: SeenFields,
    /// Some rule may name a part of a structure that is shown as one value.
    may_name_parts: bool,
}

impl Mask {
    pub fn for_topic(all: &[Arc<MaskRule>], topic: &str) -> Option<Self> {
        let rules: Vec<_> = all.iter().filter(|rule| rule.applies_to(topic)).cloned().collect();
        let mut keys = Vec::new();
        let mut values = Vec::new();
        let mut headers = Vec::new();
        for rule in &rules {
            for (target, written) in rule.targets.iter().enumerate() {
                let (list, steps) = match written {
                    MaskTarget::Key(steps) => (&mut keys, steps.clone()),
                    MaskTarget::Value(steps) => (&mut values, steps.clone()),
                    MaskTarget::Header(step) => (&mut headers, vec![step.clone()]),
                };
                list.push(PlacedRule { steps, rule: rule.clone(), target, has_matched: AtomicBool::new(false) });
            }
        }
        let may_name_parts = keys.iter().chain(&values).any(PlacedRule::may_name_a_part);
        let seen = SeenFields::default();
        (!rules.is_empty()).then_some(Self { rules, sides: [keys, values], headers, seen, may_name_parts })
    }

    pub fn touches(&self, side: Side) -> bool {
        !self.sides[side as usize].is_empty()
    }

    pub fn has_patterns(&self) -> bool {
        self.rules.iter().any(|rule| rule.pattern.is_some())
    }

    pub fn has_hashes(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.action, MaskAction::Hash(_)))
    }

    pub fn touches_header(&self, name: &[u8]) -> bool {
        self.at_header(name).next().is_some()
    }

    fn at_header(&self, name: &[u8]) -> impl Iterator<Item = &PlacedRule> {
        self.headers.iter().filter(move |placed| placed.steps[0].matches(name))
    }

    /// A hash key counts through what it makes of a fixed text, which tells no more than any hashed value does.
    pub(super) fn fingerprint(&self) -> u64 {
        let rules = self.rules.iter().map(|rule| {
            let pattern = rule.pattern.as_ref().map(regex::Regex::as_str).unwrap_or_default();
            let targets: Vec<_> = rule.targets.iter().map(ToString::to_string).collect();
            let outcome =
                if matches!(rule.action, MaskAction::Drop) { "drop".into() } else { hide(&rule.action, b"klane") };
            format!("{}\0{pattern}\0{outcome}\0", targets.join("\0"))
        });
        xxhash_rust::xxh3::xxh3_64(rules.collect::<String>().as_bytes())
    }

    /// `None` if nothing of the record is hidden. A part of which nothing is hidden keeps its bytes.
    pub(super) fn apply(&self, record: &RecordRef, decoder: &Decoder) -> Option<Record> {
        let [key, value] = [Side::Key, Side::Value].map(|side| {
            let bytes = side.bytes(record).filter(|_| self.touches(side))?;
            let decode = || decoder.read(decoder.formats.of(side), side, record, bytes);
            let is_exact = |decoded: &Decoded| decoder.detail(side, record, decoded).is_exact;
            let merged = |decoded: &Decoded| match self.may_name_parts {
                true => decoder.merged_fields(side, decoded),
                false => Vec::new(),
            };
            conceal(&self.sides[side as usize], decode, is_exact, merged)
        });
        let headers = || record.headers().map(|(name, value)| self.header(name, value, decoder));
        let keeps_headers = || {
            let mut pairs = record.headers().zip(headers());
            pairs.all(|((name, value), now)| now.is_some_and(|now| now.name == name && now.value.as_deref() == value))
        };
        let is_untouched = key.is_none() && value.is_none() && (self.headers.is_empty() || keeps_headers());
        let masked = (!is_untouched).then(|| {
            let [(key, key_part), (value, value_part)] =
                [(key, record.key), (value, record.value)].map(|(concealed, bytes)| match concealed {
                    Some((text, part)) => (Some(text.into_bytes()), Some(part)),
                    None => (bytes.map(<[u8]>::to_vec), None),
                });
            Record {
                topic: record.topic.clone(),
                partition: record.partition,
                offset: record.offset,
                timestamp: record.timestamp,
                key,
                value,
                headers: headers().flatten().collect(),
                masked: Some(Box::new(Masked { key: key_part, value: value_part })),
            }
        });
        self.look_at(&masked.as_ref().map_or(*record, Record::view), decoder);
        masked
    }

    fn header(&self, name: &[u8], value: Option<&[u8]>, decoder: &Decoder) -> Option<Header> {
        let rules: Vec<_> =
            self.at_header(name).inspect(|placed| placed.note_match()).map(|placed| &*placed.rule).collect();
        // A name can be data too.
        let renamed = replace_matches(&String::from_utf8_lossy(name), rules.iter().copied());
        let header = |value| Some(Header { name: renamed.map_or_else(|| name.to_vec(), String::into_bytes), value });
        if rules.is_empty() || value.is_some_and(|value| frame::is_id_header(name, value)) {
            return header(value.map(<[u8]>::to_vec));
        }
        let whole = strongest(rules.iter().copied());
        if let Some(MaskAction::Drop) = whole {
            return None;
        }
        let Some(bytes) = value else { return header(whole.map(|_| MASK.into())) };
        let text = match (decoder.read_header(name, bytes).map(|decoded| decoded.content), whole) {
            (Ok(Content::Text(text) | Content::Json(text)), Some(action)) => hide(action, text.as_bytes()),
            (_, Some(action)) => hide(action, bytes),
            (Ok(Content::Text(text) | Content::Json(text)), None) => {
                plain_text(&text, &rules).unwrap_or_else(|| text.into())
            }
            (_, None) => MASK.into(),
        };
        header(Some(text.into_bytes()))
    }
}

/// Of the rules with no pattern, the action that leaves least.
fn strongest<'a>(rules: impl Iterator<Item = &'a MaskRule>) -> Option<&'a MaskAction> {
    let rank = |action: &&MaskAction| match action {
        MaskAction::Drop => 0,
        MaskAction::Mask => 1,
        MaskAction::Hash(_) => 2,
    };
    rules.filter(|rule| rule.pattern.is_none()).map(|rule| &rule.action).min_by_key(rank)
}

/// Text with control characters in it is some binary format, whose values a pattern would not recognise.
fn plain_text(text: &str, rules: &[&MaskRule]) -> Option<String> {
    let is_binary =
        text.chars().any(|character| character.is_control() && !character.is_whitespace() && character != '\x1b');
    if is_binary { Some(MASK.into()) } else { replace_in_value(text, rules.iter().copied()) }
}

/// `None` if nothing of it is hidden.
fn conceal<'a>(
    placed: &[PlacedRule],
    decode: impl FnOnce() -> Result<Decoded<'a>, DecodeError>,
    is_exact: impl FnOnce(&Decoded) -> bool,
    merged_fields: impl FnOnce(&Decoded) -> Vec<String>,
) -> Option<(String, MaskedPart)> {
    let hidden = MaskedPart { is_json: false, format: Format::Masked, schema: None, gzip: false, error: None };
    let at_root = || placed.iter().filter(|placed| placed.steps.is_empty()).map(|placed| &*placed.rule);
    let whole = strongest(at_root());
    // A dropped value would pass for a tombstone, so it is masked.
    if let Some(MaskAction::Mask | MaskAction::Drop) = whole {
        return Some((MASK.into(), hidden));
    }
    let decoded = match decode() {
        Ok(decoded) => decoded,
        Err(error) => return Some((MASK.into(), MaskedPart { error: Some(error.cause), ..hidden })),
    };
    let kept = |is_json| MaskedPart {
        is_json,
        format: decoded.format,
        schema: decoded.schema,
        gzip: decoded.gzip,
        error: None,
    };
    Some(match (&decoded.content, whole) {
        (Content::Json(text), Some(action)) => (hide(action, json::hash_input(text).as_bytes()), hidden),
        (Content::Text(text), Some(action)) => (hide(action, text.as_bytes()), hidden),
        (Content::Bytes(bytes), Some(action)) => (hide(action, bytes), hidden),
        // Inside a window the key's fields have other paths, so a rule would miss them.
        (Content::Json(_), None) if decoded.format.is_window() => (MASK.into(), hidden),
        // With no schema the fields have numbers, and a rule that names one would miss it.
        (Content::Json(_), None)
            if decoded.format == Format::ProtobufRaw && placed.iter().any(PlacedRule::needs_names) =>
        {
            (MASK.into(), hidden)
        }
        (Content::Json(text), None) => {
            let is_protobuf = decoded.format == Format::Protobuf;
            // Its bytes may hold a field that a later one has overruled, and that no rule has seen.
            let without_bytes = || (is_protobuf && !is_exact(&decoded)).then(|| text.to_string());
            (json::conceal(text, placed, is_protobuf, &merged_fields(&decoded)).or_else(without_bytes)?, kept(true))
        }
        // Text where fields were expected may be JSON that was cut short, with those fields in it.
        (Content::Text(text), None) if at_root().count() == placed.len() => {
            (plain_text(text, &at_root().collect::<Vec<_>>())?, kept(false))
        }
        _ => (MASK.into(), hidden),
    })
}
