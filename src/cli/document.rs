//! Output that is held until the command ends: a report, or CSV, whose heading depends on every row.

use super::outcome::Status;
use super::question::Question;
use crate::config::CliOverrides;
use crate::engine::json::request::time_bounds;
use crate::model::report::{Block, Report, TextTable};
use crate::model::{ErrorCode, Problem, text, time};
use crate::payload::export::table::json_lines_to_csv;
use crate::records::Interpretation;

const MAX_BYTES: usize = 64_000_000;
/// A tail can warn without end.
const MAX_NOTES: usize = 1_000;

/// What a command has printed so far.
pub struct Document {
    content: Content,
    bytes: usize,
}

enum Content {
    Report(Box<Report>, Box<Question>),
    /// As JSON lines.
    Csv(Vec<u8>),
}

impl Document {
    pub fn report(question: Question, overrides: &CliOverrides) -> Self {
        let facts = vec![("Question", question.about.clone()), ("As of", time::format_rfc3339(time::now_ms()))];
        let mut report = Report { question: question.title(), facts, ..Report::default() };
        overrides.write_flags(&mut report.command);
        Self { content: Content::Report(report.into(), question.into()), bytes: 0 }
    }

    pub fn csv() -> Self {
        Self { content: Content::Csv(Vec::new()), bytes: 0 }
    }

    pub fn is_report(&self) -> bool {
        matches!(self.content, Content::Report(..))
    }

    pub fn add_lines(&mut self, lines: &[u8]) -> Result<(), Problem> {
        self.make_room(lines.len())?;
        match &mut self.content {
            Content::Csv(held) => held.extend_from_slice(lines),
            Content::Report(report, _) => {
                let lines = lines.split_inclusive(|byte| *byte == b'\n');
                report.add(Block::Lines(lines.map(|line| text::escape_bytes(line.trim_ascii_end()).into()).collect()));
            }
        }
        Ok(())
    }

    pub fn add_table(&mut self, table: TextTable) -> Result<(), Problem> {
        self.make_room(table.rows.iter().flatten().map(|cell| cell.len() + size_of::<String>()).sum())?;
        if let Content::Report(report, _) = &mut self.content {
            report.add(Block::Table(table));
        }
        Ok(())
    }

    /// Once the settings have named the cluster, and chosen the zone that times are read in.
    pub fn settle_on(&mut self, cluster_name: &str) {
        let Content::Report(report, question) = &mut self.content else { return };
        report.facts.push(("Cluster", cluster_name.into()));
        // For a command that reads no records, and so has no summary. It refuses bad times itself.
        let bounds = time_bounds("--", question.typed("--since"), question.typed("--until"));
        bounds.into_iter().for_each(|(since, until)| question.pin_times(since, until));
    }

    /// For a span of time that was given no end, and so ends at the moment of asking.
    pub fn end_span_at(&mut self, millis: i64) {
        if let Content::Report(_, question) = &mut self.content {
            question.add_flag("--until", time::format_rfc3339(millis));
        }
    }

    pub fn note(&mut self, words: &str) {
        if let Content::Report(report, _) = &mut self.content {
            match report.coverage.len() {
                ..MAX_NOTES => report.coverage.push(words.into()),
                MAX_NOTES => report.coverage.push("Further remarks are left out.".into()),
                _ => {}
            }
        }
    }

    /// Puts the read's query and times at the top, and into the command that repeats it.
    pub fn resolve(&mut self, interpretation: &Interpretation) {
        let Content::Report(report, question) = &mut self.content else { return };
        let Interpretation { query, since, until, pinned_queries } = interpretation;
        report.facts.extend(query.clone().map(|words| ("Query", words)));
        report.facts.extend(since.map(|millis| ("Since", time::format_shown(millis))));
        report.facts.extend(until.map(|millis| ("Until", time::format_shown(millis))));
        question.pin_times(*since, *until);
        pinned_queries.iter().for_each(|(typed, pinned)| question.replace(typed, pinned));
    }

    fn make_room(&mut self, bytes: usize) -> Result<(), Problem> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            let cause = format!("-o markdown and -o csv hold at most {}", text::size(MAX_BYTES as u64));
            return Err(Problem::new(ErrorCode::Usage, cause, "Add -n, or write the records with `klane export`."));
        }
        Ok(())
    }

    pub fn finish(self, status: Status, to_terminal: bool) -> Vec<u8> {
        match self.content {
            Content::Csv(lines) => json_lines_to_csv(&String::from_utf8_lossy(&lines), to_terminal),
            Content::Report(mut report, question) => {
                let coverage = match status {
                    Status::Done | Status::NothingFound | Status::Findings => "complete",
                    Status::Signal(_) => "stopped by the user",
                    Status::Error | Status::Incomplete => "INCOMPLETE",
                };
                report.facts.push(("Coverage", coverage.into()));
                question.write(&mut report.command);
                report.to_markdown().into_bytes()
            }
        }
    }
}
