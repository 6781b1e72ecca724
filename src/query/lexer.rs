//! Splits a query into terms, operators and brackets. Whatever is not clearly something else is text, and what could
//! be either text or a comparison is read as both.

mod calls;
mod doubts;
mod lucene;
mod pasted;
mod signs;
mod source;
mod sql;
mod subject;
mod value;

use std::ops::Range;

use super::clause::{Clause, Quoting, Relation, Subject, SubjectKind};
use super::error::SyntaxError;
use super::expr::Expr;
use super::parser::{self, Lexeme};
use super::remarks::Remarks;
use super::terms::TermBuilder;
use crate::model::time::Now;
use source::{Certainty, Found, Lexed, Remark, Source, is_space};

const MAX_TERMS: usize = 1000;
const MAX_REGEXES: usize = 32;

/// A query's meaning, and what was noticed on the way.
pub(super) fn read(text: &str, now: &Now) -> Result<(Expr, Remarks), SyntaxError> {
    let mut lexer = Lexer::new(Source { text, now }, true);
    let expr = parser::parse(lexer.lex(0)?)?;
    let has_syntax = lexer.has_syntax || lexer.words.iter().any(|word| text[word.clone()].ends_with(')'));
    for doubt in lexer.words.iter().filter_map(|word| doubts::about_text(text, word, has_syntax)) {
        lexer.terms.remarks.doubt(doubt);
    }
    Ok((expr, lexer.terms.remarks))
}

struct Lexer<'a> {
    source: Source<'a>,
    /// Without guesses, it gives the other reading of a term that could be text.
    makes_guesses: bool,
    terms: TermBuilder<'a>,
    lexemes: Vec<(usize, Lexeme)>,
    /// The text terms that have no quotes.
    words: Vec<Range<usize>>,
    /// There has been a comparison, `WHERE` or `select(`.
    has_syntax: bool,
    /// The last term was a comparison.
    follows_comparison: bool,
}

impl<'a> Lexer<'a> {
    fn new(source: Source<'a>, makes_guesses: bool) -> Self {
        let terms = TermBuilder::new(source.now);
        let (lexemes, words) = Default::default();
        Self { source, makes_guesses, terms, lexemes, words, has_syntax: false, follows_comparison: false }
    }

    /// Each lexeme with its byte offset, ending in [`Lexeme::End`].
    fn lex(&mut self, start: usize) -> Result<Vec<(usize, Lexeme)>, SyntaxError> {
        let mut terms = 0;
        let mut regexes = 0;
        let mut at = self.source.skip_space(start);
        while at < self.source.text.len() {
            let (lexeme, end) = self.lexeme(at)?;
            if let Some(Lexeme::Operand(expr)) = &lexeme {
                terms += expr.terms().len();
                regexes += expr.terms().iter().filter(|(term, _)| term.is_regex()).count();
                if terms > MAX_TERMS || regexes > MAX_REGEXES {
                    let message = format!("a query can hold {MAX_TERMS} terms, {MAX_REGEXES} of them regexes");
                    return Err(SyntaxError::new(at, message, "Join alternatives in one regex, as in /a|b/."));
                }
            }
            self.lexemes.extend(lexeme.map(|lexeme| (at, lexeme)));
            at = self.source.skip_space(end);
        }
        self.lexemes.push((at, Lexeme::End));
        Ok(std::mem::take(&mut self.lexemes))
    }

    fn last(&self) -> Option<&Lexeme> {
        self.lexemes.last().map(|(_, lexeme)| lexeme)
    }

    fn follows_term(&self) -> bool {
        matches!(self.last(), Some(Lexeme::Operand(_) | Lexeme::Close))
    }

    /// Words such as `WHERE` give none.
    fn lexeme(&mut self, at: usize) -> Result<Lexed<Option<Lexeme>>, SyntaxError> {
        if let Some((bracket, end)) = self.bracket(at) {
            return Ok((Some(bracket), end));
        }
        if let Some(end) = self.filler(at) {
            return Ok((None, end));
        }
        let (expr, end) = match self.find(at, self.has_syntax && !self.follows_term())? {
            Some(found) => self.comparison(at, found)?,
            None => match self.operator(at) {
                Some((operator, end)) => return Ok((Some(operator), end)),
                None => self.text(at)?,
            },
        };
        Ok((Some(Lexeme::Operand(expr)), end))
    }

