//! One record in full, a tab at a time, with a cursor on its rows.
//!
//! Every change only alters the spec. The layout follows when the state settles: at once for a small record, and on
//! another thread for a large one, while the old layout still takes keys.

use crate::payload::Decoder;
use crate::tui::prelude::*;

const MAX_INSTANT_BYTES: usize = 256_000;
/// Text in gzip can be many times the size of its bytes.
const MAX_INSTANT_GZIP_BYTES: usize = 8_000;

/// A border and a space on each side.
const FRAME_CELLS: u16 = 4;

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

/// A record, laid out for a pane.
pub struct InspectorView {
    pub spec: LayoutSpec,
    /// `None` until a large record's first layout has come.
    pub layout: Option<RecordLayout>,
    pub cursor: Cursor,
    /// What is looked for within the record, as it was typed.
    pub find_text: String,
    /// Why there is only the index's excerpt.
    pub unfetched: Option<String>,
    pub fetcher: PreviewFetcher,
    anchor: Anchor,
    is_stale: bool,
    task: Option<TaskReceiver<RecordLayout>>,
}

pub fn is_large(hit: &Hit) -> bool {
    let Some(record) = hit.record() else { return false };
    let is_gzip = record.value.as_ref().is_some_and(|value| value.starts_with(&[0x1F, 0x8B]));
    record.footprint() > if is_gzip { MAX_INSTANT_GZIP_BYTES } else { MAX_INSTANT_BYTES }
}

impl InspectorView {
    /// It opens at the first match.
    pub fn new(spec: LayoutSpec) -> Self {
        Self {
            spec,
            layout: None,
            cursor: Cursor::default(),
            find_text: String::new(),
            unfetched: None,
            fetcher: PreviewFetcher::default(),
            anchor: Anchor::Match(Vec::new()),
            is_stale: true,
            task: None,
        }
    }

    /// Brings the layout up to date, for a pane of this width.
    pub fn lay_out(&mut self, pane_width: u16, clock: &Clock, effects: &mut Effects) {
        let width = pane_width.saturating_sub(FRAME_CELLS);
        let time = self.spec.hit.millis().map(|millis| clock.in_full(millis)).unwrap_or_default();
        self.is_stale |= width != self.spec.width || (time != self.spec.time && self.spec.tab == Tab::Meta);
        (self.spec.width, self.spec.time) = (width, time);
        if let Some(layout) = TaskReceiver::take(&mut self.task).filter(|_| !self.is_stale) {
            self.show(layout);
        }
        if !self.is_stale {
            return;
        }
        if !is_large(&self.spec.hit) {
            (self.is_stale, self.task) = (false, None);
            self.show(self.spec.lay_out());
        } else if self.task.is_none() {
            self.is_stale = false;
            self.task = Some(effects.start(self.spec.clone()));
        }
    }

    pub fn is_working(&self) -> bool {
        self.task.is_some()
    }

