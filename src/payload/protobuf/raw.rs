//! The wire format, and what can be told from it with no schema.

use crate::payload::output::JsonWriter;
use crate::payload::wire::{WireError, WireReader};

pub const MAX_FIELD_NUMBER: u64 = (1 << 29) - 1;
/// With no schema each level is a guess that may have to be taken back, so guessing stops well before the depth limit.
const MAX_GUESSED_DEPTH: usize = 32;

/// A Protobuf value, by its wire type.
#[derive(Clone, Copy)]
pub enum WireValue<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Sized(WireReader<'a>),
    Group(WireReader<'a>),
}

/// One field as it was written.
#[derive(Clone, Copy)]
pub struct WireField<'a> {
    pub number: u32,
    pub at: usize,
    pub wire: WireValue<'a>,
}

#[inline(always)]
pub fn entry<'a>(input: &mut WireReader<'a>, depth: usize) -> Result<WireField<'a>, WireError> {
    let at = input.position();
    let tag = input.varint()?;
    let number @ 1..=MAX_FIELD_NUMBER = tag >> 3 else {
        return Err(WireError { at, cause: "a field number is out of range" });
    };
    let wire = match tag & 7 {
        0 => WireValue::Varint(input.varint()?),
        1 => WireValue::Fixed64(u64::from_le_bytes(input.array()?)),
        2 => {
            let length = input.varint()?;
            WireValue::Sized(input.part(length)?)
        }
        3 => WireValue::Group(group(input, tag + 1, depth)?),
        5 => WireValue::Fixed32(u32::from_le_bytes(input.array()?)),
        _ => return Err(WireError { at, cause: "a field has no valid wire type" }),
    };
    Ok(WireField { number: number as u32, at, wire })
}

#[cold]
fn group<'a>(input: &mut WireReader<'a>, end_tag: u64, depth: usize) -> Result<WireReader<'a>, WireError> {
    let depth = input.deeper(depth)?;
    let start = *input;
    loop {
        let mut after_tag = *input;
        if after_tag.varint()? == end_tag {
            let inside = start.until(input.position());
            *input = after_tag;
            return Ok(inside);
        }
        entry(input, depth)?;
    }
}

/// An object keyed by field number. A field that repeats is an array.
pub fn decode_raw(input: WireReader) -> Result<String, WireError> {
    let mut out = JsonWriter::new(&input);
    message(input, &mut out, 0)?;
    Ok(out.finish())
}

fn message(mut input: WireReader, out: &mut JsonWriter, depth: usize) -> Result<(), WireError> {
    let depth = input.deeper(depth)?;
    let mut entries = Vec::new();
    while !input.is_empty() {
        entries.push(entry(&mut input, depth)?);
    }
    entries.sort_by_key(|entry| entry.number);
    out.push(b'{');
    for same in entries.chunk_by(|left, right| left.number == right.number) {
        numbered_field(same, out, depth)?;
    }
    out.close(b'}');
    out.check_size(&input)
}

/// Writes entries that share a number, and the comma after them.
pub fn numbered_field(same: &[WireField], out: &mut JsonWriter, depth: usize) -> Result<(), WireError> {
    out.key(itoa::Buffer::new().format(same[0].number));
    if same.len() > 1 {
        out.push(b'[');
    }
    for entry in same {
        match entry.wire {
            // Negative numbers are far commoner than those above 2⁶³.
            WireValue::Varint(number) => out.integer(number.cast_signed()),
            WireValue::Fixed64(bits) => out.integer(bits),
            WireValue::Fixed32(bits) => out.integer(bits),
            WireValue::Group(inside) => message(inside, out, depth)?,
            WireValue::Sized(inside) => guess(inside, out, depth),
        }
        out.push(b',');
    }
    if same.len() > 1 {
        out.close(b']');
        out.push(b',');
    }
    Ok(())
}

/// Readable text, else a message, else bytes.
fn guess(inside: WireReader, out: &mut JsonWriter, depth: usize) {
    let text = str::from_utf8(inside.rest()).ok();
    let text = text.filter(|text| {
        !text.chars().any(|character| character.is_control() && !matches!(character, '\n' | '\r' | '\t'))
    });
    // A line feed is also the tag of a message's first field.
    if let Some(text) = text.filter(|text| !text.starts_with('\n')) {
        return out.text(text);
    }
    let start = out.len();
    if depth >= MAX_GUESSED_DEPTH || message(inside, out, depth).is_err() {
        out.truncate(start);
        match text {
            Some(text) => out.text(text),
            None => out.base64(inside.rest()),
        }
    }
}
