//! A part of a record laid out in lines, each of which knows the value that it shows.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Ink, Inked};
use crate::codec::json::{Kind, Scalar, Tokens};
use crate::codec::{Content, Decoded, Decoder, Side};
use crate::model::Record;
use crate::query::{Query, Root, term_for};
use crate::text;

/// Bounds the memory of one layout. A 5 MB array of digits has half as many lines.
const MAX_LINES: usize = 5_000_000;
const MAX_NAME_CELLS: usize = 32;

/// What the cursor is on.
#[derive(Clone, Debug, Default)]
pub struct Pointed {
    /// Where it lies, such as `customer.id`.
    pub place: String,
    pub text: String,
    /// A query that finds it.
    pub term: Option<String>,
}

/// A JSON value's line. Its numbers fit: Kafka's records are under 2 GB.
struct Node {
    /// The line of the bracket around it.
    parent: Option<u32>,
    /// Where its name and its own text lie in the source.
    name: Option<u32>,
    span: Range<u32>,
}

enum Subject {
    Nothing,
    Json {
        side: Side,
        source: String,
        nodes: Vec<Node>,
    },
    /// Every line points at the same thing.
    Whole(Pointed),
    PerLine(Vec<Pointed>),
}

struct Line {
    start: usize,
    /// In cells.
    indent: u16,
    /// How much further in its wrapped rows begin.
    hang: u16,
}

pub struct Document {
    pub inked: Inked,
    lines: Vec<Line>,
    subject: Subject,
}

/// One row of the screen: a line, or a piece of a long one.
#[derive(Clone, Debug)]
pub struct Piece {
    pub line: usize,
    pub indent: u16,
    pub bytes: Range<usize>,
}

impl Document {
    fn new(subject: Subject) -> Self {
        Self { inked: Inked::default(), lines: Vec::new(), subject }
    }

    pub fn remark(text: &str) -> Self {
        let mut document = Self::new(Subject::Nothing);
        document.begin_line(0, 0);
        document.inked.push(text, Ink::Remark);
        document
    }

    /// `None` for bytes that are neither JSON nor text.
    pub fn payload(side: Side, decoded: &Decoded, query: Option<&Query>) -> Option<Self> {
        let whole = |text: &str, scalar| {
            let term = Some(term_for(root(side), &[], scalar));
            Subject::Whole(Pointed { place: String::new(), text: text.to_owned(), term })
        };
        Some(match &decoded.content {
            Content::Bytes(_) => return None,
            Content::Json(json) => Self::json(side, json, query),
            Content::Null => {
                let remark = if side == Side::Key { "(no key)" } else { "(tombstone: the record has no value)" };
                Self { subject: whole("", Scalar::Null), ..Self::remark(remark) }
            }
            Content::Text(text) if text.is_empty() => {
                Self { subject: whole("", Scalar::String("")), ..Self::remark("(empty: zero bytes)") }
            }
            Content::Text(text) => {
                let mut document = Self::new(whole(text, Scalar::String(text)));
                for line in text.split('\n') {
                    if !document.begin_line(0, 0) {
                        break;
                    }
                    document.inked.push_searched(line, Ink::Text, false, query);
                }
                document
            }
        })
    }

