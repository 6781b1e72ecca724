//! A few bytes about a block of terms, by which most blocks are passed over unread.

use regex_syntax::hir::{Hir, HirKind};

use super::term::{TermRef, TermTag};
use crate::model::time::{EPOCH_UNITS, NANOS_PER_MILLI, date_nanos};
use crate::query::pattern::{Pattern, PatternStyle};

/// It may promise more than the block holds, and never less.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlockSummary {
    /// A bit for each class of tag.
    pub tags: u8,
    /// A bit for each ASCII letter in either case and each digit. Other bytes share the rest.
    pub characters: u64,
    /// The bytes of the longest term.
    pub longest: u32,
    /// The least and greatest of the terms that read as numbers. Rounding keeps their order.
    pub numbers: Option<(f64, f64)>,
    /// The same for dates and epoch milliseconds, in nanoseconds.
    pub dates: Option<(f64, f64)>,
}

const CHARACTER_BITS: [u64; 256] = {
    let mut bits = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        bits[byte] = 1
            << match (byte as u8).to_ascii_lowercase() {
                letter @ b'a'..=b'z' => letter - b'a',
                digit @ b'0'..=b'9' => 26 + digit - b'0',
                other @ ..0x80 => 36 + other % 28,
                _ => 63,
            };
        byte += 1;
    }
    // The long s and the Kelvin sign, which start with these bytes, match `s` and `k` in any case.
    bits[0xC5] |= bits[b's' as usize];
    bits[0xE2] |= bits[b'k' as usize];
    bits
};

impl BlockSummary {
    /// The first `known` bytes of the term are those of a term that was added before.
    #[inline]
    pub fn add(&mut self, term: TermRef, known: usize) {
        self.tags |= 1 << term.tag.class().0;
        self.longest = self.longest.max(term.bytes.len() as u32);
        self.characters |= term.bytes[known..].iter().fold(0, |bits, &byte| bits | CHARACTER_BITS[usize::from(byte)]);
        if let [b'0'..=b'9' | b'-' | b'+' | b'.', ..] = term.bytes
            && let Ok(text) = str::from_utf8(term.bytes)
        {
            widen(&mut self.numbers, rounded(text));
            widen(&mut self.dates, stored_date(text).map(|nanos| nanos as f64));
        }
    }

    /// The spans of nanoseconds in which its terms lie if they are read as times, in any unit.
    pub(in crate::query) fn times(&self) -> impl Iterator<Item = (f64, f64)> {
        const ROUNDING: f64 = 1e-12;
        let epochs = EPOCH_UNITS.into_iter().filter_map(|(digits, power)| {
            let (least, most) = self.numbers?;
            let (least, most) = (least.max(10f64.powi(digits.start() - 1)), most.min(10f64.powi(*digits.end())));
            let nanos = 10f64.powi(power);
            (least <= most).then_some((least * nanos * (1.0 - ROUNDING), most * nanos * (1.0 + ROUNDING)))
        });
        self.dates.into_iter().chain(epochs)
    }

    /// Whether a block may have a term for which [`TermRef::may_hold_json`] holds. Its stored terms are at least
    /// `first`, and less than `next`.
    pub fn may_hold_json(&self, first: &[u8], next: Option<&[u8]>) -> bool {
        let may_start_with = |byte: &u8| {
            let start = [TermTag::TEXT.0, *byte];
            first[..first.len().min(2)] <= start[..] && next.is_none_or(|next| start[..] < *next)
        };
        let may_have_text = self.has(TermTag::TEXT) && self.characters & ascii_characters(b"{[\"") != 0;
        self.has(TermTag::LONG)
            || self.has(TermTag::OMITTED)
            || (may_have_text && b"\t\n\x0C\r \"[{\xEF".iter().any(may_start_with))
    }

    pub(in crate::query) fn has(&self, class: TermTag) -> bool {
        self.tags & 1 << class.0 != 0
    }
}

/// It belongs to the index's format, so the other units of an epoch time are told from `numbers`.
fn stored_date(text: &str) -> Option<i128> {
    let millis = || text.parse::<i64>().ok().filter(|millis| (100_000_000_000..100_000_000_000_000).contains(millis));
    date_nanos(text).or_else(|| Some(i128::from(millis()?) * NANOS_PER_MILLI))
}

fn widen(spread: &mut Option<(f64, f64)>, value: Option<f64>) {
    if let Some(value) = value {
        *spread = Some(spread.map_or((value, value), |(least, most)| (least.min(value), most.max(value))));
    }
}

pub(super) fn rounded(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| !number.is_nan())
}

/// Other characters could match in a case that has other bytes.
pub(super) fn ascii_characters(text: &[u8]) -> u64 {
    text.iter().filter(|byte| byte.is_ascii()).fold(0, |bits, &byte| bits | CHARACTER_BITS[usize::from(byte)])
}

/// The characters without which a pattern cannot match.
pub(super) fn needed_characters(pattern: &Pattern) -> u64 {
    fn needed(node: &Hir) -> u64 {
        match node.kind() {
            HirKind::Literal(literal) => ascii_characters(&literal.0),
            HirKind::Capture(group) => needed(&group.sub),
            HirKind::Repetition(repeat) if repeat.min > 0 => needed(&repeat.sub),
            HirKind::Concat(parts) => parts.iter().fold(0, |bits, part| bits | needed(part)),
            HirKind::Alternation(parts) => parts.iter().fold(u64::MAX, |bits, part| bits & needed(part)),
            _ => 0,
        }
    }
    if pattern.style != PatternStyle::Regex && pattern.source.is_ascii() {
        return ascii_characters(pattern.source.as_bytes());
    }
    regex_syntax::ParserBuilder::new().utf8(false).build().parse(&pattern.expanded).map_or(0, |hir| needed(&hir))
}
