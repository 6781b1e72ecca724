//! JSON on many lines, for people.

use super::{TokenKind, Tokens};

/// `json` is valid. Numbers keep their digits, and repeated keys stay.
pub fn indent(json: &str) -> String {
    let mut out = String::new();
    let mut depth = 0;
    let mut previous = None;
    for token in Tokens::new(json).flatten() {
        let is_end = token.kind.is_end();
        depth -= usize::from(is_end);
        let after_start = matches!(previous, Some(TokenKind::ObjectStart | TokenKind::ArrayStart));
        match previous {
            None => {}
            Some(TokenKind::Key) => out.push_str(": "),
            _ if after_start && is_end => {}
            _ => out.extend([if after_start || is_end { "\n" } else { ",\n" }, &"  ".repeat(depth)]),
        }
        out.push_str(token.raw());
        depth += usize::from(token.kind.is_start());
        previous = Some(token.kind);
    }
    out
}