    fn json(side: Side, json: &str, query: Option<&Query>) -> Self {
        let mut document = Self::new(Subject::Nothing);
        let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<u32>::new());
        let mut name = None;
        let mut tokens = Tokens::new(json).flatten().peekable();
        while let Some(token) = tokens.next() {
            let mut span = token.span().start as u32..token.span().end as u32;
            let closes = matches!(token.kind, Kind::ObjectEnd | Kind::ArrayEnd);
            let opener = if closes { open.pop().map(|line| line as usize) } else { None };
            let is_empty = opener.is_some_and(|line| line + 1 == nodes.len());
            if name.is_none() && !is_empty && !document.begin_line(2 * open.len(), 4) {
                break;
            }
            let text = token.text();
            if token.kind == Kind::Key {
                document.inked.push_searched(&text, Ink::Field, true, None);
                document.inked.push(": ", Ink::Punctuation);
                name = Some(span.start);
                continue;
            }
            let ink = Ink::of(token.kind);
            document.inked.push_searched(&text, ink, ink == Ink::String, query.filter(|_| ink != Ink::Punctuation));
            if let Some(opener) = opener {
                nodes[opener].span.end = span.end;
                (name, span) = (nodes[opener].name, nodes[opener].span.clone());
            }
            let node = Node { parent: open.last().copied(), name: name.take(), span };
            nodes.extend((!is_empty).then_some(node));
            if matches!(token.kind, Kind::ObjectStart | Kind::ArrayStart) {
                open.push(nodes.len() as u32 - 1);
            } else if tokens.peek().is_some_and(|next| !matches!(next.kind, Kind::ObjectEnd | Kind::ArrayEnd)) {
                document.inked.push(",", Ink::Punctuation);
            }
        }
        Self { subject: Subject::Json { side, source: json.to_owned(), nodes }, ..document }
    }

    pub fn headers(record: &Record, decoder: &Decoder, query: Option<&Query>) -> Self {
        let line = |header: &crate::model::Header| {
            let term = |scalar| Some(term_for(Root::Header(str::from_utf8(&header.name).ok()?), &[], scalar));
            let (text, term, shown) = match decoder.header(&header.name, header.value.as_deref()).content {
                Content::Null => (String::new(), term(Scalar::Null), Some("(null)")),
                Content::Bytes(bytes) => (text::hex(&bytes), None, Some("hex ")),
                Content::Text(text) | Content::Json(text) => {
                    (text.to_string(), term(Scalar::String(&text)), text.is_empty().then_some("(empty)"))
                }
            };
            (Pointed { place: text::escape_bytes(&header.name).into_owned(), text, term }, shown)
        };
        match record.headers.is_empty() {
            true => Self::remark("(no headers)"),
            false => Self::table(record.headers.iter().map(line).collect(), query),
        }
    }

    /// A name, perhaps a remark, and a value on each line.
    pub fn table(lines: Vec<(Pointed, Option<&str>)>, query: Option<&Query>) -> Self {
        let widest = lines.iter().map(|(line, _)| text::width(&line.place)).max().unwrap_or(0).min(MAX_NAME_CELLS);
        let mut document = Self::new(Subject::Nothing);
        for (line, remark) in &lines {
            if !document.begin_line(0, widest + 2) {
                break;
            }
            document.inked.push(&line.place, Ink::Field);
            document.inked.push(&" ".repeat(widest.saturating_sub(text::width(&line.place)) + 2), Ink::Text);
            document.inked.push(remark.unwrap_or_default(), Ink::Remark);
            document.inked.push_searched(&line.text, Ink::Text, false, query);
        }
        Self { subject: Subject::PerLine(lines.into_iter().map(|(line, _)| line).collect()), ..document }
    }

    /// Returns whether there is room for the line. The last one says that there was not.
    fn begin_line(&mut self, indent: usize, hang: usize) -> bool {
        let has_room = self.lines.len() < MAX_LINES;
        let [indent, hang] = [indent, hang].map(|cells| u16::try_from(cells).unwrap_or(u16::MAX));
        self.lines.push(Line { start: self.inked.text().len(), indent, hang });
        if !has_room {
            self.inked.push("(too many lines to show: save the value to read the rest)", Ink::Error);
        }
        has_room
    }

    /// Breaks the lines into rows of at most `width` cells.
    pub fn wrap(&self, width: u16) -> Vec<Piece> {
        let text = self.inked.text();
        let ends = self.lines.iter().skip(1).map(|line| line.start).chain([text.len()]);
        let mut pieces = Vec::with_capacity(self.lines.len());
        for (number, (line, end)) in self.lines.iter().zip(ends).enumerate() {
            let (mut start, mut indent) = (line.start, line.indent.min(width / 2));
            loop {
                let length = fitting_length(&text[start..end], usize::from(width - indent).max(2));
                pieces.push(Piece { line: number, indent, bytes: start..start + length });
                start += length;
                indent = line.indent.saturating_add(line.hang).min(width / 2);
                if start == end {
                    break;
                }
            }
        }
        pieces
    }

    /// The names that lead to a line. It costs no more than its depth, so it can be asked for each frame.
    pub fn place(&self, line: usize) -> String {
        match &self.subject {
            Subject::Json { source, nodes, .. } => path(source, nodes, line).join("."),
            _ => String::new(),
        }
    }

    pub fn pointed(&self, line: usize) -> Option<Pointed> {
        match &self.subject {
            Subject::Nothing => None,
            Subject::Whole(pointed) => Some(pointed.clone()),
            Subject::PerLine(lines) => lines.get(line).cloned(),
            Subject::Json { side, source, nodes } => {
                let span = &nodes.get(line)?.span;
                let raw = &source[span.start as usize..span.end as usize];
                let (token, names) = (Tokens::new(raw).next()?.ok()?, path(source, nodes, line));
                let (text, segments) = (token.text(), names.iter().map(String::as_str).collect::<Vec<_>>());
                let term = token.scalar(&text).map(|scalar| term_for(root(*side), &segments, scalar));
                Some(Pointed {
                    place: names.join("."),
                    text: if term.is_some() { &text } else { raw }.to_owned(),
                    term,
                })
            }
        }
    }
}

fn root(side: Side) -> Root<'static> {
    if side == Side::Key { Root::Key } else { Root::Value }
}

fn path(source: &str, nodes: &[Node], line: usize) -> Vec<String> {
    let lineage = std::iter::successors(nodes.get(line), |node| nodes.get(node.parent? as usize));
    let name = |node: &Node| Some(Tokens::new(&source[node.name? as usize..]).next()?.ok()?.text().into_owned());
    let mut names: Vec<String> = lineage.filter_map(name).collect();
    names.reverse();
    names
}

/// How many bytes of `text` go in a row: at least one grapheme, and up to a space if one lies near the end.
fn fitting_length(text: &str, cells: usize) -> usize {
    if text.len() <= cells {
        return text.len();
    }
    let mut used = 0;
    let overflows = |(at, grapheme): &(usize, &str)| {
        used += text::width(grapheme);
        used > cells && *at > 0
    };
    let length = match text.as_bytes()[..=cells].is_ascii() {
        true => cells,
        false => text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at),
    };
    let after_space = text[..length].rfind(' ').map(|at| at + 1);
    after_space.filter(|&end| length < text.len() && end > length * 2 / 3).unwrap_or(length)
}

/// A query for the records that have this one's key. Bytes that are no text have none.
pub fn key_term(decoded: &Decoded) -> Option<String> {
    match &decoded.content {
        Content::Null => Some(term_for(Root::Key, &[], Scalar::Null)),
        Content::Text(text) => Some(term_for(Root::Key, &[], Scalar::String(text))),
        Content::Json(_) => {
            let document = Document::payload(Side::Key, decoded, None)?;
            let terms: Vec<_> =
                (0..document.lines.len().min(64)).filter_map(|line| document.pointed(line)?.term).collect();
            (!terms.is_empty()).then(|| terms.join(" "))
        }
        Content::Bytes(_) => None,
    }
}
