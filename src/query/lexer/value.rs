//! What stands right of an operator.

use super::source::{Lexed, Source, is_space};
use crate::model::number::parse_size;
use crate::model::time::{TypedTime, starts_with_date};
use crate::query::clause::{Quoting, Relation, Subject, TermValue};
use crate::query::error::SyntaxError;
use crate::query::expr::Operator;
use crate::query::pattern::Case;
use crate::query::terms::may_be_a_time;

/// `Mon Sep 21 2026 at 2:13:20 PM CEST`.
const MAX_TIME_WORDS: usize = 8;

impl Source<'_> {
    /// A value in quotes, or else a word. A time or a size may take several words.
    pub fn value(&self, at: usize, subject: &Subject, relation: Relation) -> Result<Lexed<TermValue>, SyntaxError> {
        let is_regex = matches!(relation, Relation::Regex(_));
        match self.quoted(at) {
            Some((value, end)) if is_regex && self.rest(at).starts_with('"') => {
                return Ok((TermValue { text: self.text[at + 1..end - 1].into(), ..value }, end));
            }
            // In `a~'.'+`, the quotes belong to the word.
            Some((value, end))
                if value.quoting == Quoting::Double
                    || self.ends_term(end)
                    || self.rest(end).starts_with([',', ';', '&', '|']) =>
            {
                return Ok((value, end));
            }
            None if self.rest(at).starts_with('"') => return Err(unclosed_quote(at)),
            _ => {}
        }
        let end = self.word_end(at, at, is_regex);
        let longer = match relation {
            Relation::Compare(_) if subject.is_special("time") => self.time_end(at, end, |_| true),
            Relation::Compare(_) if subject.is_special("size") => self.size_end(at, end),
            Relation::Compare(Operator::Equal | Operator::NotEqual) => self.time_end(at, end, starts_with_date),
            Relation::Compare(_) => self.time_end(at, end, may_be_a_time),
            _ => None,
        };
        Ok(self.bare(at, longer.unwrap_or(end)))
    }

    pub fn bare(&self, at: usize, end: usize) -> Lexed<TermValue> {
        (TermValue { text: self.text[at..end].into(), quoting: Quoting::Bare, span: at..end }, end)
    }

    /// The end of a text term: a space, or a `)` that closes nothing in it.
    pub fn text_end(&self, at: usize) -> usize {
        let mut depth = 0;
        let length = self.rest(at).find(|character: char| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth < 0 || is_space(character)
        });
        length.map_or(self.text.len(), |length| at + length)
    }

    /// The same for the word at `at` of the value at `start`, which also ends where the next term is joined on.
    fn word_end(&self, start: usize, at: usize, is_regex: bool) -> usize {
        let before = &self.text[start..at];
        let mut depth = before.matches('(').count() as i32 - before.matches(')').count() as i32;
        let mut escaped = false;
        for (length, character) in self.rest(at).char_indices() {
            if !escaped {
                depth += i32::from(character == '(') - i32::from(character == ')');
            }
            escaped = is_regex && !escaped && character == '\\';
            if depth < 0 || is_space(character) || (length > 0 && self.joins_terms(start, at + length, is_regex)) {
                return at + length;
            }
        }
        self.text.len()
    }

    fn joins_terms(&self, start: usize, at: usize, is_regex: bool) -> bool {
        match self.rest(at).as_bytes() {
            [b'&', b'&', ..] | [b'|', b'|', ..] => {
                self.rest(at + 2).starts_with(|next| is_space(next) || matches!(next, '(' | '!'))
                    || self.starts_comparison(at + 2)
            }
            // `cn=ann,ou=people` is one value.
            [b',' | b';', ..] if !is_regex && !self.text[start..at].contains('=') => self.may_follow_a_comma(at + 1),
            _ => false,
        }
    }

    /// Whether a comma or a semicolon before `at` is punctuation.
    pub fn may_follow_a_comma(&self, at: usize) -> bool {
        let next = self.skip_space(at);
        next == self.text.len() || self.starts_comparison(next)
    }

    /// The end of the longest run of further words that makes a time.
    fn time_end(&self, at: usize, mut end: usize, is_wanted: fn(&str) -> bool) -> Option<usize> {
        if starts_with_date(&self.text[at..end]) && self.text[..end].ends_with('Z') {
            return None;
        }
        let mut longest = None;
        for _ in 1..MAX_TIME_WORDS {
            let next = self.skip_space(end);
            let so_far = self.text[at..end].to_ascii_lowercase();
            let takes_a_literal = ["interval", "timestamp", "date"].iter().any(|word| so_far.ends_with(word));
            let starts_a_term = self.rest(next).starts_with('(') || (self.opens_quote(next) && !takes_a_literal);
            if next == end || self.ends_term(next) || starts_a_term {
                break;
            }
            end = self.word_end(at, next, false);
            let text = &self.text[at..end];
            if is_wanted(text) && !matches!(TypedTime::read(text, self.now), Ok(None)) {
                longest = Some(end);
            }
        }
        longest
    }

    fn size_end(&self, at: usize, end: usize) -> Option<usize> {
        let unit_end = self.skip(self.skip_space(end), |next| next.is_ascii_alphabetic());
        (self.text[..unit_end].ends_with(['b', 'B'])
            && self.ends_term(unit_end)
            && parse_size(&self.text[at..unit_end]).is_some())
        .then_some(unit_end)
    }

    /// `/…/` or `/…/i`.
    pub fn regex_literal(&self, at: usize) -> Option<Lexed<(TermValue, Case)>> {
        let closed = self.closing(at, '/').filter(|&closed| closed > at + 2)?;
        let end = self.after(closed, "i").unwrap_or(closed);
        // The slashes in `a / b / c` stand alone, and are text.
        let stand_alone = self.ends_term(at + 1) && self.text[..closed - 1].ends_with(is_space);
        let case = if end > closed { Case::Any } else { Case::Smart };
        let ends = self.ends_term(end) || self.joins_terms(at, end, true);
        (ends && !stand_alone).then(|| ((self.bare(at + 1, closed - 1).0, case), end))
    }

    /// One value of a list, a range or a call.
    pub fn item(&self, at: usize) -> Option<Lexed<TermValue>> {
        let end = self.skip(at, |next| !is_space(next) && !",;()[]{}\"".contains(next));
        self.quoted(at).or_else(|| (end > at).then(|| self.bare(at, end)))
    }

    /// `(a, b)` or `[a, b]`, after any spaces.
    pub fn list(&self, at: usize) -> Option<Lexed<Vec<TermValue>>> {
        let opened = |(opener, closer)| Some((self.symbol(at, opener)?, closer));
        let (mut at, closer) = [("(", ")"), ("[", "]")].into_iter().find_map(opened)?;
        let mut items = Vec::new();
        loop {
            let (item, end) = self.item(self.skip_space(at))?;
            items.push(item);
            let comma = self.symbol(end, ",");
            if let Some(end) = self.symbol(comma.unwrap_or(end), closer) {
                return Some((items, end));
            }
            // A column that was copied from a table has no commas.
            at = comma.or(self.text[end..self.skip_space(end)].contains('\n').then_some(end))?;
        }
    }
}

pub fn unclosed_quote(at: usize) -> SyntaxError {
    SyntaxError::new(at, "this quote is never closed", "Add a closing \", and write \\\" inside it.")
}
