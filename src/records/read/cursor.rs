//! A place between two pages, as text that a script can hand back.
//!
//! The text is URL-safe base64 of: the version; the order and direction; the query's hash; each topic's name hash, id
//! and partitions (id, which parts follow, then those of a [`Bookmark`]); and a checksum. Version 1 had only the place.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::{LogId, ReadPlan};
use super::window::Direction;
use crate::kafka::EpochMark;
use crate::model::{ErrorCode, Problem, varint};
use crate::projection::TopicId;
use crate::records::{Order, Selection};

const VERSION: u8 = 2;
/// Room for 100,000 partitions.
const MAX_CHARACTERS: usize = 8_000_000;

/// A place between two pages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(Arc<CursorContent>);

#[derive(Debug, PartialEq, Eq)]
struct CursorContent {
    order: Order,
    direction: Direction,
    query: u64,
    /// By the hash of the name.
    topics: BTreeMap<u64, TopicBookmarks>,
}

#[derive(Debug, PartialEq, Eq)]
struct TopicBookmarks {
    id: TopicId,
    partitions: BTreeMap<i32, Bookmark>,
}

/// Where a cursor stands in one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// `None` if the partition's offsets have never been known.
    pub place: Option<CursorOffsets>,
    /// The first of the offsets that are checked last for late records, and the place among those.
    pub late: Option<(i64, CursorOffsets)>,
    pub mark: Option<EpochMark>,
}

impl Bookmark {
    /// The cursor means nothing if the log has lost any of this.
    pub fn relied_on(&self) -> Option<EpochMark> {
        let boundary = self.place.map(|place| place.boundary).max(self.late.map(|(_, place)| place.boundary));
        Some(self.mark?.up_to(boundary?))
    }

    fn encode(&self, partition: i32, bytes: &mut Vec<u8>) {
        let parts = [self.place.is_some(), self.late.is_some(), self.mark.is_some()];
        let flags = parts.into_iter().rev().fold(0, |flags, is_there| flags << 1 | u64::from(is_there));
        varint::write(bytes, u64::from(partition.unsigned_abs()) << 3 | flags);
        let place = self.place.iter().flat_map(|place| [place.boundary, place.floor]);
        let late = self.late.iter().flat_map(|(from, place)| [*from, place.boundary, place.floor]);
        let mark = self.mark.iter().flat_map(|mark| [mark.epoch.into(), mark.first, mark.end]);
        place.chain(late).chain(mark).for_each(|number| varint::write(bytes, number.unsigned_abs()));
    }

    fn decode(bytes: &mut &[u8], version: u8) -> Option<(i32, Self)> {
        let tagged = take_number(bytes)?;
        let flag_bits = if version == 1 { 1 } else { 3 };
        let has = |part: i64| part < flag_bits && tagged >> part & 1 == 1;
        let mut number = || take_number(bytes);
        let mut bookmark = Self::default();
        if has(0) {
            bookmark.place = Some(CursorOffsets { boundary: number()?, floor: number()? });
        }
        if has(1) {
            bookmark.late = Some((number()?, CursorOffsets { boundary: number()?, floor: number()? }));
        }
        if has(2) {
            bookmark.mark = Some(EpochMark { epoch: number()?.try_into().ok()?, first: number()?, end: number()? });
        }
        Some((i32::try_from(tagged >> flag_bits).ok()?, bookmark))
    }
}

/// The two offsets that a cursor keeps for a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CursorOffsets {
    /// Offsets below it lie on one side of the cursor, and the rest on the other.
    pub boundary: i64,
    /// The lowest offset that was there to be read, so that a later page can tell what expired meanwhile.
    pub floor: i64,
}

fn name_hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// The times are left out: a relative one means another moment on every page.
pub(in crate::records) fn query_hash(selection: &Selection) -> u64 {
    let query = selection.query.as_ref().map(|query| query.source());
    let partitions: Vec<String> = selection.partitions.iter().map(i32::to_string).collect();
    xxh3_64(format!("{}\n{}", partitions.join(","), query.unwrap_or_default()).as_bytes())
}

impl Cursor {
    /// `bookmarks` follows the plan's logs.
    pub(in crate::records) fn new(
        plan: &ReadPlan,
        query: u64,
        order: Order,
        direction: Direction,
        bookmarks: &[Bookmark],
    ) -> Self {
        let empty = |id| TopicBookmarks { id, partitions: BTreeMap::new() };
        let mut topics: BTreeMap<_, _> =
            plan.topics.iter().map(|topic| (name_hash(&topic.name), empty(topic.id))).collect();
        for (log, bookmark) in plan.logs.iter().zip(bookmarks) {
            let topic = topics.entry(name_hash(&log.id.topic)).or_insert_with(|| empty(log.id.topic_id));
            // With no more of the mark than it relies on, a cursor that has not moved stays the same text.
            topic.partitions.insert(log.id.partition, Bookmark { mark: bookmark.relied_on(), ..*bookmark });
        }
        Self(Arc::new(CursorContent { order, direction, query, topics }))
    }

