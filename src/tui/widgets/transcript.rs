//! What a view draws, kept as text. Every view can so be exported with no code of its own.

use std::collections::BTreeMap;

use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use crate::model::report::{Block, TextTable};
use crate::model::text;

/// The panels, lines and tables of one view, in the order in which they were drawn.
#[derive(Default)]
pub struct Transcript {
    /// Figures are not rounded.
    pub is_exact: bool,
    /// What the view's reads could not see.
    pub notices: Vec<String>,
    panes: Vec<Pane>,
    outside: Lines,
}

/// A finished transcript.
pub struct Transcribed {
    pub blocks: Vec<Block>,
    /// The lines beneath the panels, and the notices.
    pub coverage: Vec<String>,
    /// That of the focused panel, or else the first.
    pub table: Option<TextTable>,
}

/// The edge of its area at which a line stands.
#[derive(PartialEq, Eq)]
pub enum Alignment {
    Left,
    Right,
}

struct Pane {
    area: Rect,
    is_focused: bool,
    /// Its title, and the words on its edges.
    head: Vec<Block>,
    blocks: Vec<Block>,
    lines: Lines,
}

/// By row, and then by column.
#[derive(Default)]
struct Lines(BTreeMap<u16, BTreeMap<u16, String>>);

impl Lines {
    fn joined(&self, left_edge: u16) -> impl Iterator<Item = (u16, String)> {
        self.0.iter().map(move |(&row, parts)| {
            let mut line = String::new();
            for (&column, part) in parts {
                let gap = usize::from(column.saturating_sub(left_edge)).saturating_sub(text::width(&line));
                line.extend([&" ".repeat(gap.max(usize::from(!line.is_empty()))), part.as_str()]);
            }
            (row, line)
        })
    }
}

pub fn words_of(line: &[Span]) -> String {
    line.iter().map(|span| &*span.content).collect()
}

impl Transcript {
    pub fn exact() -> Self {
        Self { is_exact: true, ..Self::default() }
    }

    pub fn panel(&mut self, area: Rect, is_focused: bool, title: &[Span], edges: [&[Span]; 3]) {
        // Home's titles begin with the key that leads to them, and a position such as 3/20 is the cursor's.
        let is_a_key = |first: &Span| title.len() > 1 && first.content.len() == 2 && first.content.ends_with(' ');
        let is_a_position =
            |words: &str| words.split_once('/').is_some_and(|(row, _)| row.replace(',', "").parse::<u64>().is_ok());
        let title = words_of(&title[usize::from(title.first().is_some_and(is_a_key))..]);
        let edges = edges.map(words_of);
        let remarks: Vec<String> =
            edges.into_iter().filter(|words| !words.is_empty() && !is_a_position(words)).collect();
        let heading = (!title.is_empty()).then_some(Block::Heading(title));
        let head = heading.into_iter().chain((!remarks.is_empty()).then(|| Block::Remark(remarks.join("; "))));
        self.panes.push(Pane { area, is_focused, head: head.collect(), blocks: Vec::new(), lines: Lines::default() });
    }

    pub fn line(&mut self, area: Rect, line: &[Span], alignment: Alignment) {
        let words = words_of(line);
        if area.is_empty() || words.trim().is_empty() {
            return;
        }
        let lines = match self.pane_at(area) {
            Some(pane) => &mut self.panes[pane].lines,
            // Outside the panels, the right edge has the hints for keys.
            None if alignment == Alignment::Right => return,
            None => &mut self.outside,
        };
        lines.0.entry(area.y).or_default().insert(area.x, words);
    }

    /// A text that may be longer than its area.
    pub fn text(&mut self, area: Rect, lines: &[Vec<Span>]) {
        self.add(area, Block::Lines(lines.iter().map(|line| words_of(line)).collect()));
    }

    pub fn remark(&mut self, area: Rect, words: &str) {
        self.add(area, Block::Remark(words.into()));
    }

    /// A column with neither a title nor content is left out.
    pub fn table(&mut self, area: Rect, mut table: TextTable) {
        table.rows.iter_mut().flatten().for_each(|cell| *cell = cell.trim().into());
        for column in (0..table.headings.len()).rev() {
            if table.headings[column].title.is_empty() && table.rows.iter().all(|row| row[column].is_empty()) {
                table.headings.remove(column);
                table.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self.add(area, Block::Table(table));
    }

    fn add(&mut self, area: Rect, block: Block) {
        if area.is_empty() {
            return;
        }
        let pane = self.pane_at(area).unwrap_or_else(|| {
            self.panel(area, false, &[], [&[]; 3]);
            self.panes.len() - 1
        });
        self.panes[pane].blocks.push(block);
    }

    fn pane_at(&self, area: Rect) -> Option<usize> {
        self.panes.iter().rposition(|pane| pane.area.contains(Position { x: area.x, y: area.y }))
    }

    pub fn finish(mut self) -> Transcribed {
        self.panes.retain(|pane| !pane.area.is_empty());
        self.panes.sort_by_key(|pane| (pane.area.y, pane.area.x));
        let focused_first = self.panes.iter().filter(|pane| pane.is_focused).chain(&self.panes);
        let table = focused_first.flat_map(|pane| &pane.blocks).find_map(|block| match block {
            Block::Table(table) => Some(table.clone()),
            _ => None,
        });
        let last_top = self.panes.last().map_or(u16::MAX, |pane| pane.area.y);
        let (above, beneath): (Vec<_>, Vec<_>) = self.outside.joined(0).partition(|(row, _)| *row < last_top);
        let mut blocks: Vec<Block> = above.into_iter().map(|(_, words)| Block::Remark(words)).collect();
        for pane in self.panes {
            let lines: Vec<String> = pane.lines.joined(pane.area.x + 2).map(|(_, line)| line).collect();
            blocks.extend(pane.head.into_iter().chain(pane.blocks));
            blocks.extend((!lines.is_empty()).then_some(Block::Lines(lines)));
        }
        Transcribed {
            blocks,
            coverage: beneath.into_iter().map(|(_, words)| words).chain(self.notices).collect(),
            table,
        }
    }
}
