//! Times as users write them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::{ErrorCode, Problem};

pub const NANOS_PER_MILLI: i128 = 1_000_000;

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Epoch milliseconds from RFC 3339 (time and zone optional, default UTC), epoch milliseconds, `now` or `-15m`.
pub fn parse_time(text: &str, now_ms: i64) -> Result<i64, Problem> {
    let text = text.trim();
    // Rounding up keeps both an inclusive start and an exclusive end exact over whole milliseconds.
    let rounded_up = |nanos: i128| i64::try_from((nanos + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI)).ok();
    let dated = || date_nanos(text).and_then(rounded_up);
    text.parse().ok().or_else(|| relative_ms(text, now_ms)).or_else(dated).ok_or_else(|| {
        let next_step = match parse_duration(text) {
            Ok(_) => format!("For that long ago, write -{text}."),
            Err(_) => "Write 2024-05-01, 2024-05-01T12:30:00Z, epoch milliseconds, or a time ago such as -15m.".into(),
        };
        Problem::new(ErrorCode::BadTime, format!("\"{text}\" is not a time"), next_step)
    })
}

/// Reads `now`, `-15m` or `+1h`.
pub fn relative_ms(text: &str, now_ms: i64) -> Option<i64> {
    let millis = |span| i64::try_from(duration(span)?.as_millis()).ok();
    match text.split_at_checked(1)? {
        ("-", span) => now_ms.checked_sub(millis(span)?),
        ("+", span) => now_ms.checked_add(millis(span)?),
        _ => text.eq_ignore_ascii_case("now").then_some(now_ms),
    }
}

/// Whether text starts as `2024-05-01` does, whatever follows.
pub fn starts_with_date(text: &str) -> bool {
    let fits = |(byte, shape): (u8, u8)| if shape == b'-' { byte == b'-' } else { byte.is_ascii_digit() };
    text.len() >= 10 && text.bytes().zip(*b"0000-00-00").all(fits)
}

/// Nanoseconds since the epoch of an RFC 3339 date, whose time and zone are optional.
pub fn date_nanos(text: &str) -> Option<i128> {
    if !starts_with_date(text) {
        return None;
    }
    let pieces = Pieces::parse(text).ok()?;
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => offset,
        None if pieces.time_zone_annotation().is_some() => return None,
        None => Offset::UTC,
    };
    // Civil arithmetic reaches 9999-12-31, the usual "never", which is past the last `Timestamp`.
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let since_epoch = civil.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH));
    Some(since_epoch.as_nanos() - i128::from(offset.seconds()) * 1000 * NANOS_PER_MILLI)
}

/// Reads `250ms`, `3s`, `1.5h`, `1h30m`, `7d` or `2w`.
pub fn parse_duration(text: &str) -> Result<Duration, Problem> {
    duration(text.trim()).ok_or_else(|| {
        let next_step = "Write a number and a unit (ms, s, m, h, d or w), such as 250ms, 3s or 1h30m.";
        Problem::new(ErrorCode::BadDuration, format!("\"{text}\" is not a duration"), next_step)
    })
}

fn duration(mut text: &str) -> Option<Duration> {
    let mut millis = 0u64;
    loop {
        let (number, rest) = text.split_at(text.find(|next: char| !next.is_ascii_digit() && next != '.')?);
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|next: char| !next.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let factor = match unit.to_ascii_lowercase().as_str() {
            "ms" => 1,
            "s" | "sec" => 1000,
            "m" | "min" => 60_000,
            "h" => 3_600_000,
            "d" => 86_400_000,
            "w" => 604_800_000,
            _ => return None,
        };
        millis = millis.checked_add(super::number::Decimal::parse(number)?.times(factor)?)?;
        text = rest.trim_start();
        if text.is_empty() {
            // Whole milliseconds in an `i64`, so that callers can do timestamp arithmetic.
            return i64::try_from(millis).is_ok().then(|| Duration::from_millis(millis));
        }
    }
}

/// UTC with milliseconds. A producer may send any number, so one that no calendar holds is given as it is.
pub fn format_rfc3339(ms: i64) -> String {
    Timestamp::from_millisecond(ms).map_or_else(|_| ms.to_string(), |timestamp| format!("{timestamp:.3}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAY_FIRST: i64 = 1_714_521_600_000;

    #[test]
    fn every_form_of_time_is_read() {
        for (text, after_midnight) in [
            ("2024-05-01", 0),
            (" 2024-05-01 00:01 ", 60_000),
            ("2024-05-01t00:00:01.5z", 1500),
            ("2024-05-01T02:00:00+02:00", 0),
            ("2024-05-01T00:00:00.0001Z", 1),
            ("1714521600007", 7),
            ("now", 0),
            ("-15m", -900_000),
            ("+1h30m", 5_400_000),
        ] {
            assert_eq!(parse_time(text, MAY_FIRST), Ok(MAY_FIRST + after_midnight), "{text}");
        }
        assert_eq!(parse_time("9999-12-31T23:59:59Z", 0), Ok(253_402_300_799_000));
    }

    #[test]
    fn a_bad_time_says_what_to_write() {
        for text in
            ["", "yesterday", "2024-13-01", "2024-02-30", "01/02/2024", "-", "é", "2024-05-01T00:00[Asia/Tokyo]"]
        {
            assert_eq!(parse_time(text, 0).unwrap_err().code, "bad_time", "{text}");
        }
        assert!(parse_time("15m", 0).unwrap_err().next_step.to_string().contains("-15m"));
    }

    #[test]
    fn durations_need_a_unit() {
        let millis =
            ["250ms", "3s", "5 m", "1h30m", "1.5H", "7d"].map(|text| parse_duration(text).unwrap().as_millis());
        assert_eq!(millis, [250, 3000, 300_000, 5_400_000, 5_400_000, 604_800_000]);
        for text in ["", "5", "s", "-1s", "1h30", "1y", "99999999999999999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn any_timestamp_can_be_shown() {
        assert_eq!(format_rfc3339(MAY_FIRST), "2024-05-01T00:00:00.000Z");
        assert_eq!(format_rfc3339(-1), "1969-12-31T23:59:59.999Z");
        assert_eq!(format_rfc3339(i64::MAX), "9223372036854775807");
    }
}
