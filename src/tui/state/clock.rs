//! The time as of the latest event, and the zone that times are shown in.

use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::model::time::Now;

/// One point in time, by the steady clock and by the wall clock.
#[derive(Clone, Copy)]
pub struct Moment {
    pub instant: Instant,
    pub epoch_millis: i64,
}

/// The only clock that the state and the views read.
pub struct Clock {
    pub now: Moment,
    pub local_zone: TimeZone,
    pub shows_local: bool,
    /// While an export is drawn. Its reader knows neither the day nor the zone, so every time is then in full.
    pub is_exporting: bool,
}

impl Clock {
    pub fn age(&self, then: Instant) -> Duration {
        self.now.instant.saturating_duration_since(then)
    }

    pub fn zone(&self) -> TimeZone {
        if self.shows_local { self.local_zone.clone() } else { TimeZone::UTC }
    }

    /// What a typed time is read against.
    pub fn here(&self) -> Now {
        Now { millis: self.now.epoch_millis, zone: self.zone() }
    }

    /// `None` for a number that no calendar holds, which a producer is free to send.
    pub fn zoned(&self, millis: i64) -> Option<ZonedDateTime> {
        Timestamp::from_millisecond(millis).ok().map(|time| time.to_zoned_datetime(self.zone()))
    }

    pub fn format(&self, millis: i64, pattern: &str) -> String {
        let pattern = if self.is_exporting { "%Y-%m-%dT%H:%M:%S%.3f%:z" } else { pattern };
        self.zoned(millis).map_or_else(|| millis.to_string(), |time| time.strftime(pattern).to_string())
    }

    pub fn in_full(&self, millis: i64) -> String {
        self.format(millis, if millis % 1000 == 0 { "%Y-%m-%d %H:%M:%S %Z" } else { "%Y-%m-%d %H:%M:%S%.3f %Z" })
    }
}