    pub(in crate::records) fn direction(&self) -> Direction {
        self.0.direction
    }

    pub(in crate::records) fn bookmark(&self, log: &LogId) -> Bookmark {
        // All that a partition added since then holds is newer than the cursor.
        let added = Bookmark { place: Some(CursorOffsets { boundary: 0, floor: 0 }), ..Bookmark::default() };
        let topic = self.0.topics.get(&name_hash(&log.topic));
        topic.map_or_else(Bookmark::default, |topic| topic.partitions.get(&log.partition).copied().unwrap_or(added))
    }

    /// Whether all that lies ahead of it is one range of rising offsets in each partition, as a count or an export reads.
    pub fn leads_forward(&self) -> bool {
        let mut bookmarks = self.0.topics.values().flat_map(|topic| topic.partitions.values());
        self.0.direction == Direction::Forward && bookmarks.all(|bookmark| bookmark.late.is_none())
    }

    pub(in crate::records) fn check_topics(&self, plan: &ReadPlan) -> Result<(), Problem> {
        let known = |name: &str| self.0.topics.get(&name_hash(name));
        if self.0.topics.len() != plan.topics.len() || plan.topics.iter().any(|topic| known(&topic.name).is_none()) {
            return mismatch("other topics");
        }
        if let Some(topic) = plan.topics.iter().find(|topic| known(&topic.name).is_some_and(|then| then.id != topic.id))
        {
            let cause = format!(
                "the cursor is for another `{}`: the topic was recreated, or this is another cluster",
                topic.name
            );
            return Err(bad_cursor(cause, "Start again without it."));
        }
        Ok(())
    }

    pub(in crate::records) fn check_for_resuming(&self, selection: &Selection) -> Result<(), Problem> {
        self.check_request(query_hash(selection), self.0.order)?;
        if self.leads_forward() { Ok(()) } else { mismatch("a page of `read` or `search`") }
    }

    pub(in crate::records) fn check_request(&self, query: u64, order: Order) -> Result<(), Problem> {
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
            varint::write(&mut bytes, topic.partitions.len() as u64);
            topic.partitions.iter().for_each(|(&partition, bookmark)| bookmark.encode(partition, &mut bytes));
        }
        bytes.extend(checksum(&bytes));
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut body, sum) = bytes.split_last_chunk()?;
        (checksum(body) == *sum).then_some(())?;
        let version = body.try_get_u8().ok().filter(|version| (1..=VERSION).contains(version))?;
        let order = if body.try_get_u8().ok()? == 1 { Order::Oldest } else { Order::Newest };
        let direction = if body.try_get_u8().ok()? == 1 { Direction::Forward } else { Direction::Backward };
        let query = body.try_get_u64().ok()?;
        let mut topics = BTreeMap::new();
        while !body.is_empty() {
            let name = body.try_get_u64().ok()?;
            let id = TopicId(body.try_get_u128().ok()?.to_be_bytes());
            let count = take_number(&mut body)?;
            let partitions = (0..count).map(|_| Bookmark::decode(&mut body, version)).collect::<Option<_>>()?;
            topics.insert(name, TopicBookmarks { id, partitions });
        }
        Some(Self(Arc::new(CursorContent { order, direction, query, topics })))
    }
}

fn bad_cursor(cause: impl Into<String>, next_step: &str) -> Problem {
    Problem::new(ErrorCode::BadCursor, cause, next_step)
}

fn mismatch(cause: &str) -> Result<(), Problem> {
    let next_step = "Repeat the topics, query, -p and order of the read that gave it, or start again without it.";
    Err(bad_cursor(format!("the cursor is for {cause}"), next_step))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_be_bytes()
}

/// Seven bits a byte, lowest first.
fn take_number(bytes: &mut &[u8]) -> Option<i64> {
    varint::read(bytes)?.try_into().ok()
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
            return Err(bad_cursor("the cursor is null", "There is no further page in that direction."));
        }
        let bytes =
            Some(text).filter(|text| text.len() <= MAX_CHARACTERS).and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
        let bytes = bytes.unwrap_or_default();
        if bytes.split_last_chunk().is_some_and(|(body, sum)| checksum(body) == *sum && body.first() > Some(&VERSION)) {
            return Err(bad_cursor("the cursor comes from a newer klane", "Upgrade, or start again without it."));
        }
        Self::decode(&bytes).ok_or_else(|| {
            let next_step = "Give the whole `next` or `prev` of a summary, or start again without it.";
            bad_cursor("the cursor is damaged or incomplete", next_step)
        })
    }
}
