//! `shape`.

use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::ScopeFlags;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::reading::{answer, check_formats, status};
use crate::cli::table::moment;
use crate::engine::json::request::optional_query;
use crate::engine::json::shape::{change_json, field_json, totals_json};
use crate::model::text;
use crate::records::IndexUse;
use crate::records::shape::{FieldUse, Shape, ShapeChange};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the records that match
    query: Option<String>,
    /// List the fields that were added, removed or retyped, each at the first record that shows it
    #[arg(long)]
    changes: bool,
    /// Scan, even where there is an index
    #[arg(long)]
    no_index: bool,
}

pub async fn run(mut context: Context<'_>, Arguments { scope, query, changes, no_index }: Arguments) -> Outcome {
    let mut selection = scope.selection(optional_query(query.as_deref())?)?;
    selection.index = IndexUse::unless(no_index);
    check_formats(&context, &selection).await?;
    // The first column is the topic, which one topic does not need.
    let first = usize::from(selection.is_one_topic());
    let (shapes, summary) = answer(&mut context, Shape(selection)).await?;
    if changes {
        let headings = ["TOPIC", "TIME", "FIELD", "CHANGE", "TYPE", ">P", ">OFFSET", "CAME WITH"];
        if !shapes.changes.is_empty() {
            let cells = |row: &ShapeChange| change_cells(row).split_off(first);
            context.console.list(&shapes.changes, change_json, &headings[first..], cells)?;
        }
        context.console.if_none(&shapes.changes, "No field was added, removed or retyped in these records.");
    } else {
        let headings = ["TOPIC", "FIELD", "TYPES", ">COUNT", ">SHARE", "FIRST SEEN", "LAST SEEN"];
        let cells = |row: &FieldUse| field_cells(row).split_off(first);
        context.console.list(&shapes.fields, field_json, &headings[first..], cells)?;
    }
    context.console.summary_with(&summary, &totals_json(&shapes));
    Ok(status(&context, &summary, Status::Done))
}

fn field_cells(row: &FieldUse) -> Vec<String> {
    let (first, last) = row.times.unzip();
    let (count, share) = (row.count.to_string(), text::percent(row.share));
    vec![row.topic.to_string(), row.field.clone(), row.type_names(), count, share, moment(first), moment(last)]
}

fn change_cells(row: &ShapeChange) -> Vec<String> {
    vec![
        row.topic.to_string(),
        moment(row.millis),
        row.field.clone(),
        <&str>::from(row.kind).into(),
        row.type_names(),
        row.partition.to_string(),
        row.offset.to_string(),
        row.origin(),
    ]
}
