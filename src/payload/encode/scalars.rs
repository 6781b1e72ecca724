//! Numbers, times and bytes as JSON writes them.

use num_bigint::BigInt;

use super::tree::JsonTree;
use crate::model::time::date_nanos;
use crate::payload::exact::{DOUBLE_NAN, FLOAT_NAN};
use crate::payload::logical::TimeType;
use crate::payload::output::MAX_DECIMAL_SCALE;
use base64::prelude::{BASE64_STANDARD, Engine};

const MOST_DIGITS: usize = 1200;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    uuid::Uuid::try_parse(&text.replace('-', "")).ok().map(uuid::Uuid::into_bytes)
}

pub fn base64(json: &JsonTree) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(json.string()?).ok()
}

pub fn float(json: &JsonTree) -> Option<u32> {
    floating::<f32>(json).map(|number| if number.is_nan() { FLOAT_NAN } else { number.to_bits() })
}

pub fn double(json: &JsonTree) -> Option<u64> {
    floating::<f64>(json).map(|number| if number.is_nan() { DOUBLE_NAN } else { number.to_bits() })
}

/// JSON has no number for these three.
fn floating<F: std::str::FromStr + Into<f64> + Copy>(json: &JsonTree) -> Option<F> {
    match json {
        JsonTree::Number(digits) => digits.parse().ok().filter(|&number: &F| number.into().is_finite()),
        JsonTree::String(word) if matches!(&**word, "NaN" | "Infinity" | "-Infinity") => word.parse().ok(),
        _ => None,
    }
}

/// A date or time in RFC 3339 as the count that its type holds, if that is a whole number.
pub fn time_units(kind: TimeType, text: &str) -> Option<i64> {
    let (nanos, unit) = match kind {
        TimeType::Date => (date_nanos(text)?, NANOS_PER_DAY),
        TimeType::TimeOfDay { places } => (date_nanos(&format!("1970-01-01T{text}"))?, 10_i128.pow(9 - places)),
        TimeType::Timestamp { places, .. } => (date_nanos(text)?, 10_i128.pow(9 - places)),
    };
    (nanos % unit == 0).then(|| (nanos / unit).try_into().ok())?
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
    // The zero is for a number whose digits have all been dropped.
    let magnitude: BigInt = format!("0{digits}").parse().ok()?;
    Some((if is_negative { -magnitude } else { magnitude }.to_signed_bytes_be(), scale))
}

pub fn integer<N: TryFrom<i128>>(digits: &str) -> Option<N> {
    let spelt_otherwise = || BigInt::from_signed_bytes_be(&unscaled(digits, Some(0))?.0).try_into().ok();
    digits.parse::<i128>().ok().or_else(spelt_otherwise)?.try_into().ok()
}
