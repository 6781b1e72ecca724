//! `trace`.

use clap::Args;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::{BoundFlags, positive};
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::printer::Printer;
use crate::cli::reading::{check_formats, drive, status};
use crate::cli::table::{Table, moment};
use crate::engine::json::trace::{self, MAX_HITS};
use crate::model::text::{self, topic_list};
use crate::payload::export::detail::one_line;
use crate::query::Query;
use crate::records::{Hop, IndexUse, Presence, ReadSummary, Selection, Timeline, TopicStatus, delay_in_words};

/// What the columns before a value usually take.
const LEAD_WIDTH: usize = 90;

#[derive(Args)]
pub struct Arguments {
    /// An id to find as a whole word in any key, header or field
    value: String,
    /// Topic names or globs, separated by commas [default: the indexed topics]
    topics: Option<String>,
    #[command(flatten)]
    bounds: BoundFlags,
    /// Only the oldest N records
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    /// Scan, even where there is an index
    #[arg(long)]
    no_index: bool,
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let mut selection = arguments.bounds.selection(Vec::new(), Some(Query::tracing(&arguments.value)?))?;
    selection.index = IndexUse::unless(arguments.no_index);
    let patterns = match &arguments.topics {
        Some(topics) => topic_list(topics),
        None => {
            let (topics, warning) = trace::indexed_topics(&context.engine).await?;
            context.console.warn(&warning);
            topics
        }
    };
    let route = context.engine.route(&patterns, arguments.topics.is_none()).await?;
    selection.topics = route.readable.iter().map(ToString::to_string).collect();

    let mut timeline = Timeline::new(arguments.limit.unwrap_or(MAX_HITS).min(MAX_HITS));
    let mut summary = ReadSummary { interpretation: selection.interpretation(), ..ReadSummary::default() };
    if !selection.topics.is_empty() {
        check_formats(&context, &selection).await?;
        let job = context.engine.gather(selection.clone());
        summary = drive(&mut context, job, |_, records| {
            timeline.add(records);
            Ok(())
        })
        .await?;
    }
    let statuses = timeline.conclude(&route, arguments.limit, &mut summary);
    print(&mut context, &selection, &timeline.hops())?;
    if context.console.format == OutputFormat::Table {
        tell_statuses(&mut context, &statuses);
    }
    context.console.summary_with(&summary, &trace::topics_json(&statuses));
    Ok(status(&context, &summary, Status::NothingFound))
}

fn print(context: &mut Context, selection: &Selection, hops: &[Hop]) -> Result<(), Stop> {
    let mut printer = Printer::new(context, selection);
    let mut rows = Vec::new();
    let room = context.console.cell_width(LEAD_WIDTH);
    for hop @ Hop { record, delay, resent } in hops {
        let view = record.view();
        let decoder = printer.decoder(&record.topic);
        if context.console.format == OutputFormat::Json {
            context.console.write(&trace::hop_line(hop, selection, decoder))?;
            continue;
        }
        let (places, cause) = trace::remarks(hop, selection, decoder);
        rows.push(vec![
            moment(record.millis()),
            delay.map(|delay| format!("+{}", delay_in_words(delay))).unwrap_or_default(),
            record.topic.to_string(),
            record.partition.to_string(),
            record.offset.to_string(),
            text::truncate(&places.join(", "), 30, "…").into_owned(),
            match cause {
                Some(cause) => text::truncate(&format!("✗ dead letter: {cause}"), room, "…").into_owned(),
                None if *resent => {
                    let value = one_line(&decoder.value(&view), "∅ tombstone", Some(room));
                    text::truncate(&format!("resent: {value}"), room, "…").into_owned()
                }
                None => one_line(&decoder.value(&view), "∅ tombstone", Some(room)),
            },
        ]);
    }
    if rows.is_empty() {
        return Ok(());
    }
    let headings = ["TIME", ">DELAY", "TOPIC", ">P", ">OFFSET", "FOUND IN", "VALUE"];
    context.console.table(&Table::new(&headings, rows.into_iter()))
}

fn tell_statuses(context: &mut Context, statuses: &[TopicStatus]) {
    let words = |status: &TopicStatus| match (&status.unseen, status.hits) {
        (None, 0) => status.topic.to_string(),
        (None, hits) => format!("{} ({hits})", status.topic),
        (Some((reason, _)), 0) => format!("{} ({reason})", status.topic),
        (Some((reason, _)), hits) => format!("{} (at least {hits}: {reason})", status.topic),
    };
    for alike in statuses.chunk_by(|left, right| left.presence() == right.presence()) {
        let lead = match alike[0].presence() {
            Presence::Found => "found in",
            Presence::Unreadable => "UNREADABLE",
            Presence::Absent => "absent from",
        };
        context.console.tell(&(), &format!("{lead}: {}", alike.iter().map(words).collect::<Vec<_>>().join(", ")));
    }
}
