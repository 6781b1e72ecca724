//! A query's text, and the small steps by which it is read. Each takes a byte offset, and changes nothing.

use crate::model::time::Now;
use crate::payload::json::{first_token, is_name_character};
use crate::query::clause::{Clause, Quoting, TermValue};

/// Chats and wikis turn straight quotes into the others.
const DOUBLE_QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];
const SINGLE_QUOTES: [char; 4] = ['\'', '‘', '’', '‚'];

/// Something read, and the offset after it.
pub type Lexed<T> = (T, usize);

/// A term that compares a field.
pub struct Found {
    pub clause: Clause,
    pub end: usize,
    pub certainty: Certainty,
    /// What to tell the user about this reading.
    pub remark: Option<Remark>,
}

/// Whether a term could also be pasted text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Sure,
    /// `1st=x` matches as either.
    Likely,
    /// So does `user:42`, and it is no surprise if no record has the field.
    Guess,
}

/// When a reading is worth a warning, and its words.
pub enum Remark {
    Always(String),
    IfNothingMatches(String),
}

impl Found {
    pub fn new(clause: Clause, end: usize, certainty: Certainty) -> Self {
        Self { clause, end, certainty, remark: None }
    }
}

/// The text of a query.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    pub now: &'a Now,
}

/// Also the spaces of no width that come along with copied text.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

impl<'a> Source<'a> {
    pub fn rest(&self, at: usize) -> &'a str {
        &self.text[at..]
    }

    pub fn skip(&self, at: usize, wanted: impl Fn(char) -> bool) -> usize {
        self.text.len() - self.rest(at).trim_start_matches(wanted).len()
    }

    pub fn skip_space(&self, at: usize) -> usize {
        self.skip(at, is_space)
    }

    pub fn ends_term(&self, at: usize) -> bool {
        self.rest(at).chars().next().is_none_or(|next| is_space(next) || next == ')')
    }

    /// The end of `symbol`, if it comes right here.
    pub fn after(&self, at: usize, symbol: &str) -> Option<usize> {
        self.rest(at).starts_with(symbol).then(|| at + symbol.len())
    }

    /// The same, after any spaces.
    pub fn symbol(&self, at: usize, symbol: &str) -> Option<usize> {
        self.after(self.skip_space(at), symbol)
    }

    /// The end of these words in any case, after any spaces.
    pub fn words(&self, at: usize, words: &str) -> Option<usize> {
        words.split(' ').try_fold(at, |at, word| {
            let start = self.skip_space(at);
            let end = self.skip(start, is_name_character);
            self.text[start..end].eq_ignore_ascii_case(word).then_some(end)
        })
    }

    /// The end of `and`, `or` or `not`.
    pub fn keyword(&self, at: usize, keyword: &str) -> Option<usize> {
        self.words(at, keyword)
            .filter(|&end| self.ends_term(end) || self.rest(end).starts_with('(') || self.opens_quote(end))
    }

    pub fn is_keyword(&self, at: usize) -> bool {
        ["and", "or", "not"].into_iter().any(|keyword| self.keyword(at, keyword).is_some())
    }

    pub fn opens_quote(&self, at: usize) -> bool {
        self.rest(at).starts_with(DOUBLE_QUOTES) || self.rest(at).starts_with(SINGLE_QUOTES)
    }

    /// The offset after the unescaped `delimiter` that closes the one at `at`.
    pub fn closing(&self, at: usize, delimiter: char) -> Option<usize> {
        let inside = self.after(at, delimiter.encode_utf8(&mut [0; 4]))?;
        self.unescaped(inside, &[delimiter]).map(|closer| closer + delimiter.len_utf8())
    }

    fn unescaped(&self, at: usize, wanted: &[char]) -> Option<usize> {
        let mut escaped = false;
        let length = self.rest(at).find(|character| {
            let is_it = !escaped && wanted.contains(&character);
            escaped = !escaped && character == '\\';
            is_it
        })?;
        Some(at + length)
    }

    /// Text in quotes of any kind. `None` also if they are never closed.
    pub fn quoted(&self, at: usize) -> Option<Lexed<TermValue>> {
        let opener = self.rest(at).chars().next().filter(|_| self.opens_quote(at))?;
        let inside = at + opener.len_utf8();
        let quoting = if SINGLE_QUOTES.contains(&opener) { Quoting::Single } else { Quoting::Double };
        let closer = match opener {
            '"' => self.unescaped(inside, &['"'])?,
            _ if quoting == Quoting::Double => self.unescaped(inside, &DOUBLE_QUOTES)?,
            _ => self.closing_single_quote(inside)?,
        };
        let end = self.text.ceil_char_boundary(closer + 1);
        let written = &self.text[inside..closer];
        let text = match quoting {
            Quoting::Double => unquote(written),
            _ => written.replace("''", "'").replace("\\'", "'"),
        };
        Some((TermValue { text, quoting, span: at..end }, end))
    }

    /// It passes over SQL's `''`, and the apostrophe of `O'Brien`.
    fn closing_single_quote(&self, mut at: usize) -> Option<usize> {
        loop {
            let quote = self.unescaped(at, &SINGLE_QUOTES)?;
            let next = self.text.ceil_char_boundary(quote + 1);
            at = self.after(next, "'").unwrap_or(next);
            if at == next && !self.rest(next).starts_with(char::is_alphanumeric) {
                return Some(quote);
            }
        }
    }
}

/// Reads JSON's escapes. In anything else, such as a Windows path, only `\"` and `\\` are escapes.
fn unquote(inside: &str) -> String {
    if let Some(token) = first_token(&format!("\"{inside}\"")) {
        return token.text().into_owned();
    }
    let pieces: Vec<_> = inside.split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect();
    pieces.join("\\")
}
