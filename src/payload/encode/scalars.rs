//! Numbers, times and bytes as JSON writes them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::tree::Json;
use crate::model::time::date_nanos;
use crate::payload::exact::{DOUBLE_NAN, FLOAT_NAN};
use crate::payload::output::MAX_DECIMAL_SCALE;

const MOST_DIGITS: usize = 1200;

pub fn put_zigzag(out: &mut Vec<u8>, number: i64) {
    prost_reflect::prost::encoding::encode_varint((number << 1 ^ number >> 63).cast_unsigned(), out);
}

pub fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    let digits = text.replace('-', "");
    let is_hex = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(&digits, 16).ok().filter(|_| is_hex).map(u128::to_be_bytes)
}

pub fn base64(json: &Json) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(json.string()?).ok()
}

pub fn float(json: &Json) -> Option<u32> {
    floating::<f32>(json).map(|number| if number.is_nan() { FLOAT_NAN } else { number.to_bits() })
}

pub fn double(json: &Json) -> Option<u64> {
    floating::<f64>(json).map(|number| if number.is_nan() { DOUBLE_NAN } else { number.to_bits() })
}

/// JSON has no number for these three.
fn floating<F: std::str::FromStr + Into<f64> + Copy>(json: &Json) -> Option<F> {
    match json {
        Json::Number(digits) => digits.parse().ok().filter(|&number: &F| number.into().is_finite()),
        Json::String(word) if matches!(&**word, "NaN" | "Infinity" | "-Infinity") => word.parse().ok(),
        _ => None,
    }
}

/// An RFC 3339 time in units of this many nanoseconds, if it is a whole number of them.
pub fn instant(text: &str, unit: i128) -> Option<i64> {
    date_nanos(text).filter(|nanos| nanos % unit == 0).and_then(|nanos| (nanos / unit).try_into().ok())
}

/// A decimal as a big-endian two's complement integer and its scale, which is its own if none is given. It never rounds.
pub fn unscaled(text: &str, scale: Option<i64>) -> Option<(Vec<u8>, i64)> {
    let (is_negative, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = [whole, fraction].concat();
    let own = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    let scale = scale.unwrap_or(own);
    let is_decimal = (1..=MOST_DIGITS).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_decimal || own.abs().max(scale.saturating_abs()) > MAX_DECIMAL_SCALE {
        return None;
    }
    for _ in scale..own {
        digits.pop().is_none_or(|digit| digit == '0').then_some(())?;
    }
    digits.extend((own..scale).map(|_| '0'));

    // The least significant byte comes first until the end. A byte holds more than two digits, and one is for the sign.
    let mut bytes = vec![0_u8; digits.len() / 2 + 2];
    for digit in digits.bytes() {
        let mut carry = u32::from(digit - b'0');
        for byte in &mut bytes {
            carry += u32::from(*byte) * 10;
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    if is_negative {
        let mut carry = true;
        bytes.iter_mut().for_each(|byte| (*byte, carry) = (!*byte).overflowing_add(carry.into()));
    }
    while let [.., 0..0x80, 0] | [.., 0x80..=0xFF, 0xFF] = bytes[..] {
        bytes.pop();
    }
    bytes.reverse();
    Some((bytes, scale))
}

pub fn integer<N: TryFrom<i128>>(digits: &str) -> Option<N> {
    let spelt_otherwise = || {
        let (bytes, _) = unscaled(digits, Some(0)).filter(|(bytes, _)| bytes.len() <= 16)?;
        Some(bytes.iter().fold(-i128::from(bytes[0] >= 0x80), |number, &byte| number << 8 | i128::from(byte)))
    };
    digits.parse().ok().or_else(spelt_otherwise)?.try_into().ok()
}
