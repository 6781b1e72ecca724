//! How much to ask for: by what the read still needs, by the round trip, and by how fast replies come.

use std::time::Duration;

use crate::kafka::client::FETCH_CONNECTIONS_PER_BROKER;

/// What one read may have asked for or be holding, from all brokers together.
pub const MOST_BYTES_IN_FLIGHT: usize = 48_000_000;
/// Enough to keep the cores busy where the round trip takes no time.
const NEAR_BYTES_IN_FLIGHT: usize = 12_000_000;
const NEAR_CONNECTIONS: usize = 4;
const FIRST_BYTES_IN_FLIGHT: usize = 12_000_000;
const LEAST_BYTES_IN_FLIGHT: usize = 256_000;
/// More than the threads of a scan can test in a second. The bytes in flight cover a round trip at this rate.
const FULL_RATE: f64 = 1.5e9;
/// Smaller requests are not worth a further connection.
const WORTHWHILE_BYTES: usize = 2_000_000;
/// Replies that take longer show a slow link, on which more in flight would only delay the first records.
const SLOW_REPLY: Duration = Duration::from_secs(1);

/// How a log's offsets turn into bytes, as its last reply showed.
#[derive(Clone, Copy, Debug)]
pub struct Density {
    bytes_per_offset: f64,
    pub batch_bytes: usize,
}

impl Density {
    /// Until a reply has come.
    pub const GUESS: Self = Self { bytes_per_offset: 512.0, batch_bytes: 32_000 };
    /// Sizes vary, and a fetch that falls short costs a round trip.
    const MARGIN: f64 = 1.05;

    pub fn new(bytes: usize, offsets: u64, batch_bytes: usize) -> Self {
        Self { bytes_per_offset: bytes as f64 / offsets.max(1) as f64, batch_bytes }
    }

    /// To fetch this many offsets, with the parts of the first and the last batch that lie outside them.
    pub fn bytes_for(self, offsets: u64) -> usize {
        let outside = if offsets > 1 { 2 * self.batch_bytes } else { self.batch_bytes };
        ((offsets as f64 * self.bytes_per_offset * Self::MARGIN) as usize).saturating_add(outside)
    }

    /// About how many offsets these bytes hold, and at least one.
    pub fn offsets_in(self, bytes: usize) -> i64 {
        ((bytes as f64 / self.bytes_per_offset / Self::MARGIN) as i64).max(1)
    }
}

/// The bytes that a read keeps in flight. They grow while replies come quickly, up to what fills the round trip.
pub struct FetchBudget {
    bytes: usize,
    most: usize,
    round_trip: Duration,
}

/// One broker's part of a [`FetchBudget`].
#[derive(Clone, Copy)]
pub struct BrokerBudget {
    pub bytes: usize,
    pub connections: usize,
    /// For what is sent ahead on one connection.
    pub connection_bytes: usize,
}

impl FetchBudget {
    pub fn new(most: usize, round_trip: Duration) -> Self {
        let filling = (round_trip.as_secs_f64() * FULL_RATE) as usize;
        let most = filling.clamp(NEAR_BYTES_IN_FLIGHT, MOST_BYTES_IN_FLIGHT).min(most.max(LEAST_BYTES_IN_FLIGHT));
        Self { bytes: FIRST_BYTES_IN_FLIGHT.min(most), most, round_trip }
    }

    /// Each broker has its own, so that a silent one holds up no other.
    pub fn share(&self, brokers: usize) -> BrokerBudget {
        let bytes = self.bytes / brokers.max(1);
        let most = if self.most > NEAR_BYTES_IN_FLIGHT { FETCH_CONNECTIONS_PER_BROKER } else { NEAR_CONNECTIONS };
        let connections = (bytes / WORTHWHILE_BYTES).clamp(2, most);
        BrokerBudget { bytes, connections, connection_bytes: bytes / connections }
    }

    pub fn observe(&mut self, bytes: usize, took: Duration) {
        let next = match took.saturating_sub(self.round_trip) {
            transfer if transfer > SLOW_REPLY => self.bytes / 2,
            transfer if transfer < SLOW_REPLY / 4 => self.bytes + 4 * bytes,
            _ => self.bytes,
        };
        self.bytes = next.clamp(LEAST_BYTES_IN_FLIGHT, self.most);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_broker_gets_more_in_flight_and_a_slow_link_less() {
        let settled = |round_trip_ms, reply_ms| {
            let mut budget = FetchBudget::new(usize::MAX, Duration::from_millis(round_trip_ms));
            (0..20).for_each(|_| budget.observe(2_000_000, Duration::from_millis(reply_ms)));
            (budget.share(1).bytes, budget.share(1).connections)
        };
        assert_eq!(settled(0, 2), (NEAR_BYTES_IN_FLIGHT, NEAR_CONNECTIONS));
        assert_eq!(settled(40, 50), (MOST_BYTES_IN_FLIGHT, FETCH_CONNECTIONS_PER_BROKER));
        assert_eq!(settled(40, 3_000), (LEAST_BYTES_IN_FLIGHT, 2));
    }
}
