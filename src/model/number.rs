//! Exact numbers.

use std::cmp::Ordering;

/// Decimal text, compared by value with no rounding: `1.10` equals `1.1` and `11e-1`.
#[derive(Clone, Copy, Debug)]
pub struct Decimal<'a> {
    negative: bool,
    /// The significant digits on either side of the point. Zero has none.
    digits: [&'a [u8]; 2],
    /// The value is `0.digits` times ten to this power.
    magnitude: i128,
}

/// The start of a number, which is about `0.digits` times ten to the `magnitude`.
pub struct LeadingDigits {
    pub is_negative: bool,
    pub magnitude: i128,
    pub digits: u64,
    /// More digits follow.
    pub is_cut: bool,
}

impl<'a> Decimal<'a> {
    /// Reads a sign, digits with an optional point, and an optional exponent that fits in 64 bits.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (negative, rest) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] | rest => (false, rest),
        };
        let (whole, rest) = leading_digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), leading_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let exponent: i64 = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        let whole = without_leading_zeros(whole);
        let significant = if whole.is_empty() { without_leading_zeros(fraction) } else { fraction };
        let magnitude = i128::from(exponent) + whole.len() as i128 - (fraction.len() - significant.len()) as i128;
        let fraction = without_trailing_zeros(significant);
        let whole = if fraction.is_empty() { without_trailing_zeros(whole) } else { whole };
        Some(Self { negative, digits: [whole, fraction], magnitude })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits[0].iter().chain(self.digits[1]).copied()
    }

    fn sign(&self) -> i8 {
        match self.digits {
            [[], []] => 0,
            _ if self.negative => -1,
            _ => 1,
        }
    }

    /// How many digits a positive number has before its point.
    pub(super) fn whole_digits(&self) -> Option<i32> {
        self.magnitude.try_into().ok().filter(|_| self.sign() == 1)
    }

    /// The whole part of a positive number times ten to this power, if that fits.
    pub(super) fn shifted(&self, power: i32) -> Option<i128> {
        let length = usize::try_from(self.whole_digits()?.checked_add(power)?).ok()?;
        let mut digits = self.digits().chain(std::iter::repeat(b'0')).take(length);
        digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))
    }

    /// Its first `count` significant digits, of which there may be 19. `None` for zero.
    #[inline]
    pub fn leading(&self, count: u32) -> Option<LeadingDigits> {
        let length = self.digits[0].len() + self.digits[1].len();
        let digits = self.digits().take(count as usize).fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        (length > 0).then(|| LeadingDigits {
            is_negative: self.negative,
            magnitude: self.magnitude,
            digits: digits * 10u64.pow((count as usize).saturating_sub(length) as u32),
            is_cut: length > count as usize,
        })
    }

    /// Its shortest spelling with no exponent. `None` if that needs over a thousand zeros.
    pub fn plain(&self) -> Option<String> {
        let digits: String = self.digits().map(char::from).collect();
        let sign = if self.negative { "-" } else { "" };
        let places = usize::try_from(self.magnitude.unsigned_abs()).ok().filter(|&places| places <= 1000);
        Some(match digits.len() {
            0 => "0".into(),
            _ if self.magnitude <= 0 => format!("{sign}0.{}{digits}", "0".repeat(places?)),
            length if places? >= length => format!("{sign}{digits}{}", "0".repeat(places? - length)),
            _ => format!("{sign}{}.{}", &digits[..places?], &digits[places?..]),
        })
    }

    /// The value times `factor`, if that is a whole number that fits.
    pub(super) fn times(&self, factor: u64) -> Option<u64> {
        match self.sign() {
            0 => return Some(0),
            -1 => return None,
            _ => {}
        }
        let digits = self.digits().try_fold(0u128, |sum, it| sum.checked_mul(10)?.checked_add((it - b'0').into()))?;
        let product = digits.checked_mul(factor.into())?;
        let shift = self.magnitude - self.digits().count() as i128;
        let scale = 10u128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        let exact =
            if shift < 0 { product.is_multiple_of(scale).then(|| product / scale) } else { product.checked_mul(scale) };
        exact?.try_into().ok()
    }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_size = || self.magnitude.cmp(&other.magnitude).then_with(|| self.digits().cmp(other.digits()));
        match (self.sign(), other.sign()) {
            (1, 1) => by_size(),
            (-1, -1) => by_size().reverse(),
            (mine, theirs) => mine.cmp(&theirs),
        }
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal<'_> {}

fn leading_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}

/// A whole number of bytes from `512`, `1.5MB` (powers of ten) or `64 KiB` (powers of two), in any letter case.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let factor = match text[number.len()..].to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kb" => 1_000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "t" | "tb" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    };
    Decimal::parse(number.trim_end())?.times(factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_order_by_exact_value() {
        let rising: &[&[&str]] = &[
            &["-1e9223372036854775807"],
            &["-10", "-1e1"],
            &["-0.5", "-.50"],
            &["0", "-0", "0.000", "0e99"],
            &["1e-9223372036854775808"],
            &["0.05", "5e-2"],
            &["1.1", "1.10", "11E-1", "+01.1"],
            &["100", "1e+2", "100.0"],
            &["100.01"],
            &["9007199254740992"],
            &["9007199254740993"],
            &["123456789012345678901234567890"],
            &["123456789012345678901234567891"],
            &["1e400"],
        ];
        let ranked = || rising.iter().enumerate().flat_map(|(rank, same)| same.iter().map(move |text| (rank, text)));
        for (left_rank, left) in ranked() {
            for (right_rank, right) in ranked() {
                let order = Decimal::parse(left).unwrap().cmp(&Decimal::parse(right).unwrap());
                assert_eq!(order, left_rank.cmp(&right_rank), "{left} against {right}");
            }
        }
    }

    #[test]
    fn other_text_is_not_a_number() {
        for text in ["", "-", ".", "e5", "1e", "1.2.3", "0x10", "1 ", "NaN", "1e99999999999999999999", "١"] {
            assert!(Decimal::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn sizes_are_exact() {
        let sizes = ["0", "512", "1MB", "1.5 kb", "0.5KiB", "20GB"].map(|text| parse_size(text).unwrap());
        assert_eq!(sizes, [0, 512, 1_000_000, 1500, 512, 20_000_000_000]);
        for text in ["", "MB", "-1", "1.5", "1XB", "1e30", "1e-999999"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
