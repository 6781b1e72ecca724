//! JSON that was pasted: a member, a whole object, a piece of one, or the same as Python prints it.

use super::source::{Certainty, Found, Lexed, Source, is_space};
use crate::model::number::Decimal;
use crate::payload::Side;
use crate::payload::json::{TokenKind, Tokens};
use crate::query::clause::{Clause, Quoting, Relation, Subject, SubjectKind, TermValue};
use crate::query::compare::ValueTest;
use crate::query::error::SyntaxError;
use crate::query::expr::{Comparison, Expr, QueryField, Term};
use crate::query::path::FieldPath;

impl Source<'_> {
    pub fn pasted_json(&self, at: usize) -> Result<Option<Found>, SyntaxError> {
        let name = self.quoted(at).filter(|_| self.rest(at).starts_with('"'));
        let member = name.and_then(|(name, end)| Some((name.text, self.skip_space(self.symbol(end, ":")?))));
        let pasted = match &member {
            Some((name, value_at)) => self.valid_json(Some(name.clone()), *value_at),
            None => self.valid_json(None, at).filter(|_| self.rest(at).starts_with(['{', '['])),
        };
        let Some((clause, end)) = pasted.or_else(|| self.members(at)) else {
            let hint =
                "Paste a whole value, as in \"status\": \"PAID\", with quotes around a string, or write status=PAID.";
            return member
                .map_or(Ok(None), |(_, value_at)| Err(SyntaxError::new(value_at, "expected a JSON value", hint)));
        };
        if member.is_some() {
            return Ok(Some(Found::new(clause, end, Certainty::Sure)));
        }
        // The same characters may sit in a log line, where they are text.
        let text = TermValue {
            text: self.text[at..end].trim_end_matches(',').into(),
            quoting: Quoting::Double,
            span: at..end,
        };
        Ok(Some(Found::new(Clause::Any(vec![clause, Clause::Text(text)]), end, Certainty::Sure)))
    }

    /// A value, with whatever punctuation was copied after it.
    fn valid_json(&self, name: Option<String>, at: usize) -> Option<Lexed<Clause>> {
        let (fields, length) = leaves(name, self.rest(at))?;
        let end = self.skip(at + length, |next| matches!(next, ',' | '}' | ']'));
        (self.ends_term(end) || self.rest(end).starts_with('"')).then_some((Clause::Ready(fields), end))
    }

    /// As many `name: value` as follow, in any quotes, whatever brackets are left open.
    fn members(&self, at: usize) -> Option<Lexed<Clause>> {
        let mut tests = Vec::new();
        let (mut next, mut end) = (at, at);
        while let Some((name, name_end)) =
            self.quoted(self.skip(next, |next| is_space(next) || matches!(next, '{' | '[')))
            && let Some(colon_end) = self.symbol(name_end, ":")
        {
            next = self.skip_space(colon_end);
            let path = FieldPath::at_any_depth(name.text);
            let subject = Subject { kind: SubjectKind::Path { under: None, path }, at: name.span.start };
            let single = || self.item(next).map(|(value, end)| (vec![value], end));
            let Some((values, value_end)) = self.list(next).or_else(single) else { continue };
            for value in values {
                tests.push(subject.compared(Relation::EQUAL, as_json_literal(value)?, false));
            }
            end = self.skip(value_end, |next| matches!(next, ',' | '}' | ']'));
            next = end;
        }
        (!tests.is_empty() && self.ends_term(end)).then_some((Clause::All(tests), end))
    }
}

/// `None` for a word that neither JSON nor Python has.
fn as_json_literal(value: TermValue) -> Option<TermValue> {
    match value.text.as_str() {
        _ if value.quoting != Quoting::Bare => Some(TermValue { quoting: Quoting::Double, ..value }),
        "None" | "null" => Some(TermValue { text: "null".into(), ..value }),
        "true" | "false" | "True" | "False" | "NaN" => Some(value),
        number => Decimal::parse(number).is_some().then_some(value),
    }
}

/// One term for each leaf of the JSON value that `text` starts with, and that value's length.
fn leaves(mut name: Option<String>, text: &str) -> Option<(Expr, usize)> {
    let mut terms = Vec::new();
    let mut outer_names = Vec::new();
    let mut tokens = Tokens::new(text);
    let mut just_opened = false;
    loop {
        let token = tokens.next()?.ok()?;
        let test = match token.kind {
            TokenKind::Key => {
                name = Some(token.text().into_owned());
                None
            }
            TokenKind::ObjectStart | TokenKind::ArrayStart => {
                outer_names.push(name.clone());
                None
            }
            TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                name = outer_names.pop()?;
                just_opened.then_some(ValueTest::NotNull)
            }
            TokenKind::String => Some(ValueTest::String(token.text().into_owned())),
            TokenKind::Null => Some(ValueTest::Null),
            TokenKind::Number | TokenKind::True | TokenKind::False => Some(ValueTest::Spelled(token.raw().into())),
        };
        just_opened = token.kind.is_start();
        if let Some(test) = test {
            let field = QueryField::Inside(Side::Value, FieldPath::at_any_depth(name.clone()?));
            terms.push(Term::Field(Comparison { field, test, inverted: false }).into());
        }
        if tokens.depth() == 0 {
            return Some((Expr::all(terms), token.span().end));
        }
    }
}
