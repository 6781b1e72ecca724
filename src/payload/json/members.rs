//! What lies directly inside an object or an array, each as it was written.

use std::borrow::Cow;

use super::{TokenKind, Tokens};

/// An object's names and values. Any other value has none.
pub fn members(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut tokens = inside(json, TokenKind::ObjectStart);
    std::iter::from_fn(move || {
        let tokens = tokens.as_mut()?;
        let name = tokens.next()?.ok().filter(|token| token.kind == TokenKind::Key)?;
        Some((name.text(), tokens.next_value()?))
    })
}

/// An array's values. Any other value has none.
pub fn elements(json: &str) -> impl Iterator<Item = &str> {
    let mut tokens = inside(json, TokenKind::ArrayStart);
    std::iter::from_fn(move || tokens.as_mut()?.next_value())
}

/// Of a name that repeats, the last value holds.
pub fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    members(json).filter(|(own, _)| own == name).last().map(|(_, value)| value)
}

fn inside(json: &str, bracket: TokenKind) -> Option<Tokens<'_>> {
    let mut tokens = Tokens::new(json);
    (tokens.next()?.ok()?.kind == bracket).then_some(tokens)
}
