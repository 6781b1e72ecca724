//! One record in full, a tab at a time, with a cursor on its rows.
//!
//! Every change only alters the spec. The layout follows when the state settles: at once for a small record, and on
//! another thread for a large one, while the old layout still takes keys.

use std::sync::Arc;

use super::cursor::{Cursor, Motion};
use super::{Answers, Clock, Effects};
use crate::model::Hit;
use crate::model::text;
use crate::payload::Decoder;
use crate::query::Query;
use crate::tui::content::bytes_of;
use crate::tui::content::{Body, Document, Layout, Piece, Pointed, Spec, Tab};
use crate::tui::keys::Invocation;

const MAX_INSTANT_BYTES: usize = 256_000;
/// Text in gzip can be many times the size of its bytes.
const MAX_INSTANT_GZIP_BYTES: usize = 8_000;

/// Where the cursor goes in the next layout.
enum Anchor {
    /// The lines are the same, so it stays on its text.
    Stay,
    Move(Motion),
    /// The first of these values that is shown.
    Value(Vec<u64>),
    /// The first match from this value on, or else the byte that did not decode.
    Match(Vec<u64>),
}

pub struct Inspector {
    pub spec: Spec,
    /// `None` until a large record's first layout has come.
    pub layout: Option<Layout>,
    pub cursor: Cursor,
    /// What is looked for within the record, as it was typed.
    pub sought: String,
    /// Why there is only the index's excerpt.
    pub unfetched: Option<String>,
    anchor: Anchor,
    is_stale: bool,
    work: Option<Answers<Layout>>,
}

pub fn is_large(hit: &Hit) -> bool {
    let Some(record) = hit.record() else { return false };
    let is_gzip = record.value.as_ref().is_some_and(|value| value.starts_with(&[0x1F, 0x8B]));
    record.footprint() > if is_gzip { MAX_INSTANT_GZIP_BYTES } else { MAX_INSTANT_BYTES }
}

impl Inspector {
    /// It opens at the first match.
    pub fn new(spec: Spec) -> Self {
        let cursor = Cursor::default();
        let sought = String::new();
        let anchor = Anchor::Match(Vec::new());
        Self { spec, layout: None, cursor, sought, unfetched: None, anchor, is_stale: true, work: None }
    }

    pub fn settle(&mut self, width: u16, clock: &Clock, effects: &mut Effects) {
        let time = self.spec.hit.millis().map(|millis| clock.in_full(millis)).unwrap_or_default();
        self.is_stale |= width != self.spec.width || (time != self.spec.time && self.spec.tab == Tab::Meta);
        (self.spec.width, self.spec.time) = (width, time);
        if let Some(layout) = Answers::take(&mut self.work).filter(|_| !self.is_stale) {
            self.show(layout);
        }
        if !self.is_stale {
            return;
        }
        if !is_large(&self.spec.hit) {
            (self.is_stale, self.work) = (false, None);
            self.show(self.spec.lay_out());
        } else if self.work.is_none() {
            let spec = self.spec.clone();
            (self.is_stale, self.work) = (false, Some(effects.compute(move || spec.lay_out())));
        }
    }

    pub fn is_working(&self) -> bool {
        self.work.is_some()
    }

    fn show(&mut self, layout: Layout) {
        let place = self.lines().and_then(|(_, pieces)| pieces.get(self.cursor.index));
        let place = place.map(|piece| (piece.line, piece.bytes.start));
        let byte = self.layout.as_ref().and_then(|old| match old.body {
            Body::Hex { per_row, .. } => Some(self.cursor.index * per_row),
            Body::Lines(..) => None,
        });
        let row_of = |lineage: &[u64]| match &layout.body {
            Body::Lines(document, pieces) => {
                let line = document.line_of(lineage).unwrap_or(0);
                pieces.partition_point(|piece| piece.line < line)
            }
            Body::Hex { per_row, .. } => byte.or(layout.reading.fault_at).unwrap_or(0) / per_row,
        };
        let motion = match (std::mem::replace(&mut self.anchor, Anchor::Stay), &layout.body, place) {
            (Anchor::Move(motion), ..) => motion,
            (Anchor::Stay, Body::Lines(_, pieces), Some(place)) => {
                Motion::To(pieces.partition_point(|piece| (piece.line, piece.bytes.start) <= place).saturating_sub(1))
            }
            (Anchor::Stay, ..) => Motion::To(row_of(&[])),
            (Anchor::Value(lineage), ..) => Motion::To(row_of(&lineage)),
            (Anchor::Match(lineage), ..) => {
                let from = row_of(&lineage);
                let matches = &layout.matches;
                Motion::To(matches.iter().find(|row| **row >= from).or(matches.first()).copied().unwrap_or(from))
            }
        };
        self.cursor.apply(motion, layout.rows());
        self.layout = Some(layout);
    }

