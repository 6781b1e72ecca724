//! MessagePack to JSON.

use rmp::Marker;

use super::output::JsonWriter;
use super::wire::{WireError, WireReader};

const TIMESTAMP_EXTENSION: i8 = -1;

/// Whether the bytes start as a map or an array with something in it. Nothing else is guessed to be MessagePack.
#[inline]
pub fn starts_container(first: u8) -> bool {
    matches!(first, 0x81..=0x8F | 0x91..=0x9F | 0xDC..=0xDF)
}

pub fn decode(mut input: WireReader) -> Result<String, WireError> {
    let mut out = JsonWriter::new(&input);
    value(&mut input, &mut out, 0)?;
    input.finish()?;
    Ok(out.finish())
}

fn value(input: &mut WireReader, out: &mut JsonWriter, depth: usize) -> Result<(), WireError> {
    let before = *input;
    let marker = Marker::from_u8(input.byte()?);
    let count = count(marker, input)?;
    match marker {
        Marker::Null => out.raw(b"null"),
        Marker::True | Marker::False => out.boolean(marker == Marker::True),
        Marker::FixNeg(number) => out.integer(number),
        Marker::FixPos(_) | Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => out.integer(count),
        Marker::I8 => out.integer(count as i8),
        Marker::I16 => out.integer(count as i16),
        Marker::I32 => out.integer(count as i32),
        Marker::I64 => out.integer(count.cast_signed()),
        Marker::F32 => out.float(f32::from_bits(count as u32)),
        Marker::F64 => out.float(f64::from_bits(count)),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => out.utf8(input.part(count)?)?,
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => out.base64(input.take(count)?),
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => members(input, out, count, false, depth)?,
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => members(input, out, count, true, depth)?,
        Marker::Reserved => return before.fail("a marker is reserved"),
        _ => extension(input.byte()?.cast_signed(), input.take(count)?, out),
    }
    out.check_size(input)
}

/// The number that a marker holds or is followed by: a value, a length or a count.
fn count(marker: Marker, input: &mut WireReader) -> Result<u64, WireError> {
    use Marker::*;
    let width = match marker {
        FixPos(count) | FixStr(count) | FixArray(count) | FixMap(count) => return Ok(count.into()),
        FixExt1 => return Ok(1),
        FixExt2 => return Ok(2),
        FixExt4 => return Ok(4),
        FixExt8 => return Ok(8),
        FixExt16 => return Ok(16),
        U8 | I8 | Str8 | Bin8 | Ext8 => 1,
        U16 | I16 | Str16 | Bin16 | Ext16 | Array16 | Map16 => 2,
        U32 | I32 | F32 | Str32 | Bin32 | Ext32 | Array32 | Map32 => 4,
        U64 | I64 | F64 => 8,
        Null | True | False | FixNeg(_) | Reserved => 0,
    };
    input.take(width).map(big_endian)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn members(
    input: &mut WireReader,
    out: &mut JsonWriter,
    count: u64,
    is_map: bool,
    depth: usize,
) -> Result<(), WireError> {
    let depth = input.deeper(depth)?;
    out.push(if is_map { b'{' } else { b'[' });
    for _ in 0..count {
        if is_map {
            // As a string, each level of such keys would double the escapes of the one inside it.
            if input.rest().first().is_some_and(|&first| starts_container(first)) {
                return input.fail("a map's key is a map or an array");
            }
            let start = out.len();
            value(input, out, depth)?;
            out.end_key(start);
        }
        value(input, out, depth)?;
        out.push(b',');
    }
    out.close(if is_map { b'}' } else { b']' });
    Ok(())
}

fn extension(kind: i8, data: &[u8], out: &mut JsonWriter) {
    let time = match data.len() {
        _ if kind != TIMESTAMP_EXTENSION => None,
        4 => Some((big_endian(data), 0)),
        8 => Some((big_endian(data) & ((1 << 34) - 1), big_endian(data) >> 34)),
        12 => Some((big_endian(&data[4..]), big_endian(&data[..4]))),
        _ => None,
    };
    if let Some((seconds, nanos @ ..1_000_000_000)) = time
        && out.timestamp(seconds.cast_signed(), nanos.cast_signed(), if nanos == 0 { 0 } else { 9 }, b"Z")
    {
        return;
    }
    out.raw(b"{\"extension\":");
    out.integer(kind);
    out.raw(b",\"data\":");
    out.base64(data);
    out.push(b'}');
}
