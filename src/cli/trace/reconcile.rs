//! `reconcile`.

use std::time::Duration;

use clap::Args;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{BoundFlags, positive};
use crate::cli::outcome::{Outcome, Status};
use crate::cli::reading::{answer, check_formats, print_table, status};
use crate::cli::table::{CELL_WIDTH, figure, moment};
use crate::engine::json::reconcile::{RowLines, outcomes_json};
use crate::engine::json::request::optional_query;
use crate::model::text::{self, topic_list};
use crate::model::{Problem, time};
use crate::payload::FormatChoice;
use crate::records::IndexUse;
use crate::records::aggregate::count::group::value_in_words;
use crate::records::aggregate::reconcile::row::{self, ReconciledId, signed_delay};
use crate::records::aggregate::reconcile::{Reconcile, Reconciled};

#[derive(Args)]
pub struct Arguments {
    /// The topic in which records start, or several names or globs separated by commas
    from: String,
    /// The topic in which each should have a counterpart, or several
    to: String,
    /// Only the records of FROM that match; the partitions and times choose FROM's records too
    query: Option<String>,
    /// The field that holds the id, or FROM's and TO's, as in order_id=orderRef
    #[arg(long, value_name = "FIELD[=FIELD]", default_value = "@key")]
    on: String,
    /// Only the records of TO that match are counterparts; without it, all of TO is read
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    to_query: Option<String>,
    /// How long a counterpart may take, such as 10m; a slower one is late, and an id is pending until then
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    within: Option<Duration>,
    /// Also print the matched, with their delays
    #[arg(long)]
    all: bool,
    /// At most this many rows, the missing and late before others; the summary still counts all
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    #[command(flatten)]
    bounds: BoundFlags,
    /// How to read TO's keys, if not as FROM's
    #[arg(long, value_name = "FORMAT")]
    to_key_format: Option<FormatChoice>,
    /// How to read TO's values, if not as FROM's
    #[arg(long, value_name = "FORMAT")]
    to_value_format: Option<FormatChoice>,
    /// Scan, even where there is an index
    #[arg(long)]
    no_index: bool,
}

impl Arguments {
    fn question(self) -> Result<Reconcile, Problem> {
        let mut from = self.bounds.selection(topic_list(&self.from), optional_query(self.query.as_deref())?)?;
        from.index = IndexUse::unless(self.no_index);
        let mut question = Reconcile {
            on: self.on.parse()?,
            within: self.within,
            all: self.all,
            limit: self.limit,
            ..Reconcile::new(from, topic_list(&self.to), optional_query(self.to_query.as_deref())?)
        };
        question.read_to_as(self.to_key_format, self.to_value_format);
        Ok(question)
    }
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let question = arguments.question()?;
    check_formats(&context, &question.from).await?;
    check_formats(&context, &question.to).await?;
    let (mut reconciled, mut summary) = answer(&mut context, question.clone()).await?;
    if context.interrupt.happened() {
        // There is no time to fetch and print what may be millions of unknown rows.
        summary.records = 0;
    } else if context.console.format == OutputFormat::Json {
        let mut lines = RowLines::new(&context.engine, &mut reconciled, &question.from.formats);
        while let Some(batch) = lines.next_batch().await? {
            batch.iter().try_for_each(|line| context.console.write(line))?;
        }
        lines.conclude(&mut summary);
    } else {
        let names_topic = !question.from.is_one_topic();
        let mut headings = Vec::from(["TIME", ">P", ">OFFSET", "OUTCOME", ">DELAY"].map(String::from));
        headings.extend(names_topic.then(|| "TOPIC".to_owned()));
        headings.push(question.on.from.to_string());
        print_table(&mut context, &headings, reconciled.take_rows().map(|row| Ok(cells(&row?, names_topic))))?;
    }
    if context.console.format != OutputFormat::Json {
        in_words(&reconciled).iter().for_each(|line| context.console.tell(&(), line));
    }
    context.console.summary_with(&summary, &outcomes_json(&reconciled));
    Ok(match status(&context, &summary, Status::Done) {
        Status::Done | Status::Incomplete if reconciled.has_failures() => Status::Findings,
        status => status,
    })
}

fn cells(row: &ReconciledId, names_topic: bool) -> Vec<String> {
    let source = &row.source;
    let mut cells = vec![
        moment(source.millis),
        source.partition.to_string(),
        source.offset.to_string(),
        row.outcome_in_words(),
        figure(row.delay().map(signed_delay)),
    ];
    cells.extend(names_topic.then(|| source.topic.to_string()));
    cells.push(text::truncate(&value_in_words(Some(row.id())), CELL_WIDTH, "…").into_owned());
    cells
}

fn in_words(reconciled: &Reconciled) -> Vec<String> {
    let is_told = |outcome: &row::Outcome| *outcome == row::Outcome::Missing || reconciled.count(*outcome) > 0;
    let counts = row::Outcome::ALL.into_iter().filter(is_told);
    let counts: Vec<String> =
        counts.map(|outcome| format!("{} {}", reconciled.count(outcome), outcome.code())).collect();
    let noun = if reconciled.ids() == 1 { "id" } else { "ids" };
    let mut lines = vec![format!("{} {noun}: {}", reconciled.ids(), counts.join(", "))];
    let span = |(first, last)| format!("missing or late: from {} to {}", moment(Some(first)), moment(Some(last)));
    lines.extend(reconciled.failure_times.map(span));
    lines.extend(reconciled.delays.map(|delays| format!("delay: {delays}")));
    lines
}
