//! `export`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::console::{Console, OutputFormat};
use super::context::Context;
use super::flags::ScopeFlags;
use super::outcome::{Outcome, Status, Stop};
use super::printer::Printer;
use super::reading::{conclude, drive};
use crate::engine::decoding::{ExportEvent, ExportRequest, ExportSource};
use crate::engine::json::request::optional_query;
use crate::model::{ErrorCode, Problem, Record, text};
use crate::payload::export::{Column, ExportFormat, ExportWriter};
use crate::records::{IndexUse, ReadSummary, Selection};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the records that match
    query: Option<String>,
    #[command(flatten)]
    layout: LayoutFlags,
    /// Write to this file, which is created only if the export finishes
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "file")]
    overwrite: bool,
    /// Keep the file even if some records could not be read, or the export is stopped
    #[arg(long, requires = "file")]
    allow_gaps: bool,
    /// Continue from the `next` cursor of an export that had to stop
    #[arg(long)]
    cursor: Option<String>,
    /// Scan, even where there is an index
    #[arg(long)]
    no_index: bool,
}

#[derive(Args)]
pub struct LayoutFlags {
    /// How to write the records
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Kind>,
    /// CSV with these columns, such as @time,@key,customer.email
    #[arg(long, value_name = "LIST")]
    columns: Option<String>,
    /// A format string like kcat's, such as '%p %o %k %s\n'; %{PATH} is a field
    #[arg(short = 'f', long, value_name = "STRING", allow_hyphen_values = true, conflicts_with_all = ["format", "columns"])]
    template: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// One object a line
    #[value(alias = "jsonl")]
    Json,
    /// With a row of headings
    Csv,
    /// Each value's exact bytes and a line feed
    Raw,
}

impl LayoutFlags {
    /// `None` leaves it to `-o`.
    pub fn layout(&self, file: Option<&Path>, console: &mut Console) -> Result<Option<ExportFormat>, Problem> {
        let is_csv_file = file.and_then(Path::extension).is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
        let is_csv = console.take_over_csv() || is_csv_file;
        Ok(Some(match (&self.template, self.format, &self.columns) {
            (Some(template), ..) => ExportFormat::Template(template.parse()?),
            (_, None | Some(Kind::Csv), Some(columns)) => ExportFormat::Csv(Column::parse_list(columns)?),
            (_, _, Some(_)) => {
                return Err(Problem::new(ErrorCode::Usage, "--columns is for CSV", "Leave out --format."));
            }
            (_, Some(Kind::Json), _) => ExportFormat::JsonLines,
            (_, Some(Kind::Raw), _) => ExportFormat::Raw,
            (_, None, _) if !is_csv => return Ok(None),
            _ => ExportFormat::Csv(Column::USUAL.into()),
        }))
    }
}

pub async fn export(mut context: Context<'_>, arguments: Export) -> Outcome {
    let mut selection = arguments.scope.selection(optional_query(arguments.query.as_deref())?)?;
    selection.index = IndexUse::unless(arguments.no_index);
    selection.resume = arguments.cursor.as_deref().map(str::parse).transpose()?;
    selection.is_resumable = arguments.file.is_none() || arguments.allow_gaps;
    let layout = arguments.layout.layout(arguments.file.as_deref(), context.console)?;
    context.engine.check_formats(selection.topics.clone(), selection.formats.clone()).await?;
    let summary = match arguments.file {
        Some(path) => {
            let Export { overwrite, allow_gaps, .. } = arguments;
            let source = ExportSource::Selection(selection);
            let layout = layout.unwrap_or(ExportFormat::JsonLines);
            to_file(&mut context, ExportRequest { source, layout, path, overwrite, allow_gaps }).await?
        }
        None => to_stdout(&mut context, selection, layout).await?,
    };
    Ok(conclude(&mut context, &summary, Status::Done))
}

async fn to_stdout(
    context: &mut Context<'_>,
    selection: Selection,
    layout: Option<ExportFormat>,
) -> Result<ReadSummary, Stop> {
    let Some(layout) = layout.or((context.console.format == OutputFormat::Json).then_some(ExportFormat::JsonLines))
    else {
        let mut printer = Printer::new(context, &selection);
        let job = context.engine.export(selection);
        return drive(context, job, |context, records| printer.print(context.console, records)).await;
    };
    let writer = Arc::new(ExportWriter::new(layout, std::io::stdout().is_terminal()));
    super::process::widen_pipe();
    let job = context.engine.export_lines(selection, writer.clone());
    let summary = drive(context, job, |context, lines| context.console.write(lines)).await?;
    tell_undecoded(context.console, writer.undecoded());
    Ok(summary)
}

/// Records on stdout, in a layout or else as `-o` says.
pub struct Stream {
    printer: Printer,
    writer: Option<ExportWriter>,
    lines: Vec<u8>,
}

impl Stream {
    pub fn new(context: &Context, selection: &Selection, layout: Option<ExportFormat>) -> Self {
        let writer = layout.map(|layout| ExportWriter::new(layout, std::io::stdout().is_terminal()));
        let mut lines = Vec::new();
        // The headings wait for the first records, so that a read that cannot begin prints nothing.
        writer.iter().for_each(|writer| writer.begin(&mut lines));
        Self { printer: Printer::new(context, selection), writer, lines }
    }

    pub fn print(&mut self, console: &mut Console, records: &[Arc<Record>]) -> Result<(), Stop> {
        let Some(writer) = &self.writer else { return self.printer.print(console, records) };
        for record in records {
            writer.write(&mut self.lines, &record.view(), self.printer.decoder(&record.topic));
        }
        console.write(&self.lines).map(|()| self.lines.clear())
    }

    pub fn finish(self, console: &mut Console) -> Result<(), Stop> {
        console.write(&self.lines)?;
        tell_undecoded(console, self.writer.map_or(0, |writer| writer.undecoded()));
        Ok(())
    }
}

fn tell_undecoded(console: &mut Console, count: u64) {
    if count > 0 {
        let cause = format!("records that did not decode, and so have no fields here: {}", text::count(count));
        console.caution(&Problem::new(ErrorCode::Undecodable, cause, "--format json gives the reason for each."));
    }
}

async fn to_file(context: &mut Context<'_>, request: ExportRequest) -> Result<ReadSummary, Stop> {
    let path = request.path.display().to_string();
    let mut job = context.engine.export_to_file(request);
    let exported = loop {
        let event = job.next_or_cancel_on(context.interrupt.wait()).await;
        match event {
            Some(ExportEvent::Progress(progress)) => context.console.progress(progress),
            Some(ExportEvent::Done(exported)) => break exported,
            Some(ExportEvent::Failed(problem)) if problem.code == ErrorCode::Exists => {
                return Err(Problem { next_step: "Choose another name, or add --overwrite.".into(), ..problem }.into());
            }
            Some(ExportEvent::Failed(problem)) => return Err(problem.into()),
            None => {
                return Err(Problem::new(ErrorCode::Internal, "the export stopped", "This is a fault in klane.").into());
            }
        }
    };
    match exported.bytes {
        Some(bytes) if context.console.format == OutputFormat::Table => {
            context.console.tell(&(), &format!("wrote {} to {path}", text::size(bytes)));
        }
        Some(_) => {}
        None => {
            let next_step =
                "Run it again. With --allow-gaps it keeps what it can read, and gives a cursor for the rest.";
            let cause = format!("{path} was not written, because the export is incomplete");
            context.console.caution(&Problem::new(ErrorCode::NotWritten, cause, next_step));
        }
    }
    tell_undecoded(context.console, exported.undecoded);
    Ok(exported.summary)
}
