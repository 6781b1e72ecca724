//! `changed` and `history`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::flags::positive;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::table;
use crate::cluster::history::{ChangeKind, Measure, Measurement, Series, TimeSpan};
use crate::engine::LaneNeeds;
use crate::engine::json::history::{self, MOST_POINTS};
use crate::model::time::{self, format_shown};
use crate::model::{ErrorCode, Problem, text};

/// In a table's summary. The JSON one has them all.
const MOST_BLANKS_SHOWN: usize = 12;

#[derive(Args)]
pub struct TimeFlags {
    /// From this time on, such as -15m, 14:13, yesterday, 2024-05-01T12:30Z or an epoch time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, default_value = "-1h")]
    since: String,
    /// Before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, default_value = "now")]
    until: String,
}

impl TimeFlags {
    fn span(&self) -> Result<TimeSpan, Problem> {
        history::span("--", &self.since, &self.until)
    }
}

#[derive(Args)]
pub struct Changed {
    /// Only this topic, group, subject or broker id
    name: Option<String>,
    #[command(flatten)]
    times: TimeFlags,
    /// Only this kind; repeatable
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(ChangeKind::ALL.map(ChangeKind::name)))]
    kind: Vec<String>,
    /// Print only the newest N changes
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10_000, value_parser = positive())]
    limit: usize,
}

/// The subcommands of `history`.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// A topic's records per second
    Topic(Chart),
    /// A group's total lag
    Group(Chart),
    /// Record history without the terminal UI, until Ctrl-C
    Record {
        /// Stop after this long
        #[arg(long = "for", value_name = "DURATION", value_parser = time::parse_duration)]
        length: Option<Duration>,
    },
}

#[derive(Args)]
pub struct Chart {
    name: String,
    #[command(flatten)]
    times: TimeFlags,
    /// How many equal steps to divide the period into
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_POINTS))]
    points: usize,
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Topic(arguments) => chart(context, Measure::Rate, arguments).await,
        Command::Group(arguments) => chart(context, Measure::Lag, arguments).await,
        Command::Record { length } => record(context, length).await,
    }
}

/// What is stored is of most use when the cluster is down, so that is only a warning.
async fn look(context: &mut Context<'_>, need: LaneNeeds) -> bool {
    context.engine.read_once(need).await.inspect_err(|problem| context.console.caution(problem)).is_ok()
}

pub async fn changed(mut context: Context<'_>, arguments: Changed) -> Outcome {
    let Changed { name, times, kind, limit } = arguments;
    times.span()?;
    // A look of its own shows what differs from the last one, even if no klane has run since.
    if look(&mut context, LaneNeeds::Everything).await
        && let Err(problem) = context.engine.recording().turn().await
    {
        context.console.caution(&problem);
    }
    let feed = context.engine.feed(times.span()?, limit, history::filter(name, kind)).await?;
    context.console.list(
        &feed.changes,
        history::change_json,
        &["NOTICED", ">WITHIN", "KIND", "NAME", "CHANGE"],
        |change| {
            let kind = change.kind.name().into();
            let within = length(change.span());
            vec![format_shown(change.at), within, kind, change.name.clone(), change.in_words()]
        },
    )?;
    context.console.if_none(&feed.changes, "no change was seen");
    Ok(conclude(&mut context, &feed.unwatched, feed.limited))
}

async fn chart(mut context: Context<'_>, measure: Measure, arguments: Chart) -> Outcome {
    let span = arguments.times.span()?;
    look(&mut context, LaneNeeds::Topology).await;
    let curve = context.engine.curve(Series { measure, name: arguments.name.as_str().into() }, span).await?;
    let rows = history::steps(&curve, span, arguments.points);
    let top = rows.iter().filter_map(|(_, figure)| figure.map(|figure| figure.mean)).fold(0.0, f32::max);
    context.console.list(&rows, history::step_json, &["FROM", ">MEAN", ">PEAK", ""], |(step, figure)| {
        let digits = usize::from(measure == Measure::Rate);
        let bound = if figure.is_some_and(|figure| figure.partial) { "≥" } else { "" };
        let number =
            |of: fn(Measurement) -> f32| table::figure(figure.map(|figure| format!("{bound}{:.digits$}", of(figure))));
        let bar = "#".repeat(figure.map_or(0, |figure| (figure.mean / top * 30.0).ceil() as usize));
        vec![format_shown(step.from), number(|figure| figure.mean), number(|figure| figure.peak), bar]
    })?;
    if curve.0.is_empty() {
        context.console.caution(&history::unmeasured(&arguments.name));
    }
    let blanks = history::blanks(&context.engine, &curve, span);
    Ok(conclude(&mut context, &blanks, false))
}

fn length(span: TimeSpan) -> String {
    text::span(Duration::from_millis(span.millis().unsigned_abs()))
}

fn conclude(context: &mut Context, unwatched: &[TimeSpan], limited: bool) -> Status {
    let blank = |span: &TimeSpan| format!("{} for {}", format_shown(span.from), length(*span));
    let more = unwatched.len().saturating_sub(MOST_BLANKS_SHOWN);
    let blanks = unwatched[more..].iter().map(blank).chain(table::counted(more, "earlier times"));
    let words = match (unwatched, if limited { "; there are older changes" } else { "" }) {
        ([], limit) => format!("all of that time was watched{limit}"),
        (_, limit) => format!("INCOMPLETE: not watched from {}{limit}", blanks.collect::<Vec<_>>().join(", ")),
    };
    context.console.tell(&history::summary_json(unwatched, limited), &words);
    if unwatched.is_empty() { Status::Done } else { Status::Incomplete }
}

async fn record(context: Context<'_>, length: Option<Duration>) -> Outcome {
    let Context { engine, console, interrupt } = context;
    if !engine.settings().history.record {
        let cause = "the config file sets `record = false` under [history]";
        return Err(Problem::new(ErrorCode::BadConfig, cause, "Remove that line.").into());
    }
    engine.read_once(LaneNeeds::Topology).await?;
    let mut recording = engine.recording();
    let mut outcome = Ok(recording.turn().await?);
    engine.run_lanes();
    let turns = async {
        loop {
            match &outcome {
                Ok(records) => {
                    let words =
                        if *records { "recording" } else { "waiting: another klane records, or the cluster is away" };
                    console.tell(&json!({"type": "progress", "recording": records}), words);
                }
                Err(problem) => console.caution(problem),
            }
            let told = outcome.clone();
            while outcome == told {
                outcome = recording.turn().await;
            }
        }
    };
    tokio::select! {
        _ = tokio::time::timeout(length.unwrap_or(Duration::MAX), turns) => Ok(Status::Done),
        () = interrupt.wait() => Ok(Status::INTERRUPTED),
    }
}
