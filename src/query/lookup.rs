//! Finds a field's values, also in JSON that lies in a string or has Python's `NaN`, and knows when it cannot tell.

use std::borrow::Cow;
use std::ops::Range;

use super::Scalar;
use super::field_filter::FieldFilter;
use super::path::{FieldPath, PathProgress};
use super::payload::SearchableContent;
use crate::payload::json::{Token, first_token, validate};

/// JSON in a string in JSON is one layer. What lies deeper than this cannot be told.
const MAX_LAYERS: usize = 4;
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// What Python, Java and .NET write for a float that JSON cannot hold. The number keeps an infinity's order.
const NOT_FINITE: [(&str, &str); 2] = [("NaN", "\"NaN\""), ("Infinity", "1e999")];

/// What a path led to in one key or value.
pub(super) struct FieldValues<'a, Sum> {
    pub sum: Sum,
    /// The text that the tokens were of.
    pub json: Cow<'a, str>,
    /// False if something that does not parse may hold more.
    pub is_whole: bool,
}

impl FieldPath {
    /// The scalars at this path, with strings unescaped. Invalid JSON has none.
    pub fn extract<'a>(&self, json: &'a str) -> Vec<Cow<'a, str>> {
        let add = |scalars: &mut Vec<Cow<'a, str>>, token: &Token| {
            scalars.extend((!token.kind.is_start()).then(|| token.text().into_owned().into()));
        };
        self.look_up(SearchableContent::Json(json), &mut Vec::new(), |_| false, add).sum
    }

    /// Adds up the first token of each value at this path. What does not parse counts only if it may hold a scalar
    /// that is `wanted`.
    #[inline]
    pub(super) fn look_up<'a, Sum: Default>(
        &self,
        content: SearchableContent<'a>,
        parents: &mut Vec<PathProgress>,
        wanted: impl Fn(Scalar) -> bool,
        add: impl Fn(&mut Sum, &Token),
    ) -> FieldValues<'a, Sum> {
        if let Some(json) = content.json() {
            let mut sum = Sum::default();
            let mut has_layers = false;
            let walked =
                self.walk(json, parents, |token| add(&mut sum, &token), |token| has_layers |= holds_json(&token));
            if walked.is_ok() && !has_layers {
                return FieldValues { sum, json: json.into(), is_whole: true };
            }
        }
        let (json, is_whole) = match content {
            SearchableContent::Json(json) => self.unfold(json.as_bytes(), &wanted),
            SearchableContent::Verbatim(bytes) if may_be_json(bytes) => self.unfold(bytes, &wanted),
            _ => (String::new(), !matches!(content, SearchableContent::Undecodable)),
        };
        let mut sum = Sum::default();
        // It is valid, or empty.
        let _ = self.walk(&json, parents, |token| add(&mut sum, &token), drop);
        FieldValues { sum, json: json.into(), is_whole }
    }

    /// Valid JSON in which the strings that the path leads into are replaced by the JSON in them, or else nothing.
    /// Also says whether nothing was lost.
    #[cold]
    fn unfold(&self, bytes: &[u8], wanted: &dyn Fn(Scalar) -> bool) -> (String, bool) {
        let filter = FieldFilter::new(self);
        let could_match = |broken: &[u8]| starts_as_a_container(broken) && filter.finds(broken, wanted);
        let Some(mut json) = str::from_utf8(bytes).ok().and_then(parsed) else {
            return (String::new(), !could_match(bytes));
        };
        let mut is_whole = true;
        for _ in 0..=MAX_LAYERS {
            let mut strings: Vec<Range<usize>> = Vec::new();
            let _ = self
                .walk(&json, &mut Vec::new(), drop, |token| strings.extend(holds_json(&token).then(|| token.span())));
            let mut unfolded = String::new();
            let mut copied = 0;
            for span in strings {
                let inner = first_token(&json[span.clone()]).map(|token| token.text()).unwrap_or_default();
                if !self.has_positions() && !filter.passes(inner.as_bytes(), |_| true) {
                    continue;
                }
                match parsed(&inner) {
                    Some(inner) => {
                        unfolded.extend([&json[copied..span.start], &inner]);
                        copied = span.end;
                    }
                    None => is_whole &= !could_match(inner.as_bytes()),
                }
            }
            if copied == 0 {
                return (json, is_whole);
            }
            unfolded.push_str(&json[copied..]);
            if validate(&unfolded).is_err() {
                break;
            }
            json = unfolded;
        }
        (json, false)
    }
}

/// Without a byte order mark or white space before it.
pub(super) fn significant(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes).trim_ascii_start()
}

/// Whether text starts as an object, an array or a string that holds one does.
pub(super) fn may_be_json(bytes: &[u8]) -> bool {
    matches!(significant(bytes), [b'{' | b'[', ..] | [b'"', b'{' | b'[' | b'\\' | b' ', ..])
}

fn starts_as_a_container(bytes: &[u8]) -> bool {
    matches!(significant(bytes), [b'{' | b'[', ..] | [b'"', b'{' | b'[', ..])
}

/// The first byte spares most strings from being unescaped.
#[inline]
fn holds_json(string: &Token) -> bool {
    matches!(string.raw().as_bytes(), [_, b'{' | b'[' | b'\\' | b' ' | 0xEF, ..])
        && may_be_json(string.text().as_bytes())
}

/// The text as valid JSON, if it is that but for numbers that are not finite.
pub(super) fn parsed(text: &str) -> Option<String> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let Err(error) = validate(text) else { return Some(text.into()) };
    NOT_FINITE.iter().find(|(word, _)| text.as_bytes()[error.offset..].starts_with(word.as_bytes()))?;
    let mut json = String::new();
    let mut copied = 0;
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        let is_here = |(word, _): &&(&str, &str)| text.as_bytes()[at..].starts_with(word.as_bytes());
        if !in_string
            && at >= copied
            && let Some((word, replacement)) = NOT_FINITE.iter().find(is_here)
        {
            json.extend([&text[copied..at], replacement]);
            copied = at + word.len();
        }
    }
    json.push_str(&text[copied..]);
    validate(&json).is_ok().then_some(json)
}
