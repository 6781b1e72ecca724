//! A place between two pages, as text that a script can hand back.
//!
//! The text is URL-safe base64 of: the version; the order and direction; the query's hash; each topic's name hash, id
//! and partitions (id, boundary, floor); and a checksum.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::{LogId, Plan};
use super::window::Direction;
use super::{Order, Selection};
use crate::model::Problem;
use crate::projection::TopicId;

const VERSION: u8 = 1;
/// Room for 100,000 partitions.
const MOST_CHARACTERS: usize = 4_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(Arc<Parts>);

#[derive(Debug, PartialEq, Eq)]
struct Parts {
    order: Order,
    direction: Direction,
    query: u64,
    /// By the hash of the name.
    topics: BTreeMap<u64, TopicPlaces>,
}

#[derive(Debug, PartialEq, Eq)]
struct TopicPlaces {
    id: TopicId,
    /// `None` for a partition whose offsets have never been known.
    partitions: BTreeMap<i32, Option<Place>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Offsets below it lie on one side of the cursor, and the rest on the other.
    pub boundary: i64,
    /// The lowest offset that was there to be read, so that a later page can tell what expired meanwhile.
    pub floor: i64,
}

fn name_hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// The times are left out: a relative one means another moment on every page.
pub(super) fn query_hash(selection: &Selection) -> u64 {
    let query = selection.query.as_ref().map(|query| query.source());
    let partitions: Vec<String> = selection.partitions.iter().map(i32::to_string).collect();
    xxh3_64(format!("{}\n{}", partitions.join(","), query.unwrap_or_default()).as_bytes())
}

impl Cursor {
    /// `places` follows the plan's logs.
    pub(super) fn new(plan: &Plan, query: u64, order: Order, direction: Direction, places: &[Option<Place>]) -> Self {
        let empty = |id| TopicPlaces { id, partitions: BTreeMap::new() };
        let mut topics: BTreeMap<_, _> =
            plan.topics.iter().map(|topic| (name_hash(&topic.name), empty(topic.id))).collect();
        for (log, place) in plan.logs.iter().zip(places) {
            let topic = topics.entry(name_hash(&log.id.topic)).or_insert_with(|| empty(log.id.topic_id));
            topic.partitions.insert(log.id.partition, *place);
        }
        Self(Arc::new(Parts { order, direction, query, topics }))
    }

    pub(super) fn direction(&self) -> Direction {
        self.0.direction
    }

    pub(super) fn place(&self, log: &LogId) -> Option<Place> {
        // All that a partition added since then holds is newer than the cursor.
        let added = Some(Place { boundary: 0, floor: 0 });
        self.0.topics.get(&name_hash(&log.topic))?.partitions.get(&log.partition).copied().unwrap_or(added)
    }

    pub(super) fn check(&self, plan: &Plan, query: u64, order: Order) -> Result<(), Problem> {
        let mismatch = |cause: &str| {
            let next_step =
                "Repeat the topics, query, -p and order of the read that gave it, or start again without it.";
            Err(Problem::new("bad_cursor", format!("the cursor is for {cause}"), next_step))
        };
        let known = |name: &str| self.0.topics.get(&name_hash(name));
        if self.0.topics.len() != plan.topics.len() || plan.topics.iter().any(|topic| known(&topic.name).is_none()) {
            return mismatch("other topics");
        }
        if let Some(topic) = plan.topics.iter().find(|topic| known(&topic.name).is_some_and(|then| then.id != topic.id))
        {
            let cause = format!(
                "the cursor is for another `{}`: the topic was made again, or this is another cluster",
                topic.name
            );
            return Err(Problem::new("bad_cursor", cause, "Start again without it."));
        }
        match (self.0.query == query, self.0.order == order, order) {
            (false, ..) => mismatch("another query or other partitions"),
            (_, false, Order::Newest) => mismatch("oldest first"),
            (_, false, Order::Oldest) => mismatch("newest first"),
            _ => Ok(()),
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes =
            vec![VERSION, u8::from(self.0.order == Order::Oldest), u8::from(self.0.direction == Direction::Forward)];
        bytes.put_u64(self.0.query);
        for (name, topic) in &self.0.topics {
            bytes.put_u64(*name);
            bytes.put_slice(&topic.id.0);
            put_number(&mut bytes, topic.partitions.len() as u64);
            for (&partition, place) in &topic.partitions {
                put_number(&mut bytes, u64::from(partition.unsigned_abs()) << 1 | u64::from(place.is_some()));
                for offset in place.iter().flat_map(|place| [place.boundary, place.floor]) {
                    put_number(&mut bytes, offset.unsigned_abs());
                }
            }
        }
        bytes.extend(checksum(&bytes));
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut body, sum) = bytes.split_last_chunk()?;
        (checksum(body) == *sum && body.try_get_u8().ok()? == VERSION).then_some(())?;
        let order = if body.try_get_u8().ok()? == 1 { Order::Oldest } else { Order::Newest };
        let direction = if body.try_get_u8().ok()? == 1 { Direction::Forward } else { Direction::Backward };
        let query = body.try_get_u64().ok()?;
        let mut topics = BTreeMap::new();
        while !body.is_empty() {
            let (name, id) = (body.try_get_u64().ok()?, TopicId(body.try_get_u128().ok()?.to_be_bytes()));
            let mut partitions = BTreeMap::new();
            for _ in 0..take_number(&mut body)? {
                let tagged = take_number(&mut body)?;
                let place = match tagged & 1 {
                    1 => Some(Place { boundary: take_number(&mut body)?, floor: take_number(&mut body)? }),
                    _ => None,
                };
                partitions.insert(i32::try_from(tagged >> 1).ok()?, place);
            }
            topics.insert(name, TopicPlaces { id, partitions });
        }
        Some(Self(Arc::new(Parts { order, direction, query, topics })))
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_be_bytes()
}

/// Seven bits a byte, lowest first.
fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<i64> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let byte = bytes.try_get_u8().ok()?;
        number |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&URL_SAFE_NO_PAD.encode(self.encode()))
    }
}

impl FromStr for Cursor {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        // `jq .next` without `-r` leaves the quotes on.
        let text = text.trim().trim_matches('"');
        if text == "null" {
            return Err(Problem::new(
                "bad_cursor",
                "the cursor is null",
                "There is no further page in that direction.",
            ));
        }
        let bytes =
            Some(text).filter(|text| text.len() <= MOST_CHARACTERS).and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
        let bytes = bytes.unwrap_or_default();
        if bytes.split_last_chunk().is_some_and(|(body, sum)| checksum(body) == *sum && body.first() > Some(&VERSION)) {
            return Err(Problem::new(
                "bad_cursor",
                "the cursor comes from a newer klane",
                "Upgrade, or start again without it.",
            ));
        }
        Self::decode(&bytes).ok_or_else(|| {
            let next_step = "Give the whole `next` or `prev` of a summary, or start again without it.";
            Problem::new("bad_cursor", "the cursor is damaged or cut short", next_step)
        })
    }
}
