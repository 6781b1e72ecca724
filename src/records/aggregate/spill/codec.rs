//! Pieces of the keys and values that are sorted. Numbers are written so that their bytes sort as they do.

use crate::model::varint;

/// The same order among unsigned numbers.
#[inline]
pub fn rank_of(number: i64) -> u64 {
    number.cast_unsigned() ^ 1 << 63
}

#[inline]
pub fn number_of(rank: u64) -> i64 {
    (rank ^ 1 << 63).cast_signed()
}

/// The count of its bytes, and then those. A small number is short.
#[inline]
pub fn write_number(out: &mut Vec<u8>, number: u64) {
    let zeros = number.leading_zeros() as usize / 8;
    out.push(8 - zeros as u8);
    out.extend_from_slice(&number.to_be_bytes()[zeros..]);
}

#[inline]
pub fn read_number(input: &mut &[u8]) -> Option<u64> {
    let length = usize::from(*input.split_off_first()?);
    Some(input.split_off(..length)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// No time sorts after every time.
#[inline]
pub fn write_time(out: &mut Vec<u8>, millis: Option<i64>) {
    out.push(millis.is_none().into());
    out.extend_from_slice(&rank_of(millis.unwrap_or(0)).to_be_bytes());
}

#[inline]
pub fn read_time(input: &mut &[u8]) -> Option<Option<i64>> {
    let is_present = *input.split_off_first()? == 0;
    let rank = u64::from_be_bytes(input.split_off(..8)?.try_into().ok()?);
    Some(is_present.then(|| number_of(rank)))
}

/// These do not sort by their content.
#[inline]
pub fn write_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    varint::write(out, bytes.map_or(0, |bytes| bytes.len() as u64 + 1));
    out.extend_from_slice(bytes.unwrap_or_default());
}

#[inline]
pub fn read_bytes<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match varint::read(input)?.checked_sub(1) {
        None => Some(None),
        Some(length) => input.split_off(..usize::try_from(length).ok()?).map(Some),
    }
}

/// Appends a value that has no order to keep.
pub fn write_value(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    // Writing to memory fails only for types that postcard cannot hold, and reading then reports it.
    *out = postcard::to_extend(value, std::mem::take(out)).unwrap_or_default();
}

/// Takes all that is left.
pub fn read_value<Value: serde::de::DeserializeOwned>(input: &[u8]) -> Option<Value> {
    postcard::from_bytes(input).ok()
}
