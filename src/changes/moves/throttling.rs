//! Chooses the throttle for a plan's moves, and says what it means for them.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::layout::Move;
use super::survey::{Survey, largest};
use super::traffic::{self, Transfer};
use crate::changes::throttles::{Throttle, ThrottleConfigs};
use crate::changes::{Changes, PlanSummary, listed, usage};
use crate::model::{Named, Problem, advice, number, text};
use crate::projection::{Reassignment, ThrottleSide};

/// Below this Kafka's documentation says that a throttle is not kept to.
const LEAST_RATE: u64 = 1000;

/// How fast a plan's moves may copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrottleChoice {
    /// klane measures the partitions' traffic, and allows for it.
    #[default]
    Measured,
    /// Bytes per second on each broker.
    Rate(u64),
    Off,
}

impl FromStr for ThrottleChoice {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text.trim().to_ascii_lowercase().as_str() {
            "" | "auto" => Ok(Self::Measured),
            "none" | "off" => Ok(Self::Off),
            _ => parse_rate(text).map(Self::Rate),
        }
    }
}

/// Bytes per second from `50MB`, `50MB/s` or `50000000`.
pub fn parse_rate(text: &str) -> Result<u64, Problem> {
    let rate = number::parse_size(text.trim().trim_end_matches("/s").trim_end_matches("/S"));
    rate.filter(|rate| (LEAST_RATE..i64::MAX.unsigned_abs()).contains(rate))
        .ok_or_else(|| usage(format!("`{text}` is not a throttle"), "Give bytes per second from 1kB up, as in 50MB."))
}

fn per_second(bytes: u64) -> String {
    format!("{}/s", text::size(bytes))
}

/// A throttle, with the moves that it was chosen for.
pub struct ChosenThrottle {
    pub throttle: Throttle,
    pub rate: u64,
    /// What the brokers and topics have now.
    pub configs: ThrottleConfigs,
    /// The plan's own, and those under way, which share the brokers' rates with them.
    transfers: Vec<Transfer>,
}

fn planned(one: &Move) -> Transfer {
    let reassignment = Reassignment {
        replicas: [one.target.clone(), one.removing()].concat(),
        adding: one.adding(),
        removing: one.removing(),
    };
    let partition = &one.partition;
    Transfer { name: partition.name(), reassignment, leader: partition.leader, bytes: partition.size(), traffic: 0 }
}

/// Those of topics that the user may see.
pub fn under_way(survey: &Survey) -> Vec<Transfer> {
    let transfers = survey.moves.iter().filter_map(|(topic, id, reassignment)| {
        let leader = survey.topology.partition(topic, id)?.leader;
        let name = (topic.clone(), id);
        let logs = survey.sizes.get(&name).cloned().unwrap_or_default();
        let least = reassignment.adding.iter().map(|id| logs.get(id).copied().unwrap_or(0)).min()?;
        let bytes = largest(&logs).unwrap_or(0) - least;
        Some(Transfer { name, reassignment: reassignment.clone(), leader, bytes, traffic: 0 })
    });
    transfers.collect()
}

impl Changes {
    /// `None` if nothing is copied, or the user wants no throttle.
    pub(super) async fn throttle_for_moves(
        &self,
        survey: &Survey,
        moves: &[Move],
        choice: ThrottleChoice,
    ) -> Result<Option<ChosenThrottle>, Problem> {
        let own: Vec<Transfer> = moves.iter().filter(|one| !one.adding().is_empty()).map(planned).collect();
        let rate = match choice {
            _ if own.is_empty() => return Ok(None),
            ThrottleChoice::Off => return Ok(None),
            ThrottleChoice::Measured => None,
            ThrottleChoice::Rate(rate) => Some(rate),
        };
        self.choose_throttle(survey, own, under_way(survey), rate).await.map(Some)
    }

    pub(super) async fn choose_throttle(
        &self,
        survey: &Survey,
        own: Vec<Transfer>,
        others: Vec<Transfer>,
        given_rate: Option<u64>,
    ) -> Result<ChosenThrottle, Problem> {
        let own_count = own.len();
        let mut transfers = [own, others].concat();
        self.measure_traffic(survey, &mut transfers).await;
        let rate = given_rate.unwrap_or_else(|| traffic::default_rate(&transfers));
        let mut throttle = Throttle::default();
        for Transfer { name, reassignment, .. } in &transfers[..own_count] {
            throttle.add(name, reassignment, rate);
        }
        // A broker that is down takes no config, and sends nothing either.
        throttle.rates.retain(|(id, _), _| survey.brokers.get(id).is_some_and(|broker| broker.obstacle.is_none()));
        let configs = self.throttle_configs(&throttle.brokers(), &throttle.topics()).await?.require_all()?;

        // Whoever began a move chose its pace, so the default leaves that alone if it is enough for both.
        let enough = traffic::busiest(&transfers).saturating_mul(2);
        for (&(broker, side), wanted) in &mut throttle.rates {
            let is_shared = given_rate.is_none() && survey.moves.has_broker(broker);
            *wanted = configs.rate(broker, side).filter(|&rate| is_shared && rate > enough).unwrap_or(rate);
        }
        Ok(ChosenThrottle { throttle, rate, configs, transfers })
    }
}

impl ChosenThrottle {
    pub fn explain(&self, summary: &mut PlanSummary) {
        let rate = per_second(self.rate);
        let traffic = match traffic::busiest(&self.transfers) {
            0 => String::new(),
            busiest => format!(", of which new records take up to {}", per_second(busiest)),
        };
        let pace = match traffic::duration(&self.transfers, &self.throttle.rates) {
            Some(time) if time.as_secs() <= 1 => "That is enough to copy it at once.".to_owned(),
            Some(time) => format!("Copying takes about {}.", text::span(time)),
            None => "At this rate the moves CANNOT END while that traffic lasts.".to_owned(),
        };
        summary.add_note(format!("The throttle is {rate} on each broker{traffic}. {pace}"));

        let mut shared: BTreeMap<i32, u64> = BTreeMap::new();
        let mut replaced: BTreeMap<i32, u64> = BTreeMap::new();
        for (&(broker, side), &wanted) in &self.throttle.rates {
            shared.extend((wanted != self.rate).then_some((broker, wanted)));
            replaced.extend(self.rate_replaced(broker, side, wanted).map(|rate| (broker, rate)));
        }
        let in_words = |rates: BTreeMap<i32, u64>| {
            listed(rates.into_iter().map(|(broker, rate)| format!("{} on broker {broker}", per_second(rate))))
        };
        if !shared.is_empty() {
            let words = format!("They share the throttle of the moves under way: {}. ", in_words(shared));
            summary.add_note(advice![words, Named::SetThrottle, " changes it."]);
        }
        if !replaced.is_empty() {
            summary.add_note(format!("It replaces {}.", in_words(replaced)));
        }
        summary.add_note("klane removes its throttle when the moves end, and restores any that someone else had set.");
    }

    fn rate_replaced(&self, broker: i32, side: ThrottleSide, wanted: u64) -> Option<u64> {
        self.configs.rate(broker, side).filter(|&rate| rate != wanted)
    }
}
