//! Comparisons with a colon, as in Lucene and Kibana: `a:x`, `a:[1 TO 5]`, `a:(x OR y)` and `_exists_:a`.

use super::source::{Certainty, Found, Lexed, Remark, Source, is_space};
use crate::model::time::starts_with_date;
use crate::query::clause::{Clause, Quoting, Relation, Subject, SubjectKind, TermValue};
use crate::query::expr::Operator;

/// Any other `@name:` is text, such as a chat's handle.
const SPECIAL_NAMES: [&str; 8] = ["key", "value", "dead", "partition", "offset", "time", "timestamp", "size"];

impl Source<'_> {
    pub fn lucene(&self, at: usize) -> Option<Found> {
        let is_name =
            !self.rest(at).starts_with(|first: char| first.is_numeric() || first == '-') && !self.is_keyword(at);
        let (subject, subject_end) = self.subject_before(at, Some(':')).filter(|_| is_name)?;
        let colon_end = self.symbol(subject_end, ":")?;
        let value_at = self.skip_space(colon_end);
        let is_special = match &subject.kind {
            SubjectKind::Path { under: None, .. } => false,
            SubjectKind::Path { under: Some(name), .. } | SubjectKind::Special(name) => {
                SPECIAL_NAMES.contains(&name.as_str()).then_some(true)?
            }
            SubjectKind::Header(_) => true,
        };
        let name = &self.text[at..subject_end];
        if let "_exists_" | "_missing_" = name {
            let (field, end) = self.subject(value_at)?;
            let exists = field.equals("*", false);
            return Some(Found::new(if name == "_exists_" { exists } else { exists.negated() }, end, Certainty::Sure));
        }
        let is_spaced = value_at > colon_end;
        let sure_if = |is_sure| if is_sure || is_special { Certainty::Sure } else { Certainty::Guess };
        if let Some((clause, end)) = self.range(&subject, value_at) {
            return Some(Found::new(clause, end, Certainty::Sure));
        }
        if let Some((clause, end)) = self.group(&subject, value_at) {
            return Some(Found::new(clause, end, sure_if(!is_spaced)));
        }
        if let Some(sign) = self.sign(value_at).filter(|_| self.rest(value_at).starts_with(['<', '>'])) {
            let (clause, end) = self.compared(&subject, &sign).ok()?;
            return Some(Found::new(clause, end, sure_if(self.rest(sign.value_at).starts_with(char::is_numeric))));
        }
        if let Some(((regex, case), end)) = self.regex_literal(value_at) {
            return Some(Found::new(subject.compared(Relation::Regex(case), regex, false), end, sure_if(false)));
        }
        if self.ends_term(value_at) || (is_spaced && (self.is_keyword(value_at) || self.starts_comparison(value_at))) {
            return None;
        }
        let (value, end) = self.value(value_at, &subject, Relation::EQUAL).ok()?;
        // URLs, URNs, Windows paths and C++ names.
        let is_pasted = value.text.starts_with(['/', '\\', '(', '[', '{', '='])
            || (value.text.contains(':') && !value.text.contains("\\:") && !starts_with_date(&value.text));
        if value.quoting == Quoting::Bare && is_pasted && !is_special {
            return None;
        }
        let (term, written) = (&self.text[at..end], &self.text[value_at..end]);
        let words =
            format!("`{term}` compares the whole value, in its exact case. For a word in it, write {name}~={written}.");
        let clause = subject.compared(Relation::EQUAL, unescaped(value), false);
        Some(Found { remark: Some(Remark::IfNothingMatches(words)), ..Found::new(clause, end, sure_if(false)) })
    }

    /// `[1 TO 5]`, where a curly bracket leaves its end out and `*` leaves it open.
    fn range(&self, subject: &Subject, at: usize) -> Option<Lexed<Clause>> {
        let above = match self.rest(at).chars().next()? {
            '[' => Operator::AtLeast,
            '{' => Operator::Greater,
            _ => return None,
        };
        let (low, end) = self.range_bound(self.skip_space(at + 1))?;
        let (high, end) = self.range_bound(self.skip_space(self.words(end, "to")?))?;
        let closers = [("]", Operator::AtMost), ("}", Operator::Less)];
        let (end, below) = closers.into_iter().find_map(|(closer, below)| Some((self.symbol(end, closer)?, below)))?;
        let bounds = [(above, low), (below, high)].into_iter().filter(|(_, bound)| bound.text != "*");
        let tests: Vec<_> =
            bounds.map(|(operator, bound)| subject.compared(Relation::Compare(operator), bound, false)).collect();
        Some((if tests.is_empty() { subject.equals("*", false) } else { Clause::All(tests) }, end))
    }

    /// Quotes say nothing of its type.
    fn range_bound(&self, at: usize) -> Option<Lexed<TermValue>> {
        let (bound, end) = self.item(at)?;
        let clock = self
            .item(self.skip_space(end))
            .filter(|(next, _)| starts_with_date(&bound.text) && next.text.contains(':'));
        Some(match (bound.quoting, clock) {
            (Quoting::Bare, Some((_, end))) => self.bare(at, end),
            (Quoting::Bare, None) => (bound, end),
            _ => (TermValue { quoting: Quoting::Single, ..bound }, end),
        })
    }

    /// `(x OR y)`, `(x y)` or `(x AND NOT y)`. `None` if it mixes AND with OR, or nests.
    fn group(&self, subject: &Subject, at: usize) -> Option<Lexed<Clause>> {
        let mut at = self.after(at, "(")?;
        let mut parts = Vec::new();
        let (mut has_and, mut has_or) = (false, false);
        loop {
            let negation = self.keyword(at, "not");
            let (value, end) = self.item(self.skip_space(negation.unwrap_or(at)))?;
            let test = subject.compared(Relation::EQUAL, unescaped(value), false);
            parts.push(if negation.is_some() { test.negated() } else { test });
            if let Some(end) = self.symbol(end, ")") {
                let clause = if has_and { Clause::All(parts) } else { Clause::Any(parts) };
                return (!(has_and && has_or)).then_some((clause, end));
            }
            let and = self.keyword(end, "and").or_else(|| self.symbol(end, "&&"));
            let or = self.keyword(end, "or").or_else(|| self.symbol(end, "||")).or_else(|| self.symbol(end, ","));
            let excludes = and.is_some() || self.keyword(end, "not").is_some();
            has_and |= excludes;
            has_or |= !excludes;
            at = and.or(or).or(self.rest(end).starts_with(is_space).then_some(end))?;
        }
    }
}

/// Lucene puts a backslash before its special characters.
fn unescaped(value: TermValue) -> TermValue {
    match value.quoting {
        Quoting::Bare => {
            TermValue { text: value.text.replace("\\:", ":").replace("\\-", "-").replace("\\/", "/"), ..value }
        }
        _ => value,
    }
}
