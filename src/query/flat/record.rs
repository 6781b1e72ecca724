//! One record as a list of fields and values, in buffers that serve the next record too.

use std::borrow::Cow;
use std::ops::Range;

use super::tree::{FieldId, FieldSource, FieldTree, SharedTree};
use crate::model::RecordRef;
use crate::payload::json::{JsonError, TokenKind, Tokens};
use crate::payload::{Decoder, Side};
use crate::query::lookup::parsed;
use crate::query::payload::{DecodedSides, SearchableContent};

/// The types of JSON. A header, and a key or value with no structure, is a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum JsonKind {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl JsonKind {
    pub const ALL: [Self; 6] = [Self::Object, Self::Array, Self::String, Self::Number, Self::Boolean, Self::Null];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One value of a field. An array gives one for itself, and one for each element.
#[derive(Clone, Debug)]
pub struct Leaf {
    field: u32,
    pub kind: JsonKind,
    pub is_element: bool,
    /// A key or value has at most 256 MB.
    text: Range<u32>,
}

impl Leaf {
    #[inline]
    pub fn field(&self) -> FieldId {
        self.field as FieldId
    }
}

/// All the values of one record. A parent comes before its children.
#[derive(Clone, Debug, Default)]
pub struct FlatRecord {
    leaves: Vec<Leaf>,
    /// Where the leaves of the key and the value end.
    payload_leaves: usize,
    text: Vec<u8>,
    /// By [`Side`]. Such a side has no leaves.
    pub is_undecodable: [bool; 2],
}

impl FlatRecord {
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// Those of the key and the value.
    pub fn payload(&self) -> &[Leaf] {
        &self.leaves[..self.payload_leaves]
    }

    /// The headers, the schema and the producer, which say where it came from.
    pub fn origin(&self) -> &[Leaf] {
        // The partition is last.
        &self.leaves[self.payload_leaves..self.leaves.len().saturating_sub(1)]
    }

    /// A string without its escapes, or anything else as it was written. Of an inner object or array, only the bracket.
    #[inline]
    pub fn text(&self, leaf: &Leaf) -> &[u8] {
        &self.text[leaf.text.start as usize..leaf.text.end as usize]
    }

    pub fn is_decoded(&self) -> bool {
        self.is_undecodable == [false; 2]
    }

    /// Roughly the memory that a clone takes.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + size_of_val(self.leaves.as_slice()) + self.text.len()
    }

    fn append(&mut self, bytes: &[u8]) -> Range<u32> {
        let start = self.text.len() as u32;
        self.text.extend_from_slice(bytes);
        start..self.text.len() as u32
    }

    fn push(&mut self, field: FieldId, kind: JsonKind, bytes: &[u8]) {
        let text = self.append(bytes);
        self.leaves.push(Leaf { field: field as u32, kind, is_element: false, text });
    }

    fn push_number(&mut self, source: FieldSource, number: Option<i64>) {
        if let Some(number) = number {
            self.push(source.root(), JsonKind::Number, itoa::Buffer::new().format(number).as_bytes());
        }
    }
}

/// Takes records apart. One for each thread.
pub struct Flattener {
    shared: SharedTree,
    tree: FieldTree,
    /// By field: the one that was named after it last time. Most records repeat the order, which spares a look-up.
    successors: Vec<FieldId>,
    last_named: FieldId,
    /// For each open bracket, its field and whether it is an array's.
    open: Vec<(Option<FieldId>, bool)>,
}

impl Flattener {
    pub fn new(shared: SharedTree) -> Self {
        let tree = shared.lock().clone();
        Self { successors: vec![0; tree.fields().len()], shared, tree, last_named: 0, open: Vec::new() }
    }

    /// It has every field of the records that this has read.
    pub fn tree(&self) -> &FieldTree {
        &self.tree
    }

