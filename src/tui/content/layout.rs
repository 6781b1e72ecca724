//! One tab of a record, made ready for a pane of some width. It needs nothing of the state, so a thread can make it.

use std::fmt::Write;
use std::sync::Arc;

use super::builder::{DocumentBuilder, Folds, Highlight};
use super::document::{Document, SelectedValue, WrappedRow};
use super::{Decoders, bytes_of, counted, decode};
use crate::model::dead_letter::DeadLetter;
use crate::model::time::format_rfc3339;
use crate::model::{Hit, TimestampKind, text};
use crate::payload::{Decoded, Decoder, Format, Side};
use crate::query::{DeadField, Query};

/// The parts of a record that the inspector shows.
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

    pub fn side(self) -> Side {
        if self == Self::Key { Side::Key } else { Side::Value }
    }
}

/// All that a layout depends on.
#[derive(Clone)]
pub struct LayoutSpec {
    pub hit: Hit,
    pub decoder: Arc<Decoder>,
    pub tab: Tab,
    pub folds: Folds,
    /// The search that found the record.
    pub query: Option<Arc<Query>>,
    /// What is looked for within it, which is marked in the search's place.
    pub find_text: Option<Arc<Query>>,
    /// Its timestamp, in the zone on screen.
    pub time: String,
    pub width: u16,
}

/// The rows of a tab.
pub enum Body {
    Lines(Document, Vec<WrappedRow>),
    /// Its rows are made as they are drawn.
    Hex {
        per_row: usize,
        length: usize,
    },
}

/// How the tab's side of the record was read.
pub struct DecodeInfo {
    /// Such as `avro`, `gzip`, `masked`.
    pub words: Vec<&'static str>,
    pub schema: Option<String>,
    pub error: Option<String>,
    pub pending: bool,
    /// The byte that the error names.
    pub error_at: Option<usize>,
    /// Such as `int64 42`.
    pub suggestions: Vec<String>,
}

/// One tab, wrapped to a width, with its matches.
pub struct RecordLayout {
    pub body: Body,
    pub reading: DecodeInfo,
    /// The rows that hold a match, in order.
    pub matches: Vec<usize>,
}

impl LayoutSpec {
    /// The inspector fills in the width and the time.
    pub fn new(hit: impl Into<Hit>, tab: Tab, query: Option<Arc<Query>>, decoders: &Decoders) -> Self {
        let hit = hit.into();
        let decoder = decoders(&hit.topic);
        Self { hit, decoder, tab, folds: Folds::default(), query, find_text: None, time: String::new(), width: 0 }
    }

    pub fn lay_out(&self) -> RecordLayout {
        let side = self.tab.side();
        let within = self.find_text.as_deref().map(|query| Highlight { query, in_names: true });
        let found_by = self.query.as_deref().filter(|_| self.tab != Tab::Meta);
        let highlight = within.or(found_by.map(|query| Highlight { query, in_names: false }));
        let builder = DocumentBuilder::new(&self.folds, highlight);
        let decoded = self.decode(side);
        let bytes = bytes_of(&self.hit, side).unwrap_or_default();
        let document = match (self.tab, self.hit.record()) {
            (Tab::Headers | Tab::Hex, None) => Some(builder.remark("(the index does not keep this)")),
            (Tab::Hex, _) if !bytes.is_empty() => None,
            (Tab::Value | Tab::Key | Tab::Hex, _) => builder.payload(side, &decoded.content),
            (Tab::Headers, Some(record)) => Some(builder.headers(record, &self.decoder)),
            (Tab::Meta, _) => Some(builder.table(self.facts())),
        };
        let reading = self.reading(side, &decoded);
        let Some(document) = document else {
            let per_row =
                [(75, 16), (42, 8)].into_iter().find(|(least, _)| self.width >= *least).map_or(4, |step| step.1);
            let needle = self.find_text.as_deref().map(|query| byte_matches(query, bytes)).unwrap_or_default();
            let mut matches: Vec<usize> = needle.into_iter().map(|at| at / per_row).collect();
            matches.dedup();
            return RecordLayout { body: Body::Hex { per_row, length: bytes.len() }, reading, matches };
        };
        let pieces = document.wrap(self.width);
        let has_match = |row: &usize| document.styled.has_match(pieces[*row].bytes.clone());
        let matches = highlight.map(|_| (0..pieces.len()).filter(has_match).collect()).unwrap_or_default();
        RecordLayout { body: Body::Lines(document, pieces), reading, matches }
    }

