//! Counts, sizes and spans of time in a few cells.

use std::time::Duration;

/// `212`, `4.1k`, `38k`, `1.2M`.
pub fn count(number: u64) -> String {
    scaled(number, ["", "k", "M", "G", "T", "P", "E"])
}

/// `512 B`, `5.0 MB`, `566 MB`, in powers of ten.
pub fn size(bytes: u64) -> String {
    scaled(bytes, [" B", " kB", " MB", " GB", " TB", " PB", " EB"])
}

/// `12.5%`, from a share of 0 to 1. Only none is `0%`, and only all is `100%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        100.0 => "100%".into(),
        ..0.05 => "<0.1%".into(),
        99.95..100.0 => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// Rounds to the nearest, with one decimal below ten.
fn scaled(number: u64, units: [&str; 7]) -> String {
    let number = u128::from(number);
    let rounded = |divisor: u128| (number + divisor / 2) / divisor;
    let power = (0..6).find(|&power| rounded(1000u128.pow(power)) < 1000).unwrap_or(6);
    let divisor = 1000u128.pow(power);
    let unit = units[power as usize];
    match (power > 0).then(|| rounded(divisor / 10)) {
        Some(tenths) if tenths < 100 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        _ => format!("{}{unit}", rounded(divisor)),
    }
}

/// `38ms`, `4s`, `12m`, `3h`, `2d`, rounded down.
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        seconds @ 1..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_roll_over_into_the_next_unit() {
        let counts = [0, 999, 1000, 4149, 9950, 38_200, 999_499, 999_500, 1_200_000, u64::MAX].map(count);
        assert_eq!(counts, ["0", "999", "1.0k", "4.1k", "10k", "38k", "999k", "1.0M", "1.2M", "18E"]);
        assert_eq!([512, 5_000_000, 566_000_000].map(size), ["512 B", "5.0 MB", "566 MB"]);
        let spans = [38, 4900, 59_999, 720_000, 10_800_000, 172_800_000].map(Duration::from_millis).map(span);
        assert_eq!(spans, ["38ms", "4s", "59s", "12m", "3h", "2d"]);
    }
}
