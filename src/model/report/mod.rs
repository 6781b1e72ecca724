//! An answer written out for someone who cannot reach the cluster.

mod markdown;
#[cfg(test)]
mod tests;

use super::text::CommandLine;

/// A question, its answer, and what a reader needs to trust the answer or to repeat it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub question: String,
    /// Each with its label: the cluster, the times, and the like.
    pub facts: Vec<(&'static str, String)>,
    pub answer: Vec<Block>,
    /// What was and was not covered, in sentences.
    pub coverage: Vec<String>,
    pub command: CommandLine,
}

/// One part of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    Heading(String),
    Remark(String),
    /// Lines whose layout matters.
    Lines(Vec<String>),
    Table(TextTable),
}

/// Rows of text under headings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextTable {
    pub headings: Vec<Heading>,
    pub rows: Vec<Vec<String>>,
}

/// The title of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    pub title: String,
    pub is_figure: bool,
}

impl Report {
    /// Lines go on from lines, and rows from a table with the same headings.
    pub fn add(&mut self, block: Block) {
        match (self.answer.last_mut(), block) {
            (Some(Block::Lines(earlier)), Block::Lines(lines)) => earlier.extend(lines),
            (Some(Block::Table(earlier)), Block::Table(table)) if earlier.headings == table.headings => {
                earlier.rows.extend(table.rows);
            }
            (_, block) => self.answer.push(block),
        }
    }
}
