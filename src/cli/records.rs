//! `read`, `search` and `get`, and what all record commands share.

use std::sync::Arc;

use clap::Args;

use super::context::Context;
use super::flags::{FormatFlags, ScopeFlags, SearchFlags, positive};
use super::outcome::{Outcome, Status, Stop};
use super::printer::Printer;
use super::reading::{check_formats, conclude, drive};
use super::trace::counts;
use crate::engine::json::request::{self, DEFAULT_PAGE, optional_query};
use crate::model::{Problem, Record, time};
use crate::payload::export::detail;
use crate::query::{Facet, Query};
use crate::records::aggregate::count::CountFields;
use crate::records::{ReadDeadline, ReadRequest, ReadStart, ReadSummary, Selection};

#[derive(Args)]
struct Paging {
    /// Oldest first
    #[arg(long)]
    oldest: bool,
    /// At most this many records, across all topics
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    /// Continue from the `next` or `prev` cursor in an earlier summary
    #[arg(long)]
    cursor: Option<String>,
}

impl Paging {
    fn request(&self, selection: Selection, deadline: ReadDeadline) -> Result<ReadRequest, Problem> {
        request::paged(selection, self.oldest, self.cursor.as_deref(), self.limit, deadline)
    }
}

#[derive(Args)]
pub struct Read {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the records that match
    query: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

pub async fn read(mut context: Context<'_>, arguments: Read) -> Outcome {
    let selection = arguments.scope.selection(optional_query(arguments.query.as_deref())?)?;
    check_formats(&context, &selection).await?;
    let request = arguments.paging.request(selection, ReadDeadline::Page)?;
    let summary = print(&mut context, ReadRequest { limit: request.limit.or(Some(DEFAULT_PAGE)), ..request }).await?;
    Ok(conclude(&mut context, &summary, Status::Done))
}

#[derive(Args)]
pub struct Search {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Text, "a phrase", /regex/, field=value, field>n, @key=…, joined by and, or, not
    query: String,
    #[command(flatten)]
    paging: Paging,
    /// Take QUERY as literal text
    #[arg(long)]
    text: bool,
    /// Print only how many records match
    #[arg(long)]
    count: bool,
    /// Count the matches by the values of these fields; -n then limits the groups
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', conflicts_with_all = ["oldest", "cursor"])]
    group_by: Vec<String>,
    #[command(flatten)]
    index: SearchFlags,
}

pub async fn search(mut context: Context<'_>, arguments: Search) -> Outcome {
    let query =
        if arguments.text { Query::literal(&arguments.query) } else { Query::parse(&arguments.query, time::now_ms()) };
    let mut selection = arguments.scope.selection(Some(query.map_err(Problem::from)?))?;
    arguments.index.apply(&mut selection);
    check_formats(&context, &selection).await?;
    if !arguments.group_by.is_empty() {
        let facets = Facet::parse_all(arguments.group_by.iter().map(String::as_str))?;
        return counts::group(
            context,
            selection,
            CountFields::by(facets),
            arguments.paging.limit,
            Status::NothingFound,
        )
        .await;
    }
    let request = arguments.paging.request(selection, ReadDeadline::Search)?;
    let summary = if arguments.count {
        // Only a limit or the cursor of a page makes the order matter.
        let counted = |resume| Selection { resume, is_resumable: true, ..request.selection.clone() };
        let job = match (request.limit, &request.start) {
            (None, ReadStart::Edge) => context.engine.count(counted(None)),
            (None, ReadStart::Cursor(cursor)) if cursor.leads_forward() => {
                context.engine.count(counted(Some(cursor.clone())))
            }
            _ => context.engine.hits(request),
        };
        let summary = drive(&mut context, job, |_, _| Ok(())).await?;
        context.console.line(&format!("{{\"count\":{}}}", summary.records))?;
        summary
    } else {
        print(&mut context, request).await?
    };
    Ok(conclude(&mut context, &summary, Status::NothingFound))
}

#[derive(Args)]
pub struct Get {
    topic: String,
    #[arg(value_parser = clap::value_parser!(i32).range(0..))]
    partition: i32,
    #[arg(value_parser = clap::value_parser!(i64).range(0..))]
    offset: i64,
    #[command(flatten)]
    formats: FormatFlags,
}

impl Get {
    pub fn request(&self) -> Result<ReadRequest, Problem> {
        ReadRequest::one_record(&self.topic, self.partition, self.offset, self.formats.formats()?)
    }

    pub fn no_record(&self) -> Problem {
        request::no_record(&self.topic, self.partition, self.offset)
    }
}

pub async fn get(mut context: Context<'_>, arguments: Get) -> Outcome {
    let request = arguments.request()?;
    check_formats(&context, &request.selection).await?;
    let mut printer = Printer::new(&context, &request.selection);
    let job = context.engine.read(request);
    let show = |context: &mut Context, records: &[Arc<Record>]| print_whole(context, &mut printer, records);
    let summary = drive(&mut context, job, show).await?.of_one_record();
    if summary.records == 0 && summary.complete() {
        context.console.caution(&arguments.no_record());
    }
    Ok(conclude(&mut context, &summary, Status::NothingFound))
}

/// For a person, each record takes as many lines as it needs.
pub fn print_whole(context: &mut Context, printer: &mut Printer, records: &[Arc<Record>]) -> Result<(), Stop> {
    match context.console.format {
        super::console::OutputFormat::Json => printer.print(context.console, records),
        super::console::OutputFormat::Table => records.iter().try_for_each(|record| {
            context.console.write(detail::describe(record, printer.decoder(&record.topic)).as_bytes())
        }),
    }
}

async fn print(context: &mut Context<'_>, request: ReadRequest) -> Result<ReadSummary, Stop> {
    let mut printer = Printer::new(context, &request.selection);
    let job = context.engine.hits(request);
    drive(context, job, |context, hits| printer.print_hits(context.console, hits)).await
}