    pub fn read(&mut self, record: &RecordRef, decoder: &Decoder, flat: &mut FlatRecord) {
        flat.leaves.clear();
        flat.text.clear();
        self.last_named = 0;
        let payloads = DecodedSides::new(record, decoder);
        for (side, source) in [(Side::Key, FieldSource::Key), (Side::Value, FieldSource::Value)] {
            let content = payloads.with_fields(side);
            flat.is_undecodable[side as usize] = matches!(content, SearchableContent::Undecodable);
            self.read_side(source.root(), content, flat);
        }
        flat.payload_leaves = flat.leaves.len();
        for (name, value) in record.headers() {
            let field = str::from_utf8(name).ok().and_then(|name| self.field(FieldSource::Header.root(), name));
            match (field, value) {
                (Some(field), Some(bytes)) => {
                    flat.push(field, JsonKind::String, &decoder.header_for_query(name, bytes))
                }
                (Some(field), None) => flat.push(field, JsonKind::Null, b"null"),
                (None, _) => {}
            }
        }
        flat.push_number(FieldSource::Schema, payloads.schema_id().map(i64::from));
        flat.push_number(FieldSource::Producer, record.producer);
        flat.push_number(FieldSource::Partition, Some(record.partition.into()));
    }

    fn read_side(&mut self, root: FieldId, content: SearchableContent, flat: &mut FlatRecord) {
        match content {
            SearchableContent::Undecodable => return,
            SearchableContent::Null => return flat.push(root, JsonKind::Null, b"null"),
            _ => {}
        }
        let first = flat.leaves.len();
        let whole = flat.append(content.bytes());
        // The JSON lacks any byte order mark.
        let walked = content.json().map(|json| self.walk(root, json, whole.end - json.len() as u32, flat));
        if walked != Some(Ok(())) && !self.walk_repaired(root, content, first, flat) {
            flat.leaves.truncate(first);
            flat.leaves.push(Leaf { field: root as u32, kind: JsonKind::String, is_element: false, text: whole });
        } else if let Some(leaf @ Leaf { kind: JsonKind::Object | JsonKind::Array, .. }) = flat.leaves.get_mut(first) {
            leaf.text = whole;
        }
    }

    /// For JSON with `NaN` or `Infinity`, whose fields a query finds too. Returns whether it is that.
    fn walk_repaired(
        &mut self,
        root: FieldId,
        content: SearchableContent,
        first: usize,
        flat: &mut FlatRecord,
    ) -> bool {
        let Some(json) = content.json().and_then(parsed) else { return false };
        flat.leaves.truncate(first);
        let start = flat.append(json.as_bytes()).start;
        self.walk(root, &json, start, flat).is_ok()
    }

    /// The record's text already holds `json`, from `start` on.
    fn walk(&mut self, root: FieldId, json: &str, start: u32, flat: &mut FlatRecord) -> Result<(), JsonError> {
        self.open.clear();
        let mut outer = (None, false);
        let mut here = Some(root);
        for token in Tokens::new(json) {
            let token = token?;
            let span = token.span();
            let mut text = start + span.start as u32..start + span.end as u32;
            let kind = match token.kind {
                TokenKind::Key => {
                    here = outer.0.and_then(|parent| self.field(parent, &token.text()));
                    continue;
                }
                TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                    outer = self.open.pop().unwrap_or_default();
                    here = outer.0;
                    continue;
                }
                TokenKind::String => {
                    text = match token.text() {
                        Cow::Borrowed(_) => text.start + 1..text.end - 1,
                        Cow::Owned(unescaped) => flat.append(unescaped.as_bytes()),
                    };
                    JsonKind::String
                }
                TokenKind::Number => JsonKind::Number,
                TokenKind::True | TokenKind::False => JsonKind::Boolean,
                TokenKind::Null => JsonKind::Null,
                TokenKind::ObjectStart => JsonKind::Object,
                TokenKind::ArrayStart => JsonKind::Array,
            };
            if let Some(field) = here {
                flat.leaves.push(Leaf { field: field as u32, kind, is_element: outer.1, text });
            }
            if token.kind.is_start() {
                self.open.push(outer);
                outer = (here, kind == JsonKind::Array);
            }
        }
        Ok(())
    }

    #[inline]
    fn field(&mut self, parent: FieldId, name: &str) -> Option<FieldId> {
        let mut field = self.successors[self.last_named];
        if self.tree[field].parent != Some(parent) || self.tree[field].name() != name {
            field = self.tree.child(&self.shared, parent, name)?;
            self.successors.resize(self.tree.fields().len(), 0);
            self.successors[self.last_named] = field;
        }
        self.last_named = field;
        Some(field)
    }
}
