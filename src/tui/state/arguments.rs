//! Reads what follows a command's name.

use std::collections::BTreeSet;

use super::Clock;
use crate::model::{Advice, ErrorCode, Problem, time};
use crate::tui::files::suggest;

const MAX_PARTITIONS: usize = 100_000;
/// September 2001 in epoch milliseconds. No log is that long, so a larger number is a time.
const LEAST_EPOCH_MILLIS: i64 = 1_000_000_000_000;

/// Where `goto` leads.
#[derive(Debug, PartialEq, Eq)]
pub enum GotoTarget {
    Offset { partition: Option<i32>, offset: i64 },
    Time(i64),
}

/// A command that cannot be run as it was given.
pub fn bad_command(cause: impl Into<String>, next_step: impl Into<Advice>) -> Problem {
    Problem::new(ErrorCode::BadCommand, cause, next_step)
}

/// `1200`, `3@1200` as the inspector's title has it, or a time.
pub fn parse_goto(text: &str, clock: &Clock) -> Result<GotoTarget, Problem> {
    let number = |text: &str| text.trim().replace([',', '_'], "").parse::<i64>().ok().filter(|number| *number >= 0);
    let time = time::parse_time(text, clock.here()).map(GotoTarget::Time);
    if let Some((partition, offset)) = text.split_once('@').filter(|_| time.is_err()) {
        let partition = partition.trim().trim_start_matches(['p', 'P']).parse().ok().filter(|id| *id >= 0);
        return match (partition, number(offset)) {
            (Some(_), Some(offset)) => Ok(GotoTarget::Offset { partition, offset }),
            _ => Err(bad_command(format!("`{text}` is not a partition and an offset"), "Write them like 3@1200.")),
        };
    }
    match number(text) {
        Some(offset) if offset < LEAST_EPOCH_MILLIS => Ok(GotoTarget::Offset { partition: None, offset }),
        _ => time,
    }
}

/// `0,3-5`. Nothing, or `all`, lifts the limit.
pub fn parse_partitions(text: &str) -> Result<BTreeSet<i32>, Problem> {
    let mut chosen = BTreeSet::new();
    for part in text.split([',', ' ']).filter(|part| !part.is_empty() && !part.eq_ignore_ascii_case("all")) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let [first, last] = [first, last].map(|id| id.trim_start_matches(['p', 'P']).parse::<i32>().ok());
        let range = first.zip(last).filter(|(first, last)| (0..=*last).contains(first));
        let (first, last) =
            range.ok_or_else(|| bad_command(format!("`{part}` is not a partition"), "Write a list like 0,3-5."))?;
        if chosen.len() + last.abs_diff(first) as usize >= MAX_PARTITIONS {
            let cause = format!("That is over {MAX_PARTITIONS} partitions");
            return Err(bad_command(cause, "Give no list, to read them all."));
        }
        chosen.extend(first..=last);
    }
    Ok(chosen)
}

/// The name, if it is among these. While none is known, any may be right.
pub fn existing<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Result<String, Problem> {
    let known: Vec<&str> = known.collect();
    if known.is_empty() || known.contains(&name) {
        return Ok(name.to_owned());
    }
    let next_step = suggest(name, known.into_iter(), "Tab goes through those that are visible to you.");
    Err(bad_command(format!("There is no {noun} `{name}`"), next_step))
}

/// Splits at the commas and spaces that are outside quotes.
pub fn field_list(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let mut escaped = false;
    let separates = move |character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        matches!(character, ',' | ' ') && !quoted
    };
    text.split(separates).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::super::clock::Moment;
    use super::*;

    #[test]
    fn places_are_read_in_the_zone_on_screen() {
        let utc = |text| time::parse_time(text, 0).unwrap();
        let now = Moment { instant: std::time::Instant::now(), epoch_millis: utc("2024-05-01T12:00:00Z") };
        let clock = Clock { now, local_zone: TimeZone::fixed(offset(2)), shows_local: true, is_exporting: false };
        let cases = [
            ("1,200", GotoTarget::Offset { partition: None, offset: 1200 }),
            ("p3 @ 7", GotoTarget::Offset { partition: Some(3), offset: 7 }),
            ("-15m", GotoTarget::Time(utc("2024-05-01T11:45:00Z"))),
            ("9:30", GotoTarget::Time(utc("2024-05-01T07:30:00Z"))),
            ("23:00:01", GotoTarget::Time(utc("2024-04-30T21:00:01Z"))),
            ("2024-04-02 10:00", GotoTarget::Time(utc("2024-04-02T08:00:00Z"))),
            ("2024-04-02T10:00:00-01:00", GotoTarget::Time(utc("2024-04-02T11:00:00Z"))),
            ("1700000000000", GotoTarget::Time(1_700_000_000_000)),
        ];
        for (text, expected) in cases {
            assert_eq!(parse_goto(text, &clock), Ok(expected), "{text}");
        }
        assert!(parse_goto("x@1", &clock).is_err() && parse_goto("soon", &clock).is_err());
    }

    #[test]
    fn lists_of_partitions() {
        assert_eq!(parse_partitions("0, 3-5 p7"), Ok(BTreeSet::from([0, 3, 4, 5, 7])));
        assert_eq!(parse_partitions("all"), Ok(BTreeSet::new()));
        assert!(["-1", "5-3", "x", "0-2000000000"].iter().all(|text| parse_partitions(text).is_err()));
    }
}
