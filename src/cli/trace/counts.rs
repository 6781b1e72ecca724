//! `count`, `histogram` and `causes`.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::json;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{ScopeFlags, SearchFlags, positive};
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::reading::{check_formats, conclude, drive, status};
use crate::cli::table::{CELL_WIDTH, Table, moment};
use crate::engine::json::request::optional_query;
use crate::engine::json::trace::json_or_null;
use crate::model::histogram::MAX_BARS;
use crate::model::{ErrorCode, Problem, Warning, WarningKind, text, time};
use crate::query::indexed::TermRef;
use crate::query::{Facet, Scalar, quote};
use crate::records::{ReadSummary, Selection, Tally, TallyGroup, delay_in_words, value_in_words};

const USUAL_BARS: usize = 60;
const BAR_WIDTH: u64 = 50;

#[derive(Args)]
struct Counted {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the records that match
    query: Option<String>,
    #[command(flatten)]
    index: SearchFlags,
}

impl Counted {
    async fn selection(&self, context: &Context<'_>) -> Result<Selection, Problem> {
        let mut selection = self.scope.selection(optional_query(self.query.as_deref())?)?;
        self.index.apply(&mut selection);
        check_formats(context, &selection).await?;
        Ok(selection)
    }
}

async fn tally(
    context: &mut Context<'_>,
    selection: Selection,
    tally: Tally,
) -> Result<(Arc<Tally>, ReadSummary), Stop> {
    let tally = Arc::new(tally);
    let job = context.engine.tally(selection, tally.clone());
    Ok((tally, drive(context, job, |_, _| Ok(())).await?))
}

/// The arguments of `count`.
#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    counted: Counted,
    /// A row for each value of these fields, with its count and when it was first and last seen
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    group_by: Vec<String>,
    /// Only the N largest groups
    #[arg(short = 'n', long, value_name = "N", value_parser = positive(), requires = "group_by")]
    limit: Option<usize>,
}

pub async fn count(mut context: Context<'_>, Count { counted, group_by, limit }: Count) -> Outcome {
    let selection = counted.selection(&context).await?;
    if !group_by.is_empty() {
        let facets = Facet::parse_all(group_by.iter().map(String::as_str))?;
        return group(context, selection, facets, limit, Status::Done).await;
    }
    let (_, summary) = tally(&mut context, selection, Tally::by(Vec::new())).await?;
    context.console.line(&format!("{{\"count\":{}}}", summary.records))?;
    Ok(conclude(&mut context, &summary, Status::Done))
}

/// The arguments of `causes`.
#[derive(Args)]
pub struct Causes {
    #[command(flatten)]
    counted: Counted,
    /// Only the N commonest causes
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
}

pub async fn causes(context: Context<'_>, Causes { counted, limit }: Causes) -> Outcome {
    let selection = counted.selection(&context).await?;
    group(context, selection, Facet::ROOT_CAUSE.to_vec(), limit, Status::Done).await
}

/// Prints the largest groups first.
pub async fn group(
    mut context: Context<'_>,
    selection: Selection,
    facets: Vec<Facet>,
    limit: Option<usize>,
    when_empty: Status,
) -> Outcome {
    let (tally, mut summary) = tally(&mut context, selection, Tally::by(facets)).await?;
    let (groups, distinct) = {
        let counts = tally.counts();
        (counts.top(limit.unwrap_or(usize::MAX)), counts.distinct())
    };
    summary.limited = groups.len() < distinct;
    match context.console.format {
        OutputFormat::Json => {
            groups.iter().try_for_each(|group| context.console.line(&group_json(&tally.facets, group)))?
        }
        OutputFormat::Table if groups.is_empty() => {}
        OutputFormat::Table => {
            let names: Vec<String> = tally.facets.iter().map(Facet::to_string).collect();
            let lead = [">COUNT", ">SHARE", "FIRST SEEN", "LAST SEEN"];
            let headings: Vec<&str> = lead.into_iter().chain(names.iter().map(String::as_str)).collect();
            let rows = groups.iter().map(|group| group_cells(group, summary.records));
            context.console.table(&Table::new(&headings, rows))?;
            if summary.limited {
                context.console.tell(&(), &format!("the largest {} of {distinct} groups", groups.len()));
            }
        }
    }
    context.console.summary_with(&summary, &json!({"groups": distinct}));
    Ok(status(&context, &summary, when_empty))
}

