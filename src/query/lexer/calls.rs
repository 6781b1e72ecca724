//! Comparisons that are calls, as in CEL, jq and JSONPath: `has(a)`, `a.startsWith("x")` and `.a | test("x")`.

use super::source::{Certainty, Found, Lexed, Source};
use crate::query::clause::{Clause, Relation, Subject, SubjectKind};
use crate::query::error::SyntaxError;
use crate::query::pattern::Case;

const FUNCTIONS: [(&str, Relation); 10] = [
    ("startswith", Relation::StartsWith),
    ("starts_with", Relation::StartsWith),
    ("endswith", Relation::EndsWith),
    ("ends_with", Relation::EndsWith),
    ("contains", Relation::Contains),
    ("includes", Relation::Contains),
    ("equals", Relation::EQUAL),
    ("matches", Relation::Regex(Case::Exact)),
    ("test", Relation::Regex(Case::Exact)),
    ("regexp_like", Relation::Regex(Case::Exact)),
];

impl Source<'_> {
    pub fn call(&self, at: usize) -> Result<Option<Found>, SyntaxError> {
        let called = match self.has(at).or_else(|| self.function(at)).or_else(|| self.method(at)) {
            None => self.element_test(at)?,
            called => called,
        };
        Ok(called.map(|(clause, end)| {
            let compared = |truth| self.words(self.symbol(end, "==").or_else(|| self.symbol(end, "="))?, truth);
            let denied = compared("false").or_else(|| self.words(self.symbol(end, "|")?, "not"));
            match denied {
                Some(end) => Found::new(clause.negated(), end, Certainty::Sure),
                None => Found::new(clause, compared("true").unwrap_or(end), Certainty::Sure),
            }
        }))
    }

    /// The offset after `name(`.
    pub fn opens_call(&self, at: usize, name: &str) -> Option<usize> {
        self.after(self.words(at, name)?, "(")
    }

    /// A field that is null is there.
    fn has(&self, at: usize) -> Option<Lexed<Clause>> {
        let inside = self.opens_call(at, "has").or_else(|| self.opens_call(at, "exists"))?;
        let (subject, end) = self.subject(self.skip_space(inside))?;
        Some((Clause::Any(vec![subject.equals("*", false), subject.equals("null", false)]), self.symbol(end, ")")?))
    }

    fn function_name(&self, at: usize) -> Option<Lexed<Relation>> {
        FUNCTIONS.into_iter().find_map(|(name, relation)| Some((relation, self.opens_call(at, name)?)))
    }

    /// `contains(a, "x")`.
    fn function(&self, at: usize) -> Option<Lexed<Clause>> {
        let (relation, inside) = self.function_name(at)?;
        let (subject, end) = self.subject(self.skip_space(inside))?;
        self.last_argument(&subject, relation, self.symbol(end, ",")?)
    }

    /// `a.contains("x")` or `.a | contains("x")`.
    fn method(&self, at: usize) -> Option<Lexed<Clause>> {
        let (subject, end) = self.subject(at)?;
        let (relation, inside) = self.function_name(self.after(end, ".").or_else(|| self.symbol(end, "|"))?)?;
        self.last_argument(&subject, relation, inside)
    }

    /// It must be in quotes, so that a line of a stack trace stays text.
    fn last_argument(&self, subject: &Subject, relation: Relation, at: usize) -> Option<Lexed<Clause>> {
        let (value, end) = self.quoted(self.skip_space(at))?;
        let flags =
            self.symbol(end, ";").or_else(|| self.symbol(end, ",")).and_then(|at| self.quoted(self.skip_space(at)));
        let (relation, end) = match (relation, flags) {
            (Relation::Regex(_), Some((flags, end))) if flags.text == "i" => (Relation::Regex(Case::Any), end),
            _ => (relation, end),
        };
        Some((subject.compared(relation, value, false), self.symbol(end, ")")?))
    }

    /// `items[?(@.sku == "x")]`, `.items[] | select(.sku == "x")` or `items.exists(i, i.sku == "x")`.
    fn element_test(&self, at: usize) -> Result<Option<Lexed<Clause>>, SyntaxError> {
        let Some((Subject { kind: SubjectKind::Path { under, path }, .. }, end)) = self.subject(at) else {
            return Ok(None);
        };
        let in_json_path = || Some((self.symbol(self.after(end, "[?(")?, "@")?, ")]"));
        let in_jq = || Some((self.skip_space(self.opens_call(self.symbol(end, "|")?, "select")?), ")"));
        let in_cel = || {
            let (variable, comma_at) = self.item(self.opens_call(self.after(end, ".")?, "exists")?)?;
            Some((self.symbol(self.symbol(comma_at, ",")?, &variable.text)?, ")"))
        };
        let Some((inner_at, closer)) = in_json_path().or_else(in_jq).or_else(in_cel).filter(|_| !path.is_any_depth())
        else {
            return Ok(None);
        };
        let (path, inner_end) = self.steps(inner_at, path);
        let subject = Subject { kind: SubjectKind::Path { under, path }, at };
        let sign = self.sign(inner_end).filter(|sign| !sign.inverted);
        let test = sign.map(|sign| self.compared(&subject, &sign)).transpose()?;
        test.and_then(|(clause, end)| Some((clause, self.symbol(end, closer)?))).map(Some).ok_or_else(|| {
            let hint =
                "Write items.sku=A-1 items.qty>1, which two different items can meet, or name one as in items[0].sku.";
            SyntaxError::new(inner_at, "a filter on a list's elements takes one comparison, other than !=", hint)
        })
    }
}
