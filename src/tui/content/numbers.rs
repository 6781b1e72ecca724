//! Numbers as people write them.

use std::time::Duration;

/// `1,204,551`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 gap`, `2 gaps`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { one } else { many })
}

/// In the largest unit that loses nothing, so that it can be read back.
pub fn exact_span(span: Duration) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| span.as_millis().is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{}{unit}", span.as_millis() / size)
}
