//! One record in full, a tab at a time, with a cursor on its lines.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

use super::clock::Clock;
use super::cursor::{Cursor, Motion};
use crate::codec::{Decoder, Format, Side};
use crate::model::{Record, TimestampKind};
use crate::query::Query;
use crate::text;
use crate::tui::content::{self, Document, Piece, Pointed};
use crate::tui::keys::Invocation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Value,
    Key,
    Headers,
    Meta,
    Hex,
}

impl Tab {
    pub const ALL: [Self; 5] = [Self::Value, Self::Key, Self::Headers, Self::Meta, Self::Hex];

    pub fn step(self, forwards: bool) -> Self {
        Self::ALL[(self as usize + if forwards { 1 } else { Self::ALL.len() - 1 }) % Self::ALL.len()]
    }
}

pub enum Body {
    Lines(Document),
    /// Its rows are made as they are drawn.
    Hex(Side),
}

pub struct Inspector {
    pub record: Arc<Record>,
    pub tab: Tab,
    pub body: Body,
    /// Of the value, or of the key on its tab.
    pub format: Format,
    pub decode_error: Option<String>,
    pub cursor: Cursor,
    decoder: Arc<Decoder>,
    query: Option<Arc<Query>>,
    /// The width that the pane was last drawn at, and the rows for it once they are needed.
    layout: RefCell<(u16, Option<Vec<Piece>>)>,
}

impl Inspector {
    pub fn new(record: Arc<Record>, decoder: Arc<Decoder>, query: Option<Arc<Query>>, tab: Tab, clock: &Clock) -> Self {
        let side = if tab == Tab::Key { Side::Key } else { Side::Value };
        let decoded = decoder.decode(side, &record.view());
        let searched = query.as_deref();
        let document = match tab {
            Tab::Hex if record.value.as_ref().is_some_and(|value| !value.is_empty()) => None,
            Tab::Value | Tab::Key | Tab::Hex => Document::payload(side, &decoded, searched),
            Tab::Headers => Some(Document::headers(&record, &decoder, searched)),
            Tab::Meta => Some(Document::table(facts(&record, &decoder, clock), None)),
        };
        let (format, decode_error) = (decoded.format, decoded.error);
        let (body, layout) = (document.map_or(Body::Hex(side), Body::Lines), RefCell::new((80, None)));
        Self { record, tab, body, format, decode_error, cursor: Cursor::default(), decoder, query, layout }
    }

    /// Takes the place of `earlier` on screen, at the same line, so that records can be compared by flipping.
    pub fn in_place_of(mut self, earlier: &Self) -> Self {
        self.fit(earlier.layout.borrow().0);
        self.cursor = earlier.cursor.clone();
        self.cursor.apply(Motion::By(0), self.len());
        self
    }

    pub fn show(&mut self, tab: Tab, clock: &Clock) {
        let width = self.layout.borrow().0;
        *self = Self::new(self.record.clone(), self.decoder.clone(), self.query.clone(), tab, clock);
        self.fit(width);
    }

    pub fn at_first_match(mut self) -> Self {
        if let Some(&row) = self.matching_rows().first() {
            self.cursor.apply(Motion::To(row), self.len());
        }
        self
    }

    pub fn fit(&self, width: u16) {
        if self.layout.borrow().0 != width {
            self.layout.replace((width, None));
        }
    }

    /// None, for hex.
    pub fn pieces(&self) -> Ref<'_, [Piece]> {
        if let Body::Lines(document) = &self.body
            && self.layout.borrow().1.is_none()
        {
            let width = self.layout.borrow().0;
            self.layout.replace((width, Some(document.wrap(width))));
        }
        Ref::map(self.layout.borrow(), |(_, pieces)| pieces.as_deref().unwrap_or_default())
    }

    pub fn hex_bytes_per_row(&self) -> usize {
        match self.layout.borrow().0 {
            75.. => 16,
            42.. => 8,
            _ => 4,
        }
    }

    pub fn bytes(&self, side: Side) -> &[u8] {
        side.bytes(&self.record.view()).unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        match self.body {
            Body::Lines(_) => self.pieces().len(),
            Body::Hex(side) => self.bytes(side).len().div_ceil(self.hex_bytes_per_row()),
        }
    }

    /// The cursor's row, which a wider pane can have left beyond the end.
    pub fn row(&self) -> usize {
        self.cursor.index.min(self.len().saturating_sub(1))
    }

    pub fn line(&self) -> usize {
        self.pieces().get(self.row()).map_or(0, |piece| piece.line)
    }

    pub fn pointed(&self) -> Option<Pointed> {
        match &self.body {
            Body::Lines(document) => document.pointed(self.line()),
            Body::Hex(side) => Some(Pointed { place: "hex".into(), text: text::hex(self.bytes(*side)), term: None }),
        }
    }

    pub fn travel(&mut self, invocation: Invocation) {
        if let Some(motion) = self.cursor.motion(invocation) {
            self.cursor.index = self.row();
            self.cursor.apply(motion, self.len());
        }
    }

    /// Returns whether this tab has another match that way.
    pub fn go_to_match(&mut self, forwards: bool) -> bool {
        let (rows, at) = (self.matching_rows(), self.row());
        let found = if forwards { rows.iter().find(|row| **row > at) } else { rows.iter().rfind(|row| **row < at) };
        found.inspect(|&&row| self.cursor.apply(Motion::To(row), self.len())).is_some()
    }

    fn matching_rows(&self) -> Vec<usize> {
        let (Body::Lines(document), Some(_)) = (&self.body, &self.query) else { return Vec::new() };
        let pieces = self.pieces();
        (0..pieces.len()).filter(|&row| document.inked.has_match(pieces[row].bytes.clone())).collect()
    }
}

fn facts(record: &Record, decoder: &Decoder, clock: &Clock) -> Vec<(Pointed, Option<&'static str>)> {
    let fact = |place: &str, text: String, term: Option<String>| (Pointed { place: place.into(), text, term }, None);
    let bytes = |count: usize| content::counted(count as u64, "byte", "bytes");
    let part = |side: Side| match (side.bytes(&record.view()), decoder.decode(side, &record.view()).format) {
        (None, _) => if side == Side::Key { "none" } else { "none (a tombstone)" }.to_owned(),
        (Some(raw), Format::Base64) => format!("{}, binary", bytes(raw.len())),
        (Some(raw), format) => format!("{}, {}", bytes(raw.len()), format.name()),
    };
    let Record { partition, offset, .. } = record;
    let mut facts = vec![
        fact("topic", record.topic.to_string(), None),
        fact("partition", partition.to_string(), Some(format!("@partition={partition}"))),
        fact("offset", offset.to_string(), Some(format!("@partition={partition} @offset={offset}"))),
    ];
    match record.timestamp {
        None => facts.push(fact("time", "none".into(), None)),
        Some(timestamp) => {
            let term = || Some(format!("@time={}", timestamp.millis));
            let setter = if timestamp.kind == TimestampKind::Create { "the producer" } else { "the broker" };
            facts.push(fact("time", clock.in_full(timestamp.millis), term()));
            facts.push(fact("epoch ms", timestamp.millis.to_string(), term()));
            facts.push(fact("time set by", setter.into(), None));
        }
    }
    facts.push(fact("key", part(Side::Key), None));
    facts.push(fact("value", part(Side::Value), None));
    facts.push(fact("headers", record.headers.len().to_string(), None));
    facts.push(fact("size", bytes(record.view().size()), Some(format!("@size={}", record.view().size()))));
    facts
}
