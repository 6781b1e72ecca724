//! Lengths of time.

use std::time::Duration;

use jiff::SignedDuration;

use crate::model::number::Decimal;
use crate::model::{ErrorCode, Problem};

/// Reads `250ms`, `3s`, `1.5h`, `1h30m`, `7d`, `2w`, `5 minutes` or `PT5M`.
pub fn parse_duration(text: &str) -> Result<Duration, Problem> {
    if let Some(question) = months_or_minutes(text) {
        return Err(Problem::new(ErrorCode::BadDuration, question, "Write m for minutes, or days such as 30d."));
    }
    millis(text.trim()).map(|millis| Duration::from_millis(millis.unsigned_abs())).ok_or_else(|| {
        let next_step = "Write a number and a unit (ms, s, m, h, d or w), such as 250ms, 3s or 1h30m.";
        Problem::new(ErrorCode::BadDuration, format!("\"{text}\" is not a duration"), next_step)
    })
}

/// `1M` is a month to Grafana and Elasticsearch, and a minute where case does not count.
pub(super) fn months_or_minutes(text: &str) -> Option<String> {
    let number = text.trim().strip_suffix("ago").unwrap_or(text).trim().strip_suffix('M')?;
    Decimal::parse(number.trim()).map(|_| format!("\"{text}\" could mean months or minutes"))
}

/// Whole milliseconds in an `i64`, so that callers can do timestamp arithmetic.
pub(super) fn millis(mut text: &str) -> Option<i64> {
    if text.starts_with(['P', 'p']) {
        return text.parse::<SignedDuration>().ok()?.as_millis().try_into().ok();
    }
    let mut millis = 0u64;
    loop {
        let (number, rest) = text.split_at(text.find(|next: char| !next.is_ascii_digit() && next != '.')?);
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|next: char| !next.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let factor = match unit.to_ascii_lowercase().as_str() {
            "ms" | "millis" | "millisecond" | "milliseconds" => 1,
            "s" | "sec" | "secs" | "second" | "seconds" => 1000,
            "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3_600_000,
            "d" | "day" | "days" => 86_400_000,
            "w" | "week" | "weeks" => 604_800_000,
            _ => return None,
        };
        millis = millis.checked_add(Decimal::parse(number)?.times(factor)?)?;
        text = rest.trim_start();
        if text.is_empty() {
            return millis.try_into().ok();
        }
    }
}
