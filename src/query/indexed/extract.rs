//! Takes a record apart into terms, reading it exactly as a scan does.

use super::name::{FieldPlace, PREAMBLE, RecordPart, preamble};
use super::term::{TermRef, TermTag};
use crate::model::RecordRef;
use crate::payload::json::{self, TokenKind, Tokens};
use crate::payload::{Content, Decoded, Decoder, Format, Side};
use crate::query::payload::{DecodedSides, SearchableContent};

/// A key or value as a result line would show it.
#[derive(Clone, Copy)]
pub struct ShownPart<'a> {
    pub bytes: Option<&'a [u8]>,
    pub is_json: bool,
    pub format: Format,
}

impl<'a> From<&'a Decoded<'_>> for ShownPart<'a> {
    fn from(decoded: &'a Decoded) -> Self {
        let bytes = match &decoded.content {
            Content::Null => None,
            Content::Json(text) | Content::Text(text) => Some(text.as_bytes()),
            Content::Bytes(bytes) => Some(&**bytes),
        };
        Self { bytes, is_json: matches!(decoded.content, Content::Json(_)), format: decoded.format }
    }
}

/// Takes the terms of a record.
pub trait TermSink {
    /// `field` is a stored [`FieldName`](super::FieldName).
    fn term(&mut self, field: &[u8], term: TermRef);

    /// Forgets the terms given since the last part was shown: what began as JSON was not.
    fn rewind(&mut self);

    /// Follows the terms of the key, and then those of the value.
    fn show(&mut self, part: ShownPart);
}

/// Says whether the record decoded. If it did not, its terms tell nothing. `path` is scratch space.
pub fn extract(record: &RecordRef, decoder: &Decoder, path: &mut Vec<u8>, sink: &mut impl TermSink) -> bool {
    let payloads = DecodedSides::new(record, decoder);
    let mut decoded = true;
    for side in [Side::Key, Side::Value] {
        let payload = payloads.get(side);
        let json = payload.json().filter(|json| walk(side, json, payload.bytes(), path, sink).is_ok());
        if json.is_none() {
            sink.rewind();
            let whole = preamble(side.into(), FieldPlace::Whole);
            match payload {
                SearchableContent::Undecodable => decoded = false,
                SearchableContent::Null => sink.term(&whole, TermRef::bare(TermTag::NULL)),
                _ => sink.term(&whole, TermRef::text(payload.bytes())),
            }
        }
        sink.show(match (payload, json) {
            (SearchableContent::Verbatim(_), Some(json)) => {
                ShownPart { bytes: Some(json.as_bytes()), is_json: true, format: Format::Json }
            }
            _ => payloads.decoded(side).into(),
        });
    }
    for (name, value) in record.headers() {
        path.clear();
        path.extend(preamble(RecordPart::Header, FieldPlace::Named));
        path.extend(name);
        let value = value.map(|bytes| decoder.header_for_query(name, bytes));
        sink.term(path, value.as_deref().map_or(TermRef::bare(TermTag::NULL), TermRef::text));
    }
    decoded
}

fn walk(
    side: Side,
    json: &str,
    written: &[u8],
    path: &mut Vec<u8>,
    sink: &mut impl TermSink,
) -> Result<(), json::JsonError> {
    let part = RecordPart::from(side);
    path.clear();
    path.extend(preamble(part, FieldPlace::Whole));
    // For each open object, the preamble and length of the path that leads to it.
    let mut parents: Vec<([u8; PREAMBLE], usize)> = Vec::with_capacity(8);
    for token in Tokens::new(json) {
        let token = token?;
        match token.kind {
            TokenKind::Key => {
                let Some(&(outer, length)) = parents.last() else { continue };
                path.truncate(length);
                if outer[1] == FieldPlace::Named as u8 {
                    path.push(b'.');
                }
                let name = token.text();
                path.extend_from_slice(name.as_bytes());
                path[1] = FieldPlace::Named as u8;
                path[2..PREAMBLE].copy_from_slice(&u16::try_from(name.len()).unwrap_or(u16::MAX).to_be_bytes());
            }
            TokenKind::ObjectStart | TokenKind::ArrayStart => {
                if path[1] == FieldPlace::Whole as u8 {
                    // A whole key is often looked up. A whole value would double the index.
                    let text = if side == Side::Key { TermRef::text(written) } else { TermRef::bare(TermTag::OMITTED) };
                    sink.term(&preamble(part, FieldPlace::Document), text);
                    path[1] = FieldPlace::Element as u8;
                } else if path[1] == FieldPlace::Named as u8 {
                    sink.term(path, TermRef::bare(TermTag::CONTAINER));
                }
                if token.kind == TokenKind::ObjectStart {
                    parents.push(([path[0], path[1], path[2], path[3]], path.len()));
                }
            }
            TokenKind::ObjectEnd => {
                let Some((outer, length)) = parents.pop() else { continue };
                path.truncate(length);
                path[..PREAMBLE].copy_from_slice(&outer);
            }
            TokenKind::ArrayEnd => {}
            TokenKind::String => sink.term(path, TermRef::text(token.text().as_bytes())),
            TokenKind::Number => sink.term(path, TermRef::number(token.raw().as_bytes())),
            TokenKind::True | TokenKind::False => {
                sink.term(path, TermRef { tag: TermTag::BOOL, bytes: token.raw().as_bytes() })
            }
            TokenKind::Null => sink.term(path, TermRef::bare(TermTag::NULL)),
        }
    }
    Ok(())
}