    fn change(&mut self, anchor: Anchor) {
        (self.anchor, self.is_stale) = (anchor, true);
    }

    pub fn lines(&self) -> Option<(&Document, &[Piece])> {
        match &self.layout.as_ref()?.body {
            Body::Lines(document, pieces) => Some((document, pieces)),
            Body::Hex { .. } => None,
        }
    }

    fn line(&self) -> Option<(&Document, usize)> {
        self.lines().and_then(|(document, pieces)| Some((document, pieces.get(self.cursor.index)?.line)))
    }

    fn lineage(&self) -> Vec<u64> {
        match (self.line(), &self.anchor) {
            (Some((document, line)), _) => document.lineage(line),
            (None, Anchor::Value(lineage)) => lineage.clone(),
            (None, _) => Vec::new(),
        }
    }

    /// The names that lead to the cursor.
    pub fn place(&self) -> String {
        self.line().map(|(document, line)| document.names(line).join(".")).unwrap_or_default()
    }

    pub fn pointed(&self) -> Option<Pointed> {
        if let Body::Hex { .. } = self.layout.as_ref()?.body {
            let text = text::hex(bytes_of(&self.spec.hit, self.spec.tab.side())?);
            return Some(Pointed { place: "hex".into(), text, ..Pointed::default() });
        }
        self.line().and_then(|(document, line)| document.pointed(line))
    }

    pub fn show_tab(&mut self, tab: Tab) {
        (self.spec.tab, self.layout, self.cursor) = (tab, None, Cursor::default());
        self.change(Anchor::Value(Vec::new()));
    }

    /// Keeps the tab, the folds and the field under the cursor, so that records can be compared by flipping.
    pub fn show_record(&mut self, record: Hit, decoder: Arc<Decoder>, at_match: bool) {
        self.change(if at_match { Anchor::Match(Vec::new()) } else { Anchor::Value(self.lineage()) });
        self.layout.take_if(|_| at_match || is_large(&record));
        (self.spec.hit, self.spec.decoder, self.unfetched) = (record, decoder, None);
    }

    pub fn decode_with(&mut self, decoder: Arc<Decoder>) {
        self.spec.decoder = decoder;
        let was_read = self.layout.as_ref().is_some_and(|layout| layout.reading.error.is_none());
        self.change(if was_read { Anchor::Value(self.lineage()) } else { Anchor::Match(Vec::new()) });
    }

    pub fn toggle_fold(&mut self) {
        if let Some((id, fold)) = self.line().and_then(|(document, line)| document.fold_around(line)) {
            self.spec.shape.toggle(id, fold);
            self.change(Anchor::Value(vec![id]));
        }
    }

    pub fn fold_all(&mut self, compact: bool) {
        self.spec.shape.fold_all(compact);
        self.change(Anchor::Value(self.lineage()));
    }

    /// Unfolds everything, so that no match is hidden. Empty text ends the search.
    pub fn seek(&mut self, text: &str) {
        if text == self.sought {
            return;
        }
        text.clone_into(&mut self.sought);
        self.spec.sought = Query::literal(text).ok().map(Arc::new);
        if self.spec.sought.is_none() {
            return self.change(Anchor::Value(self.lineage()));
        }
        self.spec.shape.fold_all(false);
        self.change(Anchor::Match(self.lineage()));
    }

    pub fn travel(&mut self, invocation: Invocation) {
        match (self.cursor.motion(invocation), &self.layout) {
            (Some(motion), Some(layout)) => self.cursor.apply(motion, layout.rows()),
            (Some(motion), None) => self.anchor = Anchor::Move(motion),
            (None, _) => {}
        }
    }

    /// Returns whether this tab has another match that way. A search within the record goes round.
    pub fn go_to_match(&mut self, forwards: bool) -> bool {
        let Some(layout) = &self.layout else { return true };
        let rows = &layout.matches;
        let at = self.cursor.index;
        let goes_round = !self.sought.is_empty();
        let found = match forwards {
            true => rows.iter().find(|row| **row > at).or(rows.first().filter(|_| goes_round)),
            false => rows.iter().rfind(|row| **row < at).or(rows.last().filter(|_| goes_round)),
        };
        found.inspect(|&&row| self.cursor.apply(Motion::To(row), layout.rows())).is_some() || goes_round
    }
}
