//! Makes outside text harmless to a terminal, and its hidden characters visible.

use std::borrow::Cow;
use std::fmt::Write;

const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';
/// The longest subdivision code that a flag such as Scotland's can carry.
const MAX_FLAG_TAGS: usize = 7;

/// Whether a character moves the cursor, reorders its neighbours or draws nothing.
pub fn is_invisible(character: char) -> bool {
    matches!(character,
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}'
        | '\u{17b4}' | '\u{17b5}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
        | '\u{13430}'..='\u{1343f}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e00ff}')
}

/// Replaces each invisible character with an escape such as `\n`, `\x1b` or `\u{202e}`.
///
/// Joiners stay where they shape an emoji or a script, and so do the tags of a flag.
pub fn escape(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Cow::Borrowed(text);
    }
    let mut out = String::new();
    let mut copied = 0;
    let mut flag_end = 0;
    for (at, character) in text.char_indices() {
        let end = at + character.len_utf8();
        if character == BLACK_FLAG {
            flag_end = end + flag_tags_length(&text[end..]);
        }
        if !is_invisible(character) || at < flag_end || joins(&text[..at], character, &text[end..]) {
            continue;
        }
        out.push_str(&text[copied..at]);
        push_escape(&mut out, character);
        copied = end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    out.push_str(&text[copied..]);
    Cow::Owned(out)
}

/// As [`escape`], with each byte that is not UTF-8 shown as `\xFF`.
pub fn escape_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return escape(text);
    }
    let mut out = String::with_capacity(bytes.len() * 2);
    for chunk in bytes.utf8_chunks() {
        out.push_str(&escape(chunk.valid()));
        for &byte in chunk.invalid() {
            out.push_str("\\x");
            push_hex(&mut out, byte);
        }
    }
    Cow::Owned(out)
}

/// Bytes as `FF FE 00 80`.
pub fn hex(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(bytes.len() * 3);
    for &byte in bytes {
        push_hex(&mut out, byte);
        out.push(' ');
    }
    out.pop();
    out
}

fn push_hex(out: &mut String, byte: u8) {
    out.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])));
}

fn push_escape(out: &mut String, character: char) {
    // Writing to a string cannot fail.
    let _ = match character {
        '\n' => out.write_str("\\n"),
        '\r' => out.write_str("\\r"),
        '\t' => out.write_str("\\t"),
        '\0'..='\x7f' => write!(out, "\\x{:02x}", u32::from(character)),
        _ => write!(out, "\\u{{{:x}}}", u32::from(character)),
    };
}

fn joins(before: &str, character: char, after: &str) -> bool {
    let shapes =
        |neighbour: Option<char>| neighbour.is_some_and(|neighbour| neighbour >= '\u{600}' && !is_invisible(neighbour));
    matches!(character, '\u{200c}' | '\u{200d}') && shapes(before.chars().next_back()) && shapes(after.chars().next())
}

/// The bytes of the well-formed flag tags that `text` starts with, if any.
fn flag_tags_length(text: &str) -> usize {
    let is_tag = |tag: &char| matches!(tag, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}');
    let length: usize = text.chars().take(MAX_FLAG_TAGS).take_while(is_tag).map(char::len_utf8).sum();
    if length > 0 && text[length..].starts_with(CANCEL_TAG) { length + CANCEL_TAG.len_utf8() } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_hidden_characters_become_visible() {
        assert_eq!(escape("\x1b[31m\x1b]0;x\x07\0\t\r\n\x7f"), r"\x1b[31m\x1b]0;x\x07\x00\t\r\n\x7f");
        assert_eq!(escape("a\u{202e}b\u{2066}\u{9b}\u{2028}\u{feff}"), r"a\u{202e}b\u{2066}\u{9b}\u{2028}\u{feff}");
        assert_eq!(escape("pa\u{200d}id\u{e0041}"), r"pa\u{200d}id\u{e0041}");
        assert_eq!(escape("🏴\u{e0067}x"), r"🏴\u{e0067}x");
    }

    #[test]
    fn ordinary_text_and_joined_emoji_are_borrowed() {
        let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        for text in ["", r"a\n b", "東京 Malmö", "👩\u{200d}👩\u{200d}👧", "🏳\u{fe0f}\u{200d}🌈", scotland]
        {
            assert!(matches!(escape(text), Cow::Borrowed(same) if same == text), "{text:?}");
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_shown_in_hex() {
        assert_eq!(escape_bytes(b"\xFF\xFE\x00\x80ok"), r"\xFF\xFE\x00\x80ok");
        assert_eq!(hex(b"\xFF\xFE\x00\x80"), "FF FE 00 80");
        assert_eq!(hex(b""), "");
    }
}