/// Numbers keep their digits, so the line is written by hand.
fn group_json(facets: &[Facet], group: &TallyGroup) -> String {
    let value = |term: TermRef| match term.scalar() {
        Some(Scalar::Null) => "null".to_owned(),
        Some(Scalar::Bool(truth)) => truth.to_string(),
        Some(Scalar::Number(digits)) => digits.to_owned(),
        Some(Scalar::String(text)) => quote(text),
        None => format!(r#"{{"base64":"{}"}}"#, BASE64_STANDARD.encode(term.bytes)),
    };
    let member =
        |(facet, term): (&Facet, Option<TermRef>)| Some(format!("{}:{}", quote(&facet.to_string()), value(term?)));
    let members: Vec<String> = facets.iter().zip(group.values()).filter_map(member).collect();
    let (first, last) = group.seen.times.unzip();
    format!(
        r#"{{"group":{{{}}},"count":{},"first_seen":{},"last_seen":{},"query":{}}}"#,
        members.join(","),
        group.seen.count,
        json_or_null(first),
        json_or_null(last),
        quote(&group.query(facets)),
    )
}

fn group_cells(group: &TallyGroup, records: u64) -> Vec<String> {
    let (first, last) = group.seen.times.unzip();
    let values = group.values().map(|value| text::truncate(&value_in_words(value), CELL_WIDTH, "…").into_owned());
    [group.seen.count.to_string(), group.share(records), moment(first), moment(last)]
        .into_iter()
        .chain(values)
        .collect()
}

/// The arguments of `histogram`.
#[derive(Args)]
pub struct HistogramArguments {
    #[command(flatten)]
    counted: Counted,
    /// The time that one bar covers, such as 5m [default: chosen to give at most 60 bars]
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    step: Option<Duration>,
}

pub async fn over_time(mut context: Context<'_>, HistogramArguments { counted, step }: HistogramArguments) -> Outcome {
    let step = step.map(|step| i64::try_from(step.as_millis()).unwrap_or(i64::MAX));
    if step == Some(0) {
        return Err(Problem::new(ErrorCode::Usage, "--step is zero", "Give at least 1ms.").into());
    }
    let selection = counted.selection(&context).await?;
    let (tally, mut summary) = tally(&mut context, selection, Tally::over_time(step.unwrap_or(1))).await?;
    let (bars, untimed) = {
        let counts = tally.counts();
        (counts.histogram.bars(step.map_or(USUAL_BARS, |_| MAX_BARS)), counts.untimed)
    };
    let mut warn = |message| summary.warnings.push(Warning::new(WarningKind::Bars, message));
    if step.is_some_and(|asked| asked != bars.step) {
        let longer = delay_in_words(bars.step.unsigned_abs());
        warn(format!("that step needs over {MAX_BARS} bars, so each covers {longer}; --since and --until narrow them"));
    }
    if untimed > 0 {
        warn(format!("records with no timestamp are in no bar: {untimed}"));
    }
    let rows = Vec::from_iter(bars.counts.iter().copied().enumerate());
    let peak = bars.counts.iter().max();
    let as_json =
        |&(bar, count): &(usize, u64)| json!({"from": bars.start(bar), "to": bars.start(bar + 1), "count": count});
    let as_cells = |&(bar, count): &(usize, u64)| {
        let length = count.saturating_mul(BAR_WIDTH).div_ceil(peak.copied().unwrap_or(1));
        vec![moment(Some(bars.start(bar))), count.to_string(), "█".repeat(length as usize)]
    };
    context.console.list(&rows, as_json, &["FROM", ">COUNT", ""], as_cells)?;
    context.console.summary_with(&summary, &json!({"step_ms": bars.step}));
    Ok(status(&context, &summary, Status::Done))
}
