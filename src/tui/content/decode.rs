//! Reads a hit whether it came from Kafka or from the index, whose rows hold the start of what was decoded.

use std::sync::Arc;

use crate::model::{Hit, HitContent};
use crate::payload::{Content, Decoded, Decoder, Format, Side};

/// The record's own bytes, or a preview's excerpt.
pub fn bytes_of(hit: &Hit, side: Side) -> Option<&[u8]> {
    match &hit.content {
        HitContent::Record(record) => side.bytes(&record.view()),
        HitContent::Preview(preview) => if side == Side::Key { &preview.key } else { &preview.value }.bytes.as_deref(),
    }
}

/// Gives a topic's decoder.
pub type Decoders = dyn Fn(&str) -> Arc<Decoder>;

pub fn decode<'a>(decoder: &Decoder, side: Side, hit: &'a Hit) -> Decoded<'a> {
    let excerpt = match &hit.content {
        HitContent::Record(record) => return decoder.decode(side, &record.view()),
        HitContent::Preview(preview) if side == Side::Key => &preview.key,
        HitContent::Preview(preview) => &preview.value,
    };
    let Some(bytes) = &excerpt.bytes else { return Decoded::new(Content::Null, Format::Null) };
    let text = String::from_utf8_lossy(bytes);
    match excerpt.is_cut {
        _ if excerpt.format == Format::Base64.name() => Decoded::new(Content::Bytes(bytes.into()), Format::Base64),
        true => Decoded::new(Content::Text(format!("{text}...").into()), Format::Text),
        false if excerpt.is_json => Decoded::new(Content::Json(text), Format::Json),
        false => Decoded::new(Content::Text(text), Format::Text),
    }
}