    fn show(&mut self, layout: RecordLayout) {
        let place = self.lines().and_then(|(_, pieces)| pieces.get(self.cursor.index));
        let place = place.map(|piece| (piece.line, piece.bytes.start));
        let byte = self.layout.as_ref().and_then(|old| match old.body {
            Body::Hex { per_row, .. } => Some(self.cursor.index * per_row),
            Body::Lines(..) => None,
        });
        let row_of = |ancestors: &[u64]| match &layout.body {
            Body::Lines(document, pieces) => {
                let line = document.line_of(ancestors).unwrap_or(0);
                pieces.partition_point(|piece| piece.line < line)
            }
            Body::Hex { per_row, .. } => byte.or(layout.reading.error_at).unwrap_or(0) / per_row,
        };
        let motion = match (std::mem::replace(&mut self.anchor, Anchor::Stay), &layout.body, place) {
            (Anchor::Move(motion), ..) => motion,
            (Anchor::Stay, Body::Lines(_, pieces), Some(place)) => {
                Motion::To(pieces.partition_point(|piece| (piece.line, piece.bytes.start) <= place).saturating_sub(1))
            }
            (Anchor::Stay, ..) => Motion::To(row_of(&[])),
            (Anchor::Value(ancestors), ..) => Motion::To(row_of(&ancestors)),
            (Anchor::Match(ancestors), ..) => {
                let from = row_of(&ancestors);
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

    pub fn lines(&self) -> Option<(&Document, &[WrappedRow])> {
        match &self.layout.as_ref()?.body {
            Body::Lines(document, pieces) => Some((document, pieces)),
            Body::Hex { .. } => None,
        }
    }

    fn line(&self) -> Option<(&Document, usize)> {
        self.lines().and_then(|(document, pieces)| Some((document, pieces.get(self.cursor.index)?.line)))
    }

    fn ancestors(&self) -> Vec<u64> {
        match (self.line(), &self.anchor) {
            (Some((document, line)), _) => document.ancestor_ids(line),
            (None, Anchor::Value(ancestors)) => ancestors.clone(),
            (None, _) => Vec::new(),
        }
    }

    /// The names that lead to the cursor.
    pub fn field_names(&self) -> String {
        self.line().map(|(document, line)| document.names(line).join(".")).unwrap_or_default()
    }

    pub fn selected_value(&self) -> Option<SelectedValue> {
        if let Body::Hex { .. } = self.layout.as_ref()?.body {
            let text = text::hex(bytes_of(&self.spec.hit, self.spec.tab.side())?);
            return Some(SelectedValue { place: "hex".into(), text, ..SelectedValue::default() });
        }
        self.line().and_then(|(document, line)| document.selected_value(line))
    }

    pub fn show_tab(&mut self, tab: Tab) {
        (self.spec.tab, self.layout, self.cursor) = (tab, None, Cursor::default());
        self.change(Anchor::Value(Vec::new()));
    }

    /// Keeps the tab, the folds and the field under the cursor, so that records can be compared by flipping.
    pub fn show_record(&mut self, record: Hit, decoder: Arc<Decoder>, at_match: bool) {
        self.change(if at_match { Anchor::Match(Vec::new()) } else { Anchor::Value(self.ancestors()) });
        self.layout.take_if(|_| at_match || is_large(&record));
        (self.spec.hit, self.spec.decoder, self.unfetched) = (record, decoder, None);
    }

    pub fn decode_with(&mut self, decoder: Arc<Decoder>) {
        self.spec.decoder = decoder;
        let was_read = self.layout.as_ref().is_some_and(|layout| layout.reading.error.is_none());
        self.change(if was_read { Anchor::Value(self.ancestors()) } else { Anchor::Match(Vec::new()) });
    }

    /// Returns whether the cursor is in something that folds.
    pub fn toggle_fold(&mut self) -> bool {
        let Some((id, fold)) = self.line().and_then(|(document, line)| document.fold_around(line)) else {
            return false;
        };
        self.spec.folds.toggle(id, fold);
        self.change(Anchor::Value(vec![id]));
        true
    }

    pub fn fold_all(&mut self, compact: bool) {
        self.spec.folds.fold_all(compact);
        self.change(Anchor::Value(self.ancestors()));
    }

    /// Unfolds everything, so that no match is hidden. Empty text ends the search.
    pub fn find(&mut self, text: &str) {
        if text == self.find_text {
            return;
        }
        text.clone_into(&mut self.find_text);
        self.spec.find_text = Query::literal(text).ok().map(Arc::new);
        if self.spec.find_text.is_none() {
            return self.change(Anchor::Value(self.ancestors()));
        }
        self.spec.folds.fold_all(false);
        self.change(Anchor::Match(self.ancestors()));
    }

    /// Returns whether the command was a motion.
    pub fn travel(&mut self, invocation: Invocation) -> bool {
        match (self.cursor.motion(invocation), &self.layout) {
            (Some(motion), Some(layout)) => self.cursor.apply(motion, layout.rows()),
            (Some(motion), None) => self.anchor = Anchor::Move(motion),
            (None, _) => return false,
        }
        true
    }

    /// Returns whether this tab has another match that way. A search within the record goes round.
    pub fn go_to_match(&mut self, forwards: bool) -> bool {
        let Some(layout) = &self.layout else { return true };
        let rows = &layout.matches;
        let at = self.cursor.index;
        let goes_round = !self.find_text.is_empty();
        let found = match forwards {
            true => rows.iter().find(|row| **row > at).or(rows.first().filter(|_| goes_round)),
            false => rows.iter().rfind(|row| **row < at).or(rows.last().filter(|_| goes_round)),
        };
        found.inspect(|&&row| self.cursor.apply(Motion::To(row), layout.rows())).is_some() || goes_round
    }
}

impl Task for LayoutSpec {
    type Output = RecordLayout;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || self.lay_out()).await
    }
}
