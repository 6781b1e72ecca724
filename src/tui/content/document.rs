//! A part of a record laid out in lines, each of which knows the value that it shows.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::StyledText;
use crate::model::text;
use crate::payload::Side;
use crate::payload::json::{Scalar, Tokens};
use crate::query::{FieldPath, Query, Root, quote, term_for};

/// Room for the sign of a fold.
pub const GUTTER: u16 = 2;

/// What the cursor is on.
#[derive(Clone, Debug, Default)]
pub struct SelectedValue {
    /// Where it lies, such as `customer.id`.
    pub place: String,
    pub text: String,
    /// A query that finds it.
    pub term: Option<String>,
    /// How a query names it.
    pub field: Option<String>,
}

/// Whether a line can be folded, and whether it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    None,
    Open,
    Closed,
    /// A string that holds JSON, which is shown as a tree only on request.
    Sealed,
    Unsealed,
}

/// The text that a line's value is cut from.
pub(super) enum ValueSource {
    Nothing,
    /// JSON from inside a string has no side, since no path of a query leads there.
    Json(Option<Side>, String),
    Plain(SelectedValue),
}

/// The value that a line shows. Its numbers fit: Kafka's records are under 2 GB.
#[derive(Clone, Default)]
pub(super) struct Node {
    /// Made from its path, so that it is the same in the next record and under any folds.
    pub id: u64,
    /// The line that opens what it lies in.
    pub parent: Option<u32>,
    pub source: u32,
    /// Where its name and its own text lie in the source.
    pub name: Option<u32>,
    pub span: Range<u32>,
}

/// One line of a document, before it is wrapped.
pub(super) struct Line {
    pub start: usize,
    /// In cells.
    pub indent: u16,
    /// How much further in its wrapped rows begin.
    pub hang: u16,
    pub fold: Fold,
    pub node: Node,
}

/// A key, a value, headers or a table, as styled lines.
#[derive(Default)]
pub struct Document {
    pub styled: StyledText,
    pub(super) lines: Vec<Line>,
    pub(super) sources: Vec<ValueSource>,
}

/// One row of the screen: a line, or a piece of a long one.
#[derive(Clone, Debug)]
pub struct WrappedRow {
    pub line: usize,
    pub indent: u16,
    pub bytes: Range<usize>,
}

impl Document {
    /// Breaks the lines into rows of at most `width` cells.
    pub fn wrap(&self, width: u16) -> Vec<WrappedRow> {
        let text = self.styled.text();
        let width = width.saturating_sub(GUTTER);
        let ends = self.lines.iter().skip(1).map(|line| line.start).chain([text.len()]);
        let mut pieces = Vec::with_capacity(self.lines.len());
        for (number, (line, end)) in self.lines.iter().zip(ends).enumerate() {
            let mut start = line.start;
            let mut indent = line.indent.min(width / 2);
            loop {
                let length = fitting_length(&text[start..end], usize::from(width - indent).max(2));
                pieces.push(WrappedRow { line: number, indent, bytes: start..start + length });
                start += length;
                indent = line.indent.saturating_add(line.hang).min(width / 2);
                if start == end {
                    break;
                }
            }
        }
        pieces
    }

    /// The sign that a row starts with. Only a line's first row has one.
    pub fn fold_at(&self, piece: &WrappedRow) -> Fold {
        let line = &self.lines[piece.line];
        if line.start == piece.bytes.start { line.fold } else { Fold::None }
    }

    /// The fold that a line starts, or else the nearest one around it.
    pub fn fold_around(&self, line: usize) -> Option<(u64, Fold)> {
        let id = self.lines.get(line)?.node.id;
        let head = self.lines[..=line].iter().rfind(|line| line.node.id == id && line.fold != Fold::None);
        let found = head.or_else(|| self.lines.get(self.lines[line].node.parent? as usize))?;
        Some((found.node.id, found.fold))
    }

    /// The ids of a line's value and of those around it, innermost first.
    pub fn ancestor_ids(&self, line: usize) -> Vec<u64> {
        self.ancestors(line).map(|node| node.id).collect()
    }

    /// The first line of the innermost of these values that is shown.
    pub fn line_of(&self, ancestors: &[u64]) -> Option<usize> {
        ancestors.iter().find_map(|id| self.lines.iter().position(|line| line.node.id == *id))
    }

    fn ancestors(&self, line: usize) -> impl Iterator<Item = &Node> {
        let node = |line: usize| self.lines.get(line).map(|line| &line.node);
        std::iter::successors(node(line), move |inner| node(inner.parent? as usize))
    }

    /// The names that lead to a line. It costs no more than its depth, so it can be asked for each frame.
    pub fn names(&self, line: usize) -> Vec<String> {
        let name = |node: &Node| match &self.sources[node.source as usize] {
            ValueSource::Json(_, json) => {
                Some(Tokens::new(&json[node.name? as usize..]).next()?.ok()?.text().into_owned())
            }
            ValueSource::Plain(selected_value) => Some(selected_value.place.clone()).filter(|place| !place.is_empty()),
            ValueSource::Nothing => None,
        };
        let mut names: Vec<String> = self.ancestors(line).filter_map(name).collect();
        names.reverse();
        names
    }

    pub fn selected_value(&self, line: usize) -> Option<SelectedValue> {
        let node = &self.lines.get(line)?.node;
        let (side, json) = match &self.sources[node.source as usize] {
            ValueSource::Nothing => return None,
            ValueSource::Plain(selected_value) => return Some(selected_value.clone()),
            ValueSource::Json(side, json) => (*side, json),
        };
        let raw = &json[node.span.start as usize..node.span.end as usize];
        let token = Tokens::new(raw).next()?.ok()?;
        let names = self.names(line);
        let text = token.text();
        let segments = names.iter().map(String::as_str).collect::<Vec<_>>();
        let term = token.scalar(&text).map(|scalar| match side {
            Some(side) => term_for(root(side), &segments, scalar),
            None => quote(&text),
        });
        Some(SelectedValue {
            place: names.join("."),
            text: if term.is_some() { &text } else { raw }.to_owned(),
            field: side.map(|side| field_name(root(side), &segments)),
            term,
        })
    }
}

pub(super) fn root(side: Side) -> Root<'static> {
    if side == Side::Key { Root::Key } else { Root::Value }
}

pub(super) fn field_name(root: Root, segments: &[&str]) -> String {
    term_for(root, segments, Scalar::Null).trim_end_matches("=null").to_owned()
}

/// The field of the value that a query spells this way.
pub fn field_path(name: &str) -> Option<FieldPath> {
    let query = Query::parse(&format!("{name}=null"), 0).ok().filter(|_| !name.contains(' ') || name.contains('"'))?;
    <[FieldPath; 1]>::try_from(query.value_paths()).ok().map(|[path]| path)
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
