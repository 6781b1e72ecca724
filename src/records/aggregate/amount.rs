//! Decimal numbers that add up with no rounding.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, Sign};
use serde::{Deserialize, Serialize};

/// Of digits, and of an exponent either way. Every 64-bit float is within it.
const MAX_DIGITS: usize = 400;

/// `units` divided by ten to the power of `scale`. As in SQL, a sum has as many decimals as the term with the most.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Amount {
    units: Units,
    scale: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Units {
    Small(i128),
    /// In two's complement, lowest byte first.
    Large(Vec<u8>),
}

impl Default for Units {
    fn default() -> Self {
        Self::Small(0)
    }
}

impl Amount {
    /// A sign, digits with an optional point, and an optional exponent.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_short(text.as_bytes()).or_else(|| Self::parse_any(text))
    }

    /// Nearly all amounts fit in 64 bits and have no exponent.
    #[inline]
    fn parse_short(text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.len() > 18 || !digits.first()?.is_ascii_digit() {
            return None;
        }
        let mut units = 0_i64;
        let mut scale = None;
        for (place, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
                b'.' if scale.is_none() => scale = Some((digits.len() - place - 1) as u32),
                _ => return None,
            }
        }
        let units = if digits.len() < text.len() { -units } else { units };
        Some(Self { units: Units::Small(units.into()), scale: scale.unwrap_or(0) })
    }

    fn parse_any(text: &str) -> Option<Self> {
        crate::model::number::Decimal::parse(text).filter(|_| text.len() <= MAX_DIGITS)?;
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent =
            exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() as usize <= MAX_DIGITS)?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let units: BigInt = format!("{whole}{fraction}").parse().ok()?;
        let scale = fraction.len() as i32 - exponent;
        Some(Self::of(units * power_of_ten(scale.min(0).unsigned_abs()), scale.max(0).unsigned_abs()))
    }

    fn of(units: BigInt, scale: u32) -> Self {
        let large = |_| Units::Large(units.to_signed_bytes_le());
        Self { units: i128::try_from(&units).map_or_else(large, Units::Small), scale }
    }

    /// How many digits it has after the point.
    pub fn scale(&self) -> u32 {
        self.scale
    }

    /// At a scale that is no less than its own.
    #[inline]
    fn small_units(&self, scale: u32) -> Option<i128> {
        match self.units {
            Units::Small(units) if scale == self.scale => Some(units),
            Units::Small(units) => units.checked_mul(10_i128.checked_pow(scale - self.scale)?),
            Units::Large(_) => None,
        }
    }

    fn large_units(&self, scale: u32) -> BigInt {
        let units = match &self.units {
            Units::Small(units) => BigInt::from(*units),
            Units::Large(bytes) => BigInt::from_signed_bytes_le(bytes),
        };
        units * power_of_ten(scale - self.scale)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        let scale = self.scale.max(other.scale);
        let small = self.small_units(scale).zip(other.small_units(scale));
        *self = match small.and_then(|(own, other)| own.checked_add(other)) {
            Some(sum) => Self { units: Units::Small(sum), scale },
            None => Self::of(self.large_units(scale) + other.large_units(scale), scale),
        };
    }

    /// Rounded half away from zero to `scale` decimals, which must be no fewer than its own.
    pub fn divided_by(&self, divisor: u64, scale: u32) -> Self {
        let units = self.large_units(scale);
        let half = BigInt::from(divisor / 2);
        let rounded = if units.sign() == Sign::Minus { units - half } else { units + half };
        Self::of(rounded / divisor.max(1), scale)
    }
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

/// By value, and then by scale, so that the least of `1.0` and `1.00` does not depend on which came first.
impl Ord for Amount {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        let by_value = match self.small_units(scale).zip(other.small_units(scale)) {
            Some((own, other)) => own.cmp(&other),
            None => self.large_units(scale).cmp(&other.large_units(scale)),
        };
        by_value.then(self.scale.cmp(&other.scale))
    }
}

impl PartialOrd for Amount {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Amount {}

/// As a JSON number, with no exponent.
impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = self
            .small_units(self.scale)
            .map_or_else(|| self.large_units(self.scale).to_string(), |units| units.to_string());
        let (sign, digits) = signed.split_at(usize::from(signed.starts_with('-')));
        let scale = self.scale as usize;
        let digits = format!("{digits:0>width$}", width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(out, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[&str]) -> String {
        let mut sum = Amount::default();
        terms.iter().for_each(|term| sum.add(&Amount::parse(term).unwrap()));
        sum.to_string()
    }

    #[test]
    fn sums_are_exact_at_any_size() {
        assert_eq!(sum(&["0.1", "0.2"]), "0.3");
        assert_eq!(sum(&["12.50", "1.5", "-20"]), "-6.00");
        assert_eq!(sum(&["9007199254740993", "1"]), "9007199254740994");
        assert_eq!(sum(&["1e3", "2.5E-3", "+.5", "-.25"]), "1000.2525");
        assert_eq!(sum(&["1e60", "0.01", "-1e60"]), "0.01");
        let most = i128::MAX.to_string();
        assert_eq!(sum(&[&most, &most]), "340282366920938463463374607431768211454");
    }

    #[test]
    fn a_quotient_is_rounded_half_away_from_zero() {
        let third = |text, scale| Amount::parse(text).unwrap().divided_by(3, scale).to_string();
        assert_eq!([third("2", 2), third("-2", 2), third("0.1", 3)], ["0.67", "-0.67", "0.033"]);
    }

    #[test]
    fn other_text_and_huge_exponents_are_no_amounts() {
        for text in ["", "-", ".", "1.2.3", "1,5", "1_000", "NaN", "12 EUR", "1e401", "1e-99999999999"] {
            assert!(Amount::parse(text).is_none(), "{text}");
        }
    }
}
