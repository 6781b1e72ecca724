//! The several ways in which the same text can be stored: `é` as one character or as two, or as `\u00e9`.

use std::fmt::Write;
use std::iter::once;

use unicode_normalization::UnicodeNormalization;

use super::compare::ValueTest;
use super::expr::{Comparison, Expr, Term};

const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

/// Whether the character is always stored as itself, JSON's escapes apart.
pub fn has_one_form(character: char) -> bool {
    character.is_ascii() || (once(character).nfd().eq(once(character)) && !NO_BREAK_SPACES.contains(&character))
}

pub fn is_composed(text: &str) -> bool {
    text.is_ascii() || unicode_normalization::is_nfc(text)
}

/// A regex for the text in any of its forms. The escapes are for JSON that does not parse, or lies in a string.
pub fn regex_for_text(text: &str, any_case: bool) -> String {
    let spell = |character: char| {
        let itself = or_escaped(character, any_case);
        match character {
            _ if has_one_form(character) => itself,
            _ if NO_BREAK_SPACES.contains(&character) => format!("(?:{itself}| )"),
            _ => format!(
                "(?:{itself}|{})",
                String::from_iter(once(character).nfd().map(|part| or_escaped(part, any_case)))
            ),
        }
    };
    let composed: String = text.nfc().map(spell).collect();
    if is_composed(text) { composed } else { format!("{composed}|{}", regex::escape(text)) }
}

fn or_escaped(character: char, any_case: bool) -> String {
    let mut regex = regex::escape(character.encode_utf8(&mut [0; 4]));
    if character.is_ascii() {
        return regex;
    }
    let capital =
        character.to_uppercase().next().filter(|capital| any_case && *capital != character && !capital.is_ascii());
    for form in once(character).chain(capital) {
        regex.push('|');
        form.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(regex, r"\\+(?-i:u)(?i-u:{unit:04x})"));
    }
    format!("(?:{regex})")
}

/// For a character in a user's regex. `None` if it has no other form.
pub fn regex_for_character(character: char) -> Option<String> {
    let decomposed: String = once(character).nfd().collect();
    (!decomposed.chars().eq(once(character))).then(|| format!("(?:{character}|{})", regex::escape(&decomposed)))
}

impl Expr {
    /// With each equality and prefix also in the other forms of its text, so that an index can look each one up.
    pub(super) fn in_all_forms(self) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(Self::in_all_forms).collect();
        match self {
            Self::Not(inner) => inner.in_all_forms().negated(),
            Self::And(parts) => Self::all(each(parts)),
            Self::Or(parts) => Self::any(each(parts)),
            Self::Term(term) => other_forms(&term).unwrap_or(Self::Term(term)),
        }
    }
}

fn other_forms(term: &Term) -> Option<Expr> {
    let Term::Field(Comparison { field, test, inverted }) = term else { return None };
    let (text, test_for): (&String, fn(String) -> ValueTest) = match test {
        ValueTest::Spelled(text) => (text, ValueTest::Spelled),
        ValueTest::String(text) => (text, ValueTest::String),
        ValueTest::Prefix(text) => (text, ValueTest::Prefix),
        _ => return None,
    };
    let mut forms = vec![text.clone(), text.nfc().collect(), text.nfd().collect(), text.replace(NO_BREAK_SPACES, " ")];
    forms.sort_unstable();
    forms.dedup();
    Some(Comparison::with_any(field, forms.into_iter().map(test_for), *inverted))
}
