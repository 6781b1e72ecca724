//! One record in full, for a terminal.

use std::fmt::Write;

use super::printer::one_line;
use crate::codec::json::minify;
use crate::codec::{Content, Decoded, Decoder};
use crate::model::{Record, time};
use crate::text;

const HEX_BYTES_PER_LINE: usize = 24;

pub fn describe(record: &Record, decoder: &Decoder) -> String {
    let view = record.view();
    let mut out = String::new();
    let mut fact = |name: &str, value: &str| {
        let _ = writeln!(out, "{name:<10} {value}");
    };
    fact("topic", &text::escape(&record.topic));
    fact("partition", &record.partition.to_string());
    fact("offset", &record.offset.to_string());
    fact("time", &record.millis().map_or("none".to_owned(), time::format_rfc3339));
    let (key, value) = (decoder.key(&view), decoder.value(&view));
    fact("key", &one_line(&key, "∅ none", None));
    for (name, bytes) in view.headers() {
        fact(
            "header",
            &format!("{} = {}", text::escape_bytes(name), one_line(&decoder.header(name, bytes), "∅ null", None)),
        );
    }
    for error in [&key.error, &value.error].into_iter().flatten() {
        fact("error", &text::escape(error));
    }
    fact("value", &format!("{}, {}", value.format.name(), text::size(view.value.map_or(0, <[u8]>::len) as u64)));
    for line in whole(&value).split('\n') {
        let _ = writeln!(out, "{}", text::escape(line));
    }
    out
}

fn whole(value: &Decoded) -> String {
    match &value.content {
        Content::Json(json) => indented(json),
        Content::Text(text) if !text.is_empty() => text.to_string(),
        Content::Bytes(bytes) if !bytes.is_empty() => {
            bytes.chunks(HEX_BYTES_PER_LINE).map(text::hex).collect::<Vec<_>>().join("\n")
        }
        _ => one_line(value, "∅ tombstone", None),
    }
}

/// Works on the text, so that numbers keep their digits and repeated keys stay.
fn indented(json: &str) -> String {
    let mut minified = Vec::new();
    minify(json, &mut minified);
    let minified = String::from_utf8_lossy(&minified);
    let (mut out, mut depth, mut in_string) = (String::new(), 0, false);
    let mut characters = minified.chars().peekable();
    let new_line = |out: &mut String, depth: usize| out.extend(["\n", &"  ".repeat(depth)]);
    while let Some(character) = characters.next() {
        if !in_string && matches!(character, '}' | ']') {
            depth -= 1;
            new_line(&mut out, depth);
        }
        out.push(character);
        match character {
            '"' => in_string = !in_string,
            '\\' => out.extend(characters.next()),
            _ if in_string => {}
            '{' | '[' if matches!(characters.peek(), Some('}' | ']')) => out.extend(characters.next()),
            '{' | '[' => {
                depth += 1;
                new_line(&mut out, depth);
            }
            ',' => new_line(&mut out, depth),
            ':' => out.push(' '),
            _ => {}
        }
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn indents_json_and_leaves_its_strings_and_digits_alone() {
        let expected = "{\n  \"a\": [\n    1.10,\n    {}\n  ],\n  \"b\": \"x\\\",:{\"\n}";
        assert_eq!(super::indented(r#"{"a": [1.10, { }], "b": "x\",:{"}"#), expected);
    }
}
