//! `explain`.

use clap::Args;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{ScopeFlags, positive};
use crate::cli::outcome::{Outcome, Status};
use crate::cli::reading::{answer, check_formats, status};
use crate::cli::table::moment;
use crate::engine::json::explain::{DEFAULT_ROWS, conclude, difference_json};
use crate::engine::json::request::optional_query;
use crate::model::text;
use crate::records::IndexUse;
use crate::records::explain::{Contrast, Difference, Explain};

/// About what the other columns take.
const LEAD_CELLS: usize = 60;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Compare its matches with the other records. With none, the time from --since is compared with the same span
    /// before it, or else the chosen partitions with the others
    query: Option<String>,
    /// At most N rows
    #[arg(short = 'n', long, value_name = "N", value_parser = positive(), default_value_t = DEFAULT_ROWS)]
    limit: usize,
    /// Do not ask an index which offsets lie outside the times
    #[arg(long)]
    no_index: bool,
}

pub async fn run(mut context: Context<'_>, Arguments { scope, query, limit, no_index }: Arguments) -> Outcome {
    let mut selection = scope.selection(optional_query(query.as_deref())?)?;
    selection.index = IndexUse::unless(no_index);
    let contrast = Contrast::required(&selection, "--")?;
    if let Contrast::Window { until, .. } = contrast {
        context.console.document.iter_mut().for_each(|document| document.end_span_at(until));
    }
    check_formats(&context, &selection).await?;
    let (mut explanation, mut summary) =
        answer(&mut context, Explain { selection, contrast: contrast.clone() }).await?;
    let found = explanation.differences.len();
    let more = conclude(&mut explanation, &contrast, limit, &mut summary);

    let width = context.console.cell_width(LEAD_CELLS);
    let as_cells = |row: &Difference| {
        let [share, baseline_share] = explanation.shares(row).map(text::percent);
        let value = text::truncate(&row.condition.words(), width, "…").into_owned();
        let note = text::truncate(&row.note(), width, "…").into_owned();
        vec![
            row.field.clone(),
            value,
            row.count.to_string(),
            share,
            row.baseline_count.to_string(),
            baseline_share,
            note,
        ]
    };
    let headings = ["FIELD", "VALUE", ">COUNT", ">SHARE", ">BASELINE", ">SHARE", "NOTE"];
    if found > 0 {
        let as_json = |row: &Difference| difference_json(&explanation, row);
        context.console.list(&explanation.differences, as_json, &headings, as_cells)?;
    }
    if context.console.format != OutputFormat::Json {
        let baseline = match contrast.baseline_span() {
            Some((since, until)) => format!("the records from {} to {}", moment(Some(since)), moment(Some(until))),
            None => "the other records".to_owned(),
        };
        let remarks = [
            explanation.why_empty().map(|(_, why)| format!("{why}.")),
            summary.limited.then(|| format!("the first {limit} of {found} differences")),
            Some(format!("baseline: {baseline} ({})", explanation.baseline_records)),
            (!explanation.query_fields.is_empty())
                .then(|| format!("not compared, as part of the query: {}", explanation.query_fields.join(", "))),
        ];
        remarks.iter().flatten().for_each(|remark| context.console.tell(&(), remark));
    }
    context.console.summary_with(&summary, &more);
    Ok(status(&context, &summary, Status::Done))
}
