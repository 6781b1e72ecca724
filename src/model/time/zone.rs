//! The zone that times are shown and typed in.

use std::sync::OnceLock;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::format_rfc3339;

/// Like the wall clock, it belongs to the process.
static LOCAL_ZONE: OnceLock<TimeZone> = OnceLock::new();

/// Those that mean one offset everywhere, in hours. CST, IST and BST each mean several.
const ABBREVIATIONS: [(&str, i8); 22] = [
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("msk", 3),
    ("sgt", 8),
    ("jst", 9),
    ("kst", 9),
    ("aest", 10),
    ("aedt", 11),
    ("edt", -4),
    ("est", -5),
    ("mdt", -6),
    ("mst", -7),
    ("pdt", -7),
    ("pst", -8),
];

/// From now on, times are shown and read in this host's zone instead of UTC.
pub fn show_local_times() {
    LOCAL_ZONE.get_or_init(TimeZone::system);
}

/// What a typed time is read against: the present moment, and the zone on screen.
#[derive(Clone, Debug)]
pub struct Now {
    pub millis: i64,
    pub zone: TimeZone,
}

/// In the zone that the config file chose.
impl From<i64> for Now {
    fn from(millis: i64) -> Self {
        Self { millis, zone: LOCAL_ZONE.get().cloned().unwrap_or(TimeZone::UTC) }
    }
}

impl Now {
    /// Any time in this zone, as RFC 3339 with milliseconds.
    pub fn format(&self, millis: i64) -> String {
        match Timestamp::from_millisecond(millis).map(|time| (time, self.zone.to_offset(time))) {
            Ok((time, offset)) if offset != Offset::UTC => format!("{:.3}", time.display_with_offset(offset)),
            _ => format_rfc3339(millis),
        }
    }

    /// An offset such as `+0200` or `UTC-5`, a name such as `Europe/Paris`, or an abbreviation. All in lower case.
    pub(super) fn zone_named(&self, word: &str) -> Option<TimeZone> {
        let signed = word.strip_prefix("utc").or_else(|| word.strip_prefix("gmt")).unwrap_or(word);
        let usual = || ABBREVIATIONS.iter().find(|(name, _)| *name == word).map(|(_, hours)| Offset::constant(*hours));
        match numeric_offset(signed).or_else(|| self.own_offset_named(word)).or_else(usual) {
            Some(offset) => Some(TimeZone::fixed(offset)),
            None => word.contains('/').then(|| TimeZone::get(word).ok()).flatten(),
        }
    }

    /// The screen shows abbreviations, so its zone's own can be typed back, in summer and in winter.
    fn own_offset_named(&self, abbreviation: &str) -> Option<Offset> {
        const QUARTER_MS: i64 = 91 * 86_400_000;
        let seasons = (0..4).filter_map(|back| Timestamp::from_millisecond(self.millis - back * QUARTER_MS).ok());
        let mut offsets = seasons.map(|time| self.zone.to_offset_info(time));
        offsets.find(|info| info.abbreviation().eq_ignore_ascii_case(abbreviation)).map(|info| info.offset())
    }
}

/// `+2`, `+02`, `+0200` or `+02:00`.
fn numeric_offset(word: &str) -> Option<Offset> {
    let digits = word.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let hours = hours.parse::<u8>().ok().filter(|hours| *hours <= 18)?;
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if word.starts_with('-') { -seconds } else { seconds }).ok()
}
