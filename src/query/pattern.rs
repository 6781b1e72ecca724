//! Text, word and regex terms, under smartcase.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, ClassSetItem, Literal, LiteralKind};

use super::error::SyntaxError;

const MAX_COMPILED_BYTES: usize = 10_000_000;
const MAX_REGEX_NESTING: u32 = 50;
const REGEX_HINT: &str = "Put a backslash before a special character, or search for quoted text instead.";

/// How a pattern's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternStyle {
    Text,
    /// Text with no letter or digit next to it.
    Word,
    Regex,
}

/// Text, a word or a regex to look for.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub source: String,
    pub style: PatternStyle,
    pub any_case: bool,
    regex: Regex,
}

impl Pattern {
    /// `at` is where the source starts in the query.
    pub(super) fn text(source: &str, at: usize) -> Result<Self, SyntaxError> {
        if source.is_empty() {
            return Err(SyntaxError::new(
                at,
                "there is no text between the quotes",
                "For an empty field, write name=\"\".",
            ));
        }
        let any_case = !source.chars().any(char::is_uppercase);
        let regex = compile(&regex::escape(source), any_case).map_err(|error| too_large(&error, at))?;
        Ok(Self { source: source.into(), style: PatternStyle::Text, any_case, regex })
    }

    pub(super) fn word(source: &str, at: usize) -> Result<Self, SyntaxError> {
        Ok(Self { style: PatternStyle::Word, ..Self::text(source, at)? })
    }

    pub(super) fn regex(source: &str, at: usize) -> Result<Self, SyntaxError> {
        let bad = |span: &ast::Span, cause: String| {
            SyntaxError::new(at + span.start.offset, format!("bad regex: {cause}"), REGEX_HINT)
        };
        let tree = ast::parse::ParserBuilder::new().nest_limit(MAX_REGEX_NESTING).build().parse(source);
        let tree = tree.map_err(|error| bad(error.span(), error.kind().to_string()))?;
        let meaning =
            regex_syntax::hir::translate::TranslatorBuilder::new().utf8(false).build().translate(source, &tree);
        meaning.map_err(|error| bad(error.span(), error.kind().to_string()))?;
        let any_case = ast::visit(&tree, NoCapitals).is_ok();
        let regex = compile(source, any_case).map_err(|error| too_large(&error, at))?;
        Ok(Self { source: source.into(), style: PatternStyle::Regex, any_case, regex })
    }

    pub fn is_match(&self, bytes: &[u8]) -> bool {
        match self.style {
            PatternStyle::Text | PatternStyle::Regex => self.regex.is_match(bytes),
            PatternStyle::Word => self.find(bytes, 0).is_some(),
        }
    }

    /// The first match that starts at `from` or later.
    pub fn find(&self, bytes: &[u8], mut from: usize) -> Option<Range<usize>> {
        while from <= bytes.len() {
            let found = self.regex.find_at(bytes, from)?.range();
            if self.style != PatternStyle::Word
                || !(ends_in_word(&bytes[..found.start]) || starts_in_word(&bytes[found.end..]))
            {
                return Some(found);
            }
            from = found.start + 1;
        }
        None
    }
}

pub fn compile(source: &str, any_case: bool) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source).case_insensitive(any_case).size_limit(MAX_COMPILED_BYTES).build()
}

fn too_large(error: &regex::Error, at: usize) -> SyntaxError {
    match error {
        regex::Error::CompiledTooBig(_) => {
            SyntaxError::new(at, "the pattern is too large", "Shorten it, or repeat less.")
        }
        _ => SyntaxError::new(at, "bad regex", REGEX_HINT),
    }
}

pub fn starts_in_word(bytes: &[u8]) -> bool {
    let first = bytes[..bytes.len().min(4)].utf8_chunks().next();
    first.is_some_and(|chunk| chunk.valid().starts_with(char::is_alphanumeric))
}

pub fn ends_in_word(bytes: &[u8]) -> bool {
    let last = bytes[bytes.len().saturating_sub(4)..].utf8_chunks().last();
    last.is_some_and(|chunk| chunk.invalid().is_empty() && chunk.valid().ends_with(char::is_alphanumeric))
}

/// Fails at the first capital that stands for itself, so `\D`, `\xFF` and group names do not count.
struct NoCapitals;

impl NoCapitals {
    fn check(literal: &Literal) -> Result<(), ()> {
        if literal.kind == LiteralKind::Verbatim && literal.c.is_uppercase() { Err(()) } else { Ok(()) }
    }
}

impl ast::Visitor for NoCapitals {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), ()> {
        if let Ast::Literal(literal) = node { Self::check(literal) } else { Ok(()) }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        match item {
            ClassSetItem::Literal(literal) => Self::check(literal),
            ClassSetItem::Range(range) => Self::check(&range.start).and(Self::check(&range.end)),
            _ => Ok(()),
        }
    }
}
