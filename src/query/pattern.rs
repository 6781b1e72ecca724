//! Text, word and regex terms, under smartcase.

use std::convert::Infallible;
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, ClassSetItem, Literal, LiteralKind};

use super::error::SyntaxError;
use super::spellings;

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

/// Whether a regex tells capitals from small letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// Only if it has a capital.
    Smart,
    Exact,
    Any,
}

/// Text, a word or a regex to look for.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub source: String,
    pub style: PatternStyle,
    pub any_case: bool,
    /// A regex for the source in each form that its characters can be stored in.
    pub expanded: String,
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
        let expanded = spellings::regex_for_text(source, any_case);
        let regex = compile(&expanded, any_case).map_err(|error| too_large(&error, at))?;
        Ok(Self { source: source.into(), style: PatternStyle::Text, any_case, expanded, regex })
    }

    pub(super) fn word(source: &str, at: usize) -> Result<Self, SyntaxError> {
        Ok(Self { style: PatternStyle::Word, ..Self::text(source, at)? })
    }

    pub(super) fn regex(source: &str, case: Case, at: usize) -> Result<Self, SyntaxError> {
        let bad = |span: &ast::Span, cause: String| {
            SyntaxError::new(at + span.start.offset, format!("bad regex: {cause}"), REGEX_HINT)
        };
        let tree = ast::parse::ParserBuilder::new().nest_limit(MAX_REGEX_NESTING).build().parse(source);
        let tree = tree.map_err(|error| bad(error.span(), error.kind().to_string()))?;
        let meaning =
            regex_syntax::hir::translate::TranslatorBuilder::new().utf8(false).build().translate(source, &tree);
        meaning.map_err(|error| bad(error.span(), error.kind().to_string()))?;
        let Ok(literals) = ast::visit(&tree, Literals::default());
        let any_case = case == Case::Any || (case == Case::Smart && !literals.has_capital);
        let mut expanded = source.to_owned();
        for (span, forms) in literals.with_other_forms.into_iter().rev() {
            expanded.replace_range(span, &forms);
        }
        let regex = compile(&expanded, any_case).map_err(|error| too_large(&error, at))?;
        Ok(Self { source: source.into(), style: PatternStyle::Regex, any_case, expanded, regex })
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

/// What a regex's characters show. Only those that stand for themselves count, and not `\D`, `\xFF` or a group's name.
#[derive(Default)]
struct Literals {
    has_capital: bool,
    /// From left to right, each with a regex for all its forms.
    with_other_forms: Vec<(Range<usize>, String)>,
}

impl Literals {
    fn note_case(&mut self, literal: &Literal) {
        self.has_capital |= literal.kind == LiteralKind::Verbatim && literal.c.is_uppercase();
    }
}

impl ast::Visitor for Literals {
    type Output = Self;
    type Err = Infallible;

    fn finish(self) -> Result<Self, Infallible> {
        Ok(self)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        if let Ast::Literal(literal) = node {
            self.note_case(literal);
            let forms = spellings::regex_for_character(literal.c).filter(|_| literal.kind == LiteralKind::Verbatim);
            self.with_other_forms
                .extend(forms.map(|forms| (literal.span.start.offset..literal.span.end.offset, forms)));
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Literal(literal) => self.note_case(literal),
            ClassSetItem::Range(range) => [&range.start, &range.end].into_iter().for_each(|end| self.note_case(end)),
            _ => {}
        }
        Ok(())
    }
}
