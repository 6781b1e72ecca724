//! From what somebody typed or sent to a request for records. A `prefix` is what stands before a parameter's name in a
//! message: `--` on the command line, and nothing elsewhere.

use crate::model::{ErrorCode, Named, Problem, advice, time};
use crate::payload::{ChosenSchema, FormatChoice, Formats, SchemaPlace};
use crate::query::Query;
use crate::records::{Order, ReadDeadline, ReadRequest, ReadStart, Selection};

pub const DEFAULT_PAGE: usize = 50;

/// A blank query is none, so that a script can pass a variable that may be empty.
pub fn optional_query(text: Option<&str>) -> Result<Option<Query>, Problem> {
    let text = text.filter(|text| !text.trim().is_empty());
    Ok(text.map(|text| Query::parse(text, time::now_ms())).transpose()?)
}

pub fn time_bounds(
    prefix: &str,
    since: Option<&str>,
    until: Option<&str>,
) -> Result<(Option<i64>, Option<i64>), Problem> {
    let now = time::now_ms();
    let moment = |name: &str, text: Option<&str>| {
        let parsed = text.map(|text| time::parse_time(text, now)).transpose();
        parsed.map_err(|problem| Problem { cause: format!("{prefix}{name}: {}", problem.cause), ..problem })
    };
    let (since, until) = (moment("since", since)?, moment("until", until)?);
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Problem::new(ErrorCode::Usage, format!("{prefix}since is later than {prefix}until"), "Swap them."));
    }
    Ok((since, until))
}

/// A named parameter's time. A time of day alone is the latest such moment in UTC.
pub fn moment(flag: &str, text: &str, now_ms: i64) -> Result<i64, Problem> {
    const DAY_MS: i64 = 86_400_000;
    let zero = if text.find(':') == Some(1) { "0" } else { "" };
    match time::parse_time(&format!("1970-01-01T{zero}{text}"), now_ms).ok().filter(|_| text.contains(':')) {
        Some(of_day) => Ok(now_ms - (now_ms - of_day).rem_euclid(DAY_MS)),
        None => time::parse_time(text, now_ms)
            .map_err(|problem| Problem { cause: format!("{flag}: {}", problem.cause), ..problem }),
    }
}

/// Formats that somebody other than klane's own user asks for, who must not get to read that user's files.
pub fn remote_formats(key: Option<&str>, value: Option<&str>) -> Result<Formats, Problem> {
    let choice = |text: Option<&str>| match text.map(str::parse).transpose()? {
        Some(FormatChoice::Schema(ChosenSchema { place: SchemaPlace::File(_), .. })) => {
            let next_step = "List it under `schemas` in klane's config file, and ask for type:NAME.";
            Err(Problem::new(ErrorCode::BadFormat, "a client cannot name a file as a format", next_step))
        }
        choice => Ok(choice.unwrap_or_default()),
    };
    Ok(Formats { key: choice(key)?, value: choice(value)?, ..Formats::default() })
}

pub fn paged(
    selection: Selection,
    oldest: bool,
    cursor: Option<&str>,
    limit: Option<usize>,
    deadline: ReadDeadline,
) -> Result<ReadRequest, Problem> {
    Ok(ReadRequest {
        selection,
        order: if oldest { Order::Oldest } else { Order::Newest },
        start: cursor.map_or(Ok(ReadStart::Edge), |cursor| cursor.parse().map(ReadStart::Cursor))?,
        limit,
        byte_limit: None,
        deadline,
    })
}

pub fn no_record(topic: &str, partition: i32, offset: i64) -> Problem {
    let next_step = advice![
        "It is past the end, a transaction's marker, aborted, or compacted away; ",
        Named::Topic,
        " shows the range."
    ];
    Problem::new(ErrorCode::NotFound, format!("{topic} p{partition} has no record at offset {offset}"), next_step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_the_latest_such_moment() {
        let utc = |text| time::parse_time(text, 0).unwrap();
        for (text, meant) in [
            ("3:00", "2024-05-01T03:00:00Z"),
            ("23:59:30", "2024-04-30T23:59:30Z"),
            ("03:00+02:00", "2024-05-01T01:00:00Z"),
            ("2024-04-02 10:00", "2024-04-02T10:00:00Z"),
        ] {
            assert_eq!(moment("--since", text, utc("2024-05-01T12:00:00Z")), Ok(utc(meant)), "{text}");
        }
        assert!(moment("--since", "25:00", 0).unwrap_err().cause.starts_with("--since"));
    }
}
