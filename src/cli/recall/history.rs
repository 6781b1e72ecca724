//! `changed` and `history`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::records::positive;
use crate::cli::view::moment;
use crate::cli::{Context, Outcome, Status, table};
use crate::engine::Need;
use crate::history::{Change, ChangeKind, Figure, Measure, Series, Span};
use crate::model::time::format_rfc3339;
use crate::model::{Problem, time};
use crate::text;

const MOST_POINTS: u64 = 10_000;
/// In a table's summary. The JSON one has them all.
const MOST_BLANKS_SHOWN: usize = 12;

#[derive(Args)]
pub struct Times {
    /// From this time on: 03:00 (UTC), RFC 3339, epoch milliseconds, or relative
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, default_value = "-1h")]
    since: String,
    /// Before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, default_value = "now")]
    until: String,
}

impl Times {
    fn span(&self) -> Result<Span, Problem> {
        let now = time::now_ms();
        let (from, to) = (moment("--since", &self.since, now)?, moment("--until", &self.until, now)?);
        let empty = || Problem::new("usage", "--since is not before --until and now", "Give a time in the past.");
        Span { from, to }.shared_with(Span { from: 0, to: now }).ok_or_else(empty)
    }
}

#[derive(Args)]
pub struct Changed {
    /// Only this topic, group, subject or broker id
    name: Option<String>,
    #[command(flatten)]
    times: Times,
    /// Only this kind; repeatable
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(ChangeKind::ALL.map(ChangeKind::name)))]
    kind: Vec<String>,
    /// At most this many, the newest
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10_000, value_parser = positive())]
    limit: usize,
}

#[derive(Subcommand)]
pub enum Command {
    /// A topic's records per second
    Topic(Chart),
    /// A group's total lag
    Group(Chart),
    /// Keep history with no terminal UI open, until Ctrl-C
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
    times: Times,
    /// How many equal steps the time is cut into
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
async fn look(context: &mut Context<'_>, need: Need) -> bool {
    context.engine.read_once(need).await.inspect_err(|problem| context.console.caution(problem)).is_ok()
}

pub async fn changed(mut context: Context<'_>, arguments: Changed) -> Outcome {
    let Changed { name, times, kind, limit } = arguments;
    times.span()?;
    // A look of its own shows what differs from the last one, even if no klane has run since.
    if look(&mut context, Need::Everything).await
        && let Err(problem) = context.engine.recording().turn().await
    {
        context.console.caution(&problem);
    }
    let is_wanted = move |change: &Change| {
        name.as_ref().is_none_or(|name| *name == change.name)
            && (kind.is_empty() || kind.iter().any(|kind| kind == change.kind.name()))
    };
    let feed = context.engine.feed(times.span()?, limit, is_wanted).await?;
    let as_json = |change: &Change| {
        json!({"at": change.at, "after": change.after, "kind": change.kind, "name": change.name,
            "action": change.action, "details": change.details, "text": change.in_words()})
    };
    context.console.list(&feed.changes, as_json, &["NOTICED", ">WITHIN", "KIND", "NAME", "CHANGE"], |change| {
        let (kind, within) = (change.kind.name().into(), length(change.span()));
        vec![format_rfc3339(change.at), within, kind, change.name.clone(), change.in_words()]
    })?;
    context.console.if_none(&feed.changes, "no change was seen");
    Ok(conclude(&mut context, &feed.unwatched, feed.limited))
}

async fn chart(mut context: Context<'_>, measure: Measure, arguments: Chart) -> Outcome {
    let span = arguments.times.span()?;
    look(&mut context, Need::Topology).await;
    let curve = context.engine.curve(Series { measure, name: arguments.name.as_str().into() }, span).await?;
    let steps = span.cut(arguments.points).filter(|step| step.millis() > 0);
    let rows: Vec<(Span, Option<Figure>)> = steps.map(|step| (step, curve.over(step))).collect();
    let top = rows.iter().filter_map(|(_, figure)| figure.map(|it| it.mean)).fold(0.0, f32::max);
    let as_json = |(step, figure): &(Span, Option<Figure>)| {
        // By its shortest spelling, or widening would add digits that were never measured.
        let number = |of: fn(Figure) -> f32| figure.and_then(|it| of(it).to_string().parse::<f64>().ok());
        json!({"from": step.from, "to": step.to, "mean": number(|it| it.mean), "peak": number(|it| it.peak),
            "measured_ms": figure.map_or(0, |it| it.measured_ms), "partial": figure.is_some_and(|it| it.partial)})
    };
    context.console.list(&rows, as_json, &["FROM", ">MEAN", ">PEAK", ""], |(step, figure)| {
        let digits = usize::from(measure == Measure::Rate);
        let bound = if figure.is_some_and(|it| it.partial) { "≥" } else { "" };
        let number = |of: fn(Figure) -> f32| table::figure(figure.map(|it| format!("{bound}{:.digits$}", of(it))));
        let bar = "#".repeat(figure.map_or(0, |it| (it.mean / top * 30.0).ceil() as usize));
        vec![format_rfc3339(step.from), number(|it| it.mean), number(|it| it.peak), bar]
    })?;
    if curve.0.is_empty() {
        let next_step = "Check the name. History grows while the terminal UI is open, or `klane history record` runs.";
        let cause = format!("nothing was measured of `{}` in that time", arguments.name);
        context.console.caution(&Problem::new("not_found", cause, next_step));
    }
    let mut blanks = span.less(curve.0.iter().map(|(span, _)| *span).collect());
    context.engine.drop_pending(&mut blanks, span);
    Ok(conclude(&mut context, &blanks, false))
}

fn length(span: Span) -> String {
    text::span(Duration::from_millis(span.millis().unsigned_abs()))
}

fn conclude(context: &mut Context, unwatched: &[Span], limited: bool) -> Status {
    let blank = |span: &Span| format!("{} for {}", format_rfc3339(span.from), length(*span));
    let more = unwatched.len().saturating_sub(MOST_BLANKS_SHOWN);
    let blanks = unwatched[more..].iter().map(blank).chain(table::counted(more, "earlier times"));
    let words = match (unwatched, if limited { "; there are older changes" } else { "" }) {
        ([], limit) => format!("all of that time was watched{limit}"),
        (_, limit) => format!("INCOMPLETE: not watched from {}{limit}", blanks.collect::<Vec<_>>().join(", ")),
    };
    let fields =
        json!({"type": "summary", "complete": unwatched.is_empty(), "limited": limited, "unwatched": unwatched});
    context.console.tell(&fields, &words);
    if unwatched.is_empty() { Status::Done } else { Status::Incomplete }
}

async fn record(context: Context<'_>, length: Option<Duration>) -> Outcome {
    let Context { engine, console, mut interrupt } = context;
    if !engine.settings().history.record {
        let cause = "the config file sets `record = false` under [history]";
        return Err(Problem::new("bad_config", cause, "Remove that line.").into());
    }
    engine.read_once(Need::Topology).await?;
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
