//! Reads a record whether it came from Kafka or from the index, whose rows hold the start of what was decoded.

use crate::model::Record;
use crate::payload::{Content, Decoded, Decoder, Format, Side};

pub fn decode<'a>(decoder: &Decoder, side: Side, record: &'a Record) -> Decoded<'a> {
    let (Some(preview), Some(bytes)) = (record.preview(), side.bytes(&record.view())) else {
        return decoder.decode(side, &record.view());
    };
    let excerpt = if side == Side::Key { &preview.key } else { &preview.value };
    let text = String::from_utf8_lossy(bytes);
    match excerpt.is_cut {
        _ if excerpt.format == Format::Base64.name() => Decoded::new(Content::Bytes(bytes.into()), Format::Base64),
        true => Decoded::new(Content::Text(format!("{text}...").into()), Format::Text),
        false if excerpt.is_json => Decoded::new(Content::Json(text), Format::Json),
        false => Decoded::new(Content::Text(text), Format::Text),
    }
}
