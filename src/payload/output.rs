//! Writes decoded values as JSON text, with no tree between.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use num_bigint::BigInt;

use super::json::write_string;
use super::wire::{WireError, WireReader};

pub const MAX_DECIMAL_SCALE: i64 = 1000;
const MAX_DECIMAL_BYTES: usize = 512;
const SECONDS_PER_DAY: i64 = 86_400;

/// The JSON text that a decoder writes, up to a limit.
pub struct JsonWriter {
    text: Vec<u8>,
    limit: usize,
}

/// A field's name, ready to be written: `"name":`.
#[derive(Clone, Debug)]
pub struct JsonKey(Box<[u8]>, Box<str>);

impl JsonKey {
    pub fn new(name: &str) -> Self {
        let mut text = Vec::new();
        write_string(name, &mut text);
        text.push(b':');
        Self(text.into(), name.into())
    }

    pub fn text(&self) -> &str {
        &self.1
    }

    /// The name alone, as a JSON string.
    pub fn quoted(&self) -> &[u8] {
        &self.0[..self.0.len() - 1]
    }
}

impl JsonWriter {
    pub fn new(input: &WireReader) -> Self {
        Self { text: Vec::with_capacity(input.rest().len().min(1 << 20) * 3 + 64), limit: input.output_limit() }
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.text).unwrap_or_else(|_| "null".into())
    }

    #[inline]
    pub fn check_size(&self, input: &WireReader) -> Result<(), WireError> {
        if self.text.len() <= self.limit { Ok(()) } else { input.fail("it grows past the limit on decoded size") }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
    }

    #[inline]
    pub fn raw(&mut self, json: &[u8]) {
        self.text.extend_from_slice(json);
    }

    #[inline]
    pub fn push(&mut self, byte: u8) {
        self.text.push(byte);
    }

    #[inline]
    pub fn name(&mut self, name: &JsonKey) {
        self.raw(&name.0);
    }

    pub fn key(&mut self, name: &str) {
        self.text(name);
        self.push(b':');
    }

    /// Ends a container in which every member was followed by a comma.
    #[inline]
    pub fn close(&mut self, bracket: u8) {
        match self.text.last_mut() {
            Some(last @ b',') => *last = bracket,
            _ => self.push(bracket),
        }
    }

    /// Makes what was written since `start` a string, if it is not one, and ends it as an object's key.
    pub fn end_key(&mut self, start: usize) {
        if self.text.get(start) != Some(&b'"') {
            let written = self.text.split_off(start);
            self.text(&String::from_utf8_lossy(&written));
        }
        self.push(b':');
    }

    #[inline]
    pub fn boolean(&mut self, value: bool) {
        self.raw(if value { b"true" } else { b"false" });
    }

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) {
        self.raw(itoa::Buffer::new().format(value).as_bytes());
    }

    /// The fewest digits that give the same value back. JSON has no number for NaN or infinity, so they are strings.
    #[inline]
    pub fn float<F: Into<f64> + serde::Serialize + Copy>(&mut self, value: F) {
        match value.into() {
            wide if wide.is_finite() => drop(serde_json::to_writer(&mut self.text, &value)),
            f64::INFINITY => self.text("Infinity"),
            f64::NEG_INFINITY => self.text("-Infinity"),
            _ => self.text("NaN"),
        }
    }

    pub fn text(&mut self, text: &str) {
        write_string(text, &mut self.text);
    }

    /// All that is left of `input`, which must be UTF-8.
    #[inline]
    pub fn utf8(&mut self, input: WireReader) -> Result<(), WireError> {
        let bytes = input.rest();
        if is_plain(bytes) {
            self.text.reserve(bytes.len() + 2);
            self.push(b'"');
            self.raw(bytes);
            self.push(b'"');
            return Ok(());
        }
        let text = str::from_utf8(bytes).map_err(|error| WireError {
            at: input.position() + error.valid_up_to(),
            cause: "a string is not UTF-8",
        })?;
        self.text(text);
        Ok(())
    }

    pub fn base64(&mut self, bytes: &[u8]) {
        self.push(b'"');
        self.raw(BASE64_STANDARD.encode(bytes).as_bytes());
        self.push(b'"');
    }

    /// A big-endian two's complement integer, with its point `scale` digits from the right.
    pub fn decimal(&mut self, unscaled: WireReader, scale: i64) -> Result<(), WireError> {
        let bytes = unscaled.rest();
        if !can_show_decimal(bytes, scale) {
            return unscaled.fail("a decimal has more than 512 bytes or 1,000 places");
        }
        let negative = bytes.first().is_some_and(|first| first & 0x80 != 0);
        if negative {
            self.push(b'-');
        }
        let (mut small, large);
        let digits = if bytes.len() <= 8 {
            let value = bytes.iter().fold(-i64::from(negative), |value, &byte| value << 8 | i64::from(byte));
            small = itoa::Buffer::new();
            small.format(value.unsigned_abs()).as_bytes()
        } else {
            large = BigInt::from_signed_bytes_be(bytes).magnitude().to_string();
            large.as_bytes()
        };
        let Ok(places @ 1..) = usize::try_from(scale) else {
            self.raw(digits);
            let zeros = if digits == b"0" { 0 } else { scale.unsigned_abs() as usize };
            self.text.resize(self.text.len() + zeros, b'0');
            return Ok(());
        };
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        self.raw(if whole.is_empty() { b"0" } else { whole });
        self.push(b'.');
        self.text.resize(self.text.len() + places - fraction.len(), b'0');
        self.raw(fraction);
        Ok(())
    }

    /// Days since 1970 as `2024-05-01`, or as the number if they lead outside the years 0 to 9999.
    pub fn date(&mut self, days: i64) {
        let Some(date) = civil_date(days) else { return self.integer(days) };
        self.push(b'"');
        self.day(date);
        self.push(b'"');
    }

    /// Units of 10^-`places` seconds since midnight, or the number if that is not within a day.
    pub fn time_of_day(&mut self, units: i64, places: u32) {
        let per_second = 10_i64.pow(places);
        if !(0..SECONDS_PER_DAY * per_second).contains(&units) {
            return self.integer(units);
        }
        self.push(b'"');
        self.clock(units / per_second, units % per_second, places);
        self.push(b'"');
    }

    /// Units of 10^-`places` seconds since 1970, or the number if they lead outside the years 0 to 9999.
    #[inline]
    pub fn instant(&mut self, units: i64, places: u32, zone: &[u8]) {
        let per_second = 10_i64.pow(places);
        if !self.timestamp(units.div_euclid(per_second), units.rem_euclid(per_second), places, zone) {
            self.integer(units);
        }
    }

    /// RFC 3339 with `places` digits of `fraction`. Gives `false`, writing nothing, outside the years 0 to 9999.
    #[must_use]
    pub fn timestamp(&mut self, seconds: i64, fraction: i64, places: u32, zone: &[u8]) -> bool {
        let Some(date) = civil_date(seconds.div_euclid(SECONDS_PER_DAY)) else { return false };
        self.push(b'"');
        self.day(date);
        self.push(b'T');
        self.clock(seconds.rem_euclid(SECONDS_PER_DAY), fraction, places);
        self.raw(zone);
        self.push(b'"');
        true
    }

    fn day(&mut self, date: Date) {
        let [a, b] = pair(i64::from(date.year()) / 100);
        let [c, d] = pair(i64::from(date.year()) % 100);
        let [e, f] = pair(date.month().into());
        let [g, h] = pair(date.day().into());
        self.raw(&[a, b, c, d, b'-', e, f, b'-', g, h]);
    }

    fn clock(&mut self, seconds: i64, fraction: i64, places: u32) {
        let [a, b] = pair(seconds / 3600);
        let [c, d] = pair(seconds / 60 % 60);
        let [e, f] = pair(seconds % 60);
        self.raw(&[a, b, b':', c, d, b':', e, f]);
        self.fraction(fraction, places);
    }

    /// A point and `places` digits, or nothing for no places.
    pub fn fraction(&mut self, fraction: i64, places: u32) {
        if places > 0 {
            // The leading 1 keeps the zeros after it, and then gives its place to the point.
            let point = self.len();
            self.integer(10_i64.pow(places) + fraction);
            self.text[point] = b'.';
        }
    }
}

