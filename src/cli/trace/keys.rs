//! `key-history` and `latest`.

use clap::Args;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{ScopeFlags, positive};
use crate::cli::outcome::{Outcome, Status};
use crate::cli::printer::Printer;
use crate::cli::reading::{answer, check_one_topic, collect, conclude};
use crate::cli::table::{CELL_WIDTH, Table, moment};
use crate::engine::json::request::optional_query;
use crate::engine::json::trace::{json_or_null, record_line};
use crate::model::Problem;
use crate::model::number::Decimal;
use crate::payload::Decoder;
use crate::payload::export::detail::one_line;
use crate::query::{Query, quote};
use crate::records::IndexUse;
use crate::records::aggregate::latest::Latest;
use crate::records::aggregate::versions::{self, FieldDiff, KeyVersion, VersionKind};

const BYTES_PER_WRITE: usize = 1_000_000;

#[derive(Args)]
pub struct KeyHistoryArguments {
    #[command(flatten)]
    scope: ScopeFlags,
    /// The whole key, as klane shows it
    key: String,
}

pub async fn history(mut context: Context<'_>, KeyHistoryArguments { scope, key }: KeyHistoryArguments) -> Outcome {
    // Unquoted, a number finds both a text key and one that decodes as a number.
    let spelled = if Decimal::parse(&key).is_some() { key } else { quote(&key) };
    let selection = scope.selection(Some(Query::parse(&format!("@key={spelled}"), 0).map_err(Problem::from)?))?;
    check_one_topic(&context, &selection).await?;
    let decoder = context.engine.waiting_decoder(&selection.topics[0], &selection.formats);
    let job = context.engine.read(versions::request(selection));
    let (records, mut summary) = collect(&mut context, job).await?;
    let versions = versions::conclude(records, &decoder, &mut summary);
    match context.console.format {
        OutputFormat::Json => {
            for version in &versions {
                context.console.write(&record_line(&version.record, &decoder, &changes_json(version)))?;
            }
        }
        OutputFormat::Table if versions.is_empty() => {}
        OutputFormat::Table => {
            let rows = versions.iter().flat_map(|version| rows(version, &decoder));
            context.console.table(&Table::new(&["TIME", ">P", ">OFFSET", "STEP", "CHANGES"], rows))?;
        }
    }
    Ok(conclude(&mut context, &summary, Status::NothingFound))
}

/// A field that is absent has no `old` or no `new`, which differs from null.
fn changes_json(KeyVersion { step, changes, more_changes, .. }: &KeyVersion) -> String {
    let change = |FieldDiff { field, old, new }: &FieldDiff| {
        let sides = [("old", old), ("new", new)].into_iter();
        let sides: String = sides.filter_map(|(name, json)| Some(format!(r#","{name}":{}"#, json.as_ref()?))).collect();
        format!(r#"{{"field":{}{sides}}}"#, quote(field))
    };
    let list = format!("[{}]", changes.iter().map(change).collect::<Vec<_>>().join(","));
    let list = json_or_null(matches!(step, VersionKind::Changed | VersionKind::Unchanged).then_some(list));
    format!(r#""step":"{}","changes":{list},"more_changes":{more_changes}"#, step.code())
}

/// One for each change.
fn rows(KeyVersion { record, step, changes, more_changes, event }: &KeyVersion, decoder: &Decoder) -> Vec<Vec<String>> {
    let mut lines: Vec<String> = match step {
        _ if let Some(event) = event => vec![event.clone()],
        VersionKind::Changed => changes.iter().map(|change| change.in_words(CELL_WIDTH / 2)).collect(),
        VersionKind::Unchanged => vec![String::new()],
        _ => vec![one_line(&decoder.value(&record.view()), "∅ tombstone", Some(CELL_WIDTH))],
    };
    lines.extend((*more_changes > 0 && event.is_none()).then(|| format!("and {more_changes} more")));
    let mut lead =
        [moment(record.millis()), record.partition.to_string(), record.offset.to_string(), step.code().into()];
    lines.into_iter().map(|line| std::mem::take(&mut lead).into_iter().chain([line]).collect()).collect()
}

#[derive(Args)]
pub struct LatestArguments {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the keys whose latest record matches
    query: Option<String>,
    /// Also the keys whose latest record is a tombstone
    #[arg(long)]
    tombstones: bool,
    /// Only the first N keys
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    /// Scan, even where there is an index
    #[arg(long)]
    no_index: bool,
}

pub async fn latest(mut context: Context<'_>, arguments: LatestArguments) -> Outcome {
    let mut selection = arguments.scope.selection(optional_query(arguments.query.as_deref())?)?;
    selection.index = IndexUse::unless(arguments.no_index);
    check_one_topic(&context, &selection).await?;
    let mut printer = Printer::new(&context, &selection);
    let (mut latest, mut summary) = answer(&mut context, Latest(selection)).await?;
    summary.records = 0;
    let mut batch = Vec::new();
    let mut bytes = 0;
    for record in latest.by_ref() {
        let record = record?;
        if arguments.tombstones || record.value.is_some() {
            summary.limited = arguments.limit.is_some_and(|limit| summary.records == limit as u64);
            if summary.limited {
                break;
            }
            summary.records += 1;
            bytes += record.footprint();
            batch.push(record);
        }
        if bytes >= BYTES_PER_WRITE {
            printer.print(context.console, &std::mem::take(&mut batch))?;
            bytes = 0;
        }
    }
    printer.print(context.console, &batch)?;
    latest.conclude(&mut summary);
    Ok(conclude(&mut context, &summary, Status::Done))
}
