//! Reads and writes JSON's escapes. What is written is safe to print on a terminal.

use crate::model::text::is_invisible;

/// Resolves the escapes in a validated string, given without its quotes.
pub(super) fn unescape(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len());
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        out.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        if rest.starts_with("\\u") {
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at(4);
                rest = after;
                u16::from_str_radix(digits, 16).ok()
            });
            out.extend(char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)));
            continue;
        }
        out.push(match rest.as_bytes()[1] {
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            itself => char::from(itself),
        });
        rest = &rest[2..];
    }
    out + rest
}

/// Appends `text` as a quoted JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut copied = 0;
    let is_plain = text
        .bytes()
        .fold(true, |plain, byte| plain & (byte.wrapping_sub(b' ') < 95) & (byte != b'"') & (byte != b'\\'));
    if !is_plain {
        for (at, character) in
            text.char_indices().filter(|&(_, character)| matches!(character, '"' | '\\') || is_invisible(character))
        {
            out.extend_from_slice(&text.as_bytes()[copied..at]);
            write_escape(character, out);
            copied = at + character.len_utf8();
        }
    }
    out.extend_from_slice(&text.as_bytes()[copied..]);
    out.push(b'"');
}

/// `text` as a JSON string, which is safe to print.
pub fn quote(text: &str) -> String {
    let mut quoted = Vec::with_capacity(text.len() + 2);
    write_string(text, &mut quoted);
    String::from_utf8(quoted).unwrap_or_default()
}

pub fn minified(json: &str) -> String {
    let mut line = Vec::with_capacity(json.len());
    minify(json, &mut line);
    String::from_utf8(line).unwrap_or_default()
}

/// Appends valid JSON without its white space, and with its invisible characters escaped.
pub fn minify(json: &str, out: &mut Vec<u8>) {
    let bytes = json.as_bytes();
    let mut at = 0;
    let mut copied = 0;
    // Whether `known` lies in a string. It catches up only at a space, since minified input has few.
    let mut known = 0;
    let mut in_string = false;
    while let Some(distance) = find_outside(b'!'..=b'~', &bytes[at..]) {
        at += distance;
        let Some(character) = json[at..].chars().next() else { break };
        let end = at + character.len_utf8();
        if character == ' ' {
            in_string ^= has_odd_quotes(&bytes[known..at]);
            known = at;
        }
        let is_padding = character < ' ' || (character == ' ' && !in_string);
        if is_padding || is_invisible(character) {
            out.extend_from_slice(&bytes[copied..at]);
            copied = end;
            if !is_padding {
                write_escape(character, out);
            }
        }
        at = end;
    }
    out.extend_from_slice(&bytes[copied..]);
}

pub fn has_invisible(mut text: &str) -> bool {
    while let Some(at) = find_outside(b' '..=b'~', text.as_bytes()) {
        let mut rest = text[at..].chars();
        if rest.next().is_some_and(is_invisible) {
            return true;
        }
        text = rest.as_str();
    }
    false
}

#[inline(always)]
fn find_outside(plain: std::ops::RangeInclusive<u8>, bytes: &[u8]) -> Option<usize> {
    let is_wanted = |byte: &u8| byte.wrapping_sub(*plain.start()) > plain.end() - plain.start();
    // With no early exit inside a chunk, the compiler tests its sixteen bytes at once.
    let is_plain = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |found, byte| found | is_wanted(byte));
    let skipped = bytes.as_chunks().0.iter().take_while(is_plain).count() * 16;
    bytes[skipped..].iter().position(is_wanted).map(|at| skipped + at)
}

/// Counts unescaped quotes, in a stretch that does not start inside an escape.
fn has_odd_quotes(bytes: &[u8]) -> bool {
    if memchr::memchr(b'\\', bytes).is_none() {
        return memchr::memchr_iter(b'"', bytes).count() % 2 == 1;
    }
    let step = |(odd, escaped): (bool, bool), &byte: &u8| (odd ^ (!escaped && byte == b'"'), !escaped && byte == b'\\');
    bytes.iter().fold((false, false), step).0
}

fn write_escape(character: char, out: &mut Vec<u8>) {
    match character {
        '"' | '\\' => out.extend([b'\\', character as u8]),
        '\n' => out.extend(b"\\n"),
        '\r' => out.extend(b"\\r"),
        '\t' => out.extend(b"\\t"),
        _ => {
            for &mut unit in character.encode_utf16(&mut [0; 2]) {
                out.extend(b"\\u");
                out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(unit >> shift & 15)]));
            }
        }
    }
}
