//! Results on stdout; progress, warnings, errors and the summary on stderr.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use rustix::event::{PollFd, PollFlags, Timespec};
use serde::Serialize;
use serde_json::{Value, json};

use super::document::Document;
use super::outcome::{Status, Stop};
use super::table::{CELL_WIDTH, Table};
use crate::engine::json::coverage::{ErrorJson, SummaryJson};
use crate::engine::json::json_line;
use crate::kafka::fetch::Wait;
use crate::model::{Problem, Warning, text, time};
use crate::records::{ReadProgress, ReadSummary};

/// Work that ends sooner shows no progress.
const BAR_AFTER: Duration = Duration::from_millis(300);
const JSON_PROGRESS_PERIOD: Duration = Duration::from_secs(1);
/// In a table's summary. The JSON one has them all.
const MOST_GAPS_SHOWN: usize = 12;
const MOST_GAPS_REPORTED: usize = 500;
/// However narrow the terminal, this much of a value shows.
const LEAST_CELL_WIDTH: usize = 20;
const REPORT_CELL_WIDTH: usize = 2_000;

/// Whether the output is for people or for scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Table,
    Json,
}

/// The value of `-o`. A report is made from what a command prints for people, and CSV from its JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

impl Output {
    pub fn format(self) -> OutputFormat {
        match self {
            Self::Table | Self::Markdown => OutputFormat::Table,
            Self::Json | Self::Csv => OutputFormat::Json,
        }
    }
}

/// A command's stdout and stderr.
pub struct Console {
    pub format: OutputFormat,
    /// The terminal's width, if stdout is one.
    pub columns: Option<usize>,
    out: BufWriter<Stdout>,
    /// While there is one, it takes all that would go to stdout.
    pub document: Option<Document>,
    /// A bar is wiped when the work ends, so it may show beside JSON that only a pipe implied.
    draws_bars: bool,
    bar: Option<ProgressBar>,
    began: Instant,
    last_progress: Instant,
}

