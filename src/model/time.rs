//! Times as users write them, as records hold them, and as klane prints them.

mod calendar;
mod duration;
mod relative;
#[cfg(test)]
mod tests;
mod typed;
mod zone;

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::number::Decimal;
pub use duration::parse_duration;
pub use typed::{TimeForm, TypedTime, not_a_time, parse_span, parse_time, recent_time};
pub use zone::{Now, show_local_times};

pub const NANOS_PER_MILLI: i128 = 1_000_000;
pub const NANOS_PER_SECOND: i128 = 1000 * NANOS_PER_MILLI;

/// The units of an epoch time: how many digits it has from 1973 to 5138, and the power of ten that gives nanoseconds.
pub const EPOCH_UNITS: [(RangeInclusive<i32>, i32); 4] = [(9..=11, 9), (12..=14, 6), (15..=17, 3), (18..=20, 0)];

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Whether text starts as `2024-05-01` does, whatever follows.
pub fn starts_with_date(text: &str) -> bool {
    let fits = |(byte, shape): (u8, u8)| if shape == b'-' { byte == b'-' } else { byte.is_ascii_digit() };
    text.len() >= 10 && text.bytes().zip(*b"0000-00-00").all(fits)
}

/// Nanoseconds since the epoch of an RFC 3339 date, whose time and zone are optional. With no zone it is UTC.
pub fn date_nanos(text: &str) -> Option<i128> {
    let (civil, offset) = date_and_offset(text)?;
    Some(civil_nanos(civil, offset.unwrap_or(Offset::UTC)))
}

/// An RFC 3339 date, with its offset if it has one.
pub fn date_and_offset(text: &str) -> Option<(DateTime, Option<Offset>)> {
    if !starts_with_date(text) {
        return None;
    }
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    (offset.is_some() || pieces.time_zone_annotation().is_none()).then_some((civil, offset))
}

/// Civil arithmetic reaches 9999-12-31, the usual "never", which is past the last `Timestamp`.
pub fn civil_nanos(civil: DateTime, offset: Offset) -> i128 {
    let since_epoch = civil.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH));
    since_epoch.as_nanos() - i128::from(offset.seconds()) * NANOS_PER_SECOND
}

/// An epoch time in seconds, milliseconds, microseconds or nanoseconds, which its size tells apart.
pub fn epoch_nanos(text: &str) -> Option<i128> {
    let power_for = |digits: i32| EPOCH_UNITS.iter().find(|(lengths, _)| lengths.contains(&digits)).map(|unit| unit.1);
    // A scan may ask this of every record, and most such numbers are whole.
    if let Ok(whole) = text.parse::<u64>() {
        let power = power_for(whole.checked_ilog10()? as i32 + 1)?;
        return Some(i128::from(whole) * i128::from(10u32.pow(power as u32)));
    }
    let number = Decimal::parse(text)?;
    number.shifted(power_for(number.whole_digits()?)?)
}

/// UTC with milliseconds. A producer may send any number, so one that no calendar holds is given as it is.
pub fn format_rfc3339(ms: i64) -> String {
    Timestamp::from_millisecond(ms).map_or_else(|_| ms.to_string(), |timestamp| format!("{timestamp:.3}"))
}

/// The same in the zone that the config file chose, for a person to read.
pub fn format_shown(ms: i64) -> String {
    Now::from(ms).format(ms)
}
