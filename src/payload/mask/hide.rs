//! What takes a hidden value's place.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::sign::Signer;

use crate::config::decoding::{HashKey, MaskAction, MaskRule};

pub const MASK: &str = "***";
const LEAST_ENCODED_BYTES: usize = 4;

/// Dropping is for the caller to do; where it cannot, the value is masked.
pub fn hide(action: &MaskAction, value: &[u8]) -> String {
    match action {
        MaskAction::Hash(key) => hash(key, value).unwrap_or_else(|_| MASK.into()),
        MaskAction::Mask | MaskAction::Drop => MASK.into(),
    }
}

/// Whether [`hide`] could have given this.
pub fn is_replacement(value: &[u8]) -> bool {
    let is_digest = |digits: &[u8]| digits.len() == 16 && digits.iter().all(u8::is_ascii_hexdigit);
    value == MASK.as_bytes() || value.strip_prefix(b"h-").is_some_and(is_digest)
}

/// The first 64 bits of HMAC-SHA-256.
fn hash(key: &HashKey, value: &[u8]) -> Result<String, ErrorStack> {
    let digest = Signer::new(MessageDigest::sha256(), key.expose())?.sign_oneshot_to_vec(value)?;
    Ok(format!("h-{:016x}", digest.first_chunk().copied().map_or(0, u64::from_be_bytes)))
}

/// The same as [`replace_matches`], and base64 with a match inside is masked whole: that is how a `bytes` field shows.
pub fn replace_in_value<'a>(text: &str, rules: impl Iterator<Item = &'a MaskRule> + Clone) -> Option<String> {
    let mut patterns = rules.clone().filter_map(|rule| rule.pattern.as_ref()).peekable();
    patterns.peek()?;
    // Many a word is also base64, of bytes that are no text.
    let inside = BASE64_STANDARD.decode(text).unwrap_or_default();
    let texts = || inside.utf8_chunks().map(|chunk| chunk.valid()).filter(|text| text.len() >= LEAST_ENCODED_BYTES);
    let is_inside = patterns.any(|pattern| texts().any(|text| pattern.find_iter(text).any(|found| !found.is_empty())));
    if is_inside { Some(MASK.into()) } else { replace_matches(text, rules) }
}

/// `None` if nothing matches. All patterns look at the original, so that none can split another's match.
pub fn replace_matches<'a>(text: &str, rules: impl Iterator<Item = &'a MaskRule>) -> Option<String> {
    let mut matches: Vec<(Range<usize>, &MaskAction)> = Vec::new();
    for rule in rules {
        let found = rule.pattern.iter().flat_map(|pattern| pattern.find_iter(text));
        matches.extend(found.filter(|found| !found.is_empty()).map(|found| (found.range(), &rule.action)));
    }
    if matches.is_empty() {
        return None;
    }
    matches.sort_by_key(|(range, _)| range.start);
    matches.dedup_by(|(later, later_action), (earlier, action)| {
        let overlaps = later.start < earlier.end;
        if overlaps && !(later == earlier && std::ptr::eq(*later_action, *action)) {
            (earlier.end, *action) = (earlier.end.max(later.end), &MaskAction::Mask);
        }
        overlaps
    });
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, action) in matches {
        out.push_str(&text[copied..range.start]);
        copied = range.end;
        if !matches!(action, MaskAction::Drop) {
            out.push_str(&hide(action, text[range].as_bytes()));
        }
    }
    Some(out + &text[copied..])
}
