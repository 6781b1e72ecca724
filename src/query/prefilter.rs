//! Cheap looks at raw bytes that spare most records from being parsed.
//!
//! A prefilter may pass a record that does not match, and must never reject one that does. JSON can spell any
//! character as an escape, so bytes with an escape that could hide the needle always pass.

use memchr::memmem::Finder;
use regex::bytes::Regex;
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::pattern::{self, Pattern, PatternStyle};
use super::spellings::{has_one_form, is_composed};

/// The bit that tells an ASCII letter's cases apart. Setting it in every byte also merges some other pairs, which
/// only lets more through.
const CASE_BIT: u8 = 0x20;
/// The two characters outside ASCII that match an ASCII letter in any case.
const LONG_S: &[u8] = "\u{17f}".as_bytes();
const KELVIN: &[u8] = "\u{212a}".as_bytes();

/// Whether bytes could hold a pattern, as they are or in a JSON scalar.
pub struct TextFilter {
    search: ByteSearch,
    has_short_escape: bool,
}

enum ByteSearch {
    Exact(Finder<'static>),
    /// Any case, by one plain search of a copy that has [`CASE_BIT`] set throughout.
    Folded {
        needle: Finder<'static>,
        has_s_or_k: bool,
        copy: Vec<u8>,
    },
    Regex(Regex),
    Pass,
}

impl TextFilter {
    pub fn new(pattern: &Pattern) -> Self {
        let source = pattern.source.as_str();
        let by_regex = |regex: Option<Regex>| regex.map_or(ByteSearch::Pass, ByteSearch::Regex);
        let varies = |character| !has_one_form(character) || (pattern.any_case && !folds_bytewise(character));
        let run = source.split(varies).max_by_key(|run| run.len()).unwrap_or_default();
        let search = match pattern.style {
            PatternStyle::Regex => by_regex(unanchored(pattern)),
            _ if !is_composed(source) || run.len() < source.len().min(4) => {
                by_regex(pattern::compile(&pattern.expanded, pattern.any_case).ok())
            }
            _ if !pattern.any_case => ByteSearch::Exact(Finder::new(run).into_owned()),
            _ => {
                let folded: Vec<u8> = run.bytes().map(|byte| byte | CASE_BIT).collect();
                let needle = Finder::new(&folded).into_owned();
                ByteSearch::Folded { needle, has_s_or_k: run.contains(['s', 'k']), copy: Vec::new() }
            }
        };
        Self { search, has_short_escape: pattern.style == PatternStyle::Regex || has_short_escape(source) }
    }

    #[inline]
    pub fn passes(&mut self, bytes: &[u8]) -> bool {
        self.passes_plain(bytes) || may_hide(bytes, self.has_short_escape)
    }

    #[inline]
    fn passes_plain(&mut self, bytes: &[u8]) -> bool {
        match &mut self.search {
            ByteSearch::Exact(needle) => needle.find(bytes).is_some(),
            ByteSearch::Regex(regex) => regex.is_match(bytes),
            ByteSearch::Pass => true,
            ByteSearch::Folded { needle, .. } if bytes.len() < needle.needle().len() => false,
            ByteSearch::Folded { needle, has_s_or_k, copy } => {
                copy.clear();
                copy.extend(bytes.iter().map(|byte| byte | CASE_BIT));
                let is_odd_case = |at: usize| bytes[at..].starts_with(LONG_S) || bytes[at..].starts_with(KELVIN);
                needle.find(copy).is_some()
                    || (*has_s_or_k && memchr::memchr2_iter(LONG_S[0], KELVIN[0], bytes).any(is_odd_case))
            }
        }
    }
}

fn folds_bytewise(character: char) -> bool {
    let itself = [ClassUnicodeRange::new(character, character)];
    let mut cases = ClassUnicode::new(itself);
    character.is_ascii() || (cases.try_case_fold_simple().is_ok() && cases.ranges() == itself)
}

/// The regex without its anchors, which hold at a scalar's ends and not at the document's.
fn unanchored(pattern: &Pattern) -> Option<Regex> {
    fn strip(node: &Hir) -> Hir {
        match node.kind() {
            HirKind::Look(_) => Hir::empty(),
            HirKind::Capture(group) => strip(&group.sub),
            HirKind::Concat(parts) => Hir::concat(parts.iter().map(strip).collect()),
            HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(strip).collect()),
            HirKind::Repetition(repeat) => {
                // Printed bare, a repetition of a repetition would read as a lazy one.
                let sub =
                    Hir::capture(regex_syntax::hir::Capture { index: 1, name: None, sub: strip(&repeat.sub).into() });
                Hir::repetition(Repetition { min: repeat.min, max: repeat.max, greedy: true, sub: sub.into() })
            }
            HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => node.clone(),
        }
    }
    let mut parser = regex_syntax::ParserBuilder::new().utf8(false).case_insensitive(pattern.any_case).build();
    pattern::compile(&strip(&parser.parse(&pattern.expanded).ok()?).to_string(), false).ok()
}

/// Whether JSON can spell a part of `text` with an escape other than `\u`.
pub fn has_short_escape(text: &str) -> bool {
    text.bytes().any(|byte| byte < b' ' || matches!(byte, b'"' | b'\\' | b'/'))
}

#[inline]
fn may_hide(bytes: &[u8], has_short_escape: bool) -> bool {
    memchr::memchr_iter(b'\\', bytes).any(|at| has_short_escape || bytes.get(at + 1) == Some(&b'u'))
}
