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
    let (since, until) = time::parse_span(prefix, since, until, &time::now_ms().into())?;
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Problem::new(ErrorCode::Usage, format!("{prefix}since is later than {prefix}until"), "Swap them."));
    }
    Ok((since, until))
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
