//! The fields that a read has met. The keys of a map are all one field, named `*`.

use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::record::JsonKind;
use crate::payload::Side;
use crate::query::compose::{bytes_term, scalar_term};
use crate::query::expr::QueryField;
use crate::query::{FieldPath, Scalar};

/// How often the records may be read to find maps. Each pass finds those of one more level.
pub const MAX_PASSES: usize = 4;
/// The most fields that one read tells apart.
const MAX_FIELDS: usize = 10_000;
/// Any further name in one object is taken for a key of a map.
const MAX_CHILDREN: usize = 2000;
const MAX_PATH_BYTES: usize = 1000;
const MAX_NAME_BYTES: usize = 200;
/// A name with this many digits is an id. Four would take in `iso8601` and `sales_2024`.
const DIGITS_OF_AN_ID: usize = 5;
const ANY_KEY: &str = "*";

/// A field's place in its [`FieldTree`].
pub type FieldId = usize;

/// The one tree of a read. Each thread keeps a copy, and comes here only for a name that is new to it.
pub type SharedTree = Arc<Mutex<FieldTree>>;

/// Where in a record a field is. Of two fields that say the same, the earlier kind is the likelier cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FieldSource {
    Schema,
    Key,
    Value,
    Header,
    Producer,
    Partition,
}

impl FieldSource {
    const ALL: [Self; 6] = [Self::Schema, Self::Key, Self::Value, Self::Header, Self::Producer, Self::Partition];

    /// The field that is all of it.
    pub fn root(self) -> FieldId {
        self as FieldId
    }

    pub fn side(self) -> Option<Side> {
        match self {
            Self::Key => Some(Side::Key),
            Self::Value => Some(Side::Value),
            Self::Schema | Self::Header | Self::Producer | Self::Partition => None,
        }
    }
}

/// One field of a [`FieldTree`].
#[derive(Clone, Debug)]
pub struct TreeField {
    pub source: FieldSource,
    /// `None` for a root.
    pub parent: Option<FieldId>,
    /// The first field that a query spells the same way, as it does `{"a":{"b":1}}` and `{"a.b":1}`.
    pub spelled_as: FieldId,
    /// It is a map's key or lies under one, so no query can name it.
    pub is_in_map: bool,
    /// The names from the root, joined by dots.
    pub(super) path: String,
    name_start: usize,
    children: HashMap<Box<str>, FieldId>,
    /// If it is known to be a map: the names in it that are no keys.
    fixed_names: Option<Arc<HashSet<String>>>,
}

impl TreeField {
    pub fn name(&self) -> &str {
        &self.path[self.name_start..]
    }

    /// Whether it is a named field of the key or the value.
    pub fn is_inside(&self) -> bool {
        self.parent.is_some() && self.source.side().is_some()
    }

    /// A term that matches the records in which it has this value.
    pub fn term(&self, kind: JsonKind, bytes: &[u8]) -> String {
        use JsonKind::{Boolean, Null, Number};
        match (kind, str::from_utf8(bytes)) {
            (Null, _) => scalar_term(self, Scalar::Null),
            (Boolean, _) => scalar_term(self, Scalar::Bool(bytes == b"true")),
            (Number, Ok(digits)) => scalar_term(self, Scalar::Number(digits)),
            (_, Ok(text)) => scalar_term(self, Scalar::String(text)),
            (_, Err(_)) => bytes_term(self, bytes),
        }
    }

    fn is_key_of_map(&self, name: &str) -> bool {
        name.bytes().filter(u8::is_ascii_digit).count() >= DIGITS_OF_AN_ID
            || name.len() > MAX_NAME_BYTES
            || self.children.len() >= MAX_CHILDREN
            || self.fixed_names.as_ref().is_some_and(|fixed| !fixed.contains(name))
    }
}

/// As a query spells it, with `*` for a map's keys.
impl fmt::Display for TreeField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = match (self.source, self.source.side()) {
            (_, Some(side)) if self.parent.is_none() => QueryField::Whole(side),
            (_, Some(side)) => QueryField::Inside(side, FieldPath::rooted(self.path.clone())),
            (FieldSource::Schema, _) => return out.write_str("@schema"),
            (FieldSource::Producer, _) => return out.write_str("@producer"),
            (FieldSource::Partition, _) => return out.write_str("@partition"),
            (_, None) => QueryField::Header(self.path.clone()),
        };
        if !self.is_in_map {
            return field.fmt(out);
        }
        let spelled = field.to_string().replace(".\"*\"", ".*");
        out.write_str(if spelled.starts_with(".*") { &spelled[1..] } else { &spelled })
    }
}

/// The fields that a read has met. It only grows, so a field keeps its number.
#[derive(Clone, Debug)]
pub struct FieldTree {
    fields: Vec<TreeField>,
    by_path: HashMap<(FieldSource, String), FieldId>,
    /// The objects that an earlier pass found to be maps, each with the names in it that are no keys.
    maps: HashMap<(FieldSource, String), Arc<HashSet<String>>>,
    /// Some field found no room.
    pub has_overflowed: bool,
}

