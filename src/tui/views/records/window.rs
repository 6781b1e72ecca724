//! The part of an endless list of records that is in memory.
//!
//! It is a run of pages around the cursor. A far page is dropped whole, and its neighbour's cursor can read it again.

use std::collections::VecDeque;

use crate::records;
use crate::tui::prelude::*;

/// The next page is read once the cursor is this close to an edge.
const READ_AHEAD_ROWS: usize = 150;
/// A page goes once this many rows would still lie on its side of the cursor.
const KEPT_ROWS: usize = 2000;

/// An end of the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Top,
    Bottom,
}

#[derive(Default)]
struct Page {
    rows: usize,
    bytes: usize,
    prev: Option<records::Cursor>,
    next: Option<records::Cursor>,
}

/// The pages around the cursor.
#[derive(Default)]
pub struct RecordWindow {
    pub rows: VecDeque<RecordRow>,
    pub cursor: Cursor,
    /// How many rows come before the first one here, where that is known.
    pub rows_above: Option<u64>,
    pages: VecDeque<Page>,
    /// How much may lie on each side of the cursor's page before reading ahead stops.
    side_bytes: usize,
}

impl RecordWindow {
    pub fn new(side_bytes: usize, rows_above: Option<u64>) -> Self {
        Self { rows: VecDeque::new(), cursor: Cursor::default(), rows_above, pages: VecDeque::new(), side_bytes }
    }

    pub fn selected(&self) -> Option<&RecordRow> {
        self.rows.get(self.cursor.index)
    }

    /// Leads to the records beyond an edge. `None` at the end of the list.
    pub fn beyond(&self, edge: Edge) -> Option<&records::Cursor> {
        match edge {
            Edge::Top => self.pages.front()?.prev.as_ref(),
            Edge::Bottom => self.pages.back()?.next.as_ref(),
        }
    }

    /// Begins a page. Until it is closed, the edge still leads where it did, so a failed read can be tried again.
    pub fn open(&mut self, edge: Edge) {
        let onward = self.beyond(edge).cloned();
        match edge {
            Edge::Top => self.pages.push_front(Page { prev: onward, ..Page::default() }),
            Edge::Bottom => self.pages.push_back(Page { next: onward, ..Page::default() }),
        }
    }

    pub fn add(&mut self, edge: Edge, rows: Vec<RecordRow>) {
        let page = if edge == Edge::Top { self.pages.front_mut() } else { self.pages.back_mut() };
        let Some(page) = page else { return };
        let above = page.rows;
        page.rows += rows.len();
        page.bytes += rows.iter().map(|row| row.hit.footprint()).sum::<usize>();
        if edge == Edge::Bottom {
            return self.rows.extend(rows);
        }
        if self.rows.len() > above && self.cursor.index >= above {
            self.cursor.index += rows.len();
        }
        self.rows_above = self.rows_above.and_then(|count| count.checked_sub(rows.len() as u64));
        for (position, row) in rows.into_iter().enumerate() {
            self.rows.insert(above + position, row);
        }
    }

    pub fn close(&mut self, edge: Edge, prev: Option<records::Cursor>, next: Option<records::Cursor>) {
        let Some(page) = self.take_page(edge) else { return };
        // An empty page only moves the edge.
        match (edge, page.rows, self.pages.len()) {
            (Edge::Top, 0, 1..) => self.pages[0].prev = prev,
            (Edge::Bottom, 0, count @ 1..) => self.pages[count - 1].next = next,
            (Edge::Top, ..) => self.pages.push_front(Page { prev, next, ..page }),
            (Edge::Bottom, ..) => self.pages.push_back(Page { prev, next, ..page }),
        }
        if self.beyond(Edge::Top).is_none() {
            self.rows_above = Some(0);
        }
    }

    /// Puts a whole record in the place of the index's row for it. With none, the record is gone.
    pub fn replace(&mut self, preview: &Hit, whole: Option<&Arc<Record>>) {
        let Some(place) = self.rows.iter().position(|row| row.hit.is_clone_of(preview)) else { return };
        let Some(whole) = whole else { return self.rows[place].is_gone = true };
        self.rows[place] = RecordRow::new(whole.clone());
        let mut end = 0;
        let holds_it = |page: &&mut Page| {
            end += page.rows;
            place < end
        };
        if let Some(page) = self.pages.iter_mut().find(holds_it) {
            page.bytes = page.bytes + whole.footprint() - preview.footprint();
        }
    }

    /// Takes back a page whose read failed, with any rows that it had.
    pub fn abandon(&mut self, edge: Edge) {
        self.drop_page(edge);
        self.cursor.index = self.cursor.index.min(self.rows.len().saturating_sub(1));
    }

    pub fn runs_short(&self, edge: Edge) -> bool {
        let (rows, bytes) = self.extent(edge);
        self.beyond(edge).is_some() && rows < READ_AHEAD_ROWS && bytes < self.side_bytes
    }

    /// Drops what lies far from the cursor, though never so much that the side would run short again.
    pub fn trim(&mut self, edge: Edge) {
        while self.pages.len() > 1 {
            let (rows, bytes) = self.extent(edge);
            let outer = &self.pages[if edge == Edge::Top { 0 } else { self.pages.len() - 1 }];
            if rows < outer.rows + KEPT_ROWS && bytes < outer.bytes + self.side_bytes {
                return;
            }
            self.drop_page(edge);
        }
    }

    fn take_page(&mut self, edge: Edge) -> Option<Page> {
        if edge == Edge::Top { self.pages.pop_front() } else { self.pages.pop_back() }
    }

    fn drop_page(&mut self, edge: Edge) {
        let Some(page) = self.take_page(edge) else { return };
        if edge == Edge::Bottom {
            return self.rows.truncate(self.rows.len() - page.rows);
        }
        self.rows.drain(..page.rows);
        self.cursor.index = self.cursor.index.saturating_sub(page.rows);
        self.rows_above = self.rows_above.map(|count| count + page.rows as u64);
    }

    /// The rows between the cursor and an edge, and the bytes of the whole pages there.
    fn extent(&self, edge: Edge) -> (usize, usize) {
        let at = self.cursor.index;
        let mut end = 0;
        let mut bytes = 0;
        for page in &self.pages {
            let start = end;
            end += page.rows;
            if (edge == Edge::Top && end <= at) || (edge == Edge::Bottom && start > at) {
                bytes += page.bytes;
            }
        }
        (if edge == Edge::Top { at } else { self.rows.len().saturating_sub(at + 1) }, bytes)
    }
}
