//! Writes a report or a table that is already in memory.

use super::capture::Captured;
use crate::payload::export::{WholeFile, table};
use crate::tui::prelude::*;

/// What is written of a captured view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Document {
    Report,
    Csv,
    JsonLines,
}

/// Answers with what it wrote, in words.
pub struct WriteDocument {
    pub captured: Arc<Captured>,
    pub document: Document,
    pub path: PathBuf,
    pub overwrite: bool,
}

impl Task for WriteDocument {
    type Output = Result<String, Problem>;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || self.write()).await
    }
}

impl WriteDocument {
    fn write(self) -> Result<String, Problem> {
        let rows = |count: usize| counted(count as u64, "row", "rows");
        let (what, bytes) = match (self.document, &self.captured.table) {
            (Document::Csv, Some(shown)) => (rows(shown.rows.len()), table::to_csv(shown)),
            (Document::JsonLines, Some(shown)) => (rows(shown.rows.len()), table::to_json_lines(shown)),
            _ => ("the report".into(), self.captured.report.to_markdown().into_bytes()),
        };
        let mut file = WholeFile::create(&self.path, self.overwrite)?;
        file.write(&bytes)?;
        file.finish()?;
        Ok(format!("Exported {what} ({}) to {}", text::size(bytes.len() as u64), self.path.display()))
    }
}
