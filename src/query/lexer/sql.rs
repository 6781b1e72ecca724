//! Comparisons with a keyword: `IS NULL`, `IN`, `BETWEEN` and `LIKE`.

use super::source::{Certainty, Found, Lexed, Remark, Source, is_space};
use crate::query::clause::{Clause, Quoting, Relation, Subject, SubjectKind};
use crate::query::expr::Operator;
use crate::query::pattern::Case;

const PATTERNS: [(&str, Relation); 10] = [
    ("like", Relation::Like(Case::Exact)),
    ("ilike", Relation::Like(Case::Any)),
    ("rlike", Relation::Regex(Case::Smart)),
    ("regexp", Relation::Regex(Case::Smart)),
    ("matches", Relation::Regex(Case::Smart)),
    ("contains", Relation::Contains),
    ("startswith", Relation::StartsWith),
    ("starts with", Relation::StartsWith),
    ("endswith", Relation::EndsWith),
    ("ends with", Relation::EndsWith),
];

impl Source<'_> {
    /// In lower case these are also English, as in `user is null`, unless `among_comparisons` says otherwise.
    pub fn sql(&self, at: usize, among_comparisons: bool) -> Option<Found> {
        let (subject, subject_end) =
            self.subject(at).filter(|_| !self.is_keyword(at) && !self.rest(at).starts_with('-'))?;
        let keyword_at = Some(self.skip_space(subject_end)).filter(|&keyword_at| keyword_at > subject_end)?;
        let in_capitals = self.rest(keyword_at).bytes().take(2).all(|byte| byte.is_ascii_uppercase());
        let negation = self.words(keyword_at, "not");
        let (next, inverted) = (negation.unwrap_or(keyword_at), negation.is_some());
        let (clause, end) = (self.is_test(&subject, keyword_at))
            .or_else(|| self.in_list(&subject, next, inverted))
            .or_else(|| self.between(&subject, next, inverted))
            .or_else(|| self.pattern(&subject, next, inverted, in_capitals))
            .or_else(|| self.in_field(at, next, inverted))?;
        let joined = self.keyword(end, "and").or_else(|| self.keyword(end, "or")).or_else(|| self.symbol(end, "&&"));
        let is_sure = in_capitals
            || among_comparisons
            || self.rest(at).starts_with(['@', '.', '$'])
            || self.text[keyword_at..end].contains(['\'', ',', '%'])
            || self.text[keyword_at..end].contains("[\"")
            || joined.is_some_and(|next| self.starts_comparison(self.skip_space(next)));
        let means_missing_too = ["is null", "is none"].into_iter().any(|words| self.words(keyword_at, words).is_some());
        Some(match (is_sure, means_missing_too) {
            (true, true) => Found::new(subject.equals("*", false).negated(), end, Certainty::Sure),
            (true, false) => Found::new(clause, end, Certainty::Sure),
            (false, false) => Found::new(clause, end, Certainty::Guess),
            // Every record lacks the subject of an error message.
            (false, true) => {
                let (term, name) = (&self.text[at..end], &self.text[at..subject_end]);
                let words = format!(
                    "`{term}` was read as {name}=null, or as text. To find records that lack the field too, write {name} IS NULL."
                );
                Found { remark: Some(Remark::Always(words)), ..Found::new(clause, end, Certainty::Guess) }
            }
        })
    }

    fn is_test(&self, subject: &Subject, at: usize) -> Option<Lexed<Clause>> {
        let at = self.words(at, "is")?;
        let negation = self.words(at, "not");
        let found = |word| Some((word, self.words(negation.unwrap_or(at), word)?));
        let (word, end) = ["null", "none", "true", "false"].into_iter().find_map(found)?;
        let clause = match (word, negation) {
            ("null" | "none", None) => subject.equals("null", false),
            ("null" | "none", Some(_)) => subject.equals("*", false),
            (truth, _) => subject.equals(truth, negation.is_some()),
        };
        Some((clause, end))
    }

    fn in_list(&self, subject: &Subject, at: usize, inverted: bool) -> Option<Lexed<Clause>> {
        let (items, end) = self.list(self.words(at, "in")?)?;
        let each = items.into_iter().map(|item| subject.compared(Relation::EQUAL, item, inverted)).collect();
        Some((if inverted { Clause::All(each) } else { Clause::Any(each) }, end))
    }

    /// CEL's `"x" in tags`.
    fn in_field(&self, value_at: usize, at: usize, inverted: bool) -> Option<Lexed<Clause>> {
        let (value, value_end) = self.quoted(value_at).filter(|(_, end)| self.ends_term(*end))?;
        let (subject, end) = self.subject(self.skip_space(self.words(at.max(value_end), "in")?))?;
        let is_a_field = !matches!(subject.kind, SubjectKind::Special(_));
        (is_a_field && self.ends_term(end)).then(|| (subject.compared(Relation::EQUAL, value, inverted), end))
    }

    fn between(&self, subject: &Subject, at: usize, inverted: bool) -> Option<Lexed<Clause>> {
        let bound = |at, operator| {
            let relation = Relation::Compare(operator);
            let at = Some(self.skip_space(at)).filter(|&at| !self.ends_term(at))?;
            let (value, end) = self.value(at, subject, relation).ok()?;
            Some((subject.compared(relation, value, false), end))
        };
        let (low, end) = bound(self.words(at, "between")?, if inverted { Operator::Less } else { Operator::AtLeast })?;
        let (high, end) =
            bound(self.keyword(end, "and")?, if inverted { Operator::Greater } else { Operator::AtMost })?;
        Some((if inverted { Clause::Any(vec![low, high]) } else { Clause::All(vec![low, high]) }, end))
    }

    fn pattern(&self, subject: &Subject, at: usize, inverted: bool, in_capitals: bool) -> Option<Lexed<Clause>> {
        let (end, relation) =
            PATTERNS.into_iter().find_map(|(words, relation)| Some((self.words(at, words)?, relation)))?;
        let at = Some(self.skip_space(end)).filter(|&at| !self.ends_term(at) && !self.is_keyword(at))?;
        if let Some(((regex, case), end)) = self.regex_literal(at).filter(|_| matches!(relation, Relation::Regex(_))) {
            return Some((subject.compared(Relation::Regex(case), regex, inverted), end));
        }
        let (value, end) = self.value(at, subject, relation).ok()?;
        let is_english = matches!(relation, Relation::Like(_) | Relation::Regex(_))
            && !in_capitals
            && value.quoting == Quoting::Bare
            && !value.text.contains('%');
        (!is_english).then(|| (subject.compared(relation, value, inverted), end))
    }

    /// For `SELECT … WHERE`, the offset of `WHERE`.
    pub fn select_end(&self, at: usize) -> Option<usize> {
        let start = self.words(at, "select").filter(|&end| self.rest(end).starts_with(is_space))?;
        let mut spaces = self.rest(start).match_indices(is_space).map(|(length, space)| start + length + space.len());
        spaces.find(|&next| self.rest(next).starts_with(['w', 'W']) && self.words(next, "where").is_some())
    }
}