    /// A comparison in any of the languages.
    fn find(&self, at: usize, among_comparisons: bool) -> Result<Option<Found>, SyntaxError> {
        let source = &self.source;
        for read in [Source::comparison, Source::call, Source::pasted_json] {
            if let Some(found) = read(source, at)? {
                return Ok(Some(found).filter(|found| self.makes_guesses || found.certainty == Certainty::Sure));
            }
        }
        let found = source.lucene(at).or_else(|| source.sql(at, among_comparisons));
        Ok(found.filter(|_| self.makes_guesses))
    }

    /// One that fails is still no text.
    fn certainty_at(&self, at: usize) -> Option<Certainty> {
        self.find(at, self.has_syntax).map_or(Some(Certainty::Sure), |found| found.map(|found| found.certainty))
    }

    /// Also jq's `select(…)` and JSONPath's `$[?(…)]`.
    fn bracket(&mut self, at: usize) -> Option<Lexed<Lexeme>> {
        let source = self.source;
        if let Some(end) = source.after(at, ")") {
            let filter_end = source.after(end, "]").filter(|_| source.text[..at].contains("[?("));
            return Some((Lexeme::Close, filter_end.unwrap_or(end)));
        }
        let starts_filter = |inside: &usize| {
            let first = source.skip_space(*inside);
            source.rest(first).starts_with(['.', '(']) || self.certainty_at(first).is_some()
        };
        let select = source.opens_call(at, "select").filter(starts_filter);
        let filter =
            select.or_else(|| ["$[?(", "$.[?(", "[?("].into_iter().find_map(|opener| source.after(at, opener)));
        self.has_syntax |= filter.is_some();
        filter.or_else(|| source.after(at, "(")).map(|end| (Lexeme::Open, end))
    }

    /// The end of something that adds nothing: `WHERE`, a comma between comparisons, or jq's `.[] |`.
    fn filler(&mut self, at: usize) -> Option<usize> {
        let source = self.source;
        let piped = [".[]", ".", ""].into_iter().find_map(|input| source.symbol(source.after(at, input)?, "|"));
        if let Some(end) = piped.filter(|&end| source.opens_call(end, "select").is_some()) {
            return Some(end);
        }
        if self.follows_comparison && self.follows_term() && source.rest(at).starts_with([',', ';']) {
            return source.may_follow_a_comma(at + 1).then_some(at + 1);
        }
        if let Some(next) = source.after(at, "+") {
            return self.is_marked_term(next).then_some(next);
        }
        if !matches!(self.last(), None | Some(Lexeme::Open)) {
            return None;
        }
        let where_at = source.select_end(at).unwrap_or(at);
        let end = source.keyword(where_at, "where")?;
        let first = source.skip(source.keyword(end, "not").unwrap_or(end), |next| is_space(next) || next == '(');
        self.certainty_at(first).filter(|_| !source.starts_comparison(where_at))?;
        let selected = source.text[at..where_at].trim();
        if selected.split_whitespace().skip(1).any(|word| word != "*") {
            let words = format!(
                "Only the condition after WHERE is used, and not `{selected:.60}`. To search for SQL as text, put it in double quotes."
            );
            self.terms.remarks.doubt(words);
        }
        self.has_syntax = true;
        Some(end)
    }

    /// Whether `!`, `+` or `-` right before it is an operator.
    fn is_marked_term(&self, at: usize) -> bool {
        let is_one_word =
            |found: Found| found.certainty != Certainty::Guess || !self.source.text[at..found.end].contains(is_space);
        let starts_with_digit = self.source.rest(at).starts_with(char::is_numeric);
        self.source.rest(at).starts_with(['(', '"'])
            || (!starts_with_digit && self.find(at, false).map_or(true, |found| found.is_some_and(is_one_word)))
    }

