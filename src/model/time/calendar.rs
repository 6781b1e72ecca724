//! Dates and times of day, as ISO 8601, logs, `date`, Kibana and people write them.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Span, Timestamp};
use regex::{Captures, Regex};

use super::{NANOS_PER_SECOND, Now, TimeForm, TypedTime, civil_nanos};
use crate::model::{ErrorCode, Problem};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let with_minutes = r":(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,:](?<fraction>[0-9]{1,9}))?)?";
    let clock = format!("(?:^|[ t_:,])(?<hour>[0-9]{{1,2}})(?:{with_minutes}(?: ?(?<half>[ap])m)?| ?(?<bare>[ap])m)");
    Regex::new(&clock).expect("the pattern is fixed")
});

/// A time as it was written, before a missing date or zone is filled in.
struct WrittenTime<'a> {
    date: Vec<&'a str>,
    /// With the nanoseconds that its last digit stands for. A fraction makes it an instant.
    clock: Option<(Time, i128)>,
    /// The first one decides. Java and Go write an offset and then a name.
    zones: Vec<TimeZone>,
    /// Whether the zone is a bare offset or abbreviation, which says nothing of other times.
    has_bare_offset: bool,
}

/// `text` is in lower case, with single spaces. `None` if it is no date or time of day.
pub(super) fn read(text: &str, now: &Now) -> Option<Result<TypedTime, Problem>> {
    let written = split(text, now)?;
    let zone = written.zones.first().unwrap_or(&now.zone);
    let present = zone.to_datetime(Timestamp::from_millisecond(now.millis).ok()?);
    let time = written.clock.map_or(Time::midnight(), |(time, _)| time);
    let (date, form) = match written.date.as_slice() {
        [] if written.clock.is_none() => return None,
        [] if time <= present.time() => (present.date(), TimeForm::OfDay),
        [] => (present.date().yesterday().ok()?, TimeForm::OfDay),
        words => match date_of(words, present.date(), text)? {
            Ok(date) => (date, TimeForm::Dated),
            Err(question) => return Some(Err(question)),
        },
    };
    Some(place(date.to_datetime(time), zone, &written, form))
}

fn split<'a>(text: &'a str, now: &Now) -> Option<WrittenTime<'a>> {
    let (before, clock, after) = match CLOCK.captures(text) {
        Some(found) => {
            let whole = found.get(0)?;
            (&text[..whole.start()], Some(clock_of(&found)?), &text[whole.end()..])
        }
        None => match text.rsplit_once(' ') {
            Some((before, last)) if now.zone_named(last).is_some() => (before, None, last),
            _ => (text, None, ""),
        },
    };
    let mut written =
        WrittenTime { date: date_words(before).collect(), clock, zones: Vec::new(), has_bare_offset: false };
    for word in after.split([' ', ',', '[', ']']).filter(|word| !word.is_empty()) {
        match now.zone_named(word) {
            Some(zone) => written.zones.push(zone),
            None if word.starts_with(char::is_alphanumeric) => written.date.extend(date_words(word)),
            None => return None,
        }
    }
    written.has_bare_offset = !written.zones.is_empty() && !after.contains(['/', '[']);
    Some(written)
}

fn date_words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '-', '/', '.', ',', '@']).filter(|word| !matches!(*word, "" | "at"))
}

fn clock_of(found: &Captures) -> Option<(Time, i128)> {
    let part = |name| found.name(name).map(|part| part.as_str());
    let number = |name| part(name).unwrap_or("0").parse::<i8>().ok();
    let hour = match (number("hour")?, part("half").or(part("bare"))) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + if half == "p" { 12 } else { 0 },
        _ => return None,
    };
    let nanos = format!("{:0<9}", part("fraction").unwrap_or_default()).parse().ok()?;
    let seconds = match (part("fraction"), part("second")) {
        (Some(_), _) => 0,
        (None, Some(_)) => 1,
        (None, None) => 60,
    };
    Some((Time::new(hour, number("minute")?, number("second")?, nanos).ok()?, seconds * NANOS_PER_SECOND))
}

/// The place of a name among `names`, by its first three letters or more.
fn place_among(names: &[&str], word: &str) -> Option<i8> {
    let place = names.iter().position(|name| word.len() >= 3 && name.starts_with(word))?;
    place.try_into().ok()
}

