//! Comparisons with a sign: `a=1`, `a <> 'x'`, `a =~ /x/`.

use super::source::{Certainty, Found, Source};
use crate::query::clause::{Clause, Relation, Subject};
use crate::query::error::SyntaxError;
use crate::query::expr::Operator::{AtLeast, AtMost, Equal, Greater, Less, NotEqual};
use crate::query::pattern::Case;

/// Each comes before any shorter one that it starts with.
const SIGNS: [(&str, Relation); 19] = [
    ("===", Relation::Compare(Equal)),
    ("==", Relation::Compare(Equal)),
    ("=~", Relation::Regex(Case::Smart)),
    ("=", Relation::Compare(Equal)),
    ("!==", Relation::Compare(NotEqual)),
    ("!=", Relation::Compare(NotEqual)),
    ("!~*", Relation::Regex(Case::Any)),
    ("!~", Relation::Regex(Case::Smart)),
    ("≠", Relation::Compare(NotEqual)),
    ("<>", Relation::Compare(NotEqual)),
    ("<=", Relation::Compare(AtMost)),
    ("≤", Relation::Compare(AtMost)),
    ("<", Relation::Compare(Less)),
    (">=", Relation::Compare(AtLeast)),
    ("≥", Relation::Compare(AtLeast)),
    (">", Relation::Compare(Greater)),
    ("~=", Relation::Word),
    ("~*", Relation::Regex(Case::Any)),
    ("~", Relation::Regex(Case::Smart)),
];

/// An operator that has a value after it.
pub struct Sign {
    pub relation: Relation,
    pub inverted: bool,
    pub value_at: usize,
    /// It has a space after it and none before, as base64's padding does.
    is_lopsided: bool,
}

impl Source<'_> {
    pub fn comparison(&self, at: usize) -> Result<Option<Found>, SyntaxError> {
        let Some((subject, end)) = self.subject(at) else { return Ok(None) };
        let Some(sign) = self.sign(end) else { return Ok(None) };
        // In `YWI= or x` and `YWI= a=1` the sign is base64's padding.
        if sign.is_lopsided && (self.is_keyword(sign.value_at) || self.starts_comparison(sign.value_at)) {
            return Ok(None);
        }
        let name = &self.text[at..end];
        let (clause, term_end) = self.compared(&subject, &sign)?;
        let has_dollar = !name.starts_with(['@', '.', '"']) && name.replace("$.", "").replace("$[", "").contains('$');
        let is_unusual = name.starts_with(char::is_numeric) || has_dollar;
        let asks_presence = matches!(&self.text[sign.value_at..term_end], "*" | "null");
        let certainty = if is_unusual && !asks_presence { Certainty::Likely } else { Certainty::Sure };
        Ok(Some(Found::new(clause, term_end, certainty)))
    }

    pub fn starts_comparison(&self, at: usize) -> bool {
        self.subject(at).is_some_and(|(_, end)| self.sign(end).is_some())
    }

    pub fn sign(&self, subject_end: usize) -> Option<Sign> {
        let at = self.skip_space(subject_end);
        let is_home_folder = self.rest(at).starts_with("=~/") && self.regex_literal(at + 2).is_none();
        let is_here =
            |(sign, _): &(&str, Relation)| self.rest(at).starts_with(sign) && !(*sign == "=~" && is_home_folder);
        let (sign, relation) = SIGNS.into_iter().find(is_here)?;
        let value_at = self.skip_space(at + sign.len());
        let is_lopsided = at == subject_end && value_at > at + sign.len();
        let has_value = !self.ends_term(value_at) && !self.rest(value_at).starts_with('=');
        let inverted = sign.starts_with('!') || relation == Relation::Compare(NotEqual);
        let relation = if relation == Relation::Compare(NotEqual) { Relation::EQUAL } else { relation };
        (has_value && !(is_lopsided && sign.starts_with("=="))).then_some(Sign {
            relation,
            inverted,
            value_at,
            is_lopsided,
        })
    }

    /// The comparison, and the offset after its value.
    pub fn compared(&self, subject: &Subject, sign: &Sign) -> Result<(Clause, usize), SyntaxError> {
        if let Relation::Regex(case) = sign.relation
            && let Some(((regex, own_case), end)) = self.regex_literal(sign.value_at)
        {
            let case = if own_case == Case::Any { own_case } else { case };
            return Ok((subject.compared(Relation::Regex(case), regex, sign.inverted), end));
        }
        let (value, end) = self.value(sign.value_at, subject, sign.relation)?;
        Ok((subject.compared(sign.relation, value, sign.inverted), end))
    }
}