    fn operator(&mut self, at: usize) -> Option<Lexed<Lexeme>> {
        let source = self.source;
        let joined = |sign| source.after(at, sign).filter(|_| self.follows_term());
        let single =
            joined("&").filter(|&end| self.follows_comparison && source.starts_comparison(source.skip_space(end)));
        if let Some(end) = source.keyword(at, "and").or_else(|| joined("&&")).or(single) {
            return Some((Lexeme::And, end));
        }
        if let Some(end) = source.keyword(at, "or").or_else(|| joined("||")) {
            return Some((Lexeme::Or, end));
        }
        let bang = source.after(at, "!").map(|end| source.skip_space(end));
        if let Some(end) = bang.or_else(|| source.after(at, "-")).filter(|&next| self.is_marked_term(next)) {
            return Some((Lexeme::Not, end));
        }
        let end = source.keyword(at, "not")?;
        let next = source.skip_space(end);
        let looks_like_an_operator = self.follows_comparison || source.rest(at).starts_with("NOT");
        let negates = match self.certainty_at(next) {
            _ if !self.follows_term() || source.rest(next).starts_with(['"', '(']) => true,
            Some(Certainty::Sure | Certainty::Likely) => true,
            Some(Certainty::Guess) => looks_like_an_operator,
            None => false,
        };
        let word = &source.text[next..source.text_end(next)];
        if !negates && looks_like_an_operator && !word.is_empty() {
            let words = format!(
                "`not` before a plain word was read as a word to search for. To exclude it, write and not {word:.60}."
            );
            self.terms.remarks.doubt(words);
        }
        negates.then_some((Lexeme::Not, end))
    }

    fn comparison(&mut self, at: usize, found: Found) -> Result<Lexed<Expr>, SyntaxError> {
        let Found { clause, end, certainty, remark } = found;
        let as_text = (certainty != Certainty::Sure).then(|| self.as_text(at..end)).flatten();
        let expr = match (self.terms.expr(clause), &as_text) {
            (Err(_), Some(as_text)) => return Ok((as_text.clone(), end)),
            (expr, _) => expr?,
        };
        let remarks = &mut self.terms.remarks;
        match remark {
            Some(Remark::Always(words)) => remarks.doubt(words),
            Some(Remark::IfNothingMatches(words)) => {
                remarks.hints.extend(expr.fields().first().map(|&field| (field.clone(), words)))
            }
            None => {}
        }
        // Under `not`, a field that no record has lets every record through, which must be said.
        let is_negated = matches!(self.lexemes.last(), Some((_, Lexeme::Not)));
        if certainty == Certainty::Guess && as_text.is_some() && !is_negated {
            remarks.guessed.extend(expr.fields().into_iter().cloned());
        }
        self.has_syntax |= certainty == Certainty::Sure;
        self.follows_comparison = certainty != Certainty::Guess || !self.source.text[at..end].contains(is_space);
        Ok((Expr::any([Some(expr), as_text].into_iter().flatten().collect()), end))
    }

    fn as_text(&self, span: Range<usize>) -> Option<Expr> {
        let source = Source { text: &self.source.text[..span.end], ..self.source };
        Lexer::new(source, false).lex(span.start).and_then(parser::parse).ok()
    }

    fn text(&mut self, at: usize) -> Result<Lexed<Expr>, SyntaxError> {
        let source = self.source;
        self.follows_comparison = false;
        if let Some(((regex, case), end)) = source.regex_literal(at) {
            let anywhere = Subject { kind: SubjectKind::Special("any".into()), at };
            return Ok((self.terms.expr(anywhere.compared(Relation::Regex(case), regex, false))?, end));
        }
        let is_straight = source.rest(at).starts_with('"');
        let quoted =
            source.quoted(at).filter(|(text, end)| is_straight || (source.ends_term(*end) && !text.text.is_empty()));
        let (text, end) = match quoted {
            Some(quoted) => quoted,
            None if is_straight => return Err(value::unclosed_quote(at)),
            None => source.bare(at, source.text_end(at)),
        };
        match text.quoting {
            Quoting::Bare => self.words.push(at..end),
            Quoting::Single if source.starts_comparison(source.text.ceil_char_boundary(at + 1)) => {
                let words = format!(
                    "`{:.60}` is in quotes, so it was read as text. To compare a field, leave them out.",
                    text.text
                );
                self.terms.remarks.doubt(words);
            }
            Quoting::Single | Quoting::Double => {}
        }
        Ok((self.terms.expr(Clause::Text(text))?, end))
    }
}