impl Console {
    pub fn new(asked: Option<OutputFormat>) -> Self {
        let on_terminal = io::stdout().is_terminal();
        let width = rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| usize::from(size.ws_col));
        Self {
            format: asked.unwrap_or(if on_terminal { OutputFormat::Table } else { OutputFormat::Json }),
            columns: width.filter(|&width| on_terminal && width > 0),
            out: BufWriter::with_capacity(256 * 1024, io::stdout()),
            document: None,
            draws_bars: asked != Some(OutputFormat::Json) && io::stderr().is_terminal(),
            bar: None,
            began: Instant::now(),
            last_progress: Instant::now(),
        }
    }

    /// From now on the output is held for this document, and not cut to the terminal's width.
    pub fn begin(&mut self, document: Document) {
        self.document = Some(document);
        self.columns = None;
    }

    /// Prints the document, if there is one.
    pub fn end(&mut self, status: Status) -> Result<(), Stop> {
        let Some(document) = self.document.take() else { return Ok(()) };
        self.wipe_bar();
        self.write(&document.finish(status, io::stdout().is_terminal()))
    }

    pub fn is_report(&self) -> bool {
        self.document.as_ref().is_some_and(Document::is_report)
    }

    /// For a command that writes CSV itself, as it reads. Returns whether CSV was asked for.
    pub fn take_over_csv(&mut self) -> bool {
        self.document.take_if(|document| !document.is_report()).is_some()
    }

    /// What a value may take of a table's line, after columns that take `lead`.
    pub fn cell_width(&self, lead: usize) -> usize {
        match self.columns {
            _ if self.is_report() => REPORT_CELL_WIDTH,
            Some(columns) => columns.saturating_sub(lead).max(LEAST_CELL_WIDTH),
            None => CELL_WIDTH,
        }
    }

    /// Whole lines, already safe for a terminal.
    pub fn write(&mut self, lines: &[u8]) -> Result<(), Stop> {
        if let Some(document) = &mut self.document {
            return Ok(document.add_lines(lines)?);
        }
        if self.columns.is_some() {
            self.wipe_bar();
        }
        Ok(self.out.write_all(lines)?)
    }

    pub fn line(&mut self, line: &str) -> Result<(), Stop> {
        self.write(format!("{line}\n").as_bytes())
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<(), Stop> {
        self.write(&json_line(value))
    }

    pub fn table(&mut self, table: &Table) -> Result<(), Stop> {
        match self.document.as_mut().filter(|document| document.is_report()) {
            Some(report) => Ok(report.add_table(table.as_text())?),
            None => self.write(table.render().as_bytes()),
        }
    }

    /// A further table, after a blank line.
    pub fn section(&mut self, table: &Table) -> Result<(), Stop> {
        self.line("")?;
        self.table(table)
    }

    /// Tells a person what an empty table means.
    pub fn if_none<Row>(&mut self, rows: &[Row], meaning: &str) {
        if rows.is_empty() && self.format == OutputFormat::Table {
            self.tell(&(), meaning);
        }
    }

    /// Each row as JSON or as cells under these headings, whichever the format is.
    pub fn list<Row, Json: Serialize>(
        &mut self,
        rows: &[Row],
        as_json: impl Fn(&Row) -> Json,
        headings: &[&str],
        as_cells: impl Fn(&Row) -> Vec<String>,
    ) -> Result<(), Stop> {
        match self.format {
            OutputFormat::Json => rows.iter().try_for_each(|row| self.json(&as_json(row))),
            OutputFormat::Table => self.table(&Table::new(headings, rows.iter().map(as_cells))),
        }
    }

    /// Also notices a reader that has gone, which a write would only do once there is something to write.
    pub fn flush(&mut self) -> Result<(), Stop> {
        self.out.flush()?;
        let stdout = io::stdout();
        let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
        let gone = rustix::event::poll(&mut watched, Some(&Timespec::default())).is_ok()
            && watched[0].revents().contains(PollFlags::ERR);
        if gone { Err(Stop::PipeClosed) } else { Ok(()) }
    }

    pub fn finish(&mut self) -> Result<(), Stop> {
        self.wipe_bar();
        Ok(self.out.flush()?)
    }

    /// One message on stderr: `fields` in JSON, or `words`, which are escaped here.
    pub fn tell(&mut self, fields: &impl Serialize, words: &str) {
        // Whatever is on stdout belongs before it. A failure there shows again at the next write.
        let _ = self.finish();
        if let Some(document) = &mut self.document
            && json!(fields)["type"] != "progress"
        {
            document.note(words);
        }
        let line = match self.format {
            OutputFormat::Json => json_line(fields),
            OutputFormat::Table => format!("{}\n", text::escape(words)).into_bytes(),
        };
        let _ = io::stderr().write_all(&line);
    }

    pub fn error(&mut self, problem: &Problem) {
        self.tell(&ErrorJson::error(problem), &format!("error: {problem}"));
    }

    /// For a problem that the command goes on after.
    pub fn caution(&mut self, problem: &Problem) {
        self.tell(&ErrorJson::caution(problem), &format!("warning: {problem}"));
    }

    pub fn warn(&mut self, warning: &Warning) {
        self.tell(&ErrorJson::warning(warning), &format!("warning: {}", warning.message));
    }

    pub fn progress(&mut self, progress: ReadProgress) {
        let ReadProgress { done, total, matched, waiting } = progress;
        let fields = json!({"type": "progress", "done": done, "total": total, "matched": matched});
        self.progress_of_read(done, total, format!("{} found", text::count(matched)), fields, waiting);
    }

    /// The same as `progress_of`, with what the read is waiting for.
    pub fn progress_of_read(
        &mut self,
        done: u64,
        total: u64,
        mut note: String,
        mut fields: Value,
        waiting: Option<Wait>,
    ) {
        if let Some(waiting) = waiting {
            note = format!("{note}; {waiting}");
            (fields["waiting"], fields["message"]) = (json!(waiting.code()), json!(waiting.to_string()));
        }
        self.progress_of(done, total, note, &fields);
    }

    /// A bar with a note on a terminal; else `fields`, once a second, in JSON.
    pub fn progress_of(&mut self, done: u64, total: u64, note: String, fields: &impl Serialize) {
        if self.draws_bars && self.began.elapsed() >= BAR_AFTER {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{bar:24} {percent:>3}%  {human_pos}/{human_len}  {msg}");
                ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_length(total);
            bar.set_message(note);
            bar.set_position(done);
        } else if !self.draws_bars
            && self.format == OutputFormat::Json
            && self.last_progress.elapsed() >= JSON_PROGRESS_PERIOD
        {
            self.last_progress = Instant::now();
            self.tell(fields, "");
        }
    }

    fn wipe_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    pub fn summary(&mut self, summary: &ReadSummary) {
        self.summary_with(summary, &json!({}));
    }

    /// The members of `more` are added to the JSON summary.
    pub fn summary_with(&mut self, summary: &ReadSummary, more: &Value) {
        self.document.iter_mut().for_each(|document| document.resolve(&summary.interpretation));
        summary.warnings.iter().for_each(|warning| self.warn(warning));
        if self.format == OutputFormat::Json {
            return self.tell(&SummaryJson::new(summary, more), "");
        }
        let most_gaps = if self.is_report() { MOST_GAPS_REPORTED } else { MOST_GAPS_SHOWN };
        for gap in summary.gaps.iter().take(most_gaps) {
            self.tell(&(), &format!("not seen: {gap}"));
        }
        if let Some(more @ 1..) = summary.gaps.len().checked_sub(most_gaps) {
            self.tell(&(), &format!("not seen: {more} more gaps, which -o json lists"));
        }
        let interpretation = summary.interpretation.in_words(time::format_shown);
        if !interpretation.is_empty() && !self.is_report() {
            self.tell(&(), &format!("read as: {interpretation}"));
        }
        let indexed = if summary.indexed > 0 { format!(", {} from the index", summary.indexed) } else { String::new() };
        let verdict = match (summary.complete(), summary.limited) {
            (false, _) => "INCOMPLETE",
            (true, true) if summary.next.is_some() => "there are more",
            (true, _) => "complete",
        };
        let records = summary.records;
        let took = text::span(self.began.elapsed());
        let noun = if records == 1 { "record" } else { "records" };
        self.tell(&(), &format!("{records} {noun}; {} scanned{indexed} in {took}; {verdict}", summary.scanned));
        for (name, cursor) in [("next", &summary.next), ("previous", &summary.prev)] {
            if let Some(cursor) = cursor {
                self.tell(&(), &format!("{name} page: --cursor {cursor}"));
            }
        }
    }
}
