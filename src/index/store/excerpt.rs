//! Takes fields out of the first bytes of a JSON document.

use crate::payload::json::{PathStyle, PathTokens, TokenKind};

/// `start` may end anywhere. Each path is names joined by dots, and its value becomes `"***"`.
pub fn without_paths(start: &str, paths: &[&[u8]]) -> String {
    let is_hidden =
        |path: &[u8]| paths.iter().any(|hidden| matches!(path.strip_prefix(*hidden), Some([] | [b'.', ..])));
    let mut tokens = PathTokens::new(start, PathStyle::NamesOnly);
    let mut out = String::new();
    let mut copied = 0;
    while let Some(Ok(token)) = tokens.next() {
        if token.kind == TokenKind::Key && is_hidden(tokens.path().as_bytes()) {
            out.extend([&start[copied..token.span().start], token.raw(), ":\"***\""]);
            let Some(value) = tokens.next_value() else { return out };
            copied = value.as_ptr().addr() + value.len() - start.as_ptr().addr();
            // A value that the end has cut may still parse, as `1` of `1.5` does.
            if !start[copied..].trim_start().starts_with([',', '}']) {
                return out;
            }
        }
    }
    out + &start[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_start_of_a_document_shows_any_of_a_hidden_value() {
        let whole = r#"{"a":[{"b": 77.7, "c":1},{"b":{"x":["77"]}}],"a.b":"7\"7","b":2,"e" : 7e7,"é":3}"#;
        let paths: [&[u8]; 2] = [b"a.b", b"e"];
        let expected = r#"{"a":[{"b":"***", "c":1},{"b":"***"}],"a.b":"***","b":2,"e":"***","é":3}"#;
        assert_eq!(without_paths(whole, &paths), expected);
        for (end, _) in whole.char_indices() {
            let shown = without_paths(&whole[..end], &paths);
            assert!(!shown.contains('7') && without_paths(&shown, &paths) == shown, "{shown}");
        }
    }
}