pub fn can_show_decimal(unscaled: &[u8], scale: i64) -> bool {
    unscaled.len() <= MAX_DECIMAL_BYTES && scale.unsigned_abs() <= MAX_DECIMAL_SCALE.unsigned_abs()
}

/// Whether bytes are printable ASCII that JSON need not escape, tested eight at a time.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let is_odd = |chunk: &[u8; 8]| {
        let word = u64::from_le_bytes(*chunk);
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        (word | word.wrapping_add(ONES) | word.wrapping_sub(ONES * 0x20) | equal(b'"') | equal(b'\\')) & (ONES * 0x80)
            != 0
    };
    match bytes.last_chunk() {
        Some(last) => !is_odd(last) && !bytes.as_chunks().0.iter().any(is_odd),
        None => bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')),
    }
}

fn pair(number: i64) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

fn civil_date(days: i64) -> Option<Date> {
    // The last day of 9999, a common "never", starts after the latest `Timestamp`.
    const LAST_DAY: i64 = 2_932_896;
    if days == LAST_DAY {
        return Some(Date::MAX);
    }
    let midnight = Timestamp::from_second(days.checked_mul(SECONDS_PER_DAY)?).ok()?;
    Some(Offset::UTC.to_datetime(midnight).date()).filter(|date| date.year() >= 0)
}

pub fn uuid(bytes: &[u8; 16]) -> String {
    uuid::Uuid::from_bytes(*bytes).to_string()
}
