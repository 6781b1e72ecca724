//! Splits a query into terms, operators and brackets. Whatever is not clearly something else is text.

use super::error::SyntaxError;
use super::expr::{Expr, Operator, Term};
use super::path::is_path_character;
use super::pattern::{Pattern, PatternStyle};
use super::terms::{self, Relation, TermSubject, TermValue};
use crate::model::time::Now;
use crate::payload::json::first_token;

const MAX_TERMS: usize = 1000;
const MAX_REGEXES: usize = 32;

/// One unit of a query's text.
pub(super) enum Lexeme {
    Open,
    Close,
    And,
    Or,
    Not,
    Operand(Expr),
    End,
}

/// Each lexeme with its byte offset, ending in [`Lexeme::End`].
pub(super) fn lex(source: &str, now: &Now) -> Result<Vec<(usize, Lexeme)>, SyntaxError> {
    let lexer = Lexer { source, now };
    let mut lexemes: Vec<(usize, Lexeme)> = Vec::new();
    let mut terms = 0;
    let mut regexes = 0;
    let mut at = lexer.skip_space(0);
    while at < source.len() {
        let opens_clause = matches!(lexemes.last(), None | Some((_, Lexeme::Open | Lexeme::And | Lexeme::Or)));
        let (lexeme, end) = lexer.lexeme(at, opens_clause)?;
        if let Lexeme::Operand(expr) = &lexeme {
            terms += expr.terms().len();
            regexes += expr.terms().iter().filter(|(term, _)| is_regex(term)).count();
            if terms > MAX_TERMS || regexes > MAX_REGEXES {
                let message = format!("a query can hold {MAX_TERMS} terms, {MAX_REGEXES} of them regexes");
                return Err(SyntaxError::new(at, message, "Join alternatives in one regex, as in /a|b/."));
            }
        }
        lexemes.push((at, lexeme));
        at = lexer.skip_space(end);
    }
    lexemes.push((source.len(), Lexeme::End));
    Ok(lexemes)
}

fn is_regex(term: &Term) -> bool {
    match term {
        Term::Anywhere(pattern) => pattern.style == PatternStyle::Regex,
        Term::Field(comparison) => {
            matches!(&comparison.test, super::compare::ValueTest::Pattern(pattern) if pattern.style == PatternStyle::Regex)
        }
        Term::Fact(..) => false,
    }
}

/// Something read, and the offset after it.
type Lexed<T> = (T, usize);

/// A comparison up to its value.
struct ComparisonStart {
    subject: TermSubject,
    relation: Relation,
    value_at: usize,
}

struct Lexer<'a> {
    source: &'a str,
    now: &'a Now,
}

