//! `count`, `histogram` and `causes`.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{ScopeFlags, SearchFlags, positive};
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::reading::{answer, check_formats, print_table, status};
use crate::cli::table::{CELL_WIDTH, moment};
use crate::engine::json::count::{group_json, groups_json};
use crate::engine::json::request::optional_query;
use crate::model::histogram::MAX_BARS;
use crate::model::{ErrorCode, Problem, Warning, WarningKind, text, time};
use crate::query::Facet;
use crate::records::aggregate::count::group::{CountedGroup, value_in_words};
use crate::records::aggregate::count::stats::NumberStats;
use crate::records::aggregate::count::{self, CountFields};
use crate::records::aggregate::over_time::{OverTime, TimeCounts};
use crate::records::{Selection, delay_in_words};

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

#[derive(Args)]
#[command(group = clap::ArgGroup::new("grouping").args(["group_by", "at_least"]).multiple(true))]
pub struct Count {
    #[command(flatten)]
    counted: Counted,
    /// A row for each value of these fields, with its count and when it was first and last seen
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    group_by: Vec<String>,
    /// The exact sum, and the min, max, mean and percentiles, of the numbers in this field; repeatable
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    stats: Vec<String>,
    /// How many different values this field has; repeatable
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    distinct: Vec<String>,
    /// Only the groups of N records or more, so 2 finds duplicates; without --group-by it groups by the key
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    at_least: Option<u64>,
    /// Only the N largest groups
    #[arg(short = 'n', long, value_name = "N", value_parser = positive(), requires = "grouping")]
    limit: Option<usize>,
}

pub async fn count(context: Context<'_>, arguments: Count) -> Outcome {
    let fields = CountFields::parse(&arguments.group_by, &arguments.stats, &arguments.distinct, arguments.at_least)?;
    let selection = arguments.counted.selection(&context).await?;
    group(context, selection, fields, arguments.limit, Status::Done).await
}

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
    group(context, selection, CountFields::by(Facet::ROOT_CAUSE.to_vec()), limit, Status::Done).await
}

/// Prints the largest groups first.
pub async fn group(
    mut context: Context<'_>,
    selection: Selection,
    fields: CountFields,
    limit: Option<usize>,
    when_empty: Status,
) -> Outcome {
    let (mut counted, summary) =
        answer(&mut context, count::Count { selection, fields: fields.clone(), limit }).await?;
    // A bare count is one line, the same on a terminal as in a pipe.
    if context.console.format == OutputFormat::Json || fields == CountFields::default() {
        counted
            .rows
            .try_for_each(|group| -> Result<(), Stop> { context.console.line(&group_json(&fields, &group?)) })?;
    } else {
        let rows = counted.rows.by_ref().map(|group| Ok(cells(&fields, &group?, summary.records)));
        print_table(&mut context, &headings(&fields), rows)?;
        let mut words = text_of_groups(counted.groups);
        if let Some(least) = fields.at_least {
            words = format!("{words} of at least {least} records, among {}", counted.all_groups);
        }
        if let Some(limit) = limit.filter(|_| summary.limited) {
            words = format!("the largest {limit} of {words}");
        }
        if !fields.group_by.is_empty() {
            context.console.tell(&(), &words);
        }
    }
    context.console.summary_with(&summary, &groups_json(&fields, &counted));
    Ok(status(&context, &summary, when_empty))
}

fn text_of_groups(groups: u64) -> String {
    format!("{groups} {}", if groups == 1 { "group" } else { "groups" })
}

fn headings(fields: &CountFields) -> Vec<String> {
    let mut headings = vec![">COUNT".to_owned()];
    if !fields.group_by.is_empty() {
        headings.push(">SHARE".into());
    }
    for facet in &fields.stats {
        let heading = |figure: &str| match fields.stats.len() > 1 || figure == "sum" {
            true => format!(">{} {facet}", figure.to_uppercase()),
            false => format!(">{}", figure.to_uppercase()),
        };
        headings.extend(NumberStats::FIGURES.map(heading));
    }
    headings.extend(fields.distinct.iter().map(|facet| format!(">DISTINCT {facet}")));
    if shows_times(fields) {
        headings.extend(["FIRST SEEN", "LAST SEEN"].map(String::from));
    }
    headings.extend(fields.group_by.iter().map(Facet::to_string));
    headings
}

/// Beside the figures of a field they would not fit on a line.
fn shows_times(fields: &CountFields) -> bool {
    !fields.group_by.is_empty() && fields.stats.is_empty()
}

fn cells(fields: &CountFields, group: &CountedGroup, records: u64) -> Vec<String> {
    let mut cells = vec![group.totals.seen.count.to_string()];
    if !fields.group_by.is_empty() {
        cells.push(group.share(records));
    }
    cells.extend(group.totals.stats.iter().flat_map(|stats| stats.short_figures().unwrap_or_default()));
    cells.extend(group.distinct.iter().map(u64::to_string));
    if shows_times(fields) {
        let (first, last) = group.totals.seen.times.unzip();
        cells.extend([first, last].map(moment));
    }
    cells.extend(group.values().map(|value| text::truncate(&value_in_words(value), CELL_WIDTH, "…").into_owned()));
    cells
}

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
    let question = OverTime { selection, step: step.unwrap_or(1) };
    let (TimeCounts { histogram, untimed }, mut summary) = answer(&mut context, question).await?;
    let bars = histogram.bars(step.map_or(USUAL_BARS, |_| MAX_BARS));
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