    fn decode(&self, side: Side) -> Decoded<'_> {
        decode(&self.decoder, side, &self.hit)
    }

    fn reading(&self, side: Side, decoded: &Decoded) -> DecodeInfo {
        let label = decoded.schema.map(|tag| self.decoder.label(side, tag));
        let position = |error: &String| {
            let digits = error.rsplit_once("at byte ").filter(|_| !error.contains("inside gzip"))?.1;
            digits.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
        };
        let record = self.hit.record();
        let suggestions = match (self.tab, record) {
            (Tab::Value | Tab::Key, Some(record)) => self.decoder.suggestions(side, &record.view()),
            (Tab::Headers, Some(record)) => {
                let headers = record.headers.iter();
                headers
                    .flat_map(|header| self.decoder.header_suggestions(&header.name, header.value.as_deref()))
                    .take(3)
                    .collect()
            }
            _ => Vec::new(),
        };
        let types = record.and_then(|record| self.decoder.types_in_words(side, &record.view(), decoded));
        let words = |suggestion: crate::payload::FormatSuggestion| {
            format!("{} {}", suggestion.choice, text::truncate(&suggestion.reads_as, 40, "..."))
        };
        DecodeInfo {
            words: self.words(side, decoded),
            schema: label.as_ref().map(|label| match types {
                Some(types) => format!("{label}; {types}"),
                None => label.to_string(),
            }),
            error_at: decoded.error.as_ref().and_then(position),
            error: decoded.error.clone(),
            pending: decoded.pending,
            suggestions: suggestions.into_iter().map(words).collect(),
        }
    }

    fn words(&self, side: Side, decoded: &Decoded) -> Vec<&'static str> {
        let Some(record) = self.hit.record() else { return vec!["from the index"] };
        let masked = record.masked.as_ref();
        let is_masked = masked.is_some_and(|own| if side == Side::Key { &own.key } else { &own.value }.is_some());
        let format = match decoded.format {
            Format::Null | Format::Masked => None,
            Format::Base64 => Some("binary"),
            format => Some(format.name()),
        };
        [format, decoded.gzip.then_some("gzip"), is_masked.then_some("masked")].into_iter().flatten().collect()
    }

    fn facts(&self) -> Vec<(SelectedValue, &'static str)> {
        let fact = |place: &str, text: String, term: Option<String>| {
            let field = term.as_ref().and_then(|term| Some(term.rsplit(' ').next()?.split_once('=')?.0.to_owned()));
            (SelectedValue { place: place.into(), text, term, field }, "")
        };
        let bytes = |count: usize| counted(count as u64, "byte", "bytes");
        let Hit { topic, partition, offset, timestamp, .. } = &self.hit;
        let mut facts = vec![
            fact("topic", topic.to_string(), None),
            fact("partition", partition.to_string(), Some(format!("@partition={partition}"))),
            fact("offset", offset.to_string(), Some(format!("@partition={partition} @offset={offset}"))),
        ];
        match timestamp {
            None => facts.push(fact("time", "none".into(), None)),
            Some(timestamp) => {
                let term = || Some(format!("@time={}", format_rfc3339(timestamp.millis)));
                let setter = if timestamp.kind == TimestampKind::Create { "the producer" } else { "the broker" };
                facts.push(fact("time", self.time.clone(), term()));
                facts.push(fact("epoch ms", timestamp.millis.to_string(), term()));
                facts.push(fact("time set by", setter.into(), None));
            }
        }
        let Some(record) = self.hit.record() else { return facts };
        for side in [Side::Key, Side::Value] {
            let decoded = self.decode(side);
            let words = match side.bytes(&record.view()) {
                None => if side == Side::Key { "none" } else { "none (a tombstone)" }.to_owned(),
                Some(raw) => format!("{}, {}", bytes(raw.len()), self.words(side, &decoded).join(", ")),
            };
            facts.push(fact(side.name(), words, None));
            let schema = decoded.schema.map(|tag| self.decoder.label(side, tag).to_string());
            facts.extend(schema.map(|schema| fact(&format!("{} schema", side.name()), schema, None)));
            let types = self.decoder.types_in_words(side, &record.view(), &decoded);
            facts.extend(types.map(|types| fact(&format!("{} types", side.name()), types, None)));
            facts.extend(decoded.error.map(|error| fact(&format!("{} error", side.name()), error, None)));
        }
        facts.push(fact("headers", record.headers.len().to_string(), None));
        if record.masked.is_none() {
            facts.push(fact("size", bytes(record.view().size()), Some(format!("@size={}", record.view().size()))));
        }
        if let Some(letter) = DeadLetter::read(&record.view()) {
            facts.extend(DeadField::ALL.into_iter().filter_map(|field| {
                let value = field.read(&letter)?;
                let name = format!("@dead.{}", field.name());
                let term = Some(field.term(value.scalar()));
                Some((SelectedValue { place: name.clone(), text: value.text().into(), term, field: Some(name) }, ""))
            }));
        }
        facts
    }

    /// The tab with nothing folded or wrapped, and no control character but its line feeds.
    pub fn as_text(&self) -> String {
        let mut folds = self.folds.clone();
        folds.fold_all(false);
        let layout = Self { folds, width: u16::MAX, query: None, find_text: None, ..self.clone() }.lay_out();
        let mut lines = String::new();
        match &layout.body {
            Body::Lines(document, pieces) => {
                for (row, piece) in pieces.iter().enumerate() {
                    if row == 0 || pieces[row - 1].line != piece.line {
                        let _ = write!(lines, "{}{:2$}", if row > 0 { "\n" } else { "" }, "", piece.indent.into());
                    }
                    lines.push_str(&document.styled.text()[piece.bytes.clone()]);
                }
                lines.push('\n');
            }
            Body::Hex { per_row, .. } => {
                let bytes = bytes_of(&self.hit, self.tab.side()).unwrap_or_default();
                for (row, chunk) in bytes.chunks(*per_row).enumerate() {
                    let letters: String = chunk.iter().copied().map(letter).collect();
                    let _ = writeln!(lines, "{:06X}  {:<48} {letters}", row * per_row, text::hex(chunk));
                }
            }
        }
        lines
    }
}

impl RecordLayout {
    pub fn rows(&self) -> usize {
        match &self.body {
            Body::Lines(_, pieces) => pieces.len(),
            Body::Hex { per_row, length } => length.div_ceil(*per_row),
        }
    }
}

/// A byte as a hex dump's margin has it.
pub fn letter(byte: u8) -> char {
    if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' }
}

/// Where the query's text starts in a hex dump's margin.
fn byte_matches(query: &Query, bytes: &[u8]) -> Vec<usize> {
    let margin: String = bytes.iter().copied().map(letter).collect();
    query.highlights(&margin).into_iter().map(|found| found.start).collect()
}
