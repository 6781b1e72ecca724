//! Reads the values of several facets from a record, in one walk over each of its key and value.
//!
//! The walk is a shortcut for plain paths in valid JSON. Anything else is read facet by facet, as a query reads it.

use std::ops::Range;

use super::Facet;
use super::expr::QueryField;
use super::indexed::TermRef;
use super::payload::DecodedSides;
use crate::model::RecordRef;
use crate::payload::json::{JsonError, TokenKind, Tokens};
use crate::payload::{Decoder, MASK, Side};

/// The values that one record has for some facets, which go by their place among those.
#[derive(Default)]
pub struct FacetValues {
    stored: Vec<u8>,
    values: Vec<StoredValue>,
    objects: Vec<Object>,
    /// A field was sought in something that may hold it unseen: broken JSON, bytes, or what is masked whole.
    pub may_hide_fields: bool,
}

struct StoredValue {
    facet: usize,
    stored: Range<usize>,
    object: Enclosing,
}

/// The object that a value or another object lies in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enclosing(Option<usize>);

struct Object {
    /// The same for all objects at one path, such as the elements of an array.
    path: (u32, usize),
    parent: Enclosing,
}

/// One value of a facet.
#[derive(Clone, Copy)]
pub struct FacetValue<'a> {
    /// A term, as the index stores it.
    pub stored: &'a [u8],
    pub object: Enclosing,
}

impl<'a> FacetValue<'a> {
    #[inline]
    pub fn term(&self) -> TermRef<'a> {
        TermRef::from_stored(self.stored)
    }
}

impl FacetValues {
    #[inline]
    pub fn clear(&mut self) {
        self.stored.clear();
        self.values.clear();
        self.objects.clear();
        self.may_hide_fields = false;
    }

    #[inline]
    pub fn push(&mut self, facet: usize, term: TermRef) {
        self.push_in(facet, term, Enclosing::default());
    }

    #[inline]
    fn push_in(&mut self, facet: usize, term: TermRef, object: Enclosing) {
        let start = self.stored.len();
        self.stored.push(term.tag.0);
        self.stored.extend_from_slice(term.bytes);
        self.values.push(StoredValue { facet, stored: start..self.stored.len(), object });
    }

    /// In the record's order, with repeats.
    #[inline]
    pub fn of(&self, facet: usize) -> impl Iterator<Item = FacetValue<'_>> {
        let own = self.values.iter().filter(move |value| value.facet == facet);
        own.map(|value| FacetValue { stored: &self.stored[value.stored.clone()], object: value.object })
    }

    /// Whether two values are in different elements of one array, like the price of one item and the name of another.
    #[inline]
    pub fn are_apart(&self, left: Enclosing, right: Enclosing) -> bool {
        let outwards = |from: Enclosing| std::iter::successors(from.0, |&object| self.objects[object].parent.0);
        let is_sibling = |one: usize, other: usize| one != other && self.objects[one].path == self.objects[other].path;
        left != right && outwards(left).any(|one| outwards(right).any(|other| is_sibling(one, other)))
    }
}

/// How far the facets' paths lead to a place in a document. Each bit stands for the facet at that place.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The paths that go on from here. They all have the same first `taken` bytes.
    continuing: u32,
    taken: usize,
    arrived: u32,
    object: Enclosing,
}

/// Reads some facets from one record after another. One for each thread.
pub struct FacetReader {
    facets: Vec<Facet>,
    /// For each facet. It is empty for one that is no plain path.
    paths: Vec<String>,
    /// The facets that are paths in the key, and in the value.
    sides: [u32; 2],
    stops_early: bool,
    open: Vec<Progress>,
    values: FacetValues,
}

impl FacetReader {
    /// It takes at most 32 facets.
    pub fn new(facets: &[Facet]) -> Self {
        assert!(facets.len() <= u32::BITS as usize);
        let mut sides = [0; 2];
        let mut paths = vec![String::new(); facets.len()];
        for (place, facet) in facets.iter().enumerate() {
            if let Some(QueryField::Inside(side, path)) = facet.field()
                && path.is_plain()
            {
                sides[*side as usize] |= 1 << place;
                paths[place] = path.joined().to_owned();
            }
        }
        let facets = facets.to_vec();
        Self { facets, paths, sides, stops_early: false, open: Vec::new(), values: FacetValues::default() }
    }

