//! The one parser for a time that somebody typed, in a flag, a query, a prompt or a form.

use jiff::tz::Offset;

use super::relative::strip_word;
use super::{NANOS_PER_MILLI, NANOS_PER_SECOND, Now, calendar, date_nanos, duration, epoch_nanos, relative};
use crate::model::{ErrorCode, Problem};

/// JavaScript's dates, which end in their zone's full name, are the longest.
const MAX_BYTES: usize = 120;
const HALF_A_DAY_MS: i64 = 12 * 3_600_000;
const YEAR_MS: i64 = 365 * 86_400_000;

/// A time that was typed. A date stands for a whole day, and `14:13` for a minute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedTime {
    /// Its start, since the epoch.
    pub nanos: i128,
    /// Exclusive. For an instant, it is the start.
    pub end: i128,
    /// The offset of a time with no zone that it is compared with, so that two wall clocks compare as they read.
    pub wall_offset: Offset,
    pub form: TimeForm,
}

/// What a typed time depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeForm {
    /// It is the same for everybody, on any day.
    Fixed,
    /// A date that lacks its zone or its year, or a word such as `yesterday`.
    Dated,
    /// A time of day alone, which is the latest such moment.
    OfDay,
    /// So long before or after now.
    Relative,
    /// `now/d`. As in Grafana, a range that ends with it takes in all of that day.
    Rounded,
}

impl TypedTime {
    pub(super) fn instant(nanos: i128, form: TimeForm) -> Self {
        Self { nanos, end: nanos, wall_offset: Offset::UTC, form }
    }

    /// `None` if the text is no time. It fails for one that could mean two.
    pub fn read(text: &str, now: &Now) -> Result<Option<Self>, Problem> {
        if text.len() > MAX_BYTES {
            return Ok(None);
        }
        let text = tidied(text);
        if let Some(question) = duration::months_or_minutes(&text) {
            return Err(Problem::new(ErrorCode::BadTime, question, "Write m for minutes, or mo for months."));
        }
        let text = spelled_out(&text).unwrap_or(text);
        if let Some(time) = epoch(&text).or_else(|| relative::read(&text, now)) {
            return Ok(Some(time));
        }
        // What is left of ISO 8601, such as a leap second.
        let has_zone = text.get(10..).is_some_and(|clock| clock.contains(['+', '-', 'z', 'Z']));
        let unusual = || date_nanos(&text).filter(|_| has_zone).map(|nanos| Self::instant(nanos, TimeForm::Fixed));
        Ok(calendar::read(&text.to_lowercase(), now).transpose()?.or_else(unusual))
    }

    /// For the end of a range. A time of day that comes within 12 hours of the start's is the one that follows it.
    pub fn read_after(text: &str, start: Option<Self>, now: &Now) -> Result<Option<Self>, Problem> {
        let time = Self::read(text, now)?;
        let has_clock = |start: &Self| {
            !matches!(start.form, TimeForm::Relative | TimeForm::Rounded)
                && start.end - start.nanos <= 60 * NANOS_PER_SECOND
        };
        let is_of_day = time.is_some_and(|time| time.form == TimeForm::OfDay);
        let Some(start) = start.filter(|start| is_of_day && has_clock(start)) else { return Ok(time) };
        let later = Now { millis: start.millis().saturating_add(HALF_A_DAY_MS), zone: now.zone.clone() };
        Ok(Self::read(text, &later)?.filter(|next| next.nanos > start.nanos).or(time))
    }

