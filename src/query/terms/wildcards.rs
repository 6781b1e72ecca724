//! `*`, SQL's `%` and `_`, and the functions that imply them.

use unicode_normalization::UnicodeNormalization;

use crate::query::clause::{Quoting, Relation, TermValue};
use crate::query::compare::ValueTest;
use crate::query::error::SyntaxError;
use crate::query::pattern::{Case, Pattern};

#[derive(PartialEq)]
enum Piece {
    Text(String),
    AnyText,
    AnyCharacter,
}

/// A text term is found anywhere, so `*timeout*` needs no stars. Several in a row are text, such as a masked value.
pub fn trimmed(term: &TermValue) -> &str {
    let word = term.text.trim_matches('*');
    let is_word = word.starts_with(char::is_alphanumeric)
        && word.chars().all(|character| character.is_alphanumeric() || "-_.@:".contains(character));
    if term.quoting == Quoting::Bare && is_word && !term.text.contains("**") { word } else { &term.text }
}

/// With [`Relation::EQUAL`], the value's stars are the wildcards.
pub fn test(relation: Relation, value: &TermValue) -> Result<ValueTest, SyntaxError> {
    let text = || Piece::Text(value.text.clone());
    let (pieces, case) = match relation {
        Relation::Like(case) => (like(&value.text), case),
        Relation::Contains => (vec![Piece::AnyText, text(), Piece::AnyText], Case::Exact),
        Relation::StartsWith => (vec![text(), Piece::AnyText], Case::Exact),
        Relation::EndsWith => (vec![Piece::AnyText, text()], Case::Exact),
        _ => (starred(&value.text), Case::Exact),
    };
    Ok(match (pieces.as_slice(), case) {
        ([Piece::Text(whole)], Case::Exact) => ValueTest::Spelled(whole.clone()),
        ([Piece::Text(prefix), Piece::AnyText], Case::Exact) => ValueTest::Prefix(prefix.clone()),
        _ => ValueTest::Pattern(Pattern::regex(&regex_for(&pieces), case, value.span.start)?),
    })
}

fn starred(text: &str) -> Vec<Piece> {
    if text.contains("**") {
        let prefix = text.strip_suffix('*');
        return [Piece::Text(prefix.unwrap_or(text).into())]
            .into_iter()
            .chain(prefix.map(|_| Piece::AnyText))
            .collect();
    }
    let mut pieces = Vec::new();
    for character in text.chars() {
        if character == '*' { pieces.push(Piece::AnyText) } else { push_character(&mut pieces, character) }
    }
    pieces
}

fn like(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '%' => pieces.push(Piece::AnyText),
            '_' => pieces.push(Piece::AnyCharacter),
            '\\' => push_character(&mut pieces, characters.next().unwrap_or('\\')),
            _ => push_character(&mut pieces, character),
        }
    }
    pieces
}

fn push_character(pieces: &mut Vec<Piece>, character: char) {
    match pieces.last_mut() {
        Some(Piece::Text(text)) => text.push(character),
        _ => pieces.push(Piece::Text(character.into())),
    }
}

/// As short as it can be, since the user is shown it.
fn regex_for(pieces: &[Piece]) -> String {
    let (start, pieces) = pieces.strip_prefix(&[Piece::AnyText]).map_or(("^", pieces), |rest| ("", rest));
    let is_all = start.is_empty() && pieces.is_empty();
    let (end, pieces) = pieces.strip_suffix(&[Piece::AnyText]).map_or(("$", pieces), |rest| ("", rest));
    let spell = |piece: &Piece| match piece {
        Piece::Text(text) => regex::escape(&text.nfc().collect::<String>()),
        Piece::AnyText => ".*".into(),
        Piece::AnyCharacter => ".".into(),
    };
    let across_lines = if pieces.iter().all(|piece| matches!(piece, Piece::Text(_))) { "" } else { "(?s)" };
    let body: String = pieces.iter().map(spell).collect();
    if is_all { "^".into() } else { format!("{across_lines}{start}{body}{end}") }
}