    /// Once every facet has a value, it leaves the rest of an object unread, and so does not notice a fault there.
    pub fn stopping_early(self) -> Self {
        Self { stops_early: true, ..self }
    }

    /// `None` if a key or value that is needed does not decode.
    pub fn read(&mut self, record: &RecordRef, decoder: &Decoder) -> Option<&FacetValues> {
        self.values.clear();
        let payloads = DecodedSides::new(record, decoder);
        let mut walked = 0;
        for side in [Side::Key, Side::Value] {
            let wanted = self.sides[side as usize];
            if wanted == 0 {
                continue;
            }
            let payload = payloads.get(side);
            let before = self.values.values.len();
            match payload.json().map(|json| self.walk(json, wanted)) {
                Some(Ok(Walk::Complete)) => {
                    walked |= wanted;
                    continue;
                }
                Some(Ok(Walk::MetString)) => {}
                Some(Err(_)) => self.values.may_hide_fields = true,
                None => self.values.may_hide_fields |= is_opaque(payload.bytes()),
            }
            self.values.values.truncate(before);
        }
        for (place, facet) in self.facets.iter().enumerate().filter(|(place, _)| walked >> place & 1 == 0) {
            facet.read(&payloads, &mut |term| self.values.push(place, term))?;
        }
        Some(&self.values)
    }

    fn walk(&mut self, json: &str, wanted: u32) -> Result<Walk, JsonError> {
        let Self { paths, open, values, .. } = self;
        let may_stop = self.stops_early && json.ends_with('}');
        open.clear();
        let mut found = 0;
        let mut parent = Progress::default();
        let mut here = Progress { continuing: wanted, ..parent };
        // How many objects and arrays are open inside a value that no path leads to.
        let mut skipping = 0;
        for token in Tokens::new(json) {
            let token = token?;
            if skipping > 0 {
                skipping = skipping + usize::from(token.kind.is_start()) - usize::from(token.kind.is_end());
                continue;
            }
            match token.kind {
                TokenKind::Key if may_stop && found == wanted && open.len() == 1 => break,
                TokenKind::Key => here = step(paths, parent, token.text().as_bytes()),
                TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                    parent = open.pop().unwrap_or_default();
                    here = parent;
                }
                TokenKind::ObjectStart if here.continuing == 0 => skipping = 1,
                TokenKind::ArrayStart if here.continuing | here.arrived == 0 => skipping = 1,
                TokenKind::ObjectStart => {
                    values.objects.push(Object { path: (here.continuing, here.taken), parent: here.object });
                    open.push(parent);
                    parent = Progress { object: Enclosing(Some(values.objects.len() - 1)), ..here };
                }
                TokenKind::ArrayStart => open.push(std::mem::replace(&mut parent, here)),
                TokenKind::String if here.continuing != 0 => return Ok(Walk::MetString),
                _ if here.arrived == 0 => {}
                _ => {
                    found |= here.arrived;
                    if let Some(scalar) = token.scalar(&token.text()) {
                        bits(here.arrived).for_each(|facet| values.push_in(facet, TermRef::of(scalar), here.object));
                    }
                }
            }
        }
        Ok(Walk::Complete)
    }
}

enum Walk {
    Complete,
    /// A path leads on into a string, which may hold JSON.
    MetString,
}

fn is_opaque(bytes: &[u8]) -> bool {
    bytes == MASK.as_bytes() || bytes.contains(&0) || str::from_utf8(bytes).is_err()
}

/// A name with dots in it counts as several, as it does in a query.
#[inline(always)]
fn step(paths: &[String], parent: Progress, name: &[u8]) -> Progress {
    let mut next = Progress { continuing: 0, taken: parent.taken + name.len() + 1, arrived: 0, object: parent.object };
    for facet in bits(parent.continuing) {
        let rest = &paths[facet].as_bytes()[parent.taken..];
        match rest.get(name.len()..) {
            Some([]) if rest == name => next.arrived |= 1 << facet,
            Some([b'.', ..]) if rest.starts_with(name) => next.continuing |= 1 << facet,
            _ => {}
        }
    }
    next
}

#[inline(always)]
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