fn date_of(words: &[&str], today: Date, text: &str) -> Option<Result<Date, Problem>> {
    let (weekdays, words): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|word| place_among(&WEEKDAYS, word).is_some());
    let date = match (words.as_slice(), weekdays.as_slice()) {
        (["today" | "current_date"], []) => Some(today),
        (["yesterday"], []) => today.yesterday().ok(),
        (["tomorrow"], []) => today.tomorrow().ok(),
        ([], [weekday]) => {
            let days_back = (today.weekday().to_monday_zero_offset() - place_among(&WEEKDAYS, weekday)?).rem_euclid(7);
            today.checked_sub(Span::new().days(days_back)).ok()
        }
        ([year, month, day], _) if year.len() == 4 && month.parse::<i8>().is_ok() && day.len() <= 2 => {
            Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
        }
        ([first, second, year], _) if year.len() == 4 && first.len() <= 2 && second.parse::<i8>().is_ok() => {
            let has_dots = text.contains(&format!("{first}.{second}."));
            return year_last(first.parse().ok()?, second.parse().ok()?, year.parse().ok()?, has_dots);
        }
        (words, _) => with_month_name(words, today),
    };
    date.map(Ok)
}

/// Those who write dots put the day first. With slashes, only a number above 12 tells.
fn year_last(first: i8, second: i8, year: i16, has_dots: bool) -> Option<Result<Date, Problem>> {
    let day_first = Date::new(year, second, first).ok();
    let month_first = Date::new(year, first, second).ok().filter(|_| !has_dots);
    match day_first.zip(month_first).filter(|(one, other)| one != other) {
        Some((one, other)) => {
            let cause = "the day and the month could be in either order";
            Some(Err(Problem::new(ErrorCode::BadTime, cause, format!("Write {one} or {other}."))))
        }
        None => day_first.or(month_first).map(Ok),
    }
}

/// A month's name, a day and perhaps a year, in any order. With no year it is the latest such day, as in syslog.
fn with_month_name(words: &[&str], today: Date) -> Option<Date> {
    let (mut year, mut month, mut day) = (None, None, None);
    for word in words {
        let digits = ["st", "nd", "rd", "th"].into_iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
        let is_repeated = match place_among(&MONTHS, word) {
            Some(place) => month.replace(place + 1).is_some(),
            None if word.len() == 4 && digits == *word => year.replace(word.parse::<i16>().ok()?).is_some(),
            None => day.replace(digits.parse::<i8>().ok()?).is_some(),
        };
        if is_repeated {
            return None;
        }
    }
    let (month, day) = (month?, day?);
    let is_to_come = (month, day) > (today.month(), today.day());
    Date::new(year.unwrap_or(today.year() - i16::from(is_to_come)), month, day).ok()
}

fn place(civil: DateTime, zone: &TimeZone, written: &WrittenTime, form: TimeForm) -> Result<TypedTime, Problem> {
    let offset_at = |civil| match zone.to_ambiguous_timestamp(civil).offset() {
        AmbiguousOffset::Unambiguous { offset } => (offset, None),
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => (before, Some(after)),
    };
    let (offset, other_offset) = offset_at(civil);
    if let Some(other) = other_offset.filter(|_| written.clock.is_some()) {
        let cause = format!("the clocks change around {civil}, so it is not one moment");
        return Err(Problem::new(
            ErrorCode::BadTime,
            cause,
            format!("Add the offset that you mean, {offset} or {other}."),
        ));
    }
    let nanos = civil_nanos(civil, offset);
    let end = match (written.clock, civil.tomorrow()) {
        (Some((_, length)), _) => nanos + length,
        (None, Ok(next_day)) => civil_nanos(next_day, offset_at(next_day).0),
        (None, Err(_)) => nanos + 86_400 * NANOS_PER_SECOND,
    };
    let is_fixed =
        !written.zones.is_empty() && written.date.iter().any(|word| word.len() == 4 && word.parse::<i16>().is_ok());
    Ok(TypedTime {
        nanos,
        end,
        wall_offset: if written.has_bare_offset { Offset::UTC } else { offset },
        form: if is_fixed { TimeForm::Fixed } else { form },
    })
}
