//! The tools that answer a question about many records: `count` and `reconcile`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::lines;
use super::output::{ToolResult, named, range_in_words, raw};
use super::records::Bounds;
use super::tool::{Paging, Tool, ToolCall};
use crate::engine::json::count::{group_json, groups_json};
use crate::engine::json::reconcile::{outcomes_json, place_line};
use crate::engine::json::request::optional_query;
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, off_thread, time};
use crate::records::ReadSummary;
use crate::records::aggregate::count::{Count, CountFields};
use crate::records::aggregate::reconcile::Reconcile;
use crate::records::aggregate::spill::Rows;
use crate::server::reading;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "count",
            "Count records, in all or grouped by fields, largest group first. `stats` gives exact sums and \
             percentiles, as for how much money is affected. `distinct` counts different values, and `at_least` 2 \
             finds duplicates. Each row's `query` finds its records with `search`. Queries are those of `search`.",
            count,
        ),
        Tool::reading(
            "reconcile",
            "Find the records of one topic that have no counterpart in another, such as paid orders with no \
             shipment, and how long the others took. Each row is an id with the place of its first record, which \
             `get` reads. Its `outcome` is missing, late, pending, or unknown where the counterpart could be hidden. \
             The summary counts every outcome and gives `delay_ms`. Queries are those of `search`.",
            reconcile,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CountArguments {
    /// Topic names or globs, separated by commas.
    topics: String,
    /// Only the records that match.
    query: Option<String>,
    /// Fields as a query spells them, or @key, @partition or @topic.
    #[serde(default)]
    group_by: Vec<String>,
    /// Fields whose numbers are summed.
    #[serde(default)]
    stats: Vec<String>,
    /// Fields whose different values are counted.
    #[serde(default)]
    distinct: Vec<String>,
    /// Only the groups of this many records or more. With no `group_by`, it groups by the key.
    #[schemars(range(min = 1))]
    at_least: Option<u64>,
    #[serde(flatten)]
    bounds: Bounds,
    #[serde(flatten)]
    paging: Paging,
}

async fn count(call: ToolCall, arguments: CountArguments) -> ToolResult {
    let CountArguments { topics, query, bounds, paging: Paging { skip }, .. } = &arguments;
    let fields = CountFields::parse(&arguments.group_by, &arguments.stats, &arguments.distinct, arguments.at_least)?;
    let selection = bounds.selection(topic_list(topics), optional_query(query.as_deref())?)?;
    reading::check_formats(&call.engine, &selection).await?;
    let question = Count { selection, fields: fields.clone(), limit: Some(skip.saturating_add(bounds.limit())) };
    let (counted, summary) = reading::answer(&call.engine, question, bounds.time()).await?;
    let more = groups_json(&fields, &counted);
    let page = RowPage::read(counted.rows, *skip, counted.groups, move |group| group_json(&fields, group)).await?;
    page.reply(&call, &summary, more)
}

#[derive(Deserialize, JsonSchema)]
struct ReconcileArguments {
    /// The topic in which records start. `query`, `since` and `until` choose its records.
    from: String,
    /// The topic in which each should have a counterpart. All of it is read, unless `to_query` bounds its @time.
    to: String,
    /// Only the records of `from` that match.
    query: Option<String>,
    /// The field that holds the id, or one for each side, as in order_id=orderRef. By default the key.
    on: Option<String>,
    /// Only the records of `to` that match are counterparts.
    to_query: Option<String>,
    /// How long a counterpart may take, such as 10m. Without it nothing is late or pending.
    within: Option<String>,
    /// Also give the matched.
    #[serde(default)]
    all: bool,
    /// How to decode the keys of `to`, if not as `key_format` says.
    to_key_format: Option<String>,
    /// The same for values.
    to_value_format: Option<String>,
    #[serde(flatten)]
    bounds: Bounds,
}

async fn reconcile(call: ToolCall, arguments: ReconcileArguments) -> ToolResult {
    let bounds = &arguments.bounds;
    let from = bounds.selection(topic_list(&arguments.from), optional_query(arguments.query.as_deref())?)?;
    let mut question = Reconcile {
        on: arguments.on.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
        within: arguments.within.as_deref().map(time::parse_duration).transpose()?,
        all: arguments.all,
        limit: Some(bounds.limit()),
        ..Reconcile::new(from, topic_list(&arguments.to), optional_query(arguments.to_query.as_deref())?)
    };
    reading::read_to_as(&mut question, arguments.to_key_format.as_deref(), arguments.to_value_format.as_deref())?;
    let (mut reconciled, summary) = reading::reconcile(&call.engine, question, bounds.time()).await?;
    let page = RowPage::read(reconciled.take_rows(), 0, reconciled.row_count(arguments.all), place_line).await?;
    // Which rows are given depends on the limit, so they cannot be paged.
    RowPage { can_go_on: false, ..page }.reply(&call, &summary, outcomes_json(&reconciled))
}

/// Some rows as JSON text, in which numbers keep their digits.
struct RowPage {
    lines: Vec<String>,
    skipped: usize,
    total: usize,
    can_go_on: bool,
}

impl RowPage {
    async fn read<Row: 'static>(
        rows: Rows<Row>,
        skipped: usize,
        total: u64,
        as_json: impl Fn(&Row) -> String + Send + 'static,
    ) -> Result<Self, Problem> {
        let lines: Vec<String> = off_thread(move || rows.skip(skipped).map(|row| Ok(as_json(&row?))).collect()).await?;
        if skipped > 0 && lines.is_empty() {
            let cause = format!("skip is {skipped}, but there are only {total} rows");
            return Err(Problem::new(ErrorCode::Usage, cause, "Leave it out to start again."));
        }
        Ok(Self { lines, skipped, total: total as usize, can_go_on: true })
    }

    fn reply(mut self, call: &ToolCall, summary: &ReadSummary, more: Value) -> ToolResult {
        let mut answer = lines::answer(call, summary, more);
        self.lines.truncate(lines::fitting(self.lines.iter().map(String::len), answer.spare(call.room)));
        let given = self.skipped..self.skipped + self.lines.len();
        answer.summary["limited"] = (given.end < self.total).into();
        if given.len() < self.total && self.can_go_on {
            let next = Some(given.end).filter(|&end| end < self.total);
            answer.note_page(&[range_in_words("rows", given, self.total)], next);
        } else if given.len() < self.total {
            let advice = "For others, raise `limit`, or narrow with `since` and `until`.";
            answer.cut.push(format!("This holds {} of the {} rows. {advice}", given.len(), self.total));
        }
        answer.with(named("rows", Vec::from_iter(self.lines.iter().map(|line| raw(line)))), call.room)
    }
}