impl Default for FieldTree {
    fn default() -> Self {
        Self::with_maps(HashMap::default())
    }
}

impl std::ops::Index<FieldId> for FieldTree {
    type Output = TreeField;

    #[inline]
    fn index(&self, id: FieldId) -> &TreeField {
        &self.fields[id]
    }
}

impl FieldTree {
    fn with_maps(maps: HashMap<(FieldSource, String), Arc<HashSet<String>>>) -> Self {
        let root = |source: FieldSource| TreeField {
            source,
            parent: None,
            spelled_as: source.root(),
            is_in_map: false,
            path: String::new(),
            name_start: 0,
            children: HashMap::default(),
            fixed_names: maps.get(&(source, String::new())).cloned(),
        };
        Self { fields: FieldSource::ALL.map(root).into(), by_path: HashMap::default(), maps, has_overflowed: false }
    }

    pub fn overflow_message() -> String {
        format!("some fields are left out: there is room for {MAX_FIELDS}, with paths of up to {MAX_PATH_BYTES} bytes")
    }

    pub fn fields(&self) -> &[TreeField] {
        &self.fields
    }

    /// The field of this name, or `None` if there is no room for it. `self` is a thread's copy of `shared`.
    pub(super) fn child(&mut self, shared: &SharedTree, parent: FieldId, name: &str) -> Option<FieldId> {
        // A name that is a map's key in an older copy is one in every later copy too, so this needs no lock.
        let known = self.find(parent, name);
        if known.is_some() || (self.has_overflowed && self.fields.len() >= MAX_FIELDS) {
            return known;
        }
        let mut shared = shared.lock();
        let id = shared.find(parent, name).or_else(|| shared.admit(parent, name));
        for field in &shared.fields[self.fields.len()..] {
            self.push(field.parent.unwrap_or_default(), field.name());
        }
        self.has_overflowed = shared.has_overflowed;
        id
    }

    fn find(&self, parent: FieldId, name: &str) -> Option<FieldId> {
        let parent = &self.fields[parent];
        let as_key = || parent.children.get(ANY_KEY).filter(|_| parent.is_key_of_map(name));
        parent.children.get(name).or_else(as_key).copied()
    }

    fn admit(&mut self, parent: FieldId, name: &str) -> Option<FieldId> {
        let name = if self.fields[parent].is_key_of_map(name) { ANY_KEY } else { name };
        let has_room = self.fields.len() < MAX_FIELDS && self.fields[parent].path.len() < MAX_PATH_BYTES;
        self.has_overflowed |= !has_room;
        has_room.then(|| self.push(parent, name))
    }

    fn push(&mut self, parent_id: FieldId, name: &str) -> FieldId {
        let id = self.fields.len();
        let parent = &mut self.fields[parent_id];
        parent.children.insert(name.into(), id);
        let path = if parent.parent.is_none() { name.to_owned() } else { format!("{}.{name}", parent.path) };
        let place = (parent.source, path.clone());
        let field = TreeField {
            source: parent.source,
            parent: Some(parent_id),
            is_in_map: parent.is_in_map || name == ANY_KEY,
            name_start: path.len() - name.len(),
            path,
            children: HashMap::default(),
            fixed_names: self.maps.get(&place).cloned(),
            spelled_as: *self.by_path.entry(place).or_insert(id),
        };
        self.fields.push(field);
        id
    }

    /// An empty tree for another pass, if this one took the keys of some map for fields. `records` counts those that
    /// have a field.
    pub fn with_found_maps(&self, records: impl Fn(FieldId) -> u64) -> Option<Self> {
        let mut maps = self.maps.clone();
        for (id, field) in self.fields.iter().enumerate().filter(|(_, field)| field.fixed_names.is_none()) {
            let has_digit = |name: &str| name.contains(|character: char| character.is_ascii_digit());
            let names = field.children.iter().filter(|(name, _)| &***name != ANY_KEY);
            let (rare, common): (Vec<_>, Vec<_>) = names.partition(|(_, child)| records(**child) * 4 < records(id));
            let numbered = rare.iter().filter(|(name, _)| has_digit(name)).count();
            // A whole payload is seldom a map, and often has many optional fields.
            let scale = if field.parent.is_none() { 5 } else { 1 };
            let has_ids = field.children.contains_key(ANY_KEY);
            if rare.len() >= 200 * scale || numbered >= if has_ids { 4 } else { 32 } * scale {
                let fixed = common.into_iter().map(|(name, _)| name.to_string()).filter(|name| !has_digit(name));
                maps.insert((field.source, field.path.clone()), Arc::new(fixed.collect()));
            }
        }
        (maps.len() > self.maps.len()).then(|| Self::with_maps(maps))
    }
}