impl<'a> Lexer<'a> {
    fn rest(&self, at: usize) -> &'a str {
        &self.source[at..]
    }

    fn skip(&self, at: usize, wanted: impl Fn(char) -> bool) -> usize {
        self.source.len() - self.rest(at).trim_start_matches(wanted).len()
    }

    fn skip_space(&self, at: usize) -> usize {
        self.skip(at, char::is_whitespace)
    }

    fn ends_term(&self, at: usize) -> bool {
        self.rest(at).chars().next().is_none_or(|next| next.is_whitespace() || next == ')')
    }

    fn lexeme(&self, at: usize, opens_clause: bool) -> Result<Lexed<Lexeme>, SyntaxError> {
        if self.rest(at).starts_with('(') {
            return Ok((Lexeme::Open, at + 1));
        }
        if self.rest(at).starts_with(')') {
            return Ok((Lexeme::Close, at + 1));
        }
        let read = match (self.head(at), self.keyword(at)) {
            (Some(head), _) => self.comparison(at, head)?,
            (None, Some((Lexeme::Not, end))) if !opens_clause && !self.is_negatable(self.skip_space(end)) => {
                self.text(at)?
            }
            (None, Some(keyword)) => return Ok(keyword),
            (None, None) => self.free_term(at)?,
        };
        Ok((Lexeme::Operand(read.0), read.1))
    }

    fn keyword(&self, at: usize) -> Option<Lexed<Lexeme>> {
        let end = self.skip(at, |next| next.is_ascii_alphabetic());
        let keyword = match self.source[at..end].to_ascii_lowercase().as_str() {
            "and" => Lexeme::And,
            "or" => Lexeme::Or,
            "not" => Lexeme::Not,
            _ => return None,
        };
        (self.ends_term(end) || self.rest(end).starts_with(['(', '"'])).then_some((keyword, end))
    }

    fn is_negatable(&self, at: usize) -> bool {
        self.rest(at).starts_with(['"', '(']) || self.head(at).is_some()
    }

    fn free_term(&self, at: usize) -> Result<Lexed<Expr>, SyntaxError> {
        if let Some(end) = self.regex_end(at) {
            return Ok((Term::Anywhere(Pattern::regex(&self.source[at + 1..end - 1], at + 1)?).into(), end));
        }
        match self.pasted_json(at)? {
            Some(read) => Ok(read),
            None => self.text(at),
        }
    }

    fn text(&self, at: usize) -> Result<Lexed<Expr>, SyntaxError> {
        let (value, end) = self.value(at, false)?;
        Ok((Term::Anywhere(Pattern::text(&value.text, at)?).into(), end))
    }

    fn comparison(&self, at: usize, head: ComparisonStart) -> Result<Lexed<Expr>, SyntaxError> {
        let (value, end) = self.value(head.value_at, head.relation == Relation::Regex)?;
        Ok((terms::comparison(head.subject, at, head.relation, value, self.now)?.into(), end))
    }

    /// A quoted string, or text up to white space or an unbalanced `)`.
    fn value(&self, at: usize, is_regex: bool) -> Result<Lexed<TermValue>, SyntaxError> {
        if self.rest(at).starts_with('"') {
            let unclosed =
                || SyntaxError::new(at, "this quote is never closed", "Add a closing \", and write \\\" inside it.");
            let end = self.closing(at, '"').ok_or_else(unclosed)?;
            let text = if is_regex { self.source[at + 1..end - 1].into() } else { unquote(&self.source[at..end]) };
            return Ok((TermValue { text, quoted: true, at }, end));
        }
        let mut depth = 0;
        let mut escaped = false;
        let length = self.rest(at).find(|character: char| {
            if !escaped {
                depth += i32::from(character == '(') - i32::from(character == ')');
            }
            escaped = is_regex && !escaped && character == '\\';
            depth < 0 || character.is_whitespace()
        });
        let end = length.map_or(self.source.len(), |length| at + length);
        Ok((TermValue { text: self.source[at..end].into(), quoted: false, at }, end))
    }

    /// The offset after the unescaped `delimiter` that closes the one at `at`.
    fn closing(&self, at: usize, delimiter: char) -> Option<usize> {
        let mut escaped = false;
        let length = self.rest(at).strip_prefix(delimiter)?.find(|character| {
            let closes = !escaped && character == delimiter;
            escaped = !escaped && character == '\\';
            closes
        })?;
        Some(at + length + 2)
    }

    fn regex_end(&self, at: usize) -> Option<usize> {
        let end = self.closing(at, '/').filter(|&end| end > at + 2 && self.ends_term(end))?;
        // The slashes in `a / b / c` stand alone, and are text.
        (!self.ends_term(at + 1) || !self.source[..end - 1].ends_with(char::is_whitespace)).then_some(end)
    }

    fn head(&self, at: usize) -> Option<ComparisonStart> {
        let (head, lopsided) = self.loose_head(at)?;
        // In `YWI= or x` and `YWI= a=1` the sign is base64's padding.
        let starts_anew = || self.keyword(head.value_at).is_some() || self.loose_head(head.value_at).is_some();
        (!(lopsided && starts_anew())).then_some(head)
    }

    /// Also tells whether the operator has a space after it and none before.
    fn loose_head(&self, at: usize) -> Option<(ComparisonStart, bool)> {
        let (subject, subject_end) = self.subject(at)?;
        let operator_at = self.skip_space(subject_end);
        let (sign, relation) = [
            ("==", Relation::Compare(Operator::Equal)),
            ("!=", Relation::Compare(Operator::NotEqual)),
            ("<=", Relation::Compare(Operator::AtMost)),
            (">=", Relation::Compare(Operator::AtLeast)),
            ("~=", Relation::Word),
            ("=", Relation::Compare(Operator::Equal)),
            ("<", Relation::Compare(Operator::Less)),
            (">", Relation::Compare(Operator::Greater)),
            ("~", Relation::Regex),
        ]
        .into_iter()
        .find(|(sign, _)| self.rest(operator_at).starts_with(sign))?;
        let value_at = self.skip_space(operator_at + sign.len());
        let lopsided = operator_at == subject_end && value_at > operator_at + sign.len();
        let has_value = !self.ends_term(value_at) && !self.rest(value_at).starts_with('=');
        (has_value && !(lopsided && sign == "=="))
            .then_some((ComparisonStart { subject, relation, value_at }, lopsided))
    }

    fn subject(&self, at: usize) -> Option<Lexed<TermSubject>> {
        if !self.rest(at).starts_with('@') {
            let (subject, end) = self.path(at + usize::from(self.rest(at).starts_with('.')), None)?;
            let written = &self.source[at..end];
            let has_name = written.contains(|next: char| next.is_alphanumeric() || matches!(next, '_' | '"'));
            return (has_name && !written.starts_with(|first: char| first.is_numeric() || first == '['))
                .then_some((subject, end));
        }
        let name_end = self.skip(at + 1, |next| next != '.' && is_path_character(next));
        let name = self.source[at + 1..name_end].to_lowercase();
        let inner = name_end + 1;
        if !self.rest(name_end).starts_with('.') {
            return (!name.is_empty()).then_some((TermSubject::Special(name), name_end));
        }
        if name != "header" {
            return self.path(inner, Some(name));
        }
        if let Some(end) = self.closing(inner, '"') {
            return Some((TermSubject::Header(unquote(&self.source[inner..end])), end));
        }
        let end = self.skip(inner, |next| !next.is_whitespace() && !matches!(next, '=' | '<' | '>' | '~'));
        let end = end - usize::from(self.source[inner..end].ends_with('!'));
        let subject =
            if end > inner { TermSubject::Header(self.source[inner..end].into()) } else { TermSubject::Special(name) };
        Some((subject, end))
    }

    /// Bare and quoted names, joined by dots.
    fn path(&self, start: usize, under: Option<String>) -> Option<Lexed<TermSubject>> {
        let mut joined = String::new();
        let mut at = start;
        let mut bracket = None;
        loop {
            let starts_name = at == start || self.source[..at].ends_with('.');
            let bare_end = self.skip(at, is_path_character);
            if bare_end > at && (starts_name || self.rest(at).starts_with('.')) {
                joined.push_str(&self.source[at..bare_end]);
                at = bare_end;
            } else if let Some(end) = starts_name.then(|| self.closing(at, '"')).flatten() {
                joined.push_str(&unquote(&self.source[at..end]));
                at = end;
            } else if let Some(end) = self.index_end(at) {
                bracket.get_or_insert(at);
                at = end;
            } else {
                let subject = bracket.map_or(TermSubject::Path { under, joined }, TermSubject::Indexed);
                return (at > start).then_some((subject, at));
            }
        }
    }

    /// The end of `[0]`, `[-1]`, `[*]` or `[]`.
    fn index_end(&self, at: usize) -> Option<usize> {
        self.rest(at).strip_prefix('[')?;
        let end = self.skip(at + 1, |next| next.is_ascii_digit() || matches!(next, '*' | '-' | ':'));
        self.rest(end).starts_with(']').then_some(end + 1)
    }

    /// `"name": value` with whatever punctuation was copied after it, or a whole object.
    fn pasted_json(&self, at: usize) -> Result<Option<Lexed<Expr>>, SyntaxError> {
        let colon = self.closing(at, '"').map(|end| (end, self.skip_space(end)));
        let (name, value_at) = match colon {
            Some((end, colon)) if self.rest(colon).starts_with(':') => {
                (Some(unquote(&self.source[at..end])), self.skip_space(colon + 1))
            }
            _ if self.rest(at).starts_with('{') => (None, at),
            _ => return Ok(None),
        };
        let is_member = name.is_some();
        let Some((fields, length)) = terms::pasted_fields(name, self.rest(value_at)) else {
            let hint = "Paste a whole value, as in \"status\": \"PAID\", or write status=PAID.";
            return if is_member { Err(SyntaxError::new(value_at, "expected a JSON value", hint)) } else { Ok(None) };
        };
        let value_end = value_at + length;
        let end = self.skip(value_end, |next| matches!(next, ',' | '}' | ']'));
        if !self.ends_term(end) && !self.rest(end).starts_with('"') {
            let hint = "Quote a string, as in \"created\": \"2024-05-01\".";
            return if is_member { Err(SyntaxError::new(value_at, "expected a JSON value", hint)) } else { Ok(None) };
        }
        if is_member {
            return Ok(Some((fields, end)));
        }
        // The same characters may sit in a log line, where they are text.
        let as_text = Term::Anywhere(Pattern::text(&self.source[at..value_end], at)?);
        Ok(Some((Expr::any(vec![fields, as_text.into()]), end)))
    }
}

/// Reads JSON's escapes. In anything else, such as a Windows path, only `\"` and `\\` are escapes.
fn unquote(quoted: &str) -> String {
    if let Some(token) = first_token(quoted) {
        return token.text().into_owned();
    }
    let pieces: Vec<_> = quoted[1..quoted.len() - 1].split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect();
    pieces.join("\\")
}