    /// Rounding up keeps both an inclusive start and an exclusive end exact over whole milliseconds.
    pub fn millis(self) -> i64 {
        let millis = (self.nanos + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI);
        millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The instant at which it is over.
    pub fn ending(self) -> Self {
        Self { nanos: self.end, ..self }
    }
}

/// Epoch milliseconds.
pub fn parse_time(text: &str, now: impl Into<Now>) -> Result<i64, Problem> {
    Ok(TypedTime::read(text, &now.into())?.ok_or_else(|| not_a_time(text))?.millis())
}

/// The epoch milliseconds of `since` and `until`. A problem's cause starts with the one's name, after `prefix`.
pub fn parse_span(
    prefix: &str,
    since: Option<&str>,
    until: Option<&str>,
    now: &Now,
) -> Result<(Option<i64>, Option<i64>), Problem> {
    let read = |name: &str, text: &str, start| {
        let time = TypedTime::read_after(text, start, now).and_then(|time| time.ok_or_else(|| not_a_time(text)));
        time.map_err(|problem| Problem { cause: format!("{prefix}{name}: {}", problem.cause), ..problem })
    };
    let since = since.map(|text| read("since", text, None)).transpose()?;
    let until = until.map(|text| read("until", text, since)).transpose()?;
    let until = until.map(|until| if until.form == TimeForm::Rounded { until.ending() } else { until });
    Ok((since.map(TypedTime::millis), until.map(TypedTime::millis)))
}

pub fn not_a_time(text: &str) -> Problem {
    let next_step =
        "Write 2024-05-01, 2024-05-01T12:30:00Z, 12:30, yesterday, an epoch time, or a time ago such as -15m.";
    Problem::new(ErrorCode::BadTime, format!("\"{text:.MAX_BYTES$}\" is not a time"), next_step)
}

/// For a number that was given as an offset: the time that it would be, if that lies in the years around now.
pub fn recent_time(number: i64, now: impl Into<Now>) -> Option<i64> {
    let now = now.into();
    let recent = now.millis - 10 * YEAR_MS..now.millis + YEAR_MS;
    parse_time(&number.to_string(), now).ok().filter(|millis| recent.contains(millis))
}

/// Without the quotes, brackets, odd spaces and SQL words that get copied with a time.
fn tidied(text: &str) -> String {
    let text = text.trim();
    let text = text.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')).unwrap_or(text);
    let text = text.split_once(" (").filter(|(time, _)| time.contains(':')).map_or(text, |(time, _)| time);
    let text = text.replace('−', "-").replace(['"', '\'', '“', '”', '‘', '’', '(', ')'], " ");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let literal = ["timestamp ", "datetime ", "date ", "@"].into_iter().find_map(|word| strip_word(&text, word));
    literal.unwrap_or(&text).into()
}

/// `20260921`, `202609211413` or `20260921T141320Z` with its separators. As epoch times, none would be near today.
fn spelled_out(text: &str) -> Option<String> {
    let (date, rest) = text.split_at_checked(8)?;
    let rest = rest.strip_prefix(['T', 't', '_', '-', ' ']).unwrap_or(rest);
    let (clock, zone) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let year: i16 = date.get(..4).filter(|_| date.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()?;
    let least_year = if clock.is_empty() { 1970 } else { 2000 };
    if !(least_year..2100).contains(&year) {
        return None;
    }
    let date = format!("{year}-{}-{}", &date[4..6], &date[6..]);
    match clock.len() {
        0 if zone.is_empty() => Some(date),
        4 => Some(format!("{date} {}:{}{zone}", &clock[..2], &clock[2..])),
        6 => Some(format!("{date} {}:{}:{}{zone}", &clock[..2], &clock[2..4], &clock[4..])),
        _ if zone.starts_with(':') => Some(format!("{date} {rest}")),
        _ => None,
    }
}

/// A number too small for any unit is milliseconds, as a record's timestamp is.
fn epoch(text: &str) -> Option<TypedTime> {
    let small = || text.parse::<i64>().ok().map(|millis| i128::from(millis) * NANOS_PER_MILLI);
    let time = TypedTime::instant(epoch_nanos(text).or_else(small)?, TimeForm::Fixed);
    let is_seconds = text.parse::<i128>().is_ok_and(|seconds| seconds > 0 && time.nanos / NANOS_PER_SECOND == seconds);
    Some(TypedTime { end: time.nanos + if is_seconds { NANOS_PER_SECOND } else { 0 }, ..time })
}
