//! Times that count from now: `-15m`, `2 hours ago`, Grafana's `now-1d/d` and SQL's `now() - interval '1 hour'`.

use jiff::{Span, Timestamp, ZonedDateTime};

use super::{NANOS_PER_MILLI, Now, TimeForm, TypedTime, duration};

/// `text` has no quotes or brackets, and single spaces.
pub(super) fn read(text: &str, now: &Now) -> Option<TypedTime> {
    let (text, rounding) = text.split_once('/').map_or((text, None), |(text, unit)| (text, Some(unit)));
    let anchored = strip_word(text, "now").or_else(|| strip_word(text, "current_timestamp"));
    let millis = match anchored {
        Some("") => now.millis,
        Some(shift) => shifted(shift, now)?,
        None if rounding.is_some() => return None,
        None if text.starts_with(['+', '-']) => shifted(text, now)?,
        None => {
            let before = ["last", "past", "ago"].into_iter().find_map(|word| strip_word(text, word));
            shifted(&format!("-{}", before.or_else(|| text.strip_suffix("ago")).unwrap_or(text)), now)?
        }
    };
    match rounding {
        None => Some(TypedTime::instant(i128::from(millis) * NANOS_PER_MILLI, TimeForm::Relative)),
        Some(unit) => rounded(&zoned(millis, now)?, unit),
    }
}

/// What follows a word, in any case.
pub(super) fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then(|| rest.trim_start())
}

fn zoned(millis: i64, now: &Now) -> Option<ZonedDateTime> {
    Some(Timestamp::from_millisecond(millis).ok()?.to_zoned_datetime(now.zone.clone()))
}

/// `shift` is a sign and a length.
fn shifted(shift: &str, now: &Now) -> Option<i64> {
    let sign = if shift.starts_with('-') { -1 } else { 1 };
    let length = shift.strip_prefix(['+', '-'])?.trim();
    let length = strip_word(length, "interval").unwrap_or(length);
    match months(length) {
        Some(months) => {
            let span = Span::new().try_months(sign * months).ok()?;
            Some(zoned(now.millis, now)?.checked_add(span).ok()?.timestamp().as_millisecond())
        }
        None => now.millis.checked_add(sign * duration::millis(length)?),
    }
}

/// Months and years follow the calendar.
fn months(length: &str) -> Option<i64> {
    let (count, unit) = length.split_at(length.find(|next: char| !next.is_ascii_digit())?);
    let each = match unit.trim().to_ascii_lowercase().as_str() {
        _ if unit == "M" => 1,
        "mo" | "month" | "months" => 1,
        "y" | "year" | "years" => 12,
        _ => return None,
    };
    count.parse::<i64>().ok()?.checked_mul(each)
}

/// The minute, hour, day, week, month or year in which a time lies. Weeks start on Monday.
fn rounded(time: &ZonedDateTime, unit: &str) -> Option<TypedTime> {
    let date = time.date();
    let days_into_week = Span::new().days(date.weekday().to_monday_zero_offset());
    let (start, length) = match unit {
        "m" => (date.at(time.hour(), time.minute(), 0, 0), Span::new().minutes(1)),
        "h" => (date.at(time.hour(), 0, 0, 0), Span::new().hours(1)),
        "d" => (date.at(0, 0, 0, 0), Span::new().days(1)),
        "w" => (date.checked_sub(days_into_week).ok()?.at(0, 0, 0, 0), Span::new().weeks(1)),
        "M" => (date.first_of_month().at(0, 0, 0, 0), Span::new().months(1)),
        "y" => (date.first_of_year().at(0, 0, 0, 0), Span::new().years(1)),
        _ => return None,
    };
    // It keeps the time's own offset in an hour that the clocks repeat.
    let start = time.with().date(start.date()).time(start.time()).build().ok()?;
    let end = start.checked_add(length).ok()?.timestamp().as_nanosecond();
    Some(TypedTime { end, ..TypedTime::instant(start.timestamp().as_nanosecond(), TimeForm::Rounded) })
}
