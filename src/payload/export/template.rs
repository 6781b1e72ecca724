//! A format string with kcat's `%` codes, and `%{…}` for any column.

use std::str::FromStr;

use super::{Column, LazyRecord, as_text, put};
use crate::model::{ErrorCode, Problem};
use crate::payload::Side;

/// A line of text with places for a record's parts.
#[derive(Clone, Debug)]
pub struct Template(Vec<TemplatePart>);

#[derive(Clone, Debug)]
enum TemplatePart {
    Literal(Vec<u8>),
    Column(Column),
    Content(Side),
    /// In Kafka, in bytes; -1 for null.
    Length(Side),
    /// Of what `%s` writes, in four big-endian bytes, so that a reader can split values that hold anything.
    BinaryLength,
    Timestamp,
    Headers,
}

impl FromStr for Template {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let problem = |cause: String| {
            let next_step = r"Use %t %p %o %T %k %K %s %S %R %h, %{PATH} or %%, and \n \r \t \\ or \xHH.";
            Problem::new(ErrorCode::Usage, format!("the format string {cause}"), next_step)
        };
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(at) = rest.find(['%', '\\']) {
            pieces.push(TemplatePart::Literal(rest[..at].into()));
            let mut characters = rest[at..].chars();
            let mark = characters.next().unwrap_or_default();
            let code = characters.next();
            let code = code.ok_or_else(|| problem(format!("ends in {mark}")))?;
            rest = characters.as_str();
            let byte = |byte: u8| TemplatePart::Literal(vec![byte]);
            pieces.push(match (mark, code) {
                ('%', 't') => TemplatePart::Column(Column::Topic),
                ('%', 'p') => TemplatePart::Column(Column::Partition),
                ('%', 'o') => TemplatePart::Column(Column::Offset),
                ('%', 'T') => TemplatePart::Timestamp,
                ('%', 'k') => TemplatePart::Content(Side::Key),
                ('%', 's') => TemplatePart::Content(Side::Value),
                ('%', 'K') => TemplatePart::Length(Side::Key),
                ('%', 'S') => TemplatePart::Length(Side::Value),
                ('%', 'R') => TemplatePart::BinaryLength,
                ('%', 'h') => TemplatePart::Headers,
                ('%', '{') => {
                    let column;
                    (column, rest) = rest.split_once('}').ok_or_else(|| problem("has a %{ with no }".into()))?;
                    TemplatePart::Column(column.parse()?)
                }
                ('%', '%') | ('\\', '\\') => byte(mark as u8),
                ('\\', 'n') => byte(b'\n'),
                ('\\', 'r') => byte(b'\r'),
                ('\\', 't') => byte(b'\t'),
                ('\\', 'x') => {
                    let digits = rest.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
                    let value = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
                    let value = value.ok_or_else(|| problem(r"has a \x without two hex digits".into()))?;
                    rest = &rest[2..];
                    byte(value)
                }
                _ => return Err(problem(format!("has an unknown {mark}{code}"))),
            });
        }
        pieces.push(TemplatePart::Literal(rest.into()));
        Ok(Self(pieces))
    }
}

impl Template {
    pub(super) fn write(&self, out: &mut Vec<u8>, parts: &LazyRecord, to_terminal: bool) {
        let record = parts.record;
        let number = |out: &mut Vec<u8>, number: Option<i64>| {
            out.extend(itoa::Buffer::new().format(number.unwrap_or(-1)).as_bytes())
        };
        for piece in &self.0 {
            match piece {
                TemplatePart::Literal(bytes) => out.extend_from_slice(bytes),
                TemplatePart::Column(column) => {
                    put(out, column.cell(parts).unwrap_or_default().as_bytes(), to_terminal)
                }
                TemplatePart::Content(side) => put(out, &parts.as_bytes(*side), to_terminal),
                TemplatePart::Length(side) => number(out, side.bytes(record).map(|bytes| bytes.len() as i64)),
                TemplatePart::Timestamp => number(out, record.millis()),
                TemplatePart::BinaryLength => {
                    let length = record.value.map_or(-1, |_| parts.as_bytes(Side::Value).len() as i32);
                    put(out, &length.to_be_bytes(), to_terminal);
                }
                TemplatePart::Headers => {
                    for (position, (name, value)) in record.headers().enumerate() {
                        out.extend((position > 0).then_some(b','));
                        put(out, name, to_terminal);
                        out.push(b'=');
                        let header = parts.decoder.header(name, value);
                        put(out, as_text(&header.content).as_deref().unwrap_or("NULL").as_bytes(), to_terminal);
                    }
                }
            }
        }
    }
}
